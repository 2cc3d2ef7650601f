//! Transition models, which give meaning to the transition-ids of alignments and graphs.

use super::{Codec, Decoder, Encoder, HmmState, Topology, check_ids, checked_serde};
use crate::decoder::unexpected;
use crate::error::ensure;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};

/// Kaldi's `TransitionModel`.
///
/// Transition-ids count from 1 through `states`, one for each transition of the HMM state, in the topology's order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct TransitionModel {
    /// With its initial probabilities.
    pub topology: Topology,
    /// Every combination that the tree can give, in ascending order. Kaldi numbers them from 1.
    pub states: Vec<TransitionState>,
    /// Natural logarithms, indexed by transition-id. Element 0 is unused.
    pub log_probs: Vec<f32>,
}
checked_serde!(TransitionModel);

/// An HMM state of a phone, with the pdfs that it has in some context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TransitionState {
    /// Counted from 1.
    pub phone: u32,
    /// An index into the states of the phone's topology.
    pub hmm_state: u32,
    /// Counted from 0.
    pub pdf: u32,
    /// The same as `pdf`, except in chain models.
    pub self_loop_pdf: u32,
}

/// What a transition-id stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transition {
    /// Counted from 1.
    pub id: u32,
    /// The state that it leaves: an index into [`TransitionModel::states`].
    pub state: usize,
    /// The phone of that state.
    pub phone: u32,
    /// The HMM state that it leaves.
    pub from: u32,
    /// The HMM state that it enters; `from` for a self-loop.
    pub to: u32,
    /// Whether `to` is the phone's exit.
    pub is_final: bool,
    /// What it emits.
    pub pdf: u32,
    /// A natural logarithm.
    pub log_prob: f32,
}

impl TransitionModel {
    /// A model with the topology's initial probabilities. Sorts `states` and drops repeats.
    pub fn new(topology: Topology, mut states: Vec<TransitionState>) -> Result<Self> {
        states.sort_unstable();
        states.dedup();
        topology.check()?;
        let mut model = Self { topology, states, log_probs: Vec::new() };
        let initial = model.hmm_states()?.into_iter().flat_map(|(state, _)| &state.transitions).map(|arc| arc.1.ln());
        model.log_probs = std::iter::once(0.0).chain(initial).collect();
        model.check().map(|()| model)
    }

    /// One more than the highest pdf.
    pub fn num_pdfs(&self) -> usize {
        self.states.iter().map(|state| state.pdf.max(state.self_loop_pdf) as usize + 1).max().unwrap_or(0)
    }

    /// All transitions in order, so that transition-id `id` is at index `id - 1`.
    pub fn transitions(&self) -> Result<Vec<Transition>> {
        self.check()?;
        let mut all = Vec::with_capacity(self.log_probs.len());
        for (index, (state, (hmm_state, exit))) in self.states.iter().zip(self.hmm_states()?).enumerate() {
            for &(to, _) in &hmm_state.transitions {
                let id = all.len() as u32 + 1;
                let phone = state.phone;
                let from = state.hmm_state;
                let pdf = if to == from { state.self_loop_pdf } else { state.pdf };
                let log_prob = self.log_probs[id as usize];
                all.push(Transition { id, state: index, phone, from, to, is_final: to == exit, pdf, log_prob });
            }
        }
        Ok(all)
    }

    /// For each of `states`, its state in the topology and the index of its phone's exit.
    fn hmm_states(&self) -> Result<Vec<(&HmmState, u32)>> {
        let entries = self.topology.by_phone();
        let find = |&TransitionState { phone, hmm_state, .. }: &TransitionState| {
            let states = entries.get(phone as usize).copied().flatten().map_or(&[][..], |entry| &entry.states);
            let state = states.get(hmm_state as usize).filter(|state| state.pdf_class.is_some());
            let missing =
                || Error::malformed(format!("the topology has no emitting state {hmm_state} of phone {phone}"));
            state.map(|state| (state, states.len() as u32 - 1)).ok_or_else(missing)
        };
        self.states.iter().map(find).collect()
    }
}

impl Codec for TransitionModel {
    fn decode(input: &mut Decoder) -> Result<Self> {
        input.expect("<TransitionModel>")?;
        let topology = Topology::decode(input)?;
        let tuples = match input.token("<Triples>")? {
            b"<Triples>" => false,
            b"<Tuples>" => true,
            other => return Err(unexpected("<Triples> or <Tuples>", other)),
        };
        let states = input.counted(|input| {
            let phone = input.index()?;
            let hmm_state = input.index()?;
            let pdf = input.index()?;
            Ok(TransitionState { phone, hmm_state, pdf, self_loop_pdf: if tuples { input.index()? } else { pdf } })
        })?;
        input.expect(if tuples { "</Tuples>" } else { "</Triples>" })?;
        input.expect("<LogProbs>")?;
        let log_probs = Vec::decode(input)?;
        input.expect("</LogProbs>")?;
        input.expect("</TransitionModel>").map(|()| Self { topology, states, log_probs })
    }

    fn encode(&self, out: &mut Encoder) {
        let tuples = self.topology.has_self_loop_classes();
        out.token("<TransitionModel>").newline().object(&self.topology);
        out.token(if tuples { "<Tuples>" } else { "<Triples>" }).count(self.states.len()).newline();
        for state in &self.states {
            out.index(state.phone).index(state.hmm_state).index(state.pdf);
            if tuples {
                out.index(state.self_loop_pdf);
            }
            out.newline();
        }
        out.token(if tuples { "</Tuples>" } else { "</Triples>" }).newline();
        out.token("<LogProbs>").newline().object(&self.log_probs).token("</LogProbs>").newline();
        out.token("</TransitionModel>").newline();
    }

    fn check(&self) -> Result<()> {
        self.topology.check()?;
        ensure!(self.states.is_sorted_by(|a, b| a < b), "the transition-states are not in ascending order");
        check_ids(self.states.iter().flat_map(|state| [state.pdf, state.self_loop_pdf]))?;
        let one_pdf = self.states.iter().all(|state| state.pdf == state.self_loop_pdf);
        ensure!(one_pdf || self.topology.has_self_loop_classes(), "a self-loop has its own pdf but no pdf-class");
        let ids: usize = self.hmm_states()?.iter().map(|(state, _)| state.transitions.len()).sum();
        let given = self.log_probs.len();
        ensure!(given == ids + 1, "{ids} transition-ids need {} log-probabilities, and there are {given}", ids + 1);
        ensure!(self.log_probs.iter().all(|&value| value < f32::INFINITY), "a log-probability is NaN or +infinity");
        Ok(())
    }
}
