//! Computes the MFCCs, and any pitch, of the audio files named on standard input, one a line, on one thread.
//!
//! `find corpus -name '*.wav' | cargo run --release --example mfcc -- [mfcc.conf [pitch.conf]]`

use frontend::{AudioSource, Mfcc, MfccOptions, PitchOptions, Span};
use std::time::Instant;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global()?;
    let options = match std::env::args().nth(1) {
        Some(conf) => MfccOptions::from_conf(&std::fs::read_to_string(conf)?)?,
        None => MfccOptions::default(),
    };
    let start = Instant::now();
    let mut mfcc = Mfcc::new(&options)?;
    if let Some(conf) = std::env::args().nth(2) {
        mfcc = mfcc.with_pitch(&PitchOptions::default().with_conf(&std::fs::read_to_string(conf)?)?)?;
    }
    let (mut frames, mut duration, mut sum) = (0, 0.0, 0.0);
    for path in std::io::stdin().lines() {
        let path = path?;
        match mfcc.of_audio(&AudioSource::path(&path), &[Span::WHOLE]) {
            Ok(audio) => {
                frames += audio.features[0].rows();
                duration += audio.duration;
                sum += audio.features[0].iter_rows().map(|frame| f64::from(frame[0])).sum::<f64>();
            }
            Err(error) => eprintln!("{path}: {error}"),
        }
    }
    let (seconds, mean_c0) = (start.elapsed().as_secs_f64(), sum / frames.max(1) as f64);
    println!(r#"{{"frames": {frames}, "duration": {duration:.4}, "mean_c0": {mean_c0:.4}, "seconds": {seconds:.4}}}"#);
    Ok(())
}
