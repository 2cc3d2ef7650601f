//! Dot products of four bytes, in the instructions that each CPU has for them. All give the same sums.

use primitives::simd::fearless::{i16x32, i32x16, u16x32};
use primitives::simd::*;

/// What is taken off a frame's bytes, from 0 to 255, before they are stored. Arm multiplies only bytes of one kind, so
/// there they are signed.
pub(super) const BYTE_SHIFT: f32 = if cfg!(target_arch = "aarch64") { 128.0 } else { 0.0 };

/// Adds to each of `sums` the products of its lane's four bytes of `terms` with the four signed bytes of `coefficients`.
/// The sizes of the first two coefficients add up to at most 128, and so do those of the last two.
#[inline(always)]
pub(super) fn add_dot_products<S: Simd>(sums: i32x16<S>, terms: i32x16<S>, coefficients: i32) -> i32x16<S> {
    let simd = sums.simd;
    let native = match simd.level() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(avx512) => x86::avx512(avx512, sums.to_array(), terms.to_array(), coefficients),
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(avx2) => x86::avx2(avx2, sums.to_array(), terms.to_array(), coefficients),
        #[cfg(target_arch = "aarch64")]
        Level::Neon(neon) => arm::neon(neon, sums.to_array(), terms.to_array(), coefficients),
        _ => return portable(sums, terms, coefficients),
    };
    i32x16::load_array(simd, native)
}

/// The even and the odd bytes apart, in 16 bits.
#[inline(always)]
fn portable<S: Simd>(sums: i32x16<S>, terms: i32x16<S>, coefficients: i32) -> i32x16<S> {
    let terms: u16x32<S> = terms.bitcast();
    let coefficients: i16x32<S> = i32x16::splat(sums.simd, coefficients).bitcast();
    let even = (terms & 0xff).bitcast::<i16x32<S>>().pairwise_dot_product((coefficients << 8) >> 8);
    let odd = (terms >> 8).bitcast::<i16x32<S>>().pairwise_dot_product(coefficients >> 8);
    sums + even + odd
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use primitives::simd::fearless::{i32x8, i32x16, kernel, prelude::*};
    use std::arch::x86_64::*;

    kernel!(
        #[inline(always)]
        pub fn avx512(simd: Avx512, sums: [i32; 16], terms: [i32; 16], coefficients: i32) -> [i32; 16] {
            let sums = i32x16::load_array(simd, sums).into();
            let terms = i32x16::load_array(simd, terms).into();
            i32x16::simd_from(simd, _mm512_dpbusd_epi32(sums, terms, _mm512_set1_epi32(coefficients))).to_array()
        }
    );

    kernel!(
        #[inline(always)]
        pub fn avx2(simd: Avx2, sums: [i32; 16], terms: [i32; 16], coefficients: i32) -> [i32; 16] {
            let mut sums = sums;
            for (sums, &terms) in sums.as_chunks_mut().0.iter_mut().zip(terms.as_chunks().0) {
                let pairs =
                    _mm256_maddubs_epi16(i32x8::load_array(simd, terms).into(), _mm256_set1_epi32(coefficients));
                let products = i32x8::simd_from(simd, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
                *sums = (i32x8::load_array(simd, *sums) + products).to_array();
            }
            sums
        }
    );
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use primitives::simd::fearless::{i32x4, kernel, prelude::*};
    use std::arch::aarch64::*;

    kernel!(
        #[inline(always)]
        pub fn neon(simd: Neon, sums: [i32; 16], terms: [i32; 16], coefficients: i32) -> [i32; 16] {
            let mut sums = sums;
            let coefficients = vreinterpretq_s8_s32(vdupq_n_s32(coefficients));
            for (sums, &terms) in sums.as_chunks_mut().0.iter_mut().zip(terms.as_chunks().0) {
                let terms = vreinterpretq_s8_s32(i32x4::load_array(simd, terms).into());
                let low = vmull_s8(vget_low_s8(terms), vget_low_s8(coefficients));
                let pairs = vpaddq_s16(low, vmull_high_s8(terms, coefficients));
                *sums = i32x4::simd_from(simd, vpadalq_s16(i32x4::load_array(simd, *sums).into(), pairs)).to_array();
            }
            sums
        }
    );
}
