//! Reading chosen columns of a text table, on all cores.

use super::cell::{Cell, Mark, unguard};
use super::layout::{Csv, is_lone_missing_cell, records};
use crate::error::{ensure, excerpt};
use crate::{Error, Matrix, Result};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// The text that one task reads.
const PART_BYTES: usize = 1 << 20;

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
pub struct Columns {
    /// A cell that is empty, `NA` or `NaN` is NaN. All others are finite.
    pub numbers: Matrix<f64>,
    /// One for each column of words.
    pub words: Vec<Words>,
    /// The line of each row, counted from 1.
    pub lines: Vec<usize>,
    /// The lines of the empty rows that were left out from between others.
    pub skipped: Vec<usize>,
}

/// The line and text of the first number seen with each [`Mark`].
type Marks = [Option<(usize, String)>; 4];

/// The rows of some whole lines.
#[derive(Default)]
struct Part {
    numbers: Vec<f64>,
    words: Vec<Interner>,
    /// The first line of each row, and the line after its last.
    lines: Vec<(usize, usize)>,
    marks: Marks,
    /// The first cell of the last row, and how many rows before it are the same.
    last_label: (String, usize),
}

impl Csv<'_> {
    fn check_width(&self, record: &csv::StringRecord) -> Result<()> {
        let named = |names: &[String]| names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let (found, width) = (record.len(), self.width);
        if found < width && found < self.header().map_or(width, named) {
            let message = format!("the row has {found} of {width} cells, and ends before {}", self.describe(found));
            return Err(Error::malformed(message + "; a missing value still needs its separator"));
        }
        if let Some(extra) = (width..found).find(|&column| !record[column].trim().is_empty()) {
            let (cell, column) = (excerpt(&record[extra]), extra + 1);
            return Err(Error::malformed(format!(
                "the row has {found} cells, not {width}: column {column} holds {cell}; \
                 a cell that contains the separator needs quotes"
            )));
        }
        Ok(())
    }

    #[cold]
    fn not_a_number(&self, column: usize, text: &str) -> Error {
        let digits = text.replace([',', '.', ' ', '\'', '\u{a0}', '\u{202f}'], "");
        let remedy = match (Cell::of(text), Cell::of(&digits)) {
            (Cell::Number(..), _) => "a finite number; leave the cell empty if the value is missing",
            (_, Cell::Number(..)) => "a plain number; save the table without thousands separators",
            _ if self.is_numeric(column) => "a number; leave the cell empty if the value is missing",
            _ => "a number; choose the columns to use",
        };
        Error::malformed(format!("{} holds {}, which is not {remedy}", self.describe(column), excerpt(text)))
    }

    fn read_part(&self, text: &str, first_line: usize, numbers: &[usize], words: &[usize]) -> Result<Part> {
        let mut part = Part { words: words.iter().map(|_| Interner::default()).collect(), ..Part::default() };
        let quoted = text.contains('"');
        let mut add = |record: &csv::StringRecord, line: usize, raw: &str| {
            let cell = |column: usize| record.get(column).unwrap_or_default().trim();
            if (0..record.len()).all(|column| cell(column).is_empty())
                && !(self.width == 1 && is_lone_missing_cell(raw))
            {
                return Ok(());
            }
            let breaks = if quoted { record.as_slice().matches('\n').count() } else { 0 };
            let runs_on = || raw.matches('"').count() % 2 == 1 || words.iter().any(|&c| cell(c).contains('\n'));
            ensure!(breaks == 0 || !runs_on(), "a quotation mark opens a cell here and is not closed on this line");
            self.check_width(record)?;
            for &column in numbers {
                part.numbers.push(match Cell::of(cell(column)) {
                    Cell::Empty | Cell::Missing => f64::NAN,
                    Cell::Number(value, mark) if value.is_finite() => {
                        part.marks[mark as usize].get_or_insert_with(|| (line, cell(column).to_owned()));
                        value
                    }
                    _ => return Err(self.not_a_number(column, cell(column))),
                });
            }
            for (interner, &column) in part.words.iter_mut().zip(words) {
                let code = interner.code(unguard(cell(column)));
                interner.words.codes.push(code);
            }
            part.lines.push((line, line + breaks + 1));
            if !self.is_numeric(0) {
                let (label, repeats) = &mut part.last_label;
                *repeats = if label == cell(0) { *repeats + 1 } else { 0 };
                cell(0).clone_into(label);
            }
            Ok(())
        };
        records(text, self.separator, |record, _, before, raw| {
            add(record, first_line + before, raw).map(|()| true).map_err(|error| error.at_line(first_line + before))
        })?;
        Ok(part)
    }

    /// A number that could be read in two ways is an error.
    fn check_marks(&self, marks: &Marks) -> Result<()> {
        let [point, comma, doubtful] =
            [Mark::Point, Mark::Comma, Mark::DoubtfulComma].map(|mark| &marks[mark as usize]);
        let refuse = |line: &usize, message| Err(Error::malformed(message).at_line(*line));
        match (point, comma.as_ref().or(doubtful.as_ref())) {
            (Some((other_line, other)), Some((line, text))) => refuse(
                line,
                format!(
                    "{} has a comma but {} on line {other_line} has a point; \
                     save the table with one decimal mark and no thousands separators",
                    excerpt(text),
                    excerpt(other)
                ),
            ),
            (None, Some((line, text))) if comma.is_none() && self.separator != b';' && !self.options.decimal_comma => {
                let question = "may have a decimal comma or a thousands separator";
                refuse(
                    line,
                    format!("{} {question}; use the decimal-comma option, or remove the commas", excerpt(text)),
                )
            }
            _ => Ok(()),
        }
    }

    /// The data as runs of whole lines, each with the number of its first.
    fn split(&self) -> Vec<(&str, usize)> {
        let (mut rest, mut line, mut parts) = (&self.text[self.body.0..], self.body.1, Vec::new());
        // A quoted cell may hold a line break, so only text without quotes can be split at any.
        let size = if rest.contains('"') { rest.len() } else { PART_BYTES };
        while !rest.is_empty() {
            let beyond = rest.as_bytes().iter().skip(size).position(|&byte| byte == b'\n');
            let text;
            (text, rest) = rest.split_at(beyond.map_or(rest.len(), |beyond| size + beyond + 1));
            parts.push((text, line));
            // Counting in bytes lets the compiler do a register of them at a time.
            let breaks = |run: &[u8]| usize::from(run.iter().map(|&byte| u8::from(byte == b'\n')).sum::<u8>());
            line += text.as_bytes().chunks(128).map(breaks).sum::<usize>();
        }
        parts
    }

    /// Reads some columns as numbers and some as words. An error names the line and the column.
    ///
    /// # Panics
    /// If a column is not less than [`width`](Self::width).
    pub fn read(&self, numbers: &[usize], words: &[usize]) -> Result<Columns> {
        assert!(numbers.iter().chain(words).all(|&column| column < self.width));
        let read = |&(text, first_line): &(&str, usize)| self.read_part(text, first_line, numbers, words);
        let parts: Vec<Result<Part>> = self.split().par_iter().map(read).collect();
        let parts = parts.into_iter().collect::<Result<Vec<Part>>>()?;

        let rows = parts.iter().map(|part| part.lines.len()).sum();
        let (mut values, mut lines) = (Vec::with_capacity(rows * numbers.len()), Vec::with_capacity(rows));
        let mut merged: Vec<Interner> = words.iter().map(|_| Interner::default()).collect();
        let (mut marks, mut skipped, mut last_label) = (Marks::default(), Vec::new(), (String::new(), 0));
        let mut next_line = self.body.1;
        for part in parts {
            for &(start, end) in &part.lines {
                skipped.extend(next_line..start);
                lines.push(start);
                next_line = end;
            }
            values.extend_from_slice(&part.numbers);
            for (all, Interner { words: own, .. }) in merged.iter_mut().zip(&part.words) {
                let codes: Vec<u32> = own.distinct.iter().map(|word| all.code(word)).collect();
                all.words.codes.extend(own.codes.iter().map(|&code| *codes.get(code as usize).unwrap_or(&code)));
            }
            for (mark, own) in marks.iter_mut().zip(part.marks) {
                *mark = mark.take().or(own);
            }
            last_label = if part.lines.is_empty() { last_label } else { part.last_label };
        }
        self.check_marks(&marks)?;
        let is_total = ["total", "totals", "sum"].contains(&last_label.0.to_lowercase().trim_end_matches(':'));
        if is_total && last_label.1 == 0 && !numbers.is_empty() {
            return Err(Error::malformed("this looks like a row of totals; remove it").at_line(lines[rows - 1]));
        }
        let numbers = Matrix::new(rows, numbers.len(), values).expect("each row gave every number");
        let columns = Columns { numbers, words: merged.into_iter().map(|all| all.words).collect(), lines, skipped };
        Ok(if self.options.keep_empty_rows { columns.with_empty_rows() } else { columns })
    }
}

impl Columns {
    fn with_empty_rows(self) -> Self {
        let mut rows: Vec<(usize, Option<usize>)> = self.lines.iter().copied().zip((0..).map(Some)).collect();
        rows.extend(self.skipped.iter().map(|&line| (line, None)));
        rows.sort();
        let number = |row: usize, column| rows[row].1.map_or(f64::NAN, |row| self.numbers[(row, column)]);
        let spread = |Words { distinct, codes }| Words {
            distinct,
            codes: rows.iter().map(|(_, row)| row.map_or(Words::EMPTY, |row| codes[row])).collect(),
        };
        Self {
            numbers: Matrix::from_fn(rows.len(), self.numbers.cols(), number),
            words: self.words.into_iter().map(spread).collect(),
            lines: rows.iter().map(|(line, _)| *line).collect(),
            skipped: Vec::new(),
        }
    }
}
