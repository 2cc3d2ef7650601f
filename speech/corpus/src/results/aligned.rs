//! The alignment of a corpus, and the report that accounts for every input.

use super::format::{BY_RECORDING, Format};
use super::output::{ALI, CorpusFile, DURATIONS, Output, PHONES_CTM, WORDS_CTM};
use super::tables;
use super::writer::{Report, Writer};
use super::{Done, stamp_of};
use crate::folder::Unit;
use crate::guard::Changes;
use crate::{Corpus, Error, Result, Skipped};
use rayon::prelude::*;
use senone_inference::{AlignedUtterance, Flag, UnknownWord};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

/// The alignment of a corpus.
#[derive(Debug)]
pub struct Aligned<'a> {
    /// What was aligned.
    pub corpus: &'a Corpus,
    /// For each of its utterances, the result or the reason why there is none.
    pub utterances: Vec<Result<AlignedUtterance, Skipped>>,
    /// For each of its recordings, the length in seconds.
    pub durations: Vec<f64>,
    /// Words that the lexicon lacks, most frequent first.
    pub unknown_words: Vec<UnknownWord>,
    /// Speakers whose utterances seem to be of several people.
    pub mixed_speakers: Vec<String>,
}

/// Whether `name` is that of a recording's result in one of `formats`.
fn is_result_name(name: &str, formats: &[Format]) -> bool {
    let has_extension = |(format, extension): &(Format, &str)| formats.contains(format) && name.ends_with(extension);
    BY_RECORDING.iter().any(has_extension) && CorpusFile::parse(name).is_none()
}

/// The report's line for an utterance that was aligned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlignedEntry {
    /// The utterance.
    pub id: String,
    /// Its audio.
    pub file: String,
    /// Its length.
    pub seconds: f64,
    /// The mean of its words' confidences.
    pub confidence: f32,
    /// Where its audio and transcript disagree.
    pub flags: Vec<Flag>,
    /// See [`AlignedUtterance::poor_audio`].
    pub poor_audio: bool,
}

/// What became of every input: the content of `report.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AlignmentReport {
    /// Inputs that were left out, with the reason.
    pub skipped: Vec<Skipped>,
    /// See [`Corpus::unused`].
    pub unused: Vec<Skipped>,
    /// Words that the lexicon lacks, most frequent first.
    pub unknown_words: Vec<UnknownWord>,
    /// Speakers whose utterances seem to be of several people.
    pub mixed_speakers: Vec<String>,
    /// What was renamed, removed or kept in the output folder.
    #[serde(flatten)]
    pub changes: Changes,
    /// Utterances that were aligned.
    pub aligned: Vec<AlignedEntry>,
    /// Where this report was written.
    #[serde(skip)]
    pub path: PathBuf,
    /// Where this process's HTML report was written, if it was asked for.
    #[serde(skip)]
    pub page: Option<PathBuf>,
}

impl Report for AlignmentReport {
    fn set_files(&mut self, path: PathBuf, changes: Changes) {
        self.path = path;
        self.changes = changes;
    }
}

impl AlignmentReport {
    /// The length of all that was aligned.
    pub fn seconds(&self) -> f64 {
        self.aligned.iter().fold(0.0, |sum, entry| sum + entry.seconds)
    }

    /// How many of the utterances have poor audio.
    pub fn num_poor(&self) -> usize {
        self.aligned.iter().filter(|entry| entry.poor_audio).count()
    }

    /// How many of the utterances have a flag.
    pub fn num_flagged(&self) -> usize {
        self.aligned.iter().filter(|entry| !entry.flags.is_empty()).count()
    }
}

/// The unknown words of several processes, most frequent first.
fn merge_unknown_words(words: Vec<UnknownWord>) -> Vec<UnknownWord> {
    let mut by_spelling = BTreeMap::<_, UnknownWord>::new();
    for word in words {
        by_spelling.entry(word.word.clone()).and_modify(|known| known.count += word.count).or_insert(word);
    }
    let mut merged: Vec<_> = by_spelling.into_values().collect();
    merged.sort_by_key(|word| Reverse(word.count));
    merged
}

impl Aligned<'_> {
    pub(super) fn done(&self) -> Vec<Done<'_>> {
        Done::among(&self.corpus.utterances, &self.utterances)
    }

    /// What the corpus left out, and then what could not be aligned.
    pub(super) fn skipped(&self) -> impl Iterator<Item = &Skipped> {
        self.corpus.skipped.iter().chain(self.utterances.iter().filter_map(|result| result.as_ref().err()))
    }

    /// A digest of each recording's results.
    fn stamps(&self) -> Vec<u64> {
        let of_recording = |range: std::ops::Range<usize>| {
            let ids: Vec<_> =
                self.corpus.utterances[range.clone()].iter().map(|it| (&it.id, &it.tier, &it.text)).collect();
            stamp_of(&(ids, &self.utterances[range]))
        };
        self.corpus.by_recording().into_par_iter().map(of_recording).collect()
    }

    /// Writes the results and `report.json`.
    ///
    /// Only unchanged results of earlier runs are replaced, or removed if they no longer hold. Any other file is kept,
    /// and a result that has its name goes beside it. The report says which.
    pub fn write(&self, output: &Output<'_>, formats: &[Format]) -> Result<AlignmentReport> {
        let done = self.done();
        if formats.contains(&Format::Ali) && done.iter().any(|done| done.aligned.transition_ids.is_empty()) {
            return Err(Error::NoTransitionIds);
        }
        let stamps = self.stamps();
        let corpus_stamp = stamp_of(&output.cluster.share(stamp_of(&(&stamps, &self.corpus.skipped))));
        let guard = output.guard_for(self.corpus);
        let mut writer = Writer::new(output, &guard, Some(corpus_stamp));

        let unwritten = self.write_recordings(&writer, formats, &stamps)?;
        // Only a process that has a whole folder knows that a recording is no longer in it.
        if self.corpus.path.is_dir() && output.shard.is_none() && output.cluster.size() == 1 {
            writer.folder.report_untouched(|name| is_result_name(name, formats));
        }
        if formats.contains(&Format::Ctm) {
            writer.write_table(WORDS_CTM, tables::ctm(self.corpus, &done, Unit::Words))?;
            writer.write_table(PHONES_CTM, tables::ctm(self.corpus, &done, Unit::Phones))?;
        }
        if formats.contains(&Format::Ali) {
            writer.write_table(ALI, tables::transition_ids(&done))?;
        }
        if let Some(&Format::Durations(hop)) = formats.iter().rfind(|format| matches!(format, Format::Durations(_))) {
            writer.write_table(DURATIONS, tables::durations(&done, hop))?;
        }
        let mut report = self.report(output, &done, unwritten);
        if formats.contains(&Format::Html) {
            report.page = Some(writer.write_page(|path| self.render_page(path))?);
        }
        writer.finish(&mut report)?;
        Ok(report)
    }

    /// The report of all the processes. The files of the `unwritten` utterances could not be made.
    fn report(&self, output: &Output<'_>, done: &[Done<'_>], unwritten: Vec<Skipped>) -> AlignmentReport {
        let unwritten_ids: HashSet<_> = unwritten.iter().map(|skipped| &skipped.id).collect();
        let entry = |done: &Done<'_>| AlignedEntry {
            id: done.utterance.id.clone(),
            file: done.file(self.corpus),
            seconds: done.seconds(),
            confidence: done.aligned.confidence,
            flags: done.aligned.flags.clone(),
            poor_audio: done.aligned.poor_audio,
        };
        let aligned = done.iter().filter(|done| !unwritten_ids.contains(&done.utterance.id)).map(entry).collect();
        let cluster = output.cluster;
        let mut skipped = cluster.join(self.skipped().cloned().chain(unwritten).collect());
        skipped.sort();
        AlignmentReport {
            skipped,
            unused: cluster.join(self.corpus.unused.clone()),
            unknown_words: merge_unknown_words(cluster.join(self.unknown_words.clone())),
            mixed_speakers: cluster.join(self.mixed_speakers.clone()),
            aligned: cluster.join(aligned),
            ..AlignmentReport::default()
        }
    }
}
