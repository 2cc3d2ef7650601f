//! The files of speech research as plain structs, with no Kaldi, OpenFst or Praat installed.
//!
//! | Module | Files |
//! | --- | --- |
//! | [`kaldi`] | Matrices, models, trees, statistics and Kaldi's other objects, binary and text |
//! | [`table`], [`script`], [`data_dir`] | Archives and scripts, in order or by key; data directories |
//! | [`fst`], [`symbols`], [`lattice`] | OpenFst's transducers and symbol tables; Kaldi's lattices |
//! | [`lexicon`], [`arpa`] | Pronunciations and n-gram models |
//! | [`textgrid`], [`ctm`] | Alignments |
//! | [`any`] | Recognising, describing and converting all of these |
//! | [`elan`], [`subtitles`] | ELAN's annotations; SubRip and WebVTT |
//!
//! ```
//! use io_formats::kaldi::{Format, Object, Tree};
//!
//! let text = b"ContextDependency 3 1 ToPdf SE 2 [ 4 7 ] { CE 0 CE 1 } EndContextDependency";
//! let tree = Tree::from_bytes(text)?;
//! assert_eq!(tree.lookup(&[1, 2, 7], 0), Some(0));
//!
//! let binary = tree.to_bytes(Format::Binary)?;
//! assert_eq!(Tree::from_bytes(&binary)?, tree);
//! let error = Tree::from_bytes(&binary[..50]).unwrap_err();
//! assert!(error.to_string().starts_with("byte 49: the data is cut off"));
//! # Ok::<(), io_formats::Error>(())
//! ```
//!
//! # What holds throughout
//!
//! - Bad input gives an [`Error`] that names the file, the table key and the line or byte. A length that a file
//!   declares is tested against what is there before anything is allocated; see also [`limits`].
//! - A file takes its name only when it is complete, so a failure leaves the old one as it was. A [`guard`]
//!   also keeps a run from replacing its inputs, or anybody else's files in an output folder.
//! - A command that stands inside a file runs only with [`Commands::Allow`](script::Commands::Allow).
//! - Plain files are memory-mapped, so another program must not shorten or rewrite one in place while it is open.

pub mod any;
pub mod arpa;
mod blocks;
pub mod ctm;
pub mod data_dir;
mod decoder;
pub mod elan;
mod error;
mod feed;
pub mod fst;
pub mod guard;
mod input;
pub mod kaldi;
pub mod lattice;
pub mod lexicon;
pub mod limits;
mod openfst;
mod output;
mod range;
mod real;
pub mod script;
mod shell;
mod spreadsheet;
pub mod subtitles;
pub mod symbols;
pub mod table;
pub mod text;
pub mod textgrid;

pub use blocks::TextBlocks;
pub use error::{Error, ErrorKind, Place, Result, excerpt};
pub use input::{Bytes, Input};
pub use output::{Output, folder_of, write_atomic};
pub use primitives::{Matrix, MatrixView, ShapeError};
