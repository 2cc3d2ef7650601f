//! The [sums](super::sums) of diagonal covariances.
//!
//! In a speech model about a quarter of the posteriors are not zero, but nearly every component has one in every
//! block. So there are two ways through, and each pass takes the cheaper: by blocks, with frames in the lanes, or by
//! single frames, with dimensions in the lanes, which needs the blocks transposed but touches no zero.

use super::lanes;
use super::sums::{Batch, SumBuffers, UNCACHED_DIM, add_totals, diagonal_pass, even_pass, part};
use primitives::blocks::{LANES, Lane, unpack};
use primitives::simd::*;

/// Registers of dimensions summed at once by frames: with their squares and the operands, they fill AVX2's sixteen.
const REGISTERS: usize = 5;

/// After this many frames a sum moves to `f64`, before its rounding errors pile up.
const LONG_SUM: u32 = 64;

/// Dimensions of a strip. For the longest pass it takes 16 KiB.
const STRIP: usize = 4;

/// Masks that are read as one word.
const WORD: usize = 4;

/// `N` dimensions of one component, from `first` on.
#[inline(always)]
fn block_tile<S: Simd, const N: usize>(
    simd: S,
    blocks: &[Lane],
    (starts, weights): (&[usize], &[Lane]),
    (centre, first): (&[f32], usize),
    (sums, squares): (&mut [f64], &mut [f64]),
) {
    let zeros = [S::f32s::splat(simd, 0.0); 4];
    let mut centres = zeros;
    let mut sum = zeros;
    let mut square = zeros;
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

/// Gathers the blocks in which component `k` has weight: where each starts, if blocks are `stride` lanes apart, and
/// its weights. Returns their number, and the sum of the weights.
#[inline(always)]
fn gather<S: Simd>(
    simd: S,
    (batch, masks): (Batch<'_>, &[u16]),
    (k, stride): (usize, usize),
    (starts, kept): (&mut [usize], &mut [Lane]),
) -> (usize, f64) {
    let mut found = 0;
    let mut occupancy = f32x16::splat(simd, 0.0);
    for (block, &mask) in masks[..starts.len()].iter().enumerate() {
        let weights = batch.posteriors[block * batch.centres.rows() + k].load(simd);
        occupancy += weights;
        starts[found] = block * stride;
        kept[found].store(weights);
        found += usize::from(mask != 0);
    }
    (found, occupancy.reduce_sum().into())
}

/// All the dimensions of `centre`, a few at a time.
#[inline(always)]
fn block_tiles<S: Simd>(
    simd: S,
    blocks: &[Lane],
    active: (&[usize], &[Lane]),
    centre: &[f32],
    (sums, squares): (&mut [f64], &mut [f64]),
) {
    let dim = centre.len();
    for tile in 0..dim / 4 {
        block_tile::<_, 4>(simd, blocks, active, (centre, 4 * tile), (sums, squares));
    }
    match dim % 4 {
        0 => {}
        1 => block_tile::<_, 1>(simd, blocks, active, (centre, dim - 1), (sums, squares)),
        2 => block_tile::<_, 2>(simd, blocks, active, (centre, dim - 2), (sums, squares)),
        _ => block_tile::<_, 3>(simd, blocks, active, (centre, dim - 3), (sums, squares)),
    }
}

/// Adds one pass, a component and a few dimensions at a time.
#[inline(always)]
fn add_by_blocks<S: Simd>(simd: S, batch: Batch<'_>, out: &mut [f64], work: &mut SumBuffers) {
    let dim = batch.centres.cols();
    let count = batch.blocks.len() / dim;
    work.starts.resize(count, 0);
    let starts = &mut work.starts[..count];
    let kept = lanes(&mut work.weights, count);
    let masks = work.masks.chunks_exact(count.next_multiple_of(WORD));
    for (k, (out, masks)) in out.chunks_exact_mut(1 + 2 * dim).zip(masks).enumerate() {
        let (found, occupancy) = gather(simd, (batch, masks), (k, dim), (starts, kept));
        if found > 0 {
            out[0] += occupancy;
            let active = (&starts[..found], &kept[..found]);
            block_tiles(simd, batch.blocks, active, batch.centres.row(k), out[1..].split_at_mut(dim));
        }
    }
}

/// The same sums of blocks too wide for the first-level cache. A strip of dimensions is copied there, and serves all
/// the components.
#[inline(always)]
fn add_by_strips<S: Simd>(simd: S, batch: Batch<'_>, out: &mut [f64], work: &mut SumBuffers) {
    let components = batch.centres.rows();
    let dim = batch.centres.cols();
    let count = batch.blocks.len() / dim;
    work.starts.resize(components * (count + 1), 0);
    let (found, starts) = work.starts.split_at_mut(components);
    let kept = lanes(&mut work.weights, components * count);
    for (k, masks) in work.masks.chunks_exact(count.next_multiple_of(WORD)).enumerate() {
        let own = (&mut starts[k * count..][..count], &mut kept[k * count..][..count]);
        let (blocks, occupancy) = gather(simd, (batch, masks), (k, STRIP), own);
        found[k] = blocks;
        out[k * (1 + 2 * dim)] += occupancy;
    }
    let strip = lanes(&mut work.frames, count * STRIP);
    for first in (0..dim).step_by(STRIP) {
        for (copies, block) in strip.chunks_exact_mut(STRIP).zip(batch.blocks.chunks_exact(dim)) {
            for (offset, copy) in copies.iter_mut().enumerate() {
                copy.store(block[(first + offset).min(dim - 1)].load(simd));
            }
        }
        for (k, out) in out.chunks_exact_mut(1 + 2 * dim).enumerate().filter(|&(k, _)| found[k] > 0) {
            let active = (&starts[k * count..][..found[k]], &kept[k * count..][..found[k]]);
            let (sums, squares) = out[1..].split_at_mut(dim);
            let centre = &batch.centres.row(k)[first..dim.min(first + STRIP)];
            block_tiles(simd, strip, active, centre, (&mut sums[first..], &mut squares[first..]));
        }
    }
}

/// Adds registers, end to end, to as much of `out` as they reach.
#[inline(always)]
fn add_registers<S: Simd, const N: usize>(_: S, registers: [S::f32s; N], out: &mut [f64]) {
    let width = S::f32s::LEN;
    let mut totals = [0.0; REGISTERS * LANES];
    for (i, register) in registers.iter().enumerate() {
        register.store_slice(&mut totals[i * width..][..width]);
    }
    for (out, &total) in out.iter_mut().zip(&totals[..N * width]) {
        *out += f64::from(total);
    }
}

/// `N` registers of dimensions of one component. `rows` and `centre` start at the first of them. The last register
/// may run on into the next row, and what it sums there is discarded.
#[inline(always)]
fn frame_tile<S: Simd, const N: usize>(
    simd: S,
    (rows, dim): (&[f32], usize),
    (masks, weights): (&[[u16; WORD]], &[[f32; WORD * LANES]]),
    centre: &[f32],
    (sums, squares): (&mut [f64], &mut [f64]),
) {
    let width = S::f32s::LEN;
    let zeros = [S::f32s::splat(simd, 0.0); N];
    let centre = &centre[..N * width];
    let mut sum = zeros;
    let mut square = zeros;
    let last = masks.len() - 1;
    let mut summed = 0;
    for (word, (masks, weights)) in masks.iter().zip(weights).enumerate() {
        let mut frames = masks.iter().rfold(0u64, |frames, &mask| frames << LANES | u64::from(mask));
        summed += frames.count_ones();
        while frames != 0 {
            let frame = frames.trailing_zeros() as usize;
            frames &= frames - 1;
            let row = &rows[(word * WORD * LANES + frame) * dim..][..N * width];
            let weight = weights[frame];
            for i in 0..N {
                let x = S::f32s::from_slice(simd, &row[i * width..][..width]);
                let z = x - S::f32s::from_slice(simd, &centre[i * width..][..width]);
                let weighted = z * weight;
                sum[i] += weighted;
                square[i] = weighted.mul_add(z, square[i]);
            }
        }
        if summed >= LONG_SUM || word == last {
            add_registers(simd, sum, sums);
            add_registers(simd, square, squares);
            sum = zeros;
            square = zeros;
            summed = 0;
        }
    }
}

/// Adds one pass, a component and a frame at a time.
#[inline(always)]
fn add_by_frames<S: Simd>(simd: S, batch: Batch<'_>, out: &mut [f64], work: &mut SumBuffers) {
    let components = batch.centres.rows();
    let dim = batch.centres.cols();
    let width = S::f32s::LEN;
    let count = batch.blocks.len() / dim;
    let rows: &mut [f32] = bytemuck::cast_slice_mut(lanes(&mut work.frames, batch.blocks.len() + 1));
    for (block, rows) in batch.blocks.chunks_exact(dim).zip(rows.chunks_exact_mut(LANES * dim)) {
        unpack(block, rows);
    }
    work.centre.resize(dim + LANES, 0.0);
    let kept = lanes(&mut work.weights, count.next_multiple_of(WORD));
    for (k, (out, masks)) in out.chunks_exact_mut(1 + 2 * dim).zip(work.masks.chunks_exact(kept.len())).enumerate() {
        if masks.iter().all(|&mask| mask == 0) {
            continue;
        }
        let mut occupancy = f32x16::splat(simd, 0.0);
        for (block, kept) in kept[..count].iter_mut().enumerate() {
            let weights = batch.posteriors[block * components + k].load(simd);
            occupancy += weights;
            kept.store(weights);
        }
        out[0] += f64::from(occupancy.reduce_sum());
        work.centre[..dim].copy_from_slice(batch.centres.row(k));
        let active = (masks.as_chunks().0, bytemuck::cast_slice::<_, f32>(kept).as_chunks().0);
        let (sums, squares) = out[1..].split_at_mut(dim);
        let mut first = 0;
        while first < dim {
            let rows = (&rows[first..], dim);
            let centre = &work.centre[first..];
            let out = (&mut sums[first..], &mut squares[first..]);
            match (dim - first).div_ceil(width) {
                1 => frame_tile::<_, 1>(simd, rows, active, centre, out),
                2 => frame_tile::<_, 2>(simd, rows, active, centre, out),
                3 => frame_tile::<_, 3>(simd, rows, active, centre, out),
                4 => frame_tile::<_, 4>(simd, rows, active, centre, out),
                _ => frame_tile::<_, REGISTERS>(simd, rows, active, centre, out),
            }
            first += REGISTERS * width;
        }
    }
}

/// Fills in the masks of one pass, and says whether going by frames would be cheaper.
#[inline(always)]
fn fill_masks<S: Simd>(simd: S, batch: Batch<'_>, masks: &mut Vec<u16>) -> bool {
    let components = batch.centres.rows();
    let dim = batch.centres.cols();
    let width = S::f32s::LEN;
    let count = batch.blocks.len() / dim;
    let stride = count.next_multiple_of(WORD);
    masks.clear();
    masks.resize(components * stride, 0);
    let mut frames = 0;
    let mut blocks = 0;
    for (block, posteriors) in batch.posteriors.chunks_exact(components).enumerate() {
        for (k, weights) in posteriors.iter().enumerate() {
            let mask = !weights.load(simd).simd_eq(0.0).to_bitmask() as u16;
            masks[k * stride + block] = mask;
            frames += mask.count_ones() as usize;
            blocks += usize::from(mask != 0);
        }
    }
    // In registers summed. Finding a frame costs about one, and transposing a block as much as summing it.
    let block = dim * LANES / width;
    frames * (dim.div_ceil(width) + 1) + count * block < blocks * block
}

/// Adds Σγ, Σγz and Σγz² to each component's stretch of `out`.
pub(crate) fn add_diagonal(level: Level, batch: Batch<'_>, out: &mut [f64], work: &mut SumBuffers) {
    let components = batch.centres.rows();
    let dim = batch.centres.cols();
    let pass = even_pass(batch.blocks.len() / dim, diagonal_pass(dim, 0));
    for (blocks, posteriors) in batch.blocks.chunks(pass * dim).zip(batch.posteriors.chunks(pass * components)) {
        let batch = Batch { blocks, posteriors, ..batch };
        if dispatch!(level, simd => fill_masks(simd, batch, &mut work.masks)) {
            dispatch!(level, simd => add_by_frames(simd, batch, out, work));
        } else if dim >= UNCACHED_DIM {
            dispatch!(level, simd => add_by_strips(simd, batch, out, work));
        } else {
            dispatch!(level, simd => add_by_blocks(simd, batch, out, work));
        }
    }
}
