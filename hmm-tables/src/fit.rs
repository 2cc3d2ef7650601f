//! Choosing a starting model from options, and training it.

use crate::dataset::Values;
use crate::delimited::Words;
use crate::error::check_size;
use crate::notes::Setting;
use crate::{AnyHmm, Dataset, Error, MAX_PARAMETERS, Model, Result};
use gmm::{CovarianceKind, EmissionOptions, GaussianEmission, GmmError, UpdateOptions};
use hmm_core::rand::{Rng, RngExt};
use hmm_core::{Chain, Discrete, Emission, Fit, FitOptions, Hmm, HmmError, best_of};
use primitives::Matrix;
use semitied::{SemiTiedEmission, Sharing};
use serde::{Deserialize, Serialize};

/// A left-to-right state starts with its own counts and a random share, in this range, of an average state's. That keeps
/// every symbol possible in every state, and makes restarts differ.
const SMOOTHING_SHARE: std::ops::Range<f64> = 0.1..0.5;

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

/// Which transitions are possible.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topology {
    /// All.
    #[default]
    Ergodic,
    /// From state 0 onwards, by at most this many states at a time.
    LeftToRight(usize),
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
    /// Starts to train, of which the likeliest result is kept. Default: 1.
    pub restarts: usize,
    /// The seed of the starts. Default: 0.
    pub seed: u64,
}

impl Design {
    /// The defaults, with this many states.
    pub fn new(states: usize) -> Self {
        Self {
            states,
            topology: Topology::default(),
            mixtures: 1,
            covariance: Covariance::default(),
            classes: 1,
            restarts: 1,
            seed: 0,
        }
    }
}

/// Where training starts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Start {
    /// From the data: clusters for an ergodic model, and equal parts of each sequence for a left-to-right one.
    New(Design),
    /// From a model, whose structure and names are kept.
    From(Box<Model>),
}

impl Start {
    /// A new model of the default design.
    pub fn states(states: usize) -> Self {
        Self::New(Design::new(states))
    }
}

/// How to train.
///
/// Set the fields that you need and end with `..Default::default()`, since later versions may add more.
#[derive(Clone, Debug, Default)]
pub struct Recipe {
    /// The method, when to stop and what to hold fixed. Its pseudo-count is added to symbols too.
    pub training: FitOptions,
    /// The floors of Gaussians, and which of their parameters to hold fixed.
    pub gaussians: UpdateOptions,
}

/// The state of each frame if each sequence spent equal time in each.
fn equal_parts(data: &Dataset, states: usize) -> Vec<usize> {
    data.lengths.iter().flat_map(|&length| (0..length).map(move |frame| frame * states / length)).collect()
}

fn new_discrete(words: &Words, labels: Option<&[usize]>, states: usize, rng: &mut dyn Rng) -> Result<Discrete> {
    let symbols = words.distinct.len();
    check_size(&[states, symbols], MAX_PARAMETERS, "probabilities", "use fewer states or symbols")?;
    let observed = || words.codes.iter().enumerate().filter(|(_, code)| **code != Words::EMPTY);
    let mut totals = vec![0.0; symbols];
    for (_, &code) in observed() {
        totals[code as usize] += 1.0;
    }
    let Some(labels) = labels else { return Ok(Discrete::random(states, &totals, rng)?) };
    let mut table =
        Matrix::from_fn(states, symbols, |_, k| totals[k] * rng.random_range(SMOOTHING_SHARE) / states as f64);
    for (frame, &code) in observed() {
        table[(labels[frame], code as usize)] += 1.0;
    }
    for row in table.iter_rows_mut() {
        let sum: f64 = row.iter().sum();
        for count in row {
            *count /= sum;
        }
    }
    Ok(Discrete::new(table)?)
}

fn new_gaussians(
    data: &Dataset,
    frames: &Matrix<f64>,
    labels: Option<&[usize]>,
    design: &Design,
    seed: u64,
) -> Result<GaussianEmission> {
    let (covariance, spread) = match design.covariance {
        Covariance::Diagonal => (CovarianceKind::Diagonal, 2),
        Covariance::Spherical => (CovarianceKind::Spherical, 2),
        Covariance::Tied => (CovarianceKind::Tied, frames.cols()),
        Covariance::Full | Covariance::Rotation | Covariance::Semitied => (CovarianceKind::Full, frames.cols()),
    };
    let sizes = [design.states, design.mixtures, frames.cols(), spread];
    check_size(&sizes, MAX_PARAMETERS, "parameters", "use fewer states, mixtures or columns")?;
    let options = EmissionOptions { components: design.mixtures, covariance, seed, ..EmissionOptions::default() };
    let gaussians = match labels {
        Some(labels) => GaussianEmission::from_labels(frames.view(), labels, design.states, &options),
        None => GaussianEmission::from_frames(frames.view(), design.states, &options),
    };
    gaussians.map_err(|error| match error {
        GmmError::Cell { frame: row, value, .. } => {
            let (sequence, frame) = data.sequences(frames).locate(row);
            data.explain(HmmError::Frame { sequence, frame, problem: format!("{value:e} is too large to model") })
        }
        other => other.into(),
    })
}

fn new_hmm(data: &Dataset, design: &Design, rng: &mut dyn Rng) -> Result<AnyHmm> {
    let (chain, labels) = match design.topology {
        Topology::Ergodic => (Chain::ergodic(design.states)?, None),
        Topology::LeftToRight(jump) => {
            (Chain::left_to_right(design.states, jump)?, Some(equal_parts(data, design.states)))
        }
    };
    let frames = match &data.values {
        Values::Numbers(frames) => frames,
        Values::Symbols(_) if design.mixtures > 1 || design.covariance != Covariance::default() => {
            return Err(Error::Options(
                "mixtures and forms of covariance are for numbers, and the data is symbols".into(),
            ));
        }
        Values::Symbols(words) => {
            let emission = new_discrete(words, labels.as_deref(), design.states, rng)?;
            return Ok(AnyHmm::Discrete(Hmm::new(chain, emission)?, words.distinct.clone()));
        }
    };
    let gaussians = new_gaussians(data, frames, labels.as_deref(), design, rng.random())?;
    let sharing = match design.covariance {
        Covariance::Rotation => Sharing::Rotation,
        Covariance::Semitied => Sharing::Classes(design.classes),
        _ => return Ok(AnyHmm::Gaussian(Hmm::new(chain, gaussians)?.into())),
    };
    Ok(AnyHmm::SemiTied(Hmm::new(chain, SemiTiedEmission::from_gaussians(&gaussians, &sharing.into())?)?.into()))
}

struct Trainer<'a> {
    data: &'a Dataset,
    recipe: &'a Recipe,
    tick: &'a mut dyn FnMut(),
}

impl Trainer<'_> {
    fn run<E: Emission>(&mut self, chain: &Chain, emission: E, frames: &Matrix<E::Value>) -> Result<Fit<Hmm<E>>> {
        let hmm = Hmm::new(chain.clone(), emission)?;
        let sequences = self.data.sequences(frames);
        hmm.fit_watched(&sequences, &self.recipe.training, &mut |_| (self.tick)())
            .map_err(|error| self.data.explain(error))
    }

    fn train(&mut self, start: &AnyHmm) -> Result<Fit<AnyHmm>> {
        let data = self.data;
        let Recipe { training, gaussians } = self.recipe;
        Ok(match start {
            AnyHmm::Discrete(..) if *gaussians != UpdateOptions::default() => {
                let problem = "variance floors, and fixed means, covariances or weights, are for numbers, and the data is symbols";
                return Err(Error::Options(problem.into()));
            }
            AnyHmm::Discrete(hmm, symbols) => {
                let emission = hmm.emission().clone().with_pseudo_count(training.pseudo_count)?;
                self.run(hmm.chain(), emission, &data.symbols(symbols)?)?
                    .map(|hmm| AnyHmm::Discrete(hmm, symbols.clone()))
            }
            AnyHmm::Gaussian(hmm) => {
                let emission = hmm.emission().clone();
                let frames = data.numbers(hmm.emission().dim())?;
                self.run(hmm.chain(), emission.with_update(*gaussians)?, frames)?
                    .map(|hmm| AnyHmm::Gaussian(hmm.into()))
            }
            AnyHmm::SemiTied(hmm) => {
                let emission = hmm.emission().clone();
                let frames = data.numbers(hmm.emission().dim())?;
                self.run(hmm.chain(), emission.with_update(*gaussians)?, frames)?
                    .map(|hmm| AnyHmm::SemiTied(hmm.into()))
            }
        })
    }
}

/// A new model needs something to go by in every column.
fn check_observed(data: &Dataset) -> Result<()> {
    let empty = match &data.values {
        Values::Numbers(frames) => {
            (0..frames.cols()).find(|&column| frames.iter_rows().all(|row| row[column].is_nan()))
        }
        Values::Symbols(words) => words.distinct.is_empty().then_some(0),
    };
    let Some(column) = empty else { return Ok(()) };
    let name = data.columns.get(column).map_or_else(|| (column + 1).to_string(), |name| format!("{name:?}"));
    Err(data.fault(format!("column {name} has no values; choose the others")).settled_by(Setting::Columns))
}

impl Model {
    /// Trains a model. `tick` is called after each pass over the data.
    pub fn fit(data: &Dataset, start: &Start, recipe: &Recipe, tick: &mut dyn FnMut()) -> Result<Fit<Self>> {
        let mut trainer = Trainer { data, recipe, tick };
        let (fit, names) = match start {
            Start::From(model) => (trainer.train(&model.hmm)?, model.names.clone()),
            Start::New(design) => {
                check_observed(data)?;
                let fit = best_of(design.restarts, design.seed, |rng| trainer.train(&new_hmm(data, design, rng)?))?;
                (fit, vec![None; design.states])
            }
        };
        let (columns, sequence_column) = match start {
            Start::From(model) if data.columns.is_empty() => (model.columns.clone(), model.sequence_column.clone()),
            _ => (data.columns.clone(), data.sequence_column.clone()),
        };
        Ok(fit.map(|hmm| Self { hmm, columns, sequence_column, names }))
    }
}
