//! The model file: JSON laid out state by state, in the units of the data, with little that must be given.

mod read;
mod write;

use crate::Covariance;
use serde::{Deserialize, Serialize};

const FORMAT: &str = "senone-hmm 1";

type Rows = Vec<Vec<f64>>;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a model: an object with \"start\", \"transitions\" and \"states\"")]
struct File {
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    columns: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sequence: Option<String>,
    start: Vec<f64>,
    /// A plain mixture has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    transitions: Option<Rows>,
    #[serde(skip_serializing_if = "Option::is_none")]
    symbols: Option<Vec<Symbol>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    covariance: Option<Covariance>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    transforms: Vec<Rows>,
    states: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a symbol must be a string or a whole number")]
enum Symbol {
    Word(String),
    Number(i64),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number or a list of numbers")]
enum Numbers {
    One(f64),
    Many(Vec<f64>),
}

/// A state, or one Gaussian of a state's mixture.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"mean\": 0, \"variance\": 1}")]
struct Entry {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    probabilities: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    weight: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mean: Option<Numbers>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variance: Option<Numbers>,
    #[serde(skip_serializing_if = "Option::is_none")]
    covariance: Option<Rows>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    mixture: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trials: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    distributions: Vec<Column>,
}

/// The distribution of one column in one state.
#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
enum Column {
    Discrete {
        symbols: Option<Vec<Symbol>>,
        probabilities: Vec<f64>,
    },
    Gaussian {
        mean: f64,
        variance: f64,
    },
    Poisson {
        rate: f64,
    },
    Bernoulli {
        probability: f64,
    },
    Gamma {
        shape: f64,
        scale: f64,
        #[serde(default)]
        zero: f64,
    },
    VonMises {
        mean: f64,
        concentration: f64,
    },
}
