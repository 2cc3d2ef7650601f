//! How likely a word or a phone is to be right, and in the right place.
//!
//! A wrong word fits badly throughout. A right word that is misplaced often fits well on the whole, but has one phone that
//! fits badly, or phones that were squeezed and stretched to get it there. So a score, in nats a frame, is the mean of the
//! whole's log-likelihood ratio and its worst phone's, less a penalty for durations.

use crate::result::confidence_of;
use speech_graph::PhoneSpan;

/// The frames of a usual phone, and of a long one.
const USUAL_FRAMES: f32 = 8.0;
const LONG_FRAMES: f32 = 12.0;
/// Nats for each unit of the logarithm by which the phones on average differ from the usual, and by which the longest is
/// longer than a long one. Anything from 4 to 8 ranks alike.
const DURATION_WEIGHT: f32 = 5.0;
/// What that sum is for an ordinary word.
const USUAL_PENALTY: f32 = 0.5;
/// The score at which the odds of the confidence are e to 1.
const SCALE: f32 = 2.0;

fn mean_ratio(ratios: &[f32]) -> f32 {
    // Imaginary frames without a gain keep a short phone from being sure either way.
    ratios.iter().sum::<f32>() / (ratios.len() as f32 + 2.0)
}

/// The confidence of some consecutive `phones`, given the log-likelihood `ratios` of all frames.
pub(super) fn confidence(phones: &[PhoneSpan], ratios: &[f32]) -> f32 {
    let whole = mean_ratio(&ratios[phones[0].range().start..phones[phones.len() - 1].range().end]);
    let worst = phones.iter().map(|phone| mean_ratio(&ratios[phone.range()])).fold(f32::INFINITY, f32::min);
    let lengths = || phones.iter().map(|phone| phone.frames.len() as f32);
    let unusual = lengths().map(|frames| (frames / USUAL_FRAMES).ln().abs()).sum::<f32>() / phones.len() as f32;
    let stretched = (lengths().fold(LONG_FRAMES, f32::max) / LONG_FRAMES).ln();
    let score = whole.midpoint(worst) - DURATION_WEIGHT * (unusual + stretched - USUAL_PENALTY);
    confidence_of(score / SCALE)
}
