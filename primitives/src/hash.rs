//! Random-looking numbers that are a function of a counter or an id, for choices that must be the same in every run,
//! on any thread and in any process. Stored models and features depend on these values, so they never change.

/// The output function of SplitMix64 (Steele, Lea and Flood, 2014). It is one-to-one.
#[inline]
pub fn scramble(seed: u64) -> u64 {
    let x = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// [`scramble`] as a fraction from 0 up to 1.
#[inline]
pub fn fraction(seed: u64) -> f64 {
    let bits = f64::MANTISSA_DIGITS;
    (scramble(seed) >> (u64::BITS - bits)) as f64 / (1u64 << bits) as f64
}

/// The same two rounds of xorshift and multiply in 32 bits, for SIMD loops: AVX2 and NEON cannot multiply 64-bit lanes.
#[inline(always)]
pub fn scramble_u32(seed: u32) -> u32 {
    let x = (seed ^ (seed >> 16)).wrapping_mul(0x9e37_79b1);
    let x = (x ^ (x >> 15)).wrapping_mul(0x85eb_ca6b);
    x ^ (x >> 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_output_is_splitmix64s() {
        assert_eq!(scramble(0), 0xe220_a839_7b1d_cdaf);
    }

    #[test]
    fn consecutive_counters_fill_the_range_evenly() {
        let mut wide = [0u32; 16];
        let mut narrow = [0u32; 16];
        for counter in 0..16_000 {
            wide[(16.0 * fraction(counter.into())) as usize] += 1;
            narrow[(scramble_u32(counter) >> 28) as usize] += 1;
        }
        // Four standard deviations.
        assert!(wide.iter().chain(&narrow).all(|count| count.abs_diff(1000) < 125), "{wide:?} {narrow:?}");
    }
}
