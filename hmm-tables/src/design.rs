//! The shape of a model: its states, how they follow each other, and what they emit.

use gmm::{CovarianceKind, Init};
use primitives::packed;
use serde::{Deserialize, Serialize};
use std::fmt;

/// What a column holds, and so how a state models it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EmissionKind {
    /// A symbol: a word, or a number taken as a name.
    Discrete,
    /// A real number.
    Gaussian,
    /// A count.
    Poisson,
    /// 0 or 1, or one of two words.
    Bernoulli,
    /// A size or a length, which may be 0.
    Gamma,
    /// An angle in radians.
    VonMises,
    /// How many of a row's trials had this column's outcome. If one column is of this kind, all must be.
    Multinomial,
}

impl fmt::Display for EmissionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Discrete => "discrete",
            Self::Gaussian => "Gaussian",
            Self::Poisson => "Poisson",
            Self::Bernoulli => "Bernoulli",
            Self::Gamma => "gamma",
            Self::VonMises => "von Mises",
            Self::Multinomial => "multinomial",
        })
    }
}

/// What the states of a model emit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Family {
    /// Rows of real numbers, from the Gaussians that the [`Design`] describes.
    Gaussian,
    /// One symbol, counted from 0, of so many. Default: as many as have probabilities, or else up to the largest seen.
    Discrete(Option<usize>),
    /// Rows of counts, which share the row's sum among them.
    Multinomial,
    /// Rows of counts, each with a rate of its own.
    Poisson,
    /// Columns of these kinds, which are independent within a state. Symbols count from 0.
    Columns(Vec<EmissionKind>),
}

/// The form of the Gaussians' covariances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Covariance {
    /// A variance for each column.
    #[default]
    Diagonal,
    /// A matrix for each Gaussian.
    Full,
    /// One matrix for a state's Gaussians or, if states have one each, for all states.
    Tied,
    /// One variance for all columns.
    Spherical,
    /// Diagonal after a rotation of each state's own.
    Rotation,
    /// Diagonal after one of a few shared transforms.
    Semitied,
}

impl Covariance {
    /// The kind of Gaussians that hold these covariances.
    pub(crate) fn kind(self) -> CovarianceKind {
        match self {
            Self::Diagonal => CovarianceKind::Diagonal,
            Self::Spherical => CovarianceKind::Spherical,
            Self::Tied => CovarianceKind::Tied,
            Self::Full | Self::Rotation | Self::Semitied => CovarianceKind::Full,
        }
    }

    /// The values that give one covariance.
    pub(crate) fn len(self, dim: usize) -> usize {
        match self {
            Self::Spherical => 1,
            Self::Diagonal => dim,
            _ => dim * dim,
        }
    }
}

/// Which transitions are possible.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topology {
    /// All.
    #[default]
    Ergodic,
    /// From state 0 onwards, by at most this many states at a time.
    LeftToRight(usize),
    /// None that matter: each frame's state is drawn afresh. Such a plain mixture clusters rows, whatever their order.
    Mixture,
}

/// The shape of a new model.
///
/// Set the fields that you need and end with `..Design::new(states)`, since later versions may add more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Design {
    /// Hidden states.
    pub states: usize,
    /// Default: ergodic.
    pub topology: Topology,
    /// Gaussians in each state. Default: 1.
    pub mixtures: usize,
    /// Default: diagonal.
    pub covariance: Covariance,
    /// The most transforms of [`Covariance::Semitied`]. Default: 1.
    pub classes: usize,
    /// Starts to try, of which the best sound result is kept. Default: [`Design::AUTOMATIC`].
    pub restarts: usize,
    /// The seed of the starts. Default: 0.
    pub seed: u64,
    /// How Gaussians are first placed within a state, and in the first start the states too. Default: k-means++.
    pub init: Init,
}

impl Design {
    /// As many [`restarts`](Self::restarts) as the size of the data warrants: from 48 for a few thousand frames to one.
    pub const AUTOMATIC: usize = 0;

    /// The defaults, with this many states.
    pub fn new(states: usize) -> Self {
        Self {
            states,
            topology: Topology::default(),
            mixtures: 1,
            covariance: Covariance::default(),
            classes: 1,
            restarts: Self::AUTOMATIC,
            seed: 0,
            init: Init::default(),
        }
    }

    pub(crate) fn num_gaussians(&self) -> usize {
        self.states.saturating_mul(self.mixtures)
    }

    /// How many Gaussians have one covariance between them.
    pub(crate) fn num_sharing(&self) -> usize {
        match (self.covariance, self.mixtures) {
            (Covariance::Tied, 1) => self.states,
            (Covariance::Tied, mixtures) => mixtures,
            _ => 1,
        }
    }

    pub(crate) fn num_covariances(&self) -> usize {
        self.num_gaussians() / self.num_sharing().max(1)
    }

    fn count_gaussian_parameters(&self, dim: usize) -> usize {
        let gaussians = self.num_gaussians();
        let angles = packed(dim.saturating_sub(1), 0);
        let covariances = match self.covariance {
            Covariance::Diagonal => gaussians * dim,
            Covariance::Spherical => gaussians,
            Covariance::Full | Covariance::Tied => self.num_covariances() * (dim + angles),
            Covariance::Rotation => gaussians * dim + self.states * angles,
            Covariance::Semitied => gaussians * dim + gaussians.min(2 * self.classes) * angles,
        };
        gaussians.saturating_sub(self.states) + gaussians * dim + covariances
    }
}

/// The free parameters of a model with nothing held fixed and no probability of 0. `dim` counts its columns or symbols.
/// A discrete column among others counts as having two symbols, and a gamma one as having no zeros.
pub fn count_parameters(family: &Family, design: &Design, dim: usize) -> usize {
    let states = design.states;
    let chain = match design.topology {
        Topology::Ergodic => (states * states).saturating_sub(1),
        Topology::LeftToRight(jump) => (0..states).map(|ahead| ahead.min(jump)).sum(),
        Topology::Mixture => states.saturating_sub(1),
    };
    let of_column = |kind: &EmissionKind| match kind {
        EmissionKind::Gaussian | EmissionKind::Gamma | EmissionKind::VonMises => 2,
        _ => 1,
    };
    chain
        + match family {
            Family::Gaussian => design.count_gaussian_parameters(dim),
            Family::Discrete(_) | Family::Multinomial => states * dim.saturating_sub(1),
            Family::Poisson => states * dim,
            Family::Columns(kinds) => states * kinds.iter().map(of_column).sum::<usize>(),
        }
}
