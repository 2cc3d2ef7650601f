//! Text as words with pronunciations, which are guessed for as many unknown words as can be.

use crate::{Status, TextSpan};
use primitives::{PhoneId, WordId};
use rayon::prelude::*;
use senone_model::Model;
use senone_text::g2p::G2p;
use serde::{Deserialize, Serialize};
use speech_graph::{Lexicon, PhoneSet, Token, Word};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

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

/// A word of a transcript.
#[derive(Clone, Debug)]
pub struct TranscriptWord<'a> {
    /// As the transcript spells it.
    pub text: &'a str,
    /// Where it stands there.
    pub span: TextSpan,
    /// Its id in the lexicon, as that would be with [`Transcripts::guessed`] added.
    pub id: WordId,
    /// Its pronunciations.
    pub entry: Cow<'a, Word>,
    /// Where they came from.
    pub status: Status,
}

impl<'a> TranscriptWord<'a> {
    /// The lexicon's word if it has one, and otherwise spoken noise.
    pub(crate) fn from_token(lexicon: &'a Lexicon, Token { text, word, .. }: Token<'a>) -> Self {
        let id = word.unwrap_or(Lexicon::UNKNOWN);
        let status = if word.is_some() { Status::Known } else { Status::Unknown };
        Self { text, span: TextSpan::default(), id, entry: Cow::Borrowed(lexicon.word(id)), status }
    }
}

/// The words of one utterance.
pub type Transcript<'a> = Vec<TranscriptWord<'a>>;

/// The pronunciations of each of `words`.
pub(crate) fn entries<'w>(words: &'w [TranscriptWord<'_>]) -> Vec<&'w Word> {
    words.iter().map(|word| &*word.entry).collect()
}

/// Guesses pronunciations from one lexicon. It learns from that lexicon when it is first asked, and only once.
#[derive(Debug, Default)]
pub struct Guesser {
    learnt: OnceLock<G2p>,
    /// The lexicon's model, whose file may hold what there is to learn.
    model: Option<Model>,
}

impl Guesser {
    /// For the lexicon of `model`. It has nothing to learn if the model's file holds that.
    pub fn of(model: &Model) -> Self {
        Self { learnt: OnceLock::new(), model: Some(model.clone()) }
    }

    /// `model`, with what there is to learn from its lexicon stored in it.
    pub fn store_in(model: Model) -> Model {
        let learnt = Self::learn(&model.lexicon, model.transition_model.phones());
        model.with_guesser(&learnt)
    }

    fn learn(lexicon: &Lexicon, phones: &PhoneSet) -> G2p {
        // The learner's symbol for a phone is the first id that has its base.
        let mut symbol = vec![0; phones.num_phones() + 1];
        for group in phones.by_base() {
            group.iter().for_each(|phone| symbol[phone.index()] = group[0].0);
        }
        let mut examples = Vec::<(String, Vec<u32>)>::new();
        for (_, word) in lexicon.iter() {
            for pronunciation in &word.pronunciations {
                if !pronunciation.phones.iter().any(|&phone| phones.is_silence(phone)) {
                    let symbols = pronunciation.phones.iter().map(|phone| symbol[phone.index()]);
                    examples.push((word.spelling.to_lowercase(), symbols.collect()));
                }
            }
        }
        let examples: Vec<_> = examples.iter().map(|(word, symbols)| (word.as_str(), symbols.as_slice())).collect();
        G2p::train(&examples)
    }

    /// Entries for those of `spellings` whose sound there is a way to tell.
    fn guess(&self, spellings: &[&String], lexicon: &Lexicon, phones: &PhoneSet) -> Vec<Word> {
        if spellings.is_empty() {
            return Vec::new();
        }
        if let Some(units) = lexicon.units() {
            let spell = |&word: &&String| Word::from_bases(word.clone(), &units.spell(word), phones);
            return spellings.iter().filter_map(spell).collect();
        }
        // Learning runs on rayon's pool, whose threads must not wait on the lock: so it happens outside it.
        let learnt = self.learnt.get().unwrap_or_else(|| {
            let learnt = self.model.as_ref().and_then(Model::guesser).unwrap_or_else(|| Self::learn(lexicon, phones));
            self.learnt.get_or_init(|| learnt)
        });
        let guess = |&word: &&String| {
            let bases: Vec<_> = learnt.guess(word)?.into_iter().map(|symbol| phones.base(PhoneId(symbol))).collect();
            Word::from_bases(word.clone(), &bases, phones)
        };
        spellings.par_iter().filter_map(guess).collect()
    }
}

/// The transcripts of many utterances.
#[derive(Debug)]
pub struct Transcripts<'a> {
    /// By utterance.
    pub each: Vec<Transcript<'a>>,
    /// Entries for the words whose pronunciations were guessed.
    pub guessed: Vec<Word>,
    /// Words that the lexicon lacks, most frequent first.
    pub unknown: Vec<UnknownWord>,
}

impl<'a> Transcripts<'a> {
    /// Reads `texts`. Without a `guesser`, every unknown word is the lexicon's word for those.
    pub fn read(texts: &[&'a str], lexicon: &'a Lexicon, phones: &PhoneSet, guesser: Option<&Guesser>) -> Self {
        let tokens: Vec<_> = texts.par_iter().map(|text| lexicon.tokenize(text)).collect();
        // A key is `Ok` if the word could be given a pronunciation.
        let mut unknown = BTreeMap::new();
        for token in tokens.iter().flatten().filter(|token| token.word.is_none()) {
            let key = lexicon.new_spelling(token).ok_or_else(|| token.text.to_lowercase());
            let first = || UnknownWord { word: token.text.into(), count: 0, guess: None };
            unknown.entry(key).or_insert_with(first).count += 1;
        }
        let spellings: Vec<_> = unknown.keys().flatten().collect();
        let guessed = guesser.map_or(Vec::new(), |guesser| guesser.guess(&spellings, lexicon, phones));
        for word in &guessed {
            let bases: Vec<_> = word.pronunciations[0].phones.iter().map(|&phone| phones.base(phone)).collect();
            unknown.entry(Ok(word.spelling.clone())).and_modify(|unknown| unknown.guess = Some(bases.join(" ")));
        }
        let word = |token: Token<'a>| {
            let find = |spelling: String| guessed.binary_search_by(|word| word.spelling.cmp(&spelling)).ok();
            let Some(index) = lexicon.new_spelling(&token).and_then(find) else {
                return TranscriptWord::from_token(lexicon, token);
            };
            let id = WordId::from_index(lexicon.num_words() + 1 + index);
            let entry = Cow::Owned(guessed[index].clone());
            TranscriptWord { text: token.text, span: TextSpan::default(), id, entry, status: Status::Guessed }
        };
        let words = |(tokens, text): (Vec<Token<'a>>, &&str)| {
            let mut span = TextSpan::default();
            let placed = |token: Token<'a>| {
                span = span.next(&text[span.bytes.end..token.offset], token.text);
                TranscriptWord { span: span.clone(), ..word(token) }
            };
            tokens.into_iter().map(placed).collect()
        };
        let each = tokens.into_par_iter().zip(texts).map(words).collect();
        let mut unknown: Vec<_> = unknown.into_values().collect();
        unknown.sort_by_key(|word| std::cmp::Reverse(word.count));
        Self { each, guessed, unknown }
    }
}
