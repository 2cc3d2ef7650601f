//! The kinds of result, and their names.

use senone_inference::Hop;
use std::str::FromStr;

/// A kind of result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// A Praat TextGrid for each recording.
    #[default]
    TextGrid,
    /// A JSON file for each recording, with confidences and flags.
    Json,
    /// SubRip subtitles for each recording: its own cues with new times, or else cues that are made from its text.
    Srt,
    /// The same as WebVTT.
    Vtt,
    /// An ELAN file for each recording, with the tiers of the TextGrid.
    Eaf,
    /// `words.ctm` and `phones.ctm`, with confidences.
    Ctm,
    /// `ali.ark`: Kaldi's transition-ids.
    Ali,
    /// `durations.tsv`: for each utterance its id, its frames, its phones, and the frames of each.
    Durations(Hop),
    /// `report.html` and `report_files/`: a page with spectrograms and sound, worst utterance first.
    Html,
}

/// The formats that have a file for each recording, with its extension.
pub(super) const BY_RECORDING: [(Format, &str); 5] = [
    (Format::TextGrid, ".TextGrid"),
    (Format::Json, ".json"),
    (Format::Srt, ".srt"),
    (Format::Vtt, ".vtt"),
    (Format::Eaf, ".eaf"),
];

impl Format {
    /// Those that their names fully describe: all but durations.
    pub const NAMED: [Self; 8] =
        [Self::TextGrid, Self::Json, Self::Srt, Self::Vtt, Self::Eaf, Self::Ctm, Self::Ali, Self::Html];

    /// What users call it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::TextGrid => "textgrid",
            Self::Json => "json",
            Self::Srt => "srt",
            Self::Vtt => "vtt",
            Self::Eaf => "eaf",
            Self::Ctm => "ctm",
            Self::Ali => "ali",
            Self::Durations(_) => "durations",
            Self::Html => "html",
        }
    }
}

impl FromStr for Format {
    type Err = String;

    /// One of [`NAMED`](Self::NAMED), in any letter case.
    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::NAMED.into_iter().find(|format| format.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| format!("{name:?} is not a format; expected {}", Self::NAMED.map(Self::name).join(", ")))
    }
}
