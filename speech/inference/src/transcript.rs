//! Text as words with pronunciations: the lexicon's, guesses, and those of the words that a token is read as.

use crate::{Status, TextSpan};
use primitives::{PhoneId, WordId};
use rayon::prelude::*;
use senone_model::Model;
use senone_text::g2p::G2p;
use senone_text::{Kind, Readings, Said, Token, enclosing, unaccented};
use serde::{Deserialize, Serialize};
use speech_graph::{Lexicon, PhoneSet, Word};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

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

/// The pronunciations of a word of a transcript, which it dereferences to.
#[derive(Clone, Debug)]
pub enum WordEntry<'a> {
    /// The lexicon's own.
    Listed(&'a Word),
    /// One of [`Transcripts::guessed`].
    Made(Arc<Word>),
}

impl Deref for WordEntry<'_> {
    type Target = Word;

    fn deref(&self) -> &Word {
        match self {
            Self::Listed(word) => word,
            Self::Made(word) => word,
        }
    }
}

/// A word of a transcript, or the start of an [aside](speech_graph::Aside), whose words follow it.
#[derive(Clone, Debug)]
pub struct TranscriptWord<'a> {
    /// As the transcript spells it.
    pub text: &'a str,
    /// Where it stands there.
    pub span: TextSpan,
    /// Its id in the lexicon, as that would be with [`Transcripts::guessed`] added.
    pub id: WordId,
    /// Its pronunciations.
    pub entry: WordEntry<'a>,
    /// Where they came from.
    pub status: Status,
    /// Whether it is no error if it was not said.
    pub is_optional: bool,
}

impl<'a> TranscriptWord<'a> {
    /// The lexicon's `word` if there is one, and otherwise spoken noise.
    pub(crate) fn listed(lexicon: &'a Lexicon, text: &'a str, word: Option<WordId>) -> Self {
        let id = word.unwrap_or(Lexicon::UNKNOWN);
        let status = if word.is_some() { Status::Known } else { Status::Unknown };
        let entry = WordEntry::Listed(lexicon.word(id));
        Self { text, span: TextSpan::default(), id, entry, status, is_optional: false }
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

    /// `model`, whose lexicon must be this guesser's, with what there is to learn from that stored in it.
    pub fn store_in(&self, model: Model) -> Model {
        if model.lexicon.units().is_some() {
            return model;
        }
        let learnt = self.learnt(&model.lexicon, model.transition_model.phones());
        model.with_guesser(learnt)
    }

    fn learnt(&self, lexicon: &Lexicon, phones: &PhoneSet) -> &G2p {
        // Learning runs on rayon's pool, whose threads must not wait on the lock: so it happens outside it.
        self.learnt.get().unwrap_or_else(|| {
            let learnt = self.model.as_ref().and_then(Model::guesser).unwrap_or_else(|| Self::learn(lexicon, phones));
            self.learnt.get_or_init(|| learnt)
        })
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
        let learnt = self.learnt(lexicon, phones);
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
    /// Entries for all that the lexicon lacks: words whose pronunciations were guessed, readings and asides.
    pub guessed: Vec<Word>,
    /// Words that the lexicon lacks, most frequent first.
    pub unknown: Vec<UnknownWord>,
}

/// Guesses, by spelling. A word with an accent that the lexicon has not taught is guessed without it.
fn guesses(
    spellings: &BTreeSet<String>,
    lexicon: &Lexicon,
    phones: &PhoneSet,
    guesser: &Guesser,
) -> BTreeMap<String, Word> {
    let guess = |spellings: Vec<&String>| -> BTreeMap<_, _> {
        let words = guesser.guess(&spellings, lexicon, phones);
        words.into_iter().map(|word| (word.spelling.clone(), word)).collect()
    };
    let mut guessed = guess(spellings.iter().collect());
    let accented =
        spellings.iter().filter(|it| !it.is_ascii() && !guessed.contains_key(*it) && lexicon.units().is_none());
    let plain: Vec<_> = accented.map(|spelling| (spelling, unaccented(spelling))).collect();
    let second = guess(plain.iter().map(|(_, plain)| plain).collect());
    for (spelling, plain) in plain {
        guessed.extend(
            second.get(&plain).map(|it| (spelling.clone(), Word::new(spelling.clone(), it.pronunciations.clone()))),
        );
    }
    guessed
}

/// What tells one new entry from another: how its token is said and, if that is as a word, the spelling.
type Key<'t> = (&'t Kind, String);

/// Finds or makes the entries of tokens.
struct Entries<'a> {
    lexicon: &'a Lexicon,
    guessed: BTreeMap<String, Word>,
}

impl Entries<'_> {
    /// `None` for a word of the lexicon.
    fn key<'t>(lexicon: &Lexicon, token: &'t Token<'_>) -> Option<Key<'t>> {
        match token.kind {
            Kind::Word => token.word.is_none().then(|| (&token.kind, lexicon.new_spelling(token.text))),
            Kind::Read(_) | Kind::Aside(_) => Some((&token.kind, String::new())),
        }
    }

    /// The spellings that the lexicon lacks, among those that a token with this `key` may be said with.
    fn lacking<'k>(lexicon: &Lexicon, (kind, spelling): &'k Key<'_>) -> Vec<&'k String> {
        match kind {
            Kind::Word => vec![spelling],
            Kind::Read(readings) => readings.words().into_iter().filter(|word| lexicon.find(word).is_none()).collect(),
            Kind::Aside(_) => Vec::new(),
        }
    }

    fn is_pronounced(&self, token: &Token<'_>) -> bool {
        match token.kind {
            Kind::Word => token.word.is_some() || self.guessed.contains_key(&self.lexicon.new_spelling(token.text)),
            Kind::Read(_) => true,
            Kind::Aside(_) => false,
        }
    }

    /// Words without pronunciations fit any sound, so no audio can show that a note or a label of such words was said.
    fn rule_out_unpronounced(&self, tokens: &mut [Token<'_>]) {
        for index in 0..tokens.len() {
            let (upto, rest) = tokens.split_at_mut(index + 1);
            if let Kind::Aside(aside) = &mut upto[index].kind
                && aside.said == Said::Seldom
                && !rest[..aside.words].iter().any(|token| self.is_pronounced(token))
            {
                aside.said = Said::Never;
            }
        }
    }

    /// The guessed words of the usual one of `readings`.
    fn guessed_in<'r>(&self, readings: &'r Readings<String>) -> Vec<&'r String> {
        readings.usual().into_iter().filter(|word| self.guessed.contains_key(*word)).collect()
    }

    /// The entry for a `key`, if there is a way to say it. Readings and asides get `name` as their spelling.
    fn make(&self, (kind, spelling): &Key<'_>, name: String) -> Option<(Word, Status)> {
        let lexicon = self.lexicon;
        let pronounce = |spelling: &String| {
            let word = lexicon.find(spelling).map(|id| lexicon.word(id)).or_else(|| self.guessed.get(spelling))?;
            Readings::any(word.pronunciations.iter().cloned().map(Readings::Word).collect())
        };
        Some(match kind {
            Kind::Word => (self.guessed.get(spelling)?.clone(), Status::Guessed),
            Kind::Read(readings) => {
                let status = if self.guessed_in(readings).is_empty() { Status::Known } else { Status::Guessed };
                (Word::from_readings(name, readings.substitute(&pronounce)?)?, status)
            }
            Kind::Aside(aside) => (Word::from_aside(name, *aside, lexicon.word(Lexicon::UNKNOWN)), Status::Unknown),
        })
    }

    /// The words that the lexicon lacks, most frequent first. Those inside notes and labels do not count, but a note that
    /// could be an entry does, as `[noise]` could.
    fn unknown(&self, tokens: &[Vec<Token<'_>>], each: &[Transcript<'_>], phones: &PhoneSet) -> Vec<UnknownWord> {
        let mut unknown = BTreeMap::<String, UnknownWord>::new();
        let mut count = |word: &str| {
            let first = |spelling: &String| {
                let bases = |guess: &Word| -> Vec<_> {
                    guess.pronunciations[0].phones.iter().map(|&it| phones.base(it)).collect()
                };
                UnknownWord {
                    word: word.into(),
                    count: 0,
                    guess: self.guessed.get(spelling).map(|it| bases(it).join(" ")),
                }
            };
            unknown.entry(self.lexicon.new_spelling(word)).or_insert_with_key(first).count += 1;
        };
        for (tokens, words) in tokens.iter().zip(each) {
            for ((token, word), inside) in tokens.iter().zip(words).zip(enclosing(tokens.iter().map(Token::aside))) {
                match (&token.kind, word.status) {
                    (_, Status::Known) => {}
                    _ if inside.is_some_and(|said| said != Said::Often) => {}
                    (Kind::Aside(aside), _) if aside.words != 1 || !aside.is_noise || aside.said == Said::Often => {}
                    (Kind::Read(readings), Status::Guessed) => {
                        let own = unaccented(token.text);
                        self.guessed_in(readings)
                            .into_iter()
                            .for_each(|it| count(if *it == own { token.text } else { it }));
                    }
                    _ => count(token.text),
                }
            }
        }
        let mut unknown: Vec<_> = unknown.into_values().collect();
        unknown.sort_by_key(|word| (std::cmp::Reverse(word.count), word.guess.is_none()));
        unknown
    }
}

/// What the lexicon lacks of `tokens`.
fn keys<'t>(tokens: &'t [Vec<Token<'_>>], lexicon: &Lexicon) -> BTreeSet<Key<'t>> {
    let mut keys = BTreeSet::new();
    keys.extend(tokens.iter().flatten().filter_map(|token| Entries::key(lexicon, token)));
    keys
}

impl<'a> Transcripts<'a> {
    /// Reads `texts`. Without a `guesser`, every unknown word is the lexicon's word for those.
    pub fn read(texts: &[&'a str], lexicon: &'a Lexicon, phones: &PhoneSet, guesser: Option<&Guesser>) -> Self {
        let tokenize = lexicon.tokenizer();
        let mut tokens: Vec<_> = texts.par_iter().map(|text| tokenize(text)).collect();
        let lacking = keys(&tokens, lexicon).iter().flat_map(|key| Entries::lacking(lexicon, key)).cloned().collect();
        let guessed = guesser.map_or(BTreeMap::new(), |guesser| guesses(&lacking, lexicon, phones, guesser));
        let entries = Entries { lexicon, guessed };
        tokens.iter_mut().for_each(|tokens| entries.rule_out_unpronounced(tokens));

        let mut guessed = Vec::new();
        let mut made = BTreeMap::new();
        for key in keys(&tokens, lexicon) {
            let id = WordId::from_index(lexicon.num_words() + 1 + guessed.len());
            // Words are told apart by their spellings, and one token may have other readings in another place.
            if let Some((word, status)) = entries.make(&key, format!("#{:010}", id.index())) {
                guessed.push(word.clone());
                made.insert(key, (id, Arc::new(word), status));
            }
        }

        let words = |(tokens, text): (&Vec<Token<'a>>, &&str)| {
            let mut start = TextSpan::default();
            let word = |(token, inside): (&Token<'a>, Option<Said>)| {
                let mut word = TranscriptWord::listed(lexicon, token.text, token.word);
                if let Some((id, entry, status)) = Entries::key(lexicon, token).and_then(|key| made.get(&key)) {
                    word = TranscriptWord { id: *id, entry: WordEntry::Made(entry.clone()), status: *status, ..word };
                }
                start = start.next(&text[start.bytes.end..token.offset], "");
                let is_optional = inside.is_some() || word.entry.is_optional();
                TranscriptWord { span: start.next("", token.text), is_optional, ..word }
            };
            tokens.iter().zip(enclosing(tokens.iter().map(Token::aside))).map(word).collect()
        };
        let each: Vec<_> = tokens.par_iter().zip(texts).map(words).collect();
        let unknown = entries.unknown(&tokens, &each, phones);
        Self { each, guessed, unknown }
    }
}
