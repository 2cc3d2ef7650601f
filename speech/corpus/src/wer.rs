//! Word error rate: the fewest substitutions, deletions and insertions that turn references into hypotheses,
//! over the number of words in the references.

use crate::{Corpus, Error, ReadOptions, Result};
use io_formats::data_dir::DataDir;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::Path;

/// The most words that an utterance may have: about ten hours of speech.
pub const MAX_WORDS: usize = 100_000;

/// The text of each utterance, by id.
pub type Texts = BTreeMap<String, String>;

/// The errors of a hypothesis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Edits {
    /// Words that were heard as others.
    pub substitutions: usize,
    /// Words that were missed.
    pub deletions: usize,
    /// Words that were not said.
    pub insertions: usize,
}

impl Edits {
    /// The fewest edits between two sequences and, among such, the fewest substitutions.
    pub fn between<T: PartialEq>(reference: &[T], hypothesis: &[T]) -> Self {
        // A cost has the edits in its high half and the substitutions in its low half.
        const EDIT: u64 = 1 << 32;
        let mut costs: Vec<_> = (0..=hypothesis.len() as u64).map(|length| length * EDIT).collect();
        for said in reference {
            let mut diagonal = costs[0];
            costs[0] += EDIT;
            let mut left = costs[0];
            for (cost, heard) in costs[1..].iter_mut().zip(hypothesis) {
                left = (diagonal + u64::from(said != heard) * (EDIT + 1)).min(*cost + EDIT).min(left + EDIT);
                diagonal = std::mem::replace(cost, left);
            }
        }
        let cost = costs[hypothesis.len()];
        let (edits, substitutions) = ((cost / EDIT) as usize, (cost % EDIT) as usize);
        let deletions = (edits - substitutions + reference.len() - hypothesis.len()) / 2;
        Self { substitutions, deletions, insertions: edits - substitutions - deletions }
    }

    /// All of them.
    pub fn total(&self) -> usize {
        self.substitutions + self.deletions + self.insertions
    }
}

/// The errors of a set of hypotheses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Score {
    /// The words of the references.
    pub words: usize,
    /// Summed over the utterances.
    #[serde(flatten)]
    pub edits: Edits,
    /// The number of references.
    pub utterances: usize,
    /// How many of them have an error.
    pub wrong_utterances: usize,
    /// References without a hypothesis. Their words count as deletions.
    pub without_hypothesis: Vec<String>,
    /// Hypotheses without a reference. They do not count.
    pub without_reference: Vec<String>,
}

/// When two words are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Matching {
    /// If they differ only in letter case, typography, and punctuation around them.
    #[default]
    Plain,
    /// If they are the same bytes.
    Exact,
}

impl Matching {
    fn words(self, text: &str) -> Vec<String> {
        const PUNCTUATION: &str = ".,;:!?\"()…“”„«»‹›¿¡–—。，、！？；：،؟।";
        let plain = |word: &str| speech_graph::fold(word.trim_matches(|c| PUNCTUATION.contains(c)));
        match self {
            Self::Plain => text.split_whitespace().map(plain).filter(|word| !word.is_empty()).collect(),
            Self::Exact => text.split_ascii_whitespace().map(String::from).collect(),
        }
    }
}

impl Score {
    /// Compares each reference with the hypothesis of the same id.
    pub fn new(references: &Texts, hypotheses: &Texts, matching: Matching) -> Self {
        let compare = |(id, reference): (&String, &String)| {
            let mut numbers = FxHashMap::default();
            let mut number = |word| {
                let next = numbers.len();
                *numbers.entry(word).or_insert(next)
            };
            let [said, heard] = [reference.as_str(), hypotheses.get(id).map_or("", String::as_str)]
                .map(|text| matching.words(text).into_iter().map(&mut number).collect::<Vec<_>>());
            (said.len(), Edits::between(&said, &heard))
        };
        let only = |own: &Texts, other: &Texts| own.keys().filter(|&id| !other.contains_key(id)).cloned().collect();
        let mut score = Self {
            utterances: references.len(),
            without_hypothesis: only(references, hypotheses),
            without_reference: only(hypotheses, references),
            ..Self::default()
        };
        for (words, edits) in references.par_iter().map(compare).collect::<Vec<_>>() {
            score.words += words;
            score.edits.substitutions += edits.substitutions;
            score.edits.deletions += edits.deletions;
            score.edits.insertions += edits.insertions;
            score.wrong_utterances += usize::from(edits.total() > 0);
        }
        score
    }

    /// Scores what [`read`] finds at two paths. Fails if they have no utterance in common.
    pub fn of_files(reference: &Path, hypothesis: &Path, matching: Matching) -> Result<Self> {
        let (references, hypotheses) = (read(reference)?, read(hypothesis)?);
        let score = Self::new(&references, &hypotheses, matching);
        if score.words == 0 {
            return Err(Error::input(reference, format!("has no words; {LAYOUT}")));
        }
        if score.without_hypothesis.len() == score.utterances {
            let (file, id) = (reference.display(), &score.without_hypothesis[0]);
            return Err(Error::input(hypothesis, format!("has none of the ids of {file}, such as {id:?}; {LAYOUT}")));
        }
        Ok(score)
    }

    /// The word error rate, in per cent.
    pub fn percent(&self) -> f64 {
        100.0 * self.edits.total() as f64 / self.words.max(1) as f64
    }
}

const LAYOUT: &str = "a line is an utterance's id, a space, and its words";

/// Reads a file with an id and words on each line, a folder that has such a file named `text`, or a corpus.
pub fn read(path: &Path) -> Result<Texts> {
    let inside = path.join("text");
    let texts = if inside.is_file() || DataDir::exists(path) {
        read_table(&inside)?
    } else if path.is_dir() {
        let corpus = Corpus::read(path, &ReadOptions::default())?;
        corpus.utterances.into_iter().map(|utterance| (utterance.id, utterance.text)).collect()
    } else {
        read_table(path)?
    };
    match texts.iter().find(|(_, text)| text.split_whitespace().nth(MAX_WORDS).is_some()) {
        Some((id, _)) => Err(Error::input(path, format!("{id:?} has over {MAX_WORDS} words; cut it into parts"))),
        None => Ok(texts),
    }
}

fn read_table(path: &Path) -> Result<Texts> {
    let mut texts = Texts::new();
    for (number, line) in io_formats::text::lines(&io_formats::text::read(path)?) {
        let (id, words) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        if texts.insert(id.into(), words.into()).is_some() {
            return Err(Error::input(path, format!("line {number}: the id {id:?} occurs twice; {LAYOUT}")));
        }
    }
    Ok(texts)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The best of all alignments, tried one by one.
    fn enumerate(said: &[u8], heard: &[u8]) -> Edits {
        let (Some(a), Some(b)) = (said.first(), heard.first()) else {
            return Edits { substitutions: 0, deletions: said.len(), insertions: heard.len() };
        };
        let [mut paired, mut deleted, mut inserted] =
            [(1, 1), (1, 0), (0, 1)].map(|(i, j)| enumerate(&said[i..], &heard[j..]));
        paired.substitutions += usize::from(a != b);
        deleted.deletions += 1;
        inserted.insertions += 1;
        [paired, deleted, inserted].into_iter().min_by_key(|edits| (edits.total(), edits.substitutions)).unwrap()
    }

    #[test]
    fn edits_are_the_fewest_of_any_alignment() {
        let digits = |length, number: u8| (0..length).map(|place| number / 3u8.pow(place) % 3).collect();
        let all: Vec<Vec<u8>> =
            (0..=4).flat_map(|length| (0..3u8.pow(length)).map(move |n| digits(length, n))).collect();
        for (said, heard) in all.iter().flat_map(|said| all.iter().map(move |heard| (said, heard))) {
            assert_eq!(Edits::between(said, heard), enumerate(said, heard), "{said:?} {heard:?}");
        }
    }

    #[test]
    fn case_and_punctuation_count_only_in_exact_matching() {
        let texts = |text: &str| Texts::from([("u".into(), text.into())]);
        let (said, heard) = (texts("“Well, it’s here — <unk>.”"), texts("WELL IT'S HERE <unk>"));
        let errors = |matching| Score::new(&said, &heard, matching).edits.total();
        assert_eq!((errors(Matching::Plain), errors(Matching::Exact)), (0, 5));
    }
}
