//! Observations in sequences, with the names and places that messages and outputs need.

mod arrays;
mod text;

use crate::error::fault;
use crate::{Error, Result};
use hmm_core::{HmmError, Sequences};
use io_formats::Input;
use io_formats::table::ReadSpecifier;
use io_formats::tables::{CsvOptions, Words, npy};
use primitives::{Matrix, MatrixView};
use std::collections::HashMap;
use std::path::Path;
use unicode_normalization::UnicodeNormalization;

/// What a frame is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EmissionKind {
    /// One symbol: a word, or a number taken as a name.
    Discrete,
    /// A row of real numbers.
    Gaussian,
}

/// Which parts of a table to read, and how.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The columns to model, by name or by number from 1. Default: those of `model_columns` if the table has a
    /// header, else all that hold something, apart from the sequence column.
    pub columns: Vec<String>,
    /// The column whose values tell sequences apart. Default: `model_sequence`, or a column named `sequence`, if
    /// the table has one; else the table is one sequence.
    pub sequence: Option<String>,
    /// Default: discrete for one column of words, else Gaussian.
    pub kind: Option<EmissionKind>,
    /// The names of the columns that a model was fitted to.
    pub model_columns: Vec<String>,
    /// The name of the sequence column that a model was fitted with.
    pub model_sequence: Option<String>,
    /// The layout of a text table.
    pub csv: CsvOptions,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Values {
    Numbers(Matrix<f64>),
    Symbols(Words),
}

/// Sequences of frames. Frames are held, and results are given, sequence by sequence.
#[derive(Clone, Debug)]
pub struct Dataset {
    source: String,
    pub(crate) values: Values,
    /// Empty unless every column has a name of its own.
    pub(crate) columns: Vec<String>,
    pub(crate) sequence_column: Option<String>,
    pub(crate) lengths: Vec<usize>,
    /// The name of each sequence.
    pub(crate) ids: Vec<String>,
    /// The frame that each row of the source became; empty if sequences were not interleaved.
    pub(crate) frame_of_row: Vec<usize>,
    /// The line of each frame of a text table.
    lines: Vec<usize>,
    notes: Vec<String>,
}

/// A symbol with its accents composed, and without the `.0` that whole numbers gain in a column of floats.
pub(crate) fn plain_symbol(symbol: &str) -> String {
    match symbol.split_once(['.', ',']) {
        Some((whole, "0")) if whole.parse::<i64>().is_ok() => whole.into(),
        _ => symbol.nfc().collect(),
    }
}

/// Two symbols that may be one, typed in two ways.
fn lookalikes(symbols: &[String]) -> Option<[&String; 2]> {
    let mut seen = HashMap::new();
    let gist = |symbol: &String| symbol.trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect::<String>();
    symbols.iter().find_map(|symbol| Some([seen.insert(gist(symbol), symbol)?, symbol]))
}

/// The same column with its symbols plain and sorted: numbers by value, then words.
fn sorted_symbols(words: Words) -> Words {
    let mut distinct: Vec<String> = words.distinct.iter().map(|word| plain_symbol(word)).collect();
    let value = |symbol: &str| symbol.parse().unwrap_or(f64::INFINITY);
    distinct.sort_by(|a, b| f64::total_cmp(&value(a), &value(b)).then(a.cmp(b)));
    distinct.dedup();
    Words { codes: recode(&words, &distinct).expect("every symbol is in the list"), distinct }
}

/// The codes of `words` in another alphabet, or the first row whose word is not in it.
fn recode(words: &Words, alphabet: &[String]) -> Result<Vec<u32>, usize> {
    let index: HashMap<String, u32> = alphabet.iter().map(|symbol| plain_symbol(symbol)).zip(0..).collect();
    let codes: Vec<Option<u32>> = words.distinct.iter().map(|word| index.get(&plain_symbol(word)).copied()).collect();
    let mut recoded = words.codes.clone();
    for (row, code) in recoded.iter_mut().enumerate().filter(|(_, code)| **code != Words::EMPTY) {
        *code = codes[*code as usize].ok_or(row)?;
    }
    Ok(recoded)
}

impl Dataset {
    /// Reads a file, `-` for standard input, or a Kaldi table: a specifier such as `scp:feats.scp`, or a file whose
    /// name ends in `.ark` or `.scp`.
    pub fn read(source: &Path, options: &ReadOptions) -> Result<Self> {
        let name = source.to_string_lossy();
        let ending = source.extension().unwrap_or_default().to_ascii_lowercase();
        let specifier = match ending.to_str() {
            _ if ReadSpecifier::is_specifier(&name) => name.parse()?,
            Some("ark") => ReadSpecifier::archive(source),
            Some("scp") => ReadSpecifier::script(source),
            _ => {
                let input = if name == "-" { Input::Stdin } else { source.into() };
                return Self::from_bytes(&input.to_string(), &input.read()?, options);
            }
        };
        Self::finish(&name, arrays::from_kaldi(&specifier, options))
    }

    /// Reads CSV, TSV or `.npy`, told apart by content. `name` is for messages.
    pub fn from_bytes(name: &str, bytes: &[u8], options: &ReadOptions) -> Result<Self> {
        let read = match bytes {
            _ if bytes.starts_with(npy::MAGIC) => arrays::from_npy(bytes, options),
            [b'P', b'K', 3, 4, ..] => Err(fault("this is a zip file, such as .xlsx or .npz; save it as CSV or .npy")),
            _ => text::read(bytes, options),
        };
        Self::finish(name, read)
    }

    fn finish(name: &str, read: io_formats::Result<Self>) -> Result<Self> {
        let mut data = Self { source: name.into(), ..read.map_err(|error| error.in_file(name))? };
        if data.num_frames() == 0 {
            return Err(data.fault("it holds no frames"));
        }
        if let Values::Symbols(words) = &mut data.values {
            *words = sorted_symbols(std::mem::take(words));
            let note = |[a, b]: [&String; 2]| {
                format!("{a:?} and {b:?} count as two symbols; if they are one, spell them alike")
            };
            data.notes.extend(lookalikes(&words.distinct).map(note));
        }
        data.notes.iter_mut().for_each(|note| *note = format!("{name}: {note}"));
        Ok(data)
    }

    /// Sequences named by their numbers.
    pub(crate) fn new(values: Values, lengths: Vec<usize>) -> Self {
        let ids = (0..lengths.len()).map(|index| index.to_string()).collect();
        let (source, columns, sequence_column, frame_of_row, lines, notes) = Default::default();
        Self { source, values, columns, sequence_column, lengths, ids, frame_of_row, lines, notes }
    }

    /// Gathers the rows that share a key into a sequence, keeping their order.
    fn group(mut self, keys: Words) -> io_formats::Result<Self> {
        if let Some(row) = keys.codes.iter().position(|&code| code == Words::EMPTY) {
            return Err(self.at(row, fault("the sequence column is empty; every row must name its sequence")));
        }
        (self.lengths, self.ids) = (vec![0; keys.distinct.len()], keys.distinct);
        keys.codes.iter().for_each(|&code| self.lengths[code as usize] += 1);
        if keys.codes.is_sorted() {
            return Ok(self);
        }
        let mut rows: Vec<usize> = (0..keys.codes.len()).collect();
        rows.sort_by_key(|&row| keys.codes[row]);
        self.frame_of_row = vec![0; rows.len()];
        rows.iter().enumerate().for_each(|(frame, &row)| self.frame_of_row[row] = frame);
        self.lines = rows.iter().filter_map(|&row| self.lines.get(row).copied()).collect();
        match &mut self.values {
            Values::Numbers(all) => *all = Matrix::from_fn(all.rows(), all.cols(), |t, column| all[(rows[t], column)]),
            Values::Symbols(words) => words.codes = rows.iter().map(|&row| words.codes[row]).collect(),
        }
        Ok(self)
    }

    /// The frames of all sequences.
    pub fn num_frames(&self) -> usize {
        self.lengths.iter().sum()
    }

    /// The length of each sequence.
    pub fn lengths(&self) -> &[usize] {
        &self.lengths
    }

    /// The name of each sequence: its cell in the sequence column, its key, or its number from 0.
    pub fn ids(&self) -> &[String] {
        &self.ids
    }

    /// What was guessed or left out in reading, a sentence each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Where the sequences lie, without their values.
    pub(crate) fn bounds(&self) -> Sequences<'static, ()> {
        self.sequences(MatrixView::new(self.num_frames(), 0, &[]).expect("no columns need no values"))
    }

    pub(crate) fn sequences<'a, T: Copy>(&self, frames: impl Into<MatrixView<'a, T>>) -> Sequences<'a, T> {
        Sequences::new(frames.into(), &self.lengths).expect("the lengths were counted from the frames")
    }

    /// The frames, for a model of `dim` columns.
    pub(crate) fn numbers(&self, dim: usize) -> Result<&Matrix<f64>> {
        match &self.values {
            Values::Numbers(numbers) if numbers.cols() == dim => Ok(numbers),
            Values::Numbers(numbers) => Err(self.fault(format!(
                "columns of numbers: the model has {dim} and the table {}; choose them with --columns",
                numbers.cols()
            ))),
            Values::Symbols(_) => Err(self.fault("it was read as symbols, but the model is of numbers")),
        }
    }

    /// The frames, as indices into `alphabet`.
    pub(crate) fn symbols(&self, alphabet: &[String]) -> Result<Matrix<u32>> {
        let Values::Symbols(words) = &self.values else {
            return Err(self.fault("it was read as numbers, but the model is of symbols"));
        };
        let codes = recode(words, alphabet).map_err(|frame| {
            let symbol: String = words.distinct[words.codes[frame] as usize].chars().take(100).collect();
            let remedy = "leave the cell empty to treat it as missing, or fit the model to data that has it";
            self.at(frame, fault(format!("{symbol:?} is not one of the model's symbols; {remedy}")))
                .in_file(&self.source)
        })?;
        Ok(Matrix::new(codes.len(), 1, codes).expect("one column fits any length"))
    }

    pub(crate) fn fault(&self, message: impl ToString) -> Error {
        fault(message).in_file(&self.source).into()
    }

    /// Places an error at a frame, counted over all sequences.
    fn at(&self, frame: usize, error: io_formats::Error) -> io_formats::Error {
        if let Some(&line) = self.lines.get(frame) {
            return error.at_line(line);
        }
        let (sequence, within) = self.bounds().locate(frame);
        fault(format!("{}: {error}", self.name_frame(sequence, within)))
    }

    fn name_frame(&self, sequence: usize, frame: usize) -> String {
        if self.ids.len() == 1 {
            format!("frame {frame}")
        } else {
            format!("frame {frame} of sequence {:?}", self.ids[sequence])
        }
    }

    /// Restates an error about a frame in terms of the source.
    pub(crate) fn explain(&self, error: HmmError) -> Error {
        let (sequence, frame, problem) = match error {
            HmmError::Impossible { sequence, frame } => (
                sequence,
                frame,
                "the sequence is impossible under the model: no state that can be reached here can emit this".into(),
            ),
            HmmError::Frame { sequence, frame, problem } => (sequence, frame, problem),
            other => return other.into(),
        };
        let error = fault(format!("{}: {problem}", self.name_frame(sequence, frame))).in_file(&self.source);
        let line = self.lines.get(self.lengths[..sequence].iter().sum::<usize>() + frame);
        line.into_iter().fold(error, |error, &line| error.at_line(line)).into()
    }
}

/// The one column that a discrete model takes.
fn only_column(columns: &[usize]) -> io_formats::Result<usize> {
    match columns {
        [column] => Ok(*column),
        _ => Err(fault(format!(
            "a discrete model takes one column of symbols, not {}; choose it with --columns, and give --sequence if \
             another names the sequences",
            columns.len()
        ))),
    }
}
