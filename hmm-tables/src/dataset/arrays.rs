//! A dataset from a NumPy array or a Kaldi table.

use super::columns::{COUNTS, Unwanted, without_unwanted};
use super::kinds::split_by_kind;
use super::{Dataset, EmissionKind, Kept, ReadOptions};
use crate::counter::Trend;
use crate::delimited::Words;
use crate::error::{Result, fault};
use crate::notes::Setting;
use crate::npy;
use io_formats::table::{ReadSpecifier, TableReader};
use primitives::Matrix;
use rustc_hash::FxHashMap;

/// A column of numbers, taken as names.
fn as_words(numbers: &Matrix<f64>, column: usize) -> Words {
    let mut index = FxHashMap::default();
    let mut distinct = Vec::new();
    let mut codes = vec![Words::EMPTY; numbers.rows()];
    for (code, row) in codes.iter_mut().zip(numbers.iter_rows()).filter(|(_, row)| !row[column].is_nan()) {
        let value = row[column] + 0.0;
        // A small whole number has only its high bits set, and this hash mixes the low ones best.
        let key = value.to_bits().swap_bytes();
        *code = index.get(&key).copied().unwrap_or(distinct.len() as u32);
        if *code as usize == distinct.len() {
            index.insert(key, *code);
            distinct.push(value.to_string());
        }
    }
    Words { codes, distinct }
}

/// Those of `columns` that only count, within the sequences that `keys` name or else that have these `lengths`.
fn counters(numbers: &Matrix<f64>, columns: &[usize], keys: Option<&Words>, lengths: &[usize]) -> Vec<Unwanted> {
    let counts = |column: usize| {
        let values = numbers.iter_rows().map(|row| row[column]);
        let trend = match keys {
            Some(keys) => Trend::of(keys.codes.iter().map(|&code| keys.distinct.len().min(code as usize)).zip(values)),
            None => {
                let sequences =
                    lengths.iter().enumerate().flat_map(|(index, &length)| std::iter::repeat_n(index, length));
                Trend::of(sequences.zip(values))
            }
        };
        trend.counts()
    };
    let unwanted = |column: usize| Unwanted { column, name: format!("column {}", column + 1), reason: COUNTS };
    columns.iter().copied().filter(|&column| counts(column)).map(unwanted).collect()
}

fn from_numbers(numbers: Matrix<f64>, lengths: Vec<usize>, options: &ReadOptions) -> Result<Dataset> {
    let width = numbers.cols();
    let column = |name: &String| match name.trim().parse::<usize>() {
        Ok(number) if (1..=width).contains(&number) => Ok(number - 1),
        _ => Err(fault(format!("there is no column {name:?}; an array's columns are numbered from 1 to {width}"))),
    };
    let sequence = options.sequence.as_ref().map(column).transpose()?;
    if sequence.is_some() && lengths.len() > 1 {
        return Err(
            fault("it is divided into sequences already; name no column for that").settled_by(Setting::Sequence)
        );
    }
    let keys = sequence.map(|column| as_words(&numbers, column));
    let mut notes = Vec::new();
    let chosen: Vec<usize> = if options.named_columns().is_empty() {
        let all = (0..width).filter(|&column| Some(column) != sequence).collect();
        without_unwanted(all, options, |columns| counters(&numbers, columns, keys.as_ref(), &lengths), &mut notes)
    } else {
        options.named_columns().into_iter().map(column).collect::<Result<_>>()?
    };
    if chosen.is_empty() {
        return Err(fault("no column is left to model"));
    }
    let kinds = options.kinds_of(&chosen, column, |_| false)?;
    let keep = |column: usize| Kept { name: format!("x{}", column + 1), cells: as_words(&numbers, column) };
    let kept = options.keep.columns(width, column)?.into_iter().map(keep).collect();
    let (discrete, numeric) = split_by_kind(&chosen, &kinds);
    let words = discrete.iter().map(|&column| as_words(&numbers, column)).collect();
    let numbers = if numeric.iter().copied().eq(0..width) {
        numbers
    } else if numeric.is_empty() {
        Matrix::zeros(numbers.rows(), 0)
    } else {
        Matrix::from_fn(numbers.rows(), numeric.len(), |row, index| numbers[(row, numeric[index])])
    };
    let mut data = Dataset::of_columns(kinds, numbers, words, lengths);
    data.notes.extend(notes);
    data.kept = kept;
    match keys {
        Some(keys) => data.group(keys),
        None => Ok(data),
    }
}

fn matrix(width: usize, values: Vec<f64>) -> Result<Matrix<f64>> {
    if values.is_empty() {
        return Err(fault("it holds no frames"));
    }
    Matrix::new(values.len() / width, width, values).map_err(fault)
}

pub fn from_npy(bytes: &[u8], options: &ReadOptions) -> Result<Dataset> {
    let npy::Array { shape, values } = npy::parse(bytes)?;
    let (sequences, frames, width) = match shape[..] {
        [frames] => (1, frames, 1),
        [frames, width] => (1, frames, width),
        [sequences, frames, width] => (sequences, frames, width),
        _ => {
            let shapes = "(frames), (frames, columns) or (sequences, frames, columns)";
            return Err(fault(format!("the array has {} axes; its shape must be {shapes}", shape.len())));
        }
    };
    from_numbers(matrix(width, values)?, vec![frames; sequences], options)
}

/// Each entry is a sequence: a matrix, or for a discrete model a vector of integers.
pub fn from_kaldi(specifier: &ReadSpecifier, options: &ReadOptions) -> Result<Dataset> {
    let mut table = TableReader::open(specifier)?;
    let mut width = None;
    let mut values = Vec::new();
    let mut ids = Vec::new();
    let mut lengths = Vec::new();
    loop {
        let entry = if options.kind == Some(EmissionKind::Discrete) {
            let column = |symbols: Vec<i32>| Matrix::from_fn(symbols.len(), 1, |row, _| symbols[row].into());
            table.next_value()?.map(|(key, symbols)| (key, column(symbols)))
        } else {
            table.next_value::<Matrix<f64>>()?
        };
        let Some((key, frames)) = entry else { break };
        if frames.rows() > 0 && *width.get_or_insert(frames.cols()) != frames.cols() {
            return Err(fault(format!("its {} columns differ from those of the matrices before it", frames.cols()))
                .for_key(key));
        }
        ids.push(key.to_owned());
        lengths.push(frames.rows());
        values.extend_from_slice(frames.as_slice());
    }
    let data = from_numbers(matrix(width.unwrap_or(1), values)?, lengths, options)?;
    Ok(if options.sequence.is_some() { data } else { Dataset { ids, ..data } })
}
