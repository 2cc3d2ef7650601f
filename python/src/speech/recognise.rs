//! Recognising one utterance, or a corpus.

use super::input::{Audio, CorpusInput, Folder, Listener, parse_channel};
use super::model::Model;
use super::result::{Many, One, Others, only, parse_adaptation};
use crate::errors::from_plain;
use crate::workers::{run, run_with_progress};
use acoustic::decode::{self, Graph, Options, PhraseOptions};
use acoustic::guard::Inputs;
use acoustic::{Sample, Speech, inference};
use pyo3::prelude::*;
use pyo3::types::PyList;
use std::path::PathBuf;
use std::sync::Arc;

impl Listener for acoustic::Recogniser {
    fn model(&self) -> &acoustic::Model {
        self.model()
    }

    fn speech(&self, samples: &[impl Sample], rate: u32) -> inference::Result<Speech<'static>> {
        self.speech(samples, rate)
    }
}

/// What says what may be said.
enum Source {
    LanguageModel(PathBuf),
    Graph(PathBuf),
    PhraseFile(PathBuf),
    Phrases(Vec<String>),
}

#[pyclass(frozen)]
pub struct Recogniser {
    recogniser: Arc<acoustic::Recogniser>,
    inputs: Inputs,
}

#[pymethods]
impl Recogniser {
    /// `source` is the name and the value of the argument that says what may be said.
    #[new]
    fn new(
        model: &Model,
        source: (String, Bound<'_, PyAny>),
        forced_choice: bool,
        options: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let py = options.py();
        let options: Options = from_plain("the options", options)?;
        let (name, value) = source;
        let source = match name.as_str() {
            "lm" => Source::LanguageModel(value.extract()?),
            "graph" => Source::Graph(value.extract()?),
            _ if value.is_instance_of::<PyList>() => Source::Phrases(value.extract()?),
            _ => Source::PhraseFile(value.extract()?),
        };
        let mut choice = PhraseOptions::default();
        choice.forced_choice = forced_choice;
        let Model { model, mut inputs } = model.clone();
        run(py, move |_| {
            options.check()?;
            let (graph, files) = match &source {
                Source::LanguageModel(path) => (Graph::build(&model, path), [path].into_iter().collect()),
                Source::Graph(path) => (Graph::load(&model, path), decode::graph_inputs(path)),
                Source::PhraseFile(path) => (Graph::read_phrases(&model, path, choice), [path].into_iter().collect()),
                Source::Phrases(phrases) => (Graph::from_phrases(&model, phrases, choice), Inputs::default()),
            };
            inputs.merge(&files);
            let graph = graph.map_err(acoustic::Error::from)?;
            Ok(Self { recogniser: acoustic::Recogniser::new(&model, graph, &options)?.into(), inputs })
        })
    }

    /// What was left out of the file that it was built from, the words that were left out, and those that were guessed.
    fn account(&self) -> (Vec<String>, Vec<String>, Vec<String>) {
        let graph = self.recogniser.graph();
        (graph.notes().to_vec(), graph.missing().to_vec(), graph.guessed().to_vec())
    }

    fn lattice_words(&self) -> Vec<(String, u32)> {
        self.recogniser.lattice_words().map_or(Vec::new(), |table| table.symbols.clone())
    }

    fn recognise(
        &self,
        py: Python<'_>,
        audio: Audio,
        channel: Option<&str>,
        adaptation: Option<&[u8]>,
    ) -> PyResult<One> {
        let recogniser = Arc::clone(&self.recogniser);
        let channel = parse_channel(channel)?;
        let adaptation = parse_adaptation(adaptation)?;
        run(py, move |watch| {
            let (recognised, adaptation) = audio.with_speech(channel, &*recogniser, watch, |speech| {
                only(recogniser.recognise_speaker(&[speech], adaptation.as_ref(), watch)?)
            })?;
            Ok(One::new(recognised.aligned, adaptation)?.with(Others(recognised.alternatives, recognised.lattice)))
        })
    }

    fn recognise_corpus(
        &self,
        py: Python<'_>,
        corpus: CorpusInput,
        folder: Option<Folder>,
        progress: Option<Bound<'_, PyAny>>,
    ) -> PyResult<Many> {
        let recogniser = Arc::clone(&self.recogniser);
        let inputs = self.inputs.clone();
        run_with_progress(py, progress, move |watch| {
            let corpus = corpus.read(true, &inputs)?;
            let output = folder.as_ref().map(Folder::prepare).transpose()?;
            output.iter().try_for_each(|output| decode::check_output(output, &corpus))?;
            let decoded = decode::decode(&corpus, &recogniser, &watch.job())?;
            let report = output.map(|output| decoded.write(&output)).transpose()?;
            let mut alternatives = decoded.alternatives.into_iter().flatten();
            let mut lattices = decoded.lattices.into_iter().flat_map(|lattices| lattices.each);
            let next = || Others(alternatives.next().unwrap_or_default(), lattices.next().flatten());
            Many::with(decoded.aligned, report.map(|report| report.skipped), std::iter::repeat_with(next))
        })
    }
}
