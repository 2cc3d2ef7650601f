//! The time stamps of Matroska and WebM, which place each packet on the movie's clock, usually to the millisecond.

/// Stamps are rounded to this many seconds.
const TICK: f64 = 0.001;
/// A packet is late only by more seconds than this. A browser stamps its recordings by a clock that jitters by tens of
/// milliseconds, while their sound is unbroken.
const MIN_GAP: f64 = 0.1;

/// How a packet's samples join those before them, in samples of each channel.
pub struct Placement {
    /// Silence that comes first.
    pub gap: u64,
    /// For the first packet, how many decoded samples to drop.
    pub delay: Option<u64>,
}

/// Follows the stamps of one audio track. Times are in seconds.
#[derive(Default)]
pub struct Clock {
    /// When the next packet should start: where the last one ended, or before any, where another track began.
    due: Option<f64>,
    /// Of the track's latest packet.
    last_stamp: Option<f64>,
}

impl Clock {
    /// Notes a packet of another track.
    pub fn pass(&mut self, time: f64) {
        self.due.get_or_insert(time);
    }

    /// Places a packet of `length` samples. `codec_delay` is the delay to remove if the stamps show no other.
    pub fn place(&mut self, stamp: f64, length: u64, codec_delay: u64, rate: u32) -> Placement {
        let rate = f64::from(rate);
        let samples = |seconds: f64| (seconds * rate).round() as u64;
        let last_stamp = self.last_stamp.replace(stamp);
        // The packets that are laced into one block may all bear its stamp.
        let time = self.due.filter(|_| last_stamp == Some(stamp)).unwrap_or(stamp);
        let late = self.due.replace(time + length as f64 / rate).map_or(0.0, |due| time - due);
        let gap = if late > MIN_GAP { samples(late) } else { 0 };
        if last_stamp.is_some() {
            return Placement { gap, delay: None };
        }
        // A stated delay puts the first packet before zero. If it is the codec's own, we know it more exactly.
        let is_other_delay = time < 0.0 && (-time - codec_delay as f64 / rate).abs() > TICK;
        let delay = if is_other_delay { samples(-time) } else { codec_delay };
        Placement { gap: if gap > 0 { gap.saturating_add(delay) } else { 0 }, delay: Some(delay) }
    }
}
