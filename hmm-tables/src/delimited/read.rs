//! Reading chosen columns of a text table, on all cores.

use super::cell::{Cell, Mark, unguard};
use super::layout::Csv;
use super::sample::{Record, records};
use crate::error::{Error, Result, fault};
use crate::notes::{Note, Setting};
use io_formats::excerpt;
use primitives::Matrix;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The text that one task reads.
const PART_BYTES: usize = 1 << 20;
/// A last row with no label is a row of totals if it is within this share of the sums, which may have been rounded.
const TOTAL_TOLERANCE: f64 = 1e-3;
/// It must also be this many times as large as any other row, so that small counts do not add up to it by chance.
const MIN_TOTAL_RATIO: f64 = 4.0;

/// A column of words.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Words {
    /// Each word once, in order of first appearance.
    pub distinct: Vec<String>,
    /// For each row, an index into `distinct`, or [`EMPTY`](Self::EMPTY).
    pub codes: Vec<u32>,
}

impl Words {
    /// The code of an empty cell.
    pub const EMPTY: u32 = u32::MAX;

    /// The word in a row, which is empty if the cell is.
    pub(crate) fn at(&self, row: usize) -> &str {
        self.distinct.get(self.codes[row] as usize).map_or("", String::as_str)
    }

    /// The column with a new code for each word. `choose` gets the word and the next free code, and gives that, an
    /// earlier one, or `None` for an empty cell.
    pub(crate) fn recoded(self, mut choose: impl FnMut(&str, u32) -> Option<u32>) -> Self {
        let mut distinct = Vec::new();
        let mut new_codes = Vec::new();
        for word in self.distinct {
            let next_code = distinct.len() as u32;
            let code = choose(&word, next_code).unwrap_or(Self::EMPTY);
            if code == next_code {
                distinct.push(word);
            }
            new_codes.push(code);
        }
        let codes = self.codes.into_iter().map(|code| *new_codes.get(code as usize).unwrap_or(&code)).collect();
        Self { distinct, codes }
    }
}

#[derive(Default)]
struct Interner {
    words: Words,
    index: FxHashMap<String, u32>,
}

impl Interner {
    fn code(&mut self, word: &str) -> u32 {
        if word.is_empty() {
            return Words::EMPTY;
        }
        self.index.get(word).copied().unwrap_or_else(|| {
            let code = self.words.distinct.len() as u32;
            self.words.distinct.push(word.to_owned());
            self.index.insert(word.to_owned(), code);
            code
        })
    }
}

/// The columns that were asked for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Columns {
    /// A cell that is empty, `NA`, `#N/A` or `NaN` is NaN. All others are finite.
    pub numbers: Matrix<f64>,
    /// One for each column of words. In a column whose words are all quoted, a bare `NA` is an empty cell.
    pub words: Vec<Words>,
    /// The line of each row, counted from 1.
    pub lines: Vec<usize>,
    /// The lines of the empty rows that were left out from between others.
    pub skipped: Vec<usize>,
    /// What else was guessed or left out.
    pub notes: Vec<Note>,
}

/// A number as it was written.
struct Example {
    line: usize,
    text: String,
}

/// The first number seen with each [`Mark`].
type Marks = [Option<Example>; 4];

/// A column to be read as words.
struct WordColumn {
    column: usize,
    /// R quotes every word, and so tells the word NA from a missing one.
    bare_na_is_missing: bool,
    /// Only a column that is passed on unread may have line breaks in a cell. In any other, a quote is missing.
    is_copied: bool,
}

/// The rows of some whole lines.
#[derive(Default)]
struct Part {
    numbers: Vec<f64>,
    words: Vec<Interner>,
    /// The lines of each row.
    lines: Vec<Range<usize>>,
    marks: Marks,
}

fn count_line_breaks(text: &str) -> usize {
    // Counting in bytes, in runs too short to overflow one, lets the compiler do a register of them at a time.
    let in_run = |run: &[u8]| usize::from(run.iter().map(|&byte| u8::from(byte == b'\n')).sum::<u8>());
    text.as_bytes().chunks(128).map(in_run).sum()
}

/// Whether every number of the last row is the sum of those above it.
fn ends_in_sums(numbers: &Matrix<f64>) -> bool {
    let Some(last) = numbers.rows().checked_sub(1) else { return false };
    let is_sum = |column: usize| {
        let total = numbers[(last, column)];
        let above = || (0..last).map(|row| numbers[(row, column)]).filter(|value| !value.is_nan());
        let stands_out = total != 0.0 && above().all(|value| MIN_TOTAL_RATIO * value.abs() <= total.abs());
        stands_out && (above().sum::<f64>() / total - 1.0).abs() <= TOTAL_TOLERANCE
    };
    let mut filled = (0..numbers.cols()).filter(|&column| !numbers[(last, column)].is_nan()).peekable();
    filled.peek().is_some() && filled.all(is_sum)
}

impl Csv<'_> {
    fn check_width(&self, record: &Record<'_>) -> Result<()> {
        let found = record.cells.len();
        let width = self.width();
        let is_needed = |column: usize| self.header().is_none() || self.name(column).is_some();
        if (found..width).any(is_needed) {
            let message = format!("the row has {found} of {width} cells, and ends before {}", self.describe(found));
            return Err(fault(message + "; a missing value still needs its separator"));
        }
        if let Some(extra) = (width..found).find(|&column| !record.cell(column).is_empty()) {
            return Err(fault(format!(
                "the row has {found} cells, not {width}: column {} holds {}; \
                 a cell that contains the separator needs quotes",
                extra + 1,
                excerpt(record.cell(extra))
            )));
        }
        Ok(())
    }

    #[cold]
    fn not_a_number(&self, column: usize, text: &str) -> Error {
        let is_not =
            |remedy: &str| fault(format!("{} holds {}, which is not {remedy}", self.describe(column), excerpt(text)));
        let digits = text.replace([',', '.', ' ', '\'', '\u{a0}', '\u{202f}'], "");
        if Cell::of(text).is_number() {
            is_not("a finite number; leave the cell empty if the value is missing")
        } else if Cell::of(&digits).is_number() {
            is_not("a plain number; save the table without thousands separators")
        } else if self.is_numeric(column) {
            is_not("a number; leave the cell empty if the value is missing")
        } else {
            is_not("a number; choose the columns to use").settled_by(Setting::Columns)
        }
    }

    /// Adds the cells of the record on `line`.
    fn read_cells(
        &self,
        record: &Record<'_>,
        line: usize,
        numbers: &[usize],
        words: &[WordColumn],
        part: &mut Part,
    ) -> Result<()> {
        self.check_width(record)?;
        for &column in numbers {
            let text = record.cell(column);
            part.numbers.push(match Cell::of(text) {
                Cell::Empty | Cell::Missing => f64::NAN,
                Cell::Number(value, mark) if value.is_finite() => {
                    part.marks[mark as usize].get_or_insert_with(|| Example { line, text: text.to_owned() });
                    value
                }
                _ => return Err(self.not_a_number(column, text)),
            });
        }
        for (interner, &WordColumn { column, bare_na_is_missing, .. }) in part.words.iter_mut().zip(words) {
            let text = record.cell(column);
            let is_missing =
                bare_na_is_missing && text == "NA" && record.quoted(self.separator).nth(column) == Some(false);
            let code = if is_missing { Words::EMPTY } else { interner.code(unguard(text)) };
            interner.words.codes.push(code);
        }
        Ok(())
    }

    fn read_part(&self, text: &str, first_line: usize, numbers: &[usize], words: &[WordColumn]) -> Result<Part> {
        let mut part = Part { words: words.iter().map(|_| Interner::default()).collect(), ..Part::default() };
        let has_quotes = text.contains('"');
        records(text, self.separator, |record| {
            if record.is_empty() && !(self.width() == 1 && record.is_lone_missing_cell()) {
                return Ok(true);
            }
            let line = first_line + record.lines_before;
            let breaks = if has_quotes { count_line_breaks(record.cells.as_slice()) } else { 0 };
            if breaks > 0 {
                let is_unclosed = record.raw.matches('"').count() % 2 == 1;
                if is_unclosed || words.iter().any(|word| !word.is_copied && record.cell(word.column).contains('\n')) {
                    return Err(
                        fault("a quotation mark opens a cell here and is not closed on this line").at_line(line)
                    );
                }
            }
            self.read_cells(record, line, numbers, words, &mut part).map_err(|error| error.at_line(line))?;
            part.lines.push(line..line + breaks + 1);
            Ok(true)
        })?;
        Ok(part)
    }

    /// A number that could be read in two ways is an error.
    fn check_marks(&self, marks: &Marks) -> Result<()> {
        let example = |mark: Mark| marks[mark as usize].as_ref();
        let Some(comma) = example(Mark::Comma).or(example(Mark::DoubtfulComma)) else { return Ok(()) };
        if let Some(point) = example(Mark::Point) {
            let message = format!(
                "{} has a comma but {} on line {} has a point; \
                 save the table with one decimal mark and no thousands separators",
                excerpt(&comma.text),
                excerpt(&point.text),
                point.line
            );
            return Err(fault(message).at_line(comma.line));
        }
        if example(Mark::Comma).is_none() && self.separator != b';' && !self.options.decimal_comma {
            let message = format!(
                "{} may have a decimal comma or a thousands separator; remove the commas, or say that they are decimal",
                excerpt(&comma.text)
            );
            return Err(fault(message).at_line(comma.line).settled_by(Setting::DecimalComma));
        }
        Ok(())
    }

    /// The data as runs of whole lines, each with the number of its first.
    fn split(&self) -> Vec<(&str, usize)> {
        let mut rest = self.body();
        let mut line = self.first_line();
        let mut parts = Vec::new();
        // A quoted cell may hold a line break, so only text without quotes can be split at any.
        let size = if rest.contains('"') { rest.len() } else { PART_BYTES };
        while !rest.is_empty() {
            let beyond = rest.as_bytes().iter().skip(size).position(|&byte| byte == b'\n');
            let (text, after) = rest.split_at(beyond.map_or(rest.len(), |beyond| size + beyond + 1));
            parts.push((text, line));
            line += count_line_breaks(text);
            rest = after;
        }
        parts
    }

    fn join(&self, parts: Vec<Part>, num_numbers: usize, num_words: usize) -> Result<Columns> {
        let rows = parts.iter().map(|part| part.lines.len()).sum();
        let mut values = Vec::with_capacity(rows * num_numbers);
        let mut lines = Vec::with_capacity(rows);
        let mut merged: Vec<Interner> = (0..num_words).map(|_| Interner::default()).collect();
        let mut marks = Marks::default();
        let mut skipped = Vec::new();
        let mut next_line = self.first_line();
        for part in parts {
            for row in &part.lines {
                skipped.extend(next_line..row.start);
                lines.push(row.start);
                next_line = row.end;
            }
            values.extend_from_slice(&part.numbers);
            for (all, Interner { words: own, .. }) in merged.iter_mut().zip(&part.words) {
                let codes: Vec<u32> = own.distinct.iter().map(|word| all.code(word)).collect();
                all.words.codes.extend(own.codes.iter().map(|&code| *codes.get(code as usize).unwrap_or(&code)));
            }
            for (mark, own) in marks.iter_mut().zip(part.marks) {
                *mark = mark.take().or(own);
            }
        }
        self.check_marks(&marks)?;
        let numbers = Matrix::new(rows, num_numbers, values).expect("each row gave every number");
        let words = merged.into_iter().map(|all| all.words).collect();
        Ok(Columns { numbers, words, lines, skipped, notes: Vec::new() })
    }

    /// Reads some columns as numbers and some as words. An error names the line and the column.
    ///
    /// # Panics
    /// If a column is not less than [`width`](Self::width).
    pub fn read(&self, numbers: &[usize], words: &[usize]) -> Result<Columns> {
        self.read_copying(numbers, words, &[])
    }

    /// As [`read`](Self::read), with some columns `copied` after the words, as they stand but for decimal commas.
    pub(crate) fn read_copying(&self, numbers: &[usize], words: &[usize], copied: &[usize]) -> Result<Columns> {
        assert!(numbers.iter().chain(words).chain(copied).all(|&column| column < self.width()));
        let word_column = |&column: &usize| WordColumn {
            column,
            bare_na_is_missing: self.quotes_its_words(column),
            is_copied: false,
        };
        let copied_column = |&column: &usize| WordColumn { column, bare_na_is_missing: false, is_copied: true };
        let words: Vec<WordColumn> = words.iter().map(word_column).chain(copied.iter().map(copied_column)).collect();
        let read = |&(text, first_line): &(&str, usize)| self.read_part(text, first_line, numbers, &words);
        // Collected in two steps, so that the error is the first in the file and not the first in time.
        let parts: Vec<Result<Part>> = self.split().par_iter().map(read).collect();
        let parts = parts.into_iter().collect::<Result<Vec<Part>>>()?;

        let mut columns = self.join(parts, numbers.len(), words.len())?;
        if self.separator == b';' || self.options.decimal_comma {
            let numeric =
                words.iter().zip(&mut columns.words).filter(|(own, _)| own.is_copied && self.is_numeric(own.column));
            for cell in numeric.flat_map(|(_, words)| &mut words.distinct).filter(|cell| Cell::of(cell).is_number()) {
                *cell = cell.replace(',', ".");
            }
        }
        let doubts = numbers.iter().map(|&column| self.check_points(column)).collect::<Result<Vec<_>>>()?;
        columns.notes.extend(doubts.into_iter().flatten().take(1));
        if ends_in_sums(&columns.numbers) {
            columns = columns.without_totals();
        }
        Ok(if self.options.keep_empty_rows { columns.with_empty_rows() } else { columns })
    }
}

impl Columns {
    fn without_totals(mut self) -> Self {
        let line = self.lines.pop().expect("the totals are a row");
        self.notes.push(Note::leaving_out(format!("line {line}"), "its numbers are the sums of those above"));
        let last_line = self.lines.last().copied().unwrap_or(0);
        self.skipped.retain(|&line| line < last_line);
        for words in &mut self.words {
            // A word that only this row has is the last of its column's.
            let code = words.codes.pop().expect("the totals are a row");
            if code != Words::EMPTY && !words.codes.contains(&code) {
                words.distinct.pop();
            }
        }
        let numbers = Matrix::from_fn(self.lines.len(), self.numbers.cols(), |row, column| self.numbers[(row, column)]);
        Self { numbers, ..self }
    }

    fn with_empty_rows(self) -> Self {
        let mut lines = [&self.lines[..], &self.skipped].concat();
        lines.sort_unstable();
        let rows: Vec<Option<usize>> = lines.iter().map(|line| self.lines.binary_search(line).ok()).collect();
        let number = |row: usize, column| rows[row].map_or(f64::NAN, |row| self.numbers[(row, column)]);
        let spread = |Words { distinct, codes }| Words {
            distinct,
            codes: rows.iter().map(|row| row.map_or(Words::EMPTY, |row| codes[row])).collect(),
        };
        Self {
            numbers: Matrix::from_fn(rows.len(), self.numbers.cols(), number),
            words: self.words.into_iter().map(spread).collect(),
            lines,
            skipped: Vec::new(),
            notes: self.notes,
        }
    }
}
