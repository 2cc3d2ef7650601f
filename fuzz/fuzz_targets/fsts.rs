//! FSTs, lattices and symbol tables.
#![no_main]

use io_formats::any::Kind::*;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| senone_fuzz::read_as(bytes, [Fst, Lattice, Symbols]));
