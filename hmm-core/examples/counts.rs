//! Counts with a rate that switches between hidden regimes: an emission model of one's own, seeded restarts,
//! choosing the number of states by BIC, and a forecast.

use hmm_core::rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use hmm_core::{Chain, Density, FitOptions, Hmm, HmmError, PerState, Sequences, best_of};

#[derive(Clone)]
struct Poisson {
    rate: f64,
}

impl Density for Poisson {
    type Value = u32;

    fn num_parameters(&self) -> usize {
        1
    }

    fn summary(&self) -> String {
        format!("rate {:.1}", self.rate)
    }

    fn log_density(&self, count: &[u32]) -> f64 {
        (1..=count[0]).map(|k| (self.rate / f64::from(k)).ln()).sum::<f64>() - self.rate
    }

    fn add(&self, count: &[u32], weight: f64, sums: &mut [f64]) {
        sums[0] += weight * f64::from(count[0]);
    }

    fn reestimate(&self, weight: f64, sums: &[f64]) -> Self {
        Self { rate: sums[0] / weight }
    }
}

fn main() -> Result<(), HmmError> {
    // Made-up yearly counts: spells of 25 quiet years at 4 events a year, and of 25 busy years at 11.
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut events = |rate: f64| (0..1000).filter(|_| rng.random_bool(rate / 1000.0)).count() as u32;
    let counts: Vec<u32> = (0..500).map(|year| events([4.0, 11.0][year / 25 % 2])).collect();
    let years = Sequences::of_values(&counts);

    let mut fits = Vec::new();
    for states in 1..=4 {
        let fit = best_of(3, 0, |rng| {
            let rates = (0..states).map(|_| Poisson { rate: rng.random_range(1.0..15.0) }).collect();
            Hmm::new(Chain::ergodic(states)?, PerState(rates))?.fit(&years, &FitOptions::default())
        })?;
        println!("{states} states: BIC {:.1}", fit.bic());
        fits.push(fit);
    }
    let best = fits.iter().min_by(|a, b| a.bic().total_cmp(&b.bic())).expect("four models were fitted");
    print!("{}{}", best.summary(), best.model.summary());

    let mut filter = best.model.filter();
    for count in &counts {
        filter.push(&[*count])?;
    }
    let forecast: f64 = filter.predict().iter().zip(&best.model.emission().0).map(|(p, state)| p * state.rate).sum();
    println!("expected next year: {forecast:.1} events");
    Ok(())
}
