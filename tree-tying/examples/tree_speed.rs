//! Times question finding and growing on made-up triphone statistics of the size of a large speech corpus.
//!
//! Arguments: the numbers of items (150000) and leaves (2500). `RAYON_NUM_THREADS` sets the threads.

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use std::time::Instant;
use tree_tying::{ContextStats, GrowOptions, Merge, Moments, PhoneId, Root, cluster_phones, grow};

const DIM: usize = 40;
const PHONES: u32 = 42;
/// Each phone has a variant for each place in a word.
const VARIANTS: u32 = 4;

fn statistics(items: usize) -> Result<ContextStats, tree_tying::TreeError> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let sounds: Vec<[f64; DIM]> =
        (0..3 * PHONES).map(|_| std::array::from_fn(|_| rng.random_range(-1.0..1.0))).collect();
    let mut stats = ContextStats::new(3, 1, DIM, false)?;
    while stats.len() < items {
        let (context, class) = ([(); 3].map(|()| rng.random_range(0..PHONES * VARIANTS)), rng.random_range(0..3));
        let [left, centre, right] = context.map(|phone| &sounds[(phone / VARIANTS * 3 + class) as usize]);
        let mut moments = Moments::diagonal(DIM);
        for _ in 0..2 {
            let value = |d: usize| centre[d] + 0.4 * (left[d] + right[d]) + rng.random_range(-1.0..1.0);
            moments.add(&std::array::from_fn::<_, DIM, _>(value), 5.0);
        }
        stats.insert(&context.map(|phone| PhoneId(phone + 1)), class, moments)?;
    }
    Ok(stats)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let argument = |index, default| std::env::args().nth(index).map_or(Ok(default), |text| text.parse());
    let stats = statistics(argument(1, 150_000)?.min(5_000_000))?;
    let sets: Vec<Vec<_>> = (0..PHONES).map(|p| (1..=VARIANTS).map(|v| PhoneId(p * VARIANTS + v)).collect()).collect();
    let start = Instant::now();
    let mut questions = cluster_phones(&stats, &sets, &[0.01])?;
    println!("{} items, {} questions: {:.3?}", stats.len(), questions.len(), start.elapsed());
    questions.extend((0..VARIANTS as usize).map(|variant| sets.iter().map(|set| set[variant]).collect()));

    let options = GrowOptions {
        max_leaves: argument(2, 2500)?,
        min_gain: 0.0,
        variance_floor: vec![0.01],
        merge: Merge::BelowSmallestSplit,
        ..GrowOptions::default()
    };
    for (name, groups) in [("a root for each phone", sets.clone()), ("one root", vec![sets.concat()])] {
        let roots: Vec<_> = groups.into_iter().map(|phones| Root { shared: true, ..Root::new(phones, 3) }).collect();
        let start = Instant::now();
        let grown = grow(&stats, &roots, &questions, &options)?;
        println!("\n{name}: {:.3?}\n{}", start.elapsed(), grown.summary());
    }
    Ok(())
}
