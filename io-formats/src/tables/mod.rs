//! Tables of observations: delimited text as spreadsheets and scripts save it, and NumPy's `.npy` arrays.
//!
//! ```
//! use io_formats::tables::{Csv, CsvOptions};
//!
//! let csv = Csv::new("Weather log;\r\n\r\nsky;temp\r\nclear;21,5\r\nrain;\r\n", &CsvOptions::default())?;
//! let columns = csv.read(&[csv.column("Temp")?], &[csv.column("sky")?])?;
//! assert_eq!(columns.numbers[(0, 0)], 21.5);
//! assert!(columns.numbers[(1, 0)].is_nan());
//! assert_eq!(columns.words[0].distinct, ["clear", "rain"]);
//! # Ok::<(), io_formats::Error>(())
//! ```

mod cell;
mod layout;
pub mod npy;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub use cell::is_missing;
pub use layout::{Csv, CsvOptions};
pub use read::{Columns, Words};
pub use write::{Row, write_csv};

/// The most columns of a text table.
pub const MAX_COLUMNS: usize = 1 << 16;
