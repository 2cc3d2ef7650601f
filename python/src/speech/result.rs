//! Results on their way to Python, and back to be saved or drawn.

use super::input::Audio;
use crate::arrays::Flat;
use crate::errors::{Result, from_plain, raise};
use crate::workers::run;
use acoustic::Adaptation;
use acoustic::align::{Aligned, AlignedUtterance, Format, Hop};
use acoustic::corpus::{Record, Skipped, Source, results};
use acoustic::decode::{Alternative, Lattice};
use acoustic::inference::SpeakerResults;
use pyo3::prelude::*;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

/// One utterance's result as JSON, its transition-ids, what was learnt of its speaker, and what else may have been said.
#[derive(IntoPyObject)]
pub struct One(String, Vec<i32>, Option<Vec<u8>>, Others);

/// The alternatives and the lattice of an utterance that was recognised.
#[derive(Default)]
pub struct Others(pub Vec<Alternative>, pub Option<Lattice>);

impl<'py> IntoPyObject<'py> for Others {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(pythonize::pythonize(py, &(self.0, self.1))?)
    }
}

impl One {
    pub fn new(aligned: AlignedUtterance, adaptation: Option<Adaptation>) -> Result<Self> {
        let adaptation = adaptation.as_ref().map(postcard::to_stdvec).transpose()?;
        Ok(Self(serde_json::to_string(&aligned)?, aligned.transition_ids, adaptation, Others::default()))
    }

    pub fn with(self, others: Others) -> Self {
        Self(self.0, self.1, self.2, others)
    }
}

/// The result of a call with one utterance.
pub fn only<T>(mut results: SpeakerResults<T>) -> acoustic::inference::Result<(T, Option<Adaptation>)> {
    Ok((results.utterances.swap_remove(0)?, results.adaptation))
}

pub fn parse_adaptation(bytes: Option<&[u8]>) -> PyResult<Option<Adaptation>> {
    let parsed = bytes.map(postcard::from_bytes).transpose();
    parsed.map_err(|_| raise("the adaptation is not that of an earlier result"))
}

#[derive(IntoPyObject)]
pub struct Entry {
    id: String,
    speaker: String,
    text: String,
    file: Option<PathBuf>,
    result: One,
}

/// A corpus's results, and the rest of its report as JSON.
#[derive(IntoPyObject)]
pub struct Many(Vec<Entry>, String);

impl Many {
    /// `reported` is the list of skipped inputs in a report on disk, which also has those whose files failed.
    pub fn new(aligned: Aligned<'_>, reported: Option<Vec<Skipped>>) -> Result<Self> {
        Self::with(aligned, reported, std::iter::repeat_with(Others::default))
    }

    /// The same, with `others` for each utterance.
    pub fn with(
        aligned: Aligned<'_>,
        reported: Option<Vec<Skipped>>,
        others: impl Iterator<Item = Others>,
    ) -> Result<Self> {
        let corpus = aligned.corpus;
        let mut entries = Vec::new();
        let mut skipped: Vec<Skipped> = corpus.skipped.clone();
        for ((utterance, result), others) in corpus.utterances.iter().zip(aligned.utterances).zip(others) {
            match result {
                Ok(result) => entries.push(Entry {
                    id: utterance.id.clone(),
                    speaker: corpus.speakers[utterance.speaker].clone(),
                    text: utterance.text.clone(),
                    file: match &corpus.recordings[utterance.recording].source {
                        Source::File(path) => Some(path.clone()),
                        _ => None,
                    },
                    result: One::new(result, None)?.with(others),
                }),
                Err(reason) => skipped.push(reason),
            }
        }
        let report =
            serde_json::json!({ "skipped": reported.unwrap_or(skipped), "unknown_words": aligned.unknown_words });
        Ok(Self(entries, report.to_string()))
    }
}

/// A synthesiser's samples per frame, and its sample rate.
pub type PlainHop = (NonZeroU32, NonZeroU32);

pub fn parse_format(name: &str, hop: Option<PlainHop>) -> Result<Format> {
    match (name, hop) {
        ("durations", Some((samples, rate))) => Ok(Format::Durations(Hop { samples, rate })),
        ("durations", None) => Err("the format \"durations\" needs hop= and rate=".into()),
        _ => Ok(name.parse::<Format>()?),
    }
}

/// A result that Python has handed back.
#[pyclass(frozen)]
pub struct Single(Arc<results::Single>);

#[pymethods]
impl Single {
    #[new]
    fn new(
        id: String,
        speaker: Option<String>,
        text: String,
        audio: Option<Audio>,
        result: &Bound<'_, PyAny>,
        transition_ids: Flat<i32>,
    ) -> PyResult<Self> {
        let aligned = AlignedUtterance { transition_ids: transition_ids.0, ..from_plain("the result", result)? };
        run(result.py(), move |_| {
            let source = audio.map_or_else(|| Ok(Source::Memory([].into())), |audio| audio.source())?;
            let mut record = Record::new(id, source, text);
            record.speaker = speaker.unwrap_or(record.speaker);
            Ok(Self(Arc::new(results::Single::new(record, aligned)?)))
        })
    }

    fn to_svg(&self, py: Python<'_>) -> PyResult<String> {
        let single = Arc::clone(&self.0);
        run(py, move |_| Ok(single.to_svg()))
    }

    /// Without a `format`, the extension names it.
    fn save(&self, py: Python<'_>, path: PathBuf, format: Option<String>, hop: Option<PlainHop>) -> PyResult<()> {
        let single = Arc::clone(&self.0);
        run(py, move |_| {
            let extension = path.extension().unwrap_or_default().to_string_lossy();
            match format.as_deref().unwrap_or(&extension).to_lowercase().as_str() {
                "svg" => single.save_picture(&path)?,
                name => single.save(&path, parse_format(name, hop)?)?,
            }
            Ok(())
        })
    }

    fn durations(&self, hop: PlainHop) -> Vec<(&str, u64)> {
        self.0.aligned().durations(Hop { samples: hop.0, rate: hop.1 })
    }
}
