//! Training a model, and adapting one.

use super::input::{CorpusInput, Lexicon, entries};
use super::model::Model;
use crate::errors::{Result, from_plain};
use crate::workers::run_with_progress;
use acoustic::guard::Inputs;
use acoustic::train::{self as training, Options, Start, Trained};
use acoustic::{Language, Units};
use pyo3::prelude::*;
use std::path::PathBuf;

/// Where the phones and words come from.
enum Origin {
    Lexicon(Lexicon),
    Lang(PathBuf),
    Units(Units),
    Model(acoustic::Model),
}

/// The model, and its report as JSON.
fn to_python(Trained { model, report }: Trained) -> Result<(Model, String)> {
    Ok((model.into(), serde_json::to_string(&report)?))
}

/// `origin` is the name and the value of the argument that gives the words.
#[pyfunction]
pub fn train(
    corpus: CorpusInput,
    origin: (String, Bound<'_, PyAny>),
    options: &Bound<'_, PyAny>,
    progress: Option<Bound<'_, PyAny>>,
) -> PyResult<(Model, String)> {
    let (name, value) = origin;
    let origin = match name.as_str() {
        "lexicon" => Origin::Lexicon(value.extract()?),
        "lang" => Origin::Lang(value.extract()?),
        "units" => Origin::Units(from_plain("the units", &value)?),
        _ => Origin::Model(value.cast::<Model>()?.get().model.clone()),
    };
    let options: Options = from_plain("the options", options)?;
    run_with_progress(value.py(), progress, move |watch| {
        let corpus = corpus.read(false, &Inputs::default())?;
        let start = match origin {
            Origin::Lexicon(Lexicon::File(path)) => Start::Flat(Language::read(&path)?),
            Origin::Lexicon(Lexicon::Words(words)) => Start::Flat(Language::from_entries(&entries(words))?),
            Origin::Lang(path) => Start::Flat(acoustic::kaldi::read_lang(&path)?),
            Origin::Units(units) => Start::Flat(Language::from_units(corpus.texts(), units)?),
            Origin::Model(model) => Start::Model { model, alignments: None },
        };
        let notes = if let Start::Flat(language) = &start { language.notes.clone() } else { Vec::new() };
        let mut trained = training::train(&corpus, start, &options, &watch.job()).map_err(acoustic::Error::from)?;
        trained.report.notes.extend(notes);
        to_python(trained)
    })
}

#[pyfunction]
pub fn adapt(
    py: Python<'_>,
    corpus: CorpusInput,
    model: &Model,
    progress: Option<Bound<'_, PyAny>>,
) -> PyResult<(Model, String)> {
    let Model { model, inputs } = model.clone();
    run_with_progress(py, progress, move |watch| {
        let corpus = corpus.read(false, &inputs)?;
        to_python(training::adapt(&corpus, &model, &watch.job()).map_err(acoustic::Error::from)?)
    })
}
