//! The phones of a model, with their word positions.

use crate::Error;
use primitives::PhoneId;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use unicode_normalization::UnicodeNormalization;

/// Where in its word a phone stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Position {
    /// First of several: `_B`.
    Begin,
    /// Last of several: `_E`.
    End,
    /// Neither first nor last: `_I`.
    Internal,
    /// The whole word: `_S`.
    Singleton,
}

impl Position {
    /// In the order of their phone ids.
    pub const ALL: [Self; 4] = [Self::Begin, Self::End, Self::Internal, Self::Singleton];

    /// What marks the position in a phone's symbol.
    pub fn suffix(self) -> &'static str {
        ["_B", "_E", "_I", "_S"][self as usize]
    }

    /// The position of phone `index` in a word of `len`.
    pub fn of(index: usize, len: usize) -> Self {
        match (index == 0, index + 1 == len) {
            (true, true) => Self::Singleton,
            (true, false) => Self::Begin,
            (false, true) => Self::End,
            (false, false) => Self::Internal,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stored {
    symbols: Vec<String>,
    silences: Vec<PhoneId>,
    pause: PhoneId,
    unknown: String,
}

/// The phones of a model. A phone is a *base*, as a lexicon spells it, and perhaps a [`Position`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct PhoneSet {
    stored: Stored,
    ids: BTreeMap<String, PhoneId>,
    is_silence: Vec<bool>,
    position_dependent: bool,
}

impl From<PhoneSet> for Stored {
    fn from(set: PhoneSet) -> Self {
        set.stored
    }
}

impl TryFrom<Stored> for PhoneSet {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self, Error> {
        let count = stored.symbols.len();
        if count > Self::MAX_PHONES {
            let limit = Self::MAX_PHONES;
            return Err(Error::Phones(format!(
                "it has {count} phones with their word positions, and the limit is {limit}"
            )));
        }
        let symbols = stored.symbols.iter().map(|symbol| symbol.nfc().collect::<String>());
        let ids: BTreeMap<_, _> = symbols.zip((1..).map(PhoneId)).collect();
        if ids.len() != count || ids.keys().any(|symbol| symbol.is_empty() || symbol.contains(char::is_whitespace)) {
            return Err(Error::Phones("a symbol is repeated, empty or holds a space".into()));
        }
        let is_phone = |phone: &PhoneId| (1..=count).contains(&phone.index());
        if !stored.silences.contains(&stored.pause) || !stored.silences.iter().all(is_phone) {
            return Err(Error::Phones("the pause is not a silence, or a silence is not a phone".into()));
        }
        let mut is_silence = vec![false; count + 1];
        for phone in &stored.silences {
            is_silence[phone.index()] = true;
        }
        let has_position = |symbol: &str| split_position(symbol).1.is_some();
        let position_dependent =
            stored.symbols.iter().zip(&is_silence[1..]).all(|(symbol, &silent)| silent || has_position(symbol));
        Ok(Self { stored, ids, is_silence, position_dependent })
    }
}

/// A symbol's base, and the position that its suffix names.
fn split_position(symbol: &str) -> (&str, Option<Position>) {
    for position in Position::ALL {
        if let Some(base) = symbol.strip_suffix(position.suffix()) {
            return (base, Some(position));
        }
    }
    (symbol, None)
}

/// Whether a character modifies an IPA symbol: a modifier letter, a diacritic, a superscript, or a colon for length.
fn is_modifier(c: char) -> bool {
    matches!(c, '\u{2b0}'..='\u{36f}' | '\u{1d2c}'..='\u{1dff}' | '\u{2070}'..='\u{207f}' | ':')
}

/// The sound that a base phone is a variety of: its name less stress or tone digits and IPA diacritics.
fn family(base: &str) -> String {
    let without_digits = base.trim_end_matches(|c: char| c.is_ascii_digit());
    let stem: String = without_digits.nfd().filter(|&c| !is_modifier(c)).collect();
    if stem.is_empty() { base.into() } else { stem }
}

impl PhoneSet {
    /// The most phones a set may have, counting each word position.
    pub const MAX_PHONES: usize = 16_000;
    /// The base phone of the optional pause in sets made by [`for_bases`](Self::for_bases).
    pub const PAUSE: &str = "sil";
    /// The base phone of unknown words in sets made by [`for_bases`](Self::for_bases).
    pub const UNKNOWN: &str = "spn";

    /// Takes the symbols of phones 1, 2, …, which of them are not speech, the one that may stand
    /// between words, and the base phone of unknown words.
    pub fn new(symbols: Vec<String>, silences: Vec<PhoneId>, pause: PhoneId, unknown: &str) -> Result<Self, Error> {
        Stored { symbols, silences, pause, unknown: unknown.into() }.try_into()
    }

    /// The two silences, and each of `bases` in every word position.
    pub fn for_bases<'a>(bases: impl IntoIterator<Item = &'a str>) -> Result<Self, Error> {
        let silence_bases = [Self::PAUSE, Self::UNKNOWN];
        let is_speech = |base: &&str| !silence_bases.iter().any(|silence| silence.eq_ignore_ascii_case(base));
        let mut distinct = FxHashSet::default();
        bases.into_iter().for_each(|base| _ = distinct.insert(base));
        let speech: BTreeSet<String> =
            distinct.into_iter().filter(is_speech).map(|base| base.nfc().collect()).collect();
        let in_every_position = |base: &str| Position::ALL.map(|position| format!("{base}{}", position.suffix()));
        let mut symbols = Vec::new();
        for base in silence_bases {
            symbols.push(base.to_owned());
            symbols.extend(in_every_position(base));
        }
        let silences = (1..=symbols.len()).map(PhoneId::from_index).collect();
        for base in &speech {
            symbols.extend(in_every_position(base));
        }
        Self::new(symbols, silences, PhoneId(1), Self::UNKNOWN)
    }

    /// The number of phones, which is also the largest id.
    pub fn num_phones(&self) -> usize {
        self.stored.symbols.len()
    }

    /// Whether an id is that of a phone.
    pub fn contains(&self, phone: PhoneId) -> bool {
        (1..=self.num_phones()).contains(&phone.index())
    }

    /// All the phones.
    pub fn iter(&self) -> impl Iterator<Item = PhoneId> + Clone + use<> {
        (1..=self.num_phones()).map(PhoneId::from_index)
    }

    /// A phone's symbol, with its position's suffix.
    pub fn symbol(&self, phone: PhoneId) -> &str {
        &self.stored.symbols[phone.index() - 1]
    }

    /// A phone's name without its position.
    pub fn base(&self, phone: PhoneId) -> &str {
        if self.position_dependent { split_position(self.symbol(phone)).0 } else { self.symbol(phone) }
    }

    /// A phone's position in the word, if it has one.
    pub fn position(&self, phone: PhoneId) -> Option<Position> {
        split_position(self.symbol(phone)).1.filter(|_| self.position_dependent)
    }

    /// Whether a phone is a pause or a noise.
    #[inline]
    pub fn is_silence(&self, phone: PhoneId) -> bool {
        self.is_silence[phone.index()]
    }

    /// The phones that are not speech, as they were given.
    pub fn silences(&self) -> &[PhoneId] {
        &self.stored.silences
    }

    /// The base phone of unknown words, as it was given.
    pub fn unknown_base(&self) -> &str {
        &self.stored.unknown
    }

    /// The silence that may stand between words.
    pub fn pause(&self) -> PhoneId {
        self.stored.pause
    }

    /// The phone of a word that has no pronunciation; the pause, if the set has none for the purpose.
    pub fn unknown(&self) -> PhoneId {
        self.at_position(&self.stored.unknown, Position::Singleton).unwrap_or(self.pause())
    }

    /// The phone with exactly this symbol.
    pub fn find(&self, symbol: &str) -> Option<PhoneId> {
        self.ids.get(symbol).or_else(|| self.ids.get(&symbol.nfc().collect::<String>())).copied()
    }

    /// The phone for a base at a position. Letter case matters only where it tells two phones apart.
    pub fn at_position(&self, base: &str, position: Position) -> Option<PhoneId> {
        let suffix = if self.position_dependent { position.suffix() } else { "" };
        let find = |base: &str| self.find(&format!("{base}{suffix}")).or_else(|| self.find(base));
        let one_case = |change: fn(&str) -> String| {
            let found = find(&change(base))?;
            let mut speech = self.iter().filter(|&phone| !self.is_silence(phone)).map(|phone| self.base(phone));
            (self.is_silence(found) || speech.all(|name| change(name) == name)).then_some(found)
        };
        find(base).or_else(|| one_case(str::to_ascii_lowercase)).or_else(|| one_case(str::to_ascii_uppercase))
    }

    /// The phones of a word that is made of these bases, if the set has them all.
    pub fn in_word(&self, bases: &[impl AsRef<str>]) -> Option<Vec<PhoneId>> {
        let positions = (0..bases.len()).map(|index| Position::of(index, bases.len()));
        bases.iter().zip(positions).map(|(base, position)| self.at_position(base.as_ref(), position)).collect()
    }

    /// Those of a word's bases that the set lacks.
    pub fn lacking<'a>(&self, bases: &'a [impl AsRef<str>]) -> impl Iterator<Item = &'a str> {
        let is_lacking =
            |&(index, base): &(usize, &str)| self.at_position(base, Position::of(index, bases.len())).is_none();
        bases.iter().map(AsRef::as_ref).enumerate().filter(is_lacking).map(|(_, base)| base)
    }

    fn group_by<K: Ord>(&self, key: impl Fn(PhoneId) -> K) -> Vec<Vec<PhoneId>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for phone in self.iter() {
            groups.entry((self.is_silence(phone), key(phone))).or_default().push(phone);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort();
        groups
    }

    /// The phones, grouped by base.
    pub fn by_base(&self) -> Vec<Vec<PhoneId>> {
        self.group_by(|phone| self.base(phone))
    }

    /// The phones, grouped so that `AH0` and `AH1`, or `t`, `tʰ` and `t̪ː`, are together. A group shares
    /// its states until the tree finds the data to tell its members apart.
    pub fn by_family(&self) -> Vec<Vec<PhoneId>> {
        self.group_by(|phone| family(self.base(phone)))
    }

    /// Sets that a tree may ask about and that the symbols alone define: word positions, and each
    /// stress digit or diacritic.
    pub fn symbol_questions(&self) -> Vec<Vec<PhoneId>> {
        let mut marks = BTreeMap::<char, Vec<_>>::new();
        for phone in self.iter() {
            let stem = family(self.base(phone));
            let own: BTreeSet<_> = self.base(phone).nfd().filter(|&c| !stem.contains(c)).collect();
            for mark in own {
                marks.entry(mark).or_default().push(phone);
            }
        }
        self.group_by(|phone| self.position(phone)).into_iter().chain(marks.into_values()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn varieties_of_a_sound_share_a_family() {
        let set = PhoneSet::for_bases(["AH0", "AH1", "t", "tʰ", "t̪ː", "ã", "a", "SIL", "2"]).unwrap();
        let bases = |group: &Vec<PhoneId>| group.iter().map(|&phone| set.base(phone)).collect::<BTreeSet<_>>().len();
        assert_eq!(set.by_family().iter().map(bases).collect::<Vec<_>>(), [1, 1, 1, 2, 2, 3]);
        assert_eq!(set.symbol(set.at_position("SIL", Position::Singleton).unwrap()), "sil_S");
        assert_eq!(set.at_position("a\u{303}", Position::End), set.find("ã_E"));
        assert_eq!(set.at_position("T", Position::End), None, "this set uses both cases, so T is not t");
    }
}
