//! Kaldi's models, trees and statistics.
#![no_main]

use io_formats::any::Kind::*;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    senone_fuzz::read_as(bytes, [Topology, TransitionModel, Model, DiagGmm, FullGmm, Tree, TreeStats, Questions]);
    senone_fuzz::read_as(bytes, [GmmAccs, PdfAccs, MlltAccs, LdaAccs]);
});
