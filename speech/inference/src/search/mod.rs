//! The search that aligns one transcript to its frames. Training and alignment both go through it.

mod tolerant;

pub(crate) use tolerant::MISMATCH;

use crate::parallel::Pool;
use crate::{Error, Result};
use hmm_core::sparse::{Beam, FrameScores, Graph, Path, Search, SearchError};
use senone_model::{Densities, Frames, Parts, ScoreCache, Scorer};
use speech_graph::{Alignment, GraphCompiler, Mismatch, Scales, TranscriptGraph, TransitionId, Word};

/// Aligns frames to the states of one model. Threads can share it.
pub struct StateAligner {
    /// By transition.
    log_weights: Vec<f32>,
    acoustic_scale: f32,
    pool: Pool<(Search, ScoreCache)>,
}

/// One segment's frames, ready to be searched as often as it takes.
pub struct ScoredFrames<'a> {
    model: &'a Parts,
    compiler: GraphCompiler<'a>,
    acoustic_scale: f32,
    search: &'a mut Search,
    scorer: Scorer<'a>,
    frames: usize,
    /// By frame, along the last path found.
    log_likelihoods: Vec<f32>,
}

impl StateAligner {
    /// For `model`, with `scales` in place of its own.
    pub fn new(model: &Parts, scales: Scales) -> Self {
        let log_weights = model.transition_model.log_weights(scales);
        Self { log_weights, acoustic_scale: scales.acoustic, pool: Pool::default() }
    }

    /// Runs `task` on `frames`, scored by some `densities` of the `model` that this was made for.
    pub fn with_frames<R>(
        &self,
        model: &Parts,
        densities: Densities<'_>,
        frames: Frames<'_>,
        task: impl FnOnce(&mut ScoredFrames<'_>) -> R,
    ) -> R {
        self.pool.with(|(search, cache)| {
            task(&mut ScoredFrames {
                model,
                compiler: GraphCompiler::new(&model.transition_model, &self.log_weights, model.lexicon.pauses()),
                acoustic_scale: self.acoustic_scale,
                search,
                frames: frames.len(),
                log_likelihoods: Vec::new(),
                scorer: Scorer::new(densities, frames, self.acoustic_scale, cache),
            })
        })
    }
}

/// The probability that a frame is left by a transition.
pub struct Posterior {
    /// The frame.
    pub frame: u32,
    /// The transition.
    pub transition: TransitionId,
    /// The probability.
    pub probability: f32,
}

/// An utterance of more frames than this is a long recording, whose transcript is not taken on trust.
pub const LONG: usize = 4_500;

/// No transcript has use for more, and with the search's bound on back-pointers it bounds time and memory.
const MAX_ACTIVE: usize = 20_000;

/// `width`, and then ever wider beams to try.
pub fn widening(width: f32) -> [Beam; 4] {
    [width, 3.0 * width, 12.0 * width, f32::INFINITY].map(|width| Beam {
        width,
        max_active: MAX_ACTIVE,
        ..Beam::default()
    })
}

impl ScoredFrames<'_> {
    fn compile(&self, words: &[&Word], mismatch: Option<Mismatch>) -> TranscriptGraph {
        self.compiler.compile(words, mismatch)
    }

    /// Fails if no beam could help.
    fn check_length(&self, graph: &TranscriptGraph) -> Result<()> {
        let (needed, frames) = (graph.graph().min_frames().unwrap_or(usize::MAX), self.frames);
        if needed > frames { Err(Error::TooShort { needed, frames }) } else { Ok(()) }
    }

    fn retry<T>(
        &mut self,
        graph: &TranscriptGraph,
        beams: &[Beam],
        search: impl Fn(&mut Search, &Graph, &mut Scorer<'_>, Beam) -> Result<T, SearchError>,
    ) -> Result<T> {
        let mut last = SearchError::Unfinished;
        for &beam in beams {
            match search(self.search, graph.graph(), &mut self.scorer, beam) {
                Ok(found) => return Ok(found),
                Err(error @ SearchError::OutOfMemory(_)) => return Err(Error::Search(error)),
                Err(error) => last = error,
            }
            self.check_length(graph)?;
        }
        Err(Error::Search(last))
    }

    /// The best path under the first of `beams` that lets one through.
    fn best_path(&mut self, graph: &TranscriptGraph, beams: &[Beam]) -> Result<Path> {
        let mut path = self.retry(graph, beams, |search, graph, scorer, beam| search.best_path(graph, scorer, beam))?;
        self.log_likelihoods = std::mem::take(&mut path.log_likelihoods);
        Ok(path)
    }

    /// The best alignment that has every word, and nothing else but pauses.
    pub fn align(&mut self, words: &[&Word], beams: &[Beam]) -> Result<Alignment> {
        let graph = self.compile(words, None);
        Ok(graph.alignment(&self.best_path(&graph, beams)?))
    }

    /// The best alignment, and every frame's posterior over transitions.
    pub fn align_softly(&mut self, words: &[&Word], beams: &[Beam]) -> Result<(Alignment, Vec<Posterior>)> {
        let graph = self.compile(words, None);
        let found = self.retry(&graph, beams, |search, graph, scorer, beam| search.posteriors(graph, scorer, beam))?;
        let posteriors = found.arcs.iter().filter(|arc| arc.frame > 0).map(|arc| Posterior {
            frame: arc.frame - 1,
            transition: TransitionId(graph.graph().label(arc.arc)),
            probability: arc.probability,
        });
        Ok((graph.alignment(&found.best), posteriors.collect()))
    }

    /// For each frame of the last alignment made, by how many nats its state explains it better than the background does.
    pub fn log_likelihood_ratios(&mut self) -> Vec<f32> {
        let Self { acoustic_scale, scorer, log_likelihoods, .. } = self;
        let ratio = |frame: usize| match log_likelihoods.get(frame) {
            Some(own) => (own - scorer.log_likelihood(frame, scorer.background())) / *acoustic_scale,
            None => 0.0,
        };
        (0..self.frames).map(ratio).collect()
    }
}
