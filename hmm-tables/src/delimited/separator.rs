//! Finding what separates the cells of a text.

use super::cell::{Cell, Mark, is_digits};
use super::sample::{SAMPLE_ROWS, SampleRow, sample, split_outside_quotes, usual_width};
use crate::counter::Trend;
use crate::error::Result;
use crate::notes::{Note, Setting};

/// The separator that stands for any run of spaces and tabs.
pub const BLANKS: u8 = b' ';

/// What the commas of a text are.
#[derive(PartialEq)]
enum Commas {
    Separators,
    /// In a table of one column.
    DecimalMarks,
    Either,
}

fn counts<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let values: Option<Vec<f64>> = cells.map(|cell| cell.parse().ok()).collect();
    let is_strict = |values: &[f64]| values.is_sorted_by(|a, b| a < b);
    values.is_some_and(|values| is_strict(&values) && Trend::of(values.into_iter().map(|value| (0, value))).counts())
}

fn judge_commas(rows: &[SampleRow]) -> Commas {
    let is_one_number = |row: &SampleRow| {
        let is_fraction = |text: &str| text.starts_with(|c: char| c.is_ascii_digit()) && !text.contains('.');
        is_digits(row.cell(0).trim_start_matches('-'))
            && (row.cells.len() == 1 || is_fraction(row.cell(1)) && !row.is_quoted(0))
            && Cell::of(&row.cells.join(",")).is_number()
    };
    let (above, data) = rows.split_at(rows.iter().position(is_one_number).unwrap_or(rows.len()));
    if data.iter().all(|row| row.cells.len() == 1) || data.iter().any(|row| row.cells.len() > 1 && !is_one_number(row))
    {
        return Commas::Separators;
    }
    // No whole number is written -0 or 05.
    let is_decimal = |row: &SampleRow| row.cell(0) == "-0" || row.cell(1).len() > 1 && row.cell(1).starts_with('0');
    match above.last().map(|header| header.cells.len()) {
        Some(2..) => Commas::Separators,
        _ if data.iter().any(is_decimal) => Commas::DecimalMarks,
        // R writes no name above the numbers of its rows.
        Some(_) if !counts(data.iter().map(|row| row.cell(0))) => Commas::DecimalMarks,
        _ => Commas::Either,
    }
}

fn between_blanks(line: &str) -> impl Iterator<Item = &str> {
    split_outside_quotes(line, |letter| letter.is_ascii_whitespace()).filter(|cell| !cell.is_empty())
}

fn is_quoted(cell: &str) -> bool {
    let inside = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.is_some_and(|inside| !inside.replace("\"\"", "").contains('"'))
}

/// Whether a line is as R's `write.table` makes it: quoted words and bare numbers, with spaces between.
fn has_quotes_between_spaces(line: &str) -> bool {
    let cells: Vec<&str> = between_blanks(line).collect();
    let is_bare_value = |cell: &str| Cell::of(cell) != Cell::Word || matches!(cell, "TRUE" | "FALSE");
    cells.len() > 1
        && !line.contains('\t')
        && cells.iter().any(|cell| is_quoted(cell))
        && cells.iter().all(|cell| is_quoted(cell) || is_bare_value(cell))
}

/// Whether a line's blanks part numbers, and not the words of one phrase such as "stage 2" or "18 to 25".
fn has_numbers_between_blanks(line: &str) -> bool {
    let cells: Vec<Cell> = between_blanks(line).map(Cell::of).collect();
    let has_fraction = cells.iter().any(|cell| matches!(cell, Cell::Number(_, Mark::Point)));
    let words = cells.iter().filter(|cell| **cell == Cell::Word).count();
    cells.len() > 1 && (words == 0 || has_fraction && 2 * words < cells.len())
}

/// The separator of the text after its first `skip` lines.
pub fn find(text: &str, skip: usize, notes: &mut Vec<Note>) -> Result<u8> {
    let lines: Vec<&str> = text.lines().skip(skip).filter(|line| !line.trim().is_empty()).take(SAMPLE_ROWS).collect();
    let mostly = |test: fn(&str) -> bool| 2 * lines.iter().filter(|line| test(line)).count() >= lines.len();
    if mostly(has_quotes_between_spaces) {
        return Ok(BLANKS);
    }
    for separator in *b"\t;,|" {
        let rows = sample(text, separator, skip)?;
        let commas = if separator == b',' { judge_commas(&rows) } else { Commas::Separators };
        let mut doubt = |text: &str| notes.push(Note::new(text).settled_by(Setting::Separator));
        if commas == Commas::DecimalMarks {
            doubt("commas are taken for decimal commas; if they part columns, make ',' the separator");
            return Ok(b';');
        }
        if commas == Commas::Either {
            doubt("commas are taken to part columns; if they are decimal, make ';' the separator");
        }
        if usual_width(&rows) > 1 {
            return Ok(separator);
        }
    }
    let row_labels = lines.iter().skip(1).map(|line| line.trim_start().split_once(' ').unwrap_or_default().0);
    Ok(if mostly(has_numbers_between_blanks) || counts(row_labels) { BLANKS } else { b',' })
}

/// The text with one tab for each run of blanks between cells.
pub fn blanks_to_tabs(text: &str) -> String {
    let mut tabbed = String::with_capacity(text.len());
    for line in text.lines() {
        // NumPy writes a header as a comment, and R a quote within quotes as \".
        let line = line.trim_start_matches('#').replace("\\\"", "\"\"");
        for (column, cell) in between_blanks(&line).enumerate() {
            if column > 0 {
                tabbed.push('\t');
            }
            tabbed.push_str(cell);
        }
        tabbed.push('\n');
    }
    tabbed
}
