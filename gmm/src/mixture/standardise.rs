//! Standardisation. Frames are centred and scaled in `f64` before the `f32` kernels see them, so that neither the
//! origin nor the unit of the data matters.

use crate::Frames;
use primitives::simd::{dispatch, level};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Values that one task sums.
const TASK_VALUES: usize = 32_768;
/// Narrow rows are summed several at a time, so that this many sums fill the registers.
const MIN_SUMS: usize = 64;
/// However wide the rows, a task takes enough of them to outweigh merging its sums.
const MIN_TASK_ROWS: usize = 64;
/// A column of less variance counts as constant: its floored variance would not be a normal number.
const MIN_VARIANCE: f64 = 1e-280;

/// The weight, mean and variance of one column, leaving out NaNs. A constant column's variance is exactly zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ColumnMoments {
    pub(crate) weight: f64,
    pub(crate) mean: f64,
    pub(crate) variance: f64,
}

impl ColumnMoments {
    pub(crate) fn merge(&mut self, other: &Self) {
        if other.weight > 0.0 {
            self.weight += other.weight;
            let share = other.weight / self.weight;
            let gap = other.mean - self.mean;
            self.mean += share * gap;
            self.variance = (1.0 - share) * (self.variance + share * gap * gap) + share * other.variance;
        }
    }

    /// Of a few rows, summed about the first value that counts.
    fn of_rows(frames: Frames<'_>, rows: std::ops::Range<usize>, max_weight: f64) -> Vec<Self> {
        let dim = frames.dim();
        let cells = frames.cells(rows.clone());
        let first_that_counts = |d: usize| {
            let mut values = cells[d..].iter().step_by(dim).zip(rows.clone());
            values.find(|&(x, frame)| !x.is_nan() && frames.weight(frame) > 0.0).map_or(0.0, |(&x, _)| x)
        };
        let side_by_side = MIN_SUMS.div_ceil(dim);
        let origins = (0..dim).map(first_that_counts).collect::<Vec<_>>().repeat(side_by_side);
        let mut weights = vec![1.0; origins.len()];
        let [mut counts, mut sums, mut squares] = [(); 3].map(|()| vec![0.0; origins.len()]);
        dispatch!(level(), _ => for (cells, first) in cells.chunks(origins.len()).zip(rows.clone().step_by(side_by_side)) {
            if frames.has_weights() {
                for (weights, frame) in weights.chunks_exact_mut(dim).zip(first..rows.end) {
                    weights.fill(frames.weight(frame) / max_weight);
                }
            }
            let terms = cells.iter().zip(&origins).zip(&weights);
            for (((x, origin), &weight), ((count, sum), square)) in terms.zip(counts.iter_mut().zip(&mut sums).zip(&mut squares)) {
                let (weight, gap) = if x.is_nan() { (0.0, 0.0) } else { (weight, x - origin) };
                *count += weight;
                *sum += weight * gap;
                *square += weight * gap * gap;
            }
        });
        let column = |d: usize| {
            let [count, sum, square] = [&counts, &sums, &squares].map(|all| all[d..].iter().step_by(dim).sum::<f64>());
            if count == 0.0 {
                return Self::default();
            }
            let shift = sum / count;
            Self {
                weight: count * max_weight,
                mean: origins[d] + shift,
                variance: (square / count - shift * shift).max(0.0),
            }
        };
        (0..dim).map(column).collect()
    }

    pub(crate) fn of(frames: Frames<'_>) -> Vec<Self> {
        let rows = (TASK_VALUES / frames.dim().max(1)).max(MIN_TASK_ROWS);
        let max_weight = frames.max_weight();
        let parts = (0..frames.len().div_ceil(rows)).into_par_iter();
        let parts =
            parts.map(|part| Self::of_rows(frames, part * rows..frames.len().min((part + 1) * rows), max_weight));
        let mut columns = vec![Self::default(); frames.dim()];
        for part in parts.collect::<Vec<_>>() {
            for (column, part) in columns.iter_mut().zip(&part) {
                column.merge(part);
            }
        }
        columns
    }
}

/// The kernels see (x − origin) / unit.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Standardiser {
    pub(crate) origin: Vec<f64>,
    /// Each column's standard deviation. A constant column borrows that of the others, so that it scales with them.
    pub(crate) unit: Vec<f64>,
    pub(crate) constant: Vec<usize>,
}

impl Standardiser {
    pub(crate) fn new(columns: &[ColumnMoments]) -> Self {
        let varies = |column: &ColumnMoments| column.variance > MIN_VARIANCE;
        let varying: Vec<_> = columns.iter().filter(|column| varies(column)).map(|column| column.variance).collect();
        let usual = if varying.is_empty() { 1.0 } else { varying.iter().sum::<f64>() / varying.len() as f64 };
        Self {
            origin: columns.iter().map(|column| column.mean).collect(),
            unit: columns.iter().map(|column| (if varies(column) { column.variance } else { usual }).sqrt()).collect(),
            constant: (0..columns.len()).filter(|&d| columns[d].weight > 0.0 && !varies(&columns[d])).collect(),
        }
    }

    pub(crate) fn of(frames: Frames<'_>) -> Self {
        Self::new(&ColumnMoments::of(frames))
    }

    pub(crate) fn standardise(&self, d: usize, value: f64) -> f64 {
        (value - self.origin[d]) / self.unit[d]
    }

    /// What turns a log-density of some standardised columns into that of the columns themselves.
    pub(crate) fn log_jacobian(&self, columns: impl Iterator<Item = usize>) -> f64 {
        -columns.map(|d| self.unit[d].ln()).sum::<f64>()
    }
}
