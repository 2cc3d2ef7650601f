//! The searches of one graph: narrow ones that adapt to a speaker, and the last, which finds the words.

use super::Options;
use super::voice::Voice;
use crate::adapt::Speaker;
use crate::densities::Densities;
use crate::features::Frames;
use crate::model::Origin;
use crate::parallel::Pool;
use crate::scorer::{Cache, Scorer};
use crate::{Model, Progress};
use hmm_core::sparse::{Beam, Graph, Path, Search, SearchError};
use speech_graph::TransitionId;

/// How hard the searches prune.
struct Pruning {
    /// See [`Beam::look_ahead`].
    look_ahead: f32,
    /// The default of [`Options::max_active`].
    max_active: usize,
    /// The beam and the cap of the passes that adaptation learns from, before and after a speaker has a transform.
    narrow: [(f32, usize); 2],
}

/// Looking ahead halves the time that a given number of errors takes. Adaptation needs only about the right states.
const OURS: Pruning = Pruning { look_ahead: 2.0, max_active: 1_200, narrow: [(7.0, 500), (8.0, 800)] };

/// As in Kaldi's recipes. With our pruning, its models make about a tenth more errors.
const PEERS: Pruning = Pruning { look_ahead: 0.0, max_active: 7_000, narrow: [(10.0, 2_000); 2] };

/// With less than a minute of speech, a [`Voice`] is no better than the model.
const VOICE_FRAMES: usize = 6_000;

/// How many frames each narrow pass labels, for a speaker who has `frames`. The early passes are short, since they
/// have only to give the next something better to search with.
fn passes(frames: usize) -> Vec<usize> {
    /// Half an hour, which bounds the memory that a speaker needs.
    const MOST: usize = 180_000;
    const LEAST: usize = 1_000;
    let all = frames.min(MOST);
    let early = [all / 12, all / 6].into_iter().filter(|&frames| frames >= LEAST);
    early.chain([all.div_ceil(3), all]).chain((all >= VOICE_FRAMES).then_some(all)).collect()
}

pub(super) struct Recogniser<'a> {
    model: &'a Model,
    graph: &'a Graph,
    acoustic_scale: f32,
    beam: Beam,
    narrow: [Beam; 2],
    /// For each pdf, one of the transitions that it scores. Adaptation asks no more of a transition than its pdf
    /// and whether that is a silence's.
    transitions: Vec<TransitionId>,
    pool: Pool<(Search, Cache)>,
}

impl<'a> Recogniser<'a> {
    pub fn new(model: &'a Model, graph: &'a Graph, options: &Options) -> Self {
        let mut transitions = vec![TransitionId::NONE; model.transition_model.num_pdfs()];
        for id in (1..model.transition_model.log_probs().len() as u32).map(TransitionId) {
            transitions[model.transition_model.source(id).pdf.index()] = id;
        }
        let Pruning { look_ahead, max_active, narrow } = if model.origin() == Origin::Senone { OURS } else { PEERS };
        let max_active = options.max_active.unwrap_or(max_active);
        let beam = Beam { width: options.beam, look_ahead, max_active, allow_partial: true, ..Beam::default() };
        let narrow =
            narrow.map(|(width, cap)| Beam { width: beam.width.min(width), max_active: max_active.min(cap), ..beam });
        Self {
            model,
            graph,
            acoustic_scale: options.lm_weight.recip(),
            beam,
            narrow,
            transitions,
            pool: Pool::default(),
        }
    }

    fn search(&self, voice: &Voice<'_>, piece: usize, frames: Frames<'_>, beam: Beam) -> Result<Path, SearchError> {
        voice.without(piece, |densities| {
            self.pool.with(|(search, cache)| {
                let mut scorer = Scorer::new(densities, frames, self.acoustic_scale, cache);
                // A beam can be narrower than the price of every way on.
                let widest = Beam { width: f32::INFINITY, ..beam };
                let found = search.best_path(self.graph, &mut scorer, beam);
                found.or_else(|_| search.best_path(self.graph, &mut scorer, widest))
            })
        })
    }

    /// The last pass.
    pub fn best_path(&self, voice: &Voice<'_>, piece: usize, frames: Frames<'_>) -> Result<Path, SearchError> {
        self.search(voice, piece, frames, self.beam)
    }

    /// The units of progress that [`adapt`](Self::adapt) reports for each of a speaker's frames.
    pub fn work(&self) -> u64 {
        self.model.unadapted.is_some().into()
    }

    /// Gives `speaker` a transform if the model is speaker-adapted, and returns the mixtures for the last pass.
    pub fn adapt(&self, speaker: &mut Speaker<'_>, progress: &dyn Progress) -> Voice<'a> {
        let (model, last) = (self.model, Densities::last_pass(self.model));
        let Some(unadapted) = &model.unadapted else { return Voice::unadapted(last) };
        // Other people's models get one plain fMLLR pass, as when they align.
        let (is_ours, len) = (model.origin() == Origin::Senone, speaker.len());
        let passes = if is_ours { passes(len) } else { vec![len] };
        let mut voice = Voice::unadapted(Densities::diagonal(unadapted));
        for (pass, &frames) in passes.iter().enumerate() {
            let beam = self.narrow[pass.min(1)];
            speaker.adapt(frames, |piece, frames| {
                let arcs = self.search(&voice, piece, frames, beam).map_or(Vec::new(), |path| path.arcs);
                arcs.iter().filter_map(|&arc| Some(self.transitions[self.graph.arc(arc).pdf()?.index()])).collect()
            });
            let next = if pass + 1 == passes.len() { last } else { Densities::diagonal(&model.mixtures) };
            voice = Voice::unadapted(next);
            if is_ours && frames >= VOICE_FRAMES {
                voice.learn(&model.transition_model, speaker);
            }
            progress.advance((len as f64 * frames as f64 / passes.iter().sum::<usize>() as f64) as u64);
        }
        voice
    }
}
