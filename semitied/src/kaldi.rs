//! Conversions for the accumulators of Kaldi's `acc-lda` and `gmm-acc-mllt`, as [`io_formats::kaldi`] holds them.
//!
//! LDA statistics convert with `LdaStats::try_from(&accs)` and `LdaAccs::from(&stats)`. Transforms need no
//! conversion: Kaldi lays them out the same way, with any offset as the last column.

use crate::covariances::triangle;
use crate::error::{check_finite, check_shape};
use crate::stc::best_rows;
use crate::{LdaStats, TransformError};
use io_formats::kaldi::{LdaAccs, MlltAccs, Packed};
use primitives::{Matrix, packed};

/// A sweep that gains fewer nats a frame has reached the rounding of `f64`.
const CONVERGED: f64 = 1e-12;

/// Adds `sign` times Σ ssᵀ/n over the classes to the products. Kaldi stores the scatter within the classes,
/// which is the products without that.
fn add_class_means(stats: &mut LdaStats, sign: f64) {
    let classes = stats.classes();
    let dim = stats.dim();
    let (by_class, products) = stats.values_mut().split_at_mut(classes * (dim + 1));
    for sums in by_class.chunks_exact(dim + 1).filter(|sums| sums[0] > 0.0) {
        let scale = sign / sums[0];
        let sum = &sums[1..];
        for ((i, j), product) in triangle(0..dim).zip(&mut *products) {
            *product += scale * sum[i] * sum[j];
        }
    }
}

impl TryFrom<&LdaAccs> for LdaStats {
    type Error = TransformError;

    fn try_from(accs: &LdaAccs) -> Result<Self, TransformError> {
        check_shape("the number of class counts", accs.sums.rows(), accs.counts.len())?;
        check_shape("the size of the scatter", accs.sums.cols(), accs.within_scatter.size())?;
        let by_class = accs.counts.iter().zip(accs.sums.iter_rows()).flat_map(|(n, sum)| std::iter::once(n).chain(sum));
        let mut stats = Self::new(accs.sums.rows(), accs.sums.cols());
        let sums = stats.values_mut().iter_mut().zip(by_class.chain(accs.within_scatter.values()));
        for (sum, &value) in sums {
            *sum = value.into();
        }
        add_class_means(&mut stats, 1.0);
        check_finite(stats.values()).map(|()| stats)
    }
}

impl From<&LdaStats> for LdaAccs {
    fn from(stats: &LdaStats) -> Self {
        let mut within = stats.clone();
        let classes = stats.classes();
        let dim = stats.dim();
        add_class_means(&mut within, -1.0);
        let value = |index: usize| within.values()[index] as f32;
        Self {
            counts: (0..classes).map(|class| value(class * (dim + 1))).collect(),
            sums: Matrix::from_fn(classes, dim, |class, d| value(class * (dim + 1) + 1 + d)),
            within_scatter: Packed::from_fn(dim, |i, j| value(classes * (dim + 1) + packed(i, j))),
        }
    }
}

/// What `est-mllt` does: the best transform for the variances that the statistics were gathered with.
/// [`estimate_transform`](crate::estimate_transform) goes further, since it can re-estimate the variances too.
pub fn mllt_step(accs: &MlltAccs) -> Result<Matrix<f64>, TransformError> {
    let dim = accs.scatters.len();
    accs.scatters.iter().try_for_each(|scatter| check_shape("the size of every scatter", dim, scatter.size()))?;
    if dim == 0 || accs.count <= 0.0 {
        return Err(TransformError::NoData);
    }
    let g = Matrix::from_fn(dim, packed(dim, 0), |i, at| accs.scatters[i].values()[at] / accs.count);
    check_finite(g.as_slice())?;
    let singular = TransformError::Option { name: "every scatter", rule: "positive definite: gather more frames" };
    best_rows(&g, &Matrix::identity(dim), CONVERGED).ok_or(singular)
}
