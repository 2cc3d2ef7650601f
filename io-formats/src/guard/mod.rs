//! The guard through which a run writes, so that nothing is lost.
//!
//! - An input of the run is never replaced, by whichever path or link it is named.
//! - A file that the user names is replaced, unless it is read-only: [`Guard::check_file`].
//! - In a [`Folder`], where the program chooses the names, it replaces only what it wrote and nobody has changed.
//!
//! ```
//! use io_formats::guard::{BESIDE, Guard};
//!
//! let out = tempfile::tempdir()?;
//! std::fs::write(out.path().join("words.ctm"), "corrected in an editor")?;
//!
//! let guard = Guard::default();
//! let folder = guard.folder(out.path());
//! let written = folder.write("words.ctm".as_ref(), BESIDE, None, b"a new result")?;
//! folder.finish()?;
//! assert_eq!(written, out.path().join("words.new.ctm"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod folder;
mod inputs;
mod names;
mod record;

pub use folder::{Changes, Folder, Place};
pub use inputs::Inputs;
pub use names::BESIDE;
pub use record::{Written, latest};

use crate::output::Pending;
use crate::table::{Destination, WriteSpecifier};
use crate::{Error, ErrorKind, Output, Result, folder_of};
use std::io;
use std::path::Path;

/// What a run may replace.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    /// What it reads.
    pub inputs: Inputs,
    /// Whether a result also replaces a file of its name that somebody else wrote or changed. Inputs are still spared.
    pub overwrite: bool,
}

fn refusal(kind: io::ErrorKind, path: &Path, message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Io(kind), message).in_file(path.display())
}

impl Guard {
    /// A guard for a run that reads these files.
    pub fn sparing<P: Into<std::path::PathBuf>>(inputs: impl IntoIterator<Item = P>) -> Self {
        Self { inputs: inputs.into_iter().collect(), overwrite: false }
    }

    /// The same guard, for a run that also reads `more`.
    pub fn and_sparing(&self, more: &Inputs) -> Self {
        let mut guard = self.clone();
        guard.inputs.merge(more);
        guard
    }

    /// Fails if a file that the user named is an input, or cannot be written. Call it before the work.
    pub fn check_file(&self, path: &Path) -> Result<()> {
        let output = Output::File(path.into());
        if !output.is_file() {
            return Ok(());
        }
        self.inputs.spare(path)?;
        if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(refusal(io::ErrorKind::IsADirectory, path, "is a folder; name a file"));
        }
        if !folder_of(path).is_dir() {
            return Err(refusal(io::ErrorKind::NotFound, folder_of(path), "there is no such folder; create it first"));
        }
        match path.metadata() {
            // Opening a named pipe would wait for its reader, and closing it would end the reader's input.
            Ok(metadata) if !metadata.is_file() => Ok(()),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::from(error).in_file(path.display())),
            _ => output.open().map(drop),
        }
    }

    /// As [`check_file`](Self::check_file), for a kind of file that may replace only an earlier one of its kind. Its
    /// folder is created if need be.
    pub fn check_successor(&self, path: &Path, kind: &str, is_of_kind: impl FnOnce(&Path) -> bool) -> Result<()> {
        self.inputs.spare(path)?;
        if !self.overwrite && path.symlink_metadata().is_ok() && !is_of_kind(path) {
            let message = format!("exists and is not an earlier {kind}; choose another name");
            return Err(Error::new(ErrorKind::InTheWay, message).in_file(path.display()));
        }
        create_folder(folder_of(path))?;
        self.check_file(path)
    }

    /// As [`check_file`](Self::check_file), for every file of a table.
    pub fn check_table(&self, table: &WriteSpecifier) -> Result<()> {
        let check = |output: &Output| output.file().map_or(Ok(()), |path| self.check_file(path));
        table.check_distinct()?;
        match &table.destination {
            Destination::Archive(output) => check(output),
            Destination::Indexed(archive, script) => self.check_file(archive).and_then(|()| check(script)),
            Destination::Script(script) if !script.is_rereadable() => Ok(()),
            Destination::Script(script) => {
                let itself: Inputs = script.file().into_iter().collect();
                for path in table.listed_outputs()?.values().filter_map(Output::file) {
                    itself.spare(path)?;
                    self.inputs.spare(path)?;
                }
                Ok(())
            }
        }
    }

    /// Opens an output folder. Nothing is created until something is written.
    pub fn folder(&self, path: &Path) -> Folder<'_> {
        Folder::open(self, path)
    }
}

/// Creates a folder if need be, and fails unless files can be written in it. Call it before the work.
pub fn create_folder(path: &Path) -> Result<()> {
    let explain = |what: &str, error: io::Error| refusal(error.kind(), path, format!("cannot {what}: {error}"));
    std::fs::create_dir_all(path).map_err(|error| explain("make this folder", error))?;
    Pending::create(path.join("trial")).map(drop).map_err(|error| explain("write in this folder", error))
}
