//! The [sums](super::sums) of full covariances, as a symmetric matrix product.

use super::lanes;
use super::sums::{Batch, SumBuffers, add_totals, blocks_per_pass, part};
use primitives::blocks::{LANES, Lane};
use primitives::simd::*;

/// Copying a frame alone costs about as much as the products of this many dimensions.
const COPY_COST: usize = 24;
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
                let rows = &block[top..top + ROWS];
                let cols = &block[left..left + 4];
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
pub(crate) fn add_full(level: Level, batch: Batch<'_>, out: &mut [f64], work: &mut SumBuffers) {
    let components = batch.centres.rows();
    let dim = batch.centres.cols();
    let stride = gathered_len(dim);
    let capacity = blocks_per_pass(gathered_len(dim));
    let few = (LANES * dim / (dim + COPY_COST)) as u32;
    let gathered = lanes(&mut work.frames, capacity * stride);
    dispatch!(level, simd => for (k, out) in out.chunks_exact_mut(primitives::Moments::len_for(dim, true)).enumerate() {
        let centre = batch.centres.row(k);
        // Blocks in use, and the next free slot in the one that single frames are filling.
        let mut used = 0;
        let mut open = 0;
        let mut slot = LANES;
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
                    used += 1;
                    frames = 0;
                }
                let roots = roots.to_array();
                while frames != 0 {
                    if slot == LANES {
                        open = used;
                        slot = 0;
                        used += 1;
                        gathered[open * stride..][..=dim].fill(Lane::default());
                    }
                    let from = frames.trailing_zeros() as usize % LANES;
                    let to = slot % LANES;
                    let target = &mut gathered[open * stride..][..=dim];
                    for ((target, x), centre) in target.iter_mut().zip(block).zip(centre) {
                        target.0[to] = (x.0[from] - centre) * roots[from];
                    }
                    target[dim].0[to] = roots[from];
                    slot += 1;
                    frames &= frames - 1;
                }
                if used == capacity {
                    break;
                }
            }
            if used > 0 {
                out[0] += f64::from(occupancy.reduce_sum());
                add_products(simd, &gathered[..used * stride], dim, out);
                used = 0;
                slot = LANES;
            }
        }
    });
}
