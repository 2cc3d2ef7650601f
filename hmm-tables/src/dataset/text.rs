//! A dataset from CSV or TSV.

use super::{Dataset, EmissionKind, ReadOptions, Values, only_column};
use crate::error::fault;
use io_formats::tables::{Csv, CsvOptions, Words, is_missing};
use io_formats::{Result, text};
use primitives::Matrix;

/// The columns that were asked for, if any were.
fn named_columns(csv: &Csv, options: &ReadOptions) -> Result<Option<Vec<usize>>> {
    if !options.columns.is_empty() {
        return options.columns.iter().map(|name| csv.column(name)).collect::<Result<_>>().map(Some);
    }
    if options.model_columns.is_empty() || csv.header().is_none() {
        return Ok(None);
    }
    let explain = |error| fault(format!("{error}. The model was fitted to that column; give --columns to use others"));
    options.model_columns.iter().map(|name| csv.column(name).map_err(explain)).collect::<Result<_>>().map(Some)
}

fn sequence_column(csv: &Csv, options: &ReadOptions, named: &[usize]) -> Result<Option<usize>> {
    if let Some(name) = &options.sequence {
        return csv.column(name).map(Some);
    }
    let usual = options.model_sequence.iter().map(String::as_str).chain(["sequence"]);
    let mut present =
        usual.filter(|_| csv.header().is_some() && csv.width() > 1).filter_map(|name| csv.column(name).ok());
    Ok(present.find(|column| !named.contains(column)))
}

/// Whether a column counts 0, 1, 2 … or the like, as an index or a time does.
fn is_counter(numbers: &Matrix<f64>, column: usize) -> bool {
    numbers.rows() >= 5
        && (1..numbers.rows().min(20)).all(|row| numbers[(row, column)] == numbers[(row - 1, column)] + 1.0)
}

/// The column with empty cells in place of some words.
fn without(mut words: Words, is_gap: impl Fn(&String) -> bool) -> Words {
    let (mut distinct, mut codes) = (Vec::new(), Vec::new());
    for word in words.distinct {
        if is_gap(&word) {
            codes.push(Words::EMPTY);
        } else {
            codes.push(distinct.len() as u32);
            distinct.push(word);
        }
    }
    words.codes.iter_mut().filter(|code| **code != Words::EMPTY).for_each(|code| *code = codes[*code as usize]);
    Words { distinct, codes: words.codes }
}

pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<Dataset> {
    let names = options.columns.iter().chain(&options.sequence).filter(|name| name.parse::<usize>().is_err());
    let known_names =
        names.chain(&options.model_columns).cloned().chain(["symbol".into(), "sequence".into()]).collect();
    let text = text::decode(bytes)?;
    let csv = Csv::new(&text, &CsvOptions { known_names, ..options.csv.clone() })?;
    let mut notes = csv.notes().to_vec();

    let named = named_columns(&csv, options)?;
    let sequence = sequence_column(&csv, options, named.as_deref().unwrap_or_default())?;
    if let (Some(name), None) = (&options.model_sequence, sequence) {
        notes.push(format!("there is no column {name:?} to tell sequences apart, so all rows are one sequence"));
    }
    let name = |column: usize| csv.header().map(|names| names[column].clone()).filter(|name| !name.is_empty());
    let mut chosen = named.clone().unwrap_or_default();
    for column in (0..csv.width()).filter(|&column| named.is_none() && Some(column) != sequence) {
        match (csv.header().is_some(), name(column).is_some(), csv.is_blank(column)) {
            (true, false, false) => notes.push(format!("{} has no name and is left out", csv.describe(column))),
            (true, false, true) => {}
            (false, _, true) if column + 1 == csv.width() && csv.ends_every_row_with_separator() => {}
            _ => chosen.push(column),
        }
    }
    if chosen.is_empty() {
        return Err(fault("no column is left to model; choose some with --columns"));
    }

    let has_words = chosen.len() == 1 && !csv.is_numeric(chosen[0]) && !csv.is_blank(chosen[0]);
    let discrete = options.kind.map_or(has_words, |kind| kind == EmissionKind::Discrete);
    let (numbers, mut words) = if discrete { (&[][..], vec![only_column(&chosen)?]) } else { (&chosen[..], vec![]) };
    words.extend(sequence);
    let mut read = csv.read(numbers, &words)?;
    if let (Some(line), None) = (read.skipped.first(), sequence) {
        let count = read.skipped.len();
        notes.push(format!(
            "empty rows are left out ({count}, from line {line}); --keep-empty-rows makes them missing frames"
        ));
    }
    let mut counters = (0..numbers.len()).filter(|&index| named.is_none() && is_counter(&read.numbers, index));
    if let Some(index) = counters.next() {
        notes.push(format!(
            "{} counts rows but is modelled too; --columns can leave it out",
            csv.describe(chosen[index])
        ));
    }

    let keys = sequence.and_then(|_| read.words.pop());
    let is_gap =
        |word: &String| csv.is_numeric(chosen[0]) && is_missing(word) && !options.csv.known_words.contains(word);
    let values =
        read.words.pop().map_or(Values::Numbers(read.numbers), |words| Values::Symbols(without(words, is_gap)));
    let findable = |column: usize| name(column).filter(|name| csv.column(name).is_ok());
    let data = Dataset {
        columns: chosen.iter().map(|&column| findable(column)).collect::<Option<_>>().unwrap_or_default(),
        sequence_column: sequence.and_then(findable),
        notes,
        ..Dataset::new(values, vec![read.lines.len()])
    };
    keys.into_iter().try_fold(Dataset { lines: read.lines, ..data }, Dataset::group)
}
