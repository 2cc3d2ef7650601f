//! A lexicon from entries: spellings with base phones, and perhaps probabilities.

use super::word::{Pauses, Pronunciation, Word};
use super::{Lexicon, MIN_PRONUNCIATION_PROBABILITY, UNKNOWN_WORD};
use crate::{Error, PhoneSet, Position};
use io_formats::lexicon::{AsEntry, Entry, Figures};
use primitives::PhoneId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use senone_text::fold;
use std::sync::atomic::{AtomicBool, Ordering};

/// An entry's probability of a pause stays this far from 0 and 1, so that both outcomes remain possible.
const PAUSE_PROBABILITY_RANGE: (f32, f32) = (0.001, 0.999);

/// The place of an entry among the others, which is first by its spelling without case or typography.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// The first bytes of that spelling. They settle most comparisons, with no look at the entry.
    start: [u64; 2],
    index: usize,
}

/// The ranks of `entries`, sorted so that those of one spelling are together, in their own order.
fn ranked(entries: &[impl AsEntry]) -> Vec<Rank> {
    let rank = |(index, entry): (usize, _)| {
        let mut bytes = [0; 16];
        bytes.iter_mut().zip(fold(AsEntry::word(entry)).bytes()).for_each(|(place, byte)| *place = byte);
        let start = u128::from_be_bytes(bytes);
        Rank { start: [(start >> u64::BITS) as u64, start as u64], index }
    };
    let mut ranks: Vec<_> = entries.par_iter().enumerate().map(rank).collect();
    ranks.par_sort_unstable();
    ranks.par_chunk_by_mut(|a, b| a.start == b.start).for_each(|alike| {
        alike.sort_by_cached_key(|rank| (fold(entries[rank.index].word()), entries[rank.index].word()));
    });
    ranks
}

/// Finds the phones of entries in one set, and remembers each base.
#[derive(Default)]
struct PhoneFinder<'a> {
    /// By base, its phone at each [`Position`].
    known: FxHashMap<&'a str, [Option<PhoneId>; 4]>,
    bases: Vec<&'a str>,
}

impl<'a> PhoneFinder<'a> {
    fn find(&mut self, entry: &'a impl AsEntry, phones: &PhoneSet) -> Option<Vec<PhoneId>> {
        self.bases.clear();
        self.bases.extend(entry.phones());
        let mut found = Vec::with_capacity(self.bases.len());
        for (index, &base) in self.bases.iter().enumerate() {
            let in_every_position = || Position::ALL.map(|position| phones.at_position(base, position));
            let position = Position::of(index, self.bases.len());
            found.push(self.known.entry(base).or_insert_with(in_every_position)[position as usize]?);
        }
        Some(found)
    }
}

/// An entry whose phones have been found.
struct Variant {
    phones: Vec<PhoneId>,
    figures: Figures,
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
    pub fn from_entries<'a, E: AsEntry>(
        entries: &'a [E],
        phones: &PhoneSet,
        pauses: Pauses,
    ) -> Result<(Self, Vec<&'a E>), Error> {
        Self::empty(phones, pauses)?.with_entries(entries, phones)
    }

    /// As [`from_entries`](Self::from_entries), with this lexicon's figures wherever the entries give none.
    ///
    /// A word's pronunciation probabilities are relative to each other, so it keeps this lexicon's only if none of its
    /// entries gives one.
    pub fn with_entries<'a, E: AsEntry>(
        &self,
        entries: &'a [E],
        phones: &PhoneSet,
    ) -> Result<(Self, Vec<&'a E>), Error> {
        let ranks = ranked(entries);
        let spelling = |rank: &Rank| entries[rank.index].word();
        let spellings = ranks.par_chunk_by(|a, b| a.start == b.start && spelling(a) == spelling(b));
        let is_left_out: Vec<_> = entries.iter().map(|_| AtomicBool::new(false)).collect();
        let word = |(finder, variants): &mut (PhoneFinder<'a>, Vec<Variant>), own: &[Rank]| {
            for &Rank { index, .. } in own {
                match finder.find(&entries[index], phones) {
                    Some(phones) => variants.push(Variant { phones, figures: entries[index].figures() }),
                    None => is_left_out[index].store(true, Ordering::Relaxed),
                }
            }
            self.word_of(spelling(&own[0]), variants)
        };
        let mut words: Vec<_> = spellings.map_init(Default::default, word).collect();
        words.retain(|word| !word.pronunciations.is_empty());

        let first_unknown = words.partition_point(|word| fold(&word.spelling).as_str() < UNKNOWN_WORD);
        let num_unknown = words[first_unknown..].iter().take_while(|word| fold(&word.spelling) == UNKNOWN_WORD).count();
        let mut unknown = Word::new(UNKNOWN_WORD.into(), Vec::new());
        for word in words.drain(first_unknown..first_unknown + num_unknown) {
            unknown.spelling = word.spelling;
            unknown.pronunciations.extend(word.pronunciations);
        }
        if unknown.pronunciations.is_empty() {
            let noise = Variant { phones: vec![phones.unknown()], figures: Figures::default() };
            unknown = self.word_of(UNKNOWN_WORD, &mut vec![noise]);
        }
        let left_out = entries.iter().zip(is_left_out).filter_map(|(entry, is)| is.into_inner().then_some(entry));
        Ok((Self::from_words(unknown, words, self.pauses())?, left_out.collect()))
    }

    /// The word of some variants with one spelling, which it takes.
    fn word_of(&self, spelling: &str, variants: &mut Vec<Variant>) -> Word {
        variants.sort_by(|a, b| a.phones.cmp(&b.phones));
        variants.dedup_by(|a, b| a.phones == b.phones);
        let known = self.find(spelling).map_or(&[][..], |id| &self.word(id).pronunciations);
        let has_probabilities = variants.iter().any(|variant| variant.figures.probability.is_some());
        let mut pronunciations = Vec::with_capacity(variants.len());
        for Variant { phones, figures } in variants.drain(..) {
            let mut pronunciation = match known.iter().find(|known| known.phones == phones) {
                Some(known) => Pronunciation { phones, ..*known },
                None => Pronunciation::new(phones),
            };
            if has_probabilities {
                let probability = figures.probability.unwrap_or(1.0);
                pronunciation.log_weight = -probability.max(MIN_PRONUNCIATION_PROBABILITY).ln().abs();
            }
            set_pause_figures(&mut pronunciation, figures);
            pronunciations.push(pronunciation);
        }
        Word::new(spelling.into(), pronunciations)
    }
}

/// Overwrites those that `entry` gives. In MFA's dictionaries, where these columns come from, 0 stands for none.
fn set_pause_figures(pronunciation: &mut Pronunciation, entry: Figures) {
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
