//! Log-likelihoods for a search, computed a block of frames at a time and only for the pdfs that it asks for.

use crate::densities::Densities;
use crate::frames::Frames;
use crate::{Error, Model, Result};
use hmm_core::sparse::FrameScores;
use primitives::blocks::{self, LANES, Lane};
use primitives::{Matrix, MatrixView, PdfId};

/// A scorer's memory, to keep and reuse.
#[derive(Default)]
pub struct ScoreCache {
    /// The whole utterance, and one more block.
    blocks: Vec<Lane>,
    /// By pdf: the scaled scores of the sixteen frames from the one in `scored`.
    scores: Vec<Lane>,
    scored: Vec<u32>,
    /// By dimension: two consecutive blocks, of which the first is number `paired`.
    pairs: Vec<[f32; 2 * LANES]>,
    paired: Option<usize>,
    /// The sixteen frames from `shifted`.
    block: Vec<Lane>,
    shifted: Option<usize>,
    /// By class: the block in `transformed`, in the class's space.
    class_blocks: Vec<Lane>,
    transformed: Vec<u32>,
}

/// Far from any frame's number.
const NEVER: u32 = 1 << 31;

impl ScoreCache {
    /// Makes `block` the sixteen frames from `first`.
    fn shift_to(&mut self, first: usize) {
        let (index, dim) = (first / LANES, self.block.len());
        if self.paired.replace(index) != Some(index) {
            let (early, late) = self.blocks[index * dim..][..2 * dim].split_at(dim);
            for (pair, (early, late)) in self.pairs.iter_mut().zip(early.iter().zip(late)) {
                *pair = bytemuck::cast([early.0, late.0]);
            }
        }
        if self.shifted.replace(first) != Some(first) {
            self.block
                .iter_mut()
                .zip(&self.pairs)
                .for_each(|(lane, pair)| lane.0.copy_from_slice(&pair[first % LANES..][..LANES]));
        }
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
        let (pdfs, dim) = (densities.mixtures.len() + 1, frames.dim());
        let classes = densities.classes().len();
        frames.to_blocks(&mut cache.blocks);
        cache.blocks.resize(cache.blocks.len() + dim, Lane::default());
        cache.pairs.resize(dim, [0.0; 2 * LANES]);
        cache.block.resize(dim, Lane::default());
        (cache.paired, cache.shifted) = (None, None);
        cache.scores.resize(pdfs, Lane::default());
        cache.class_blocks.resize(classes * dim, Lane::default());
        for (stamps, len) in [(&mut cache.scored, pdfs), (&mut cache.transformed, classes)] {
            stamps.clear();
            stamps.resize(len, NEVER);
        }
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
        let first = if self.cache.transformed.is_empty() { frame } else { frame / LANES * LANES };
        self.cache.shift_to(first);
        let ScoreCache { block, scores, scored, class_blocks, transformed, .. } = self.cache;
        let (block, offset) = match self.densities.class_of(pdf) {
            None => (&block[..], 0.0),
            Some(index) => {
                let (class, class_block) =
                    (&self.densities.classes()[index], &mut class_blocks[index * self.dim..][..self.dim]);
                if std::mem::replace(&mut transformed[index], first as u32) != first as u32 {
                    blocks::transform(class.transform.view(), block, class_block);
                }
                (&*class_block, class.log_det)
            }
        };
        let lane = self.densities.mixture(pdf).map_or(Lane::splat(f32::NEG_INFINITY), |gmm| gmm.score_block(block));
        scores[pdf] = Lane(lane.0.map(|score| (score + offset) * self.scale));
        scored[pdf] = first as u32;
    }
}

impl FrameScores for Scorer<'_> {
    fn num_frames(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn log_likelihood(&mut self, frame: usize, pdf: PdfId) -> f32 {
        let lane = |cache: &ScoreCache| (frame as u32).wrapping_sub(cache.scored[pdf.index()]) as usize;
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
        let (given, dim) = (frames.cols(), self.front.dim());
        if given != dim {
            return Err(Error::Dimension { given, expected: dim });
        }
        let mut cache = ScoreCache::default();
        let mut scorer = Scorer::new(densities, Frames::ready(frames), 1.0, &mut cache);
        let score = |frame, pdf| scorer.log_likelihood(frame, PdfId::from_index(pdf));
        Ok(Matrix::from_fn(frames.rows(), self.transition_model.num_pdfs(), score))
    }
}
