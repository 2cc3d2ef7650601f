//! Single probabilities as a mantissa and an exponent, the form that [`wide`](super::wide) computes in.

use std::f64::consts::LN_2;

/// Finite, so that differences of exponents are never NaN.
pub const ZERO_EXPONENT: f32 = -1e36;
/// Exponents below this mean zero.
pub const MIN_EXPONENT: f32 = ZERO_EXPONENT / 2.0;

/// The mantissa and exponent of e^`log`.
pub fn split(log: f64) -> (f32, f32) {
    let exponent = (log / LN_2).floor();
    if exponent < MIN_EXPONENT.into() {
        (1.0, ZERO_EXPONENT)
    } else {
        ((log / LN_2 - exponent).exp2() as f32, exponent as f32)
    }
}

/// The inverse of [`split`].
pub fn join(mantissa: f32, exponent: f32) -> f64 {
    if exponent < MIN_EXPONENT { f64::NEG_INFINITY } else { f64::from(mantissa).ln() + f64::from(exponent) * LN_2 }
}
