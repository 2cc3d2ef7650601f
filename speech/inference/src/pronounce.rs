//! Pronunciations for a list of words, such as a lexicon would give them.

use crate::{Guesser, Status, Transcripts};
use speech_graph::{Entry, Lexicon, PhoneSet, Pronunciation};
use std::collections::HashSet;

/// What [`pronounce`] found.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Pronounced {
    /// A line for each pronunciation, in the order of the words.
    pub entries: Vec<Entry>,
    /// The words whose sound there is no way to tell.
    pub unpronounced: Vec<String>,
}

/// The pronunciations of what stands between the spaces of `text`, each once and without punctuation at its ends. A word
/// of the `lexicon` has all of its own. Any other has the one that an alignment would try first.
pub fn pronounce(text: &str, lexicon: &Lexicon, phones: &PhoneSet, guesser: &Guesser) -> Pronounced {
    let items: Vec<_> = text.split_whitespace().collect();
    let transcripts = Transcripts::read(&items, lexicon, phones, Some(guesser));
    let mut seen = HashSet::new();
    let mut pronounced = Pronounced::default();
    for (item, transcript) in items.iter().zip(&transcripts.each) {
        let parts: Vec<_> = transcript.iter().filter(|word| word.entry.aside().is_none()).collect();
        let Some((first, last)) = parts.first().zip(parts.last()) else { continue };
        let word = &item[first.span.bytes.start..last.span.bytes.end];
        if !seen.insert(word) {
            continue;
        }
        if parts.iter().any(|part| part.status == Status::Unknown) {
            pronounced.unpronounced.push(word.into());
            continue;
        }
        let entry = |run: Vec<&Pronunciation>| {
            let bases = run.into_iter().flat_map(|part| &part.phones).map(|&phone| phones.base(phone).into());
            Entry { word: word.into(), phones: bases.collect(), ..Entry::default() }
        };
        if let Some(id) = lexicon.find(word) {
            pronounced.entries.extend(lexicon.word(id).pronunciations.iter().map(|it| entry(vec![it])));
        } else {
            pronounced.entries.push(entry(parts.iter().map(|part| &part.entry.pronunciations[0]).collect()));
        }
    }
    pronounced
}
