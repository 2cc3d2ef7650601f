//! Observations, divided into sequences.

use crate::HmmError;
use crate::error::expect_size;
use primitives::MatrixView;
use std::ops::Range;

/// Borrowed frames, one to a row, with the independent sequences lying end to end.
#[derive(Clone, Debug)]
pub struct Sequences<'a, T> {
    frames: MatrixView<'a, T>,
    /// Where each sequence starts, and then where the last one ends.
    bounds: Vec<usize>,
}

impl<'a, T> Sequences<'a, T> {
    /// Divides `frames` into sequences of the given lengths, which may be 0.
    pub fn new(frames: impl Into<MatrixView<'a, T>>, lengths: &[usize]) -> Result<Self, HmmError> {
        let (frames, mut bounds) = (frames.into(), vec![0usize]);
        for (index, &length) in lengths.iter().enumerate() {
            bounds.push(bounds[index].saturating_add(length));
        }
        expect_size("frames in all the sequences", bounds[lengths.len()], frames.rows())?;
        Ok(Self { frames, bounds })
    }

    /// All of `frames` as one sequence.
    pub fn one(frames: impl Into<MatrixView<'a, T>>) -> Self {
        let frames = frames.into();
        Self { frames, bounds: vec![0, frames.rows()] }
    }

    /// One sequence whose frames are single values, such as symbols.
    pub fn of_values(values: &'a [T]) -> Self {
        Self::one(MatrixView::new(values.len(), 1, values).expect("one column fits any length"))
    }

    /// The frames of all sequences.
    pub fn frames(&self) -> MatrixView<'a, T> {
        self.frames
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
