//! Words, their pronunciations, and how likely a pause is between them.

mod entries;
mod stats;
mod word;

pub use stats::PronunciationStats;
pub use word::{Pauses, Pronunciation, Word};

use crate::{Error, PhoneSet};
use primitives::WordId;
use senone_text::{Token, Units, fold};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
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
    /// Every word under its spelling without case or typography, sorted.
    index: Vec<(String, WordId)>,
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
        Self::new(vec![Word { spelling: UNKNOWN_WORD.into(), pronunciations }], pauses, None)
    }

    /// A phone set and a lexicon for all that `transcripts` hold, with each word made of its own `units`.
    pub fn from_units<'a>(
        transcripts: impl IntoIterator<Item = &'a str>,
        units: Units,
    ) -> Result<(PhoneSet, Self), Error> {
        // The silences have the same ids in every such set, so this `<unk>` fits the full one too.
        let mut lexicon = Self::empty(&PhoneSet::for_bases([])?, Pauses::default())?;
        lexicon.stored.units = Some(units);
        let tokens = transcripts.into_iter().flat_map(|text| lexicon.tokenize(text));
        let spellings: BTreeSet<_> = tokens.filter_map(|token| lexicon.new_spelling(&token)).collect();
        let bases: Vec<_> = spellings.iter().map(|spelling| units.spell(spelling)).collect();
        let phones = PhoneSet::for_bases(bases.iter().flatten().map(String::as_str))?;
        let words = spellings.into_iter().zip(&bases);
        lexicon.extend(words.filter_map(|(spelling, bases)| Word::from_bases(spelling, bases, &phones)));
        Ok((phones, lexicon))
    }

    fn index_from(&mut self, first: usize) {
        let words = self.stored.words.iter().zip((1..).map(WordId)).skip(first);
        self.index.extend(words.map(|(word, id)| (fold(&word.spelling), id)));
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

    /// What words are made of, if this lexicon came from [`from_units`](Self::from_units).
    pub fn units(&self) -> Option<Units> {
        self.stored.units
    }

    /// Whether its words are phones, whose symbols differ by letter case.
    fn is_of_phones(&self) -> bool {
        self.units() == Some(Units::Phones)
    }

    /// The word with this spelling or, failing that, one that differs only in letter case or typography.
    pub fn find(&self, spelling: &str) -> Option<WordId> {
        let folded = fold(spelling);
        let first = self.index.partition_point(|(other, _)| *other < folded);
        let count = self.index[first..].iter().take_while(|(other, _)| *other == folded).count();
        let alike = self.index[first..][..count].iter().map(|&(_, id)| id);
        let spelled = |spelling: &str| alike.clone().find(|&id| self.word(id).spelling.nfc().eq(spelling.nfc()));
        let any = alike.clone().next();
        if self.is_of_phones() {
            spelled(spelling)
        } else if count <= 1 {
            any
        } else {
            spelled(spelling).or_else(|| spelled(&folded)).or(any)
        }
    }

    /// Splits a transcript into words, as [`senone_text::tokenize`] does with this vocabulary.
    pub fn tokenize<'a>(&self, transcript: &'a str) -> Vec<Token<'a>> {
        let find = |spelling: &str| self.find(spelling);
        match self.units() {
            Some(units) => units.tokenize(transcript, find),
            None => senone_text::tokenize(transcript, find),
        }
    }

    /// The spelling under which an unknown token could be given a pronunciation; `None` for known words and
    /// for notes such as `[noise]`.
    pub fn new_spelling(&self, token: &Token<'_>) -> Option<String> {
        if token.word.is_some() || token.is_note() {
            None
        } else if self.is_of_phones() {
            Some(token.text.nfc().collect())
        } else {
            Some(fold(token.text))
        }
    }
}
