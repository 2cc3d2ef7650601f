//! Two mixtures of all the sounds that a model knows, against which its states are judged.

use gmm::{DiagGmm, Quantiser};
use primitives::Matrix;
use primitives::blocks::{LANES, Lane};
use senone_model::{Frames, sample_mixture};
use speech_graph::TransitionModel;
use std::sync::OnceLock;

/// The Gaussians of the coarse mixture: few enough to score every frame with.
const COARSE_COMPONENTS: usize = 24;

/// The yardsticks for one pass's mixtures.
pub struct Background {
    /// What log-likelihood ratios are taken against.
    pub(crate) coarse: DiagGmm,
    /// The model's [lenience](senone_model::Settings::lenience), which is added to the coarse mixture's scores for that.
    pub(crate) lenience: f32,
    /// A Gaussian for each pdf. It says how well some state could fit a frame, whatever was said, and is needed only
    /// where a transcript is in doubt.
    fine: OnceLock<(DiagGmm, Option<Quantiser>)>,
}

impl Background {
    /// For `mixtures`, by pdf.
    pub fn new(mixtures: &[DiagGmm], transition_model: &TransitionModel) -> Self {
        Self {
            coarse: sample_mixture(mixtures, transition_model, COARSE_COMPONENTS),
            lenience: 0.0,
            fine: OnceLock::new(),
        }
    }

    /// The same for a model of some [`lenience`](senone_model::Settings::lenience).
    pub fn with_lenience(self, lenience: f32) -> Self {
        Self { lenience, ..self }
    }

    /// What the fine mixture gains at each of `frames`. `mixtures` are those that this was made for.
    pub(crate) fn fine_gains(&self, mixtures: &[DiagGmm], frames: Frames<'_>) -> Vec<f32> {
        let (fine, quantiser) = self.fine.get_or_init(|| {
            let fine = merged(mixtures).unwrap_or_else(|| self.coarse.clone());
            let quantiser = Quantiser::new([&fine].into_iter());
            (fine, quantiser)
        });
        let Some(quantiser) = quantiser else { return self.gains(fine, frames) };
        let mut quantised = vec![Lane::default(); quantiser.lanes()];
        self.gains_by(frames, |block| {
            quantiser.quantise(block, &mut quantised);
            fine.score_quantised(quantiser, &quantised).unwrap_or_else(|| fine.score_block(block))
        })
    }

    /// By how many nats `mixture` explains each of `frames` better than the coarse one does.
    pub(crate) fn gains(&self, mixture: &DiagGmm, frames: Frames<'_>) -> Vec<f32> {
        self.gains_by(frames, |block| mixture.score_block(block))
    }

    fn gains_by(&self, frames: Frames<'_>, mut score: impl FnMut(&[Lane]) -> Lane) -> Vec<f32> {
        let mut blocks = Vec::<Lane>::new();
        frames.to_blocks(&mut blocks);
        let gains = |block: &[Lane]| {
            let (own, coarse) = (score(block), self.coarse.score_block(block));
            std::array::from_fn::<_, LANES, _>(|lane| own.0[lane] - coarse.0[lane])
        };
        blocks.chunks_exact(frames.dim()).flat_map(gains).take(frames.len()).collect()
    }
}

/// The mean and the variances of all that a mixture emits.
pub fn mean_and_variance(gmm: &DiagGmm) -> (Vec<f32>, Vec<f32>) {
    let components = || gmm.weights().iter().zip(gmm.means().iter_rows().zip(gmm.variances().iter_rows()));
    let (mut mean, mut variance) = (vec![0.0; gmm.dim()], vec![0.0; gmm.dim()]);
    for (weight, (own, _)) in components() {
        mean.iter_mut().zip(own).for_each(|(sum, value)| *sum += weight * value);
    }
    for (weight, (own, spread)) in components() {
        for (((sum, mean), own), spread) in variance.iter_mut().zip(&mean).zip(own).zip(spread) {
            *sum += weight * (spread + (own - mean).powi(2));
        }
    }
    (mean, variance)
}

/// A mixture with one Gaussian in place of each of `mixtures`.
fn merged(mixtures: &[DiagGmm]) -> Option<DiagGmm> {
    let (means, variances): (Vec<_>, Vec<_>) = mixtures.iter().map(mean_and_variance).unzip();
    let weights = vec![1.0 / means.len() as f32; means.len()];
    DiagGmm::new(&weights, Matrix::from_rows(&means).ok()?.view(), Matrix::from_rows(&variances).ok()?.view()).ok()
}
