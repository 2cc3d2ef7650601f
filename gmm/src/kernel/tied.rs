//! Scoring Gaussians that share one covariance: whiten each frame once, and they are diagonal.

use super::Kernel;
use super::diag::DiagKernel;
use crate::covariance::InverseCholesky;
use crate::rows_of;
use primitives::blocks::{Lane, transform};
use primitives::simd::Level;
use primitives::{Matrix, MatrixView};

#[derive(Debug)]
pub(crate) struct TiedKernel {
    whitener: Matrix<f32>,
    white: DiagKernel,
}

impl TiedKernel {
    pub(crate) fn new(weights: &[f32], means: MatrixView<'_, f32>, factor: &InverseCholesky) -> Self {
        let mut white = Vec::new();
        means.map(f64::from).iter_rows().for_each(|mean| white.extend(factor.whiten(mean).map(|value| value as f32)));
        let white = rows_of(means.cols(), white);
        let white = DiagKernel::new(weights, white.view(), white.map(|_| 1.0).view());
        Self { whitener: factor.whitener.map(|value| value as f32), white: white.shifted(-0.5 * factor.log_det as f32) }
    }

    fn whiten(&self, blocks: &[Lane]) -> Vec<Lane> {
        let dim = self.whitener.rows();
        let mut white = blocks.to_vec();
        for (block, white) in blocks.chunks_exact(dim).zip(white.chunks_exact_mut(dim)) {
            transform(self.whitener.view(), block, white);
        }
        white
    }
}

impl Kernel for TiedKernel {
    fn shape(&self) -> (usize, usize) {
        self.white.shape()
    }

    fn score_block(&self, level: Level, block: &[Lane]) -> Lane {
        self.white.score_block(level, &self.whiten(block))
    }

    fn log_joint(&self, level: Level, blocks: &[Lane], out: &mut [Lane]) {
        self.white.log_joint(level, &self.whiten(blocks), out);
    }
}
