//! Features that look at neighbouring frames.

use crate::error::{OptionsError, check_range};
use primitives::blocks::{self, LANES, Lane};
use primitives::simd::{dispatch, level};
use primitives::{Matrix, MatrixView};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const MAX_TAPS: usize = 2 * Expansion::MAX_CONTEXT + 1;
const MAX_ORDER: usize = 4;

/// How a frame is widened with its neighbours. Beyond either end of the utterance the edge frame repeats.
///
/// The methods panic if [`check`](Self::check) fails, or `out` is not [`output_dim`](Self::output_dim) long.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub enum Expansion {
    /// The frame alone.
    #[default]
    None,
    /// The frame, then its derivatives. The first is the regression slope Σ j·x(t + j) / Σ j², j = −window…window.
    /// Each further one convolves those taps once more and runs over the static frames.
    Deltas {
        /// Derivatives taken, at most 4.
        order: usize,
        /// Frames on each side of one regression.
        window: usize,
    },
    /// Whole frames side by side, oldest first.
    Splice {
        /// Frames before.
        left: usize,
        /// Frames after.
        right: usize,
    },
}

impl Serialize for Expansion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Expansion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let expansion = Self::deserialize(deserializer)?;
        expansion.check().map(|()| expansion).map_err(serde::de::Error::custom)
    }
}

/// The taps of the next derivative, from the `taps` of the last. Both start at their earliest frame.
#[inline(always)]
fn differentiate(taps: &[f32], window: usize, next: &mut [f32; MAX_TAPS]) {
    let squares = (window * (window + 1) * (2 * window + 1) / 3) as f32;
    for j in 0..=2 * window {
        let weight = (j as f32 - window as f32) / squares;
        next[j..].iter_mut().zip(taps).for_each(|(sum, tap)| *sum += weight * tap);
    }
}

/// Row k holds the 2·k·window + 1 taps of derivative k.
#[inline(always)]
fn delta_taps(order: usize, window: usize) -> [[f32; MAX_TAPS]; MAX_ORDER + 1] {
    let mut taps = [[0.0; MAX_TAPS]; MAX_ORDER + 1];
    taps[0][0] = 1.0;
    for k in 0..order {
        let (done, next) = taps.split_at_mut(k + 1);
        differentiate(&done[k][..=2 * k * window], window, &mut next[0]);
    }
    taps
}

impl Expansion {
    /// How far to either side a frame may look.
    pub const MAX_CONTEXT: usize = 16;

    /// Whether the context is within [`MAX_CONTEXT`](Self::MAX_CONTEXT).
    pub fn check(self) -> Result<(), OptionsError> {
        let limit = Self::MAX_CONTEXT as f64;
        match self {
            Self::None => Ok(()),
            Self::Deltas { order, window } => {
                check_range("delta-order", order as f64, 0.0, MAX_ORDER as f64)?;
                check_range("delta-window", window as f64, 1.0, (limit / order.max(1) as f64).floor())
            }
            Self::Splice { left, right } => {
                check_range("left-context", left as f64, 0.0, limit)?;
                check_range("right-context", right as f64, 0.0, limit)
            }
        }
    }

    /// Frames looked at before and after.
    pub fn context(self) -> (usize, usize) {
        match self {
            Self::None => (0, 0),
            Self::Deltas { order, window } => (order * window, order * window),
            Self::Splice { left, right } => (left, right),
        }
    }

    /// The dimension that static frames of `dim` grow to.
    pub fn output_dim(self, dim: usize) -> usize {
        match self {
            Self::None => dim,
            Self::Deltas { order, .. } => dim * (order + 1),
            Self::Splice { left, right } => dim * (left + 1 + right),
        }
    }

    /// The block of frames that starts at `first_frame`, padded with zeros past the last row of `statics`.
    pub fn block(self, statics: MatrixView<'_, f32>, first_frame: usize, out: &mut [Lane]) {
        assert!(out.len() == self.output_dim(statics.cols()) && first_frame < statics.rows());
        match self {
            Self::None => blocks::pack_rows(statics, first_frame, out),
            _ => dispatch!(level(), _simd => self.widen(statics, first_frame, out)),
        }
    }

    #[inline(always)]
    fn widen(self, statics: MatrixView<'_, f32>, first_frame: usize, out: &mut [Lane]) {
        const STRIP: usize = LANES + MAX_TAPS - 1;
        const GROUP: usize = 16;
        let (left, right) = self.context();
        let dim = statics.cols();
        let last = statics.rows() - 1;
        let taps = match self {
            Self::Deltas { order, window } => delta_taps(order, window),
            _ => delta_taps(0, 0),
        };
        // A strip is one dimension over time, so a shift in time is an unaligned load.
        let mut strips = [[0.0; STRIP]; GROUP];
        for group in (0..dim).step_by(GROUP) {
            for i in 0..(left + LANES + right).min(STRIP) {
                let row = &statics.row((first_frame + i).saturating_sub(left).min(last))[group..];
                strips.iter_mut().zip(row).for_each(|(strip, &value)| strip[i] = value);
            }
            for (d, strip) in (group..dim).zip(&strips) {
                if let Self::Deltas { order, window } = self {
                    for (k, taps) in taps.iter().enumerate().take(order + 1) {
                        let mut sum = [0.0; LANES];
                        for (tap, x) in taps[..=2 * k * window].iter().zip(strip[left - k * window..].windows(LANES)) {
                            sum.iter_mut().zip(x).for_each(|(sum, x)| *sum += tap * x);
                        }
                        out[k * dim + d] = Lane(sum);
                    }
                } else {
                    for (k, x) in strip[..left + LANES + right].windows(LANES).enumerate() {
                        out[k * dim + d].0.copy_from_slice(x);
                    }
                }
            }
        }
        let real = statics.rows() - first_frame;
        if real < LANES {
            for lane in out {
                lane.0 = std::array::from_fn(|i| if i < real { lane.0[i] } else { 0.0 });
            }
        }
    }

    /// Frame `t`, bit for bit as in [`block`](Self::block), which is several times faster per frame.
    pub fn frame(self, statics: MatrixView<'_, f32>, t: usize, out: &mut [f32]) {
        assert!(out.len() == self.output_dim(statics.cols()) && t < statics.rows());
        let row = |ahead: usize, back: usize| statics.row((t + ahead).saturating_sub(back).min(statics.rows() - 1));
        let parts = out.chunks_exact_mut(statics.cols().max(1)).enumerate();
        let Self::Deltas { order, window } = self else {
            return parts.for_each(|(k, part)| part.copy_from_slice(row(k, self.context().0)));
        };
        let taps = delta_taps(order, window);
        for (k, part) in parts {
            part.fill(0.0);
            for (j, tap) in taps[k][..=2 * k * window].iter().enumerate() {
                part.iter_mut().zip(row(j, k * window)).for_each(|(sum, x)| *sum += tap * x);
            }
        }
    }

    /// Every frame.
    pub fn apply(self, statics: MatrixView<'_, f32>) -> Matrix<f32> {
        let dim = self.output_dim(statics.cols());
        let mut out = Matrix::zeros(statics.rows(), dim);
        let mut block = vec![Lane::default(); dim];
        for (index, rows) in out.as_mut_slice().chunks_mut(LANES * dim.max(1)).enumerate() {
            self.block(statics, index * LANES, &mut block);
            blocks::unpack(&block, rows);
        }
        out
    }
}
