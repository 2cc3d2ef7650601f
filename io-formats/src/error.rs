//! The one error type of the crate.

use std::fmt;
use std::path::Path;

/// What stands for the file in an error about standard output.
pub(crate) const STANDARD_OUTPUT: &str = "standard output";

/// The result of reading or writing.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system could not read or write.
    Io(std::io::ErrorKind),
    /// The data ends in the middle of a value.
    Truncated,
    /// The data breaks the rules of its format.
    Malformed,
    /// The data is of a kind that this crate does not handle.
    Unsupported,
    /// A file or folder is not what the job needs.
    Unsuitable,
    /// What kind of data this is cannot be told, and the caller must [say](crate::any::Options::kind).
    UnknownKind,
    /// The data is past one of the [`limits`](crate::limits).
    Limit,
    /// A file holds a command, and commands were not allowed.
    CommandRefused,
    /// A command ran and failed.
    CommandFailed,
    /// An output would replace an input, or another output, of the same run.
    OutputIsInput,
    /// A file is in the way that only [`Guard::overwrite`](crate::guard::Guard::overwrite) lets a run replace.
    InTheWay,
}

/// Where in its input a fault lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// A line, counted from 1.
    Line(usize),
    /// A byte offset, counted from 0. In gzip data it counts unpacked bytes.
    Byte(u64),
}

/// A fault, with its file, table key and place where they are known. `Display` says all of it.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    file: Option<String>,
    key: Option<String>,
    place: Option<Place>,
}

impl Error {
    /// An error that has no place yet.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), file: None, key: None, place: None }))
    }

    /// An error of kind [`ErrorKind::Malformed`].
    pub fn malformed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Malformed, message)
    }

    /// An error of kind [`ErrorKind::Unsuitable`]. The `problem` says what is wrong with `path`, and what to do.
    pub fn unsuitable(path: &Path, problem: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsuitable, problem).in_file(path.display())
    }

    /// Names the file, unless one is named already.
    pub fn in_file(mut self, file: impl fmt::Display) -> Self {
        self.0.file.get_or_insert_with(|| file.to_string());
        self
    }

    /// Names the table key, unless one is named already.
    pub fn for_key(mut self, key: &str) -> Self {
        self.0.key.get_or_insert_with(|| key.to_owned());
        self
    }

    /// Names the line, unless a place is named already.
    pub fn at_line(mut self, line: usize) -> Self {
        self.0.place.get_or_insert(Place::Line(line));
        self
    }

    /// Names the byte offset, unless a place is named already.
    pub fn at_byte(mut self, offset: u64) -> Self {
        self.0.place.get_or_insert(Place::Byte(offset));
        self
    }

    /// Adds a remedy to the message.
    pub(crate) fn hint(mut self, hint: &str) -> Self {
        self.0.message = format!("{}; {hint}", self.0.message);
        self
    }

    /// What sort of fault this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether all that happened is that the reader of standard output stopped listening.
    pub fn is_closed_stdout(&self) -> bool {
        self.0.kind == ErrorKind::Io(std::io::ErrorKind::BrokenPipe) && self.0.file.as_deref() == Some(STANDARD_OUTPUT)
    }

    /// The file that holds the fault.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// Where the fault lies.
    pub fn place(&self) -> Option<Place> {
        self.0.place
    }

    /// The key of the table entry that holds the fault.
    pub fn key(&self) -> Option<&str> {
        self.0.key.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.0.place.map(|place| match place {
            Place::Line(line) => format!("line {line}"),
            Place::Byte(offset) => format!("byte {offset}"),
        });
        let key = self.0.key.as_ref().map(|key| format!("key {}", excerpt(key)));
        let parts: Vec<String> = [self.0.file.clone(), key, place].into_iter().flatten().collect();
        if !parts.is_empty() {
            write!(f, "{}: ", parts.join(", "))?;
        }
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::new(ErrorKind::Io(error.kind()), error.to_string()))
    }
}

/// The start of `text` in quotes, safe to show on a terminal.
pub fn excerpt(text: &str) -> String {
    /// Enough to recognise a line by.
    const MAX_LETTERS: usize = 100;
    let mut shown = String::from('"');
    for (count, letter) in text.chars().enumerate() {
        match letter {
            _ if count == MAX_LETTERS => return shown + "…\"",
            _ if letter.is_control() => shown.extend(letter.escape_debug()),
            _ => shown.push(letter),
        }
    }
    shown + "\""
}

/// Returns a [`ErrorKind::Malformed`] error with the formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::malformed(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
