//! Guesses pronunciations, with a model learnt from a lexicon.
//!
//! This is a joint-sequence model. Each entry is cut into *graphones*, one for each letter, which pair it with the
//! phones that it stands for: `b:B o:AA x:K+S e:IH s:Z`. An n-gram model of the graphones then scores every way of
//! reading a new word, and a beam search finds the best.
//!
//! Not every lexicon can teach this: its words may be code names, or too few. So a small model is first tried on
//! entries that it has not seen, and if it gets half their phones wrong nothing is ever guessed.

mod counting;
mod graphones;
mod ngram;
mod search;
mod tables;
#[cfg(test)]
mod tests;

pub use tables::Tables;

use graphones::{Entry, Graphones, MAX_LETTERS};
use ngram::Ngram;
use primitives::Edits;
use rayon::prelude::*;
use search::search;
use std::hash::BuildHasher;

/// The trial learns from at most this many entries, which takes a few milliseconds.
const MAX_TRIAL_ENTRIES: usize = 2000;
/// It holds out one entry in this many to be judged on,
const HELD_OUT_ONE_IN: usize = 5;
/// and no more than this, which is enough to tell a regular spelling from code names.
const MAX_TRIAL_WORDS: usize = 100;
/// A trial on fewer words than this could pass by luck.
const MIN_TRIAL_WORDS: usize = 10;

/// A model of how spelling sounds.
///
/// ```
/// use senone_text::g2p::G2p;
///
/// // A language in which each of five letters is one phone.
/// let phones: Vec<[u32; 3]> = (1..125).map(|n| [n % 5, n / 5 % 5, n / 25]).collect();
/// let spell = |phones: &[u32; 3]| phones.iter().map(|&phone| ['a', 'i', 'k', 'm', 't'][phone as usize]).collect();
/// let words: Vec<String> = phones.iter().map(spell).collect();
/// let entries: Vec<(&str, &[u32])> = words.iter().zip(&phones).map(|(word, phones)| (&word[..], &phones[..])).collect();
///
/// let g2p = G2p::train(&entries);
/// assert_eq!(g2p.guess("kitami"), Some(vec![2, 1, 4, 0, 3, 1]));
/// assert_eq!(g2p.guess("zat"), None);
/// ```
#[derive(Clone, Debug, Default)]
pub struct G2p {
    model: Option<(Graphones, Ngram)>,
}

impl G2p {
    /// Learns from pairs of a spelling and its phones, which may be any numbers. A word may come more than once.
    ///
    /// Runs on rayon's pool, and gives the same model on any number of threads.
    pub fn train<'a>(entries: &[(&'a str, &'a [u32])]) -> Self {
        let usable = |entry: &Entry| !entry.phones.is_empty() && (1..=MAX_LETTERS).contains(&entry.num_letters());
        // Shuffled, so that any run of entries is a fair sample; by spelling, so that a word's variants stay together.
        let with_hash = |entry: Entry<'a>| (rustc_hash::FxBuildHasher.hash_one(entry.word), entry);
        let entries = entries.iter().map(|&(word, phones)| Entry { word, phones });
        let mut hashed: Vec<_> = entries.filter(usable).map(with_hash).collect();
        hashed.par_sort_unstable();
        let entries: Vec<Entry> = hashed.into_iter().map(|(_, entry)| entry).collect();

        let graphones = Graphones::learn(&entries);
        if !passes_trial(&graphones, &entries) {
            return Self::default();
        }
        let ngram = Ngram::count(&graphones.segment_all(&entries));
        Self { model: Some((graphones, ngram)) }
    }

    /// Whether the lexicon showed that spelling tells how a word sounds. If not, every guess is `None`.
    pub fn is_usable(&self) -> bool {
        self.model.is_some()
    }

    /// The likeliest phones of `word`, never none at all. `None` if it has a letter that the lexicon did not teach.
    pub fn guess(&self, word: &str) -> Option<Vec<u32>> {
        self.model.as_ref().and_then(|(graphones, ngram)| search(graphones, ngram, word))
    }

    /// What it has learnt. The tables are empty unless it [is usable](Self::is_usable).
    pub fn to_tables(&self) -> Tables {
        let Some((graphones, ngram)) = &self.model else { return Tables::default() };
        Tables { graphones: graphones.to_list(), ..ngram.to_tables() }
    }

    /// The model that gave `tables`. `None` if they do not fit together.
    pub fn from_tables(tables: Tables) -> Option<Self> {
        if tables == Tables::default() {
            return Some(Self::default());
        }
        let is_sorted = tables.graphones.is_sorted_by_key(|(letter, ..)| letter);
        let graphones = Graphones::from_list(tables.graphones.iter().cloned());
        Some(Self { model: Some((graphones, Ngram::from_tables(tables).filter(|_| is_sorted)?)) })
    }
}

/// Whether a model of some of the shuffled `entries` gets most phones of the others right.
fn passes_trial(graphones: &Graphones, entries: &[Entry]) -> bool {
    let mut split = (entries.len() / HELD_OUT_ONE_IN).min(MAX_TRIAL_WORDS);
    // A word's variants must not lie on both sides.
    while split > 0 && split < entries.len() && entries[split].word == entries[split - 1].word {
        split += 1;
    }
    let (held_out, rest) = entries.split_at(split);
    let ngram = Ngram::count(&graphones.segment_all(&rest[..rest.len().min(MAX_TRIAL_ENTRIES)]));
    let mut words = 0;
    let mut phones = 0;
    let mut errors = 0;
    for entry in held_out {
        if let Some(guess) = search(graphones, &ngram, entry.word) {
            words += 1;
            phones += entry.phones.len();
            errors += Edits::between(entry.phones, &guess).total();
        }
    }
    words >= MIN_TRIAL_WORDS && 2 * errors < phones
}
