//! The scales that a model's Gaussians share, and frames in bytes.

use super::dot::BYTE_SHIFT;
use primitives::blocks::{LANES, Lane};
use primitives::hash::scramble;
use primitives::simd::fearless::i32x16;
use primitives::simd::*;

/// The byte of a linear term that is zero. Squares have no sign, and count from 0.
pub(super) const LINEAR_ZERO: f32 = 128.0;
const LINEAR_RANGE: f32 = 127.0;
const SQUARE_RANGE: f32 = 255.0;

/// How far the coefficient of a square typically is from zero, as a share of the typical precision.
const PRECISION_SPREAD: f32 = 0.4;
/// The means are taken to vary by at least this share of a Gaussian's variance, even where a sample of them is all alike.
const LEAST_MEAN_SPREAD: f32 = 0.25;

/// Sixteen dimensions of a [`Quantiser`].
#[derive(Clone, Debug)]
pub(super) struct Dimensions {
    pub centre: Lane,
    /// That of a typical Gaussian.
    pub precision: Lane,
    /// What the terms are divided by,
    pub linear_scale: Lane,
    pub square_scale: Lane,
    /// and their reciprocals.
    pub over_linear_scale: Lane,
    pub over_square_scale: Lane,
}

/// Rounds frames to bytes, for [`DiagGmm::score_quantised`](crate::DiagGmm::score_quantised). One serves all the mixtures
/// that score the same frames.
#[derive(Clone, Debug)]
pub struct Quantiser {
    dim: usize,
    /// Past the last dimension the centre is 0, and all else is 1.
    dimensions: Vec<Dimensions>,
    digest: u64,
}

impl Quantiser {
    /// For Gaussians like these, which are given by their means and variances. `None` if there are none, or their
    /// values are too extreme to be scaled.
    pub(crate) fn of_gaussians(sample: &[(&[f32], &[f32])]) -> Option<Self> {
        let dim = sample.first()?.0.len();
        let one = Lane::splat(1.0);
        let padding = Dimensions {
            centre: Lane::default(),
            precision: one,
            linear_scale: one,
            square_scale: one,
            over_linear_scale: one,
            over_square_scale: one,
        };
        let mut dimensions = vec![padding; dim.div_ceil(LANES)];
        let mut digest = 0;
        let count = sample.len() as f32;
        for d in 0..dim {
            let centre = sample.iter().map(|(mean, _)| mean[d]).sum::<f32>() / count;
            let between = sample.iter().map(|(mean, _)| (mean[d] - centre).powi(2)).sum::<f32>() / count;
            let within = sample.iter().map(|(_, variance)| variance[d]).sum::<f32>() / count;
            // Each scale is the root of a typical term over a typical coefficient.
            let total = between + within;
            let linear_scale = within.sqrt() * (total / (between + LEAST_MEAN_SPREAD * within)).sqrt().sqrt();
            let square_scale = within.sqrt() * (total / PRECISION_SPREAD).sqrt();
            let own = &mut dimensions[d / LANES];
            own.centre.0[d % LANES] = centre;
            digest = scramble(digest ^ u64::from(centre.to_bits()));
            for (lane, value) in [
                (&mut own.precision, within.recip()),
                (&mut own.linear_scale, linear_scale),
                (&mut own.square_scale, square_scale),
                (&mut own.over_linear_scale, linear_scale.recip()),
                (&mut own.over_square_scale, square_scale.recip()),
            ] {
                if !value.is_normal() {
                    return None;
                }
                lane.0[d % LANES] = value;
                digest = scramble(digest ^ u64::from(value.to_bits()));
            }
        }
        Some(Self { dim, dimensions, digest })
    }

    /// The length of a frame.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The lanes of a quantised block. As in any block, each holds 32 bits for each frame, so frames can be moved
    /// between blocks; but the bits are not a float's.
    pub fn lanes(&self) -> usize {
        2 + self.words()
    }

    /// Words of four bytes, each with the two terms of two dimensions.
    pub(super) fn words(&self) -> usize {
        self.dim.div_ceil(2)
    }

    pub(super) fn dimensions(&self) -> &[Dimensions] {
        &self.dimensions
    }

    /// Tells this quantiser from others.
    pub(crate) fn digest(&self) -> u64 {
        self.digest
    }

    /// Rounds the frames of `block`, and writes them to `out`.
    ///
    /// # Panics
    /// If `block` is not [`dim`](Self::dim) lanes long, or `out` is not [`lanes`](Self::lanes) long.
    pub fn quantise(&self, block: &[Lane], out: &mut [Lane]) {
        self.quantise_at(level(), block, out);
    }

    /// A quantised block is each frame's step, the part of its scores that all Gaussians share, and then its terms.
    pub(crate) fn quantise_at(&self, level: Level, block: &[Lane], out: &mut [Lane]) {
        /// Adding it rounds a small positive number to an integer, and leaves that in the low bits.
        const ROUNDER: f32 = (1 << 23) as f32;
        const SIGN_BITS: i32 = i32::from_ne_bytes([BYTE_SHIFT as u8; 4]);
        assert_eq!((block.len(), out.len()), (self.dim, self.lanes()));
        dispatch!(level, simd => {
            let zero = f32x16::splat(simd, 0.0);
            let (mut largest_linear, mut largest_square, mut distance) = (zero, zero, zero);
            for (own, lanes) in self.dimensions.iter().zip(block.chunks(LANES)) {
                for (d, lane) in (0..LANES).zip(lanes) {
                    let offset = lane.load(simd) - own.centre.0[d];
                    let square = offset * offset;
                    largest_linear = largest_linear.max(offset.abs() * own.over_linear_scale.0[d]);
                    largest_square = largest_square.max(square * own.over_square_scale.0[d]);
                    distance = square.mul_add(own.precision.0[d], distance);
                }
            }
            let step = (largest_linear * LINEAR_RANGE.recip()).max(largest_square * SQUARE_RANGE.recip());
            let step = step.max(f32::MIN_POSITIVE.sqrt());
            out[0].store(step);
            out[1].store(distance * -0.5);
            let over_step = 1.0 / step;
            for (index, (pair, out)) in block.chunks(2).zip(&mut out[2..]).enumerate() {
                let own = &self.dimensions[2 * index / LANES];
                let mut word = i32x16::splat(simd, 0);
                for (half, lane) in (0..2).zip(pair) {
                    let d = (2 * index + half) % LANES;
                    let offset = lane.load(simd) - own.centre.0[d];
                    let in_steps = offset * over_step;
                    let linear = in_steps.mul_add(own.over_linear_scale.0[d], ROUNDER + LINEAR_ZERO);
                    let square = (in_steps * offset).mul_add(own.over_square_scale.0[d], ROUNDER);
                    let bytes = (linear.bitcast::<i32x16<_>>() | (square.bitcast::<i32x16<_>>() << 8)) & 0xffff;
                    word |= bytes << (16 * half as u32);
                }
                out.store((word ^ SIGN_BITS).bitcast());
            }
        });
    }
}
