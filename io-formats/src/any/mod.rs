//! Files whose kind is not known beforehand: recognising, describing and converting them.
//!
//! ```
//! use io_formats::any::{self, Options};
//! use io_formats::kaldi::Format;
//!
//! let folder = tempfile::tempdir()?;
//! let [text, binary] = ["ali.txt", "ali.gz"].map(|name| folder.path().join(name).display().to_string());
//! std::fs::write(&text, "one 2 1 1\ntwo 4 3\n")?;
//! any::copy(&text, &binary, Format::Binary, Options::default())?;
//!
//! let description = any::describe(&binary, Options::default())?;
//! assert_eq!(description.kind, "integers");
//! assert!(description.to_string().contains("entries: 2"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod copy;
mod describe;
mod description;
mod in_place;
mod kind;
mod open;
mod recognise;
mod shared;
mod table;

pub use copy::{Copied, copy};
pub use describe::describe;
pub use description::{Description, Fact};
pub use kind::{Kind, Value};
pub use open::{Content, Options};
pub use shared::{MappedMatrix, Shared};
pub use table::{AnyTable, KeyedTable};
