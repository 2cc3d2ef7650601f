//! MFCCs against their definition.

use crate::signals::{assert_close, noisy, settings};
use frontend::{Mfcc, MfccOptions, Window};
use primitives::{Matrix, simd::levels};
use std::f64::consts::{PI, TAU};

fn windowed(options: &MfccOptions, x: &[f64]) -> Vec<f64> {
    let sample = |i: usize| {
        let a = TAU * i as f64 / (x.len() - 1) as f64;
        let hann = (a / 2.0).sin().powi(2);
        let weight = match options.window {
            Window::Povey => hann.powf(0.85),
            Window::Hamming => 0.08 + 0.92 * hann,
            Window::Hanning => hann,
            Window::Sine => hann.sqrt(),
            Window::Blackman => hann - 0.16 * a.sin().powi(2),
            Window::Rectangular => 1.0,
        };
        weight * (x[i] - f64::from(options.preemphasis) * x[i.saturating_sub(1)])
    };
    (0..x.len()).map(sample).collect()
}

/// One frame in f64, with a plain DFT.
fn cepstra(options: &MfccOptions, mut x: Vec<f64>) -> Vec<f32> {
    let mean = if options.remove_dc_offset { x.iter().sum::<f64>() / x.len() as f64 } else { 0.0 };
    x.iter_mut().for_each(|x| *x -= mean);
    let (y, size, rate) = (windowed(options, &x), x.len().next_power_of_two(), f64::from(options.sample_rate));
    let circle: Vec<_> = (0..size).map(|i| (TAU * i as f64 / size as f64).sin_cos()).collect();
    let mel = |hertz: f64| 1127.0 * (1.0 + hertz / 700.0).ln();
    let top = f64::from(options.high_freq) + if options.high_freq <= 0.0 { rate / 2.0 } else { 0.0 };
    let (bins, low) = (options.num_mel_bins, mel(options.low_freq.into()));
    let step = (mel(top) - low) / (bins + 1) as f64;
    let mut bands = vec![0.0; bins];
    for k in 0..size / 2 {
        let terms = y.iter().enumerate().map(|(i, y)| (y, circle[i * k % size]));
        let (im, re) = terms.fold((0.0, 0.0), |(im, re), (y, (sin, cos))| (im + y * sin, re + y * cos));
        for (m, band) in bands.iter_mut().enumerate() {
            let rise = (mel(k as f64 * rate / size as f64) - low) / step - m as f64;
            *band += rise.min(2.0 - rise).max(0.0) * (re * re + im * im);
        }
    }
    let log = |energy: f64| energy.max(f32::EPSILON.into()).ln();
    let coefficient = |k: f64| {
        let (q, bins) = (f64::from(options.cepstral_lifter), bins as f64);
        let sum: f64 = bands.iter().enumerate().map(|(m, &e)| log(e) * (PI * k * (m as f64 + 0.5) / bins).cos()).sum();
        sum * (if k == 0.0 { 1.0 } else { 2.0 } / bins).sqrt()
            * if q == 0.0 { 1.0 } else { 1.0 + q / 2.0 * (PI * k / q).sin() }
    };
    let mut out: Vec<f32> = (0..options.num_ceps).map(|k| coefficient(k as f64) as f32).collect();
    if options.use_energy {
        let energy: f64 = if options.raw_energy { x } else { y }.iter().map(|x| x * x).sum();
        out[0] = log(energy.max(options.energy_floor.into())) as f32;
    }
    out
}

fn reference(options: &MfccOptions, samples: &[f32]) -> Matrix<f32> {
    let [length, shift, n] = [options.window_samples(), options.shift_samples(), samples.len()].map(|n| n as isize);
    let starts: Vec<isize> = match options.snip_edges {
        true => (0..=n - length).step_by(shift as usize).collect(),
        false => (0..(n + shift / 2) / shift).map(|t| t * shift + shift / 2 - length / 2).collect(),
    };
    let sample = |mut i: isize| {
        while !(0..n).contains(&i) {
            i = if i < 0 { -1 - i } else { 2 * n - 1 - i };
        }
        f64::from(samples[i as usize])
    };
    let values = starts.iter().flat_map(|&start| cepstra(options, (start..start + length).map(sample).collect()));
    Matrix::new(starts.len(), options.num_ceps, values.collect()).unwrap()
}

#[test]
fn every_instruction_set_matches_the_definition() {
    for options in settings() {
        let (length, shift) = (options.window_samples(), options.shift_samples());
        for count in [0, 1, shift / 2 + 1, length - 1, length, 17 * shift, 34 * shift + shift / 2] {
            let samples = noisy(count);
            let expected = reference(&options, &samples);
            for (name, level) in levels() {
                let found = Mfcc::new(&options).unwrap().with_level(level).compute(&samples);
                assert_close(&found, &expected, 1e-3, (name, count, &options));
            }
        }
    }
}

#[test]
fn a_click_is_loudest_in_the_frame_centred_on_it() {
    for snip_edges in [true, false] {
        let options = MfccOptions { snip_edges, ..Default::default() };
        let mut samples = vec![0.0; 4000];
        samples[(options.frame_centre(9) * 16000.0) as usize] = 1e4;
        let features = Mfcc::new(&options).unwrap().compute(&samples);
        assert!((features[(8, 0)] - features[(10, 0)]).abs() < 0.5 && features[(9, 0)] > features[(8, 0)] + 10.0);
    }
}

#[test]
fn dither_is_repeatable_white_noise_of_the_stated_size() {
    let options = MfccOptions { dither: 3.0, preemphasis: 0.0, ..MfccOptions::kaldi() };
    let features = Mfcc::new(&options).unwrap().compute(&[0.0; 80_000]);
    assert_eq!(features, Mfcc::new(&options).unwrap().compute(&[0.0; 80_000]));
    assert_ne!(features.row(0), features.row(16));
    let mean = |features: &Matrix<f32>, d: usize| features.iter_rows().map(|row| row[d]).sum::<f32>() / 498.0;
    assert!((mean(&features, 0) - (9.0f32 * 399.0).ln()).abs() < 0.02);

    let mut rng = <rand::rngs::Xoshiro256PlusPlus as rand::SeedableRng>::seed_from_u64(1);
    let white: Vec<f32> = (0..80_000).map(|_| rand::RngExt::random_range(&mut rng, -5.0..5.0)).collect();
    let white = Mfcc::new(&MfccOptions { dither: 0.0, ..options }).unwrap().compute(&white);
    assert!((1..13).all(|d| (mean(&features, d) - mean(&white, d)).abs() < 1.5));
}

#[test]
fn digital_silence_becomes_a_variety_of_the_quietest_frames() {
    let floored = MfccOptions { dither: 1e-4, energy_floor: 1.0, snip_edges: false, ..MfccOptions::kaldi() };
    for options in [MfccOptions::default(), MfccOptions { dither: 1.0, ..Default::default() }, floored] {
        let (mfcc, mut samples) = (Mfcc::new(&options).unwrap(), noisy(32_000));
        assert_eq!(mfcc.fill_digital_silence(&mut mfcc.compute(&samples)).len(), 0);
        assert_eq!(mfcc.fill_digital_silence(&mut mfcc.compute(&[0.0; 4000])).len(), 0);

        samples[8000..12_800].fill(0.0);
        let before = mfcc.compute(&samples);
        let mut after = before.clone();
        assert_eq!(mfcc.fill_digital_silence(&mut after).len(), 30);
        let real: Vec<&[f32]> = (0..50)
            .chain(80..200)
            .inspect(|&t| assert_eq!(after.row(t), before.row(t)))
            .map(|t| before.row(t))
            .collect();
        for t in 50..80 {
            assert!(real.contains(&after.row(t)) && real.iter().filter(|row| row[0] < after[(t, 0)]).count() < 10);
        }
        assert!((50..79).filter(|&t| after.row(t) != after.row(t + 1)).count() > 20);
    }
}

#[test]
fn conf_files_round_trip_however_they_are_typed() {
    for options in settings() {
        assert_eq!(MfccOptions::from_conf(&options.to_conf()).unwrap(), options);
    }
    let typed =
        "\u{feff}# WSJ\r\n\r\n --Use_Energy = FALSE  # only this\r\n--sample-frequency=8000.0\r--allow-downsample";
    let expected = MfccOptions { use_energy: false, sample_rate: 8000, ..MfccOptions::kaldi() };
    assert_eq!(MfccOptions::from_conf(typed).unwrap(), expected);
}

#[test]
fn bad_options_are_explained() {
    let confs = ["dither=0", "\n--colour=red", "--dither=x", "--dither=nan", "--htk-compat", "--snip-edges=no"];
    let ranges =
        ["--num-ceps=24", "--high-freq=9000", "--frame-shift=0", "--num-mel-bins=300", "--sample-frequency=16"];
    let explain = |conf: &&str| MfccOptions::from_conf(conf).and_then(|options| Mfcc::new(&options)).unwrap_err();
    insta::assert_snapshot!(confs.iter().chain(&ranges).map(|conf| format!("{}\n", explain(conf))).collect::<String>());
}

#[test]
fn a_conf_may_choose_a_channel_and_be_typed_in_many_ways() {
    use frontend::MfccConf;
    let expected = MfccOptions { dither: 0.0, high_freq: -200.0, ..MfccOptions::kaldi() };
    for text in [
        "--dither=0\n--channel=1\n--high-freq=-200\n",
        "--dither=0 --channel=1\t--high-freq=-200 # --num-ceps=9",
        "\u{feff}# stereo\r\n\r\n--Dither = \"0\" \r\n--channel=1\r--high_freq=-200",
    ] {
        let conf = MfccConf::parse(text).unwrap();
        assert_eq!((&conf.options, conf.channel), (&expected, Some(1)), "{text}");
        assert!(MfccOptions::from_conf(text).is_err(), "the channel is not dropped in silence");
    }
    assert_eq!(MfccConf::parse("--channel=-1").unwrap().channel, None);
    assert!(MfccConf::parse("--channel=-2").is_err());
}

#[test]
fn the_floor_fills_holes_in_the_spectrum_and_leaves_noise_and_zeros_alone() {
    let plain = Mfcc::new(&MfccOptions::default()).unwrap();
    let floored = plain.clone().with_spectral_floor();
    let noise = |at: usize| primitives::hash::fraction(at as u64) as f32 - 0.5;
    let mut samples: Vec<_> = (0..400_000).map(|at| 3_000.0 * noise(at)).collect();
    samples[8_000..16_000].fill(0.0);
    assert_eq!(
        floored.compute(&samples).view().slice_rows(110..2_500),
        plain.compute(&samples).view().slice_rows(110..2_500)
    );
    assert_eq!(floored.compute(&samples).row(75), plain.compute(&samples).row(75));

    // A tone, under noise that is far too faint to hear and comes and goes as a codec's does.
    let residue = |at: usize| if (at / 1_600).is_multiple_of(2) { 0.5 * noise(at) } else { 0.0 };
    let tone = |at: usize| 10_000.0 * (std::f32::consts::TAU * (at % 16) as f32 / 16.0).sin();
    let samples: Vec<_> = (0..16_000).map(|at| tone(at) + residue(at)).collect();
    let swing = |mfcc: &Mfcc| {
        let features = mfcc.compute(&samples);
        (features[(45, 0)] - features[(55, 0)]).abs()
    };
    assert!(swing(&plain) > 5.0 && swing(&floored) < 0.1, "{} {}", swing(&plain), swing(&floored));
}
