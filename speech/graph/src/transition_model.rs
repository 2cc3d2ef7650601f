//! Phones in context: their tied states and transitions.
//!
//! A *tied state* is a phone, one of its HMM's states, and a pdf that the tree can give it. Each of its
//! arcs is a *transition*. Both are numbered as Kaldi numbers them, so alignments carry over unchanged.

use crate::memo::Memo;
use crate::{Error, PhoneSet, State, Topology, tree_roots};
use primitives::{PdfId, PhoneId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tree_tying::Tree;

/// In re-estimation, how many frames the prior counts as.
const PRIOR_COUNT: f64 = 5.0;
/// No transition's probability falls below this, as in Kaldi, so that every arc stays usable.
const PROBABILITY_FLOOR: f64 = 0.01;
/// Keeps the logarithm finite where a self-loop's probability rounds to one.
const MIN_FORWARD_PROBABILITY: f32 = 1e-10;

/// An arc of a tied state, counted from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TransitionId(pub u32);

impl TransitionId {
    /// Marks a frame that no phone accounts for.
    pub const NONE: Self = Self(0);

    /// The id as an index into a table.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A state of a phone's HMM, with the pdf that some contexts give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TiedState {
    /// The phone.
    pub phone: PhoneId,
    /// The index of the state in the phone's HMM.
    pub state: u32,
    /// Its density.
    pub pdf: PdfId,
}

/// How much each kind of log-probability counts in a search. Those of the lexicon count in full.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scales {
    /// Log-likelihoods of frames. Default 0.1, since neighbouring frames are far from independent.
    pub acoustic: f32,
    /// The choice between staying in a state and leaving it. Default 0.1.
    pub self_loop: f32,
    /// The choice among the arcs that leave a state. Default 1.
    pub transition: f32,
}

impl Default for Scales {
    fn default() -> Self {
        Self { acoustic: 0.1, self_loop: 0.1, transition: 1.0 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stored {
    phones: PhoneSet,
    topology: Topology,
    tree: Tree,
    states: Vec<TiedState>,
    log_probs: Vec<f32>,
}

/// The HMMs of all phones in all contexts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct TransitionModel {
    stored: Stored,
    /// By phone id, where its tied states start; one more entry closes the last.
    first_state: Vec<u32>,
    /// By tied state, its first transition; one more entry closes the last.
    first_transition: Vec<u32>,
    /// By transition, its tied state.
    source: Vec<u32>,
    /// By transition, the HMM state that it enters; `None` is the exit.
    target: Vec<Option<u32>>,
    /// By phone id and HMM state, where in the tree the questions about neighbours start.
    subtrees: Vec<Vec<usize>>,
    /// Tied states by context. Walking the tree waits for memory at every question.
    known_contexts: Memo,
}

impl From<TransitionModel> for Stored {
    fn from(transition_model: TransitionModel) -> Self {
        transition_model.stored
    }
}

fn check_topology(phones: &PhoneSet, topology: &Topology) -> Result<(), Error> {
    if topology.hmm_of_phone().len() != phones.num_phones() {
        return Err(Error::TransitionModel("the topology is for another number of phones".into()));
    }
    Ok(())
}

/// Every tied state that the tree can give, in order.
fn tied_states(phones: &PhoneSet, topology: &Topology, tree: &Tree) -> Result<Vec<TiedState>, Error> {
    if tree.centre() > 1 || tree.width() > tree.centre() + 2 {
        return Err(Error::TransitionModel(format!(
            "the tree looks at {} phones, and only triphones are supported",
            tree.width()
        )));
    }
    check_topology(phones, topology)?;
    let mut states = Vec::new();
    for phone in phones.iter() {
        for (hmm_state, state) in topology.hmm(phone).iter().zip(0..) {
            let pdfs = tree.reachable(phone, hmm_state.pdf_class);
            if pdfs.is_empty() {
                return Err(Error::TransitionModel(format!(
                    "the tree has no pdf for state {state} of {}",
                    phones.symbol(phone)
                )));
            }
            states.extend(pdfs.into_iter().map(|pdf| TiedState { phone, state, pdf }));
        }
    }
    Ok(states)
}

impl TryFrom<Stored> for TransitionModel {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self, Error> {
        let Stored { phones, topology, tree, states, log_probs } = &stored;
        let exists = |tied: &TiedState| {
            phones.contains(tied.phone)
                && (tied.state as usize) < topology.hmm(tied.phone).len()
                && tied.pdf.index() < tree.num_pdfs()
        };
        let needed = tied_states(phones, topology, tree)?;
        if !(states.is_sorted_by(|a, b| a < b) && states.iter().all(exists))
            || needed.iter().any(|tied| states.binary_search(tied).is_err())
        {
            return Err(Error::TransitionModel("the transition model was made for another tree".into()));
        }
        let first_state_of = |phone: usize| states.partition_point(|tied| tied.phone.index() < phone) as u32;
        let first_state = (0..phones.num_phones() + 2).map(first_state_of).collect();
        // Transition 0 does not exist.
        let mut first_transition = vec![1];
        let (mut source, mut target) = (vec![u32::MAX], vec![None]);
        for (tied, index) in states.iter().zip(0..) {
            let hmm = topology.hmm(tied.phone);
            target
                .extend(hmm[tied.state as usize].arcs.iter().map(|&(to, _)| (to as usize != hmm.len()).then_some(to)));
            source.resize(target.len(), index);
            first_transition.push(source.len() as u32);
        }
        if log_probs.len() != source.len() || log_probs.iter().any(|value| !value.is_finite()) {
            return Err(Error::TransitionModel("there is not one finite log-probability for each transition".into()));
        }
        let subtrees_of =
            |phone| topology.hmm(phone).iter().map(|state| tree.subtree(phone, state.pdf_class)).collect();
        // Phone 0 does not exist.
        let subtrees = [Vec::new()].into_iter().chain(phones.iter().map(subtrees_of)).collect();
        Ok(Self { first_state, first_transition, source, target, subtrees, known_contexts: Memo::default(), stored })
    }
}

impl TransitionModel {
    /// HMMs with the topology's initial transition probabilities.
    pub fn new(phones: PhoneSet, topology: Topology, tree: Tree) -> Result<Self, Error> {
        let states = tied_states(&phones, &topology, &tree)?;
        let arcs = states.iter().flat_map(|tied| &topology.hmm(tied.phone)[tied.state as usize].arcs);
        let log_probs = [0.0].into_iter().chain(arcs.map(|(_, probability)| probability.ln())).collect();
        Self::from_parts(phones, topology, tree, states, log_probs)
    }

    /// The same without context: the phones of one of the [`tree_roots`] share their pdfs.
    pub fn monophone(phones: PhoneSet, topology: Topology) -> Result<Self, Error> {
        check_topology(&phones, &topology)?;
        let tree = Tree::monophone(&tree_roots(&phones, &topology));
        Self::new(phones, topology, tree.map_err(|error| Error::TransitionModel(error.to_string()))?)
    }

    /// HMMs with given tied states, in order, and log-probabilities by transition id (entry 0 is unused).
    pub fn from_parts(
        phones: PhoneSet,
        topology: Topology,
        tree: Tree,
        states: Vec<TiedState>,
        log_probs: Vec<f32>,
    ) -> Result<Self, Error> {
        Stored { phones, topology, tree, states, log_probs }.try_into()
    }

    /// The phones.
    pub fn phones(&self) -> &PhoneSet {
        &self.stored.phones
    }

    /// The shapes of their HMMs.
    pub fn topology(&self) -> &Topology {
        &self.stored.topology
    }

    /// What ties their states.
    pub fn tree(&self) -> &Tree {
        &self.stored.tree
    }

    /// The number of distinct densities.
    pub fn num_pdfs(&self) -> usize {
        self.tree().num_pdfs()
    }

    /// All tied states, in order.
    pub fn states(&self) -> &[TiedState] {
        &self.stored.states
    }

    /// By pdf, which of [`PhoneSet::by_family`] it serves.
    pub fn families_of_pdfs(&self) -> Vec<u32> {
        let mut family_of = vec![0; self.phones().num_phones() + 1];
        for (number, family) in (0..).zip(self.phones().by_family()) {
            for phone in family {
                family_of[phone.index()] = number;
            }
        }
        let mut families = vec![0; self.num_pdfs()];
        for state in self.states() {
            families[state.pdf.index()] = family_of[state.phone.index()];
        }
        families
    }

    /// Log-probabilities by transition id; entry 0 is unused.
    pub fn log_probs(&self) -> &[f32] {
        &self.stored.log_probs
    }

    /// The pdf of a pdf-class of the middle phone of `[left, phone, right]`, if the tree has one.
    #[inline]
    pub fn pdf(&self, triphone: [PhoneId; 3], pdf_class: u32) -> Option<PdfId> {
        self.tree().lookup(self.context(&triphone), pdf_class)
    }

    /// The phones of a triphone that the tree looks at.
    #[inline]
    fn context<'a>(&self, triphone: &'a [PhoneId; 3]) -> &'a [PhoneId] {
        &triphone[1 - self.tree().centre()..][..self.tree().width()]
    }

    /// The index in [`states`](Self::states) of a state of the middle phone of `[left, phone, right]`.
    /// A context for which the tree has no answer gets the state's first pdf.
    #[inline]
    pub fn state_in_context(&self, triphone: [PhoneId; 3], state: u32) -> u32 {
        const PHONE_BITS: u32 = 12;
        const STATE_BITS: u32 = 3;
        let find = || self.find_state(triphone, state);
        if triphone.iter().any(|phone| phone.0 >> PHONE_BITS != 0) || state >> STATE_BITS != 0 {
            return find();
        }
        let phones = triphone.iter().fold(0, |packed, phone| packed << PHONE_BITS | u64::from(phone.0));
        self.known_contexts.get_or(phones << STATE_BITS | u64::from(state), find)
    }

    fn find_state(&self, triphone: [PhoneId; 3], state: u32) -> u32 {
        let phone = triphone[1];
        let pdf_class = self.topology().hmm(phone)[state as usize].pdf_class;
        let subtree = self.subtrees[phone.index()][state as usize];
        let pdf = self.tree().lookup_from(subtree, self.context(&triphone), pdf_class).unwrap_or_default();
        let first = self.first_state[phone.index()];
        let end = self.first_state[phone.index() + 1];
        let own = &self.states()[first as usize..end as usize];
        // Comparing one number needs no branch, unlike comparing a pair.
        let key = |state: u32, pdf: PdfId| u64::from(state) << 32 | u64::from(pdf.0);
        first + own.partition_point(|tied| key(tied.state, tied.pdf) < key(state, pdf)) as u32
    }

    fn hmm_state(&self, tied: &TiedState) -> &State {
        &self.topology().hmm(tied.phone)[tied.state as usize]
    }

    /// The transitions out of a tied state, each with the HMM state that it enters (`None` is the exit).
    #[inline]
    pub fn transitions(&self, tied_state: u32) -> impl Iterator<Item = (TransitionId, Option<u32>)> + Clone {
        let ids = self.first_transition[tied_state as usize]..self.first_transition[tied_state as usize + 1];
        ids.map(|id| (TransitionId(id), self.target[id as usize]))
    }

    /// Which of its tied state's arcs a transition is.
    fn arc_index(&self, transition: TransitionId) -> u32 {
        transition.0 - self.first_transition[self.source[transition.index()] as usize]
    }

    /// The index in [`states`](Self::states) of a transition's [`source`](Self::source).
    pub fn source_index(&self, transition: TransitionId) -> u32 {
        self.source[transition.index()]
    }

    /// The tied state that a transition leaves, whose pdf scores the transition's frame.
    #[inline]
    pub fn source(&self, transition: TransitionId) -> &TiedState {
        &self.states()[self.source[transition.index()] as usize]
    }

    /// The HMM state that a transition enters; `None` is the exit.
    #[inline]
    pub fn target(&self, transition: TransitionId) -> Option<u32> {
        self.target[transition.index()]
    }

    /// Whether a transition stays in its state.
    #[inline]
    pub fn is_self_loop(&self, transition: TransitionId) -> bool {
        self.target(transition) == Some(self.source(transition).state)
    }

    /// The loop of the state that a transition leaves, if that has one.
    pub fn self_loop_beside(&self, transition: TransitionId) -> Option<TransitionId> {
        let state = self.source(transition).state;
        self.transitions(self.source[transition.index()]).find(|&(_, to)| to == Some(state)).map(|(id, _)| id)
    }

    /// The same arc of the same phone as `old` has under `transition`, in these HMMs and the given context.
    pub fn convert(&self, old: &Self, transition: TransitionId, triphone: [PhoneId; 3]) -> TransitionId {
        let tied_state = self.state_in_context(triphone, old.source(transition).state);
        TransitionId(self.first_transition[tied_state as usize] + old.arc_index(transition))
    }

    /// Search weights by transition id. With loop probability q, a loop weighs S·ln q and another arc of
    /// probability p weighs S·ln(1 − q) + T·ln(p/(1 − q)), for self-loop scale S and transition scale T.
    pub fn log_weights(&self, scales: Scales) -> Vec<f32> {
        let mut weights = vec![0.0; self.source.len()];
        for (tied, index) in self.states().iter().zip(0..) {
            let log_prob = |id: TransitionId| self.log_probs()[id.index()];
            let loops = self.transitions(index).filter(|&(_, to)| to == Some(tied.state));
            let loop_probability: f32 = loops.map(|(id, _)| log_prob(id).exp()).sum();
            let log_forward = (1.0 - loop_probability).max(MIN_FORWARD_PROBABILITY).ln();
            for (id, to) in self.transitions(index) {
                weights[id.index()] = if to == Some(tied.state) {
                    scales.self_loop * log_prob(id)
                } else {
                    scales.self_loop * log_forward + scales.transition * (log_prob(id) - log_forward)
                };
            }
        }
        weights
    }

    /// Re-estimates the transition probabilities from counts by transition id.
    ///
    /// A tied state's counts are smoothed toward those of all the tied states with its pdf and HMM state, and
    /// those toward the topology, so that a rare one is neither noisy nor left untrained.
    pub fn reestimate(&mut self, counts: &[f64]) {
        let counts_by_state = self.first_transition.windows(2).map(|ends| &counts[ends[0] as usize..ends[1] as usize]);
        let pool_of = |tied: &TiedState| (tied.pdf, tied.state, self.topology().hmm_of_phone()[tied.phone.index() - 1]);
        let mut pooled = FxHashMap::<_, Vec<f64>>::default();
        for (tied, own_counts) in self.states().iter().zip(counts_by_state.clone()) {
            let sums = pooled.entry(pool_of(tied)).or_insert_with(|| vec![0.0; own_counts.len()]);
            for (sum, count) in sums.iter_mut().zip(own_counts) {
                *sum += count;
            }
        }
        let mut log_probs = vec![0.0];
        for (tied, own_counts) in self.states().iter().zip(counts_by_state) {
            let initial: Vec<_> = self.hmm_state(tied).arcs.iter().map(|&(_, initial)| f64::from(initial)).collect();
            let prior = map_estimate(&pooled[&pool_of(tied)], &initial);
            let estimate = map_estimate(own_counts, &prior);
            let floored = estimate.iter().map(|probability| probability.max(PROBABILITY_FLOOR));
            let total: f64 = floored.clone().sum();
            log_probs.extend(floored.map(|probability| (probability / total).ln() as f32));
        }
        self.stored.log_probs = log_probs;
    }
}

/// Probabilities from `counts`, with [`PRIOR_COUNT`] more that are distributed as `prior`.
fn map_estimate(counts: &[f64], prior: &[f64]) -> Vec<f64> {
    let total = counts.iter().sum::<f64>() + PRIOR_COUNT;
    counts.iter().zip(prior).map(|(count, prior)| (count + PRIOR_COUNT * prior) / total).collect()
}
