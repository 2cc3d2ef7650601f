//! Weighted sums of vectors and of their squares.

use crate::{Matrix, ShapeError};
use serde::{Deserialize, Serialize};

/// The position of element (i, j) in a lower triangle that is stored row after row, as in full [`Moments`].
#[inline(always)]
pub fn packed(i: usize, j: usize) -> usize {
    i.max(j) * (i.max(j) + 1) / 2 + i.min(j)
}

/// The sums Σw, Σwx and either Σwx² (diagonal) or the lower triangle of Σwxxᵀ (full), in `f64`.
///
/// The sums are about zero, which lets them add and subtract exactly. Data whose mean dwarfs its
/// spread should be centred first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Moments {
    dim: usize,
    full: bool,
    values: Vec<f64>,
}

#[derive(Deserialize)]
struct Unchecked {
    dim: usize,
    full: bool,
    values: Vec<f64>,
}

impl TryFrom<Unchecked> for Moments {
    type Error = ShapeError;

    fn try_from(raw: Unchecked) -> Result<Self, ShapeError> {
        Self::from_values(raw.dim, raw.full, raw.values)
    }
}

impl Moments {
    /// Empty sums that keep only the squares.
    pub fn diagonal(dim: usize) -> Self {
        Self { dim, full: false, values: vec![0.0; Self::len_for(dim, false)] }
    }

    /// Empty sums that keep all products.
    pub fn full(dim: usize) -> Self {
        Self { dim, full: true, values: vec![0.0; Self::len_for(dim, true)] }
    }

    /// The length of [`values`](Self::values) for a given shape.
    pub fn len_for(dim: usize, full: bool) -> usize {
        let second = if full { dim.saturating_mul(dim.saturating_add(1)) / 2 } else { dim };
        second.saturating_add(dim).saturating_add(1)
    }

    /// Takes sums laid out as [`values`](Self::values) gives them.
    pub fn from_values(dim: usize, full: bool, values: Vec<f64>) -> Result<Self, ShapeError> {
        let cols = Self::len_for(dim, full);
        if values.len() == cols {
            Ok(Self { dim, full, values })
        } else {
            Err(ShapeError::Size { rows: 1, cols, values: values.len() })
        }
    }

    /// The length of the vectors.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// Whether products of different dimensions are kept.
    pub fn is_full(&self) -> bool {
        self.full
    }

    /// Σw, then Σwx, then the second-order sums.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// As [`values`](Self::values), for kernels and reductions that add to the sums directly.
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// Σw.
    pub fn count(&self) -> f64 {
        self.values[0]
    }

    /// Σwx.
    pub fn sum(&self) -> &[f64] {
        &self.values[1..=self.dim]
    }

    /// Σwx², or the lower triangle of Σwxxᵀ by rows.
    pub fn second(&self) -> &[f64] {
        &self.values[1 + self.dim..]
    }

    /// Adds one vector.
    ///
    /// # Panics
    /// If its length is not [`dim`](Self::dim).
    #[inline]
    pub fn add<T: Copy + Into<f64>>(&mut self, vector: &[T], weight: f64) {
        assert_eq!(vector.len(), self.dim);
        self.values[0] += weight;
        let (sum, mut second) = self.values[1..].split_at_mut(self.dim);
        if !self.full {
            for ((sum, square), &x) in sum.iter_mut().zip(second).zip(vector) {
                let weighted = weight * x.into();
                *sum += weighted;
                *square += weighted * x.into();
            }
            return;
        }
        for (i, (sum, &x)) in sum.iter_mut().zip(vector).enumerate() {
            let weighted = weight * x.into();
            *sum += weighted;
            let row;
            (row, second) = second.split_at_mut(i + 1);
            row.iter_mut().zip(vector).for_each(|(product, &y)| *product += weighted * y.into());
        }
    }

    /// Adds `scale` times `other`: 1 merges, −1 subtracts.
    ///
    /// # Panics
    /// If the shapes differ.
    #[inline]
    pub fn add_scaled(&mut self, other: &Self, scale: f64) {
        assert_eq!((self.dim, self.full), (other.dim, other.full));
        self.values.iter_mut().zip(&other.values).for_each(|(mine, theirs)| *mine += scale * theirs);
    }

    /// Adds the vectors that `other` has seen.
    #[inline]
    pub fn merge(&mut self, other: &Self) {
        self.add_scaled(other, 1.0);
    }

    fn per_count(&self) -> f64 {
        if self.count() > 0.0 { self.count().recip() } else { 0.0 }
    }

    /// The weighted mean; zeros if there is no weight.
    pub fn mean(&self) -> Vec<f64> {
        self.sum().iter().map(|sum| sum * self.per_count()).collect()
    }

    /// The maximum-likelihood variances, never negative.
    pub fn variance(&self) -> Vec<f64> {
        let square = |i: usize| self.second()[if self.full { packed(i, i) } else { i }];
        self.mean().iter().enumerate().map(|(i, mean)| (square(i) * self.per_count() - mean * mean).max(0.0)).collect()
    }

    /// The maximum-likelihood covariance; diagonal unless the sums are full.
    pub fn covariance(&self) -> Matrix<f64> {
        let mean = self.mean();
        let variance = self.variance();
        Matrix::from_fn(self.dim, self.dim, |row, col| {
            let i = row.max(col);
            let j = row.min(col);
            match (i == j, self.full) {
                (true, _) => variance[i],
                (false, true) => self.second()[packed(i, j)] * self.per_count() - mean[i] * mean[j],
                (false, false) => 0.0,
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn covariance_is_the_textbook_one_and_subtraction_undoes_merging() {
        let mut moments = Moments::full(2);
        moments.add(&[0.0, 4.0], 3.0);
        moments.add(&[4.0, 0.0], 1.0);
        assert_eq!(moments.mean(), [1.0, 3.0]);
        assert_eq!(moments.covariance().as_slice(), [3.0, -3.0, -3.0, 3.0]);
        let mut twice = moments.clone();
        twice.merge(&moments);
        twice.add_scaled(&moments, -1.0);
        assert_eq!(twice, moments);
    }
}
