//! What can go wrong. The caller knows the file's name, and adds it.

/// Settings that make no sense, or that we cannot honour.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum OptionsError {
    /// A value is outside its range.
    #[error("{option} is {value}, but must be {allowed}")]
    OutOfRange {
        /// Its name in `mfcc.conf` or `pitch.conf`.
        option: &'static str,
        /// What was given.
        value: f64,
        /// What would do.
        allowed: String,
    },
    /// An option in a file such as `mfcc.conf` cannot be used.
    #[error("line {line}: `{text}` {problem}")]
    Line {
        /// Counted from 1.
        line: usize,
        /// The option as written.
        text: String,
        /// What is wrong with it.
        problem: &'static str,
    },
}

pub(crate) fn check_range(option: &'static str, value: f64, low: f64, high: f64) -> Result<(), OptionsError> {
    if (low..=high).contains(&value) {
        return Ok(());
    }
    Err(OptionsError::OutOfRange { option, value, allowed: format!("from {low} to {high}") })
}

fn place(preposition: &str, seconds: f64) -> String {
    if seconds > 0.0 { format!(" {preposition} {seconds:.2} s") } else { String::new() }
}

/// Audio that cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AudioError {
    /// The file cannot be opened or read.
    #[error("cannot read the audio: {0}")]
    Io(#[from] std::io::Error),
    /// There is not one sample.
    #[error("the audio is empty; record or copy it again")]
    Empty,
    /// No format that we know.
    #[error("not audio in a known format (WAV, FLAC, Ogg, MP3, MP4, MOV, WebM, MKV, AIFF or SPHERE)")]
    NotAudio,
    /// A container, such as a video, with no track of sound.
    #[error("the file has no sound track")]
    NoSound,
    /// A whole Kaldi archive, where one of its values is needed.
    #[error("this is a Kaldi archive, named with no offset; a script names one of its recordings as FILE:OFFSET")]
    Archive,
    /// A known codec that we cannot decode.
    #[error("{codec} audio is not supported; convert it with: {command}")]
    Unsupported {
        /// The codec's name.
        codec: String,
        /// A shell command that makes a WAV file of it.
        command: String,
    },
    /// The file ends before it should.
    #[error("the audio is cut off{}; copy or export it again", place("after", *.seconds))]
    Truncated {
        /// How much could be read.
        seconds: f64,
    },
    /// The header or the data contradicts the format.
    #[error("the audio is damaged{} ({reason}); copy or export it again", place("at", *.seconds))]
    Damaged {
        /// How much could be read.
        seconds: f64,
        /// What is wrong.
        reason: String,
    },
    /// A floating-point sample is NaN, infinite or absurdly large.
    #[error("the sample at {seconds:.3} s is NaN, infinite or far beyond full scale; export the audio again")]
    BadSample {
        /// Where it is.
        seconds: f64,
    },
    /// A rate outside [`RATES`](crate::RATES).
    #[error("a sample rate of {0} Hz is not supported; resample the audio to between 1 and 768 kHz")]
    Rate(u32),
    /// A span asks for a channel that is not there.
    #[error("channel {channel} (counted from 0) is asked for, but the audio has only {channels}")]
    NoSuchChannel {
        /// The one asked for.
        channel: usize,
        /// How many there are.
        channels: usize,
    },
}

impl AudioError {
    pub(crate) fn bad_header(reason: impl Into<String>) -> Self {
        Self::Damaged { seconds: 0.0, reason: reason.into() }
    }
}
