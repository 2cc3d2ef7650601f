//! A lexicon from entries: spellings with base phones, and perhaps probabilities.

use super::word::{Pauses, Pronunciation, Word};
use super::{Lexicon, MIN_PRONUNCIATION_PROBABILITY, UNKNOWN_WORD};
use crate::{Error, PhoneSet, Position};
use io_formats::lexicon::Entry;
use primitives::PhoneId;
use rustc_hash::FxHashMap;
use senone_text::fold;

/// An entry's probability of a pause stays this far from 0 and 1, so that both outcomes remain possible.
const PAUSE_PROBABILITY_RANGE: (f32, f32) = (0.001, 0.999);

/// An entry whose phones have been found.
struct Variant<'a> {
    folded: String,
    entry: &'a Entry,
    phones: Vec<PhoneId>,
}

impl Variant<'_> {
    fn sort_key(&self) -> (&str, &str, &[PhoneId]) {
        (&self.folded, &self.entry.word, &self.phones)
    }
}

impl Lexicon {
    /// A lexicon from pairs of a spelling and its base phones, with spaces between those. A word may come more than once.
    pub fn from_pronunciations(
        pronunciations: impl IntoIterator<Item = (impl Into<String>, impl AsRef<str>)>,
        phones: &PhoneSet,
    ) -> Result<Self, Error> {
        let mut entries = Vec::new();
        for (word, bases) in pronunciations {
            let phones = bases.as_ref().split_whitespace().map(String::from).collect();
            entries.push(Entry { word: word.into(), phones, ..Entry::default() });
        }
        let (lexicon, left_out) = Self::from_entries(&entries, phones, Pauses::default())?;
        for entry in left_out {
            if let Some(phone) = phones.lacking(&entry.phones).next() {
                return Err(Error::UnknownPhone { word: entry.word.clone(), phone: phone.into() });
            }
        }
        Ok(lexicon)
    }

    /// A lexicon from entries in any order. Also returns those that were left out because `phones` lacks one of their
    /// phones. Of two entries with the same spelling and phones, the first counts.
    pub fn from_entries<'a>(
        entries: &'a [Entry],
        phones: &PhoneSet,
        pauses: Pauses,
    ) -> Result<(Self, Vec<&'a Entry>), Error> {
        Self::empty(phones, pauses)?.with_entries(entries, phones)
    }

    /// As [`from_entries`](Self::from_entries), with this lexicon's figures wherever the entries give none.
    ///
    /// A word's pronunciation probabilities are relative to each other, so it keeps this lexicon's only if none of its
    /// entries gives one.
    pub fn with_entries<'a>(&self, entries: &'a [Entry], phones: &PhoneSet) -> Result<(Self, Vec<&'a Entry>), Error> {
        let (mut variants, left_out) = find_phones(entries, phones);
        variants.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
        variants.dedup_by(|a, b| a.sort_key() == b.sort_key());
        let mut unknown = Word::new(UNKNOWN_WORD.into(), Vec::new());
        let mut words = Vec::new();
        for variants in variants.chunk_by_mut(|a, b| a.entry.word == b.entry.word) {
            let word = self.word_of(variants);
            if variants[0].folded == UNKNOWN_WORD {
                unknown.spelling = word.spelling;
                unknown.pronunciations.extend(word.pronunciations);
            } else {
                words.push(word);
            }
        }
        if unknown.pronunciations.is_empty() {
            let entry = Entry { word: UNKNOWN_WORD.into(), ..Entry::default() };
            unknown =
                self.word_of(&mut [Variant { folded: String::new(), entry: &entry, phones: vec![phones.unknown()] }]);
        }
        Ok((Self::from_words(unknown, words, self.pauses())?, left_out))
    }

    /// The word of some variants with one spelling, whose phones it takes.
    fn word_of(&self, variants: &mut [Variant<'_>]) -> Word {
        let spelling = variants[0].entry.word.clone();
        let known = self.find(&spelling).map_or(&[][..], |id| &self.word(id).pronunciations);
        let has_probabilities = variants.iter().any(|variant| variant.entry.probability.is_some());
        let mut pronunciations = Vec::with_capacity(variants.len());
        for variant in variants {
            let phones = std::mem::take(&mut variant.phones);
            let mut pronunciation = match known.iter().find(|known| known.phones == phones) {
                Some(known) => Pronunciation { phones, ..*known },
                None => Pronunciation::new(phones),
            };
            if has_probabilities {
                let probability = variant.entry.probability.unwrap_or(1.0);
                pronunciation.log_weight = -probability.max(MIN_PRONUNCIATION_PROBABILITY).ln().abs();
            }
            set_pause_figures(&mut pronunciation, variant.entry);
            pronunciations.push(pronunciation);
        }
        Word::new(spelling, pronunciations)
    }
}

/// The entries that `phones` can pronounce, and the others.
fn find_phones<'a>(entries: &'a [Entry], phones: &PhoneSet) -> (Vec<Variant<'a>>, Vec<&'a Entry>) {
    let mut found = FxHashMap::default();
    let mut variants = Vec::with_capacity(entries.len());
    let mut left_out = Vec::new();
    for entry in entries {
        let ids = entry.phones.iter().enumerate().map(|(index, base)| {
            let position = Position::of(index, entry.phones.len());
            *found.entry((base.as_str(), position)).or_insert_with(|| phones.at_position(base, position))
        });
        match ids.collect() {
            Some(phones) => variants.push(Variant { folded: fold(&entry.word), entry, phones }),
            None => left_out.push(entry),
        }
    }
    (variants, left_out)
}

/// Overwrites those that `entry` gives. In MFA's dictionaries, where these columns come from, 0 stands for none.
fn set_pause_figures(pronunciation: &mut Pronunciation, entry: &Entry) {
    let given = |value: Option<f32>| value.filter(|&value| value > 0.0);
    if let Some(probability) = given(entry.silence_after) {
        let (least, most) = PAUSE_PROBABILITY_RANGE;
        pronunciation.pause_after = Some(probability.clamp(least, most));
    }
    if let Some(factor) = given(entry.silence_before_correction) {
        pronunciation.after_pause = factor.ln();
    }
    if let Some(factor) = given(entry.nonsilence_before_correction) {
        pronunciation.after_word = factor.ln();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn phones() -> PhoneSet {
        PhoneSet::for_bases(["ax", "dh", "iy"]).unwrap()
    }

    /// For `the` as `dh ax` and as `dh iy`: its probability, that of a pause, and the two corrections.
    fn figures_with(text: &str) -> Vec<[f32; 4]> {
        let parse = |text| io_formats::lexicon::parse(text).unwrap();
        let learnt = parse("THE 1.0 0.1 1.5 0.7 dh ax\nTHE 0.29 0.2 1.2 0.8 dh iy");
        let (learnt, _) = Lexicon::from_entries(&learnt, &phones(), Pauses::default()).unwrap();
        let (lexicon, _) = learnt.with_entries(&parse(text), &phones()).unwrap();
        let figures = |own: &Pronunciation| {
            [own.log_weight.exp(), lexicon.pauses().after(own), own.after_pause.exp(), own.after_word.exp()]
        };
        let round = |figures: [f32; 4]| figures.map(|figure| (100.0 * figure).round() / 100.0);
        lexicon.word(lexicon.find("the").unwrap()).pronunciations.iter().map(figures).map(round).collect()
    }

    #[test]
    fn what_an_entry_gives_is_taken_and_the_rest_is_inherited() {
        assert_eq!(figures_with("the dh iy\nthe dh ax"), [[1.0, 0.1, 1.5, 0.7], [0.29, 0.2, 1.2, 0.8]]);
        assert_eq!(figures_with("the 1.0 dh iy\nthe 0.5 dh ax"), [[0.5, 0.1, 1.5, 0.7], [1.0, 0.2, 1.2, 0.8]]);
        assert_eq!(figures_with("the 1 dh iy\nthe 1 dh ax"), [[1.0, 0.1, 1.5, 0.7], [1.0, 0.2, 1.2, 0.8]]);
        assert_eq!(figures_with("the dh iy\nthe 0.5 dh ax"), [[0.5, 0.1, 1.5, 0.7], [1.0, 0.2, 1.2, 0.8]]);
        let neutral = "the 1.0 0.5 1.0 1.0 dh iy\nthe 1.0 0.6 dh ax";
        assert_eq!(figures_with(neutral), [[1.0, 0.6, 1.5, 0.7], [1.0, 0.5, 1.0, 1.0]]);
        assert_eq!(figures_with("the dh"), [[1.0, 0.5, 1.0, 1.0]]);
    }

    #[test]
    fn values_make_the_lexicon_that_a_file_does() {
        let entries = io_formats::lexicon::parse("the dh iy\na ax\nthe dh ax").unwrap();
        let (read, _) = Lexicon::from_entries(&entries, &phones(), Pauses::default()).unwrap();
        let from_values = |values: &[(&str, &str)]| Lexicon::from_pronunciations(values.to_vec(), &phones());
        assert_eq!(from_values(&[("a", "ax"), ("the", "dh ax"), ("the", "dh iy")]), Ok(read));
        let unknown_phone = Error::UnknownPhone { word: "thee".into(), phone: "ee".into() };
        assert_eq!(from_values(&[("thee", "dh ee")]), Err(unknown_phone));
        assert!(matches!(from_values(&[("hush", "")]), Err(Error::Lexicon(_))));
    }
}
