//! The beam search for a word's likeliest graphones.

use super::graphones::Graphones;
use super::ngram::{Context, Ngram};

/// The most hypotheses that are kept after each letter.
const MAX_ACTIVE: usize = 16;
/// A hypothesis that is this many times as likely as the best, or less, is dropped.
const BEAM: f32 = 1e-4;

/// A reading of the letters so far.
#[derive(Clone, Copy)]
struct Hypothesis {
    /// The n-gram model's state.
    context: Context,
    /// Whether any letter has had a phone.
    sounded: bool,
    /// Relative to the best.
    probability: f32,
    graphone: u32,
    /// An index into the trellis.
    previous: usize,
}

/// The likeliest phones of `word`. It reads from the last letter to the first, as the n-gram model does.
pub(super) fn search(graphones: &Graphones, ngram: &Ngram, word: &str) -> Option<Vec<u32>> {
    let start = Hypothesis { context: ngram.start()?, sounded: false, probability: 1.0, graphone: 0, previous: 0 };
    let mut trellis = vec![start];
    let mut first_active = 0;
    let mut extended = Vec::new();
    let mut predictions = Vec::new();
    let steps = word.chars().rev().map(|letter| graphones.of_letter(letter)).chain([Some(Graphones::BOUNDARY)]);
    for candidates in steps {
        let candidates = candidates?;
        extended.clear();
        for (previous, from) in trellis.iter().enumerate().skip(first_active) {
            if candidates == Graphones::BOUNDARY && !from.sounded {
                continue;
            }
            ngram.predict(from.context, candidates.clone(), &mut predictions);
            for (graphone, &(probability, context)) in candidates.clone().zip(&predictions) {
                let sounded = from.sounded || !graphones.phones(graphone).is_empty();
                let probability = from.probability * probability;
                extended.push(Hypothesis { context, sounded, probability, graphone, previous });
            }
        }
        first_active = trellis.len();
        prune(&mut extended, &mut trellis)?;
    }
    let mut phones = Vec::new();
    let mut step = first_active;
    while step > 0 {
        phones.extend(graphones.phones(trellis[step].graphone));
        step = trellis[step].previous;
    }
    Some(phones)
}

/// Appends to `trellis` the best of `extended`, best first and one for each state. `None` if all are impossible.
fn prune(extended: &mut Vec<Hypothesis>, trellis: &mut Vec<Hypothesis>) -> Option<()> {
    let best = extended.iter().map(|hypothesis| hypothesis.probability).reduce(f32::max).filter(|&best| best > 0.0)?;
    extended.retain(|hypothesis| hypothesis.probability > best * BEAM);
    extended.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    let first = trellis.len();
    for hypothesis in extended {
        let has_same_state =
            |kept: &Hypothesis| kept.context == hypothesis.context && kept.sounded == hypothesis.sounded;
        if trellis.len() - first < MAX_ACTIVE && !trellis[first..].iter().any(has_same_state) {
            trellis.push(Hypothesis { probability: hypothesis.probability / best, ..*hypothesis });
        }
    }
    Some(())
}
