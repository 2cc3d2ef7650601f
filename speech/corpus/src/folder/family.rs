//! The files that belong to one recording: those of one folder that differ only in extension.

use crate::builder::Builder;
use crate::names::to_text;
use crate::{Error, Result};
use frontend::{AudioError, AudioSource};
use io_formats::folder_of;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use unicode_normalization::UnicodeNormalization;

/// The extensions of audio and video. Those that cannot be decoded are here too, so that they are reported with a
/// remedy. Beside a transcript, a file with any other is known by its content.
const MEDIA: &[&str] = &[
    "3g2", "3gp", "aac", "ac3", "aif", "aifc", "aiff", "amr", "ape", "asf", "au", "avi", "bwf", "caf", "ds2", "dss",
    "flac", "flv", "gsm", "m2ts", "m4a", "m4b", "m4p", "m4v", "mka", "mkv", "mov", "mp2", "mp3", "mp4", "mpeg", "mpg",
    "mts", "nist", "oga", "ogg", "ogv", "opus", "rf64", "shn", "snd", "sph", "spx", "w64", "wav", "wave", "webm",
    "wma", "wmv", "wv", "wv1", "wv2",
];

/// The kinds of transcript.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Lab,
    TextGrid,
    Txt,
}

impl Kind {
    const ALL: [Self; 3] = [Self::Lab, Self::TextGrid, Self::Txt];

    fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        Self::ALL.into_iter().find(|kind| extension.eq_ignore_ascii_case(kind.extension()))
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Lab => "lab",
            Self::TextGrid => "TextGrid",
            Self::Txt => "txt",
        }
    }
}

/// The files of one folder whose stems are the same but for letter case and Unicode normalisation.
#[derive(Default)]
pub(super) struct Family {
    pub media: Vec<PathBuf>,
    pub transcripts: Vec<(Kind, PathBuf)>,
    others: Vec<PathBuf>,
}

/// A folder, and a stem in the form in which it is compared.
pub(super) type Key = (PathBuf, OsString);

/// A file's name without the `.txt` that Notepad adds to a transcript's, and that Explorer then hides: `a.lab.txt`.
fn typed_name(path: &Path) -> &Path {
    let inner = Path::new(path.file_stem().unwrap_or_default());
    if Kind::of(path) == Some(Kind::Txt) && Kind::of(inner).is_some() { inner } else { path }
}

pub(super) fn stem(path: &Path) -> &OsStr {
    typed_name(path).file_stem().unwrap_or_default()
}

/// A name that is not UTF-8 has no letters that we know, and is compared byte for byte.
pub(super) fn key(path: &Path) -> Key {
    let folded = stem(path).to_str().map(|text| text.nfc().collect::<String>().to_lowercase());
    (folder_of(path).into(), folded.map_or_else(|| stem(path).into(), OsString::from))
}

fn probe(path: &Path) -> Result<(), AudioError> {
    frontend::probe(&AudioSource::path(path)).map(drop)
}

impl Family {
    fn add(&mut self, path: PathBuf) {
        let extension = path.extension().unwrap_or_default();
        if let Some(kind) = Kind::of(typed_name(&path)) {
            self.transcripts.push((kind, path));
        } else if MEDIA.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
            self.media.push(path);
        } else {
            self.others.push(path);
        }
    }

    /// Leaves `audio` as the only media file, with the transcripts that belong to it.
    pub fn keep_only(&mut self, audio: PathBuf) {
        let own = |kind| Some((kind, self.transcript_of(&audio, kind)?.to_owned()));
        self.transcripts = Kind::ALL.into_iter().filter_map(own).collect();
        self.media = vec![audio];
    }

    /// If a transcript has no media, takes for media any other file that is by its content.
    pub fn find_media_by_content(&mut self) {
        if self.media.is_empty() && !self.transcripts.is_empty() {
            let is_media = |path: &PathBuf| matches!(probe(path), Ok(()) | Err(AudioError::Unsupported { .. }));
            self.media = std::mem::take(&mut self.others).into_iter().filter(is_media).collect();
        }
    }

    /// Takes out each media file that cannot be read and has a converted copy, and returns it with that copy.
    pub fn remove_converted(&mut self) -> Vec<(PathBuf, PathBuf)> {
        let mut converted = Vec::new();
        if self.media.len() > 1 {
            let (readable, unreadable): (Vec<_>, Vec<_>) = self.media.drain(..).partition(|path| probe(path).is_ok());
            for original in unreadable {
                match readable.iter().find(|copy| stem(copy) == stem(&original)) {
                    Some(copy) => converted.push((original, copy.clone())),
                    None => self.media.push(original),
                }
            }
            self.media.extend(readable);
            self.media.sort();
        }
        converted
    }

    /// The transcript of one kind that belongs to `audio`. Its name may differ in form, unless those of the media do.
    pub fn transcript_of(&self, audio: &Path, kind: Kind) -> Option<&Path> {
        let of_kind = || self.transcripts.iter().filter(|(own, _)| *own == kind).map(|(_, path)| path.as_path());
        let is_unambiguous = self.media.iter().all(|other| stem(other) == stem(audio));
        of_kind().find(|path| stem(path) == stem(audio)).or(of_kind().next().filter(|_| is_unambiguous))
    }
}

/// The families in `root`, and if `is_deep` those under it. Hidden files are ignored.
pub(super) fn find(root: &Path, is_deep: bool, builder: &mut Builder) -> Result<BTreeMap<Key, Family>> {
    let depth = if is_deep { usize::MAX } else { 1 };
    let walk = walkdir::WalkDir::new(root).follow_links(true).min_depth(1).max_depth(depth).sort_by_file_name();
    let is_hidden = |name: &[u8]| name.starts_with(b".") || name == b"__MACOSX";
    let mut families = BTreeMap::<Key, Family>::new();
    for entry in walk.into_iter().filter_entry(|entry| !is_hidden(entry.file_name().as_encoded_bytes())) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                families.entry(key(entry.path())).or_default().add(entry.into_path());
            }
            Ok(_) => {}
            Err(error) if error.depth() == 0 => return Err(Error::io(root)(error.into())),
            Err(error) => {
                if let Some(path) = error.path().filter(|_| is_deep) {
                    builder.skip(&to_text(stem(path)), to_text(path), &error);
                }
            }
        }
    }
    Ok(families)
}
