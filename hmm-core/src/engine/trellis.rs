//! The tables of the recursions over one bundle, which every arithmetic shares.

use super::arcs::TILE;
use crate::CHUNK_BLOCKS;
use primitives::blocks::{LANES, Lane};
use primitives::simd::{fearless::mask32x16, *};

/// Smaller posteriors become 0: they are within the error of the recursions, and would slow emission
/// models down with subnormal products.
const MIN_POSTERIOR: f32 = 1e-12;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Arithmetic {
    /// Sums of products in plain `f32`.
    #[default]
    Scaled,
    /// Sums of products with a separate exponent.
    Wide,
    /// Maxima of sums of logarithms.
    Viterbi,
}

/// Why a recursion gave up.
#[derive(Clone, Copy)]
pub enum Halt {
    /// [`Arithmetic::Scaled`] cannot vouch for its result.
    Range,
    /// No path survives this row of the frames, or a score there is NaN or +∞.
    Row(usize),
}

/// The logarithm of α just before each lane's segment, or of β at its last frame. `None` where the sequence ends.
pub type Edges<'a> = [Option<&'a [f64]>; LANES];

/// A lane per state, for one step or many. Only [`Arithmetic::Wide`] uses the exponents.
#[derive(Default)]
pub struct Table {
    pub values: Vec<Lane>,
    pub exponents: Vec<Lane>,
}

/// Which lanes hold what.
#[derive(Clone, Copy, Default)]
pub struct Lanes {
    /// The loaded steps that each lane has frames for.
    pub lens: Lane,
    /// 1 where step 0 starts a sequence.
    pub starts: Lane,
    /// The row of each lane's step 0.
    pub rows: [usize; LANES],
}

impl Lanes {
    /// The lanes that have a frame at `step`.
    #[inline(always)]
    pub fn live<S: Simd>(&self, simd: S, step: usize) -> mask32x16<S> {
        self.lens.load(simd).simd_gt(step as f32)
    }

    /// The lanes whose step 0 starts a sequence.
    #[inline(always)]
    pub fn starting<S: Simd>(&self, simd: S) -> mask32x16<S> {
        self.starts.load(simd).simd_gt(0.0)
    }

    /// Puts `values`, one for each state, in the lanes that start a sequence.
    #[inline(always)]
    pub fn start<S: Simd>(&self, simd: S, row: &mut [Lane], values: impl Iterator<Item = f32>) {
        for (lane, value) in row.iter_mut().zip(values) {
            lane.store(self.starting(simd).select(f32x16::splat(simd, value), lane.load(simd)));
        }
    }

    /// The lanes that come to `step` by a transition.
    #[inline(always)]
    pub fn moving<S: Simd>(&self, simd: S, step: usize) -> mask32x16<S> {
        if step == 0 { self.live(simd, 0) & !self.starting(simd) } else { self.live(simd, step) }
    }

    /// Halts at the first live lane of `failed`.
    #[inline(always)]
    pub fn check<S: Simd>(&self, simd: S, step: usize, failed: mask32x16<S>) -> Result<(), Halt> {
        match (failed & self.live(simd, step)).to_bitmask() {
            0 => Ok(()),
            bits => Err(Halt::Row(self.rows[bits.trailing_zeros() as usize] + step)),
        }
    }
}

/// The first `len` lanes, after making room for them.
pub fn grow(lanes: &mut Vec<Lane>, len: usize) -> &mut [Lane] {
    if lanes.len() < len {
        *lanes = vec![Lane::default(); len];
    }
    &mut lanes[..len]
}

/// A sum for each lane.
pub type Totals = [f64; LANES];

#[inline(always)]
pub fn add_live<S: Simd>(totals: &mut Totals, live: mask32x16<S>, terms: f32x16<S>, scale: f64) {
    let terms = live.select(terms, f32x16::splat(terms.simd, 0.0)).to_array();
    for lane in 0..LANES {
        totals[lane] += scale * f64::from(terms[lane]);
    }
}

#[inline(always)]
pub fn flush<S: Simd>(posterior: f32x16<S>) -> f32x16<S> {
    posterior.simd_gt(MIN_POSTERIOR).select(posterior, f32x16::splat(posterior.simd, 0.0))
}

/// Where a state's value for a step of the chunk lies in [`Trellis::arrivals`]: a tile's values lie together.
#[inline(always)]
pub fn tiled(state: usize, step: usize) -> usize {
    (state / TILE * CHUNK_BLOCKS + step) * TILE + state % TILE
}

/// The working memory of one task, kept from bundle to bundle.
#[derive(Default)]
pub struct Trellis {
    /// The bundle, the chunks and the arithmetic of the scores, if they are of the present run.
    pub loaded: Option<(usize, std::ops::Range<usize>, Arithmetic)>,
    pub states: usize,
    pub steps: usize,
    pub lanes: Lanes,
    pub arithmetic: Arithmetic,
    /// b_t(j), relative to the frame's best state. Lanes without a frame hold 1.
    pub scores: Table,
    /// What the scores were divided by, as a logarithm summed over steps.
    pub offsets: Totals,
    /// Row 0 is α before step 0, and row t + 1 is α_t.
    pub alphas: Table,
    /// β at the step in hand.
    pub beta: Table,
    /// b_t(j) β_t(j) at the step in hand.
    pub scored_beta: Table,
    /// For each step of a chunk, the w_t(j) with ξ_t(i, j) = α_t−1(i) a_ij w_t(j).
    pub arrivals: Table,
    /// One chunk of α, state by state.
    pub departures: Vec<Lane>,
    /// One chunk of γ.
    pub posteriors: Vec<Lane>,
    /// The best state at each step of a chunk, after the best state at the step before it.
    pub path: Vec<[u32; LANES]>,
    /// Row i is α at the last step if state i came just before step 0. Each row has one exponent.
    pub transfers: Table,
}

impl Trellis {
    /// The number of states, which the compiler knows if they are [few](super::arcs::FEW_STATES).
    #[inline(always)]
    pub fn states<const FEW: usize>(&self) -> usize {
        if FEW > 0 { FEW } else { self.states }
    }
}
