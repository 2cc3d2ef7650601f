//! Hidden Markov models of any family, from and to flat arrays of parameters.

use crate::arrays::{Flat, Rows, distributions, indices};
use crate::errors::{Result, from_plain};
use crate::workers::{run, run_passes};
use hmm_tables::hmm_core::Sequences;
use hmm_tables::{AnyHmm, Chain, Design, Error, Family, HmmError, Parameters, Priors, Recipe, Stop};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::collections::HashMap;
use std::sync::Arc;

/// Arrays by the names of the fields of [`Parameters`] or [`Priors`].
type Named = HashMap<String, Flat<f64>>;

fn to_parameters(mut named: Named) -> Parameters {
    let mut take = |name: &str| named.remove(name).map(|values| values.0);
    Parameters {
        start: take("start"),
        transitions: take("transitions"),
        weights: take("weights"),
        means: take("means"),
        covariances: take("covariances"),
        probabilities: take("probabilities"),
        rates: take("rates"),
    }
}

fn from_parameters(parameters: Parameters) -> Named {
    let Parameters { start, transitions, weights, means, covariances, probabilities, rates } = parameters;
    let all = [
        ("start", start),
        ("transitions", transitions),
        ("weights", weights),
        ("means", means),
        ("covariances", covariances),
        ("probabilities", probabilities),
        ("rates", rates),
    ];
    all.into_iter().filter_map(|(name, values)| Some((name.into(), Flat(values?)))).collect()
}

fn to_priors(mut named: Named) -> Priors {
    let mut take = |name: &str| named.remove(name).map_or(Vec::new(), |values| values.0);
    Priors {
        start: take("start"),
        transitions: take("transitions"),
        probabilities: take("probabilities"),
        weights: take("weights"),
        means: take("means"),
        mean_frames: take("mean_frames"),
        scatter: take("scatter"),
        scatter_frames: take("scatter_frames"),
        events: take("events"),
        exposure: take("exposure"),
    }
}

/// The kind and size of a model, from a dict in which all but `family` and `states` may be left out.
pub struct Shape {
    family: Family,
    design: Design,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct PlainShape {
    family: String,
    states: usize,
    symbols: Option<usize>,
    mixtures: Option<usize>,
    covariance: Option<hmm_tables::Covariance>,
    classes: Option<usize>,
    restarts: Option<usize>,
    seed: Option<u64>,
    init: Option<hmm_tables::gmm::Init>,
}

impl FromPyObject<'_, '_> for Shape {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let plain: PlainShape = from_plain("the model", &object)?;
        let family = match plain.family.as_str() {
            "gaussian" => Family::Gaussian,
            "discrete" => Family::Discrete(plain.symbols),
            "multinomial" => Family::Multinomial,
            "poisson" => Family::Poisson,
            other => return Err(PyValueError::new_err(format!("there is no family {other}"))),
        };
        let defaults = Design::new(plain.states);
        let design = Design {
            mixtures: plain.mixtures.unwrap_or(defaults.mixtures),
            covariance: plain.covariance.unwrap_or(defaults.covariance),
            classes: plain.classes.unwrap_or(defaults.classes),
            restarts: plain.restarts.unwrap_or(defaults.restarts),
            seed: plain.seed.unwrap_or(defaults.seed),
            init: plain.init.unwrap_or(defaults.init),
            ..defaults
        };
        Ok(Self { family, design })
    }
}

/// Frames, and the length of each sequence in them.
#[derive(FromPyObject)]
pub struct Data(Rows<f64>, Flat<usize>);

impl Data {
    fn frames(&self) -> usize {
        self.0.0.rows()
    }

    fn sequences(&self) -> Result<Sequences<'_, f64>> {
        Ok(Sequences::new(self.0.0.view(), &self.1.0)?)
    }
}

/// The outcome of EM.
#[derive(IntoPyObject)]
pub struct Fitted {
    pub parameters: Named,
    /// Before the first update, and after each.
    pub history: Vec<f64>,
    pub converged: bool,
    pub notes: Vec<String>,
}

#[pyfunction]
pub fn fit_hmm(
    data: Data,
    shape: Shape,
    given: Named,
    training: &Bound<'_, PyAny>,
    gaussians: &Bound<'_, PyAny>,
    priors: Named,
) -> PyResult<Fitted> {
    let recipe = Recipe {
        training: from_plain("the method", training)?,
        gaussians: from_plain("the options", gaussians)?,
        priors: to_priors(priors),
    };
    let dim = if let Family::Discrete(Some(symbols)) = shape.family { symbols } else { data.0.0.cols() };
    // With as many as the states, even a model that has nothing to learn counts for something.
    let parameters = hmm_tables::count_parameters(&shape.family, &shape.design, dim).max(shape.design.states);
    let passes = recipe.training.max_iterations.saturating_add(1).saturating_mul(shape.design.restarts.max(1));
    run_passes(training.py(), passes, parameters, data.frames(), move |watch| {
        let given = to_parameters(given);
        let fit =
            AnyHmm::fit(&data.sequences()?, &shape.family, &shape.design, &given, &recipe, &mut |_| watch.proceed())?;
        let parameters = from_parameters(fit.model.parameters());
        Ok(Fitted { parameters, converged: fit.stop == Stop::Converged, history: fit.history, notes: fit.notes })
    })
}

#[pyfunction]
pub fn count_parameters(shape: Shape, dim: usize) -> usize {
    hmm_tables::count_parameters(&shape.family, &shape.design, dim)
}

/// AIC and BIC.
#[pyfunction]
pub fn criteria(log_likelihood: f64, parameters: usize, frames: usize) -> (f64, f64) {
    (hmm_tables::aic(log_likelihood, parameters), hmm_tables::bic(log_likelihood, parameters, frames))
}

#[pyfunction]
pub fn stationary(py: Python<'_>, start: Flat<f64>, transitions: Rows<f64>) -> PyResult<Flat<f64>> {
    run(py, move |_| Ok(Flat(Chain::new(start.0, transitions.0)?.stationary())))
}

/// A model that has yet to be checked. Users may change its parameters between any two calls, so each call builds it
/// anew, on the way to its work.
#[pyclass(frozen)]
pub struct Hmm {
    parts: Arc<(Shape, Parameters)>,
    /// The number of its parameters.
    size: usize,
}

impl Hmm {
    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        frames: usize,
        work: impl FnOnce(&AnyHmm) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let parts = Arc::clone(&self.parts);
        run_passes(py, 1, self.size, frames, move |_| work(&AnyHmm::new(&parts.0.family, &parts.0.design, &parts.1)?))
    }
}

#[pymethods]
impl Hmm {
    #[new]
    fn new(shape: Shape, parameters: Named) -> Self {
        let size = parameters.values().map(|values| values.0.len()).sum();
        Self { parts: Arc::new((shape, to_parameters(parameters))), size }
    }

    fn log_likelihood(&self, py: Python<'_>, data: Data) -> PyResult<f64> {
        self.run(py, data.frames(), move |hmm| match hmm.log_likelihoods(&data.sequences()?) {
            Err(Error::Hmm(HmmError::Impossible { .. })) => Ok(f64::NEG_INFINITY),
            each => Ok(each?.iter().sum()),
        })
    }

    fn posteriors(&self, py: Python<'_>, data: Data) -> PyResult<(f64, Rows<f64>)> {
        self.run(py, data.frames(), move |hmm| {
            let found = hmm.posteriors(&data.sequences()?)?;
            Ok((found.log_likelihoods.iter().sum(), distributions(found.states.map(f64::from))))
        })
    }

    fn viterbi(&self, py: Python<'_>, data: Data) -> PyResult<(f64, Flat<i64>)> {
        self.run(py, data.frames(), move |hmm| {
            let found = hmm.viterbi(&data.sequences()?)?;
            Ok((found.log_probabilities.iter().sum(), indices(found.states)))
        })
    }

    /// The log-likelihood of each frame given those before it, and the states given those and itself.
    fn filter(&self, py: Python<'_>, data: Data) -> PyResult<(Flat<f64>, Rows<f64>)> {
        self.run(py, data.frames(), move |hmm| {
            let found = hmm.filter(&data.sequences()?)?;
            Ok((Flat(found.log_likelihoods), Rows(found.states)))
        })
    }

    fn sample(
        &self,
        py: Python<'_>,
        length: usize,
        first_state: Option<usize>,
        trials: u64,
        seed: u64,
    ) -> PyResult<(Rows<f64>, Flat<i64>)> {
        self.run(py, length, move |hmm| {
            let drawn = hmm.sample(length, first_state, trials, seed)?;
            Ok((Rows(drawn.frames), indices(drawn.states)))
        })
    }
}
