//! How large a model a corpus supports.

use crate::options::{Covariance, Options};

const FRAMES_PER_HOUR: f64 = 360_000.0;
/// The Gaussians and the leaves of an hour of audio. They grow with the cube root of the hours, since more speech mostly
/// repeats known contexts.
const GAUSSIANS_OF_AN_HOUR: f64 = 25_000.0;
const LEAVES_OF_AN_HOUR: f64 = 3_200.0;
/// A small corpus gets no more Gaussians than it has about one frame for each value of their means.
const FRAMES_PER_GAUSSIAN: f64 = 35.0;
/// A Gaussian with a full covariance does the work of so many others, and costs ten times as much.
const WORTH_OF_FULL: usize = 3;
/// Mixtures are to have at least this many Gaussians on average.
const GAUSSIANS_PER_LEAF: f64 = 3.0;
/// These bound the time and the memory that the model takes in use.
const MOST_GAUSSIANS: f64 = 200_000.0;
const MOST_LEAVES: f64 = 10_000.0;

/// The most leaves and Gaussians that a model may have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct ModelSize {
    pub leaves: usize,
    pub gaussians: usize,
}

impl ModelSize {
    /// The default for so many frames.
    pub fn for_frames(frames: usize) -> Self {
        let hours = frames as f64 / FRAMES_PER_HOUR;
        let gaussians = (frames as f64 / FRAMES_PER_GAUSSIAN).min(GAUSSIANS_OF_AN_HOUR * hours.cbrt());
        let gaussians = gaussians.min(MOST_GAUSSIANS);
        let leaves = (LEAVES_OF_AN_HOUR * hours.cbrt()).min(gaussians / GAUSSIANS_PER_LEAF).min(MOST_LEAVES);
        Self { leaves: leaves as usize, gaussians: gaussians as usize }
    }

    /// The same, but for what the options say. There is a Gaussian for each leaf.
    pub fn with_options(self, options: &Options) -> Self {
        let default =
            if options.covariance == Covariance::Full { self.gaussians / WORTH_OF_FULL } else { self.gaussians };
        let gaussians = options.gaussians.unwrap_or(default.max(options.leaves.unwrap_or(0)));
        Self { leaves: options.leaves.unwrap_or(self.leaves).min(gaussians), gaussians }
    }

    /// The size of a model that only aligns for the next stage: a third of the leaves and a quarter of the Gaussians.
    pub fn reduced(self) -> Self {
        Self { leaves: self.leaves / 3, gaussians: self.gaussians / 4 }
    }

    pub fn at_most(self, limit: Self) -> Self {
        Self { leaves: self.leaves.min(limit.leaves), gaussians: self.gaussians.min(limit.gaussians) }
    }
}
