//! A corpus as light records: recordings, the utterances in them, and who speaks. No audio is read here.

use frontend::{AudioSource, Span};
use io_formats::script::{Commands, Entry};
use io_formats::textgrid::TextGrid;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// Where a recording's content is.
#[derive(Clone, Debug)]
pub enum Source {
    /// An audio file.
    File(PathBuf),
    /// Audio at an offset of an archive, or from a command that may be run: a line of `wav.scp`.
    Script(Entry),
    /// Ready-made features: a line of `feats.scp`, which may be run.
    Features(Entry),
}

/// An audio file, or what stands for one.
#[derive(Clone, Debug)]
pub struct Recording {
    /// A relative path without an extension, unique in the corpus, under which its results are written.
    pub name: PathBuf,
    /// Its key in tables, unique and without spaces.
    pub id: String,
    /// Its content.
    pub source: Source,
    /// The TextGrid that its transcripts came from, if they did.
    pub grid: Option<TextGrid>,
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
    /// Its time and channel.
    pub span: Span,
    /// What is said. Empty if nothing is, or if transcripts were not asked for.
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

/// How to read a corpus.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Whether audio without a transcript is wanted too, as it is for recognition.
    pub untranscribed: bool,
    /// The transcript, when the corpus is a single audio file.
    pub text: Option<String>,
    /// Whether the commands in a data directory's files may run.
    pub allow_commands: bool,
    /// Whether to take a data directory's `feats.scp` even if it has a `wav.scp`.
    pub prefer_features: bool,
}

/// Recordings and their utterances.
#[derive(Clone, Debug, Default)]
pub struct Corpus {
    /// Where it was read from.
    pub path: PathBuf,
    /// Each has at least one utterance.
    pub recordings: Vec<Recording>,
    /// In the order of their recordings.
    pub utterances: Vec<Utterance>,
    /// Their names.
    pub speakers: Vec<String>,
    /// What could not be used.
    pub skipped: Vec<Skipped>,
}

impl Source {
    /// Its content, if that is audio.
    pub fn audio(&self) -> Result<AudioSource, String> {
        match self {
            Self::File(path) => Ok(AudioSource::path(path)),
            Self::Script(entry) => {
                Ok(AudioSource::bytes(&*entry.read(Commands::Allow).map_err(|error| error.to_string())?))
            }
            Self::Features(_) => Err("it has features but no audio".into()),
        }
    }

    /// The file or command, for messages.
    pub fn describe(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Script(entry) | Self::Features(entry) => entry.input.to_string(),
        }
    }
}

impl Corpus {
    /// Whether any recording is audio, and not ready-made features.
    pub fn has_audio(&self) -> bool {
        self.recordings.iter().any(|recording| !matches!(recording.source, Source::Features(_)))
    }

    /// The indices of each recording's utterances.
    pub fn by_recording(&self) -> Vec<std::ops::Range<usize>> {
        let mut next = 0;
        let groups = self.utterances.chunk_by(|a, b| a.recording == b.recording);
        let range = |group: &[Utterance]| {
            next += group.len();
            next - group.len()..next
        };
        groups.map(range).collect()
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

    /// Part `index` of `count`, counted from 0. Speakers and recordings stay whole, since features are
    /// normalised by speaker and results are written by recording. Part 0 gets what was skipped.
    pub fn shard(&self, index: usize, count: usize) -> Self {
        let mut leader: Vec<_> = (0..self.speakers.len()).collect();
        let find = |leader: &[usize], speaker| {
            std::iter::successors(Some(speaker), |&at: &usize| (leader[at] != at).then(|| leader[at]))
                .last()
                .unwrap_or(speaker)
        };
        for pair in self.utterances.windows(2).filter(|pair| pair[0].recording == pair[1].recording) {
            let (a, b) = (find(&leader, pair[0].speaker), find(&leader, pair[1].speaker));
            leader[a.max(b)] = a.min(b);
        }
        let leaders: Vec<_> = (0..leader.len()).map(|speaker| find(&leader, speaker)).collect();
        let mut sizes = vec![0; leaders.len()];
        // The length of the text stands for that of the audio, which is not known yet.
        self.utterances.iter().for_each(|utterance| sizes[leaders[utterance.speaker]] += 20 + utterance.text.len());
        let mut largest_first: Vec<_> = (0..sizes.len()).collect();
        largest_first.sort_by_key(|&group| std::cmp::Reverse(sizes[group]));
        let (mut loads, mut part) = (vec![0; count.min(sizes.len()).max(1)], vec![0; sizes.len()]);
        for group in largest_first {
            part[group] = (0..loads.len()).min_by_key(|&part| loads[part]).unwrap_or(0);
            loads[part[group]] += sizes[group];
        }
        let skipped = if index == 0 { self.skipped.clone() } else { Vec::new() };
        let mut builder =
            Builder { corpus: Self { path: self.path.clone(), skipped, ..Self::default() }, ..Builder::default() };
        for (recording, range) in self.recordings.iter().zip(self.by_recording()) {
            if part[leaders[self.utterances[range.start].speaker]] == index {
                let named = self.utterances[range]
                    .iter()
                    .map(|utterance| (self.speakers[utterance.speaker].clone(), utterance.clone()));
                builder.add(recording.clone(), named);
            }
        }
        builder.corpus
    }
}

/// Numbers recordings and speakers as they come.
#[derive(Default)]
pub(crate) struct Builder {
    pub corpus: Corpus,
    speakers: BTreeMap<String, usize>,
    ids: BTreeSet<String>,
}

impl Builder {
    /// Adds a recording with its utterances, each under its speaker's name.
    pub fn add(&mut self, recording: Recording, utterances: impl IntoIterator<Item = (String, Utterance)>) {
        let corpus = &mut self.corpus;
        let count = corpus.utterances.len();
        for (name, utterance) in utterances {
            let speaker = *self.speakers.entry(name).or_insert_with_key(|name| {
                corpus.speakers.push(name.clone());
                corpus.speakers.len() - 1
            });
            corpus.utterances.push(Utterance { recording: corpus.recordings.len(), speaker, ..utterance });
        }
        corpus.recordings.extend((corpus.utterances.len() > count).then_some(recording));
    }

    /// `wanted` without spaces, and with a number after it if it is taken.
    pub fn unique_id(&mut self, wanted: &str) -> String {
        let plain = wanted.replace(char::is_whitespace, "_");
        let mut candidates = [plain.clone()].into_iter().chain((2..).map(|number| format!("{plain}-{number}")));
        candidates.find(|id| self.ids.insert(id.clone())).expect("the candidates are endless")
    }

    pub fn skip(&mut self, id: &str, file: impl ToString, reason: impl ToString) {
        self.corpus.skipped.push(Skipped { id: id.into(), file: file.to_string(), reason: reason.to_string() });
    }
}

impl Utterance {
    /// When it starts and ends, in a recording of `duration` seconds.
    pub fn times(&self, duration: f64) -> (f64, f64) {
        (self.span.start.max(0.0), self.span.end.map_or(duration, |end| end.min(duration)))
    }

    /// An utterance whose indices [`Builder::add`] has yet to fill in.
    pub(crate) fn draft(id: String, tier: &str, span: Span, text: String) -> Self {
        Self { id, recording: 0, speaker: 0, tier: tier.into(), span, text }
    }
}
