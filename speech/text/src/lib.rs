//! Typed text to spoken words.
//!
//! A [`Tokenizer`] finds the words of a transcript, and where each stands in it, with the help of a [`Vocabulary`]. If that
//! is English, numbers, signs and abbreviations get their [`Readings`]. Notes and speaker labels become [`Aside`]s, which
//! need not have been said. Whoever has the audio chooses.
//!
//! [`g2p`] guesses how an unknown word sounds, and [`Units`] spells one out where there is no lexicon. [`plain_words`] are
//! those by which two texts are compared. [`for_each_sentence`] gives what a language model counts.
//! Nothing here knows of HMMs or audio.
//!
//! ```
//! use senone_text::{Kind, Tokenizer};
//!
//! let vocabulary = ["don't", "well", "known", "two", "three", "four", "five", "twelve"];
//! let transcript = "“Don’t!” [sigh] Well-known 12%?";
//! let tokens = Tokenizer::new(&vocabulary[..]).tokenize(transcript);
//! let texts: Vec<_> = tokens.iter().map(|token| token.text).collect();
//! assert_eq!(texts, ["Don’t", "[sigh]", "sigh", "Well", "known", "12%"]);
//! assert_eq!(&transcript[tokens[4].range()], "known");
//!
//! // The note may be a noise, or nothing, or the one token that follows it.
//! assert!(matches!(tokens[1].kind, Kind::Aside(note) if note.is_noise && note.words == 1));
//! let Kind::Read(readings) = &tokens[5].kind else { panic!("a number has readings") };
//! assert_eq!(readings.usual(), ["twelve", "percent"]);
//! ```

mod characters;
mod english;
pub mod g2p;
mod markup;
mod readings;
mod sentences;
mod token;
mod tokenizer;
mod units;
mod unspaced;
mod vocabulary;

pub use characters::{fold, plain_characters, plain_typography, plain_words, unaccented};
pub use primitives::WordId;
pub use readings::Readings;
pub use sentences::{for_each_sentence, passages};
pub use token::{Aside, Kind, Said, Token, enclosing};
pub use tokenizer::Tokenizer;
pub use units::Units;
pub use vocabulary::Vocabulary;
