//! Cepstral mean and variance normalisation.

use primitives::{Moments, blocks::LANES};

/// The variance below which a dimension counts as constant, and is only centred.
const CONSTANT: f64 = 1e-10;

/// y = (x − μ)/σ in each dimension, with μ and σ usually those of one speaker.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Cmvn {
    // Both are repeated for `LANES` frames, so that `apply` runs over long vectors whatever the dimension.
    mean: Vec<f32>,
    scale: Vec<f32>,
}

impl Cmvn {
    /// Removes the mean of `moments` and, if asked, its variance. With no frames it changes nothing.
    pub fn from_moments(moments: &Moments, normalise_variance: bool) -> Self {
        let (mut mean, mut scale) = (vec![0.0; moments.dim()], vec![1.0; moments.dim()]);
        if moments.count() > 0.0 {
            mean = moments.mean().into_iter().map(|mean| mean as f32).collect();
            if normalise_variance {
                let inverse = |variance: f64| if variance > CONSTANT { variance.sqrt().recip() as f32 } else { 1.0 };
                scale = moments.variance().into_iter().map(inverse).collect();
            }
        }
        Self { mean: mean.repeat(LANES), scale: scale.repeat(LANES) }
    }

    /// The same, but with no change to the last `count` dimensions.
    pub fn sparing_last(mut self, count: usize) -> Self {
        let dim = self.mean.len() / LANES;
        for place in (0..self.mean.len()).filter(|place| place % dim + count >= dim) {
            self.mean[place] = 0.0;
            self.scale[place] = 1.0;
        }
        self
    }

    /// Normalises whole frames that lie end to end.
    pub fn apply(&self, rows: &mut [f32]) {
        for rows in rows.chunks_mut(self.mean.len().max(1)) {
            for ((value, mean), scale) in rows.iter_mut().zip(&self.mean).zip(&self.scale) {
                *value = (*value - mean) * scale;
            }
        }
    }
}
