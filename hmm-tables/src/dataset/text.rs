//! A dataset from CSV or TSV.

use super::columns::{COUNTS, Unwanted, without_unwanted};
use super::kinds::split_by_kind;
use super::symbols::sorted_symbols;
use super::{Dataset, EmissionKind, Keep, Kept, ReadOptions};
use crate::counter::Trend;
use crate::delimited::{Csv, CsvOptions, Words, is_missing};
use crate::error::{Result, fault};
use crate::notes::{Note, Setting};

/// The names that `sample` gives its own columns, and so the ones that show a header above words.
const SYMBOL_COLUMN: &str = "symbol";
const SEQUENCE_COLUMN: &str = "sequence";

/// The columns that were asked for, if any were.
fn named_columns(csv: &Csv, options: &ReadOptions) -> Result<Option<Vec<usize>>> {
    if !options.named_columns().is_empty() {
        return options.named_columns().into_iter().map(|name| csv.column(name)).collect::<Result<_>>().map(Some);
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

/// The column that best says when a row was: the first of dates, or else the last counter, since row numbers come first.
fn time_column(csv: &Csv, modelled: &[usize], sequence: Option<usize>) -> Option<usize> {
    let is_other = |column: &usize| !modelled.contains(column) && Some(*column) != sequence;
    let others: Vec<usize> = (0..csv.width()).filter(is_other).collect();
    others
        .iter()
        .copied()
        .find(|&column| csv.is_date_or_time(column))
        .or_else(|| counters(csv, &others, sequence).pop())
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
    let asked_for =
        options.named_columns().into_iter().chain(&options.sequence).filter(|name| name.parse::<usize>().is_err());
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
    if options.columns.is_empty() && !options.kinds.is_empty() {
        for column in default_columns(&csv, sequence, options, &mut Vec::new()) {
            if !chosen.contains(&column) {
                notes.push(Note::leaving_out(csv.describe(column), "it is given no kind").settled_by(Setting::Columns));
            }
        }
    }
    if chosen.is_empty() {
        return Err(fault("no column is left to model; choose some").settled_by(Setting::Columns));
    }

    let has_words = |column| !csv.is_numeric(column) && !csv.is_blank(column);
    let asked_kinds = options.kinds_of(&chosen, |name| csv.column(name), has_words)?;
    // A choice between two words is a discrete column of two symbols.
    let is_choice = |index: usize| {
        asked_kinds[index] == EmissionKind::Bernoulli && has_words(chosen[index]) && options.model_dim.is_none()
    };
    let kind = |index| if is_choice(index) { EmissionKind::Discrete } else { asked_kinds[index] };
    let kinds: Vec<EmissionKind> = (0..chosen.len()).map(kind).collect();
    let (discrete, numeric) = split_by_kind(&chosen, &kinds);
    let mut copied = options.keep.columns(csv.width(), |name| csv.column(name))?;
    copied.retain(|&column| csv.name(column).is_some() || !csv.is_blank(column));
    let times = options.read_times.then(|| time_column(&csv, &chosen, sequence)).flatten();
    copied.extend(times);
    let mut read = csv.read_copying(&numeric, &[&discrete, sequence.as_slice()].concat(), &copied)?;
    let name = |column: usize| match csv.header() {
        Some(_) => csv.name(column).unwrap_or_default().to_owned(),
        None => format!("x{}", column + 1),
    };
    let cells = read.words.split_off(read.words.len() - copied.len());
    let mut kept: Vec<Kept> =
        copied.iter().zip(cells).map(|(&column, cells)| Kept { name: name(column), cells }).collect();
    notes.append(&mut read.notes);
    if let (Some(line), None) = (read.skipped.first(), sequence) {
        let count = read.skipped.len();
        let note = Note::leaving_out(format!("each empty row ({count}, from line {line})"), "it is taken for a spacer");
        notes.push(note.settled_by(Setting::KeepEmptyRows));
    }

    let keys = sequence.and_then(|_| read.words.pop());
    let plain = |(words, &column)| symbols(words, csv.is_numeric(column), &options.csv, &mut notes);
    let words: Vec<Words> = read.words.into_iter().zip(&discrete).map(plain).collect();
    let discrete_indices = (0..kinds.len()).filter(|&index| kinds[index] == EmissionKind::Discrete);
    for (index, words) in discrete_indices.zip(&words).filter(|&(index, _)| is_choice(index)) {
        let count = sorted_symbols(words.clone()).distinct.len();
        if count > 2 {
            let column = csv.describe(chosen[index]);
            return Err(fault(format!(
                "{column} has {count} different words, and a Bernoulli column two; make it discrete"
            )));
        }
    }
    let findable_name = |column: usize| csv.name(column).filter(|name| csv.column(name).is_ok()).map(str::to_owned);
    let mut data = Dataset::of_columns(kinds, read.numbers, words, vec![read.lines.len()]);
    data.columns = chosen.iter().map(|&column| findable_name(column)).collect::<Option<_>>().unwrap_or_default();
    data.sequence_column = sequence.and_then(findable_name);
    data.times = times.and_then(|_| kept.pop());
    data.kept = kept;
    data.keeps_rows = options.keep == Keep::All;
    data.lines = read.lines;
    data.notes.splice(0..0, notes);
    match keys {
        Some(keys) => data.group(keys),
        None => Ok(data),
    }
}
