//! Lays the pieces of a graph down one after another, as states and arcs.

use super::arcs::{Arc, EPSILON};
use super::expand::{END, FIRST_ROOT, Piece, Sources};
use super::roots::first_contexts;
use hmm_core::sparse::{Graph, GraphError, OrderedBuilder};
use primitives::StateId;

/// A graph, and the tied state of each of its states that emits.
pub(super) type Built = (Result<Graph, GraphError>, Vec<u32>);

pub(super) struct Assembly {
    /// Its arcs name roots as those of pieces do, until it is built.
    builder: OrderedBuilder,
    tied_states: Vec<u32>,
    /// By instance of the base and of the piece in hand, its first state.
    first_states: Vec<StateId>,
    /// By root.
    root_states: Vec<StateId>,
}

impl Assembly {
    pub fn new(Sources { grammar, vocabulary, roots, .. }: &Sources<'_>) -> Self {
        let (log_pause, log_no_pause) = vocabulary.pauses.log_initial();
        let start =
            first_contexts(vocabulary.pause).into_iter().zip([log_pause, log_no_pause]).map(|(context, log)| {
                (StateId(FIRST_ROOT + roots.index(grammar.start.to, context)), grammar.start.log_weight + log)
            });
        Self {
            builder: OrderedBuilder::new(start),
            tied_states: Vec::new(),
            first_states: Vec::new(),
            root_states: vec![Graph::END; roots.len()],
        }
    }

    /// The base comes first.
    pub fn add(&mut self, Sources { runs, vocabulary, .. }: &Sources<'_>, piece: &Piece<'_>) {
        let Self { builder, tied_states, first_states, root_states } = self;
        let resolve = |arc: &Arc, log_weight: f32, first_states: &[StateId]| {
            let to = match arc.to {
                END => Graph::END,
                FIRST_ROOT.. => StateId(arc.to),
                instance => first_states[instance as usize],
            };
            (to, log_weight + arc.log_weight, if arc.word <= vocabulary.num_labels { arc.word } else { EPSILON })
        };
        first_states.truncate(piece.instances.first_id() as usize);
        let mut arcs = Vec::new();
        for instance in piece.instances.iter() {
            let (run, exits) = instance.split_at(runs.length(instance[0].to));
            let first = builder.next_state();
            first_states.push(first);
            tied_states.resize(first.index(), 0);
            tied_states.extend(run.iter().map(|state| state.to));
            for &Arc { to: tied, .. } in run {
                for step in runs.steps(tied) {
                    match step.to {
                        Some(to) => arcs.push((StateId(first.0 + to), step.log_weight, EPSILON)),
                        None => arcs.extend(exits.iter().map(|exit| resolve(exit, step.log_weight, first_states))),
                    }
                }
                builder.add_state(Some(runs.pdf(tied)), arcs.drain(..));
            }
        }
        for (&root, arcs) in piece.roots.iter().zip(piece.root_arcs.iter()) {
            root_states[root as usize] = builder.next_state();
            builder.add_state(None, arcs.iter().map(|arc| resolve(arc, 0.0, first_states)));
        }
    }

    pub fn finish(self) -> Built {
        let Self { builder, tied_states, root_states, .. } = self;
        let resolve = |to: StateId| to.0.checked_sub(FIRST_ROOT).map_or(to, |root| root_states[root as usize]);
        (builder.build_with(resolve), tied_states)
    }
}
