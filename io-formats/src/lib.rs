//! Kaldi objects and tables, FSTs, lexicons, ARPA, TextGrid and CTM as plain structs.

pub mod any;
pub mod arpa;
pub mod ctm;
pub mod data_dir;
mod error;
mod feed;
pub mod fst;
mod input;
pub mod kaldi;
pub mod lexicon;
pub mod limits;
mod output;
pub mod script;
mod shell;
pub mod symbols;
pub mod table;
#[cfg(feature = "tables")]
pub mod tables;
pub mod text;
pub mod textgrid;

pub use error::{Error, ErrorKind, Place, Result};
pub use input::{Bytes, Input};
pub use output::{Output, write_atomic};
pub use primitives::{Matrix, MatrixView};
