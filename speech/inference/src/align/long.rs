//! Long recordings: a first alignment cuts each at pauses and tells its voices apart, and from there on
//! the pieces are utterances like any others, shared among threads and normalised and adapted by voice.

use super::Aligner;
use crate::search::LONG;
use crate::segment::Segment;
use crate::transcript::entries;
use crate::{Speech, TranscriptWord, speaker};
use gmm::DiagGmm;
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
    let refit = |mut centres: Vec<Vec<f64>>| {
        let (mut voice_of, mut sums) = (Vec::new(), Vec::new());
        for _ in 0..6 {
            let nearest = |point: &Vec<f64>| {
                (0..centres.len()).map(|voice| (distance(point, &centres[voice]).to_bits(), voice)).min()
            };
            voice_of = points.iter().filter_map(nearest).map(|(_, voice)| voice).collect();
            sums = vec![Moments::diagonal(centres[0].len()); centres.len()];
            voice_of.iter().zip(offsets).for_each(|(&voice, offset)| sums[voice].merge(offset));
            centres = sums.iter().map(Moments::mean).collect();
        }
        let is_distinct =
            |voice: usize| centres[..voice].iter().all(|other| distance(other, &centres[voice]) >= VOICES_APART);
        let is_sound = (0..centres.len()).all(|voice| sums[voice].count() >= VOICE_FRAMES && is_distinct(voice));
        (centres, voice_of, is_sound)
    };
    let (mut centres, mut voice_of, _) = refit(points[..1].to_vec());
    while centres.len() < MAX_VOICES {
        // The pieces that their voice explains worst are the likeliest to be somebody else's.
        let mut worst: Vec<_> = (0..points.len()).collect();
        let misfit = |&piece: &usize| offsets[piece].count() * distance(&points[piece], &centres[voice_of[piece]]);
        worst.sort_by_cached_key(|piece| std::cmp::Reverse(misfit(piece).to_bits()));
        let mut tries = worst.iter().take(4).map(|&piece| refit([&centres[..], &points[piece..=piece]].concat()));
        let Some(found) = tries.find(|found| found.2) else { break };
        (centres, voice_of, _) = found;
    }
    voice_of
}
