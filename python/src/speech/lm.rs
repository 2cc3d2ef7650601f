//! Making a language model.

use super::model::Model;
use crate::errors::from_plain;
use crate::workers::run;
use acoustic::guard::Guard;
use acoustic::lm::{self, Options, TextSet};
use pyo3::prelude::*;
use std::path::PathBuf;

/// Files, folders and corpora, and texts.
type Sources = (Vec<PathBuf>, Vec<String>);

fn open((paths, texts): Sources) -> acoustic::Result<TextSet> {
    let mut set = TextSet::open(paths)?;
    set.add_texts(texts);
    Ok(set)
}

/// Returns the summary as JSON.
#[pyfunction]
pub fn estimate_lm(
    sources: Sources,
    test: Option<Sources>,
    model: &Model,
    output: PathBuf,
    overwrite: bool,
    options: &Bound<'_, PyAny>,
) -> PyResult<String> {
    let py = options.py();
    let options: Options = from_plain("the options", options)?;
    let Model { model, inputs } = model.clone();
    run(py, move |_| {
        let guard = Guard { overwrite, ..Guard::default() }.and_sparing(&inputs);
        let summary = lm::make(open(sources)?, test.map(open).transpose()?, &model.lexicon, &options, &output, &guard)?;
        Ok(serde_json::to_string(&summary)?)
    })
}
