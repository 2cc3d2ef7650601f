//! The unit in which a graph shares states. A *run* is some consecutive tied states of an HMM that are entered only at the
//! first, and left only for the next run. In a left-to-right HMM each state is a run.

use crate::{PhoneHmm, Scales, TransitionModel};
use primitives::{Buckets, PdfId, PhoneId};
use rustc_hash::FxHashMap;

/// A transition out of a tied state.
#[derive(Clone, Copy, Default)]
pub(super) struct Step {
    pub log_weight: f32,
    /// The state of the run that it enters, counted from the run's first. `None` leaves the run.
    pub to: Option<u32>,
}

/// By tied state, what a graph needs of a transition model.
pub(super) struct Runs {
    pdfs: Vec<PdfId>,
    lengths: Vec<u32>,
    steps: Buckets<Step>,
}

/// Whether every path through `hmm` enters `state`, and stays among the states from there on.
fn starts_run(hmm: &PhoneHmm, state: u32) -> bool {
    let respects = |from: u32, to: u32| if from < state { to <= state } else { to >= state };
    hmm.iter().zip(0..).all(|(source, from)| source.arcs.iter().all(|&(to, _)| respects(from, to)))
}

impl Runs {
    pub fn new(model: &TransitionModel, scales: Scales) -> Self {
        let log_weights = model.log_weights(scales);
        let mut lengths = Vec::with_capacity(model.states().len());
        let mut steps = Vec::with_capacity(log_weights.len());
        for alike in model.states().chunk_by(|a, b| (a.phone, a.state) == (b.phone, b.state)) {
            let (hmm, state) = (model.topology().hmm(alike[0].phone), alike[0].state);
            let start = (1..=state).rfind(|&other| starts_run(hmm, other)).unwrap_or(0);
            let end = (state + 1..hmm.len() as u32).find(|&other| starts_run(hmm, other)).unwrap_or(hmm.len() as u32);
            for _ in alike {
                let tied = lengths.len() as u32;
                lengths.push(end - start);
                for (transition, to) in model.transitions(tied) {
                    let to = to.filter(|&to| to < end).map(|to| to - start);
                    steps.push((tied, Step { log_weight: log_weights[transition.index()], to }));
                }
            }
        }
        let pdfs = model.states().iter().map(|tied| tied.pdf).collect();
        Self { pdfs, steps: Buckets::new(lengths.len(), steps.iter().copied()), lengths }
    }

    pub fn pdf(&self, tied: u32) -> PdfId {
        self.pdfs[tied as usize]
    }

    /// The number of states in the run of a tied state.
    pub fn length(&self, tied: u32) -> usize {
        self.lengths[tied as usize] as usize
    }

    pub fn steps(&self, tied: u32) -> &[Step] {
        self.steps.get(tied as usize)
    }
}

/// The tied states of the triphones that one thread has met.
pub(super) struct Triphones<'a> {
    model: &'a TransitionModel,
    starts: FxHashMap<u64, u32>,
    /// Those of each triphone are consecutive.
    pub tied_states: Vec<u32>,
}

impl<'a> Triphones<'a> {
    pub fn new(model: &'a TransitionModel) -> Self {
        Self { model, starts: FxHashMap::default(), tied_states: Vec::new() }
    }

    pub fn num_states(&self, phone: PhoneId) -> usize {
        self.model.topology().hmm(phone).len()
    }

    /// Where the tied states of a triphone start.
    #[inline]
    pub fn start(&mut self, triphone: [PhoneId; 3]) -> u32 {
        let key = triphone.iter().fold(0, |key, phone| key << u16::BITS | u64::from(phone.0));
        *self.starts.entry(key).or_insert_with(|| {
            let start = self.tied_states.len() as u32;
            let states = 0..self.model.topology().hmm(triphone[1]).len() as u32;
            self.tied_states.extend(states.map(|state| self.model.state_in_context(triphone, state)));
            start
        })
    }
}
