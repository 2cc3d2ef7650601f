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
    const POINTS: usize = 4096;
    const COMPONENTS: usize = 24;
    let pauses: Vec<_> = hmms.states().iter().filter(|state| state.phone == hmms.phones().pause()).collect();
    let mut noise = 0u64;
    let mut next = || {
        noise += 1;
        crate::parallel::scramble(noise)
    };
    let dim = mixtures[0].dim();
    let mut points = Matrix::zeros(POINTS, dim);
    for (index, point) in points.iter_rows_mut().enumerate() {
        let pdf = if index % 16 == 0 {
            pauses[next() as usize % pauses.len()].pdf.index()
        } else {
            index * mixtures.len() / POINTS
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
    let (points, weights) = (blocks::pack_all(points.view()), vec![Lane::splat(1.0); POINTS / LANES]);
    let first = &mixtures[0];
    let mut gmm = DiagGmm::new(&[1.0], first.means().slice_rows(0..1), first.variances().slice_rows(0..1))
        .unwrap_or(first.clone());
    let (mut scratch, options) =
        (gmm::Scratch::default(), MleOptions { variance_smoothing: 20.0, ..MleOptions::default() });
    for size in [1, 2, 2, 4, 4, 8, 8, 16, 16, COMPONENTS, COMPONENTS] {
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
    blocks: Vec<Lane>,
    /// By pdf: the scaled scores of the block in `scored`.
    scores: Vec<Lane>,
    scored: Vec<u32>,
    /// By class: the block in `transformed`, in the class's space.
    class_blocks: Vec<Lane>,
    transformed: Vec<u32>,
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
        cache.scores.resize(pdfs, Lane::default());
        cache.class_blocks.resize(classes * dim, Lane::default());
        for (stamps, len) in [(&mut cache.scored, pdfs), (&mut cache.transformed, classes)] {
            stamps.clear();
            stamps.resize(len, u32::MAX);
        }
        Self { densities, scale, len: frames.len(), dim, cache }
    }

    /// The pdf of the background.
    pub fn background(&self) -> PdfId {
        PdfId::from_index(self.densities.mixtures.len())
    }

    #[inline(never)]
    fn fill(&mut self, index: usize, pdf: usize) {
        let Cache { blocks, scores, scored, class_blocks, transformed } = self.cache;
        let block = &blocks[index * self.dim..][..self.dim];
        let (lane, offset) = match (self.densities.mixtures.get(pdf), self.densities.refinement) {
            (None, _) => {
                (self.densities.background.map_or(Lane::splat(f32::NEG_INFINITY), |gmm| gmm.score_block(block)), 0.0)
            }
            (Some(gmm), None) => (gmm.score_block(block), 0.0),
            (_, Some(Refinement::Full(mixtures))) => (mixtures[pdf].score_block(block), 0.0),
            (_, Some(Refinement::Classes { classes, class_of, mixtures })) => {
                let class = class_of[pdf] as usize;
                let class_block = &mut class_blocks[class * self.dim..][..self.dim];
                if std::mem::replace(&mut transformed[class], index as u32) != index as u32 {
                    blocks::transform(classes[class].transform.view(), block, class_block);
                }
                (mixtures[pdf].score_block(class_block), classes[class].log_det)
            }
        };
        scores[pdf] = Lane(lane.0.map(|score| (score + offset) * self.scale));
        scored[pdf] = index as u32;
    }
}

impl FrameScores for Scorer<'_> {
    fn num_frames(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn log_likelihood(&mut self, frame: usize, pdf: PdfId) -> f32 {
        if self.cache.scored[pdf.index()] != (frame / LANES) as u32 {
            self.fill(frame / LANES, pdf.index());
        }
        self.cache.scores[pdf.index()].0[frame % LANES]
    }
}
