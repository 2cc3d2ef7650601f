//! Frame-synchronous beam search.

use super::history::History;
use super::lattice::{Lattice, NEGLIGIBLE, Posteriors};
use super::path::Link;
use super::{Graph, Path};
use primitives::{MatrixView, PdfId, StateId};

/// A source of log-likelihoods. A search asks in order of time, and may ask for the same one repeatedly.
pub trait FrameScores {
    /// The length of the sequence.
    fn num_frames(&self) -> usize;
    /// ln p(frame | pdf), times any scale the caller likes; −∞ if impossible.
    fn log_likelihood(&mut self, frame: usize, pdf: PdfId) -> f32;
}

/// A row per frame and a column per pdf.
impl FrameScores for MatrixView<'_, f32> {
    fn num_frames(&self) -> usize {
        self.rows()
    }

    fn log_likelihood(&mut self, frame: usize, pdf: PdfId) -> f32 {
        self[(frame, pdf.index())]
    }
}

/// How hard to prune. The default prunes nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Beam {
    /// Paths this far behind the best at a frame are dropped. A search panics unless it is positive.
    pub width: f32,
    /// In judging how far behind a path is, its newest log-likelihood counts this many more times, as a guess at the
    /// next few. Where neighbouring frames are alike, as in speech, that drops hopeless paths sooner. Scores never
    /// include the guess. A search panics unless it is from 0 to 100. Default 0.
    pub look_ahead: f32,
    /// At most about this many emitting states live on from each frame.
    pub max_active: usize,
    /// Whether the best path so far will do when none reaches the end.
    pub allow_partial: bool,
    /// The search gives up once its back-pointers need this many bytes. Default 256 MiB; at most 16 GiB.
    pub max_bytes: usize,
}

impl Default for Beam {
    fn default() -> Self {
        Self {
            width: f32::INFINITY,
            look_ahead: 0.0,
            max_active: usize::MAX,
            allow_partial: false,
            max_bytes: 256 << 20,
        }
    }
}

/// Why a search found nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SearchError {
    /// No state within the beam can emit this frame.
    #[error("no path within the beam can emit frame {0}")]
    DeadEnd(usize),
    /// The frames ran out first.
    #[error("no path within the beam reaches the end of the graph")]
    Unfinished,
    /// [`Beam::max_bytes`] was reached at this frame.
    #[error("the search reached its memory bound at frame {0}")]
    OutOfMemory(usize),
}

/// The best path so far into one state at one time.
#[derive(Clone, Copy, Debug)]
struct Token {
    state: StateId,
    score: f32,
    /// What the beam judges an emitting state's token by: the score with the look-ahead.
    promise: f32,
    link: Link,
}

/// The tokens being made by one step in time: those of non-emitting states before a frame, and those
/// of the emitting states that consume it.
#[derive(Debug, Default)]
struct Arrivals {
    tokens: Vec<Token>,
    /// Tokens are numbered on from search to search, so that `newest` never needs clearing.
    first_number: u32,
    /// For each state, the number of its newest token.
    newest: Vec<u32>,
    /// Indices into `tokens` of the non-emitting ones still to expand, by depth.
    silent: Vec<Vec<u32>>,
    deepest: usize,
}

impl Arrivals {
    /// Keeps the better of `token` and its state's present one. Returns its index, and whether it is new.
    #[inline(always)]
    fn offer<const LATTICE: bool>(&mut self, token: Token, history: &mut History) -> (u32, bool) {
        let newest = &mut self.newest[token.state.index()];
        let index = newest.wrapping_sub(self.first_number);
        if let Some(rival) = self.tokens.get_mut(index as usize) {
            if LATTICE {
                let loser = std::hint::select_unpredictable(token.score > rival.score, *rival, token);
                history.push_rival(token.state, loser.link, loser.score);
            }
            *rival = std::hint::select_unpredictable(token.score > rival.score, token, *rival);
            return (index, false);
        }
        let index = self.tokens.len() as u32;
        *newest = self.first_number + index;
        self.tokens.push(token);
        (index, true)
    }

    fn start_step(&mut self) {
        self.first_number += self.tokens.len() as u32;
        self.tokens.clear();
        if self.first_number == 0 || self.first_number >= 1 << 31 {
            self.newest.fill(0);
            self.first_number = 1;
        }
    }
}

/// The search, as scratch space to keep and reuse: one per thread.
#[derive(Debug, Default)]
pub struct Search {
    active: Vec<Token>,
    arrivals: Arrivals,
    history: History,
    /// Indices of the arrivals that do not emit.
    passed: Vec<u32>,
    scores: Vec<f32>,
    /// By frame, what was taken off every score to bring the best to 0.
    offsets: Vec<f32>,
}

/// What one step in time needs to prune. Scores are relative to that of the most promising path of the frame before.
#[derive(Default)]
struct Cutoffs {
    width: f32,
    look_ahead: f32,
    silent: f32,
    /// The best promise so far, and the score that goes with it.
    best: f32,
    best_score: f32,
}

impl Search {
    /// The best path that the beam lets through.
    pub fn best_path(&mut self, graph: &Graph, scores: &mut impl FrameScores, beam: Beam) -> Result<Path, SearchError> {
        self.run::<false>(graph, scores, beam, 0.0).map(|(path, _)| path)
    }

    /// Forward-backward over the paths that the beam lets through.
    pub fn posteriors(
        &mut self,
        graph: &Graph,
        scores: &mut impl FrameScores,
        beam: Beam,
    ) -> Result<Posteriors, SearchError> {
        Ok(self.lattice(graph, scores, beam, NEGLIGIBLE)?.posteriors(NEGLIGIBLE, 1.0))
    }

    /// The paths that the beam lets through, and that end less than `width` behind the best. Where those would take
    /// too much of [`Beam::max_bytes`], the [width](Lattice::width) is less.
    pub fn lattice(
        &mut self,
        graph: &Graph,
        scores: &mut impl FrameScores,
        beam: Beam,
        width: f32,
    ) -> Result<Lattice, SearchError> {
        let (best, last) = self.run::<true>(graph, scores, beam, width)?;
        Ok(self.history.lattice(best, last, graph, &self.offsets))
    }

    fn run<const LATTICE: bool>(
        &mut self,
        graph: &Graph,
        scores: &mut impl FrameScores,
        beam: Beam,
        lattice_width: f32,
    ) -> Result<(Path, Link), SearchError> {
        assert!(beam.width > 0.0, "a beam has a positive width");
        assert!((0.0..=100.0).contains(&beam.look_ahead), "a beam looks from 0 to 100 frames ahead");
        self.reset(graph, lattice_width);
        let mut width = beam.width;
        for frame in 0..scores.num_frames() {
            // Widening a little from the last effective width lets a capped search find its way back to the beam.
            let mut cutoffs = Cutoffs {
                width: beam.width.min(width * 1.05 + 0.1),
                look_ahead: beam.look_ahead,
                silent: -beam.width,
                best: f32::NEG_INFINITY,
                best_score: 0.0,
            };
            self.step::<LATTICE>(graph, &mut cutoffs, |pdf| scores.log_likelihood(frame, pdf));
            if !cutoffs.best.is_finite() {
                return Err(SearchError::DeadEnd(frame));
            }
            self.offsets.push(cutoffs.best_score);
            width = self.prune(&cutoffs, beam.max_active);
            if self.history.is_due() {
                let live = self.active.iter_mut().map(|token| &mut token.link);
                self.history.collect(live, graph, &self.offsets, beam.max_bytes);
            }
            if self.history.bytes() as u64 > (beam.max_bytes as u64).min(16 << 30) {
                return Err(SearchError::OutOfMemory(frame));
            }
        }
        let frame = scores.num_frames();
        let mut cutoffs = Cutoffs { silent: f32::NEG_INFINITY, ..Cutoffs::default() };
        self.step::<LATTICE>(graph, &mut cutoffs, |_| f32::NEG_INFINITY);
        let end = self.arrivals.tokens.iter().copied().find(|token| token.state == Graph::END);
        let last = end.or((beam.allow_partial && frame > 0).then(|| self.active[0])).ok_or(SearchError::Unfinished)?;
        let (arcs, scores) = self.history.trace(last.link, last.score);
        let gains = arcs
            .iter()
            .zip(scores.iter().zip([0.0].iter().chain(&scores)))
            .map(|(&id, (after, before))| (graph.arc(id), after - before));
        let emitting = gains.filter(|(arc, _)| arc.pdf().is_some()).zip(&self.offsets);
        let log_likelihoods = emitting.map(|((arc, gain), offset)| gain + offset - arc.log_weight).collect();
        let score = self.offsets.iter().chain([&last.score]).copied().map(f64::from).sum();
        Ok((Path { arcs, log_likelihoods, score, complete: end.is_some() }, last.link))
    }

    fn reset(&mut self, graph: &Graph, lattice_width: f32) {
        self.history.clear(lattice_width);
        self.offsets.clear();
        let Arrivals { newest, silent, .. } = &mut self.arrivals;
        newest.resize(newest.len().max(graph.num_states()), 0);
        silent.resize(silent.len().max(graph.depths()), Vec::new());
        let root = Token { state: Graph::START, score: 0.0, promise: 0.0, link: Link { arc: 0, before: 0 } };
        self.active.clear();
        self.active.push(root);
    }

    /// Follows the arcs out of the active states, and on through non-emitting ones.
    #[inline(always)]
    fn step<const LATTICE: bool>(&mut self, graph: &Graph, cutoffs: &mut Cutoffs, mut score: impl FnMut(PdfId) -> f32) {
        self.arrivals.start_step();
        self.passed.clear();
        if LATTICE {
            self.history.start_step(self.active.len());
        }
        for index in 0..self.active.len() {
            self.expand::<LATTICE>(graph, self.active[index], cutoffs, &mut score);
        }
        let mut depth = 0;
        while depth < self.arrivals.deepest {
            while let Some(index) = self.arrivals.silent[depth].pop() {
                let from = self.arrivals.tokens[index as usize];
                self.expand::<LATTICE>(graph, from, cutoffs, &mut score);
                self.passed.push(index);
            }
            depth += 1;
        }
        self.arrivals.deepest = 0;
    }

    #[inline(always)]
    fn expand<const LATTICE: bool>(
        &mut self,
        graph: &Graph,
        from: Token,
        cutoffs: &mut Cutoffs,
        log_likelihood: &mut impl FnMut(PdfId) -> f32,
    ) {
        let before = self.history.push(from.link, from.score);
        for (id, arc) in graph.arcs(from.state) {
            let mut token = Token {
                state: arc.to,
                score: from.score + arc.log_weight,
                promise: 0.0,
                link: Link { arc: id.0, before },
            };
            match arc.entry.get() {
                Ok(pdf) => {
                    let gain = log_likelihood(pdf);
                    token.score += gain;
                    // An impossible frame makes this −∞ or NaN, and neither passes.
                    token.promise = token.score + cutoffs.look_ahead * gain;
                    if token.promise > cutoffs.best - cutoffs.width {
                        let is_best = token.promise > cutoffs.best;
                        cutoffs.best_score = if is_best { token.score } else { cutoffs.best_score };
                        cutoffs.best = if is_best { token.promise } else { cutoffs.best };
                        self.arrivals.offer::<LATTICE>(token, &mut self.history);
                    }
                }
                Err(depth) if token.score > cutoffs.silent => {
                    let (index, is_new) = self.arrivals.offer::<LATTICE>(token, &mut self.history);
                    if is_new {
                        self.arrivals.silent[depth].push(index);
                        self.arrivals.deepest = self.arrivals.deepest.max(depth + 1);
                    }
                }
                Err(_) => {}
            }
        }
    }

    /// Makes the emitting arrivals within the beam active, the best first and at score 0. Returns the effective width.
    #[inline(always)]
    fn prune(&mut self, cutoffs: &Cutoffs, max_active: usize) -> f32 {
        let tokens = &mut self.arrivals.tokens;
        self.passed.iter().for_each(|&index| tokens[index as usize].promise = f32::NEG_INFINITY);
        let mut width = cutoffs.width;
        if tokens.len() > max_active {
            self.scores.clear();
            self.scores
                .extend(tokens.iter().map(|token| cutoffs.best - token.promise).filter(|&behind| behind < width));
            if self.scores.len() > max_active {
                let (_, limit, _) = self.scores.select_nth_unstable_by_key(max_active, |behind| behind.to_bits());
                width = limit.max(f32::MIN_POSITIVE);
            }
        }
        self.active.resize(tokens.len(), self.active[0]);
        let (mut kept, mut best) = (0, 0);
        for token in tokens.iter() {
            let token = Token { score: token.score - cutoffs.best_score, ..*token };
            self.active[kept] = token;
            best = if token.promise >= cutoffs.best { kept } else { best };
            kept += usize::from(cutoffs.best - token.promise < width);
        }
        self.active.truncate(kept);
        self.active.swap(0, best);
        width
    }
}
