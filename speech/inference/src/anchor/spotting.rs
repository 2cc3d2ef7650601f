//! Recognises stretches of audio with a bigram model of a transcript, in which any other speech is one more word.

use super::matching::NO_WORD;
use crate::search::{Fit, Observations, Pass, is_spoken_noise, widening};
use hmm_core::sparse::Beam;
use rustc_hash::FxHashMap;
use speech_graph::{Arpa, DecodingGraph, Lexicon, NGrams, Role, Word};
use std::collections::BTreeMap;
use std::ops::Range;

/// The probability that a word is followed by one that never follows it in the transcript.
const BACKOFF: f32 = 0.05;
/// The probability that such a word is not the transcript's at all.
const OTHER_SPEECH: f32 = 0.3;
/// What other speech gains over the background, in nats a frame: less than right words do in all but the heaviest noise.
const FILLER_GAIN: f32 = -1.0;
/// With so strong a language model a narrow beam loses little.
const BEAM: f32 = 9.0;
const MAX_ACTIVE: usize = 400;
const LOOK_AHEAD: f32 = 2.0;

/// A pause with more loud frames than this is some other sound.
const MOST_LOUD_FRAMES: usize = 30;

/// A recognised word.
#[derive(Clone, Debug)]
pub(crate) struct Spotted {
    /// One of [`Spotter::symbols`], or [`NO_WORD`].
    pub symbol: u32,
    pub frames: Range<usize>,
    /// The sum of their log-likelihood ratios, as far as that [is credible](crate::search::Fit::credible_gain).
    pub gain: f32,
}

impl Spotted {
    /// Any other sound, which ends a run of words.
    pub const OTHER: Self = Self { symbol: NO_WORD, frames: 0..0, gain: 0.0 };

    /// The words of a `fit` to `observations`, whose frames count from `first_frame`. The `symbols` are by word.
    pub(super) fn of_fit(fit: &Fit, symbols: &[u32], observations: Observations<'_>, first_frame: usize) -> Vec<Self> {
        let spotted = fit.units().into_iter().filter_map(|unit| {
            if unit.role == Role::Pause {
                return (observations.count_loud(unit.frames) > MOST_LOUD_FRAMES).then_some(Self::OTHER);
            }
            let frames = first_frame + unit.frames.start..first_frame + unit.frames.end;
            Some(Self { symbol: symbols[unit.role.word()?], frames, gain: fit.credible_gain(&unit) })
        });
        spotted.collect()
    }

    pub fn is_word(&self) -> bool {
        self.symbol != NO_WORD
    }
}

pub(crate) struct Spotter<'a> {
    pass: Pass<'a>,
    /// By word of the transcript: a number for its entry, or [`NO_WORD`] if it has no pronunciation.
    pub symbols: Vec<u32>,
    symbol_of: FxHashMap<&'a str, u32>,
    entries: Vec<&'a Word>,
    graph: DecodingGraph,
}

/// The bigram model of `symbols`, which are indices into `spellings`. Any word may start or end a sentence,
/// and one that is not among the symbols counts as if it were there once.
fn bigrams(symbols: &[u32], mut spellings: Vec<String>, other_speech: &str) -> Arpa {
    let mut counts = vec![0.0f32; spellings.len()];
    symbols.iter().filter(|&&symbol| symbol != NO_WORD).for_each(|&symbol| counts[symbol as usize] += 1.0);
    let mut pairs = BTreeMap::<&[u32], f32>::new();
    for pair in symbols.windows(2).filter(|pair| !pair.contains(&NO_WORD)) {
        *pairs.entry(pair).or_default() += 1.0;
    }
    let mut log10_probs: Vec<_> =
        counts.iter().map(|count| ((1.0 - OTHER_SPEECH) * count.max(1.0) / symbols.len() as f32).log10()).collect();
    let mut log10_backoffs = vec![BACKOFF.log10(); counts.len()];
    for (spelling, probability) in [(other_speech, OTHER_SPEECH), ("</s>", 1.0)] {
        spellings.push(spelling.into());
        log10_probs.push(probability.log10());
        log10_backoffs.push(0.0);
    }
    let unigrams = NGrams { words: (0..spellings.len() as u32).collect(), log10_probs, log10_backoffs };
    let bigrams = NGrams {
        words: pairs.keys().flat_map(|pair| pair.iter().copied()).collect(),
        log10_probs: pairs.iter().map(|(pair, count)| (count / counts[pair[0] as usize]).log10()).collect(),
        log10_backoffs: vec![0.0; pairs.len()],
    };
    Arpa { words: spellings, orders: vec![unigrams, bigrams] }
}

impl<'a> Spotter<'a> {
    /// `None` if none of `words` can be recognised.
    pub fn new(pass: Pass<'a>, words: &[&'a Word]) -> Option<Self> {
        Self::with_rivals(pass, words, &[])
    }

    /// A spotter that also knows some `rivals` of the words.
    pub fn with_rivals(pass: Pass<'a>, words: &[&'a Word], rivals: &[&'a Word]) -> Option<Self> {
        let model = pass.model;
        let (mut symbols, mut symbol_of, mut entries) = (Vec::new(), FxHashMap::default(), Vec::new());
        for &word in words.iter().chain(rivals) {
            let new = || {
                entries.push(word);
                entries.len() as u32 - 1
            };
            let is_noise = is_spoken_noise(word, pass.phones());
            symbols.push(if is_noise { NO_WORD } else { *symbol_of.entry(word.spelling.as_str()).or_insert_with(new) });
        }
        symbols.truncate(words.len());
        let other_speech = model.lexicon.word(Lexicon::UNKNOWN);
        let arpa =
            bigrams(&symbols, entries.iter().map(|word| word.spelling.clone()).collect(), &other_speech.spelling);
        let own = entries.iter().copied().cloned().collect();
        let lexicon = Lexicon::from_words(other_speech.clone(), own, model.lexicon.pauses()).ok()?;
        let graph = DecodingGraph::new(&model.transition_model, &lexicon, &arpa, model.scales).ok()?;
        Some(Self { pass, symbols, symbol_of, entries, graph })
    }

    /// The words of `observations`, whose frames count from `first_frame`.
    pub fn spot(&self, observations: Observations<'_>, first_frame: usize) -> Vec<Spotted> {
        let beam = Beam {
            width: BEAM,
            look_ahead: LOOK_AHEAD,
            max_active: MAX_ACTIVE,
            allow_partial: true,
            ..Beam::default()
        };
        let other_speech = self.pass.model.lexicon.word(Lexicon::UNKNOWN);
        self.pass.with(observations, &vec![FILLER_GAIN; observations.len()], |scored| {
            let Ok(path) = scored.best_path(self.graph.graph(), &[beam]) else { return Vec::new() };
            let symbol = |spelling| self.symbol_of.get(spelling).copied().unwrap_or(NO_WORD);
            let mut symbols: Vec<_> = self.graph.words(&path).into_iter().map(symbol).collect();
            if !path.complete {
                // Its last word may be unfinished.
                symbols.pop();
                symbols.push(NO_WORD);
            }
            symbols.dedup_by(|a, b| *a == NO_WORD && *b == NO_WORD);
            if symbols.iter().all(|&symbol| symbol == NO_WORD) {
                return vec![Spotted::OTHER];
            }
            // The graph's labels lie anywhere in their words, so the times take an alignment.
            let words: Vec<_> =
                symbols.iter().map(|&symbol| *self.entries.get(symbol as usize).unwrap_or(&other_speech)).collect();
            let Ok(fit) = scored.fit_words(&words, &widening(2.0 * BEAM)) else { return Vec::new() };
            Spotted::of_fit(&fit, &symbols, observations, first_frame)
        })
    }
}
