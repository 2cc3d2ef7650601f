//! Tracks a signal as it comes, and holds only some minutes of it. The result does not depend on the pieces.

use super::lowpass::Filtering;
use super::{Pitch, PitchFrame, Signal};
use crate::power::Power;
use rayon::prelude::*;

/// Frames are searched in sections of about 41 s, each a parallel task. Up to one and a half of these stay in one.
const SECTION_FRAMES: usize = 4096;
/// A section's search also takes this many frames on each side. One voiced syllable makes all paths meet.
const MARGIN_FRAMES: usize = 256;
/// The frames that are held, about eleven minutes, to be scaled alike and searched together.
const BATCH_FRAMES: usize = 16 * SECTION_FRAMES;
/// Samples that are filtered at a time: few enough to stay in cache.
const CHUNK_SAMPLES: usize = 1 << 14;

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
        let mut power = tracking.power;
        samples[power.count as usize - tracking.skipped..].iter().for_each(|&sample| power.add(sample));
        tracking.power = power;
        let scale = if power.level() > f32::MIN_POSITIVE.into() { power.level().recip() as f32 } else { 0.0 };
        let signal = Signal { skipped: tracking.skipped, samples, scale };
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
