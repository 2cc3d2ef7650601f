//! The files that each recording has: its TextGrid and its JSON.

use super::aligned::{Aligned, FORMATS, Format};
use super::output::CorpusFile;
use super::textgrid::textgrid;
use super::{Done, to_json};
use crate::guard::Folder;
use crate::{Result, Skipped};
use io_formats::ErrorKind;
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
    fn content(&self, format: Format, index: usize, done: &[Done<'_>]) -> Vec<u8> {
        let recording = &self.corpus.recordings[index];
        let duration = self.durations[index];
        if format == Format::TextGrid {
            return textgrid(recording.grid.as_ref(), duration, done).to_bytes();
        }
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
        folder: &Folder<'_>,
        formats: &[Format],
        stamps: &[u64],
    ) -> Result<Vec<Skipped>> {
        let write_files = |index: usize, done: &[Done<'_>]| -> io_formats::Result<()> {
            for (format, extension) in FORMATS {
                let name = result_name(&self.corpus.recordings[index].name, extension);
                let stamp = Some(stamps[index]);
                if formats.contains(&format) && !done.is_empty() {
                    folder.write(&name, BESIDE, stamp, &self.content(format, index, done))?;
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
            for (format, extension) in FORMATS {
                retire(folder, &result_name(recording, extension), formats.contains(&format), None)?;
            }
        }
        let recordings = self.corpus.by_recording().into_par_iter().enumerate();
        Ok(recordings.map(write_recording).collect::<io_formats::Result<Vec<_>>>()?.concat())
    }
}
