//! Log-likelihoods for a search, computed a block of frames at a time and only for the pdfs that it asks for.

use crate::densities::Densities;
use crate::frames::Frames;
use crate::{Error, Model, Result};
use hmm_core::sparse::FrameScores;
use primitives::blocks::{self, LANES, Lane};
use primitives::{Matrix, MatrixView, PdfId};

/// In place of the first frame of a block that has not been computed. It is far from any frame's number.
const NEVER: u32 = 1 << 31;

/// A scorer's memory, to keep and reuse.
#[derive(Default)]
pub struct ScoreCache {
    window: Window,
    /// By pdf: the scaled scores of sixteen frames,
    scores: Vec<Lane>,
    /// and the first of those frames.
    scores_from: Vec<u32>,
    /// By class: sixteen frames in the class's space,
    class_blocks: Vec<Lane>,
    /// and the first of those frames.
    class_blocks_from: Vec<u32>,
}

/// Any sixteen consecutive frames of an utterance, as a block.
#[derive(Default)]
struct Window {
    /// The whole utterance, and one more block.
    utterance: Vec<Lane>,
    /// By dimension: two consecutive blocks of the utterance, side by side,
    pair: Vec<[f32; 2 * LANES]>,
    /// and the number of the first.
    pair_index: Option<usize>,
    /// The sixteen frames,
    block: Vec<Lane>,
    /// and the first of them.
    first_frame: Option<usize>,
}

impl Window {
    fn load(&mut self, frames: Frames<'_>) {
        let dim = frames.dim();
        frames.to_blocks(&mut self.utterance);
        self.utterance.resize(self.utterance.len() + dim, Lane::default());
        self.pair.resize(dim, [0.0; 2 * LANES]);
        self.pair_index = None;
        self.block.resize(dim, Lane::default());
        self.first_frame = None;
    }

    /// The sixteen frames from `first`.
    fn at(&mut self, first: usize) -> &[Lane] {
        let index = first / LANES;
        let dim = self.block.len();
        if self.pair_index != Some(index) {
            self.pair_index = Some(index);
            let (early, late) = self.utterance[index * dim..][..2 * dim].split_at(dim);
            for (pair, (early, late)) in self.pair.iter_mut().zip(early.iter().zip(late)) {
                *pair = bytemuck::cast([early.0, late.0]);
            }
        }
        if self.first_frame != Some(first) {
            self.first_frame = Some(first);
            for (lane, pair) in self.block.iter_mut().zip(&self.pair) {
                lane.0.copy_from_slice(&pair[first % LANES..][..LANES]);
            }
        }
        &self.block
    }
}

/// The [`FrameScores`] of some frames under some densities.
pub struct Scorer<'a> {
    densities: Densities<'a>,
    scale: f32,
    len: usize,
    dim: usize,
    cache: &'a mut ScoreCache,
}

impl<'a> Scorer<'a> {
    /// Scores `frames`, times `scale`.
    pub fn new(densities: Densities<'a>, frames: Frames<'_>, scale: f32, cache: &'a mut ScoreCache) -> Self {
        let dim = frames.dim();
        let pdfs_and_background = densities.mixtures.len() + 1;
        let classes = densities.classes().len();
        cache.window.load(frames);
        cache.scores.resize(pdfs_and_background, Lane::default());
        cache.scores_from.clear();
        cache.scores_from.resize(pdfs_and_background, NEVER);
        cache.class_blocks.resize(classes * dim, Lane::default());
        cache.class_blocks_from.clear();
        cache.class_blocks_from.resize(classes, NEVER);
        Self { densities, scale, len: frames.len(), dim, cache }
    }

    /// The pdf of the background.
    pub fn background(&self) -> PdfId {
        PdfId::from_index(self.densities.mixtures.len())
    }

    /// Scores sixteen frames, `frame` among them. A pdf is wanted for about that many from when it is first asked
    /// for, so they start there; but a class's transform serves many pdfs only if they all start alike.
    #[inline(never)]
    fn fill(&mut self, frame: usize, pdf: usize) {
        let ScoreCache { window, scores, scores_from, class_blocks, class_blocks_from } = self.cache;
        let first = if class_blocks_from.is_empty() { frame } else { frame / LANES * LANES };
        let block = window.at(first);
        let mut seen = block;
        let mut log_det = 0.0;
        if let Some(index) = self.densities.class_of(pdf) {
            let class = &self.densities.classes()[index];
            let class_block = &mut class_blocks[index * self.dim..][..self.dim];
            if class_blocks_from[index] != first as u32 {
                class_blocks_from[index] = first as u32;
                blocks::transform(class.transform.view(), block, class_block);
            }
            seen = class_block;
            log_det = class.log_det;
        }
        let lane = self.densities.mixture(pdf).map_or(Lane::splat(f32::NEG_INFINITY), |gmm| gmm.score_block(seen));
        scores[pdf] = Lane(lane.0.map(|score| (score + log_det) * self.scale));
        scores_from[pdf] = first as u32;
    }
}

impl FrameScores for Scorer<'_> {
    fn num_frames(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn log_likelihood(&mut self, frame: usize, pdf: PdfId) -> f32 {
        let lane = |cache: &ScoreCache| (frame as u32).wrapping_sub(cache.scores_from[pdf.index()]) as usize;
        if lane(self.cache) >= LANES {
            self.fill(frame, pdf.index());
        }
        self.cache.scores[pdf.index()].0[lane(self.cache) % LANES]
    }
}

impl Model {
    /// ln p(frame | pdf), with a row for each frame and a column for each pdf, as `gmm-compute-likes` gives for
    /// `final.mdl`. A speaker-adapted model expects adapted frames.
    pub fn log_likelihoods(&self, frames: MatrixView<'_, f32>) -> Result<Matrix<f32>> {
        self.score(Densities::last_pass(self), frames)
    }

    /// The same for frames as `senone features` gives them: by `final.alimdl`, if the model is speaker-adapted.
    pub fn unadapted_log_likelihoods(&self, frames: MatrixView<'_, f32>) -> Result<Matrix<f32>> {
        self.score(self.unadapted.as_deref().map_or(Densities::last_pass(self), Densities::diagonal), frames)
    }

    fn score(&self, densities: Densities<'_>, frames: MatrixView<'_, f32>) -> Result<Matrix<f32>> {
        if frames.cols() != self.front.dim() {
            return Err(Error::Dimension { given: frames.cols(), expected: self.front.dim() });
        }
        let mut cache = ScoreCache::default();
        let mut scorer = Scorer::new(densities, Frames::ready(frames), 1.0, &mut cache);
        let score = |frame, pdf| scorer.log_likelihood(frame, PdfId::from_index(pdf));
        Ok(Matrix::from_fn(frames.rows(), self.transition_model.num_pdfs(), score))
    }
}

#[cfg(test)]
mod tests;
