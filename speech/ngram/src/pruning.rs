//! Choosing the n-grams to keep, by the relative entropy between the model with each and without it (Stolcke, 1998).
//!
//! Without hw, the word gets γ*·p′ in the place of p = P(w | h), where p′ = P(w | h′). The words that h has no n-gram for, which have
//! r of the probability after h′, change with the back-off weight from γ to γ* = (γr + p) / (r + p′). So the loss is
//!
//! P(h)·(p ln(p / γ*p′) + γr ln(γ / γ*)).
//!
//! P(h) is the history's frequency in the text. Kneser-Ney's lower orders, from which it is often taken, are no marginals.

use crate::counts::NGram;
use crate::kneser_ney::Estimates;

/// Which n-grams to keep. Unigrams always are.
pub(crate) struct Limits {
    /// In nats a word.
    pub least_loss: Option<f64>,
    pub least_count: u32,
    /// Of those that are longer than unigrams.
    pub most: usize,
}

/// What the model would lose with each n-gram from the bigrams on: the most of its own loss and those of the n-grams that
/// need it. It is −∞ for one that is too rare.
fn losses(orders: &[Vec<NGram>], estimates: &[Estimates], least_count: u32) -> Vec<Vec<f32>> {
    let num_tokens: f64 = orders[0].iter().map(|unigram| f64::from(unigram.count)).sum();
    let mut losses: Vec<_> = orders.iter().map(|ngrams| vec![f32::NEG_INFINITY; ngrams.len()]).collect();
    for order in (1..orders.len()).rev() {
        let [shorter_losses, own_losses] = losses.get_disjoint_mut([order - 1, order]).expect("they differ");
        let shorter = |ngram: &NGram| f64::from(estimates[order - 1].probabilities[ngram.suffix as usize]);
        let mut own = estimates[order].probabilities.iter().zip(own_losses);
        for siblings in orders[order].chunk_by(|a, b| a.history == b.history) {
            let history = siblings[0].history as usize;
            let frequency = f64::from(orders[order - 1][history].count) / num_tokens;
            let backoff = f64::from(estimates[order].backoffs[history]);
            let rest = (1.0 - siblings.iter().map(shorter).sum::<f64>()).max(0.0);
            for (ngram, (&probability, loss)) in siblings.iter().zip(&mut own).filter(|(it, _)| it.count >= least_count)
            {
                let probability = f64::from(probability);
                let new_backoff = (backoff * rest + probability) / (rest + shorter(ngram));
                let of_word = probability * (probability / (new_backoff * shorter(ngram))).ln();
                let of_others = backoff * rest * (backoff / new_backoff).ln();
                *loss = loss.max((frequency * (of_word + of_others)) as f32);
                for needed in [history, ngram.suffix as usize] {
                    shorter_losses[needed] = shorter_losses[needed].max(*loss);
                }
            }
        }
    }
    losses.split_off(1)
}

/// By order and n-gram, whether to keep it. `estimates` are those of the whole model.
pub(crate) fn choose(orders: &[Vec<NGram>], estimates: &[Estimates], limits: &Limits) -> Vec<Vec<bool>> {
    let losses = losses(orders, estimates, limits.least_count);
    let mut cutoff = limits.least_loss.map_or(f32::NEG_INFINITY, |loss| loss as f32);
    if limits.most < losses.iter().map(Vec::len).sum() {
        cutoff = cutoff.max(*losses.concat().select_nth_unstable_by(limits.most, |a, b| b.total_cmp(a)).1);
    }
    let longer = losses.iter().map(|losses| losses.iter().map(|&loss| loss > cutoff).collect());
    [vec![true; orders[0].len()]].into_iter().chain(longer).collect()
}
