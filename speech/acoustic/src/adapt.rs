//! Speaker adaptation: one affine transform of the features (fMLLR) for each speaker.

use crate::Model;
use crate::features::Frames;
use crate::model::Origin;
use crate::parallel::{scramble, sum_runs};
use crate::statics::Statics;
use gmm::DiagGmm;
use primitives::{Matrix, MatrixView};
use rayon::prelude::*;
use semitied::{FmllrOptions, FmllrStats};
use speech_graph::{TransitionId, TransitionModel};
use std::borrow::Cow;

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

/// Past this a transform hardly improves.
const MAX_FRAMES: usize = 60_000;
const PEER_FRAMES: f64 = 500.0;
/// Kaldi takes all of a speaker. An hour gives the same transform as more would, and bounds the memory.
const MAX_PEER_FRAMES: usize = 360_000;

pub(crate) struct Adapter<'a> {
    pub transition_model: &'a TransitionModel,
    /// The mixtures that the evidence was aligned with. They share each frame among the Gaussians.
    pub aligned_with: &'a [DiagGmm],
    /// The mixtures to adapt to.
    pub target: &'a [DiagGmm],
    /// About how many frames to use.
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
                let state = self.transition_model.source(transition);
                if !self.transition_model.phones().is_silence(state.phone) {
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

/// One speaker of a corpus, and what the passes so far have found of them.
pub(crate) struct Speaker<'a> {
    model: &'a Model,
    /// The speaker's entries that have features, shuffled.
    entries: Vec<(usize, MatrixView<'a, f32>)>,
    /// The model's projection, followed by the speaker's transform once there is one.
    matrix: Option<Cow<'a, Matrix<f32>>>,
    /// For the first few entries, their frames' transitions.
    labels: Vec<Vec<TransitionId>>,
}

impl<'a> Speaker<'a> {
    /// The speaker of some `entries` of `statics`, before any pass.
    pub fn new(model: &'a Model, entries: &[usize], statics: &'a Statics) -> Self {
        let mut entries: Vec<_> = (0..).map(scramble).zip(entries).collect();
        entries.sort_unstable();
        let entries = entries.iter().filter_map(|&(_, &index)| Some((index, statics.get(index).ok()?))).collect();
        Self { model, entries, matrix: model.front.matrix(None), labels: Vec::new() }
    }

    /// All the frames that the speaker has.
    pub fn len(&self) -> usize {
        self.entries.iter().map(|(_, rows)| rows.rows()).sum()
    }

    fn is_adapted(&self) -> bool {
        !self.labels.is_empty()
    }

    /// The frames of `statics` under the transform so far.
    pub fn frames<'s>(&'s self, statics: MatrixView<'s, f32>) -> Frames<'s> {
        self.model.front.frames(statics, self.matrix.as_deref())
    }

    /// The entries that the last pass labelled, with their frames and those frames' transitions.
    pub fn labelled(&self) -> impl IndexedParallelIterator<Item = (usize, Frames<'_>, &[TransitionId])> {
        self.entries
            .par_iter()
            .zip(&self.labels)
            .map(|(&(index, rows), labels)| (index, self.frames(rows), &labels[..]))
    }

    /// Labels entries until they have `wanted` frames, and estimates a new transform from them. `label` gives the
    /// transitions of an entry's frames. It does nothing unless the model is speaker-adapted. A model of Kaldi's or MFA's
    /// always wants [`MAX_PEER_FRAMES`].
    pub fn adapt(&mut self, wanted: usize, label: impl Fn(usize, Frames<'_>) -> Vec<TransitionId> + Sync) {
        let (model, as_peers) = (self.model, self.model.origin() != Origin::Senone);
        let Some(unadapted) = &model.unadapted else { return };
        let (wanted, max_frames) =
            if as_peers { (MAX_PEER_FRAMES, MAX_PEER_FRAMES) } else { (wanted, wanted.min(MAX_FRAMES)) };
        let mut taken = 0;
        let count = self.entries.iter().take_while(|(_, rows)| (taken < wanted, taken += rows.rows()).0).count();
        let label = |&(index, rows): &(usize, _)| {
            let frames = self.frames(rows).to_matrix();
            (label(index, Frames::ready(frames.view())), frames)
        };
        let (labels, seen): (Vec<_>, Vec<_>) = self.entries[..count].par_iter().with_max_len(1).map(label).unzip();
        let evidence = labels.iter().zip(&seen).zip(&self.entries).map(|((transitions, seen), &(_, rows))| {
            let (seen, plain) = (Frames::ready(seen.view()), model.front.frames(rows, model.front.projection.as_ref()));
            match self.is_adapted() {
                true => Evidence { plain, adapted: Some(seen), transitions },
                false => Evidence { plain: seen, adapted: None, transitions },
            }
        });
        let aligned_with = if self.is_adapted() { &model.mixtures } else { unadapted };
        let adapter = Adapter {
            transition_model: &model.transition_model,
            aligned_with,
            target: &model.mixtures,
            max_frames,
            as_peers,
        };
        let transform = adapter.estimate(&evidence.collect::<Vec<_>>());
        (self.matrix, self.labels) = (model.front.matrix(Some(&transform)), labels);
    }
}
