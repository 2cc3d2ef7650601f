//! Tells speech that is plainly not in a model's language.
//!
//! A large lexicon has nearly all the long words of a text in its language. It also has most of the short words of any
//! other, as abbreviations and parts of names, but few of the long ones. Names themselves say nothing either way. Jargon
//! is lacking too, but sounds as it is spelt: so an unknown word counts for more, the worse its utterance fits.

use crate::{AlignedUtterance, Error, Result, Status, TranscriptWord};

/// Shorter words than this count only if they are in another script.
const LEAST_LETTERS: usize = 4;
/// The share of longer words that CMUdict lacks: of technical English, and of the languages that are nearest to it.
const LACKED_OF_OWN: f32 = 0.08;
const LACKED_OF_OTHER: f32 = 0.65;
/// An unknown word counts for nothing in an utterance of this confidence or more, and twice at the other or less.
/// Clear English has about 0.75, and Spanish, French and Italian have 0.1 to 0.4.
const SURELY_OWN: f32 = 0.8;
const SURELY_OTHER: f32 = 0.4;
/// The log-odds for another language that make it plain. It takes three unknown words at the least.
const PLAIN_ODDS: f32 = 9.0;
/// A script without spaces has a word for every few letters.
const LETTERS_OF_A_WORD: usize = 3;

/// The log-odds that `words`, which were aligned with some `confidence`, are in another language.
fn odds(words: &[TranscriptWord<'_>], confidence: f32) -> f32 {
    let lacked = (LACKED_OF_OTHER / LACKED_OF_OWN).ln();
    let known = ((1.0 - LACKED_OF_OTHER) / (1.0 - LACKED_OF_OWN)).ln();
    let weight = 2.0 * ((SURELY_OWN - confidence) / (SURELY_OWN - SURELY_OTHER)).clamp(0.0, 1.0);
    let of_word = |word: &TranscriptWord<'_>| {
        let letters = word.text.chars().filter(|letter| letter.is_alphabetic()).count();
        let is_name = word.text.starts_with(char::is_uppercase) && word.text.ends_with(char::is_lowercase);
        let has_latin = word.text.contains(|it: char| it.is_ascii_alphanumeric());
        match word.status {
            Status::Unknown if !has_latin => 2.0 * lacked * letters.div_ceil(LETTERS_OF_A_WORD) as f32,
            _ if letters < LEAST_LETTERS => 0.0,
            Status::Known => known,
            _ if is_name || word.text.contains(|it: char| it.is_numeric() || it.is_whitespace()) => 0.0,
            _ => weight * lacked,
        }
    };
    words.iter().filter(|word| !word.is_optional).map(of_word).sum()
}

/// Replaces with an error the `results` of those of one person's `transcripts` that are plainly not in `language`.
pub(crate) fn refuse<'a>(
    language: &str,
    transcripts: impl Iterator<Item = &'a [TranscriptWord<'a>]>,
    results: &mut [Result<AlignedUtterance>],
) {
    let confidences = results.iter().map(|result| result.as_ref().map_or(0.0, |aligned| aligned.confidence));
    let each: Vec<_> = transcripts.zip(confidences).map(|(words, confidence)| odds(words, confidence)).collect();
    refuse_by_odds(language, &each, PLAIN_ODDS, results);
}

/// The same, from the log-odds of `each` for another language. A sentence says little alone, so the person's others count
/// too, for at `most` so much.
pub(crate) fn refuse_by_odds<T>(language: &str, each: &[f32], most: f32, results: &mut [Result<T>]) {
    let all: f32 = each.iter().sum();
    let is_plain = |own: f32| own + (all - own).clamp(-most, most) >= PLAIN_ODDS;
    for (result, _) in results.iter_mut().zip(each).filter(|(_, odds)| is_plain(**odds)) {
        *result = Err(Error::OtherLanguage(language.into()));
    }
}
