//! The models that training starts from.

use super::partition::{Features, VIEWS, View, parts};
use crate::any_hmm::check_frames;
use crate::error::check_size;
use crate::{
    ColumnEmission, Design, Distribution, EmissionKind, Error, MAX_PARAMETERS, Multinomial, Parameters, Result,
    Topology,
};
use gmm::{EmissionOptions, GaussianEmission, GmmError};
use hmm_core::rand::{Rng, RngExt};
use hmm_core::{CHUNK_BLOCKS, Chain, Discrete, Emission, HmmError, LANES, Lane, MIN_ESTIMATE, Sequences};
use primitives::{Matrix, MatrixView};
use std::sync::OnceLock;

/// A state of symbols starts with its own frames and a random share, in this range, of an average state's. That keeps
/// every symbol possible in every state, and makes restarts differ.
const SYMBOL_SMOOTHING: std::ops::Range<f64> = 0.1..0.5;
/// The same share for other columns, where it only keeps a state of a few frames from starting as a spike.
const COLUMN_SMOOTHING: f64 = 0.02;
/// In later starts of a left-to-right model, each state's share of the time is drawn from this range.
const TIME_SHARES: std::ops::Range<f64> = 0.05..1.0;

/// Makes the emission model of the start with some index.
pub type NewEmission<'a, E> = Box<dyn Fn(usize, &mut dyn Rng) -> Result<E> + Sync + 'a>;

/// Makes the starts of one fit. Start 0 is the plain one, and the later ones differ from it as much as they can.
pub struct Starts<'a> {
    frames: &'a Sequences<'a, f64>,
    kinds: Vec<EmissionKind>,
    design: &'a Design,
    given: &'a Parameters,
    chain: Chain,
    features: OnceLock<Features>,
}

/// One M-step from `blank`, with each frame in the state of its label, and a little in all.
fn estimate<E: Emission>(blank: &E, frames: MatrixView<E::Value>, labels: &[usize], smoothing: f64) -> E {
    let states = blank.num_states();
    let mut stats = blank.new_stats();
    let mut posteriors = Vec::new();
    for (chunk, labels) in labels.chunks(CHUNK_BLOCKS * LANES).enumerate() {
        let row = |index: usize| frames.row(chunk * CHUNK_BLOCKS * LANES + index.min(labels.len() - 1));
        let rows: Vec<_> = (0..labels.len().next_multiple_of(LANES)).map(row).collect();
        posteriors.clear();
        for block in labels.chunks(LANES) {
            let mut least = Lane::default();
            least.0[..block.len()].fill((smoothing / states as f64) as f32);
            let first = posteriors.len();
            posteriors.resize(first + states, least);
            for (lane, label) in block.iter().enumerate() {
                posteriors[first + label].0[lane] += 1.0;
            }
        }
        blank.accumulate(&blank.pack(&rows), &posteriors, &mut stats);
    }
    blank.reestimate(&stats, &mut Vec::new())
}

fn uniform(states: usize, symbols: usize) -> Result<Discrete> {
    check_size(&[states, symbols], MAX_PARAMETERS, "probabilities", "use fewer states or symbols")?;
    Ok(Discrete::new(Matrix::from_fn(states, symbols, |_, _| 1.0 / symbols as f64))?)
}

impl<'a> Starts<'a> {
    pub fn new(
        frames: &'a Sequences<'a, f64>,
        kinds: Vec<EmissionKind>,
        design: &'a Design,
        given: &'a Parameters,
    ) -> Result<Self> {
        let chain = given.chain_or(&crate::parameters::new_chain(design)?)?;
        Ok(Self { frames, kinds, design, given, chain, features: OnceLock::new() })
    }

    fn is_left_to_right(&self) -> bool {
        let never_goes_back = |(state, row): (usize, &[f64])| row[..state].iter().all(|&chance| chance == 0.0);
        self.chain.transitions().iter_rows().enumerate().all(never_goes_back)
    }

    fn features(&self) -> &Features {
        self.features.get_or_init(|| Features::new(self.frames.frames(), &self.kinds))
    }

    pub fn chain(&self, index: usize, rng: &mut dyn Rng) -> Result<Chain> {
        if index.is_multiple_of(2) || self.given.transitions.is_some() {
            return Ok(self.chain.clone());
        }
        Ok(Chain::new(self.chain.start().to_vec(), self.chain.perturbed(rng).transitions().clone())?)
    }

    /// A guess at each frame's state, unless the emission model is to start in its own plain way.
    fn labels(&self, index: usize, rng: &mut dyn Rng) -> Result<Option<Vec<usize>>> {
        let states = self.design.states;
        if self.is_left_to_right() {
            let shares: Vec<f64> =
                (0..states).map(|_| if index == 0 { 1.0 } else { rng.random_range(TIME_SHARES) }).collect();
            return Ok(Some(parts(&self.frames.lengths(), &shares)));
        }
        let view = if self.design.topology == Topology::Mixture { View::Values } else { VIEWS[index % VIEWS.len()] };
        (index > 0).then(|| self.features().guess(view, states, rng)).transpose()
    }

    fn labels_or_clusters(&self, index: usize, rng: &mut dyn Rng) -> Result<Vec<usize>> {
        match self.labels(index, rng)? {
            Some(labels) => Ok(labels),
            None => self.features().clusters(self.design.states, rng.random()),
        }
    }

    pub fn gaussians(&self, index: usize, rng: &mut dyn Rng) -> Result<GaussianEmission> {
        let Design { states, mixtures, covariance, init, .. } = *self.design;
        let given = self.given;
        if given.means.is_some() && given.covariances.is_some() && (mixtures == 1 || given.weights.is_some()) {
            return given.gaussians(self.design);
        }
        let frames = self.frames.frames();
        let sizes = [states, mixtures, covariance.len(frames.cols()).max(2 * frames.cols())];
        check_size(&sizes, MAX_PARAMETERS, "parameters", "use fewer states, mixtures or columns")?;
        let explain = |error| match error {
            GmmError::Cell { frame: row, value, .. } => {
                let (sequence, frame) = self.frames.locate(row);
                HmmError::Frame { sequence, frame, problem: format!("{value:e} is too large to model") }.into()
            }
            other => Error::from(other),
        };
        let mut options =
            EmissionOptions { covariance: covariance.kind(), init, seed: rng.random(), ..Default::default() };
        let found = if given.means.is_some() {
            // Clusters would not match the given means, so each Gaussian starts as wide as all the data.
            let whole = Parameters::of_gaussians(&GaussianEmission::from_frames(frames, 1, &options).map_err(explain)?);
            let covariances = whole.covariances.map(|one| one.repeat(self.design.num_covariances()));
            Parameters { weights: Some(vec![1.0 / mixtures as f64; states * mixtures]), covariances, ..whole }
        } else {
            options.components = mixtures;
            let found = match self.labels(index, rng)? {
                Some(labels) => GaussianEmission::from_labels(frames, &labels, states, &options),
                None => GaussianEmission::from_frames(frames, states, &options),
            };
            let found = found.map_err(explain)?;
            if given.weights.is_none() && given.covariances.is_none() {
                return Ok(found);
            }
            Parameters::of_gaussians(&found)
        };
        let weights = given.weights.clone().or(found.weights);
        let means = given.means.clone().or(found.means);
        let covariances = given.covariances.clone().or(found.covariances);
        Parameters { weights, means, covariances, ..Parameters::default() }.gaussians(self.design)
    }

    /// What makes the starts of symbols. `frames` are this one's, as symbols.
    pub fn discrete(&'a self, frames: &'a Sequences<u32>, symbols: Option<usize>) -> Result<NewEmission<'a, Discrete>> {
        let states = self.design.states;
        if self.given.probabilities.is_some() {
            return Ok(Box::new(move |_, _| self.given.discrete(states, symbols)));
        }
        let observed = frames.frames().as_slice().iter().filter(|&&symbol| symbol != Discrete::MISSING);
        let blank =
            uniform(states, symbols.unwrap_or_else(|| observed.clone().max().map_or(1, |&last| last as usize + 1)))?;
        check_frames(frames, |frame| blank.check(frame))?;
        let mut counts = vec![MIN_ESTIMATE; blank.num_symbols()];
        observed.for_each(|&symbol| counts[symbol as usize] += 1.0);
        Ok(Box::new(move |index, rng| match self.labels(index, rng)? {
            Some(labels) => Ok(estimate(&blank, frames.frames(), &labels, rng.random_range(SYMBOL_SMOOTHING))),
            None => Ok(Discrete::random(states, &counts, rng)?),
        }))
    }

    pub fn multinomial(&'a self) -> Result<NewEmission<'a, Multinomial>> {
        let frames = self.frames.frames();
        let sums: Vec<f64> =
            frames.iter_rows().map(|row| row.iter().sum::<f64>()).filter(|sum| !sum.is_nan()).collect();
        let trials = (sums.iter().sum::<f64>() / sums.len() as f64).round() as u64;
        if self.given.probabilities.is_some() {
            return Ok(Box::new(move |_, _| {
                Ok(Multinomial::new(self.given.discrete(self.design.states, None)?, trials))
            }));
        }
        let blank = Multinomial::new(uniform(self.design.states, frames.cols())?, trials);
        check_frames(self.frames, |frame| blank.check(frame))?;
        Ok(Box::new(move |index, rng| {
            Ok(estimate(&blank, frames, &self.labels_or_clusters(index, rng)?, rng.random_range(SYMBOL_SMOOTHING)))
        }))
    }

    pub fn columns(&'a self) -> Result<NewEmission<'a, ColumnEmission>> {
        let states = self.design.states;
        if self.given.rates.is_some() {
            return Ok(Box::new(move |_, _| self.given.poisson(states)));
        }
        let frames = self.frames.frames();
        let blank =
            |(column, &kind): (usize, _)| Distribution::blank(kind, frames.iter_rows().map(|row: &[f64]| row[column]));
        let blanks = self.kinds.iter().enumerate().map(blank).collect::<Option<Vec<_>>>();
        let blanks = blanks.ok_or_else(|| Error::Options("if one column is multinomial, all must be".into()))?;
        let each = blanks.iter().map(|own| own.new_sums().len()).sum();
        check_size(&[states, each], MAX_PARAMETERS, "parameters", "use fewer states, columns or symbols")?;
        let blank = ColumnEmission::new(vec![blanks; states])?;
        check_frames(self.frames, |frame| blank.check(frame))?;
        let blank = blank.prepare(frames);
        Ok(Box::new(move |index, rng| {
            Ok(estimate(&blank, frames, &self.labels_or_clusters(index, rng)?, COLUMN_SMOOTHING))
        }))
    }
}
