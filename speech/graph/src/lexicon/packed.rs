//! Words as a model file holds them. A transcript needs few of a dictionary's words, so each is unpacked when asked for.

use super::word::{Pronunciation, Word};
use primitives::{PackedInts, PackedRanges, PhoneId};
use rustc_hash::FxHashMap;
use std::sync::OnceLock;

/// Words that are unpacked together.
const PAGE: usize = 8;

/// Plain words, as a column for each of their parts.
#[derive(Clone, Debug, PartialEq)]
pub struct WordColumns {
    /// End to end.
    pub spellings: String,
    /// By word, in bytes.
    pub spelling_lengths: PackedInts,
    /// By word.
    pub pronunciation_counts: PackedInts,
    /// By pronunciation.
    pub phone_counts: PackedInts,
    /// Those of all the pronunciations.
    pub phones: PackedInts,
    /// By pronunciation, which of the `figures` it has.
    pub figure_indices: PackedInts,
    /// The distinct pronunciations, once their phones are left out.
    pub figures: Vec<Pronunciation>,
}

impl WordColumns {
    pub(super) fn new<'a>(words: impl Iterator<Item = &'a Word>) -> Self {
        let mut spellings = String::new();
        let [mut spelling_lengths, mut pronunciation_counts, mut phone_counts, mut phones, mut figure_indices] =
            [const { Vec::new() }; 5];
        let mut figures = Vec::new();
        let mut index_of = FxHashMap::default();
        for word in words {
            spellings.push_str(&word.spelling);
            spelling_lengths.push(word.spelling.len() as u32);
            pronunciation_counts.push(word.pronunciations.len() as u32);
            for own in &word.pronunciations {
                phone_counts.push(own.phones.len() as u32);
                phones.extend(own.phones.iter().map(|phone| phone.0));
                let weights = [own.log_weight, own.after_pause, own.after_word].map(f32::to_bits);
                let index = index_of.entry((weights, own.pause_after.map(f32::to_bits))).or_insert_with(|| {
                    figures.push(Pronunciation { phones: Vec::new(), ..*own });
                    figures.len() as u32 - 1
                });
                figure_indices.push(*index);
            }
        }
        Self {
            spellings,
            spelling_lengths: PackedInts::new(&spelling_lengths),
            pronunciation_counts: PackedInts::new(&pronunciation_counts),
            phone_counts: PackedInts::new(&phone_counts),
            phones: PackedInts::new(&phones),
            figure_indices: PackedInts::new(&figure_indices),
            figures,
        }
    }
}

/// Columns that are known to hold valid words.
pub(super) struct PackedWords {
    spellings: String,
    spelling_ranges: PackedRanges,
    pronunciation_ranges: PackedRanges,
    phone_ranges: PackedRanges,
    phones: PackedInts,
    figure_indices: PackedInts,
    figures: Vec<Pronunciation>,
    /// The lowest of the `phones`, and the highest.
    pub extreme_phones: [PhoneId; 2],
    pages: Vec<OnceLock<Box<[Word]>>>,
}

/// The lowest and the highest of `numbers`.
fn extremes(numbers: &PackedInts) -> (u32, u32) {
    numbers.iter().fold((u32::MAX, 0), |(least, most), number| (least.min(number), most.max(number)))
}

impl PackedWords {
    /// `None` unless the columns fit together, and every word is valid.
    pub fn new(columns: WordColumns) -> Option<Self> {
        let num_words = columns.spelling_lengths.len();
        let num_pronunciations = columns.phone_counts.len();
        let mut end = 0;
        let ends_a_character = |length: u32| {
            end += length as usize;
            columns.spellings.is_char_boundary(end)
        };
        let is_sound = columns.pronunciation_counts.len() == num_words
            && columns.figure_indices.len() == num_pronunciations
            && columns.spelling_lengths.iter().all(ends_a_character)
            && extremes(&columns.pronunciation_counts).0 > 0
            && extremes(&columns.phone_counts).0 > 0
            && (extremes(&columns.figure_indices).1 as usize) < columns.figures.len()
            && columns.figures.iter().all(Pronunciation::has_valid_figures);
        if !is_sound {
            return None;
        }
        let (lowest, highest) = extremes(&columns.phones);
        Some(Self {
            spelling_ranges: PackedRanges::new(columns.spelling_lengths, columns.spellings.len())?,
            pronunciation_ranges: PackedRanges::new(columns.pronunciation_counts, num_pronunciations)?,
            phone_ranges: PackedRanges::new(columns.phone_counts, columns.phones.len())?,
            spellings: columns.spellings,
            phones: columns.phones,
            figure_indices: columns.figure_indices,
            figures: columns.figures,
            extreme_phones: [lowest, highest].map(PhoneId),
            pages: (0..num_words.div_ceil(PAGE)).map(|_| OnceLock::new()).collect(),
        })
    }

    pub fn len(&self) -> usize {
        self.spelling_ranges.lengths().len()
    }

    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        let mut rest = self.spellings.as_str();
        (0..self.len()).map(move |index| {
            let (spelling, after) = rest.split_at(self.spelling_ranges.lengths().get(index) as usize);
            rest = after;
            spelling
        })
    }

    pub fn unpack(&self, index: usize) -> Word {
        let pronunciation = |index: usize| Pronunciation {
            phones: self.phone_ranges.get(index).map(|at| PhoneId(self.phones.get(at))).collect(),
            ..self.figures[self.figure_indices.get(index) as usize]
        };
        let spelling = self.spellings[self.spelling_ranges.get(index)].into();
        Word::new(spelling, self.pronunciation_ranges.get(index).map(pronunciation).collect())
    }

    #[inline]
    pub fn get(&self, index: usize) -> &Word {
        let first = index - index % PAGE;
        let unpack = || (first..self.len().min(first + PAGE)).map(|index| self.unpack(index)).collect();
        &self.pages[index / PAGE].get_or_init(unpack)[index - first]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Lexicon, Pauses, PhoneSet};

    fn lexicon() -> (Lexicon, PhoneSet) {
        let phones = PhoneSet::for_bases(["a", "b"]).unwrap();
        let text: String = (1..40).map(|n| format!("É{n} 0.{n} a b\nÉ{n} 1.0 0.{n} b\nw{n} a a b\n")).collect();
        let entries = io_formats::lexicon::parse(&text).unwrap();
        (Lexicon::from_entries(&entries, &phones, Pauses::default()).unwrap().0, phones)
    }

    #[test]
    fn a_lexicon_from_columns_acts_as_the_one_that_gave_them() {
        let (mut plain, phones) = lexicon();
        let mut packed = Lexicon::from_columns(plain.to_columns(), plain.pauses(), None).unwrap();
        assert_eq!(packed.check(&phones), Ok(()));
        assert!(packed.check(&PhoneSet::for_bases(["a"]).unwrap()).is_err());
        for kept in [100, 50] {
            for lexicon in [&mut plain, &mut packed] {
                lexicon.extend(Word::from_bases(format!("added{kept}"), &["b"], &phones));
                lexicon.truncate(kept);
            }
            assert_eq!(packed, plain);
            assert!(plain.iter().all(|(id, word)| packed.find(&word.spelling.to_uppercase()) == Some(id)));
            assert_eq!(packed.find("added100").is_some(), kept == 100);
        }
    }

    #[test]
    fn columns_that_hold_no_valid_words_are_refused() {
        fn changed(numbers: &PackedInts, change: impl Fn(&mut Vec<u32>)) -> PackedInts {
            let mut numbers = numbers.iter().collect();
            change(&mut numbers);
            PackedInts::new(&numbers)
        }
        let emptied = |numbers: &mut Vec<u32>| numbers[1] += std::mem::take(&mut numbers[0]);
        let inside_a_letter = |numbers: &mut Vec<u32>| {
            numbers[77] += 1;
            numbers[78] -= 1;
        };
        let faults: [&dyn Fn(&mut WordColumns); 7] = [
            &|it| it.spellings.push('x'),
            &|it| it.spelling_lengths = changed(&it.spelling_lengths, inside_a_letter),
            &|it| it.pronunciation_counts = changed(&it.pronunciation_counts, emptied),
            &|it| it.phone_counts = changed(&it.phone_counts, emptied),
            &|it| it.phones = changed(&it.phones, |phones| phones.truncate(9)),
            &|it| it.figures.truncate(1),
            &|it| it.figures[1].pause_after = Some(1.0),
        ];
        for (number, fault) in faults.iter().enumerate() {
            let mut columns = lexicon().0.to_columns();
            fault(&mut columns);
            assert!(Lexicon::from_columns(columns, Pauses::default(), None).is_err(), "{number}");
        }
    }
}
