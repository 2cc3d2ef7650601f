//! Scoring Gaussians with diagonal covariance.
//!
//! ln(w N(x)) = c − Σ (aᵢxᵢ + bᵢ)², with aᵢ = 1/(σᵢ√2), bᵢ = −aᵢμᵢ and c = ln w − ½ Σ ln 2πσᵢ². That is two FMAs a
//! dimension, like the usual expansion in x and x², but large means do not cancel.

use super::softmax::{LogSum, normalise_frame};
use super::{Kernel, MIN_LOG_DENSITY, TILE};
use primitives::MatrixView;
use primitives::blocks::{LANES, Lane};
use primitives::simd::fearless::f32x4;
use primitives::simd::*;

/// One dimension of a tile of components.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(32))]
struct Term {
    scale: [f32; TILE],
    shift: [f32; TILE],
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DiagKernel {
    components: usize,
    dim: usize,
    /// `dim` terms for each tile.
    terms: Vec<Term>,
    constants: Vec<[f32; TILE]>,
}

/// Runs `$body` on the scores of each tile of `$kernel`, with an array as long as the tile is.
macro_rules! for_each_tile {
    ($kernel:expr, $simd:expr, $block:expr, |$first:pat_param, $scores:ident| $body:expr) => {{
        let whole = $kernel.components / TILE;
        for tile in 0..whole {
            let $first = tile * TILE;
            let $scores = $kernel.tile::<_, TILE>($simd, tile, $block);
            $body;
        }
        let $first = whole * TILE;
        match $kernel.components % TILE {
            0 => {}
            1 => {
                let $scores = $kernel.tile::<_, 1>($simd, whole, $block);
                $body
            }
            2 => {
                let $scores = $kernel.tile::<_, 2>($simd, whole, $block);
                $body
            }
            _ => {
                let $scores = $kernel.tile::<_, 3>($simd, whole, $block);
                $body
            }
        }
    }};
}

impl DiagKernel {
    /// The variances must be positive and normal.
    pub(crate) fn new(weights: &[f32], means: MatrixView<'_, f32>, variances: MatrixView<'_, f32>) -> Self {
        let components = weights.len();
        let dim = means.cols();
        let tiles = components.div_ceil(TILE);
        let mut terms = vec![Term { scale: [1.0; TILE], shift: [0.0; TILE] }; tiles * dim];
        let mut constants = vec![[MIN_LOG_DENSITY; TILE]; tiles];
        for (k, &weight) in weights.iter().enumerate() {
            let terms = &mut terms[k / TILE * dim..][..dim];
            for ((term, &mean), &variance) in terms.iter_mut().zip(means.row(k)).zip(variances.row(k)) {
                term.scale[k % TILE] = variance;
                term.shift[k % TILE] = mean;
            }
            // A product of eight normal `f32`s always fits `f64`, which saves seven logarithms in eight.
            let product = |eight: &[f32]| eight.iter().map(|&variance| f64::from(variance)).product::<f64>();
            let log_det: f64 = variances.row(k).chunks(8).map(|eight| product(eight).ln()).sum();
            let constant = f64::from(weight).ln() - 0.5 * (log_det + dim as f64 * crate::LN_TAU);
            constants[k / TILE][k % TILE] = (constant as f32).max(MIN_LOG_DENSITY);
        }
        for Term { scale, shift } in &mut terms {
            *scale = scale.map(|variance| (0.5 / variance).sqrt());
            *shift = std::array::from_fn(|k| -shift[k] * scale[k]);
        }
        Self { components, dim, terms, constants }
    }

    /// A kernel whose scores are minus the squared distances to `centres`.
    pub(crate) fn distances(centres: MatrixView<'_, f32>) -> Self {
        let mut kernel = Self::new(&vec![1.0; centres.rows()], centres, centres.map(|_| 0.5).view());
        kernel.constants.fill([0.0; TILE]);
        kernel
    }

    /// Adds `shift` to every score.
    pub(crate) fn shifted(mut self, shift: f32) -> Self {
        self.constants.as_flattened_mut().iter_mut().for_each(|constant| *constant += shift);
        self
    }

    #[inline(always)]
    fn tile<S: Simd, const N: usize>(&self, simd: S, tile: usize, block: &[Lane]) -> [f32x16<S>; N] {
        self.tile_of_blocks::<S, N, 1>(simd, tile, [block])[0]
    }

    #[inline(always)]
    fn tile_of_blocks<S: Simd, const N: usize, const BLOCKS: usize>(
        &self,
        simd: S,
        tile: usize,
        blocks: [&[Lane]; BLOCKS],
    ) -> [[f32x16<S>; N]; BLOCKS] {
        let mut sums = [[f32x16::splat(simd, 0.0); N]; BLOCKS];
        let terms = &self.terms[tile * self.dim..][..self.dim];
        assert!(blocks.iter().all(|block| block.len() == terms.len()));
        for (d, term) in terms.iter().enumerate() {
            for (sums, block) in sums.iter_mut().zip(blocks) {
                let x = block[d].load(simd);
                for (k, sum) in sums.iter_mut().enumerate() {
                    let t = x.mul_add(term.scale[k], term.shift[k]);
                    *sum = t.mul_add(t, *sum);
                }
            }
        }
        for sums in &mut sums {
            for (sum, constant) in sums.iter_mut().zip(self.constants[tile]) {
                *sum = f32x16::splat(simd, constant) - *sum;
            }
        }
        sums
    }

    /// `log_joint` of as many blocks as is quicker two at a time, and their number. Where a register holds a lane, one
    /// block's FMAs wait for their operands to be loaded.
    #[inline(always)]
    fn log_joint_of_pairs<S: Simd>(&self, simd: S, blocks: &[Lane], out: &mut [Lane]) -> usize {
        if S::f32s::LEN < LANES || self.components <= TILE / 2 {
            return 0;
        }
        let pairs = blocks.chunks_exact(2 * self.dim).zip(out.chunks_exact_mut(2 * self.components));
        let done = 2 * pairs.len();
        for (pair, out) in pairs {
            for tile in 0..self.constants.len() {
                let scores = self.tile_of_blocks::<S, TILE, 2>(simd, tile, [&pair[..self.dim], &pair[self.dim..]]);
                for (block, scores) in scores.into_iter().enumerate() {
                    let out = &mut out[block * self.components..][..self.components];
                    for (k, score) in scores.into_iter().enumerate() {
                        if let Some(out) = out.get_mut(tile * TILE + k) {
                            out.store(score.max(MIN_LOG_DENSITY));
                        }
                    }
                }
            }
        }
        done
    }

    /// One frame, with a tile's components in the lanes.
    pub(crate) fn frame_posteriors(&self, level: Level, frame: &[f32], out: &mut [f32]) -> f32 {
        assert_eq!((frame.len(), out.len()), (self.dim, self.components));
        dispatch!(level, simd => {
            let (frame_fours, frame_rest) = frame.as_chunks::<4>();
            for ((terms, &constants), out) in self.terms.chunks_exact(self.dim).zip(&self.constants).zip(out.chunks_mut(TILE)) {
                let (fours, rest) = terms.as_chunks::<4>();
                // Four sums, or each FMA would wait for the one before.
                let mut sums = [f32x4::splat(simd, 0.0); 4];
                for (terms, xs) in fours.iter().zip(frame_fours) {
                    for i in 0..4 {
                        sums[i] = terms[i].add_square(xs[i], sums[i]);
                    }
                }
                for (term, &x) in rest.iter().zip(frame_rest) {
                    sums[0] = term.add_square(x, sums[0]);
                }
                let scores = f32x4::load_array(simd, constants) - ((sums[0] + sums[1]) + (sums[2] + sums[3]));
                out.iter_mut().zip(scores.max(MIN_LOG_DENSITY).to_array()).for_each(|(out, score)| *out = score);
            }
            normalise_frame(simd, out)
        })
    }
}

impl Term {
    #[inline(always)]
    fn add_square<S: Simd>(&self, x: f32, sum: f32x4<S>) -> f32x4<S> {
        let t = f32x4::load_array(sum.simd, self.scale).mul_add(x, f32x4::load_array(sum.simd, self.shift));
        t.mul_add(t, sum)
    }
}

impl Kernel for DiagKernel {
    fn shape(&self) -> (usize, usize) {
        (self.components, self.dim)
    }

    fn score_block(&self, level: Level, block: &[Lane]) -> Lane {
        assert_eq!(block.len(), self.dim);
        dispatch!(level, simd => {
            if self.components == 1 {
                return Lane(self.tile::<_, 1>(simd, 0, block)[0].max(MIN_LOG_DENSITY).to_array());
            }
            let mut total = LogSum::new(simd);
            for_each_tile!(self, simd, block, |_, scores| total.add(scores));
            total.finish()
        })
    }

    fn log_joint(&self, level: Level, blocks: &[Lane], out: &mut [Lane]) {
        dispatch!(level, simd => {
            let done = self.log_joint_of_pairs(simd, blocks, out);
            for (block, out) in blocks.chunks_exact(self.dim).zip(out.chunks_exact_mut(self.components)).skip(done) {
                for_each_tile!(self, simd, block, |first, scores| {
                    for (out, score) in out[first..first + scores.len()].iter_mut().zip(scores) {
                        out.store(score.max(MIN_LOG_DENSITY));
                    }
                });
            }
        });
    }
}
