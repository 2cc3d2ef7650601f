//! Recovering a lexicon from `L.fst`.
//!
//! No layout is assumed but that a word's label is on its first arc. A *loop state* is one at which a word may start
//! or the utterance end. Every path is followed from one to the next; a path that is another one with a pause after it
//! gives the probability of that pause.

use super::{EPSILON, RESERVED};
use io_formats::fst::{Arc, Fst};
use io_formats::symbols::SymbolTable;
use primitives::PhoneId;
use rustc_hash::{FxHashMap, FxHashSet};
use speech_graph::{Pauses, PhoneSet, Pronunciation, Word};
use std::collections::BTreeMap;

/// The most arcs that may be followed from the first arc of a word. The longest real words have a tenth as many.
const MAX_STEPS: usize = 1000;

/// Why a transducer's words cannot be recovered.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("it has no words")]
    Empty,
    #[error("a word has endless or very many pronunciations, as with an unknown-word model")]
    Endless,
    #[error("it is not laid out as prepare_lang.sh does it, with each word's label on its first phone")]
    Layout,
    #[error("it has word {0}, which words.txt lacks")]
    UnknownWord(u32),
}

/// What a path between two loop states puts out and takes in.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Labels {
    word: u32,
    phones: Vec<PhoneId>,
}

#[derive(Clone, Copy)]
struct Path {
    cost: f32,
    /// The loop state that it reaches.
    end: u32,
}

/// The cheapest path for each string of labels.
type Paths = BTreeMap<Labels, Path>;

/// An arc that has yet to be followed, with the length and the cost of the path before it.
struct Step {
    arc: Arc,
    num_phones: usize,
    cost: f32,
}

struct Reader<'a> {
    fst: &'a Fst,
    phones: &'a PhoneSet,
    loop_states: FxHashSet<u32>,
}

impl<'a> Reader<'a> {
    fn new(fst: &'a Fst, phones: &'a PhoneSet) -> Self {
        let starts_word = |state| fst.arcs_of(state).iter().any(|arc| arc.output != EPSILON);
        let loop_states = (0..fst.num_states()).filter(|&state| fst.final_costs[state].is_some() || starts_word(state));
        Self { fst, phones, loop_states: loop_states.map(|state| state as u32).collect() }
    }

    /// Adds to `found` the paths that begin with `first` and end at the next loop state.
    fn follow(&self, first: Arc, found: &mut Paths) -> Result<(), Fault> {
        let mut pending = vec![Step { arc: first, num_phones: 0, cost: 0.0 }];
        let mut phones = Vec::new();
        for _ in 0..MAX_STEPS {
            let Some(Step { arc, num_phones, cost }) = pending.pop() else { return Ok(()) };
            phones.truncate(num_phones);
            // Other inputs are epsilons and disambiguation symbols.
            if self.phones.contains(PhoneId(arc.input)) {
                phones.push(PhoneId(arc.input));
            }
            let path = Path { cost: cost + arc.cost, end: arc.next };
            if !self.loop_states.contains(&path.end) {
                let arcs = self.fst.arcs_of(path.end as usize);
                pending.extend(arcs.iter().map(|&arc| Step { arc, num_phones: phones.len(), cost: path.cost }));
            } else if path.cost < f32::INFINITY {
                let best = found.entry(Labels { word: first.output, phones: phones.clone() }).or_insert(path);
                if path.cost < best.cost {
                    *best = path;
                }
            }
        }
        Err(Fault::Endless)
    }

    /// The paths that begin at `state` with a word, or without one.
    fn paths(&self, state: u32, with_word: bool) -> Result<Paths, Fault> {
        let mut found = Paths::new();
        for &arc in self.fst.arcs_of(state as usize) {
            if (arc.output != EPSILON) == with_word {
                self.follow(arc, &mut found)?;
            }
        }
        Ok(found)
    }

    fn final_cost(&self, state: u32) -> Result<f32, Fault> {
        self.fst.final_costs[state as usize].ok_or(Fault::Layout)
    }

    /// The two ways to the first word: directly, and through a pause if there may be one.
    fn openings(&self) -> Result<(Path, Option<Path>), Fault> {
        let start = self.fst.start.ok_or(Fault::Empty)?;
        let mut openings = self.paths(start, false)?;
        let paused = openings.remove(&Labels { word: EPSILON, phones: vec![self.phones.pause()] });
        let at_once = self.loop_states.contains(&start).then_some(Path { cost: 0.0, end: start });
        match openings.remove(&Labels { word: EPSILON, phones: Vec::new() }).or(at_once) {
            Some(direct) if openings.is_empty() => Ok((direct, paused)),
            _ => Err(Fault::Layout),
        }
    }

    /// The words of the paths from the loop state after a word. `after_pause` are those from the one after a pause,
    /// if that is another.
    fn words(&self, after_word: &Paths, after_pause: Option<&Paths>, table: &SymbolTable) -> Result<Vec<Word>, Fault> {
        let names = table.names();
        let mut words = Vec::<Word>::new();
        let mut ending_in_pause = FxHashSet::default();
        for (labels, path) in after_word {
            let spelling = *names.get(&labels.word).ok_or(Fault::UnknownWord(labels.word))?;
            if labels.phones.is_empty() || RESERVED.contains(&spelling) || ending_in_pause.remove(labels) {
                continue;
            }
            let with_pause =
                Labels { word: labels.word, phones: [&labels.phones, &[self.phones.pause()][..]].concat() };
            let pause_after = pause_probability(after_word.get(&with_pause), path);
            ending_in_pause.insert(with_pause);
            let cost_after_pause = after_pause.unwrap_or(after_word).get(labels).ok_or(Fault::Layout)?.cost;
            let weight_after_word = -path.cost - (1.0 - pause_after).ln();
            let weight_after_pause = weight_after_word + path.cost - cost_after_pause;
            let log_weight = weight_after_word.max(weight_after_pause).min(0.0);
            let pronunciation = Pronunciation {
                phones: labels.phones.clone(),
                log_weight,
                pause_after: Some(pause_after),
                after_pause: weight_after_pause - log_weight,
                after_word: weight_after_word - log_weight,
            };
            match words.last_mut() {
                Some(word) if word.spelling == spelling => word.pronunciations.push(pronunciation),
                _ => words.push(Word::new(spelling.into(), vec![pronunciation])),
            }
        }
        Ok(words)
    }
}

/// From two paths that differ only in a pause.
fn pause_probability(with: Option<&Path>, without: &Path) -> f32 {
    let probability = with.map_or(0.0, |with| 1.0 / (1.0 + (with.cost - without.cost).exp()));
    Pauses::uncertain(probability)
}

/// The probability of a pause after words that have none of their own, which is the commonest.
fn usual_pause_probability(words: &[Word]) -> Option<f32> {
    let mut counts = FxHashMap::<u32, usize>::default();
    for probability in words.iter().flat_map(|word| &word.pronunciations).filter_map(|own| own.pause_after) {
        *counts.entry(probability.to_bits()).or_default() += 1;
    }
    let (bits, _) = counts.into_iter().max_by_key(|&(bits, count)| (count, bits))?;
    Some(f32::from_bits(bits))
}

/// The words of `fst` in the order of their ids, and its pauses.
pub fn read(fst: &Fst, table: &SymbolTable, phones: &PhoneSet) -> Result<(Vec<Word>, Pauses), Fault> {
    let reader = Reader::new(fst, phones);
    let (mut direct, paused) = reader.openings()?;
    let mut after_word = reader.paths(direct.end, true)?;
    // With its epsilons removed, the start has a copy of each word's first arc, and that holds the cost of no pause.
    // The true loop state is then where words lead.
    let ends_in_word = |labels: &Labels| labels.phones.last().is_some_and(|&last| last != phones.pause());
    let word_end = after_word.iter().find(|(labels, _)| ends_in_word(labels)).map(|(_, path)| path.end);
    if let Some(end) = word_end.filter(|&end| end != direct.end) {
        direct = Path { cost: direct.cost + reader.final_cost(direct.end)? - reader.final_cost(end)?, end };
        after_word = reader.paths(end, true)?;
    }
    let pause_end = paused.map_or(direct.end, |path| path.end);
    let after_pause = if pause_end == direct.end { None } else { Some(reader.paths(pause_end, true)?) };
    let words = reader.words(&after_word, after_pause.as_ref(), table)?;
    let pauses = Pauses {
        initial: pause_probability(paused.as_ref(), &direct),
        between: usual_pause_probability(&words).ok_or(Fault::Empty)?,
        end_after_pause: 0.0 - reader.final_cost(pause_end)?,
        end_after_word: 0.0 - reader.final_cost(direct.end)?,
    };
    Ok((words, pauses))
}
