//! Back-off n-gram models in the ARPA format, plain or gzipped, read as a stream.
//!
//! Anything above the line `\data\` is a preamble. A section may hold fewer n-grams than the header says, as it does
//! after lines are filtered out, but not more; a file without `\end\` is cut off. An n-gram that is not UTF-8 text
//! is left out and reported. All that hold the same word go with it, so no history is left without its start.

use crate::error::{ensure, excerpt};
use crate::feed::Feed;
use crate::kaldi::{check_word, checked_serde};
use crate::text::{self, Undecodable};
use crate::{Bytes, Error, ErrorKind, Input, Result, limits};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::path::Path;

/// The word before each sentence.
pub const SENTENCE_START: &str = "<s>";
/// The word after each sentence.
pub const SENTENCE_END: &str = "</s>";
/// The format's stand-in for the logarithm of zero.
pub const LOG10_ZERO: f32 = -99.0;

/// A language model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Arpa {
    /// In order of first use, `<s>` and `</s>` among them. N-grams hold indices into this.
    pub words: Vec<String>,
    /// The unigrams, the bigrams and so on.
    pub orders: Vec<NGrams>,
}
checked_serde!(Arpa);

/// The n-grams of one order, in the file's order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NGrams {
    /// *n* words for each n-gram, the oldest first.
    pub words: Vec<u32>,
    /// Of the last word, given the others.
    pub log10_probs: Vec<f32>,
    /// 0 where the file gives none.
    pub log10_backoffs: Vec<f32>,
}

/// One n-gram.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NGram<'a> {
    /// Indices into [`Arpa::words`], the oldest first.
    pub words: &'a [u32],
    /// Of the last word, given the others.
    pub log10_prob: f32,
    /// 0 where the file gives none.
    pub log10_backoff: f32,
}

/// What an ARPA file holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ArpaFile {
    /// The model.
    pub model: Arpa,
    /// The n-grams that were left out, if any were.
    pub undecodable: Option<Undecodable>,
}

/// Reads a file, plain or gzipped. It is an error if most n-grams are not text.
pub fn read(path: impl AsRef<Path>) -> Result<ArpaFile> {
    let input = Input::from(path.as_ref());
    from_feed(Feed::open(&input)?).map_err(|error| error.in_file(input))
}

/// Parses the text of a model.
pub fn parse(text: &str) -> Result<Arpa> {
    from_feed(Bytes::from(text.as_bytes().to_vec()).into()).map(|file| file.model)
}

impl Arpa {
    /// The n-grams of `order`, counted from 1.
    pub fn ngrams(&self, order: usize) -> impl ExactSizeIterator<Item = NGram<'_>> {
        let NGrams { words, log10_probs, log10_backoffs } = &self.orders[order - 1];
        let ngrams = words.chunks_exact(order).zip(log10_probs).zip(log10_backoffs);
        ngrams.map(|((words, &log10_prob), &log10_backoff)| NGram { words, log10_prob, log10_backoff })
    }

    /// Writes the model as text.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.check().map_err(io::Error::other)?;
        writeln!(out, "\\data\\")?;
        for order in 1..=self.orders.len() {
            writeln!(out, "ngram {order}={}", self.ngrams(order).len())?;
        }
        for order in 1..=self.orders.len() {
            writeln!(out, "\n\\{order}-grams:")?;
            let mut line = Vec::new();
            for NGram { words, log10_prob, log10_backoff } in self.ngrams(order) {
                line.clear();
                write!(line, "{log10_prob}")?;
                for (index, &word) in words.iter().enumerate() {
                    line.push(if index == 0 { b'\t' } else { b' ' });
                    line.extend_from_slice(self.words[word as usize].as_bytes());
                }
                if log10_backoff != 0.0 {
                    write!(line, "\t{log10_backoff}")?;
                }
                line.push(b'\n');
                out.write_all(&line)?;
            }
        }
        writeln!(out, "\n\\end\\")
    }

    /// Checks a model that was put together from values. One that was read has passed.
    pub fn check(&self) -> Result<()> {
        for (order, NGrams { words, log10_probs, log10_backoffs }) in (1..).zip(&self.orders) {
            let fits = words.len() == order * log10_probs.len() && log10_backoffs.len() == log10_probs.len();
            ensure!(fits, "the words and numbers of the {order}-grams differ in count");
            ensure!(words.iter().all(|&word| (word as usize) < self.words.len()), "a {order}-gram has an unknown word");
            let sound = log10_probs.iter().chain(log10_backoffs).all(|&value| value < f32::INFINITY);
            ensure!(sound, "a number of a {order}-gram is NaN or +infinity");
        }
        self.words.iter().try_for_each(|word| check_word(word, "word"))
    }
}

pub(crate) fn from_feed(mut feed: Feed) -> Result<ArpaFile> {
    let mut parser = Parser::default();
    let mut number = 0;
    let mut last_ngram_end = 0;
    while parser.stage != Stage::Ended {
        number += 1;
        let line = feed.take(|input| input.peek().map(|_| input.line(limits::ARPA_GAP_BYTES).map(drop)).transpose());
        let (Some(()), line) = line? else {
            return Err(match parser.stage {
                Stage::Preamble => Error::malformed("this is not an ARPA model: it has no line \\data\\"),
                _ => Error::new(ErrorKind::Truncated, "the model is cut off: it has no line \\end\\").at_line(number),
            });
        };
        if parser.line(number, line.trim_ascii()).map_err(|error| error.at_line(number))? {
            last_ngram_end = feed.offset();
        } else if feed.offset() - last_ngram_end > limits::ARPA_GAP_BYTES as u64 {
            let message = format!("this is not an ARPA model: {} bytes hold no n-gram", limits::ARPA_GAP_BYTES);
            return Err(Error::new(ErrorKind::Limit, message).at_line(number));
        }
    }
    feed.finish()?;
    let Parser { model, undecodable, .. } = parser;
    if let Some(undecodable) = &undecodable {
        undecodable.check(model.orders.iter().map(|ngrams| ngrams.log10_probs.len()).sum())?;
    }
    Ok(ArpaFile { model, undecodable })
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Preamble,
    Header,
    Order(usize),
    Ended,
}

#[derive(Default)]
struct Parser {
    stage: Stage,
    declared: Vec<usize>,
    ids: FxHashMap<Box<str>, u32>,
    model: Arpa,
    undecodable: Option<Undecodable>,
}

impl Parser {
    /// Says whether the line was an n-gram.
    fn line(&mut self, number: usize, line: &[u8]) -> Result<bool> {
        if line.is_empty() || self.stage == Stage::Preamble {
            if line.eq_ignore_ascii_case(b"\\data\\") {
                self.stage = Stage::Header;
            }
            return Ok(false);
        }
        let Ok(line) = std::str::from_utf8(line) else {
            if self.stage == Stage::Header {
                return Err(text::not_text());
            }
            Undecodable::add(&mut self.undecodable, number, &String::from_utf8_lossy(line));
            return Ok(true);
        };
        match self.stage {
            _ if line.starts_with('\\') => self.section(&line.to_ascii_lowercase())?,
            Stage::Order(order) => return self.ngram(order, line).map(|()| true),
            _ => self.count(&line.to_ascii_lowercase())?,
        }
        Ok(false)
    }

    fn count(&mut self, line: &str) -> Result<()> {
        let order = self.declared.len() + 1;
        let fields = line.strip_prefix("ngram").and_then(|rest| rest.split_once('='));
        let Some((_, count)) = fields.filter(|(given, _)| given.trim().parse() == Ok(order)) else {
            return Err(Error::malformed(format!("expected \"ngram {order}=COUNT\", found {}", excerpt(line))));
        };
        if order > limits::ARPA_ORDER {
            return Err(Error::new(ErrorKind::Limit, format!("the order is above {}", limits::ARPA_ORDER)));
        }
        self.declared.push(text::field(count.trim(), "a count")?);
        self.model.orders.push(NGrams::default());
        Ok(())
    }

    fn section(&mut self, line: &str) -> Result<()> {
        ensure!(!self.declared.is_empty(), "expected \"ngram 1=COUNT\", found {}", excerpt(line));
        let done = if let Stage::Order(order) = self.stage { order } else { 0 };
        let next = line.strip_suffix("-grams:").and_then(|start| start[1..].parse().ok());
        let (stage, passed) = match next {
            Some(order) if order > done && order <= self.declared.len() => (Stage::Order(order), order - 1),
            None if line == "\\end\\" => (Stage::Ended, self.declared.len()),
            _ => return Err(Error::malformed(format!("the header leaves no place for a section {}", excerpt(line)))),
        };
        for order in done + 1..=passed {
            ensure!(self.declared[order - 1] == 0, "the section \\{order}-grams: is missing");
        }
        self.stage = stage;
        Ok(())
    }

    fn ngram(&mut self, order: usize, line: &str) -> Result<()> {
        let ngrams = &mut self.model.orders[order - 1];
        let declared = self.declared[order - 1];
        ensure!(ngrams.log10_probs.len() < declared, "there are more {order}-grams than the header's {declared}");
        let number = |field: &str| {
            let value: f32 = text::field(field, "a logarithm")?;
            ensure!(value < f32::INFINITY, "expected a logarithm, found {field}");
            Ok(value)
        };
        let wrong = || Error::malformed(format!("expected a logarithm, {order} words and perhaps a back-off"));
        let mut fields = line.split_ascii_whitespace();
        ngrams.log10_probs.push(number(fields.next().ok_or_else(wrong)?)?);
        for _ in 0..order {
            let word = fields.next().ok_or_else(wrong)?;
            // Files are sorted, so most words are those of the line above.
            let above = ngrams.words.len().checked_sub(order).map(|at| ngrams.words[at]);
            let known =
                above.filter(|&id| self.model.words[id as usize] == word).or_else(|| self.ids.get(word).copied());
            let id = known.unwrap_or(self.model.words.len() as u32);
            if id as usize == self.model.words.len() {
                check_word(word, "word")?;
                self.ids.insert(word.into(), id);
                self.model.words.push(word.to_owned());
            }
            ngrams.words.push(id);
        }
        ngrams.log10_backoffs.push(fields.next().map_or(Ok(0.0), number)?);
        fields.next().map_or(Ok(()), |_| Err(wrong()))
    }
}
