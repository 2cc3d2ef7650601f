//! What the frames so far say about the present and the future.
//!
//! With p the distribution of the state at some frame, that of the next is pA, and a column's value there comes from the
//! states' distributions, mixed by it.

use crate::error::check_size;
use crate::marginals::pooled;
use crate::{Dataset, Distribution, MAX_OUTPUT_VALUES, Model, Result};
use primitives::Matrix;

/// The probability of each state, and what is expected of the columns, at some frames.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// A row for each frame.
    pub states: Matrix<f64>,
    /// What the columns of `values` are called: `NAME` and `NAME_sd` for the mean and the standard deviation of a
    /// number, `NAME` for the mean direction of an angle, and `NAME=SYMBOL` for the probability of a symbol.
    pub names: Vec<String>,
    /// A row for each frame.
    pub values: Matrix<f64>,
}

/// What is expected of the columns, given the probability of each state.
struct Expectations {
    /// For each column, each state's distribution.
    columns: Vec<Vec<Distribution>>,
    names: Vec<String>,
}

impl Expectations {
    fn new(model: &Model) -> Self {
        let marginals = model.marginals();
        let mut names = Vec::new();
        for (column, (name, first)) in model.column_names().into_iter().zip(&marginals[0]).enumerate() {
            match first {
                Distribution::Discrete(_) => {
                    names.extend(model.hmm.alphabets()[column].iter().map(|symbol| format!("{name}={symbol}")));
                }
                Distribution::VonMises { .. } => names.push(name),
                _ => names.extend([name.clone(), name + "_sd"]),
            }
        }
        let column = |column: usize| marginals.iter().map(|state| state[column].clone()).collect();
        Self { columns: (0..model.dim()).map(column).collect(), names }
    }

    /// Appends a value for each name.
    fn append(&self, chances: &[f64], out: &mut Vec<f64>) {
        for states in &self.columns {
            let weighted = states.iter().zip(chances);
            let mix = |part: &dyn Fn(&Distribution) -> f64| weighted.clone().map(|(own, p)| p * part(own)).sum::<f64>();
            match &states[0] {
                Distribution::Discrete(first) => {
                    let chance =
                        |own: &_, symbol: usize| if let Distribution::Discrete(all) = own { all[symbol] } else { 0.0 };
                    out.extend((0..first.len()).map(|symbol| mix(&|own| chance(own, symbol))));
                }
                Distribution::VonMises { .. } => {
                    let [cosine, sine] = [0, 1].map(|axis| mix(&|own| own.mean_vector().unwrap_or_default()[axis]));
                    out.push(sine.atan2(cosine));
                }
                _ => {
                    let (mean, variance) =
                        pooled(weighted.map(|(own, &p)| [p, own.mean(), own.variance().unwrap_or(0.0)]));
                    out.extend([mean, variance.sqrt()]);
                }
            }
        }
    }
}

fn rows_of(cols: usize, cells: Vec<f64>) -> Matrix<f64> {
    Matrix::new(cells.len() / cols, cols, cells).expect("the rows are whole")
}

impl Model {
    /// At each frame, from no later one: the probability of each state, then the frame's `log_likelihood` given those
    /// before it, and under names that begin with `next_`, what is expected of the next frame.
    pub fn filter(&self, data: &Dataset) -> Result<Prediction> {
        let expectations = Expectations::new(self);
        let next_names = expectations.names.iter().map(|name| format!("next_{name}"));
        let names: Vec<String> = ["log_likelihood".to_owned()].into_iter().chain(next_names).collect();
        check_size(&[data.num_frames(), names.len()], MAX_OUTPUT_VALUES, "values", "divide the data")?;
        let filtered = self.apply(data, |frames| self.hmm.filter(frames))?;
        let mut cells = Vec::with_capacity(data.num_frames() * names.len());
        for (present, &log_likelihood) in filtered.states.iter_rows().zip(&filtered.log_likelihoods) {
            cells.push(log_likelihood);
            expectations.append(&self.chain().step(present), &mut cells);
        }
        Ok(Prediction { states: filtered.states, values: rows_of(names.len(), cells), names })
    }

    /// The `steps` frames that follow each sequence, sequence after sequence.
    pub fn forecast(&self, data: &Dataset, steps: usize) -> Result<Prediction> {
        let expectations = Expectations::new(self);
        let width = expectations.names.len() + self.names.len();
        check_size(&[data.ids.len(), steps, width], MAX_OUTPUT_VALUES, "values", "look less far ahead")?;
        let filtered = self.apply(data, |frames| self.hmm.filter(frames))?.states;
        let sequences = data.bounds();
        let mut states = Vec::new();
        let mut cells = Vec::new();
        for sequence in 0..sequences.len() {
            let last = sequences.range(sequence).next_back();
            let mut chances = last.map_or(self.chain().start().to_vec(), |last| self.chain().step(filtered.row(last)));
            for _ in 0..steps {
                expectations.append(&chances, &mut cells);
                states.extend_from_slice(&chances);
                chances = self.chain().step(&chances);
            }
        }
        let names = expectations.names;
        Ok(Prediction { states: rows_of(self.names.len(), states), values: rows_of(names.len(), cells), names })
    }
}
