//! The graph of everything that a language model lets one say.
//!
//! It is built directly, in three steps that each take time and memory linear in the language model: the
//! n-grams become an automaton over words, each of its states a tree of phones, and each phone its tied states.
//! Weights move as far toward the start of a word as they can, and parts with the same future are shared.
//!
//! A path scores what the [transcript graph](crate::TranscriptGraph) of its words gives it, plus their
//! log-probability. As is usual, a path may back off even where the longer n-gram exists.

mod expand;
mod grammar;
mod kaldi;
mod phone_graph;
#[cfg(test)]
mod tests;
mod ways;

use crate::{Error, Lexicon, Scales, TransitionModel};
use expand::Expander;
use grammar::{Grammar, Symbol};
use hmm_core::sparse::{Graph, GraphBuilder, Path};
use io_formats::arpa::Arpa;
use phone_graph::PhoneGraph;
use serde::{Deserialize, Serialize};

/// A graph to recognise speech with. An arc's label is a word, counted from 1, or 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DecodingGraph {
    graph: Graph,
    words: Vec<String>,
    missing: Vec<String>,
}

impl DecodingGraph {
    /// The most phones that a pronunciation may have.
    pub const MAX_WORD_PHONES: usize = 256;

    /// The graph of an n-gram model. Words that `lexicon` lacks are left out; see [`missing`](Self::missing).
    pub fn new(
        transition_model: &TransitionModel,
        lexicon: &Lexicon,
        arpa: &Arpa,
        scales: Scales,
    ) -> Result<Self, Error> {
        let (mut words, mut entries, mut missing) = (Vec::new(), Vec::new(), Vec::new());
        let symbol = |word: &String| match lexicon.find(word) {
            _ if word.eq_ignore_ascii_case("<s>") => Symbol::Start,
            _ if word.eq_ignore_ascii_case("</s>") => Symbol::End,
            Some(entry) => {
                words.push(word.clone());
                entries.push(entry);
                Symbol::Word(words.len() as u32)
            }
            None => {
                missing.push(word.clone());
                Symbol::Missing
            }
        };
        let symbols: Vec<_> = arpa.words.iter().map(symbol).collect();
        if entries.iter().all(|&entry| entry == Lexicon::UNKNOWN) {
            return Err(Error::Decoding("none of its words is in the lexicon; give a lexicon that has them".into()));
        }
        for word in entries.iter().map(|&entry| lexicon.word(entry)) {
            if word.pronunciations.iter().any(|way| way.phones.len() > Self::MAX_WORD_PHONES) {
                return Err(Error::Lexicon(format!("{:?} has over {} phones", word.spelling, Self::MAX_WORD_PHONES)));
            }
        }
        let phones =
            PhoneGraph::new(&Grammar::new(arpa, &symbols), lexicon, &entries, transition_model.phones().pause());
        let builder = Expander::expand(&phones, transition_model, &transition_model.log_weights(scales));
        drop(phones);
        Self::finish(builder, words, missing)
    }

    fn finish(builder: GraphBuilder, words: Vec<String>, missing: Vec<String>) -> Result<Self, Error> {
        Ok(Self { graph: builder.build().map_err(|error| Error::Decoding(error.to_string()))?, words, missing })
    }

    /// The graph to search.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The words of the language model that the lexicon lacked.
    pub fn missing(&self) -> &[String] {
        &self.missing
    }

    /// Takes `penalty` off a path's score for each of its words.
    pub fn penalise_words(&mut self, penalty: f32) {
        self.graph.reweigh(|label| if label == 0 { 0.0 } else { -penalty });
    }

    /// The words along a path.
    pub fn words(&self, path: &Path) -> Vec<&str> {
        let indices = path.arcs.iter().filter_map(|&arc| self.graph.label(arc).checked_sub(1));
        indices.filter_map(|index| self.words.get(index as usize)).map(String::as_str).collect()
    }
}
