//! Words, their pronunciations, and how likely a pause is between them.

mod entries;
mod index;
mod of_units;
mod packed;
mod stats;
mod word;

pub use packed::WordColumns;
pub use stats::PronunciationStats;
pub(crate) use word::MAX_WORD_PHONES;
pub use word::{Form, Pauses, Pronunciation, Word};

use crate::{Error, PhoneSet};
use index::Index;
use packed::PackedWords;
use primitives::WordId;
use senone_text::{Token, Tokenizer, Units, Vocabulary, fold};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use unicode_normalization::UnicodeNormalization;

/// The word that stands for any word without a pronunciation. Every lexicon has it.
pub const UNKNOWN_WORD: &str = "<unk>";

/// No pronunciation is less likely than this beside its word's likeliest, as in MFA, so that each stays usable.
const MIN_PRONUNCIATION_PROBABILITY: f32 = 0.01;

#[derive(Serialize, Deserialize)]
struct Stored {
    words: Vec<Word>,
    pauses: Pauses,
    units: Option<Units>,
}

/// A pronouncing dictionary over a [`PhoneSet`]. Word ids count from 1, which is [`UNKNOWN_WORD`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Lexicon {
    /// The first words, if they came from a model file.
    packed: Option<Arc<PackedWords>>,
    /// The others.
    unpacked: Vec<Word>,
    pauses: Pauses,
    units: Option<Units>,
    index: Index,
}

/// Whether two spellings differ only in letter case as Turkish has it, and one has a letter that shows this.
fn is_same_in_turkish(spellings: [&str; 2]) -> bool {
    let composed = spellings.map(|spelling| spelling.nfc().collect::<String>());
    let [one, other] = composed.each_ref().map(|spelling| fold(&spelling.replace('I', "ı")));
    one == other && composed.iter().any(|spelling| spelling.contains(['ı', 'İ']))
}

impl From<Lexicon> for Stored {
    fn from(mut lexicon: Lexicon) -> Self {
        Self { words: std::mem::take(lexicon.words_mut()), pauses: lexicon.pauses, units: lexicon.units }
    }
}

impl TryFrom<Stored> for Lexicon {
    type Error = Error;

    fn try_from(Stored { words, pauses, units }: Stored) -> Result<Self, Error> {
        Self::new(words, pauses, units)
    }
}

impl PartialEq for Lexicon {
    fn eq(&self, other: &Self) -> bool {
        (self.pauses, self.units) == (other.pauses, other.units) && self.iter().eq(other.iter())
    }
}

impl std::fmt::Debug for Lexicon {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let words: Vec<_> = self.iter().map(|(_, word)| word).collect();
        f.debug_struct("Lexicon")
            .field("words", &words)
            .field("pauses", &self.pauses)
            .field("units", &self.units)
            .finish()
    }
}

impl Lexicon {
    /// The id of [`UNKNOWN_WORD`].
    pub const UNKNOWN: WordId = WordId(1);

    /// A lexicon of `words` in their order, the first of which stands for [`UNKNOWN_WORD`]. `units` says how further
    /// words are to be spelled out, if they are.
    pub fn new(words: Vec<Word>, pauses: Pauses, units: Option<Units>) -> Result<Self, Error> {
        if let Some(word) = words.iter().find(|word| !word.is_valid()) {
            return Err(Error::Lexicon(format!("{:?} has no phones, or a probability out of range", word.spelling)));
        }
        Self::unchecked(None, words, pauses, units).checked()
    }

    /// The same from [columns](Self::to_columns). All are checked now, but a word is unpacked only when it is asked for.
    pub fn from_columns(columns: WordColumns, pauses: Pauses, units: Option<Units>) -> Result<Self, Error> {
        let packed =
            PackedWords::new(columns).ok_or_else(|| Error::Lexicon("its columns hold no valid words".into()))?;
        Self::unchecked(Some(packed.into()), Vec::new(), pauses, units).checked()
    }

    fn unchecked(packed: Option<Arc<PackedWords>>, words: Vec<Word>, pauses: Pauses, units: Option<Units>) -> Self {
        let index = packed.as_ref().map_or_else(Index::default, |packed| Index::new(packed.spellings()));
        let mut lexicon = Self { packed, unpacked: Vec::new(), pauses, units, index };
        lexicon.extend(words);
        lexicon
    }

    fn checked(self) -> Result<Self, Error> {
        if !self.pauses.is_valid() {
            return Err(Error::Lexicon("a pause probability is not between 0 and 1".into()));
        }
        if self.num_words() == 0 {
            return Err(Error::Lexicon(format!("it lacks {UNKNOWN_WORD}")));
        }
        Ok(self)
    }

    /// Its words' spellings and pronunciations, in the form for storing.
    pub fn to_columns(&self) -> WordColumns {
        WordColumns::new(self.iter().map(|(_, word)| word))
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

    fn num_packed(&self) -> usize {
        self.packed.as_ref().map_or(0, |packed| packed.len())
    }

    /// All the words, unpacked. Their spellings must stay as they are.
    fn words_mut(&mut self) -> &mut Vec<Word> {
        if let Some(packed) = self.packed.take() {
            self.unpacked.splice(..0, (0..packed.len()).map(|index| packed.unpack(index)));
        }
        &mut self.unpacked
    }

    /// Appends words. The ids of the present ones stay.
    pub fn extend(&mut self, words: impl IntoIterator<Item = Word>) {
        let first = self.unpacked.len();
        self.unpacked.extend(words);
        if self.unpacked.len() > first {
            self.index.extend(self.unpacked[first..].iter().map(|word| word.spelling.as_str()));
        }
    }

    /// Keeps only the first `num_words` words, and [`UNKNOWN_WORD`] in any case.
    pub fn truncate(&mut self, num_words: usize) {
        let kept = num_words.clamp(1, self.num_words());
        match kept.checked_sub(self.num_packed()) {
            Some(rest) => self.unpacked.truncate(rest),
            None => self.words_mut().truncate(kept),
        }
        self.index.truncate(kept);
    }

    /// Checks that every phone is one of `phones`.
    pub fn check(&self, phones: &PhoneSet) -> Result<(), Error> {
        // A set's ids have no gaps, so the extremes stand for all.
        let extremes = self.packed.iter().flat_map(|packed| &packed.extreme_phones);
        let pronunciations = self.unpacked.iter().flat_map(|word| &word.pronunciations);
        let mut used = extremes.chain(pronunciations.flat_map(|pronunciation| &pronunciation.phones));
        match used.find(|&&phone| !phones.contains(phone)) {
            Some(phone) => Err(Error::Lexicon(format!("it uses phone {phone}, which the model lacks"))),
            None => Ok(()),
        }
    }

    /// The number of words, which is also the largest id.
    pub fn num_words(&self) -> usize {
        self.num_packed() + self.unpacked.len()
    }

    /// All the words.
    pub fn iter(&self) -> impl Iterator<Item = (WordId, &Word)> + Clone {
        (1..self.num_words() + 1).map(WordId::from_index).map(|id| (id, self.word(id)))
    }

    /// One word.
    #[inline]
    pub fn word(&self, id: WordId) -> &Word {
        let index = id.index() - 1;
        match &self.packed {
            Some(packed) if index < packed.len() => packed.get(index),
            _ => &self.unpacked[index - self.num_packed()],
        }
    }

    /// The words that have these ids.
    pub fn words(&self, ids: &[WordId]) -> Vec<&Word> {
        ids.iter().map(|&id| self.word(id)).collect()
    }

    /// How likely pauses are.
    pub fn pauses(&self) -> Pauses {
        self.pauses
    }

    /// What words are made of, if this lexicon came from [`from_units`](Self::from_units) or [`of_phones`](Self::of_phones).
    pub fn units(&self) -> Option<Units> {
        self.units
    }

    /// Whether its words are phones, whose symbols differ by letter case.
    fn is_of_phones(&self) -> bool {
        self.units() == Some(Units::Phones)
    }

    /// The word with this spelling or, failing that, one that differs only in letter case or typography.
    pub fn find(&self, spelling: &str) -> Option<WordId> {
        let alike = self.index.alike(spelling).iter().copied();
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
        self.index.has_prefix(prefix)
    }

    fn num_words(&self) -> usize {
        self.num_words()
    }
}
