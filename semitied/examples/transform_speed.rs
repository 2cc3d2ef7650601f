//! Times each estimator on made-up data of the size that speech training gives it.
//! `RAYON_NUM_THREADS` sets the threads.

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use semitied::gmm::DiagGmm;
use semitied::{FmllrOptions, FmllrStats, LdaStats, Matrix, Moments, StcOptions, TransformError, estimate_transform};
use std::time::Instant;

const DIM: usize = 40;
const FRAMES: usize = 100_000;
const CLASSES: usize = 2500;

fn main() -> Result<(), TransformError> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut random = |rows, cols| Matrix::from_fn(rows, cols, |_, _| rng.random_range(-1.0..1.0f32));

    let (spliced, labels) = (random(FRAMES, 117), (0..FRAMES).map(|t| (t / 8 % CLASSES) as u32).collect::<Vec<_>>());
    let (mut lda, start) = (LdaStats::new(CLASSES, 117), Instant::now());
    lda.add(spliced.view(), &labels, &vec![1.0; FRAMES])?;
    println!("LDA statistics, 117 dimensions: {:.2?} a frame", start.elapsed() / FRAMES as u32);

    let (frames, means) = (random(FRAMES, DIM).map(|x| 2.0 * x + 0.2), random(8, DIM));
    let gmm = DiagGmm::new(&[0.125; 8], means.view(), random(8, DIM).map(f32::exp).view())?;
    let (mut fmllr, start) = (FmllrStats::new(DIM), Instant::now());
    frames.iter_rows().for_each(|frame| fmllr.add(&gmm, frame, 1.0));
    println!("fMLLR statistics, {DIM} dimensions, 8 components: {:.2?} a frame", start.elapsed() / FRAMES as u32);
    let start = Instant::now();
    let sweeps: usize = (0..20).map(|_| fmllr.estimate(&FmllrOptions::default()).iterations).sum();
    println!("fMLLR transform: {:.2?}, {} sweeps", start.elapsed() / 20, sweeps / 20);

    let mixing = random(DIM, DIM);
    let component = |_| {
        let (mut moments, sizes) = (Moments::full(DIM), random(1, DIM).map(|x| (0.5 * x).exp()));
        for noise in random(100, DIM).iter_rows() {
            let source = |j: usize| noise[j] * sizes[(0, j)];
            let value = |i: usize| source(i) + 0.1 * (0..DIM).map(|j| mixing[(i, j)] * source(j)).sum::<f32>();
            moments.add(&std::array::from_fn::<_, DIM, _>(value), 1.0);
        }
        moments
    };
    let components: Vec<_> = (0..CLASSES).map(component).collect();
    let start = Instant::now();
    let stc = estimate_transform(&components.iter().collect::<Vec<_>>(), &StcOptions::default())?;
    println!(
        "MLLT, {CLASSES} components: {:.2?}, {} iterations; {}",
        start.elapsed(),
        stc.history.len() - 1,
        stc.summary()
    );
    Ok(())
}
