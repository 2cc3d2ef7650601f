//! Interpolated modified Kneser-Ney smoothing (Chen and Goodman, 1998).
//!
//! P(w | h) = (a(hw) − D(a(hw))) / Σₓ a(hx) + γ(h)·P(w | h′), where h′ is h without its oldest word, and γ(h) is the share that
//! the discounts D set free. Below the unigrams all words but `<s>` are equally likely. The *adjusted count* a is the number of
//! occurrences for the longest n-grams and those that start a sentence, and the number of distinct predecessors for the others.
//!
//! Each order has three discounts, for counts of 1, 2 and more. With nₖ n-grams of count k, and Y = n₁ / (n₁ + 2n₂), they
//! are Dₖ = k − (k + 1)·Y·nₖ₊₁/nₖ.
//!
//! An n-gram that is pruned gives all its count to γ, and to its suffix, which now has to predict those occurrences. Lower
//! orders that were fitted only to what the longer n-grams leave over would be poor in their place.

use crate::counts::NGram;
use crate::text::START;

/// Where there is too little text to estimate discounts: half of each count.
const FALLBACK_DISCOUNTS: [f64; 3] = [0.5, 1.0, 1.5];

/// The estimates for the n-grams of one order.
pub(crate) struct Estimates {
    /// P(w | h), by n-gram.
    pub probabilities: Vec<f32>,
    /// γ(h), by n-gram of the order below. The unigrams have one.
    pub backoffs: Vec<f32>,
}

/// By order and n-gram.
fn adjusted_counts(orders: &[Vec<NGram>], kept: &[Vec<bool>]) -> Vec<Vec<u32>> {
    let mut adjusted = vec![Vec::new(); orders.len()];
    for (order, ngrams) in orders.iter().enumerate().rev() {
        let mut counts = vec![0; ngrams.len()];
        if let Some(longer) = orders.get(order + 1) {
            for ((ngram, &is_kept), &count) in longer.iter().zip(&kept[order + 1]).zip(&adjusted[order + 1]) {
                counts[ngram.suffix as usize] += if is_kept { 1 } else { count };
            }
        }
        for (count, ngram) in counts.iter_mut().zip(ngrams) {
            if *count == 0 && ngram.word != START {
                *count = ngram.count;
            }
        }
        adjusted[order] = counts;
    }
    adjusted
}

/// For counts of 0, 1, 2 and more.
fn discounts(counts: &[u32]) -> [f64; 4] {
    let mut n = [0.0; 6];
    counts.iter().for_each(|&count| n[count.min(5) as usize] += 1.0);
    let y = n[1] / (n[1] + 2.0 * n[2]);
    let estimated = [1, 2, 3].map(|k| k as f64 - (k + 1) as f64 * y * n[k + 1] / n[k]);
    // Where some nₖ is 0, a discount is NaN or all of its count.
    let is_sound = estimated.iter().zip(1..).all(|(&discount, k)| discount > 0.0 && discount < f64::from(k));
    let [one, two, more] = if is_sound { estimated } else { FALLBACK_DISCOUNTS };
    [0.0, one, two, more]
}

/// The estimates of each order, in a model that has only the n-grams that are `kept`. Their histories and suffixes are too.
pub(crate) fn smooth(orders: &[Vec<NGram>], kept: &[Vec<bool>]) -> Vec<Estimates> {
    let uniform = [1.0 / (orders[0].len() - 1) as f32];
    let mut estimates = Vec::<Estimates>::new();
    for ((ngrams, kept), counts) in orders.iter().zip(kept).zip(adjusted_counts(orders, kept)) {
        let discounts = discounts(&counts);
        let own_count = |index: usize| {
            if kept[index] { f64::from(counts[index]) - discounts[counts[index].min(3) as usize] } else { 0.0 }
        };
        let shorter = estimates.last().map_or(&uniform[..], |shorter| &shorter.probabilities);
        let mut probabilities = Vec::with_capacity(ngrams.len());
        let mut backoffs = vec![1.0; shorter.len()];
        for siblings in ngrams.chunk_by(|a, b| a.history == b.history) {
            let indices = probabilities.len()..probabilities.len() + siblings.len();
            let total: f64 = counts[indices.clone()].iter().copied().map(f64::from).sum();
            let backoff = 1.0 - indices.clone().map(own_count).sum::<f64>() / total;
            backoffs[siblings[0].history as usize] = backoff as f32;
            probabilities.extend(siblings.iter().zip(indices).map(|(ngram, index)| {
                (own_count(index) / total + backoff * f64::from(shorter[ngram.suffix as usize])) as f32
            }));
        }
        estimates.push(Estimates { probabilities, backoffs });
    }
    estimates
}
