//! The phones of a model, with their places in the word.

use crate::Error;
use primitives::PhoneId;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use unicode_normalization::UnicodeNormalization;

/// Where in its word a phone stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    positioned: bool,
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
        let ids: BTreeMap<_, _> =
            stored.symbols.iter().map(|symbol| symbol.nfc().collect()).zip((1..).map(PhoneId)).collect();
        let fault = if count > Self::MAX_PHONES {
            format!("it has {count} phones with their word positions, and the limit is {}", Self::MAX_PHONES)
        } else if ids.len() != count
            || ids.keys().any(|symbol: &String| symbol.split_whitespace().ne([symbol.as_str()]))
        {
            "a symbol is repeated, empty or holds a space".into()
        } else if !stored.silences.contains(&stored.pause)
            || stored.silences.iter().any(|id| !(1..=count).contains(&id.index()))
        {
            "the pause is not a silence, or a silence is not a phone".into()
        } else {
            let mut is_silence = vec![false; count + 1];
            stored.silences.iter().for_each(|phone| is_silence[phone.index()] = true);
            let mut speech = stored.symbols.iter().zip(&is_silence[1..]).filter(|(_, silent)| !**silent);
            let positioned = speech.all(|(symbol, _)| split(symbol).1.is_some());
            return Ok(Self { stored, ids, is_silence, positioned });
        };
        Err(Error::Phones(fault))
    }
}

fn split(symbol: &str) -> (&str, Option<Position>) {
    let placed = Position::ALL.into_iter().find_map(|place| Some((symbol.strip_suffix(place.suffix())?, Some(place))));
    placed.unwrap_or((symbol, None))
}

/// The sound that a base phone is a variety of: its name less stress or tone digits and IPA diacritics.
fn family(base: &str) -> String {
    let is_mark =
        |c: &char| matches!(c, '\u{2b0}'..='\u{36f}' | '\u{1d2c}'..='\u{1dff}' | '\u{2070}'..='\u{207f}' | ':');
    let stem: String = base.trim_end_matches(|c: char| c.is_ascii_digit()).nfd().filter(|c| !is_mark(c)).collect();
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
        let silences = [Self::PAUSE, Self::UNKNOWN];
        let distinct: BTreeSet<_> = bases.into_iter().collect();
        let speech = distinct.into_iter().filter(|base| !silences.iter().any(|name| name.eq_ignore_ascii_case(base)));
        let speech: BTreeSet<String> = speech.map(|base| base.nfc().collect()).collect();
        let placed = |base: &str| Position::ALL.map(|place| format!("{base}{}", place.suffix()));
        let mut symbols: Vec<_> =
            silences.iter().flat_map(|&base| [base.into()].into_iter().chain(placed(base))).collect();
        let silences = (1..=symbols.len()).map(PhoneId::from_index).collect();
        symbols.extend(speech.iter().flat_map(|base| placed(base)));
        Self::new(symbols, silences, PhoneId(1), Self::UNKNOWN)
    }

    /// The number of phones, which is also the largest id.
    pub fn num_phones(&self) -> usize {
        self.stored.symbols.len()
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
        if self.positioned { split(self.symbol(phone)).0 } else { self.symbol(phone) }
    }

    /// A phone's place in the word, if it has one.
    pub fn position(&self, phone: PhoneId) -> Option<Position> {
        split(self.symbol(phone)).1.filter(|_| self.positioned)
    }

    /// Whether a phone is a pause or a noise.
    #[inline]
    pub fn is_silence(&self, phone: PhoneId) -> bool {
        self.is_silence[phone.index()]
    }

    /// The silence that may stand between words.
    pub fn pause(&self) -> PhoneId {
        self.stored.pause
    }

    /// The phone of a word that has no pronunciation; the pause, if the set has none for the purpose.
    pub fn unknown(&self) -> PhoneId {
        self.placed(&self.stored.unknown, Position::Singleton).unwrap_or(self.pause())
    }

    /// The phone with exactly this symbol.
    pub fn find(&self, symbol: &str) -> Option<PhoneId> {
        self.ids.get(symbol).or_else(|| self.ids.get(&symbol.nfc().collect::<String>())).copied()
    }

    /// The phone for a base at a position. Letter case matters only where it tells two phones apart.
    pub fn placed(&self, base: &str, position: Position) -> Option<PhoneId> {
        let suffix = if self.positioned { position.suffix() } else { "" };
        let find = |base: &str| self.find(&format!("{base}{suffix}")).or_else(|| self.find(base));
        let one_case = |change: fn(&str) -> String| {
            let found = find(&change(base))?;
            let mut speech = self.iter().filter(|&phone| !self.is_silence(phone)).map(|phone| self.base(phone));
            (self.is_silence(found) || speech.all(|name| change(name) == name)).then_some(found)
        };
        find(base).or_else(|| one_case(str::to_ascii_lowercase)).or_else(|| one_case(str::to_ascii_uppercase))
    }

    fn group_by<K: Ord>(&self, key: impl Fn(PhoneId) -> K) -> Vec<Vec<PhoneId>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        self.iter().for_each(|phone| groups.entry((self.is_silence(phone), key(phone))).or_default().push(phone));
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
            own.into_iter().for_each(|mark| marks.entry(mark).or_default().push(phone));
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
        assert_eq!(set.symbol(set.placed("SIL", Position::Singleton).unwrap()), "sil_S");
        assert_eq!(set.placed("a\u{303}", Position::End), set.find("ã_E"));
        assert_eq!(set.placed("T", Position::End), None, "this set uses both cases, so T is not t");
    }
}
