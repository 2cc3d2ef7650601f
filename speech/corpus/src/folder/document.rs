//! One transcript file, of any format.

use super::family::Kind;
use crate::whisper::{self, Recognised};
use io_formats::elan;
use io_formats::subtitles::Subtitles;
use io_formats::textgrid::TextGrid;
use io_formats::{Error, Result, text};
use std::path::Path;

/// Subtitles whose markup would be taken for speech.
const OTHER_SUBTITLES: &[&str] = &["ass", "dfxp", "lrc", "sbv", "scc", "smi", "ssa", "stl", "sub", "ttml"];
/// Likewise, documents.
const OTHER_DOCUMENTS: &[&str] = &["doc", "docx", "epub", "htm", "html", "odt", "pages", "pdf", "rtf"];

/// What a transcript file holds.
pub(super) enum Document {
    Text(String),
    Cues(Subtitles),
    Grid(TextGrid),
    Elan(elan::Document),
}

/// The kind of a file whose name does not say.
fn recognise(path: &Path, bytes: &[u8]) -> Result<Kind> {
    let extension = path.extension().unwrap_or_default();
    let is_among = |extensions: &[&str]| extensions.iter().any(|known| extension.eq_ignore_ascii_case(known));
    if is_among(OTHER_SUBTITLES) {
        let problem = "these subtitles are not read; convert them to SubRip, as with `ffmpeg -i FILE FILE.srt`";
        return Err(Error::unsuitable(path, problem));
    }
    if is_among(OTHER_DOCUMENTS) {
        return Err(Error::unsuitable(path, "this kind of document is not read; save it as plain text"));
    }
    let content = text::decode(bytes)?;
    Ok(match content.trim_start() {
        start if start.starts_with("File type") => Kind::TextGrid,
        start if start.starts_with("<?xml") => Kind::Eaf,
        start if start.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"')) => Kind::Json,
        _ => Kind::Txt,
    })
}

impl Document {
    /// Reads a file once, so that it may be a pipe. Without a `kind`, its content decides.
    pub fn read(path: &Path, kind: Option<Kind>) -> Result<Self> {
        let read = || {
            if kind == Some(Kind::TextGrid) {
                return TextGrid::read(path).map(Self::Grid);
            }
            let bytes = std::fs::read(path)?;
            Self::parse(kind.map_or_else(|| recognise(path, &bytes), Ok)?, &bytes)
        };
        read().map_err(|error| error.in_file(path.display()))
    }

    fn parse(kind: Kind, bytes: &[u8]) -> Result<Self> {
        if kind == Kind::Json {
            return match whisper::parse(bytes)? {
                Some(Recognised::Cues(subtitles)) => Ok(Self::Cues(subtitles)),
                Some(Recognised::Text(text)) => Ok(Self::Text(text)),
                None => Err(Error::new(
                    io_formats::ErrorKind::Unsuitable,
                    "this JSON is no transcript; Whisper's has `segments`, `transcription`, `chunks` or `text`",
                )),
            };
        }
        let content = text::decode(bytes)?;
        match kind {
            Kind::TextGrid => TextGrid::parse(&content).map(Self::Grid),
            Kind::Eaf => elan::Document::parse(&content).map(Self::Elan),
            Kind::Lab | Kind::Txt if !Subtitles::is_start(&content) => Ok(Self::Text(content.into())),
            _ => {
                let mut subtitles = Subtitles::parse(&content)?;
                subtitles.tidy();
                Ok(Self::Cues(subtitles))
            }
        }
    }

    /// The names of its tiers.
    pub fn tier_names(&self) -> Vec<String> {
        match self {
            Self::Grid(grid) => grid.tiers.iter().map(|tier| tier.name.clone()).collect(),
            Self::Elan(document) => document.tiers().iter().map(|tier| tier.name.clone()).collect(),
            Self::Text(_) | Self::Cues(_) => Vec::new(),
        }
    }
}
