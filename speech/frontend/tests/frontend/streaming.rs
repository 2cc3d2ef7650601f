//! Spans, channels and resampling; nothing depends on how the audio is cut.

use crate::signals::{distortion, noisy, settings, sweep, wav, wav_bytes};
use frontend::{AudioError, AudioSource, Mfcc, MfccOptions, Span, read_samples};

fn span(start: f64, end: f64) -> Span {
    Span { start, end: Some(end), channel: None }
}

fn exact(samples: &[f32], rate: u32) -> AudioSource {
    let data: Vec<u8> = samples.iter().flat_map(|sample| (sample / 32768.0).to_le_bytes()).collect();
    AudioSource::bytes(wav_bytes(3, 32, 1, rate, &data))
}

#[test]
fn streamed_spans_are_the_features_of_their_samples() {
    for options in settings().into_iter().chain([MfccOptions::kaldi()]) {
        let (mfcc, rate) = (Mfcc::new(&options).unwrap(), options.sample_rate);
        let samples = noisy(5 * rate as usize);
        let times =
            [(0.0, 5.0), (3.1, 4.7), (0.5, 3.3), (1.0, 1.024), (2.0, 1.0), (4.9, 7.0), (6.0, 8.0), (-1.0, 2.048)];
        let found = mfcc.of_audio(&wav(&samples, 1, rate), &times.map(|(start, end)| span(start, end))).unwrap();
        assert_eq!((found.duration, found.rate, found.channels), (5.0, rate, 1));
        for ((start, end), features) in times.into_iter().zip(found.features) {
            let place = |seconds: f64| (seconds.clamp(0.0, 5.0) * f64::from(rate)).round() as usize;
            assert!(features == mfcc.compute(&samples[place(start)..place(end.max(start))]), "{start} {options:?}");
        }
    }
}

#[test]
fn a_long_recording_gives_the_same_bits_on_any_number_of_threads() {
    let (samples, mfcc) = (noisy(8000 * 200), Mfcc::new(&MfccOptions::kaldi()).unwrap().with_spectral_floor());
    let source = wav(&samples, 1, 8000);
    let expected = mfcc.compute(&read_samples(&source, Span::WHOLE, 16000).unwrap());
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert!(pool.install(|| mfcc.of_audio(&source, &[Span::WHOLE])).unwrap().features[0] == expected);
    }
}

#[test]
fn resampling_moves_nothing_in_time() {
    for from in [8000, 11025, 22050, 32000, 44100, 44055, 48000, 96000] {
        for to in [8000, 16000] {
            let found = read_samples(&exact(&sweep(from), from), Span::WHOLE, to).unwrap();
            // A shift of one microsecond would give 7e-5.
            assert!(distortion(&found, &sweep(to)) < 1e-6, "{from} to {to}");
        }
    }
}

#[test]
fn resampling_keeps_the_band_and_lets_no_alias_in() {
    for (hertz, low, high) in [(7700.0, 0.99, 1.01), (8050.0, 0.0, 1e-4), (15000.0, 0.0, 1e-4)] {
        let tone: Vec<f32> =
            (0..44100).map(|i| (std::f64::consts::TAU * hertz * f64::from(i) / 44100.0).sin() as f32).collect();
        let found = read_samples(&exact(&tone, 44100), span(0.25, 0.75), 16000).unwrap();
        let amplitude = (found.iter().map(|x| x * x).sum::<f32>() / 4000.0).sqrt();
        assert!((low..high).contains(&amplitude), "{hertz} Hz: {amplitude}");
    }
}

#[test]
fn seeking_to_a_span_gives_what_reading_up_to_it_does() {
    for rate in [8000, 16000, 44100] {
        let source = wav(&noisy(3 * rate as usize), 1, rate);
        let whole = read_samples(&source, Span::WHOLE, 16000).unwrap();
        for start in (0..49_000).step_by(1237) {
            let found = read_samples(&source, span(start as f64 / 16e3, (start + 2000) as f64 / 16e3), 16000).unwrap();
            assert!(found == whole[start.min(48_000)..(start + 2000).min(48_000)], "{rate} Hz from {start}");
        }
    }
}

#[test]
fn channels_are_picked_or_mixed() {
    let read = |channels, channel| {
        read_samples(&wav(&[1.0, 2.0, 6.0, 4.0, 8.0, 0.0], channels, 8000), Span { channel, ..Span::WHOLE }, 8000)
    };
    assert_eq!(read(2, None).unwrap(), [1.5, 5.0, 4.0]);
    assert_eq!(read(3, None).unwrap(), [3.0, 4.0]);
    assert_eq!(read(2, Some(1)).unwrap(), [2.0, 4.0, 0.0]);
    assert!(matches!(read(2, Some(2)), Err(AudioError::NoSuchChannel { channel: 2, channels: 2 })));

    let (source, mfcc) = (wav(&noisy(88_200), 2, 44100), Mfcc::new(&MfccOptions::default()).unwrap());
    let spans = [Some(1), None, Some(0)].map(|channel| Span { channel, ..span(0.3, 0.9) });
    for (features, span) in mfcc.of_audio(&source, &spans).unwrap().features.into_iter().zip(spans) {
        assert!(features == mfcc.compute(&read_samples(&source, span, 16000).unwrap()));
    }
}

fn interleave(channels: &[&[f32]]) -> Vec<f32> {
    (0..channels[0].len()).flat_map(|time| channels.iter().map(move |channel| channel[time])).collect()
}

#[test]
fn channels_of_opposite_polarity_do_not_cancel() {
    let voice = noisy(8000 * 7);
    let inverted: Vec<f32> = voice.iter().map(|sample| -sample).collect();
    let mix = |channels: &[&[f32]]| {
        read_samples(&wav(&interleave(channels), channels.len() as u16, 8000), Span::WHOLE, 8000).unwrap()
    };
    assert!(mix(&[&voice, &inverted]) == voice);
    assert!(mix(&[&voice, &inverted, &inverted, &voice]) == voice);
    // A jingle that is wired rightly, and then a microphone that is not.
    let edited = [&voice[..16_000], &inverted[16_000..]].concat();
    assert!(mix(&[&voice, &edited]) == voice);

    let other_talker: Vec<f32> = voice.iter().rev().map(|sample| (sample / 3.0).round()).collect();
    let mean: Vec<f32> = voice.iter().zip(&other_talker).map(|(a, b)| (a + b) / 2.0).collect();
    assert!(mix(&[&voice, &other_talker]) == mean);
}

#[test]
fn a_mix_is_the_same_wherever_reading_starts() {
    let left = noisy(22_050 * 7);
    // The polarity changes in the middle of the mixer's blocks.
    let sign = |time: usize| [1.0, -1.0][time / 30_000 % 2];
    let right: Vec<f32> = left.iter().enumerate().map(|(time, sample)| sign(time) * sample).collect();
    let source = wav(&interleave(&[&left, &right]), 2, 22_050);
    for rate in [16_000, 22_050] {
        let whole = read_samples(&source, Span::WHOLE, rate).unwrap();
        let seconds = |sample: usize| sample as f64 / f64::from(rate);
        for start in (0..whole.len() + 9000).step_by(8111) {
            let found = read_samples(&source, span(seconds(start), seconds(start + 3000)), rate).unwrap();
            assert!(found == whole[start.min(whole.len())..(start + 3000).min(whole.len())], "{rate} Hz from {start}");
        }
    }
}
