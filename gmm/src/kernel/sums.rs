//! Weighted sums of z = x − c and of its squares or products, where c is a component's own centre.
//!
//! A few hundred frames at most are summed in `f32` before the result is added to `f64`. Because z is small
//! wherever the posterior is not, the variances come out to about 1e-7 however far apart the components lie.

use super::lanes;
use primitives::MatrixView;
use primitives::blocks::{LANES, Lane};
use primitives::simd::fearless::f32x4;
use primitives::simd::*;

/// Buffers of the two kernels.
#[derive(Clone, Debug, Default)]
pub(crate) struct Work {
    /// For each block in which a component has any weight: where the block starts, and those weights.
    starts: Vec<usize>,
    weights: Vec<Lane>,
    gathered: Vec<Lane>,
}

/// Frames and their posteriors, `posteriors[block * components + k]`, with each component's centre.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a> {
    pub(crate) blocks: &'a [Lane],
    pub(crate) posteriors: &'a [Lane],
    pub(crate) centres: MatrixView<'a, f32>,
}

/// How many blocks of `lanes` lanes to take at once, so that they stay in the first-level cache.
pub(crate) fn blocks_per_pass(lanes: usize) -> usize {
    (448 / lanes).clamp(8, 64)
}

/// The length of the fewest equal passes of at most `most` blocks. A short last pass would waste its reductions.
pub(crate) fn even_pass(blocks: usize, most: usize) -> usize {
    blocks.div_ceil(blocks.div_ceil(most).max(1)).max(1)
}

/// One register's share of a lane. Sums over frames are kept one register wide, so that more of them fit.
#[inline(always)]
fn part<S: Simd>(simd: S, lane: &Lane, part: usize) -> S::f32s {
    S::f32s::from_slice(simd, &lane.0[part * S::f32s::LEN..][..S::f32s::LEN])
}

/// Adds the totals of four registers to `out`, or as many of them as it has room for.
#[inline(always)]
fn add_totals<S: Simd>(simd: S, registers: [S::f32s; 4], out: &mut [f64]) {
    let mut folded = [f32x4::splat(simd, 0.0); 4];
    for (folded, register) in folded.iter_mut().zip(&registers) {
        *folded = f32x4::from_slice(simd, &register.as_slice()[..4]);
        for quarter in 1..S::f32s::LEN / 4 {
            *folded += f32x4::from_slice(simd, &register.as_slice()[4 * quarter..][..4]);
        }
    }
    let ((ab_even, ab_odd), (cd_even, cd_odd)) = (folded[0].deinterleave(folded[1]), folded[2].deinterleave(folded[3]));
    let (even, odd) = (ab_even + ab_odd).deinterleave(cd_even + cd_odd);
    let totals = (even + odd).to_array();
    match out.first_chunk_mut::<4>() {
        Some(out) => (0..4).for_each(|i| out[i] += f64::from(totals[i])),
        None => out.iter_mut().zip(totals).for_each(|(out, total)| *out += f64::from(total)),
    }
}

/// `N` dimensions of one component, from `first` on.
#[inline(always)]
fn diagonal_tile<S: Simd, const N: usize>(
    simd: S,
    blocks: &[Lane],
    (starts, weights): (&[usize], &[Lane]),
    (centre, first): (&[f32], usize),
    (sums, squares): (&mut [f64], &mut [f64]),
) {
    let zeros = [S::f32s::splat(simd, 0.0); 4];
    let (mut centres, mut sum, mut square) = (zeros, zeros, zeros);
    for (register, &centre) in centres.iter_mut().zip(&centre[first..first + N]) {
        *register = S::f32s::splat(simd, centre);
    }
    let blocks = &blocks[first..];
    for (&start, weights) in starts.iter().zip(weights) {
        let xs = &blocks[start..][..N];
        for p in 0..LANES / S::f32s::LEN {
            let weight = part(simd, weights, p);
            for i in 0..N {
                let z = part(simd, &xs[i], p) - centres[i];
                let weighted = z * weight;
                sum[i] += weighted;
                square[i] = weighted.mul_add(z, square[i]);
            }
        }
    }
    add_totals(simd, sum, &mut sums[first..first + N]);
    add_totals(simd, square, &mut squares[first..first + N]);
}

/// Adds Σγ, Σγz and Σγz² to each component's stretch of `out`.
pub(crate) fn add_diagonal(level: Level, batch: Batch<'_>, out: &mut [f64], work: &mut Work) {
    let (components, dim) = (batch.centres.rows(), batch.centres.cols());
    let count = batch.blocks.len() / dim;
    let pass = even_pass(count, blocks_per_pass(dim));
    work.starts.resize(pass, 0);
    let (starts, kept) = (&mut work.starts[..pass], lanes(&mut work.weights, pass));
    dispatch!(level, simd => for start in (0..count).step_by(pass) {
        for (k, out) in out.chunks_exact_mut(1 + 2 * dim).enumerate() {
            let (mut found, mut occupancy) = (0, f32x16::splat(simd, 0.0));
            for block in start..count.min(start + pass) {
                let weights = batch.posteriors[block * components + k].load(simd);
                occupancy += weights;
                starts[found] = block * dim;
                kept[found].store(weights);
                found += usize::from(!weights.simd_eq(0.0).all_true());
            }
            if found == 0 {
                continue;
            }
            out[0] += f64::from(occupancy.reduce_sum());
            let (active, centre) = ((&starts[..found], &kept[..found]), batch.centres.row(k));
            let (sums, squares) = out[1..].split_at_mut(dim);
            for tile in 0..dim / 4 {
                diagonal_tile::<_, 4>(simd, batch.blocks, active, (centre, 4 * tile), (sums, squares));
            }
            match dim % 4 {
                0 => {}
                1 => diagonal_tile::<_, 1>(simd, batch.blocks, active, (centre, dim - 1), (sums, squares)),
                2 => diagonal_tile::<_, 2>(simd, batch.blocks, active, (centre, dim - 2), (sums, squares)),
                _ => diagonal_tile::<_, 3>(simd, batch.blocks, active, (centre, dim - 3), (sums, squares)),
            }
        }
    });
}

/// Rows in a tile of products. With four columns that is twelve sums, which with the operands fill AVX2's registers.
const ROWS: usize = 3;

/// A gathered block holds √γ·z, then √γ, then padding that the last tiles read and discard.
fn gathered_len(dim: usize) -> usize {
    dim + 1 + ROWS
}

/// Adds the products of gathered blocks to one component's Σγz and lower triangle of Σγzzᵀ.
#[inline(always)]
fn add_products<S: Simd>(simd: S, gathered: &[Lane], dim: usize, out: &mut [f64]) {
    for top in (0..=dim).step_by(ROWS) {
        for left in (0..dim.min(top + ROWS)).step_by(4) {
            let mut sums = [[S::f32s::splat(simd, 0.0); 4]; ROWS];
            for block in gathered.chunks_exact(gathered_len(dim)) {
                let (rows, cols) = (&block[top..top + ROWS], &block[left..left + 4]);
                for p in 0..LANES / S::f32s::LEN {
                    let rows = [part(simd, &rows[0], p), part(simd, &rows[1], p), part(simd, &rows[2], p)];
                    for j in 0..4 {
                        let col = part(simd, &cols[j], p);
                        for i in 0..ROWS {
                            sums[i][j] = rows[i].mul_add(col, sums[i][j]);
                        }
                    }
                }
            }
            for (i, sums) in sums.into_iter().enumerate() {
                let row = top + i;
                let (start, len) = if row < dim { (1 + dim + row * (row + 1) / 2, row + 1) } else { (1, dim) };
                if row <= dim && left < len {
                    add_totals(simd, sums, &mut out[start + left..start + len]);
                }
            }
        }
    }
}

/// Adds Σγ, Σγz and the lower triangle of Σγzzᵀ to each component's stretch of `out`.
///
/// A frame costs D²/2 products, so the frames in which a component has weight are first packed together.
pub(crate) fn add_full(level: Level, batch: Batch<'_>, out: &mut [f64], work: &mut Work) {
    let (components, dim) = (batch.centres.rows(), batch.centres.cols());
    let (stride, capacity) = (gathered_len(dim), blocks_per_pass(gathered_len(dim)));
    // Copying a frame alone costs about as much as the products of 24 dimensions.
    let few = (LANES * dim / (dim + 24)) as u32;
    let gathered = lanes(&mut work.gathered, capacity * stride);
    dispatch!(level, simd => for (k, out) in out.chunks_exact_mut(primitives::Moments::len_for(dim, true)).enumerate() {
        let centre = batch.centres.row(k);
        // Blocks in use, and the next free place in the one that single frames are filling.
        let (mut used, mut open, mut place) = (0, 0, LANES);
        let mut blocks = batch.blocks.chunks_exact(dim).zip(batch.posteriors.chunks_exact(components));
        while blocks.len() > 0 {
            let mut occupancy = f32x16::splat(simd, 0.0);
            for (block, weights) in blocks.by_ref() {
                let weights = weights[k].load(simd);
                let mut frames = weights.simd_gt(0.0).to_bitmask();
                if frames == 0 {
                    continue;
                }
                occupancy += weights;
                let roots = weights.sqrt();
                if frames.count_ones() > few {
                    let target = &mut gathered[used * stride..][..=dim];
                    for ((target, x), &centre) in target.iter_mut().zip(block).zip(centre) {
                        target.store((x.load(simd) - centre) * roots);
                    }
                    target[dim].store(roots);
                    (used, frames) = (used + 1, 0);
                }
                let roots = roots.to_array();
                while frames != 0 {
                    if place == LANES {
                        (open, place, used) = (used, 0, used + 1);
                        gathered[open * stride..][..=dim].fill(Lane::default());
                    }
                    let (from, to) = (frames.trailing_zeros() as usize % LANES, place % LANES);
                    let target = &mut gathered[open * stride..][..=dim];
                    for ((target, x), centre) in target.iter_mut().zip(block).zip(centre) {
                        target.0[to] = (x.0[from] - centre) * roots[from];
                    }
                    target[dim].0[to] = roots[from];
                    (place, frames) = (place + 1, frames & (frames - 1));
                }
                if used == capacity {
                    break;
                }
            }
            if used > 0 {
                out[0] += f64::from(occupancy.reduce_sum());
                add_products(simd, &gathered[..used * stride], dim, out);
                (used, place) = (0, LANES);
            }
        }
    });
}
