//! This crate's side of `bench/gmm.py`: times EM on frames from a file, and prints the result as JSON.
//!
//! `em_timing FRAMES START.json STEPS`, where FRAMES holds little-endian `f32` rows and START.json a mixture.

use gmm::{FitOptions, Matrix, Mixture};
use std::error::Error;
use std::time::Instant;

/// The last result, and the least time of three runs or as many as fit in a fifth of a second.
fn timed<T>(run: impl Fn() -> T) -> (T, f64) {
    let (start, mut best, mut runs) = (Instant::now(), f64::INFINITY, 0);
    loop {
        let (before, result) = (Instant::now(), run());
        (best, runs) = (best.min(before.elapsed().as_secs_f64()), runs + 1);
        if runs >= 3 && start.elapsed().as_secs_f64() > 0.2 {
            return (result, best);
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [frames, start, steps] = arguments.as_slice() else {
        return Err("usage: em_timing FRAMES START.json STEPS".into());
    };
    let start: Mixture = serde_json::from_slice(&std::fs::read(start)?)?;
    let cells: Vec<_> = std::fs::read(frames)?.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
    let frames = Matrix::new(cells.len() / start.dim(), start.dim(), cells)?;

    let options = FitOptions { max_iterations: steps.parse()?, tolerance: 0.0, ..FitOptions::default() };
    let (fit, seconds) = timed(|| start.refine(&frames, &options));
    let (fit, head) = (fit?, frames.view().slice_rows(0..frames.rows().min(200)));
    let (posteriors, densities) = (fit.model.posteriors(head)?, fit.model.log_densities(head)?);
    println!(
        "{}",
        serde_json::json!({ "seconds": seconds, "fit": fit, "posteriors": posteriors, "densities": densities })
    );
    Ok(())
}
