//! Writing `L.fst` and `L_disambig.fst`.
//!
//! The transducer has a start and two *loop states* between words: one after a word, and one after a pause. Each
//! pronunciation can be entered from either and can lead to either, which carries all of its weights (Chen, Xu, Wu,
//! Povey and Khudanpur, 2015).

use super::{EPSILON, RESERVED};
use crate::Result;
use io_formats::fst::{Arc, Fst};
use io_formats::symbols::SymbolTable;
use speech_graph::{Lexicon, Pauses, PhoneSet, Pronunciation, Word};

const START: u32 = 0;
const AFTER_WORD: u32 = 1;
const AFTER_PAUSE: u32 = 2;

pub struct Compiler<'a> {
    phones: &'a PhoneSet,
    pauses: Pauses,
    /// In the order of their ids, from 1.
    pub(super) words: Vec<&'a Word>,
    /// By entry: the number of the disambiguation symbol that sets it apart from homophones and longer words, or 0.
    pub(super) disambiguation: Vec<u32>,
}

/// A log-weight as a cost. Subtracting gives 0 where negating would give −0.
fn cost(log_weight: f32) -> f32 {
    0.0 - log_weight
}

/// An arc with its source state.
fn arc(from: u32, next: u32, input: u32, output: u32, log_weight: f32) -> (u32, Arc) {
    (from, Arc { input, output, cost: cost(log_weight), next })
}

/// Numbers from 1 each set of equal pronunciations, and any that begins another. The rest get 0.
fn disambiguate<'a>(pronunciations: impl Iterator<Item = &'a Pronunciation>) -> Vec<u32> {
    let mut sorted: Vec<_> = pronunciations.map(|pronunciation| pronunciation.phones.as_slice()).zip(0..).collect();
    sorted.sort_unstable();
    let mut numbers = vec![0; sorted.len()];
    let mut end = 0;
    for homophones in sorted.chunk_by(|(a, _), (b, _)| a == b) {
        end += homophones.len();
        let (phones, _) = homophones[0];
        let is_prefix = sorted.get(end).is_some_and(|(next, _)| next.starts_with(phones));
        if homophones.len() > 1 || is_prefix {
            for (&(_, entry), number) in homophones.iter().zip(1..) {
                numbers[entry] = number;
            }
        }
    }
    numbers
}

impl<'a> Compiler<'a> {
    pub fn new(lexicon: &'a Lexicon, phones: &'a PhoneSet) -> Self {
        let all_words = lexicon.iter().map(|(_, word)| word);
        let words: Vec<_> = all_words.filter(|word| !RESERVED.contains(&word.spelling.as_str())).collect();
        let disambiguation = disambiguate(words.iter().flat_map(|word| &word.pronunciations));
        Self { phones, pauses: lexicon.pauses(), words, disambiguation }
    }

    /// Each pronunciation, with its word's id.
    pub fn entries(&self) -> impl Iterator<Item = (u32, &'a Pronunciation)> {
        (1..)
            .zip(&self.words)
            .flat_map(|(id, word)| word.pronunciations.iter().map(move |pronunciation| (id, pronunciation)))
    }

    pub fn word_table(&self) -> SymbolTable {
        let spellings = self.words.iter().map(|word| word.spelling.as_str());
        SymbolTable::new(RESERVED[..1].iter().copied().chain(spellings).chain(RESERVED[1..].iter().copied()))
    }

    /// `#0` is a language model's back-off, the last stands for the absence of a pause, and the rest end words.
    pub fn num_disambiguation_symbols(&self) -> u32 {
        self.disambiguation.iter().max().unwrap_or(&0) + 2
    }

    /// The id of `#0` among the phones. The other disambiguation symbols follow it.
    pub fn backoff_phone(&self) -> u32 {
        self.phones.num_phones() as u32 + 1
    }

    /// The id of `#0` among the words.
    pub fn backoff_word(&self) -> u32 {
        self.words.len() as u32 + 1
    }

    /// `L_disambig.fst` if `disambiguated`, else `L.fst`, with `word_penalty` added to the cost of each word. Arcs are
    /// sorted by word, as composition needs them.
    pub fn compile(&self, disambiguated: bool, word_penalty: f32) -> Result<Fst> {
        let symbol = |number: u32| self.backoff_phone() + number;
        let no_pause = if disambiguated { symbol(self.num_disambiguation_symbols() - 1) } else { EPSILON };
        let optional_pause = |from, (log_pause, log_no_pause)| {
            [
                arc(from, AFTER_WORD, no_pause, EPSILON, log_no_pause),
                arc(from, AFTER_PAUSE, self.phones.pause().0, EPSILON, log_pause),
            ]
        };
        let mut arcs = optional_pause(START, self.pauses.log_initial()).to_vec();
        let mut state = AFTER_PAUSE;
        for ((word, pronunciation), &number) in self.entries().zip(&self.disambiguation) {
            let mut inputs: Vec<_> = pronunciation.phones.iter().map(|phone| phone.0).collect();
            if disambiguated && number > 0 {
                inputs.push(symbol(number));
            }
            state += 1;
            for (from, correction) in [(AFTER_WORD, pronunciation.after_word), (AFTER_PAUSE, pronunciation.after_pause)]
            {
                arcs.push(arc(from, state, inputs[0], word, pronunciation.log_weight + correction - word_penalty));
            }
            for &input in &inputs[1..] {
                arcs.push(arc(state, state + 1, input, EPSILON, 0.0));
                state += 1;
            }
            arcs.extend(optional_pause(state, self.pauses.log_after(pronunciation)));
        }
        if disambiguated {
            for state in [AFTER_WORD, AFTER_PAUSE] {
                arcs.push(arc(state, state, self.backoff_phone(), self.backoff_word(), 0.0));
            }
        }
        let mut final_costs = vec![None; state as usize + 1];
        final_costs[AFTER_WORD as usize] = Some(cost(self.pauses.end_after_word));
        final_costs[AFTER_PAUSE as usize] = Some(cost(self.pauses.end_after_pause));
        Ok(Fst::from_arcs(START, final_costs, arcs)?)
    }
}
