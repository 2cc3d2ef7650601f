//! The graph of everything that a language model lets one say.
//!
//! It is built directly, in three steps that each take time and memory linear in the language model: the
//! n-grams become an automaton over words, each of its states a tree of phones, and each phone its tied states.
//! Weights are pushed toward the start of each word, and states with the same future are merged.
//!
//! A path scores what the [transcript graph](crate::TranscriptGraph) of its words gives it, plus their
//! log-probability. As is usual, a path may back off even where the longer n-gram exists.

mod arcs;
mod expand;
mod grammar;
mod kaldi;
mod lattice;
mod phone_graph;
mod pool;
#[cfg(test)]
mod tests;

pub use lattice::LatticeWords;

use crate::{Error, Lexicon, Scales, TransitionModel};
use arcs::EPSILON;
use expand::Expander;
use grammar::{Grammar, Symbol};
use hmm_core::sparse::{Graph, GraphBuilder, Path};
use io_formats::arpa::Arpa;
use io_formats::symbols::SymbolTable;
use phone_graph::PhoneGraph;
use serde::{Deserialize, Serialize};

/// A graph to recognise speech with. An arc's label is a word, counted from 1, or 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DecodingGraph {
    graph: Graph,
    words: Vec<String>,
    missing: Vec<String>,
    /// By state of the graph that emits, its index in [`TransitionModel::states`]. Empty if they are not known.
    tied_states: Vec<u32>,
    /// The table of words of a graph that was Kaldi's.
    kaldi_symbols: Option<SymbolTable>,
}

impl DecodingGraph {
    /// The most phones that a pronunciation may have. It bounds the depth of the recursion.
    pub const MAX_WORD_PHONES: usize = crate::lexicon::MAX_WORD_PHONES;

    /// The graph of an n-gram model. Words that `lexicon` lacks are left out; see [`missing`](Self::missing).
    pub fn new(
        transition_model: &TransitionModel,
        lexicon: &Lexicon,
        arpa: &Arpa,
        scales: Scales,
    ) -> Result<Self, Error> {
        arpa.check().map_err(|error| Error::Decoding(error.to_string()))?;
        let mut words = Vec::new();
        let mut word_ids = Vec::new();
        let mut missing = Vec::new();
        let mut symbols = Vec::with_capacity(arpa.words.len());
        for word in &arpa.words {
            if word.eq_ignore_ascii_case("<s>") {
                symbols.push(Symbol::Start);
            } else if word.eq_ignore_ascii_case("</s>") {
                symbols.push(Symbol::End);
            } else if let Some(id) = lexicon.find(word) {
                words.push(word.clone());
                word_ids.push(id);
                symbols.push(Symbol::Word(words.len() as u32));
            } else {
                missing.push(word.clone());
                symbols.push(Symbol::Missing);
            }
        }
        if word_ids.iter().all(|&id| id == Lexicon::UNKNOWN) {
            return Err(Error::NoKnownWords);
        }
        for word in word_ids.iter().map(|&id| lexicon.word(id)) {
            if word.pronunciations.iter().any(|pronunciation| pronunciation.phones.len() > Self::MAX_WORD_PHONES) {
                return Err(Error::Lexicon(format!("{:?} has over {} phones", word.spelling, Self::MAX_WORD_PHONES)));
            }
        }
        // Each step's input is freed as soon as the next is built, since they are large.
        let grammar = Grammar::new(arpa, &symbols);
        let phones = PhoneGraph::new(&grammar, lexicon, &word_ids, transition_model.phones().pause());
        drop(grammar);
        let (builder, tied_states) = Expander::expand(&phones, transition_model, &transition_model.log_weights(scales));
        drop(phones);
        Self::finish(builder, tied_states, words, missing)
    }

    fn finish(
        builder: GraphBuilder,
        tied_states: Vec<u32>,
        words: Vec<String>,
        missing: Vec<String>,
    ) -> Result<Self, Error> {
        Ok(Self {
            graph: builder.build().map_err(|error| Error::Decoding(error.to_string()))?,
            words,
            missing,
            tied_states,
            kaldi_symbols: None,
        })
    }

    /// A `graph` of which only the pdfs are known. It can be searched, but gives no [lattices](Self::lattice_words).
    pub fn without_tied_states(graph: Graph, words: Vec<String>, missing: Vec<String>) -> Self {
        Self { graph, words, missing, tied_states: Vec::new(), kaldi_symbols: None }
    }

    /// The words that labels 1, 2, … stand for.
    pub fn vocabulary(&self) -> &[String] {
        &self.words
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
        self.graph.reweigh(|label| if label == EPSILON { 0.0 } else { -penalty });
    }

    /// The words along a path.
    pub fn words(&self, path: &Path) -> Vec<&str> {
        let indices = path.arcs.iter().filter_map(|&arc| self.graph.label(arc).checked_sub(1));
        indices.filter_map(|index| self.words.get(index as usize)).map(String::as_str).collect()
    }
}
