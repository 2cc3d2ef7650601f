//! Anchors in a few seconds of audio that are expected to hold some stretch of a few dozen words.

use super::matching::NO_WORD;
use super::{Anchor, Gap, Spotted};
use crate::search::{Calibration, Observations, Pass, is_spoken_noise};
use hmm_core::sparse::Beam;
use speech_graph::Word;

/// In units of ten nats. It must keep the right start alive through the first phone, which is cut off.
const BEAM: f32 = 10.0;

/// The runs of anchors in the `observations` of a `window`, which has these `words`. Right words are taken to gain at least
/// `expected` a frame.
pub(crate) fn in_excerpt(
    pass: Pass<'_>,
    observations: Observations<'_>,
    window: &Gap,
    words: &[&Word],
    expected: f32,
) -> Vec<Vec<Anchor>> {
    let Ok(fit) = pass.excerpt(observations, words, Beam { width: BEAM, ..Beam::default() }) else { return Vec::new() };
    let symbol = |(word, index)| if is_spoken_noise(word, pass.phones()) { NO_WORD } else { index };
    let written: Vec<_> = words.iter().copied().zip(0..).map(symbol).collect();
    let midpoint = Calibration::new(expected).midpoint();
    let mut spotted = Spotted::of_fit(&fit, &written, observations, window.frames.start);
    for word in &mut spotted {
        // The path's last frame has no phone.
        let is_cut_off = word.frames.start == window.frames.start || word.frames.end + 1 >= window.frames.end;
        // The path had to take every word in turn, so only its fit shows that one was said.
        if is_cut_off || word.gain < midpoint * word.frames.len() as f32 {
            *word = Spotted::OTHER;
        }
    }
    super::sure_runs(&written, &spotted, window.words.start, expected)
}
