//! Weighted sums of z = x − c and of its squares or products, where c is a component's own centre.
//!
//! About a hundred terms at most are summed in `f32` before the result is added to `f64`. Because z is small
//! wherever the posterior is not, the variances come out to within 1e-6 however far apart the components lie.

use primitives::MatrixView;
use primitives::blocks::Lane;
use primitives::simd::fearless::f32x4;
use primitives::simd::*;

/// 28 KiB, which leaves a little of a first-level cache for the rest.
const CACHED_LANES: usize = 448;
/// With fewer blocks the reductions at the end of a pass would cost too much; with more, `f32` sums would lose digits.
const MIN_PASS_BLOCKS: usize = 16;
const MAX_PASS_BLOCKS: usize = 64;
/// From this many dimensions, even the shortest pass comes from the second-level cache, so it may as well be long.
pub(super) const UNCACHED_DIM: usize = 64;

/// Buffers of the kernels.
#[derive(Clone, Debug, Default)]
pub(crate) struct SumBuffers {
    /// For each component and block, a bit for each frame that has weight.
    pub(super) masks: Vec<u16>,
    pub(super) starts: Vec<usize>,
    pub(super) weights: Vec<Lane>,
    pub(super) centre: Vec<f32>,
    pub(super) frames: Vec<Lane>,
}

/// Frames and their posteriors, `posteriors[block * components + k]`, with each component's centre.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a> {
    pub(crate) blocks: &'a [Lane],
    pub(crate) posteriors: &'a [Lane],
    pub(crate) centres: MatrixView<'a, f32>,
}

/// How many blocks of `lanes` lanes to take at once.
pub(crate) fn blocks_per_pass(lanes: usize) -> usize {
    (CACHED_LANES / lanes).clamp(MIN_PASS_BLOCKS, MAX_PASS_BLOCKS)
}

/// The same for diagonal sums, where each block has `others` lanes beside its `dim`.
pub(crate) fn diagonal_pass(dim: usize, others: usize) -> usize {
    if dim < UNCACHED_DIM { blocks_per_pass(dim + others) } else { MAX_PASS_BLOCKS }
}

/// The length of the fewest equal passes of at most `most` blocks. A short last pass would waste its reductions.
pub(crate) fn even_pass(blocks: usize, most: usize) -> usize {
    blocks.div_ceil(blocks.div_ceil(most).max(1)).max(1)
}

/// One register's share of a lane. Sums over frames are kept one register wide, so that more of them fit.
#[inline(always)]
pub(super) fn part<S: Simd>(simd: S, lane: &Lane, part: usize) -> S::f32s {
    S::f32s::from_slice(simd, &lane.0[part * S::f32s::LEN..][..S::f32s::LEN])
}

/// Adds the totals of four registers to `out`, or as many of them as it has room for.
#[inline(always)]
pub(super) fn add_totals<S: Simd>(simd: S, registers: [S::f32s; 4], out: &mut [f64]) {
    let mut folded = [f32x4::splat(simd, 0.0); 4];
    for (folded, register) in folded.iter_mut().zip(&registers) {
        *folded = f32x4::from_slice(simd, &register.as_slice()[..4]);
        for quarter in 1..S::f32s::LEN / 4 {
            *folded += f32x4::from_slice(simd, &register.as_slice()[4 * quarter..][..4]);
        }
    }
    let (ab_even, ab_odd) = folded[0].deinterleave(folded[1]);
    let (cd_even, cd_odd) = folded[2].deinterleave(folded[3]);
    let (even, odd) = (ab_even + ab_odd).deinterleave(cd_even + cd_odd);
    let totals = (even + odd).to_array();
    match out.first_chunk_mut::<4>() {
        Some(out) => (0..4).for_each(|i| out[i] += f64::from(totals[i])),
        None => out.iter_mut().zip(totals).for_each(|(out, total)| *out += f64::from(total)),
    }
}
