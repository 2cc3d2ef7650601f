//! A dataset from CSV or TSV.

use super::columns::{COUNTS, Unwanted, only_column, without_unwanted};
use super::{Dataset, EmissionKind, ReadOptions, Values};
use crate::counter::Trend;
use crate::delimited::{Csv, CsvOptions, Words, is_missing};
use crate::error::{Result, fault};
use crate::notes::{Note, Setting};

/// The names that `sample` gives its own columns, and so the ones that show a header above words.
const SYMBOL_COLUMN: &str = "symbol";
const SEQUENCE_COLUMN: &str = "sequence";

/// The columns that were asked for, if any were.
fn named_columns(csv: &Csv, options: &ReadOptions) -> Result<Option<Vec<usize>>> {
    if !options.columns.is_empty() {
        return options.columns.iter().map(|name| csv.column(name)).collect::<Result<_>>().map(Some);
    }
    if options.model_columns.is_empty() || csv.header().is_none() {
        return Ok(None);
    }
    let explain = |error| {
        fault(format!("{error}. The model was fitted to that column; choose the ones to use"))
            .settled_by(Setting::Columns)
    };
    options.model_columns.iter().map(|name| csv.column(name).map_err(explain)).collect::<Result<_>>().map(Some)
}

fn sequence_column(csv: &Csv, options: &ReadOptions, named: &[usize]) -> Result<Option<usize>> {
    if let Some(name) = &options.sequence {
        return csv.column(name).map(Some);
    }
    if csv.header().is_none() || csv.width() == 1 {
        return Ok(None);
    }
    let usual_names = options.model_sequence.iter().map(String::as_str).chain([SEQUENCE_COLUMN]);
    let mut present = usual_names.filter_map(|name| csv.column(name).ok());
    Ok(present.find(|column| !named.contains(column)))
}

/// Those of `columns` that only count. The first rows pick the suspects, and all rows judge them.
fn counters(csv: &Csv, columns: &[usize], sequence: Option<usize>) -> Vec<usize> {
    let suspects: Vec<usize> = columns.iter().copied().filter(|&column| csv.may_count(column, sequence)).collect();
    if suspects.is_empty() {
        return suspects;
    }
    // What cannot be read here is no counter, and will be explained if it cannot be read as data either.
    let Ok(read) = csv.read(&suspects, sequence.as_slice()) else { return Vec::new() };
    let keys = read.words.first();
    let sequence_of = |row: usize| keys.map_or(0, |keys| keys.distinct.len().min(keys.codes[row] as usize));
    let counts = |index: usize| {
        Trend::of(read.numbers.iter_rows().enumerate().map(|(row, values)| (sequence_of(row), values[index]))).counts()
    };
    (0..suspects.len()).filter(|&index| counts(index)).map(|index| suspects[index]).collect()
}

/// The columns to model when none are named: all that measure something.
fn default_columns(csv: &Csv, sequence: Option<usize>, options: &ReadOptions, notes: &mut Vec<Note>) -> Vec<usize> {
    let mut columns = Vec::new();
    for column in (0..csv.width()).filter(|&column| Some(column) != sequence) {
        if csv.header().is_some() && csv.name(column).is_none() {
            if !csv.is_blank(column) {
                notes.push(Note::leaving_out(csv.describe(column), "it has no name").settled_by(Setting::Columns));
            }
            continue;
        }
        let is_after_last = csv.header().is_none() && column + 1 == csv.width() && csv.is_blank(column);
        if !(is_after_last && csv.ends_every_row_with_separator()) {
            columns.push(column);
        }
    }
    let find_unwanted = |columns: &[usize]| {
        let unwanted = |column, reason| Unwanted { column, name: csv.describe(column), reason };
        let dates = columns.iter().filter(|&&column| csv.is_date_or_time(column));
        let dates = dates.map(|&column| unwanted(column, "it holds dates or times"));
        dates.chain(counters(csv, columns, sequence).into_iter().map(|column| unwanted(column, COUNTS))).collect()
    };
    without_unwanted(columns, options, find_unwanted, notes)
}

/// Among numbers that are taken for symbols, NA and NaN are missing. Among words they may be words.
fn symbols(words: Words, are_numbers: bool, options: &CsvOptions, notes: &mut Vec<Note>) -> Words {
    let looks_missing = |word: &str| is_missing(word) && !options.known_words.iter().any(|known| known == word);
    if are_numbers {
        return words.recoded(|word, code| (!looks_missing(word)).then_some(code));
    }
    if let Some(word) = words.distinct.iter().find(|word| looks_missing(word)) {
        notes.push(Note::new(format!("{word:?} counts as a symbol; if it means a missing one, leave its cells empty")));
    }
    words
}

pub fn read(text: &str, options: &ReadOptions) -> Result<Dataset> {
    let asked_for = options.columns.iter().chain(&options.sequence).filter(|name| name.parse::<usize>().is_err());
    let mut csv_options = options.csv.clone();
    csv_options.known_names.extend(asked_for.chain(&options.model_columns).cloned());
    csv_options.known_names.extend([SYMBOL_COLUMN.into(), SEQUENCE_COLUMN.into()]);
    let csv = Csv::new(text, &csv_options)?;
    let mut notes = csv.notes().to_vec();

    let named = named_columns(&csv, options)?;
    let sequence = sequence_column(&csv, options, named.as_deref().unwrap_or_default())?;
    if let (Some(name), None) = (&options.model_sequence, sequence) {
        let text = format!("there is no column {name:?} to tell sequences apart, so all rows are one sequence");
        notes.push(Note::new(text).settled_by(Setting::Sequence));
    }
    let chosen = named.unwrap_or_else(|| default_columns(&csv, sequence, options, &mut notes));
    if chosen.is_empty() {
        return Err(fault("no column is left to model; choose some").settled_by(Setting::Columns));
    }

    let is_column_of_words = chosen.len() == 1 && !csv.is_numeric(chosen[0]) && !csv.is_blank(chosen[0]);
    let is_discrete = options.kind.map_or(is_column_of_words, |kind| kind == EmissionKind::Discrete);
    let symbol_column = if is_discrete { Some(only_column(&chosen)?) } else { None };
    let number_columns = if is_discrete { &[] } else { &chosen[..] };
    let word_columns: Vec<usize> = symbol_column.into_iter().chain(sequence).collect();
    let mut read = csv.read(number_columns, &word_columns)?;
    notes.append(&mut read.notes);
    if let (Some(line), None) = (read.skipped.first(), sequence) {
        let count = read.skipped.len();
        let note = Note::leaving_out(format!("each empty row ({count}, from line {line})"), "it is taken for a spacer");
        notes.push(note.settled_by(Setting::KeepEmptyRows));
    }

    let mut words = read.words.into_iter();
    let values = match symbol_column.and_then(|_| words.next()) {
        Some(words) => Values::Symbols(symbols(words, csv.is_numeric(chosen[0]), &options.csv, &mut notes)),
        None => Values::Numbers(read.numbers),
    };
    let findable_name = |column: usize| csv.name(column).filter(|name| csv.column(name).is_ok()).map(str::to_owned);
    let mut data = Dataset::new(values, vec![read.lines.len()]);
    data.columns = chosen.iter().map(|&column| findable_name(column)).collect::<Option<_>>().unwrap_or_default();
    data.sequence_column = sequence.and_then(findable_name);
    data.lines = read.lines;
    data.notes = notes;
    match words.next() {
        Some(keys) => data.group(keys),
        None => Ok(data),
    }
}
