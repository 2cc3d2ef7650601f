//! Run-time choice of instruction set, and vector `exp` and `ln`.
//!
//! Kernels are `#[inline(always)]` functions generic over [`Simd`], mostly on the 16-lane
//! [`f32x16`] whatever the register width, and entered through `dispatch!(level(), simd => …)`.
//! Those that sum over frames use the registers' own width, so a trained model's last bits depend on the CPU.

use fearless_simd::i32x16;
pub use fearless_simd::{self as fearless, Level, Simd, dispatch, f32x16, prelude::*};
use std::sync::LazyLock;

/// Every instruction set that this CPU can run, best first, each with its name.
pub fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let named = [
        ("avx512", best.as_avx512().map(Level::Avx512)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        ("sse2", Some(best.as_sse2().map_or(best, Level::Sse2))),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let named = [(if cfg!(target_arch = "aarch64") { "neon" } else { "portable" }, Some(best))];
    named.into_iter().filter_map(|(name, level)| Some((name, level?))).collect()
}

static CHOSEN: LazyLock<(&str, Level)> = LazyLock::new(|| {
    let levels = levels();
    let wanted = std::env::var("SENONE_SIMD").unwrap_or_default();
    *levels.iter().find(|(name, _)| name.eq_ignore_ascii_case(&wanted)).unwrap_or(&levels[0])
});

/// The instruction set to use: the best of [`levels`], or the one that the environment variable
/// `SENONE_SIMD` names if the CPU has it.
#[inline]
pub fn level() -> Level {
    CHOSEN.1
}

/// The name of [`level`].
pub fn level_name() -> &'static str {
    CHOSEN.0
}

/// ln 2 in two parts. The first has few enough bits that its product with an exponent is exact.
const LN_2_HIGH: f32 = 355.0 / 512.0;
const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;

#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: f32x16<S>, highest_first: [f32; N]) -> f32x16<S> {
    let mut sum = f32x16::splat(x.simd, highest_first[0]);
    for &coefficient in &highest_first[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// eˣ within 4e-7 relative, for x ≤ 88. From −87.7 down, −∞ included, it is exactly 0.
#[inline(always)]
pub fn exp<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // Adding 1.5·2²³ rounds x/ln 2 to an integer n and leaves n + 127, a float's exponent field, in the low bits.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    let x = x.max(-88.0);
    let rounded = x.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    let rest = n.mul_add(-LN_2_LOW, n.mul_add(-LN_2_HIGH, x));
    let power_of_two: f32x16<S> = (rounded.bitcast::<i32x16<S>>() << 23).bitcast();
    polynomial(rest, [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]) * power_of_two
}

/// ln x within 3e-7 (absolute near 1, else relative), for positive, normal, finite x.
#[inline(always)]
pub fn ln<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // x = 2ⁿ·m with m in [√½, √2), and ln m = 2 artanh((m − 1)/(m + 1)).
    let bits: i32x16<S> = x.bitcast();
    let n = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let m: f32x16<S> = (bits - (n << 23)).bitcast();
    let s = (m - 1.0) / (m + 1.0);
    let ln_m = polynomial(s * s, [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]) * s;
    n.to_float::<f32x16<S>>().mul_add(std::f32::consts::LN_2, ln_m)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_match_the_standard_library_at_every_level() {
        for (name, level) in levels() {
            for step in 0..700 {
                let x: [f32; 16] = std::array::from_fn(|lane| (step * 16 + lane) as f32 / 64.3 - 87.0);
                let y = dispatch!(level, simd => exp(f32x16::load_array(simd, x)).to_array());
                let z = dispatch!(level, simd => ln(f32x16::load_array(simd, y)).to_array());
                for ((x, y), z) in x.map(f64::from).into_iter().zip(y.map(f64::from)).zip(z.map(f64::from)) {
                    assert!((y / x.exp() - 1.0).abs() < 4e-7, "{name}: exp({x}) = {y}");
                    assert!((z - y.ln()).abs() < 3e-7 * y.ln().abs().max(1.0), "{name}: ln({y}) = {z}");
                }
            }
            for x in [-87.7, -1e30, f32::NEG_INFINITY] {
                assert_eq!(dispatch!(level, simd => exp(f32x16::splat(simd, x)).to_array()), [0.0; 16]);
            }
        }
    }
}
