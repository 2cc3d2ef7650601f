//! Making a language model from text or transcripts.
//!
//! ```no_run
//! use acoustic::decode::Graph;
//! use acoustic::lm::{self, TextSet};
//!
//! let model = acoustic::english::model();
//! let text = lm::read(&mut TextSet::open(["book.txt", "corpus"])?, &model.lexicon)?;
//! let arpa = lm::estimate(&text, &Default::default())?;
//! let graph = Graph::from_arpa(&model, &arpa)?;
//! # Ok::<(), acoustic::Error>(())
//! ```

pub use senone_corpus::TextSet;
pub use senone_ngram::{Arpa, Options, Perplexity, Text, estimate};

use crate::corpus::Skipped;
use crate::guard::Guard;
use crate::{Error, Result};
use io_formats::Input;
use senone_ngram::Reader;
use serde::Serialize;
use speech_graph::Lexicon;
use std::path::Path;

/// What [`make`] did.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Those of the text.
    pub sentences: usize,
    /// Those of the text, with every repetition.
    pub words: usize,
    /// How many unigrams, bigrams and so on the model has.
    pub ngrams: Vec<usize>,
    /// The model's words that the lexicon has no entry for.
    #[serde(skip)]
    pub unlisted: Vec<String>,
    /// Of the held-out text, if there is one.
    pub test: Option<Perplexity>,
    /// Inputs that were left out, with the reason.
    pub skipped: Vec<Skipped>,
    /// See [`TextSet::notes`].
    pub notes: Vec<String>,
}

/// The sentences of `texts`, in the words that aligning or recognising with `lexicon` would find there.
pub fn read(texts: &mut TextSet, lexicon: &Lexicon) -> Result<Text> {
    let mut reader = Reader::new(lexicon, lexicon.units());
    texts.drain(|text| reader.add(text).map_err(Error::from))?;
    reader.finish().map_err(|error| match (error, &texts.paths[..]) {
        (senone_ngram::Error::NoWords, [path]) => Error::input(path, "has no words"),
        (error, _) => error.into(),
    })
}

/// Estimates a model of `texts`, writes it as an ARPA file, and measures it on any `test` text. A name that ends in `.gz` is
/// gzipped. Only an earlier language model is replaced.
pub fn make(
    mut texts: TextSet,
    mut test: Option<TextSet>,
    lexicon: &Lexicon,
    options: &Options,
    output: &Path,
    guard: &Guard,
) -> Result<Summary> {
    options.check()?;
    let guard = test.iter().fold(guard.and_sparing(&texts.inputs), |guard, test| guard.and_sparing(&test.inputs));
    guard.check_successor(output, "language model", |path| {
        !path.is_file() || Input::from(path).starts_with(b"\\data\\")
    })?;
    let held_out = test.as_mut().map(|test| read(test, lexicon)).transpose()?;
    let text = read(&mut texts, lexicon)?;
    let arpa = estimate(&text, options)?;
    let (written, perplexity) = rayon::join(
        || io_formats::write_atomic(output, |out| arpa.write(out)),
        || held_out.map(|held_out| Perplexity::of(&arpa, &held_out)).transpose(),
    );
    written?;
    if let Some(test) = test {
        texts.skipped.extend(test.skipped);
        texts.notes.extend(test.notes);
    }
    let own_words = arpa.words.iter().skip(Text::NUM_SPECIAL_WORDS);
    Ok(Summary {
        sentences: text.num_sentences(),
        words: text.num_words(),
        ngrams: (1..=arpa.orders.len()).map(|order| arpa.ngrams(order).len()).collect(),
        unlisted: own_words.filter(|word| lexicon.find(word).is_none()).cloned().collect(),
        test: perplexity?,
        skipped: texts.skipped,
        notes: texts.notes,
    })
}
