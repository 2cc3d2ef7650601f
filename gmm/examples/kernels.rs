//! Prints the speed of the scoring and accumulation kernels at speech sizes, on one thread, beside that of a large
//! `f32` matrix product, which is about all that the CPU can do.
//!
//! A diagonal Gaussian costs 4D operations a frame to score and as many to accumulate; a full one, D(D + 3) each.
//! Exponentials and reductions take time but are not counted. Sums skip posteriors that are zero, so where few are
//! active, as in real speech, their rate can exceed that of the matrix product.

use gmm::blocks::{LANES, Lane, pack_all};
use gmm::{DiagGmm, DiagStats, FullGmm, FullStats, GmmError, Matrix, MleOptions, Scratch, reestimate};
use primitives::linalg::{Factor, add_product_f32};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use std::hint::black_box;
use std::time::{Duration, Instant};

/// The fastest of twenty runs, or as many as fit in a tenth of a second.
fn seconds(mut run: impl FnMut()) -> f64 {
    let (start, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 20 || start.elapsed() < Duration::from_millis(100) {
        let before = Instant::now();
        run();
        (best, runs) = (best.min(before.elapsed()), runs + 1);
    }
    best.as_secs_f64()
}

fn main() -> Result<(), GmmError> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut random = |rows, cols, low: f32, high: f32| Matrix::from_fn(rows, cols, |_, _| rng.random_range(low..high));

    let (square, mut product) = (random(384, 384, -1.0, 1.0), vec![0.0; 384 * 384]);
    let factor = Factor::Plain(square.view());
    let peak = 2.0 * 384f64.powi(3) / seconds(|| add_product_f32(&mut product, factor, factor)) / 1e9;
    println!("{}: matrix product {peak:.1} GFLOP/s\n", primitives::simd::level_name());
    println!("covariance dim components frames active |  GFLOP/s: score    sums    both | ns: one frame  update");

    let overlapping =
        [(40, 1, 1024), (39, 4, 1024), (40, 8, 64), (40, 8, 1024), (40, 64, 1024)].map(|size| (size, 0.3));
    let like_speech = [(40, 8, 128), (39, 15, 1024), (40, 16, 1024), (40, 64, 1024)].map(|size| (size, 1.3));
    for ((dim, components, count), reach) in overlapping.into_iter().chain(like_speech) {
        let (means, variances) = (random(components, dim, -reach, reach), random(components, dim, 0.8, 1.2));
        let diag = DiagGmm::new(&vec![1.0 / components as f32; components], means.view(), variances.view())?;
        let (noise, sources) = (random(count, dim, -1.7, 1.7), random(count, 1, 0.0, components as f32));
        let frames =
            Matrix::from_fn(count, dim, |t, d| means[(sources[(t, 0)] as usize % components, d)] + noise[(t, d)]);
        let (blocks, weights) = (pack_all(frames.view()), vec![Lane::splat(1.0); count / LANES]);
        let (mut posteriors, mut scratch, mut one) = (Vec::new(), Scratch::default(), vec![0.0; components]);
        diag.component_posteriors(&blocks, &weights, &mut posteriors);
        let active =
            100 * posteriors.iter().flat_map(|lane| lane.0).filter(|&p| p > 0.0).count() / (components * count);
        let row = |kind: &str, operations: usize, [score, sums, both]: [f64; 3]| {
            let rate = |seconds: f64| (operations * components * count) as f64 / seconds / 1e9;
            let (score, sums, both) = (rate(score), rate(sums), 2.0 * rate(both));
            print!("{kind:<10} {dim:3} {components:10} {count:6} {active:5}% | {score:15.1} {sums:7.1} {both:7.1} |");
        };

        let mut stats = DiagStats::new(&diag);
        let score = seconds(|| blocks.chunks(dim).for_each(|block| _ = black_box(diag.score_block(block))));
        let sums = seconds(|| stats.add(&blocks, &posteriors, &mut scratch));
        row("diagonal", 4 * dim, [score, sums, seconds(|| stats.accumulate(&diag, &blocks, &weights, &mut scratch))]);
        let frame = seconds(|| frames.iter_rows().for_each(|frame| _ = black_box(diag.posteriors(frame, &mut one))));
        let options = MleOptions { variance_smoothing: 10.0, ..MleOptions::default() };
        let update = seconds(|| _ = black_box(reestimate(&diag, &stats, &options)));
        println!(" {:13.0} {:7.0}", frame * 1e9 / count as f64, update * 1e9);

        if components == 8 {
            let (full, mut stats) = (FullGmm::from_diag(&diag), FullStats::around(diag.means()));
            let score = seconds(|| blocks.chunks(dim).for_each(|block| _ = black_box(full.score_block(block))));
            let sums = seconds(|| stats.add(&blocks, &posteriors, &mut scratch));
            let both = seconds(|| stats.accumulate(&full, &blocks, &weights, &mut scratch));
            row("full", dim * (dim + 3), [score, sums, both]);
            println!();
        }
    }
    Ok(())
}
