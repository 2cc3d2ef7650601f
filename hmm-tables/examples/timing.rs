//! Times training and Viterbi decoding through the API, with the data already in memory. `bench/hmm.py` runs it.
//!
//!     timing DATA MODEL.json ITERATIONS

use hmm_tables::{Dataset, FitOptions, Model, ReadOptions, Recipe, Result, Start};
use std::time::Instant;

/// The best of at least three runs, in seconds.
fn best_time<T>(mut run: impl FnMut() -> Result<T>) -> Result<f64> {
    let mut times = Vec::new();
    while times.len() < 3 || times.iter().sum::<f64>() < 0.1 {
        let start = Instant::now();
        run()?;
        times.push(start.elapsed().as_secs_f64());
    }
    Ok(times.into_iter().fold(f64::INFINITY, f64::min))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, data, model, iterations] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: timing DATA MODEL.json ITERATIONS".into());
    };
    let model = Model::load(model.as_ref())?;
    let data = Dataset::read(data.as_ref(), &model.read_options(ReadOptions::default()))?;
    let training = FitOptions { max_iterations: iterations.parse()?, tolerance: 0.0, ..FitOptions::default() };
    let (start, recipe) = (Start::From(model.clone().into()), Recipe { training, ..Recipe::default() });
    let fit = best_time(|| Model::fit(&data, &start, &recipe, &mut || ()))?;
    let viterbi = best_time(|| model.viterbi(&data))?;
    println!("{}", serde_json::json!({ "fit": fit, "viterbi": viterbi }));
    Ok(())
}
