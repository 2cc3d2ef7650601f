//! The words.

use super::packed_ints::PackedInts;
use crate::error::{FileError, invalid};
use primitives::PhoneId;
use serde::{Deserialize, Serialize};
use speech_graph::WordColumns;

#[derive(Serialize, Deserialize)]
pub struct Lexicon {
    /// The first stands for unknown words.
    words: Vec<Word>,
    pauses: Pauses,
    units: Option<Units>,
}

#[derive(Serialize, Deserialize)]
struct Pauses {
    initial: f32,
    between: f32,
    end_after_pause: f32,
    end_after_word: f32,
}

#[derive(Serialize, Deserialize)]
enum Units {
    Letters,
    Phones,
}

impl Pauses {
    fn new(speech_graph::Pauses { initial, between, end_after_pause, end_after_word }: speech_graph::Pauses) -> Self {
        Self { initial, between, end_after_pause, end_after_word }
    }

    fn build(self) -> speech_graph::Pauses {
        let Self { initial, between, end_after_pause, end_after_word } = self;
        speech_graph::Pauses { initial, between, end_after_pause, end_after_word }
    }
}

impl Units {
    fn new(units: speech_graph::Units) -> Self {
        match units {
            speech_graph::Units::Letters => Self::Letters,
            speech_graph::Units::Phones => Self::Phones,
        }
    }

    fn build(self) -> speech_graph::Units {
        match self {
            Self::Letters => speech_graph::Units::Letters,
            Self::Phones => speech_graph::Units::Phones,
        }
    }
}

impl Lexicon {
    pub fn new(lexicon: &speech_graph::Lexicon) -> Self {
        Self {
            words: lexicon.iter().map(|(_, word)| Word::new(word)).collect(),
            pauses: Pauses::new(lexicon.pauses()),
            units: lexicon.units().map(Units::new),
        }
    }

    pub fn build(self) -> Result<speech_graph::Lexicon, FileError> {
        let words = self.words.into_iter().map(Word::build).collect();
        speech_graph::Lexicon::new(words, self.pauses.build(), self.units.map(Units::build)).map_err(invalid)
    }
}

/// The same with the words as [`WordColumns`], which need not be unpacked to be checked.
#[derive(Serialize, Deserialize)]
pub struct PackedLexicon<'a> {
    spellings: &'a str,
    spelling_lengths: PackedInts<'a>,
    pronunciation_counts: PackedInts<'a>,
    phone_counts: PackedInts<'a>,
    phones: PackedInts<'a>,
    figure_indices: PackedInts<'a>,
    figures: Vec<Pronunciation>,
    pauses: Pauses,
    units: Option<Units>,
}

impl<'a> PackedLexicon<'a> {
    /// `columns` are those of `lexicon`.
    pub fn new(lexicon: &speech_graph::Lexicon, columns: &'a WordColumns) -> Self {
        Self {
            spellings: &columns.spellings,
            spelling_lengths: PackedInts::new(&columns.spelling_lengths),
            pronunciation_counts: PackedInts::new(&columns.pronunciation_counts),
            phone_counts: PackedInts::new(&columns.phone_counts),
            phones: PackedInts::new(&columns.phones),
            figure_indices: PackedInts::new(&columns.figure_indices),
            figures: columns.figures.iter().map(Pronunciation::new).collect(),
            pauses: Pauses::new(lexicon.pauses()),
            units: lexicon.units().map(Units::new),
        }
    }

    pub fn build(self) -> Result<speech_graph::Lexicon, FileError> {
        let column = |numbers: PackedInts<'_>| numbers.build().ok_or_else(|| invalid("a column of the lexicon"));
        let columns = WordColumns {
            spellings: self.spellings.into(),
            spelling_lengths: column(self.spelling_lengths)?,
            pronunciation_counts: column(self.pronunciation_counts)?,
            phone_counts: column(self.phone_counts)?,
            phones: column(self.phones)?,
            figure_indices: column(self.figure_indices)?,
            figures: self.figures.into_iter().map(Pronunciation::build).collect(),
        };
        speech_graph::Lexicon::from_columns(columns, self.pauses.build(), self.units.map(Units::build)).map_err(invalid)
    }
}

#[derive(Serialize, Deserialize)]
struct Word {
    spelling: String,
    pronunciations: Vec<Pronunciation>,
}

impl Word {
    fn new(word: &speech_graph::Word) -> Self {
        Self {
            spelling: word.spelling.clone(),
            pronunciations: word.pronunciations.iter().map(Pronunciation::new).collect(),
        }
    }

    fn build(self) -> speech_graph::Word {
        let pronunciations = self.pronunciations.into_iter().map(Pronunciation::build).collect();
        speech_graph::Word::new(self.spelling, pronunciations)
    }
}

#[derive(Serialize, Deserialize)]
struct Pronunciation {
    phones: Vec<u32>,
    log_weight: f32,
    pause_after: Option<f32>,
    after_pause: f32,
    after_word: f32,
}

impl Pronunciation {
    fn new(pronunciation: &speech_graph::Pronunciation) -> Self {
        let speech_graph::Pronunciation { ref phones, log_weight, pause_after, after_pause, after_word } =
            *pronunciation;
        let phones = phones.iter().map(|phone| phone.0).collect();
        Self { phones, log_weight, pause_after, after_pause, after_word }
    }

    fn build(self) -> speech_graph::Pronunciation {
        let Self { phones, log_weight, pause_after, after_pause, after_word } = self;
        let phones = phones.into_iter().map(PhoneId).collect();
        speech_graph::Pronunciation { phones, log_weight, pause_after, after_pause, after_word }
    }
}
