//! Subtitles: SubRip (`.srt`) and WebVTT (`.vtt`), as programs and people really write them.
//!
//! ```
//! use io_formats::subtitles::{Dialect, Subtitles};
//!
//! let subtitles = Subtitles::parse("1\n00:00:01,000 --> 00:00:02,500\n{\\an8}<i>Salt</i> & pepper\n")?;
//! assert_eq!(subtitles.cues[0].text(), "Salt & pepper");
//! let converted = subtitles.to_text(Dialect::WebVtt);
//! assert_eq!(converted, "WEBVTT\n\n00:00:01.000 --> 00:00:02.500\n<i>Salt</i> &amp; pepper\n\n");
//! # Ok::<(), io_formats::Error>(())
//! ```

mod markup;
mod parse;
mod tidy;

use crate::text;
use std::fmt::Write;

/// The two formats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// `.srt`.
    SubRip,
    /// `.vtt`.
    #[default]
    WebVtt,
}

/// The cues of one file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subtitles {
    /// That of the cues' identifiers, settings and markup.
    pub dialect: Dialect,
    /// All that a WebVTT file has before its first cue, such as styles and regions.
    pub header: String,
    /// In the file's order.
    pub cues: Vec<Cue>,
}

/// Text that is shown for a while.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cue {
    /// Its number or name. May be empty.
    pub id: String,
    /// In seconds.
    pub start: f64,
    /// In seconds.
    pub end: f64,
    /// What follows its times, such as a position.
    pub settings: String,
    /// Its lines, with their tags and entities.
    pub markup: String,
}

impl Cue {
    /// A WebVTT cue that shows `text` as it is. Its `voice` may be empty.
    pub fn new(start: f64, end: f64, voice: &str, text: &str) -> Self {
        Self { start, end, markup: markup::of_text(voice, text), ..Self::default() }
    }

    /// Its lines, as a viewer sees them.
    pub fn text(&self) -> String {
        markup::plain(&self.markup)
    }

    /// Who speaks first, if a tag says.
    pub fn voice(&self) -> Option<String> {
        markup::voice(&self.markup)
    }
}

fn clock(seconds: f64, dialect: Dialect) -> String {
    let milliseconds = (seconds * 1e3).round() as u64;
    let whole = milliseconds / 1000;
    let point = if dialect == Dialect::SubRip { ',' } else { '.' };
    format!("{:02}:{:02}:{:02}{point}{:03}", whole / 3600, whole / 60 % 60, whole % 60, milliseconds % 1000)
}

impl Subtitles {
    /// The text of a file. SubRip's cues are numbered from 1.
    ///
    /// In their own dialect, cues keep their names, settings and tags, but for the times of single words. In the other
    /// they keep italics, bold and underlining.
    pub fn to_text(&self, dialect: Dialect) -> String {
        let is_own = dialect == self.dialect;
        let mut out = String::new();
        if dialect == Dialect::WebVtt {
            out += if self.header.is_empty() { parse::SIGNATURE } else { &self.header };
            out += "\n\n";
        }
        for (number, cue) in (1..).zip(&self.cues) {
            if dialect == Dialect::SubRip {
                let _ = writeln!(out, "{number}");
            } else if is_own && !cue.id.is_empty() {
                let _ = writeln!(out, "{}", cue.id);
            }
            let _ = write!(out, "{} --> {}", clock(cue.start, dialect), clock(cue.end, dialect));
            if is_own && !cue.settings.is_empty() {
                let _ = write!(out, " {}", cue.settings);
            }
            // A blank line would end the cue.
            for (_, line) in text::lines(&markup::convert(&cue.markup, self.dialect, dialect)) {
                let _ = write!(out, "\n{line}");
            }
            out += "\n\n";
        }
        out
    }
}
