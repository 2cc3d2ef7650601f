//! The records of a text, and the first few hundred of them, from which its layout is judged.

use super::cell::{Cell, unguard};
use crate::error::{Result, fault};
use io_formats::ErrorKind;

/// The most columns of a text table.
pub const MAX_COLUMNS: usize = 1 << 16;
/// The most rows in a sample.
pub const SAMPLE_ROWS: usize = 400;
/// The most cells in a sample, which leaves sixteen rows of the widest table.
const SAMPLE_CELLS: usize = 16 * MAX_COLUMNS;

/// A row as the CSV parser gives it.
pub struct Record<'a> {
    pub cells: &'a csv::StringRecord,
    /// As written, with its quotes.
    pub raw: &'a str,
    /// In bytes from the start of the text.
    pub offset: usize,
    pub lines_before: usize,
}

impl Record<'_> {
    /// The trimmed cell, which is empty past the end of the row.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim()
    }

    pub fn is_empty(&self) -> bool {
        self.cells.iter().all(|cell| cell.trim().is_empty())
    }

    /// In a table of one column, writers quote an empty cell to tell it from an empty row.
    pub fn is_lone_missing_cell(&self) -> bool {
        self.raw.trim_end() == "\"\""
    }

    /// Whether each cell was written in quotes, which the parser does not tell.
    pub fn quoted(&self, separator: u8) -> impl Iterator<Item = bool> {
        let cells = split_outside_quotes(self.raw, move |letter| letter == char::from(separator));
        cells.map(|cell| cell.trim_start().starts_with('"'))
    }
}

pub fn split_outside_quotes(text: &str, separates: impl Fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut in_quotes = false;
    text.split(move |letter| {
        in_quotes ^= letter == '"';
        !in_quotes && separates(letter)
    })
}

/// Calls `visit` for each record, while it returns true.
pub fn records(text: &str, separator: u8, mut visit: impl FnMut(&Record<'_>) -> Result<bool>) -> Result<()> {
    let mut builder = csv::ReaderBuilder::new();
    let mut reader = builder.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let mut cells = csv::StringRecord::new();
    loop {
        let start = reader.position().byte() as usize;
        let line = reader.position().line() as usize;
        if !reader.read_record(&mut cells).map_err(fault)? {
            return Ok(());
        }
        // The reader's position lies before any blank lines that it goes on to skip.
        let whole = &text[start..reader.position().byte() as usize];
        let raw = whole.trim_start_matches(['\r', '\n']);
        let blank = &whole[..whole.len() - raw.len()];
        let lines_before = line - 1 + blank.bytes().filter(|&byte| byte == b'\n').count();
        if !visit(&Record { cells: &cells, raw, offset: start + blank.len(), lines_before })? {
            return Ok(());
        }
    }
}

/// A row of the sample.
#[derive(Clone, Debug)]
pub struct SampleRow {
    pub cells: Vec<String>,
    quoted: Vec<bool>,
    /// In bytes from the start of the text.
    pub offset: usize,
    /// Counted from 1.
    pub line: usize,
}

impl SampleRow {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn kind(&self, column: usize) -> Cell {
        Cell::of(self.cell(column))
    }

    pub fn is_quoted(&self, column: usize) -> bool {
        self.quoted.get(column) == Some(&true)
    }

    /// The cells that are not empty, with their columns.
    pub fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        self.cells.iter().map(String::as_str).enumerate().filter(|(_, cell)| !cell.is_empty())
    }

    /// The number of cells up to the last that is not empty.
    pub fn extent(&self) -> usize {
        self.filled().last().map_or(0, |(column, _)| column + 1)
    }

    pub fn has_any(&self, texts: &[String]) -> bool {
        self.cells.iter().any(|cell| texts.iter().any(|text| same_name(cell, text)))
    }

    /// Whether one of `others` has one of this row's cells in the same column.
    pub fn recurs_in(&self, others: &[Self]) -> bool {
        self.filled().any(|(column, cell)| others.iter().any(|other| other.cell(column) == cell))
    }
}

pub fn same_name(a: &str, b: &str) -> bool {
    a.trim().chars().flat_map(char::to_lowercase).eq(b.trim().chars().flat_map(char::to_lowercase))
}

/// The first rows that are not empty, after `skip` lines.
pub fn sample(text: &str, separator: u8, skip: usize) -> Result<Vec<SampleRow>> {
    let start: usize = text.split_inclusive('\n').take(skip).map(str::len).sum();
    let mut rows = Vec::new();
    let mut cells_held = 0;
    records(&text[start..], separator, |record| {
        let line = skip + record.lines_before + 1;
        if record.cells.len() > MAX_COLUMNS {
            let message = format!("a table may have {MAX_COLUMNS} columns; put each frame on a line of its own");
            return Err(io_formats::Error::new(ErrorKind::Limit, message).at_line(line).into());
        }
        if !record.is_empty() || record.is_lone_missing_cell() {
            cells_held += record.cells.len();
            let cells = record.cells.iter().map(|cell| unguard(cell.trim()).to_owned()).collect();
            let quoted = record.quoted(separator).collect();
            rows.push(SampleRow { cells, quoted, offset: start + record.offset, line });
        }
        Ok(rows.len() < SAMPLE_ROWS && cells_held < SAMPLE_CELLS)
    })?;
    Ok(rows)
}

/// The commonest number of cells in a row; of equals, the larger.
pub fn usual_width(rows: &[SampleRow]) -> usize {
    let mut widths: Vec<usize> = rows.iter().map(|row| row.cells.len()).collect();
    widths.sort_unstable();
    widths.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map_or(0, |run| run[0])
}

/// Whether `labels` are two or more whole numbers in rising order, as the row labels of R and pandas are.
pub fn are_row_numbers<'a>(labels: impl Iterator<Item = &'a str>) -> bool {
    let numbers: Option<Vec<u64>> = labels.map(|label| label.parse().ok()).collect();
    numbers.is_some_and(|numbers| numbers.len() > 1 && numbers.is_sorted_by(|a, b| a < b))
}
