//! The files that belong to one recording: those of one folder that differ only in extension.

use crate::builder::Builder;
use crate::guard::Written;
use crate::names::to_text;
use crate::{Error, Result, manifest};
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

/// The extensions of the tables that may be manifests, besides JSON.
const TABLES: &[&str] = &["csv", "jsonl", "ndjson", "tsv"];

/// The kinds of transcript.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Lab,
    TextGrid,
    Txt,
    Eaf,
    Srt,
    Vtt,
    Json,
}

impl Kind {
    const ALL: [Self; 7] = [Self::Lab, Self::TextGrid, Self::Txt, Self::Eaf, Self::Srt, Self::Vtt, Self::Json];

    fn of_extension(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        Self::ALL.into_iter().find(|kind| extension.eq_ignore_ascii_case(kind.extension()))
    }

    pub fn of(path: &Path) -> Option<Self> {
        Self::of_extension(typed_name(path))
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Lab => "lab",
            Self::TextGrid => "TextGrid",
            Self::Txt => "txt",
            Self::Eaf => "eaf",
            Self::Srt => "srt",
            Self::Vtt => "vtt",
            Self::Json => "json",
        }
    }
}

/// The files of one folder whose stems are the same but for letter case and Unicode normalisation.
#[derive(Default)]
pub(super) struct Family {
    pub media: Vec<PathBuf>,
    pub transcripts: Vec<(Kind, PathBuf)>,
    /// Files that may be manifests.
    pub tables: Vec<PathBuf>,
    others: Vec<PathBuf>,
}

/// What a walk through a folder finds.
#[derive(Default)]
pub(super) struct Found {
    pub families: BTreeMap<Key, Family>,
    /// The results that earlier runs wrote among them.
    pub written: Written,
}

/// A folder, and a stem in the form in which it is compared.
pub(super) type Key = (PathBuf, OsString);

/// A file's name without the `.txt` that Notepad adds to a transcript's, and that Explorer then hides: `a.lab.txt`.
fn typed_name(path: &Path) -> &Path {
    let inner = Path::new(path.file_stem().unwrap_or_default());
    if Kind::of_extension(path) == Some(Kind::Txt) && Kind::of_extension(inner).is_some() { inner } else { path }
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

fn is_among(extension: &OsStr, extensions: &[&str]) -> bool {
    extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Whether a file's name is that of a manifest, if it is given as the corpus.
pub(crate) fn may_be_manifest(path: &Path) -> bool {
    is_among(path.extension().unwrap_or_default(), TABLES) || matches!(Kind::of(path), Some(Kind::Json | Kind::Txt))
}

/// What the name of a file says of it, for whoever wants only its text.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FileKind {
    Media,
    Table,
    /// A transcript that is more than its words, such as subtitles or a TextGrid.
    Marked,
    Text,
    Other,
}

impl FileKind {
    pub fn of(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default();
        match Kind::of(path) {
            _ if is_among(extension, MEDIA) => Self::Media,
            _ if is_among(extension, TABLES) || manifest::is_librispeech(path) => Self::Table,
            Some(Kind::Lab | Kind::Txt) => Self::Text,
            Some(_) => Self::Marked,
            None if is_among(extension, &["gz", "md"]) || path.ends_with("text") => Self::Text,
            None => Self::Other,
        }
    }
}

/// The key of the recording whose transcript has a name such as `talk.en.srt`, `talk.pt-BR.vtt` or `talk.wav.json`.
fn key_without_suffix((folder, stem): &Key) -> Option<Key> {
    let suffix = Path::new(stem).extension()?;
    let language = suffix.to_str()?.split(['-', '_']).next()?;
    let is_language = (2..=3).contains(&language.len()) && language.bytes().all(|byte| byte.is_ascii_alphabetic());
    let shorter = Path::new(stem).file_stem()?;
    (is_language || is_among(suffix, MEDIA)).then(|| (folder.clone(), shorter.into()))
}

impl Family {
    fn add(&mut self, path: PathBuf) {
        let extension = path.extension().unwrap_or_default();
        if is_among(extension, TABLES) || manifest::is_librispeech(&path) {
            self.tables.push(path);
        } else if let Some(kind) = Kind::of(&path) {
            self.transcripts.push((kind, path));
        } else if is_among(extension, MEDIA) {
            self.media.push(path);
        } else {
            self.others.push(path);
        }
    }

    /// Leaves `audio` as the only media file, with the transcripts that belong to it.
    pub fn keep_only(&mut self, audio: PathBuf) {
        if !self.is_unambiguous(&audio) {
            self.transcripts.retain(|(_, path)| stem(path) == stem(&audio) || Some(stem(path)) == audio.file_name());
        }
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

    /// Whether a transcript's name may differ in form from that of `audio`: those of the media do not.
    fn is_unambiguous(&self, audio: &Path) -> bool {
        self.media.iter().all(|other| stem(other) == stem(audio))
    }

    /// The transcript of one kind that belongs to `audio`. Fails if several have a suffix, as for their languages.
    pub fn transcript_of(&self, audio: &Path, kind: Kind) -> Result<Option<&Path>, String> {
        let of_kind = || self.transcripts.iter().filter(|(own, _)| *own == kind).map(|(_, path)| path.as_path());
        let named = |name: &OsStr| of_kind().find(|path| stem(path) == name);
        let exact = audio.file_name().and_then(named).or_else(|| named(stem(audio)));
        if exact.is_some() || !self.is_unambiguous(audio) {
            return Ok(exact);
        }
        let alike = of_kind().find(|path| key(path) == key(audio));
        match (alike, of_kind().next(), of_kind().nth(1)) {
            (None, Some(first), Some(second)) => {
                let [first, second] = [first, second].map(to_text);
                let name = format!("{}.{}", to_text(stem(audio)), kind.extension());
                Err(format!("{first} and {second} may each be its transcript; rename the right one to {name}"))
            }
            (alike, first, _) => Ok(alike.or(first)),
        }
    }
}

/// Gives to their recordings the subtitles whose names have a suffix.
fn adopt_subtitles(families: &mut BTreeMap<Key, Family>) {
    let orphans = families.iter().filter(|(_, family)| family.media.is_empty() && !family.transcripts.is_empty());
    let moves: Vec<_> = orphans.filter_map(|(key, _)| Some((key.clone(), key_without_suffix(key)?))).collect();
    for (from, to) in moves {
        if families.get(&to).is_some_and(|family| !family.media.is_empty()) {
            let has_cues = |(kind, _): &mut (Kind, PathBuf)| matches!(kind, Kind::Srt | Kind::Vtt | Kind::Json);
            let subtitles: Vec<_> = families.entry(from).or_default().transcripts.extract_if(.., has_cues).collect();
            families.entry(to).or_default().transcripts.extend(subtitles);
        }
    }
}

/// What lies under `root`, down to `depth`, in order of name. Hidden files are ignored.
pub(crate) fn walk(root: &Path, depth: usize) -> impl Iterator<Item = walkdir::Result<walkdir::DirEntry>> {
    let walk = walkdir::WalkDir::new(root).follow_links(true).min_depth(1).max_depth(depth).sort_by_file_name();
    let is_hidden = |name: &[u8]| name.starts_with(b".") || name == b"__MACOSX";
    walk.into_iter().filter_entry(move |entry| !is_hidden(entry.file_name().as_encoded_bytes()))
}

/// The families in `root`, and if `is_deep` those under it.
pub(super) fn find(root: &Path, is_deep: bool, builder: &mut Builder) -> Result<Found> {
    let depth = if is_deep { usize::MAX } else { 1 };
    let mut families = BTreeMap::<Key, Family>::new();
    let mut written = Written::default();
    written.add_folder(root);
    for entry in walk(root, depth) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                families.entry(key(entry.path())).or_default().add(entry.into_path());
            }
            Ok(entry) if is_deep => written.add_folder(entry.path()),
            Ok(_) => {}
            Err(error) if error.depth() == 0 => return Err(Error::io(root)(error.into())),
            Err(error) => {
                if let Some(path) = error.path().filter(|_| is_deep) {
                    builder.skip(&to_text(stem(path)), to_text(path), &error);
                }
            }
        }
    }
    adopt_subtitles(&mut families);
    Ok(Found { families, written })
}
