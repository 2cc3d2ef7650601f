//! Kaldi's and the Montreal Forced Aligner's models, both ways.
//!
//! [`open`] reads a model of any kind. [`kaldi::export`] and [`mfa::export`] write one for those programs.
//!
//! ```no_run
//! use senone_interop::{OpenOptions, open};
//!
//! let options = OpenOptions { lexicon: Some("english_us_arpa.dict".into()), ..OpenOptions::default() };
//! let (model, _notes) = open("english_us_arpa.zip".as_ref(), &options)?;
//! model.save("english.senone".as_ref())?;
//! # Ok::<(), senone_interop::Error>(())
//! ```
//!
//! All that makes such a model behave as it does at home is decided as it is read, and kept in its parts and its
//! [`Settings`]. So it behaves the same once it has been saved as a model file.

mod error;
mod inputs;
pub mod kaldi;
pub mod mfa;
mod open;
mod options;

pub use error::{Error, Result};
pub use open::{Origin, open};
pub use options::OpenOptions;

pub use gmm::GmmError;
pub use io_formats::Error as FormatError;
pub use io_formats::guard::{Guard, Inputs};
pub use senone_model::{Error as ModelError, Language, Model, Settings};
