//! The searches of one graph: narrow ones that adapt to a speaker, and the last, which finds the words.

use super::Recogniser;
use super::map::MapAdapted;
use crate::fmllr::speech_pdf;
use crate::search::{Pass, ScoredFrames};
use crate::segment::Segment;
use crate::speaker::Speaker;
use crate::{Progress, Result, Speech, activity};
use frontend::Expansion;
use hmm_core::sparse::{Beam, Path};
use primitives::PdfId;
use semitied::Directions;
use senone_model::{AdaptationStyle, Densities, Frames, Model, Pruning};
use speech_graph::TransitionId;

/// How many frames each narrow pass labels, for a speaker who has `frames`. The early passes are short, since they
/// have only to give the next something better to search with.
fn passes(frames: usize) -> Vec<usize> {
    /// Half an hour, which bounds the memory that a speaker needs.
    const MOST: usize = 180_000;
    /// Ten seconds: a shorter pass teaches too little to pay for itself.
    const LEAST: usize = 1_000;
    let all = frames.min(MOST);
    let first = Some(all / 12).filter(|&frames| frames >= LEAST);
    first.into_iter().chain([all.div_ceil(4), all]).collect()
}

/// The directions in which the transforms of a model's speakers mostly lie, if it adapts with a prior and they are known.
pub(super) fn directions(model: &Model) -> Option<Directions> {
    let has_prior = model.unadapted.is_some() && model.settings().adaptation == AdaptationStyle::Incremental;
    let is_spliced = matches!(model.front.expansion, Expansion::Splice { .. });
    let projection = model.front.projection.as_ref().filter(|_| has_prior && is_spliced)?;
    Directions::of_spliced(projection.view(), model.front.static_dim)
}

/// `beam`, and one to fall back on: a beam can be narrower than the cost of every arc that leads on.
pub(super) fn beams(beam: Beam) -> [Beam; 2] {
    [beam, Beam { width: f32::INFINITY, ..beam }]
}

impl Recogniser {
    /// Runs a `search` of one segment of `speech`, whose frames may be `computed`.
    pub(super) fn search<R>(
        &self,
        densities: Densities<'_>,
        speaker: &Speaker<'_>,
        speech: &Speech<'_>,
        segment: &Segment,
        computed: Option<Frames<'_>>,
        search: impl FnOnce(&mut ScoredFrames<'_>) -> Result<R>,
    ) -> Result<R> {
        let background =
            if speaker.is_adapted() { self.aligner.last_pass() } else { self.aligner.first_pass() }.background;
        let pass = Pass::new(self.model(), &self.states, densities, background);
        speaker.observe(speech, segment, computed, background, |observations| pass.with(observations, &[], search))
    }

    /// The last pass's beam, narrowed to `pruning`.
    fn narrowed(&self, pruning: Pruning) -> Beam {
        let Beam { width, max_active, .. } = self.beam;
        Beam { width: width.min(pruning.beam), max_active: max_active.min(pruning.max_active), ..self.beam }
    }

    /// The transitions to adapt on, by frame of a `path` through `segment`. Non-speech is a pause whatever was heard in it:
    /// a transform that had learnt from a chord taken for a vowel would fit the speech worse, and the next chord better.
    fn labels(&self, path: &Path, segment: &Segment) -> Vec<TransitionId> {
        let transition_model = &self.model().transition_model;
        let pause = transition_model.state_in_context([transition_model.phones().pause(); 3], 0);
        let pause = self.transition_of_pdf[transition_model.states()[pause as usize].pdf.index()];
        let pdfs = path.arcs.iter().filter_map(|&arc| self.graph.graph().arc(arc).pdf());
        let label = |(pdf, frame): (PdfId, usize)| {
            let heard = self.transition_of_pdf[pdf.index()];
            let is_speech = speech_pdf(transition_model, heard).is_some();
            let has_sound_within = |reach: usize| {
                let near = frame.saturating_sub(reach)..frame + 1 + reach;
                activity::overlapping(&segment.non_speech, &near).iter().any(|stretch| !stretch.is_pause())
            };
            match is_speech {
                true if has_sound_within(0) => pause,
                true if has_sound_within(activity::FADING_FRAMES) => TransitionId::NONE,
                _ => heard,
            }
        };
        pdfs.zip(segment.frames.clone()).map(label).collect()
    }

    /// Gives `speaker` a transform if the model wants one and there is none yet, and returns the mixtures for the last pass.
    pub(super) fn adapt(
        &self,
        speaker: &mut Speaker<'_>,
        speech: &[&Speech<'_>],
        segments: &[Segment],
        progress: &dyn Progress,
    ) -> MapAdapted<'_> {
        let model = self.model();
        let settings = model.settings();
        let last = Densities::last_pass(model);
        let Some(unadapted) = model.unadapted.as_ref().filter(|_| !speaker.is_adapted()) else {
            return MapAdapted::unadapted(last);
        };
        let is_incremental = settings.adaptation == AdaptationStyle::Incremental;
        let all = speaker.num_frames();
        let passes = if is_incremental && all > 0 { passes(all) } else { vec![all] };
        let graph = self.graph.graph();
        for (pass, &frames) in passes.iter().enumerate() {
            let beam = self.narrowed(if pass == 0 { settings.first_recognition } else { settings.adapted_recognition });
            let densities = Densities::diagonal(if pass == 0 { unadapted } else { &model.mixtures });
            speaker.adapt(frames, self.directions.as_ref(), |speaker, index, frames| {
                if progress.is_cancelled() {
                    return Vec::new();
                }
                let segment = &segments[index];
                let best_path = |scored: &mut ScoredFrames<'_>| scored.best_path(graph, &beams(beam));
                let path = self.search(densities, speaker, speech[segment.utterance], segment, Some(frames), best_path);
                path.map_or(Vec::new(), |path| self.labels(&path, segment))
            });
            progress.advance((all as f64 * frames as f64 / passes.iter().sum::<usize>() as f64) as u64);
        }
        if is_incremental {
            MapAdapted::new(last, &model.transition_model, speaker)
        } else {
            MapAdapted::unadapted(last)
        }
    }
}
