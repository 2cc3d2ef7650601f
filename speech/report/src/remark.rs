//! The flags and notes that the page explains.

/// Something that an aligner says of a word or an utterance. The page explains a flag that is one of these
/// [captions](Self::caption), and shows any other as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remark {
    /// A word of the transcript was not said.
    NotHeard,
    /// There is speech that the transcript lacks.
    Untranscribed,
    /// A word is far too long or too short.
    OddDuration,
    /// A word's phones come from its spelling.
    Guessed,
    /// A word has no phones.
    Unknown,
}

impl Remark {
    pub(crate) const ALL: [Self; 5] =
        [Self::NotHeard, Self::Untranscribed, Self::OddDuration, Self::Guessed, Self::Unknown];

    /// What the page calls it.
    pub fn caption(self) -> &'static str {
        match self {
            Self::NotHeard => "not heard",
            Self::Untranscribed => "untranscribed",
            Self::OddDuration => "odd duration",
            Self::Guessed => "pronunciation guessed",
            Self::Unknown => "not in the lexicon",
        }
    }

    /// What it means, and what to do about it.
    pub(crate) fn meaning(self) -> &'static str {
        match self {
            Self::NotHeard => {
                "The transcript has this word, but it was not said, or something else was, so its times mean little. \
                 Correct the transcript, or the lexicon if the word is right."
            }
            Self::Untranscribed => {
                "There is speech here that the transcript lacks. Add its words, unless it is music or other noise."
            }
            Self::OddDuration => {
                "The word, or a phone of it, is far too long or too short to be where it was put. Check its boundaries \
                 and the words beside it."
            }
            Self::Guessed => {
                "The lexicon lacks this word, so its phones were guessed from its spelling. Add it if they are wrong."
            }
            Self::Unknown => {
                "No phones are known for this word, so it was aligned as spoken noise. Add it to the lexicon."
            }
        }
    }
}
