//! Reading the files of each family, and the manifests that speak for those without a transcript.

use super::document::Document;
use super::family::{Family, Kind, stem};
use super::listed::{self, Listed};
use super::tiers;
use super::transcript::{self, Transcript};
use crate::ReadOptions;
use crate::builder::Builder;
use crate::guard::Written;
use crate::names::to_text;
use io_formats::textgrid::TextGrid;
use std::path::PathBuf;

/// A transcript that no media file took.
pub(super) struct Leftover {
    pub kind: Kind,
    pub path: PathBuf,
    /// Whether it is the result of an alignment, and so no input.
    pub is_alignment: bool,
}

/// A family whose files have been read.
#[derive(Default)]
pub(super) struct Examined {
    /// Each media file, with its transcript or the reason why it has none.
    pub media: Vec<(PathBuf, Result<Transcript, String>)>,
    /// Each original that cannot be read, with its converted copy.
    pub converted: Vec<(PathBuf, PathBuf)>,
    pub leftovers: Vec<Leftover>,
    /// Files that may be manifests.
    tables: Vec<PathBuf>,
}

impl Examined {
    pub fn of_one(audio: PathBuf, transcript: Result<Transcript, String>) -> Self {
        Self { media: vec![(audio, transcript)], ..Self::default() }
    }
}

/// Takes out of a family's transcripts the JSON that holds something else, and returns it.
fn remove_other_json(family: &mut Family) -> Vec<PathBuf> {
    // Beside its audio, a file that cannot be parsed is likely a damaged transcript.
    let is_other =
        |error: io_formats::Error| family.media.is_empty() || error.kind() == io_formats::ErrorKind::Unsuitable;
    let others = family.transcripts.extract_if(.., |(kind, path)| {
        *kind == Kind::Json && Document::read(path, Some(Kind::Json)).is_err_and(is_other)
    });
    others.map(|(_, path)| path).collect()
}

pub(super) fn examine(mut family: Family, written: &Written, options: &ReadOptions) -> Examined {
    let is_result = |(_, path): &(Kind, PathBuf)| written.contains(path);
    let (mut results, own): (Vec<_>, Vec<_>) = family.transcripts.drain(..).partition(is_result);
    results.retain(|(kind, _)| *kind != Kind::Json);
    family.transcripts = own;
    let mut tables = remove_other_json(&mut family);
    // An earlier result stands in only for a transcript that is no longer there.
    let has_only_results = family.transcripts.is_empty();
    if has_only_results {
        family.transcripts.clone_from(&results);
    }
    family.find_media_by_content();
    if family.media.is_empty() {
        tables.append(&mut family.tables);
    }
    let converted = family.remove_converted();
    let read = |audio: &PathBuf| {
        let transcript = transcript::read(&family, audio, options);
        (audio.clone(), transcript.map(|it| Transcript { is_derived: it.is_derived || has_only_results, ..it }))
    };
    let media: Vec<_> = family.media.iter().map(read).collect();
    let taken: Vec<_> = media.iter().filter_map(|(_, transcript)| transcript.as_ref().ok()?.file.as_ref()).collect();
    let leftover = |file: &(Kind, PathBuf)| {
        let (kind, path) = file.clone();
        let has_words_and_phones = || TextGrid::read(&path).is_ok_and(|grid| tiers::is_alignment(&grid));
        let is_alignment = results.contains(file) || (kind == Kind::TextGrid && has_words_and_phones());
        Leftover { kind, path, is_alignment }
    };
    let files = family.transcripts.iter().chain(results.iter().filter(|_| !has_only_results));
    let leftovers = files.filter(|file| !taken.contains(file)).map(leftover).collect();
    Examined { media, converted, leftovers, tables }
}

/// Gives the transcripts of a folder's manifests to the media that have none of their own. Returns what is left of them.
pub(super) fn consult_manifests(families: &mut [Examined], options: &ReadOptions, builder: &mut Builder) -> Listed {
    let has_own = |transcript: &Result<Transcript, String>| {
        transcript.as_ref().is_ok_and(|it| it.file.is_some() && !it.is_derived)
    };
    let tables: Vec<_> = families.iter_mut().flat_map(|family| std::mem::take(&mut family.tables)).collect();
    let media = || families.iter().flat_map(|family| &family.media);
    if tables.is_empty() || (media().next().is_some() && media().all(|(_, transcript)| has_own(transcript))) {
        return Listed::default();
    }
    let mut listed = Listed::among(tables, options, builder);
    for family in families {
        for (original, copy) in &family.converted {
            if let Some(entry) = listed.entries.remove(&listed::real(original)) {
                listed.entries.insert(listed::real(copy), entry);
            }
        }
        family.media.retain_mut(|(audio, transcript)| {
            let real = listed::real(audio);
            match (listed.entries.remove(&real), listed.manifest_beside(&real)) {
                _ if has_own(transcript) => {}
                (Some(entry), _) => *transcript = Ok(entry.transcript),
                (None, Some((manifest, true))) => {
                    builder.leave_unused(
                        &to_text(stem(audio)),
                        audio,
                        format!("{} does not list it", to_text(manifest)),
                    );
                    builder.corpus.inputs.extend([&*audio]);
                    return false;
                }
                (None, Some((manifest, false))) if transcript.is_err() => {
                    *transcript = Err(format!("no transcript; add a line for it to {}", to_text(manifest)));
                }
                (None, _) => {}
            }
            true
        });
    }
    listed
}
