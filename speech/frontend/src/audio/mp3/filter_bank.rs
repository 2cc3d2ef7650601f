//! From a granule's lines to samples: alias reduction, the inverse MDCT, and polyphase synthesis.
//!
//! Each transform is the standard's own matrix, with a subband or a sample in each SIMD lane. The fast algorithms would save
//! multiplications, and lose more to shuffles.

use super::side_info::{BlockType, Granule};
use super::tables::SYNTHESIS_WINDOW;
use super::{LINES, SLOTS, SUBBANDS};
use crate::audio::FULL_SCALE;
use primitives::blocks::{self, LANES, Lane};
use primitives::simd::{SimdBase, SimdFloat, dispatch, f32x16, level};
use primitives::{Matrix, MatrixView};
use std::f64::consts::PI;
use std::sync::LazyLock;

/// The lines on either side of the edge between two subbands that alias reduction mixes.
pub const ALIAS_REACH: usize = 8;
/// The tangents of the angles by which it turns them (cᵢ).
const ALIAS_TANGENTS: [f64; ALIAS_REACH] = [-0.6, -0.535, -0.33, -0.185, -0.095, -0.041, -0.0142, -0.0037];
/// A sample is made of this many time slots.
const TAPS: usize = 16;
/// A slot's subbands, or its samples, fill this many lanes.
const HALVES: usize = SUBBANDS / LANES;
/// Slots that are windowed together. Their sums fit AVX2's registers.
const TILE: usize = 6;

struct Tables {
    alias_cosines: [f32; ALIAS_REACH],
    alias_sines: [f32; ALIAS_REACH],
    /// By block type, from a subband's lines to two granules of its windowed samples.
    imdct: [Matrix<f32>; 4],
    /// By quarter of the standard's vector V, what each subband adds to it.
    matrixing: [[Lane; SUBBANDS]; 2 * HALVES],
    /// By tap.
    window: [[Lane; HALVES]; TAPS],
}

/// What a `line` adds to sample `time` of an inverse MDCT that gives `length` samples.
fn imdct_term(length: usize, time: usize, line: usize) -> f64 {
    (PI * ((2 * time + 1 + length / 2) * (2 * line + 1)) as f64 / (2 * length) as f64).cos()
}

fn imdct_matrix(block_type: BlockType) -> Matrix<f32> {
    const LONG: usize = 2 * SLOTS;
    const SHORT: usize = LONG / 3;
    let sine = |length: usize, time: usize| (PI * (time as f64 + 0.5) / length as f64).sin();
    let start_window = |time: usize| match time {
        0..18 => sine(LONG, time),
        18..24 => 1.0,
        24..30 => sine(SHORT, time - 18),
        _ => 0.0,
    };
    let term = |time: usize, line: usize| match block_type {
        BlockType::Normal => sine(LONG, time) * imdct_term(LONG, time, line),
        BlockType::Start => start_window(time) * imdct_term(LONG, time, line),
        BlockType::Stop => start_window(LONG - 1 - time) * imdct_term(LONG, time, line),
        BlockType::Short => match time.checked_sub((1 + line % 3) * SHORT / 2) {
            Some(time @ 0..SHORT) => sine(SHORT, time) * imdct_term(SHORT, time, line / 3),
            _ => 0.0,
        },
    };
    Matrix::from_fn(LONG, SLOTS, |time, line| term(time, line) as f32)
}

/// The standard's D, at the scale of 16-bit samples.
fn window_weight(index: usize) -> f32 {
    let mirrored = TAPS * SUBBANDS - index;
    let sign = if index > mirrored && !index.is_multiple_of(2 * SUBBANDS) { -1 } else { 1 };
    (sign * SYNTHESIS_WINDOW[index.min(mirrored)]) as f32 * (FULL_SCALE / 65_536.0)
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    use std::array::from_fn;
    let matrixing = |at: usize, subband: usize| (PI * ((16 + at) * (2 * subband + 1)) as f64 / 64.0).cos() as f32;
    Tables {
        alias_cosines: ALIAS_TANGENTS.map(|tangent| tangent.atan().cos() as f32),
        alias_sines: ALIAS_TANGENTS.map(|tangent| tangent.atan().sin() as f32),
        imdct: [BlockType::Normal, BlockType::Start, BlockType::Short, BlockType::Stop].map(imdct_matrix),
        matrixing: from_fn(|quarter| from_fn(|subband| Lane(from_fn(|at| matrixing(quarter * LANES + at, subband))))),
        window: from_fn(|tap| from_fn(|half| Lane(from_fn(|at| window_weight(tap * SUBBANDS + half * LANES + at))))),
    }
});

/// Undoes what the encoder did across the edges between these `subbands`.
#[inline(always)]
fn reduce_aliasing(tables: &Tables, subbands: &mut [[f32; SLOTS]]) {
    for edge in 1..subbands.len() {
        let below: [f32; ALIAS_REACH] = std::array::from_fn(|at| subbands[edge - 1][SLOTS - 1 - at]);
        let above: [f32; ALIAS_REACH] = std::array::from_fn(|at| subbands[edge][at]);
        for (at, (cosine, sine)) in tables.alias_cosines.into_iter().zip(tables.alias_sines).enumerate() {
            subbands[edge - 1][SLOTS - 1 - at] = below[at] * cosine - above[at] * sine;
            subbands[edge][at] = above[at] * cosine + below[at] * sine;
        }
    }
}

/// What one channel's earlier granules leave to the next. Two granules replace all of it.
#[derive(Clone)]
pub struct FilterBank {
    /// The second half of the last inverse MDCT.
    overlap: [[Lane; SLOTS]; HALVES],
    /// By quarter of V: the slots that the window still reaches, and then those of the granule.
    history: [[Lane; TAPS - 1 + SLOTS]; 2 * HALVES],
}

impl FilterBank {
    pub const SILENT: Self = Self { overlap: [[Lane::splat(0.0); _]; _], history: [[Lane::splat(0.0); _]; _] };

    /// The samples of a `granule` of which only the lowest `subbands` are wanted. That number must never change. If it is a
    /// mixed block, the lowest `normal_subbands` have the normal window.
    pub fn synthesise(
        &mut self,
        granule: &Granule,
        normal_subbands: usize,
        subbands: &mut [[f32; SLOTS]],
        samples: &mut [f32; LINES],
    ) {
        let tables = &*TABLES;
        let normal_subbands = if granule.is_mixed { normal_subbands.min(subbands.len()) } else { 0 };
        let long_subbands = if granule.block_type == BlockType::Short { normal_subbands } else { subbands.len() };
        dispatch!(level(), _ => reduce_aliasing(tables, &mut subbands[..long_subbands]));

        // Until they are overwritten, `samples` hold the subbands' samples, slot by slot.
        let width = subbands.len().next_multiple_of(LANES);
        let slots = &mut samples[..SLOTS * width];
        for (half, subbands) in subbands.chunks(LANES).enumerate() {
            let rows: [&[f32]; LANES] = std::array::from_fn(|at| &subbands.get(at).unwrap_or(&[0.0; SLOTS])[..]);
            let mut lines = [Lane::default(); SLOTS];
            blocks::pack(&rows, &mut lines);
            let mut windowed = [Lane::default(); 2 * SLOTS];
            blocks::transform(tables.imdct[granule.block_type as usize].view(), &lines, &mut windowed);
            if half == 0 && normal_subbands > 0 {
                let mut normal = windowed;
                blocks::transform(tables.imdct[BlockType::Normal as usize].view(), &lines, &mut normal);
                for (lane, normal) in windowed.iter_mut().zip(&normal) {
                    lane.0[..normal_subbands].copy_from_slice(&normal.0[..normal_subbands]);
                }
            }
            self.add_overlap(half, &windowed, slots, width);
        }

        let slots = MatrixView::new(SLOTS, width, slots).expect("it was cut to that size");
        for (history, matrixing) in self.history.iter_mut().zip(&tables.matrixing) {
            history.copy_within(SLOTS.., 0);
            blocks::transform(slots, &matrixing[..width], &mut history[TAPS - 1..]);
        }
        self.apply_window(tables, samples);
    }

    /// Writes one `half` of each of the `slots`. Odd subbands are upside down in frequency, so their odd samples change sign.
    fn add_overlap(&mut self, half: usize, windowed: &[Lane; 2 * SLOTS], slots: &mut [f32], width: usize) {
        const SIGNS: [Lane; 2] =
            [Lane::splat(1.0), Lane([1., -1., 1., -1., 1., -1., 1., -1., 1., -1., 1., -1., 1., -1., 1., -1.])];
        dispatch!(level(), simd => {
            for (time, overlap) in self.overlap[half].iter_mut().enumerate() {
                let sum = (windowed[time].load(simd) + overlap.load(simd)) * SIGNS[time % 2].load(simd);
                sum.store_slice(&mut slots[time * width + half * LANES..][..LANES]);
                *overlap = windowed[SLOTS + time];
            }
        });
    }

    /// Even taps take the first half of V, and odd taps the second.
    fn apply_window(&self, tables: &Tables, samples: &mut [f32; LINES]) {
        dispatch!(level(), simd => {
            for first in (0..SLOTS).step_by(TILE) {
                for half in 0..HALVES {
                    let mut sums = [f32x16::splat(simd, 0.0); TILE];
                    for (tap, weights) in tables.window.iter().enumerate() {
                        let weight = weights[half].load(simd);
                        let history = &self.history[tap % 2 * HALVES + half][first + TAPS - 1 - tap..][..TILE];
                        for (sum, slot) in sums.iter_mut().zip(history) {
                            *sum = slot.load(simd).mul_add(weight, *sum);
                        }
                    }
                    for (time, sum) in sums.into_iter().enumerate() {
                        sum.store_slice(&mut samples[(first + time) * SUBBANDS + half * LANES..][..LANES]);
                    }
                }
            }
        });
    }
}
