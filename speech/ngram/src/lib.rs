//! N-gram language models from text.
//!
//! A [`Reader`] turns text as typed into a [`Text`], which is sentences of words. [`estimate`] makes an interpolated modified
//! Kneser-Ney model of that, pruned if the [`Options`] say so, and [`Perplexity`] measures a model on other text.
//!
//! ```
//! use senone_ngram::{Options, Perplexity, Text, estimate};
//!
//! let text = Text::from_sentences([["lights", "on"], ["lights", "off"], ["fan", "on"]])?;
//! let model = estimate(&text, &Options::default())?;
//! assert_eq!(model.words, ["<unk>", "<s>", "</s>", "fan", "lights", "off", "on"]);
//!
//! let [seen, unseen] = [["fan", "on"], ["on", "fan"]].map(|words| Text::from_sentences([words]).unwrap());
//! assert!(Perplexity::of(&model, &seen)?.perplexity < Perplexity::of(&model, &unseen)?.perplexity);
//! # Ok::<(), senone_ngram::Error>(())
//! ```
//!
//! The work runs on rayon's current pool, and gives the same model with any number of threads.

mod counts;
mod error;
mod estimate;
mod kneser_ney;
mod perplexity;
mod pruning;
mod reader;
mod text;

pub use error::Error;
pub use estimate::{Options, estimate};
pub use io_formats::arpa::Arpa;
pub use perplexity::Perplexity;
pub use reader::Reader;
pub use text::Text;
