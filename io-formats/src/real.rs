//! What the two float types have in common.

use std::fmt::{Display, LowerExp};
use std::str::FromStr;

/// `f32` or `f64`.
pub trait Real: sealed::Float {}

impl Real for f32 {}
impl Real for f64 {}

mod sealed {
    use super::*;

    pub trait Float: bytemuck::Pod + Default + PartialEq + FromStr + Display + LowerExp + Into<f64> {
        /// The first letter of the tokens `FV`, `DM` and so on.
        const LETTER: &'static [u8];
        fn from_f32(value: f32) -> Self;
        fn from_f64(value: f64) -> Self;
        fn encode(values: &[Self], out: &mut Vec<u8>);
    }

    macro_rules! float {
        ($type:ty, $letter:literal) => {
            impl Float for $type {
                const LETTER: &'static [u8] = $letter;

                #[inline(always)]
                fn from_f32(value: f32) -> Self {
                    value as Self
                }

                #[inline(always)]
                fn from_f64(value: f64) -> Self {
                    value as Self
                }

                fn encode(values: &[Self], out: &mut Vec<u8>) {
                    out.extend(values.iter().flat_map(|value| value.to_le_bytes()));
                }
            }
        };
    }
    float!(f32, b"F");
    float!(f64, b"D");
}

/// Appends floats of `width` bytes. They are copied, so `bytes` need not be aligned.
pub(crate) fn extend<T: Real>(out: &mut Vec<T>, bytes: &[u8], width: usize) {
    if width == 4 {
        out.extend(bytes.as_chunks().0.iter().map(|&value| T::from_f32(f32::from_le_bytes(value))));
    } else {
        out.extend(bytes.as_chunks().0.iter().map(|&value| T::from_f64(f64::from_le_bytes(value))));
    }
}
