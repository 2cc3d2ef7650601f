//! The libraries' errors as Python's exceptions.

use io_formats::ErrorKind;
use pyo3::exceptions::{PyFileExistsError, PyValueError};
use pyo3::prelude::*;

/// Any library's error. Its `Display` says all there is to say.
pub type Error = Box<dyn std::error::Error + Send + Sync>;
pub type Result<T> = std::result::Result<T, Error>;

/// The command's remedy, with each flag spelt as the keyword argument of the same name.
fn with_keywords(remedy: &str) -> String {
    let spell = |word: &str| word.strip_prefix("--").map_or(word.into(), |flag| flag.replace('-', "_") + "=");
    remedy.split(' ').map(spell).collect::<Vec<String>>().join(" ")
}

/// The fitting `OSError` for what the system refused, and otherwise `ValueError`.
pub fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = format!("{error}{}", with_keywords(senone_cli::remedy(&*error)));
    match senone_cli::file_error(&*error).map(io_formats::Error::kind) {
        Some(ErrorKind::Io(kind)) => std::io::Error::new(kind, message).into(),
        Some(ErrorKind::InTheWay) => PyFileExistsError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// A library's struct or enum from its serde form in plain Python values. An error names `what` was being read.
pub fn from_plain<T: serde::de::DeserializeOwned>(what: &str, value: &Bound<'_, PyAny>) -> PyResult<T> {
    pythonize::depythonize(value).map_err(|error| PyValueError::new_err(format!("{what}: {error}")))
}
