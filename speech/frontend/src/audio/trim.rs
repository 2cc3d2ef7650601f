//! Which of a lossy codec's samples are the recording.
//!
//! A decoder gives out some samples before the first that went into the encoder. A file may say how many. Where it does
//! not, the codec's own share is still known, and only what an encoder adds to that is not.

/// MP3's decoder delays by this many samples, and a LAME tag counts on top of them.
pub const MP3_DECODER_DELAY: u64 = 529;
/// With LAME's 576, which is one granule. The encoder's filter bank makes 528 the least, so this is never more than 48
/// samples too many.
pub const MP3_DELAY: u64 = MP3_DECODER_DELAY + 576;
/// An AAC frame is whole only once it overlaps the next, so the first gives no sound of the recording. FFmpeg's encoder
/// adds nothing to that, Fraunhofer's 1024 and Apple's 1088.
pub const AAC_DELAY: u64 = 1024;

/// In samples of each channel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trim {
    /// Silence before the first sample, where the sound of a video starts later than its picture.
    pub wait: u64,
    /// Decoded samples before the recording.
    pub delay: u64,
    /// Decoded samples that are the recording, if that is known.
    pub length: Option<u64>,
}

impl Trim {
    /// From the hexadecimal fields of Apple's `iTunSMPB` tag: reserved, delay, padding, length.
    pub fn from_itunes(tag: &str) -> Option<Self> {
        let field = |index| u64::from_str_radix(tag.split_whitespace().nth(index)?, 16).ok();
        Some(Self { wait: 0, delay: field(1)?, length: field(3).filter(|&length| length > 0) })
    }

    /// With `delay` in place of a smaller one, and the same end.
    pub fn with_delay(self, delay: u64) -> Self {
        let added = delay.saturating_sub(self.delay);
        // A wait says when the first decoded sample is played, so the rest must stay where it is.
        let wait = if self.wait > 0 { self.wait.saturating_add(added) } else { 0 };
        Self { wait, delay: self.delay + added, length: self.length.map(|length| length.saturating_sub(added)) }
    }
}
