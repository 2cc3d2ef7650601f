//! The paths that are alive, and how they move on by one frame.
//!
//! A search mostly waits: for the parts of a large graph that are not in the cache, and after each wrong guess at whether
//! a path stays within the beam or meets another. So a step is a few short loops over flat lists. Each writes every item
//! and counts only those that it keeps, which needs no branch, and prefetches what the next will read.
//!
//! A transcript's graph is small, and has a handful of paths alive. Starting and ending those loops would then cost more
//! than they save, so such a step is one plain loop. It leaves the same paths in the same order.

use super::history::History;
use super::path::{Link, Token};
use super::recombination::Recombination;
use super::{ArcId, Beam, FrameScores, Graph};
use primitives::PdfId;
use std::hint::select_unpredictable;

/// So many arcs of a state are listed at once. Few states have more.
const BURST: usize = 4;
/// How many paths ahead a prefetch must be, to be done in time.
const AHEAD: usize = 32;
/// Up to so many paths are few.
const FEW: usize = 64;

/// The first `len` items of `buffer`, which grows if it must and is not cleared.
#[inline(always)]
fn room<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    #[cold]
    fn grow<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) {
        buffer.resize(len, T::default());
    }
    if buffer.len() < len {
        grow(buffer, len);
    }
    &mut buffer[..len]
}

/// What pruning did at one frame.
pub(super) struct Pruned {
    /// What was taken off every score, to bring the best to 0.
    pub offset: f32,
    /// The beam's width, or less where that left too many paths.
    pub width: f32,
}

/// The best promise and the best score of the arrivals so far.
#[derive(Clone, Copy)]
struct Best {
    promise: f32,
    score: f32,
}

impl Best {
    const NONE: Self = Self { promise: f32::NEG_INFINITY, score: f32::NEG_INFINITY };

    /// Takes in one more, and says whether it is within `width`. An impossible frame makes its promise −∞ or NaN, and
    /// neither passes a comparison.
    #[inline(always)]
    fn admits(&mut self, score: f32, promise: f32, width: f32) -> bool {
        self.promise = if promise > self.promise { promise } else { self.promise };
        self.score = if score > self.score { score } else { self.score };
        self.promise - promise < width
    }
}

/// Most of its lists are not cleared, and have a count of their own.
#[derive(Debug, Default)]
pub(super) struct Frontier {
    /// The paths to expand next.
    active: Vec<Token>,
    num_active: usize,
    /// The arcs that leave them.
    leaving: Vec<Link>,
    /// The paths that enter emitting states, and those states' pdfs.
    arrivals: Vec<Token>,
    pdfs: Vec<PdfId>,
    num_arrivals: usize,
    /// What the beam judges an arrival by: its score with the look-ahead.
    promises: Vec<f32>,
    /// For a lattice, the arrivals that met a better one.
    losers: Vec<u32>,
    /// The paths that enter non-emitting states, by depth, and one more than the greatest depth that has any.
    silent: Vec<Vec<Token>>,
    deepest: usize,
    recombination: Recombination,
}

impl Frontier {
    /// Leaves only the empty path, at the start of `graph`.
    pub fn reset(&mut self, graph: &Graph) {
        self.recombination.reserve(graph.num_states());
        self.silent.resize(self.silent.len().max(graph.depths()), Vec::new());
        room(&mut self.active, 1)[0] = Token { state: Graph::START, ..Token::default() };
        self.num_active = 1;
    }

    /// The paths that have emitted the last frame and are within the beam.
    pub fn active(&mut self) -> &mut [Token] {
        &mut self.active[..self.num_active]
    }

    /// Has the active paths go on to emit `frame`, and keeps those that are then within `beam`. `None` if none can emit it.
    /// See [`expand`](Self::expand) for `floor`.
    #[inline]
    pub fn step<const LATTICE: bool>(
        &mut self,
        graph: &Graph,
        history: &mut History,
        scores: &mut impl FrameScores,
        frame: usize,
        beam: Beam,
        floor: f32,
    ) -> Option<Pruned> {
        let best = if self.num_active <= FEW && !graph.has_silent_states() {
            self.advance_few::<LATTICE>(graph, history, |pdf| scores.log_likelihood(frame, pdf), beam)
        } else {
            self.expand::<LATTICE>(graph, history, floor);
            let gains = room(&mut self.promises, self.num_arrivals);
            scores.log_likelihoods(frame, &self.pdfs[..self.num_arrivals], gains);
            let best = self.add_gains(beam);
            self.recombine::<LATTICE>(graph, history);
            best
        };
        best.promise.is_finite().then(|| Pruned { offset: best.score, width: self.prune(best, beam) })
    }

    /// Expands, adds gains and recombines in one loop. It follows only the arcs into emitting states.
    #[inline(always)]
    fn advance_few<const LATTICE: bool>(
        &mut self,
        graph: &Graph,
        history: &mut History,
        mut log_likelihood: impl FnMut(PdfId) -> f32,
        beam: Beam,
    ) -> Best {
        if LATTICE {
            history.start_step(self.num_active);
        }
        let mut best = Best::NONE;
        self.arrivals.clear();
        self.promises.clear();
        self.recombination.start(graph.num_arcs());
        for from in &self.active[..self.num_active] {
            let before = history.push(*from);
            for (id, arc) in graph.arcs(from.state) {
                let Some(pdf) = arc.pdf() else { continue };
                let gain = log_likelihood(pdf);
                let score = from.score + arc.log_weight + gain;
                let promise = score + beam.look_ahead * gain;
                if !best.admits(score, promise, beam.width) {
                    continue;
                }
                self.arrivals.push(Token { state: arc.to, score, link: Link { arc: id.0, before } });
                self.promises.push(promise);
                if let (true, loser) = self.recombination.enter(&self.arrivals, self.arrivals.len() - 1) {
                    self.promises[loser] = f32::NEG_INFINITY;
                    if LATTICE {
                        history.push_rivals([self.arrivals[loser]]);
                    }
                }
            }
        }
        self.num_arrivals = self.arrivals.len();
        best
    }

    /// Follows the arcs out of the active states, and on through the non-emitting states that are entered with a score
    /// above `floor`. Returns the best path that so reaches the end of the graph.
    pub fn expand<const LATTICE: bool>(&mut self, graph: &Graph, history: &mut History, floor: f32) -> Option<Token> {
        if LATTICE {
            history.start_step(self.num_active);
        }
        self.num_arrivals = 0;
        self.deepest = 0;
        let mut end = None;
        let mut depth = 0;
        loop {
            let first_entry = history.extend(self.active());
            let arcs = self.list_arcs(graph, first_entry);
            self.follow_arcs(graph, arcs, first_entry, floor);
            let Some(next) = (depth..self.deepest).find(|&depth| !self.silent[depth].is_empty()) else { return end };
            depth = next;
            self.activate_silent::<LATTICE>(depth, history);
            end = end.or_else(|| self.active().iter().copied().find(|token| token.state == Graph::END));
        }
    }

    /// Lists the arcs out of the active paths, whose entries in the history start at `first_entry`, and counts them.
    #[inline(always)]
    fn list_arcs(&mut self, graph: &Graph, first_entry: u32) -> usize {
        let mut count = 0;
        for (token, before) in self.active[..self.num_active].iter().zip(first_entry..) {
            let arcs = graph.prefetched_arcs(token.state);
            let len = (arcs.end - arcs.start) as usize;
            let leaving = &mut room(&mut self.leaving, count + len + BURST)[count..];
            let mut listed = 0;
            loop {
                let link = |i| Link { arc: arcs.start + (listed + i) as u32, before };
                leaving[listed..listed + BURST].copy_from_slice(&std::array::from_fn::<_, BURST, _>(link));
                listed += BURST;
                if listed >= len {
                    break;
                }
            }
            count += len;
        }
        count
    }

    /// Follows the first `count` listed arcs, and adds each new path to the arrivals or to the silent ones.
    #[inline(always)]
    fn follow_arcs(&mut self, graph: &Graph, count: usize, first_entry: u32, floor: f32) {
        let active = &self.active[..self.num_active];
        let follow = |link: Link| {
            let arc = graph.arc(ArcId(link.arc));
            let score = active[(link.before - first_entry) as usize].score + arc.log_weight;
            (Token { state: arc.to, score, link }, arc.entry)
        };
        let leaving = &mut self.leaving[..count];
        let arrivals = &mut room(&mut self.arrivals, self.num_arrivals + count)[self.num_arrivals..][..count];
        let pdfs = &mut room(&mut self.pdfs, self.num_arrivals + count)[self.num_arrivals..][..count];
        let mut emitting = 0;
        for index in 0..count {
            let (token, entry) = follow(leaving[index]);
            arrivals[emitting] = token;
            pdfs[emitting] = entry.as_pdf();
            leaving[index - emitting] = token.link;
            emitting += usize::from(entry.get().is_ok());
        }
        self.num_arrivals += emitting;

        for (token, entry) in leaving[..count - emitting].iter().copied().map(follow) {
            if let Err(depth) = entry.get()
                && token.score > floor
            {
                graph.prefetch_state(token.state);
                self.recombination.prefetch(token.state);
                self.silent[depth].push(token);
                self.deepest = self.deepest.max(depth + 1);
            }
        }
    }

    /// Makes the best path into each non-emitting state at `depth` active, in place of those that were.
    fn activate_silent<const LATTICE: bool>(&mut self, depth: usize, history: &mut History) {
        let tokens = &mut self.silent[depth];
        self.recombination.start(tokens.len());
        for index in 0..tokens.len() {
            let (have_met, loser) = self.recombination.enter(tokens, index);
            if LATTICE && have_met {
                history.push_rivals([tokens[loser]]);
            }
        }
        let active = room(&mut self.active, tokens.len());
        let mut kept = 0;
        for (index, token) in tokens.drain(..).enumerate() {
            active[kept] = token;
            kept += usize::from(self.recombination.is_best(token.state, index));
        }
        self.num_active = kept;
    }

    /// Adds to each arrival's score the log-likelihood that stands in the place of its promise, and drops it if it is
    /// beyond the beam of those before it.
    fn add_gains(&mut self, beam: Beam) -> Best {
        let tokens = &mut self.arrivals[..self.num_arrivals];
        let promises = &mut self.promises[..self.num_arrivals];
        let mut best = Best::NONE;
        let mut kept = 0;
        for index in 0..tokens.len() {
            let gain = promises[index];
            let token = Token { score: tokens[index].score + gain, ..tokens[index] };
            let promise = token.score + beam.look_ahead * gain;
            tokens[kept] = token;
            promises[kept] = promise;
            kept += usize::from(best.admits(token.score, promise, beam.width));
        }
        self.num_arrivals = kept;
        best
    }

    /// Takes all promise from each arrival that meets a better one.
    fn recombine<const LATTICE: bool>(&mut self, graph: &Graph, history: &mut History) {
        let tokens = &self.arrivals[..self.num_arrivals];
        // The one past the last is nobody's.
        let promises = room(&mut self.promises, tokens.len() + 1);
        let losers = room(&mut self.losers, if LATTICE { tokens.len() } else { 0 });
        let mut meetings = 0;
        self.recombination.start(tokens.len());
        for (index, token) in tokens.iter().enumerate() {
            if let Some(later) = tokens.get(index + AHEAD) {
                self.recombination.prefetch(later.state);
            }
            graph.prefetch_state(token.state);
            let (have_met, loser) = self.recombination.enter(tokens, index);
            promises[select_unpredictable(have_met, loser, tokens.len())] = f32::NEG_INFINITY;
            if LATTICE {
                losers[meetings] = loser as u32;
                meetings += usize::from(have_met);
            }
        }
        history.push_rivals(losers[..meetings].iter().map(|&loser| tokens[loser as usize]));
    }

    /// Makes the arrivals within the beam active, with the best at score 0. Returns the effective width.
    #[inline]
    fn prune(&mut self, best: Best, beam: Beam) -> f32 {
        let tokens = &self.arrivals[..self.num_arrivals];
        let promises = &self.promises[..self.num_arrivals];
        let is_crowded = tokens.len() > beam.max_active;
        let width = if is_crowded { narrowed(promises, best.promise, beam.width, beam.max_active) } else { beam.width };
        let active = room(&mut self.active, tokens.len());
        let mut kept = 0;
        for (token, promise) in tokens.iter().zip(promises) {
            active[kept] = Token { score: token.score - best.score, ..*token };
            kept += usize::from(best.promise - promise < width);
        }
        self.num_active = kept;
        width
    }
}

/// `width`, or as much less as leaves at most `most` of `promises` within it of the `best`. Ties with that always stay.
///
/// Counting is vectorised, so bisection is several times as fast as selection. It runs over the bits of positive floats,
/// which are in the order of their values.
fn narrowed(promises: &[f32], best: f32, width: f32, most: usize) -> f32 {
    /// The answer is mostly near the width, so the first step down is about a tenth. Each is twice the one before.
    const FIRST_STEP: u32 = 1 << 20;
    let enough = most - most / 128;
    let count_within = |width: f32| promises.iter().map(|it| u32::from(best - it < width)).sum::<u32>() as usize;
    if count_within(width) <= most {
        return width;
    }
    let mut narrow = f32::MIN_POSITIVE.to_bits();
    let mut wide = width.to_bits();
    let mut step = FIRST_STEP;
    while wide > narrow + 1 {
        let middle = narrow.midpoint(wide).max(wide.saturating_sub(step));
        step = step.saturating_mul(2);
        match count_within(f32::from_bits(middle)) {
            count if count > most => wide = middle,
            count if count < enough => narrow = middle,
            _ => return f32::from_bits(middle),
        }
    }
    f32::from_bits(narrow)
}
