//! Whole recordings in every container and codec, at their own rate and resampled.
#![no_main]

use frontend::{AudioSource, Span};

/// A few bytes can stand for hours of silence.
const FIRST_SECONDS: Span = Span { end: Some(2.0), ..Span::WHOLE };

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = AudioSource::bytes(bytes);
    let Ok(info) = frontend::probe(&source) else { return };
    let rate = if bytes.len().is_multiple_of(2) { info.rate } else { 16_000 };
    if let Ok(samples) = frontend::read_samples(&source, FIRST_SECONDS, rate) {
        assert!(samples.iter().all(|sample| sample.is_finite()));
    }
});
