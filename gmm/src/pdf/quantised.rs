//! Scores in eight bits, for searches that ask for very many.

use crate::kernel::quantised::QuantisedKernel;
use crate::{DiagGmm, Quantiser};
use primitives::blocks::Lane;
use primitives::simd::level;

/// So many Gaussians give the scales to within a few percent, and the scales need only be about right.
const SAMPLE: usize = 256;

impl Quantiser {
    /// For `mixtures` and any like them. `None` if there are none, or their values are too extreme to be scaled.
    ///
    /// # Panics
    /// If their dimensions differ.
    pub fn new<'a>(mixtures: impl ExactSizeIterator<Item = &'a DiagGmm>) -> Option<Self> {
        let stride = mixtures.len().div_ceil(SAMPLE).max(1);
        let each = (SAMPLE / mixtures.len().max(1)).max(1);
        let gaussians = |gmm: &'a DiagGmm| gmm.means().iter_rows().zip(gmm.variances().iter_rows()).take(each);
        Self::of_gaussians(&mixtures.step_by(stride).flat_map(gaussians).collect::<Vec<_>>())
    }
}

impl DiagGmm {
    /// As [`score_block`](Self::score_block), for a block that `quantiser` has [rounded](Quantiser::quantise). It is two
    /// to four times as fast, and in a speech model off by about 0.3 nats either way.
    ///
    /// `None` if a frame lies so far out, or a Gaussian is so narrow, that eight bits are too few. Then score the block
    /// itself.
    ///
    /// The mixture keeps its own rounded form for the first quantiser that it meets, and is slow with any other.
    ///
    /// ```
    /// use gmm::{DiagGmm, Matrix, Quantiser, blocks};
    ///
    /// let means = Matrix::from([[-2.0, 1.0], [3.0, 0.0]]);
    /// let gmm = DiagGmm::new(&[0.5, 0.5], means.view(), Matrix::from([[1.0, 2.0]; 2]).view())?;
    /// let quantiser = Quantiser::new([&gmm].into_iter()).unwrap();
    /// let block = blocks::pack_all(Matrix::from([[-1.5, 0.5]]).view());
    /// let mut quantised = vec![blocks::Lane::default(); quantiser.lanes()];
    /// quantiser.quantise(&block, &mut quantised);
    /// let score = gmm.score_quantised(&quantiser, &quantised).unwrap().0[0];
    /// assert!((score - gmm.score_block(&block).0[0]).abs() < 0.1);
    /// # Ok::<(), gmm::GmmError>(())
    /// ```
    ///
    /// # Panics
    /// If the quantiser is for another dimension, or the block is not its [`lanes`](Quantiser::lanes) long.
    #[inline]
    pub fn score_quantised(&self, quantiser: &Quantiser, block: &[Lane]) -> Option<Lane> {
        assert_eq!(block.len(), quantiser.lanes());
        let prepare = || QuantisedKernel::new(level(), quantiser, self.weights(), self.means(), self.variances());
        let kept = self.kernels.quantised.get_or_init(prepare);
        if kept.digest == quantiser.digest() {
            kept.score_block(level(), block)
        } else {
            prepare().score_block(level(), block)
        }
    }

    /// Starts to bring into the cache what [`score_quantised`](Self::score_quantised) will read. In a model of many
    /// mixtures, waiting for that takes longer than scoring.
    #[inline]
    pub fn prefetch_quantised(&self) {
        if let Some(kernel) = self.kernels.quantised.get() {
            kernel.prefetch();
        }
    }
}
