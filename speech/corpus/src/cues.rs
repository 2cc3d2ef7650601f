//! Subtitles as the transcript of a whole recording.
//!
//! Their times are not given to the aligner, which finds the place of any text by itself. So it does not matter how
//! far off they are.

use io_formats::subtitles::Subtitles;
use std::ops::Range;

/// Subtitles, and where their cues are in the text of the recording's one utterance.
#[derive(Clone, Debug)]
pub(crate) struct Cues {
    pub subtitles: Subtitles,
    /// For each cue, in bytes.
    pub ranges: Vec<Range<usize>>,
}

/// A line without the dash that marks a new speaker. A minus sign stays.
fn without_dash(line: &str) -> &str {
    let rest = line.trim_start_matches(['-', '‐', '–', '—']);
    if rest.starts_with(|first: char| first.is_ascii_digit()) { line } else { rest.trim_start() }
}

impl Cues {
    /// The cues, and their text.
    pub fn new(subtitles: Subtitles) -> (Self, String) {
        let mut text = String::new();
        let mut ranges = Vec::new();
        for cue in &subtitles.cues {
            let start = text.len();
            for line in cue.text().lines() {
                text.extend([without_dash(line), "\n"]);
            }
            ranges.push(start..text.len());
        }
        (Self { subtitles, ranges }, text)
    }
}
