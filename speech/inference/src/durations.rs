//! Phone durations in a speech synthesiser's frames.

use crate::AlignedUtterance;
use std::num::NonZeroU32;

/// A synthesiser's frames: `samples` apart, at `rate` samples a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hop {
    /// From one frame to the next.
    pub samples: NonZeroU32,
    /// In Hz.
    pub rate: NonZeroU32,
}

impl AlignedUtterance {
    /// Every phone and pause (`sil`), with its number of frames. They add up to the utterance's samples over the
    /// hop, rounded up. Each phone gets a frame if there are enough, and a pause that rounds to none is left out.
    pub fn durations(&self, hop: Hop) -> Vec<(&str, u64)> {
        let (rate, samples) = (f64::from(hop.rate.get()), u64::from(hop.samples.get()));
        let total = (((self.end - self.start) * rate).round() as u64).div_ceil(samples);
        let frame = |time: f64| (((time - self.start) * rate / samples as f64).round() as u64).min(total);
        let (mut ends, mut last) = (Vec::new(), self.start);
        for phone in self.words.iter().flat_map(|word| &word.phones) {
            ends.extend((frame(phone.start) > frame(last)).then(|| ("sil", frame(phone.start))));
            ends.push((phone.phone.as_str(), frame(phone.end)));
            last = phone.end;
        }
        ends.extend((frame(self.end) > frame(last) || ends.is_empty()).then_some(("sil", total)));
        let (count, mut start) = (ends.len() as u64, 0);
        let least = u64::from(count <= total);
        let with_length = |((phone, end), number): ((_, u64), u64)| {
            let end =
                if number == count { total } else { end.max(start + least).min(total - least * (count - number)) };
            (phone, end - std::mem::replace(&mut start, end))
        };
        ends.into_iter().zip(1..).map(with_length).collect()
    }
}
