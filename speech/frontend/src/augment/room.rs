//! Reverberation: the direct sound, and a tail of noise that decays exponentially.

use super::noise::white;
use super::{Dice, power};
use realfft::RealFftPlanner;
use std::cell::RefCell;

/// The first reflection comes this many seconds after the direct sound.
const FIRST_REFLECTION: f32 = 0.004;

thread_local! {
    /// It keeps its plans, which cost more to make than to run.
    pub(super) static PLANNER: RefCell<RealFftPlanner<f32>> = RefCell::new(RealFftPlanner::new());
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Room {
    /// The seconds in which the tail falls by 60 dB.
    decay_time: f32,
    /// The tail's energy over the direct sound's.
    wetness: f32,
    /// The pole of a low-pass filter on the tail: walls absorb high frequencies.
    dullness: f32,
    seed: u64,
}

impl Room {
    /// From a furnished room with the microphone near, to a hall with it some metres off.
    pub fn new(dice: &mut Dice) -> Self {
        Self {
            decay_time: dice.within(0.2..0.9),
            wetness: 10f32.powf(dice.within(-9.0..5.0) / 10.0),
            dullness: dice.within(0.0..0.5),
            seed: dice.0,
        }
    }

    fn impulse_response(&self, rate: f32) -> Vec<f32> {
        let len = (self.decay_time * rate) as usize;
        let sustain = 1e-3f32.powf(1.0 / len as f32);
        let (mut envelope, mut state) = (1.0, 0.0);
        let decayed = |noise: f32| {
            envelope *= sustain;
            state = self.dullness * state + noise;
            envelope * state
        };
        let tail: Vec<_> = white(&mut Dice::new(self.seed)).take(len).map(decayed).collect();
        let gain = (self.wetness / (power(&tail) * len as f32)).sqrt();
        let mut response = vec![0.0; (FIRST_REFLECTION * rate) as usize];
        response[0] = 1.0;
        response.extend(tail.iter().map(|sample| gain * sample));
        response
    }

    /// Convolves `samples` with the room's response, by overlap-add. What rings past their end is dropped.
    pub fn apply(&self, samples: &mut [f32], rate: u32) {
        const FITS: &str = "the buffers have the plan's lengths";
        let response = self.impulse_response(rate as f32);
        let size = (3 * response.len()).next_power_of_two();
        let (forward, inverse) =
            PLANNER.with_borrow_mut(|planner| (planner.plan_fft_forward(size), planner.plan_fft_inverse(size)));
        let spectrum_of = |piece: &[f32]| {
            let (mut padded, mut spectrum) = (piece.to_vec(), forward.make_output_vec());
            padded.resize(size, 0.0);
            forward.process(&mut padded, &mut spectrum).expect(FITS);
            spectrum
        };
        let transfer = spectrum_of(&response);
        let (mut wet, mut ringing) = (vec![0.0; size], Vec::new());
        for piece in samples.chunks_mut(size - response.len()) {
            let mut spectrum = spectrum_of(piece);
            spectrum.iter_mut().zip(&transfer).for_each(|(bin, gain)| *bin *= gain / size as f32);
            inverse.process(&mut spectrum, &mut wet).expect(FITS);
            wet.iter_mut().zip(&ringing).for_each(|(sample, earlier)| *sample += earlier);
            piece.copy_from_slice(&wet[..piece.len()]);
            ringing = wet[piece.len()..].to_vec();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_add_is_the_convolution_sum() {
        let (rate, room) = (1_000, Room::new(&mut Dice::new(1)));
        let response = room.impulse_response(rate as f32);
        let dry: Vec<_> = white(&mut Dice::new(2)).take(9_000).collect();
        let mut wet = dry.clone();
        room.apply(&mut wet, rate);
        for (at, sample) in wet.iter().enumerate().step_by(7) {
            let sum: f32 = response.iter().zip(dry[..=at].iter().rev()).map(|(gain, input)| gain * input).sum();
            assert!((sample - sum).abs() < 1e-4, "{at}: {sample} against {sum}");
        }
    }
}
