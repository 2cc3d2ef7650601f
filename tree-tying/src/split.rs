//! The best question for one node.
//!
//! One pass over the node's items sums them by the value of each key. A question's "yes" side is then a sum of a
//! few of those rows, and its "no" side is the total minus that.

use crate::error::check_id;
use crate::stats::add;
use crate::{ContextStats, Criterion, PhoneId, TreeError};
use primitives::simd::{Simd, SimdBase, dispatch, fearless::f64x8, level};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// Items that one task sums. Fixed, so that the sums do not depend on the number of threads.
const CHUNK: usize = 8192;
/// A gain below this many nats a frame is rounding error: the two sides are alike.
const NOISE: f64 = 1e-9;

/// The questions for one kind of key.
pub(crate) struct Questions {
    pub sets: Vec<Vec<u32>>,
    /// For each value, the questions that hold it.
    holding: Vec<Vec<u32>>,
}

impl Questions {
    fn new(mut sets: Vec<Vec<u32>>) -> Result<Self, TreeError> {
        let mut holding = Vec::<Vec<u32>>::new();
        for (question, set) in (0..).zip(&mut sets) {
            set.sort_unstable();
            for &value in &*set {
                check_id(value)?;
                holding.resize(holding.len().max(value as usize + 1), Vec::new());
                holding[value as usize].push(question);
            }
        }
        Ok(Self { sets, holding })
    }

    pub fn about_phones(questions: &[Vec<PhoneId>]) -> Result<Self, TreeError> {
        Self::new(questions.iter().map(|set| set.iter().map(|phone| phone.0).collect()).collect())
    }

    /// "Is it among the first k?" and "is it k?", for each k that has data.
    pub fn about_classes(stats: &ContextStats) -> Result<Self, TreeError> {
        let seen = seen_values(stats, 0..stats.len(), stats.width()).unwrap_or_default();
        let prefixes = seen.iter().map(|&class| (0..=class).collect());
        Self::new(prefixes.chain(seen.iter().map(|&class| vec![class])).collect())
    }
}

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
fn for_each_bit(words: &[u64], mut visit: impl FnMut(usize)) {
    for (index, word) in words.iter().enumerate() {
        let mut rest = *word;
        while rest != 0 {
            visit(64 * index + rest.trailing_zeros() as usize);
            rest &= rest - 1;
        }
    }
}

/// A question and what it gains.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Split {
    /// A position in the context, or the width for the pdf-class.
    pub key: usize,
    pub question: usize,
    pub gain: f64,
}

/// A key that takes several values at a node. Each value has a row of sums.
struct Column {
    key: usize,
    values: Vec<u32>,
    first_row: usize,
    row_of: Vec<u32>,
}

pub(crate) struct Splitter<'a> {
    pub stats: &'a ContextStats,
    pub criterion: &'a Criterion,
    pub phones: Questions,
    pub classes: Questions,
    pub min_gain: f64,
    pub min_occupancy: f64,
}

impl Splitter<'_> {
    pub fn questions(&self, key: usize) -> &Questions {
        if key == self.stats.width() { &self.classes } else { &self.phones }
    }

    /// The items that answer yes, and those that answer no.
    pub fn partition(&self, items: &[usize], split: Split) -> [Vec<usize>; 2] {
        let questions = self.questions(split.key);
        let mut is_in = vec![false; questions.holding.len()];
        questions.sets[split.question].iter().for_each(|&value| is_in[value as usize] = true);
        items.iter().partition(|&&item| is_in.get(self.stats.key(item)[split.key].index()) == Some(&true)).into()
    }

    /// The sums of some items, and their best allowed split if `may_split`.
    pub fn evaluate(&self, items: &[usize], may_split: bool) -> (Vec<f64>, Option<Split>) {
        let stride = self.stats.stride();
        let columns = if may_split { self.columns(items) } else { Vec::new() };
        let mut total = vec![0.0; stride];
        let Some(last) = columns.last() else {
            items.iter().for_each(|&item| add(&mut total, self.stats.sums(item)));
            return (total, None);
        };
        let tabulate = |items: &[usize]| {
            let mut rows = vec![0.0; (last.first_row + last.values.len()) * stride];
            dispatch!(level(), _ => self.tabulate(items, &columns, &mut rows));
            rows
        };
        let mut tables: Vec<_> = items.par_chunks(CHUNK).map(tabulate).collect();
        let mut rows = tables.remove(0);
        tables.iter().for_each(|table| add(&mut rows, table));
        let best = dispatch!(level(), simd => {
            rows[last.first_row * stride..].chunks_exact(stride).for_each(|row| add(&mut total, row));
            let mut best = None;
            for column in columns.iter().filter(|_| total[0] >= 2.0 * self.min_occupancy) {
                self.improve(simd, column, &rows[column.first_row * stride..], &total, &mut best);
            }
            best
        });
        (total, best)
    }

    /// The keys worth asking about. The pdf-class and the centre come first, so that they win ties.
    fn columns(&self, items: &[usize]) -> Vec<Column> {
        let (width, centre) = (self.stats.width(), self.stats.centre());
        let (mut columns, mut first_row) = (Vec::new(), 0);
        for key in [width, centre].into_iter().chain((0..width).filter(|&key| key != centre)) {
            let values = seen_values(self.stats, items.iter().copied(), key).unwrap_or_default();
            let [_, .., largest] = values[..] else { continue };
            let mut row_of = vec![0; largest as usize + 1];
            values.iter().zip(first_row as u32..).for_each(|(&value, row)| row_of[value as usize] = row);
            let rows = values.len();
            columns.push(Column { key, values, first_row, row_of });
            first_row += rows;
        }
        columns
    }

    #[inline(always)]
    fn tabulate(&self, items: &[usize], columns: &[Column], rows: &mut [f64]) {
        for &item in items {
            let (key, sums) = (self.stats.key(item), self.stats.sums(item));
            for column in columns {
                let row = column.row_of[key[column.key].index()] as usize;
                add(&mut rows[row * sums.len()..][..sums.len()], sums);
            }
        }
    }

    /// For each question, one side of the partition that it makes of `values`, as bits: the side with fewer
    /// values, or on a tie the one without the first. Equal partitions therefore get equal bits.
    #[inline(always)]
    fn sides(questions: &Questions, values: &[u32]) -> Vec<u64> {
        let words = values.len().div_ceil(64);
        let mut sides = vec![0u64; questions.sets.len() * words];
        for (slot, &value) in values.iter().enumerate() {
            for &question in questions.holding.get(value as usize).into_iter().flatten() {
                sides[question as usize * words + slot / 64] |= 1 << (slot % 64);
            }
        }
        for side in sides.chunks_exact_mut(words) {
            let size: usize = side.iter().map(|word| word.count_ones() as usize).sum();
            if 2 * size + (side[0] & 1) as usize > values.len() {
                side.iter_mut().for_each(|word| *word = !*word);
                side[words - 1] &= u64::MAX >> (64 * words - values.len());
            }
        }
        sides
    }

    /// Replaces `best` by any better question about one key. Of equal questions the first is kept.
    #[inline(always)]
    fn improve<S: Simd>(&self, simd: S, column: &Column, rows: &[f64], total: &[f64], best: &mut Option<Split>) {
        let (questions, stride) = (self.questions(column.key), total.len());
        let sides = Self::sides(questions, &column.values);
        let mut tried = FxHashSet::with_capacity_and_hasher(questions.sets.len(), FxBuildHasher);
        let unsplit = self.criterion.of_with(simd, total);
        let noise = NOISE * total[0];
        let (mut sums, mut members) = (vec![0.0; stride], Vec::with_capacity(column.values.len()));
        for (question, side) in sides.chunks_exact(column.values.len().div_ceil(64)).enumerate() {
            if side.iter().all(|&word| word == 0) || !tried.insert(side) {
                continue;
            }
            members.clear();
            for_each_bit(side, |slot| members.push(&rows[slot * stride..][..stride]));
            let count: f64 = members.iter().map(|row| row[0]).sum();
            if count.min(total[0] - count) < self.min_occupancy {
                continue;
            }
            sum_rows(simd, &members, &mut sums);
            let one_side = self.criterion.of_with(simd, &sums);
            sums.iter_mut().zip(total).for_each(|(sum, total)| *sum = total - *sum);
            let gain = one_side + self.criterion.of_with(simd, &sums) - unsplit;
            if gain >= self.min_gain && gain > best.map_or(0.0, |best| best.gain) + noise {
                *best = Some(Split { key: column.key, question, gain });
            }
        }
    }
}

/// `sum = Σ rows`, a strip at a time so that the partial sums stay in registers.
#[inline(always)]
fn sum_rows<S: Simd>(simd: S, rows: &[&[f64]], sum: &mut [f64]) {
    const STRIP: usize = 16;
    let Some(last) = sum.len().checked_sub(STRIP) else {
        sum.fill(0.0);
        return rows.iter().for_each(|row| add(sum, row));
    };
    // The last strip overlaps its neighbour rather than being short.
    for start in (0..sum.len()).step_by(STRIP).map(|start| start.min(last)) {
        let (mut low, mut high) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
        for row in rows {
            let strip = &row[start..start + STRIP];
            low += f64x8::from_slice(simd, &strip[..8]);
            high += f64x8::from_slice(simd, &strip[8..]);
        }
        low.store_slice(&mut sum[start..start + 8]);
        high.store_slice(&mut sum[start + 8..start + STRIP]);
    }
}
