//! Gaussian mixtures of complete rows. Those with missing values or semi-tied covariances go through [`crate::hmm`].

use crate::arrays::{Flat, Rows, distributions, indices};
use crate::errors::{Result, from_plain};
use crate::hmm::Fitted;
use crate::workers::{run, run_passes};
use hmm_tables::gmm::{self, CovarianceKind, Covariances, FitOptions};
use primitives::Matrix;
use pyo3::prelude::*;
use std::sync::Arc;

/// A mixture that has yet to be checked. Users may change its parameters between any two calls, so each call builds it
/// anew, on the way to its work.
#[pyclass(frozen)]
pub struct Mixture(Arc<Parts>);

struct Parts {
    weights: Vec<f64>,
    means: Matrix<f64>,
    covariances: Covariances,
    /// The number of means and covariances.
    size: usize,
}

impl Parts {
    fn build(&self) -> Result<gmm::Mixture> {
        Ok(gmm::Mixture::new(self.weights.clone(), self.means.clone(), self.covariances.clone())?)
    }
}

impl Mixture {
    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        frames: usize,
        work: impl FnOnce(&gmm::Mixture) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let parts = Arc::clone(&self.0);
        run_passes(py, 1, parts.size, frames, move |_| work(&parts.build()?))
    }
}

#[pymethods]
impl Mixture {
    /// The `covariances` have scikit-learn's shape for their `kind`.
    #[new]
    fn new(kind: &Bound<'_, PyAny>, weights: Flat<f64>, means: Rows<f64>, covariances: Flat<f64>) -> PyResult<Self> {
        let (components, dim) = (means.0.rows(), means.0.cols());
        let matrix = |rows, values: &[f64]| Matrix::new(rows, dim, values.to_vec()).map_err(crate::errors::raise);
        let Flat(values) = covariances;
        let size = components * dim + values.len();
        let covariances = match from_plain("the covariances", kind)? {
            CovarianceKind::Spherical => Covariances::Spherical(values),
            CovarianceKind::Diagonal => Covariances::Diagonal(matrix(components, &values)?),
            CovarianceKind::Tied => Covariances::Tied(matrix(dim, &values)?),
            CovarianceKind::Full => Covariances::Full(
                values.chunks((dim * dim).max(1)).map(|values| matrix(dim, values)).collect::<PyResult<_>>()?,
            ),
        };
        Ok(Self(Arc::new(Parts { weights: weights.0, means: means.0, covariances, size })))
    }

    fn log_densities(&self, py: Python<'_>, frames: Rows<f64>) -> PyResult<Flat<f64>> {
        self.run(py, frames.0.rows(), move |mixture| Ok(Flat(mixture.log_densities(frames.0.view())?)))
    }

    fn posteriors(&self, py: Python<'_>, frames: Rows<f64>) -> PyResult<Rows<f64>> {
        self.run(py, frames.0.rows(), move |mixture| Ok(distributions(mixture.posteriors(frames.0.view())?)))
    }

    fn predict(&self, py: Python<'_>, frames: Rows<f64>) -> PyResult<Flat<i64>> {
        self.run(py, frames.0.rows(), move |mixture| Ok(indices(mixture.predict(frames.0.view())?)))
    }

    fn sample(&self, py: Python<'_>, count: usize, seed: u64) -> PyResult<(Rows<f64>, Flat<i64>)> {
        self.run(py, count, move |mixture| {
            if count.saturating_mul(mixture.dim()) > hmm_tables::MAX_OUTPUT_VALUES {
                return Err(format!("a sample has at most {} values", hmm_tables::MAX_OUTPUT_VALUES).into());
            }
            let (frames, labels) = mixture.sample(count, seed);
            Ok((Rows(frames), indices(labels)))
        })
    }
}

/// EM from `start`, or else from the data.
#[pyfunction]
pub fn fit_mixture(
    frames: Rows<f64>,
    components: usize,
    start: Option<&Mixture>,
    options: &Bound<'_, PyAny>,
) -> PyResult<Fitted> {
    let py = options.py();
    let options: FitOptions = from_plain("the options", options)?;
    let start = start.map(|start| Arc::clone(&start.0));
    run(py, move |watch| {
        let frames = frames.0.view();
        let watch = &mut |_: &[f64]| watch.proceed();
        let gmm::Fit { model, log_likelihood, mut history, converged, notes } = match start {
            Some(start) => start.build()?.refine_until(frames, &options, watch)?,
            None => gmm::Mixture::fit_until(frames, components, &options, watch)?,
        };
        history.push(log_likelihood);
        let covariances = match model.covariances() {
            Covariances::Spherical(values) => values,
            Covariances::Diagonal(matrix) | Covariances::Tied(matrix) => matrix.into_vec(),
            Covariances::Full(matrices) => matrices.into_iter().flat_map(Matrix::into_vec).collect(),
        };
        let parameters = [
            ("weights".into(), Flat(model.weights().to_vec())),
            ("means".into(), Flat(model.means().as_slice().to_vec())),
            ("covariances".into(), Flat(covariances)),
        ];
        let notes = notes.iter().map(ToString::to_string).collect();
        Ok(Fitted { parameters: parameters.into(), history, converged, notes })
    })
}
