//! Where bytes go: a file that appears whole or not at all, standard output or a command.

mod identity;
mod pending;

pub use identity::folder_of;
pub(crate) use identity::{FileId, is_same_file};
pub(crate) use pending::{Pending, remove_abandoned};

use crate::shell::Shell;
use crate::{Error, Result};
use flate2::write::GzEncoder;
use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// Writes a file that takes its name only when it is complete, so that a failure leaves the old file as it was.
///
/// The writer is buffered. A name that ends in `.gz` is gzipped. A link is followed, and a device or a named pipe
/// is written directly. The folder must exist, and a read-only file is not replaced.
pub fn write_atomic(path: impl AsRef<Path>, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    Output::File(path.as_ref().to_owned()).write(write)
}

/// A destination of bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// Standard output, named `-`.
    Stdout,
    /// The input of a shell command, named `| command`.
    Command(String),
    /// A file, written as by [`write_atomic`].
    File(PathBuf),
}

impl Output {
    /// Understands a name as Kaldi does. Use it only on names that may run a command.
    pub fn parse(name: &str) -> Self {
        match name.trim() {
            "" | "-" => Self::Stdout,
            name => name.strip_prefix('|').map_or_else(|| Self::File(name.into()), |c| Self::Command(c.trim().into())),
        }
    }

    /// Opens the destination, runs `write` on a buffered writer, and closes it.
    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let mut sink = self.open()?;
        write(&mut sink.writer).map_err(|error| Error::from(error).in_file(self))?;
        sink.finish()
    }

    pub(crate) fn open(&self) -> Result<Sink> {
        let opened = match self {
            Self::Command(command) => Shell::sink(command).map(Target::Command),
            Self::File(path) if self.is_file() => create(path).map_err(Error::from),
            Self::File(_) | Self::Stdout => Ok(Target::Stdout(io::stdout())),
        };
        let target = opened.map_err(|error| error.in_file(self))?;
        Ok(Sink { name: self.clone(), writer: BufWriter::with_capacity(1 << 16, target) })
    }

    /// The path, if this is a file. `/dev/stdout` is not one: a redirection makes it look like a file, which must
    /// not be replaced.
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File(path) if path != Path::new("/dev/stdout") => Some(path),
            _ => None,
        }
    }

    pub(crate) fn is_file(&self) -> bool {
        self.file().is_some()
    }

    pub(crate) fn is_gzip(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdout => f.write_str(crate::error::STANDARD_OUTPUT),
            Self::Command(command) => write!(f, "| {command}"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

fn create(path: &Path) -> io::Result<Target> {
    let old = std::fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Ok(Target::Device(File::create(path)?));
    }
    // A rename would pass over the file's own permissions.
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only; choose another name"));
    }
    let is_link = old.is_some() && path.is_symlink();
    let pending = Pending::create(if is_link { path.canonicalize()? } else { path.to_owned() })?;
    if let Some(old) = old {
        pending.file.set_permissions(old.permissions())?;
    }
    if Output::is_gzip(path) {
        let encoder = GzEncoder::new(pending.file.try_clone()?, flate2::Compression::default());
        return Ok(Target::Gzip(Box::new(encoder), pending));
    }
    Ok(Target::File(pending))
}

/// An opened [`Output`]. Dropping it without [`Sink::finish`] abandons a file.
pub(crate) struct Sink {
    pub name: Output,
    pub writer: BufWriter<Target>,
}

impl Sink {
    pub fn finish(self) -> Result<()> {
        let close = || -> Result<()> {
            match self.writer.into_inner().map_err(io::IntoInnerError::into_error)? {
                Target::Stdout(mut stdout) => stdout.flush()?,
                Target::Command(mut shell) => shell.wait()?,
                Target::Device(_) => {}
                Target::File(pending) => pending.commit()?,
                Target::Gzip(encoder, pending) => {
                    encoder.finish()?;
                    pending.commit()?;
                }
            }
            Ok(())
        };
        close().map_err(|error| error.in_file(&self.name))
    }
}

pub(crate) enum Target {
    Stdout(io::Stdout),
    Command(Shell),
    Device(File),
    File(Pending),
    Gzip(Box<GzEncoder<File>>, Pending),
}

impl Target {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Stdout(stdout) => stdout,
            Self::Command(shell) => shell,
            Self::Device(file) => file,
            Self::File(pending) => &mut pending.file,
            Self::Gzip(encoder, _) => encoder,
        }
    }
}

impl Write for Target {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
