//! Log-likelihoods for a search, computed a block of frames at a time and only for the pdfs that it asks for.

use crate::features::Frames;
use crate::model::{Parts, Refinement};
use gmm::{DiagGmm, DiagStats, MleOptions};
use hmm_core::sparse::FrameScores;
use primitives::blocks::{self, LANES, Lane};
use primitives::{Matrix, PdfId};
use speech_graph::Hmms;

/// The densities of one pass.
#[derive(Clone, Copy)]
pub(crate) struct Densities<'a> {
    pub mixtures: &'a [DiagGmm],
    pub refinement: Option<&'a Refinement>,
    /// The pdf one past the last: any sound at all. Without it, that pdf cannot occur.
    pub background: Option<&'a DiagGmm>,
}

impl<'a> Densities<'a> {
    pub fn diagonal(mixtures: &'a [DiagGmm]) -> Self {
        Self { mixtures, refinement: None, background: None }
    }

    /// The best that a model has, for features that are adapted if it expects that.
    pub fn last_pass(model: &'a Parts) -> Self {
        Self { refinement: model.refinement.as_ref(), ..Self::diagonal(&model.mixtures) }
    }
}

/// A small mixture of all that `mixtures` can emit, fitted to points spread around their components.
///
/// It is the yardstick for confidence, and scores speech that a transcript does not explain. It is derived,
/// not trained, so that other people's models have one too.
pub(crate) fn background(mixtures: &[DiagGmm], hmms: &Hmms) -> DiagGmm {
    any_sound(mixtures, hmms, 24)
}

/// As [`background`], with a given number of components.
pub(crate) fn any_sound(mixtures: &[DiagGmm], hmms: &Hmms, components: usize) -> DiagGmm {
    let count = 128 * components.max(16);
    let pauses: Vec<_> = hmms.states().iter().filter(|state| state.phone == hmms.phones().pause()).collect();
    let mut noise = 0u64;
    let mut next = || {
        noise += 1;
        crate::parallel::scramble(noise)
    };
    let dim = mixtures[0].dim();
    let mut points = Matrix::zeros(count, dim);
    for (index, point) in points.iter_rows_mut().enumerate() {
        let pdf = if index % 16 == 0 {
            pauses[next() as usize % pauses.len()].pdf.index()
        } else {
            index * mixtures.len() / count
        };
        let gmm = &mixtures[pdf];
        let mut rest = gmm.weights().iter().sum::<f32>() * (next() % 1024) as f32 / 1024.0;
        let component =
            gmm.weights().iter().take(gmm.len() - 1).take_while(|&weight| (rest -= weight, rest >= 0.0).1).count();
        let signs = next();
        for (d, value) in point.iter_mut().enumerate() {
            let sign = if signs >> (d % 64) & 1 == 0 { 1.0 } else { -1.0 };
            *value = gmm.means()[(component, d)] + sign * gmm.variances()[(component, d)].sqrt();
        }
    }
    let (points, weights) = (blocks::pack_all(points.view()), vec![Lane::splat(1.0); count / LANES]);
    let first = &mixtures[0];
    let mut gmm = DiagGmm::new(&[1.0], first.means().slice_rows(0..1), first.variances().slice_rows(0..1))
        .unwrap_or(first.clone());
    let (mut scratch, options) =
        (gmm::Scratch::default(), MleOptions { variance_smoothing: 20.0, ..MleOptions::default() });
    let doublings = (1..).map(|power| 1 << power).take_while(|&size| size < components).chain([components]);
    for size in [1].into_iter().chain(doublings.flat_map(|size| [size; 2])) {
        gmm = gmm.split(size);
        let mut stats = DiagStats::new(&gmm);
        stats.accumulate(&gmm, &points, &weights, &mut scratch);
        gmm = gmm::reestimate(&gmm, &stats, &options).0;
    }
    gmm
}

/// A scorer's memory, to keep and reuse.
#[derive(Default)]
pub(crate) struct Cache {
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

impl Cache {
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

pub(crate) struct Scorer<'a> {
    densities: Densities<'a>,
    scale: f32,
    len: usize,
    dim: usize,
    cache: &'a mut Cache,
}

impl<'a> Scorer<'a> {
    /// Scores `frames`, times `scale`.
    pub fn new(densities: Densities<'a>, frames: Frames<'_>, scale: f32, cache: &'a mut Cache) -> Self {
        let (pdfs, dim) = (densities.mixtures.len() + 1, frames.dim());
        let classes =
            if let Some(Refinement::Classes { classes, .. }) = densities.refinement { classes.len() } else { 0 };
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
        let Cache { block, scores, scored, class_blocks, transformed, .. } = self.cache;
        let (lane, offset) = match (self.densities.mixtures.get(pdf), self.densities.refinement) {
            (None, _) => {
                (self.densities.background.map_or(Lane::splat(f32::NEG_INFINITY), |gmm| gmm.score_block(block)), 0.0)
            }
            (Some(gmm), None) => (gmm.score_block(block), 0.0),
            (_, Some(Refinement::Full(mixtures))) => (mixtures[pdf].score_block(block), 0.0),
            (_, Some(Refinement::Classes { classes, class_of, mixtures })) => {
                let class = class_of[pdf] as usize;
                let class_block = &mut class_blocks[class * self.dim..][..self.dim];
                if std::mem::replace(&mut transformed[class], first as u32) != first as u32 {
                    blocks::transform(classes[class].transform.view(), block, class_block);
                }
                (mixtures[pdf].score_block(class_block), classes[class].log_det)
            }
        };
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
        let lane = |cache: &Cache| (frame as u32).wrapping_sub(cache.scored[pdf.index()]) as usize;
        if lane(self.cache) >= LANES {
            self.fill(frame, pdf.index());
        }
        self.cache.scores[pdf.index()].0[lane(self.cache) % LANES]
    }
}
