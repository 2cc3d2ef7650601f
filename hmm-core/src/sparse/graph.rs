//! The graph, in flat arrays.

use super::labels::Labels;
use primitives::memory::{prefetch, use_huge_pages};
use primitives::{Buckets, PdfId, StateId};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// An arc of a [`Graph`]. Arcs are numbered by source state, then in the order they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ArcId(pub u32);

/// Why a graph cannot be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GraphError {
    /// An arc names a state that was never added, enters the start or leaves the end.
    #[error("the arc from state {0} to state {1} names a missing state, enters the start or leaves the end")]
    BadArc(StateId, StateId),
    /// A log-weight is NaN or infinite.
    #[error("the arc from state {0} to state {1} has a weight that is not finite")]
    BadWeight(StateId, StateId),
    /// A path could go round without consuming a frame.
    #[error("the non-emitting states form a cycle")]
    SilentCycle,
    /// Ids would need more than 31 bits.
    #[error("the graph has more than 2^31 states, arcs or pdfs")]
    TooLarge,
    /// The arrays of a graph that was deserialised do not belong together.
    #[error("the graph's states and arcs do not belong together")]
    Inconsistent,
}

/// What entering a state means: a pdf or, with the top bit set, the state's depth among the non-emitting
/// ones. Each arc carries its target's, which saves the search a cache miss per arc.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry(u32);

impl Entry {
    const SILENT: u32 = 1 << 31;

    /// Of a state whose depth is not known yet.
    #[inline]
    fn new(pdf: Option<PdfId>) -> Self {
        Self(pdf.map_or(Self::SILENT, |pdf| pdf.0))
    }

    /// The pdf, or else the depth.
    #[inline(always)]
    pub(super) fn get(self) -> Result<PdfId, usize> {
        if self.0 < Self::SILENT { Ok(PdfId(self.0)) } else { Err((self.0 - Self::SILENT) as usize) }
    }

    /// The pdf, or else nonsense. Unlike [`get`](Self::get) it never branches.
    #[inline(always)]
    pub(super) fn as_pdf(self) -> PdfId {
        PdfId(self.0)
    }
}

/// Where an arc leads, and at what price.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arc {
    /// The state it enters.
    pub to: StateId,
    /// Added to the score of a path that takes it.
    pub log_weight: f32,
    #[serde(skip)]
    pub(super) entry: Entry,
}

impl Arc {
    /// The density that scores the frame which this arc consumes, if it consumes one.
    #[inline]
    pub fn pdf(&self) -> Option<PdfId> {
        self.entry.get().ok()
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Draft {
    from: StateId,
    to: StateId,
    log_weight: f32,
    label: u32,
}

/// Collects states and arcs, in any order. It starts with [`Graph::START`] and [`Graph::END`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GraphBuilder {
    added: Vec<Option<PdfId>>,
    arcs: Vec<Draft>,
}

impl GraphBuilder {
    /// A builder with room for so many states and arcs.
    pub fn with_capacity(states: usize, arcs: usize) -> Self {
        Self { added: Vec::with_capacity(states), arcs: Vec::with_capacity(arcs) }
    }

    /// The number of states so far, which is also the id of the next.
    pub fn num_states(&self) -> usize {
        self.added.len() + 2
    }

    /// Adds a state, non-emitting if it has no pdf.
    #[inline]
    pub fn add_state(&mut self, pdf: Option<PdfId>) -> StateId {
        self.added.push(pdf);
        StateId(self.num_states() as u32 - 1)
    }

    /// Adds an arc. The label is the caller's own: a word, a transition, or nothing.
    #[inline]
    pub fn add_arc(&mut self, from: StateId, to: StateId, log_weight: f32, label: u32) {
        self.arcs.push(Draft { from, to, log_weight, label });
    }

    /// Checks the graph and lays it out for searching.
    pub fn build(self) -> Result<Graph, GraphError> {
        let states = self.num_states();
        let num_pdfs = self.added.iter().flatten().max().map_or(0, |pdf| pdf.index() + 1);
        if states.max(self.arcs.len()).max(num_pdfs) >= Entry::SILENT as usize {
            return Err(GraphError::TooLarge);
        }
        if let Some(draft) = self.arcs.iter().find(|draft| draft.from.index() >= states) {
            return Err(GraphError::BadArc(draft.from, draft.to));
        }
        let (first_arc, order) =
            Buckets::new(states, self.arcs.iter().map(|draft| draft.from.0).zip(0u32..)).into_parts();
        let drafts = || order.iter().map(|&index| &self.arcs[index as usize]);
        let arcs = drafts().map(|&Draft { to, log_weight, .. }| Arc { to, log_weight, entry: Entry::default() });
        let labels = drafts().map(|draft| draft.label).collect();
        let entries = [None; 2].into_iter().chain(self.added).map(Entry::new).collect();
        OrderedBuilder { first_arc, arcs: arcs.collect(), labels, entries }.build()
    }
}

/// Collects each state's arcs straight after the state. It then needs no more memory than the graph does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OrderedBuilder {
    first_arc: Vec<u32>,
    arcs: Vec<Arc>,
    labels: Labels,
    entries: Vec<Entry>,
}

impl OrderedBuilder {
    /// Starts with [`Graph::START`], whose arcs enter these states with these log-weights, and with [`Graph::END`].
    pub fn new(start: impl IntoIterator<Item = (StateId, f32)>) -> Self {
        let mut builder = Self { first_arc: vec![0], arcs: Vec::new(), labels: Labels::default(), entries: Vec::new() };
        builder.add_state(None, start.into_iter().map(|(to, log_weight)| (to, log_weight, 0)));
        builder.add_state(None, []);
        builder
    }

    /// The id of the next state.
    #[inline]
    pub fn next_state(&self) -> StateId {
        StateId(self.entries.len() as u32)
    }

    /// Adds a state with its arcs: for each, the state that it enters, its log-weight and its label.
    ///
    /// # Panics
    /// If the pdf is 2³¹ or more.
    #[inline]
    pub fn add_state(&mut self, pdf: Option<PdfId>, arcs: impl IntoIterator<Item = (StateId, f32, u32)>) {
        assert!(pdf.is_none_or(|pdf| pdf.0 < Entry::SILENT), "a pdf has at most 31 bits");
        self.entries.push(Entry::new(pdf));
        self.first_arc.push(self.arcs.len() as u32);
        for (to, log_weight, label) in arcs {
            self.add_arc(to, log_weight, label);
        }
    }

    /// Gives the newest state one more arc.
    #[inline]
    pub fn add_arc(&mut self, to: StateId, log_weight: f32, label: u32) {
        self.arcs.push(Arc { to, log_weight, entry: Entry::default() });
        self.labels.push(label);
        if let Some(end) = self.first_arc.last_mut() {
            *end = self.arcs.len() as u32;
        }
    }

    /// Makes room for so many more states and arcs.
    pub fn reserve(&mut self, states: usize, arcs: usize) {
        self.entries.reserve(states);
        self.first_arc.reserve(states);
        self.arcs.reserve(arcs);
    }

    /// Checks the graph.
    pub fn build(self) -> Result<Graph, GraphError> {
        self.build_with(|state| state)
    }

    /// The same, where arcs name stand-ins for states whose ids were not known yet. `resolve` gives the state that is meant.
    pub fn build_with(self, resolve: impl Fn(StateId) -> StateId) -> Result<Graph, GraphError> {
        let Self { first_arc, mut arcs, labels, entries } = self;
        if entries.len().max(arcs.len()) >= Entry::SILENT as usize {
            return Err(GraphError::TooLarge);
        }
        let has_ends = entries.get(..2).is_some_and(|ends| ends.iter().all(|entry| entry.get().is_err()));
        let covers_arcs = first_arc.first() == Some(&0) && first_arc.last() == Some(&(arcs.len() as u32));
        let lengths_agree = first_arc.len() == entries.len() + 1 && labels.are_of(arcs.len());
        if !(has_ends && covers_arcs && lengths_agree && first_arc.is_sorted()) {
            return Err(GraphError::Inconsistent);
        }
        for (from, range) in (0..).map(StateId).zip(first_arc.windows(2)) {
            for arc in &mut arcs[range[0] as usize..range[1] as usize] {
                let to = resolve(arc.to);
                let Some(&entry) = entries.get(to.index()).filter(|_| to != Graph::START && from != Graph::END) else {
                    return Err(GraphError::BadArc(from, to));
                };
                if !arc.log_weight.is_finite() {
                    return Err(GraphError::BadWeight(from, to));
                }
                *arc = Arc { to, entry, ..*arc };
            }
        }
        let num_pdfs = entries.iter().filter_map(|entry| entry.get().ok()).max().map_or(0, |pdf| pdf.index() + 1);
        let mut graph = Graph { first_arc, arcs, labels, entries, num_pdfs, depths: 0, num_silent: 0 };
        graph.order_silent_states()?;
        Ok(graph)
    }
}

/// A search graph. See the [module](super) for what its parts mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "OrderedBuilder")]
pub struct Graph {
    first_arc: Vec<u32>,
    arcs: Vec<Arc>,
    labels: Labels,
    entries: Vec<Entry>,
    #[serde(skip)]
    num_pdfs: usize,
    #[serde(skip)]
    depths: usize,
    #[serde(skip)]
    num_silent: usize,
}

impl TryFrom<OrderedBuilder> for Graph {
    type Error = GraphError;

    fn try_from(builder: OrderedBuilder) -> Result<Self, GraphError> {
        builder.build()
    }
}

impl Graph {
    /// The non-emitting state where every path starts.
    pub const START: StateId = StateId(0);
    /// The non-emitting state where every complete path ends.
    pub const END: StateId = StateId(1);

    /// Gives each non-emitting state a depth greater than that of the non-emitting states that lead to it.
    fn order_silent_states(&mut self) -> Result<(), GraphError> {
        let silent: Vec<_> = self.states().filter(|&state| self.pdf(state).is_none()).collect();
        self.num_silent = silent.len();
        let mut waiting = vec![0u32; self.num_states()];
        for (_, arc) in silent.iter().flat_map(|&state| self.arcs(state)).filter(|(_, arc)| arc.pdf().is_none()) {
            waiting[arc.to.index()] += 1;
        }
        let mut layer: Vec<_> = silent.iter().copied().filter(|state| waiting[state.index()] == 0).collect();
        let mut ordered = 0;
        while !layer.is_empty() {
            ordered += layer.len();
            for state in std::mem::take(&mut layer) {
                self.entries[state.index()] = Entry(Entry::SILENT + self.depths as u32);
                for (_, arc) in self.arcs(state).filter(|(_, arc)| arc.pdf().is_none()) {
                    waiting[arc.to.index()] -= 1;
                    layer.extend((waiting[arc.to.index()] == 0).then_some(arc.to));
                }
            }
            self.depths += 1;
        }
        for arc in self.arcs.iter_mut().filter(|arc| arc.pdf().is_none()) {
            arc.entry = self.entries[arc.to.index()];
        }
        if ordered == silent.len() { Ok(()) } else { Err(GraphError::SilentCycle) }
    }

    /// The number of states, the start and the end included.
    pub fn num_states(&self) -> usize {
        self.entries.len()
    }

    /// The number of arcs.
    pub fn num_arcs(&self) -> usize {
        self.arcs.len()
    }

    /// One more than the largest pdf.
    pub fn num_pdfs(&self) -> usize {
        self.num_pdfs
    }

    /// All the states.
    pub fn states(&self) -> impl Iterator<Item = StateId> + use<> {
        (0..self.num_states() as u32).map(StateId)
    }

    /// A state's density, if it emits.
    #[inline]
    pub fn pdf(&self, state: StateId) -> Option<PdfId> {
        self.entries[state.index()].get().ok()
    }

    /// The arcs that leave a state.
    #[inline(always)]
    pub fn arcs(&self, state: StateId) -> impl Iterator<Item = (ArcId, &Arc)> {
        let range: Range<u32> = self.first_arc[state.index()]..self.first_arc[state.index() + 1];
        let arcs = &self.arcs[range.start as usize..range.end as usize];
        arcs.iter().enumerate().map(move |(i, arc)| (ArcId(range.start + i as u32), arc))
    }

    /// Prepares for [`prefetched_arcs`](Self::prefetched_arcs).
    #[inline(always)]
    pub(super) fn prefetch_state(&self, state: StateId) {
        prefetch(&self.first_arc, state.index());
    }

    /// The numbers of the arcs that leave a state. The first and the last start on their way into the cache.
    #[inline(always)]
    pub(super) fn prefetched_arcs(&self, state: StateId) -> Range<u32> {
        let range = self.first_arc[state.index()]..self.first_arc[state.index() + 1];
        prefetch(&self.arcs, range.start as usize);
        prefetch(&self.arcs, range.end as usize);
        range
    }

    /// Makes searches of a graph of many megabytes about a tenth faster, where the system has huge pages to give.
    pub fn use_huge_pages(&self) {
        use_huge_pages(&self.first_arc);
        use_huge_pages(&self.arcs);
    }

    /// One arc.
    #[inline]
    pub fn arc(&self, id: ArcId) -> &Arc {
        &self.arcs[id.0 as usize]
    }

    /// The label that an arc was added with.
    #[inline]
    pub fn label(&self, id: ArcId) -> u32 {
        self.labels.get(id.0 as usize)
    }

    /// Adds to each arc's log-weight a finite amount that depends on its label.
    pub fn reweigh(&mut self, change: impl Fn(u32) -> f32) {
        self.arcs.iter_mut().enumerate().for_each(|(id, arc)| arc.log_weight += change(self.labels.get(id)));
    }

    /// Whether it has non-emitting states besides its start and its end.
    pub(super) fn has_silent_states(&self) -> bool {
        self.num_silent > [Self::START, Self::END].len()
    }

    pub(super) fn depths(&self) -> usize {
        self.depths
    }

    /// The fewest frames that a complete path consumes, or `None` if there is no such path.
    pub fn min_frames(&self) -> Option<usize> {
        let mut seen = vec![false; self.num_states()];
        let (mut reached, mut next, mut frames) = (vec![Self::START], Vec::new(), 0);
        while !reached.is_empty() {
            while let Some(state) = reached.pop() {
                if state == Self::END {
                    return Some(frames);
                }
                for (_, arc) in self.arcs(state) {
                    if !std::mem::replace(&mut seen[arc.to.index()], true) {
                        if arc.pdf().is_some() { &mut next } else { &mut reached }.push(arc.to);
                    }
                }
            }
            std::mem::swap(&mut reached, &mut next);
            frames += 1;
        }
        None
    }
}
