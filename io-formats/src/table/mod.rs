//! Kaldi's tables: archives (`ark`) of keys and values, and scripts (`scp`) that say where values are.
//!
//! A [`TableReader`] reads in order, a [`Table`] by key, and a [`TableWriter`] writes. Values are any
//! [`Object`](crate::kaldi::Object). Plain files are mapped; gzip and pipes are streamed, a value at a time.
//!
//! ```
//! use io_formats::table::{Table, TableReader, TableWriter};
//! use io_formats::Matrix;
//!
//! let folder = tempfile::tempdir()?;
//! let (ark, scp) = (folder.path().join("feats.ark"), folder.path().join("feats.scp"));
//! let mut writer = TableWriter::create(&format!("ark,scp:{},{}", ark.display(), scp.display()).parse()?)?;
//! writer.write("hello", &Matrix::from_rows(&[[1.0f32, 2.0], [3.0, 4.0]])?)?;
//! writer.finish()?;
//!
//! let mut reader = TableReader::open(&format!("ark:{}", ark.display()).parse()?)?;
//! while let Some((key, frames)) = reader.next_matrix()? {
//!     assert_eq!((key, frames.rows()), ("hello", 2));
//! }
//!
//! let table = Table::<Matrix<f32>>::open(&format!("scp:{}", scp.display()).parse()?)?;
//! assert_eq!(table.get("hello")?.unwrap().row(1), [3.0, 4.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod archive;
mod keyed;
mod listed;
mod reader;
mod specifier;
mod writer;

pub use crate::script::Commands;
pub use keyed::Table;
pub use reader::TableReader;
pub use specifier::{Destination, ReadSpecifier, WriteSpecifier};
pub use writer::TableWriter;
