//! Fits and applies a hidden Markov model, chosen by options, to a table of data: what `senone hmm` does.
//!
//! A [`Dataset`] comes from CSV or TSV, FASTA, a `.npy` array or a Kaldi table. A [`Model`] joins `hmm-core` to one of the
//! emission models of `hmm-core`, `gmm` and `semitied`, knows its columns and symbols by name, and is saved as JSON
//! that a person can read and write. An error or a note that an option would settle names it, as a [`Setting`].
//! [`AnyHmm`] does the same work on frames in memory.
//!
//! ```
//! use hmm_tables::{Dataset, Model, ReadOptions, Recipe, Start};
//!
//! let table = "day,height\n1,0.1\n2,0.3\n3,0.2\n4,\n5,9.8\n6,9.9\n7,10.2\n";
//! let options = ReadOptions { columns: vec!["height".into()], ..ReadOptions::default() };
//! let data = Dataset::from_bytes("tides.csv", table.as_bytes(), &options)?;
//! let fit = Model::fit(&data, &Start::states(2), &Recipe::default(), &mut || ())?;
//! let states = Model::from_json(&fit.model.to_json())?.viterbi(&data)?.states;
//! assert!(states[0] == states[2] && states[2] != states[6]);
//! # Ok::<(), hmm_tables::Error>(())
//! ```

mod any_hmm;
mod counter;
mod dataset;
pub mod delimited;
mod design;
mod emission;
mod error;
mod file_names;
mod fit;
mod forecast;
mod json;
mod marginals;
mod model;
mod model_fit;
mod notes;
pub mod npy;
mod output;
mod parameters;
mod picture;
mod recipe;
mod summary;

pub use any_hmm::{AnyHmm, Observations};
pub use dataset::{Dataset, Keep, ReadOptions};
pub use delimited::CsvOptions;
pub use design::{Covariance, Design, EmissionKind, Family, Topology, count_parameters};
pub use emission::{ColumnEmission, Distribution, Multinomial};
pub use error::{Error, Result};
pub use forecast::Prediction;
pub use gmm::{GaussianEmission, GmmError, UpdateOptions};
pub use hmm_core::{
    BestPaths, Chain, Discrete, Draw, Filtered, Fit, FitOptions, Hmm, HmmError, Method, Posteriors, Sequences, Stop,
    Watch, aic, bic,
};
pub use model::Model;
pub use model_fit::{Selection, Start};
pub use notes::{Note, Setting};
pub use output::Table;
pub use parameters::Parameters;
pub use primitives::{Matrix, MatrixView};
pub use recipe::{Priors, Recipe};
pub use semitied::{SemiTiedEmission, TransformError};
/// The crates of the types above, and of those within them, in the versions that this crate uses.
pub use {gmm, hmm_core, io_formats, semitied, serde_json};

/// The most parameters of an emission model.
pub const MAX_PARAMETERS: usize = 1 << 24;
/// The most values in a sample or a table of posteriors.
pub const MAX_OUTPUT_VALUES: usize = 1 << 30;
