//! Moves each boundary, between frames, to where the sound is halfway from one phone's to the next one's.
//!
//! A model's states settle on their share of each transition by themselves, and spliced frames let a phone
//! claim some of the pause beside it, so the frame at which the path changes phones is a biased estimate. The
//! halfway point is symmetric in time, and needs nothing but the recording's own static features.
//!
//! Around a boundary b, the spectra l and r of the two phones are averages near their middles, or near b ∓ [`REACH`]
//! if they are long. A frame x between them has come p = (x − l)·(r − l)/|r − l|² of the way, and the new boundary
//! leaves Σp frames after it. All of this is continuous in b, so a frame's jitter in the path changes little.
//!
//! Two kinds of boundary have no halfway point to speak of. Phones that sound alike share their time as their usual
//! durations do. And a word that fades into a pause has ended once it is far below its peak.

use frontend::MfccOptions;
use primitives::MatrixView;
use primitives::blocks::{LANES, Lane};
use primitives::simd::{self, Simd, SimdBase, SimdFloat, dispatch, f32x16};
use speech_graph::{Alignment, PhoneSpan, Role, TransitionId, TransitionModel};
use std::f32::consts::PI;

/// In frames: as far as the splicing and the window together let a frame see.
const REACH: f32 = 6.0;

/// Band powers are compared after raising them to this power. With logarithms, a loud sound would spread to
/// the far end of every window that touches it; with powers, only its loudest part would count.
const COMPRESSION: f32 = 0.12;

/// How much two frames of one phone differ, squared and relative to their size. Between phones that differ no
/// more than this the halfway point is noise, and the boundary stays nearer to the model's.
const NOISE: f32 = 0.06;

/// Between phones that differ by this much, their usual durations count as much as the sound does.
const ALIKE: f32 = 0.01;
/// Durations move a boundary by at most this many frames, since one of the phones may have been held.
const MOST_BY_DURATION: f64 = 5.0;

/// A word has ended once it is this many decibels below the peak of its last [`PEAK_FRAMES`]. What follows is the
/// room's echo, or breath. Its last phone keeps at least [`LEAST_LAST_FRAMES`].
const FADED_DB: f32 = 30.0;
const PEAK_FRAMES: usize = 30;
const LEAST_LAST_FRAMES: f64 = 3.0;

/// Where each phone starts and where the last ends, in whole frames.
pub fn unrefined(alignment: &Alignment) -> Vec<f64> {
    alignment.edges().map(f64::from).collect()
}

/// As [`unrefined`], but between frames. Every phone keeps at least a frame.
pub fn refined(
    options: &MfccOptions,
    statics: MatrixView<'_, f32>,
    alignment: &Alignment,
    transition_model: &TransitionModel,
) -> Vec<f64> {
    let (basis, mut edges, spans) = (basis(options), unrefined(alignment), &alignment.phones);
    let usual = |span: &PhoneSpan| usual_frames(&alignment.transitions[span.range()], transition_model);
    let is_spoken = |span: &PhoneSpan| span.role.word().is_some() && !transition_model.phones().is_silence(span.phone);
    let usual: Vec<_> = spans.iter().map(|span| is_spoken(span).then(|| usual(span))).collect();
    let is_heard = |span: &PhoneSpan| matches!(span.role, Role::Word { .. } | Role::Pause);
    let mut spectra = vec![Lane::default(); statics.rows()];
    dispatch!(simd::level(), simd => {
        for (cepstrum, spectrum) in statics.iter_rows().zip(&mut spectra) {
            let mut exponent = f32x16::splat(simd, 0.0);
            for (row, &coefficient) in basis.iter().zip(cepstrum) {
                exponent = row.load(simd).mul_add(coefficient, exponent);
            }
            spectrum.store(simd::exp(exponent.clamp(-15.0, 15.0)));
        }
        for _ in 0..2 {
            let before = edges.clone();
            for ((pair, around), edge) in spans.windows(2).zip(before.windows(3)).zip(&mut edges[1..]) {
                if pair.iter().all(is_heard) {
                    *edge += shift(simd, &spectra, around);
                }
            }
        }
        let before = edges.clone();
        for (index, (around, edge)) in before.windows(3).zip(&mut edges[1..]).enumerate() {
            match (usual[index], usual[index + 1]) {
                (Some(first), Some(second)) => *edge += shift_by_duration(simd, &spectra, around, first / (first + second)),
                (Some(_), None) if spans[index + 1].role == Role::Pause => *edge = faded(simd, &spectra, around),
                _ => {}
            }
        }
    });
    edges
}

/// How long the states that some `transitions` go through last on average.
fn usual_frames(transitions: &[TransitionId], transition_model: &TransitionModel) -> f64 {
    let exits = transitions.iter().filter(|&&id| !transition_model.is_self_loop(id));
    exits.map(|id| f64::from(-transition_model.log_probs()[id.index()]).exp()).sum::<f64>().max(1.0)
}

/// By cepstral coefficient, its part in the exponent of each of sixteen bands: the inverse of the lifter and the DCT.
fn basis(options: &MfccOptions) -> Vec<Lane> {
    let (lifter, bins) = (options.cepstral_lifter, options.num_mel_bins as f32);
    let row = |k: usize| {
        let lift = if lifter == 0.0 { 1.0 } else { 1.0 + 0.5 * lifter * (PI * k as f32 / lifter).sin() };
        let scale = COMPRESSION * (if k == 0 { 1.0 } else { 2.0 } / bins).sqrt() / lift;
        Lane(std::array::from_fn(|band| scale * (PI * k as f32 * (band as f32 + 0.5) / LANES as f32).cos()))
    };
    (0..options.num_ceps.min(LANES)).map(row).collect()
}

/// The frames whose centres lie within `radius` of `time`, each with its centre's distance from it.
#[inline(always)]
fn near(spectra: &[Lane], time: f64, radius: f32) -> impl Iterator<Item = (&Lane, f32)> {
    let [first, end] = [-radius, radius].map(|side| ((time + f64::from(side) + 0.5) as usize).min(spectra.len()));
    let distance = (first as f64 + 0.5 - time) as f32;
    spectra[first..end].iter().zip(0u8..).map(move |(spectrum, step)| (spectrum, distance + f32::from(step)))
}

/// The mean spectrum under a triangular window.
#[inline(always)]
fn average<S: Simd>(simd: S, spectra: &[Lane], time: f64, radius: f32) -> f32x16<S> {
    let (mut sum, mut total) = (f32x16::splat(simd, 0.0), 1e-9);
    for (spectrum, distance) in near(spectra, time, radius) {
        let weight = (radius - distance.abs()).max(0.0);
        sum = spectrum.load(simd).mul_add(weight, sum);
        total += weight;
    }
    sum * total.recip()
}

/// The change of spectrum across the middle one of three edges.
struct Crossing<S: Simd> {
    /// The frames before and after the edge at which the two phones' spectra are taken.
    back: f32,
    on: f32,
    /// From the first spectrum to the second, and its squared length.
    way: f32x16<S>,
    length: f32,
    middle: f32x16<S>,
}

impl<S: Simd> Crossing<S> {
    #[inline(always)]
    fn new(simd: S, spectra: &[Lane], edges: &[f64]) -> Self {
        let [back, on] = [edges[1] - edges[0], edges[2] - edges[1]].map(|length| (length as f32 / 2.0).min(REACH));
        let from = average(simd, spectra, edges[1] - f64::from(back), back.max(1.0));
        let to = average(simd, spectra, edges[1] + f64::from(on), on.max(1.0));
        let way = to - from;
        Self { back, on, way, length: (way * way).reduce_sum() + 1e-30, middle: (from + to) * 0.5 }
    }

    /// From 0 to 1, how plain it is. It is a half where the phones differ by `noise`.
    #[inline(always)]
    fn trust(&self, noise: f32) -> f32 {
        self.length / (self.length + noise * (self.middle * self.middle).reduce_sum())
    }
}

/// `shift`, cut so that the middle one of three edges stops half a frame short of either phone's middle.
fn within_room(shift: f64, edges: &[f64]) -> f64 {
    let [back, on] = [edges[1] - edges[0], edges[2] - edges[1]].map(|length| (length / 2.0 - 0.5).max(0.0));
    shift.clamp(-back, on)
}

/// How far to move the middle one of three edges toward where the first phone has its usual `share` of both.
#[inline(always)]
fn shift_by_duration<S: Simd>(simd: S, spectra: &[Lane], edges: &[f64], share: f64) -> f64 {
    let wanted = (edges[0] + share * (edges[2] - edges[0]) - edges[1]).clamp(-MOST_BY_DURATION, MOST_BY_DURATION);
    within_room(f64::from(1.0 - Crossing::new(simd, spectra, edges).trust(ALIKE)) * wanted, edges)
}

/// Where the phone between the first two `edges`, which a pause follows, has faded; its end if it never does.
#[inline(always)]
fn faded<S: Simd>(simd: S, spectra: &[Lane], edges: &[f64]) -> f64 {
    let end = (edges[1].round() as usize).min(spectra.len());
    let power = |frame: usize| {
        // The spectra are compressed by about an eighth.
        let squared = spectra[frame].load(simd) * spectra[frame].load(simd);
        ((squared * squared) * (squared * squared)).reduce_sum()
    };
    let floor = (end.saturating_sub(PEAK_FRAMES)..end).map(power).fold(0.0, f32::max)
        * 10f32.powf(-0.8 * COMPRESSION * FADED_DB);
    let audible = (edges[0] as usize..end).rfind(|&frame| power(frame) > floor).map_or(0.0, |frame| frame as f64 + 1.0);
    if audible < end as f64 { audible.max(edges[0] + LEAST_LAST_FRAMES).min(edges[1]) } else { edges[1] }
}

/// How far to move the middle one of three edges toward the halfway point.
#[inline(always)]
fn shift<S: Simd>(simd: S, spectra: &[Lane], edges: &[f64]) -> f64 {
    let crossing = Crossing::new(simd, spectra, edges);
    let Crossing { back, on, way, length, middle } = crossing;
    let mut arrived = 0.0;
    for (spectrum, distance) in near(spectra, edges[1], back.max(on) + 0.5) {
        let inside = ((distance + 0.5).min(on) - (distance - 0.5).max(-back)).max(0.0);
        // The first and last quarters of the way are the phones' own variation.
        arrived += inside * (0.5 + 2.0 * ((spectrum.load(simd) - middle) * way).reduce_sum() / length).clamp(0.0, 1.0);
    }
    within_room(f64::from(crossing.trust(NOISE) * (on - arrived)), edges)
}

#[cfg(test)]
mod tests {
    use super::*;
    use primitives::Matrix;
    use speech_graph::{PhoneSet, Topology};

    /// The refined edges of two phones of words, or pauses if `None`, that meet at `guess` of 60 frames with these `levels`.
    fn edges(roles: [Option<u32>; 2], guess: u32, levels: impl Fn(usize) -> f32) -> Vec<f64> {
        let options = MfccOptions::default();
        let phones = PhoneSet::for_bases(["a"]).unwrap();
        let spoken = phones.iter().find(|&phone| !phones.is_silence(phone)).unwrap();
        let model = TransitionModel::monophone(phones.clone(), Topology::standard(&phones)).unwrap();
        let c0_of_a_decibel = (options.num_mel_bins as f32).sqrt() * std::f32::consts::LN_10 / 10.0;
        let statics = Matrix::from_fn(60, 13, |frame, k| if k == 0 { c0_of_a_decibel * levels(frame) } else { 0.0 });
        let span = |(frames, word): (_, Option<u32>)| match word {
            Some(index) => PhoneSpan { phone: spoken, frames, role: Role::Word { index, pronunciation: 0 } },
            None => PhoneSpan { phone: phones.pause(), frames, role: Role::Pause },
        };
        // Loops alone give both phones the same usual duration.
        let state = model.state_in_context([spoken; 3], 0);
        let transitions = vec![model.transitions(state).next().unwrap().0; 60];
        let phones = [0..guess, guess..60].into_iter().zip(roles).map(span).collect();
        refined(&options, statics.view(), &Alignment { transitions, phones }, &model)
    }

    #[test]
    fn a_boundary_moves_to_an_abrupt_change_from_either_side() {
        for guess in [27, 30, 33] {
            let edges = edges([None, Some(0)], guess, |frame| if frame >= 30 { 54.0 } else { 0.0 });
            assert!(edges[0] == 0.0 && (edges[1] - 30.0).abs() < 0.1 && edges[2] == 60.0, "{edges:?}");
        }
    }

    #[test]
    fn phones_that_sound_the_same_and_usually_last_as_long_meet_in_the_middle() {
        assert!((edges([Some(0), Some(1)], 26, |_| 0.0)[1] - 30.0).abs() < 0.1);
    }

    #[test]
    fn a_fading_word_ends_where_it_has_fallen_far_enough() {
        let falling = |frame: usize| -2.1 * frame.saturating_sub(20) as f32;
        assert_eq!(edges([Some(0), None], 48, falling)[1], 20.0 + (f64::from(FADED_DB) / 2.1).ceil());
    }
}
