//! An HTML report on aligned speech that opens from disk: the corpus at a glance, unknown words, and the utterances
//! worst first, each with a spectrogram, its tiers and click-to-play.
//!
//! A page opened from disk may not fetch files or read the samples of an audio file, but it may load scripts. So
//! `report.html` holds one row for each utterance, and the tiers and the sound lie in `report_files/` as small scripts
//! that are loaded when they come into view. The browser draws the spectrogram from that sound.
//!
//! ```
//! use report::{Interval, Report, Utterance};
//!
//! let hello = Interval { start: 0.2, end: 0.7, label: "hello".into(), confidence: Some(0.9), flag: None };
//! let utterance = Utterance { id: "greeting".into(), end: 1.0, words: vec![hello], ..Default::default() };
//!
//! let folder = tempfile::tempdir()?;
//! let page = folder.path().join("report.html");
//! let audio = |_recording| Ok(frontend::AudioSource::path("greeting.flac"));
//! Report { title: "Greetings".into(), ..Default::default() }.write([utterance], &audio, &page)?;
//! assert!(page.exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod page;
mod picture;
mod remark;
mod scripts;
mod sound;

pub use remark::Remark;
pub use scripts::{has_room_for_scripts, remove_scripts};

use frontend::AudioSource;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// A word or a phone. Pauses are the gaps between intervals.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interval {
    /// Seconds from the start of the recording.
    pub start: f64,
    /// Likewise.
    pub end: f64,
    /// The word or phone. It is empty for a stretch that is only flagged, such as speech that the transcript lacks.
    pub label: String,
    /// From 0 to 1.
    pub confidence: Option<f32>,
    /// Something that the reader should know about it, such as a [`Remark`].
    pub flag: Option<String>,
}

/// An aligned stretch of a recording.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Utterance {
    /// Its name.
    pub id: String,
    /// Who speaks.
    pub speaker: String,
    /// Its recording's number, which [`Audio`] is asked for.
    pub recording: usize,
    /// The recording's file, for the browser to play if the report has no copy of the sound.
    pub file: Option<PathBuf>,
    /// Counted from 0; `None` is the mean of all.
    pub channel: Option<usize>,
    /// Seconds from the start of the recording.
    pub start: f64,
    /// Likewise.
    pub end: f64,
    /// From 0 to 1. The lowest are listed first, and before them those that have none.
    pub confidence: Option<f32>,
    /// What is suspect about it. Flagged utterances come before all others.
    pub flags: Vec<String>,
    /// In order of time.
    pub words: Vec<Interval>,
    /// In order of time.
    pub phones: Vec<Interval>,
}

/// Finds a recording by its number, or says why it cannot. It is called at most once for each, and only for those whose
/// sound goes into the report.
pub type Audio<'a> = dyn Fn(usize) -> Result<AudioSource, String> + Sync + 'a;

/// A word that the lexicon lacks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct UnknownWord {
    /// Its spelling.
    pub word: String,
    /// How often it occurs.
    pub count: usize,
    /// The phones that were guessed for it, if any.
    pub guess: Option<String>,
}

/// An input that was left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Skipped {
    /// The file or utterance.
    pub name: String,
    /// Why, and what to do about it.
    pub reason: String,
}

/// All that a report says besides its utterances.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// Usually the name of the corpus.
    pub title: String,
    /// In any order.
    pub unknown_words: Vec<UnknownWord>,
    /// In the order to be shown.
    pub skipped: Vec<Skipped>,
    /// Sound is copied into the report, worst utterance first, until there is this much (6 hours; an hour takes 77 MB).
    /// The rest have no spectrogram, and play from their own files if the browser can.
    pub sound_hours: f64,
}

impl Default for Report {
    fn default() -> Self {
        Self { title: String::new(), unknown_words: Vec::new(), skipped: Vec::new(), sound_hours: 6.0 }
    }
}

impl Report {
    /// Writes the `page`, such as `report.html`, and beside it the folder `report_files`.
    ///
    /// Only one utterance's intervals are held at a time. Audio is decoded on rayon's pool; a recording that cannot be
    /// read is no error, and the page says why it has no sound.
    pub fn write(
        &self,
        utterances: impl IntoIterator<Item = Utterance>,
        audio: &Audio<'_>,
        page: &Path,
    ) -> io_formats::Result<()> {
        let content = self.render(utterances, audio, page)?;
        io_formats::write_atomic(page, |out| out.write_all(&content))
    }

    /// As [`write`](Self::write), but returns the content of the `page` for the caller to put there.
    pub fn render(
        &self,
        utterances: impl IntoIterator<Item = Utterance>,
        audio: &Audio<'_>,
        page: &Path,
    ) -> io_formats::Result<Vec<u8>> {
        page::render(self, &mut utterances.into_iter(), audio, page)
    }
}
