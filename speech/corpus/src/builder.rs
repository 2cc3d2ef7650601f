//! Making a corpus from records. Every reader ends here.

use crate::names::{to_file_name, to_text};
use crate::records::{Corpus, Recording, Skipped, Utterance};
use crate::source::Source;
use crate::{Error, Result};
use frontend::Span;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

/// One utterance, for [`Corpus::from_records`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Record {
    /// Its key in tables. It must be unique, and have no spaces.
    pub id: String,
    /// The id of its recording, under which results are written. Default: its own.
    pub recording: String,
    /// The recording's content.
    pub source: Source,
    /// Features are normalised and adapted by speaker. Default: its id, so that it is a speaker of its own.
    pub speaker: String,
    /// Its time and channel. Default: the whole recording.
    pub span: Span,
    /// What is said. Recognition does not need it.
    pub text: String,
}

impl Record {
    /// An utterance that is a whole recording.
    pub fn new(id: impl Into<String>, source: Source, text: impl Into<String>) -> Self {
        let id = id.into();
        Self { recording: id.clone(), speaker: id.clone(), id, source, span: Span::WHOLE, text: text.into() }
    }

    /// The same, with a speaker.
    pub fn spoken_by(self, speaker: impl Into<String>) -> Self {
        Self { speaker: speaker.into(), ..self }
    }

    /// The same, as some `seconds` of a recording that other utterances may share.
    pub fn within(self, recording: impl Into<String>, seconds: Range<f64>) -> Self {
        let span = Span { start: seconds.start, end: Some(seconds.end), ..self.span };
        Self { recording: recording.into(), span, ..self }
    }
}

impl Corpus {
    /// A corpus of a program's own records, sorted by recording and time. No audio is read.
    ///
    /// A record whose times make no sense is [skipped](Self::skipped). Ids that cannot be keys are an error.
    pub fn from_records(records: impl IntoIterator<Item = Record>) -> Result<Self> {
        let records: Vec<_> = records.into_iter().collect();
        let mut ids = HashSet::new();
        for Record { id, recording, .. } in &records {
            if let Some(bad) = [id, recording].into_iter().find(|id| id.is_empty() || id.contains(char::is_whitespace))
            {
                return Err(Error::Record { id: bad.clone(), problem: "an id must not be empty or hold spaces" });
            }
            if !ids.insert(id) {
                return Err(Error::Record { id: id.clone(), problem: "two utterances have this id" });
            }
        }
        let mut builder = Builder::default();
        builder.add_records(records)?;
        Ok(builder.finish())
    }
}

/// An utterance whose recording and speaker have no numbers yet.
pub(crate) struct Draft {
    pub id: String,
    pub speaker: String,
    pub tier: String,
    pub span: Span,
    pub text: String,
}

fn check_span(Span { start, end, .. }: Span) -> Result<(), String> {
    if !(0.0..f64::INFINITY).contains(&start) {
        return Err(format!("it starts at {start} s, and times count from 0; correct its times"));
    }
    match end {
        Some(end) if end.is_nan() || end <= start => {
            Err(format!("it starts at {start} s and ends at {end} s; correct its times"))
        }
        _ => Ok(()),
    }
}

/// Numbers recordings and speakers as they come.
#[derive(Default)]
pub(crate) struct Builder {
    pub corpus: Corpus,
    speakers: HashMap<String, usize>,
}

impl Builder {
    /// Adds a recording with its utterances.
    pub fn add(&mut self, recording: Recording, drafts: impl IntoIterator<Item = Draft>) {
        let count_before = self.corpus.utterances.len();
        for Draft { id, speaker, tier, span, text } in drafts {
            if let Err(reason) = check_span(span) {
                self.skip(&id, recording.source.describe(), reason);
                continue;
            }
            let speaker = self.speaker_index(speaker);
            let recording = self.corpus.recordings.len();
            self.corpus.utterances.push(Utterance { id, recording, speaker, tier, span, text });
        }
        if self.corpus.utterances.len() > count_before {
            self.corpus.recordings.push(recording);
        } else {
            self.corpus.absent_names.push(recording.name);
        }
    }

    fn speaker_index(&mut self, name: String) -> usize {
        *self.speakers.entry(name).or_insert_with_key(|name| {
            self.corpus.speakers.push(name.clone());
            self.corpus.speakers.len() - 1
        })
    }

    /// Adds records whose ids are unique.
    pub fn add_records(&mut self, records: Vec<Record>) -> Result<()> {
        let mut by_recording = BTreeMap::<String, (Source, Vec<Draft>)>::new();
        for Record { id, recording, source, speaker, span, text } in records {
            let (shared, drafts) = by_recording.entry(recording).or_insert_with(|| (source.clone(), Vec::new()));
            if *shared != source {
                return Err(Error::Record { id, problem: "another utterance gives its recording another source" });
            }
            drafts.push(Draft { id, tier: speaker.clone(), speaker, span, text });
        }
        for (id, (source, mut drafts)) in by_recording {
            self.spare(&source);
            drafts.sort_by(|a, b| a.span.start.total_cmp(&b.span.start));
            self.add(Recording::new(to_file_name(&id).into(), id, source), drafts);
        }
        Ok(())
    }

    /// Counts the file behind `source` among the inputs.
    pub fn spare(&mut self, source: &Source) {
        match source {
            Source::File(path) => self.corpus.inputs.extend([path]),
            Source::Script(entry) | Source::Features(entry) => self.corpus.inputs.add(&entry.input),
            Source::Memory(_) => {}
        }
    }

    pub fn skip(&mut self, id: &str, file: String, reason: impl ToString) {
        self.corpus.skipped.push(Skipped { id: id.into(), file, reason: reason.to_string() });
    }

    pub fn leave_unused(&mut self, id: &str, file: &Path, reason: String) {
        self.corpus.unused.push(Skipped { id: id.into(), file: to_text(file), reason });
    }

    pub fn finish(mut self) -> Corpus {
        let Corpus { recordings, absent_names, .. } = &mut self.corpus;
        if !absent_names.is_empty() {
            let present: HashSet<_> = recordings.iter().map(|recording| &recording.name).collect();
            absent_names.retain(|name| !present.contains(name));
            absent_names.sort();
            absent_names.dedup();
        }
        self.corpus
    }
}
