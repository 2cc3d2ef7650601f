//! The row-by-row solver that semi-tied covariances and fMLLR share.
//!
//! Both maximise, over a square matrix A with rows aᵢ,
//!
//! > Q(A) = ln|det A| − ½ Σᵢ (aᵢ − mᵢ) Gᵢ (aᵢ − mᵢ)ᵀ,
//!
//! with mᵢ = 0 for semi-tied covariances. With the other rows fixed, det A is proportional to aᵢ·cᵢ, where cᵢ is
//! column i of A⁻¹, and the best row is mᵢ + α cᵢGᵢ⁻¹ with α² (cᵢGᵢ⁻¹cᵢᵀ) + α (cᵢ·mᵢ) = 1 (Gales 1998, 1999).
//! The root of smaller magnitude is the better one. A⁻¹ follows each new row by a rank-one update.
//!
//! Pairs of rows can turn together at almost no cost, which makes plain sweeps crawl. So each row steps past its
//! optimum (successive over-relaxation), provided that Q, known in closed form along the step, still rises.

use crate::products::dot;
use primitives::simd::{Simd, SimdBase, SimdFloat, dispatch, fearless::f64x8, level};
use primitives::{Matrix, linalg};

/// How far a row steps, as a multiple of the way to its optimum.
const OVER_RELAXATION: f64 = 1.3;
/// A longer step is taken if it keeps this share of the rise, so that every sweep makes real progress.
const MIN_RISE_SHARE: f64 = 0.1;
/// Vectors that are summed at once: ten AVX2 registers, and a whole row of 40 dimensions.
const STRIP: usize = 5;
/// Rows are padded with zeros to a multiple of this.
const WIDTH: usize = 8;

/// One row's part of Q.
pub(crate) struct RowTerm {
    /// Gᵢ⁻¹, padded.
    inverse: Matrix<f64>,
    /// mᵢ, padded.
    centre: Vec<f64>,
    /// (aᵢ − mᵢ) Gᵢ (aᵢ − mᵢ)ᵀ at the current row.
    penalty: f64,
}

fn padded(matrix: &Matrix<f64>) -> Matrix<f64> {
    let mut out = Matrix::zeros(matrix.rows(), matrix.cols().next_multiple_of(WIDTH));
    out.iter_rows_mut().zip(matrix.iter_rows()).for_each(|(out, row)| out[..row.len()].copy_from_slice(row));
    out
}

impl RowTerm {
    /// The term `linear·a − ½ a G aᵀ`, with `row` as the current a. `None` unless G is positive definite.
    pub fn new(g: &Matrix<f64>, linear: Option<&[f64]>, row: &[f64]) -> Option<Self> {
        let inverse = linalg::spd_inverse(g)?;
        let mut centre = vec![0.0; row.len().next_multiple_of(WIDTH)];
        if let Some(linear) = linear {
            centre.iter_mut().zip(inverse.iter_rows()).for_each(|(centre, row)| *centre = dot(row, linear));
        }
        let offset: Vec<f64> = row.iter().zip(&centre).map(|(row, centre)| row - centre).collect();
        Some(Self { inverse: padded(&inverse), centre, penalty: quadratic_form(g, &offset) })
    }

    /// Element (j, j) of G⁻¹.
    pub fn inverse_diagonal(&self, j: usize) -> f64 {
        self.inverse[(j, j)]
    }
}

/// x M xᵀ.
pub(crate) fn quadratic_form(matrix: &Matrix<f64>, x: &[f64]) -> f64 {
    matrix.iter_rows().zip(x).map(|(row, x_i)| x_i * dot(row, x)).sum()
}

/// `out = x M` for a padded M.
#[inline(always)]
fn row_times<S: Simd>(simd: S, x: &[f64], matrix: &Matrix<f64>, out: &mut [f64]) {
    #[inline(always)]
    fn strip<S: Simd, const N: usize>(simd: S, x: &[f64], matrix: &Matrix<f64>, start: usize, out: &mut [f64]) {
        let mut sums = [f64x8::splat(simd, 0.0); N];
        for (row, &x) in matrix.as_slice().chunks_exact(matrix.cols()).zip(x) {
            let row = &row[start..][..N * WIDTH];
            for v in 0..N {
                sums[v] = f64x8::from_slice(simd, &row[v * WIDTH..][..WIDTH]).mul_add(x, sums[v]);
            }
        }
        for v in 0..N {
            sums[v].store_slice(&mut out[start + v * WIDTH..][..WIDTH]);
        }
    }
    let wide = out.len() / (STRIP * WIDTH) * (STRIP * WIDTH);
    for start in (0..wide).step_by(STRIP * WIDTH) {
        strip::<S, STRIP>(simd, x, matrix, start, out);
    }
    for start in (wide..out.len()).step_by(WIDTH) {
        strip::<S, 1>(simd, x, matrix, start, out);
    }
}

/// What moving a row some way toward its optimum does.
struct Step {
    /// 1 reaches the optimum.
    share: f64,
    /// The factor by which the determinant grows.
    growth: f64,
    /// The row's new [`RowTerm::penalty`].
    penalty: f64,
    /// How much Q rises.
    rise: f64,
}

/// Updates each row once, and returns how much Q rose.
#[inline(always)]
fn sweep<S: Simd>(
    simd: S,
    terms: &mut [RowTerm],
    rows: &mut Matrix<f64>,
    inverse: &mut Matrix<f64>,
    relaxation: f64,
) -> f64 {
    let [mut column, mut step, mut change] = [(); 3].map(|()| vec![0.0; rows.cols()]);
    let mut gain = 0.0;
    for (i, (term, row)) in terms.iter_mut().zip(rows.iter_rows_mut()).enumerate() {
        column.iter_mut().zip(inverse.iter_rows()).for_each(|(value, row)| *value = row[i]);
        row_times(simd, &column, &term.inverse, &mut step);
        let square = dot(&column, &step);
        let linear = dot(&column, &term.centre);
        let root = (linear * linear + 4.0 * square).sqrt();
        let alpha = 2.0 / if linear < 0.0 { linear - root } else { linear + root };
        let along = |share: f64| {
            let stay = 1.0 - share;
            let go = share * alpha;
            let growth = stay + share / alpha;
            let penalty = stay * stay * term.penalty + 2.0 * stay * go * (1.0 - linear) + go * go * square;
            Step { share, growth, penalty, rise: growth.abs().ln() - 0.5 * (penalty - term.penalty) }
        };
        let best = along(1.0);
        let beyond = along(relaxation);
        let Step { share, growth, penalty, rise } =
            if beyond.rise > MIN_RISE_SHARE * best.rise { beyond } else { best };
        for ((step, row), centre) in step.iter_mut().zip(row).zip(&term.centre) {
            *step = share * (centre + alpha * *step - *row);
            *row += *step;
        }
        // Sherman and Morrison: A⁻¹ loses c (step A⁻¹) / growth.
        row_times(simd, &step, inverse, &mut change);
        let factor = -growth.recip();
        for (row, &value) in inverse.iter_rows_mut().zip(&column) {
            for (row, change) in row.as_chunks_mut().0.iter_mut().zip(change.as_chunks().0) {
                let change = f64x8::load_array_ref(simd, change);
                change.mul_add(value * factor, f64x8::load_array_ref(simd, row)).store_array(row);
            }
        }
        term.penalty = penalty;
        gain += rise;
    }
    gain
}

/// The result of [`solve`].
pub(crate) struct Solution {
    pub transform: Matrix<f64>,
    pub sweeps: usize,
}

/// Sweeps from `start` until a sweep raises Q by less than `tolerance`. `None` if the numbers break down.
pub(crate) fn solve(terms: &mut [RowTerm], start: &Matrix<f64>, max_sweeps: usize, tolerance: f64) -> Option<Solution> {
    let mut rows = padded(start);
    let mut inverse = padded(&linalg::inverse(start)?);
    let mut sweeps = 0;
    while sweeps < max_sweeps {
        // The first sweep mostly sets scales, which need no help, and the last should land rather than overshoot.
        let relaxation = if sweeps == 0 || sweeps + 1 == max_sweeps { 1.0 } else { OVER_RELAXATION };
        let gain = dispatch!(level(), simd => sweep(simd, terms, &mut rows, &mut inverse, relaxation));
        sweeps += 1;
        if !gain.is_finite() {
            return None;
        }
        if gain < tolerance {
            break;
        }
    }
    Some(Solution { transform: Matrix::from_fn(start.rows(), start.cols(), |i, j| rows[(i, j)]), sweeps })
}
