//! Copies of speech as it would have sounded elsewhere: in noise or music, in a room, through a telephone or a codec,
//! and faster or slower. Everything is synthesised, so that no other recordings are needed.
//!
//! Only the speed moves anything in time. A sound at t seconds is at t / [`Condition::speed`] in the copy.

mod channel;
mod noise;
mod room;

use crate::{AudioError, resample};
use channel::Channel;
use noise::Noise;
use primitives::hash::fraction;
use room::Room;
use std::ops::Range;

/// In tenths of the original's.
const SPEEDS: [u32; 3] = [9, 10, 11];
/// Decibels from the speech down to a noise that is the copy's main trait, and to one that only goes with another.
const LOUD_NOISE: Range<f32> = 2.0..17.0;
const FAINT_NOISE: Range<f32> = 12.0..30.0;
/// The share of copies that have a second trait.
const SECOND_TRAIT: f32 = 0.3;

/// What sets a copy apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Hiss, rumble or babble.
    Noise,
    /// Chords, melodies and drums.
    Music,
    /// Reverberation.
    Room,
    /// The band from about 300 to 3,400 Hz, in µ-law.
    Telephone,
    /// A transform codec at a low rate, with holes in its spectrum.
    Codec,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 5] = [Self::Noise, Self::Music, Self::Room, Self::Telephone, Self::Codec];
}

/// Random numbers that are the same in every run.
struct Dice(u64);

impl Dice {
    fn new(seed: u64) -> Self {
        Self(primitives::hash::scramble(seed))
    }

    fn within(&mut self, range: Range<f32>) -> f32 {
        self.0 = self.0.wrapping_add(1);
        range.start + (range.end - range.start) * fraction(self.0) as f32
    }

    fn chance(&mut self, probability: f32) -> bool {
        self.within(0.0..1.0) < probability
    }

    fn below(&mut self, count: usize) -> usize {
        (self.within(0.0..count as f32) as usize).min(count - 1)
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

fn power(samples: &[f32]) -> f32 {
    (samples.iter().map(|&sample| f64::from(sample * sample)).sum::<f64>() / samples.len().max(1) as f64) as f32
}

/// One place and one way of recording, which several utterances of a speaker can share.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    speed_tenths: u32,
    room: Option<Room>,
    /// With its decibels below the speech.
    noise: Option<(Noise, f32)>,
    channel: Option<Channel>,
}

impl Condition {
    /// A piece whose length is a multiple of this many frames has whole frames at every speed.
    pub const WHOLE_FRAMES: usize = 99;

    /// One of a `kind`, with its details chosen by `seed`.
    pub fn new(kind: Kind, seed: u64) -> Self {
        let dice = &mut Dice::new(seed);
        let mut condition = Self { speed_tenths: dice.one_of(&SPEEDS), room: None, noise: None, channel: None };
        match kind {
            Kind::Noise => condition.noise = Some((Noise::ambient(dice), dice.within(LOUD_NOISE))),
            Kind::Music => condition.noise = Some((Noise::Music, dice.within(LOUD_NOISE))),
            Kind::Room => condition.room = Some(Room::new(dice)),
            Kind::Telephone => condition.channel = Some(Channel::telephone(dice)),
            Kind::Codec => condition.channel = Some(Channel::codec(dice)),
        }
        if dice.chance(SECOND_TRAIT) {
            match condition.noise {
                Some(_) => condition.room = Some(Room::new(dice)),
                None => condition.noise = Some((Noise::ambient(dice), dice.within(FAINT_NOISE))),
            }
        }
        condition
    }

    /// How many times as fast as the original the copy is.
    pub fn speed(&self) -> f64 {
        f64::from(self.speed_tenths) / 10.0
    }

    /// The copy of some seconds of `samples` at `rate`. Each `seed` gives another stretch of the noise.
    pub fn apply(&self, samples: &[f32], rate: u32, seed: u64) -> Result<Vec<f32>, AudioError> {
        let mut copy = resample(samples, rate * self.speed_tenths / 10, rate)?;
        if copy.is_empty() {
            return Ok(copy);
        }
        if let Some(room) = &self.room {
            room.apply(&mut copy, rate);
        }
        if let Some((noise, decibels)) = &self.noise {
            let noise = noise.samples(&copy, rate, &mut Dice::new(seed));
            let gain = (power(&copy) / power(&noise).max(f32::EPSILON) / 10f32.powf(decibels / 10.0)).sqrt();
            copy.iter_mut().zip(noise).for_each(|(sample, noise)| *sample += gain * noise);
        }
        match &self.channel {
            Some(channel) => channel.apply(copy, rate),
            None => Ok(copy),
        }
    }
}
