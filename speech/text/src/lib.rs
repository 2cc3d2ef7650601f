//! Typed text to spoken words.
//!
//! [`tokenize`] finds the words of a transcript, and where each stands in it, with the help of whatever knows a
//! vocabulary. [`g2p`] guesses how an unknown word sounds, and [`Units`] spells one out where there is no lexicon.
//! [`plain_words`] are those by which two texts are compared. Nothing here knows of HMMs or audio.
//!
//! ```
//! use senone_text::{WordId, fold, tokenize};
//!
//! let vocabulary = ["don't", "well", "known"];
//! let find = |text: &str| vocabulary.iter().position(|word| *word == fold(text)).map(WordId::from_index);
//!
//! let transcript = "“Don’t!” [sigh] Well-known?";
//! let tokens = tokenize(transcript, find);
//! assert_eq!(tokens.iter().map(|token| token.text).collect::<Vec<_>>(), ["Don’t", "[sigh]", "Well", "known"]);
//! assert!(tokens[1].is_note() && tokens[1].word.is_none());
//! assert_eq!(&transcript[tokens[3].range()], "known");
//! ```

mod characters;
pub mod g2p;
mod tokens;
mod units;

pub use characters::{fold, plain_words};
pub use primitives::WordId;
pub use tokens::{Token, tokenize};
pub use units::Units;
