//! A model of a table, and applying it to one.

use crate::dataset::Values;
use crate::delimited::Words;
use crate::error::check_size;
use crate::{Dataset, EmissionKind, MAX_OUTPUT_VALUES, ReadOptions, Result};
use gmm::GaussianEmission;
use hmm_core::rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
use hmm_core::{BestPaths, Chain, Discrete, Emission, Hmm, Posteriors, Sample};
use primitives::Matrix;
use semitied::{SemiTiedEmission, Sharing};

/// The most names of columns that fit a line.
const MAX_COLUMNS_DESCRIBED: usize = 12;

/// An HMM with any of the emission models that a table can have.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum AnyHmm {
    /// Of symbols, with their names.
    Discrete(Hmm<Discrete>, Vec<String>),
    /// Of numbers, with diagonal, full, tied or spherical covariances.
    Gaussian(Box<Hmm<GaussianEmission>>),
    /// Of numbers, with rotated or semi-tied covariances.
    SemiTied(Box<Hmm<SemiTiedEmission>>),
}

/// An HMM with the names of its states, and of the columns that it was fitted to.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) hmm: AnyHmm,
    /// Empty if they had no names.
    pub(crate) columns: Vec<String>,
    pub(crate) sequence_column: Option<String>,
    pub(crate) names: Vec<Option<String>>,
}

/// Calls a method of the HMM, whatever its type, on the sequences of a dataset.
macro_rules! apply {
    ($model:expr, $method:ident, $data:expr) => {
        match &$model.hmm {
            AnyHmm::Discrete(hmm, symbols) => hmm.$method(&$data.sequences(&$data.symbols(symbols)?)),
            AnyHmm::Gaussian(hmm) => hmm.$method(&$data.sequences($data.numbers($model.dim())?)),
            AnyHmm::SemiTied(hmm) => hmm.$method(&$data.sequences($data.numbers($model.dim())?)),
        }
        .map_err(|error| $data.explain(error))
    };
}

fn draw<E: Sample>(hmm: &Hmm<E>, sequences: usize, length: usize, seed: u64) -> (Vec<u32>, Matrix<E::Value>) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut states = Vec::new();
    let mut values = Vec::new();
    for _ in 0..sequences {
        let drawn = hmm.sample(length, &mut rng);
        states.extend(drawn.states);
        values.extend(drawn.frames.into_vec());
    }
    (states, Matrix::new(sequences * length, hmm.emission().dim(), values).expect("the frames are whole"))
}

impl Model {
    /// The model itself.
    pub fn hmm(&self) -> &AnyHmm {
        &self.hmm
    }

    /// The start and transition probabilities.
    pub fn chain(&self) -> &Chain {
        match &self.hmm {
            AnyHmm::Discrete(hmm, _) => hmm.chain(),
            AnyHmm::Gaussian(hmm) => hmm.chain(),
            AnyHmm::SemiTied(hmm) => hmm.chain(),
        }
    }

    /// The values in a frame.
    pub fn dim(&self) -> usize {
        match &self.hmm {
            AnyHmm::Discrete(..) => 1,
            AnyHmm::Gaussian(hmm) => hmm.emission().dim(),
            AnyHmm::SemiTied(hmm) => hmm.emission().dim(),
        }
    }

    /// The names of the columns, or none if they had none.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// One line on the model's shape.
    pub fn describe(&self) -> String {
        let gaussians = |each: usize, form: &str| match (each, self.dim()) {
            (1, 1) => "a Gaussian each, 1 column".to_owned(),
            (_, 1) => format!("{each} Gaussians each, 1 column"),
            (1, dim) => format!("a {form} Gaussian each, {dim} columns"),
            (_, dim) => format!("{each} {form} Gaussians each, {dim} columns"),
        };
        let emission = match &self.hmm {
            AnyHmm::Discrete(_, symbols) => format!("{} symbols", symbols.len()),
            AnyHmm::Gaussian(hmm) => gaussians(hmm.emission().components(), &hmm.emission().kind().to_string()),
            AnyHmm::SemiTied(hmm) => {
                let rotated = hmm.emission().structure().sharing == Sharing::Rotation;
                gaussians(hmm.emission().gaussians().components(), if rotated { "rotated" } else { "semi-tied" })
            }
        };
        let names: Vec<String> =
            self.columns.iter().take(MAX_COLUMNS_DESCRIBED).map(|name| name.escape_debug().to_string()).collect();
        let more = if names.len() < self.columns.len() { " …" } else { "" };
        let names = if names.is_empty() { String::new() } else { format!(" ({}{more})", names.join(", ")) };
        format!("{} state{}, {emission}{names}", self.names.len(), if self.names.len() == 1 { "" } else { "s" })
    }

    /// Each state's name, or else its number from 0.
    pub fn state_names(&self) -> Vec<String> {
        self.names.iter().enumerate().map(|(state, name)| name.clone().unwrap_or_else(|| state.to_string())).collect()
    }

    /// Adds to `options` what the model knows about its data: its kind, its columns and its symbols.
    pub fn read_options(&self, mut options: ReadOptions) -> ReadOptions {
        options.model_columns.clone_from(&self.columns);
        options.model_dim = Some(self.dim());
        options.model_sequence.clone_from(&self.sequence_column);
        options.kind = Some(EmissionKind::Gaussian);
        if let AnyHmm::Discrete(_, symbols) = &self.hmm {
            options.kind = Some(EmissionKind::Discrete);
            options.csv.known_words = symbols.clone();
        }
        options
    }

    /// ln P(frames) of each sequence.
    pub fn log_likelihoods(&self, data: &Dataset) -> Result<Vec<f64>> {
        apply!(self, log_likelihoods, data)
    }

    /// The likeliest path through each sequence.
    pub fn viterbi(&self, data: &Dataset) -> Result<BestPaths> {
        apply!(self, viterbi, data)
    }

    /// The likeliest state of each frame on its own.
    pub fn posterior_decode(&self, data: &Dataset) -> Result<Vec<u32>> {
        apply!(self, posterior_decode, data)
    }

    /// The probability of each state at each frame.
    pub fn posteriors(&self, data: &Dataset) -> Result<Posteriors> {
        check_size(&[data.num_frames(), self.names.len()], MAX_OUTPUT_VALUES, "posteriors", "divide the data")?;
        apply!(self, posteriors, data)
    }

    /// Draws sequences of one length, and returns them with the state of each frame.
    pub fn sample(&self, sequences: usize, length: usize, seed: u64) -> Result<(Dataset, Vec<u32>)> {
        check_size(&[sequences, length.max(1), self.dim()], MAX_OUTPUT_VALUES, "values", "draw fewer at a time")?;
        let numbers = |(states, frames)| (states, Values::Numbers(frames));
        let (states, values) = match &self.hmm {
            AnyHmm::Discrete(hmm, symbols) => {
                let (states, codes) = draw(hmm, sequences, length, seed);
                (states, Values::Symbols(Words { distinct: symbols.clone(), codes: codes.into_vec() }))
            }
            AnyHmm::Gaussian(hmm) => numbers(draw(hmm, sequences, length, seed)),
            AnyHmm::SemiTied(hmm) => numbers(draw(hmm, sequences, length, seed)),
        };
        let mut data = Dataset::new(values, vec![length; sequences]);
        data.columns = self.columns.clone();
        data.sequence_column = self.sequence_column.clone();
        Ok((data, states))
    }
}
