//! The fits of a corpus as a mixture of two groups, those of right and of wrong transcripts.
//!
//! The wrong group is a Gaussian, known from the decoys. The right group and the share of each are found by EM. So a
//! corpus that shows no sign of wrong transcripts loses only a segment that is far out, and one that has many loses
//! the doubtful ones too.

use super::fit::Fit;

/// Right transcripts have a long tail of poor fits, from odd voices and noise. They get Student's t with these degrees
/// of freedom. With 20, right corpora lose one utterance in 200; with 4, a sixth of the wrong ones stay in.
const DEGREES_OF_FREEDOM: f64 = 8.0;
/// The share of wrong transcripts has settled to a few in a thousand by then.
const ITERATIONS: usize = 30;
/// Far below any real spread. It keeps a corpus of copies from having none.
const LEAST_SPREAD: f64 = 1e-3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Group {
    mean: f64,
    /// The standard deviation of a fit of `typical_states`.
    spread: f64,
    typical_states: usize,
}

/// A fit of few states is noisier. One of many is no steadier, since the voice then decides it.
fn noisiness(fit: Fit, typical_states: usize) -> f64 {
    (typical_states as f64 / fit.states as f64).max(1.0).sqrt()
}

impl Group {
    /// Of `fits`, each with the `weight` of its index.
    pub fn of(fits: &[Fit], typical_states: usize, weight: impl Fn(usize) -> f64) -> Self {
        let total: f64 = (0..fits.len()).map(&weight).sum();
        let mean_of = |value: &dyn Fn(Fit) -> f64| {
            fits.iter().enumerate().map(|(index, &fit)| weight(index) * value(fit)).sum::<f64>() / total
        };
        let mean = mean_of(&|fit| fit.cosine);
        let variance = mean_of(&|fit| ((fit.cosine - mean) / noisiness(fit, typical_states)).powi(2));
        Self { mean, spread: variance.sqrt().max(LEAST_SPREAD), typical_states }
    }

    /// By how many standard deviations `fit` is better than the mean.
    pub fn deviation(self, fit: Fit) -> f64 {
        (fit.cosine - self.mean) / (self.spread * noisiness(fit, self.typical_states))
    }
}

#[derive(Debug)]
pub(super) struct TwoGroups {
    right: Group,
    wrong: Group,
    wrong_share: f64,
}

impl TwoGroups {
    /// Most of `fits` must be of right transcripts.
    pub fn fit(fits: &[Fit], wrong: Group) -> Self {
        let maximise = |posteriors: &[f64]| Self {
            right: Group::of(fits, wrong.typical_states, |index| 1.0 - posteriors[index]),
            wrong,
            wrong_share: posteriors.iter().sum::<f64>() / fits.len() as f64,
        };
        // At first the poorer half is in doubt.
        let median = Fit::median(fits).cosine;
        let mut posteriors: Vec<_> = fits.iter().map(|fit| if fit.cosine < median { 0.5 } else { 0.0 }).collect();
        for _ in 0..ITERATIONS {
            let groups = maximise(&posteriors);
            posteriors = fits.iter().map(|&fit| groups.probability_wrong(fit)).collect();
        }
        maximise(&posteriors)
    }

    pub fn is_wrong(&self, fit: Fit) -> bool {
        self.probability_wrong(fit) > 0.5
    }

    /// Each density is held at its peak on the side away from the other, so that a poorer fit is never less suspect.
    fn probability_wrong(&self, fit: Fit) -> f64 {
        let above_wrong = self.wrong.deviation(fit).max(0.0);
        let below_right = self.right.deviation(fit).min(0.0);
        let gaussian = (-0.5 * above_wrong.powi(2)).exp();
        let student = (1.0 + below_right.powi(2) / DEGREES_OF_FREEDOM).powf(-0.5 * (DEGREES_OF_FREEDOM + 1.0));
        let wrong = self.wrong_share * gaussian / self.wrong.spread;
        let right = (1.0 - self.wrong_share) * student / self.right.spread;
        wrong / (wrong + right)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use primitives::hash::fraction;

    fn draw(count: usize, mean: f64, spread: f64, seed: u64) -> Vec<Fit> {
        let normal = |index: u64| (0..12).map(|term| fraction((seed << 32) + 12 * index + term)).sum::<f64>() - 6.0;
        (0..count as u64).map(|index| Fit { cosine: mean + spread * normal(index), states: 40 }).collect()
    }

    #[test]
    fn the_share_of_wrong_fits_is_recovered_and_none_is_invented() {
        let decoys = Group::of(&draw(500, 0.2, 0.08, 1), 40, |_| 1.0);
        for wrong in [0, 20, 200, 800] {
            let fits = [draw(wrong, 0.2, 0.08, 2), draw(2_000 - wrong, 0.65, 0.06, 3)].concat();
            let groups = TwoGroups::fit(&fits, decoys);
            assert!((groups.wrong_share * 2_000.0 - wrong as f64).abs() <= 0.1 * wrong as f64 + 1.0, "{groups:?}");
            let is_mistaken = |(index, &fit): (usize, &Fit)| groups.is_wrong(fit) != (index < wrong);
            assert!(fits.iter().enumerate().filter(|&pair| is_mistaken(pair)).count() <= wrong / 10, "{groups:?}");
        }
    }
}
