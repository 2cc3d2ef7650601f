//! Discrete probability distributions: checking, estimating, drawing and printing them.

use crate::HmmError;
use crate::error::expect_size;
use rand::{Rng, RngExt};

/// How far from 1 a sum may be. It lets a person write a third as 0.33.
const SUM_TOLERANCE: f64 = 0.0101;
/// A total count below this is rounding error, and estimates nothing.
const NO_COUNT: f64 = 1e-9;
/// The least estimate of an event that was possible. The recursions round tiny posteriors to zero,
/// and an estimate of zero would make unseen data impossible for good.
pub const MIN_ESTIMATE: f64 = 1e-30;
/// Far above any useful pseudo-count, and far enough below overflow that sums of them are finite.
const MAX_PSEUDO_COUNT: f64 = 1e100;
/// A sum this close to 1 is as exact as rounding lets it be.
const EXACT_SUM: f64 = 1e-10;

/// Checks that `values` are probabilities whose sum is within 0.01 of 1, and removes the rounding from that sum.
/// A distribution that is already exact keeps its bits. `what` names it, in the plural, for the error.
pub fn validate(values: &mut [f64], what: impl Fn() -> String) -> Result<(), HmmError> {
    let refuse = |problem| Err(HmmError::Distribution { what: what(), problem });
    if let Some(value) = values.iter().find(|value| !(0.0..=1.0 + SUM_TOLERANCE).contains(*value)) {
        return refuse(format!("include {value}, which is not between 0 and 1"));
    }
    let sum = values.iter().fold(0.0, |sum, value| sum + value);
    if (sum - 1.0).abs() > SUM_TOLERANCE {
        return refuse(format!("sum to {sum:.4}, not 1"));
    }
    if (sum - 1.0).abs() > EXACT_SUM {
        for value in values.iter_mut() {
            *value /= sum;
        }
    }
    Ok(())
}

pub fn check_pseudo_count(count: f64) -> Result<f64, HmmError> {
    if (0.0..=MAX_PSEUDO_COUNT).contains(&count) {
        Ok(count)
    } else {
        Err(HmmError::Option("a pseudo-count must be 0 or more"))
    }
}

/// Checks that there are no prior counts, or one for each of `len` events.
pub fn check_prior_counts(what: &'static str, counts: &[f64], len: usize) -> Result<(), HmmError> {
    if !counts.iter().all(|count| count.abs() <= MAX_PSEUDO_COUNT) {
        return Err(HmmError::Option("a prior count must be a finite number"));
    }
    if counts.is_empty() { Ok(()) } else { expect_size(what, len, counts.len()) }
}

/// Adds prior counts, if there are any. A negative one takes a count no lower than 0.
pub fn add_prior_counts(counts: &mut [f64], prior: &[f64]) {
    for (count, prior) in counts.iter_mut().zip(prior) {
        *count = (*count + prior).max(0.0);
    }
}

/// Raises each value to its floor, and scales the others down. Of the distributions that keep to the floors, that
/// is the likeliest for the counts that gave `values`. The floors must sum to 1 at most.
pub fn raise_to_floors(values: &mut [f64], floors: &[f64]) {
    while values.iter().zip(floors).any(|(value, floor)| value < floor) {
        let pairs = || values.iter().zip(floors);
        let held: f64 = pairs().filter(|(value, floor)| value <= floor).map(|(_, floor)| floor).sum();
        let free: f64 = pairs().filter(|(value, floor)| value > floor).map(|(value, _)| value).sum();
        for (value, &floor) in values.iter_mut().zip(floors) {
            *value = if *value <= floor { floor } else { *value * (1.0 - held) / free };
        }
    }
}

/// Replaces `values` by their estimate from `counts`. Zeros stay zero, and nothing else becomes zero.
pub fn reestimate(values: &mut [f64], counts: &[f64], pseudo_count: f64) {
    let possible = values.iter().zip(counts).filter(|(value, _)| **value > 0.0);
    let total: f64 = possible.map(|(_, count)| count + pseudo_count).sum();
    if total > NO_COUNT {
        for (value, count) in values.iter_mut().zip(counts).filter(|(value, _)| **value > 0.0) {
            *value = ((count + pseudo_count) / total).max(value.min(MIN_ESTIMATE));
        }
    }
}

/// The values that [`reestimate`] is free to choose.
pub fn free_parameters(values: &[f64]) -> usize {
    values.iter().filter(|&&value| value > 0.0).count() - 1
}

/// Draws an index with these probabilities.
///
/// # Panics
/// If none is above 0.
pub fn draw(values: &[f64], rng: &mut dyn Rng) -> usize {
    let mut left: f64 = rng.random();
    let drawn = values.iter().position(|value| {
        left -= value;
        left < 0.0
    });
    drawn.or_else(|| values.iter().rposition(|&value| value > 0.0)).expect("a distribution has some mass")
}

/// Multiplies each value by a random exponential and renormalises: from equal values, a flat Dirichlet draw.
pub fn perturb(values: &mut [f64], rng: &mut dyn Rng) {
    for value in values.iter_mut() {
        *value *= -rng.random_range(f64::EPSILON..1.0 - f64::EPSILON).ln();
    }
    let sum: f64 = values.iter().sum();
    for value in values.iter_mut() {
        *value /= sum;
    }
}

/// Four decimals each; a structural zero is a dot.
pub fn rounded(values: &[f64]) -> String {
    let cells = values.iter().map(|&value| if value > 0.0 { format!("{value:.4}") } else { format!("{:>6}", ".") });
    cells.collect::<Vec<_>>().join(" ")
}

/// ln Σ eˣ, which is −∞ for no terms.
pub fn log_sum(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = terms.clone().fold(f64::NEG_INFINITY, f64::max);
    if top == f64::NEG_INFINITY { top } else { top + terms.map(|term| (term - top).exp()).sum::<f64>().ln() }
}
