//! The kernel of the LDA and fMLLR statistics: products of a short run of frames in `f32`, added to `f64` sums.
//!
//! A general GEMM would need all the products xⱼxₖ written out first, and would compute both triangles.

use primitives::blocks::{LANES, Lane};
use primitives::simd::{Level, Simd, SimdBase, SimdFloat, dispatch};

/// Vectors across a tile. With two rows that is ten sums, which hide the latency of two FMA units and fit AVX2.
const TILE: usize = 5;

/// A run of frames, each padded to whole cache lines.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    lanes: Vec<Lane>,
    dim: usize,
    stride: usize,
}

impl Run {
    pub fn new(frames: usize, dim: usize) -> Self {
        let lanes = dim.div_ceil(LANES).max(1);
        Self { lanes: vec![Lane::default(); frames * lanes], dim, stride: lanes * LANES }
    }

    #[inline(always)]
    pub fn frame_mut(&mut self, t: usize) -> &mut [f32] {
        &mut bytemuck::cast_slice_mut(&mut self.lanes)[t * self.stride..][..self.dim]
    }

    /// The frames with their padding.
    #[inline(always)]
    pub fn frames(&self) -> std::slice::ChunksExact<'_, f32> {
        bytemuck::cast_slice(&self.lanes).chunks_exact(self.stride)
    }

    /// `sums[r][i] += Σₜ weights[r][t] · frame(t)[i]`, over as many frames as there are weights.
    /// Each sum is taken in time order, so the width of the registers does not change it.
    pub fn add_weighted(&self, level: Level, weights: [&[f32]; 2], mut sums: [&mut [f64]; 2]) {
        dispatch!(level, simd => self.add_weighted_with(simd, weights, &mut sums));
    }

    #[inline(always)]
    fn add_weighted_with<S: Simd>(&self, simd: S, weights: [&[f32]; 2], sums: &mut [&mut [f64]; 2]) {
        let columns = sums[0].len().max(sums[1].len());
        for start in (0..columns).step_by(TILE * S::f32s::LEN) {
            match (columns - start).div_ceil(S::f32s::LEN) {
                1 => self.tile::<S, 1>(simd, start, weights, sums),
                2 => self.tile::<S, 2>(simd, start, weights, sums),
                3 => self.tile::<S, 3>(simd, start, weights, sums),
                4 => self.tile::<S, 4>(simd, start, weights, sums),
                _ => self.tile::<S, TILE>(simd, start, weights, sums),
            }
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const N: usize>(&self, simd: S, start: usize, weights: [&[f32]; 2], sums: &mut [&mut [f64]; 2]) {
        let width = S::f32s::LEN;
        let mut tile = [[S::f32s::splat(simd, 0.0); N]; 2];
        for ((frame, &first), &second) in self.frames().zip(weights[0]).zip(weights[1]) {
            let frame = &frame[start..][..N * width];
            let first = S::f32s::splat(simd, first);
            let second = S::f32s::splat(simd, second);
            for v in 0..N {
                let x = S::f32s::from_slice(simd, &frame[v * width..][..width]);
                tile[0][v] = x.mul_add(first, tile[0][v]);
                tile[1][v] = x.mul_add(second, tile[1][v]);
            }
        }
        let mut row = [0.0; TILE * LANES];
        for r in 0..2 {
            for v in 0..N {
                tile[r][v].store_slice(&mut row[v * width..][..width]);
            }
            let sums = sums[r].get_mut(start..).unwrap_or_default();
            match sums.get_mut(..N * width) {
                Some(whole) => widen_into(whole, &row[..N * width]),
                None => widen_into(sums, &row),
            }
        }
    }
}

#[inline(always)]
fn widen_into(sums: &mut [f64], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum += f64::from(value));
}

/// `sum += scale · other`; inlined so that it takes the instruction set of its caller.
#[inline(always)]
pub(crate) fn add_scaled(sum: &mut [f64], other: &[f64], scale: f64) {
    sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += scale * other);
}

#[inline(always)]
pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    let (lefts, left_rest) = left.as_chunks::<8>();
    let (rights, right_rest) = right.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (left, right) in lefts.iter().zip(rights) {
        (0..8).for_each(|i| sums[i] += left[i] * right[i]);
    }
    let rest: f64 = left_rest.iter().zip(right_rest).map(|(left, right)| left * right).sum();
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7])) + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_gives_the_plain_sums() {
        for (name, level) in primitives::simd::levels() {
            for dim in [1, 7, 13, 24, 30, 39, 40, 117] {
                let mut run = Run::new(4, dim);
                let value = |t: usize, d: usize| ((t * 5 + d * 3) % 11) as f32;
                (0..4).for_each(|t| run.frame_mut(t).iter_mut().enumerate().for_each(|(d, x)| *x = value(t, d)));
                let weights = [[1.0, 2.0, 3.0], [-1.0, 0.5, 4.0]];
                let mut short = vec![1.0; dim - 1];
                let mut long = vec![1.0; dim];
                run.add_weighted(level, [&weights[0], &weights[1]], [&mut short, &mut long]);
                for (sums, weights) in [short, long].iter().zip(weights) {
                    let plain = |d| 1.0 + (0..3).map(|t| f64::from(weights[t] * value(t, d))).sum::<f64>();
                    assert_eq!(*sums, (0..sums.len()).map(plain).collect::<Vec<_>>(), "{name}, {dim}");
                }
            }
        }
    }
}
