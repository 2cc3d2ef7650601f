//! Which phone, and which of its states, each frame belongs to.

use crate::{TransitionId, TransitionModel};
use primitives::PhoneId;
use std::ops::Range;

/// Why a stretch of frames is in an alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A pause between words.
    Pause,
    /// Part of a word.
    Word {
        /// The word's place in the transcript.
        index: u32,
        /// Which of its pronunciations was used.
        pronunciation: u32,
    },
    /// Speech that the transcript lacks.
    Untranscribed,
}

impl Role {
    /// The place in the transcript of the word that this belongs to.
    pub fn word(self) -> Option<usize> {
        match self {
            Self::Word { index, .. } => Some(index as usize),
            Self::Pause | Self::Untranscribed => None,
        }
    }
}

/// One phone of an alignment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PhoneSpan {
    /// The phone; the pause phone where the role has none.
    pub phone: PhoneId,
    /// Its frames.
    pub frames: Range<u32>,
    /// What it is part of.
    pub role: Role,
}

impl PhoneSpan {
    /// Its frames, for indexing.
    pub fn range(&self) -> Range<usize> {
        self.frames.start as usize..self.frames.end as usize
    }
}

/// An alignment of frames to states.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Alignment {
    /// For each frame, the transition that leaves its state; [`TransitionId::NONE`] outside all phones.
    pub transitions: Vec<TransitionId>,
    /// The phones, which cover the frames in order.
    pub phones: Vec<PhoneSpan>,
}

impl Alignment {
    /// Each phone with its neighbours: `[left, phone, right]`.
    pub fn triphones(&self) -> impl Iterator<Item = ([PhoneId; 3], &PhoneSpan)> {
        triphones(&self.phones)
    }

    /// The frame at which each phone starts, and that at which the last ends.
    pub fn edges(&self) -> impl Iterator<Item = u32> {
        self.phones.iter().map(|span| span.frames.start).chain(self.phones.last().map(|span| span.frames.end))
    }

    /// Whether every frame belongs to a phone.
    pub fn is_whole(&self) -> bool {
        !self.transitions.contains(&TransitionId::NONE)
    }

    /// Moves the alignment to `new`, which has the phones and the topology of `old` but another tree.
    pub fn convert(&mut self, old: &TransitionModel, new: &TransitionModel) {
        for (triphone, span) in triphones(&self.phones) {
            for run in self.transitions[span.range()].chunk_by_mut(|a, b| a == b) {
                if run[0] != TransitionId::NONE {
                    run.fill(new.convert(old, run[0], triphone));
                }
            }
        }
    }

    /// The same states with the phones between new `edges`, in frames: one for each phone's start, and the last one's end.
    /// A state keeps its share of its phone, and at least a frame. `None` if there are too few frames for that, or if a
    /// state that must last longer has no loop.
    pub fn retimed(&self, edges: &[f64], transition_model: &TransitionModel) -> Option<Self> {
        let is_exit = |&id: &TransitionId| !transition_model.is_self_loop(id);
        let len = edges.last()?.round() as usize;
        let mut visits_left = self.transitions.iter().filter(|id| is_exit(id)).count();
        if visits_left > len {
            return None;
        }
        let mut new = Self { transitions: Vec::with_capacity(len), phones: Vec::with_capacity(self.phones.len()) };
        for (span, edges) in self.phones.iter().zip(edges.windows(2)) {
            let first = new.transitions.len() as u32;
            let stretch = (edges[1] - edges[0]) / span.frames.len() as f64;
            let mut done = 0;
            for visit in self.transitions[span.range()].split_inclusive(is_exit) {
                let exit = visit[visit.len() - 1];
                done += visit.len();
                visits_left = visits_left.checked_sub(1)?;
                let wanted = (edges[0] + done as f64 * stretch).round() as usize;
                let loops = wanted.min(len - visits_left).saturating_sub(new.transitions.len() + 1);
                if loops > 0 {
                    new.transitions.extend(std::iter::repeat_n(transition_model.self_loop_beside(exit)?, loops));
                }
                new.transitions.push(exit);
            }
            new.phones.push(PhoneSpan { frames: first..new.transitions.len() as u32, ..*span });
        }
        Some(new)
    }

    /// The transitions in Kaldi's order, where the one that leaves a state comes before the state's loops.
    pub fn to_kaldi(&self, transition_model: &TransitionModel) -> Vec<i32> {
        let mut ids = self.transitions.clone();
        for visit in ids.split_inclusive_mut(|&id| id == TransitionId::NONE || !transition_model.is_self_loop(id)) {
            visit.rotate_right(1);
        }
        ids.into_iter().map(|id| id.0 as i32).collect()
    }

    /// Reads Kaldi's transition-ids, in its order or the textbook's. They say nothing of words, so every
    /// phone's role is [`Role::Pause`]. `None` if an id is not one of `transition_model` or the phones are not whole.
    pub fn from_kaldi(ids: &[i32], transition_model: &TransitionModel) -> Option<Self> {
        let valid_ids = 1..transition_model.log_probs().len();
        let known = |&id: &i32| valid_ids.contains(&(id as usize)).then_some(TransitionId(id as u32));
        let mut transitions: Vec<_> = ids.iter().map(known).collect::<Option<_>>()?;
        if is_reordered(&transitions, transition_model) {
            for visit in transitions.chunk_by_mut(|_, &next| transition_model.is_self_loop(next)) {
                visit.rotate_left(1);
            }
        }
        let is_exit = |&id: &TransitionId| transition_model.target(id).is_none();
        let mut phones = Vec::new();
        let mut start = 0;
        for ids in transitions.split_inclusive(is_exit) {
            let phone = transition_model.source(ids[0]).phone;
            if !is_exit(&ids[ids.len() - 1]) || ids.iter().any(|&id| transition_model.source(id).phone != phone) {
                return None;
            }
            let end = start + ids.len() as u32;
            phones.push(PhoneSpan { phone, frames: start..end, role: Role::Pause });
            start = end;
        }
        Some(Self { transitions, phones })
    }
}

/// Whether `ids` are in Kaldi's order. In the textbook's, a self-loop is always followed by an arc of the same state.
fn is_reordered(ids: &[TransitionId], transition_model: &TransitionModel) -> bool {
    ids.iter().enumerate().any(|(frame, &id)| {
        let next_state = ids.get(frame + 1).map(|&next| transition_model.source(next));
        transition_model.is_self_loop(id) && next_state != Some(transition_model.source(id))
    })
}

fn triphones(spans: &[PhoneSpan]) -> impl Iterator<Item = ([PhoneId; 3], &PhoneSpan)> {
    let phone = |at: usize| spans.get(at).map_or(PhoneId::EDGE, |span| span.phone);
    spans.iter().enumerate().map(move |(at, span)| ([phone(at.wrapping_sub(1)), span.phone, phone(at + 1)], span))
}
