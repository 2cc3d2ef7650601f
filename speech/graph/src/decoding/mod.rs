//! The graph of everything that a language model lets one say.
//!
//! It is built directly, in three steps that each take time and memory linear in the language model: the
//! n-grams become an automaton over words (`grammar`), each of its states a tree of phones (`phone_graph`), and each phone
//! its tied states (`expand`). Weights are pushed toward the start of each word, and states with the same future are merged.
//! The last two steps work on `pieces` of the automaton in parallel, so that only the result (`assembly`) is ever held whole.
//!
//! A path scores what the [transcript graph](crate::TranscriptGraph) of its words gives it, plus their
//! log-probability. As is usual, a path may back off even where the longer n-gram exists.

mod arcs;
mod assembly;
mod expand;
mod grammar;
mod kaldi;
mod lattice;
mod phone_graph;
mod pieces;
mod pool;
mod roots;
mod runs;
#[cfg(test)]
mod tests;

pub use lattice::LatticeWords;

use crate::{Error, Lexicon, Pauses, PhoneSet, Position, Pronunciation, Scales, TransitionModel, Word};
use arcs::EPSILON;
use assembly::Built;
use grammar::{Grammar, OtherSpeech, Symbol};
use hmm_core::sparse::{Graph, Path};
use io_formats::arpa::{Arpa, SENTENCE_END, SENTENCE_START};
use io_formats::symbols::SymbolTable;
use phone_graph::Vocabulary;
use serde::{Deserialize, Serialize};

/// What it costs to take speech for none of a list of phrases, in the graph's nats: once, and for each of its phones.
/// These are for a model of clean speech. At less, phrases are missed; at more, other speech is taken for a phrase.
const OTHER_SPEECH_COST: f32 = 2.0;
const OTHER_PHONE_COST: f32 = 2.0;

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

/// A pronunciation of one phone for each family of them. Every variety would multiply the triphones, and fit little better.
fn any_sound(phones: &PhoneSet) -> Vec<Pronunciation> {
    let firsts = phones.by_family().into_iter().map(|family| family[0]).filter(|&phone| !phones.is_silence(phone));
    let inside = firsts.filter_map(|phone| phones.at_position(phones.base(phone), Position::Internal));
    inside.map(|phone| Pronunciation::new(vec![phone])).collect()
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
        let words: Vec<_> = arpa.words.iter().map(|word| lexicon.find(word).map(|id| lexicon.word(id))).collect();
        Self::of_ngrams(transition_model, lexicon.pauses(), &words, arpa, scales)
    }

    /// The same, with an entry or none for each of the model's words, in their order.
    pub fn of_ngrams(
        transition_model: &TransitionModel,
        pauses: Pauses,
        entries: &[Option<&Word>],
        arpa: &Arpa,
        scales: Scales,
    ) -> Result<Self, Error> {
        Self::in_pieces(transition_model, pauses, entries, arpa, scales, pieces::ARCS)
    }

    fn in_pieces(
        transition_model: &TransitionModel,
        pauses: Pauses,
        entries: &[Option<&Word>],
        arpa: &Arpa,
        scales: Scales,
        piece_arcs: usize,
    ) -> Result<Self, Error> {
        arpa.check().map_err(|error| Error::Decoding(error.to_string()))?;
        let mut words = Vec::new();
        let mut found = Vec::new();
        let mut missing = Vec::new();
        let mut symbols = Vec::with_capacity(arpa.words.len());
        for (index, word) in arpa.words.iter().enumerate() {
            if word.eq_ignore_ascii_case(SENTENCE_START) {
                symbols.push(Symbol::Start);
            } else if word.eq_ignore_ascii_case(SENTENCE_END) {
                symbols.push(Symbol::End);
            } else if let Some(&Some(entry)) = entries.get(index) {
                words.push(word.clone());
                found.push(entry);
                symbols.push(Symbol::Word(words.len() as u32));
            } else {
                missing.push(word.clone());
                symbols.push(Symbol::Missing);
            }
        }
        let phones = transition_model.phones();
        let mut used = found.iter().flat_map(|word| &word.pronunciations).flat_map(|it| &it.phones);
        if used.all(|&phone| phones.contains(phone) && phones.is_silence(phone)) {
            return Err(Error::NoKnownWords);
        }
        let vocabulary = Vocabulary::new(&found, pauses, phones)?;
        let grammar = Grammar::of_ngrams(arpa, &symbols);
        Self::finish(pieces::build(grammar, &vocabulary, transition_model, scales, piece_arcs), words, missing)
    }

    /// The graph of a list of `phrases`, each of which is some indices into `words`. A path has the words of one phrase.
    /// With a `contrast`, a path with no words stands for silence, or for speech that is none of them: any string of phones,
    /// at a cost that only a phrase which fits badly makes up for. That cost is in proportion to the contrast: how
    /// sharply the model tells sounds apart, where one of clean speech has 1.
    pub fn of_phrases(
        transition_model: &TransitionModel,
        pauses: Pauses,
        words: &[&Word],
        phrases: &[Vec<usize>],
        contrast: Option<f32>,
        scales: Scales,
    ) -> Result<Self, Error> {
        let is_valid = |phrase: &Vec<usize>| !phrase.is_empty() && phrase.iter().all(|&word| word < words.len());
        if phrases.is_empty() || !phrases.iter().all(is_valid) {
            return Err(Error::Decoding("there is no phrase, or one has no words or a word that is not listed".into()));
        }
        let phones = transition_model.phones();
        let any_sound = any_sound(phones);
        let mut vocabulary = Vocabulary::new(words, pauses, phones)?;
        let other_speech = contrast.map(|contrast| OtherSpeech {
            word: vocabulary.add_unlabelled(&any_sound),
            log_start: -OTHER_SPEECH_COST * contrast,
            log_word: -OTHER_PHONE_COST * contrast,
        });
        let labels = |phrase: &Vec<usize>| phrase.iter().map(|&word| word as u32 + 1).collect();
        let grammar = Grammar::of_phrases(&phrases.iter().map(labels).collect::<Vec<_>>(), other_speech);
        let graph = pieces::build(grammar, &vocabulary, transition_model, scales, pieces::ARCS);
        Self::finish(graph, words.iter().map(|word| word.spelling.clone()).collect(), Vec::new())
    }

    fn finish((graph, tied_states): Built, words: Vec<String>, missing: Vec<String>) -> Result<Self, Error> {
        let graph = graph.map_err(|error| Error::Decoding(error.to_string()))?;
        Ok(Self { graph, words, missing, tied_states, kaldi_symbols: None })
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

    /// The words of the language model that were left out, since they have no pronunciation.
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
