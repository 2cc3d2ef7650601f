//! The frames that a model scores, computed from static features a block at a time, when they are needed.

use frontend::{Cmvn, Expansion};
use primitives::blocks::{self, LANES, Lane};
use primitives::{Matrix, MatrixView};
use std::ops::Range;

/// Some of an utterance's frames: its static features, normalised, widened with their neighbours, and projected.
#[derive(Clone, Copy, Debug)]
pub struct Frames<'a> {
    statics: MatrixView<'a, f32>,
    first: usize,
    len: usize,
    cmvn: Option<&'a Cmvn>,
    expansion: Expansion,
    matrix: Option<MatrixView<'a, f32>>,
}

/// Room for the steps of computing one block.
#[derive(Default)]
struct Scratch {
    normalised: Vec<f32>,
    expanded: Vec<Lane>,
}

impl<'a> Frames<'a> {
    /// All the frames of `statics`.
    pub fn new(
        statics: MatrixView<'a, f32>,
        cmvn: &'a Cmvn,
        expansion: Expansion,
        matrix: Option<MatrixView<'a, f32>>,
    ) -> Self {
        Self { cmvn: Some(cmvn), expansion, matrix, ..Self::ready(statics) }
    }

    /// Frames that need no more work.
    pub fn ready(rows: MatrixView<'a, f32>) -> Self {
        Self { statics: rows, first: 0, len: rows.rows(), cmvn: None, expansion: Expansion::None, matrix: None }
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The values in a frame.
    pub fn dim(&self) -> usize {
        self.matrix.map_or(self.expanded_dim(), MatrixView::rows)
    }

    fn expanded_dim(&self) -> usize {
        self.expansion.output_dim(self.statics.cols())
    }

    /// The normalised static features that the frames are made from.
    pub fn statics(&self) -> Matrix<f32> {
        let mut statics = self.statics.slice_rows(self.first..self.first + self.len).to_matrix();
        if let Some(cmvn) = self.cmvn {
            cmvn.apply(statics.as_mut_slice());
        }
        statics
    }

    /// Some of the frames, which still see their neighbours.
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { first: self.first + range.start, len: range.len(), ..self }
    }

    /// The expansion of the sixteen frames from row `first`.
    fn expand(&self, first: usize, normalised: &mut Vec<f32>, block: &mut [Lane]) {
        let Some(cmvn) = self.cmvn else { return self.expansion.block(self.statics, first, block) };
        let (before, after) = self.expansion.context();
        let seen = first.saturating_sub(before)..self.statics.rows().min(first + LANES + after);
        self.statics.slice_rows(seen.clone()).as_slice().clone_into(normalised);
        cmvn.apply(normalised);
        let rows = MatrixView::new(seen.len(), self.statics.cols(), normalised).expect("whole rows were copied");
        self.expansion.block(rows, first - seen.start, block);
    }

    fn compute_block(&self, index: usize, scratch: &mut Scratch, block: &mut [Lane]) {
        let first = self.first + index * LANES;
        let Some(matrix) = self.matrix else { return self.expand(first, &mut scratch.normalised, block) };
        scratch.expanded.resize(self.expanded_dim(), Lane::default());
        self.expand(first, &mut scratch.normalised, &mut scratch.expanded);
        blocks::transform(matrix, &scratch.expanded, block);
    }

    /// All the frames as blocks. What lies past the last frame is finite, and otherwise arbitrary.
    pub fn to_blocks(self, out: &mut Vec<Lane>) {
        out.resize(self.len.div_ceil(LANES) * self.dim(), Lane::default());
        let mut scratch = Scratch::default();
        for (index, block) in out.chunks_exact_mut(self.dim()).enumerate() {
            self.compute_block(index, &mut scratch, block);
        }
    }

    /// Fills `rows`, which has room for exactly these frames.
    pub fn write_rows(self, rows: &mut [f32]) {
        let mut scratch = Scratch::default();
        let mut block = vec![Lane::default(); self.dim()];
        for (index, rows) in rows.chunks_mut(LANES * self.dim()).enumerate() {
            self.compute_block(index, &mut scratch, &mut block);
            blocks::unpack(&block, rows);
        }
    }

    /// A row for each frame.
    pub fn to_matrix(self) -> Matrix<f32> {
        let mut matrix = Matrix::zeros(self.len, self.dim());
        self.write_rows(matrix.as_mut_slice());
        matrix
    }
}
