//! Linear discriminant analysis.

use crate::TransformError;
use crate::covariances::{Conditioned, dot_rows};
use crate::error::{check_finite, check_shape};
use crate::labelled::check_labelled;
use crate::products::{Run, add_scaled};
use primitives::linalg::{self, Factor};
use primitives::simd::{dispatch, level};
use primitives::{Matrix, MatrixView, packed};
use serde::{Deserialize, Serialize};

/// Frames whose products are summed in `f32`: few enough to stay in the first-level cache.
const RUN: usize = 64;

/// The weight and sum of each class, and the products of all frames together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct LdaStats {
    classes: usize,
    dim: usize,
    values: Vec<f64>,
}

#[derive(Deserialize)]
struct Unchecked {
    classes: usize,
    dim: usize,
    values: Vec<f64>,
}

impl TryFrom<Unchecked> for LdaStats {
    type Error = TransformError;

    fn try_from(Unchecked { classes, dim, values }: Unchecked) -> Result<Self, TransformError> {
        check_shape("the number of sums", Self::len_for(classes, dim), values.len())?;
        check_finite(&values).map(|()| Self { classes, dim, values })
    }
}

/// All the discriminant directions, best first.
#[derive(Clone, Debug, PartialEq)]
pub struct Lda {
    /// A square matrix with a direction in each row, its largest element positive.
    pub transform: Matrix<f64>,
    /// The variance of the class means along each direction, where that within the classes is 1.
    pub separations: Vec<f64>,
    /// Whether the within-class covariance was singular, and was given a small variance where it had none.
    pub regularised: bool,
}

struct Labelled<'a> {
    frame: &'a [f32],
    class: usize,
    weight: f32,
}

impl LdaStats {
    /// Empty statistics for frames of `dim` values.
    pub fn new(classes: usize, dim: usize) -> Self {
        Self { classes, dim, values: vec![0.0; Self::len_for(classes, dim)] }
    }

    fn len_for(classes: usize, dim: usize) -> usize {
        let row = dim.saturating_add(1);
        classes.saturating_mul(row).saturating_add(dim.saturating_mul(row) / 2)
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.classes
    }

    /// Values in a frame.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// For each class Σw and Σwx, and then the lower triangle of Σwxxᵀ by rows.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// As [`values`](Self::values), for reductions.
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// Adds the frames that `other` has seen.
    ///
    /// # Panics
    /// If the shapes differ.
    pub fn merge(&mut self, other: &Self) {
        assert_eq!((self.classes, self.dim), (other.classes, other.dim));
        add_scaled(&mut self.values, &other.values, 1.0);
    }

    /// Adds frames, each with a class and a weight. Frames of weight 0 cost nothing. After an error nothing is added.
    pub fn add(&mut self, frames: MatrixView<'_, f32>, classes: &[u32], weights: &[f32]) -> Result<(), TransformError> {
        check_shape("the dimension of the frames", self.dim, frames.cols())?;
        check_shape("the number of class labels", frames.rows(), classes.len())?;
        check_shape("the number of weights", frames.rows(), weights.len())?;
        let mut used = Vec::with_capacity(frames.rows());
        for (index, (&class, &weight)) in classes.iter().zip(weights).enumerate() {
            if weight != 0.0 {
                check_labelled(index, class, weight, self.classes)?;
                used.push(Labelled { frame: frames.row(index), class: class as usize, weight });
            }
        }
        let mut run = Run::new(RUN.min(used.len()), self.dim);
        for frames in used.chunks(RUN) {
            dispatch!(level(), _ => self.add_run(frames, &mut run));
        }
        Ok(())
    }

    /// The products are taken about the run's first frame, so that a large mean does not cancel in `f32`.
    #[inline(always)]
    fn add_run(&mut self, frames: &[Labelled<'_>], run: &mut Run) {
        let dim = self.dim;
        let origin = frames[0].frame;
        let (by_class, products) = self.values.split_at_mut(self.classes * (dim + 1));
        let mut count = 0.0;
        let mut sum = vec![0.0; dim];
        for (t, &Labelled { frame, class, weight }) in frames.iter().enumerate() {
            let sums = &mut by_class[class * (dim + 1)..][..=dim];
            let root = weight.sqrt();
            let weight = f64::from(weight);
            sums[0] += weight;
            count += weight;
            for ((class_sum, sum), &x) in sums[1..].iter_mut().zip(&mut sum).zip(frame) {
                *class_sum += weight * f64::from(x);
                *sum += weight * f64::from(x);
            }
            for ((out, x), origin) in run.frame_mut(t).iter_mut().zip(frame).zip(origin) {
                *out = root * (x - origin);
            }
        }
        let mut first = [0.0; RUN];
        let mut second = [0.0; RUN];
        for i in (0..dim).step_by(2) {
            for ((frame, first), second) in run.frames().zip(&mut first).zip(&mut second) {
                *first = frame[i];
                *second = frame[i + 1];
            }
            let (upper, lower) = products[packed(i, 0)..packed(dim.min(i + 2), 0)].split_at_mut(i + 1);
            run.add_weighted(level(), [&first[..frames.len()], &second], [upper, lower]);
        }
        // Σwxxᵀ = Σw(x − o)(x − o)ᵀ + o hᵀ + h oᵀ, with h = Σwx − ½ o Σw.
        let origin: Vec<f64> = origin.iter().map(|&x| x.into()).collect();
        add_scaled(&mut sum, &origin, -0.5 * count);
        for i in 0..dim {
            for ((product, o), h) in products[packed(i, 0)..=packed(i, i)].iter_mut().zip(&origin).zip(&sum) {
                *product += origin[i] * h + sum[i] * o;
            }
        }
    }

    /// Finds the directions a that maximise aBaᵀ/aWaᵀ, where W is the covariance within the classes and B that of
    /// their means: the eigenvectors of B once W has been whitened. After the transform W is I and B is diagonal.
    pub fn analyse(&self) -> Result<Lda, TransformError> {
        check_finite(&self.values)?;
        let dim = self.dim;
        let (by_class, products) = self.values.split_at(self.classes * (dim + 1));
        let seen: Vec<&[f64]> = by_class.chunks_exact(dim + 1).filter(|sums| sums[0] > 0.0).collect();
        if seen.is_empty() || dim == 0 {
            return Err(TransformError::NoData);
        }
        let count: f64 = seen.iter().map(|sums| sums[0]).sum();
        let mut mean = vec![0.0; dim];
        for sums in seen.iter() {
            add_scaled(&mut mean, &sums[1..], count.recip());
        }
        let offset = |c: usize, d: usize| (seen[c][1 + d] / seen[c][0] - mean[d]) * (seen[c][0] / count).sqrt();
        let offsets = Matrix::from_fn(seen.len(), dim, offset);
        let mut between = Matrix::zeros(dim, dim);
        linalg::add_product_f64(
            between.as_mut_slice(),
            Factor::Transposed(offsets.view()),
            Factor::Plain(offsets.view()),
        );
        let within =
            Matrix::from_fn(dim, dim, |i, j| products[packed(i, j)] / count - mean[i] * mean[j] - between[(i, j)]);
        let mean_squares: Vec<f64> = (0..dim).map(|d| products[packed(d, d)] / count).collect();
        let Conditioned { whitener, ridge } = Conditioned::new(&within, &mean_squares)?;
        let whitened = dot_rows(linalg::product(&whitener, &between).view(), whitener.view());
        let (separations, axes) = linalg::symmetric_eigen(&whitened).ok_or(TransformError::NotFinite)?;
        let mut transform = linalg::product(&axes, &whitener);
        for row in transform.iter_rows_mut() {
            let sign = row.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).map_or(1.0, f64::signum);
            for value in row.iter_mut() {
                *value *= sign;
            }
        }
        let separations = separations.into_iter().map(|value| value.max(0.0)).collect();
        Ok(Lda { transform, separations, regularised: ridge.is_some() })
    }

    /// The best `out_dim` rows of [`analyse`](Self::analyse).
    pub fn estimate(&self, out_dim: usize) -> Result<Matrix<f64>, TransformError> {
        if !(1..=self.dim).contains(&out_dim) {
            return Err(TransformError::Option { name: "the output dimension", rule: "from 1 to that of the frames" });
        }
        Ok(self.analyse()?.transform.view().slice_rows(0..out_dim).to_matrix())
    }
}
