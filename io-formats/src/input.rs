//! Where bytes come from: a mapped file, standard input or a command, any of them gzipped.

use crate::shell::Shell;
use crate::{Error, ErrorKind, Result, limits};
use flate2::read::MultiGzDecoder;
use memmap2::Mmap;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
/// The least that is asked of a stream at once: enough for most values, so that they are parsed only once.
const MIN_READ_BYTES: u64 = 1 << 18;

/// A source of bytes. Gzip is recognised by its content and unpacked.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Input {
    /// Standard input, named `-`.
    Stdin,
    /// The output of a shell command, named `command |`.
    Command(String),
    /// A file, named `path` or `path:offset`.
    File {
        /// Relative paths start at the working directory.
        path: PathBuf,
        /// Where the value starts.
        offset: u64,
    },
}

impl Input {
    /// Understands a name as Kaldi does. Use it only on names that may run a command; `From<&Path>` never does.
    pub fn parse(name: &str) -> Self {
        let name = name.trim();
        if name.is_empty() || name == "-" {
            return Self::Stdin;
        }
        if let Some(command) = name.strip_suffix('|') {
            return Self::Command(command.trim_end().to_owned());
        }
        let with_offset = name.rsplit_once(':').and_then(|(path, offset)| Some((path, offset.parse().ok()?)));
        let (path, offset) = with_offset.unwrap_or((name, 0));
        Self::File { path: path.into(), offset }
    }

    /// All the bytes from the offset on: mapped if this is a plain file, else read into memory.
    pub fn read(&self) -> Result<Bytes> {
        self.open().and_then(Source::into_bytes).map_err(|error| error.in_file(self))
    }

    /// Whether it can be read and starts with `magic`. No more than that is unpacked. A pipe loses what was looked at.
    pub fn starts_with(&self, magic: &[u8]) -> bool {
        match self.open() {
            Ok(Source::Whole(bytes)) => bytes.starts_with(magic),
            Ok(Source::Stream { mut reader, .. }) => {
                let mut head = vec![0; magic.len()];
                reader.read_exact(&mut head).is_ok() && head == magic
            }
            Err(_) => false,
        }
    }

    pub(crate) fn open(&self) -> Result<Source> {
        match self {
            Self::Stdin => Source::of_stream(Box::new(io::stdin())),
            Self::Command(command) => Source::of_stream(Box::new(Shell::source(command)?)),
            Self::File { path, offset } => Source::of_file(File::open(path)?, *offset),
        }
    }
}

impl From<&Path> for Input {
    fn from(path: &Path) -> Self {
        Self::File { path: path.to_owned(), offset: 0 }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdin => f.write_str("standard input"),
            Self::Command(command) => write!(f, "{command} |"),
            Self::File { path, offset: 0 } => path.display().fmt(f),
            Self::File { path, offset } => write!(f, "{}:{offset}", path.display()),
        }
    }
}

/// The bytes of an [`Input`].
#[derive(Debug)]
pub struct Bytes {
    store: Store,
    /// Where the bytes start in their file.
    pub(crate) offset: usize,
}

#[derive(Debug)]
enum Store {
    Mapped(Arc<Mmap>),
    Owned(Vec<u8>),
}

impl Bytes {
    pub(crate) fn mapping(&self) -> Option<&Arc<Mmap>> {
        if let Store::Mapped(map) = &self.store { Some(map) } else { None }
    }

    pub(crate) fn owned(&mut self) -> Option<&mut Vec<u8>> {
        if let Store::Owned(bytes) = &mut self.store { Some(bytes) } else { None }
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self { store: Store::Owned(bytes), offset: 0 }
    }
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.store {
            Store::Mapped(map) => &map[self.offset..],
            Store::Owned(bytes) => bytes,
        }
    }
}

/// An opened [`Input`].
pub(crate) enum Source {
    Whole(Bytes),
    /// `limit` bounds what may be held in memory at once.
    Stream {
        reader: Box<dyn Read + Send>,
        limit: u64,
    },
}

impl Source {
    pub fn of_file(file: File, offset: u64) -> Result<Self> {
        let metadata = file.metadata()?;
        if offset > metadata.len() {
            let message = format!("the offset lies past the end of the file, which has {} bytes", metadata.len());
            return Err(Error::new(ErrorKind::Truncated, message));
        }
        if !metadata.is_file() || metadata.len() == 0 {
            return Self::of_stream(Box::new(file));
        }
        // SAFETY: the mapping is read-only, and is sound as long as no program changes the file in place while it
        // is open. This crate's writers never do: they rename a new file over the old one.
        #[allow(unsafe_code)]
        let map = unsafe { Mmap::map(&file)? };
        match (map.starts_with(GZIP_MAGIC), offset) {
            (false, _) => Ok(Self::Whole(Bytes { store: Store::Mapped(map.into()), offset: offset as usize })),
            (true, 0) => Self::of_stream(Box::new(file)),
            (true, _) => Err(Error::new(ErrorKind::Unsupported, "an offset cannot point into gzip data; unpack it")),
        }
    }

    fn of_stream(mut reader: Box<dyn Read + Send>) -> Result<Self> {
        let mut head = Vec::new();
        reader.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut head)?;
        let packed = head == GZIP_MAGIC;
        let reader = io::Cursor::new(head).chain(reader);
        Ok(if packed {
            Self::Stream { reader: Box::new(MultiGzDecoder::new(reader)), limit: limits::UNPACKED_BYTES }
        } else {
            Self::Stream { reader: Box::new(reader), limit: limits::PIPED_BYTES }
        })
    }

    pub fn into_bytes(self) -> Result<Bytes> {
        match self {
            Self::Whole(bytes) => Ok(bytes),
            Self::Stream { mut reader, limit } => {
                let mut bytes = Vec::new();
                while read_more(&mut reader, &mut bytes, limit)? {}
                Ok(bytes.into())
            }
        }
    }
}

/// Doubles `buffer` with bytes from `reader`, and says whether more may follow.
pub(crate) fn read_more(reader: &mut dyn Read, buffer: &mut Vec<u8>, limit: u64) -> Result<bool> {
    let held = buffer.len() as u64;
    if held >= limit {
        return Err(over_limit(limit));
    }
    let wanted = held.max(MIN_READ_BYTES).min(limit - held);
    buffer.reserve_exact(wanted as usize);
    Ok(reader.take(wanted).read_to_end(buffer)? as u64 == wanted)
}

pub(crate) fn over_limit(limit: u64) -> Error {
    let size = limit >> 20;
    let message = format!("one value from gzip or a pipe is limited to {size} MiB here; a plain file has no limit");
    Error::new(ErrorKind::Limit, message)
}
