//! The rows of a table that are not data: titles, the header and units above it, and totals below.

use super::cell::{Cell, Mark};
use super::options::CsvOptions;
use super::sample::{SampleRow, are_row_numbers, sample};
use crate::error::Result;
use std::collections::{HashMap, HashSet};

/// What a row of totals calls itself.
const TOTAL_LABELS: [&str; 4] = ["total", "totals", "grand total", "subtotal"];
/// More such labels. They are ordinary words too, so they count only beside a number.
const STATISTIC_LABELS: [&str; 9] = ["sum", "count", "mean", "average", "median", "summe", "gesamt", "somme", "suma"];
/// What people type for a missing number. It is no unit.
const GAP_MARKS: [&str; 3] = ["?", ".", "null"];

/// Where the data starts, as indices into the sample.
pub struct Top {
    pub header: Option<usize>,
    /// Whether the header is one cell short, because the first column holds the rows' labels.
    pub lacks_corner: bool,
    /// The first row below the titles and the header.
    pub body: usize,
}

/// A sample of rows, at least one, with what is known about their columns.
pub struct Evidence<'a> {
    pub rows: &'a [SampleRow],
    /// Whether each column is mostly numbers.
    pub numeric: &'a [bool],
    pub options: &'a CsvOptions,
}

impl Evidence<'_> {
    fn has_numbers(&self) -> bool {
        self.numeric.contains(&true)
    }

    /// What a row holds in the columns of numbers.
    fn among_numbers(&self, index: usize) -> impl Iterator<Item = Cell> {
        let columns = (0..self.numeric.len()).filter(|&column| self.numeric[column]);
        columns.map(move |column| self.rows[index].kind(column))
    }

    fn recurs(&self, index: usize) -> bool {
        self.rows[index].recurs_in(&self.rows[index + 1..])
    }

    fn has_new_words(&self, index: usize) -> bool {
        !self.rows[index].has_any(&self.options.known_words) && !self.recurs(index)
    }

    fn is_wordy(&self, index: usize) -> bool {
        if self.has_numbers() { !self.among_numbers(index).any(Cell::is_number) } else { self.has_new_words(index) }
    }

    /// Whether a row has a word where the rows below have numbers.
    pub fn has_word_above_numbers(&self, index: usize) -> bool {
        self.among_numbers(index).any(|kind| kind == Cell::Word)
    }

    /// Whether a row of a table of several columns is a title.
    fn is_wide_title(&self, index: usize) -> bool {
        let row = &self.rows[index];
        let is_data = self.has_numbers() && !self.numeric[0] && row.cells.len() > 1 && self.recurs(index);
        row.extent() == 1 && !row.kind(0).is_number() && !is_data
    }

    /// Above one column, only a gap or its being a phrase tells a title from the header or a stray word.
    fn is_narrow_title(&self, index: usize) -> bool {
        let row = &self.rows[index];
        let Some(next) = (index + 1..self.rows.len()).find(|&next| self.rows[next].extent() > 0) else { return false };
        let is_gap = index > 0 && row.extent() == 0;
        let stands_apart = self.rows[next].line > row.line + 1 || row.cell(0).contains(' ');
        let is_known = row.has_any(&self.options.known_names);
        is_gap || stands_apart && self.is_wordy(index) && self.is_wordy(next) && !is_known
    }

    fn first_below_titles(&self) -> usize {
        let is_wide = self.rows.iter().any(|row| row.extent() > 1);
        let is_title = |index| if is_wide { self.is_wide_title(index) } else { self.is_narrow_title(index) };
        let last = self.rows.len() - 1;
        (0..last).find(|&index| !is_title(index)).unwrap_or(last)
    }

    /// From `first` up to the first full row of numbers, the row of words with a known name, or else the fullest.
    fn header_above_numbers(&self, first: usize) -> Option<usize> {
        let is_full = |index| self.among_numbers(index).all(|kind| kind.is_number() || kind == Cell::Missing);
        let end = (first..self.rows.len()).find(|&index| is_full(index)).unwrap_or(self.rows.len());
        let corner = self.is_corner_above_row_numbers(first).then_some(first);
        // Below such a corner, a row whose words come again is data with a spoilt label.
        let could_be_header = |index| self.is_wordy(index) && !(corner.is_some() && self.recurs(index));
        let wordy = (first..end).filter(|&index| self.has_word_above_numbers(index) && could_be_header(index));
        corner.into_iter().chain(wordy).rev().max_by_key(|&index| {
            let row = &self.rows[index];
            (row.has_any(&self.options.known_names), row.filled().count())
        })
    }

    /// pandas calls the columns of a data frame 0, 1, 2 and so on if they have no names.
    fn is_numbered_header(&self, index: usize) -> bool {
        let cells = &self.rows[index].cells;
        let names = cells.strip_prefix(&[String::new()]).unwrap_or(cells);
        let has_fractions = self.rows[index..].iter().flat_map(|row| &row.cells).any(|cell| cell.contains('.'));
        cells.len() > 1 && has_fractions && names.iter().enumerate().all(|(column, name)| *name == column.to_string())
    }

    /// The first cells below a row, apart from that of a row of units.
    fn labels_below(&self, index: usize) -> impl Iterator<Item = &str> {
        let mut labels = self.rows[index + 1..].iter().map(|row| row.cell(0)).peekable();
        labels.next_if(|label| !Cell::of(label).is_number());
        labels
    }

    /// pandas and R leave the corner above the rows' numbers empty.
    pub fn is_corner_above_row_numbers(&self, index: usize) -> bool {
        let row = &self.rows[index];
        row.cell(0).is_empty() && row.extent() > 1 && are_row_numbers(self.labels_below(index))
    }

    /// The same above labels of any kind, where it takes new words to show a header.
    fn is_corner_above_labels(&self, index: usize) -> bool {
        let row = &self.rows[index];
        let names_words = row.filled().all(|(_, cell)| Cell::of(cell) == Cell::Word) && self.has_new_words(index);
        row.cell(0).is_empty()
            && row.extent() > 1
            && names_words
            && self.labels_below(index).all(|cell| !cell.is_empty())
    }

    /// R's `write.table` leaves the corner out, so that the header is one cell short of every row below.
    fn lacks_corner(&self, index: usize) -> bool {
        let top = &self.rows[index];
        if top.filled().any(|(column, cell)| Cell::of(cell) != Cell::Word && !top.is_quoted(column)) {
            return false;
        }
        let names = top.cells.len();
        let below = &self.rows[index + 1..];
        let is_short = below.iter().all(|row| row.cells.len() == names + 1);
        if !is_short || below.iter().all(|row| row.extent() <= names) {
            return false;
        }
        let mut seen = HashSet::new();
        let is_row_name = |row: &'_ SampleRow| match row.kind(0) {
            Cell::Number(_, mark) => mark == Mark::None,
            kind => kind == Cell::Word,
        };
        let are_row_names = below.iter().all(|row| is_row_name(row) && seen.insert(row.cell(0)));
        // One cell may as well be a title.
        are_row_numbers(below.iter().map(|row| row.cell(0))) || names > 1 && are_row_names
    }

    fn header(&self, first: usize) -> Option<usize> {
        if !self.has_numbers() {
            let is_header = self.rows[first].has_any(&self.options.known_names) || self.has_new_words(first);
            return is_header.then_some(first);
        }
        let is_header = self.is_corner_above_labels(first) || self.is_numbered_header(first);
        self.header_above_numbers(first).or(is_header.then_some(first))
    }

    pub fn top(&self) -> Top {
        let first = self.first_below_titles();
        if self.options.header == Some(false) {
            return Top { header: None, lacks_corner: false, body: first };
        }
        let found = self.header(first);
        // A short header's names stand over the wrong columns, so it may have passed for data or for a title.
        let candidates = if found.is_some() { [found, None] } else { [Some(first), first.checked_sub(1)] };
        let short = candidates.into_iter().flatten().find(|&index| self.lacks_corner(index));
        let header = short.or(found).or((self.options.header == Some(true)).then_some(first));
        Top { header, lacks_corner: short.is_some(), body: header.map_or(first, |header| header + 1) }
    }
}

/// How much the row below a header looks like a row of units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Units {
    No,
    Perhaps,
    Yes,
}

/// Whether a column is made of a few symbols that each come again.
fn has_few_symbols(rows: &[SampleRow], column: usize) -> bool {
    let mut counts = HashMap::<&str, usize>::new();
    for row in rows {
        *counts.entry(row.cell(column)).or_default() += 1;
    }
    !counts.is_empty() && counts.values().all(|&count| count > 1)
}

/// Judges a row by how foreign each of its cells is to the column below. Two weak signs make a strong one.
pub fn judge_units(row: &SampleRow, below: &[SampleRow], options: &CsvOptions) -> Units {
    if below.is_empty() || row.has_any(&options.known_words) || row.recurs_in(below) {
        return Units::No;
    }
    let starts_with_digit = |cell: &str| cell.starts_with(|first: char| first.is_ascii_digit());
    let is_figure = |cell: &str| Cell::of(cell) != Cell::Word || starts_with_digit(cell);
    let mut verdict = Units::No;
    for (column, cell) in row.filled() {
        let is_bracketed =
            [('(', ')'), ('[', ']')].iter().any(|&(open, close)| cell.starts_with(open) && cell.ends_with(close));
        let name = cell.trim_end_matches(':').to_lowercase();
        let is_above_figures = below.iter().all(|row| is_figure(row.cell(column)));
        let sign = if is_bracketed || (column == 0 && matches!(&*name, "unit" | "units")) {
            Units::Yes
        } else if is_figure(cell) {
            return Units::No;
        } else if GAP_MARKS.contains(&&*name) {
            continue;
        } else if is_above_figures {
            // In a table of one column it may as well be a mistake in the first number.
            if row.cells.len() > 1 { Units::Yes } else { Units::No }
        } else if has_few_symbols(below, column) {
            if verdict == Units::No { Units::Perhaps } else { Units::Yes }
        } else {
            return Units::No;
        };
        verdict = verdict.max(sign);
    }
    verdict
}

/// The column and the text of the cell by which a row calls itself a summary, such as `Total:` or `Mean (n = 20)`.
fn summary_label(row: &SampleRow) -> Option<(usize, &str)> {
    let has_number = row.filled().any(|(_, cell)| Cell::of(cell).is_number());
    row.filled().find(|(_, cell)| {
        let end = cell.find(|letter: char| !letter.is_alphabetic() && letter != ' ').unwrap_or(cell.len());
        let name = cell[..end].trim_end().to_lowercase();
        let is_whole_label = !cell[end..].starts_with(['_', '-']);
        is_whole_label && (TOTAL_LABELS.contains(&&*name) || has_number && STATISTIC_LABELS.contains(&&*name))
    })
}

/// The text before the last line that has a cell, and that line's row. `None` if the row spans lines.
fn split_last_row(text: &str, separator: u8) -> Result<Option<(&str, SampleRow)>> {
    let is_padding = |letter: char| letter.is_whitespace() || letter == '"' || letter == char::from(separator);
    let start = text.trim_end_matches(is_padding).rfind('\n').map_or(0, |end| end + 1);
    let (before, line) = text.split_at(start);
    if line.matches('"').count() % 2 == 1 {
        return Ok(None);
    }
    Ok(sample(line, separator, 0)?.into_iter().next().map(|row| (before, row)))
}

/// The length of `text` without the rows of totals at its end. `rows` is its sample.
pub fn end_of_data(text: &str, separator: u8, rows: &[SampleRow], options: &CsvOptions) -> Result<usize> {
    // It takes a header and a row of data to have a total.
    let Some(second) = rows.get(1) else { return Ok(text.len()) };
    let mut data = text;
    while let Some((before, row)) = split_last_row(data, separator)?
        && before.len() > second.offset
        && let Some((column, label)) = summary_label(&row)
    {
        let previous = split_last_row(before, separator)?.map(|(_, row)| row);
        let mut earlier = rows[1..].iter().filter(|row| row.offset < before.len()).chain(&previous);
        if earlier.any(|row| row.cell(column) == label) || options.known_words.iter().any(|word| word == label) {
            break;
        }
        data = before;
    }
    Ok(data.len())
}
