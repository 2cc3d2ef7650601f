//! The data that a [`Mixture`](crate::Mixture) is given.

use crate::error::{GmmError, check_count, first_failure};
use primitives::simd::{dispatch, level};
use primitives::{IntoRows, Rows, Widen};
use std::borrow::Cow;
use std::ops::Range;

/// The largest value whose square, and sums of such, `f64` can hold.
pub(crate) const MAX_VALUE: f64 = 1e150;
/// Values that are taken at a time, so that frames in any layout need no more than a cache-sized copy.
const BATCH_VALUES: usize = 8192;

#[derive(Clone, Copy, Debug)]
enum Cells<'a> {
    Single(Rows<'a, f32>),
    Double(Rows<'a, f64>),
}

/// Borrowed rows of `f32` or `f64`, each a frame (a point, a sample), with optional weights.
///
/// Functions take `impl Into<Frames>`, so every form of [`IntoRows`] can be passed as it is: a `&Matrix`, a
/// `&Vec<Vec<f64>>`, a slice of arrays, or a matrix of faer's or ndarray's. None is copied whole.
#[derive(Clone, Copy, Debug)]
pub struct Frames<'a> {
    cells: Cells<'a>,
    weights: Option<&'a [f64]>,
}

/// `f32` or `f64`: what [`Frames`] hold.
pub trait Float: Copy {
    /// Frames of weight 1.
    fn frames(rows: Rows<'_, Self>) -> Frames<'_>;
}

impl Float for f32 {
    fn frames(rows: Rows<'_, Self>) -> Frames<'_> {
        Frames { cells: Cells::Single(rows), weights: None }
    }
}

impl Float for f64 {
    fn frames(rows: Rows<'_, Self>) -> Frames<'_> {
        Frames { cells: Cells::Double(rows), weights: None }
    }
}

impl<'a, R: IntoRows<'a, Value: Float>> From<R> for Frames<'a> {
    fn from(rows: R) -> Self {
        Float::frames(rows.into_rows())
    }
}

impl<'a> Frames<'a> {
    /// Frames that each count as often as their weight says, which need not be whole.
    pub fn weighted(frames: impl Into<Self>, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..frames.into() }
    }

    pub(crate) fn len(self) -> usize {
        match self.cells {
            Cells::Single(rows) => rows.rows(),
            Cells::Double(rows) => rows.rows(),
        }
    }

    pub(crate) fn dim(self) -> usize {
        match self.cells {
            Cells::Single(rows) => rows.cols(),
            Cells::Double(rows) => rows.cols(),
        }
    }

    pub(crate) fn has_weights(self) -> bool {
        self.weights.is_some()
    }

    #[inline]
    pub(crate) fn weight(self, frame: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[frame])
    }

    pub(crate) fn total_weight(self) -> f64 {
        self.weights.map_or(self.len() as f64, |weights| weights.iter().sum())
    }

    pub(crate) fn max_weight(self) -> f64 {
        self.weights.map_or(1.0, |weights| weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max))
    }

    /// Some rows, end to end, in `f64`.
    pub(crate) fn cells(self, rows: Range<usize>) -> Cow<'a, [f64]> {
        match self.cells {
            Cells::Single(all) => Widen::widen(all.values(rows)),
            Cells::Double(all) => all.values(rows),
        }
    }

    /// All the rows, a few at a time, with the index of the first.
    pub(crate) fn batches(self) -> impl Iterator<Item = (usize, Cow<'a, [f64]>)> {
        let rows = BATCH_VALUES.div_ceil(self.dim());
        (0..self.len()).step_by(rows).map(move |first| (first, self.cells(first..self.len().min(first + rows))))
    }

    pub(crate) fn check_weight(self) -> Result<(), GmmError> {
        if self.total_weight().is_normal() { Ok(()) } else { Err(GmmError::Empty("frames with any weight")) }
    }

    /// Checks the shape and the weights, and that every cell is a number of a usable size.
    pub(crate) fn check(self) -> Result<(), GmmError> {
        self.check_cells(|value| value.abs() <= MAX_VALUE)
    }

    /// As [`check`](Self::check), for a model of `dim` columns. An empty list has no columns to be wrong about.
    pub(crate) fn check_for(self, dim: usize) -> Result<(), GmmError> {
        self.check_rows()?;
        if self.len() == 0 {
            return self.check_weights();
        }
        check_count("columns", dim, self.dim())?;
        self.check()
    }

    /// As [`check`](Self::check), with NaN allowed for a missing cell.
    #[cfg(feature = "hmm")]
    pub(crate) fn check_with_missing(self) -> Result<(), GmmError> {
        self.check_cells(|value| value.is_nan() | (value.abs() <= MAX_VALUE))
    }

    fn check_rows(self) -> Result<(), GmmError> {
        match self.cells {
            Cells::Single(rows) => Ok(rows.check()?),
            Cells::Double(rows) => Ok(rows.check()?),
        }
    }

    fn check_weights(self) -> Result<(), GmmError> {
        let Some(weights) = self.weights else { return Ok(()) };
        check_count("frame weights", self.len(), weights.len())?;
        match first_failure(weights.iter().map(|weight| (0.0..=MAX_VALUE).contains(weight))) {
            Some(frame) => Err(GmmError::FrameWeight { frame, value: weights[frame] }),
            None => Ok(()),
        }
    }

    fn check_cells(self, is_usable: impl Fn(f64) -> bool) -> Result<(), GmmError> {
        self.check_rows()?;
        let dim = self.dim();
        if dim == 0 {
            return Err(GmmError::Empty(if self.len() == 0 { "frames" } else { "columns" }));
        }
        self.check_weights()?;
        for (first, cells) in self.batches() {
            if let Some(at) = dispatch!(level(), _ => first_failure(cells.iter().map(|&value| is_usable(value)))) {
                return Err(GmmError::Cell { frame: first + at / dim, column: at % dim, value: cells[at] });
            }
        }
        Ok(())
    }
}
