//! The pitch tracker, against signals whose pitch is known.

use crate::signals::{assert_close, true_f0, voice, wav};
use frontend::{Mfcc, MfccOptions, Pitch, PitchFrame, PitchOptions, Span};
use primitives::simd::levels;

fn usual(rate: u32) -> Pitch {
    Pitch::new(&PitchOptions::default(), rate).unwrap()
}

/// Checks the frames that are well inside a syllable or a pause of [`voice`], and returns how many are voiced.
#[track_caller]
fn check_track(track: &[PitchFrame], first_frame: usize) -> usize {
    let mut voiced = 0;
    for (t, frame) in (first_frame..).zip(track) {
        let centre = 0.01 * t as f64 + 0.016;
        match [-0.04, 0.0, 0.04].map(|offset| true_f0(centre + offset)) {
            [Some(_), Some(f0), Some(_)] => {
                assert!((f64::from(frame.f0) / f0 - 1.0).abs() < 0.03, "frame {t}: {frame:?} for {f0} Hz");
                assert!(frame.voicing_probability() > 0.8, "frame {t}: {frame:?}");
                voiced += 1;
            }
            [None, None, None] => assert!(frame.voicing_probability() < 0.4, "frame {t}: {frame:?}"),
            _ => {}
        }
    }
    voiced
}

#[test]
fn a_gliding_voice_is_followed_at_every_rate_and_level() {
    for rate in [8000, 16_000, 22_050, 44_100] {
        let samples = voice(3.0, rate);
        for (name, level) in levels() {
            let track = usual(rate).with_level(level).track(&samples);
            assert_eq!(track.len(), 298, "{name}");
            assert!(check_track(&track, 0) > 150, "{name}");
        }
    }
}

#[test]
fn the_scale_of_the_samples_does_not_matter() {
    let samples = voice(1.0, 16_000);
    let expected = usual(16_000).track(&samples);
    for scale in [2f32.powi(-30), 2f32.powi(18)] {
        let scaled: Vec<_> = samples.iter().map(|sample| sample * scale).collect();
        assert_eq!(usual(16_000).track(&scaled), expected);
    }
}

#[test]
fn silence_an_offset_and_a_few_samples_give_finite_features() {
    let click = [vec![0.0; 4000], vec![4e9], vec![1e-20; 4000]].concat();
    for samples in [vec![], vec![1.0], voice(0.025, 16_000), vec![0.0; 8000], vec![-8.0; 8000], click] {
        for snip_edges in [true, false] {
            let options = MfccOptions { snip_edges, ..MfccOptions::default() };
            let features = Mfcc::new(&options).unwrap().with_pitch(&options.pitch_options()).unwrap().compute(&samples);
            assert_eq!((features.rows(), features.cols()), (options.num_frames(samples.len()), 16));
            assert!(features.as_slice().iter().all(|value| value.is_finite()));
        }
    }
}

#[test]
fn features_follow_their_formulas() {
    let options = PitchOptions {
        normalization_left_context: 3,
        normalization_right_context: 1,
        delta_pitch_noise_stddev: 0.0,
        add_raw_log_pitch: true,
        ..PitchOptions::default()
    };
    let frame = |t: usize| PitchFrame { nccf: (t as f32).cos(), f0: 100.0 + (t * t) as f32 };
    let log = |t: usize| frame(t).f0.ln();
    let features = Pitch::new(&options, 16_000).unwrap().features(&(0..10).map(frame).collect::<Vec<_>>());
    for t in 0..10usize {
        let window = t.saturating_sub(3)..(t + 2).min(10);
        let weight: f32 = window.clone().map(|u| frame(u).voicing_probability()).sum();
        let mean = window.map(|u| frame(u).voicing_probability() * log(u)).sum::<f32>() / weight;
        let rise = |step: usize| step as f32 * (log((t + step).min(9)) - log(t.saturating_sub(step)));
        let voicing = 2.0 * ((1.0001 - frame(t).nccf).powf(0.15) - 1.0);
        let expected = [voicing, 2.0 * (log(t) - mean), rise(1) + rise(2), log(t)];
        assert!(features.row(t).iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4), "frame {t}");
    }
}

/// Thirteen minutes are two batches of sections. The low rate keeps this quick.
#[test]
fn a_long_recording_is_tracked_across_its_sections_however_it_comes() {
    let samples = voice(780.0, 4000);
    let options = MfccOptions { sample_rate: 4000, num_mel_bins: 4, num_ceps: 2, ..MfccOptions::kaldi() };
    let pitch = usual(4000);
    let track = pitch.track(&samples);
    assert!(check_track(&track, 0) > 40_000);

    let plain = Mfcc::new(&options).unwrap();
    let both = plain.clone().with_pitch(pitch.options()).unwrap();
    let streamed = both.of_audio(&wav(&samples, 1, 4000), &[Span::WHOLE]).unwrap().features.remove(0);
    let (cepstra, features) = (plain.compute(&samples), pitch.features(&track));
    assert_eq!(streamed.rows(), cepstra.rows());
    assert!((0..streamed.rows()).all(|t| streamed.row(t) == [cepstra.row(t), features.row(t)].concat()));
}

#[test]
fn each_span_has_the_features_of_its_own_samples() {
    let samples = voice(3.0, 16_000);
    let options = MfccOptions::default();
    let mfcc = Mfcc::new(&options).unwrap().with_pitch(&options.pitch_options()).unwrap();
    let times = [(0.5, 2.0), (1.0, 3.0), (2.0, 2.0)];
    let spans = times.map(|(start, end)| Span { start, end: Some(end), ..Span::WHOLE });
    let found = mfcc.of_audio(&wav(&samples, 1, 16_000), &spans).unwrap().features;
    for (found, (start, end)) in found.iter().zip(times) {
        assert_close(found, &mfcc.compute(&samples[(start * 16e3) as usize..(end * 16e3) as usize]), 0.0, start);
    }
}

#[test]
fn frames_whose_shifts_differ_a_little_are_paired_by_time() {
    // 110 samples at 11.025 kHz are 9.98 ms, so after 100 s the two kinds are 23 frames apart.
    let options = MfccOptions { sample_rate: 11_025, num_mel_bins: 4, num_ceps: 1, ..MfccOptions::kaldi() };
    let raw = PitchOptions { add_raw_log_pitch: true, ..PitchOptions::default() };
    let refusal = Mfcc::new(&options).unwrap().with_pitch(&PitchOptions { frame_shift_ms: 11.0, ..raw.clone() });
    assert!(refusal.unwrap_err().to_string().contains("frame-shift"));
    let mfcc = Mfcc::new(&options).unwrap().with_pitch(&raw).unwrap();
    let features = mfcc.compute(&voice(100.0, 11_025));
    let t = features.rows() - 60;
    let expected = true_f0(options.frame_centre(t)).unwrap();
    assert!((f64::from(features[(t, 4)].exp()) / expected - 1.0).abs() < 0.03);
}

#[test]
fn options_are_read_as_they_are_written_and_bad_ones_are_explained() {
    for options in crate::signals::pitch_settings().into_iter().map(|(_, options)| options) {
        let read = PitchOptions::default().with_conf(&options.tracker_conf()).unwrap();
        assert_eq!(read.with_conf(&options.postprocess_conf()).unwrap(), options);
    }
    let build = |text| Pitch::new(&PitchOptions::default().with_conf(text)?, 16_000);
    assert!(build("--sample-frequency=8000 # as in most recipes\n--delay=0").is_ok());
    for (text, problem) in [
        ("\n--frames-per-chunk=10", "line 2: `--frames-per-chunk=10` is not supported"),
        ("--num-ceps=13", "is not an option"),
        ("--min-f0=500", "min-f0 is 500, but must be from 10 to 400"),
        ("--resample-frequency=3999 --lowpass-cutoff=100 --lowpass-filter-width=20", "number of weights"),
        ("--delta-pitch=0", "delta-pitch is 0"),
        ("--penalty-factor=nan", "penalty-factor is NaN"),
        ("--add-pov-feature=false --add-normalized-log-pitch=false --add-delta-pitch=false", "number of pitch"),
    ] {
        let message = build(text).unwrap_err().to_string();
        assert!(message.contains(problem), "{message}");
    }
}
