//! The data that a [`Mixture`](crate::Mixture) is given.

use crate::error::{GmmError, check_count, first_failure};
use primitives::{Matrix, MatrixView};
use std::borrow::Cow;
use std::ops::Range;

/// The largest value whose square, and sums of such, `f64` can hold.
pub(crate) const LARGEST: f64 = 1e150;

#[derive(Clone, Copy, Debug)]
enum Cells<'a> {
    Single(MatrixView<'a, f32>),
    Double(MatrixView<'a, f64>),
}

/// Borrowed rows of `f32` or `f64`, each a frame (a point, a sample), with optional weights.
///
/// Functions take `impl Into<Frames>`, so a `&Matrix`, a [`MatrixView`] of any flat slice, and a slice or `Vec`
/// of arrays can be passed as they are.
#[derive(Clone, Copy, Debug)]
pub struct Frames<'a> {
    cells: Cells<'a>,
    weights: Option<&'a [f64]>,
}

macro_rules! frames_from {
    ($float:ty, $variant:ident) => {
        impl<'a> From<MatrixView<'a, $float>> for Frames<'a> {
            fn from(rows: MatrixView<'a, $float>) -> Self {
                Self { cells: Cells::$variant(rows), weights: None }
            }
        }

        impl<'a> From<&'a Matrix<$float>> for Frames<'a> {
            fn from(rows: &'a Matrix<$float>) -> Self {
                rows.view().into()
            }
        }

        impl<'a, const DIM: usize> From<&'a [[$float; DIM]]> for Frames<'a> {
            fn from(rows: &'a [[$float; DIM]]) -> Self {
                MatrixView::new(rows.len(), DIM, rows.as_flattened()).expect("arrays are all one length").into()
            }
        }

        impl<'a, const DIM: usize, const ROWS: usize> From<&'a [[$float; DIM]; ROWS]> for Frames<'a> {
            fn from(rows: &'a [[$float; DIM]; ROWS]) -> Self {
                rows.as_slice().into()
            }
        }

        impl<'a, const DIM: usize> From<&'a Vec<[$float; DIM]>> for Frames<'a> {
            fn from(rows: &'a Vec<[$float; DIM]>) -> Self {
                rows.as_slice().into()
            }
        }
    };
}

frames_from!(f32, Single);
frames_from!(f64, Double);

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

    pub(crate) fn weight(self, frame: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[frame])
    }

    pub(crate) fn total_weight(self) -> f64 {
        self.weights.map_or(self.len() as f64, |weights| weights.iter().sum())
    }

    pub(crate) fn heaviest(self) -> f64 {
        self.weights.map_or(1.0, |weights| weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max))
    }

    /// Some rows, end to end, in `f64`.
    pub(crate) fn cells(self, rows: Range<usize>) -> Cow<'a, [f64]> {
        match self.cells {
            Cells::Single(all) => all.slice_rows(rows).map(f64::from).into_vec().into(),
            Cells::Double(all) => all.slice_rows(rows).as_slice().into(),
        }
    }

    pub(crate) fn check_weight(self) -> Result<(), GmmError> {
        if self.total_weight().is_normal() { Ok(()) } else { Err(GmmError::Empty("frames with any weight")) }
    }

    /// Checks the weights, and that every cell is a number of a usable size.
    pub(crate) fn check(self) -> Result<(), GmmError> {
        if self.dim() == 0 {
            return Err(GmmError::Empty("columns"));
        }
        if let Some(weights) = self.weights {
            check_count("frame weights", self.len(), weights.len())?;
            if let Some(frame) = first_failure(weights.iter().map(|weight| (0.0..=LARGEST).contains(weight))) {
                return Err(GmmError::FrameWeight { frame, value: weights[frame] });
            }
        }
        let failure = match self.cells {
            Cells::Single(rows) => first_failure(rows.as_slice().iter().map(|value| value.is_finite())),
            Cells::Double(rows) => first_failure(rows.as_slice().iter().map(|value| value.abs() <= LARGEST)),
        };
        failure.map_or(Ok(()), |at| {
            let (frame, column) = (at / self.dim(), at % self.dim());
            Err(GmmError::Cell { frame, column, value: self.cells(frame..frame + 1)[column] })
        })
    }
}
