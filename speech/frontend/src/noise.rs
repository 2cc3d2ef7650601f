//! Noise that is the same in every run, and does not depend on how frames are shared among threads.

use primitives::hash::scramble_u32;

/// The first of a frame's seeds. The others follow it.
#[inline(always)]
pub(crate) fn frame_seed(frame: usize) -> u32 {
    scramble_u32((frame + 1) as u32)
}

/// The sum of four random bytes, which is nearly Gaussian, with a mean of 0 and this standard deviation.
#[inline(always)]
pub(crate) fn sample(seed: u32, deviation: f32) -> f32 {
    let scale = deviation / (65535.0f32 / 3.0).sqrt();
    let bits = scramble_u32(seed);
    let pairs = (bits & 0x00ff_00ff) + (bits >> 8 & 0x00ff_00ff);
    scale * (((pairs & 0xffff) + (pairs >> 16)) as i32 - 510) as f32
}
