//! Finding the table in a text: its separator, its header, and what lies above and below it.

use super::cell::{Cell, is_date_or_time, is_digits, may_group_thousands};
use super::margins::{self, Evidence, Top, Units};
use super::options::CsvOptions;
use super::sample::{SampleRow, same_name, sample, usual_width};
use super::separator::{self, BLANKS};
use crate::counter::Trend;
use crate::error::{Result, fault};
use crate::notes::{Note, Setting};
use io_formats::excerpt;
use std::borrow::Cow;
use std::collections::HashMap;

/// In a short table, this many words above a column's numbers may be a title, a name and a unit.
const MAX_WORDS_ABOVE_NUMBERS: usize = 3;
/// The most names of columns that a message lists.
const MAX_NAMES_SHOWN: usize = 20;

/// A CSV or TSV text whose layout has been found.
///
/// Cells are separated by tabs, semicolons, commas, bars or, among numbers and quoted words, blanks. A header is a row
/// of words above columns of numbers, a row that leaves the corner above the rows' labels empty or out, or, if all
/// columns hold words, a first row whose words do not come again. Titles, a row of units and rows of totals are left
/// out. Whatever was a guess is told in [`notes`](Self::notes).
#[derive(Debug)]
pub struct Csv<'a> {
    text: Cow<'a, str>,
    /// Where the rows of totals start, or else the text ends.
    end: usize,
    pub(super) separator: u8,
    pub(super) options: CsvOptions,
    header: Option<Vec<String>>,
    /// The first rows of data: at least one.
    sample: Vec<SampleRow>,
    /// For each column.
    numeric: Vec<bool>,
    notes: Vec<Note>,
}

fn with_line_feeds(text: &str) -> Cow<'_, str> {
    let has_lone_return = text.split('\r').skip(1).any(|rest| !rest.starts_with('\n'));
    if has_lone_return { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

/// The separator of a first line such as `sep=;`, which Excel obeys.
fn declared_separator(text: &str) -> Option<u8> {
    text.lines().next()?.trim_matches('"').strip_prefix("sep=")?.bytes().next()
}

fn is_mostly_numbers(rows: &[SampleRow], column: usize) -> bool {
    let numbers = rows.iter().filter(|row| row.kind(column).is_number()).count();
    let words = rows.iter().filter(|row| row.kind(column) == Cell::Word).count();
    let ends_in_number = rows.last().is_some_and(|row| row.kind(column).is_number());
    numbers > words || ends_in_number && words <= MAX_WORDS_ABOVE_NUMBERS
}

/// Says what was taken for a title, and for the header if that is in doubt.
fn notes_on_top(evidence: &Evidence<'_>, top: &Top) -> Vec<Note> {
    let Evidence { rows, options, .. } = evidence;
    let index = top.header.unwrap_or(top.body);
    let line = rows[index].line;
    let mut notes = Vec::new();
    if index > 0 {
        let note = Note::leaving_out(format!("what lies above line {line}"), "it is taken for a title");
        notes.push(note.settled_by(Setting::SkipLines));
    }
    let is_plain_header = options.header.is_some()
        || rows[index].has_any(&options.known_names)
        || evidence.has_word_above_numbers(index)
        || evidence.is_corner_above_row_numbers(index);
    if top.lacks_corner {
        notes.push(Note::new(format!("line {line} is one cell short, so it names the columns from the second on")));
    } else if top.header.is_some() && !is_plain_header {
        let start = excerpt(rows[index].filled().next().map_or("", |(_, cell)| cell));
        let note = Note::new(format!("line {line} ({start}) is taken for the header; if it is data, say so"));
        notes.push(note.settled_by(Setting::Header));
    }
    notes
}

/// Removes the first of the rows below a header if it gives units.
fn take_units(body: &mut Vec<SampleRow>, options: &CsvOptions) -> Option<Note> {
    let (row, below) = body.split_first()?;
    let (_, word) = row.filled().next()?;
    let place = format!("line {} ({})", row.line, excerpt(word));
    match margins::judge_units(row, below, options) {
        Units::No => None,
        Units::Perhaps => {
            Some(Note::new(format!("{place} is unlike the rest, but is taken for data; if it gives units, remove it")))
        }
        Units::Yes => {
            body.remove(0);
            Some(Note::leaving_out(place, "it is taken for a row of units"))
        }
    }
}

impl<'a> Csv<'a> {
    /// Finds the layout from the first few hundred rows, and the last.
    pub fn new(text: &'a str, options: &CsvOptions) -> Result<Self> {
        let mut text = with_line_feeds(text);
        let mut notes = Vec::new();
        let declared = declared_separator(&text);
        let skip = options.skip_lines.max(usize::from(declared.is_some()));
        let mut separator = match options.separator.or(declared) {
            Some(separator) => separator,
            None => separator::find(&text, skip, &mut notes)?,
        };
        if !separator.is_ascii() || b"\"\r\n".contains(&separator) {
            return Err(fault("that character cannot separate cells").settled_by(Setting::Separator));
        }
        if separator == BLANKS {
            text = separator::blanks_to_tabs(&text).into();
            separator = b'\t';
        }

        let mut rows = sample(&text, separator, skip)?;
        if rows.is_empty() {
            return Err(fault("the file holds no rows"));
        }
        let end = margins::end_of_data(&text, separator, &rows, options)?;
        rows.retain(|row| row.offset < end);

        let mut numeric: Vec<bool> = (0..usual_width(&rows)).map(|column| is_mostly_numbers(&rows, column)).collect();
        let evidence = Evidence { rows: &rows, numeric: &numeric, options };
        let top = evidence.top();
        notes.extend(notes_on_top(&evidence, &top));
        let mut body = rows.split_off(top.body);
        let mut header = None;
        if let Some(row) = top.header.map(|index| &rows[index]) {
            if body.is_empty() {
                return Err(fault("there is a header but no rows below it").at_line(row.line));
            }
            let corner = top.lacks_corner.then(String::new);
            let names: Vec<String> = corner.into_iter().chain(row.cells.iter().cloned()).collect();
            numeric.resize(names.len(), false);
            header = Some(names);
            notes.extend(take_units(&mut body, options));
        }
        if end < text.len() {
            let line = text[..end].lines().count();
            notes.push(Note::leaving_out(format!("what follows line {line}"), "it is taken for totals"));
        }
        Ok(Self { text, end, separator, options: options.clone(), header, sample: body, numeric, notes })
    }

    /// The text of the rows of data.
    pub(super) fn body(&self) -> &str {
        &self.text[self.sample[0].offset..self.end]
    }

    /// The line that the data starts on.
    pub(super) fn first_line(&self) -> usize {
        self.sample[0].line
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.numeric.len()
    }

    /// The names of the columns, if there is a header. Some may be empty.
    pub fn header(&self) -> Option<&[String]> {
        self.header.as_deref()
    }

    /// The name that the header gives a column, if it gives one.
    pub fn name(&self, column: usize) -> Option<&str> {
        self.header()?.get(column).map(String::as_str).filter(|name| !name.is_empty())
    }

    /// Whether a column's first rows are mostly numbers.
    pub fn is_numeric(&self, column: usize) -> bool {
        self.numeric[column]
    }

    /// Whether a column's first rows are all empty.
    pub fn is_blank(&self, column: usize) -> bool {
        self.sample.iter().all(|row| row.cell(column).is_empty())
    }

    /// Whether a column's first rows are all dates or times of day.
    pub(crate) fn is_date_or_time(&self, column: usize) -> bool {
        let mut cells = self.sample.iter().map(|row| row.cell(column)).filter(|cell| !cell.is_empty());
        !self.is_blank(column) && cells.all(is_date_or_time)
    }

    /// Whether a column's first rows, in the sequences that another column names, could be a counter's.
    pub(crate) fn may_count(&self, column: usize, sequence: Option<usize>) -> bool {
        let mut sequences = HashMap::new();
        let values = self.sample.iter().map(|row| {
            let next = sequences.len();
            let index = *sequences.entry(sequence.map(|sequence| row.cell(sequence))).or_insert(next);
            (index, row.kind(column).value())
        });
        self.is_numeric(column) && Trend::of(values).may_count()
    }

    /// Whether a column's first rows have words, and all of them in quotes. A bare `NA` is then no word.
    pub(super) fn quotes_its_words(&self, column: usize) -> bool {
        let mut words = self.sample.iter().filter(|row| row.kind(column) == Cell::Word).peekable();
        words.peek().is_some() && words.all(|row| row.is_quoted(column))
    }

    /// Where semicolons part the cells, a point often groups thousands. Refuses a column whose first rows show that it
    /// does, and gives a note if they leave it open.
    pub(super) fn check_points(&self, column: usize) -> Result<Option<Note>> {
        let pointed = || self.sample.iter().filter(|row| row.cell(column).contains('.'));
        if self.separator != b';' || !pointed().all(|row| may_group_thousands(row.cell(column), '.')) {
            return Ok(None);
        }
        // A writer that keeps a fraction's last zero would not write a whole number without any.
        let has_whole_number = self.sample.iter().any(|row| is_digits(row.cell(column)));
        if let Some(row) = pointed().find(|row| has_whole_number && row.cell(column).ends_with('0')) {
            let found = format!("{} holds {}", self.describe(column), excerpt(row.cell(column)));
            let message =
                format!("{found}, whose point seems to group thousands; save the table without thousands separators");
            return Err(fault(message).at_line(row.line));
        }
        Ok(pointed().next().map(|row| {
            let number = excerpt(row.cell(column));
            Note::new(format!("the point of {number} is taken for a decimal point; if it groups thousands, remove it"))
        }))
    }

    /// Whether the last column is empty from top to bottom, as a separator at the end of each row makes it.
    pub fn ends_every_row_with_separator(&self) -> bool {
        let ends_empty =
            |line: &str| line.trim_end_matches([' ', '"']).bytes().last().is_none_or(|last| last == self.separator);
        self.body().lines().all(ends_empty)
    }

    /// The guesses about the layout that a person should hear of.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The index of the column with this name, in any letter case, or else with this number, counted from 1.
    pub fn column(&self, name: &str) -> Result<usize> {
        let names = self.header().unwrap_or_default();
        for same in [|a: &str, b: &str| a == b, same_name] {
            let found: Vec<usize> = (0..names.len()).filter(|&column| same(&names[column], name)).collect();
            match found[..] {
                [] => {}
                [column] => return Ok(column),
                _ => return Err(fault(format!("several columns are named {}; use a number", excerpt(name)))),
            }
        }
        if let Some(number) = name.trim().parse::<usize>().ok().filter(|number| (1..=self.width()).contains(number)) {
            return Ok(number - 1);
        }
        let shown: Vec<String> = names.iter().take(MAX_NAMES_SHOWN).map(|name| excerpt(name)).collect();
        let more = if shown.len() < names.len() { " …" } else { "" };
        let known = match self.header {
            Some(_) => format!("the columns are {}{more}", shown.join(", ")),
            None => format!("there is no header, so use a number from 1 to {}", self.width()),
        };
        Err(fault(format!("no column is named {}; {known}", excerpt(name))))
    }

    /// "column 2", with its name if it has one.
    pub fn describe(&self, column: usize) -> String {
        match self.name(column) {
            Some(name) => format!("column {} ({})", column + 1, excerpt(name)),
            None => format!("column {}", column + 1),
        }
    }
}
