//! The SIMD kernels. Frames lie in the lanes, sixteen to a block, so that nothing is padded whatever the
//! number of components or dimensions. Each entry point takes the instruction set, for the tests to try all.

pub(crate) mod diag;
pub(crate) mod full;
pub(crate) mod products;
pub(crate) mod quantised;
pub(crate) mod softmax;
pub(crate) mod squares;
pub(crate) mod sums;
#[cfg(test)]
mod tests;
pub(crate) mod tied;

use primitives::blocks::Lane;
use primitives::simd::Level;

/// Components, or rows of a matrix, that share one pass over a block. Four fill the FMA pipelines of AVX2,
/// AVX-512 and NEON, and leave enough of AVX2's sixteen registers for the operands.
const TILE: usize = 4;

/// The lowest log-density. It stands in for −∞, so that differences and products with zero are never NaN.
pub(crate) const MIN_LOG_DENSITY: f32 = -1e30;

/// Working memory for accumulation. Keep one for each thread; it grows to what the calls need.
#[derive(Clone, Debug, Default)]
pub struct Scratch {
    pub(crate) posteriors: Vec<Lane>,
    pub(crate) work: sums::SumBuffers,
}

/// The first `len` lanes of `buffer`, which grows if it must and is not cleared.
pub(crate) fn lanes(buffer: &mut Vec<Lane>, len: usize) -> &mut [Lane] {
    if buffer.len() < len {
        buffer.resize(len, Lane::default());
    }
    &mut buffer[..len]
}

/// Takes the old weights out of the components' `constants`, and puts the new in.
fn reweight(constants: &mut [f32], old: &[f32], new: &[f32]) {
    for (constant, (old, new)) in constants.iter_mut().zip(old.iter().zip(new)).filter(|(_, (old, _))| **old > 0.0) {
        *constant = (*constant + (f64::from(*new) / f64::from(*old)).ln() as f32).max(MIN_LOG_DENSITY);
    }
}

/// Gaussians prepared for scoring.
pub(crate) trait Kernel: std::fmt::Debug + Send + Sync {
    /// The number of components and of dimensions.
    fn shape(&self) -> (usize, usize);

    /// The mixture's log-likelihood of each frame.
    fn score_block(&self, level: Level, block: &[Lane]) -> Lane;

    /// Writes ln(wₖ N(x; μₖ, Σₖ)) to `out[block * components + k]`.
    fn log_joint(&self, level: Level, blocks: &[Lane], out: &mut [Lane]);

    /// Writes weighted posteriors as `log_joint` lays them out, and returns the weighted log-likelihood.
    fn posteriors(&self, level: Level, blocks: &[Lane], weights: &[Lane], out: &mut [Lane]) -> f64 {
        let (components, dim) = self.shape();
        assert_eq!((blocks.len(), out.len()), (weights.len() * dim, weights.len() * components));
        self.log_joint(level, blocks, out);
        softmax::normalise(level, components, weights, out)
    }

    /// As `posteriors`, into a vector that is made the right length.
    fn posteriors_into(&self, blocks: &[Lane], weights: &[Lane], out: &mut Vec<Lane>) -> f64 {
        out.resize(weights.len() * self.shape().0, Lane::default());
        self.posteriors(primitives::simd::level(), blocks, weights, out)
    }
}
