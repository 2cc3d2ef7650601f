//! Words, their pronunciations, and how likely a pause is between them.

mod text;
mod usage;

pub use text::{Token, fold};
pub use usage::Usage;

use crate::{Error, PhoneSet, Position};
use io_formats::lexicon::Entry;
use primitives::{PhoneId, WordId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// The word that stands for any word without a pronunciation. Every lexicon has it.
pub const UNKNOWN_WORD: &str = "<unk>";

/// One way to say a word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pronunciation {
    /// Its phones, with their word positions. Never empty.
    pub phones: Vec<PhoneId>,
    /// Added to a path that uses it; 0 for the likeliest.
    pub log_weight: f32,
    /// The probability that a pause follows, if it is not [`Pauses::between`].
    pub pause_after: Option<f32>,
    /// Added when it follows a pause. May be positive.
    pub after_pause: f32,
    /// Added when it follows a word directly. May be positive.
    pub after_word: f32,
}

impl Pronunciation {
    /// A pronunciation with no preferences of its own.
    pub fn new(phones: Vec<PhoneId>) -> Self {
        Self { phones, log_weight: 0.0, pause_after: None, after_pause: 0.0, after_word: 0.0 }
    }
}

/// A word of a lexicon.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Word {
    /// As the lexicon spells it.
    pub spelling: String,
    /// Never empty.
    pub pronunciations: Vec<Pronunciation>,
}

/// How likely pauses are where no pronunciation says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pauses {
    /// The probability of a pause before the first word.
    pub initial: f32,
    /// The probability of a pause after a word.
    pub between: f32,
    /// Added to a path that ends with a pause.
    pub end_after_pause: f32,
    /// Added to a path that ends with a word.
    pub end_after_word: f32,
}

impl Default for Pauses {
    fn default() -> Self {
        Self { initial: 0.5, between: 0.5, end_after_pause: 0.0, end_after_word: 0.0 }
    }
}

/// What stands in for a lexicon where there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Units {
    /// Each letter of a word is a phone.
    Letters,
    /// The transcripts are phones with spaces between them.
    Phones,
}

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
        let is_chance = |chance: f32| chance > 0.0 && chance < 1.0;
        let is_sound = |way: &Pronunciation| {
            !way.phones.is_empty()
                && way.pause_after.is_none_or(is_chance)
                && (way.log_weight + way.after_pause + way.after_word).abs() < 1e6
        };
        let Pauses { initial, between, end_after_pause, end_after_word } = stored.pauses;
        if !(is_chance(initial) && is_chance(between) && (end_after_pause + end_after_word).abs() < 1e6) {
            return Err(Error::Lexicon("a pause probability is not between 0 and 1".into()));
        }
        let is_word = |word: &Word| !word.pronunciations.is_empty() && word.pronunciations.iter().all(is_sound);
        if let Some(word) = stored.words.iter().find(|word| !is_word(word)) {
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

fn from_entry(entry: &Entry, phones: Vec<PhoneId>) -> Pronunciation {
    let given = |value: Option<f32>| value.filter(|&value| value > 0.0);
    Pronunciation {
        phones,
        log_weight: entry.probability.map_or(0.0, |chance| -chance.max(0.01).ln().abs()),
        pause_after: given(entry.silence_after).map(|chance| chance.clamp(1e-3, 0.999)),
        after_pause: given(entry.silence_before_correction).map_or(0.0, f32::ln),
        after_word: given(entry.nonsilence_before_correction).map_or(0.0, f32::ln),
    }
}

impl Lexicon {
    /// The id of [`UNKNOWN_WORD`].
    pub const UNKNOWN: WordId = WordId(1);

    /// A lexicon of `words` in their order, after the one that stands for [`UNKNOWN_WORD`].
    pub fn from_words(unknown: Word, words: Vec<Word>, pauses: Pauses) -> Result<Self, Error> {
        Stored { words: [unknown].into_iter().chain(words).collect(), pauses, units: None }.try_into()
    }

    /// A lexicon of nothing but [`UNKNOWN_WORD`].
    pub fn empty(phones: &PhoneSet, pauses: Pauses) -> Result<Self, Error> {
        Ok(Self::from_entries(&[], phones, pauses)?.0)
    }

    /// Builds a lexicon from the lines of a file, in any order. Also returns the entries that were left
    /// out because `phones` lacks one of their phones.
    pub fn from_entries<'a>(
        entries: &'a [Entry],
        phones: &PhoneSet,
        pauses: Pauses,
    ) -> Result<(Self, Vec<&'a Entry>), Error> {
        let mut placed = FxHashMap::default();
        let (mut sorted, mut unusable) = (Vec::with_capacity(entries.len()), Vec::new());
        for entry in entries {
            let ids = entry.phones.iter().enumerate().map(|(index, base)| {
                let position = Position::of(index, entry.phones.len());
                *placed.entry((base.as_str(), position as u8)).or_insert_with(|| phones.placed(base, position))
            });
            match ids.collect::<Option<Vec<_>>>() {
                Some(ids) => sorted.push((fold(&entry.word), entry, from_entry(entry, ids))),
                None => unusable.push(entry),
            }
        }
        sorted.sort_by(|a, b| (&a.0, &a.1.word, &a.2.phones).cmp(&(&b.0, &b.1.word, &b.2.phones)));
        sorted.dedup_by(|a, b| a.1.word == b.1.word && a.2.phones == b.2.phones);
        let mut words = vec![Word { spelling: UNKNOWN_WORD.into(), pronunciations: Vec::new() }];
        for (key, entry, pronunciation) in sorted {
            if key != UNKNOWN_WORD && words[words.len() - 1].spelling != entry.word {
                words.push(Word { spelling: entry.word.clone(), pronunciations: Vec::new() });
            }
            let at = if key == UNKNOWN_WORD { 0 } else { words.len() - 1 };
            if at == 0 {
                words[0].spelling.clone_from(&entry.word);
            }
            words[at].pronunciations.push(pronunciation);
        }
        if words[0].pronunciations.is_empty() {
            words[0].pronunciations.push(Pronunciation::new(vec![phones.unknown()]));
        }
        Ok((Stored { words, pauses, units: None }.try_into()?, unusable))
    }

    /// A phone set and a lexicon for all that `transcripts` hold, with each word made of its own `units`.
    pub fn from_units<'a>(
        transcripts: impl IntoIterator<Item = &'a str>,
        units: Units,
    ) -> Result<(PhoneSet, Self), Error> {
        let (mut bare, _) = Self::from_entries(&[], &PhoneSet::for_bases([])?, Pauses::default())?;
        bare.stored.units = Some(units);
        let tokens = transcripts.into_iter().flat_map(|text| bare.tokenize(text));
        let spellings: std::collections::BTreeSet<_> = tokens.filter_map(|token| bare.new_spelling(&token)).collect();
        let spelled: Vec<_> = spellings.into_iter().map(|word| (units.spell(&word), word)).collect();
        let phones = PhoneSet::for_bases(spelled.iter().flat_map(|(bases, _)| bases).map(String::as_str))?;
        bare.extend(spelled.into_iter().filter_map(|(bases, word)| Word::from_bases(word, &bases, &phones)));
        Ok((phones, bare))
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
        self.stored.words.truncate(num_words.max(1));
        self.index.retain(|(_, id)| id.index() <= num_words.max(1));
    }

    /// Takes over what `trained` has learnt of each pronunciation that both have and that has no figures here.
    pub fn inherit(&mut self, trained: &Self) {
        for word in &mut self.stored.words {
            let Some(id) = trained.find(&word.spelling) else { continue };
            for way in word.pronunciations.iter_mut().filter(|way| way.log_weight == 0.0 && way.pause_after.is_none()) {
                if let Some(learnt) = trained.word(id).pronunciations.iter().find(|other| other.phones == way.phones) {
                    way.clone_from(learnt);
                }
            }
        }
    }

    /// Checks that every phone is one of `phones`.
    pub fn check(&self, phones: &PhoneSet) -> Result<(), Error> {
        let mut used = self.iter().flat_map(|(_, word)| &word.pronunciations).flat_map(|way| &way.phones);
        match used.find(|phone| !(1..=phones.num_phones()).contains(&phone.index())) {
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

    /// The log-probabilities of a pause, and of none, after a pronunciation.
    pub fn log_pause_after(&self, pronunciation: &Pronunciation) -> (f32, f32) {
        let chance = pronunciation.pause_after.unwrap_or(self.pauses().between);
        (chance.ln(), (1.0 - chance).ln())
    }

    /// The word with this spelling or, failing that, one that differs only in letter case or typography.
    pub fn find(&self, spelling: &str) -> Option<WordId> {
        let key = fold(spelling);
        let from = self.index.partition_point(|(other, _)| *other < key);
        let alike = self.index[from..].iter().take_while(|(other, _)| *other == key).map(|&(_, id)| id);
        let exact_only = self.units() == Some(Units::Phones);
        if !exact_only && alike.clone().nth(1).is_none() {
            return alike.clone().next();
        }
        let spelled = |spelling: &str| alike.clone().find(|&id| self.word(id).spelling.nfc().eq(spelling.nfc()));
        spelled(spelling).or_else(|| if exact_only { None } else { spelled(&key).or(alike.clone().next()) })
    }
}

impl Word {
    /// A word with one pronunciation, if there are `bases` and `phones` has them all.
    pub fn from_bases(spelling: String, bases: &[impl AsRef<str>], phones: &PhoneSet) -> Option<Self> {
        let placed =
            bases.iter().enumerate().map(|(at, base)| phones.placed(base.as_ref(), Position::of(at, bases.len())));
        let placed: Vec<_> = placed.collect::<Option<_>>()?;
        (!placed.is_empty()).then(|| Self { spelling, pronunciations: vec![Pronunciation::new(placed)] })
    }
}
