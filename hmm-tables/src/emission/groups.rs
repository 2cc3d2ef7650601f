//! Frames eight at a time, in `f64`: half of each of the engine's blocks.

use hmm_core::{LANES, Lane};
use primitives::simd::{fearless::f64x8, *};

/// Frames in a group.
pub const GROUP: usize = LANES / 2;

/// The least log-density of a frame that is possible, so that it stays possible in `f32`.
const MIN_LOG_DENSITY: f64 = -1e30;

/// One state's lanes among those of all states.
#[derive(Clone, Copy)]
pub struct StateLanes {
    pub state: usize,
    pub states: usize,
}

impl StateLanes {
    /// The posteriors of a group's frames.
    #[inline(always)]
    pub fn load<S: Simd>(self, simd: S, posteriors: &[Lane], group: usize) -> f64x8<S> {
        let narrow = &posteriors[group / 2 * self.states + self.state].0.as_chunks::<GROUP>().0[group % 2];
        let mut wide = [0.0; GROUP];
        for (wide, &narrow) in wide.iter_mut().zip(narrow) {
            *wide = narrow.into();
        }
        f64x8::load_array(simd, wide)
    }

    /// Writes the log-densities of a group's frames.
    #[inline(always)]
    pub fn store<S: Simd>(self, log_densities: f64x8<S>, scores: &mut [Lane], group: usize) {
        let impossible = f64x8::splat(log_densities.simd, f64::NEG_INFINITY);
        let wide = log_densities.is_finite().select(log_densities.max(MIN_LOG_DENSITY), impossible);
        let narrow = &mut scores[group / 2 * self.states + self.state].0.as_chunks_mut::<GROUP>().0[group % 2];
        for (narrow, wide) in narrow.iter_mut().zip(wide.to_array()) {
            *narrow = wide as f32;
        }
    }
}
