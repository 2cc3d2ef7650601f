//! The smallest model that can follow a transcript: one mean for each sound, and one variance for all.

use super::chain::PAUSE;
use primitives::hash::fraction;
use primitives::linalg::{Factor, add_product_f32};
use primitives::{Matrix, Moments};

/// Each mean is drawn toward zero as if by so many steps.
const PRIOR_STEPS: f64 = 10.0;
/// The features have variance 1, and no sounds explain more of it than this leaves.
const LEAST_VARIANCE: f64 = 0.05;
/// No step rules a sound out.
const LEAST_LIKELIHOOD: f32 = 1e-4;
/// The first feature of a pause, a consonant and a vowel, in standard deviations, and its variance within each.
/// That is over twice the true one: a first guess that is sure of itself finds wrong places.
const PAUSE_LEVEL: f64 = -1.5;
const CONSONANT_LEVEL: f64 = -0.1;
const VOWEL_LEVEL: f64 = 0.8;
const LEVEL_VARIANCE: f64 = 0.6;

/// With one variance for all, the log-likelihoods of the sounds differ by a linear function of the step.
pub(super) struct Sounds {
    /// By feature and sound.
    slopes: Matrix<f32>,
    offsets: Vec<f32>,
}

/// Which sounds are vowels, going by `neighbours`, which counts how often two sounds are adjacent in a word, in either
/// order. Vowels and consonants tend to alternate, so they are the two sides of the graph's most nearly bipartite
/// split: the signs of the eigenvector of the random walk's lowest eigenvalue. Which side
/// is which is left open.
pub(super) fn alternating_classes(neighbours: &Matrix<f64>) -> Vec<bool> {
    /// The lowest eigenvalue is near −0.7 and the next near −0.2, so the power method gains a digit in seven steps.
    const ITERATIONS: usize = 60;
    let mut vector: Vec<_> = (0..neighbours.rows() as u64).map(|sound| fraction(sound) - 0.5).collect();
    for _ in 0..ITERATIONS {
        let less_neighbours = |(row, own): (&[f64], &f64)| {
            let sum: f64 = row.iter().zip(&vector).map(|(count, value)| count * value).sum();
            0.5 * (own - sum / row.iter().sum::<f64>().max(1.0))
        };
        vector = neighbours.iter_rows().zip(&vector).map(less_neighbours).collect();
    }
    vector.iter().map(|&value| value > 0.0).collect()
}

impl Sounds {
    /// `means` is by feature and sound. The likelihoods are raised to the power `sharpness`.
    fn new(means: &Matrix<f64>, variances: &[f64], sharpness: f64) -> Self {
        let slope = |d: usize, sound: usize| sharpness * means[(d, sound)] / variances[d];
        let offset = |sound| (0..means.rows()).map(|d| -0.5 * slope(d, sound) * means[(d, sound)]).sum::<f64>() as f32;
        let slopes = Matrix::from_fn(means.rows(), means.cols(), |d, sound| slope(d, sound) as f32);
        Self { slopes, offsets: (0..means.cols()).map(offset).collect() }
    }

    /// Knows only that vowels are louder than consonants, and those louder than pauses.
    pub fn by_loudness(is_vowel: &[bool], dim: usize) -> Self {
        let level = |sound: usize| match sound {
            PAUSE => PAUSE_LEVEL,
            _ if is_vowel[sound] => VOWEL_LEVEL,
            _ => CONSONANT_LEVEL,
        };
        let means = Matrix::from_fn(dim, is_vowel.len(), |d, sound| if d == 0 { level(sound) } else { 0.0 });
        Self::new(&means, &vec![LEVEL_VARIANCE; dim], 1.0)
    }

    /// From the moments of each sound.
    pub fn estimate(moments: &[Moments], sharpness: f64) -> Self {
        let dim = moments[PAUSE].dim();
        let mean = |d: usize, sound: usize| moments[sound].sum()[d] / (moments[sound].count() + PRIOR_STEPS);
        let means = Matrix::from_fn(dim, moments.len(), mean);
        let steps: f64 = moments.iter().map(Moments::count).sum();
        let variance = |d: usize| {
            let scatter = |(own, mean): (&Moments, &f64)| own.second()[d] - own.count() * mean * mean;
            (moments.iter().zip(means.row(d)).map(scatter).sum::<f64>() / steps).max(LEAST_VARIANCE)
        };
        Self::new(&means, &(0..dim).map(variance).collect::<Vec<_>>(), sharpness)
    }

    /// By step and sound, relative to the step's likeliest sound.
    pub fn likelihoods(&self, steps: &Matrix<f32>) -> Matrix<f32> {
        let mut scores = Matrix::from_fn(steps.rows(), self.offsets.len(), |_, sound| self.offsets[sound]);
        add_product_f32(scores.as_mut_slice(), Factor::Plain(steps.view()), Factor::Plain(self.slopes.view()));
        for row in scores.iter_rows_mut() {
            let best = row.iter().copied().fold(f32::MIN, f32::max);
            for score in row {
                *score = (*score - best).exp() + LEAST_LIKELIHOOD;
            }
        }
        scores
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Words of two syllables, a third of which end in a consonant. The sounds under 5 are vowels.
    #[test]
    fn the_vowels_of_an_invented_language_are_found() {
        let mut neighbours = Matrix::zeros(17, 17);
        for word in 0..200 {
            let pick = |place: u64, count: f64| (count * fraction(1_000 + 8 * word + place)) as usize;
            let mut sounds = Vec::new();
            for syllable in [0, 4] {
                sounds.extend([5 + pick(syllable, 12.0), pick(syllable + 1, 5.0)]);
                if pick(syllable + 2, 3.0) == 0 {
                    sounds.push(5 + pick(syllable + 3, 12.0));
                }
            }
            for pair in sounds.windows(2) {
                neighbours[(pair[0], pair[1])] += 1.0;
                neighbours[(pair[1], pair[0])] += 1.0;
            }
        }
        let class = alternating_classes(&neighbours);
        assert!((0..17).all(|sound| (class[sound] == class[0]) == (sound < 5)), "{class:?}");
    }
}
