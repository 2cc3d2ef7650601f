//! Tells voices apart by their mean spectra, with no model. A "voice" is one person at one microphone.

use crate::{Speech, activity};
use gmm::{Frames, KMeans, KMeansOptions};
use primitives::{Matrix, Moments};
use rayon::prelude::*;
use std::ops::Range;

/// Two voices' means lie at least this far apart: in standard deviations of a frame, squared and summed over the
/// dimensions. Two parts of one person's recording lie closer.
const VOICES_APART: f64 = 1.0;
/// A voice needs this many loud frames, about twelve seconds of speech, for a normalisation and a transform of its own.
const VOICE_FRAMES: f64 = 700.0;
const MAX_VOICES: usize = 64;
/// Chunks that are tried as the start of one more voice. The worst alone may be an outlier.
const VOICE_TRIES: usize = 4;
/// Voices that are really apart settle in this many iterations of k-means.
const VOICE_ITERATIONS: usize = 6;

/// The moments of the louder half or so of the speech in some `frames`, which the share of pauses does not change.
fn loud_moments(speech: &Speech<'_>, frames: Range<usize>) -> Moments {
    let (statics, parts) = (speech.statics(), activity::outside(&speech.activity().non_speech, frames, 0));
    // Neighbouring frames say the same.
    let rows = || parts.iter().flat_map(|part| part.clone().step_by(2)).map(|frame| statics.row(frame));
    let mean_level = rows().map(|row| row[0]).sum::<f32>() / rows().count() as f32;
    let mut moments = Moments::diagonal(statics.cols());
    rows().filter(|row| row[0] > mean_level).for_each(|row| moments.add(row, 2.0));
    moments
}

/// The mean of each of `moments`, in standard deviations of a frame around its own mean.
fn standardised_means(moments: &[Moments]) -> Vec<Vec<f64>> {
    let count = moments.iter().map(Moments::count).sum::<f64>();
    let mut variance = vec![1e-10; moments.first().map_or(0, Moments::dim)];
    for own in moments.iter().filter(|own| own.count() > 0.0) {
        variance.iter_mut().zip(own.variance()).for_each(|(sum, value)| *sum += value * own.count() / count);
    }
    let mean = |own: &Moments| {
        own.sum().iter().zip(&variance).map(|(sum, it)| sum / own.count().max(1.0) / it.sqrt()).collect()
    };
    moments.iter().map(mean).collect()
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// A voice for each of `chunks`: all 0 if there is one, and otherwise counted from 1. It is k-means on their means, adding
/// centres for as long as they all stay far apart.
pub(super) fn tell_apart(speech: &Speech<'_>, chunks: &[Range<usize>]) -> Vec<usize> {
    let moments: Vec<_> = chunks.par_iter().map(|frames| loud_moments(speech, frames.clone())).collect();
    let points = standardised_means(&moments);
    let counts: Vec<_> = moments.iter().map(Moments::count).collect();
    let frames = Frames::weighted(&points, &counts);
    let options = KMeansOptions { max_iterations: VOICE_ITERATIONS, ..KMeansOptions::default() };
    // Without any speech there is nobody to tell apart.
    let Ok(mut voices) = KMeans::fit(frames, 1, &options) else { return vec![0; chunks.len()] };
    while voices.centres.rows() < MAX_VOICES {
        // The chunks that their voice explains worst are the likeliest to be somebody else's.
        let misfit = |chunk: usize| counts[chunk] * distance(&points[chunk], voices.centres.row(voices.labels[chunk]));
        let mut worst: Vec<_> = (0..points.len()).map(|chunk| (misfit(chunk), chunk)).collect();
        worst.sort_by(|a, b| b.0.total_cmp(&a.0));
        let with_one_more = |&(_, chunk): &(f64, usize)| {
            let centres: Vec<_> = voices.centres.iter_rows().chain([&points[chunk][..]]).collect();
            KMeans::refine(frames, &Matrix::from_rows(&centres).ok()?, &options).ok()
        };
        let Some(more) = worst.iter().take(VOICE_TRIES).filter_map(with_one_more).find(are_distinct) else { break };
        voices = more;
    }
    let first = usize::from(voices.centres.rows() > 1);
    voices.labels.iter().map(|label| first + label).collect()
}

/// Whether each voice has enough frames, and lies far from all the others.
fn are_distinct(voices: &KMeans) -> bool {
    voices.centres.iter_rows().enumerate().all(|(voice, centre)| {
        let is_apart = voices.centres.iter_rows().take(voice).all(|other| distance(other, centre) >= VOICES_APART);
        is_apart && voices.occupancies[voice] >= VOICE_FRAMES
    })
}

/// Whether `utterances`, which are taken for one speaker's, seem to be of several people.
///
/// What is said differs between the halves of an utterance, and the voice does not. So the covariance of the two halves'
/// means, over the utterances, is the variance between their voices, however short they are.
pub fn has_several_voices(utterances: &[Speech<'_>]) -> bool {
    /// Fewer utterances than this show nothing, and more than the most add nothing.
    const LEAST: usize = 10;
    const MOST: usize = 100;
    /// The fewest loud frames in a half. The halves of one short word are not independent.
    const HALF_FRAMES: f64 = 40.0;
    /// The variance, in the units of [`VOICES_APART`], above which they are several. Ten people in one room give 2.6, and
    /// one person at most 1.4.
    const SEVERAL: f64 = 1.8;
    if utterances.len() < LEAST {
        return false;
    }
    let mut halves = Vec::new();
    for speech in utterances.iter().step_by(utterances.len().div_ceil(MOST)).filter(|it| it.num_frames() <= super::LONG)
    {
        let middle = speech.num_frames() / 2;
        let pair = [0..middle, middle..speech.num_frames()].map(|frames| loud_moments(speech, frames));
        if pair.iter().all(|half| half.count() >= HALF_FRAMES) {
            halves.extend(pair);
        }
    }
    let (means, pairs) = (standardised_means(&halves), halves.len() / 2);
    let covariance = |dim: usize| {
        let [first, second] = [0, 1].map(|half| means.iter().skip(half).step_by(2).map(move |mean| mean[dim]));
        let product: f64 = first.clone().zip(second.clone()).map(|(a, b)| a * b).sum();
        (product - first.sum::<f64>() * second.sum::<f64>() / pairs as f64) / (pairs - 1) as f64
    };
    // One person's level varies from take to take, so it is left out.
    pairs >= LEAST && (1..means[0].len()).map(covariance).sum::<f64>() > SEVERAL
}
