//! The E step for [`DiagGmm`] and [`FullGmm`].

use crate::{DiagGmm, DiagStats, FullGmm, FullStats, Scratch};
use primitives::Matrix;
use primitives::blocks::Lane;

impl DiagStats {
    /// Empty statistics for `gmm`, centred on its means.
    pub fn new(gmm: &DiagGmm) -> Self {
        Self::around(gmm.means())
    }

    /// Shares each frame among the components of `gmm` by their posteriors, and adds it.
    /// `weights` has a lane for each block, with zeros for the padding.
    ///
    /// # Panics
    /// If the shapes do not fit.
    pub fn accumulate(&mut self, gmm: &DiagGmm, blocks: &[Lane], weights: &[Lane], scratch: &mut Scratch) {
        self.accumulate_with(gmm.kernel(), blocks, weights, scratch);
    }
}

impl FullStats {
    /// Empty statistics centred on zero. Prefer [`around`](Self::around) where the means are known.
    pub fn new(components: usize, dim: usize) -> Self {
        Self::around(Matrix::zeros(components, dim).view())
    }

    /// As [`DiagStats::accumulate`].
    pub fn accumulate(&mut self, gmm: &FullGmm, blocks: &[Lane], weights: &[Lane], scratch: &mut Scratch) {
        self.accumulate_with(&gmm.kernel, blocks, weights, scratch);
    }

    /// As [`accumulate`](Self::accumulate), with the posteriors of a diagonal mixture.
    pub fn accumulate_diag(&mut self, gmm: &DiagGmm, blocks: &[Lane], weights: &[Lane], scratch: &mut Scratch) {
        self.accumulate_with(gmm.kernel(), blocks, weights, scratch);
    }
}
