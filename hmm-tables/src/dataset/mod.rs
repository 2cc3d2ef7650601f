//! Observations in sequences, with the names and places that messages and outputs need.

mod arrays;
mod columns;
mod fasta;
mod kinds;
mod symbols;
mod text;

pub(crate) use symbols::plain_symbol;

use crate::any_hmm::symbol_as_number;
use crate::delimited::{CsvOptions, Words};
use crate::error::{Error, Result, fault};
use crate::notes::{Note, Setting};
use crate::{EmissionKind, Observations, npy};
use hmm_core::{HmmError, Sequences};
use io_formats::table::ReadSpecifier;
use io_formats::{Input, excerpt};
use primitives::{Matrix, MatrixView};
use std::borrow::Cow;
use std::path::Path;
use symbols::{recode, sorted_symbols};

/// The first bytes of tables that we can name but not read.
const FOREIGN: [(&[u8], &str); 4] = [
    (b"PK\x03\x04", "a zip file, such as .xlsx or .npz"),
    (b"\xd0\xcf\x11\xe0", "an Excel 97 workbook"),
    (b"PAR1\x15", "a Parquet file"),
    (b"\x89HDF", "an HDF5 file"),
];

/// Which of a table's own columns its results carry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// None: a result says only which sequence and frame it is about.
    #[default]
    Nothing,
    /// All. Of FASTA, the letters.
    All,
    /// These, by name or by number from 1.
    Columns(Vec<String>),
}

/// A column that is passed on to results, in the order of the source's rows.
#[derive(Clone, Debug)]
pub(crate) struct Kept {
    pub name: String,
    pub cells: Words,
}

impl Keep {
    /// The columns that this means, among `width`, where `find` looks one up.
    fn columns(&self, width: usize, find: impl Fn(&String) -> Result<usize>) -> Result<Vec<usize>> {
        match self {
            Self::Nothing => Ok(Vec::new()),
            Self::All => Ok((0..width).collect()),
            Self::Columns(names) => names.iter().map(find).collect(),
        }
    }
}

/// Which parts of a table to read, and how.
///
/// Set the fields that you need and end with `..Default::default()`, since later versions may add more.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The columns to model, by name or by number from 1. Default: those of `model_columns` if the table has a
    /// header, else all but the sequence column and those that are unnamed, hold dates or only count.
    pub columns: Vec<String>,
    /// The column whose values tell sequences apart. Default: `model_sequence`, or a column named `sequence`, if
    /// the table has one; else the table is one sequence.
    pub sequence: Option<String>,
    /// The kind of every column that has none in `kinds`. Default: discrete for a column of words that is named or
    /// alone, else Gaussian.
    pub kind: Option<EmissionKind>,
    /// The kinds of some columns, by name or number. If `columns` is empty, these are the columns to model.
    pub kinds: Vec<(String, EmissionKind)>,
    /// The kind of each column of a model whose columns differ in kind.
    pub model_kinds: Vec<EmissionKind>,
    /// The names of the columns that a model was fitted to.
    pub model_columns: Vec<String>,
    /// How many columns a model was fitted to.
    pub model_dim: Option<usize>,
    /// The name of the sequence column that a model was fitted with.
    pub model_sequence: Option<String>,
    /// The columns that results about each frame are to carry. Default: none.
    pub keep: Keep,
    /// Whether to read the table's dates or its counter, if it has any, to label a picture. Default: no.
    pub read_times: bool,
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
    pub(crate) source: String,
    pub(crate) values: Values,
    /// Of each column.
    pub(crate) kinds: Vec<EmissionKind>,
    /// Where symbols stand among numbers: for each column, the symbols that its numbers count through, if any.
    pub(crate) column_alphabets: Vec<Vec<String>>,
    /// Empty unless every column has a name of its own.
    pub(crate) columns: Vec<String>,
    pub(crate) sequence_column: Option<String>,
    pub(crate) lengths: Vec<usize>,
    /// The name of each sequence.
    pub(crate) ids: Vec<String>,
    /// The frame that each row of the source became; empty if sequences were not interleaved.
    pub(crate) frame_of_row: Vec<usize>,
    pub(crate) kept: Vec<Kept>,
    /// Whether the kept columns are a whole text table, and so say which row a result is about.
    pub(crate) keeps_rows: bool,
    /// The dates or the counter, if they were asked for and found.
    pub(crate) times: Option<Kept>,
    /// The line of each frame of a text table.
    lines: Vec<usize>,
    notes: Vec<Note>,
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

    /// Reads CSV, TSV, FASTA or `.npy`, told apart by content. `name` is for messages.
    pub fn from_bytes(name: &str, bytes: &[u8], options: &ReadOptions) -> Result<Self> {
        let read = match FOREIGN.iter().find(|(magic, _)| bytes.starts_with(magic)) {
            Some((_, what)) => Err(fault(format!("this is {what}; save it as CSV or .npy"))),
            None if bytes.starts_with(npy::MAGIC) => arrays::from_npy(bytes, options),
            None => Self::from_text(bytes, options),
        };
        Self::finish(name, read)
    }

    fn from_text(bytes: &[u8], options: &ReadOptions) -> Result<Self> {
        let text = io_formats::text::decode(bytes)?;
        let is_said_to_be_table = options.csv.separator.is_some() || options.csv.header.is_some();
        if !is_said_to_be_table && fasta::is_fasta(&text) {
            let mut data = fasta::read(&text, options)?;
            if let (Values::Symbols(letters), true) = (&data.values, options.keep != Keep::Nothing) {
                data.kept.push(Kept { name: "symbol".into(), cells: letters.clone() });
            }
            Ok(data)
        } else if !is_said_to_be_table && fasta::is_fastq(&text) {
            Err(fault("this is FASTQ; convert it to FASTA"))
        } else {
            text::read(&text, options)
        }
    }

    fn finish(name: &str, read: Result<Self>) -> Result<Self> {
        let mut data = read.map_err(|error| error.in_file(name))?;
        data.source = name.into();
        if data.num_frames() == 0 {
            return Err(data.fault("it holds no frames"));
        }
        if let Values::Symbols(words) = &mut data.values {
            *words = sorted_symbols(std::mem::take(words));
            data.notes.extend(symbols::doubts(words));
        }
        for note in &mut data.notes {
            note.text = format!("{name}: {}", note.text);
        }
        Ok(data)
    }

    /// Sequences named by their numbers.
    pub(crate) fn new(values: Values, lengths: Vec<usize>) -> Self {
        let ids = (0..lengths.len()).map(|index| index.to_string()).collect();
        let kinds = match &values {
            Values::Numbers(frames) => vec![EmissionKind::Gaussian; frames.cols()],
            Values::Symbols(_) => vec![EmissionKind::Discrete],
        };
        Self {
            source: String::new(),
            values,
            kinds,
            column_alphabets: Vec::new(),
            columns: Vec::new(),
            sequence_column: None,
            lengths,
            ids,
            frame_of_row: Vec::new(),
            kept: Vec::new(),
            keeps_rows: false,
            times: None,
            lines: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Columns of these `kinds`: the discrete ones from `words`, and the others from `numbers`, each in order.
    fn of_columns(kinds: Vec<EmissionKind>, numbers: Matrix<f64>, words: Vec<Words>, lengths: Vec<usize>) -> Self {
        if words.is_empty() {
            return Self { kinds, ..Self::new(Values::Numbers(numbers), lengths) };
        }
        let words = match <[Words; 1]>::try_from(words) {
            Ok([only]) if kinds.len() == 1 => return Self::new(Values::Symbols(only), lengths),
            Ok(one) => one.into(),
            Err(several) => several,
        };
        let mut frames = Matrix::zeros(lengths.iter().sum(), kinds.len());
        let (discrete, numeric): (Vec<_>, Vec<_>) =
            (0..kinds.len()).partition(|&column| kinds[column] == EmissionKind::Discrete);
        for (index, &column) in numeric.iter().enumerate() {
            frames.iter_rows_mut().zip(numbers.iter_rows()).for_each(|(frame, row)| frame[column] = row[index]);
        }
        let mut column_alphabets = vec![Vec::new(); kinds.len()];
        let mut notes = Vec::new();
        for (words, column) in words.into_iter().map(sorted_symbols).zip(discrete) {
            frames.iter_rows_mut().zip(&words.codes).for_each(|(frame, code)| frame[column] = symbol_as_number(code));
            notes.extend(symbols::doubts(&words));
            column_alphabets[column] = words.distinct;
        }
        Self { kinds, column_alphabets, notes, ..Self::new(Values::Numbers(frames), lengths) }
    }

    /// Gathers the rows that share a key into a sequence, keeping their order.
    fn group(mut self, keys: Words) -> Result<Self> {
        if let Some(row) = keys.codes.iter().position(|&code| code == Words::EMPTY) {
            return Err(self.at(row, fault("the sequence column is empty; every row must name its sequence")));
        }
        let keys = symbols::with_accents_joined(keys);
        self.notes.extend(symbols::note_lookalikes(&keys.distinct, "sequences"));
        self.ids = keys.distinct;
        self.lengths = vec![0; self.ids.len()];
        for &code in &keys.codes {
            self.lengths[code as usize] += 1;
        }
        if keys.codes.is_sorted() {
            return Ok(self);
        }
        let mut rows: Vec<usize> = (0..keys.codes.len()).collect();
        rows.sort_by_key(|&row| keys.codes[row]);
        self.frame_of_row = vec![0; rows.len()];
        for (frame, &row) in rows.iter().enumerate() {
            self.frame_of_row[row] = frame;
        }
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

    /// What was guessed or left out in reading. Each note names the source.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// One line on what was read: the frames, their sequences, and what was left out.
    pub fn describe(&self) -> String {
        let mut line = format!("{}: {} frames", self.source, self.num_frames());
        if self.ids.len() > 1 {
            line += &format!(" in {} sequences", self.ids.len());
        }
        if let Some(column) = &self.sequence_column {
            line += &format!(" by {}", excerpt(column));
        }
        let left_out: Vec<&str> = self.notes.iter().filter_map(|note| note.left_out.as_deref()).collect();
        if !left_out.is_empty() {
            line += &format!("; left out: {}", left_out.join(", "));
        }
        line
    }

    /// The frame that a row of the source became.
    pub(crate) fn frame(&self, row: usize) -> usize {
        self.frame_of_row.get(row).copied().unwrap_or(row)
    }

    /// The row of the source that each frame came from.
    pub(crate) fn rows_of_frames(&self) -> Vec<usize> {
        let mut rows = vec![0; self.num_frames()];
        (0..rows.len()).for_each(|row| rows[self.frame(row)] = row);
        rows
    }

    /// Where the sequences lie, without their values.
    pub(crate) fn bounds(&self) -> Sequences<'static, ()> {
        self.sequences(MatrixView::new(self.num_frames(), 0, &[]).expect("no columns need no values"))
    }

    pub(crate) fn sequences<'a, T: Copy>(&self, frames: impl Into<MatrixView<'a, T>>) -> Sequences<'a, T> {
        Sequences::new(frames.into(), &self.lengths).expect("the lengths were counted from the frames")
    }

    /// The symbols of each column, or nothing if none has any.
    pub(crate) fn alphabets(&self) -> &[Vec<String>] {
        match &self.values {
            Values::Symbols(words) => std::slice::from_ref(&words.distinct),
            Values::Numbers(_) => &self.column_alphabets,
        }
    }

    /// Does some `work` on the frames as they are.
    pub(crate) fn observe<T>(&self, work: impl FnOnce(Observations) -> Result<T>) -> Result<T> {
        let result = match &self.values {
            Values::Numbers(frames) => work((&self.sequences(frames)).into()),
            Values::Symbols(words) => work((&self.sequences(MatrixView::column(&words.codes))).into()),
        };
        result.map_err(|error| self.explain(error))
    }

    /// The frames, for a model of `dim` columns, some of which may have `alphabets`.
    pub(crate) fn numbers(&self, dim: usize, alphabets: &[Vec<String>]) -> Result<Cow<'_, Matrix<f64>>> {
        match &self.values {
            Values::Numbers(numbers) if numbers.cols() == dim => {
                let mut numbers = Cow::Borrowed(numbers);
                let pairs = self.column_alphabets.iter().zip(alphabets).enumerate();
                for (column, (own, alphabet)) in pairs.filter(|(_, (own, alphabet))| own != alphabet) {
                    let code = |row: &[f64]| if row[column].is_nan() { Words::EMPTY } else { row[column] as u32 };
                    let words = Words { distinct: own.clone(), codes: numbers.iter_rows().map(code).collect() };
                    for (row, code) in numbers.to_mut().iter_rows_mut().zip(self.recode(&words, alphabet)?) {
                        row[column] = symbol_as_number(&code);
                    }
                }
                Ok(numbers)
            }
            Values::Numbers(numbers) => {
                let counts = format!("the model has {dim} and the table {}", numbers.cols());
                Err(self
                    .fault(format!("columns of numbers: {counts}; choose the ones to use"))
                    .settled_by(Setting::Columns))
            }
            Values::Symbols(words) if dim == 1 && alphabets.iter().any(|alphabet| !alphabet.is_empty()) => {
                let codes = self.recode(words, &alphabets[0])?;
                Ok(Cow::Owned(MatrixView::column(&codes).map(|code| symbol_as_number(&code))))
            }
            Values::Symbols(_) => Err(self.fault("it was read as symbols, but the model is of numbers")),
        }
    }

    /// The frames, as indices into `alphabet`.
    pub(crate) fn symbols(&self, alphabet: &[String]) -> Result<Cow<'_, [u32]>> {
        let Values::Symbols(words) = &self.values else {
            return Err(self.fault("it was read as numbers, but the model is of symbols"));
        };
        Ok(if words.distinct == alphabet { Cow::Borrowed(&words.codes) } else { self.recode(words, alphabet)?.into() })
    }

    fn recode(&self, words: &Words, alphabet: &[String]) -> Result<Vec<u32>> {
        recode(words.clone(), alphabet).map_err(|frame| {
            let symbol = excerpt(&words.distinct[words.codes[frame] as usize]);
            let remedy = "leave the cell empty to treat it as missing, or fit the model to data that has it";
            self.at(frame, fault(format!("{symbol} is not one of the model's symbols; {remedy}"))).in_file(&self.source)
        })
    }

    pub(crate) fn fault(&self, message: impl ToString) -> Error {
        fault(message).in_file(&self.source)
    }

    /// Places an error at a frame, counted over all sequences.
    fn at(&self, frame: usize, error: Error) -> Error {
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
    pub(crate) fn explain(&self, error: Error) -> Error {
        let (sequence, frame, problem) = match error {
            Error::Hmm(HmmError::Impossible { sequence, frame }) => (
                sequence,
                frame,
                "the sequence is impossible under the model: no state that can be reached here can emit this".into(),
            ),
            Error::Hmm(HmmError::Frame { sequence, frame, problem }) => (sequence, frame, problem),
            other => return other,
        };
        let error = fault(format!("{}: {problem}", self.name_frame(sequence, frame))).in_file(&self.source);
        let frames_before: usize = self.lengths[..sequence].iter().sum();
        match self.lines.get(frames_before + frame) {
            Some(&line) => error.at_line(line),
            None => error,
        }
    }
}
