//! Which mixture scores each pdf in a pass.

use crate::model::{Class, Parts, Refinement};
use gmm::{DiagGmm, FullGmm, MapOptions, Quantiser};
use primitives::blocks::Lane;
use primitives::{Matrix, MatrixView};

/// What [`DiagGmm`] and [`FullGmm`] have in common.
pub trait Mixture: Send + Sync {
    /// A row for each Gaussian.
    fn means(&self) -> MatrixView<'_, f32>;
    /// The log-likelihoods of sixteen frames.
    fn score_block(&self, block: &[Lane]) -> Lane;
    /// See [`DiagGmm::score_quantised`]. Other mixtures give `None`.
    fn score_quantised(&self, _quantiser: &Quantiser, _block: &[Lane]) -> Option<Lane> {
        None
    }
    /// See [`DiagGmm::prefetch_quantised`].
    fn prefetch_quantised(&self) {}
    /// See [`DiagGmm::component_posteriors`].
    fn component_posteriors(&self, blocks: &[Lane], weights: &[Lane], out: &mut Vec<Lane>) -> f64;
    /// See [`DiagGmm::moved`]. `None` if that fails.
    fn moved(&self, counts: &[f32], offsets: Matrix<f32>, options: MapOptions) -> Option<Box<dyn Mixture>>;
}

macro_rules! impl_mixture {
    ($gmm:ty $(, $own:item)*) => {
        impl Mixture for $gmm {
            $($own)*

            fn means(&self) -> MatrixView<'_, f32> {
                self.means()
            }

            fn score_block(&self, block: &[Lane]) -> Lane {
                self.score_block(block)
            }

            fn component_posteriors(&self, blocks: &[Lane], weights: &[Lane], out: &mut Vec<Lane>) -> f64 {
                self.component_posteriors(blocks, weights, out)
            }

            fn moved(&self, counts: &[f32], offsets: Matrix<f32>, options: MapOptions) -> Option<Box<dyn Mixture>> {
                Some(Box::new(self.moved(counts, offsets, options).ok()?))
            }
        }
    };
}

impl_mixture!(FullGmm);
impl_mixture!(
    DiagGmm,
    fn score_quantised(&self, quantiser: &Quantiser, block: &[Lane]) -> Option<Lane> {
        self.score_quantised(quantiser, block)
    },
    fn prefetch_quantised(&self) {
        self.prefetch_quantised();
    }
);

/// The densities of one pass.
#[derive(Clone, Copy)]
pub struct Densities<'a> {
    /// By pdf.
    pub mixtures: &'a [DiagGmm],
    /// What takes their place, if anything does.
    pub refinement: Option<&'a Refinement>,
    /// By pdf, a speaker's own mixture, where that takes the place of the model's. It may be empty.
    pub adapted: &'a [Option<&'a dyn Mixture>],
    /// The pdf one past the last: any sound at all. Without it, that pdf cannot occur.
    pub background: Option<&'a DiagGmm>,
}

impl<'a> Densities<'a> {
    /// Nothing but `mixtures`.
    pub fn diagonal(mixtures: &'a [DiagGmm]) -> Self {
        Self { mixtures, refinement: None, adapted: &[], background: None }
    }

    /// The best that a model has, for features that are adapted if it expects that.
    pub fn last_pass(model: &'a Parts) -> Self {
        Self { refinement: model.refinement.as_ref(), ..Self::diagonal(&model.mixtures) }
    }

    /// The covariance classes; none unless the model is semi-tied.
    pub fn classes(&self) -> &'a [Class] {
        if let Some(Refinement::Classes { classes, .. }) = self.refinement { classes } else { &[] }
    }

    /// The one of the [`classes`](Self::classes) whose space a pdf's mixture is in, if it is in any.
    pub fn class_of(&self, pdf: usize) -> Option<usize> {
        let Some(Refinement::Classes { class_of, .. }) = self.refinement else { return None };
        class_of.get(pdf).map(|&class| class as usize)
    }

    /// The mixture that scores a pdf.
    #[inline]
    pub fn mixture(&self, pdf: usize) -> Option<&'a dyn Mixture> {
        Some(match (self.adapted.get(pdf), self.refinement) {
            (Some(&Some(adapted)), _) => adapted,
            _ if pdf == self.mixtures.len() => self.background?,
            (_, None) => &self.mixtures[pdf],
            (_, Some(Refinement::Classes { mixtures, .. })) => &mixtures[pdf],
            (_, Some(Refinement::Full(mixtures))) => &mixtures[pdf],
        })
    }
}
