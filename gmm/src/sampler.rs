//! Drawing from a categorical distribution.

use rand::{Rng, RngExt};

/// Draws indices in proportion to weights. Unlike `rand`'s, it accepts weights that are all zero, and then draws 0.
pub(crate) struct WeightedSampler {
    cumulative: Vec<f64>,
}

impl WeightedSampler {
    pub(crate) fn new(weights: impl Iterator<Item = f64>) -> Self {
        let mut total = 0.0;
        let add = |weight| {
            total += weight;
            total
        };
        Self { cumulative: weights.map(add).collect() }
    }

    pub(crate) fn draw(&self, rng: &mut dyn Rng) -> usize {
        let threshold = (1.0 - rng.random::<f64>()) * self.cumulative[self.cumulative.len() - 1];
        self.cumulative.partition_point(|&passed| passed < threshold)
    }
}
