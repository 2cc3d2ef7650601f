//! Audio, corpora and lexicons, as files or in memory.

use crate::arrays::Rows;
use crate::errors::{Result, raise};
use crate::workers::Watch;
use acoustic::align::Output;
use acoustic::corpus::{Channel, FeatureStore, ReadOptions, Record, Source, Span};
use acoustic::guard::Inputs;
use acoustic::{Corpus, Model, Sample, Speech, inference};
use io_formats::lexicon::Entry;
use primitives::Matrix;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use std::path::PathBuf;

/// A file, or samples with a column for each channel and their rate.
pub enum Audio {
    File(PathBuf),
    Integers(Matrix<i16>, u32),
    Floats(Matrix<f32>, u32),
}

impl FromPyObject<'_, '_> for Audio {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if !object.is_instance_of::<PyTuple>() {
            return object.extract().map(Self::File);
        }
        let (samples, rate): (Bound<'_, PyAny>, u32) = object.extract()?;
        if samples.is_instance_of::<numpy::PyArray2<i16>>() {
            return Ok(Self::Integers(samples.extract::<Rows<_>>()?.0, rate));
        }
        let Rows::<f32>(samples) = samples.extract()?;
        let is_finite = samples.as_slice().iter().fold(true, |all, sample| all & sample.is_finite());
        if is_finite { Ok(Self::Floats(samples, rate)) } else { Err(raise("the samples hold NaN or infinity")) }
    }
}

/// What makes features straight from one channel of samples.
pub trait Listener {
    fn model(&self) -> &Model;
    fn speech(&self, samples: &[impl Sample], rate: u32) -> inference::Result<Speech<'static>>;
}

impl Audio {
    pub fn source(&self) -> Result<Source> {
        Ok(match self {
            Self::File(path) => Source::File(path.clone()),
            Self::Integers(samples, rate) => Source::interleaved(samples.as_slice(), samples.cols().try_into()?, *rate),
            Self::Floats(samples, rate) => Source::interleaved(samples.as_slice(), samples.cols().try_into()?, *rate),
        })
    }

    /// A corpus of nothing else.
    pub fn corpus(&self, channel: Option<Channel>) -> Result<Corpus> {
        let mut corpus = Corpus::from_records([Record::new("utterance", self.source()?, "")])?;
        corpus.channel = channel;
        Ok(corpus)
    }

    /// Words a reason that calls the utterance "it".
    pub fn fault(&self, reason: impl std::fmt::Display) -> String {
        match self {
            Self::File(path) => format!("{}: {reason}", path.display()),
            _ => format!("the utterance in memory: {reason}"),
        }
    }

    /// Runs `work` on its features.
    pub fn with_speech<T>(
        &self,
        channel: Option<Channel>,
        listener: &impl Listener,
        watch: &Watch,
        work: impl FnOnce(Speech<'_>) -> inference::Result<T>,
    ) -> Result<T> {
        let result = match (self, channel) {
            (Self::Integers(samples, rate), None) if samples.cols() == 1 => {
                listener.speech(samples.as_slice(), *rate).and_then(work)
            }
            (Self::Floats(samples, rate), None) if samples.cols() == 1 => {
                listener.speech(samples.as_slice(), *rate).and_then(work)
            }
            _ => {
                let model = listener.model();
                let workspace = watch.job().workspace();
                let corpus = self.corpus(channel)?;
                let store = FeatureStore::compute(&corpus, &model.front, model.settings().channel, &workspace, watch)?;
                work(store.get(0).map_err(|reason| self.fault(reason))?)
            }
        };
        Ok(result.map_err(|reason| self.fault(reason))?)
    }
}

pub fn parse_channel(name: Option<&str>) -> PyResult<Option<Channel>> {
    name.map(str::parse).transpose().map_err(|problem| raise(format!("the channel: {problem}")))
}

/// `senone.Corpus`.
#[derive(FromPyObject)]
pub struct OnDisk {
    path: PathBuf,
    transcript: Option<PathBuf>,
    tiers: Vec<String>,
    channel: Option<String>,
    allow_commands: bool,
    features: bool,
}

/// An utterance in the recording at an index.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Utterance {
    id: String,
    recording: usize,
    speaker: Option<String>,
    text: String,
    start: f64,
    end: Option<f64>,
}

pub enum CorpusInput {
    OnDisk(OnDisk, Option<Channel>),
    /// Recordings with their ids, and the utterances in them.
    Records(Vec<(String, Audio)>, Vec<Utterance>),
}

impl FromPyObject<'_, '_> for CorpusInput {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyTuple>() {
            return object.extract().map(|(recordings, utterances)| Self::Records(recordings, utterances));
        }
        let on_disk: OnDisk = object.extract()?;
        let channel = parse_channel(on_disk.channel.as_deref())?;
        Ok(Self::OnDisk(on_disk, channel))
    }
}

impl CorpusInput {
    /// The corpus, among whose inputs are the `others` of the run.
    pub fn read(self, untranscribed: bool, others: &Inputs) -> Result<Corpus> {
        let mut corpus = match self {
            Self::OnDisk(OnDisk { path, transcript, tiers, allow_commands, features, .. }, channel) => {
                let options = ReadOptions { untranscribed, tiers, channel, allow_commands, ..Default::default() };
                acoustic::read_corpus(&path, &ReadOptions { transcript, prefer_features: features, ..options })?
            }
            Self::Records(recordings, utterances) => {
                let sources = recordings.into_iter().map(|(id, audio)| Ok((id, audio.source()?)));
                let sources: Vec<_> = sources.collect::<Result<_>>()?;
                Corpus::from_records(utterances.into_iter().map(|utterance| {
                    let (recording, source) = sources[utterance.recording].clone();
                    let mut record = Record::new(utterance.id, source, utterance.text);
                    record.recording = recording;
                    record.span = Span { start: utterance.start, end: utterance.end, ..Span::WHOLE };
                    record.speaker = utterance.speaker.unwrap_or(record.speaker);
                    record
                }))?
            }
        };
        corpus.add_inputs(others);
        Ok(corpus)
    }
}

/// A folder for results, and whether they may replace other people's files.
#[derive(FromPyObject)]
pub struct Folder(PathBuf, bool);

impl Folder {
    /// Creates the folder, so that a wrong one fails before the work.
    pub fn prepare(&self) -> Result<Output<'_>> {
        acoustic::guard::create_folder(&self.0)?;
        let mut output = Output::new(&self.0);
        output.guard.overwrite = self.1;
        Ok(output)
    }
}

/// A lexicon file, or words with their phones.
#[derive(FromPyObject)]
pub enum Lexicon {
    File(PathBuf),
    Words(Vec<(String, Vec<String>)>),
}

pub fn entries(words: Vec<(String, Vec<String>)>) -> Vec<Entry> {
    words.into_iter().zip(1..).map(|((word, phones), line)| Entry { word, phones, line, ..Entry::default() }).collect()
}
