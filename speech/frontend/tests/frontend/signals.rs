//! Signals, files and settings that the tests share.

use frontend::{AudioSource, MfccOptions, PitchOptions, Window};
use primitives::Matrix;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use std::f64::consts::{PI, TAU};

/// 0.4 s from 200 to 2200 Hz, fading in and out. It never repeats, so any shift in time shows.
pub fn sweep(rate: u32) -> Vec<f32> {
    let sample = |t: f64| 8192.0 * (TAU * (200.0 * t + 2500.0 * t * t)).sin() * (PI * t / 0.4).sin();
    (0..(0.4 * f64::from(rate)).round() as u32).map(|i| sample(f64::from(i) / f64::from(rate)) as f32).collect()
}

/// Whole-number samples: a tone and an offset in noise whose level swells.
pub fn noisy(length: usize) -> Vec<f32> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(7);
    let level = |i: f32| 1050.0 + 1000.0 * (i / 900.0).sin();
    let mut sample = |i: f32| 300.0 + level(i) * (rng.random_range(-1.0..1.0) + 3.0 * (0.11 * i).sin());
    (0..length).map(|i| sample(i as f32).round()).collect()
}

/// The pitch of [`voice`] at some time: it glides between 100 and 200 Hz, and pauses for the last 0.3 s of each second.
pub fn true_f0(seconds: f64) -> Option<f64> {
    (0.0..0.7).contains(&seconds.fract()).then(|| 150.0 + 50.0 * (2.3 * seconds).sin())
}

/// Whole-number samples: three harmonics of [`true_f0`] in faint noise.
pub fn voice(seconds: f64, rate: u32) -> Vec<f32> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    let mut phase = 0.0;
    let sample = |index: u32| {
        let mut sum = rng.random_range(-100.0..100.0);
        if let Some(f0) = true_f0(f64::from(index) / f64::from(rate)) {
            phase = (phase + TAU * f0 / f64::from(rate)) % TAU;
            sum += [1.0, 2.0, 3.0].map(|harmonic| 4000.0 / harmonic * (harmonic * phase).sin()).iter().sum::<f64>();
        }
        sum.round() as f32
    };
    (0..(seconds * f64::from(rate)) as u32).map(sample).collect()
}

pub fn wav_bytes(tag: u16, bits: u16, channels: u16, rate: u32, data: &[u8]) -> Vec<u8> {
    let frame = channels * bits / 8;
    let size = |extra: usize| ((data.len() + extra) as u32).to_le_bytes();
    let [tag, channels, frame_bytes, bits] = [tag, channels, frame, bits].map(u16::to_le_bytes);
    let [rate, speed] = [rate, rate * u32::from(frame)].map(u32::to_le_bytes);
    let format = [&tag[..], &channels, &rate, &speed, &frame_bytes, &bits].concat();
    [b"RIFF", &size(36)[..], b"WAVEfmt \x10\0\0\0", &format, b"data", &size(0), data].concat()
}

pub fn pcm16(samples: &[f32]) -> Vec<u8> {
    samples.iter().flat_map(|&sample| (sample.round() as i16).to_le_bytes()).collect()
}

pub fn wav(samples: &[f32], channels: u16, rate: u32) -> AudioSource {
    AudioSource::bytes(wav_bytes(1, 16, channels, rate, &pcm16(samples)))
}

/// Between them these change every option.
pub fn settings() -> Vec<MfccOptions> {
    let base = || MfccOptions { dither: 0.0, ..MfccOptions::kaldi() };
    vec![
        base(),
        MfccOptions::default(),
        MfccOptions { high_freq: 7800.0, snip_edges: false, energy_floor: 1e9, ..base() },
        MfccOptions { sample_rate: 8000, raw_energy: false, window: Window::Hamming, high_freq: -200.0, ..base() },
        MfccOptions { sample_rate: 22050, snip_edges: false, window: Window::Hanning, low_freq: 64.0, ..base() },
        MfccOptions { sample_rate: 44100, num_mel_bins: 40, num_ceps: 40, window: Window::Blackman, ..base() },
        MfccOptions { frame_length_ms: 32.0, frame_shift_ms: 2.5, window: Window::Sine, preemphasis: 0.0, ..base() },
        MfccOptions { remove_dc_offset: false, window: Window::Rectangular, cepstral_lifter: 0.0, ..base() },
        MfccOptions { frame_length_ms: 8.0, frame_shift_ms: 30.0, num_mel_bins: 13, snip_edges: false, ..base() },
    ]
}

/// Sample rates, and settings that between them change every option but the noise, which is Kaldi's own.
pub fn pitch_settings() -> Vec<(u32, PitchOptions)> {
    let texts = [
        (16_000, ""),
        (16_000, "--snip-edges=false --max-f0=800 --add-delta-pitch=false"),
        (16_000, "--snip-edges=false --frame-length=20 --add-raw-log-pitch --pov-scale=3 --pov-offset=0.5"),
        (8000, "--min-f0=80 --max-f0=500 --soft-min-f0=30 --penalty-factor=0.5 --delta-pitch=0.01 --pitch-scale=1"),
        (22_050, "--nccf-ballast=100 --lowpass-cutoff=700 --lowpass-filter-width=3 --add-pov-feature=false"),
        (44_100, "--resample-frequency=3000 --upsample-filter-width=3 --delta-window=4 --delta-pitch-scale=5"),
        (16_000, "--frame-shift=7.5 --frame-length=12 --normalization-left-context=20 --normalization-right-context=5"),
        (11_025, "--add-normalized-log-pitch=false --snip-edges=false"),
    ];
    let base = PitchOptions { delta_pitch_noise_stddev: 0.0, ..PitchOptions::default() };
    texts.map(|(rate, text)| (rate, base.clone().with_conf(text).unwrap())).into()
}

#[track_caller]
pub fn assert_close(found: &Matrix<f32>, expected: &Matrix<f32>, tolerance: f32, case: impl std::fmt::Debug) {
    assert_eq!((found.rows(), found.cols()), (expected.rows(), expected.cols()), "{case:?}");
    for (place, (a, b)) in found.as_slice().iter().zip(expected.as_slice()).enumerate() {
        assert!((a - b).abs() <= tolerance, "{a} is not {b} in frame {}: {case:?}", place / found.cols());
    }
}

/// The energy of the difference as a share of that of `expected`.
#[track_caller]
pub fn distortion(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    let error: f32 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    error / expected.iter().map(|x| x * x).sum::<f32>()
}
