//! The distribution of one column in one state.

use super::groups::{GROUP, StateLanes};
use super::special::{concentration, gamma_shape, log_factorial, scaled_bessel};
use crate::EmissionKind;
use hmm_core::rand::{Rng, RngExt};
use hmm_core::{HmmError, Lane, MIN_ESTIMATE, draw_from_distribution, reestimate_distribution, validate_distribution};
use primitives::simd::{fearless::f64x8, *};
use rand_distr::{Gamma, Poisson, StandardNormal};
use std::f64::consts::{PI, TAU};

/// Counts end where `f64` stops holding every whole number.
const MAX_COUNT: f64 = 9e15;
/// The largest value whose square `f64` can hold.
const MAX_VALUE: f64 = 1e150;
/// A full turn, rounded up as it may have been in a table.
const MAX_ANGLE: f64 = 6.3;
/// Below this a von Mises density is flat, and above its reciprocal Gaussian, to within what a sample could show.
const FLAT_CONCENTRATION: f64 = 1e-6;

/// The distribution of one column in one state.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Distribution {
    /// Of symbols, counted from 0, with these probabilities.
    Discrete(Vec<f64>),
    /// Of real numbers.
    Gaussian {
        /// The mean.
        mean: f64,
        /// The variance.
        variance: f64,
    },
    /// Of counts, with this mean.
    Poisson(f64),
    /// Of 0 and 1, with this probability of 1.
    Bernoulli(f64),
    /// Of sizes: 0 with probability `zero`, and otherwise of density ∝ x^(shape − 1) e^(−x / scale).
    Gamma {
        /// The shape.
        shape: f64,
        /// The scale.
        scale: f64,
        /// The probability of exactly 0.
        zero: f64,
    },
    /// Of angles in radians, with density ∝ e^(concentration · cos(x − mean)).
    VonMises {
        /// The likeliest angle.
        mean: f64,
        /// 0 for no preference; when large, the reciprocal of the variance.
        concentration: f64,
    },
}

/// For a group of frames, the two functions of a column's value that its log-density and its sums are made of. `first`
/// is NaN where it is missing.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Cells {
    first: [f64; GROUP],
    second: [f64; GROUP],
}

impl Cells {
    #[inline]
    pub fn new(kind: EmissionKind, values: [f64; GROUP]) -> Self {
        match kind {
            EmissionKind::Poisson => Self { first: values, second: values.map(log_factorial) },
            EmissionKind::Gamma => Self { first: values, second: values.map(|x| if x > 0.0 { x.ln() } else { 0.0 }) },
            EmissionKind::VonMises => Self { first: values.map(f64::cos), second: values.map(f64::sin) },
            _ => Self { first: values, second: [0.0; GROUP] },
        }
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> [f64x8<S>; 2] {
        [f64x8::load_array_ref(simd, &self.first), f64x8::load_array_ref(simd, &self.second)]
    }
}

/// A log-density with its constants worked out.
#[derive(Clone, Debug)]
pub enum LogDensity {
    Table(Vec<f64>),
    Square {
        constant: f64,
        mean: f64,
        weight: f64,
    },
    /// `at_zero` is its value where the cell's first part is 0, if that is not the limit of the rest.
    Linear {
        constant: f64,
        weights: [f64; 2],
        at_zero: Option<f64>,
    },
}

impl LogDensity {
    /// Of each cell, and 0 where it is missing.
    #[inline(always)]
    pub fn of<S: Simd>(&self, simd: S, cells: &Cells) -> f64x8<S> {
        let [first, second] = cells.load(simd);
        let log_density = match *self {
            Self::Table(ref logs) => f64x8::from_fn(simd, |i| logs[cells.first[i] as u32 as usize]),
            Self::Square { constant, mean, weight } => (first - mean) * (first - mean) * -weight + constant,
            Self::Linear { constant, weights, at_zero } => {
                let linear = first * weights[0] + constant + second * weights[1];
                match at_zero {
                    Some(value) => first.simd_eq(0.0).select(f64x8::splat(simd, value), linear),
                    None => linear,
                }
            }
        };
        first.is_nan().select(f64x8::splat(simd, 0.0), log_density)
    }
}

/// Says what is wrong with a count.
#[inline]
pub fn check_count(value: f64) -> Result<(), String> {
    let is_count = (0.0..MAX_COUNT).contains(&value) && value == value as i64 as f64;
    if is_count || value.is_nan() { Ok(()) } else { refuse(value, "is not a count: a whole number, 0 or more") }
}

#[cold]
fn refuse(value: f64, problem: &str) -> Result<(), String> {
    Err(format!("{value:?} {problem}"))
}

/// The probabilities of no and yes, from their counts.
fn reestimate_chance(old: f64, counts: [f64; 2], pseudo_count: f64) -> f64 {
    let mut both = [1.0 - old, old];
    reestimate_distribution(&mut both, &counts, pseudo_count);
    // A chance of exactly 1 would make "no" impossible for good.
    if old < 1.0 { both[1].min(1.0 - f64::EPSILON) } else { both[1] }
}

/// The same angle, from −π to π.
fn wrapped(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}

/// An angle about 0, by rejection from a wrapped Cauchy density (Best and Fisher, 1979).
fn draw_angle(kappa: f64, rng: &mut dyn Rng) -> f64 {
    if kappa < FLAT_CONCENTRATION {
        return rng.random_range(-PI..PI);
    } else if kappa > FLAT_CONCENTRATION.recip() {
        return rng.sample::<f64, _>(StandardNormal) / kappa.sqrt();
    }
    let r = (1.0 + (1.0 + 4.0 * kappa * kappa).sqrt()) / (2.0 * kappa);
    loop {
        let turn = rng.random_range(-PI..PI);
        let cosine = (1.0 + r * turn.cos()) / (r + turn.cos());
        let c = kappa * (r - cosine);
        if rng.random::<f64>() < c * (1.0 - c).exp() {
            return cosine.clamp(-1.0, 1.0).acos().copysign(turn);
        }
    }
}

impl Distribution {
    /// A distribution from which one M-step gives the estimate for any frames. `values` are the column's.
    pub(crate) fn blank(kind: EmissionKind, mut values: impl Iterator<Item = f64>) -> Option<Self> {
        Some(match kind {
            EmissionKind::Discrete => {
                let symbols = values.fold(0.0, f64::max).min(crate::MAX_PARAMETERS as f64) as usize + 1;
                Self::Discrete(vec![1.0 / symbols as f64; symbols])
            }
            EmissionKind::Gaussian => {
                Self::Gaussian { mean: values.find(|value| value.abs() <= MAX_VALUE).unwrap_or(0.0), variance: 1.0 }
            }
            EmissionKind::Poisson => Self::Poisson(1.0),
            EmissionKind::Bernoulli => Self::Bernoulli(0.5),
            EmissionKind::Gamma => Self::Gamma { shape: 1.0, scale: 1.0, zero: 0.5 },
            EmissionKind::VonMises => Self::VonMises { mean: 0.0, concentration: 0.0 },
            EmissionKind::Multinomial => return None,
        })
    }

    /// Its kind.
    pub fn kind(&self) -> EmissionKind {
        match self {
            Self::Discrete(_) => EmissionKind::Discrete,
            Self::Gaussian { .. } => EmissionKind::Gaussian,
            Self::Poisson(_) => EmissionKind::Poisson,
            Self::Bernoulli(_) => EmissionKind::Bernoulli,
            Self::Gamma { .. } => EmissionKind::Gamma,
            Self::VonMises { .. } => EmissionKind::VonMises,
        }
    }

    /// The mean: of symbols, that of their numbers; of angles, the likeliest.
    pub fn mean(&self) -> f64 {
        match *self {
            Self::Discrete(ref all) => all.iter().enumerate().map(|(symbol, chance)| symbol as f64 * chance).sum(),
            Self::Gaussian { mean, .. } | Self::VonMises { mean, .. } | Self::Poisson(mean) | Self::Bernoulli(mean) => {
                mean
            }
            Self::Gamma { shape, scale, zero } => (1.0 - zero) * shape * scale,
        }
    }

    /// The variance, where a value is a quantity: symbols and angles have none.
    pub fn variance(&self) -> Option<f64> {
        match *self {
            Self::Gaussian { variance, .. } | Self::Poisson(variance) => Some(variance),
            Self::Bernoulli(chance) => Some(chance * (1.0 - chance)),
            Self::Gamma { shape, scale, zero } => Some((1.0 - zero) * shape * scale * scale * (1.0 + zero * shape)),
            Self::Discrete(_) | Self::VonMises { .. } => None,
        }
    }

    /// The mean cosine and sine of an angle.
    pub(crate) fn mean_vector(&self) -> Option<[f64; 2]> {
        let Self::VonMises { mean, concentration } = *self else { return None };
        let length = scaled_bessel(1, concentration) / scaled_bessel(0, concentration);
        Some([length * mean.cos(), length * mean.sin()])
    }

    /// The variance of the density, or near enough to compare widths. Probabilities, which cannot collapse, have none.
    pub(crate) fn width(&self) -> Option<f64> {
        match *self {
            Self::Gaussian { variance, .. } => Some(variance),
            Self::Gamma { shape, scale, .. } => Some(shape * scale * scale),
            Self::VonMises { concentration, .. } => Some(concentration.recip().min(PI * PI / 3.0)),
            _ => None,
        }
    }

    /// Checks the parameters, and renormalises probabilities whose sum is within 0.01 of 1.
    pub(crate) fn validate(&mut self) -> Result<(), HmmError> {
        let is_positive = |value: f64| value.is_normal() && value > 0.0;
        let is_chance = |value: f64| (0.0..=1.0).contains(&value);
        let (holds, rule) = match *self {
            Self::Discrete(ref mut all) => return validate_distribution(all, || "the probabilities".into()),
            Self::Gaussian { mean, variance } => (mean.is_finite() && is_positive(variance), "a positive variance"),
            Self::Poisson(rate) => ((0.0..=MAX_COUNT).contains(&rate), "a rate from 0 to 9e15"),
            Self::Bernoulli(chance) => (is_chance(chance), "a probability from 0 to 1"),
            Self::Gamma { shape, scale, zero } => (
                is_positive(shape) && is_positive(scale) && is_chance(zero),
                "a positive shape and scale, and a probability of zero from 0 to 1",
            ),
            Self::VonMises { mean, concentration } => {
                (mean.is_finite() && (0.0..MAX_VALUE).contains(&concentration), "a concentration of 0 or more")
            }
        };
        if holds { Ok(()) } else { Err(HmmError::Emission(format!("a {} distribution needs {rule}", self.kind()))) }
    }

    /// Says what is wrong with a value. NaN is missing.
    #[inline]
    pub(crate) fn check(&self, value: f64) -> Result<(), String> {
        let problem = match self {
            _ if value.is_nan() => return Ok(()),
            Self::Poisson(_) => return check_count(value),
            Self::Discrete(all) if check_count(value).is_err() || value >= all.len() as f64 => {
                "is not one of the symbols"
            }
            Self::Bernoulli(_) if value != 0.0 && value != 1.0 => "is neither 0 nor 1, as a Bernoulli column must be",
            Self::Gamma { .. } if value < 0.0 => "is negative, which a gamma column cannot be",
            Self::VonMises { .. } if value.abs() > MAX_ANGLE => "is more than a full turn; give angles in radians",
            _ if value.abs() > MAX_VALUE => "is too large to model",
            _ => return Ok(()),
        };
        refuse(value, problem)
    }

    pub(crate) fn log_density(&self) -> LogDensity {
        match *self {
            Self::Discrete(ref all) => LogDensity::Table(all.iter().map(|chance| chance.ln()).collect()),
            Self::Bernoulli(chance) => LogDensity::Table(vec![(-chance).ln_1p(), chance.ln()]),
            Self::Gaussian { mean, variance } => {
                LogDensity::Square { constant: -0.5 * (TAU * variance).ln(), mean, weight: 0.5 / variance }
            }
            Self::Poisson(rate) => {
                LogDensity::Linear { constant: -rate, weights: [rate.ln(), -1.0], at_zero: Some(-rate) }
            }
            Self::Gamma { shape, scale, zero } => LogDensity::Linear {
                constant: (-zero).ln_1p() - libm::lgamma(shape) - shape * scale.ln(),
                weights: [-scale.recip(), shape - 1.0],
                at_zero: Some(zero.ln()),
            },
            Self::VonMises { mean, concentration } => LogDensity::Linear {
                constant: -concentration - (TAU * scaled_bessel(0, concentration)).ln(),
                weights: [concentration * mean.cos(), concentration * mean.sin()],
                at_zero: None,
            },
        }
    }

    /// Sums of no frames: their weight, and then what [`accumulate`](Self::accumulate) keeps.
    pub(crate) fn new_sums(&self) -> Vec<f64> {
        vec![0.0; 1 + if let Self::Discrete(all) = self { all.len() } else { 3 }]
    }

    /// Adds weighted cells: for symbols their counts; else their two parts, which for a Gaussian are the distance from
    /// its mean and the square of that, and the weight of zeros.
    #[inline(always)]
    pub(crate) fn accumulate<'a, S: Simd>(
        &self,
        simd: S,
        groups: impl Iterator<Item = &'a Cells>,
        (posteriors, own): (&[Lane], StateLanes),
        sums: &mut [f64],
    ) {
        let zero = f64x8::splat(simd, 0.0);
        let mut totals = [zero; 4];
        for (group, cells) in groups.enumerate() {
            let [first, second] = cells.load(simd);
            let weights = first.is_nan().select(zero, own.load(simd, posteriors, group));
            let second = first.is_nan().select(zero, second);
            let first = first.is_nan().select(zero, first);
            totals[0] += weights;
            match *self {
                Self::Discrete(_) => {
                    for (symbol, weight) in first.to_array().into_iter().zip(weights.to_array()) {
                        sums[1 + symbol as u32 as usize] += weight;
                    }
                }
                Self::Gaussian { mean, .. } => {
                    totals[1] += weights * (first - mean);
                    totals[2] += weights * (first - mean) * (first - mean);
                }
                _ => {
                    totals[1] += weights * first;
                    totals[2] += weights * second;
                    totals[3] += first.simd_eq(0.0).select(weights, zero);
                }
            }
        }
        for (sum, total) in sums.iter_mut().zip(totals) {
            *sum += total.reduce_sum();
        }
    }

    /// The likeliest distribution for sums of some weight, among those whose variance is at least `floor(mean)`; and
    /// whether that held it up.
    pub(crate) fn reestimate(&self, sums: &[f64], pseudo_count: f64, floor: impl Fn(f64) -> f64) -> (Self, bool) {
        let weight = sums[0];
        match *self {
            Self::Discrete(ref old) => {
                let mut all = old.clone();
                reestimate_distribution(&mut all, &sums[1..], pseudo_count);
                (Self::Discrete(all), false)
            }
            Self::Bernoulli(old) => (Self::Bernoulli(reestimate_chance(old, [sums[3], sums[1]], pseudo_count)), false),
            Self::Poisson(old) => (Self::Poisson((sums[1] / weight).max(old.min(MIN_ESTIMATE))), false),
            Self::Gaussian { mean, .. } => {
                let shift = sums[1] / weight;
                let variance = sums[2] / weight - shift * shift;
                let least = floor(mean + shift);
                (Self::Gaussian { mean: mean + shift, variance: variance.max(least) }, variance < least)
            }
            Self::Gamma { shape, scale, zero } => {
                let positive = (weight - sums[3]).max(0.0);
                let zero = reestimate_chance(zero, [positive, sums[3]], 0.0);
                let mean = sums[1] / positive;
                // What is left of the weight after the zeros may be only rounding.
                if positive < weight * f64::EPSILON.sqrt() || !(mean * mean).is_normal() {
                    return (Self::Gamma { shape, scale, zero }, false);
                }
                let likeliest = gamma_shape(mean.ln() - sums[2] / positive);
                let shape = likeliest.min((mean * mean / floor(mean)).max(1.0));
                (Self::Gamma { shape, scale: mean / shape, zero }, shape < likeliest)
            }
            Self::VonMises { .. } => {
                let mean = sums[2].atan2(sums[1]);
                let likeliest = concentration(sums[1].hypot(sums[2]) / weight);
                let most = floor(mean).recip().min(MAX_COUNT);
                (Self::VonMises { mean, concentration: likeliest.min(most) }, most < likeliest)
            }
        }
    }

    pub(crate) fn sample(&self, rng: &mut dyn Rng) -> f64 {
        match *self {
            Self::Discrete(ref all) => draw_from_distribution(all, rng) as f64,
            Self::Gaussian { mean, variance } => mean + variance.sqrt() * rng.sample::<f64, _>(StandardNormal),
            Self::Poisson(rate) => Poisson::new(rate).map_or(0.0, |poisson| rng.sample(poisson)),
            Self::Bernoulli(chance) => f64::from(rng.random_bool(chance)),
            Self::Gamma { zero, .. } if rng.random_bool(zero) => 0.0,
            Self::Gamma { shape, scale, .. } => {
                let gamma = Gamma::new(shape, scale).expect("the shape and the scale are positive");
                rng.sample(gamma).max(f64::MIN_POSITIVE)
            }
            Self::VonMises { mean, concentration } => wrapped(mean + draw_angle(concentration, rng)),
        }
    }
}
