//! Words, their pronunciations, and how likely a pause is between them.

mod entries;
mod of_units;
mod stats;
mod word;

pub use stats::PronunciationStats;
pub(crate) use word::MAX_WORD_PHONES;
pub use word::{Form, Pauses, Pronunciation, Word};

use crate::{Error, PhoneSet};
use primitives::WordId;
use senone_text::{Token, Tokenizer, Units, Vocabulary, fold};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// The word that stands for any word without a pronunciation. Every lexicon has it.
pub const UNKNOWN_WORD: &str = "<unk>";

/// No pronunciation is less likely than this beside its word's likeliest, as in MFA, so that each stays usable.
const MIN_PRONUNCIATION_PROBABILITY: f32 = 0.01;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stored {
    words: Vec<Word>,
    pauses: Pauses,
    units: Option<Units>,
}

/// A pronouncing dictionary over a [`PhoneSet`]. Word ids count from 1, which is [`UNKNOWN_WORD`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Lexicon {
    stored: Stored,
    /// Every word under its [`index_key`], sorted.
    index: Vec<(String, WordId)>,
}

/// A spelling without case or typography. `I` is the capital of `i`, but in Turkish of `ı`, so those two are one here.
fn index_key(spelling: &str) -> String {
    let folded = fold(spelling);
    if folded.is_ascii() { folded } else { folded.replace('ı', "i") }
}

/// Whether two spellings differ only in letter case as Turkish has it, and one has a letter that shows this.
fn is_same_in_turkish(spellings: [&str; 2]) -> bool {
    let composed = spellings.map(|spelling| spelling.nfc().collect::<String>());
    let [one, other] = composed.each_ref().map(|spelling| fold(&spelling.replace('I', "ı")));
    one == other && composed.iter().any(|spelling| spelling.contains(['ı', 'İ']))
}

impl From<Lexicon> for Stored {
    fn from(lexicon: Lexicon) -> Self {
        lexicon.stored
    }
}

impl TryFrom<Stored> for Lexicon {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self, Error> {
        if !stored.pauses.is_valid() {
            return Err(Error::Lexicon("a pause probability is not between 0 and 1".into()));
        }
        if let Some(word) = stored.words.iter().find(|word| !word.is_valid()) {
            return Err(Error::Lexicon(format!("{:?} has no phones, or a probability out of range", word.spelling)));
        }
        if stored.words.is_empty() {
            return Err(Error::Lexicon(format!("it lacks {UNKNOWN_WORD}")));
        }
        let mut lexicon = Self { stored, index: Vec::new() };
        lexicon.index_from(0);
        Ok(lexicon)
    }
}

impl Lexicon {
    /// The id of [`UNKNOWN_WORD`].
    pub const UNKNOWN: WordId = WordId(1);

    /// A lexicon of `words` in their order, the first of which stands for [`UNKNOWN_WORD`]. `units` says how further
    /// words are to be spelled out, if they are.
    pub fn new(words: Vec<Word>, pauses: Pauses, units: Option<Units>) -> Result<Self, Error> {
        Stored { words, pauses, units }.try_into()
    }

    /// A lexicon of `words` in their order, after the one that stands for [`UNKNOWN_WORD`].
    pub fn from_words(unknown: Word, mut words: Vec<Word>, pauses: Pauses) -> Result<Self, Error> {
        words.insert(0, unknown);
        Self::new(words, pauses, None)
    }

    /// A lexicon of nothing but [`UNKNOWN_WORD`].
    pub fn empty(phones: &PhoneSet, pauses: Pauses) -> Result<Self, Error> {
        let pronunciations = vec![Pronunciation::new(vec![phones.unknown()])];
        Self::new(vec![Word::new(UNKNOWN_WORD.into(), pronunciations)], pauses, None)
    }

    fn index_from(&mut self, first: usize) {
        let words = self.stored.words.iter().zip((1..).map(WordId)).skip(first);
        self.index.extend(words.map(|(word, id)| (index_key(&word.spelling), id)));
        self.index.sort();
    }

    /// Appends words. The ids of the present ones stay.
    pub fn extend(&mut self, words: impl IntoIterator<Item = Word>) {
        let first = self.num_words();
        self.stored.words.extend(words);
        self.index_from(first);
    }

    /// Keeps only the first `num_words` words, and [`UNKNOWN_WORD`] in any case.
    pub fn truncate(&mut self, num_words: usize) {
        let kept = num_words.max(1);
        self.stored.words.truncate(kept);
        self.index.retain(|(_, id)| id.index() <= kept);
    }

    /// Checks that every phone is one of `phones`.
    pub fn check(&self, phones: &PhoneSet) -> Result<(), Error> {
        let pronunciations = self.stored.words.iter().flat_map(|word| &word.pronunciations);
        let mut used = pronunciations.flat_map(|pronunciation| &pronunciation.phones);
        match used.find(|&&phone| !phones.contains(phone)) {
            Some(phone) => Err(Error::Lexicon(format!("it uses phone {phone}, which the model lacks"))),
            None => Ok(()),
        }
    }

    /// The number of words, which is also the largest id.
    pub fn num_words(&self) -> usize {
        self.stored.words.len()
    }

    /// All the words.
    pub fn iter(&self) -> impl Iterator<Item = (WordId, &Word)> + Clone {
        (1..).map(WordId).zip(&self.stored.words)
    }

    /// One word.
    #[inline]
    pub fn word(&self, id: WordId) -> &Word {
        &self.stored.words[id.index() - 1]
    }

    /// The words that have these ids.
    pub fn words(&self, ids: &[WordId]) -> Vec<&Word> {
        ids.iter().map(|&id| self.word(id)).collect()
    }

    /// How likely pauses are.
    pub fn pauses(&self) -> Pauses {
        self.stored.pauses
    }

    /// What words are made of, if this lexicon came from [`from_units`](Self::from_units) or [`of_phones`](Self::of_phones).
    pub fn units(&self) -> Option<Units> {
        self.stored.units
    }

    /// Whether its words are phones, whose symbols differ by letter case.
    fn is_of_phones(&self) -> bool {
        self.units() == Some(Units::Phones)
    }

    /// The index from the first key that is not before `key`.
    fn index_at(&self, key: &str) -> &[(String, WordId)] {
        &self.index[self.index.partition_point(|(other, _)| other.as_str() < key)..]
    }

    /// The word with this spelling or, failing that, one that differs only in letter case or typography.
    pub fn find(&self, spelling: &str) -> Option<WordId> {
        let key = index_key(spelling);
        let alike = self.index_at(&key).iter().take_while(|(other, _)| *other == key).map(|&(_, id)| id);
        let first = alike.clone().next()?;
        let such_that = |holds: &dyn Fn(&str) -> bool| alike.clone().find(|&id| holds(&self.word(id).spelling));
        let spelled = |spelling: &str| such_that(&|other| other.nfc().eq(spelling.nfc()));
        if self.is_of_phones() {
            return spelled(spelling);
        }
        if alike.clone().count() == 1 && spelling.is_ascii() && self.word(first).spelling.is_ascii() {
            return Some(first);
        }
        let folded = fold(spelling);
        spelled(spelling)
            .or_else(|| such_that(&|other| is_same_in_turkish([spelling, other])))
            .or_else(|| spelled(&folded))
            .or_else(|| such_that(&|other| fold(other) == folded))
    }

    /// A function that splits transcripts into words, as a [`Tokenizer`] does with this vocabulary.
    pub fn tokenizer(&self) -> impl for<'a> Fn(&'a str) -> Vec<Token<'a>> + Sync {
        let tokenizer = Tokenizer::new(self);
        move |transcript| match self.units() {
            Some(units) => units.tokenize(transcript, &tokenizer),
            None => tokenizer.tokenize(transcript),
        }
    }

    /// The words of one transcript.
    pub fn tokenize<'a>(&self, transcript: &'a str) -> Vec<Token<'a>> {
        self.tokenizer()(transcript)
    }

    /// The spelling under which an unknown word could be given a pronunciation.
    pub fn new_spelling(&self, text: &str) -> String {
        if self.is_of_phones() { text.nfc().collect() } else { fold(text) }
    }
}

impl Vocabulary for Lexicon {
    fn find(&self, spelling: &str) -> Option<WordId> {
        self.find(spelling)
    }

    fn has_prefix(&self, prefix: &str) -> bool {
        let key = index_key(prefix);
        self.index_at(&key).first().is_some_and(|(other, _)| other.starts_with(&key))
    }

    fn num_words(&self) -> usize {
        self.num_words()
    }
}
