//! Lets a pause stand where a recording has music, hum or hiss, which the model's own pause has never heard.
//!
//! Each end of a stretch of non-speech gets a small mixture, fitted to the seconds inside it. In and next to the stretch
//! a pause scores no less than that mixture does, which finds the true edge to a frame. A doubtful stretch gets one too,
//! fitted to its remote part.

use super::background::{Background, mean_and_variance};
use crate::{NonSpeech, activity};
use gmm::{DiagGmm, Prior};
use primitives::{Matrix, Moments};
use senone_model::{Frames, fit_mixture};
use std::ops::Range;

/// The true edge of a stretch lies within so many frames of the detected one.
const EDGE_FRAMES: usize = 40;
/// The frames at each end that its mixture learns from.
const SAMPLE_FRAMES: usize = 200;
/// Over its own mixture a stretch would beat any word. But it may be a held note, or speech after all, so a pause gains
/// at most this many nats a frame over the background: less than right words do, and more than a phone does on music.
const MOST_GAIN: f32 = 4.0;
/// In a doubtful stretch it gains at least what words do in heavy noise, and at most what they do in clean speech.
const DOUBTFUL_GAINS: Range<f32> = 2.0..10.0;
/// Nobody holds a note for this long, so a steady sound that lasts longer is a pause whatever phone it resembles.
const LONGEST_NOTE: usize = 500;
const CERTAIN_GAIN: f32 = 30.0;
/// The variances are smoothed with this many frames' worth of the background's.
const PRIOR_FRAMES: f64 = 20.0;
const COMPONENTS: usize = 2;

/// A stretch that has far more sound than its words account for.
#[derive(Clone, Debug, PartialEq)]
pub struct Doubtful {
    /// Its frames.
    pub frames: Range<usize>,
    /// Those of them that its words would not reach, if they were said in one go with the words on either side.
    pub remote: Range<usize>,
}

/// A mixture for `frames`, smoothed toward the spread of `background`.
fn fit(frames: Frames<'_>, background: &Background) -> Option<DiagGmm> {
    let (points, dim) = (frames.to_matrix(), frames.dim());
    let mut moments = Moments::diagonal(dim);
    points.iter_rows().for_each(|point| moments.add(point, 1.0));
    let variance: Vec<_> = mean_and_variance(&background.coarse).1.into_iter().map(f64::from).collect();
    let row = |values: &[f64]| Matrix::from_fn(1, dim, |_, d| values[d] as f32);
    let start = DiagGmm::new(&[1.0], row(&moments.mean()).view(), row(&variance).view()).ok()?;
    let prior = Prior { mean: moments.mean(), variance, count: PRIOR_FRAMES };
    Some(fit_mixture(points.view(), start, COMPONENTS, Some(prior)))
}

/// For the frames at `range` of an `utterance`, the least that a pause gains over `background`, in nats. It is empty if
/// none of `non_speech` is among them, and no stretch that is `doubtful`.
pub(crate) fn pause_floor(
    utterance: Frames<'_>,
    range: &Range<usize>,
    non_speech: &[NonSpeech],
    doubtful: &[Doubtful],
    background: &Background,
) -> Vec<f32> {
    let stretches: Vec<_> = activity::overlapping(non_speech, range).iter().filter(|it| !it.is_pause()).collect();
    let mut floor = vec![f32::NEG_INFINITY; if stretches.is_empty() && doubtful.is_empty() { 0 } else { range.len() }];
    let clip =
        |frames: Range<usize>| frames.start.clamp(range.start, range.end)..frames.end.clamp(range.start, range.end);
    let own_gains = |sample: Range<usize>, frames: &Range<usize>| {
        let own = fit(utterance.slice(sample), background)?;
        Some(background.gains(&own, utterance.slice(frames.clone())).into_iter().map(|gain| gain - background.lenience))
    };
    for Doubtful { frames, .. } in doubtful {
        floor[frames.start - range.start..frames.end - range.start].fill(DOUBTFUL_GAINS.start);
    }
    for NonSpeech { frames: Range { start, end }, is_steady, .. } in stretches {
        let is_certain = *is_steady && end - start >= LONGEST_NOTE;
        let most = if is_certain { CERTAIN_GAIN } else { MOST_GAIN };
        let (first, last) = (start + EDGE_FRAMES / 2, end - EDGE_FRAMES / 2);
        let inner = clip(first..last);
        floor[inner.start - range.start..inner.end - range.start].fill(most);
        let sample = SAMPLE_FRAMES.min(last - first);
        let opening = (first..first + sample, clip(start.saturating_sub(EDGE_FRAMES)..first));
        let closing = (last - sample..last, clip(last..end + EDGE_FRAMES));
        for (sample, edge) in [opening, closing].into_iter().filter(|(_, edge)| !edge.is_empty()) {
            for (floor, gain) in
                floor[edge.start - range.start..].iter_mut().zip(own_gains(sample, &edge).into_iter().flatten())
            {
                *floor = floor.max(gain.min(most));
            }
        }
    }
    for Doubtful { frames, remote } in doubtful.iter().filter(|it| it.remote.len() >= SAMPLE_FRAMES / 2) {
        for (floor, gain) in
            floor[frames.start - range.start..].iter_mut().zip(own_gains(remote.clone(), frames).into_iter().flatten())
        {
            *floor = gain.clamp(DOUBTFUL_GAINS.start, DOUBTFUL_GAINS.end);
        }
    }
    floor
}
