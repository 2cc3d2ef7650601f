//! `senone._native`: arguments in, a call into the libraries, results out. `senone/_native.pyi` has its signatures.
//!
//! The Python package around it gives the public names, and converts what users pass into the exact types taken here.

#![cfg(feature = "extension")]

mod arrays;
mod errors;
mod hmm;
mod kaldi;
mod mixture;
mod speech;
mod transforms;
mod tying;
mod workers;

use pyo3::prelude::*;
use std::ffi::OsString;

/// Runs the `senone` command, and returns its exit code.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| senone_cli::run(arguments))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    macro_rules! export {
        (classes: $($class:path),+; functions: $($function:path),+ $(,)?) => {
            $(module.add_class::<$class>()?;)+
            $(module.add_function(wrap_pyfunction!($function, module)?)?;)+
        };
    }
    export! {
        classes:
            hmm::Hmm, mixture::Mixture, tying::Tree,
            kaldi::Mapped, kaldi::Reader, kaldi::Table, kaldi::Writer,
            speech::align::Aligner, speech::model::Model, speech::recognise::Recogniser, speech::result::Single;
        functions:
            hmm::count_parameters, hmm::criteria, hmm::fit_hmm, hmm::stationary, mixture::fit_mixture,
            kaldi::read_object, kaldi::write_object,
            speech::features::features, speech::features::read_audio, speech::train::adapt, speech::train::train,
            speech::lm::estimate_lm,
            transforms::lda, transforms::mllt, tying::grow_tree,
            run_command, workers::set_num_threads,
    }
    module.add("VERSION", env!("CARGO_PKG_VERSION"))
}
