//! Writing alignments, and the report that accounts for every input.

use super::{Aligned, AlignedUtterance, Flag, Hop, textgrid::textgrid};
use crate::corpus::{BESIDE_INPUT, Recording, Skipped, Source, Utterance};
use crate::{Alone, Cluster, Error, Result, UnknownWord};
use io_formats::kaldi::{self, Object};
use io_formats::{ctm, write_atomic};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// A kind of result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A Praat TextGrid for each recording.
    TextGrid,
    /// A JSON file for each recording, with confidences and flags.
    Json,
    /// `words.ctm` and `phones.ctm`, with confidences.
    Ctm,
    /// `ali.ark`: Kaldi's transition-ids.
    Ali,
    /// `durations.tsv`: for each utterance its id, its frames, its phones, and the frames of each.
    Durations(Hop),
    /// `report.html` and `report_files/`: a page with spectrograms and sound, worst utterance first.
    Html,
}

/// Where results go.
#[derive(Clone, Copy)]
pub struct Output<'a> {
    /// Created if need be.
    pub folder: &'a Path,
    /// Goes before the extension of each file that is for the whole corpus, so that shards can share a folder.
    pub suffix: &'a str,
    /// Each process writes its own recordings' files, and the first writes those for the whole corpus.
    pub cluster: &'a dyn Cluster,
}

impl<'a> Output<'a> {
    /// A folder for one process alone.
    pub fn new(folder: &'a Path) -> Self {
        Self { folder, suffix: "", cluster: &Alone }
    }

    /// The path of a file for the whole corpus.
    pub fn path(&self, name: &str) -> PathBuf {
        let (stem, extension) = name.split_at(name.find('.').unwrap_or(name.len()));
        self.folder.join(format!("{stem}{}{extension}", self.suffix))
    }

    /// Writes the `pieces` of all the processes, in order, as one file.
    pub(crate) fn write_table(&self, name: &str, pieces: Vec<Vec<u8>>) -> Result<()> {
        let all = self.cluster.share(pieces);
        if self.cluster.rank() == 0 {
            std::fs::create_dir_all(self.folder).map_err(Error::io(self.folder))?;
            write_atomic(self.path(name), |out| all.iter().flatten().try_for_each(|piece| out.write_all(piece)))?;
        }
        Ok(())
    }

    /// Writes `report.json`, which is the same in every process.
    pub(crate) fn write_report(&self, report: &impl Serialize) -> Result<()> {
        self.write_table("report.json", if self.cluster.rank() == 0 { vec![json(report)] } else { Vec::new() })
    }
}

fn json(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(value).expect("results are plain data");
    bytes.push(b'\n');
    bytes
}

/// The report's line for an utterance that was aligned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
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
}

/// What became of every input: the content of `report.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Inputs that were left out, with the reason.
    pub skipped: Vec<Skipped>,
    /// Words that the lexicon lacks, most frequent first.
    pub unknown_words: Vec<UnknownWord>,
    /// Results that were written under another name, to spare a file beside the audio.
    pub renamed: Vec<String>,
    /// Utterances that were aligned.
    pub aligned: Vec<Entry>,
}

impl Report {
    fn merged(parts: Vec<Self>) -> Self {
        let (mut all, mut unknown) = (Self::default(), BTreeMap::<_, UnknownWord>::new());
        for part in parts {
            all.skipped.extend(part.skipped);
            all.renamed.extend(part.renamed);
            all.aligned.extend(part.aligned);
            for word in part.unknown_words {
                unknown.entry(word.word.clone()).and_modify(|known| known.count += word.count).or_insert(word);
            }
        }
        all.unknown_words = unknown.into_values().collect();
        all.unknown_words.sort_by_key(|word| std::cmp::Reverse(word.count));
        all.skipped.sort();
        all
    }
}

type Done<'a> = (&'a Utterance, &'a AlignedUtterance);

#[derive(Serialize)]
struct JsonUtterance<'a> {
    id: &'a str,
    speaker: &'a str,
    #[serde(flatten)]
    aligned: &'a AlignedUtterance,
}

#[derive(Serialize)]
struct JsonRecording<'a> {
    file: String,
    duration: f64,
    utterances: Vec<JsonUtterance<'a>>,
}

impl Aligned<'_> {
    fn done(&self, indices: std::ops::Range<usize>) -> Vec<Done<'_>> {
        let pairs = self.corpus.utterances[indices.clone()].iter().zip(&self.utterances[indices]);
        pairs.filter_map(|(utterance, aligned)| Some((utterance, aligned.as_ref().ok()?))).collect()
    }

    /// Writes the results and `report.json`. No file beside the audio is ever replaced.
    pub fn write(&self, output: &Output<'_>, formats: &[Format]) -> Result<Report> {
        let (all, mut renamed) = (self.done(0..self.utterances.len()), Vec::new());
        let table = |name, line: &(dyn Fn(&Done<'_>, &mut Vec<u8>) + Sync)| {
            let piece = |utterances: &[Done<'_>]| {
                let mut bytes = Vec::new();
                utterances.iter().for_each(|done| line(done, &mut bytes));
                bytes
            };
            output.write_table(name, all.par_chunks(32).map(piece).collect())
        };
        for &format in formats {
            match format {
                Format::TextGrid => {
                    renamed.extend(self.write_each(output, "TextGrid", |recording, duration, done| {
                        textgrid(recording, duration, done).to_bytes()
                    })?)
                }
                Format::Json => renamed.extend(
                    self.write_each(output, "json", |recording, duration, done| self.json(recording, duration, done))?,
                ),
                Format::Html => self.write_html(output)?,
                Format::Ctm => {
                    table("words.ctm", &|done, out| self.ctm(done, false, out))?;
                    table("phones.ctm", &|done, out| self.ctm(done, true, out))?;
                }
                Format::Ali if all.iter().any(|(_, aligned)| aligned.transition_ids.is_empty()) => {
                    return Err(Error::Options("Kaldi alignments need the option transition_ids".into()));
                }
                Format::Ali => table("ali.ark", &|(utterance, aligned), out| {
                    let value = aligned
                        .transition_ids
                        .to_bytes(kaldi::Format::Binary)
                        .expect("any vector of integers can be written");
                    out.extend([utterance.id.as_bytes(), b" ", &value].concat());
                })?,
                Format::Durations(hop) => table("durations.tsv", &|(utterance, aligned), out| {
                    let (phones, frames): (Vec<_>, Vec<_>) = aligned.durations(hop).into_iter().unzip();
                    let lengths: Vec<_> = frames.iter().map(u64::to_string).collect();
                    out.extend(
                        format!(
                            "{}\t{}\t{}\t{}\n",
                            utterance.id,
                            frames.iter().sum::<u64>(),
                            phones.join(" "),
                            lengths.join(" ")
                        )
                        .bytes(),
                    );
                })?,
            }
        }
        let entry = |(utterance, aligned): &Done<'_>| Entry {
            id: utterance.id.clone(),
            file: self.corpus.recordings[utterance.recording].source.describe(),
            seconds: ((aligned.end - aligned.start) * 1e3).round() / 1e3,
            confidence: aligned.confidence,
            flags: aligned.flags.clone(),
        };
        let failed = self.utterances.iter().filter_map(|result| result.as_ref().err());
        let skipped = self.corpus.skipped.iter().chain(failed).cloned().collect();
        let own = Report {
            skipped,
            unknown_words: self.unknown_words.clone(),
            renamed,
            aligned: all.iter().map(entry).collect(),
        };
        let report = Report::merged(output.cluster.share(own));
        output.write_report(&report)?;
        Ok(report)
    }

    /// Writes a file for each recording that has results. Returns the paths of those that had to take another name.
    fn write_each(
        &self,
        output: &Output<'_>,
        extension: &str,
        content: impl Fn(&Recording, f64, &[Done<'_>]) -> Vec<u8> + Sync,
    ) -> Result<Vec<String>> {
        let beside_audio = LazyLock::new(|| {
            let usable = self
                .corpus
                .recordings
                .iter()
                .filter_map(|it| if let Source::File(path) = &it.source { Some(path.as_path()) } else { None });
            let audio = usable.chain(self.corpus.skipped.iter().map(|skipped| Path::new(&skipped.file)));
            audio.filter_map(|path| path.with_extension(extension).canonicalize().ok()).collect::<BTreeSet<_>>()
        });
        let path_of = |recording: &Recording, mark: &str| {
            let mut name = recording.name.clone().into_os_string();
            name.push(format!("{mark}.{extension}"));
            output.folder.join(name)
        };
        let folders: BTreeSet<_> =
            self.corpus.recordings.iter().filter_map(|recording| recording.name.parent()).collect();
        for folder in folders.into_iter().map(|folder| output.folder.join(folder)) {
            std::fs::create_dir_all(&folder).map_err(Error::io(&folder))?;
        }
        let write = |(index, utterances): (usize, std::ops::Range<usize>)| {
            let (recording, done) = (&self.corpus.recordings[index], self.done(utterances));
            if done.is_empty() {
                return Ok(None);
            }
            let wanted = path_of(recording, "");
            let is_input = |path: PathBuf| beside_audio.contains(&path);
            let is_taken =
                wanted == output.path("report.json") || (wanted.exists() && wanted.canonicalize().is_ok_and(is_input));
            let path = if is_taken { path_of(recording, BESIDE_INPUT) } else { wanted };
            write_atomic(&path, |out| out.write_all(&content(recording, self.durations[index], &done)))?;
            Ok(is_taken.then(|| path.display().to_string()))
        };
        self.corpus.by_recording().into_par_iter().enumerate().map(write).filter_map(Result::transpose).collect()
    }

    fn json(&self, recording: &Recording, duration: f64, done: &[Done<'_>]) -> Vec<u8> {
        let utterances = done.iter().map(|(utterance, aligned)| JsonUtterance {
            id: &utterance.id,
            speaker: &self.corpus.speakers[utterance.speaker],
            aligned,
        });
        json(&JsonRecording { file: recording.source.describe(), duration, utterances: utterances.collect() })
    }

    /// Times count from the start of what the key names: the utterance or, where a TextGrid made several of it, the recording.
    pub(crate) fn ctm(&self, (utterance, aligned): &Done<'_>, phones: bool, out: &mut Vec<u8>) {
        let recording = &self.corpus.recordings[utterance.recording];
        let (key, origin) =
            if recording.grid.is_some() { (&recording.id, 0.0) } else { (&utterance.id, aligned.start) };
        let channel = (utterance.span.channel.unwrap_or(0) + 1).to_string();
        let mut row = |token: &str, start: f64, end: f64, confidence: f32| {
            ctm::Row {
                key,
                channel: &channel,
                start: start - origin,
                duration: end - start,
                token,
                confidence: Some(confidence.into()),
            }
            .write(out);
        };
        for word in &aligned.words {
            match phones {
                true => {
                    word.phones.iter().for_each(|phone| row(&phone.phone, phone.start, phone.end, phone.confidence))
                }
                false => row(&word.word, word.start, word.end, word.confidence),
            }
        }
    }
}
