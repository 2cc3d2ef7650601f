//! The best question for one node.
//!
//! A question's "yes" side is a sum of a few rows of the node's [`Table`], and its "no" side is the total minus that.

use crate::error::check_id;
use crate::stats::add;
use crate::table::{Column, Relatives, Table, for_each_bit};
use crate::{ContextStats, Criterion, PhoneId, TreeError};
use primitives::simd::{Simd, SimdBase, dispatch, fearless::f64x8, level};
use rustc_hash::{FxBuildHasher, FxHashSet};

/// A gain below this many nats a frame is rounding error: the two sides are alike.
const MIN_GAIN_PER_FRAME: f64 = 1e-9;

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

    /// "Is it k or less?", for each k but the last.
    pub fn about_classes(pdf_classes: u32) -> Result<Self, TreeError> {
        Self::new((1..pdf_classes).map(|count| (0..count).collect()).collect())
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

/// An evaluated node, which may or may not end up in the tree.
pub(crate) struct Candidate {
    /// This and the table are given up when the children are made.
    items: Vec<usize>,
    /// Empty unless it is much smaller than the items, which also bounds the memory of all tables together.
    table: Table,
    pub sums: Vec<f64>,
    pub split: Option<Split>,
    /// Where the "yes" child is, once evaluated. The "no" child follows it.
    pub children: Option<usize>,
}

impl Candidate {
    pub fn adopt(&mut self, children: usize) {
        self.items = Vec::new();
        self.table = Table::default();
        self.children = Some(children);
    }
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

    /// Evaluates a leaf of the tree before it has grown.
    pub fn stem(&self, items: Vec<usize>, may_split: bool) -> Candidate {
        let table = if may_split { Table::new(self.stats, &items, None) } else { Table::default() };
        let sums = self.total(&items, &table);
        self.evaluate(items, table, sums)
    }

    /// Evaluates the "yes" and "no" children of a node. Only the smaller need be summed from its items.
    pub fn children(&self, parent: &Candidate, split: Split) -> [Candidate; 2] {
        let questions = self.questions(split.key);
        let mut is_in = vec![false; questions.holding.len()];
        for &value in questions.sets[split.question].iter() {
            is_in[value as usize] = true;
        }
        let is_yes = |item: &usize| is_in.get(self.stats.key(*item)[split.key].index()) == Some(&true);
        let (yes, no): (Vec<usize>, Vec<usize>) = parent.items.iter().copied().partition(is_yes);
        let yes_is_small = yes.len() < no.len();
        let (small, large) = if yes_is_small { (yes, no) } else { (no, yes) };
        let small_table = Table::new(self.stats, &small, None);
        let small_sums = self.total(&small, &small_table);
        let relatives = Relatives {
            parent: &parent.table,
            sibling: &small_table,
            sibling_total: &small_sums,
            sibling_item: small[0],
        };
        let large_table = Table::new(self.stats, &large, Some(relatives));
        let large_sums = self.total(&large, &large_table);
        let (small, large) = rayon::join(
            || self.evaluate(small, small_table, small_sums),
            || self.evaluate(large, large_table, large_sums),
        );
        if yes_is_small { [small, large] } else { [large, small] }
    }

    fn total(&self, items: &[usize], table: &Table) -> Vec<f64> {
        let mut total = vec![0.0; self.stats.stride()];
        let stride = self.stats.stride();
        match table.columns.iter().min_by_key(|column| column.values.len()) {
            Some(column) => {
                let rows = table.rows.chunks_exact(stride).skip(column.first_row).take(column.values.len());
                for row in rows {
                    add(&mut total, row);
                }
            }
            None => items.iter().for_each(|&item| add(&mut total, self.stats.sums(item))),
        }
        total
    }

    fn evaluate(&self, items: Vec<usize>, table: Table, sums: Vec<f64>) -> Candidate {
        let mut split = None;
        for column in table.columns.iter().filter(|_| sums[0] >= 2.0 * self.min_occupancy) {
            let rows = &table.rows[column.first_row * sums.len()..];
            dispatch!(level(), simd => self.improve(simd, column, rows, &sums, &mut split));
        }
        let is_worth_keeping = split.is_some() && 2 * table.rows.len() <= items.len() * sums.len();
        Candidate { items, table: if is_worth_keeping { table } else { Table::default() }, sums, split, children: None }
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
                for word in side.iter_mut() {
                    *word = !*word;
                }
                side[words - 1] &= u64::MAX >> (64 * words - values.len());
            }
        }
        sides
    }

    /// Replaces `best` by any better question about one key. Of equal questions the first is kept.
    #[inline(always)]
    fn improve<S: Simd>(&self, simd: S, column: &Column, rows: &[f64], total: &[f64], best: &mut Option<Split>) {
        let questions = self.questions(column.key);
        let stride = total.len();
        let sides = Self::sides(questions, &column.values);
        let mut tried = FxHashSet::with_capacity_and_hasher(questions.sets.len(), FxBuildHasher);
        let unsplit = self.criterion.of_with(simd, total);
        let noise = MIN_GAIN_PER_FRAME * total[0];
        let mut sums = vec![0.0; stride];
        let mut members = Vec::with_capacity(column.values.len());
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
            for (sum, total) in sums.iter_mut().zip(total) {
                *sum = total - *sum;
            }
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
        let mut low = f64x8::splat(simd, 0.0);
        let mut high = f64x8::splat(simd, 0.0);
        for row in rows {
            let strip = &row[start..start + STRIP];
            low += f64x8::from_slice(simd, &strip[..8]);
            high += f64x8::from_slice(simd, &strip[8..]);
        }
        low.store_slice(&mut sum[start..start + 8]);
        high.store_slice(&mut sum[start + 8..start + STRIP]);
    }
}
