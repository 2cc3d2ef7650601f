//! Where bytes go: a file that appears whole or not at all, standard output or a command.

use crate::shell::Shell;
use crate::{Error, Result};
use flate2::write::GzEncoder;
use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// Writes a file under a temporary name and then renames it, so that a failure leaves the old file as it was.
///
/// The writer is buffered. A name that ends in `.gz` is gzipped. A link is followed, and a device or a named pipe
/// is written directly. The folder must exist.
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
            Self::Command(command) => Shell::sink(command).map(|shell| (Target::Command(shell), None)),
            Self::File(path) if self.is_file() => create(path).map_err(Error::from),
            Self::File(_) | Self::Stdout => Ok((Target::Stdout(io::stdout()), None)),
        };
        let (target, rename) = opened.map_err(|error| error.in_file(self))?;
        Ok(Sink { name: self.clone(), writer: BufWriter::with_capacity(1 << 16, target), rename })
    }

    /// `/dev/stdout` is not one: a redirection makes it look like a file, which must not be replaced.
    pub(crate) fn is_file(&self) -> bool {
        matches!(self, Self::File(path) if path != Path::new("/dev/stdout"))
    }

    pub(crate) fn is_gzip(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdout => f.write_str("standard output"),
            Self::Command(command) => write!(f, "| {command}"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

fn create(path: &Path) -> io::Result<(Target, Option<(TempPath, PathBuf)>)> {
    let old = std::fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Ok((Target::File(File::create(path)?), None));
    }
    let real = if old.is_some() { path.canonicalize()? } else { path.to_owned() };
    // Opening the file here gives it the permissions of any new file, and not those of a private one.
    let folder = real.parent().unwrap_or(Path::new("."));
    let temporary = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    let (file, temporary) = temporary.into_parts();
    if let Some(old) = old {
        file.set_permissions(old.permissions())?;
    }
    let target = if Output::is_gzip(path) {
        Target::Gzip(Box::new(GzEncoder::new(file, flate2::Compression::default())))
    } else {
        Target::File(file)
    };
    Ok((target, Some((temporary, real))))
}

/// An opened [`Output`]. Dropping it without [`Sink::finish`] abandons a file.
pub(crate) struct Sink {
    pub name: Output,
    pub writer: BufWriter<Target>,
    rename: Option<(TempPath, PathBuf)>,
}

impl Sink {
    pub fn finish(self) -> Result<()> {
        let close = || -> Result<()> {
            match self.writer.into_inner().map_err(io::IntoInnerError::into_error)? {
                Target::Stdout(mut stdout) => stdout.flush()?,
                Target::Command(mut shell) => shell.wait()?,
                Target::File(_) => {}
                Target::Gzip(encoder) => drop(encoder.finish()?),
            }
            self.rename.map_or(Ok(()), |(temporary, real)| temporary.persist(real).map_err(|error| error.error.into()))
        };
        close().map_err(|error| error.in_file(&self.name))
    }
}

pub(crate) enum Target {
    Stdout(io::Stdout),
    Command(Shell),
    File(File),
    Gzip(Box<GzEncoder<File>>),
}

impl Target {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Stdout(stdout) => stdout,
            Self::Command(shell) => shell,
            Self::File(file) => file,
            Self::Gzip(encoder) => encoder,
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
