//! The shape of each phone's HMM.

use crate::{Error, PhoneSet};
use primitives::PhoneId;
use serde::{Deserialize, Serialize};
use tree_tying::Root;

/// An emitting state of a phone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// What the tree is asked, with the context, to find the state's pdf.
    pub pdf_class: u32,
    /// Destinations and their probabilities before training. One past the last state is the exit.
    pub arcs: Vec<(u32, f32)>,
}

/// The states of one phone. State 0 is the entry. Arcs may skip or lead back, and a state needs no loop.
pub type PhoneHmm = Vec<State>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stored {
    hmms: Vec<PhoneHmm>,
    hmm_of_phone: Vec<u32>,
}

/// An HMM for every phone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Topology(Stored);

impl TryFrom<Stored> for Topology {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self, Error> {
        if stored.hmm_of_phone.iter().any(|&hmm| hmm as usize >= stored.hmms.len()) {
            return Err(Error::Topology("a phone has no HMM".into()));
        }
        for (index, hmm) in stored.hmms.iter().enumerate() {
            check_hmm(hmm).map_err(|fault| Error::Topology(format!("entry {index} {fault}")))?;
        }
        Ok(Self(stored))
    }
}

fn check_hmm(hmm: &PhoneHmm) -> Result<(), String> {
    if !(1..=Topology::MAX_STATES).contains(&hmm.len()) {
        return Err(format!("has {} states, not 1 to {}", hmm.len(), Topology::MAX_STATES));
    }
    if hmm.iter().any(|state| state.pdf_class as usize >= hmm.len()) {
        return Err("has more pdf-classes than states".into());
    }
    for &(to, probability) in hmm.iter().flat_map(|state| &state.arcs) {
        if to as usize > hmm.len() || !(probability > 0.0 && probability.is_finite()) {
            return Err("has an arc to a missing state, or without a positive probability".into());
        }
    }
    let has_dead_end = hmm.iter().zip(0..).any(|(state, from)| state.arcs.iter().all(|&(to, _)| to == from));
    if has_dead_end || !can_exit(hmm) {
        return Err("has no way out".into());
    }
    Ok(())
}

fn can_exit(hmm: &PhoneHmm) -> bool {
    let mut is_reached = vec![false; hmm.len()];
    let mut pending = vec![0];
    while let Some(state) = pending.pop() {
        if state == hmm.len() {
            return true;
        }
        if !is_reached[state] {
            is_reached[state] = true;
            pending.extend(hmm[state].arcs.iter().map(|&(to, _)| to as usize));
        }
    }
    false
}

impl Topology {
    /// The most states that one phone may have.
    pub const MAX_STATES: usize = 64;

    /// Takes the distinct HMMs and, for phones 1, 2, …, the index of each one's.
    pub fn new(hmms: Vec<PhoneHmm>, hmm_of_phone: Vec<u32>) -> Result<Self, Error> {
        Stored { hmms, hmm_of_phone }.try_into()
    }

    /// Three states in a row for speech. Silences have five, the middle three in any order.
    pub fn standard(phones: &PhoneSet) -> Self {
        let hmm = |states: &[&[(u32, f32)]]| {
            states.iter().zip(0..).map(|(arcs, pdf_class)| State { pdf_class, arcs: arcs.to_vec() }).collect()
        };
        let speech = hmm(&[&[(0, 0.6), (1, 0.4)], &[(1, 0.6), (2, 0.4)], &[(2, 0.6), (3, 0.4)]]);
        let entry = [0, 1, 2, 3].map(|to| (to, 0.25));
        let middle = [1, 2, 3, 4].map(|to| (to, 0.25));
        let silence = hmm(&[&entry, &middle, &middle, &middle, &[(4, 0.75), (5, 0.25)]]);
        let hmm_of_phone = phones.iter().map(|phone| u32::from(phones.is_silence(phone))).collect();
        Self(Stored { hmms: vec![speech, silence], hmm_of_phone })
    }

    /// The distinct HMMs.
    pub fn hmms(&self) -> &[PhoneHmm] {
        &self.0.hmms
    }

    /// For phones 1, 2, …, the index of each one's HMM.
    pub fn hmm_of_phone(&self) -> &[u32] {
        &self.0.hmm_of_phone
    }

    /// One phone's HMM.
    #[inline]
    pub fn hmm(&self, phone: PhoneId) -> &PhoneHmm {
        &self.0.hmms[self.0.hmm_of_phone[phone.index() - 1] as usize]
    }

    /// The number of pdf-classes that a phone has.
    pub fn pdf_classes(&self, phone: PhoneId) -> u32 {
        self.hmm(phone).iter().map(|state| state.pdf_class + 1).max().unwrap_or(0)
    }
}

/// A root for each family of phones with one HMM. Silences are not split: they have no context to speak of.
pub fn tree_roots(phones: &PhoneSet, topology: &Topology) -> Vec<Root> {
    let shape = |phone: &PhoneId| topology.hmm_of_phone()[phone.index() - 1];
    let mut roots = Vec::new();
    for mut family in phones.by_family() {
        family.sort_by_key(shape);
        for alike in family.chunk_by(|a, b| shape(a) == shape(b)) {
            let split = !phones.is_silence(alike[0]);
            roots.push(Root { split, ..Root::new(alike.to_vec(), topology.pdf_classes(alike[0])) });
        }
    }
    roots
}
