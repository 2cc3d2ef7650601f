//! Kaldi's `HCLG.fst`, whose arcs emit, as a graph whose states do.
//!
//! Each of its states gets a copy for each pdf that an arc enters it with, and one that does not emit if an
//! epsilon does. Most states are entered in only one way.

use super::DecodingGraph;
use crate::{Error, TransitionId, TransitionModel};
use hmm_core::sparse::{Graph, GraphBuilder};
use io_formats::fst::{Arc, Fst};
use io_formats::symbols::SymbolTable;
use primitives::{PdfId, StateId};
use rustc_hash::FxHashMap;

/// A state with more copies than this has its arcs only once, on the copy that does not emit.
const MAX_FULL_COPIES: usize = 4;

/// Checks that the inputs are transitions of `transition_model`, and follow each other as the states of its phones do.
fn check_inputs(fst: &Fst, transition_model: &TransitionModel) -> Result<(), Error> {
    let foreign = |sign: String| Err(Error::Decoding(format!("it was made for another model ({sign})")));
    let last = transition_model.log_probs().len() as u32 - 1;
    if let Some(arc) = fst.arcs.iter().find(|arc| arc.input > last) {
        return foreign(format!("it has transition-id {}, and the model's last is {last}", arc.input));
    }
    // Loops are passed over, since they may come before the way out of their state or after it.
    let step =
        |arc: &Arc| Some(TransitionId(arc.input)).filter(|&id| arc.input != 0 && !transition_model.is_self_loop(id));
    let mut entered_by = vec![None; fst.num_states()];
    for arc in &fst.arcs {
        entered_by[arc.next as usize] = step(arc).or(entered_by[arc.next as usize]);
    }
    for (state, first) in entered_by.into_iter().enumerate().filter_map(|(state, id)| Some((state, id?))) {
        let follows = |&second: &TransitionId| match (transition_model.target(first), transition_model.source(second)) {
            (None, next) => next.state == 0,
            (Some(state), next) => (next.phone, next.state) == (transition_model.source(first).phone, state),
        };
        if let Some(second) = fst.arcs_of(state).iter().filter_map(step).find(|id| !follows(id)) {
            return foreign(format!("transition-id {} cannot follow {}", second.0, first.0));
        }
    }
    Ok(())
}

impl DecodingGraph {
    /// Converts a transducer from the transition-ids of `transition_model` to the ids of `symbols`.
    pub fn from_kaldi(fst: &Fst, symbols: &SymbolTable, transition_model: &TransitionModel) -> Result<Self, Error> {
        let start = fst.start.ok_or_else(|| Error::Decoding("it has no states".into()))?;
        check_inputs(fst, transition_model)?;
        let copy_entered =
            |arc: &Arc| (arc.next, (arc.input != 0).then(|| transition_model.source(TransitionId(arc.input)).pdf));
        let mut copies: Vec<(u32, Option<PdfId>)> = fst.arcs.iter().map(copy_entered).chain([(start, None)]).collect();
        copies.sort_unstable();
        copies.dedup();
        let crowded = copies.chunk_by(|a, b| a.0 == b.0).filter(|own| own.len() > MAX_FULL_COPIES);
        copies.extend(crowded.filter(|own| own[0].1.is_some()).map(|own| (own[0].0, None)).collect::<Vec<_>>());
        copies.sort();

        let mut builder = GraphBuilder::with_capacity(copies.len(), fst.arcs.len());
        let ids: FxHashMap<_, StateId> = copies.iter().map(|&copy| (copy, builder.add_state(copy.1))).collect();
        builder.add_arc(Graph::START, ids[&(start, None)], 0.0, 0);
        let (names, mut words, mut labels) = (symbols.names(), Vec::new(), FxHashMap::from_iter([(0, 0)]));
        for output in fst.arcs.iter().map(|arc| arc.output) {
            if let std::collections::hash_map::Entry::Vacant(label) = labels.entry(output) {
                let lacking = || Error::Decoding(format!("it has word {output}, which its table of words lacks"));
                words.push(names.get(&output).ok_or_else(lacking)?.to_string());
                label.insert(words.len() as u32);
            }
        }
        for own in copies.chunk_by(|a, b| a.0 == b.0) {
            let state = own[0].0 as usize;
            for copy in own {
                let from = ids[copy];
                if own.len() > MAX_FULL_COPIES && copy.1.is_some() {
                    builder.add_arc(from, ids[&own[0]], 0.0, 0);
                    continue;
                }
                for arc in fst.arcs_of(state).iter().filter(|arc| arc.cost.is_finite()) {
                    builder.add_arc(from, ids[&copy_entered(arc)], -arc.cost, labels[&arc.output]);
                }
                if let Some(cost) = fst.final_costs[state] {
                    builder.add_arc(from, Graph::END, -cost, 0);
                }
            }
        }
        Self::finish(builder, words, Vec::new())
    }
}
