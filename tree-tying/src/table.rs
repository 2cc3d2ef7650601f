//! A node's items summed by the value of each key: all that is needed to try any question.

use crate::ContextStats;
use crate::stats::add;
use primitives::simd::{dispatch, level};
use rayon::prelude::*;

/// Items that one task sums. Fixed, so that the sums do not depend on the number of threads.
const CHUNK: usize = 8192;
/// Items whose cache misses overlap, and how many lines of each: all of 40 diagonal dimensions.
const PREFETCH_ITEMS: usize = 8;
const PREFETCH_LINES: usize = 16;
const CACHE_LINE_SUMS: usize = 64 / size_of::<f64>();

/// The values of a key among some items, sorted, or `None` if one of them is unknown.
fn seen_values(stats: &ContextStats, items: impl Iterator<Item = usize>, key: usize) -> Option<Vec<u32>> {
    let mut bits = vec![0u64; 4];
    for item in items {
        let value = stats.key(item)[key];
        if value == ContextStats::UNKNOWN {
            return None;
        }
        if bits.len() <= value.index() / 64 {
            bits.resize(value.index() / 64 + 1, 0);
        }
        bits[value.index() / 64] |= 1 << (value.0 % 64);
    }
    let mut values = Vec::new();
    for_each_bit(&bits, |value| values.push(value as u32));
    Some(values)
}

/// Visits the positions of the ones.
#[inline(always)]
pub(crate) fn for_each_bit(words: &[u64], mut visit: impl FnMut(usize)) {
    for (index, word) in words.iter().enumerate() {
        let mut rest = *word;
        while rest != 0 {
            visit(64 * index + rest.trailing_zeros() as usize);
            rest &= rest - 1;
        }
    }
}

/// A key that takes several values at a node. Each value has a row of sums.
pub(crate) struct Column {
    /// A position in the context, or the width for the pdf-class.
    pub key: usize,
    pub values: Vec<u32>,
    pub first_row: usize,
    row_of: Vec<u32>,
}

/// The keys worth asking about. The pdf-class and the centre come first, so that they win ties.
fn columns(stats: &ContextStats, items: &[usize]) -> Vec<Column> {
    let width = stats.width();
    let centre = stats.centre();
    let mut columns = Vec::new();
    let mut first_row = 0;
    for key in [width, centre].into_iter().chain((0..width).filter(|&key| key != centre)) {
        let values = seen_values(stats, items.iter().copied(), key).unwrap_or_default();
        let [_, .., largest] = values[..] else { continue };
        let mut row_of = vec![0; largest as usize + 1];
        for (&value, row) in values.iter().zip(first_row as u32..) {
            row_of[value as usize] = row;
        }
        let rows = values.len();
        columns.push(Column { key, values, first_row, row_of });
        first_row += rows;
    }
    columns
}

/// A value from each of the first cache lines.
#[inline(always)]
fn cache_lines(sums: &[f64]) -> impl Iterator<Item = &f64> {
    sums.iter().step_by(CACHE_LINE_SUMS).take(PREFETCH_LINES)
}

/// Adds each item to its row in every column.
fn tabulate(stats: &ContextStats, items: &[usize], columns: &[Column], rows: &mut [f64]) {
    dispatch!(level(), _ => for batch in items.chunks(PREFETCH_ITEMS) {
        // Items lie far apart. Reading a value from each cache line first lets their misses overlap.
        let lines = batch.iter().flat_map(|&item| cache_lines(stats.sums(item)));
        std::hint::black_box(lines.fold(0, |all, sum| all | sum.to_bits()));
        for &item in batch {
            let key = stats.key(item);
            let sums = stats.sums(item);
            for column in columns {
                let row = column.row_of[key[column.key].index()] as usize;
                add(&mut rows[row * sums.len()..][..sums.len()], sums);
            }
        }
    });
}

#[derive(Default)]
pub(crate) struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<f64>,
}

impl Table {
    /// Sums `items`. If the tables of their parent and sibling are at hand, it subtracts those instead.
    pub fn new(stats: &ContextStats, items: &[usize], relatives: Option<Relatives<'_>>) -> Self {
        let columns = columns(stats, items);
        let stride = stats.stride();
        let size = columns.last().map_or(0, |last| (last.first_row + last.values.len()) * stride);
        let sum = |items: &[usize]| {
            let mut rows = vec![0.0; size];
            tabulate(stats, items, &columns, &mut rows);
            rows
        };
        let rows = relatives.and_then(|relatives| relatives.remainder(stats, &columns, size)).unwrap_or_else(|| {
            let mut parts = items.par_chunks(CHUNK).map(sum).collect::<Vec<_>>().into_iter();
            let mut rows = parts.next().unwrap_or_default();
            for part in parts {
                add(&mut rows, &part);
            }
            rows
        });
        Self { columns, rows }
    }

    fn column(&self, key: usize) -> Option<&Column> {
        self.columns.iter().find(|column| column.key == key)
    }

    /// The sums of the items whose key has a value, if there are any.
    fn row(&self, column: &Column, value: u32, stride: usize) -> Option<&[f64]> {
        Some(&self.rows[(column.first_row + column.values.binary_search(&value).ok()?) * stride..][..stride])
    }
}

/// What is known of a node's parent and sibling.
#[derive(Clone, Copy)]
pub(crate) struct Relatives<'a> {
    pub parent: &'a Table,
    pub sibling: &'a Table,
    pub sibling_total: &'a [f64],
    /// Any one of the sibling's items.
    pub sibling_item: usize,
}

impl Relatives<'_> {
    /// Parent minus sibling, or `None` if the parent lacks one of the columns.
    fn remainder(self, stats: &ContextStats, columns: &[Column], size: usize) -> Option<Vec<f64>> {
        let mut rows = Vec::with_capacity(size);
        let stride = stats.stride();
        for column in columns {
            let above = self.parent.column(column.key)?;
            let beside = self.sibling.column(column.key);
            for &value in &column.values {
                let whole = self.parent.row(above, value, stride)?;
                let part = match beside {
                    Some(beside) => self.sibling.row(beside, value, stride),
                    // The sibling has no column because all its items have one value.
                    None => (stats.key(self.sibling_item)[column.key].0 == value).then_some(self.sibling_total),
                };
                match part {
                    Some(part) => rows.extend(whole.iter().zip(part).map(|(whole, part)| whole - part)),
                    None => rows.extend_from_slice(whole),
                }
            }
        }
        Some(rows)
    }
}
