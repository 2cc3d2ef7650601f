//! What else may have been said: an utterance's lattice, and its N best sequences of words.

use super::Recogniser;
use hmm_core::sparse::{Lattice, Sentence, WordLattice};
use serde::Serialize;

/// A lattice is as wide as the search's beam, or as it can be with so many steps from state to state for each frame.
/// Under a large vocabulary that is about 8 nats. Three times the size would have few more of the right words.
const STEPS_A_FRAME: usize = 30;
/// A shorter segment may have as many steps as one of so many frames.
const LEAST_FRAMES: usize = 1_000;

/// A sequence of words that may have been said, with the costs of its best path.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Alternative {
    /// The words, with spaces between them.
    pub text: String,
    /// As [`Ending::score`](super::Ending::score): −(`graph_cost` + `acoustic_cost` / the language model's weight).
    pub score: f64,
    /// That of the language model, the lexicon, the transitions and the word penalty, in nats.
    pub graph_cost: f64,
    /// The negated log-likelihood of the frames.
    pub acoustic_cost: f64,
}

impl Recogniser {
    pub(super) fn keeps_alternatives(&self) -> bool {
        self.lattice_words.is_some() || self.nbest > 0
    }

    /// The words of one segment's lattice, if anything is to be made of them.
    pub(super) fn word_lattice(&self, lattice: &Lattice) -> WordLattice {
        if !self.keeps_alternatives() {
            return WordLattice::default();
        }
        let frames = lattice.best().log_likelihoods.len().max(LEAST_FRAMES);
        lattice.words(self.graph.graph(), lattice.width_for(STEPS_A_FRAME * frames))
    }

    pub(super) fn alternatives(&self, lattice: &WordLattice) -> Vec<Alternative> {
        let spell = |&label: &u32| self.graph.vocabulary()[label as usize - 1].as_str();
        let alternative = |sentence: Sentence| Alternative {
            text: sentence.words.iter().map(spell).collect::<Vec<_>>().join(" "),
            score: sentence.log_weight + sentence.log_likelihood,
            // Negating would give an empty sentence costs of −0.
            graph_cost: 0.0 - sentence.log_weight,
            acoustic_cost: 0.0 - sentence.log_likelihood / f64::from(self.acoustic_scale),
        };
        lattice.sentences().take(self.nbest).map(alternative).collect()
    }

    pub(super) fn kaldi_lattice(&self, lattice: &WordLattice) -> Option<io_formats::lattice::Lattice> {
        let words = self.lattice_words.as_ref()?;
        Some(self.graph.kaldi_lattice(lattice, words, &self.model().transition_model, self.acoustic_scale))
    }
}
