//! The special functions behind gamma and von Mises densities.

use std::f64::consts::TAU;
use std::sync::LazyLock;

/// From here on the asymptotic series of the digamma function is good to 1e-12 of its value.
const DIGAMMA_SERIES_FROM: f64 = 16.0;
/// From here on the asymptotic series of the Bessel functions are good to rounding; below, the power series are quick.
const BESSEL_SERIES_FROM: f64 = 25.0;
/// Above this the closed approximation of a concentration is better than Newton's method, whose slope is lost in rounding.
const MAX_REFINED_CONCENTRATION: f64 = 1e5;
/// Each step of the iterations below gains a digit or more.
const STEPS: usize = 16;

/// ln k − ψ(k), which is about 1 / 2k.
fn log_less_digamma(mut k: f64) -> f64 {
    let mut sum = 0.0;
    while k < DIGAMMA_SERIES_FROM {
        sum += k.recip() - k.recip().ln_1p();
        k += 1.0;
    }
    let r = (k * k).recip();
    sum + 0.5 / k + r * (1.0 / 12.0 - r * (1.0 / 120.0 - r * (1.0 / 252.0 - r / 240.0)))
}

/// The likeliest shape of a gamma density, given ln(mean of x) − mean of ln x. It is infinite if that is not positive.
pub fn gamma_shape(log_gap: f64) -> f64 {
    if log_gap < f64::EPSILON {
        return f64::INFINITY;
    }
    // k (ln k − ψ(k)) only moves from 1 to ½, so this settles at once.
    (0..STEPS).fold(0.5 / log_gap, |shape, _| shape * log_less_digamma(shape) / log_gap)
}

/// e⁻ˣ Iₙ(x), the scaled modified Bessel function, of order 0 or 1 (Abramowitz and Stegun, 9.6.10 and 9.7.1).
pub fn scaled_bessel(order: i32, x: f64) -> f64 {
    let n = f64::from(order);
    let is_small = x < BESSEL_SERIES_FROM;
    let mut term = if is_small { (0.5 * x).powi(order) * (-x).exp() } else { (TAU * x).sqrt().recip() };
    let mut sum = 0.0;
    let mut k = 0.0;
    while term.abs() > f64::EPSILON * sum {
        sum += term;
        k += 1.0;
        let odd = 2.0 * k - 1.0;
        term *= if is_small { 0.25 * x * x / (k * (k + n)) } else { (odd * odd - 4.0 * n) / (8.0 * k * x) };
    }
    sum
}

/// The likeliest concentration of a von Mises density, given the length of the mean of its unit vectors.
pub fn concentration(length: f64) -> f64 {
    if length >= 1.0 {
        return f64::INFINITY;
    }
    let square = length * length;
    let guess = length * (2.0 - square) / (1.0 - square);
    if !(f64::EPSILON..MAX_REFINED_CONCENTRATION).contains(&guess) {
        return guess;
    }
    (0..STEPS / 4).fold(guess, |kappa, _| {
        let ratio = scaled_bessel(1, kappa) / scaled_bessel(0, kappa);
        kappa - (ratio - length) / (1.0 - ratio / kappa - ratio * ratio)
    })
}

/// ln n!, of a whole number.
#[inline]
pub fn log_factorial(n: f64) -> f64 {
    /// Most counts are small, and a look-up costs a tenth of the function.
    static SMALL: LazyLock<[f64; 256]> = LazyLock::new(|| std::array::from_fn(|n| libm::lgamma(n as f64 + 1.0)));
    SMALL.get(n as u32 as usize).copied().unwrap_or_else(|| libm::lgamma(n + 1.0))
}
