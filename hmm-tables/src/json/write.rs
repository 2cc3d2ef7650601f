//! A model as JSON.

use super::{Column, Entry, FORMAT, File, Numbers, Rows, Symbol};
use crate::{AnyHmm, Covariance, Distribution, Model, Result};
use gmm::{CovarianceKind, Covariances, GaussianEmission};
use hmm_core::Discrete;
use primitives::Matrix;
use semitied::Sharing;
use std::path::Path;

fn rows(matrix: &Matrix<f64>) -> Rows {
    matrix.iter_rows().map(<[f64]>::to_vec).collect()
}

/// The states, with `spread(state, component, covariances)` giving all but each Gaussian's weight and mean.
fn states(emission: &GaussianEmission, spread: impl Fn(usize, usize, &Covariances) -> Entry) -> Vec<Entry> {
    let state = |(state, mixture): (usize, gmm::Mixture)| {
        let covariances = mixture.covariances();
        let gaussian =
            |k| Entry { mean: Some(Numbers::Many(mixture.means().row(k).to_vec())), ..spread(state, k, &covariances) };
        let weighted = |k| Entry { weight: Some(mixture.weights()[k]), ..gaussian(k) };
        match mixture.len() {
            1 => gaussian(0),
            len => Entry { mixture: (0..len).map(weighted).collect(), ..Entry::default() },
        }
    };
    emission.states().into_iter().enumerate().map(state).collect()
}

fn with_variance(variance: Numbers) -> Entry {
    Entry { variance: Some(variance), ..Entry::default() }
}

fn symbols(alphabet: &[String]) -> Option<Vec<Symbol>> {
    Some(alphabet.iter().cloned().map(Symbol::Word).collect())
}

fn column(distribution: &Distribution, alphabet: &[String]) -> Column {
    match *distribution {
        Distribution::Discrete(ref all) => Column::Discrete { symbols: symbols(alphabet), probabilities: all.clone() },
        Distribution::Gaussian { mean, variance } => Column::Gaussian { mean, variance },
        Distribution::Poisson(rate) => Column::Poisson { rate },
        Distribution::Bernoulli(probability) => Column::Bernoulli { probability },
        Distribution::Gamma { shape, scale, zero } => Column::Gamma { shape, scale, zero },
        Distribution::VonMises { mean, concentration } => Column::VonMises { mean, concentration },
    }
}

fn with_probabilities(table: &Discrete, trials: Option<u64>) -> Vec<Entry> {
    let state = |row: &[f64]| Entry { probabilities: Some(row.to_vec()), trials, ..Entry::default() };
    table.probabilities().iter_rows().map(state).collect()
}

fn emission_part(hmm: &AnyHmm) -> File {
    match hmm {
        AnyHmm::Discrete(hmm, alphabet) => {
            File { symbols: symbols(alphabet), states: with_probabilities(hmm.emission(), None), ..File::default() }
        }
        AnyHmm::Multinomial(hmm) => File {
            states: with_probabilities(hmm.emission().outcomes(), Some(hmm.emission().trials())),
            ..File::default()
        },
        AnyHmm::Columns(hmm, alphabets) => {
            let state = |own: &[Distribution]| Entry {
                distributions: own.iter().zip(alphabets).map(|(own, alphabet)| column(own, alphabet)).collect(),
                ..Entry::default()
            };
            File { states: hmm.emission().states().map(state).collect(), ..File::default() }
        }
        AnyHmm::Gaussian(hmm) => {
            let mixed = hmm.emission().components() > 1;
            let states = states(hmm.emission(), |state, k, covariances| match covariances {
                Covariances::Diagonal(variances) => with_variance(Numbers::Many(variances.row(k).to_vec())),
                Covariances::Spherical(variances) => with_variance(Numbers::One(variances[k])),
                Covariances::Full(matrices) => Entry { covariance: Some(rows(&matrices[k])), ..Entry::default() },
                Covariances::Tied(matrix) => {
                    Entry { covariance: (k == 0 && (mixed || state == 0)).then(|| rows(matrix)), ..Entry::default() }
                }
            });
            let covariance = match hmm.emission().kind() {
                CovarianceKind::Diagonal => Covariance::Diagonal,
                CovarianceKind::Full => Covariance::Full,
                CovarianceKind::Tied => Covariance::Tied,
                CovarianceKind::Spherical => Covariance::Spherical,
            };
            File { covariance: Some(covariance), states, ..File::default() }
        }
        AnyHmm::SemiTied(hmm) => {
            let gaussians = hmm.emission().gaussians();
            let tied = hmm.emission().covariances();
            let states = states(gaussians, |state, k, _| {
                let index = state * gaussians.components() + k;
                Entry {
                    class: Some(tied.class_of()[index]),
                    ..with_variance(Numbers::Many(tied.variances().row(index).to_vec()))
                }
            });
            let rotated = hmm.emission().structure().sharing == Sharing::Rotation;
            let covariance = Some(if rotated { Covariance::Rotation } else { Covariance::Semitied });
            File { covariance, transforms: tied.transforms().iter().map(rows).collect(), states, ..File::default() }
        }
    }
}

/// Puts each list of plain values of indented JSON on one line.
fn fold_lists(indented: &str) -> String {
    let mut out = String::new();
    let mut lines = indented.lines().peekable();
    let mut in_list = false;
    while let Some(line) = lines.next() {
        let bare = line.trim_start();
        out += if in_list { bare } else { line };
        in_list = match in_list {
            true => !bare.starts_with(']'),
            false => line.ends_with('[') && lines.peek().is_some_and(|next| !next.trim_start().starts_with(['[', '{'])),
        };
        if !in_list {
            out.push('\n');
        } else if line.ends_with(',') {
            out.push(' ');
        }
    }
    out
}

impl Model {
    /// The model file's text. [`from_json`](Self::from_json) gives back the same numbers, bit for bit.
    pub fn to_json(&self) -> String {
        let mut file = File {
            format: Some(FORMAT.into()),
            columns: self.columns.clone(),
            sequence: self.sequence_column.clone(),
            start: self.chain().start().to_vec(),
            transitions: (!self.is_mixture).then(|| rows(self.chain().transitions())),
            ..emission_part(&self.hmm)
        };
        for (state, name) in file.states.iter_mut().zip(&self.names) {
            state.name.clone_from(name);
        }
        fold_lists(&serde_json::to_string_pretty(&file).expect("plain structs always serialise"))
    }

    /// Refuses a name that promises another format than JSON, such as `.csv`. Call it before the work.
    pub fn check_name(path: &Path) -> Result<()> {
        crate::file_names::check_model_name(path)
    }

    /// Writes the model file, whole or not at all.
    pub fn save(&self, path: &Path) -> Result<()> {
        Self::check_name(path)?;
        Ok(io_formats::write_atomic(path, |out| out.write_all(self.to_json().as_bytes()))?)
    }
}
