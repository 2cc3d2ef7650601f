//! A model from JSON.

use super::{Column, Entry, FORMAT, File, Numbers, Symbol};
use crate::dataset::plain_symbol;
use crate::error::fault;
use crate::{AnyHmm, ColumnEmission, Covariance, Distribution, Model, Multinomial, Result};
use gmm::{Covariances, GaussianEmission, Mixture};
use hmm_core::{Chain, Discrete, Hmm, validate_distribution};
use primitives::Matrix;
use semitied::{SemiTiedCovariances, SemiTiedEmission, Sharing};
use std::collections::HashSet;
use std::path::Path;

fn require(holds: bool, message: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(fault(message())) }
}

fn matrix(rows: &[Vec<f64>], what: &str) -> Result<Matrix<f64>> {
    Matrix::from_rows(rows).map_err(|_| fault(format!("{what} are not all of one length")))
}

fn check_distinct(mut names: impl Iterator<Item = String>, what: &str) -> Result<()> {
    let mut seen = HashSet::new();
    let repeated = names.find(|name| !seen.insert(name.clone()));
    require(repeated.is_none(), || format!("two {what} are named {:?}", repeated.unwrap_or_default()))
}

impl Entry {
    /// Refuses fields that would have no effect here.
    fn allow(&self, fields: &[&str]) -> Result<()> {
        let given = [
            ("name", self.name.is_some()),
            ("probabilities", self.probabilities.is_some()),
            ("weight", self.weight.is_some()),
            ("class", self.class.is_some()),
            ("mean", self.mean.is_some()),
            ("variance", self.variance.is_some()),
            ("covariance", self.covariance.is_some()),
            ("mixture", !self.mixture.is_empty()),
            ("trials", self.trials.is_some()),
            ("distributions", !self.distributions.is_empty()),
        ];
        let stray = given.iter().find(|(field, given)| *given && !fields.contains(field)).map(|(field, _)| *field);
        require(stray.is_none(), || {
            format!("{:?} does not belong here; the fields are {fields:?}", stray.unwrap_or_default())
        })
    }

    fn gaussians(&self) -> &[Self] {
        if self.mixture.is_empty() { std::slice::from_ref(self) } else { &self.mixture }
    }

    /// A state's weights and means.
    fn locations(&self, spread_fields: &[&str]) -> Result<(Vec<f64>, Matrix<f64>)> {
        let own_field = if self.mixture.is_empty() { "name" } else { "weight" };
        if !self.mixture.is_empty() {
            self.allow(&["name", "mixture"])?;
        }
        let mut weights = Vec::new();
        let mut means = Vec::new();
        for gaussian in self.gaussians() {
            gaussian.allow(&[&[own_field, "mean"], spread_fields].concat())?;
            weights.push(gaussian.weight.unwrap_or(1.0 / self.gaussians().len() as f64));
            means.push(numbers(&gaussian.mean, "mean", 1)?);
        }
        validate_distribution(&mut weights, || "the weights".into())?;
        Ok((weights, matrix(&means, "the means")?))
    }

    fn variances(&self, dim: usize) -> Result<Matrix<f64>> {
        let rows = self.gaussians().iter().map(|gaussian| numbers(&gaussian.variance, "variance", dim));
        matrix(&rows.collect::<Result<Vec<_>>>()?, "the variances")
    }
}

/// A list, or one number `repeats` times.
fn numbers(field: &Option<Numbers>, name: &str, repeats: usize) -> Result<Vec<f64>> {
    match field {
        Some(Numbers::One(number)) => Ok(vec![*number; repeats]),
        Some(Numbers::Many(numbers)) if !numbers.is_empty() => Ok(numbers.clone()),
        _ => Err(fault(format!("{name:?} is missing"))),
    }
}

/// The names of `count` symbols: those `given`, or else their numbers.
fn alphabet(given: Option<&[Symbol]>, count: usize) -> Result<Vec<String>> {
    let name = |symbol: &Symbol| match symbol {
        Symbol::Word(word) => word.trim().to_owned(),
        Symbol::Number(number) => number.to_string(),
    };
    let symbols: Vec<String> =
        given.map_or_else(|| (0..count).map(|k| k.to_string()).collect(), |given| given.iter().map(name).collect());
    require(symbols.len() == count, || {
        format!("there are {} symbols, but {count} probabilities in a state", symbols.len())
    })?;
    require(!symbols.contains(&String::new()), || "a symbol is empty, which in data means missing".into())?;
    check_distinct(symbols.iter().map(|symbol| plain_symbol(symbol)), "symbols")?;
    Ok(symbols)
}

impl Column {
    fn names_symbols(&self) -> bool {
        matches!(self, Self::Discrete { symbols: Some(_), .. })
    }

    fn alphabet(&self) -> Result<Vec<String>> {
        match self {
            Self::Discrete { symbols, probabilities } => alphabet(symbols.as_deref(), probabilities.len()),
            _ => Ok(Vec::new()),
        }
    }

    fn distribution(&self) -> Distribution {
        match *self {
            Self::Discrete { ref probabilities, .. } => Distribution::Discrete(probabilities.clone()),
            Self::Gaussian { mean, variance } => Distribution::Gaussian { mean, variance },
            Self::Poisson { rate } => Distribution::Poisson(rate),
            Self::Bernoulli { probability } => Distribution::Bernoulli(probability),
            Self::Gamma { shape, scale, zero } => Distribution::Gamma { shape, scale, zero },
            Self::VonMises { mean, concentration } => Distribution::VonMises { mean, concentration },
        }
    }
}

impl File {
    fn each_state<T>(&self, mut read: impl FnMut(&Entry) -> Result<T>) -> Result<Vec<T>> {
        let state = |(index, state)| read(state).map_err(|error| fault(format!("state {index}: {error}")));
        self.states.iter().enumerate().map(state).collect()
    }

    /// The states' probabilities, which may stand beside these `fields`.
    fn probabilities(&self, fields: &[&str]) -> Result<Discrete> {
        require(self.covariance.is_none(), || "a model of symbols has no \"covariance\"".into())?;
        let rows = self.each_state(|state| {
            state.allow(fields)?;
            state.probabilities.clone().ok_or_else(|| fault("\"probabilities\" is missing"))
        })?;
        Ok(Discrete::new(matrix(&rows, "the lists of probabilities")?)?)
    }

    fn discrete(&self, chain: Chain) -> Result<AnyHmm> {
        let emission = self.probabilities(&["name", "probabilities"])?;
        let symbols = alphabet(self.symbols.as_deref(), emission.num_symbols())?;
        Ok(AnyHmm::Discrete(Hmm::new(chain, emission)?, symbols))
    }

    fn multinomial(&self, chain: Chain, trials: u64) -> Result<AnyHmm> {
        let outcomes = self.probabilities(&["name", "probabilities", "trials"])?;
        require(self.symbols.is_none(), || "the outcomes of a multinomial model are its \"columns\"".into())?;
        require(self.states.iter().all(|state| state.trials.is_none_or(|own| own == trials)), || {
            "the states' \"trials\" differ; give only the first".into()
        })?;
        Ok(Hmm::new(chain, Multinomial::new(outcomes, trials))?.into())
    }

    fn independent_columns(&self, chain: Chain) -> Result<AnyHmm> {
        require(self.covariance.is_none() && self.symbols.is_none(), || {
            "a model with \"distributions\" has no \"covariance\" or \"symbols\" outside them".into()
        })?;
        let mut first: Option<Vec<Vec<String>>> = None;
        let states = self.each_state(|state| {
            state.allow(&["name", "distributions"])?;
            let alphabets: Vec<_> = state.distributions.iter().map(Column::alphabet).collect::<Result<_>>()?;
            let first = first.get_or_insert_with(|| alphabets.clone());
            let is_alike = |((own, first), column)| own == first || !Column::names_symbols(column);
            require(alphabets.iter().zip(first.iter()).zip(&state.distributions).all(is_alike), || {
                "its symbols differ from those of state 0".into()
            })?;
            Ok(state.distributions.iter().map(Column::distribution).collect())
        })?;
        Ok(AnyHmm::Columns(Hmm::new(chain, ColumnEmission::new(states)?)?.into(), first.unwrap_or_default()))
    }

    fn gaussian(&self, chain: Chain, covariance: Covariance) -> Result<AnyHmm> {
        let has_matrices = matches!(covariance, Covariance::Full | Covariance::Tied);
        let mut shared: Option<Matrix<f64>> = None;
        let mixtures = self.each_state(|state| {
            let (weights, means) = state.locations(&[if has_matrices { "covariance" } else { "variance" }])?;
            let given = state.gaussians().iter().filter_map(|gaussian| gaussian.covariance.as_ref());
            let given = given.map(|rows| matrix(rows, "the rows of the covariance")).collect::<Result<Vec<_>>>()?;
            let covariances = match covariance {
                Covariance::Full => Covariances::Full(given),
                Covariance::Tied => {
                    let kept = shared.take().filter(|_| weights.len() == 1 || given.is_empty());
                    let tied = kept.or(given.first().cloned()).ok_or_else(|| fault("\"covariance\" is missing"))?;
                    require(given.iter().all(|own| *own == tied), || {
                        "tied covariances differ; give only the first".into()
                    })?;
                    Covariances::Tied(shared.insert(tied).clone())
                }
                Covariance::Spherical => {
                    let variances = state.variances(1)?;
                    require(variances.cols() == 1, || "a spherical variance is one number".into())?;
                    Covariances::Spherical(variances.into_vec())
                }
                _ => Covariances::Diagonal(state.variances(means.cols())?),
            };
            Ok(Mixture::new(weights, means, covariances)?)
        })?;
        Ok(AnyHmm::Gaussian(Hmm::new(chain, GaussianEmission::new(&mixtures)?)?.into()))
    }

    fn semitied(&self, chain: Chain, sharing: Sharing) -> Result<AnyHmm> {
        let mut variances = Vec::new();
        let states = self.each_state(|state| {
            let (weights, means) = state.locations(&["variance", "class"])?;
            variances.extend(state.variances(means.cols())?.iter_rows().map(<[f64]>::to_vec));
            Ok((weights, means))
        })?;
        let class_of = self.states.iter().enumerate().flat_map(|(index, state)| {
            let usual = if sharing == Sharing::Rotation { index } else { 0 };
            state.gaussians().iter().map(move |gaussian| gaussian.class.unwrap_or(usual))
        });
        let transforms =
            self.transforms.iter().map(|rows| matrix(rows, "the rows of a transform")).collect::<Result<_>>()?;
        let covariances =
            SemiTiedCovariances::new(transforms, class_of.collect(), matrix(&variances, "the variances")?)?;
        Ok(AnyHmm::SemiTied(Hmm::new(chain, SemiTiedEmission::new(states, covariances, sharing.into())?)?.into()))
    }

    fn into_model(self) -> Result<Model> {
        let format = self.format.as_deref().unwrap_or(FORMAT);
        require(format == FORMAT, || format!("the format is {format:?}, and this version reads {FORMAT:?}"))?;
        let chain = match &self.transitions {
            Some(rows) => Chain::new(self.start.clone(), matrix(rows, "the rows of \"transitions\"")?)?,
            None => Chain::independent(self.start.clone())?,
        };
        let starts = chain.num_states();
        let states = self.states.len();
        require(starts == states, || format!("\"start\" has {starts} probabilities, but \"states\" lists {states}"))?;
        let first = &self.states[0].gaussians()[0];
        let apparent = match (self.transforms.is_empty(), first.covariance.is_some()) {
            (false, _) => Covariance::Semitied,
            (true, true) => Covariance::Full,
            (true, false) => Covariance::Diagonal,
        };
        let hmm = match (first.trials, self.covariance.unwrap_or(apparent)) {
            (Some(trials), _) => self.multinomial(chain, trials)?,
            _ if !first.distributions.is_empty() => self.independent_columns(chain)?,
            _ if self.symbols.is_some() || first.probabilities.is_some() => self.discrete(chain)?,
            (_, Covariance::Rotation) => self.semitied(chain, Sharing::Rotation)?,
            (_, Covariance::Semitied) => self.semitied(chain, Sharing::Classes(self.transforms.len()))?,
            (_, covariance) => self.gaussian(chain, covariance)?,
        };
        let transformed = matches!(hmm, AnyHmm::SemiTied(_));
        require(transformed || self.transforms.is_empty(), || "only rotation and semitied have \"transforms\"".into())?;
        let names = self.states.into_iter().map(|state| state.name).collect();
        let is_mixture = self.transitions.is_none();
        let model = Model { hmm, columns: self.columns, sequence_column: self.sequence, names, is_mixture };
        let named = model.columns.len();
        let dim = model.dim();
        require(named == 0 || named == dim, || format!("\"columns\" names {named}, but a frame has {dim}"))?;
        check_distinct(model.state_names().into_iter(), "states")?;
        Ok(model)
    }
}

impl Model {
    /// Reads and checks the text of a model file.
    pub fn from_json(text: &str) -> Result<Self> {
        serde_json::from_str::<File>(text).map_err(|error| fault(format!("not a valid model: {error}")))?.into_model()
    }

    /// Reads and checks a model file, plain or gzipped.
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = io_formats::Input::from(path).read()?;
        let text = io_formats::text::decode(&bytes).map_err(|error| error.in_file(path.display()))?;
        Self::from_json(&text).map_err(|error| fault(error).in_file(path.display()))
    }
}
