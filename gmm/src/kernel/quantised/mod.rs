//! Scoring diagonal Gaussians in eight bits.
//!
//! With z = x − c for a centre c, m = μ − c and p = 1/σ², a Gaussian's log-density is
//!
//! k + Σ mᵢpᵢ·zᵢ − ½ Σ (pᵢ − Pᵢ)·zᵢ² − ½ Σ Pᵢzᵢ².
//!
//! The centre and the typical precisions P belong to a [`Quantiser`], which a whole model shares. So the last sum is
//! computed once for a frame, exactly, and the other two are one dot product of the frame's *terms*, zᵢ and zᵢ², with
//! the Gaussian's *coefficients*. Both are rounded to bytes, each frame and each Gaussian in steps of its own, so nothing
//! is ever clipped. Before that each term is divided, and its coefficient multiplied, by a scale that makes the two
//! about as large, which is what makes the error least.
//!
//! The standard deviation of that error is about 80 times the product of the two steps: 0.3 nats in a speech model. A
//! far outlier or a very narrow Gaussian has large steps, and past [`MAX_STEP_PRODUCT`] no score is given.

mod dot;
mod frames;
#[cfg(test)]
mod tests;

pub use frames::Quantiser;

use super::{MIN_LOG_DENSITY, TILE};
use dot::{BYTE_SHIFT, add_dot_products};
use frames::{Dimensions, LINEAR_ZERO};
use primitives::MatrixView;
use primitives::blocks::{LANES, Lane};
use primitives::simd::fearless::{i16x32, i32x16};
use primitives::simd::*;

/// The narrowest Gaussian of a mixture then has a standard error of 5 nats at the farthest frame of a block. A frame that
/// near to so narrow a Gaussian, or that far from the rest, decides by many times more.
const MAX_STEP_PRODUCT: f32 = 1.0 / 16.0;

/// The most that the sizes of a dimension's two coefficients add up to. Their products with any two bytes then fit
/// 16 bits together, as AVX2 and NEON need.
const COEFFICIENT_RANGE: f32 = 127.0;

/// Scores are summed in units that make them the bits of their own exponentials: one more in a float's exponent
/// doubles it.
const UNITS_PER_NAT: f32 = std::f32::consts::LOG2_E * (1 << 23) as f32;
const BITS_OF_ONE: f32 = 1f32.to_bits() as f32;
/// What is smaller adds nothing to a sum, and could be subnormal, which is slow.
const BITS_OF_LEAST: f32 = 1e-9f32.to_bits() as f32;

/// A word for each Gaussian of a tile.
type Row = [i32; TILE];
/// A tile's first rows: what each dot product starts from, and the bits of each step and constant, in units.
const HEADER_ROWS: usize = 3;

/// A mixture in bytes.
#[derive(Debug)]
pub(crate) struct QuantisedKernel {
    /// That of the quantiser that it was made by.
    pub(crate) digest: u64,
    largest_step: f32,
    /// For each tile its header, and then a row of coefficients for every two dimensions.
    rows: Vec<Row>,
}

/// Up to sixteen `values`, and `padding` after them.
#[inline(always)]
fn load_padded<S: Simd>(simd: S, values: &[f32], padding: f32) -> f32x16<S> {
    if let Some(whole) = values.first_chunk() {
        return f32x16::load_array_ref(simd, whole);
    }
    let mut padded = [padding; LANES];
    padded[..values.len()].copy_from_slice(values);
    f32x16::load_array(simd, padded)
}

/// The exponential of how far `score` is below the best, within 6%. It is exact for the best itself.
#[inline(always)]
fn rough_exp<S: Simd>(score: f32x16<S>, best_less_one: f32x16<S>) -> f32x16<S> {
    (score - best_less_one).max(BITS_OF_LEAST).to_int::<i32x16<S>>().bitcast()
}

impl QuantisedKernel {
    /// The variances must be positive and normal.
    pub(crate) fn new(
        level: Level,
        quantiser: &Quantiser,
        weights: &[f32],
        means: MatrixView<'_, f32>,
        variances: MatrixView<'_, f32>,
    ) -> Self {
        assert_eq!(means.cols(), quantiser.dim());
        let tile_rows = HEADER_ROWS + quantiser.words();
        let mut rows = vec![[0; TILE]; weights.len().div_ceil(TILE) * tile_rows];
        let mut largest_step = 0f32;
        let in_units = |nats: f32| (nats * UNITS_PER_NAT).to_bits() as i32;
        let mut scratch = vec![[Lane::default(); 3]; quantiser.dimensions().len()];
        dispatch!(level, simd => {
            for (index, (tile, weights)) in rows.chunks_exact_mut(tile_rows).zip(weights.chunks(TILE)).enumerate() {
                let ([first_sums, steps, constants], coefficients) =
                    tile.split_first_chunk_mut().expect("a tile has a header");
                *constants = [in_units(MIN_LOG_DENSITY); TILE];
                for (column, &weight) in weights.iter().enumerate() {
                    if weight == 0.0 {
                        continue;
                    }
                    let k = index * TILE + column;
                    let gaussian = Gaussian { mean: means.row(k), variance: variances.row(k) };
                    let rounded = gaussian.round(simd, quantiser, &mut scratch, coefficients, column);
                    first_sums[column] = rounded.first_sum;
                    steps[column] = in_units(rounded.step);
                    constants[column] = in_units(weight.ln() + rounded.constant);
                    largest_step = largest_step.max(rounded.step);
                }
            }
        });
        Self { digest: quantiser.digest(), largest_step, rows }
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        primitives::memory::prefetch_all(&self.rows[..]);
    }

    /// The mixture's log-likelihood of each frame of a quantised block, unless rounding could spoil one.
    #[inline]
    pub(crate) fn score_block(&self, level: Level, block: &[Lane]) -> Option<Lane> {
        let ([steps, shared], terms) = block.split_first_chunk().expect("a quantised block starts with two lanes");
        dispatch!(level, simd => {
            let steps = steps.load(simd);
            if !(steps * self.largest_step).simd_le(MAX_STEP_PRODUCT).all_true() {
                return None;
            }
            let mut best = f32x16::splat(simd, MIN_LOG_DENSITY * UNITS_PER_NAT);
            let mut sum = f32x16::splat(simd, 0.0);
            let mut rest = &self.rows[..];
            while let Some((tile, later)) = rest.split_at_checked(HEADER_ROWS + terms.len()) {
                rest = later;
                let [a, b, c, d] = score_tile(simd, tile, terms, steps);
                let before = best;
                best = best.max(a.max(b).max(c.max(d)));
                let shift = best - BITS_OF_ONE;
                let added = (rough_exp(a, shift) + rough_exp(b, shift)) + (rough_exp(c, shift) + rough_exp(d, shift));
                sum = sum.mul_add(rough_exp(before, shift), added);
            }
            let log_sum = sum.bitcast::<i32x16<_>>().to_float::<f32x16<_>>() - BITS_OF_ONE;
            Some(Lane((best + log_sum).mul_add(UNITS_PER_NAT.recip(), shared.load(simd)).to_array()))
        })
    }
}

/// The scores of a tile's Gaussians in units, less what all Gaussians share.
#[inline(always)]
fn score_tile<S: Simd>(simd: S, tile: &[Row], terms: &[Lane], steps: f32x16<S>) -> [f32x16<S>; TILE] {
    let ([first_sums, own_steps, constants], coefficients) = tile.split_first_chunk().expect("a tile has a header");
    let mut sums = [i32x16::splat(simd, 0); TILE];
    for k in 0..TILE {
        sums[k] = i32x16::splat(simd, first_sums[k]);
    }
    for (row, terms) in coefficients.iter().zip(terms) {
        let terms = terms.load(simd).bitcast();
        for k in 0..TILE {
            sums[k] = add_dot_products(sums[k], terms, row[k]);
        }
    }
    let mut scores = [steps; TILE];
    for k in 0..TILE {
        let step = steps * f32::from_bits(own_steps[k] as u32);
        scores[k] = sums[k].to_float::<f32x16<S>>().mul_add(step, f32::from_bits(constants[k] as u32));
    }
    scores
}

struct Gaussian<'a> {
    mean: &'a [f32],
    variance: &'a [f32],
}

/// What goes with a Gaussian's rounded coefficients.
struct Rounded {
    step: f32,
    /// Takes out of the dot product what was added to the terms to make them bytes.
    first_sum: i32,
    /// Makes the score exact at the mean.
    constant: f32,
}

impl Gaussian<'_> {
    /// Writes the coefficients into one `column` of `rows`. Dimensions lie in the lanes.
    #[inline(always)]
    fn round<S: Simd>(
        &self,
        simd: S,
        quantiser: &Quantiser,
        scratch: &mut [[Lane; 3]],
        rows: &mut [Row],
        column: usize,
    ) -> Rounded {
        let zero = f32x16::splat(simd, 0.0);
        let mut largest = zero;
        // Twice the log-density at the mean, less the shared part.
        let mut peak = zero;
        for (index, (dimensions, out)) in quantiser.dimensions().iter().zip(&mut *scratch).enumerate() {
            let Dimensions { centre, precision: typical, linear_scale, square_scale, .. } = dimensions;
            let offset = load_padded(simd, &self.mean[index * LANES..], 0.0) - centre.load(simd);
            let variance = load_padded(simd, &self.variance[index * LANES..], 1.0);
            let precision = 1.0 / variance;
            let linear = offset * precision * linear_scale.load(simd);
            let square = (typical.load(simd) - precision) * square_scale.load(simd) * 0.5;
            largest = largest.max(linear.abs() + square.abs());
            peak += (offset * offset).mul_sub(typical.load(simd), ln(variance));
            out[0].store(offset);
            out[1].store(linear);
            out[2].store(square);
        }
        let step = largest.reduce_max().max(f32::MIN_POSITIVE.sqrt()) / COEFFICIENT_RANGE;
        let mut at_mean = zero;
        let mut first_sum = zero;
        let each = quantiser.dimensions().iter().zip(&*scratch).zip(rows.chunks_mut(LANES / 2));
        for ((dimensions, [offset, linear, square]), rows) in each {
            let offset = offset.load(simd);
            let linear = (linear.load(simd) * step.recip()).round_ties_even();
            let square = (square.load(simd) * step.recip()).round_ties_even();
            at_mean += linear * offset * dimensions.over_linear_scale.load(simd);
            at_mean += square * offset * offset * dimensions.over_square_scale.load(simd);
            first_sum += linear * (BYTE_SHIFT - LINEAR_ZERO) + square * BYTE_SHIFT;
            let pairs = (linear.to_int::<i32x16<S>>() & 0xff) | (square.to_int::<i32x16<S>>() << 8);
            let pairs: i16x32<S> = pairs.narrow(pairs);
            for (row, word) in rows.iter_mut().zip(pairs.bitcast::<i32x16<S>>().to_array()) {
                row[column] = word;
            }
        }
        let peak = 0.5 * (peak.reduce_sum() - self.mean.len() as f32 * std::f32::consts::TAU.ln());
        Rounded { step, first_sum: first_sum.reduce_sum() as i32, constant: peak - step * at_mean.reduce_sum() }
    }
}
