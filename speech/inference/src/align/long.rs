//! Long recordings: a first alignment cuts each at pauses and tells its voices apart, and from there on
//! the pieces are utterances like any others, shared among threads and normalised and adapted by voice.

use super::Aligner;
use crate::search::LONG;
use crate::segment::Segment;
use crate::transcript::entries;
use crate::{Speech, TranscriptWord, speaker};
use gmm::{DiagGmm, Frames, KMeans, KMeansOptions};
use primitives::{Matrix, Moments};
use rayon::prelude::*;
use senone_model::Model;
use speech_graph::{Stretch, TransitionId};

/// Two voices' frames lie, on average, at least this far apart around their states' means: in standard deviations,
/// squared and summed over the dimensions. Two parts of one person's recording lie closer.
const VOICES_APART: f64 = 1.0;
/// A voice needs this many frames of speech for a normalisation and a transform of its own.
const VOICE_FRAMES: f64 = 1_500.0;
const MAX_VOICES: usize = 64;
/// Pieces that are tried as the start of one more voice. The worst alone may be an outlier.
const VOICE_TRIES: usize = 4;
/// Voices that are really apart settle in this many iterations of k-means.
const VOICE_ITERATIONS: usize = 6;

impl Aligner {
    /// The segments of all the utterances.
    pub(super) fn segments(&self, utterances: &[(Speech<'_>, &[TranscriptWord<'_>])]) -> Vec<Segment> {
        let whole = |(utterance, (speech, words)): (usize, &(Speech<'_>, &[TranscriptWord<'_>]))| Segment {
            utterance,
            frames: 0..speech.num_frames(),
            words: 0..words.len(),
            voice: 0,
        };
        let wholes: Vec<_> = utterances.iter().enumerate().map(whole).collect();
        if wholes.iter().all(|whole| whole.frames.len() <= LONG) {
            return wholes;
        }
        let front = &self.model.front;
        let speech: Vec<_> = utterances.iter().map(|(speech, _)| speech).collect();
        let cmvn = front.cmvn(&speaker::moments(front, &speech, wholes.iter()));
        let cut = |(speech, words): &(Speech<'_>, &[TranscriptWord<'_>])| {
            let statics = Some(speech.statics()).filter(|statics| statics.rows() > LONG)?;
            let frames = front.frames(statics, &cmvn, front.projection.as_ref());
            let alignment = self.first_pass(frames, |scored| scored.align_tolerantly(&entries(words))).ok()?;
            let stretches = alignment.stretches();
            let offset = |Stretch { frames: range, .. }: &Stretch| {
                offset(&self.model, &frames.slice(range.clone()).to_matrix(), &alignment.transitions[range.clone()])
            };
            let voices = voices(&stretches.par_iter().map(offset).collect::<Vec<_>>());
            Some((stretches, voices))
        };
        let cuts: Vec<_> = utterances.par_iter().with_max_len(1).map(cut).collect();
        let (mut segments, mut next_voice) = (Vec::new(), 1);
        for (whole, cut) in wholes.into_iter().zip(cuts) {
            let Some((stretches, voices)) = cut else {
                segments.push(whole);
                continue;
            };
            let count = voices.iter().max().map_or(0, |last| last + 1);
            for (Stretch { frames, words }, voice) in stretches.into_iter().zip(voices) {
                let voice = if count == 1 { 0 } else { next_voice + voice };
                segments.push(Segment { utterance: whole.utterance, frames, words, voice });
            }
            next_voice += count;
        }
        segments
    }
}

/// How speech frames lie around their states' means, in standard deviations.
fn offset(model: &Model, frames: &Matrix<f32>, transitions: &[TransitionId]) -> Moments {
    let mixtures: &[DiagGmm] = model.unadapted.as_ref().unwrap_or(&model.mixtures);
    let (mut sum, mut posteriors, mut offset) =
        (Moments::diagonal(frames.cols()), Vec::new(), vec![0.0; frames.cols()]);
    let heard = frames.iter_rows().zip(transitions).step_by(2).filter(|(_, id)| **id != TransitionId::NONE);
    for (frame, state) in heard.map(|(frame, &id)| (frame, model.transition_model.source(id))) {
        if !model.transition_model.phones().is_silence(state.phone) {
            let gmm = &mixtures[state.pdf.index()];
            posteriors.resize(gmm.len(), 0.0);
            gmm.posteriors(frame, &mut posteriors);
            let nearest = (0..gmm.len()).max_by(|&a, &b| posteriors[a].total_cmp(&posteriors[b])).unwrap_or(0);
            let spreads = gmm.means().row(nearest).iter().zip(gmm.variances().row(nearest));
            offset
                .iter_mut()
                .zip(frame.iter().zip(spreads))
                .for_each(|(offset, (x, (mean, variance)))| *offset = (x - mean) / variance.sqrt());
            sum.add(&offset, 2.0);
        }
    }
    sum
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// A voice for each piece: k-means on the offsets, adding centres for as long as they all stay far apart.
fn voices(offsets: &[Moments]) -> Vec<usize> {
    let points: Vec<_> = offsets.iter().map(Moments::mean).collect();
    let counts: Vec<_> = offsets.iter().map(Moments::count).collect();
    let frames = Frames::weighted(&points, &counts);
    let options = KMeansOptions { max_iterations: VOICE_ITERATIONS, ..KMeansOptions::default() };
    // Without any speech there is nobody to tell apart.
    let Ok(mut voices) = KMeans::fit(frames, 1, &options) else { return vec![0; offsets.len()] };
    while voices.centres.rows() < MAX_VOICES {
        // The pieces that their voice explains worst are the likeliest to be somebody else's.
        let misfit = |piece: usize| counts[piece] * distance(&points[piece], voices.centres.row(voices.labels[piece]));
        let mut worst: Vec<_> = (0..points.len()).collect();
        worst.sort_by(|&a, &b| misfit(b).total_cmp(&misfit(a)));
        let with_one_more = |&piece: &usize| {
            let centres: Vec<_> = voices.centres.iter_rows().chain([&points[piece][..]]).collect();
            KMeans::refine(frames, &Matrix::from_rows(&centres).ok()?, &options).ok()
        };
        let Some(more) = worst.iter().take(VOICE_TRIES).filter_map(with_one_more).find(are_distinct) else { break };
        voices = more;
    }
    voices.labels
}

/// Whether each voice has enough frames, and lies far from all the others.
fn are_distinct(voices: &KMeans) -> bool {
    voices.centres.iter_rows().enumerate().all(|(voice, centre)| {
        let is_apart = voices.centres.iter_rows().take(voice).all(|other| distance(other, centre) >= VOICES_APART);
        is_apart && voices.occupancies[voice] >= VOICE_FRAMES
    })
}
