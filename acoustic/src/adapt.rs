//! Speaker adaptation: one affine transform of the features (fMLLR) for each speaker.

use crate::features::Frames;
use crate::model::Origin;
use crate::parallel::{scramble, sum_runs};
use crate::statics::Statics;
use crate::{Model, Progress};
use gmm::DiagGmm;
use primitives::{Matrix, MatrixView};
use rayon::prelude::*;
use semitied::{FmllrOptions, FmllrStats};
use speech_graph::{Hmms, TransitionId};

/// Some of a speaker's frames, with their states.
#[derive(Clone, Copy)]
pub(crate) struct Evidence<'a> {
    /// Before any adaptation.
    pub plain: Frames<'a>,
    /// The same frames as the aligning model saw them, if that was after an earlier transform.
    pub adapted: Option<Frames<'a>>,
    /// By frame; it may be shorter than the frames.
    pub transitions: &'a [TransitionId],
}

const PEER_FRAMES: f64 = 500.0;
/// Kaldi takes all of a speaker. An hour gives the same transform as more would, and bounds the memory.
const MAX_PEER_FRAMES: usize = 360_000;

pub(crate) struct Adapter<'a> {
    pub hmms: &'a Hmms,
    /// The mixtures that the evidence was aligned with. They share each frame among the Gaussians.
    pub aligned_with: &'a [DiagGmm],
    /// The mixtures to adapt to.
    pub target: &'a [DiagGmm],
    /// About how many frames to use. Past a minute or two, a transform hardly improves.
    pub max_frames: usize,
    /// Whether to do as Kaldi and MFA do: every frame, no prior, and no transform from under [`PEER_FRAMES`].
    pub as_peers: bool,
}

impl Adapter<'_> {
    /// The speaker's transform. With little speech it stays near the identity.
    pub fn estimate(&self, evidence: &[Evidence<'_>]) -> Matrix<f32> {
        const PIECE: usize = 256;
        let mut pieces = Vec::new();
        for whole in evidence {
            pieces.extend(whole.transitions.chunks(PIECE).enumerate().map(|(index, transitions)| {
                let range = index * PIECE..index * PIECE + transitions.len();
                Evidence {
                    plain: whole.plain.slice(range.clone()),
                    adapted: whole.adapted.map(|all| all.slice(range)),
                    transitions,
                }
            }));
        }
        let frames: usize = evidence.iter().map(|whole| whole.transitions.len()).sum();
        let wanted = pieces.len().min((pieces.len() * self.max_frames.min(frames)).div_ceil(frames.max(1)));
        let spread: Vec<_> = (0..wanted).map(|index| pieces[index * pieces.len() / wanted]).collect();
        let stats = sum_runs(&spread, 24, &|pieces| self.accumulate(pieces), &FmllrStats::merge);
        let options = match self.as_peers {
            false => FmllrOptions::default(),
            true if stats.count() > PEER_FRAMES => {
                FmllrOptions { prior_frames: 0.0, max_iterations: 40, tolerance: 0.0 }
            }
            true => return Matrix::identity(self.target[0].dim()),
        };
        stats.estimate(&options).transform.map(|value| value as f32)
    }

    fn accumulate(&self, pieces: &[Evidence<'_>]) -> FmllrStats {
        // Neighbouring frames overlap so much that every other one says nearly all that they say together.
        let stride = if self.as_peers { 1 } else { 2 };
        let mut stats = FmllrStats::new(self.target[0].dim());
        for piece in pieces {
            let (plain, adapted) = (piece.plain.to_matrix(), piece.adapted.map(Frames::to_matrix));
            for (frame, &transition) in
                piece.transitions.iter().enumerate().step_by(stride).filter(|(_, id)| **id != TransitionId::NONE)
            {
                let state = self.hmms.source(transition);
                if !self.hmms.phones().is_silence(state.phone) {
                    let (target, aligned_with) =
                        (&self.target[state.pdf.index()], &self.aligned_with[state.pdf.index()]);
                    let (plain, seen) = (plain.row(frame), adapted.as_ref().unwrap_or(&plain).row(frame));
                    // Somebody else's first-pass model need not have the same Gaussians.
                    let aligned_with = if aligned_with.len() == target.len() { aligned_with } else { target };
                    stats.add_from(aligned_with, target, seen, plain, stride as f32);
                }
            }
        }
        stats
    }
}

/// How much work to put into each speaker's transform.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    /// Utterances spread over the speaker's are taken until they have this many frames.
    pub max_frames: usize,
    /// How often they are labelled: first as they are, and then under the transform so far.
    pub passes: usize,
}

/// Each speaker's transform for a speaker-adapted model; none for any other model.
///
/// `speaker_of` has an entry for each of `statics`. `label` gives the transitions of an entry's frames, and is told
/// whether they are adapted.
pub(crate) fn adapt_speakers(
    model: &Model,
    speaker_of: impl Iterator<Item = usize>,
    statics: &Statics,
    effort: Effort,
    progress: &dyn Progress,
    label: impl Fn(usize, Frames<'_>, bool) -> Vec<TransitionId> + Sync,
) -> Vec<Option<Matrix<f32>>> {
    let mut speakers = Vec::<Vec<usize>>::new();
    for (index, speaker) in speaker_of.enumerate() {
        speakers.resize(speakers.len().max(speaker + 1), Vec::new());
        speakers[speaker].push(index);
    }
    let Some(unadapted) = &model.unadapted else { return vec![None; speakers.len()] };
    let as_peers = model.origin() != Origin::Senone;
    let Effort { max_frames, passes } =
        if as_peers { Effort { max_frames: MAX_PEER_FRAMES, passes: 1 } } else { effort };
    let project = |rows: MatrixView<'_, f32>, speaker: Option<&Matrix<f32>>| {
        model.front.frames(rows, model.front.matrix(speaker).as_deref()).to_matrix()
    };
    let adapt = |utterances: Vec<usize>| {
        let mut utterances: Vec<_> = (0..).map(scramble).zip(utterances).collect();
        utterances.sort_unstable();
        let (mut chosen, mut frames) = (Vec::new(), 0);
        for (index, rows) in utterances.into_iter().filter_map(|(_, index)| Some((index, statics.get(index).ok()?))) {
            if frames < max_frames {
                frames += rows.rows();
                chosen.push((index, rows));
            }
        }
        let plain: Vec<_> = chosen.par_iter().map(|&(_, rows)| project(rows, None)).collect();
        let pass = |transform: Option<Matrix<f32>>, _| {
            let label = |(&(index, rows), plain): (&(usize, _), &Matrix<f32>)| {
                let adapted = transform.as_ref().map(|transform| project(rows, Some(transform)));
                (label(index, Frames::ready(adapted.as_ref().unwrap_or(plain).view()), adapted.is_some()), adapted)
            };
            let labelled: Vec<_> = chosen.par_iter().zip(&plain).with_max_len(1).map(label).collect();
            let evidence = labelled.iter().zip(&plain).map(|((transitions, adapted), plain)| Evidence {
                plain: Frames::ready(plain.view()),
                adapted: adapted.as_ref().map(|adapted| Frames::ready(adapted.view())),
                transitions,
            });
            let aligned_with = if transform.is_some() { &model.mixtures } else { unadapted };
            let adapter = Adapter { hmms: &model.hmms, aligned_with, target: &model.mixtures, max_frames, as_peers };
            Some(adapter.estimate(&evidence.collect::<Vec<_>>()))
        };
        let transform = (0..passes).fold(None, pass);
        progress.advance(1);
        transform
    };
    progress.begin("adapting to speakers", speakers.len() as u64);
    speakers.into_par_iter().with_max_len(1).map(adapt).collect()
}
