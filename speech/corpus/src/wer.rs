//! Word error rate: the fewest substitutions, deletions and insertions that turn references into hypotheses,
//! over the number of words in the references.

use crate::{Corpus, Error, ReadOptions, Result, folder, guard};
use io_formats::data_dir::DataDir;
use rayon::prelude::*;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::Path;

pub use primitives::Edits;

/// The most words that an utterance may have: about ten hours of speech.
pub const MAX_WORDS: usize = 100_000;

/// The text of each utterance, by id.
pub type Texts = BTreeMap<String, String>;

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
        match self {
            Self::Plain => senone_text::plain_words(text).collect(),
            Self::Exact => text.split_ascii_whitespace().map(String::from).collect(),
        }
    }
}

impl Score {
    /// Compares each reference with the hypothesis of the same id.
    pub fn new(references: &Texts, hypotheses: &Texts, matching: Matching) -> Self {
        let compare = |(id, reference): (&String, &String)| {
            let said = matching.words(reference);
            let heard = matching.words(hypotheses.get(id).map_or("", String::as_str));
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
            score.edits += edits;
            score.wrong_utterances += usize::from(edits.total() > 0);
        }
        score
    }

    /// Scores [`read_hypotheses`] against [`read_references`]. Fails if they have no utterance in common.
    pub fn of_files(reference: &Path, hypothesis: &Path, matching: Matching) -> Result<Self> {
        let references = read_references(reference)?;
        let hypotheses = read_hypotheses(hypothesis)?;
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

/// The name of the table in a data directory, and of the one that recognition writes.
const TABLE: &str = "text";

/// Reads a file with an id and words on each line, a corpus or its manifest, or a folder that has such a file named `text`.
///
/// Transcripts beside audio come before a `text` in their folder, which may be what was recognised in them.
pub fn read_references(path: &Path) -> Result<Texts> {
    if !path.is_dir() {
        let listed = folder::may_be_manifest(path).then(|| read_corpus(path).ok()).flatten();
        return listed.filter(|texts| !texts.is_empty()).map_or_else(|| read_table(path), Ok);
    }
    let table = path.join(TABLE);
    if DataDir::exists(path) {
        return read_table(&table);
    }
    match read_corpus(path) {
        Ok(texts) if !texts.is_empty() => Ok(texts),
        _ if table.is_file() => read_table(&table),
        nothing => nothing,
    }
}

/// As [`read_references`], but in a folder the text that recognition last wrote comes first.
pub fn read_hypotheses(path: &Path) -> Result<Texts> {
    let table = guard::latest(path, TABLE);
    if table.is_file() { read_table(&table) } else { read_references(path) }
}

fn check_lengths(path: &Path, texts: Texts) -> Result<Texts> {
    match texts.iter().find(|(_, text)| text.split_whitespace().nth(MAX_WORDS).is_some()) {
        Some((id, _)) => Err(Error::input(path, format!("{id:?} has over {MAX_WORDS} words; cut it into parts"))),
        None => Ok(texts),
    }
}

fn read_corpus(path: &Path) -> Result<Texts> {
    let corpus = Corpus::read(path, &ReadOptions::default())?;
    check_lengths(path, corpus.utterances.into_iter().map(|utterance| (utterance.id, utterance.text)).collect())
}

fn read_table(path: &Path) -> Result<Texts> {
    let mut texts = Texts::new();
    for (number, line) in io_formats::text::lines(&io_formats::text::read(path)?) {
        let (id, words) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        if texts.insert(id.into(), words.into()).is_some() {
            return Err(Error::input(path, format!("line {number}: the id {id:?} occurs twice; {LAYOUT}")));
        }
    }
    check_lengths(path, texts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_punctuation_count_only_in_exact_matching() {
        let texts = |text: &str| Texts::from([("u".into(), text.into())]);
        let (said, heard) = (texts("“Well, it’s here — <unk>.”"), texts("WELL IT'S HERE <unk>"));
        let errors = |matching| Score::new(&said, &heard, matching).edits.total();
        assert_eq!((errors(Matching::Plain), errors(Matching::Exact)), (0, 5));
    }
}
