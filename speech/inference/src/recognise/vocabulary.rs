//! The words of a graph that are not simply the lexicon's: those of phrases as typed, and those of a language model that
//! it lacks. They are said as an alignment would have them said.

use crate::{Guesser, Status, TranscriptWord, Transcripts, WordEntry};
use io_formats::excerpt;
use rustc_hash::{FxHashMap, FxHashSet};
use senone_model::Model;
use senone_text::{Readings, Said, fold};
use serde::{Deserialize, Serialize};
use speech_graph::{DecodingGraph, Form, Lexicon, Pronunciation, Word};
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

/// What a graph knows of its words. It is saved with the graph, so their times come from the pronunciations that were searched.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Vocabulary {
    /// By spelling.
    made: BTreeMap<String, (Word, Status)>,
    pub guessed: Vec<String>,
    pub is_of_phrases: bool,
}

fn read<'a>(model: &'a Model, texts: &[&'a str]) -> Transcripts<'a> {
    Transcripts::read(texts, &model.lexicon, model.transition_model.phones(), Some(&Guesser::of(model)))
}

/// The words that are said: all but those of notes such as `[sigh]`, and marks that need not be read.
fn spoken<'t, 'a>(transcript: &'t [TranscriptWord<'a>]) -> Vec<&'t TranscriptWord<'a>> {
    let mut spoken = Vec::new();
    let mut words = transcript.iter();
    while let Some(word) = words.next() {
        match word.entry.aside() {
            Some(aside) if aside.is_noise && aside.said != Said::Often => {
                words.by_ref().take(aside.words).for_each(drop)
            }
            Some(_) => {}
            None if word.entry.is_optional() && !word.text.contains(char::is_alphanumeric) => {}
            None => spoken.push(word),
        }
    }
    spoken
}

/// The ways to say one word of a graph, which may be several of a transcript.
#[derive(Default)]
struct Sayings {
    options: Vec<Readings<Pronunciation>>,
    is_guessed: bool,
}

impl Sayings {
    /// Adds those of `parts`, one after another.
    fn add(&mut self, parts: &[&TranscriptWord<'_>]) {
        let options_of = |part: &TranscriptWord<'_>| match &part.entry.form {
            Form::Read(readings) => vec![(**readings).clone()],
            _ => part.entry.pronunciations.iter().cloned().map(Readings::Word).collect(),
        };
        let options = match parts {
            [only] => options_of(only),
            _ => vec![Readings::Sequence(parts.iter().filter_map(|part| Readings::any(options_of(part))).collect())],
        };
        for option in options {
            if !self.options.contains(&option) {
                self.options.push(option);
            }
        }
        self.is_guessed |= parts.iter().any(|part| part.status == Status::Guessed);
    }

    fn into_word(self, spelling: String) -> Option<(Word, Status)> {
        let plain = |option: &Readings<Pronunciation>| match option {
            Readings::Word(pronunciation) => Some(pronunciation.clone()),
            _ => None,
        };
        let word = match self.options.iter().map(plain).collect() {
            Some(pronunciations) => Word::new(spelling, pronunciations),
            None => Word::from_readings(spelling, Readings::any(self.options)?)?,
        };
        let fits = word.pronunciations.iter().all(|it| it.phones.len() <= DecodingGraph::MAX_WORD_PHONES);
        fits.then_some((word, if self.is_guessed { Status::Guessed } else { Status::Known }))
    }
}

impl Vocabulary {
    /// For the words of a language model that the lexicon lacks. Those whose sound there is no way to tell get no entry.
    pub fn of_words(model: &Model, spellings: &[&str]) -> Self {
        let mut vocabulary = Self::default();
        for (&spelling, transcript) in spellings.iter().zip(&read(model, spellings).each) {
            let parts = spoken(transcript);
            if parts.is_empty() || parts.iter().any(|part| part.status == Status::Unknown) {
                continue;
            }
            let mut sayings = Sayings::default();
            sayings.add(&parts);
            if let Some((word, status)) = sayings.into_word(spelling.into()) {
                vocabulary.guessed.extend((status == Status::Guessed).then(|| spelling.into()));
                vocabulary.made.insert(spelling.into(), (word, status));
            }
        }
        vocabulary
    }

    pub fn entry(&self, spelling: &str) -> Option<&Word> {
        self.made.get(spelling).map(|(word, _)| word)
    }

    /// A recognised word, to be aligned.
    pub fn word<'a>(&'a self, lexicon: &'a Lexicon, text: &'a str) -> TranscriptWord<'a> {
        let listed = TranscriptWord::listed(lexicon, text, lexicon.find(text));
        match self.made.get(text) {
            Some((word, status)) => TranscriptWord { entry: WordEntry::Listed(word), status: *status, ..listed },
            None => listed,
        }
    }
}

/// A list of phrases, ready for a graph.
#[derive(Default)]
pub(super) struct Phrases {
    pub vocabulary: Vocabulary,
    /// Each has an entry in the vocabulary.
    pub spellings: Vec<String>,
    /// Indices into the spellings.
    pub phrases: Vec<Vec<usize>>,
    pub notes: Vec<String>,
}

/// What stands between the spaces of a `phrase`, each with those of the `spoken` words that lie in it. An item that has none,
/// such as a dash, joins its neighbour. So the items with a space between each two are the phrase.
fn items<'s, 't, 'a>(
    phrase: &str,
    mut spoken: &'s [&'t TranscriptWord<'a>],
) -> Vec<(String, &'s [&'t TranscriptWord<'a>])> {
    let mut items = Vec::<(String, &[_])>::new();
    for item in phrase.split_whitespace() {
        let end = item.as_ptr().addr() + item.len() - phrase.as_ptr().addr();
        let (own, rest) = spoken.split_at(spoken.partition_point(|word| word.span.bytes.start < end));
        spoken = rest;
        match items.last_mut().filter(|(_, before)| own.is_empty() || before.is_empty()) {
            Some((text, parts)) => {
                text.extend([" ", item]);
                *parts = if own.is_empty() { parts } else { own };
            }
            None => items.push((item.into(), own)),
        }
    }
    items
}

impl Phrases {
    /// `lines` are the phrases with their numbers. An error says what is wrong with them.
    pub fn read(model: &Model, lines: &[(usize, &str)]) -> Result<Self, String> {
        let transcripts = read(model, &lines.iter().map(|&(_, phrase)| phrase).collect::<Vec<_>>());
        let mut list = Self::default();
        let mut indices = FxHashMap::default();
        let mut sayings = Vec::<Sayings>::new();
        let mut firsts = FxHashMap::default();
        let mut guessed = FxHashSet::default();
        for (&(line, phrase), transcript) in lines.iter().zip(&transcripts.each) {
            let spoken = spoken(transcript);
            if let Some(word) = spoken.iter().find(|word| word.status == Status::Unknown) {
                let word = excerpt(word.text);
                return Err(format!(
                    "line {line}: there is no telling how {word} sounds; spell it out, or give a lexicon that has it"
                ));
            }
            if spoken.is_empty() {
                let has_letters = phrase.contains(char::is_alphanumeric);
                list.notes.extend(
                    has_letters
                        .then(|| format!("line {line}: {} has nothing to say, and is left out", excerpt(phrase))),
                );
                continue;
            }
            match firsts.entry(spoken.iter().map(|word| (word.id, fold(word.text))).collect::<Vec<_>>()) {
                Entry::Vacant(first) => first.insert((line, phrase)),
                Entry::Occupied(first) => {
                    let (earlier, typed) = *first.get();
                    list.notes
                        .extend((typed != phrase).then(|| {
                            format!("line {line}: it has the words of line {earlier}, which stands for both")
                        }));
                    continue;
                }
            };
            let is_new_guess =
                |word: &&&TranscriptWord<'_>| word.status == Status::Guessed && guessed.insert(fold(word.text));
            list.vocabulary.guessed.extend(spoken.iter().filter(is_new_guess).map(|word| word.text.into()));

            let mut words = Vec::new();
            for (spelling, parts) in items(phrase, &spoken) {
                let index = *indices.entry(spelling).or_insert_with_key(|spelling| {
                    list.spellings.push(spelling.clone());
                    sayings.push(Sayings::default());
                    sayings.len() - 1
                });
                sayings[index].add(parts);
                words.push(index);
            }
            list.phrases.push(words);
        }
        if list.phrases.is_empty() {
            return Err("it has no phrase; write one on each line".into());
        }
        for (spelling, sayings) in list.spellings.iter().zip(sayings) {
            let too_long = || format!("{} has over {} phones", excerpt(spelling), DecodingGraph::MAX_WORD_PHONES);
            list.vocabulary.made.insert(spelling.clone(), sayings.into_word(spelling.clone()).ok_or_else(too_long)?);
        }
        list.vocabulary.is_of_phrases = true;
        Ok(list)
    }
}
