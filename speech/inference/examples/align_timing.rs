//! Times a warm `Aligner::align`, for comparison with the same call through Python.
//!
//! `align_timing MODEL AUDIO TEXT RUNS` prints the least seconds that a call took.

use frontend::{AudioSource, Span};
use senone_inference::{Aligner, Model};
use std::time::{Duration, Instant};

const RATE: u32 = 16_000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [model, audio, text, runs] = &arguments[..] else { return Err("expected MODEL AUDIO TEXT RUNS".into()) };
    let aligner = Aligner::new(&Model::load(model.as_ref())?);
    let samples = frontend::read_samples(&AudioSource::path(audio), Span::WHOLE, RATE)?;
    let samples: Vec<_> = samples.into_iter().map(|sample| sample as i16).collect();
    let mut least = Duration::MAX;
    for _ in 0..runs.parse()? {
        let start = Instant::now();
        std::hint::black_box(aligner.align(&samples, RATE, text)?);
        least = least.min(start.elapsed());
    }
    println!("{}", least.as_secs_f64());
    Ok(())
}
