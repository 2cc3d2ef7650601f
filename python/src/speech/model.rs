//! Opening, saving and exporting models.

use super::input::{Lexicon, entries};
use crate::errors::raise;
use crate::workers::run;
use acoustic::guard::{Guard, Inputs};
use acoustic::interop::{self, OpenOptions};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use std::path::PathBuf;

/// A model, and the files that it came from, which no output may replace.
#[pyclass(frozen)]
#[derive(Clone)]
pub struct Model {
    pub model: acoustic::Model,
    pub inputs: Inputs,
}

impl From<acoustic::Model> for Model {
    fn from(model: acoustic::Model) -> Self {
        Self { model, inputs: Inputs::default() }
    }
}

#[pymethods]
impl Model {
    /// The model, and notes on what was left out of its lexicon.
    #[staticmethod]
    fn open(
        py: Python<'_>,
        path: PathBuf,
        lexicon: Option<PathBuf>,
        lang: Option<PathBuf>,
        mfcc_config: Option<PathBuf>,
        wordless: bool,
    ) -> PyResult<(Self, Vec<String>)> {
        run(py, move |_| {
            let options = OpenOptions { lexicon, lang, mfcc_config, wordless, ..OpenOptions::default() };
            let (model, notes) = interop::open(&path, &options).map_err(acoustic::Error::from)?;
            Ok((Self { model, inputs: options.inputs(Some(&path)) }, notes))
        })
    }

    #[staticmethod]
    fn english(py: Python<'_>) -> PyResult<Self> {
        run(py, |_| Ok(acoustic::english::model().into()))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: PyBackedBytes) -> PyResult<Self> {
        run(py, move |_| Ok(acoustic::Model::from_bytes(&bytes)?.into()))
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let model = self.model.clone();
        run(py, move |_| Ok(model.to_bytes()))
    }

    fn with_lexicon(&self, py: Python<'_>, lexicon: Lexicon, add: bool) -> PyResult<(Self, Vec<String>)> {
        let Self { model, mut inputs } = self.clone();
        run(py, move |_| {
            let (model, notes) = match lexicon {
                Lexicon::File(path) => {
                    inputs.extend([&path]);
                    let changed = if add { model.with_added_lexicon(&path) } else { model.with_lexicon(&path) };
                    changed.map_err(acoustic::Error::from)?
                }
                Lexicon::Words(words) => {
                    let entries = entries(words);
                    let changed = if add { model.with_added_entries(&entries) } else { model.with_entries(&entries) };
                    let (model, missing) = changed?;
                    (model, missing.iter().map(|phone| phone.note("the lexicon".as_ref())).collect())
                }
            };
            Ok((Self { model, inputs }, notes))
        })
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        let model = self.model.clone();
        run(py, move |_| Ok(model.save(&path).map_err(acoustic::Error::from)?))
    }

    fn export(&self, py: Python<'_>, path: PathBuf, format: &str, overwrite: bool) -> PyResult<Vec<String>> {
        let export = match format {
            "kaldi" => interop::kaldi::export,
            "mfa" => interop::mfa::export,
            other => return Err(raise(format!("the format must be \"kaldi\" or \"mfa\", not {other:?}"))),
        };
        let Self { model, inputs } = self.clone();
        run(py, move |_| Ok(export(&model, &path, &Guard { inputs, overwrite })?))
    }

    /// As JSON, and as text.
    fn summary(&self, py: Python<'_>) -> PyResult<(String, String)> {
        let model = self.model.clone();
        run(py, move |_| {
            let summary = model.summary();
            Ok((serde_json::to_string(&summary)?, summary.to_string()))
        })
    }
}
