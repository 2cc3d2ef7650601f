//! Finding the table in a text: its separator, its header, and what lies above it.

use super::MAX_COLUMNS;
use super::cell::{Cell, is_digits, unguard};
use crate::error::{ensure, excerpt};
use crate::{Error, ErrorKind, Result};
use std::borrow::Cow;

/// The rows from which the layout is judged.
const SAMPLE_ROWS: usize = 400;

/// What is known about a text table. Whatever is not is found from the text.
#[derive(Clone, Debug, Default)]
pub struct CsvOptions {
    /// The ASCII character between cells; a space stands for any run of blanks.
    pub separator: Option<u8>,
    /// Whether the table's first row names the columns.
    pub header: Option<bool>,
    /// Lines at the top that are no part of the table.
    pub skip_lines: usize,
    /// `1,234` is a little over one, whatever the separator.
    pub decimal_comma: bool,
    /// An empty row between two others is a row of missing cells. Otherwise it is left out.
    pub keep_empty_rows: bool,
    /// Names that show a row of words to be the header.
    pub known_names: Vec<String>,
    /// Words that show a row of words to be data.
    pub known_words: Vec<String>,
}

/// A CSV or TSV text whose layout has been found.
///
/// Cells are separated by tabs, semicolons, commas, bars or, if all are numbers, blanks. A header is a row of
/// words above columns of numbers or, if all columns hold words, a first row whose words do not come again.
/// Titles above the table are left out. Whatever was a guess is told in [`notes`](Self::notes).
#[derive(Debug)]
pub struct Csv<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) separator: u8,
    /// The byte and the line where the data starts.
    pub(super) body: (usize, usize),
    pub(super) width: usize,
    pub(super) options: CsvOptions,
    header: Option<Vec<String>>,
    numeric: Vec<bool>,
    blank: Vec<bool>,
    notes: Vec<String>,
}

/// Calls `visit(cells, offset, lines before it, raw text)` for each record, while it returns true.
pub(super) fn records(
    text: &str,
    separator: u8,
    mut visit: impl FnMut(&csv::StringRecord, usize, usize, &str) -> Result<bool>,
) -> Result<()> {
    let mut builder = csv::ReaderBuilder::new();
    let mut reader = builder.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    loop {
        let (start, line) = (reader.position().byte() as usize, reader.position().line() as usize);
        if !reader.read_record(&mut record).map_err(|error| Error::malformed(error.to_string()))? {
            return Ok(());
        }
        // The reader's position lies before any blank lines that it goes on to skip.
        let whole = &text[start..reader.position().byte() as usize];
        let (blank, raw) = whole.split_at(whole.len() - whole.trim_start_matches(['\r', '\n']).len());
        if !visit(&record, start + blank.len(), line - 1 + blank.bytes().filter(|&b| b == b'\n').count(), raw)? {
            return Ok(());
        }
    }
}

struct Record {
    cells: Vec<String>,
    offset: usize,
    line: usize,
}

impl Record {
    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// The cells up to the last that is not empty.
    fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn has_any(&self, texts: &[String]) -> bool {
        self.cells.iter().any(|cell| texts.iter().any(|text| same_name(cell, text)))
    }
}

fn same_name(a: &str, b: &str) -> bool {
    a.trim().chars().flat_map(char::to_lowercase).eq(b.trim().chars().flat_map(char::to_lowercase))
}

/// The first rows that are not empty, after `skip` lines.
fn sample(text: &str, separator: u8, skip: usize) -> Result<Vec<Record>> {
    let (mut rows, mut cells_held) = (Vec::new(), 0);
    let start: usize = text.split_inclusive('\n').take(skip).map(str::len).sum();
    records(&text[start..], separator, |record, offset, before, raw| {
        let line = skip + before + 1;
        if record.len() > MAX_COLUMNS {
            let message = format!("a table may have {MAX_COLUMNS} columns; put each frame on a line of its own");
            return Err(Error::new(ErrorKind::Limit, message).at_line(line));
        }
        if record.iter().any(|cell| !cell.trim().is_empty()) || is_lone_missing_cell(raw) {
            cells_held += record.len();
            let cells = record.iter().map(|cell| unguard(cell.trim()).to_owned()).collect();
            rows.push(Record { cells, offset: start + offset, line });
        }
        Ok(rows.len() < SAMPLE_ROWS && cells_held < 16 * MAX_COLUMNS)
    })?;
    Ok(rows)
}

/// In a table of one column, writers quote an empty cell to tell it from an empty row.
pub(super) fn is_lone_missing_cell(raw: &str) -> bool {
    raw.trim_end() == "\"\""
}

/// The commonest number of cells in a row; of equals, the larger.
fn usual_width(rows: &[Record]) -> usize {
    let mut widths: Vec<usize> = rows.iter().map(|row| row.cells.len()).collect();
    widths.sort_unstable();
    widths.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map_or(0, |run| run[0])
}

/// Whether rows split at commas are really one column with decimal commas; `None` if they could be either.
fn is_one_column(rows: &[Record]) -> Option<bool> {
    let fits = |row: &Record| {
        let fraction = |text: &str| text.starts_with(|c: char| c.is_ascii_digit()) && !text.contains('.');
        is_digits(row.cell(0).trim_start_matches('-'))
            && (row.cells.len() == 1 || fraction(row.cell(1)))
            && Cell::of(&row.cells.join(",")).is_number()
    };
    let (above, data) = rows.split_at(rows.iter().position(fits).unwrap_or(rows.len()));
    let is_decimal = |row: &Record| row.cell(0) == "-0" || row.cell(1).len() > 1 && row.cell(1).starts_with('0');
    if data.is_empty() || !data.iter().all(|row| fits(row) || row.cells.len() == 1) {
        return Some(false);
    }
    above.last().map(|header| header.cells.len() == 1).or(data.iter().any(is_decimal).then_some(true))
}

fn find_separator(text: &str, skip: usize, notes: &mut Vec<String>) -> Result<u8> {
    for separator in *b"\t;,|" {
        let rows = sample(text, separator, skip)?;
        let has_commas = separator == b',' && rows.iter().any(|row| row.cells.len() > 1);
        match if has_commas { is_one_column(&rows) } else { Some(false) } {
            Some(true) => {
                notes.push(
                    "commas are taken for decimal commas; if they part columns, set the separator option to ','".into(),
                );
                return Ok(b';');
            }
            None => notes
                .push("commas are taken to part columns; if they are decimal, set the separator option to ';'".into()),
            Some(false) => {}
        }
        if usual_width(&rows) > 1 {
            return Ok(separator);
        }
    }
    let rows = sample(text, b'\t', skip)?;
    let spaced = |row: &&Record| {
        let mut words = row.cell(0).split([' ', '\t']).filter(|word| !word.is_empty());
        words.clone().count() > 1 && words.all(|word| Cell::of(word) != Cell::Word)
    };
    Ok(if 2 * rows.iter().filter(spaced).count() >= rows.len() { b' ' } else { b',' })
}

/// The header's index among `rows`, if there is one, and that of the first row of data.
fn find_start(rows: &[Record], numeric: &[bool], options: &CsvOptions) -> (Option<usize>, usize) {
    let kinds = |row: &Record| -> Vec<Cell> {
        (0..numeric.len()).filter(|&column| numeric[column]).map(|column| Cell::of(row.cell(column))).collect()
    };
    let comes_again = |index: usize| {
        let again = |(column, cell): (usize, &String)| rows[index + 1..].iter().any(|row| row.cell(column) == cell);
        rows[index].cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()).any(again)
    };
    let has_numbers = numeric.contains(&true);
    let is_wordy = |index: usize| match kinds(&rows[index]) {
        kinds if has_numbers => !kinds.iter().any(|kind| kind.is_number()),
        _ => !rows[index].has_any(&options.known_words) && !comes_again(index),
    };
    let wide = rows.iter().any(|row| row.extent() > 1);
    let is_title = |index: usize| {
        let row = &rows[index];
        if wide {
            let is_data = has_numbers && !numeric[0] && row.cells.len() > 1 && comes_again(index);
            return row.extent() == 1 && !Cell::of(row.cell(0)).is_number() && !is_data;
        }
        // Above one column, only a gap or its being a phrase tells a title from the header or a stray word.
        let Some(next) = (index + 1..rows.len()).find(|&next| rows[next].extent() > 0) else { return false };
        let apart = rows[next].line > row.line + 1 || row.cell(0).contains(' ');
        let is_gap = index > 0 && row.extent() == 0;
        is_gap || apart && is_wordy(index) && is_wordy(next) && !row.has_any(&options.known_names)
    };
    let first = (0..rows.len() - 1).find(|&index| !is_title(index)).unwrap_or(rows.len() - 1);

    // Below the titles, and above the first full row of numbers, the header is the fullest row of words.
    let is_full = |row: &Record| kinds(row).iter().all(|kind| kind.is_number() || *kind == Cell::Missing);
    let above = first..(first..rows.len()).find(|&index| is_full(&rows[index])).unwrap_or(rows.len());
    let headers = above.filter(|&index| is_wordy(index) && kinds(&rows[index]).contains(&Cell::Word));
    let filled = |index: &usize| rows[*index].cells.iter().filter(|cell| !cell.is_empty()).count();
    // Unnamed columns of a data frame are saved as 0, 1, 2 and so on.
    let numbered = |row: &Record| {
        let names = row.cells.strip_prefix(&[String::new()]).unwrap_or(&row.cells);
        let fractions = rows[first..].iter().flat_map(|row| &row.cells).any(|cell| cell.contains('.'));
        row.cells.len() > 1 && fractions && names.iter().enumerate().all(|(index, name)| *name == index.to_string())
    };
    let header = match options.header {
        Some(false) => None,
        _ if has_numbers => headers.rev().max_by_key(filled).or(numbered(&rows[first]).then_some(first)),
        _ => (rows[first].has_any(&options.known_names) || is_wordy(first)).then_some(first),
    };
    let header = header.or((options.header == Some(true)).then_some(first));
    (header, header.map_or(first, |header| header + 1))
}

impl<'a> Csv<'a> {
    /// Finds the layout from the first few hundred rows.
    pub fn new(text: &'a str, options: &CsvOptions) -> Result<Self> {
        let (mut text, mut notes, mut skip) = (Cow::from(text), Vec::new(), options.skip_lines);
        if text.split('\r').skip(1).any(|rest| !rest.starts_with('\n')) {
            text = text.replace("\r\n", "\n").replace('\r', "\n").into();
        }
        let declared = match text.lines().next().map(|line| line.trim_matches('"').as_bytes()) {
            Some(&[b's', b'e', b'p', b'=', separator, ..]) => Some(separator),
            _ => None,
        };
        skip = skip.max(usize::from(declared.is_some()));
        let mut separator =
            options.separator.or(declared).map_or_else(|| find_separator(&text, skip, &mut notes), Ok)?;
        ensure!(separator.is_ascii() && !b"\"\r\n".contains(&separator), "that character cannot separate cells");
        if separator == b' ' {
            // NumPy writes a header as a comment.
            let retab = |line: &str| {
                line.trim_start_matches('#').split_ascii_whitespace().collect::<Vec<_>>().join("\t") + "\n"
            };
            (text, separator) = (text.lines().map(retab).collect(), b'\t');
        }

        let rows = sample(&text, separator, skip)?;
        ensure!(!rows.is_empty(), "the file holds no rows");
        let is_numeric = |column: usize| {
            let count = |test: fn(Cell) -> bool| rows.iter().filter(|row| test(Cell::of(row.cell(column)))).count();
            let ends_in_number = Cell::of(rows[rows.len() - 1].cell(column)).is_number();
            let (numbers, words) = (count(Cell::is_number), count(|cell| cell == Cell::Word));
            numbers > words || ends_in_number && words <= 3
        };
        let mut numeric: Vec<bool> = (0..usual_width(&rows)).map(is_numeric).collect();
        let (header, first) = find_start(&rows, &numeric, options);
        let top = &rows[header.unwrap_or(first)];
        if top.line > rows[0].line {
            notes.push(format!("what lies above line {} is taken for a title and left out", top.line));
        }
        let obvious = (0..numeric.len()).any(|column| numeric[column] && Cell::of(top.cell(column)) == Cell::Word);
        if header.is_some() && options.header.is_none() && !obvious && !top.has_any(&options.known_names) {
            let start = excerpt(top.cell(0));
            notes.push(format!(
                "line {} ({start}) is taken for the header; if it is data, use the no-header option",
                top.line
            ));
        }
        let Some(body) = rows.get(first) else {
            return Err(Error::malformed("there is a header but no rows below it").at_line(top.line));
        };
        let width = if header.is_some() { top.cells.len() } else { numeric.len() };
        numeric.resize(width, false);
        let blank = (0..width).map(|column| rows[first..].iter().all(|row| row.cell(column).is_empty())).collect();
        let (header, body) = (header.map(|_| top.cells.clone()), (body.offset, body.line));
        Ok(Self { text, separator, body, width, options: options.clone(), header, numeric, blank, notes })
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The names of the columns, if there is a header. Some may be empty.
    pub fn header(&self) -> Option<&[String]> {
        self.header.as_deref()
    }

    /// Whether a column's first rows are mostly numbers.
    pub fn is_numeric(&self, column: usize) -> bool {
        self.numeric[column]
    }

    /// Whether a column's first rows are all empty.
    pub fn is_blank(&self, column: usize) -> bool {
        self.blank[column]
    }

    /// Whether the last column is empty from top to bottom, as a separator at the end of each row makes it.
    pub fn ends_every_row_with_separator(&self) -> bool {
        let ends_empty =
            |line: &str| line.trim_end_matches([' ', '"']).bytes().last().is_none_or(|last| last == self.separator);
        self.text[self.body.0..].lines().all(ends_empty)
    }

    /// The guesses about the layout that a person should hear of.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The index of the column with this name, in any letter case, or else with this number, counted from 1.
    pub fn column(&self, name: &str) -> Result<usize> {
        let names = self.header().unwrap_or_default();
        for same in [|a: &str, b: &str| a == b, same_name] {
            match (0..names.len()).filter(|&column| same(&names[column], name)).collect::<Vec<_>>()[..] {
                [] => {}
                [column] => return Ok(column),
                _ => {
                    return Err(Error::malformed(format!("several columns are named {}; use a number", excerpt(name))));
                }
            }
        }
        let numbered = name.trim().parse::<usize>().ok().filter(|number| (1..=self.width).contains(number));
        numbered.map(|number| number - 1).ok_or_else(|| {
            let shown: Vec<String> = names.iter().take(20).map(|name| excerpt(name)).collect();
            let known = match self.header {
                Some(_) => format!("the columns are {}{}", shown.join(", "), if names.len() > 20 { " …" } else { "" }),
                None => format!("there is no header, so use a number from 1 to {}", self.width),
            };
            Error::malformed(format!("no column is named {}; {known}", excerpt(name)))
        })
    }

    /// "column 2", with its name if it has one.
    pub fn describe(&self, column: usize) -> String {
        let name = self.header().and_then(|names| names.get(column)).filter(|name| !name.is_empty());
        format!("column {}{}", column + 1, name.map(|name| format!(" ({})", excerpt(name))).unwrap_or_default())
    }
}
