//! From a text to its model.

use crate::counts::{self, NGram};
use crate::kneser_ney::{Estimates, smooth};
use crate::pruning::{self, Limits};
use crate::text::START;
use crate::{Error, Text};
use io_formats::arpa::{Arpa, LOG10_ZERO, NGrams};

/// Longer n-grams cost memory in proportion, and even models of phones gain nothing from them.
const MAX_ORDER: usize = 10;

/// What model to make. By default nothing is pruned.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// The most words in an n-gram, from 1 to 10. Default 3.
    pub order: usize,
    /// The most n-grams to keep in all, the unigrams among them.
    pub max_ngrams: Option<usize>,
    /// An n-gram is dropped if the model's perplexity would rise by less than this share without it.
    pub prune: Option<f64>,
    /// Bigrams and longer n-grams that occur fewer times are dropped.
    pub min_count: Option<u32>,
    /// Only so many words are kept, the commonest. The others are `<unk>`.
    pub max_words: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self { order: 3, max_ngrams: None, prune: None, min_count: None, max_words: None }
    }
}

impl Options {
    /// Fails if a value is out of range.
    pub fn check(&self) -> Result<(), Error> {
        let fault = if !(1..=MAX_ORDER).contains(&self.order) {
            format!("the order must be from 1 to {MAX_ORDER}")
        } else if self.prune.is_some_and(|share| !(0.0..1.0).contains(&share)) {
            "the threshold of pruning is a small share of the perplexity, such as 1e-7, and not a count".into()
        } else if self.max_words == Some(0) {
            "at least one word must be kept".into()
        } else {
            return Ok(());
        };
        Err(Error::Options(fault))
    }

    /// `None` if nothing is to be pruned.
    fn limits(&self, unigrams: usize) -> Result<Option<Limits>, Error> {
        let Some(most) = self.max_ngrams.unwrap_or(usize::MAX).checked_sub(unigrams) else {
            return Err(Error::Options(format!(
                "the words alone are {unigrams} n-grams; allow more, or keep fewer words"
            )));
        };
        let prunes = self.max_ngrams.is_some() || self.prune.is_some() || self.min_count.is_some();
        Ok(prunes.then(|| Limits {
            least_loss: self.prune.map(f64::ln_1p),
            least_count: self.min_count.unwrap_or(0),
            most,
        }))
    }
}

/// The n-grams of `order`, from 0, that are `kept`.
fn ngrams(orders: &[Vec<NGram>], estimates: &[Estimates], order: usize, kept: &[bool]) -> NGrams {
    let mut ngrams = NGrams::default();
    for index in (0..kept.len()).filter(|&index| kept[index]) {
        let first = ngrams.words.len();
        let mut prefix = index;
        for shorter in orders[..=order].iter().rev() {
            ngrams.words.push(shorter[prefix].word);
            prefix = shorter[prefix].history as usize;
        }
        ngrams.words[first..].reverse();
        let is_start = orders[order][index].word == START;
        ngrams.log10_probs.push(if is_start { LOG10_ZERO } else { estimates[order].probabilities[index].log10() });
        ngrams.log10_backoffs.push(estimates.get(order + 1).map_or(0.0, |longer| longer.backoffs[index].log10()));
    }
    ngrams
}

/// An interpolated modified Kneser-Ney model of `text`, in back-off form. Its n-grams are sorted, and it has the history and the
/// suffix of each. Its order is lower than was asked if no n-gram is left of the highest.
pub fn estimate(text: &Text, options: &Options) -> Result<Arpa, Error> {
    options.check()?;
    let limited = options.max_words.map(|most| text.with_commonest(most)).transpose()?;
    let text = limited.as_ref().unwrap_or(text);
    let limits = options.limits(text.words.len())?;
    let orders = counts::count(text, options.order);
    let mut kept: Vec<_> = orders.iter().map(|ngrams| vec![true; ngrams.len()]).collect();
    if let Some(limits) = limits {
        kept = pruning::choose(&orders, &smooth(&orders, &kept), &limits);
    }
    let estimates = smooth(&orders, &kept);
    let used = kept.iter().take_while(|kept| kept.contains(&true)).enumerate();
    Ok(Arpa {
        words: text.words.clone(),
        orders: used.map(|(order, kept)| ngrams(&orders, &estimates, order, kept)).collect(),
    })
}
