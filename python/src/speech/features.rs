//! The samples and the features of one recording.

use super::input::{Audio, parse_channel};
use super::model::Model;
use crate::arrays::{Flat, Rows};
use crate::workers::run;
use acoustic::corpus::{Channel, Span};
use acoustic::{Extraction, Features, Sample};
use frontend::{AudioError, AudioSource};
use pyo3::prelude::*;
use std::path::PathBuf;

/// Samples from −1 to 1, and their rate.
#[pyfunction]
pub fn read_audio(
    py: Python<'_>,
    path: PathBuf,
    rate: Option<u32>,
    channel: Option<&str>,
) -> PyResult<(Flat<f32>, u32)> {
    let span = Span { channel: parse_channel(channel)?.and_then(Channel::number), ..Span::WHOLE };
    run(py, move |_| {
        let source = AudioSource::path(&path);
        let fault = |error: AudioError| format!("{}: {error}", path.display());
        let rate = rate.map_or_else(|| frontend::probe(&source).map(|info| info.rate), Ok).map_err(fault)?;
        let mut samples = frontend::read_samples(&source, span, rate).map_err(fault)?;
        samples.iter_mut().for_each(|sample| *sample /= 1.0f32.scaled());
        Ok((Flat(samples), rate))
    })
}

#[pyfunction]
pub fn features(
    py: Python<'_>,
    audio: Audio,
    channel: Option<&str>,
    model: Option<&Model>,
    kind: Option<String>,
    mfcc_config: Option<PathBuf>,
    pitch: bool,
) -> PyResult<Rows<f32>> {
    let channel = parse_channel(channel)?;
    let model = model.map(|model| model.model.clone());
    run(py, move |watch| {
        let extraction = match (&model, kind.as_deref(), &mfcc_config) {
            (None, None | Some("raw"), conf) if pitch => Extraction::MfccAndPitch(conf.as_deref()),
            _ if pitch => return Err("pitch= goes with plain MFCCs; a model has its own features".into()),
            (None, None | Some("raw"), None) => Extraction::default(),
            (None, None | Some("raw"), Some(conf)) => Extraction::MfccConf(conf),
            (Some(model), None | Some("frames"), None) => Extraction::Frames(model),
            (Some(model), Some("raw"), None) => Extraction::Raw(model),
            (Some(model), Some("likelihoods"), None) => Extraction::LogLikelihoods(model),
            (Some(_), _, Some(_)) => return Err("a model has its own MFCCs; give it or mfcc_config=, not both".into()),
            _ => return Err("the kind must be \"raw\" or, with a model, \"frames\" or \"likelihoods\"".into()),
        };
        let corpus = audio.corpus(channel)?;
        let features = Features::compute(&corpus, extraction, &watch.job())?;
        Ok(Rows(features.get(0).map_err(|skipped| audio.fault(skipped.reason))?))
    })
}
