//! Kaldi's `HCLG.fst`, whose arcs emit, as a graph whose states do.
//!
//! Each of its states gets a copy for each tied state that an arc enters it with, and one that does not emit if an
//! epsilon does. Most states need only one.

use super::DecodingGraph;
use super::arcs::EPSILON;
use crate::{Error, TransitionId, TransitionModel};
use hmm_core::sparse::{Graph, GraphBuilder};
use io_formats::fst::{Arc, Fst};
use io_formats::symbols::SymbolTable;
use primitives::StateId;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

/// A state with more copies than this has its arcs only once, on the copy that does not emit. That costs the search
/// one more step there, and keeps the graph's size linear in the transducer's.
const MAX_FULL_COPIES: usize = 4;

/// A state of the transducer, as entered with one tied state or with none.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct StateCopy {
    state: u32,
    tied: Option<u32>,
}

impl StateCopy {
    fn non_emitting(state: u32) -> Self {
        Self { state, tied: None }
    }

    fn entered_by(arc: &Arc, transition_model: &TransitionModel) -> Self {
        let tied = (arc.input != EPSILON).then(|| transition_model.source_index(TransitionId(arc.input)));
        Self { state: arc.next, tied }
    }
}

fn can_follow(transition_model: &TransitionModel, first: TransitionId, second: TransitionId) -> bool {
    let next = transition_model.source(second);
    match transition_model.target(first) {
        None => next.state == 0,
        Some(state) => next.phone == transition_model.source(first).phone && next.state == state,
    }
}

/// Checks that the inputs are transitions of `transition_model`, and follow each other as the states of its phones do.
fn check_inputs(fst: &Fst, transition_model: &TransitionModel) -> Result<(), Error> {
    let last = transition_model.log_probs().len() as u32 - 1;
    if let Some(arc) = fst.arcs.iter().find(|arc| arc.input > last) {
        return Err(Error::OtherModel(format!("it has transition-id {}, and the model's last is {last}", arc.input)));
    }
    // Self-loops are passed over, since they may come before their state's forward transition or after it.
    let forward_transition = |arc: &Arc| {
        let transition = TransitionId(arc.input);
        (arc.input != EPSILON && !transition_model.is_self_loop(transition)).then_some(transition)
    };
    let mut entered_by = vec![None; fst.num_states()];
    for arc in &fst.arcs {
        if let Some(transition) = forward_transition(arc) {
            entered_by[arc.next as usize] = Some(transition);
        }
    }
    for (state, first) in entered_by.into_iter().enumerate() {
        let Some(first) = first else { continue };
        for second in fst.arcs_of(state).iter().filter_map(forward_transition) {
            if !can_follow(transition_model, first, second) {
                return Err(Error::OtherModel(format!("transition-id {} cannot follow {}", second.0, first.0)));
            }
        }
    }
    Ok(())
}

/// All the copies that are needed, sorted.
fn state_copies(fst: &Fst, start: u32, transition_model: &TransitionModel) -> Vec<StateCopy> {
    let entered = fst.arcs.iter().map(|arc| StateCopy::entered_by(arc, transition_model));
    let mut copies: Vec<_> = entered.chain([StateCopy::non_emitting(start)]).collect();
    copies.sort_unstable();
    copies.dedup();
    let mut hubs = Vec::new();
    for own in copies.chunk_by(|a, b| a.state == b.state) {
        if own.len() > MAX_FULL_COPIES && own[0].tied.is_some() {
            hubs.push(StateCopy::non_emitting(own[0].state));
        }
    }
    copies.extend(hubs);
    copies.sort();
    copies
}

/// The words that the transducer puts out, and for each of its output symbols the graph's label.
fn word_labels(fst: &Fst, symbols: &SymbolTable) -> Result<(Vec<String>, FxHashMap<u32, u32>), Error> {
    let names = symbols.names();
    let mut words = Vec::new();
    let mut labels = FxHashMap::from_iter([(EPSILON, EPSILON)]);
    for output in fst.arcs.iter().map(|arc| arc.output) {
        if let Entry::Vacant(label) = labels.entry(output) {
            let Some(word) = names.get(&output) else {
                return Err(Error::Decoding(format!("it has word {output}, which its table of words lacks")));
            };
            words.push(word.to_string());
            label.insert(words.len() as u32);
        }
    }
    Ok((words, labels))
}

impl DecodingGraph {
    /// Converts a transducer from the transition-ids of `transition_model` to the ids of `symbols`.
    pub fn from_kaldi(fst: &Fst, symbols: &SymbolTable, transition_model: &TransitionModel) -> Result<Self, Error> {
        let start = fst.start.ok_or_else(|| Error::Decoding("it has no states".into()))?;
        check_inputs(fst, transition_model)?;
        let (words, labels) = word_labels(fst, symbols)?;
        let copies = state_copies(fst, start, transition_model);

        let mut builder = GraphBuilder::with_capacity(copies.len(), fst.arcs.len());
        let pdf = |copy: StateCopy| copy.tied.map(|tied| transition_model.states()[tied as usize].pdf);
        let mut tied_states = vec![0; builder.num_states()];
        tied_states.extend(copies.iter().map(|copy| copy.tied.unwrap_or(0)));
        let ids: FxHashMap<_, StateId> = copies.iter().map(|&copy| (copy, builder.add_state(pdf(copy)))).collect();
        builder.add_arc(Graph::START, ids[&StateCopy::non_emitting(start)], 0.0, EPSILON);
        for own in copies.chunk_by(|a, b| a.state == b.state) {
            for copy in own {
                let from = ids[copy];
                if own.len() > MAX_FULL_COPIES && copy.tied.is_some() {
                    builder.add_arc(from, ids[&StateCopy::non_emitting(copy.state)], 0.0, EPSILON);
                    continue;
                }
                for arc in fst.arcs_of(copy.state as usize).iter().filter(|arc| arc.cost.is_finite()) {
                    let to = ids[&StateCopy::entered_by(arc, transition_model)];
                    builder.add_arc(from, to, -arc.cost, labels[&arc.output]);
                }
                if let Some(cost) = fst.final_costs[copy.state as usize] {
                    builder.add_arc(from, Graph::END, -cost, EPSILON);
                }
            }
        }
        Ok(Self {
            kaldi_symbols: Some(symbols.clone()),
            ..Self::finish((builder.build(), tied_states), words, Vec::new())?
        })
    }
}
