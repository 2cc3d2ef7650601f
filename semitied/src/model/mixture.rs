//! A semi-tied mixture.

use super::parameters::weights_and_means;
use super::training::ComponentStats;
use super::{SemiTiedCovariances, Sharing, Structure};
use crate::TransformError;
use gmm::{CovarianceKind, FitOptions, Frames, Mixture};
use primitives::Matrix;
use serde::{Deserialize, Serialize};

/// EM steps with full covariances before the first classes are chosen: k-means alone shows the shapes poorly.
const WARM_UP: usize = 10;

/// A Gaussian mixture whose components are diagonal after the transform of their class:
/// p(x) = Σₘ wₘ |det A| N(Ax; Aμₘ, diag σ²ₘ).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Plain", into = "Plain")]
pub struct SemiTiedMixture {
    full: Mixture,
    covariances: SemiTiedCovariances,
    structure: Structure,
}

#[derive(Serialize, Deserialize)]
struct Plain {
    weights: Vec<f64>,
    means: Matrix<f64>,
    covariances: SemiTiedCovariances,
    structure: Structure,
}

impl TryFrom<Plain> for SemiTiedMixture {
    type Error = TransformError;

    fn try_from(plain: Plain) -> Result<Self, TransformError> {
        Self::new(plain.weights, plain.means, plain.covariances, plain.structure)
    }
}

impl From<SemiTiedMixture> for Plain {
    fn from(SemiTiedMixture { full, covariances, structure }: SemiTiedMixture) -> Self {
        let (weights, means) = weights_and_means(&full);
        Self { weights, means, covariances, structure }
    }
}

/// A fitted semi-tied mixture, and how the fit went. Its history is of the semi-tied EM steps, and never falls.
pub type SemiTiedFit = gmm::Fit<SemiTiedMixture>;

impl SemiTiedMixture {
    /// Takes weights that sum to one and a row of means for each, in the units of the frames.
    /// `structure` says how [`refine`](Self::refine) re-estimates the covariances.
    pub fn new(
        weights: Vec<f64>,
        means: Matrix<f64>,
        covariances: SemiTiedCovariances,
        structure: Structure,
    ) -> Result<Self, TransformError> {
        let full = covariances.mixtures(vec![(weights, means)], &structure)?.remove(0);
        Ok(Self { full, covariances, structure })
    }

    /// The weights and means of `mixture`, with the semi-tied covariances that are closest to its own.
    pub fn from_mixture(mixture: &Mixture, structure: &Structure) -> Result<Self, TransformError> {
        let covariances =
            SemiTiedCovariances::start(&ComponentStats::of_model(std::slice::from_ref(mixture)), structure)?;
        let (weights, means) = weights_and_means(mixture);
        Self::new(weights, means, covariances, structure.clone())
    }

    /// Fits a mixture of `components` Gaussians to the frames. It starts from a few steps with full covariances,
    /// the best of `options.restarts`; `options.covariance` plays no part.
    pub fn fit<'a>(
        frames: impl Into<Frames<'a>>,
        components: usize,
        structure: &Structure,
        options: &FitOptions,
    ) -> Result<SemiTiedFit, TransformError> {
        let frames = frames.into();
        let warm_up = FitOptions { covariance: CovarianceKind::Full, max_iterations: WARM_UP, ..*options };
        Self::from_mixture(&Mixture::fit(frames, components, &warm_up)?.model, structure)?.refine(frames, options)
    }

    /// Runs EM from this mixture.
    pub fn refine<'a>(
        &self,
        frames: impl Into<Frames<'a>>,
        options: &FitOptions,
    ) -> Result<SemiTiedFit, TransformError> {
        self.refine_frames(frames.into(), *options)
    }

    fn refine_frames(&self, frames: Frames<'_>, mut options: FitOptions) -> Result<SemiTiedFit, TransformError> {
        let mut model = self.clone();
        let mut history = Vec::new();
        let held = options.update.fixed.covariances;
        if self.structure.sharing == Sharing::Rotation && !held && options.max_iterations > 0 {
            // A mixture is one state, so its rotation is that of all the frames, and the first step settles it.
            let step = self.full.refine(frames, &FitOptions { max_iterations: 1, ..options })?;
            let (weights, means) = weights_and_means(&step.model);
            let covariances = self.covariances.update(&ComponentStats::of_model(&[step.model]), &self.structure, 0)?;
            model = Self::new(weights, means, covariances, model.structure)?;
            history = step.history;
            options.max_iterations -= 1;
        }
        let mut covariances = model.covariances;
        let mut steps = 0..;
        let fit = model.full.refine_with(frames, &options, &mut |counts, full| {
            let stats = ComponentStats { states: 1, counts: counts.to_vec(), means: None, covariances: full.to_vec() };
            // Covariances that cannot be updated stay, which still makes a step of generalised EM.
            let step = steps.next().filter(|_| !held);
            if let Some(new) = step.and_then(|step| covariances.update(&stats, &self.structure, step).ok()) {
                covariances = new;
            }
            full.clone_from_slice(&covariances.to_full());
        })?;
        history.extend(fit.history);
        Ok(SemiTiedFit {
            model: Self { full: fit.model, covariances, structure: model.structure },
            log_likelihood: fit.log_likelihood,
            history,
            converged: fit.converged,
            notes: fit.notes,
        })
    }

    /// The same density with its covariances written out: the way to score, classify and sample, and to read the
    /// weights and means. Its count of parameters, AIC and BIC are those of full covariances, not of these.
    pub fn mixture(&self) -> &Mixture {
        &self.full
    }

    /// The transforms, classes and variances.
    pub fn covariances(&self) -> &SemiTiedCovariances {
        &self.covariances
    }

    /// How training re-estimates them.
    pub fn structure(&self) -> &Structure {
        &self.structure
    }

    /// The number of free parameters, for AIC and BIC.
    pub fn num_parameters(&self) -> usize {
        self.full.num_parameters() - self.covariances.parameters_saved(&self.structure)
    }

    /// The parameters as rounded text.
    pub fn summary(&self) -> String {
        self.full.summary() + &self.covariances.summary()
    }
}
