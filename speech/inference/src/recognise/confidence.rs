//! The probability that a recognised word is right.
//!
//! Most of the evidence is the word's posterior in the lattice: the share of all paths that have it at about that time. That
//! alone is too sure, since frames are not independent and what was said may be in no path at all. So a logistic
//! regression tempers it, and adds how sure the neighbours are, as errors come in runs, and how well the word fits its frames.

use crate::align::Timed;
use crate::result::confidence_of;
use hmm_core::sparse::{Graph, Lattice};

/// Paths that are further behind the best than this, in the graph's nats, change the ranking no more.
pub(super) const LATTICE_WIDTH: f32 = 8.0;
/// A graph has a word's label anywhere in the word or just before it. So two paths have the same word if their labels are
/// no further apart than it lasts, or than so many frames.
const LEAST_REACH: f64 = 20.0;

// The weights of the three log-odds, as fitted to 4,000 words of read speech, of which a fifth were wrong.
const POSTERIOR_WEIGHT: f32 = 0.5;
const NEIGHBOURS_WEIGHT: f32 = 0.14;
const FIT_WEIGHT: f32 = 0.12;
const BIAS: f32 = -1.1;

/// A lattice of that width cannot tell a smaller probability from none.
const LEAST_PROBABILITY: f32 = 1e-3;

fn log_odds(probability: f32) -> f32 {
    ((probability + LEAST_PROBABILITY) / (1.0 - probability + LEAST_PROBABILITY)).ln()
}

/// A word of the best path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence {
    label: u32,
    /// The frames before its label.
    frame: u32,
    /// Among the path's words.
    index: usize,
}

/// The posterior of each word of the best path, given how many frames each lasts.
fn word_posteriors(lattice: &Lattice, graph: &Graph, durations: &[f64]) -> Vec<f32> {
    let mut occurrences = Vec::new();
    let mut frame = 0;
    for &arc in &lattice.best().arcs {
        if graph.label(arc) != 0 {
            occurrences.push(Occurrence { label: graph.label(arc), frame, index: occurrences.len() });
        }
        frame += u32::from(graph.arc(arc).pdf().is_some());
    }
    occurrences.sort_unstable();

    let mut posteriors = vec![0.0; occurrences.len()];
    for step in lattice.posteriors(LATTICE_WIDTH, 1.0).arcs {
        let label = graph.label(step.arc);
        if label == 0 {
            continue;
        }
        let later = occurrences.partition_point(|word| (word.label, word.frame) < (label, step.frame));
        let around = occurrences[later.saturating_sub(1)..].iter().take(2);
        let distance = |word: &Occurrence| word.frame.abs_diff(step.frame);
        if let Some(nearest) = around.filter(|word| word.label == label).min_by_key(|word| distance(word))
            && f64::from(distance(nearest)) <= durations[nearest.index].max(LEAST_REACH)
        {
            posteriors[nearest.index] += step.probability;
        }
    }
    // A path may have a word twice where the best has it once.
    posteriors.into_iter().map(|posterior: f32| posterior.min(1.0)).collect()
}

/// Gives the `timed` words of a lattice's best path their probabilities, in place of the confidences of their alignment.
pub(super) fn judge(timed: &mut Timed, lattice: &Lattice, graph: &Graph, frame_shift: f64) {
    let durations: Vec<_> = timed.words.iter().map(|(word, _)| (word.end - word.start) / frame_shift).collect();
    let odds: Vec<_> = word_posteriors(lattice, graph, &durations).into_iter().map(log_odds).collect();
    for (index, (word, _)) in timed.words.iter_mut().enumerate() {
        let neighbours = odds[index.saturating_sub(1)].midpoint(odds[(index + 1).min(odds.len() - 1)]);
        let evidence =
            POSTERIOR_WEIGHT * odds[index] + NEIGHBOURS_WEIGHT * neighbours + FIT_WEIGHT * log_odds(word.confidence);
        word.confidence = confidence_of(evidence + BIAS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use hmm_core::sparse::{Beam, GraphBuilder, Search};
    use primitives::{Matrix, PdfId};

    /// The sentences "1 2 1", "3 2 1" and "1 2 3" of 30 frames a word, the second with its labels late.
    #[test]
    fn a_word_has_the_probability_of_the_sentences_that_have_it_there() {
        let mut builder = GraphBuilder::default();
        for (words, probability, delay) in [([1, 2, 1], 0.5f32, 0), ([3, 2, 1], 0.3, 25), ([1, 2, 3], 0.2, 0)] {
            let mut from = Graph::START;
            for frame in 0..90 {
                let to = builder.add_state(Some(PdfId(0)));
                builder.add_arc(from, to, 0.0, if frame % 30 == delay { words[frame / 30] } else { 0 });
                from = to;
            }
            builder.add_arc(from, Graph::END, probability.ln(), 0);
        }
        let graph = builder.build().unwrap();
        let scores = Matrix::<f32>::zeros(90, 1);
        let lattice = Search::default().lattice(&graph, &mut scores.view(), Beam::default(), LATTICE_WIDTH).unwrap();
        let found = word_posteriors(&lattice, &graph, &[30.0; 3]);
        assert_eq!(found.iter().map(|it| (it * 1e3).round()).collect::<Vec<_>>(), [700.0, 1000.0, 800.0]);
    }
}
