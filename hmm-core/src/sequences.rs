//! Observations, divided into sequences.

use crate::HmmError;
use crate::error::expect_size;
use primitives::{IntoRows, MatrixView, ShapeError, Widen};
use std::borrow::Cow;
use std::ops::Range;

/// Frames, one to a row, with the independent sequences lying end to end.
///
/// They may be given in any form of [`IntoRows`], and as `f32` to a model of `f64`. Frames that already lie row after
/// row, in the model's own type, are borrowed; others are copied once.
#[derive(Clone, Debug)]
pub struct Sequences<'a, T: Copy> {
    values: Cow<'a, [T]>,
    dim: usize,
    /// Where each sequence starts, and then where the last one ends.
    bounds: Vec<usize>,
    /// Why [`one`](Self::one), which cannot fail, has no frames.
    ragged: Option<ShapeError>,
}

impl<'a, T: Copy> Sequences<'a, T> {
    /// Divides `frames` into sequences of the given lengths, which may be 0.
    pub fn new(frames: impl IntoRows<'a, Value: Widen<T>>, lengths: &[usize]) -> Result<Self, HmmError> {
        let whole = Self::one(frames);
        let frames = whole.checked_frames()?.rows();
        let mut bounds = vec![0usize];
        for (index, &length) in lengths.iter().enumerate() {
            bounds.push(bounds[index].saturating_add(length));
        }
        expect_size("frames in all the sequences", bounds[lengths.len()], frames)?;
        Ok(Self { bounds, ..whole })
    }

    /// All of `frames` as one sequence. Rows of unequal length give an empty one, which every model refuses with an
    /// error that names the odd row.
    pub fn one(frames: impl IntoRows<'a, Value: Widen<T>>) -> Self {
        let frames = frames.into_rows();
        let ragged = frames.check().err();
        let rows = if ragged.is_some() { 0 } else { frames.rows() };
        Self { values: Widen::widen(frames.values(0..rows)), dim: frames.cols(), bounds: vec![0, rows], ragged }
    }

    /// One sequence whose frames are single values, such as symbols.
    pub fn of_values(values: &'a [impl Widen<T>]) -> Self {
        Self::one(MatrixView::column(values))
    }

    /// Copies sequences that lie apart, such as those of a `&Vec<Vec<Vec<f64>>>`.
    pub fn join<'b>(sequences: impl IntoIterator<Item: IntoRows<'b, Value: Widen<T>>>) -> Result<Self, HmmError> {
        let mut all = Self { values: Cow::Owned(Vec::new()), dim: 0, bounds: vec![0], ragged: None };
        for (sequence, frames) in sequences.into_iter().enumerate() {
            let frames = frames.into_rows();
            let start = all.bounds[sequence];
            if start == 0 {
                all.dim = frames.cols();
            }
            let odd_frame = |frame, found, expected| {
                let problem = format!("it has length {found}, where {expected} was expected");
                Err(HmmError::Frame { sequence, frame, problem })
            };
            if let Err(ShapeError::Ragged { row, expected, found }) = frames.check() {
                return odd_frame(row, found, expected);
            }
            if frames.rows() > 0 && frames.cols() != all.dim {
                return odd_frame(0, frames.cols(), all.dim);
            }
            all.values.to_mut().extend_from_slice(&Widen::widen(frames.values(0..frames.rows())));
            all.bounds.push(start + frames.rows());
        }
        Ok(all)
    }

    /// The frames of all sequences.
    pub fn frames(&self) -> MatrixView<'_, T> {
        MatrixView::new(self.bounds[self.len()], self.dim, &self.values).expect("the rows have one length")
    }

    /// As [`frames`](Self::frames), or the error of rows that differ in length.
    pub fn checked_frames(&self) -> Result<MatrixView<'_, T>, HmmError> {
        match &self.ragged {
            Some(error) => Err(error.clone().into()),
            None => Ok(self.frames()),
        }
    }

    /// The same sequences with each value converted.
    pub fn map<U: Copy>(&self, convert: impl FnMut(&T) -> U) -> Sequences<'static, U> {
        let values = self.values.iter().map(convert).collect();
        Sequences { values, dim: self.dim, bounds: self.bounds.clone(), ragged: self.ragged.clone() }
    }

    /// The length of each sequence.
    pub fn lengths(&self) -> Vec<usize> {
        self.bounds.windows(2).map(|pair| pair[1] - pair[0]).collect()
    }

    /// The number of sequences.
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// Whether there are no sequences.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rows of [`frames`](Self::frames) that make up a sequence.
    ///
    /// # Panics
    /// If there is no such sequence.
    pub fn range(&self, sequence: usize) -> Range<usize> {
        self.bounds[sequence]..self.bounds[sequence + 1]
    }

    /// The sequence that a row belongs to, and its place there.
    pub fn locate(&self, row: usize) -> (usize, usize) {
        let sequence = self.bounds.partition_point(|&bound| bound <= row) - 1;
        (sequence, row - self.bounds[sequence])
    }

    pub(crate) fn bounds(&self) -> &[usize] {
        &self.bounds
    }
}
