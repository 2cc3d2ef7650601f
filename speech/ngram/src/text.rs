//! Sentences as numbers.

use crate::Error;
use io_formats::arpa::{SENTENCE_END, SENTENCE_START};
use io_formats::limits::TOKEN_BYTES;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

const UNKNOWN_WORD: &str = "<unk>";
/// Kaldi refuses a model that has these as words.
const RESERVED: [&str; 2] = ["<eps>", "#0"];
pub(crate) const UNKNOWN: u32 = 0;
pub(crate) const START: u32 = 1;
pub(crate) const END: u32 = 2;

/// Sentences whose words are numbered as they come.
pub(crate) struct Draft {
    pub words: Vec<String>,
    ids: FxHashMap<Box<str>, u32>,
    pub tokens: Vec<u32>,
}

impl Default for Draft {
    fn default() -> Self {
        let mut draft = Self { words: Vec::new(), ids: FxHashMap::default(), tokens: Vec::new() };
        for word in [UNKNOWN_WORD, SENTENCE_START, SENTENCE_END] {
            draft.id(word);
        }
        draft
    }
}

impl Draft {
    fn id(&mut self, word: &str) -> u32 {
        self.ids.get(word).copied().unwrap_or_else(|| {
            let id = self.words.len() as u32;
            self.ids.insert(word.into(), id);
            self.words.push(word.into());
            id
        })
    }

    /// Words that mark the ends of a sentence are passed over.
    pub fn add_sentence(&mut self, words: impl IntoIterator<Item = impl AsRef<str>>) {
        let first = self.tokens.len();
        self.tokens.push(START);
        for word in words {
            let id = self.id(word.as_ref());
            if id != START && id != END {
                self.tokens.push(id);
            }
        }
        if self.tokens.len() == first + 1 { self.tokens.truncate(first) } else { self.tokens.push(END) }
    }

    pub fn append(&mut self, other: Self) -> Result<(), Error> {
        let ids: Vec<_> = other.words.iter().map(|word| self.id(word)).collect();
        self.tokens.extend(other.tokens.iter().map(|&token| ids[token as usize]));
        if self.tokens.len() < u32::MAX as usize { Ok(()) } else { Err(Error::TooLong) }
    }
}

/// Some sentences, of which none is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text {
    /// The special words, and then the others in order.
    pub(crate) words: Vec<String>,
    /// Each sentence between [`START`] and [`END`].
    pub(crate) tokens: Vec<u32>,
}

impl Text {
    /// A model's first words are `<unk>`, `<s>` and `</s>`.
    pub const NUM_SPECIAL_WORDS: usize = 3;

    /// Sentences whose words are taken as they are. One that an ARPA file cannot hold, as with a space in it, is `<unk>`.
    pub fn from_sentences(
        sentences: impl IntoIterator<Item = impl IntoIterator<Item = impl AsRef<str>>>,
    ) -> Result<Self, Error> {
        let mut draft = Draft::default();
        sentences.into_iter().for_each(|sentence| draft.add_sentence(sentence));
        Self::new(&draft.words, draft.tokens)
    }

    /// `tokens` are indices into `spellings`, which start with the special words and may repeat.
    pub(crate) fn new(spellings: &[impl AsRef<str>], mut tokens: Vec<u32>) -> Result<Self, Error> {
        if tokens.is_empty() || tokens.len() >= u32::MAX as usize {
            return Err(if tokens.is_empty() { Error::NoWords } else { Error::TooLong });
        }
        let (special, own) = spellings.split_at(Self::NUM_SPECIAL_WORDS);
        let mut words: Vec<String> = special.iter().map(|word| word.as_ref().into()).collect();
        let mut sorted: Vec<_> = own.iter().map(AsRef::as_ref).zip(words.len()..).collect();
        sorted.sort_unstable();
        let mut ids = vec![UNKNOWN, START, END];
        ids.resize(spellings.len(), UNKNOWN);
        for alike in sorted.chunk_by(|a, b| a.0 == b.0) {
            let word = alike[0].0;
            let can_be_written = (1..=TOKEN_BYTES).contains(&word.len()) && word.bytes().all(|byte| byte > b' ');
            let mut taken = special.iter().map(AsRef::as_ref).chain(RESERVED);
            if can_be_written && !taken.any(|other| other.eq_ignore_ascii_case(word)) {
                alike.iter().for_each(|&(_, index)| ids[index] = words.len() as u32);
                words.push(word.into());
            }
        }
        tokens.iter_mut().for_each(|token| *token = ids[*token as usize]);
        Ok(Self { words, tokens })
    }

    /// The number of sentences.
    pub fn num_sentences(&self) -> usize {
        self.tokens.iter().filter(|&&token| token == END).count()
    }

    /// The number of words in them.
    pub fn num_words(&self) -> usize {
        self.tokens.len() - 2 * self.num_sentences()
    }

    /// The words of each sentence.
    pub fn sentences(&self) -> impl Iterator<Item = Vec<&str>> {
        let spell = |sentence: &[u32]| {
            sentence[1..sentence.len() - 1].iter().map(|&word| self.words[word as usize].as_str()).collect()
        };
        self.tokens.split_inclusive(|&token| token == END).map(spell)
    }

    /// How often each word occurs.
    pub(crate) fn word_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.words.len()];
        self.tokens.iter().for_each(|&token| counts[token as usize] += 1);
        counts
    }

    /// The same with `<unk>` for all but the `most` commonest words.
    pub(crate) fn with_commonest(&self, most: usize) -> Result<Self, Error> {
        let counts = self.word_counts();
        let mut ranked: Vec<_> = (Self::NUM_SPECIAL_WORDS..counts.len()).collect();
        ranked.sort_by_key(|&word| Reverse(counts[word]));
        let mut spellings: Vec<_> = self.words.iter().map(String::as_str).collect();
        ranked.iter().skip(most).for_each(|&word| spellings[word] = UNKNOWN_WORD);
        Self::new(&spellings, self.tokens.clone())
    }
}
