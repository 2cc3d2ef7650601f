//! A Gaussian mixture for any data: building it, and asking it about frames.

use crate::error::{GmmError, check_components};
use crate::mixture::set::{Chunk, MixtureSet, Parameters};
use crate::{CovarianceKind, Covariances, Fixed, Frames, rows_of};
use primitives::Matrix;
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Frames that are packed, and given to a thread, at a time.
pub(crate) const CHUNK: usize = 1024;

/// A mixture of Gaussians, p(x) = Σₖ wₖ N(x; μₖ, Σₖ).
///
/// This is the model for any data; [`DiagGmm`](crate::DiagGmm) is the bare one for a speech trainer's inner loops.
/// Get one from [`fit`](Self::fit) or [`new`](Self::new). Methods that take frames use all of rayon's threads, and
/// fail if the frames have the wrong number of columns or a cell that is not finite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Plain", into = "Plain")]
pub struct Mixture {
    pub(crate) set: MixtureSet,
}

#[derive(Serialize, Deserialize)]
struct Plain {
    weights: Vec<f64>,
    means: Matrix<f64>,
    covariances: Covariances,
}

impl TryFrom<Plain> for Mixture {
    type Error = GmmError;

    fn try_from(plain: Plain) -> Result<Self, GmmError> {
        Self::new(plain.weights, plain.means, plain.covariances)
    }
}

impl From<Mixture> for Plain {
    fn from(mixture: Mixture) -> Self {
        let covariances = mixture.covariances();
        Self { weights: mixture.set.parameters.weights, means: mixture.set.parameters.means, covariances }
    }
}

#[expect(clippy::len_without_is_empty, reason = "a mixture is never empty")]
impl Mixture {
    /// A mixture with a row of `means` for each weight. The weights must sum to one.
    pub fn new(weights: Vec<f64>, means: Matrix<f64>, covariances: Covariances) -> Result<Self, GmmError> {
        check_components(&weights, means.view())?;
        let (kind, covars) = covariances.into_rows(weights.len(), means.cols())?;
        Ok(Self { set: MixtureSet::new(Parameters { kind, states: 1, weights, means, covars })? })
    }

    /// From parameters of one state that a set already holds.
    pub(crate) fn from_checked(parameters: Parameters) -> Self {
        Self { set: MixtureSet::new(parameters).expect("the parameters have been checked") }
    }

    /// The number of components.
    pub fn len(&self) -> usize {
        self.weights().len()
    }

    /// The number of columns in a frame.
    pub fn dim(&self) -> usize {
        self.set.parameters.dim()
    }

    /// The form of the covariances.
    pub fn kind(&self) -> CovarianceKind {
        self.set.parameters.kind
    }

    /// The weight of each component.
    pub fn weights(&self) -> &[f64] {
        &self.set.parameters.weights
    }

    /// The means, a row for each component.
    pub fn means(&self) -> &Matrix<f64> {
        &self.set.parameters.means
    }

    /// The covariances, as [`new`](Self::new) takes them.
    pub fn covariances(&self) -> Covariances {
        let covars = &self.set.parameters.covars;
        match self.kind() {
            CovarianceKind::Diagonal => Covariances::Diagonal(covars.clone()),
            CovarianceKind::Full => Covariances::Full((0..self.len()).map(|k| self.covariance(k)).collect()),
            CovarianceKind::Tied => Covariances::Tied(self.covariance(0)),
            CovarianceKind::Spherical => Covariances::Spherical(covars.iter_rows().map(|row| row[0]).collect()),
        }
    }

    /// One component's covariance as a whole matrix, whatever its kind.
    ///
    /// # Panics
    /// If there is no such component.
    pub fn covariance(&self, component: usize) -> Matrix<f64> {
        self.set.parameters.covariance(component)
    }

    /// The number of free parameters.
    pub fn num_parameters(&self) -> usize {
        self.set.parameters.num_free(Fixed::default())
    }

    /// `width` results for each frame, written a chunk at a time.
    fn apply<T: Clone + Default + Send>(
        &self,
        frames: Frames<'_>,
        width: usize,
        write: impl Fn(&Chunk, &mut [T]) + Sync,
    ) -> Result<Vec<T>, GmmError> {
        frames.check_for(self.dim())?;
        let mut results = vec![T::default(); frames.len() * width];
        let chunks = results.par_chunks_mut(CHUNK * width).enumerate();
        chunks.for_each(|(index, out)| write(&pack(&self.set, frames, index), out));
        Ok(results)
    }

    /// ln p(x) for each frame.
    #[doc(alias = "score_samples")]
    pub fn log_densities<'a>(&self, frames: impl Into<Frames<'a>>) -> Result<Vec<f64>, GmmError> {
        self.apply(frames.into(), 1, |chunk, out| self.set.log_densities(chunk, out))
    }

    /// The sum of the log-densities, each times its frame's weight.
    #[doc(alias = "score")]
    pub fn log_likelihood<'a>(&self, frames: impl Into<Frames<'a>>) -> Result<f64, GmmError> {
        let frames = frames.into();
        Ok(self.log_densities(frames)?.iter().enumerate().map(|(t, density)| frames.weight(t) * density).sum())
    }

    /// The probability of each component, a row for each frame. One under 1e-7 of the row's largest may be zero.
    #[doc(alias = "predict_proba")]
    pub fn posteriors<'a>(&self, frames: impl Into<Frames<'a>>) -> Result<Matrix<f64>, GmmError> {
        let cells = self.apply(frames.into(), self.len(), |chunk, out| self.set.posteriors(chunk, out))?;
        Ok(rows_of(self.len(), cells))
    }

    /// The most probable component of each frame.
    pub fn predict<'a>(&self, frames: impl Into<Frames<'a>>) -> Result<Vec<usize>, GmmError> {
        self.apply(frames.into(), 1, |chunk, labels| {
            let mut posteriors = vec![0.0; labels.len() * self.len()];
            self.set.posteriors(chunk, &mut posteriors);
            for (label, row) in labels.iter_mut().zip(posteriors.chunks_exact(self.len())) {
                *label = (0..row.len()).fold(0, |best, k| if row[k] > row[best] { k } else { best });
            }
        })
    }

    /// Akaike's information criterion, 2p − 2 ln L. Lower is better.
    pub fn aic<'a>(&self, frames: impl Into<Frames<'a>>) -> Result<f64, GmmError> {
        Ok(2.0 * (self.num_parameters() as f64 - self.log_likelihood(frames)?))
    }

    /// The Bayesian information criterion, p ln n − 2 ln L, where n is the frames' total weight. Lower is better.
    pub fn bic<'a>(&self, frames: impl Into<Frames<'a>>) -> Result<f64, GmmError> {
        let frames = frames.into();
        let log_likelihood = self.log_likelihood(frames)?;
        frames.check_weight()?;
        Ok(self.num_parameters() as f64 * frames.total_weight().ln() - 2.0 * log_likelihood)
    }

    /// Draws `count` frames, and returns them with the component that each came from.
    pub fn sample(&self, count: usize, seed: u64) -> (Matrix<f64>, Vec<usize>) {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut cells = Vec::with_capacity(count * self.dim());
        let labels = (0..count).map(|_| self.set.sample(0, &mut rng, &mut cells)).collect();
        (rows_of(self.dim(), cells), labels)
    }

    /// The parameters as rounded text, for people and for snapshot tests.
    pub fn summary(&self) -> String {
        let heading = format!("{} mixture: {} components, {} dimensions\n", self.kind(), self.len(), self.dim());
        heading + &self.set.parameters.summary(0)
    }
}

/// The frames of chunk `index`.
pub(crate) fn chunk_rows(frames: Frames<'_>, index: usize) -> std::ops::Range<usize> {
    index * CHUNK..frames.len().min((index + 1) * CHUNK)
}

pub(crate) fn pack(set: &MixtureSet, frames: Frames<'_>, index: usize) -> Chunk {
    let cells = frames.cells(chunk_rows(frames, index));
    let dim = frames.dim();
    set.pack(cells.len() / dim, |t| &cells[t * dim..][..dim])
}
