//! Semi-tied and rotated mixtures as the emissions of a hidden Markov model.

use super::parameters::weights_and_means;
use super::training::ComponentStats;
use super::{SemiTiedCovariances, Sharing, Structure};
use crate::TransformError;
use gmm::{EmissionStats, GaussianEmission, GaussianPrior, UpdateOptions};
use hmm_core::{Emission, Sample};
use primitives::blocks::{LANES, Lane};
use primitives::{Matrix, MatrixView};
use serde::{Deserialize, Serialize};

/// A Gaussian, or a mixture of them, for each state of an [`hmm_core::Hmm`], with semi-tied covariances.
///
/// A NaN in a frame is a missing cell, and is marginalised. Classes are of components, so the components of one
/// state may be in different classes, except with [`Sharing::Rotation`].
///
/// ```
/// use semitied::gmm::{CovarianceKind, EmissionOptions, GaussianEmission};
/// use semitied::hmm_core::{Chain, FitOptions, Hmm, Sequences};
/// use semitied::{Matrix, SemiTiedEmission, Sharing};
///
/// let wave = |t: usize, d: usize| (t as f64).sin() + 0.3 * (t as f64 * (2.3 + d as f64)).sin();
/// let frames = Matrix::from_fn(400, 2, |t, d| wave(t, d) + 9.0 * (t / 50 % 2 * d) as f64);
/// let options = EmissionOptions { covariance: CovarianceKind::Full, ..EmissionOptions::default() };
/// let start = GaussianEmission::from_frames(&frames, 2, &options)?;
/// let emission = SemiTiedEmission::from_gaussians(&start, &Sharing::Classes(1).into())?;
/// let fit = Hmm::new(Chain::ergodic(2)?, emission)?.fit(&Sequences::one(&frames), &FitOptions::default())?;
/// assert_eq!(fit.model.emission().covariances().transforms().len(), 1);
/// # Ok::<(), semitied::TransformError>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Plain", into = "Plain")]
pub struct SemiTiedEmission {
    full: GaussianEmission,
    covariances: SemiTiedCovariances,
    structure: Structure,
    /// M steps since training began.
    steps: usize,
}

impl PartialEq for SemiTiedEmission {
    fn eq(&self, other: &Self) -> bool {
        (&self.full, &self.covariances, &self.structure) == (&other.full, &other.covariances, &other.structure)
    }
}

#[derive(Serialize, Deserialize)]
struct Plain {
    states: Vec<(Vec<f64>, Matrix<f64>)>,
    covariances: SemiTiedCovariances,
    structure: Structure,
    #[serde(default)]
    update: UpdateOptions,
}

impl TryFrom<Plain> for SemiTiedEmission {
    type Error = TransformError;

    fn try_from(plain: Plain) -> Result<Self, TransformError> {
        Self::new(plain.states, plain.covariances, plain.structure)?.with_update(plain.update)
    }
}

impl From<SemiTiedEmission> for Plain {
    fn from(SemiTiedEmission { full, covariances, structure, .. }: SemiTiedEmission) -> Self {
        Self {
            states: full.states().iter().map(weights_and_means).collect(),
            covariances,
            structure,
            update: *full.update(),
        }
    }
}

impl SemiTiedEmission {
    /// Takes for each state its weights and a row of means for each weight, in the units of the frames.
    /// `structure` says how training re-estimates the covariances.
    pub fn new(
        states: Vec<(Vec<f64>, Matrix<f64>)>,
        covariances: SemiTiedCovariances,
        structure: Structure,
    ) -> Result<Self, TransformError> {
        let full = GaussianEmission::new(&covariances.mixtures(states, &structure)?)?;
        Ok(Self { full, covariances, structure, steps: 0 })
    }

    /// The weights, means and update options of `gaussians`, with the semi-tied covariances that are closest to
    /// their own. Those may be of any kind, but full ones make the best start.
    pub fn from_gaussians(gaussians: &GaussianEmission, structure: &Structure) -> Result<Self, TransformError> {
        let states = gaussians.states();
        let covariances = SemiTiedCovariances::start(&ComponentStats::of_model(&states), structure)?;
        Self::new(states.iter().map(weights_and_means).collect(), covariances, structure.clone())?
            .with_update(*gaussians.update())
    }

    /// The same densities, to be trained with other floors, smoothing or fixed parameters.
    pub fn with_update(self, update: UpdateOptions) -> Result<Self, TransformError> {
        Ok(Self { full: self.full.with_update(update)?, ..self })
    }

    /// The same densities, to be trained with a prior on the full covariances that the semi-tied ones are fitted to.
    pub fn with_prior(self, prior: GaussianPrior) -> Result<Self, TransformError> {
        Ok(Self { full: self.full.with_prior(prior)?, ..self })
    }

    /// The same densities with their covariances written out. The weights and means are read from here.
    pub fn gaussians(&self) -> &GaussianEmission {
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

    /// The parameters as rounded text.
    pub fn summary(&self) -> String {
        self.full.summary() + &self.covariances.summary()
    }
}

impl Emission for SemiTiedEmission {
    type Value = f64;
    type Chunk = <GaussianEmission as Emission>::Chunk;
    type Stats = EmissionStats;

    fn num_states(&self) -> usize {
        self.full.num_states()
    }

    fn dim(&self) -> usize {
        self.full.dim()
    }

    fn num_parameters(&self) -> usize {
        let held = self.full.update().fixed.covariances;
        self.full.num_parameters() - if held { 0 } else { self.covariances.parameters_saved(&self.structure) }
    }

    fn summary(&self) -> String {
        Self::summary(self)
    }

    #[inline]
    fn check(&self, frame: &[f64]) -> Result<(), String> {
        self.full.check(frame)
    }

    fn log_likelihoods(&self, frame: &[f64], out: &mut [f64]) {
        self.full.log_likelihoods(frame, out);
    }

    fn prepare(&self, frames: MatrixView<'_, f64>) -> Self {
        Self { full: self.full.prepare(frames), steps: 0, ..self.clone() }
    }

    fn prepare_like(&self, first: &Self, frames: MatrixView<'_, f64>) -> Self {
        Self { full: self.full.prepare_like(&first.full, frames), steps: 0, ..self.clone() }
    }

    fn pack(&self, frames: &[&[f64]]) -> Self::Chunk {
        self.full.pack(frames)
    }

    fn score(&self, chunk: &Self::Chunk, out: &mut [Lane]) {
        self.full.score(chunk, out);
    }

    fn offset(&self, chunk: &Self::Chunk, block: usize) -> [f64; LANES] {
        self.full.offset(chunk, block)
    }

    fn new_stats(&self) -> EmissionStats {
        self.full.new_stats()
    }

    fn accumulate(&self, chunk: &Self::Chunk, posteriors: &[Lane], stats: &mut EmissionStats) {
        self.full.accumulate(chunk, posteriors, stats);
    }

    fn merge(&self, stats: &mut EmissionStats, other: &EmissionStats) {
        self.full.merge(stats, other);
    }

    fn reestimate(&self, stats: &EmissionStats, notes: &mut Vec<String>) -> Self {
        if self.full.update().fixed.covariances {
            return Self { full: self.full.reestimate(stats, notes), ..self.clone() };
        }
        let rotates = self.structure.sharing == Sharing::Rotation;
        let mut means = rotates
            .then(|| ComponentStats::of_model(&self.full.reestimate(stats, &mut Vec::new()).states()).means)
            .flatten();
        let mut outcome = Ok(self.covariances.clone());
        let full = self.full.reestimate_with(stats, notes, &mut |counts, full| {
            let states = self.num_states();
            let counts = counts.to_vec();
            let covariances = full.to_vec();
            let stats = ComponentStats { states, counts, means: means.take(), covariances };
            outcome = self.covariances.update(&stats, &self.structure, self.steps);
            full.clone_from_slice(&outcome.as_ref().unwrap_or(&self.covariances).to_full());
        });
        match (full.map_err(TransformError::from), outcome) {
            (Ok(full), Ok(covariances)) => {
                Self { full, covariances, structure: self.structure.clone(), steps: self.steps + 1 }
            }
            (Err(error), _) | (_, Err(error)) => {
                notes.push(format!("The emissions were kept as they were, because {error}."));
                self.clone()
            }
        }
    }

    fn collapse(&self) -> f64 {
        self.full.collapse()
    }
}

impl Sample for SemiTiedEmission {
    fn sample(&self, state: usize, rng: &mut dyn rand::Rng, out: &mut Vec<f64>) {
        self.full.sample(state, rng, out);
    }
}
