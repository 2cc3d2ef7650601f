//! Word error rate: the fewest substitutions, deletions and insertions that turn references into hypotheses,
//! over the number of words in the references. The character error rate is the same for characters.

use crate::{Corpus, Error, ReadOptions, Result, folder, guard};
use io_formats::data_dir::DataDir;
use rayon::prelude::*;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::Path;

pub use primitives::Edits;

/// The most words that an utterance may have, or characters if those are counted: about ten hours of speech, or two.
pub const MAX_WORDS: usize = 100_000;

/// The text of each utterance, by id.
pub type Texts = BTreeMap<String, String>;

/// The errors of a set of hypotheses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Score {
    /// The words of the references, or their characters if those are counted.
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

/// What is counted, and when two of those are the same. A [`Matching`] alone counts words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// What stands between spaces.
    Words(Matching),
    /// Unicode code points other than spaces, so that it makes no difference where words are divided.
    Characters(Matching),
}

impl From<Matching> for Unit {
    fn from(matching: Matching) -> Self {
        Self::Words(matching)
    }
}

impl Unit {
    fn split(self, text: &str) -> Vec<String> {
        match self {
            Self::Words(Matching::Plain) => senone_text::plain_words(text).collect(),
            Self::Words(Matching::Exact) => text.split_ascii_whitespace().map(String::from).collect(),
            Self::Characters(Matching::Plain) => senone_text::plain_characters(text).collect(),
            Self::Characters(Matching::Exact) => {
                text.chars().filter(|c| !c.is_whitespace()).map(String::from).collect()
            }
        }
    }

    fn check_lengths(self, path: &Path, texts: Texts) -> Result<Texts> {
        let is_too_long = |text: &str| text.len() > MAX_WORDS && self.split(text).len() > MAX_WORDS;
        let units = if matches!(self, Self::Words(_)) { "words" } else { "characters" };
        match texts.iter().find(|(_, text)| is_too_long(text)) {
            Some((id, _)) => Err(Error::input(path, format!("{id:?} has over {MAX_WORDS} {units}; cut it into parts"))),
            None => Ok(texts),
        }
    }
}

impl Score {
    /// Compares each reference with the hypothesis of the same id.
    pub fn new(references: &Texts, hypotheses: &Texts, unit: impl Into<Unit>) -> Self {
        let unit = unit.into();
        let compare = |(id, reference): (&String, &String)| {
            let said = unit.split(reference);
            let heard = unit.split(hypotheses.get(id).map_or("", String::as_str));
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
    pub fn of_files(reference: &Path, hypothesis: &Path, unit: impl Into<Unit>) -> Result<Self> {
        let unit = unit.into();
        let references = unit.check_lengths(reference, read_references(reference)?)?;
        let hypotheses = unit.check_lengths(hypothesis, read_hypotheses(hypothesis)?)?;
        let score = Self::new(&references, &hypotheses, unit);
        if score.words == 0 {
            return Err(Error::input(reference, format!("has no words; {LAYOUT}")));
        }
        if score.without_hypothesis.len() == score.utterances {
            let (file, id) = (reference.display(), &score.without_hypothesis[0]);
            return Err(Error::input(hypothesis, format!("has none of the ids of {file}, such as {id:?}; {LAYOUT}")));
        }
        Ok(score)
    }

    /// The error rate, in per cent.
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

fn read_corpus(path: &Path) -> Result<Texts> {
    let corpus = Corpus::read(path, &ReadOptions::default())?;
    Ok(corpus.utterances.into_iter().map(|utterance| (utterance.id, utterance.text)).collect())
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

    #[test]
    fn case_and_punctuation_count_only_in_exact_matching() {
        let texts = |text: &str| Texts::from([("u".into(), text.into())]);
        let (said, heard) = (texts("“Well, it’s here — <unk>.”"), texts("WELL IT'S HERE <unk>"));
        let errors = |matching| Score::new(&said, &heard, matching).edits.total();
        assert_eq!((errors(Matching::Plain), errors(Matching::Exact)), (0, 5));
    }

    #[test]
    fn characters_are_counted_without_spaces() {
        let texts = |text: &str| Texts::from([("u".into(), text.into())]);
        let (said, heard) = (texts("今天，天气很好。Ok น้ำ"), texts("今天 天汽 好 ok น้ำ"));
        let counts = |matching| {
            let score = Score::new(&said, &heard, Unit::Characters(matching));
            (score.edits.total(), score.words)
        };
        assert_eq!([counts(Matching::Plain), counts(Matching::Exact)], [(2, 11), (5, 13)]);
    }
}
