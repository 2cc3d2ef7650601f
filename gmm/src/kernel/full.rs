//! Scoring Gaussians with full covariance.
//!
//! With Σ = LLᵀ and W = L⁻¹/√2, ln(w N(x)) = c − |Wx − Wμ|², where c = ln w − ½ ln|2πΣ|. W is triangular, so this
//! takes half the work of a matrix product.

use super::softmax::{LogSum, normalise_frame};
use super::{Kernel, MIN_LOG_DENSITY, TILE};
use crate::covariance::InverseCholesky;
use primitives::MatrixView;
use primitives::blocks::Lane;
use primitives::simd::fearless::f32x4;
use primitives::simd::*;
use std::f64::consts::FRAC_1_SQRT_2;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FullKernel {
    dim: usize,
    /// For each component and each tile of rows of W: −Wμ, then the columns as far as the diagonal.
    columns: Vec<[f32; TILE]>,
    stride: usize,
    constants: Vec<f32>,
}

impl FullKernel {
    pub(crate) fn with_dim(dim: usize) -> Self {
        let stride = (0..dim).step_by(TILE).map(|first| 1 + dim.min(first + TILE)).sum();
        Self { dim, columns: Vec::new(), stride, constants: Vec::new() }
    }

    pub(crate) fn push(&mut self, weight: f32, mean: &[f32], factor: &InverseCholesky) {
        let dim = self.dim;
        for first in (0..dim).step_by(TILE) {
            let mut columns = vec![[0.0; TILE]; dim.min(first + TILE)];
            for row in first..columns.len() {
                for (column, &value) in columns.iter_mut().zip(&factor.whitener.row(row)[..=row]) {
                    column[row - first] =
                        Some((value * FRAC_1_SQRT_2) as f32).filter(|v| !v.is_subnormal()).unwrap_or(0.0);
                }
            }
            self.push_tile(&columns, mean);
        }
        let constant = f64::from(weight).ln() - 0.5 * (factor.log_det + dim as f64 * crate::LN_TAU);
        self.constants.push((constant as f32).max(MIN_LOG_DENSITY));
    }

    /// The same covariances with other means, and with `weights` in place of `old_weights`.
    pub(crate) fn with_means(&self, old_weights: &[f32], weights: &[f32], means: MatrixView<'_, f32>) -> Self {
        let columns = Vec::with_capacity(self.columns.len());
        let mut kernel = Self { columns, constants: self.constants.clone(), ..*self };
        super::reweight(&mut kernel.constants, old_weights, weights);
        for (k, mean) in means.iter_rows().enumerate() {
            self.tiles(k).for_each(|(_, columns)| kernel.push_tile(columns, mean));
        }
        kernel
    }

    fn push_tile(&mut self, columns: &[[f32; TILE]], mean: &[f32]) {
        let add = |sums: [f64; TILE], (column, &mean): (&[f32; TILE], &f32)| {
            std::array::from_fn(|row| sums[row] - f64::from(column[row]) * f64::from(mean))
        };
        self.columns.push(columns.iter().zip(mean).fold([0.0; TILE], add).map(|shift| shift as f32));
        self.columns.extend_from_slice(columns);
    }

    /// The shifts and columns of each tile of rows of component `k`.
    #[inline(always)]
    fn tiles(&self, k: usize) -> impl Iterator<Item = (&[f32; TILE], &[[f32; TILE]])> {
        let mut rest = &self.columns[k * self.stride..][..self.stride];
        let mut width = 0;
        std::iter::from_fn(move || {
            let (shifts, columns) = rest.split_first()?;
            width = self.dim.min(width + TILE);
            rest = &columns[width..];
            Some((shifts, &columns[..width]))
        })
    }

    #[inline(always)]
    fn component<S: Simd>(&self, simd: S, k: usize, block: &[Lane]) -> f32x16<S> {
        let mut distance = f32x16::splat(simd, 0.0);
        for (shifts, columns) in self.tiles(k) {
            let mut rows = [distance; TILE];
            for (row, &shift) in rows.iter_mut().zip(shifts) {
                *row = f32x16::splat(simd, shift);
            }
            for (column, lane) in columns.iter().zip(block) {
                let x = lane.load(simd);
                for (row, &factor) in rows.iter_mut().zip(column) {
                    *row = x.mul_add(factor, *row);
                }
            }
            for row in rows {
                distance = row.mul_add(row, distance);
            }
        }
        (f32x16::splat(simd, self.constants[k]) - distance).max_precise(MIN_LOG_DENSITY)
    }

    /// One frame, with a tile's rows in the lanes.
    pub(crate) fn frame_posteriors(&self, level: Level, frame: &[f32], out: &mut [f32]) -> f32 {
        assert_eq!((self.constants.len(), self.dim), (out.len(), frame.len()));
        dispatch!(level, simd => {
            for (k, out) in out.iter_mut().enumerate() {
                let mut distance = f32x4::splat(simd, 0.0);
                for (shifts, columns) in self.tiles(k) {
                    let mut rows = f32x4::load_array_ref(simd, shifts);
                    for (column, &x) in columns.iter().zip(frame) {
                        rows = f32x4::load_array_ref(simd, column).mul_add(x, rows);
                    }
                    distance = rows.mul_add(rows, distance);
                }
                *out = (self.constants[k] - distance.reduce_sum()).max(MIN_LOG_DENSITY);
            }
            normalise_frame(simd, out)
        })
    }
}

impl Kernel for FullKernel {
    fn shape(&self) -> (usize, usize) {
        (self.constants.len(), self.dim)
    }

    fn score_block(&self, level: Level, block: &[Lane]) -> Lane {
        assert_eq!(block.len(), self.dim);
        dispatch!(level, simd => {
            let mut total = LogSum::new(simd);
            for k in 0..self.constants.len() {
                total.add([self.component(simd, k, block)]);
            }
            total.finish()
        })
    }

    fn log_joint(&self, level: Level, blocks: &[Lane], out: &mut [Lane]) {
        dispatch!(level, simd => {
            for (block, out) in blocks.chunks_exact(self.dim).zip(out.chunks_exact_mut(self.constants.len())) {
                for (k, out) in out.iter_mut().enumerate() {
                    out.store(self.component(simd, k, block));
                }
            }
        });
    }
}
