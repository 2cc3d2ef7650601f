//! A lexicon as Kaldi's transducer from phones to words, and back.
//!
//! The transducer that is written has a start and two *gaps* between words: one after a word, and one after a pause.
//! Each pronunciation can be entered from either gap and can lead to either, which carries all of its weights (Chen,
//! Xu, Wu, Povey and Khudanpur, 2015).
//!
//! Reading assumes no layout but that a word's label is on its first arc. It follows every path from such an arc to
//! the next gap; a path that is another one with a pause after it gives the probability of that pause.

use crate::Result;
use io_formats::fst::{Arc, Fst};
use io_formats::symbols::SymbolTable;
use primitives::PhoneId;
use rustc_hash::{FxHashMap, FxHashSet};
use speech_graph::{Lexicon, Pauses, PhoneSet, Pronunciation, Word};
use std::collections::BTreeMap;

/// Symbols of `words.txt` that are not words. The first is id 0, and the rest follow the words.
const RESERVED: [&str; 4] = ["<eps>", "#0", "<s>", "</s>"];

pub(super) struct Compiler<'a> {
    lexicon: &'a Lexicon,
    phones: &'a PhoneSet,
    /// In the order of their ids, from 1.
    words: Vec<&'a Word>,
    /// By entry: the number of the marker that sets it apart from homophones and longer words, or 0.
    marks: Vec<u32>,
}

impl<'a> Compiler<'a> {
    pub fn new(lexicon: &'a Lexicon, phones: &'a PhoneSet) -> Self {
        let words = lexicon.iter().map(|(_, word)| word).filter(|word| !RESERVED.contains(&word.spelling.as_str()));
        let mut compiler = Self { lexicon, phones, words: words.collect(), marks: Vec::new() };
        let mut sorted: Vec<_> = compiler.entries().map(|(_, way)| way.phones.as_slice()).zip(0..).collect();
        sorted.sort_unstable();
        compiler.marks = vec![0; sorted.len()];
        let mut groups = sorted.chunk_by(|a, b| a.0 == b.0).peekable();
        while let Some(alike) = groups.next() {
            if alike.len() > 1 || groups.peek().is_some_and(|next| next[0].0.starts_with(alike[0].0)) {
                alike.iter().zip(1..).for_each(|(&(_, entry), mark)| compiler.marks[entry] = mark);
            }
        }
        compiler
    }

    /// Each pronunciation, with its word's id.
    pub fn entries(&self) -> impl Iterator<Item = (u32, &'a Pronunciation)> {
        (1..).zip(&self.words).flat_map(|(id, word)| word.pronunciations.iter().map(move |way| (id, way)))
    }

    pub fn word_table(&self) -> SymbolTable {
        let spellings = self.words.iter().map(|word| word.spelling.as_str());
        SymbolTable::new(RESERVED[..1].iter().copied().chain(spellings).chain(RESERVED[1..].iter().copied()))
    }

    /// `#0` is a language model's back-off, the last marks the absence of a pause, and the rest mark words.
    pub fn num_markers(&self) -> u32 {
        self.marks.iter().max().unwrap_or(&0) + 2
    }

    /// The ids of `#0` among the phones and among the words.
    pub fn backoff(&self) -> (u32, u32) {
        (self.phones.num_phones() as u32 + 1, self.words.len() as u32 + 1)
    }

    /// `L_disambig.fst` if `marked`, else `L.fst`. Arcs are sorted by word, as composition needs them.
    pub fn compile(&self, marked: bool) -> Result<Fst> {
        const AFTER_WORD: u32 = 1;
        const AFTER_PAUSE: u32 = 2;
        let (pauses, (backoff, backoff_word)) = (self.lexicon.pauses(), self.backoff());
        let no_pause = if marked { backoff + self.num_markers() - 1 } else { 0 };
        let arc =
            |from, input, output, log_weight: f32, next| (from, Arc { input, output, cost: 0.0 - log_weight, next });
        let gap = |from, (pause, none)| {
            [arc(from, no_pause, 0, none, AFTER_WORD), arc(from, self.phones.pause().0, 0, pause, AFTER_PAUSE)]
        };
        let mut arcs = gap(0, (pauses.initial.ln(), (1.0 - pauses.initial).ln())).to_vec();
        let mut state = AFTER_PAUSE;
        for ((word, way), &mark) in self.entries().zip(&self.marks) {
            state += 1;
            for (from, correction) in [(AFTER_WORD, way.after_word), (AFTER_PAUSE, way.after_pause)] {
                arcs.push(arc(from, way.phones[0].0, word, way.log_weight + correction, state));
            }
            let marker = (marked && mark > 0).then_some(backoff + mark);
            for input in way.phones[1..].iter().map(|phone| phone.0).chain(marker) {
                arcs.push(arc(state, input, 0, 0.0, state + 1));
                state += 1;
            }
            arcs.extend(gap(state, pauses.log_after(way)));
        }
        if marked {
            arcs.extend([AFTER_WORD, AFTER_PAUSE].map(|gap| arc(gap, backoff, backoff_word, 0.0, gap)));
        }
        let mut final_costs = vec![None, Some(0.0 - pauses.end_after_word), Some(0.0 - pauses.end_after_pause)];
        final_costs.resize(state as usize + 1, None);
        Ok(Fst::from_arcs(0, final_costs, arcs)?)
    }
}

/// By word id and phones: the least cost of getting to a gap, and the gap.
type Paths = BTreeMap<(u32, Vec<PhoneId>), (f32, u32)>;

struct Reader<'a> {
    fst: &'a Fst,
    phones: &'a PhoneSet,
    gaps: FxHashSet<u32>,
}

impl Reader<'_> {
    /// The most arcs that may be followed from the first arc of a word.
    const MAX_STEPS: usize = 1000;

    /// Adds to `found` the paths that begin with `first` and end at the next gap.
    fn follow(&self, first: Arc, found: &mut Paths) -> Result<(), &'static str> {
        let (mut open, mut phones) = (vec![(first, 0, 0.0)], Vec::new());
        for _ in 0..Self::MAX_STEPS {
            let Some((arc, len, before)) = open.pop() else { return Ok(()) };
            phones.truncate(len);
            phones.extend(Some(PhoneId(arc.input)).filter(|id| (1..=self.phones.num_phones()).contains(&id.index())));
            let cost = before + arc.cost;
            if !self.gaps.contains(&arc.next) {
                open.extend(self.fst.arcs_of(arc.next as usize).iter().map(|&next| (next, phones.len(), cost)));
            } else if cost < f32::INFINITY {
                let best = found.entry((first.output, phones.clone())).or_insert((cost, arc.next));
                *best = if cost < best.0 { (cost, arc.next) } else { *best };
            }
        }
        Err("a word has endless or very many pronunciations, as with an unknown-word model")
    }

    /// The paths that begin at `state` with a word, or without one.
    fn paths(&self, state: u32, with_word: bool) -> Result<Paths, &'static str> {
        let mut found = Paths::new();
        let mut arcs = self.fst.arcs_of(state as usize).iter().filter(|arc| (arc.output != 0) == with_word);
        arcs.try_for_each(|&arc| self.follow(arc, &mut found)).map(|()| found)
    }
}

/// The probability of a pause, from the costs with one and without, and the logarithm of their joint weight.
fn odds(pause: Option<f32>, none: f32) -> (f32, f32) {
    let chance = pause.map_or(0.0, |pause| 1.0 / (1.0 + (pause - none).exp())).clamp(f32::MIN_POSITIVE, 0.999_999);
    (chance, -none - (1.0 - chance).ln())
}

/// The words of `fst` in the order of their ids, and its pauses.
pub(super) fn read(fst: &Fst, table: &SymbolTable, phones: &PhoneSet) -> Result<(Vec<Word>, Pauses), &'static str> {
    const UNUSUAL: &str = "it is not laid out as prepare_lang.sh does it, with each word's label on its first phone";
    let is_gap =
        |&state: &usize| fst.final_costs[state].is_some() || fst.arcs_of(state).iter().any(|arc| arc.output != 0);
    let gaps = (0..fst.num_states()).filter(is_gap).map(|state| state as u32).collect();
    let (reader, start) = (Reader { fst, phones, gaps }, fst.start.ok_or("it is empty")?);

    let mut openings = reader.paths(start, false)?;
    let paused = openings.remove(&(0, vec![phones.pause()]));
    let direct = openings.remove(&(0, Vec::new())).or(reader.gaps.contains(&start).then_some((0.0, start)));
    let mut direct = direct.filter(|_| openings.is_empty()).ok_or(UNUSUAL)?;
    let final_cost = |gap: u32| fst.final_costs[gap as usize].ok_or(UNUSUAL);
    let mut after_word = reader.paths(direct.1, true)?;
    // With its epsilons removed, the start has a copy of each word's first arc, and that holds the cost of no pause.
    let plainest = after_word.iter().find(|((_, way), _)| way.last().is_some_and(|&last| last != phones.pause()));
    if let Some((_, &(_, gap))) = plainest.filter(|(_, path)| path.1 != direct.1) {
        direct = (direct.0 + final_cost(direct.1)? - final_cost(gap)?, gap);
        after_word = reader.paths(gap, true)?;
    }
    let pause_gap = paused.map_or(direct.1, |path| path.1);
    let other = (pause_gap != direct.1).then(|| reader.paths(pause_gap, true)).transpose()?;

    let (names, mut words) = (table.names(), Vec::<Word>::new());
    let mut chances = FxHashMap::<u32, usize>::default();
    let mut pause_paths = FxHashSet::default();
    for (key @ (word, way), &(cost, _)) in &after_word {
        let spelling = *names.get(word).ok_or("it has a word that words.txt lacks")?;
        if way.is_empty() || RESERVED.contains(&spelling) || pause_paths.remove(key) {
            continue;
        }
        let with_pause = after_word.get_key_value(&(*word, [way, &[phones.pause()][..]].concat()));
        pause_paths.extend(with_pause.map(|(key, _)| key));
        let (chance, from_word) = odds(with_pause.map(|(_, path)| path.0), cost);
        let from_pause =
            from_word + cost - other.as_ref().map_or(Some(cost), |it| Some(it.get(key)?.0)).ok_or(UNUSUAL)?;
        let log_weight = from_word.max(from_pause).min(0.0);
        if words.last().is_none_or(|last| last.spelling != spelling) {
            words.push(Word { spelling: spelling.into(), pronunciations: Vec::new() });
        }
        *chances.entry(chance.to_bits()).or_default() += 1;
        let last = words.len() - 1;
        words[last].pronunciations.push(Pronunciation {
            phones: way.clone(),
            log_weight,
            pause_after: Some(chance),
            after_pause: from_pause - log_weight,
            after_word: from_word - log_weight,
        });
    }
    // The commonest chance of a pause is that of words with none of their own.
    let commonest = chances.into_iter().max_by_key(|&(bits, count)| (count, bits)).ok_or("it has no words")?;
    let pauses = Pauses {
        initial: odds(paused.map(|path| path.0), direct.0).0,
        between: f32::from_bits(commonest.0),
        end_after_pause: 0.0 - final_cost(pause_gap)?,
        end_after_word: 0.0 - final_cost(direct.1)?,
    };
    Ok((words, pauses))
}

#[cfg(test)]
mod tests;
