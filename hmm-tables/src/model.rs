//! A model of a table, and applying it to one.

use crate::dataset::Values;
use crate::delimited::Words;
use crate::error::check_size;
use crate::{AnyHmm, Dataset, EmissionKind, MAX_OUTPUT_VALUES, Observations, ReadOptions, Result};
use hmm_core::rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
use hmm_core::{BestPaths, Chain, Posteriors};
use primitives::Matrix;
use semitied::Sharing;

/// The most names of columns that fit a line.
const MAX_COLUMNS_DESCRIBED: usize = 12;

/// An HMM with the names of its states, and of the columns that it was fitted to.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) hmm: AnyHmm,
    /// Empty if they had no names.
    pub(crate) columns: Vec<String>,
    pub(crate) sequence_column: Option<String>,
    pub(crate) names: Vec<Option<String>>,
    /// Whether each state is drawn afresh, so that the start probabilities are the weights of a plain mixture.
    pub(crate) is_mixture: bool,
}

impl Model {
    /// The model itself.
    pub fn hmm(&self) -> &AnyHmm {
        &self.hmm
    }

    /// The start and transition probabilities.
    pub fn chain(&self) -> &Chain {
        self.hmm.chain()
    }

    /// The values in a frame.
    pub fn dim(&self) -> usize {
        self.hmm.dim()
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
        let columns = if self.dim() == 1 { "1 column".into() } else { format!("{} columns", self.dim()) };
        let emission = match &self.hmm {
            AnyHmm::Discrete(_, symbols) => format!("{} symbols", symbols.len()),
            AnyHmm::Gaussian(hmm) => gaussians(hmm.emission().components(), &hmm.emission().kind().to_string()),
            AnyHmm::SemiTied(hmm) => {
                let rotated = hmm.emission().structure().sharing == Sharing::Rotation;
                gaussians(hmm.emission().gaussians().components(), if rotated { "rotated" } else { "semi-tied" })
            }
            AnyHmm::Columns(hmm, _) => {
                let mut kinds: Vec<String> = Vec::new();
                for kind in hmm.emission().kinds().iter().map(EmissionKind::to_string) {
                    if !kinds.contains(&kind) {
                        kinds.push(kind);
                    }
                }
                format!("{}, {columns}", kinds.join(" and "))
            }
            AnyHmm::Multinomial(_) => format!("multinomial, {columns}"),
        };
        let names: Vec<String> =
            self.columns.iter().take(MAX_COLUMNS_DESCRIBED).map(|name| name.escape_debug().to_string()).collect();
        let more = if names.len() < self.columns.len() { " …" } else { "" };
        let names = if names.is_empty() { String::new() } else { format!(" ({}{more})", names.join(", ")) };
        let plural = if self.names.len() == 1 { "" } else { "s" };
        let mixture = if self.is_mixture { "a plain mixture of " } else { "" };
        format!("{mixture}{} state{plural}, {emission}{names}", self.names.len())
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
        match &self.hmm {
            AnyHmm::Columns(hmm, _) => options.model_kinds = hmm.emission().kinds(),
            other => options.kind = other.kinds().first().copied(),
        }
        options.csv.known_words = self.hmm.alphabets().concat();
        options
    }

    /// Does some `work` on the frames of `data`, with its symbols numbered as this model's are.
    pub(crate) fn apply<T>(&self, data: &Dataset, work: impl FnOnce(Observations) -> Result<T>) -> Result<T> {
        let result = match &self.hmm {
            AnyHmm::Discrete(_, symbols) => {
                work((&data.sequences(primitives::MatrixView::column(&data.symbols(symbols)?))).into())
            }
            other => work((&data.sequences(&*data.numbers(other.dim(), other.alphabets())?)).into()),
        };
        result.map_err(|error| data.explain(error))
    }

    /// ln P(frames) of each sequence.
    pub fn log_likelihoods(&self, data: &Dataset) -> Result<Vec<f64>> {
        self.apply(data, |frames| self.hmm.log_likelihoods(frames))
    }

    /// The likeliest path through each sequence.
    pub fn viterbi(&self, data: &Dataset) -> Result<BestPaths> {
        self.apply(data, |frames| self.hmm.viterbi(frames))
    }

    /// The likeliest state of each frame on its own.
    pub fn posterior_decode(&self, data: &Dataset) -> Result<Vec<u32>> {
        self.apply(data, |frames| self.hmm.posterior_decode(frames))
    }

    /// The probability of each state at each frame.
    pub fn posteriors(&self, data: &Dataset) -> Result<Posteriors> {
        self.apply(data, |frames| self.hmm.posteriors(frames))
    }

    /// Draws sequences of one length, and returns them with the state of each frame.
    pub fn sample(&self, sequences: usize, length: usize, seed: u64) -> Result<(Dataset, Vec<u32>)> {
        check_size(&[sequences, length.max(1), self.dim()], MAX_OUTPUT_VALUES, "values", "draw fewer at a time")?;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut states = Vec::new();
        let mut cells = Vec::new();
        for _ in 0..sequences {
            let drawn = self.hmm.draw(length, &mut rng);
            states.extend(drawn.states);
            cells.extend(drawn.frames.into_vec());
        }
        let values = match &self.hmm {
            AnyHmm::Discrete(_, symbols) => Values::Symbols(Words {
                distinct: symbols.clone(),
                codes: cells.iter().map(|&code| code as u32).collect(),
            }),
            _ => Values::Numbers(Matrix::new(states.len(), self.dim(), cells).expect("the frames are whole")),
        };
        let mut data = Dataset::new(values, vec![length; sequences]);
        data.kinds = self.hmm.kinds();
        data.column_alphabets = self.hmm.alphabets().to_vec();
        data.columns = self.columns.clone();
        data.sequence_column = self.sequence_column.clone();
        Ok((data, states))
    }
}
