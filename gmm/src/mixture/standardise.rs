//! Standardisation. Frames are centred and scaled in `f64` before the `f32` kernels see them, so that neither the
//! origin nor the unit of the data matters.

use crate::Frames;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Values that one task sums. It reads them a column at a time, so they must stay in the second-level cache.
const TASK_VALUES: usize = 32_768;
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
        let weights: Vec<_> = rows.map(|frame| frames.weight(frame) / max_weight).collect();
        let column = |d: usize| {
            let values = cells[d..].iter().step_by(dim).zip(&weights).filter(|&(x, &w)| w > 0.0 && !x.is_nan());
            let Some((&first, _)) = values.clone().next() else { return Self::default() };
            let mut weight = 0.0f64;
            let mut sum = 0.0f64;
            let mut square = 0.0f64;
            for (x, w) in values {
                weight += w;
                sum += w * (x - first);
                square += w * (x - first) * (x - first);
            }
            let shift = sum / weight;
            Self {
                weight: weight * max_weight,
                mean: first + shift,
                variance: (square / weight - shift * shift).max(0.0),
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
