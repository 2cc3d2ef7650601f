//! MP3 frames, which Symphonia finds. The `nanomp3-core` crate decodes them in two thirds of the time that it takes.

use nanomp3_core::{DecodeError, Decoder, MAX_SAMPLES_PER_FRAME};

/// Frames that may be broken and become silence. Stream rips start with some, and trailing tags can pass for one.
pub const SPARE_FRAMES: usize = 10;

pub struct Mp3 {
    decoder: Decoder,
    pub rate: u32,
    pub channels: usize,
    broken_frames: usize,
}

impl Mp3 {
    pub fn new(rate: u32, channels: usize) -> Self {
        Self { decoder: Decoder::new(), rate, channels, broken_frames: 0 }
    }

    /// Puts the interleaved samples of a frame in `out`, or says what is wrong with it.
    pub fn decode(&mut self, frame: &[u8], out: &mut Vec<f32>) -> Result<(), &'static str> {
        out.resize(MAX_SAMPLES_PER_FRAME, 0.0);
        let (_, outcome) = self.decoder.decode(frame, out);
        // MPEG-1 has the rates from 32 kHz up, and two granules of 576 samples in a frame. MPEG-2 has one.
        out.truncate(if self.rate < 32_000 { 576 } else { 1152 } * self.channels);
        let fault = match outcome {
            Ok(found) if (found.sample_rate, found.channels.num().into()) == (self.rate, self.channels) => {
                return Ok(());
            }
            Ok(_) => Some("the sample rate or the channels change"),
            // Its bits lie in earlier frames, which were cut off or broken.
            Err(DecodeError::ReservoirUnavailable(_)) => None,
            Err(_) => Some("too many MP3 frames are broken"),
        };
        out.fill(0.0);
        self.broken_frames += usize::from(fault.is_some());
        fault.filter(|_| self.broken_frames > SPARE_FRAMES).map_or(Ok(()), Err)
    }
}
