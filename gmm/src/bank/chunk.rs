//! Packing frames for a [`Bank`], and scoring them.

use super::Bank;
use super::exact::normalise;
use crate::kernel::softmax;
use primitives::blocks::{LANES, Lane};
use primitives::simd::level;
use std::collections::BTreeMap;

/// A frame this many standard deviations of the whole data from its mean is scored in `f64`.
const OUTLIER: f32 = 1e6;

/// Some hundreds of frames, standardised and packed for scoring.
#[derive(Debug)]
pub struct Chunk {
    /// With zeros in place of the frames that are set aside.
    pub(super) blocks: Vec<Lane>,
    pub(super) aside: Vec<Aside>,
    /// Frames with no cell observed.
    pub(super) blank: Vec<usize>,
    /// What the scores of each frame leave out, if any frame has missing cells.
    offsets: Vec<f64>,
}

/// Frames to be taken in `f64`, which all lack the same cells.
#[derive(Debug, Default)]
pub(super) struct Aside {
    places: Vec<usize>,
    cells: Vec<f64>,
}

impl Aside {
    /// Each frame with its place in the chunk.
    pub(super) fn frames(&self) -> impl ExactSizeIterator<Item = (usize, &[f64])> + Clone {
        self.places.iter().copied().zip(self.cells.chunks_exact(self.cells.len() / self.places.len()))
    }

    pub(super) fn first(&self) -> &[f64] {
        &self.cells[..self.cells.len() / self.places.len()]
    }
}

impl Chunk {
    /// The places of the frames that the kernels must pass over.
    pub(super) fn skipped(&self) -> impl Iterator<Item = usize> {
        self.aside.iter().flat_map(|aside| &aside.places).chain(&self.blank).copied()
    }
}

/// A frame's value in the `column`th of `columns` lanes for each block.
pub(super) fn cell(lanes: &mut [Lane], columns: usize, frame: usize, column: usize) -> &mut f32 {
    &mut lanes[frame / LANES * columns + column].0[frame % LANES]
}

impl Bank {
    /// Packs the rows `frame(0)` to `frame(count - 1)`.
    #[inline]
    pub(crate) fn pack<'a>(&self, count: usize, frame: impl Fn(usize) -> &'a [f64]) -> Chunk {
        let (dim, origin) = (self.parameters.dim(), &self.space.origin);
        let scale: Vec<_> = self.space.unit.iter().map(|unit| unit.recip()).collect();
        let (mut blocks, mut unusual) = (vec![Lane::default(); count.div_ceil(LANES) * dim], Vec::new());
        for (first, block) in (0..count).step_by(LANES).zip(blocks.chunks_exact_mut(dim)) {
            let places = first..count.min(first + LANES);
            for (i, place) in places.clone().enumerate() {
                for (lane, ((x, origin), scale)) in block.iter_mut().zip(frame(place).iter().zip(origin).zip(&scale)) {
                    lane.0[i % LANES] = ((x - origin) * scale) as f32;
                }
            }
            let usual = |x: &f32| x.abs() <= OUTLIER && !self.needs_f64;
            if !block.iter().flat_map(|lane| &lane.0).fold(true, |all, x| all & usual(x)) {
                for place in places.filter(|place| !block.iter().all(|lane| usual(&lane.0[place % LANES]))) {
                    unusual.push((place, frame(place)));
                }
            }
        }
        self.set_aside(blocks, &unusual)
    }

    fn set_aside(&self, mut blocks: Vec<Lane>, unusual: &[(usize, &[f64])]) -> Chunk {
        let dim = self.parameters.dim();
        let (mut by_pattern, mut blank, mut offsets) = (BTreeMap::<Vec<usize>, Aside>::new(), Vec::new(), Vec::new());
        for &(place, frame) in unusual {
            (0..dim).for_each(|d| *cell(&mut blocks, dim, place, d) = 0.0);
            let missing = || (0..dim).filter(|&d| frame[d].is_nan());
            if missing().next().is_some() {
                offsets.resize(blocks.len() / dim * LANES, self.log_jacobian);
                offsets[place] -= self.space.log_jacobian(missing());
            }
            if missing().count() == dim {
                blank.push(place);
            } else {
                let aside = by_pattern.entry(missing().collect()).or_default();
                aside.places.push(place);
                aside.cells.extend(frame);
            }
        }
        Chunk { blocks, aside: by_pattern.into_values().collect(), blank, offsets }
    }

    /// Calls `visit` with the place, and every component's score, of each frame that was set aside.
    fn visit_aside(&self, chunk: &Chunk, mut visit: impl FnMut(usize, &mut [f64])) {
        for aside in &chunk.aside {
            let (marginal, mut joint) = (self.marginal(aside.first()), vec![0.0; self.parameters.weights.len()]);
            for (place, frame) in aside.frames() {
                marginal.log_joint(&self.parameters, frame, &mut joint);
                visit(place, &mut joint);
            }
        }
    }

    /// The standardised log-densities of the frames that were not set aside: `out[block * states + state]`.
    fn score_packed(&self, chunk: &Chunk, out: &mut [Lane]) {
        let (level, states) = (level(), self.parameters.states);
        if self.parameters.components() == 1 {
            return self.kernels[0].log_joint(level, &chunk.blocks, out);
        }
        for (block, out) in chunk.blocks.chunks_exact(self.parameters.dim()).zip(out.chunks_exact_mut(states)) {
            out.iter_mut().zip(&self.kernels).for_each(|(out, kernel)| *out = kernel.score_block(level, block));
        }
    }

    /// The log-densities of all frames, less their [offsets](Self::offsets): `out[block * states + state]`.
    #[cfg(feature = "hmm")]
    pub(crate) fn score(&self, chunk: &Chunk, out: &mut [Lane]) {
        let states = self.parameters.states;
        self.score_packed(chunk, out);
        chunk.blank.iter().for_each(|&place| (0..states).for_each(|state| *cell(out, states, place, state) = 0.0));
        self.visit_aside(chunk, |place, joint| {
            let offset = self.offsets(chunk, place / LANES)[place % LANES];
            for (state, joint) in joint.chunks_exact_mut(self.parameters.components()).enumerate() {
                *cell(out, states, place, state) = ((normalise(joint) - offset) as f32).max(crate::kernel::LOWEST);
            }
        });
    }

    /// What standardisation took from the log-density of each frame of a block.
    pub(crate) fn offsets(&self, chunk: &Chunk, block: usize) -> [f64; LANES] {
        chunk.offsets.as_chunks().0.get(block).copied().unwrap_or([self.log_jacobian; LANES])
    }

    /// The log-density of each frame, for a bank of one state.
    pub(crate) fn log_densities(&self, chunk: &Chunk, out: &mut [f64]) {
        let mut scores = vec![Lane::default(); out.len().div_ceil(LANES)];
        self.score_packed(chunk, &mut scores);
        for (block, (out, scores)) in out.chunks_mut(LANES).zip(scores).enumerate() {
            let terms = scores.0.into_iter().zip(self.offsets(chunk, block));
            out.iter_mut().zip(terms).for_each(|(out, (score, offset))| *out = f64::from(score) + offset);
        }
        self.visit_aside(chunk, |place, joint| out[place] = normalise(joint));
    }

    /// The posteriors of the components, a row for each frame, for a bank of one state.
    pub(crate) fn posteriors(&self, chunk: &Chunk, out: &mut [f64]) {
        let components = self.parameters.components();
        let mut lanes = vec![Lane::default(); components];
        for (block, out) in chunk.blocks.chunks_exact(self.parameters.dim()).zip(out.chunks_mut(LANES * components)) {
            self.kernels[0].log_joint(level(), block, &mut lanes);
            softmax::normalise(level(), components, &[Lane::splat(1.0)], &mut lanes);
            for (i, row) in out.chunks_exact_mut(components).enumerate() {
                row.iter_mut().zip(&lanes).for_each(|(out, lane)| *out = lane.0[i % LANES].into());
            }
        }
        self.visit_aside(chunk, |place, joint| {
            normalise(joint);
            out[place * components..][..components].copy_from_slice(joint);
        });
    }
}
