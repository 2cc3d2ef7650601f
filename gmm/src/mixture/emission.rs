//! Gaussians and mixtures as the emissions of a hidden Markov model.

use crate::error::{GmmError, check_count, check_setting};
use crate::mixture::frames::MAX_VALUE;
use crate::mixture::note::list;
use crate::mixture::set::{Chunk, MixtureSet, Parameters, SetScratch, SetStats, Shape, initialise};
use crate::mixture::standardise::Standardiser;
use crate::{
    ColumnDensity, Constraint, CovarianceKind, Frames, GaussianPrior, Init, Mixture, Note, Resolution, Spread,
    UpdateOptions, rows_of,
};
use hmm_core::{Emission, Sample};
use primitives::blocks::{LANES, Lane};
use primitives::{Matrix, MatrixView, NonExhaustive};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// How [`GaussianEmission`] is started from frames. Each field's text ends with its default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EmissionOptions {
    /// Gaussians in each state: 1.
    pub components: usize,
    /// The form of their covariances: diagonal.
    pub covariance: CovarianceKind,
    /// How frames are clustered: k-means++.
    pub init: Init,
    /// The seed of the clustering: 0.
    pub seed: u64,
    #[doc(hidden)]
    pub non_exhaustive: NonExhaustive,
}

impl Default for EmissionOptions {
    fn default() -> Self {
        Self {
            components: 1,
            covariance: CovarianceKind::Diagonal,
            init: Init::default(),
            seed: 0,
            non_exhaustive: NonExhaustive::default(),
        }
    }
}

/// A Gaussian, or a mixture of them, for each state of an [`hmm_core::Hmm`].
///
/// A NaN in a frame is a missing cell, and is marginalised exactly, in scoring and in training. As in hmmlearn, a
/// tied covariance is shared by the components of a state or, if the states have one each, by all states.
///
/// Training floors each variance at the [`Resolution`] of its column, so that a state cannot shrink onto a rounded value.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Plain", into = "Plain")]
pub struct GaussianEmission {
    set: MixtureSet,
    update: UpdateOptions,
    prior: Arc<GaussianPrior>,
    /// Of the frames that it was prepared for; empty if they set no floor.
    resolutions: Arc<[Resolution]>,
    collapse: f64,
}

impl PartialEq for GaussianEmission {
    fn eq(&self, other: &Self) -> bool {
        (&self.set, &self.update, &self.prior) == (&other.set, &other.update, &other.prior)
    }
}

#[derive(Serialize, Deserialize)]
struct Plain {
    states: Vec<Mixture>,
    #[serde(default)]
    update: UpdateOptions,
}

impl TryFrom<Plain> for GaussianEmission {
    type Error = GmmError;

    fn try_from(plain: Plain) -> Result<Self, GmmError> {
        Self::new(&plain.states)?.with_update(plain.update)
    }
}

impl From<GaussianEmission> for Plain {
    fn from(emission: GaussianEmission) -> Self {
        Self { states: emission.states(), update: emission.update }
    }
}

impl GaussianEmission {
    /// One mixture for each state, all of one size and one kind of covariance.
    pub fn new(states: &[Mixture]) -> Result<Self, GmmError> {
        let first = states.first().ok_or(GmmError::Empty("states"))?;
        let shape = |mixture: &Mixture| (mixture.kind(), mixture.len(), mixture.dim());
        if let Some(state) = states.iter().position(|mixture| shape(mixture) != shape(first)) {
            return Err(GmmError::UnlikeStates { state });
        }
        let join =
            |part: fn(&Parameters) -> &[f64]| states.iter().flat_map(|m| part(&m.set.parameters)).copied().collect();
        let set = MixtureSet::new(Parameters {
            kind: first.kind(),
            states: states.len(),
            weights: join(|parameters| &parameters.weights),
            means: rows_of(first.dim(), join(|parameters| parameters.means.as_slice())),
            covars: rows_of(first.set.parameters.covars.cols(), join(|parameters| parameters.covars.as_slice())),
        })?;
        Ok(Self::of(set))
    }

    fn of(set: MixtureSet) -> Self {
        Self {
            set,
            update: UpdateOptions::default(),
            prior: Arc::default(),
            resolutions: Arc::default(),
            collapse: 0.0,
        }
    }

    /// A start for training: a sample of the frames is clustered into states, and each state into components.
    pub fn from_frames<'a>(
        frames: impl Into<Frames<'a>>,
        states: usize,
        options: &EmissionOptions,
    ) -> Result<Self, GmmError> {
        Self::start(frames.into(), None, states, options)
    }

    /// As [`from_frames`](Self::from_frames), with each frame's state given, as by cutting sequences into equal parts.
    pub fn from_labels<'a>(
        frames: impl Into<Frames<'a>>,
        labels: &[usize],
        states: usize,
        options: &EmissionOptions,
    ) -> Result<Self, GmmError> {
        let frames = frames.into();
        check_count("labels", frames.len(), labels.len())?;
        let largest = labels.iter().copied().max().unwrap_or(0);
        check_setting("a label", largest as f64, largest < states, "less than the number of states")?;
        Self::start(frames, Some(labels), states, options)
    }

    fn start(
        frames: Frames<'_>,
        labels: Option<&[usize]>,
        states: usize,
        options: &EmissionOptions,
    ) -> Result<Self, GmmError> {
        frames.check_with_missing()?;
        if (0..frames.len()).all(|frame| frames.cells(frame..frame + 1).iter().all(|cell| cell.is_nan())) {
            return Err(GmmError::Empty("observed values"));
        }
        frames.check_weight()?;
        let shape = Shape { states, components: options.components, kind: options.covariance };
        let set = initialise(frames, &Standardiser::of(frames), shape, labels, options.init, options.seed)?;
        Ok(Self::of(MixtureSet::new(set.parameters)?))
    }

    /// The same densities, to be trained with other floors, smoothing or fixed parameters.
    pub fn with_update(self, update: UpdateOptions) -> Result<Self, GmmError> {
        update.check().map(|()| Self { update, ..self })
    }

    /// The same densities, to be trained with a prior. It is not serialised.
    pub fn with_prior(self, prior: GaussianPrior) -> Result<Self, GmmError> {
        let Parameters { means, covars, .. } = &self.set.parameters;
        prior.check(means.rows(), means.cols(), covars.cols())?;
        Ok(Self { prior: prior.into(), ..self })
    }

    /// How training re-estimates the parameters.
    pub fn update(&self) -> &UpdateOptions {
        &self.update
    }

    /// The form of the covariances.
    pub fn kind(&self) -> CovarianceKind {
        self.set.parameters.kind
    }

    /// Gaussians in each state.
    pub fn components(&self) -> usize {
        self.set.parameters.components()
    }

    /// The mixture of each state.
    pub fn states(&self) -> Vec<Mixture> {
        let all = &self.set.parameters;
        let state = |state| {
            let rows = |matrix: &Matrix<f64>| matrix.view().slice_rows(all.of_state(state)).to_matrix();
            let weights = all.weights[all.of_state(state)].to_vec();
            let means = rows(&all.means);
            let covars = rows(&all.covars);
            Mixture::from_checked(Parameters { kind: all.kind, states: 1, weights, means, covars })
        };
        (0..all.states).map(state).collect()
    }

    /// The parameters as rounded text, for people and for snapshot tests.
    pub fn summary(&self) -> String {
        let all = &self.set.parameters;
        let kind = self.kind();
        let components = self.components();
        let heading =
            format!("{kind} emissions: {} states of {components} components, {} dimensions\n", all.states, all.dim());
        (0..all.states).fold(heading, |text, state| format!("{text}state {state}\n{}", all.summary(state)))
    }

    /// As [`Emission::reestimate`], followed by a [`Constraint`] on the Gaussians of all states, state after state.
    /// Packed chunks stay valid. Fails if the constraint leaves a matrix that is no covariance.
    pub fn reestimate_with(
        &self,
        stats: &EmissionStats,
        notes: &mut Vec<String>,
        constraint: &mut Constraint<'_>,
    ) -> Result<Self, GmmError> {
        let free = self.reestimate(stats, notes);
        Ok(Self { set: free.set.constrained(&stats.sums, constraint)?, ..free })
    }

    fn with_set(&self, set: MixtureSet, collapse: f64) -> Self {
        Self { set, update: self.update, prior: self.prior.clone(), resolutions: self.resolutions.clone(), collapse }
    }

    /// What `set`, which was estimated from `stats` with these notes, owes to collapse.
    fn collapse_of(&self, set: &MixtureSet, stats: &SetStats, notes: &[Note]) -> f64 {
        if self.update.fixed.covariances {
            return 0.0;
        }
        let spread = |(k, frames)| {
            let is_floored =
                notes.iter().any(|note| matches!(note, Note::Floored(all) if all.binary_search(&k).is_ok()));
            Spread { frames, log_variance: set.log_det(k), is_floored }
        };
        let spreads: Vec<Spread> = stats.occupancies().into_iter().enumerate().map(spread).collect();
        let Parameters { means, covars, .. } = &set.parameters;
        let on_heaps = |(d, resolution): (usize, &Resolution)| {
            let cell = if self.kind().has_matrices() { d * self.dim() + d } else { d };
            let density = |k: usize| ColumnDensity {
                frames: spreads[k].frames,
                mean: means[(k, d)],
                variance: covars[(k, cell)],
            };
            resolution.gain_on_heaps((0..spreads.len()).map(density))
        };
        let rank = if self.kind() == CovarianceKind::Full { self.dim() } else { 1 };
        Spread::collapse(&spreads, rank) + self.resolutions.iter().enumerate().map(on_heaps).sum::<f64>()
    }

    /// Names Gaussians by their states.
    fn name(&self, gaussians: &[usize]) -> String {
        let mut states: Vec<_> = gaussians.iter().map(|k| k / self.components()).collect();
        states.dedup();
        match (self.components(), gaussians.len()) {
            (1, _) => list("state", &states),
            (_, 1) => format!("a component of {}", list("state", &states)),
            (_, count) => format!("{count} components of {}", list("state", &states)),
        }
    }
}

/// The sums from which a [`GaussianEmission`] is re-estimated.
#[derive(Debug)]
pub struct EmissionStats {
    sums: SetStats,
    scratch: SetScratch,
}

impl Emission for GaussianEmission {
    type Value = f64;
    type Chunk = Chunk;
    type Stats = EmissionStats;

    fn num_states(&self) -> usize {
        self.set.parameters.states
    }

    fn dim(&self) -> usize {
        self.set.parameters.dim()
    }

    fn num_parameters(&self) -> usize {
        self.set.parameters.num_free(self.update.fixed)
    }

    fn summary(&self) -> String {
        Self::summary(self)
    }

    #[inline]
    fn check(&self, frame: &[f64]) -> Result<(), String> {
        match frame.iter().position(|cell| cell.abs() > MAX_VALUE) {
            None => Ok(()),
            Some(column) => Err(format!(
                "modelled column {column} (from 0) is {:e}; values must be missing or within ±1e150",
                frame[column]
            )),
        }
    }

    fn log_likelihoods(&self, frame: &[f64], out: &mut [f64]) {
        self.set.exact_log_densities(frame, out);
    }

    fn prepare(&self, frames: MatrixView<'_, f64>) -> Self {
        let floored_columns = if self.update.resolution_floor { frames.cols() } else { 0 };
        let resolutions = (0..floored_columns).map(|column| Resolution::of(frames, column)).collect();
        Self { resolutions, ..self.with_set(self.set.with_standardiser(Standardiser::of(frames.into())), 0.0) }
    }

    fn prepare_like(&self, first: &Self, frames: MatrixView<'_, f64>) -> Self {
        if self.update.resolution_floor != first.update.resolution_floor {
            return self.prepare(frames);
        }
        let set = self.set.with_standardiser(first.set.standardiser.clone());
        Self { resolutions: first.resolutions.clone(), ..self.with_set(set, 0.0) }
    }

    fn pack(&self, frames: &[&[f64]]) -> Chunk {
        self.set.pack(frames.len(), |t| frames[t])
    }

    fn score(&self, chunk: &Chunk, out: &mut [Lane]) {
        self.set.score(chunk, out);
    }

    fn offset(&self, chunk: &Chunk, block: usize) -> [f64; LANES] {
        self.set.offsets(chunk, block)
    }

    fn new_stats(&self) -> EmissionStats {
        EmissionStats { sums: self.set.new_stats(), scratch: SetScratch::default() }
    }

    fn accumulate(&self, chunk: &Chunk, posteriors: &[Lane], stats: &mut EmissionStats) {
        self.set.accumulate(chunk, posteriors, &mut stats.sums, &mut stats.scratch);
    }

    fn merge(&self, stats: &mut EmissionStats, other: &EmissionStats) {
        stats.sums.merge(&other.sums);
    }

    fn reestimate(&self, stats: &EmissionStats, notes: &mut Vec<String>) -> Self {
        let data = &self.set.standardiser;
        let (set, new_notes) =
            self.set.reestimate_regularised(&stats.sums, data, &self.update, &self.prior, &self.resolutions);
        notes.extend(new_notes.iter().map(|note| note.describe(|gaussians| self.name(gaussians))));
        let collapse = self.collapse_of(&set, &stats.sums, &new_notes);
        self.with_set(set, collapse)
    }

    fn collapse(&self) -> f64 {
        self.collapse
    }
}

impl Sample for GaussianEmission {
    fn sample(&self, state: usize, rng: &mut dyn rand::Rng, out: &mut Vec<f64>) {
        self.set.sample(state, rng, out);
    }
}
