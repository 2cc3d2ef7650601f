//! Delimited text, as spreadsheets, R and pandas save it.
//!
//! ```
//! use hmm_tables::delimited::{Csv, CsvOptions};
//!
//! let csv = Csv::new("Weather log;\r\n\r\nsky;temp\r\nclear;21,5\r\nrain;\r\n", &CsvOptions::default())?;
//! let columns = csv.read(&[csv.column("Temp")?], &[csv.column("sky")?])?;
//! assert_eq!(columns.numbers[(0, 0)], 21.5);
//! assert!(columns.numbers[(1, 0)].is_nan());
//! assert_eq!(columns.words[0].distinct, ["clear", "rain"]);
//! # Ok::<(), hmm_tables::Error>(())
//! ```

mod cell;
mod layout;
mod margins;
mod options;
mod read;
mod sample;
mod separator;
mod write;

pub(crate) use cell::is_missing;
pub use layout::Csv;
pub use options::CsvOptions;
pub use read::{Columns, Words};
pub use sample::MAX_COLUMNS;
pub use write::{Row, write_csv};
