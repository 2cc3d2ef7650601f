//! A corpus's text as word ids, with pronunciations found for as many unknown words as can be.

use crate::Corpus;
use primitives::{PhoneId, WordId};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use speech_graph::g2p::G2p;
use speech_graph::{Lexicon, PhoneSet, Token, Word};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// A word that the lexicon lacks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnknownWord {
    /// As the transcripts first spell it.
    pub word: String,
    /// How often it occurs.
    pub count: usize,
    /// The phones guessed for it. Without them it is aligned as spoken noise.
    pub guess: Option<String>,
}

/// By utterance: the words as typed, and their ids.
pub(crate) struct Transcripts<'a> {
    pub tokens: Vec<Vec<Token<'a>>>,
    pub words: Vec<Vec<WordId>>,
    /// Most frequent first.
    pub unknown: Vec<UnknownWord>,
}

/// Pronunciations for new spellings, where there is a way to tell.
fn guess(spellings: &[&String], lexicon: &Lexicon, phones: &PhoneSet) -> Vec<Option<Word>> {
    if let Some(units) = lexicon.units() {
        return spellings.iter().map(|&word| Word::from_bases(word.clone(), &units.spell(word), phones)).collect();
    }
    // The learner's symbol for a phone is the first id that has its base.
    let mut symbol = vec![0; phones.num_phones() + 1];
    phones.by_base().iter().for_each(|group| group.iter().for_each(|phone| symbol[phone.index()] = group[0].0));
    let ways = lexicon.iter().flat_map(|(_, word)| word.pronunciations.iter().map(move |way| (word, &way.phones)));
    let spoken = ways.filter(|(_, way)| !way.iter().any(|&phone| phones.is_silence(phone)));
    let examples: Vec<(_, Vec<_>)> = spoken
        .map(|(word, way)| (word.spelling.to_lowercase(), way.iter().map(|phone| symbol[phone.index()]).collect()))
        .collect();
    let learnt = G2p::train(&examples.iter().map(|(word, way)| (word.as_str(), way.as_slice())).collect::<Vec<_>>());
    let guess = |&word: &&String| {
        let bases: Vec<_> = learnt.guess(word)?.into_iter().map(|symbol| phones.base(PhoneId(symbol))).collect();
        Word::from_bases(word.clone(), &bases, phones)
    };
    spellings.par_iter().map(guess).collect()
}

impl<'a> Transcripts<'a> {
    /// Reads the text of `corpus`. Guessed words are added to `lexicon`, after all its own. Unless `may_guess`, every
    /// unknown word is the lexicon's word for those.
    pub fn read(corpus: &'a Corpus, lexicon: &mut Cow<'_, Lexicon>, phones: &PhoneSet, may_guess: bool) -> Self {
        let tokens: Vec<_> = corpus.utterances.par_iter().map(|utterance| lexicon.tokenize(&utterance.text)).collect();
        let mut unknown = BTreeMap::new();
        for token in tokens.iter().flatten().filter(|token| token.word.is_none()) {
            let key = lexicon.new_spelling(token).ok_or_else(|| token.text.to_lowercase());
            unknown
                .entry(key)
                .or_insert_with(|| UnknownWord { word: token.text.into(), count: 0, guess: None })
                .count += 1;
        }
        let spellings: Vec<_> = unknown.keys().flatten().filter(|_| may_guess).collect();
        let guessed: Vec<_> = if spellings.is_empty() { Vec::new() } else { guess(&spellings, lexicon, phones) };
        let guessed: Vec<_> = guessed.into_iter().flatten().collect();
        for word in &guessed {
            let bases: Vec<_> = word.pronunciations[0].phones.iter().map(|&phone| phones.base(phone)).collect();
            unknown.entry(Ok(word.spelling.clone())).and_modify(|unknown| unknown.guess = Some(bases.join(" ")));
        }
        if !guessed.is_empty() {
            lexicon.to_mut().extend(guessed);
        }
        let id = |token: &Token<'_>| token.word.or_else(|| lexicon.find(token.text)).unwrap_or(Lexicon::UNKNOWN);
        let words = tokens.iter().map(|tokens| tokens.iter().map(id).collect()).collect();
        let mut unknown: Vec<_> = unknown.into_values().collect();
        unknown.sort_by_key(|word| std::cmp::Reverse(word.count));
        Self { tokens, words, unknown }
    }
}
