//! Hidden Markov models: inference and training over any emission model, on all lanes of all cores.
//!
//! ```
//! use hmm_core::{Chain, Discrete, FitOptions, Hmm, Matrix, Sequences, Stop};
//! use hmm_core::rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
//!
//! // A fair coin and a loaded one, which are seldom swapped.
//! let chain = Chain::new(vec![0.5, 0.5], Matrix::from_rows(&[[0.98, 0.02], [0.02, 0.98]])?)?;
//! let coins = Hmm::new(chain, Discrete::new(Matrix::from_rows(&[[0.5, 0.5], [0.05, 0.95]])?)?)?;
//! let drawn = coins.sample(20_000, &mut Xoshiro256PlusPlus::seed_from_u64(1));
//! let tosses = Sequences::one(&drawn.frames);
//!
//! // Learn them back from a rough guess, then tell which coin was in use.
//! let guess = Hmm::new(Chain::ergodic(2)?, Discrete::new(Matrix::from_rows(&[[0.6, 0.4], [0.2, 0.8]])?)?)?;
//! let fit = guess.fit(&tosses, &FitOptions::default())?;
//! assert_eq!(fit.stop, Stop::Converged);
//! assert!((fit.model.emission().probabilities()[(1, 1)] - 0.95).abs() < 0.02);
//! let path = fit.model.viterbi(&tosses)?.states;
//! assert!(path.iter().zip(&drawn.states).filter(|(found, truth)| found == truth).count() > 17_000);
//! # Ok::<(), hmm_core::HmmError>(())
//! ```
//!
//! | To get | Call |
//! | --- | --- |
//! | P(frames) | [`Hmm::log_likelihoods`]; [`Hmm::enumerate`] for tiny cases |
//! | State and transition posteriors | [`Hmm::posteriors`], [`Hmm::expected_counts`] |
//! | The α, β and ξ of every frame | [`Hmm::forward_backward`] |
//! | The states | [`Hmm::viterbi`], [`Hmm::posterior_decode`] |
//! | The present and next state, as frames arrive | [`Hmm::filter`], [`Hmm::filtered`] |
//! | The long-run share and mean stay of each state | [`Chain::stationary`], [`Chain::dwell_times`] |
//! | A trained model | [`Hmm::fit`], from many starts by [`Hmm::fit_best`] or [`best_of`] |
//! | The parameters as text | [`Hmm::summary`] |
//! | New data | [`Hmm::sample`] |
//! | Beam search through a graph too large for a matrix | [`sparse`] |
//!
//! An emission model is [`Discrete`] for symbols, [`Scores`] for log-likelihoods computed elsewhere, a Gaussian
//! mixture from the `hmm` feature of `senone-gmm` or `senone-semitied`, or your own: implement [`Density`] for ease,
//! or [`Emission`] for speed. [`Sequences`] takes frames as nested `Vec`s, slices or matrices, those of faer and
//! ndarray with the features of those names.
//!
//! # Exactness
//!
//! A zero probability is exactly zero, and stays so in training. Nothing underflows, however long the sequence or
//! unlikely a frame: the quick scaled recursions check their own range at each frame, and hand over to numbers with
//! a separate exponent where it falls short. A sequence that has probability zero is an error that names the frame.
//! Results do not depend on the number of threads.

mod adapters;
mod chain;
mod density;
mod discrete;
mod distribution;
mod emission;
mod engine;
mod error;
mod filter;
mod hmm;
mod look_up;
mod run;
mod scores;
mod sequences;
pub mod sparse;
mod textbook;
mod train;

pub use chain::{Chain, Counts, Fixed};
pub use density::{Density, PerState};
pub use discrete::{Discrete, SymbolCounts};
pub use distribution::{
    MIN_ESTIMATE, draw as draw_from_distribution, reestimate as reestimate_distribution,
    validate as validate_distribution,
};
pub use emission::{CHUNK_BLOCKS, Emission, Sample};
pub use error::HmmError;
pub use filter::{Filter, Filtered};
pub use hmm::{BestPaths, Draw, Hmm, Posteriors};
pub use primitives::blocks::{LANES, Lane};
pub use primitives::{self, IntoRows, Matrix, MatrixView, PdfId, ShapeError, StateId, Widen};
/// The version of `rand` whose generators the samplers take.
pub use rand;
pub use run::Watch;
pub use scores::{ScoreChunk, Scores};
pub use sequences::Sequences;
pub use textbook::{ForwardBackward, MAX_PATHS};
pub use train::{Fit, FitOptions, Method, START_FLOOR, Stop, aic, best_of, bic};

/// The most states of a [`Chain`], whose transition matrix is stored whole.
pub const MAX_STATES: usize = 4096;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
