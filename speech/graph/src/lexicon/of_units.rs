//! Lexicons that nobody wrote: of words that are made of their own letters, and of phones that are their own words.

use super::word::{Pauses, Pronunciation, Word};
use super::{Lexicon, UNKNOWN_WORD};
use crate::{Error, PhoneSet, Position};
use primitives::PhoneId;
use senone_text::{Said, Units, enclosing};
use std::collections::{BTreeMap, BTreeSet};

/// The probability of a pause after a phone. Most phones end no word, and the closure of a stop is not a pause.
const PAUSE_AFTER_PHONE: f32 = 0.02;
/// What front ends for synthesis call a pause.
const PAUSE_NAMES: [&str; 3] = ["sil", "sp", "pau"];
const STRESSES: [char; 3] = ['0', '1', '2'];

impl Lexicon {
    /// A phone set and a lexicon for all that `transcripts` hold, with each word made of its own `units`.
    pub fn from_units<'a>(
        transcripts: impl IntoIterator<Item = &'a str>,
        units: Units,
    ) -> Result<(PhoneSet, Self), Error> {
        // The silences have the same ids in every such set, so this `<unk>` fits the full one too.
        let mut lexicon = Self::empty(&PhoneSet::for_bases([])?, Pauses::default())?;
        lexicon.units = Some(units);
        let spellings = lexicon.new_spellings(transcripts);
        let bases: Vec<_> = spellings.iter().map(|spelling| units.spell(spelling)).collect();
        let phones = PhoneSet::for_bases(bases.iter().flatten().map(String::as_str))?;
        let words = spellings.into_iter().zip(&bases);
        lexicon.extend(words.filter_map(|(spelling, bases)| Word::from_bases(spelling, bases, &phones)));
        Ok((phones, lexicon))
    }

    /// The words of `transcripts` that it lacks, but for those of notes and labels.
    fn new_spellings<'a>(&self, transcripts: impl IntoIterator<Item = &'a str>) -> BTreeSet<String> {
        let tokenize = self.tokenizer();
        let mut texts = Vec::new();
        for transcript in transcripts {
            if self.is_of_phones() {
                let is_note = |text: &&str| {
                    text.len() > 2 && text.starts_with(['[', '<', '{']) && text.ends_with([']', '>', '}'])
                };
                texts.extend(transcript.split_whitespace().filter(|text| !is_note(text)));
                continue;
            }
            let tokens = tokenize(transcript);
            for (token, inside) in tokens.iter().zip(enclosing(tokens.iter().map(|token| token.aside()))) {
                if token.aside().is_none() && inside.is_none_or(|said| said == Said::Often) {
                    texts.push(token.text);
                }
            }
        }
        texts.into_iter().filter(|text| self.find(text).is_none()).map(|text| self.new_spelling(text)).collect()
    }

    /// A lexicon whose words are the bases of `phones`, for transcripts that are strings of those.
    ///
    /// Such a string does not say where words begin, so each phone is taken as it is inside a word. Letting the audio choose
    /// among positions gives no better times. A phone may also be written in the other letter case if that tells no phones
    /// apart, without the stress that the set has, or with one that it lacks.
    pub fn of_phones(phones: &PhoneSet, pauses: Pauses) -> Self {
        let inside = |base: &str| phones.at_position(base, Position::Internal);
        let mut bases = BTreeMap::<String, Vec<PhoneId>>::new();
        let mut names: BTreeMap<_, _> = PAUSE_NAMES.map(|name| (name.to_owned(), vec![phones.pause()])).into();
        for group in phones.by_base() {
            let base = phones.base(group[0]);
            let phone = if group.contains(&phones.pause()) { phones.pause() } else { inside(base).unwrap_or(group[0]) };
            bases.insert(base.into(), vec![phone]);
            let stem = base.trim_end_matches(STRESSES);
            let stressed = STRESSES.map(|stress| format!("{stem}{stress}"));
            for alias in stressed.into_iter().chain([stem.into()]).filter(|_| !stem.is_empty()) {
                names.entry(alias).or_default().push(phone);
            }
        }
        names.append(&mut bases);
        for (name, group) in names.clone() {
            let base = phones.base(group[0]);
            for change in [str::to_ascii_lowercase, str::to_ascii_uppercase] {
                if inside(&change(base)).is_some_and(|found| phones.base(found) == base) {
                    names.entry(change(&name)).or_insert_with(|| group.clone());
                }
            }
        }

        let pronunciation =
            |phone| Pronunciation { pause_after: Some(PAUSE_AFTER_PHONE), ..Pronunciation::new(vec![phone]) };
        let word = |(name, group): (String, Vec<_>)| Word::new(name, group.into_iter().map(pronunciation).collect());
        let words = [(UNKNOWN_WORD.into(), vec![phones.unknown()])].into_iter().chain(names).map(word).collect();
        Self::unchecked(None, words, pauses, Some(Units::Phones))
    }
}
