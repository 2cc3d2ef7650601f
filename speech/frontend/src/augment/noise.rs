//! Sounds to mix with speech.

use super::Dice;
use primitives::hash::scramble_u32;
use std::f32::consts::TAU;

/// The corners, in Hz, of the low-pass filters whose outputs add up to a noise's colour. With equal powers it is pink.
const CORNERS: [f32; 4] = [60.0, 300.0, 1_500.0, 7_000.0];
/// The share of ambient noises that are babble.
const BABBLE: f32 = 0.25;
const TALKERS: usize = 7;

/// The semitones of a major scale.
const SCALE: [f32; 7] = [0.0, 2.0, 4.0, 5.0, 7.0, 9.0, 11.0];
/// Samples in the one period that a timbre is kept as.
const PERIOD: usize = 1 << 10;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Noise {
    /// With the amplitude of each of [`CORNERS`].
    Steady([f32; CORNERS.len()]),
    Babble,
    Music,
}

/// Endless white noise, from −1 to 1.
pub(super) fn white(dice: &mut Dice) -> impl Iterator<Item = f32> + use<> {
    let first = dice.within(0.0..u32::MAX as f32) as u32;
    (0..).map(move |index: u64| scramble_u32(first.wrapping_add(index as u32)) as i32 as f32 / i32::MAX as f32)
}

fn steady(amplitudes: &[f32; CORNERS.len()], len: usize, rate: f32, dice: &mut Dice) -> Vec<f32> {
    let poles = CORNERS.map(|corner| (-TAU * corner / rate).exp());
    let gains: [f32; CORNERS.len()] = std::array::from_fn(|k| amplitudes[k] * (1.0 - poles[k] * poles[k]).sqrt());
    let mut states = [0.0; CORNERS.len()];
    let filter = |input: f32| {
        states = std::array::from_fn(|k| poles[k] * states[k] + gains[k] * input);
        states.iter().sum()
    };
    white(dice).take(len).map(filter).collect()
}

/// The `speech` itself, backwards so that it has no words, from several places and at several pitches.
fn babble(speech: &[f32], dice: &mut Dice) -> Vec<f32> {
    let mut sum = vec![0.0; speech.len()];
    for _ in 0..TALKERS {
        let mut place = dice.below(speech.len()) as f64;
        let step = f64::from(dice.within(0.8..1.25));
        for sample in &mut sum {
            place = if place < step { (speech.len() - 1) as f64 } else { place - step };
            *sample += speech[place as usize];
        }
    }
    sum
}

/// One period of an instrument's sound.
fn timbre(dice: &mut Dice) -> Vec<f32> {
    let roll_off = dice.within(0.5..2.0);
    let mut period = vec![0.0; PERIOD];
    for harmonic in 1..=dice.one_of(&[3, 6, 10, 16]) {
        let amplitude = dice.within(0.3..1.0) * (harmonic as f32).powf(-roll_off);
        for (index, sample) in period.iter_mut().enumerate() {
            *sample += amplitude * (TAU * (harmonic * index) as f32 / PERIOD as f32).sin();
        }
    }
    period
}

/// Adds to a `note` the `wave` that starts at `amplitude` and keeps the share `sustain` of it from sample to sample.
fn strike(note: &mut [f32], wave: impl Iterator<Item = f32>, mut amplitude: f32, sustain: f32) {
    /// Below this a note is over, before its samples can become slow subnormals.
    const INAUDIBLE: f32 = 1e-4;
    for (sample, value) in note.iter_mut().zip(wave) {
        *sample += amplitude * value;
        amplitude *= sustain;
        if amplitude < INAUDIBLE {
            return;
        }
    }
}

/// A few instruments that play notes of one scale to one beat, and perhaps a drum.
fn music(len: usize, rate: f32, dice: &mut Dice) -> Vec<f32> {
    let mut sum = vec![0.0; len];
    let half_beat = (dice.within(0.15..0.4) * rate) as usize;
    let tonic_hz = dice.within(55.0..110.0);
    for _ in 0..dice.one_of(&[2, 3, 4, 5]) {
        let period = timbre(dice);
        let octave = dice.one_of(&[0.0, 1.0, 1.0, 2.0, 2.0, 3.0]);
        let amplitude = dice.within(0.3..1.0);
        let sustain = (-dice.within(0.0..2.5).powi(2) / rate).exp();
        for note in sum.chunks_mut(half_beat * dice.one_of(&[1, 2, 2, 4])) {
            let hz = tonic_hz * (octave + dice.one_of(&SCALE) / 12.0).exp2();
            // The phase wraps at 2³².
            let step = (hz / rate * u32::MAX as f32) as u32;
            let at = |index: u32| period[(index.wrapping_mul(step) >> (u32::BITS - PERIOD.ilog2())) as usize];
            strike(note, (0..).map(at), amplitude, sustain);
        }
    }
    if dice.chance(0.5) {
        let amplitude = dice.within(0.3..2.0);
        for beat in sum.chunks_mut(half_beat) {
            let sustain = (-dice.within(15.0..60.0) / rate).exp();
            strike(beat, white(dice), amplitude * dice.one_of(&[0.0, 0.3, 1.0]), sustain);
        }
    }
    sum
}

impl Noise {
    /// Anything but music.
    pub fn ambient(dice: &mut Dice) -> Self {
        /// Each corner's power lies within this many decibels of pink's.
        const SPREAD: f32 = 9.0;
        if dice.chance(BABBLE) {
            return Self::Babble;
        }
        Self::Steady(CORNERS.map(|_| 10f32.powf(dice.within(-SPREAD..SPREAD) / 20.0)))
    }

    /// As much of it as there is of `speech`, at any level.
    pub fn samples(&self, speech: &[f32], rate: u32, dice: &mut Dice) -> Vec<f32> {
        match self {
            Self::Steady(amplitudes) => steady(amplitudes, speech.len(), rate as f32, dice),
            Self::Babble => babble(speech, dice),
            Self::Music => music(speech.len(), rate as f32, dice),
        }
    }
}
