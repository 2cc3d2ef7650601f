//! Packing frames for a [`MixtureSet`], and scoring them.

use super::MixtureSet;
use super::exact::normalise;
use crate::kernel::softmax;
use primitives::Matrix;
use primitives::blocks::{LANES, Lane, pack_rows};
use primitives::simd::{fearless::mask32x16, *};
use std::collections::BTreeMap;

/// A frame this many standard deviations of the whole data from its mean is scored in `f64`.
const OUTLIER: f32 = 1e6;

/// Some hundreds of frames, standardised and packed for scoring.
#[derive(Debug)]
pub struct Chunk {
    /// With zeros instead of the frames that the kernels cannot take.
    pub(super) blocks: Vec<Lane>,
    pub(super) exact: Vec<ExactFrames>,
    /// Frames with no cell observed.
    pub(super) unobserved: Vec<usize>,
    /// What the scores of each frame leave out, if any frame has missing cells.
    offsets: Vec<f64>,
}

/// Frames to be taken in `f64`, which all lack the same cells.
#[derive(Debug, Default)]
pub(super) struct ExactFrames {
    positions: Vec<usize>,
    cells: Vec<f64>,
}

impl ExactFrames {
    /// Each frame with its position in the chunk.
    pub(super) fn frames(&self) -> impl ExactSizeIterator<Item = (usize, &[f64])> + Clone {
        self.positions.iter().copied().zip(self.cells.chunks_exact(self.cells.len() / self.positions.len()))
    }

    pub(super) fn first(&self) -> &[f64] {
        &self.cells[..self.cells.len() / self.positions.len()]
    }
}

impl Chunk {
    /// The positions of the frames that the kernels must pass over.
    pub(super) fn skipped(&self) -> impl Iterator<Item = usize> {
        self.exact.iter().flat_map(|exact| &exact.positions).chain(&self.unobserved).copied()
    }
}

/// A frame's value in the `column`th of `columns` lanes for each block.
pub(super) fn cell(lanes: &mut [Lane], columns: usize, frame: usize, column: usize) -> &mut f32 {
    &mut lanes[frame / LANES * columns + column].0[frame % LANES]
}

impl MixtureSet {
    /// Packs the rows `frame(0)` to `frame(count - 1)`.
    #[inline]
    pub(crate) fn pack<'a>(&self, count: usize, frame: impl Fn(usize) -> &'a [f64]) -> Chunk {
        let dim = self.parameters.dim();
        let origin = &self.standardiser.origin;
        let scale: Vec<_> = self.standardiser.unit.iter().map(|unit| unit.recip()).collect();
        let mut blocks = vec![Lane::default(); count.div_ceil(LANES) * dim];
        let mut unusual = Vec::new();
        let mut rows = Matrix::zeros(LANES, dim);
        dispatch!(level(), simd => for (first, block) in (0..count).step_by(LANES).zip(blocks.chunks_exact_mut(dim)) {
            let positions = first..count.min(first + LANES);
            for (row, position) in rows.iter_rows_mut().zip(positions.clone()) {
                for (cell, ((x, origin), scale)) in row.iter_mut().zip(frame(position).iter().zip(origin).zip(&scale)) {
                    *cell = ((x - origin) * scale) as f32;
                }
            }
            pack_rows(rows.view().slice_rows(0..positions.len()), 0, block);
            let mut is_usual = mask32x16::splat(simd, !self.needs_f64);
            for lane in block {
                is_usual &= lane.load(simd).abs().simd_le(OUTLIER);
            }
            if !is_usual.all_true() {
                let positions = positions.filter(|position| !is_usual.test(position % LANES));
                unusual.extend(positions.map(|position| (position, frame(position))));
            }
        });
        self.separate_exact(blocks, &unusual)
    }

    fn separate_exact(&self, mut blocks: Vec<Lane>, unusual: &[(usize, &[f64])]) -> Chunk {
        let dim = self.parameters.dim();
        let mut by_pattern = BTreeMap::<Vec<usize>, ExactFrames>::new();
        let mut unobserved = Vec::new();
        let mut offsets = Vec::new();
        for &(position, frame) in unusual {
            for d in 0..dim {
                *cell(&mut blocks, dim, position, d) = 0.0;
            }
            let missing = || (0..dim).filter(|&d| frame[d].is_nan());
            if missing().next().is_some() {
                offsets.resize(blocks.len() / dim * LANES, self.log_jacobian);
                offsets[position] -= self.standardiser.log_jacobian(missing());
            }
            if missing().count() == dim {
                unobserved.push(position);
            } else {
                let exact = by_pattern.entry(missing().collect()).or_default();
                exact.positions.push(position);
                exact.cells.extend(frame);
            }
        }
        Chunk { blocks, exact: by_pattern.into_values().collect(), unobserved, offsets }
    }

    /// Calls `visit` with the position, and every component's score, of each frame that is taken in `f64`.
    fn visit_exact(&self, chunk: &Chunk, mut visit: impl FnMut(usize, &mut [f64])) {
        for exact in &chunk.exact {
            let marginal = self.marginal(exact.first());
            let mut joint = vec![0.0; self.parameters.weights.len()];
            for (position, frame) in exact.frames() {
                marginal.log_joint(&self.parameters, frame, &mut joint);
                visit(position, &mut joint);
            }
        }
    }

    /// The standardised log-densities of the frames that the kernels take: `out[block * states + state]`.
    fn score_packed(&self, chunk: &Chunk, out: &mut [Lane]) {
        let level = level();
        let states = self.parameters.states;
        if self.parameters.components() == 1 {
            return self.kernels[0].log_joint(level, &chunk.blocks, out);
        }
        for (block, out) in chunk.blocks.chunks_exact(self.parameters.dim()).zip(out.chunks_exact_mut(states)) {
            for (out, kernel) in out.iter_mut().zip(&self.kernels) {
                *out = kernel.score_block(level, block);
            }
        }
    }

    /// The log-densities of all frames, less their [offsets](Self::offsets): `out[block * states + state]`.
    #[cfg(feature = "hmm")]
    pub(crate) fn score(&self, chunk: &Chunk, out: &mut [Lane]) {
        let states = self.parameters.states;
        self.score_packed(chunk, out);
        for &position in chunk.unobserved.iter() {
            for state in 0..states {
                *cell(out, states, position, state) = 0.0;
            }
        }
        self.visit_exact(chunk, |position, joint| {
            let offset = self.offsets(chunk, position / LANES)[position % LANES];
            for (state, joint) in joint.chunks_exact_mut(self.parameters.components()).enumerate() {
                *cell(out, states, position, state) =
                    ((normalise(joint) - offset) as f32).max(crate::kernel::MIN_LOG_DENSITY);
            }
        });
    }

    /// What standardisation took from the log-density of each frame of a block.
    pub(crate) fn offsets(&self, chunk: &Chunk, block: usize) -> [f64; LANES] {
        chunk.offsets.as_chunks().0.get(block).copied().unwrap_or([self.log_jacobian; LANES])
    }

    /// The log-density of each frame, for a set of one state.
    pub(crate) fn log_densities(&self, chunk: &Chunk, out: &mut [f64]) {
        let mut scores = vec![Lane::default(); out.len().div_ceil(LANES)];
        self.score_packed(chunk, &mut scores);
        for (block, (out, scores)) in out.chunks_mut(LANES).zip(scores).enumerate() {
            let terms = scores.0.into_iter().zip(self.offsets(chunk, block));
            for (out, (score, offset)) in out.iter_mut().zip(terms) {
                *out = f64::from(score) + offset;
            }
        }
        self.visit_exact(chunk, |position, joint| out[position] = normalise(joint));
    }

    /// The posteriors of the components, a row for each frame, for a set of one state.
    pub(crate) fn posteriors(&self, chunk: &Chunk, out: &mut [f64]) {
        let components = self.parameters.components();
        let mut lanes = vec![Lane::default(); components];
        for (block, out) in chunk.blocks.chunks_exact(self.parameters.dim()).zip(out.chunks_mut(LANES * components)) {
            self.kernels[0].log_joint(level(), block, &mut lanes);
            softmax::normalise(level(), components, &[Lane::splat(1.0)], &mut lanes);
            for (i, row) in out.chunks_exact_mut(components).enumerate() {
                for (out, lane) in row.iter_mut().zip(&lanes) {
                    *out = lane.0[i % LANES].into();
                }
            }
        }
        self.visit_exact(chunk, |position, joint| {
            normalise(joint);
            out[position * components..][..components].copy_from_slice(joint);
        });
    }
}
