//! Guesses pronunciations, with a model learnt from a lexicon.
//!
//! This is a joint-sequence model. Each entry is cut into *graphones*, one for each letter, which pair it with the
//! phones that it stands for: `b:B o:AA x:K+S e:IH s:Z`. An n-gram model of the graphones then scores every way of
//! reading a new word, and a beam search finds the best.
//!
//! Not every lexicon can teach this: its words may be code names, or too few. So a small model is first tried on
//! entries that it has not seen, and if it gets half their phones wrong nothing is ever guessed.

mod graphones;
mod ngram;
#[cfg(test)]
mod tests;

use graphones::Graphones;
use ngram::Ngram;
use rayon::prelude::*;
use std::hash::BuildHasher;

/// A spelling and its phones.
type Entry<'a> = (&'a str, &'a [u32]);

/// Entries with more letters than this are not learnt from.
const MAX_LETTERS: usize = 40;
/// The trial learns from this many entries at most.
const TRIAL_ENTRIES: usize = 2000;
/// It is judged on at least and at most this many others.
const TRIAL_WORDS: (usize, usize) = (10, 100);
/// Hypotheses kept after each letter, and how much less likely than the best they may be.
const BEAM: (usize, f32) = (16, 1e-4);

/// A model of how spelling sounds.
///
/// ```
/// use speech_graph::g2p::G2p;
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
    pub fn train(entries: &[(&str, &[u32])]) -> Self {
        let usable = |(word, phones): &Entry| !phones.is_empty() && (1..=MAX_LETTERS).contains(&word.chars().count());
        // Shuffled, so that any run of entries is a fair sample; by spelling, so that a word's variants stay together.
        let place = |word: &str| rustc_hash::FxBuildHasher.hash_one(word);
        let mut placed: Vec<_> = entries.iter().copied().filter(usable).map(|entry| (place(entry.0), entry)).collect();
        placed.par_sort_unstable();
        let entries: Vec<Entry> = placed.into_iter().map(|(_, entry)| entry).collect();

        let graphones = Graphones::learn(&entries);
        if !passes_trial(&graphones, &entries) {
            return Self::default();
        }
        let ngram = Ngram::count(&graphones.cut_all(&entries));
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
}

/// The fewest substitutions, insertions and deletions that turn one pronunciation into the other.
pub fn phone_errors(a: &[u32], b: &[u32]) -> usize {
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for (i, x) in a.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, y) in b.iter().enumerate() {
            let best = (diagonal + usize::from(x != y)).min(row[j].min(row[j + 1]) + 1);
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[b.len()]
}

fn passes_trial(graphones: &Graphones, entries: &[Entry]) -> bool {
    let mut split = (entries.len() / 5).min(TRIAL_WORDS.1);
    while split > 0 && split < entries.len() && entries[split].0 == entries[split - 1].0 {
        split += 1;
    }
    let (unseen, rest) = entries.split_at(split);
    let ngram = Ngram::count(&graphones.cut_all(&rest[..rest.len().min(TRIAL_ENTRIES)]));
    let (mut words, mut phones, mut errors) = (0, 0, 0);
    for (word, truth) in unseen {
        if let Some(guess) = search(graphones, &ngram, word) {
            (words, phones, errors) = (words + 1, phones + truth.len(), errors + phone_errors(&guess, truth));
        }
    }
    words >= TRIAL_WORDS.0 && 2 * errors < phones
}

/// A reading of the letters so far.
#[derive(Clone, Copy)]
struct Hypothesis {
    context: u32,
    /// Whether any letter has had a phone.
    sounded: bool,
    /// Relative to the best.
    probability: f32,
    graphone: u32,
    previous: usize,
}

/// Reads from the last letter to the first, as the n-gram does.
fn search(graphones: &Graphones, ngram: &Ngram, word: &str) -> Option<Vec<u32>> {
    let start = Hypothesis { context: ngram.start()?, sounded: false, probability: 1.0, graphone: 0, previous: 0 };
    let (mut trail, mut live, mut next, mut choices) = (vec![start], 0, Vec::new(), Vec::new());
    let steps = word.chars().rev().map(|letter| graphones.of_letter(letter)).chain([Some(Graphones::BOUNDARY)]);
    for candidates in steps {
        let candidates = candidates?;
        next.clear();
        for (previous, from) in trail.iter().enumerate().skip(live) {
            if candidates == Graphones::BOUNDARY && !from.sounded {
                continue;
            }
            ngram.predict(from.context, candidates.clone(), &mut choices);
            for (graphone, &(probability, context)) in candidates.clone().zip(&choices) {
                let sounded = from.sounded || !graphones.phones(graphone).is_empty();
                next.push(Hypothesis {
                    context,
                    sounded,
                    probability: from.probability * probability,
                    graphone,
                    previous,
                });
            }
        }
        let best = next.iter().map(|hypothesis| hypothesis.probability).reduce(f32::max).filter(|&best| best > 0.0)?;
        next.retain(|hypothesis| hypothesis.probability > best * BEAM.1);
        next.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        live = trail.len();
        for hypothesis in &next {
            let same = |kept: &Hypothesis| (kept.context, kept.sounded) == (hypothesis.context, hypothesis.sounded);
            if trail.len() - live < BEAM.0 && !trail[live..].iter().any(same) {
                trail.push(Hypothesis { probability: hypothesis.probability / best, ..*hypothesis });
            }
        }
    }
    let path = std::iter::successors(Some(live), |&step| (step > 0).then(|| trail[step].previous));
    Some(path.flat_map(|step| graphones.phones(trail[step].graphone)).copied().collect())
}
