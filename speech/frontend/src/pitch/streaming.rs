//! Tracks a signal as it comes, and holds only some minutes of it. The result does not depend on the pieces.

use super::lowpass::Filtering;
use super::{Pitch, PitchFrame, Signal};
use rayon::prelude::*;

/// Frames are searched in sections of about 41 s, each a parallel task. Up to one and a half of these stay in one.
const SECTION_FRAMES: usize = 4096;
/// A section's search also takes this many frames on each side. One voiced syllable makes all paths meet.
const MARGIN_FRAMES: usize = 256;
/// The frames that are held, about eleven minutes, to be scaled alike and searched together.
const BATCH_FRAMES: usize = 16 * SECTION_FRAMES;
/// Samples that are filtered at a time: few enough to stay in cache.
const CHUNK_SAMPLES: usize = 1 << 14;

/// The sums that give the variance of a signal.
#[derive(Clone, Copy, Default)]
struct Power {
    count: usize,
    sum: f64,
    sum_of_squares: f64,
}

impl Power {
    fn add(&mut self, samples: &[f32]) {
        /// Running sums, which hide the latency of addition.
        const WAYS: usize = 8;
        let mut sums = [0.0; WAYS];
        let mut squares = [0.0; WAYS];
        for samples in samples.chunks(WAYS) {
            for ((sum, square), &sample) in sums.iter_mut().zip(&mut squares).zip(samples) {
                *sum += f64::from(sample);
                *square += f64::from(sample).powi(2);
            }
        }
        self.count += samples.len();
        self.sum += sums.iter().sum::<f64>();
        self.sum_of_squares += squares.iter().sum::<f64>();
    }

    /// What takes the variance to 1, or 0 if there is none.
    fn scale(self) -> f32 {
        let variance = self.sum_of_squares / self.count as f64 - (self.sum / self.count as f64).powi(2);
        if variance > f32::MIN_POSITIVE.into() { variance.sqrt().recip() as f32 } else { 0.0 }
    }
}

/// One signal's track so far.
#[derive(Clone, Default)]
pub(crate) struct Tracking {
    filtering: Filtering,
    /// The filtered samples that are no longer needed.
    skipped: usize,
    filtered: Vec<f32>,
    power: Power,
    track: Vec<PitchFrame>,
}

impl Tracking {
    fn end(&self) -> usize {
        self.skipped + self.filtered.len()
    }
}

impl Pitch {
    /// Takes the next samples of a signal.
    pub(crate) fn advance(&self, tracking: &mut Tracking, samples: &[f32]) {
        for samples in samples.chunks(CHUNK_SAMPLES) {
            self.lowpass.process(self.level, &mut tracking.filtering, samples, false, &mut tracking.filtered);
            let ready = tracking.track.len() + BATCH_FRAMES;
            // Half a section is kept back, so that the last is not short.
            let seen = ready + SECTION_FRAMES / 2;
            let end = self.first_sample(seen) as usize + self.correlator.frame_samples();
            if tracking.end() >= end {
                self.extend_track(tracking, ready, seen, end);
                let needed = self.first_sample(ready - MARGIN_FRAMES) as usize;
                tracking.filtered.drain(..needed - tracking.skipped);
                tracking.skipped = needed;
            }
        }
    }

    /// The whole track of a signal that has ended.
    pub(crate) fn finish(&self, mut tracking: Tracking) -> Vec<PitchFrame> {
        self.lowpass.process(self.level, &mut tracking.filtering, &[], true, &mut tracking.filtered);
        let end = tracking.end();
        let frames = self.options.num_frames(end);
        self.extend_track(&mut tracking, frames, frames, end);
        tracking.track
    }

    /// Extends the track to `ready` frames, from the first `seen` frames, which lie in the first `end` samples.
    fn extend_track(&self, tracking: &mut Tracking, ready: usize, seen: usize, end: usize) {
        let samples = &tracking.filtered[..end - tracking.skipped];
        tracking.power.add(&samples[tracking.power.count - tracking.skipped..]);
        let signal = Signal { skipped: tracking.skipped, samples, scale: tracking.power.scale() };
        let done = tracking.track.len();
        let sections = ((ready - done + SECTION_FRAMES / 2) / SECTION_FRAMES).max(1);
        let length = (ready - done).div_ceil(sections).max(1);
        tracking.track.resize(ready, PitchFrame::default());
        tracking.track[done..].par_chunks_mut(length).enumerate().for_each(|(index, track)| {
            let first = done + index * length;
            let frames = first.saturating_sub(MARGIN_FRAMES)..seen.min(first + track.len() + MARGIN_FRAMES);
            self.search(signal, frames, first, track);
        });
    }
}
