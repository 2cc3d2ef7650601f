//! Kaldi's tables and objects.
//!
//! `io_formats` uses no threads, so single entries are read and written on the calling thread.

use crate::arrays::{Flat, Rows, view};
use crate::errors::{Result, from_plain, raise};
use crate::workers::run;
use io_formats::any::{AnyTable, Content, KeyedTable, MappedMatrix, Options, Shared, Value};
use io_formats::kaldi::{CompressedMatrix, Compression, Format};
use io_formats::script::Commands;
use io_formats::table::{TableWriter, WriteSpecifier};
use io_formats::{Matrix, Output};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use std::path::PathBuf;
use std::sync::Mutex;

/// Lends numpy a matrix in a mapped file, and keeps that mapped as long as any array refers to it.
#[pyclass(frozen)]
pub struct Mapped(MappedMatrix);

#[pymethods]
impl Mapped {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        const IS_READ_ONLY: bool = true;
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("shape", (self.0.rows(), self.0.cols()))?;
        interface.set_item("typestr", format!("<f{}", self.0.cell_bytes()))?;
        interface.set_item("data", (self.0.bytes().as_ptr().expose_provenance(), IS_READ_ONLY))?;
        Ok(interface)
    }
}

/// A value as its kind's name and its content: an array where one fits, and otherwise its serde form.
type Tagged<'py> = (&'static str, Bound<'py, PyAny>);

fn to_python(py: Python<'_>, value: Shared) -> PyResult<Tagged<'_>> {
    let value = match value {
        Shared::Mapped(matrix) => return Ok(("mapped", Mapped(matrix).into_bound_py_any(py)?)),
        Shared::Decoded(value) => value,
    };
    let kind = value.kind().name();
    let content = match value {
        Value::Matrix(matrix) => Rows(matrix).into_pyobject(py)?,
        Value::DoubleMatrix(matrix) => Rows(matrix).into_pyobject(py)?,
        Value::CompressedMatrix(matrix) => Rows(py.detach(|| matrix.to_matrix())).into_pyobject(py)?,
        Value::Packed(matrix) => Rows(matrix.to_matrix()).into_pyobject(py)?,
        Value::DoublePacked(matrix) => Rows(matrix.to_matrix()).into_pyobject(py)?,
        Value::Vector(values) => Flat(values).into_pyobject(py)?,
        Value::DoubleVector(values) => Flat(values).into_pyobject(py)?,
        Value::Integers(values) => Flat(values).into_pyobject(py)?,
        Value::Pairs(pairs) => {
            Rows(Matrix::from_fn(pairs.len(), 2, |row, col| [pairs[row].0, pairs[row].1][col])).into_pyobject(py)?
        }
        Value::Wave(wave) => PyBytes::new(py, &wave.bytes).into_any(),
        other => pythonize::pythonize(py, &other)?.get_item(kind)?,
    };
    Ok((kind, content))
}

fn from_python(kind: &str, content: &Bound<'_, PyAny>) -> PyResult<Value> {
    Ok(match kind {
        "matrix" => Value::Matrix(content.extract::<Rows<_>>()?.0),
        "double-matrix" => Value::DoubleMatrix(content.extract::<Rows<_>>()?.0),
        "vector" => Value::Vector(content.extract::<Flat<_>>()?.0),
        "double-vector" => Value::DoubleVector(content.extract::<Flat<_>>()?.0),
        "integers" => Value::Integers(content.extract::<Flat<_>>()?.0),
        "wave" => Value::Wave(io_formats::kaldi::Wave { bytes: content.extract()? }),
        "compressed-matrix" => {
            let Rows(matrix) = content.extract()?;
            let compressed = content.py().detach(|| CompressedMatrix::new(matrix.view(), Compression::default()));
            Value::CompressedMatrix(compressed.map_err(raise)?)
        }
        _ => {
            let tagged = PyDict::new(content.py());
            tagged.set_item(kind, content)?;
            from_plain(kind, &tagged)?
        }
    })
}

/// A source as `senone.kaldi` describes it.
#[derive(FromPyObject)]
pub struct Source(String, Option<String>, bool);

impl Source {
    fn open(&self) -> Result<Content> {
        let Self(name, kind, allow_commands) = self;
        let kind = kind.as_deref().map(str::parse).transpose()?;
        Ok(Content::open(name, Options { kind, commands: Commands::allowed(*allow_commands) })?)
    }

    fn open_table(&self) -> Result<AnyTable> {
        match self.open()? {
            Content::Table(table) => Ok(table),
            _ => Err(format!("{}: is not a table; use kaldi.read, or write ark: before its name", self.0).into()),
        }
    }
}

/// The value at `source`, or a [`Reader`] if that is a table.
#[pyfunction]
pub fn read_object(py: Python<'_>, source: Source) -> PyResult<Tagged<'_>> {
    match py.detach(|| source.open()).map_err(raise)? {
        Content::Value(value) => to_python(py, Shared::Decoded(value)),
        Content::Table(table) => Ok(("table", Reader::of(table).into_bound_py_any(py)?)),
        _ => Err(PyValueError::new_err(format!("{}: is not one of Kaldi's objects or tables", source.0))),
    }
}

/// A reader or a writer, which threads use in turn until it is closed.
struct Closable<T>(Mutex<Option<T>>);

impl<T: Send> Closable<T> {
    fn with<R: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut Option<T>) -> Result<R> + Send) -> PyResult<R> {
        py.detach(|| work(&mut *self.0.lock().map_err(|_| "an earlier call on this table failed")?)).map_err(raise)
    }
}

const CLOSED: &str = "the table has been closed";

#[pyclass(frozen)]
pub struct Reader(Closable<AnyTable>);

impl Reader {
    fn of(table: AnyTable) -> Self {
        Self(Closable(Mutex::new(Some(table))))
    }
}

#[pymethods]
impl Reader {
    #[new]
    fn new(py: Python<'_>, source: Source) -> PyResult<Self> {
        py.detach(|| source.open_table()).map(Self::of).map_err(raise)
    }

    fn next<'py>(&self, py: Python<'py>) -> PyResult<Option<(String, Tagged<'py>)>> {
        let entry = self.0.with(py, |table| {
            Ok(table.as_mut().ok_or(CLOSED)?.next_shared()?.map(|(key, value)| (key.to_owned(), value)))
        })?;
        entry.map(|(key, value)| Ok((key, to_python(py, value)?))).transpose()
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        self.0.with(py, |table| Ok(table.take())).map(drop)
    }
}

#[pyclass(frozen)]
pub struct Table(KeyedTable);

#[pymethods]
impl Table {
    #[new]
    fn new(py: Python<'_>, source: Source) -> PyResult<Self> {
        run(py, move |_| Ok(Self(source.open_table()?.into_keyed()?)))
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys()
    }

    fn get<'py>(&self, py: Python<'py>, key: &str) -> PyResult<Option<Tagged<'py>>> {
        py.detach(|| self.0.get(key)).map_err(raise)?.map(|value| to_python(py, value)).transpose()
    }
}

/// Where to write. Only a string can be a specifier or a command.
#[derive(FromPyObject)]
pub enum Destination {
    Typed(String),
    File(PathBuf),
}

#[pyfunction]
pub fn write_object(destination: Destination, kind: &str, content: &Bound<'_, PyAny>, text: bool) -> PyResult<()> {
    let value = from_python(kind, content)?;
    let output = match destination {
        Destination::Typed(name) if io_formats::table::ReadSpecifier::is_specifier(&name) => {
            return Err(PyValueError::new_err(format!("{name} is a table; give a dict of keys and values")));
        }
        Destination::Typed(name) => Output::parse(&name),
        Destination::File(path) => Output::File(path),
    };
    let format = if text { Format::Text } else { Format::Binary };
    let write = || value.to_bytes(format).and_then(|bytes| output.write(|out| out.write_all(&bytes)));
    content.py().detach(write).map_err(raise)
}

#[pyclass(frozen)]
pub struct Writer(Closable<TableWriter>);

#[pymethods]
impl Writer {
    #[new]
    fn new(py: Python<'_>, destination: Destination, text: bool) -> PyResult<Self> {
        let mut specifier = match destination {
            Destination::Typed(name) => WriteSpecifier::named(&name).map_err(raise)?,
            Destination::File(path) => WriteSpecifier::archive(path),
        };
        if text {
            specifier.format = Format::Text;
        }
        let writer = py.detach(|| TableWriter::create(&specifier)).map_err(raise)?;
        Ok(Self(Closable(Mutex::new(Some(writer)))))
    }

    fn write(&self, py: Python<'_>, key: &str, kind: &str, content: &Bound<'_, PyAny>) -> PyResult<()> {
        if kind == "matrix" {
            let array = content.extract()?;
            let matrix = view(&array)?;
            return self.0.with(py, |writer| Ok(writer.as_mut().ok_or(CLOSED)?.write_matrix(key, matrix)?));
        }
        let value = from_python(kind, content)?;
        self.0.with(py, |writer| Ok(value.write_to(writer.as_mut().ok_or(CLOSED)?, key)?))
    }

    /// Puts the files in place if `keep`, and otherwise leaves the old ones.
    fn close(&self, py: Python<'_>, keep: bool) -> PyResult<()> {
        self.0.with(py, |writer| Ok(writer.take().filter(|_| keep).map_or(Ok(()), TableWriter::finish)?))
    }
}
