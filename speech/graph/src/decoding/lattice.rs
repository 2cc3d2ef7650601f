//! A word lattice of a decoding graph, in Kaldi's terms.

use super::DecodingGraph;
use crate::{TransitionId, TransitionModel};
use hmm_core::sparse::{ArcId, WordArc, WordLattice};
use io_formats::lattice::{Arc, Lattice, State, Weight};
use io_formats::symbols::SymbolTable;
use primitives::StateId;
use rustc_hash::FxHashSet;

/// What `arpa2fst` looks for in a table of words, beside the words.
const GRAMMAR_SYMBOLS: [&str; 3] = ["#0", "<s>", "</s>"];

/// The ids that lattices give the words of one graph.
#[derive(Clone, Debug)]
pub struct LatticeWords {
    table: SymbolTable,
    /// By the graph's label.
    ids: Vec<u32>,
}

impl LatticeWords {
    /// Kaldi's `words.txt`.
    pub fn table(&self) -> &SymbolTable {
        &self.table
    }
}

/// A word as one field of a line.
fn spelt(word: &str) -> String {
    word.replace(|it: char| it.is_ascii_control() || it == ' ', "_")
}

/// The transition from one tied state to the `next`. After the last frame it is the exit or, where there is none
/// because the speech was cut off, any that leads on.
fn transition(model: &TransitionModel, from: u32, next: Option<u32>) -> TransitionId {
    let next_state = next.map(|next| model.states()[next as usize].state);
    let to = |state: Option<u32>| model.transitions(from).find(|&(_, to)| to == state);
    // Every phone is entered at its state 0.
    let found = to(next_state.filter(|&state| state != 0)).or_else(|| to(next_state));
    let onward = || model.transitions(from).find(|&(id, _)| !model.is_self_loop(id));
    found.or_else(onward).expect("every state has a way out").0
}

impl DecodingGraph {
    /// Whether every label is one of its words, and every tied state is one of `model` with the right pdf.
    pub fn fits(&self, model: &TransitionModel) -> bool {
        let graph = &self.graph;
        let tied_pdf = |state: StateId| Some(model.states().get(*self.tied_states.get(state.index())? as usize)?.pdf);
        let has_words = |table: &SymbolTable| {
            let ids = table.ids();
            self.words.iter().all(|word| ids.contains_key(spelt(word).as_str()))
        };
        let has_own_pdf = |state| graph.pdf(state).is_none_or(|pdf| tied_pdf(state) == Some(pdf));
        (self.tied_states.is_empty() || graph.states().all(has_own_pdf))
            && (0..graph.num_arcs() as u32).all(|arc| graph.label(ArcId(arc)) as usize <= self.words.len())
            && self.kaldi_symbols.as_ref().is_none_or(has_words)
    }

    /// A graph of Kaldi's keeps its ids. Another's words count from 1, with `_` for any white space in them.
    /// `None` if the graph is [without tied states](Self::without_tied_states).
    pub fn lattice_words(&self) -> Option<LatticeWords> {
        if self.tied_states.is_empty() {
            return None;
        }
        let words: Vec<_> = self.words.iter().map(|word| spelt(word)).collect();
        let table = self.kaldi_symbols.clone().unwrap_or_else(|| {
            let mut seen = FxHashSet::default();
            let symbols = ["<eps>"].into_iter().chain(words.iter().map(String::as_str)).chain(GRAMMAR_SYMBOLS);
            SymbolTable::new(symbols.filter(|&symbol| seen.insert(symbol)))
        });
        let by_symbol = table.ids();
        let ids = [0].into_iter().chain(words.iter().map(|word| by_symbol[word.as_str()])).collect();
        Some(LatticeWords { table, ids })
    }

    /// In Kaldi's order, where the transition that leaves a state comes before the state's loops.
    fn transition_ids(&self, arc: &WordArc, model: &TransitionModel) -> Vec<u32> {
        let tied_state = |state: StateId| self.tied_states[state.index()];
        let nexts = arc.visits.iter().skip(1).map(|visit| Some(visit.state)).chain([arc.next]);
        let mut ids = Vec::with_capacity(arc.visits.iter().map(|visit| visit.frames as usize).sum());
        for (visit, next) in arc.visits.iter().zip(nexts) {
            let leaving = transition(model, tied_state(visit.state), next.map(tied_state));
            let staying = model.self_loop_beside(leaving).unwrap_or(leaving);
            ids.push(leaving.0);
            ids.extend(std::iter::repeat_n(staying.0, visit.frames as usize - 1));
        }
        ids
    }

    /// The compact lattice of a search of this graph, which took log-likelihoods times `acoustic_scale`.
    pub fn kaldi_lattice(
        &self,
        lattice: &WordLattice,
        words: &LatticeWords,
        transition_model: &TransitionModel,
        acoustic_scale: f32,
    ) -> Lattice {
        let mut states = vec![State::default(); lattice.end().max(1) as usize];
        if lattice.end() == 0 {
            states[0].final_weight = Some(Weight::default());
        }
        for arc in lattice.arcs() {
            let weight = Weight {
                graph_cost: -arc.log_weight as f32,
                acoustic_cost: (-arc.log_likelihood / f64::from(acoustic_scale)) as f32,
                transition_ids: self.transition_ids(arc, transition_model),
            };
            let from = &mut states[arc.from as usize];
            if arc.to == lattice.end() {
                from.final_weight = Some(weight);
            } else {
                from.arcs.push(Arc { word: words.ids[arc.word as usize], weight, next: arc.to });
            }
        }
        Lattice { compact: true, start: Some(0), states, ..Lattice::default() }
    }
}
