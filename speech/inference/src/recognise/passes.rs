//! The searches of one graph: narrow ones that adapt to a speaker, and the last, which finds the words.

use super::Recogniser;
use super::map::MapAdapted;
use crate::fmllr::speech_pdf;
use crate::search::{Pass, ScoredFrames};
use crate::segment::Segment;
use crate::speaker::Speaker;
use crate::{Progress, Result, Speech, activity};
use hmm_core::sparse::{Beam, Path};
use primitives::PdfId;
use senone_model::{AdaptationStyle, Densities, Frames, Pruning};
use speech_graph::TransitionId;

/// With less than a minute of speech, [`MapAdapted`] mixtures are no better than the model's.
const MAP_FRAMES: usize = 6_000;

/// How many frames each narrow pass labels, for a speaker who has `frames`. The early passes are short, since they
/// have only to give the next something better to search with.
fn passes(frames: usize) -> Vec<usize> {
    /// Half an hour, which bounds the memory that a speaker needs.
    const MOST: usize = 180_000;
    /// Ten seconds: a shorter pass teaches too little to pay for itself.
    const LEAST: usize = 1_000;
    let all = frames.min(MOST);
    let early = [all / 12, all / 6].into_iter().filter(|&frames| frames >= LEAST);
    early.chain([all.div_ceil(3), all]).chain((all >= MAP_FRAMES).then_some(all)).collect()
}

/// `beam`, and one to fall back on: a beam can be narrower than the cost of every arc that leads on.
pub(super) fn beams(beam: Beam) -> [Beam; 2] {
    [beam, Beam { width: f32::INFINITY, ..beam }]
}

impl Recogniser {
    /// Runs a `search` of one segment of `speech`, whose frames may be `computed`, with mixtures that have learnt nothing from it.
    pub(super) fn search<R>(
        &self,
        mixtures: &MapAdapted<'_>,
        speaker: &Speaker<'_>,
        speech: &Speech<'_>,
        (index, segment): (usize, &Segment),
        computed: Option<Frames<'_>>,
        search: impl FnOnce(&mut ScoredFrames<'_>) -> Result<R>,
    ) -> Result<R> {
        let background =
            if speaker.is_adapted() { self.aligner.last_pass() } else { self.aligner.first_pass() }.background;
        mixtures.without(index, |densities| {
            let pass = Pass::new(self.model(), &self.states, densities, background);
            speaker.observe(speech, segment, computed, background, |observations| pass.with(observations, &[], search))
        })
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
            let stretches = activity::overlapping(&segment.non_speech, &(frame..frame + 1));
            if is_speech && stretches.iter().any(|stretch| !stretch.is_pause()) { pause } else { heard }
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
        let mut mixtures = MapAdapted::unadapted(Densities::diagonal(unadapted));
        for (pass, &frames) in passes.iter().enumerate() {
            let beam = self.narrowed(if pass == 0 { settings.first_recognition } else { settings.adapted_recognition });
            speaker.adapt(frames, |speaker, index, frames| {
                if progress.is_cancelled() {
                    return Vec::new();
                }
                let segment = &segments[index];
                let path = self.search(
                    &mixtures,
                    speaker,
                    speech[segment.utterance],
                    (index, segment),
                    Some(frames),
                    |scored| scored.best_path(graph, &beams(beam)),
                );
                path.map_or(Vec::new(), |path| self.labels(&path, segment))
            });
            let next = if pass + 1 == passes.len() { last } else { Densities::diagonal(&model.mixtures) };
            mixtures = MapAdapted::unadapted(next);
            if is_incremental && frames >= MAP_FRAMES {
                mixtures.learn(&model.transition_model, speaker);
            }
            progress.advance((all as f64 * frames as f64 / passes.iter().sum::<usize>() as f64) as u64);
        }
        mixtures
    }
}
