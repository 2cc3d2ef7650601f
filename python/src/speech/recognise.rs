//! Recognising one utterance, or a corpus.

use super::input::{Audio, CorpusInput, Folder, Listener, parse_channel};
use super::model::Model;
use super::result::{Many, One, Others, only, parse_adaptation};
use crate::errors::from_plain;
use crate::workers::{run, run_with_progress};
use acoustic::decode::{self, Graph, Options};
use acoustic::guard::Inputs;
use acoustic::{Sample, Speech, inference};
use pyo3::prelude::*;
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

#[pyclass(frozen)]
pub struct Recogniser {
    recogniser: Arc<acoustic::Recogniser>,
    inputs: Inputs,
}

#[pymethods]
impl Recogniser {
    /// `path` is a graph if `is_graph`, and otherwise a language model.
    #[new]
    fn new(model: &Model, path: PathBuf, is_graph: bool, options: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = options.py();
        let options: Options = from_plain("the options", options)?;
        let Model { model, mut inputs } = model.clone();
        run(py, move |_| {
            options.check()?;
            inputs.merge(&if is_graph { decode::graph_inputs(&path) } else { [&path].into_iter().collect() });
            let graph = if is_graph { Graph::load(&model, &path) } else { Graph::build(&model, &path) };
            let graph = graph.map_err(acoustic::Error::from)?;
            Ok(Self { recogniser: acoustic::Recogniser::new(&model, graph, &options)?.into(), inputs })
        })
    }

    /// What was left out of the language model's file, and its words that the lexicon lacks.
    fn left_out(&self) -> (Vec<String>, Vec<String>) {
        let graph = self.recogniser.graph();
        (graph.notes().to_vec(), graph.missing().to_vec())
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
