//! An HMM of any family, applied to frames in memory.

use crate::error::check_size;
use crate::{
    ColumnEmission, Design, Distribution, EmissionKind, Error, Family, MAX_OUTPUT_VALUES, Multinomial, Parameters,
    Result,
};
use gmm::GaussianEmission;
use hmm_core::rand::{Rng, SeedableRng, rngs::Xoshiro256PlusPlus};
use hmm_core::{BestPaths, Chain, Discrete, Draw, Emission, Filtered, Hmm, HmmError, Posteriors, Sequences};
use semitied::SemiTiedEmission;
use std::borrow::Cow;

/// An HMM with any of the emission models that a table can have.
///
/// ```
/// use hmm_tables::{AnyHmm, Design, Family, Parameters, Recipe, Sequences};
/// use std::ops::ControlFlow;
///
/// let counts = [1.0, 0.0, 2.0, f64::NAN, 1.0, 14.0, 11.0, 12.0, 16.0, 0.0, 1.0];
/// let frames = Sequences::of_values(&counts);
/// let (given, recipe) = (Parameters::default(), Recipe::default());
/// let go_on = &mut |_: &[f64]| ControlFlow::Continue(());
/// let fit = AnyHmm::fit(&frames, &Family::Poisson, &Design::new(2), &given, &recipe, go_on)?;
/// assert_eq!(fit.model.viterbi(&frames)?.states, [0, 0, 0, 0, 0, 1, 1, 1, 1, 0, 0]);
/// # Ok::<(), hmm_tables::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum AnyHmm {
    /// Of symbols, with their names.
    Discrete(Hmm<Discrete>, Vec<String>),
    /// Of numbers, with diagonal, full, tied or spherical covariances.
    Gaussian(Box<Hmm<GaussianEmission>>),
    /// Of numbers, with rotated or semi-tied covariances.
    SemiTied(Box<Hmm<SemiTiedEmission>>),
    /// Of independent columns, with the names of each column's symbols if it has any.
    Columns(Box<Hmm<ColumnEmission>>, Vec<Vec<String>>),
    /// Of counts that share a row's trials.
    Multinomial(Box<Hmm<Multinomial>>),
}

/// Sequences for an [`AnyHmm`], in either form. Each is converted if the model takes the other.
#[derive(Clone, Copy, Debug)]
pub enum Observations<'a> {
    /// NaN is missing.
    Numbers(&'a Sequences<'a, f64>),
    /// [`Discrete::MISSING`] is missing.
    Symbols(&'a Sequences<'a, u32>),
}

impl<'a> From<&'a Sequences<'a, f64>> for Observations<'a> {
    fn from(sequences: &'a Sequences<'a, f64>) -> Self {
        Self::Numbers(sequences)
    }
}

impl<'a> From<&'a Sequences<'a, u32>> for Observations<'a> {
    fn from(sequences: &'a Sequences<'a, u32>) -> Self {
        Self::Symbols(sequences)
    }
}

pub(crate) fn symbol_as_number(symbol: &u32) -> f64 {
    if *symbol == Discrete::MISSING { f64::NAN } else { f64::from(*symbol) }
}

/// Refuses the first frame that `check` finds fault with.
pub(crate) fn check_frames<T: Copy>(
    sequences: &Sequences<T>,
    check: impl Fn(&[T]) -> Result<(), String>,
) -> Result<(), HmmError> {
    for (row, values) in sequences.checked_frames()?.iter_rows().enumerate() {
        if let Err(problem) = check(values) {
            let (sequence, frame) = sequences.locate(row);
            return Err(HmmError::Frame { sequence, frame, problem });
        }
    }
    Ok(())
}

impl<'a> Observations<'a> {
    pub(crate) fn numbers(self) -> Cow<'a, Sequences<'a, f64>> {
        match self {
            Self::Numbers(numbers) => Cow::Borrowed(numbers),
            Self::Symbols(symbols) => Cow::Owned(symbols.map(symbol_as_number)),
        }
    }

    pub(crate) fn symbols(self) -> Result<Cow<'a, Sequences<'a, u32>>> {
        let numbers = match self {
            Self::Symbols(symbols) => return Ok(Cow::Borrowed(symbols)),
            Self::Numbers(numbers) => numbers,
        };
        let symbol = |value: &f64| if value.is_nan() { Discrete::MISSING } else { *value as u32 };
        check_frames(numbers, |frame| {
            match frame.iter().find(|value| !value.is_nan() && symbol_as_number(&symbol(value)) != **value) {
                Some(value) => Err(format!("{value:?} is not a symbol: a whole number, 0 or more")),
                None => Ok(()),
            }
        })?;
        Ok(Cow::Owned(numbers.map(symbol)))
    }
}

/// Evaluates `$body` with the HMM of any variant and, if they are named, the observations in the form that it takes.
macro_rules! with_hmm {
    ($any:expr, $hmm:ident $(, $frames:ident)? => $body:expr) => {
        match $any {
            AnyHmm::Discrete($hmm, _) => {
                $(let $frames = $frames.symbols()?;)?
                $body
            }
            AnyHmm::Gaussian($hmm) => {
                $(let $frames = $frames.numbers();)?
                $body
            }
            AnyHmm::SemiTied($hmm) => {
                $(let $frames = $frames.numbers();)?
                $body
            }
            AnyHmm::Columns($hmm, _) => {
                $(let $frames = $frames.numbers();)?
                $body
            }
            AnyHmm::Multinomial($hmm) => {
                $(let $frames = $frames.numbers();)?
                $body
            }
        }
    };
}

fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|symbol| symbol.to_string()).collect()
}

impl From<Hmm<Discrete>> for AnyHmm {
    fn from(hmm: Hmm<Discrete>) -> Self {
        let symbols = numbered(hmm.emission().num_symbols());
        Self::Discrete(hmm, symbols)
    }
}

impl From<Hmm<ColumnEmission>> for AnyHmm {
    fn from(hmm: Hmm<ColumnEmission>) -> Self {
        let symbols =
            |own: &Distribution| if let Distribution::Discrete(all) = own { numbered(all.len()) } else { vec![] };
        let alphabets = hmm.emission().states().take(1).flatten().map(symbols).collect();
        Self::Columns(hmm.into(), alphabets)
    }
}

impl From<Hmm<GaussianEmission>> for AnyHmm {
    fn from(hmm: Hmm<GaussianEmission>) -> Self {
        Self::Gaussian(hmm.into())
    }
}

impl From<Hmm<SemiTiedEmission>> for AnyHmm {
    fn from(hmm: Hmm<SemiTiedEmission>) -> Self {
        Self::SemiTied(hmm.into())
    }
}

impl From<Hmm<Multinomial>> for AnyHmm {
    fn from(hmm: Hmm<Multinomial>) -> Self {
        Self::Multinomial(hmm.into())
    }
}

fn as_numbers<T: Copy + Into<f64>>(Draw { states, frames }: Draw<T>) -> Draw<f64> {
    Draw { states, frames: frames.map(Into::into) }
}

impl AnyHmm {
    /// A model with these parameters, all of which must be given. Rotated and semi-tied covariances are taken as the
    /// full ones that they amount to.
    pub fn new(family: &Family, design: &Design, parameters: &Parameters) -> Result<Self> {
        let chain = parameters.chain(design)?;
        let states = design.states;
        Ok(match family {
            Family::Gaussian => Hmm::new(chain, parameters.gaussians(design)?)?.into(),
            Family::Discrete(symbols) => Hmm::new(chain, parameters.discrete(states, *symbols)?)?.into(),
            Family::Multinomial => Hmm::new(chain, Multinomial::new(parameters.discrete(states, None)?, 1))?.into(),
            Family::Poisson => Hmm::new(chain, parameters.poisson(states)?)?.into(),
            Family::Columns(_) => {
                return Err(Error::Options("columns of several kinds need their distributions".into()));
            }
        })
    }

    /// The parameters. Of columns that are not all Poisson, they hold only the chain's.
    pub fn parameters(&self) -> Parameters {
        let table = |symbols: &Discrete| Parameters {
            probabilities: Some(symbols.probabilities().as_slice().to_vec()),
            ..Parameters::default()
        };
        let emission = match self {
            Self::Discrete(hmm, _) => table(hmm.emission()),
            Self::Multinomial(hmm) => table(hmm.emission().outcomes()),
            Self::Gaussian(hmm) => Parameters::of_gaussians(hmm.emission()),
            Self::SemiTied(hmm) => Parameters::of_gaussians(hmm.emission().gaussians()),
            Self::Columns(hmm, _) => {
                let rate = |own: &Distribution| (own.kind() == EmissionKind::Poisson).then(|| own.mean());
                Parameters { rates: hmm.emission().states().flatten().map(rate).collect(), ..Parameters::default() }
            }
        };
        let start = Some(self.chain().start().to_vec());
        Parameters { start, transitions: Some(self.chain().transitions().as_slice().to_vec()), ..emission }
    }

    /// The start and transition probabilities.
    pub fn chain(&self) -> &Chain {
        with_hmm!(self, hmm => hmm.chain())
    }

    /// The values in a frame.
    pub fn dim(&self) -> usize {
        with_hmm!(self, hmm => hmm.emission().dim())
    }

    /// The kind of each column.
    pub fn kinds(&self) -> Vec<EmissionKind> {
        let kind = match self {
            Self::Columns(hmm, _) => return hmm.emission().kinds(),
            Self::Discrete(..) => EmissionKind::Discrete,
            Self::Gaussian(_) | Self::SemiTied(_) => EmissionKind::Gaussian,
            Self::Multinomial(_) => EmissionKind::Multinomial,
        };
        vec![kind; self.dim()]
    }

    /// The names of each column's symbols, or nothing if it is of a family that has none.
    pub(crate) fn alphabets(&self) -> &[Vec<String>] {
        match self {
            Self::Discrete(_, symbols) => std::slice::from_ref(symbols),
            Self::Columns(_, alphabets) => alphabets,
            _ => &[],
        }
    }

    /// The same model, with the symbols of each column named.
    pub(crate) fn with_alphabets(self, alphabets: &[Vec<String>]) -> Self {
        match self {
            Self::Discrete(hmm, _) => Self::Discrete(hmm, alphabets.concat()),
            Self::Columns(hmm, _) if !alphabets.is_empty() => Self::Columns(hmm, alphabets.to_vec()),
            other => other,
        }
    }

    /// ln P(frames) of each sequence.
    pub fn log_likelihoods<'a>(&self, frames: impl Into<Observations<'a>>) -> Result<Vec<f64>> {
        let frames = frames.into();
        Ok(with_hmm!(self, hmm, frames => hmm.log_likelihoods(&frames)?))
    }

    /// The likeliest path through each sequence.
    pub fn viterbi<'a>(&self, frames: impl Into<Observations<'a>>) -> Result<BestPaths> {
        let frames = frames.into();
        Ok(with_hmm!(self, hmm, frames => hmm.viterbi(&frames)?))
    }

    /// The likeliest state of each frame on its own.
    pub fn posterior_decode<'a>(&self, frames: impl Into<Observations<'a>>) -> Result<Vec<u32>> {
        let frames = frames.into();
        Ok(with_hmm!(self, hmm, frames => hmm.posterior_decode(&frames)?))
    }

    /// The probability of each state at each frame.
    pub fn posteriors<'a>(&self, frames: impl Into<Observations<'a>>) -> Result<Posteriors> {
        let frames = frames.into();
        with_hmm!(self, hmm, frames => {
            self.check_posteriors(frames.frames().rows())?;
            Ok(hmm.posteriors(&frames)?)
        })
    }

    /// The probability of each state at each frame, given no later frame.
    pub fn filter<'a>(&self, frames: impl Into<Observations<'a>>) -> Result<Filtered> {
        let frames = frames.into();
        with_hmm!(self, hmm, frames => {
            self.check_posteriors(frames.frames().rows())?;
            Ok(hmm.filtered(&frames)?)
        })
    }

    fn check_posteriors(&self, frames: usize) -> Result<()> {
        check_size(&[frames, self.chain().num_states()], MAX_OUTPUT_VALUES, "posteriors", "divide the data")
    }

    /// Draws a sequence, from `first_state` if one is given. Only a multinomial model heeds `trials`.
    pub fn sample(&self, length: usize, first_state: Option<usize>, trials: u64, seed: u64) -> Result<Draw<f64>> {
        check_size(&[length, self.dim()], MAX_OUTPUT_VALUES, "values", "draw fewer at a time")?;
        let mut chain = self.chain().clone();
        if let Some(first) = first_state {
            let states = chain.num_states();
            if first >= states {
                return Err(Error::Options(format!("there is no state {first}; they run from 0 to {}", states - 1)));
            }
            chain =
                Chain::new((0..states).map(|state| f64::from(state == first)).collect(), chain.transitions().clone())?;
        }
        let model: Self = match self {
            Self::Multinomial(hmm) => {
                Hmm::new(chain, Multinomial::new(hmm.emission().outcomes().clone(), trials))?.into()
            }
            other => with_hmm!(other, hmm => Hmm::new(chain, hmm.emission().clone())?.into()),
        };
        Ok(model.draw(length, &mut Xoshiro256PlusPlus::seed_from_u64(seed)))
    }

    /// Draws a sequence as the model stands.
    pub(crate) fn draw(&self, length: usize, rng: &mut dyn Rng) -> Draw<f64> {
        with_hmm!(self, hmm => as_numbers(hmm.sample(length, rng)))
    }
}
