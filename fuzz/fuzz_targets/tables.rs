//! Matrices and the other values of tables.
#![no_main]

use io_formats::any::Kind::*;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    senone_fuzz::read_as(bytes, [Matrix, DoubleMatrix, CompressedMatrix, Vector, DoubleVector, Packed, DoublePacked]);
    senone_fuzz::read_as(bytes, [Integers, Pairs, Posterior, Integer, Float, Words, Wave]);
});
