//! Aligning one utterance, or a corpus.

use super::input::{Audio, CorpusInput, Folder, Listener, parse_channel};
use super::model::Model;
use super::result::{Many, One, PlainHop, only, parse_adaptation, parse_format};
use crate::errors::{Result, from_plain};
use crate::workers::{run, run_with_progress};
use acoustic::align::align_with;
use acoustic::guard::Inputs;
use acoustic::{Sample, Speech, inference};
use pyo3::prelude::*;
use std::sync::Arc;

impl Listener for acoustic::Aligner {
    fn model(&self) -> &acoustic::Model {
        self.model()
    }

    fn speech(&self, samples: &[impl Sample], rate: u32) -> inference::Result<Speech<'static>> {
        self.speech(samples, rate)
    }
}

#[pyclass(frozen)]
pub struct Aligner {
    aligner: Arc<acoustic::Aligner>,
    inputs: Inputs,
}

#[pymethods]
impl Aligner {
    #[new]
    fn new(py: Python<'_>, model: &Model, options: &Bound<'_, PyAny>) -> PyResult<Self> {
        let options = from_plain("the options", options)?;
        let Model { model, inputs } = model.clone();
        run(py, move |_| Ok(Self { aligner: acoustic::Aligner::new(&model).with_options(options)?.into(), inputs }))
    }

    fn align(
        &self,
        py: Python<'_>,
        audio: Audio,
        text: String,
        channel: Option<&str>,
        adaptation: Option<&[u8]>,
    ) -> PyResult<One> {
        let aligner = Arc::clone(&self.aligner);
        let channel = parse_channel(channel)?;
        let adaptation = parse_adaptation(adaptation)?;
        run(py, move |watch| {
            let (aligned, adaptation) = audio.with_speech(channel, &*aligner, watch, |speech| {
                only(aligner.align_speaker(&[(speech, &aligner.transcript(&text))], adaptation.as_ref(), watch)?)
            })?;
            One::new(aligned, adaptation)
        })
    }

    fn align_corpus(
        &self,
        py: Python<'_>,
        corpus: CorpusInput,
        folder: Option<Folder>,
        formats: Vec<String>,
        hop: Option<PlainHop>,
        progress: Option<Bound<'_, PyAny>>,
    ) -> PyResult<Many> {
        let aligner = Arc::clone(&self.aligner);
        let inputs = self.inputs.clone();
        run_with_progress(py, progress, move |watch| {
            let formats: Vec<_> = formats.iter().map(|name| parse_format(name, hop)).collect::<Result<_>>()?;
            let corpus = corpus.read(false, &inputs)?;
            let output = folder.as_ref().map(Folder::prepare).transpose()?;
            let aligned = align_with(&corpus, &aligner, &watch.job())?;
            let report = output.map(|output| aligned.write(&output, &formats)).transpose()?;
            Many::new(aligned, report.map(|report| report.skipped))
        })
    }
}
