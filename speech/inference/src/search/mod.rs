//! The search that aligns one transcript to its frames. Training and alignment both go through it.

mod background;
mod calibration;
mod fit;
mod pass;
mod pause_floor;
mod scores;

pub use background::{Background, mean_and_variance};
pub(crate) use calibration::{Calibration, OWN_OVER_FINE, WRONG_RATIO, contrast};
pub(crate) use fit::{Fit, Unit};
pub use pass::Pass;
pub(crate) use pass::{Observations, is_spoken_noise};
pub use pause_floor::Doubtful;
pub(crate) use pause_floor::pause_floor;

use crate::parallel::Pool;
use crate::{Error, Result};
use hmm_core::sparse::{Beam, FrameScores, Graph, Lattice, Path, Search, SearchError};
use scores::{Floors, PdfKind, Scores};
use senone_model::{Densities, Frames, Parts, Quantisers, ScoreCache, Scorer, Settings};
use speech_graph::{Alignment, GraphCompiler, Scales, TranscriptGraph, TransitionId, Word};

/// Aligns frames to the states of one model. Threads can share it.
pub struct StateAligner {
    /// By transition.
    log_weights: Vec<f32>,
    /// By pdf, and one more for the filler.
    kinds: Vec<PdfKind>,
    acoustic_scale: f32,
    /// Without them, scores are exact.
    quantisers: Option<Quantisers>,
    pool: Pool<(Search, ScoreCache)>,
}

/// One segment's frames, ready to be searched as often as it takes.
pub struct ScoredFrames<'a> {
    states: &'a StateAligner,
    compiler: GraphCompiler<'a>,
    search: &'a mut Search,
    scorer: Scorer<'a>,
    floors: Floors,
    /// What is taken off every ratio.
    lenience: f32,
}

impl StateAligner {
    /// For `model`, with `scales` in place of its own. It scores in eight bits.
    pub fn new(model: &Parts, scales: Scales) -> Self {
        Self {
            log_weights: model.transition_model.log_weights(scales),
            kinds: PdfKind::of_each(&model.transition_model),
            acoustic_scale: scales.acoustic,
            quantisers: Some(Quantisers::new(model)),
            pool: Pool::default(),
        }
    }

    /// The aligner with exact scores, if `settings` want those.
    pub(crate) fn with_settings(self, settings: &Settings) -> Self {
        Self { quantisers: self.quantisers.filter(|_| settings.quantise_scores), ..self }
    }

    /// Runs `task` on `frames`, scored by some `densities` of the `model` that this was made for.
    pub fn with_frames<R>(
        &self,
        model: &Parts,
        densities: Densities<'_>,
        frames: Frames<'_>,
        task: impl FnOnce(&mut ScoredFrames<'_>) -> R,
    ) -> R {
        let quantisers = self.quantisers.as_ref().map(|all| all.of_pass(model, &densities)).unwrap_or_default();
        self.pool.with(|(search, cache)| {
            task(&mut ScoredFrames {
                states: self,
                compiler: GraphCompiler::new(&model.transition_model, &self.log_weights, model.lexicon.pauses()),
                search,
                scorer: Scorer::new(densities, frames, self.acoustic_scale, cache).quantised(quantisers),
                floors: Floors::default(),
                lenience: 0.0,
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

/// Those of `beams` that are worth trying on `words`. A path past the words of an aside may lead for longer than the narrowest
/// allows.
fn beams_for<'b>(words: &[&Word], beams: &'b [Beam]) -> &'b [Beam] {
    if beams.len() > 1 && words.iter().any(|word| word.aside().is_some()) { &beams[1..] } else { beams }
}

/// The result of `search` under the first of `beams` that lets a path through `graph`, over so many `frames`.
fn retry<T>(
    graph: &Graph,
    frames: usize,
    beams: &[Beam],
    mut search: impl FnMut(Beam) -> Result<T, SearchError>,
) -> Result<T> {
    let mut last = SearchError::Unfinished;
    for &beam in beams {
        match search(beam) {
            Ok(found) => return Ok(found),
            Err(error @ SearchError::OutOfMemory(_)) => return Err(error.into()),
            Err(error) => last = error,
        }
        let needed = graph.min_frames().unwrap_or(usize::MAX);
        if needed > frames {
            return Err(Error::TooShort { needed, frames });
        }
    }
    Err(last.into())
}

impl ScoredFrames<'_> {
    /// The best path through `graph` under the first of `beams` that lets one through.
    pub(crate) fn best_path(&mut self, graph: &Graph, beams: &[Beam]) -> Result<Path> {
        let Self { states, search, scorer, floors, .. } = self;
        retry(graph, scorer.num_frames(), beams, |beam| match floors.is_empty() {
            true => search.best_path(graph, scorer, beam),
            false => search.best_path(graph, &mut Scores { scorer, kinds: &states.kinds, floors }, beam),
        })
    }

    /// The same, with the paths that are less than `width` behind it.
    pub(crate) fn lattice(&mut self, graph: &Graph, beams: &[Beam], width: f32) -> Result<Lattice> {
        let Self { states, search, scorer, floors, .. } = self;
        retry(graph, scorer.num_frames(), beams, |beam| match floors.is_empty() {
            true => search.lattice(graph, scorer, beam, width),
            false => search.lattice(graph, &mut Scores { scorer, kinds: &states.kinds, floors }, beam, width),
        })
    }

    /// The best alignment that has every word, and nothing else but pauses.
    pub fn align(&mut self, words: &[&Word], beams: &[Beam]) -> Result<Alignment> {
        let graph = self.compiler.compile(words, None);
        Ok(graph.alignment(&self.best_path(graph.graph(), beams_for(words, beams))?))
    }

    /// The best such alignment, and every frame's posterior over transitions.
    pub fn align_softly(&mut self, words: &[&Word], beams: &[Beam]) -> Result<(Alignment, Vec<Posterior>)> {
        let Self { compiler, search, scorer, .. } = self;
        let graph = compiler.compile(words, None);
        let beams = beams_for(words, beams);
        let found =
            retry(graph.graph(), scorer.num_frames(), beams, |beam| search.posteriors(graph.graph(), scorer, beam))?;
        let posteriors = found.arcs.iter().filter(|arc| arc.frame > 0).map(|arc| Posterior {
            frame: arc.frame - 1,
            transition: TransitionId(graph.graph().label(arc.arc)),
            probability: arc.probability,
        });
        Ok((graph.alignment(&found.best), posteriors.collect()))
    }

    /// As [`align`](Self::align), and how well the alignment explains each frame. It needs a background.
    pub(crate) fn fit_words(&mut self, words: &[&Word], beams: &[Beam]) -> Result<Fit> {
        self.fit(&self.compiler.compile(words, None), beams)
    }

    /// The best alignment through `graph`, and how well it explains each frame. It needs a background.
    fn fit(&mut self, graph: &TranscriptGraph, beams: &[Beam]) -> Result<Fit> {
        let path = self.best_path(graph.graph(), beams)?;
        let background = self.scorer.background();
        let ratio = |(frame, own): (usize, &f32)| {
            (own - self.scorer.log_likelihood(frame, background)) / self.states.acoustic_scale - self.lenience
        };
        let ratios = path.log_likelihoods.iter().enumerate().map(ratio).collect();
        Ok(Fit { alignment: graph.alignment(&path), ratios })
    }
}
