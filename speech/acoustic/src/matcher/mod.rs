//! Matches one transcript to its frames. Training and alignment both search through this.

mod tolerant;

pub(crate) use tolerant::MISMATCH;

use crate::densities::Densities;
use crate::features::Frames;
use crate::parallel::Pool;
use crate::scorer::{Cache, Scorer};
use hmm_core::sparse::{Beam, FrameScores, Graph, Path, Search, SearchError};
use primitives::WordId;
use speech_graph::{
    Alignment, GraphCompiler, Lexicon, Mismatch, Scales, TranscriptGraph, TransitionId, TransitionModel,
};

/// Why a transcript could not be matched.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("its phones need {needed} frames, but the audio has {frames}; check that the transcript belongs to it")]
    TooShort { needed: usize, frames: usize },
    #[error("no alignment was found ({0}); check the transcript, or cut the recording into parts")]
    Search(SearchError),
}

pub(crate) struct Matcher<'a> {
    pub transition_model: &'a TransitionModel,
    compiler: GraphCompiler<'a>,
    densities: Densities<'a>,
    acoustic_scale: f32,
    pool: Pool<(Search, Cache)>,
}

/// One utterance's frames, ready to be searched as often as it takes.
pub(crate) struct Session<'a> {
    matcher: &'a Matcher<'a>,
    search: &'a mut Search,
    scorer: Scorer<'a>,
    frames: usize,
    /// By frame, along the last path found.
    log_likelihoods: Vec<f32>,
}

impl<'a> Matcher<'a> {
    pub fn new(
        transition_model: &'a TransitionModel,
        lexicon: &'a Lexicon,
        densities: Densities<'a>,
        scales: Scales,
    ) -> Self {
        let compiler = GraphCompiler::new(transition_model, lexicon, scales);
        Self { transition_model, compiler, densities, acoustic_scale: scales.acoustic, pool: Pool::default() }
    }

    pub fn with_frames<R>(&self, frames: Frames<'_>, task: impl FnOnce(&mut Session<'_>) -> R) -> R {
        self.pool.with(|(search, cache)| {
            task(&mut Session {
                matcher: self,
                search,
                frames: frames.len(),
                log_likelihoods: Vec::new(),
                scorer: Scorer::new(self.densities, frames, self.acoustic_scale, cache),
            })
        })
    }
}

/// The probability that a frame is left by a transition.
pub(crate) struct Share {
    pub frame: u32,
    pub transition: TransitionId,
    pub probability: f32,
}

/// An utterance of more frames than this is a long recording, whose transcript is not taken on trust.
pub(crate) const LONG: usize = 4_500;

/// No transcript has use for more, and with the search's bound on back-pointers it bounds time and memory.
const MAX_ACTIVE: usize = 20_000;

/// `width`, and then ever wider beams to try.
pub(crate) fn widening(width: f32) -> [Beam; 4] {
    [width, 3.0 * width, 12.0 * width, f32::INFINITY].map(|width| Beam {
        width,
        max_active: MAX_ACTIVE,
        ..Beam::default()
    })
}

impl Session<'_> {
    fn compile(&self, words: &[WordId], mismatch: Option<Mismatch>) -> TranscriptGraph {
        self.matcher.compiler.compile(words, mismatch)
    }

    /// Fails if no beam could help.
    fn check_length(&self, graph: &TranscriptGraph) -> Result<(), Failure> {
        let (needed, frames) = (graph.graph().min_frames().unwrap_or(usize::MAX), self.frames);
        if needed > frames { Err(Failure::TooShort { needed, frames }) } else { Ok(()) }
    }

    fn retry<T>(
        &mut self,
        graph: &TranscriptGraph,
        beams: &[Beam],
        search: impl Fn(&mut Search, &Graph, &mut Scorer<'_>, Beam) -> Result<T, SearchError>,
    ) -> Result<T, Failure> {
        let mut last = SearchError::Unfinished;
        for &beam in beams {
            match search(self.search, graph.graph(), &mut self.scorer, beam) {
                Ok(found) => return Ok(found),
                Err(error @ SearchError::OutOfMemory(_)) => return Err(Failure::Search(error)),
                Err(error) => last = error,
            }
            self.check_length(graph)?;
        }
        Err(Failure::Search(last))
    }

    /// The best path under the first of `beams` that lets one through.
    fn best_path(&mut self, graph: &TranscriptGraph, beams: &[Beam]) -> Result<Path, Failure> {
        let mut path = self.retry(graph, beams, |search, graph, scorer, beam| search.best_path(graph, scorer, beam))?;
        self.log_likelihoods = std::mem::take(&mut path.log_likelihoods);
        Ok(path)
    }

    /// The best alignment that has every word, and nothing else but pauses.
    pub fn align(&mut self, words: &[WordId], beams: &[Beam]) -> Result<Alignment, Failure> {
        let graph = self.compile(words, None);
        Ok(graph.alignment(&self.best_path(&graph, beams)?))
    }

    /// The best alignment, and every frame's posterior over transitions.
    pub fn align_softly(&mut self, words: &[WordId], beams: &[Beam]) -> Result<(Alignment, Vec<Share>), Failure> {
        let graph = self.compile(words, None);
        let found = self.retry(&graph, beams, |search, graph, scorer, beam| search.posteriors(graph, scorer, beam))?;
        let shares = found.arcs.iter().filter(|arc| arc.frame > 0).map(|arc| Share {
            frame: arc.frame - 1,
            transition: TransitionId(graph.graph().label(arc.arc)),
            probability: arc.probability,
        });
        Ok((graph.alignment(&found.best), shares.collect()))
    }

    /// For each frame of the last alignment made, by how many nats its state explains it better than the background does.
    pub fn margins(&mut self) -> Vec<f32> {
        let Self { matcher, scorer, log_likelihoods, .. } = self;
        let margin = |frame: usize| match log_likelihoods.get(frame) {
            Some(own) => (own - scorer.log_likelihood(frame, scorer.background())) / matcher.acoustic_scale,
            None => 0.0,
        };
        (0..self.frames).map(margin).collect()
    }
}
