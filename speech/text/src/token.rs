//! What a transcript is made of.

use crate::Readings;
use primitives::WordId;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A word of a transcript, or the start of an [`Aside`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    /// As the transcript spells it, less any punctuation that was not part of the word. For an aside, all of that.
    pub text: &'a str,
    /// Where `text` starts in the transcript, in bytes.
    pub offset: usize,
    /// Its entry, if the vocabulary has one.
    pub word: Option<WordId>,
    /// How it is said.
    pub kind: Kind,
}

/// How a token is said.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// As it is spelled.
    Word,
    /// In one of several ways, as `1984`, `Dr` and `&` are.
    Read(Readings<String>),
    /// Perhaps not at all.
    Aside(Aside),
}

/// Text that need not have been said: a note in brackets, a speaker's label, or what may be a time stamp. Either all of
/// its words are said, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Aside {
    /// How many of the tokens that follow lie inside it. They may include other asides.
    pub words: usize,
    /// Whether it may stand for a noise, as `[door slams]` and `♪` do.
    pub is_noise: bool,
    /// How often text of this kind is said.
    pub said: Said,
}

/// How often the words of an [`Aside`] are said.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Said {
    /// Those in round brackets, and a word before a colon that may or may not be a name.
    Often,
    /// Those in other brackets, and plain labels.
    Seldom,
    /// Those of which no audio could show it, since they have no pronunciations.
    Never,
}

/// For each of a run of words, of which some start `asides`: the least often said of the asides that it lies inside.
pub fn enclosing(asides: impl Iterator<Item = Option<Aside>>) -> impl Iterator<Item = Option<Said>> {
    let mut open = Vec::<(usize, Said)>::new();
    asides.enumerate().map(move |(index, aside)| {
        open.retain(|&(last, _)| index <= last);
        let said = open.iter().map(|&(_, said)| said).max();
        open.extend(aside.map(|aside| (index + aside.words, aside.said)));
        said
    })
}

impl<'a> Token<'a> {
    /// `text` is a slice of `transcript`.
    pub(crate) fn new(transcript: &str, text: &'a str, word: Option<WordId>) -> Self {
        Self { text, offset: text.as_ptr().addr() - transcript.as_ptr().addr(), word, kind: Kind::Word }
    }

    /// Its bytes in the transcript.
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.text.len()
    }

    /// The aside that it starts, if it does.
    pub fn aside(&self) -> Option<Aside> {
        match self.kind {
            Kind::Aside(aside) => Some(aside),
            Kind::Word | Kind::Read(_) => None,
        }
    }
}
