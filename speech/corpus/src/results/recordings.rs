//! The files that each recording has: its TextGrid, JSON, subtitles and ELAN file.

use super::aligned::Aligned;
use super::elan::elan;
use super::format::{BY_RECORDING, Format};
use super::output::CorpusFile;
use super::subtitles::subtitles;
use super::textgrid::{textgrid, voice_tiers};
use super::writer::Writer;
use super::{Done, to_json};
use crate::guard::Folder;
use crate::{Result, Skipped};
use io_formats::ErrorKind;
use io_formats::subtitles::Dialect;
use io_formats::textgrid::TextGrid;
use rayon::prelude::*;
use senone_inference::AlignedUtterance;
use serde::Serialize;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Goes before the extension of a result whose own name is taken.
const BESIDE: &str = ".aligned";

#[derive(Serialize)]
struct JsonUtterance<'a> {
    id: &'a str,
    speaker: &'a str,
    /// What the words' offsets count in.
    text: &'a str,
    #[serde(flatten)]
    aligned: &'a AlignedUtterance,
}

#[derive(Serialize)]
struct JsonRecording<'a> {
    file: String,
    duration: f64,
    utterances: Vec<JsonUtterance<'a>>,
}

/// The name of a recording's result, which keeps clear of those for the whole corpus.
fn result_name(recording: &Path, extension: &str) -> PathBuf {
    let with = |mark: &str| {
        let mut name = recording.as_os_str().to_owned();
        name.push(mark);
        name.push(extension);
        PathBuf::from(name)
    };
    let name = with("");
    if name.to_str().and_then(CorpusFile::parse).is_some() { with(BESIDE) } else { name }
}

/// The name of a recording, from that of its result without the extension: `a` for `a.aligned-2`.
pub(crate) fn without_mark(result: &Path) -> PathBuf {
    let mark = result.extension().and_then(|it| it.to_str()).unwrap_or_default();
    let unnumbered = mark.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
    if unnumbered == &BESIDE[1..] { result.with_extension("") } else { result.into() }
}

/// Whether the fault is that of one name, so that other files can still be written.
fn is_fault_of_name(error: &io_formats::Error) -> bool {
    use io::ErrorKind::{AlreadyExists, InvalidFilename, InvalidInput, NotADirectory, PermissionDenied};
    let ErrorKind::Io(kind) = error.kind() else { return false };
    matches!(kind, AlreadyExists | InvalidFilename | InvalidInput | NotADirectory | PermissionDenied)
}

/// Retires a result that this run does not write. Somebody else's file of its name is worth a word only if the result
/// was asked for.
fn retire(folder: &Folder<'_>, name: &Path, is_asked_for: bool, stamp: Option<u64>) -> io_formats::Result<()> {
    if is_asked_for || folder.was_written(name) { folder.retire(name, stamp) } else { Ok(()) }
}

impl Aligned<'_> {
    /// The file of one recording, in the folder `out`.
    pub(super) fn content(&self, format: Format, index: usize, done: &[Done<'_>], out: &Path) -> Vec<u8> {
        let recording = &self.corpus.recordings[index];
        let duration = self.durations[index];
        let subtitles = || subtitles(recording, duration, done);
        let grid = |input: Option<&TextGrid>| {
            let voices = recording.cues.as_ref().map(|_| voice_tiers(&subtitles()));
            textgrid(input.or(voices.as_ref()), duration, done)
        };
        match format {
            Format::TextGrid => grid(recording.grid.as_ref()).to_bytes(),
            Format::Srt => subtitles().to_text(Dialect::SubRip).into(),
            Format::Vtt => subtitles().to_text(Dialect::WebVtt).into(),
            Format::Eaf => {
                // An ELAN file keeps its own tiers as they are.
                let input = recording.grid.as_ref().filter(|_| recording.elan.is_none());
                elan(recording, &grid(input).tiers, out).into()
            }
            _ => self.json(index, done),
        }
    }

    fn json(&self, index: usize, done: &[Done<'_>]) -> Vec<u8> {
        let recording = &self.corpus.recordings[index];
        let duration = self.durations[index];
        let utterances = done.iter().map(|done| JsonUtterance {
            id: &done.utterance.id,
            speaker: &self.corpus.speakers[done.utterance.speaker],
            text: &done.utterance.text,
            aligned: done.aligned,
        });
        to_json(&JsonRecording { file: recording.source.describe(), duration, utterances: utterances.collect() })
    }

    /// Writes the files of each recording that has results, and retires those of the others. Returns the utterances
    /// whose files could not be made.
    pub(super) fn write_recordings(
        &self,
        Writer { output, folder, .. }: &Writer<'_>,
        formats: &[Format],
        stamps: &[u64],
    ) -> Result<Vec<Skipped>> {
        let out = output.folder;
        let write_files = |index: usize, done: &[Done<'_>]| -> io_formats::Result<()> {
            for (format, extension) in BY_RECORDING {
                let name = result_name(&self.corpus.recordings[index].name, extension);
                let stamp = Some(stamps[index]);
                if formats.contains(&format) && !done.is_empty() {
                    folder.write(&name, BESIDE, stamp, &self.content(format, index, done, out))?;
                } else {
                    retire(folder, &name, formats.contains(&format), stamp)?;
                }
            }
            Ok(())
        };
        let write_recording = |(index, range): (usize, Range<usize>)| {
            let done = Done::among(&self.corpus.utterances[range.clone()], &self.utterances[range]);
            match write_files(index, &done) {
                Ok(()) => Ok(Vec::new()),
                Err(error) if is_fault_of_name(&error) && !done.is_empty() => {
                    let reason = format!("its result cannot be written: {error}");
                    let skip = |done: &Done<'_>| Skipped {
                        id: done.utterance.id.clone(),
                        file: done.file(self.corpus),
                        reason: reason.clone(),
                    };
                    Ok(done.iter().map(skip).collect())
                }
                Err(error) => Err(error),
            }
        };
        for recording in &self.corpus.absent_names {
            for (format, extension) in BY_RECORDING {
                retire(folder, &result_name(recording, extension), formats.contains(&format), None)?;
            }
        }
        let recordings = self.corpus.by_recording().into_par_iter().enumerate();
        Ok(recordings.map(write_recording).collect::<io_formats::Result<Vec<_>>>()?.concat())
    }
}
