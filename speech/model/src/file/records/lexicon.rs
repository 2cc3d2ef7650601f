//! The words.

use crate::error::{FileError, invalid};
use primitives::PhoneId;
use serde::{Deserialize, Serialize};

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

impl Lexicon {
    pub fn new(lexicon: &speech_graph::Lexicon) -> Self {
        let speech_graph::Pauses { initial, between, end_after_pause, end_after_word } = lexicon.pauses();
        Self {
            words: lexicon.iter().map(|(_, word)| Word::new(word)).collect(),
            pauses: Pauses { initial, between, end_after_pause, end_after_word },
            units: lexicon.units().map(|units| match units {
                speech_graph::Units::Letters => Units::Letters,
                speech_graph::Units::Phones => Units::Phones,
            }),
        }
    }

    pub fn build(self) -> Result<speech_graph::Lexicon, FileError> {
        let words = self.words.into_iter().map(Word::build).collect();
        let Pauses { initial, between, end_after_pause, end_after_word } = self.pauses;
        let pauses = speech_graph::Pauses { initial, between, end_after_pause, end_after_word };
        let units = self.units.map(|units| match units {
            Units::Letters => speech_graph::Units::Letters,
            Units::Phones => speech_graph::Units::Phones,
        });
        speech_graph::Lexicon::new(words, pauses, units).map_err(invalid)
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
