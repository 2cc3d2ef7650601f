//! Log-likelihoods for a search, computed a block of frames at a time and only for the pdfs that it asks for.

mod window;

use crate::densities::{Densities, Mixture};
use crate::frames::Frames;
use crate::quantisers::PassQuantisers;
use crate::{Class, Error, Model, Result};
use gmm::Quantiser;
use hmm_core::sparse::FrameScores;
use primitives::blocks::{self, LANES, Lane};
use primitives::memory::prefetch_all;
use primitives::{Matrix, MatrixView, PdfId};
use window::Window;

/// In place of the first frame of a block that has not been computed. It is far from any frame's number.
const NEVER: u32 = 1 << 31;

/// A scorer's memory, to keep and reuse.
#[derive(Default)]
pub struct ScoreCache {
    exact: Window,
    quantised: Window,
    /// By pdf: the scaled scores of sixteen frames,
    scores: Vec<Lane>,
    /// and the first of those frames.
    scores_from: Vec<u32>,
    classes: Vec<ClassBlock>,
    /// The places in a request of the pdfs that have no score yet.
    missing: Vec<usize>,
}

/// Sixteen frames in the space of one covariance class.
#[derive(Clone, Default)]
struct ClassBlock {
    first_frame: Option<usize>,
    exact: Vec<Lane>,
    quantised: Vec<Lane>,
}

impl ClassBlock {
    fn compute(&mut self, class: &Class, quantiser: Option<&Quantiser>, block: &[Lane]) {
        self.exact.resize(block.len(), Lane::default());
        blocks::transform(class.transform.view(), block, &mut self.exact);
        if let Some(quantiser) = quantiser {
            self.quantised.resize(quantiser.lanes(), Lane::default());
            quantiser.quantise(&self.exact, &mut self.quantised);
        }
    }
}

/// The [`FrameScores`] of some frames under some densities.
pub struct Scorer<'a> {
    densities: Densities<'a>,
    quantisers: PassQuantisers<'a>,
    scale: f32,
    len: usize,
    cache: &'a mut ScoreCache,
}

impl<'a> Scorer<'a> {
    /// Scores `frames` exactly, times `scale`.
    pub fn new(densities: Densities<'a>, frames: Frames<'_>, scale: f32, cache: &'a mut ScoreCache) -> Self {
        let pdfs_and_background = densities.mixtures.len() + 1;
        cache.exact.load(frames.dim(), |blocks| frames.to_blocks(blocks));
        cache.scores.resize(pdfs_and_background, Lane::default());
        cache.scores_from.clear();
        cache.scores_from.resize(pdfs_and_background, NEVER);
        cache.classes.resize(densities.classes().len(), ClassBlock::default());
        cache.classes.iter_mut().for_each(|class| class.first_frame = None);
        Self { densities, quantisers: PassQuantisers::default(), scale, len: frames.len(), cache }
    }

    /// The scorer with [scores in eight bits](gmm::DiagGmm::score_quantised), wherever those are enough.
    pub fn quantised(self, quantisers: PassQuantisers<'a>) -> Self {
        let ScoreCache { exact, quantised, classes, .. } = self.cache;
        classes.iter_mut().for_each(|class| class.first_frame = None);
        if let Some(quantiser) = quantisers.plain {
            quantised.load(quantiser.lanes(), |blocks| {
                blocks.resize(exact.blocks().len() * quantiser.lanes(), Lane::default());
                for (block, out) in exact.blocks().zip(blocks.chunks_exact_mut(quantiser.lanes())) {
                    quantiser.quantise(block, out);
                }
            });
        }
        Self { quantisers, ..self }
    }

    /// The pdf of the background.
    pub fn background(&self) -> PdfId {
        PdfId::from_index(self.densities.mixtures.len())
    }

    /// Scores sixteen frames, `frame` among them. A pdf is wanted for about that many from when it is first asked
    /// for, so they start there; but a class's transform serves many pdfs only if they all start alike.
    #[inline(never)]
    fn fill(&mut self, frame: usize, pdf: usize) {
        let first = if self.cache.classes.is_empty() { frame } else { frame / LANES * LANES };
        let scores = match (self.densities.mixture(pdf), self.densities.class_of(pdf)) {
            (None, _) => Lane::splat(f32::NEG_INFINITY),
            (Some(mixture), None) => self.score(mixture, first),
            (Some(mixture), Some(class)) => self.score_in_class(mixture, class, first),
        };
        self.cache.scores[pdf] = Lane(scores.0.map(|score| score * self.scale));
        self.cache.scores_from[pdf] = first as u32;
    }

    /// Writes the scores that are missing from `out`. Each mixture is fetched from memory while others are scored.
    #[inline(never)]
    fn fill_missing(&mut self, frame: usize, pdfs: &[PdfId], out: &mut [f32]) {
        /// In mixtures. Fetching one takes about as long as scoring two.
        const AHEAD: usize = 3;
        let missing = std::mem::take(&mut self.cache.missing);
        let densities = self.densities;
        let mut mixtures = missing.iter().filter_map(|&place| densities.mixture(pdfs[place].index()));
        mixtures.clone().for_each(prefetch_all);
        mixtures.by_ref().take(AHEAD).for_each(Mixture::prefetch_quantised);
        for &place in &missing {
            if let Some(later) = mixtures.next() {
                later.prefetch_quantised();
            }
            out[place] = self.log_likelihood(frame, pdfs[place]);
        }
        self.cache.missing = missing;
    }

    fn score(&mut self, mixture: &dyn Mixture, first: usize) -> Lane {
        let ScoreCache { exact, quantised, .. } = self.cache;
        let rounded = self.quantisers.plain.and_then(|it| mixture.score_quantised(it, quantised.at(first)));
        rounded.unwrap_or_else(|| mixture.score_block(exact.at(first)))
    }

    fn score_in_class(&mut self, mixture: &dyn Mixture, index: usize, first: usize) -> Lane {
        let class = &self.densities.classes()[index];
        let quantiser = self.quantisers.by_class.get(index).and_then(Option::as_ref);
        let block = &mut self.cache.classes[index];
        if block.first_frame != Some(first) {
            block.first_frame = Some(first);
            block.compute(class, quantiser, self.cache.exact.at(first));
        }
        let rounded = quantiser.and_then(|it| mixture.score_quantised(it, &block.quantised));
        Lane(rounded.unwrap_or_else(|| mixture.score_block(&block.exact)).0.map(|score| score + class.log_det))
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

    #[inline]
    fn log_likelihoods(&mut self, frame: usize, pdfs: &[PdfId], out: &mut [f32]) {
        let ScoreCache { scores, scores_from, missing, .. } = self.cache;
        let scores_from = &scores_from[..];
        let scores = &scores[..scores_from.len()];
        missing.clear();
        for (place, (out, pdf)) in out.iter_mut().zip(pdfs).enumerate() {
            let lane = (frame as u32).wrapping_sub(scores_from[pdf.index()]) as usize;
            match scores[pdf.index()].0.get(lane) {
                Some(&score) => *out = score,
                None => missing.push(place),
            }
        }
        if !missing.is_empty() {
            self.fill_missing(frame, pdfs, out);
        }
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
