//! How to read a corpus.

use serde::{Serialize, Serializer};
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

/// How to read a corpus.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Whether audio without a transcript is wanted too, as it is for recognition.
    pub untranscribed: bool,
    /// The transcript, when the corpus is a single audio file.
    pub text: Option<String>,
    /// The same as a file: plain text, SubRip, WebVTT, Whisper's JSON, a TextGrid or an ELAN file.
    pub transcript: Option<PathBuf>,
    /// Whether the commands in a data directory's files may run.
    pub allow_commands: bool,
    /// Whether to take a data directory's `feats.scp` even if it has a `wav.scp`.
    pub prefer_features: bool,
    /// The tiers of TextGrids and ELAN files that hold the transcripts, a speaker each. If there are none, they are chosen by their
    /// names and content.
    pub tiers: Vec<String>,
    /// The channel to take of every recording, whatever the corpus or the model says.
    pub channel: Option<Channel>,
}

/// Which sound to take of a recording that has several channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Channel {
    /// One of them, counted from 0.
    Number(usize),
    /// All of them, mixed down.
    Mix,
}

impl Channel {
    /// As a [`Span`](crate::Span) has it.
    pub fn number(self) -> Option<usize> {
        match self {
            Self::Number(number) => Some(number),
            Self::Mix => None,
        }
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Mix => f.write_str("mix"),
        }
    }
}

impl FromStr for Channel {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "mix" => Ok(Self::Mix),
            "left" => Ok(Self::Number(0)),
            "right" => Ok(Self::Number(1)),
            number => number.parse().map(Self::Number).map_err(|_| "expected a number from 0, left, right or mix"),
        }
    }
}

impl Serialize for Channel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
