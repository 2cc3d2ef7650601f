//! Text as typed to sentences of words.

use crate::text::{Draft, START, UNKNOWN};
use crate::{Error, Text};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use senone_text::{Tokenizer, Units, Vocabulary, WordId, fold, for_each_sentence, passages, plain_typography};
use std::cell::RefCell;

/// Text is tokenised once there are about so many bytes for each thread.
const BYTES_A_THREAD: usize = 4 << 20;

/// A vocabulary that remembers its answers. A few thousand spellings make up most of any text.
struct Remembering<'v, V: ?Sized> {
    vocabulary: &'v V,
    answers: RefCell<FxHashMap<Box<str>, Option<WordId>>>,
}

impl<V: Vocabulary + ?Sized> Vocabulary for Remembering<'_, V> {
    fn find(&self, spelling: &str) -> Option<WordId> {
        let mut answers = self.answers.borrow_mut();
        answers
            .get(spelling)
            .copied()
            .unwrap_or_else(|| *answers.entry(spelling.into()).or_insert(self.vocabulary.find(spelling)))
    }

    fn has_prefix(&self, prefix: &str) -> bool {
        self.vocabulary.has_prefix(prefix)
    }

    fn num_words(&self) -> usize {
        self.vocabulary.num_words()
    }
}

/// Finds the words of texts as an aligner with the same vocabulary does, and divides them into sentences.
///
/// Spellings that differ only in letter case or typography are one word, unless the vocabulary tells them apart. It is spelled
/// as the text most often has it inside a sentence. A number or an abbreviation stays one word, however it is read.
pub struct Reader<'v, V: ?Sized> {
    vocabulary: &'v V,
    units: Option<Units>,
    draft: Draft,
    waiting: Vec<String>,
    waiting_bytes: usize,
}

/// How often a spelling occurs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Uses {
    inside: usize,
    /// At the start of a sentence, where a capital says nothing of the word.
    first: usize,
}

/// `Turn`, but not `I`, `I'm` or `NATO`.
fn is_capitalised(word: &str) -> bool {
    let mut letters = word.chars();
    letters.next().is_some_and(char::is_uppercase)
        && letters.next().is_some_and(char::is_lowercase)
        && !letters.any(char::is_uppercase)
}

impl<'v, V: Vocabulary + Sync + ?Sized> Reader<'v, V> {
    /// `units` are those of a vocabulary that spells its words out.
    pub fn new(vocabulary: &'v V, units: Option<Units>) -> Self {
        Self { vocabulary, units, draft: Draft::default(), waiting: Vec::new(), waiting_bytes: 0 }
    }

    /// Adds a text of any number of lines and sentences.
    pub fn add(&mut self, text: impl Into<String>) -> Result<(), Error> {
        let text = text.into();
        self.waiting_bytes += text.len();
        self.waiting.push(text);
        if self.waiting_bytes < BYTES_A_THREAD * rayon::current_num_threads() { Ok(()) } else { self.read_waiting() }
    }

    fn read_waiting(&mut self) -> Result<(), Error> {
        let all: Vec<_> = self.waiting.par_iter().flat_map_iter(|text| passages(text)).collect();
        let share = all.len().div_ceil(rayon::current_num_threads()).max(1);
        let drafts: Vec<_> = all.par_chunks(share).map(|passages| self.read(passages)).collect();
        self.waiting.clear();
        self.waiting_bytes = 0;
        drafts.into_iter().try_for_each(|draft| self.draft.append(draft))
    }

    fn read(&self, passages: &[&str]) -> Draft {
        let vocabulary = Remembering { vocabulary: self.vocabulary, answers: RefCell::default() };
        let tokenizer = Tokenizer::new(&vocabulary).without_readings();
        let mut draft = Draft::default();
        for passage in passages {
            let tokens = match self.units {
                Some(units) => units.tokenize(passage, &tokenizer),
                None => tokenizer.tokenize(passage),
            };
            for_each_sentence(passage, &tokens, |words| draft.add_sentence(words));
        }
        draft
    }

    /// All that was added. Fails if that has no words.
    pub fn finish(mut self) -> Result<Text, Error> {
        self.read_waiting()?;
        let Draft { words, tokens, .. } = self.draft;
        let mut uses = vec![Uses::default(); words.len()];
        for pair in tokens.windows(2) {
            let uses = &mut uses[pair[1] as usize];
            *if pair[0] == START { &mut uses.first } else { &mut uses.inside } += 1;
        }
        let key = |(index, word): (usize, &String)| ((fold(word), self.vocabulary.find(word)), index);
        let mut keys: Vec<_> = words.par_iter().enumerate().map(key).collect();
        keys.par_sort_unstable();

        let mut spellings = words.clone();
        for alike in keys.chunk_by(|a, b| a.0 == b.0) {
            let (folded, entry) = &alike[0].0;
            // Among equals, lower case comes last.
            let usual = alike.iter().map(|&(_, index)| (uses[index], &words[index])).max();
            let (uses, typed) = usual.expect("a group is not empty");
            let lower = (uses.inside == 0 && is_capitalised(typed)).then(|| folded.clone());
            let mut plainer = lower.into_iter().chain([plain_typography(typed)]);
            let spelling = plainer.find(|it| self.vocabulary.find(it) == *entry).unwrap_or_else(|| typed.clone());
            for &(_, index) in alike {
                if index >= Text::NUM_SPECIAL_WORDS || index == UNKNOWN as usize {
                    spellings[index].clone_from(&spelling);
                }
            }
        }
        Text::new(&spellings, tokens)
    }
}
