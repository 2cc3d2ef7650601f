//! Encoders use a part of the format, so these streams are made at random, to have all of it.

use super::{LINES, Mp3, SUBBANDS, TASK_FRAMES, is_mpeg_1};
use crate::audio::FULL_SCALE;
use crate::audio::resample::Resampler;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

const RATES: [u32; 9] = [44_100, 48_000, 32_000, 22_050, 24_000, 16_000, 11_025, 12_000, 8_000];
/// The block types in an order that the standard allows, and in which each falls in both granules of a frame.
const BLOCK_TYPES: [usize; 7] = [0, 0, 1, 2, 2, 3, 0];

#[derive(Clone, Copy, Debug)]
struct Kind {
    rate: u32,
    channels: usize,
    intensity: bool,
    mixed: bool,
}

/// A frame at the highest bit rate. Its main data is noise, which is a valid code in any table.
fn frame(Kind { rate, channels, intensity, mixed }: Kind, number: usize, rng: &mut Xoshiro256PlusPlus) -> Vec<u8> {
    let mut bits = Vec::new();
    let mut put = |width: usize, value: usize| bits.extend((0..width).rev().map(|at| value >> at & 1 == 1));
    let mut below = |end: usize| rng.random_range(0..end);
    let index = RATES.iter().position(|&other| other == rate).unwrap();
    let is_mpeg_1 = is_mpeg_1(rate);
    let lacks_checksum = below(2);
    let mode = if channels == 1 { 3 } else { 1 };
    let header =
        [0x7ff, [3, 2, 0][index / 3], 1, lacks_checksum, 14, index % 3, 0, mode, below(2), intensity.into(), 0];
    [11, 2, 2, 1, 4, 2, 2, 2, 1, 1, 4].into_iter().zip(header).for_each(|(width, value)| put(width, value));
    put(16 * (1 - lacks_checksum), 0);
    put(if is_mpeg_1 { 9 } else { 8 }, if number == 0 { 0 } else { below(20) });
    put(if is_mpeg_1 { 7 - 2 * channels } else { channels }, 0);
    let granules = if is_mpeg_1 { 2 } else { 1 };
    let block_types: Vec<_> = BLOCK_TYPES.into_iter().cycle().skip(number * granules).take(granules).collect();
    if is_mpeg_1 {
        put(4 * channels, if block_types.contains(&2) { 0 } else { below(256) });
    }
    for block_type in block_types {
        for channel in 0..channels {
            let is_narrow = intensity && channel == 1;
            put(12, if is_narrow { 200 + below(200) } else { 1100 + below(600) });
            put(9, if is_narrow { 0 } else { below(60) });
            put(8, 140 + below(10));
            // From 500 on the oracle sets `preflag`, which the standard does not for intensity positions.
            put(if is_mpeg_1 { 4 } else { 9 }, below(if is_narrow { 500 } else { 512 }));
            put(1, usize::from(block_type > 0));
            if block_type > 0 {
                put(2, block_type);
                put(1, usize::from(mixed));
            }
            for _ in 0..if block_type > 0 { 2 } else { 3 } {
                put(5, below(32));
            }
            put(if block_type > 0 { 9 } else { 7 }, below(512));
            put(if is_mpeg_1 { 3 } else { 2 }, below(8));
        }
    }
    let mut bytes: Vec<u8> =
        bits.chunks(8).map(|bits| bits.iter().fold(0, |byte, &bit| byte << 1 | u8::from(bit))).collect();
    bytes.resize_with((if is_mpeg_1 { 144 * 320_000 } else { 72 * 160_000 } / rate) as usize, || rng.random());
    bytes
}

fn stream(kind: Kind, frames: usize) -> Vec<Vec<u8>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(kind.rate.into());
    (0..frames).map(|index| frame(kind, index, &mut rng)).collect()
}

fn decode(mut mp3: Mp3, frames: &[Vec<u8>], at_once: usize) -> Vec<f32> {
    let mut all = Vec::new();
    let mut samples = Vec::new();
    for batch in frames.chunks(at_once) {
        for frame in batch {
            mp3.push(frame).unwrap();
        }
        mp3.decode(&mut samples);
        all.extend(&samples);
    }
    assert_eq!(mp3.broken_frames, 0);
    all
}

fn by_minimp3(frames: &[Vec<u8>]) -> Vec<f32> {
    let mut decoder = nanomp3_core::Decoder::new();
    let mut all = Vec::new();
    let mut samples = [0.0f32; nanomp3_core::MAX_SAMPLES_PER_FRAME];
    for frame in frames {
        let found = decoder.decode(frame, &mut samples).1.unwrap();
        let count = found.samples_produced * usize::from(found.channels.num());
        all.extend(samples[..count].iter().map(|sample| sample * FULL_SCALE));
    }
    all
}

/// The greatest energy of the difference in a granule, over that granule's own.
fn distortion(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    let share = |(found, expected): (&[f32], &[f32])| {
        let error: f32 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
        error / expected.iter().map(|sample| sample * sample).sum::<f32>()
    };
    found.chunks(LINES).zip(expected.chunks(LINES)).map(share).max_by(f32::total_cmp).unwrap()
}

#[test]
fn every_kind_of_frame_sounds_as_in_another_decoder() {
    for rate in RATES {
        for (channels, intensity, mixed) in [(1, false, false), (2, false, false), (2, true, false), (2, false, true)] {
            // No two decoders agree on mixed blocks at 8 kHz, which no standard defines.
            let kind = Kind { rate, channels, intensity, mixed: mixed && rate > 8_000 };
            let frames = stream(kind, 40);
            let distortion = distortion(&decode(Mp3::new(rate, channels), &frames, 7), &by_minimp3(&frames));
            assert!(distortion < 1e-9, "{kind:?}: {distortion}");
        }
    }
}

#[test]
fn batches_and_tasks_change_no_bit() {
    for rate in [44_100, 16_000] {
        let frames = stream(Kind { rate, channels: 2, intensity: false, mixed: true }, 3 * TASK_FRAMES + 1);
        let one_by_one = decode(Mp3::new(rate, 2), &frames, 1);
        for at_once in [TASK_FRAMES + 1, frames.len()] {
            assert!(decode(Mp3::new(rate, 2), &frames, at_once) == one_by_one);
        }
    }
}

#[test]
fn the_subbands_that_are_left_out_would_not_outlast_resampling() {
    for (from, to) in [(44_100, 16_000), (48_000, 16_000), (32_000, 16_000), (22_050, 16_000), (44_100, 8_000)] {
        let frames = stream(Kind { rate: from, channels: 1, intensity: false, mixed: true }, 40);
        let mut limited = Mp3::new(from, 1);
        limited.limit_to(to);
        assert!(limited.subbands < SUBBANDS);
        // The abrupt end has all frequencies.
        let [found, expected] = [limited, Mp3::new(from, 1)]
            .map(|mp3| Resampler::new(from, to).process(&decode(mp3, &frames, 40), false).to_vec());
        assert!(distortion(&found, &expected) < 1e-5, "{from} to {to}: {}", distortion(&found, &expected));
    }
}
