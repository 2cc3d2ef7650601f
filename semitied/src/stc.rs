//! One semi-tied transform for a set of components.

use crate::TransformError;
use crate::covariances::{PackedCovariances, check_components, dot_rows, unpack, variance_probes};
use crate::error::{check_amount, check_finite, check_shape};
use crate::products::{add_scaled, dot};
use crate::rows::{RowTerm, solve};
use primitives::linalg::{self, Factor};
use primitives::{Matrix, Moments, NonExhaustive};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Components in one task. Fixed, so that the sums do not depend on the number of threads.
const CHUNK: usize = 256;
/// The most sweeps over the rows between two updates of the variances.
const MAX_SWEEPS: usize = 200;
/// The sweeps stop at this share of the tolerance, so that their own error does not end the iteration early.
const ROW_TOLERANCE_SHARE: f64 = 0.1;
/// Inverting fewer Gᵢ is not worth waking a thread for.
const ROWS_PER_TASK: usize = 8;
/// The share of the last step that is added to the next.
const MOMENTUM: f64 = 0.7;
/// The largest block. Its solver holds this number cubed of values: 1 GiB.
const MAX_BLOCK: usize = 512;
/// The least floor. Without one, a component with fewer frames than dimensions makes the objective unbounded.
const MIN_FLOOR: f64 = 1e-9;

/// How [`estimate_transform`] works.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StcOptions {
    /// The sizes of the blocks of a block-diagonal transform, such as `[13, 13, 13]`. Default: none, a full matrix.
    pub blocks: Vec<usize>,
    /// This share of the pooled covariance is added to every component's. Default 0.001.
    pub variance_floor: f64,
    /// Each component's covariance is pulled toward the pooled one by this many frames' worth. Default 0.
    pub prior_frames: f64,
    /// The most updates of the rows and then the variances. Default 100.
    pub max_iterations: usize,
    /// Stop when an iteration gains fewer nats a frame. Default 0.001.
    pub tolerance: f64,
    /// Where there are classes, those with fewer frames are pooled into one, which keeps the identity if it still has
    /// too few. A transform has D² values, and speech wants about 50 D frames for them. Default 0.
    pub min_class_frames: f64,
    #[doc(hidden)]
    #[serde(skip)]
    pub non_exhaustive: NonExhaustive,
}

impl Default for StcOptions {
    fn default() -> Self {
        Self {
            blocks: Vec::new(),
            variance_floor: 1e-3,
            prior_frames: 0.0,
            max_iterations: 100,
            tolerance: 1e-3,
            min_class_frames: 0.0,
            non_exhaustive: NonExhaustive::default(),
        }
    }
}

impl StcOptions {
    /// Checks the options, and gives the dimensions of each block.
    pub(crate) fn ranges(&self, dim: usize) -> Result<Vec<Range<usize>>, TransformError> {
        check_amount("variance_floor", self.variance_floor)?;
        check_amount("prior_frames", self.prior_frames)?;
        check_amount("tolerance", self.tolerance)?;
        check_amount("min_class_frames", self.min_class_frames)?;
        let sizes = if self.blocks.is_empty() { &[dim][..] } else { &self.blocks };
        check_shape("the sum of the block sizes", dim, sizes.iter().fold(0, |sum, &size| size.saturating_add(sum)))?;
        if sizes.iter().any(|&size| size > MAX_BLOCK) {
            return Err(TransformError::Option {
                name: "a block",
                rule: "at most 512 dimensions: give smaller `blocks`",
            });
        }
        let mut ranges = Vec::new();
        let mut start = 0;
        for &size in sizes.iter().filter(|&&size| size > 0) {
            ranges.push(start..start + size);
            start += size;
        }
        Ok(ranges)
    }

    pub(crate) fn covariances(
        &self,
        components: &[&Moments],
        range: Range<usize>,
    ) -> Result<PackedCovariances, TransformError> {
        PackedCovariances::new(components, range, self.variance_floor.max(MIN_FLOOR), self.prior_frames)
    }
}

/// A semi-tied transform and what it achieves.
#[derive(Clone, Debug, PartialEq)]
pub struct Stc {
    /// A, with rows scaled so that the pooled within-component variance of Ax is 1.
    pub transform: Matrix<f64>,
    /// ln|det A|, which belongs in the log-likelihood of every frame.
    pub log_det: f64,
    /// Nats a frame gained over the starting transform with its best variances.
    pub gain: f64,
    /// The log-likelihood a frame at the start and after each iteration. It never falls.
    pub history: Vec<f64>,
    /// Whether it stopped on the tolerance rather than on the cap.
    pub converged: bool,
    /// Whether the data had a constant or collinear dimension, which was given a small variance.
    pub regularised: bool,
}

impl Stc {
    /// One line of rounded figures.
    pub fn summary(&self) -> String {
        format!(
            "dimension {}, gain per frame {:.3}, {}{}",
            self.transform.rows(),
            self.gain,
            if self.converged { "converged" } else { "stopped at the iteration limit" },
            if self.regularised { ", singular data regularised" } else { "" },
        )
    }
}

/// A transform with its objective and the packed Gᵢ/β that its best variances give.
struct Iterate {
    transform: Matrix<f64>,
    log_likelihood: f64,
    g: Matrix<f64>,
}

impl Iterate {
    fn new(covariances: &PackedCovariances, transform: Matrix<f64>) -> Self {
        let probes = variance_probes(&transform);
        let total = covariances.total();
        let dim = covariances.dim;
        let part = |(chunk, counts): (usize, &[f64])| {
            let rows = covariances.rows.view().slice_rows(chunk * CHUNK..chunk * CHUNK + counts.len());
            let mut weights = dot_rows(rows, probes.view());
            let mut log_variances = 0.0;
            for (variances, count) in weights.iter_rows_mut().zip(counts) {
                log_variances += count / total * log_product(variances);
                for variance in variances.iter_mut() {
                    *variance = count / total / *variance;
                }
            }
            let mut g = Matrix::zeros(dim, rows.cols());
            linalg::add_product_f64(g.as_mut_slice(), Factor::Transposed(weights.view()), Factor::Plain(rows));
            (log_variances, g)
        };
        let mut parts: Vec<_> = covariances.counts.par_chunks(CHUNK).enumerate().map(part).collect();
        let (mut log_variances, mut g) = parts.remove(0);
        for (part_log_variances, part_g) in parts {
            log_variances += part_log_variances;
            add_scaled(g.as_mut_slice(), part_g.as_slice(), 1.0);
        }
        let constant = dim as f64 * (std::f64::consts::TAU.ln() + 1.0);
        Self { log_likelihood: linalg::log_abs_det(&transform) - 0.5 * (log_variances + constant), transform, g }
    }
}

/// The best rows for fixed variances, given the packed Gᵢ/β.
pub(crate) fn best_rows(g: &Matrix<f64>, start: &Matrix<f64>, tolerance: f64) -> Option<Matrix<f64>> {
    let dim = start.rows();
    let term = |i| RowTerm::new(&unpack(dim, g.row(i)), None, start.row(i));
    let mut terms: Vec<_> = (0..dim).into_par_iter().with_min_len(ROWS_PER_TASK).map(term).collect::<Option<_>>()?;
    Some(solve(&mut terms, start, MAX_SWEEPS, tolerance)?.transform)
}

/// Σ ln x with few logarithms; NaN unless all are positive. The values must lie between about 1e-75 and 1e75.
pub(crate) fn log_product(values: &[f64]) -> f64 {
    if values.iter().any(|&value| value <= 0.0) {
        return f64::NAN;
    }
    values.chunks(4).map(|four| four.iter().product::<f64>().ln()).sum()
}

/// Alternates rows and variances for one block.
pub(crate) fn optimise(
    covariances: &PackedCovariances,
    start: Matrix<f64>,
    max_iterations: usize,
    tolerance: f64,
) -> Stc {
    let pooled = covariances.pooled(0..covariances.counts.len());
    let normalised = |mut transform: Matrix<f64>| {
        for (probe, row) in variance_probes(&transform).iter_rows().zip(transform.iter_rows_mut()) {
            let scale = dot(probe, &pooled).sqrt().recip();
            for value in row.iter_mut() {
                *value *= scale;
            }
        }
        transform
    };
    let mut current = Iterate::new(covariances, normalised(start));
    let mut history = vec![current.log_likelihood];
    let mut converged = false;
    let mut previous: Option<Matrix<f64>> = None;
    while !converged && history.len() <= max_iterations {
        let rows = best_rows(&current.g, &current.transform, ROW_TOLERANCE_SHARE * tolerance).map(normalised);
        // Alternation zigzags down a long valley, so go on in the direction of the last step if that pays.
        let ahead = rows.as_ref().zip(previous.take()).map(|(rows, mut previous)| {
            let pairs = previous.as_mut_slice().iter_mut().zip(rows.as_slice());
            for (old, new) in pairs {
                *old = new + MOMENTUM * (new - *old);
            }
            Iterate::new(covariances, normalised(previous))
        });
        previous = rows.clone().filter(|_| history.len() > 1);
        let next = ahead.filter(|ahead| ahead.log_likelihood >= current.log_likelihood + tolerance);
        let next = next.or_else(|| Some(Iterate::new(covariances, rows?)));
        // Only rounding error can make a plain step fail or lose, and then there is nothing more to gain.
        let next = next.filter(|next| next.log_likelihood >= current.log_likelihood);
        converged = next.as_ref().is_none_or(|next| next.log_likelihood - current.log_likelihood < tolerance);
        current = next.unwrap_or(current);
        history.push(current.log_likelihood);
    }
    Stc {
        log_det: linalg::log_abs_det(&current.transform),
        transform: current.transform,
        gain: current.log_likelihood - history[0],
        history,
        converged,
        regularised: covariances.regularised,
    }
}

/// The square of `matrix` that lies on the dimensions `range`.
pub(crate) fn block_of(matrix: &Matrix<f64>, range: &Range<usize>) -> Matrix<f64> {
    Matrix::from_fn(range.len(), range.len(), |i, j| matrix[(range.start + i, range.start + j)])
}

/// Optimises each block, since the objective is a sum over blocks, and joins the results.
pub(crate) fn optimise_blocks(
    blocks: &[(Range<usize>, PackedCovariances)],
    start: &Matrix<f64>,
    options: &StcOptions,
) -> Result<Stc, TransformError> {
    let dim = start.rows();
    let run = |(range, covariances): &(Range<usize>, PackedCovariances)| {
        let tolerance = options.tolerance * range.len() as f64 / dim as f64;
        optimise(covariances, block_of(start, range), options.max_iterations, tolerance)
    };
    let parts: Vec<Stc> = blocks.par_iter().map(run).collect();
    let mut transform = Matrix::zeros(dim, dim);
    for ((range, _), part) in blocks.iter().zip(&parts) {
        for (i, row) in range.clone().zip(part.transform.iter_rows()) {
            transform.row_mut(i)[range.clone()].copy_from_slice(row);
        }
    }
    let steps = parts.iter().map(|part| part.history.len()).max().unwrap_or(0);
    let at = |step: usize| parts.iter().map(|part| part.history[step.min(part.history.len() - 1)]).sum();
    let history: Vec<f64> = (0..steps).map(at).collect();
    check_finite(&history)?;
    Ok(Stc {
        transform,
        log_det: parts.iter().map(|part| part.log_det).sum(),
        gain: parts.iter().map(|part| part.gain).sum(),
        history,
        converged: parts.iter().all(|part| part.converged),
        regularised: parts.iter().any(|part| part.regularised),
    })
}

/// Estimates the transform of one semi-tied class from the full moments of its components. With all the
/// components of a model, that is MLLT.
///
/// Component m has γₘ frames of covariance Wₘ, and is modelled as diagonal after the transform A. At the best
/// variances σ²ₘᵢ = aᵢWₘaᵢᵀ the log-likelihood of the β = Σγₘ frames is
///
/// > β ln|det A| − ½ Σₘ γₘ (Σᵢ ln σ²ₘᵢ + D ln 2π + D).
///
/// With the variances held, and Gᵢ = Σₘ (γₘ/σ²ₘᵢ) Wₘ, the best row is aᵢ = cᵢGᵢ⁻¹ √(β / cᵢGᵢ⁻¹cᵢᵀ), where cᵢ is
/// row i of A's cofactors (Gales 1999). Rows and variances alternate, from the identity, until neither gains.
/// No further pass over the frames is needed, and the result does not depend on the number of threads.
pub fn estimate_transform(components: &[&Moments], options: &StcOptions) -> Result<Stc, TransformError> {
    refine_transform(components, &Matrix::identity(components.first().map_or(0, |first| first.dim())), options)
}

/// As [`estimate_transform`], from `start`. The moments are still those of untransformed frames.
/// Whatever `start` has outside the blocks is ignored.
pub fn refine_transform(
    components: &[&Moments],
    start: &Matrix<f64>,
    options: &StcOptions,
) -> Result<Stc, TransformError> {
    let dim = check_components(components)?;
    check_shape("the number of rows of the starting transform", dim, start.rows())?;
    check_shape("the number of columns of the starting transform", dim, start.cols())?;
    let block = |range: Range<usize>| match linalg::inverse(&block_of(start, &range)) {
        Some(_) => Ok((range.clone(), options.covariances(components, range)?)),
        None => Err(TransformError::Option { name: "the starting transform", rule: "invertible in every block" }),
    };
    optimise_blocks(&options.ranges(dim)?.into_iter().map(block).collect::<Result<Vec<_>, _>>()?, start, options)
}
