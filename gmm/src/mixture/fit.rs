//! Expectation-maximisation for a [`Mixture`], in memory or streamed.
//!
//! The frames are cut into chunks whose statistics are added up a binary tree. Its shape depends on the data and
//! the model alone, so the result is the same to the last bit at any number of threads.

use crate::mixture::model::{CHUNK, chunk_rows, pack};
use crate::mixture::set::{Chunk, MixtureSet, SetScratch, SetStats, Shape, initialise};
use crate::mixture::standardise::{ColumnMoments, Standardiser};
use crate::{Constraint, FitOptions, Frames, GmmError, Mixture, Note, UpdateOptions, rows_of};
use primitives::blocks::{Lane, pack_all};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::ops::ControlFlow;

/// Packing fewer chunks is not worth waking a thread for.
const CHUNKS_PER_TASK: usize = 4;
/// Work is counted in chunks times covariance cells. This much takes about 0.2 ms, which is worth waking a thread for.
const PARALLEL_WORK: usize = 1500;
/// A component's posterior costs about as much as this many cells.
const POSTERIOR_WORK: usize = 8;
/// A restart must gain this many nats a frame, or rounding would choose between fits that differ only in their order.
const RESTART_MARGIN: f64 = 1e-5;

/// Is shown the [`history`](Fit::history) after each EM step, on the calling thread, and may cancel the fit.
pub type Watch<'a> = dyn FnMut(&[f64]) -> ControlFlow<()> + 'a;

fn go_on(_: &[f64]) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

/// A fitted mixture, and how the fit went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fit<M = Mixture> {
    /// The mixture, whether or not EM converged.
    pub model: M,
    /// Its log-likelihood of the frames.
    pub log_likelihood: f64,
    /// The log-likelihood before each EM step.
    pub history: Vec<f64>,
    /// Whether EM met the tolerance, rather than the limit on steps.
    pub converged: bool,
    /// What the last step had to regularise. Empty for well-behaved data.
    pub notes: Vec<Note>,
}

/// Packed frames, with their weights as shares of the heaviest so that `f32` can hold them.
struct PackedFrames {
    chunks: Vec<(Chunk, Vec<Lane>)>,
    max_weight: f64,
}

impl PackedFrames {
    fn new(set: &MixtureSet, frames: Frames<'_>) -> Self {
        let max_weight = frames.max_weight();
        let chunk = |index| {
            let weights = chunk_rows(frames, index).map(|t| (frames.weight(t) / max_weight) as f32).collect();
            (pack(set, frames, index), pack_all(rows_of(1, weights).view()))
        };
        Self {
            chunks: (0..frames.len().div_ceil(CHUNK))
                .into_par_iter()
                .with_min_len(CHUNKS_PER_TASK)
                .map(chunk)
                .collect(),
            max_weight,
        }
    }

    fn expect(&self, set: &MixtureSet) -> SetStats {
        let mut stats = expect(set, &self.chunks);
        stats.scale(self.max_weight);
        stats
    }
}

fn expect(set: &MixtureSet, chunks: &[(Chunk, Vec<Lane>)]) -> SetStats {
    let work = chunks.len() * (set.parameters.covars.as_slice().len() + POSTERIOR_WORK * set.parameters.weights.len());
    if chunks.len() > 1 && work > PARALLEL_WORK {
        let (left, right) = chunks.split_at(chunks.len() / 2);
        let (mut left, right) = rayon::join(|| expect(set, left), || expect(set, right));
        left.merge(&right);
        return left;
    }
    let mut stats = set.new_stats();
    let mut scratch = SetScratch::default();
    for (chunk, weights) in chunks.iter() {
        set.accumulate(chunk, weights, &mut stats, &mut scratch);
    }
    stats
}

/// EM from `set`, which has the standardiser of the frames.
fn run(
    mut set: MixtureSet,
    packed: &PackedFrames,
    frames: Frames<'_>,
    options: &FitOptions,
    mut constraint: Option<&mut Constraint<'_>>,
    watch: &mut Watch<'_>,
) -> Result<Fit, GmmError> {
    let mut history = Vec::new();
    let mut notes = Vec::new();
    loop {
        let stats = packed.expect(&set);
        let log_likelihood = set.log_likelihood(&stats);
        let settled = |before: &f64| (log_likelihood - before).abs() < options.tolerance * stats.occupancy();
        let converged = history.last().is_some_and(settled);
        if converged || history.len() == options.max_iterations {
            let components = set.parameters.components();
            let frames = (0..frames.len()).filter(|&t| frames.weight(t) > 0.0).take(components).count();
            notes.extend((frames < components).then_some(Note::TooFewFrames { components, frames }));
            let model = Mixture::from_checked(set.parameters);
            return Ok(Fit { model, log_likelihood, history, converged, notes });
        }
        history.push(log_likelihood);
        if watch(&history).is_break() {
            return Err(GmmError::Cancelled);
        }
        (set, notes) = set.reestimate(&stats, &set.standardiser, &options.update);
        if let Some(constrain) = &mut constraint {
            set = set.constrained(&stats, constrain)?;
        }
    }
}

fn fit(frames: Frames<'_>, components: usize, options: &FitOptions, watch: &mut Watch<'_>) -> Result<Fit, GmmError> {
    options.check()?;
    frames.check()?;
    frames.check_weight()?;
    let standardiser = Standardiser::of(frames);
    let shape = Shape { states: 1, components, kind: options.covariance };
    let start = |restart: usize| {
        initialise(frames, &standardiser, shape, None, options.init, options.seed.wrapping_add(restart as u64))
    };
    let first = start(0)?;
    let packed = PackedFrames::new(&first, frames);
    let mut best = run(first, &packed, frames, options, None, watch)?;
    // A component collapsed onto a few points has a high likelihood and no worth.
    let rank = |fit: &Fit| (!fit.notes.iter().any(|note| matches!(note, Note::Floored(_))), fit.log_likelihood);
    for restart in 1..options.restarts {
        let fit = run(start(restart)?, &packed, frames, options, None, watch)?;
        if rank(&fit) > (rank(&best).0, best.log_likelihood + RESTART_MARGIN * frames.total_weight()) {
            best = fit;
        }
    }
    Ok(best)
}

impl Mixture {
    /// Fits a mixture of `components` Gaussians to the frames.
    ///
    /// Degenerate data are not an error: the model is regularised, and [`Fit::notes`] says so. Among restarts, a fit
    /// that needed no floor is preferred to any that did.
    pub fn fit<'a>(frames: impl Into<Frames<'a>>, components: usize, options: &FitOptions) -> Result<Fit, GmmError> {
        fit(frames.into(), components, options, &mut go_on)
    }

    /// As [`fit`](Self::fit), until `watch` cancels it.
    pub fn fit_until<'a>(
        frames: impl Into<Frames<'a>>,
        components: usize,
        options: &FitOptions,
        watch: &mut Watch<'_>,
    ) -> Result<Fit, GmmError> {
        fit(frames.into(), components, options, watch)
    }

    /// Runs EM from this mixture. The options that choose a start and a kind of covariance play no part.
    #[doc(alias = "warm_start")]
    pub fn refine<'a>(&self, frames: impl Into<Frames<'a>>, options: &FitOptions) -> Result<Fit, GmmError> {
        self.refine_until(frames, options, &mut go_on)
    }

    /// As [`refine`](Self::refine), until `watch` cancels it.
    pub fn refine_until<'a>(
        &self,
        frames: impl Into<Frames<'a>>,
        options: &FitOptions,
        watch: &mut Watch<'_>,
    ) -> Result<Fit, GmmError> {
        self.refine_frames(frames.into(), options, None, watch)
    }

    /// As [`refine`](Self::refine), with a [`Constraint`]. Fails if that leaves a matrix that is no covariance.
    pub fn refine_with<'a>(
        &self,
        frames: impl Into<Frames<'a>>,
        options: &FitOptions,
        constraint: &mut Constraint<'_>,
    ) -> Result<Fit, GmmError> {
        self.refine_frames(frames.into(), options, Some(constraint), &mut go_on)
    }

    fn refine_frames(
        &self,
        frames: Frames<'_>,
        options: &FitOptions,
        constraint: Option<&mut Constraint<'_>>,
        watch: &mut Watch<'_>,
    ) -> Result<Fit, GmmError> {
        options.check()?;
        frames.check_for(self.dim())?;
        frames.check_weight()?;
        let set = self.set.with_standardiser(Standardiser::of(frames));
        let packed = PackedFrames::new(&set, frames);
        run(set, &packed, frames, options, constraint, watch)
    }
}

/// One EM step over data that arrive in batches, or lie on several machines.
///
/// ```
/// # use gmm::{FitOptions, Mixture, MixtureStats, UpdateOptions};
/// # let batches = [[[0.0], [1.0], [9.0], [11.0]], [[0.5], [-1.0], [10.0], [12.0]]];
/// let mut model = Mixture::fit(&batches[0], 2, &FitOptions::default())?.model;
/// for _pass in 0..3 {
///     let mut stats = MixtureStats::new(&model);
///     for batch in &batches {
///         stats.add(batch)?;
///     }
///     (model, _) = stats.reestimate(&UpdateOptions::default())?;
/// }
/// # Ok::<(), gmm::GmmError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedStats")]
pub struct MixtureStats {
    model: Mixture,
    sums: SetStats,
    /// Of the frames themselves, for the floors.
    columns: Vec<ColumnMoments>,
}

#[derive(Deserialize)]
struct UncheckedStats {
    model: Mixture,
    sums: SetStats,
    columns: Vec<ColumnMoments>,
}

impl TryFrom<UncheckedStats> for MixtureStats {
    type Error = GmmError;

    fn try_from(UncheckedStats { model, sums, columns }: UncheckedStats) -> Result<Self, GmmError> {
        let fits = sums.is_like(&model.set.new_stats()) && columns.len() == model.dim();
        if fits { Ok(Self { model, sums, columns }) } else { Err(GmmError::OtherModel) }
    }
}

impl MixtureStats {
    /// Statistics of no frames, to be shared among the components of `model`.
    pub fn new(model: &Mixture) -> Self {
        Self { model: model.clone(), sums: model.set.new_stats(), columns: vec![ColumnMoments::default(); model.dim()] }
    }

    /// Adds a batch. After an error, nothing has been added.
    pub fn add<'a>(&mut self, frames: impl Into<Frames<'a>>) -> Result<(), GmmError> {
        let frames = frames.into();
        let set = &self.model.set;
        frames.check_for(self.model.dim())?;
        self.sums.merge(&PackedFrames::new(set, frames).expect(set));
        for (mine, batch) in self.columns.iter_mut().zip(ColumnMoments::of(frames)) {
            mine.merge(&batch);
        }
        Ok(())
    }

    /// Adds the frames that `other` has seen, which must be statistics of an equal model.
    pub fn merge(&mut self, other: &Self) -> Result<(), GmmError> {
        if self.model != other.model {
            return Err(GmmError::OtherModel);
        }
        self.sums.merge(&other.sums);
        for (mine, theirs) in self.columns.iter_mut().zip(&other.columns) {
            mine.merge(theirs);
        }
        Ok(())
    }

    /// The weight of all frames so far.
    pub fn occupancy(&self) -> f64 {
        self.columns[0].weight
    }

    /// Their log-likelihood under the model.
    pub fn log_likelihood(&self) -> f64 {
        self.model.set.log_likelihood(&self.sums)
    }

    /// The mixture that fits the frames best, given their posteriors, and what had to be regularised.
    pub fn reestimate(&self, options: &UpdateOptions) -> Result<(Mixture, Vec<Note>), GmmError> {
        options.check()?;
        if self.occupancy() <= 0.0 {
            return Err(GmmError::Empty("frames with any weight"));
        }
        let (set, notes) = self.model.set.reestimate(&self.sums, &Standardiser::new(&self.columns), options);
        Ok((Mixture::from_checked(set.parameters), notes))
    }
}
