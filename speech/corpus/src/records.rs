//! A corpus as light records: recordings, the utterances in them, and who speaks. No audio is read here.

use crate::choices::Choices;
use crate::cues::Cues;
use crate::options::Channel;
use crate::source::Source;
use frontend::Span;
use io_formats::elan;
use io_formats::guard::Inputs;
use io_formats::textgrid::TextGrid;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

/// How many seconds an utterance may run past the end of its recording, as in Kaldi's `extract-segments`. Times that
/// were rounded, or taken before the audio was converted, are off by less. More means that they are another file's.
const MAX_OVERSHOOT: f64 = 0.5;

/// An audio file, or what stands for one.
#[derive(Clone, Debug)]
pub struct Recording {
    /// A relative path without an extension, unique in the corpus, under which its results are written.
    pub name: PathBuf,
    /// Its key in tables, unique and without spaces.
    pub id: String,
    /// Its content.
    pub source: Source,
    /// The TextGrid that its transcripts came from, if they did, or the tiers of their ELAN file.
    pub grid: Option<TextGrid>,
    /// The ELAN file that they came from, if they did.
    pub(crate) elan: Option<elan::Document>,
    /// The subtitles that its transcript came from, if it did.
    pub(crate) cues: Option<Cues>,
    /// How many channels it has, once its audio has been read.
    pub(crate) channels: OnceLock<usize>,
}

/// One speaker's stretch of a recording.
#[derive(Clone, Debug)]
pub struct Utterance {
    /// Its key in tables, unique and without spaces.
    pub id: String,
    /// An index into [`Corpus::recordings`].
    pub recording: usize,
    /// An index into [`Corpus::speakers`].
    pub speaker: usize,
    /// What to call the speaker in tier names, where a recording has several.
    pub tier: String,
    /// Its time, and its channel if the corpus gives it one of its own. See [`Corpus::span`].
    pub span: Span,
    /// What is said. Empty if nothing is, or if there is no transcript.
    pub text: String,
}

/// An input that was left out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Skipped {
    /// The utterance or recording.
    pub id: String,
    /// Its file.
    pub file: String,
    /// Why, and what to do about it.
    pub reason: String,
}

/// Recordings and their utterances.
#[derive(Clone, Debug, Default)]
pub struct Corpus {
    /// Where it was read from. Empty if it was built from records.
    pub path: PathBuf,
    /// Each has at least one utterance.
    pub recordings: Vec<Recording>,
    /// In the order of their recordings.
    pub utterances: Vec<Utterance>,
    /// Their names.
    pub speakers: Vec<String>,
    /// What could not be used.
    pub skipped: Vec<Skipped>,
    /// Transcripts and media files that were not needed, such as an original beside its converted copy.
    pub unused: Vec<Skipped>,
    /// Its files, which no output may replace.
    pub inputs: Inputs,
    /// The channel to take of every recording, whatever else says.
    pub channel: Option<Channel>,
    /// The channel to take where neither an utterance nor the model names one; `None` is the mix.
    pub default_channel: Option<usize>,
    /// The [names](Recording::name) that recordings would have if they had not been left out.
    pub(crate) absent_names: Vec<PathBuf>,
    /// Those that were made in reading it.
    pub(crate) choices: Choices,
}

impl Recording {
    pub(crate) fn new(name: PathBuf, id: String, source: Source) -> Self {
        Self { name, id, source, grid: None, elan: None, cues: None, channels: OnceLock::new() }
    }
}

impl Utterance {
    /// When it starts and ends, in a recording of `duration` seconds.
    pub fn times(&self, duration: f64) -> (f64, f64) {
        (self.span.start.max(0.0), self.span.end.map_or(duration, |end| end.min(duration)))
    }

    /// Fails unless it lies in a recording of `duration` seconds.
    pub(crate) fn check_times(&self, duration: f64) -> Result<(), String> {
        let fault = match self.span {
            Span { start, .. } if start >= duration && duration > 0.0 => format!("starts at {start}"),
            Span { end: Some(end), .. } if end > duration + MAX_OVERSHOOT => format!("ends at {end}"),
            _ => return Ok(()),
        };
        Err(format!("it {fault} s, but the recording lasts only {duration:.2} s; check that the times are this file's"))
    }
}

impl Corpus {
    /// Whether any recording is audio, and not ready-made features.
    pub fn has_audio(&self) -> bool {
        self.recordings.iter().any(|recording| !matches!(recording.source, Source::Features(_)))
    }

    /// Adds the other files that a run reads, such as a lexicon, to its [inputs](Self::inputs). Those that lie in the
    /// corpus are then not [unused](Self::unused).
    pub fn add_inputs(&mut self, others: &Inputs) {
        self.unused.retain(|unused| !others.contains(unused.file.as_ref()));
        self.inputs.merge(others);
    }

    /// What is said in each utterance.
    pub fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        self.utterances.iter().map(|utterance| utterance.text.as_str())
    }

    /// The time and the channel to read of an utterance, for a model that asks for `model_channel`.
    pub fn span(&self, utterance: &Utterance, model_channel: Option<usize>) -> Span {
        let channel = match self.channel {
            Some(given) => given.number(),
            None => utterance.span.channel.or(model_channel).or(self.default_channel),
        };
        Span { channel, ..utterance.span }
    }

    /// What was taken for transcripts and speakers where there was a choice, and for channels in the audio that has
    /// been read so far.
    pub fn choices(&self, model_channel: Option<usize>) -> Choices {
        let mut choices = self.choices.clone();
        for utterance in &self.utterances {
            if self.recordings[utterance.recording].channels.get().is_some_and(|&count| count > 1) {
                let channel = self.span(utterance, model_channel).channel.map_or(Channel::Mix, Channel::Number);
                choices.channels.entry(channel).or_default().insert(utterance.tier.clone());
            }
        }
        choices
    }

    /// The indices of each recording's utterances.
    pub fn by_recording(&self) -> Vec<Range<usize>> {
        let mut ranges = Vec::with_capacity(self.recordings.len());
        let mut start = 0;
        for group in self.utterances.chunk_by(|a, b| a.recording == b.recording) {
            ranges.push(start..start + group.len());
            start += group.len();
        }
        ranges
    }

    /// The indices of each speaker's utterances.
    pub fn by_speaker(&self) -> Vec<Vec<usize>> {
        let mut utterances = vec![Vec::new(); self.speakers.len()];
        for (index, utterance) in self.utterances.iter().enumerate() {
            utterances[utterance.speaker].push(index);
        }
        utterances
    }

    /// The report's line for an utterance that was left out.
    pub fn skip(&self, utterance: usize, reason: impl ToString) -> Skipped {
        let Utterance { id, recording, .. } = &self.utterances[utterance];
        Skipped { id: id.clone(), file: self.recordings[*recording].source.describe(), reason: reason.to_string() }
    }
}
