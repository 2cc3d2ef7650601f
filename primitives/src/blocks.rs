//! Frames laid out for SIMD, sixteen at a time.
//!
//! A *block* is a slice of `dim` [`Lane`]s: `block[d].0[i]` is dimension `d` of the block's frame `i`.
//! Many blocks lie end to end in one slice, and the last is padded with zeros.

use crate::MatrixView;
use crate::simd::{Level, Simd, SimdBase, SimdFloat, dispatch, f32x16, fearless::f32x4, level};

/// Frames in a block.
pub const LANES: usize = 16;

/// One value for each frame of a block, on a cache line of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Lane(pub [f32; LANES]);

impl Lane {
    /// The same value for every frame.
    #[inline(always)]
    pub const fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    /// Into registers.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    /// From registers.
    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: f32x16<S>) {
        vector.store_array(&mut self.0);
    }
}

#[inline(always)]
fn transpose_4x4<S: Simd>([a, b, c, d]: [f32x4<S>; 4]) -> [f32x4<S>; 4] {
    let (ac_low, ac_high) = a.interleave(c);
    let (bd_low, bd_high) = b.interleave(d);
    let (first, second) = ac_low.interleave(bd_low);
    let (third, fourth) = ac_high.interleave(bd_high);
    [first, second, third, fourth]
}

/// Where groups of four dimensions start. The last group overlaps its neighbour rather than being short.
#[inline(always)]
fn quads(dim: usize) -> impl Iterator<Item = usize> {
    (0..dim).step_by(4).map(move |start| start.min(dim - 4))
}

/// Interleaves the first half of the `rows` with the second. Four rounds of that transpose them.
#[inline(always)]
fn shuffle<S: Simd>(rows: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    let mut shuffled = rows;
    for row in 0..LANES / 2 {
        (shuffled[2 * row], shuffled[2 * row + 1]) = rows[row].interleave(rows[row + LANES / 2]);
    }
    shuffled
}

/// Packs sixteen dimensions at a time, which takes half the shuffles if a register holds them. There must be so many.
#[inline(always)]
fn pack_wide<S: Simd>(simd: S, frames: &[&[f32]; LANES], block: &mut [Lane]) {
    let last = block.len() - LANES;
    for start in (0..block.len()).step_by(LANES).map(|start| start.min(last)) {
        let mut rows = [f32x16::splat(simd, 0.0); LANES];
        for (row, frame) in rows.iter_mut().zip(frames) {
            *row = f32x16::from_slice(simd, &frame[start..start + LANES]);
        }
        for (lane, column) in block[start..start + LANES].iter_mut().zip(shuffle(shuffle(shuffle(shuffle(rows))))) {
            lane.store(column);
        }
    }
}

#[inline(always)]
fn pack_with<S: Simd>(simd: S, frames: &[&[f32]], block: &mut [Lane]) {
    let dim = block.len();
    if is_wide(simd)
        && dim >= LANES
        && let Some(frames) = frames.first_chunk()
    {
        return pack_wide(simd, frames, block);
    }
    let (fours, _) = frames[..if dim < 4 { 0 } else { frames.len() }].as_chunks::<4>();
    for (four, [a, b, c, d]) in fours.iter().enumerate().take(LANES / 4) {
        for start in quads(dim) {
            let load = |frame: &[f32]| f32x4::from_slice(simd, &frame[start..start + 4]);
            let columns = transpose_4x4([load(a), load(b), load(c), load(d)]);
            for (lane, column) in block[start..start + 4].iter_mut().zip(columns) {
                column.store_slice(&mut lane.0[4 * four..4 * four + 4]);
            }
        }
    }
    for i in 4 * fours.len()..LANES {
        match frames.get(i) {
            Some(frame) => block.iter_mut().zip(&frame[..dim]).for_each(|(lane, &value)| lane.0[i] = value),
            None => block.iter_mut().for_each(|lane| lane.0[i] = 0.0),
        }
    }
}

/// Fills `block` from the first `block.len()` values of up to [`LANES`] frames.
///
/// # Panics
/// If there are more frames, or one is too short.
pub fn pack(frames: &[&[f32]], block: &mut [Lane]) {
    assert!(frames.len() <= LANES);
    dispatch!(level(), simd => pack_with(simd, frames, block));
}

/// Fills `block` from the rows of `frames` that start at `first`.
pub fn pack_rows(frames: MatrixView<'_, f32>, first: usize, block: &mut [Lane]) {
    let count = (frames.rows() - first).min(LANES);
    let rows: [&[f32]; LANES] = std::array::from_fn(|i| if i < count { frames.row(first + i) } else { &[] });
    pack(&rows[..count], block);
}

/// All the rows of `frames`, as blocks end to end.
pub fn pack_all(frames: MatrixView<'_, f32>) -> Vec<Lane> {
    let mut blocks = vec![Lane::default(); frames.rows().div_ceil(LANES) * frames.cols()];
    for (index, block) in blocks.chunks_exact_mut(frames.cols().max(1)).enumerate() {
        pack_rows(frames, index * LANES, block);
    }
    blocks
}

#[inline(always)]
fn unpack_with<S: Simd>(simd: S, block: &[Lane], rows: &mut [f32]) {
    let dim = block.len();
    let fours = if dim < 4 { 0 } else { rows.len() / (4 * dim) };
    for (four, rows) in rows.chunks_exact_mut(4 * dim).enumerate().take(fours.min(LANES / 4)) {
        for start in quads(dim) {
            let load = |d: usize| f32x4::from_slice(simd, &block[start + d].0[4 * four..4 * four + 4]);
            for (i, frame) in transpose_4x4([load(0), load(1), load(2), load(3)]).into_iter().enumerate() {
                frame.store_slice(&mut rows[i * dim + start..][..4]);
            }
        }
    }
    for (i, row) in rows.chunks_exact_mut(dim).enumerate().skip(4 * fours) {
        row.iter_mut().zip(block).for_each(|(value, lane)| *value = lane.0[i]);
    }
}

/// Writes a block's first frames into `rows`, one after the other, as many as fit.
///
/// # Panics
/// If the block is empty, or `rows` has room for more than [`LANES`] frames.
pub fn unpack(block: &[Lane], rows: &mut [f32]) {
    assert!(rows.len() <= LANES * block.len());
    dispatch!(level(), simd => unpack_with(simd, block, rows));
}

#[inline(always)]
fn transform_tile<S: Simd, const ROWS: usize>(simd: S, matrix: &[f32], block: &[Lane], out: &mut [Lane]) {
    let dim = block.len();
    let cols = matrix.len() / ROWS;
    let mut rows = [&matrix[..dim]; ROWS];
    let mut sums = [f32x16::splat(simd, 0.0); ROWS];
    for r in 0..ROWS {
        rows[r] = &matrix[r * cols..][..dim];
        sums[r] = f32x16::splat(simd, if cols > dim { matrix[r * cols + dim] } else { 0.0 });
    }
    for (d, lane) in block.iter().enumerate() {
        let x = lane.load(simd);
        for r in 0..ROWS {
            sums[r] = x.mul_add(rows[r][d], sums[r]);
        }
    }
    for r in 0..ROWS {
        out[r].store(sums[r]);
    }
}

#[inline(always)]
fn transform_with<S: Simd, const TILE: usize>(simd: S, matrix: MatrixView<'_, f32>, block: &[Lane], out: &mut [Lane]) {
    let tiled = out.len() / TILE * TILE;
    for row in (0..tiled).step_by(TILE) {
        transform_tile::<S, TILE>(simd, matrix.slice_rows(row..row + TILE).as_slice(), block, &mut out[row..]);
    }
    for row in tiled..out.len() {
        transform_tile::<S, 1>(simd, matrix.row(row), block, &mut out[row..]);
    }
}

fn transform_at(level: Level, matrix: MatrixView<'_, f32>, block: &[Lane], out: &mut [Lane]) {
    assert!(matrix.rows() == out.len() && (block.len()..=block.len() + 1).contains(&matrix.cols()));
    dispatch!(level, simd => if is_wide(simd) {
        transform_with::<_, 8>(simd, matrix, block, out)
    } else {
        transform_with::<_, 5>(simd, matrix, block, out)
    });
}

/// Whether one register holds a whole [`Lane`], so that a kernel has room for larger tiles.
#[inline(always)]
fn is_wide<S: Simd>(_: S) -> bool {
    S::f32s::LEN >= LANES
}

/// y = Ax for each frame of a block, or y = Ax + b if `matrix` has b as one more column.
///
/// # Panics
/// If the shapes do not fit.
pub fn transform(matrix: MatrixView<'_, f32>, block: &[Lane], out: &mut [Lane]) {
    transform_at(level(), matrix, block, out);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Matrix, simd::levels};

    #[test]
    fn packing_transposes_and_pads_at_every_level() {
        for (_, level) in levels() {
            for (count, dim) in [(0, 5), (1, 1), (16, 3), (7, 4), (16, 13), (14, 40), (16, 16), (16, 39)] {
                let frames = Matrix::from_fn(count, dim, |t, d| (100 * t + d + 1) as f32);
                let rows: Vec<_> = frames.iter_rows().collect();
                let mut block = vec![Lane::splat(-1.0); dim];
                let mut back = vec![0.0; count * dim];
                dispatch!(level, simd => pack_with(simd, &rows, &mut block));
                for (d, lane) in block.iter().enumerate() {
                    assert_eq!(lane.0, std::array::from_fn(|t| if t < count { frames[(t, d)] } else { 0.0 }));
                }
                dispatch!(level, simd => unpack_with(simd, &block, &mut back));
                assert_eq!(back, frames.as_slice());
            }
        }
    }

    #[test]
    fn transforms_match_the_plain_product_at_every_level() {
        let frames = Matrix::from_fn(16, 6, |t, d| ((t * 7 + d * 3) % 11) as f32);
        for (_, level) in levels() {
            for cols in [6, 7] {
                let matrix = Matrix::from_fn(19, cols, |r, c| ((r * 5 + c) % 9) as f32 - 4.0);
                let mut out = [Lane::default(); 19];
                transform_at(level, matrix.view(), &pack_all(frames.view()), &mut out);
                for (row, lane) in matrix.iter_rows().zip(out) {
                    let dot = |t| row.iter().zip(frames.row(t).iter().chain(&[1.0])).map(|(a, x)| a * x).sum::<f32>();
                    assert_eq!(lane.0, std::array::from_fn(dot));
                }
            }
        }
    }
}
