//! Directions in which speakers' transforms mostly differ, so that seconds of speech go a long way.

use super::row::Row;
use primitives::linalg::{self, Factor, add_product_f32};
use primitives::{Matrix, MatrixView};

/// A coefficient mixes with those at most so far from it. A longer or shorter vocal tract warps the frequencies, and in
/// cepstra a mild warp is a banded matrix.
const BAND: usize = 2;
/// Frames mix with their neighbours a little less readily.
const TIME_SCALE: f64 = 0.7;
/// The precision of the prior on each step along a direction: a standard deviation of 3%.
const PRECISION: f64 = 1_000.0;

/// Matrices whose weighted sum, added to the identity, is a likely fMLLR transform. See
/// [`FmllrStats::estimate_along`](crate::FmllrStats::estimate_along).
#[derive(Clone, Debug)]
pub struct Directions {
    dim: usize,
    /// A row for each direction, with its matrix row by row.
    matrices: Matrix<f32>,
}

impl Directions {
    /// For frames that are a `projection` of spliced cepstra, `cepstra` to a frame. They need no training speakers: a voice
    /// or a microphone changes all the spliced frames alike, and a room or a pace mixes each with its neighbours.
    ///
    /// `None` unless the projection has full rank, and a column for each value of whole frames.
    pub fn of_spliced(projection: MatrixView<'_, f32>, cepstra: usize) -> Option<Self> {
        let (dim, frames) = (projection.rows(), projection.cols().checked_div(cepstra)?);
        if frames * cepstra != projection.cols() {
            return None;
        }
        // Each coefficient in the units in which the projection weighs them all alike.
        let mut squares = vec![f64::MIN_POSITIVE; cepstra];
        for (index, &value) in projection.as_slice().iter().enumerate() {
            squares[index % cepstra] += f64::from(value).powi(2);
        }
        let down =
            Matrix::from_fn(dim, frames * cepstra, |i, j| f64::from(projection[(i, j)]) / squares[j % cepstra].sqrt());
        let across = down.transposed();
        let up = linalg::product(&across, &linalg::spd_inverse(&linalg::product(&down, &across))?);

        let mut values = Vec::new();
        // What becomes of the projected frames if spliced value `from` is added to `to`, for each of some pairs.
        let mut add = |scale: f64, pairs: &[(usize, usize)]| {
            let cell = |i, j| pairs.iter().map(|&(to, from)| down[(i, to)] * up[(from, j)]).sum::<f64>();
            // Each keeps the volume. Wrong labels are fitted best by shrinking all the frames, which gives worse labels still.
            let growth = (0..dim).map(|i| cell(i, i)).sum::<f64>() / dim as f64;
            let even = |i, j| cell(i, j) - growth * f64::from(i == j);
            values.extend(Matrix::from_fn(dim, dim, |i, j| (scale * even(i, j)) as f32).into_vec());
        };
        for to in 0..cepstra {
            for from in to.saturating_sub(BAND)..cepstra.min(to + BAND + 1) {
                add(1.0, &(0..frames).map(|t| (t * cepstra + to, t * cepstra + from)).collect::<Vec<_>>());
            }
        }
        for (to, from) in (0..frames).flat_map(|to| (0..frames).map(move |from| (to, from))) {
            add(TIME_SCALE, &(0..cepstra).map(|c| (to * cepstra + c, from * cepstra + c)).collect::<Vec<_>>());
        }
        Some(Self { dim, matrices: Matrix::new(values.len().checked_div(dim * dim)?, dim * dim, values).ok()? })
    }

    /// The best such transform for so many `frames` with these `rows` of the objective. Steps are short, so one of
    /// Newton's from the identity is enough.
    pub(super) fn best(&self, rows: &[Row], frames: f64) -> Option<Matrix<f64>> {
        let (dim, count) = (self.dim, self.matrices.rows());
        if rows.len() != dim {
            return None;
        }
        let (mut curvature, mut slope) = (Matrix::zeros(count, count), Matrix::zeros(count, 1));
        for (i, row) in rows.iter().enumerate() {
            let own = Matrix::from_fn(count, dim, |b, j| self.matrices[(b, i * dim + j)]);
            // ln|det| bends by tr(B B'), and the rest by each row's scatter.
            let mut bent = Matrix::from_fn(count, dim, |b, j| self.matrices[(b, j * dim + i)]);
            let scatter = row.scatter.map(|value| value as f32);
            add_product_f32(bent.as_mut_slice(), Factor::Plain(own.view()), Factor::Plain(scatter.view()));
            add_product_f32(curvature.as_mut_slice(), Factor::Plain(bent.view()), Factor::Transposed(own.view()));
            let gradient =
                Matrix::from_fn(dim, 1, |j, _| (row.linear[j] - row.scatter[(i, j)] + f64::from(i == j)) as f32);
            add_product_f32(slope.as_mut_slice(), Factor::Plain(own.view()), Factor::Plain(gradient.view()));
        }
        let held =
            Matrix::from_fn(count, count, |a, b| f64::from(curvature[(a, b)]) + f64::from(a == b) * PRECISION / frames);
        let steps = linalg::product(&linalg::spd_inverse(&held)?, &slope.map(f64::from)).map(|step| step as f32);
        let mut transform = Matrix::<f32>::identity(dim);
        add_product_f32(
            transform.as_mut_slice(),
            Factor::Transposed(steps.view()),
            Factor::Plain(self.matrices.view()),
        );
        Some(transform.map(f64::from))
    }
}
