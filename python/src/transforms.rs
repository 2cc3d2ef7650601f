//! LDA and MLLT of labelled frames.

use crate::arrays::{Flat, Rows};
use crate::errors::from_plain;
use crate::workers::run;
use pyo3::prelude::*;
use semitied::{LdaStats, StcOptions, class_moments, estimate_transform};

/// All the directions, best first, and the separation along each.
#[pyfunction]
pub fn lda(
    py: Python<'_>,
    frames: Rows<f32>,
    labels: Flat<u32>,
    classes: usize,
    weights: Flat<f32>,
) -> PyResult<(Rows<f64>, Flat<f64>)> {
    run(py, move |_| {
        let mut stats = LdaStats::new(classes, frames.0.cols());
        stats.add(frames.0.view(), &labels.0, &weights.0)?;
        let lda = stats.analyse()?;
        Ok((Rows(lda.transform), Flat(lda.separations)))
    })
}

/// The transform, the logarithm of its determinant, and its gain.
#[pyfunction]
pub fn mllt(
    frames: Rows<f32>,
    labels: Flat<u32>,
    classes: usize,
    weights: Flat<f32>,
    options: &Bound<'_, PyAny>,
) -> PyResult<(Rows<f64>, f64, f64)> {
    let py = options.py();
    let options: StcOptions = from_plain("the options", options)?;
    run(py, move |_| {
        let moments = class_moments(frames.0.view(), &labels.0, &weights.0, classes)?;
        let found = estimate_transform(&moments.iter().collect::<Vec<_>>(), &options)?;
        Ok((Rows(found.transform), found.log_det, found.gain))
    })
}
