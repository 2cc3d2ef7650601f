//! Maximum a posteriori adaptation of all the mixtures of a model.
//!
//! Each Gaussian becomes that of its new frames together with [`PRIOR_FRAMES`] from its old self. Three things shape
//! the new frames first, all so that the states move in step, since one that alone has learnt the noise takes the frames
//! of those that have not:
//!
//! - A small corpus reaches few Gaussians. So each also *borrows* frames, which lie about it as the frames of the same
//!   state of the same phone lie about theirs.
//! - A mixture's new frames never outweigh its old self, so that hours of speech do not make it forget other speech.
//! - Pauses have frames to spare in any corpus, and are held to the pace of the rest.
//!
//! There is one pass. More of them recognise a little better, and put boundaries worse.

use crate::data::Data;
use crate::error::Result;
use crate::groups::Groups;
use crate::mixtures::Fitter;
use crate::report::RoundReport;
use crate::siblings::Siblings;
use gmm::{DiagGmm, DiagStats, FullGmm, GmmError, MapOptions};
use primitives::{MatrixView, Moments};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use senone_model::{Mixture, Parts, Refinement};
use speech_graph::TransitionModel;

/// What a Gaussian's old weight, mean and variances are worth.
const PRIOR_FRAMES: f32 = 10.0;
/// The same in a model that does not adapt to speakers. It has no transform to take up what sets the corpus's speakers
/// and noise apart, and would otherwise learn that too.
const UNADAPTED_PRIOR_FRAMES: f32 = 30.0;
/// The most new frames that count, for each Gaussian of a mixture.
const MOST_FRAMES: f64 = 10.0;
/// The same for silence, as a share of the frames that the mean Gaussian has. With twice as many, pauses take the quiet
/// ends of words in noise; with none, words take the pauses.
const SILENCE_SHARE: f64 = 0.5;
/// The most frames that a Gaussian borrows,
const BORROWED_FRAMES: f64 = 4.0;
/// of which it gets half if its phone's state has this many.
const HALF_TRUSTED_FRAMES: f64 = 30.0;

/// How some frames lie about the Gaussians that they were shared among.
struct Residuals {
    count: f64,
    /// By dimension, the sum of x − μ,
    offsets: Vec<f64>,
    /// and that of (x − μ)² / σ².
    squares: Vec<f64>,
}

impl Residuals {
    fn new(dim: usize) -> Self {
        Self { count: 0.0, offsets: vec![0.0; dim], squares: vec![0.0; dim] }
    }

    fn add(&mut self, gmm: &DiagGmm, stats: &DiagStats) {
        for (k, moments) in stats.moments().iter().enumerate().filter(|(_, moments)| moments.count() > 0.0) {
            let count = moments.count();
            self.count += count;
            for (d, (mean, variance)) in moments.mean().into_iter().zip(moments.variance()).enumerate() {
                let offset = mean - f64::from(gmm.means()[(k, d)]);
                self.offsets[d] += count * offset;
                self.squares[d] += count * (variance + offset * offset) / f64::from(gmm.variances()[(k, d)]);
            }
        }
    }

    /// Adds frames that lie in the same way about the Gaussians of `gmm`, shared among them by weight.
    fn lend(&self, gmm: &DiagGmm, stats: &mut DiagStats) {
        let dim = gmm.dim();
        let mean_weight = f64::from(gmm.weights().iter().sum::<f32>()) / gmm.len() as f64;
        for (k, &weight) in gmm.weights().iter().enumerate() {
            let mut sums = vec![self.count; 1 + 2 * dim];
            for d in 0..dim {
                let mean = f64::from(gmm.means()[(k, d)]);
                let scatter = self.squares[d] * f64::from(gmm.variances()[(k, d)]);
                sums[1 + d] = self.count * mean + self.offsets[d];
                sums[1 + dim + d] = self.count * mean * mean + 2.0 * mean * self.offsets[d] + scatter;
            }
            let share = BORROWED_FRAMES * f64::from(weight) / mean_weight / (self.count + HALF_TRUSTED_FRAMES);
            scale(&mut sums, share);
            stats.add_moments(k, &Moments::from_values(dim, false, sums).expect("these are diagonal moments"));
        }
    }
}

fn scale(values: &mut [f64], factor: f64) {
    values.iter_mut().for_each(|value| *value *= factor);
}

/// Pdfs of one kind borrow from each other.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Kind {
    family: u32,
    state: u32,
    /// The covariance class, whose space the pdf's mixture is in.
    class: u32,
    is_silence: bool,
}

/// By pdf, with all in one space.
fn kinds(transition_model: &TransitionModel) -> Vec<Kind> {
    let families = transition_model.families_of_pdfs();
    let mut kinds = vec![Kind::default(); families.len()];
    for tied in transition_model.states() {
        let pdf = tied.pdf.index();
        let is_silence = transition_model.phones().is_silence(tied.phone);
        kinds[pdf] = Kind { family: families[pdf], state: tied.state, class: 0, is_silence };
    }
    kinds
}

/// Adds what each of `mixtures` borrows to its `stats`, and scales down those that have too many frames.
fn balance(stats: &mut [DiagStats], mixtures: &[DiagGmm], kinds: &[Kind]) {
    let mut residuals = FxHashMap::default();
    for ((stats, gmm), kind) in stats.iter().zip(mixtures).zip(kinds) {
        residuals.entry(kind).or_insert_with(|| Residuals::new(gmm.dim())).add(gmm, stats);
    }
    let gaussians: usize = mixtures.iter().map(DiagGmm::len).sum();
    let mean_frames = stats.iter().map(DiagStats::occupancy).sum::<f64>() / gaussians as f64;
    stats.par_iter_mut().zip(mixtures).zip(kinds).for_each(|((stats, gmm), kind)| {
        residuals[&kind].lend(gmm, stats);
        let most_each = if kind.is_silence { MOST_FRAMES.min(SILENCE_SHARE * mean_frames) } else { MOST_FRAMES };
        let most = most_each * gmm.len() as f64;
        let frames = stats.occupancy();
        if frames > most {
            scale(stats.values_mut(), most / frames);
        }
    });
}

/// The statistics that `mixtures` are to be adapted to: of the groups' frames, or of the same in `other` features. A
/// pdf's frames are shared among its Gaussians by the mixture that `sharing` gives for the groups', or else by its own.
fn statistics<'m>(
    fitter: Fitter<'_>,
    mixtures: &[DiagGmm],
    kinds: &[Kind],
    other: Option<MatrixView<'_, f32>>,
    sharing: impl Fn(usize) -> Option<&'m dyn Mixture> + Sync,
) -> Result<Vec<DiagStats>> {
    let mut stats =
        fitter.accumulate(mixtures, DiagGmm::means, other, |stats: &mut DiagStats, pdf, group, scratch| {
            let frames = if other.is_some() { group.other } else { group.blocks };
            match sharing(pdf) {
                Some(mixture) => {
                    mixture.component_posteriors(group.blocks, group.weights, &mut scratch.posteriors);
                    stats.add(frames, &scratch.posteriors, &mut scratch.kernels);
                }
                None => stats.accumulate(&mixtures[pdf], frames, group.weights, &mut scratch.kernels),
            }
        })?;
    balance(&mut stats, mixtures, kinds);
    Ok(stats)
}

fn update<M: Send>(
    mixtures: &mut [M],
    stats: &[DiagStats],
    prior_frames: f32,
    adapted: fn(&M, &DiagStats, MapOptions) -> Result<M, GmmError>,
) -> Result<()> {
    mixtures.par_iter_mut().zip(stats).try_for_each(|(mixture, stats)| {
        let options = MapOptions { mean_prior: prior_frames, weight_prior: prior_frames * stats.len() as f32 };
        *mixture = adapted(mixture, stats, options)?;
        Ok(())
    })
}

/// Adapts the first pass's mixtures to the `unadapted` features of the groups' frames. Their Gaussians stay the twins of
/// the model's own, which must not have been adapted yet.
pub(crate) fn adapt_first_pass(fitter: Fitter<'_>, model: &mut Parts, unadapted: MatrixView<'_, f32>) -> Result<()> {
    let Some(first_pass) = &mut model.unadapted else { return Ok(()) };
    let twin = |pdf: usize| {
        // Somebody else's first-pass model need not have the same Gaussians.
        let mixture = &model.mixtures[pdf];
        (mixture.len() == first_pass[pdf].len()).then_some(mixture as &dyn Mixture)
    };
    let stats = statistics(fitter, first_pass, &kinds(&model.transition_model), Some(unadapted), twin)?;
    update(first_pass, &stats, PRIOR_FRAMES, DiagGmm::fully_adapted)
}

/// Adapts the model's own mixtures, and any with richer covariances. Leaves `groups` unfit for further use.
pub(crate) fn adapt(data: &Data<'_>, model: &mut Parts, groups: &mut Groups, report: &mut RoundReport) -> Result<()> {
    let prior_frames = if model.unadapted.is_some() { PRIOR_FRAMES } else { UNADAPTED_PRIOR_FRAMES };
    let mut kinds = kinds(&model.transition_model);
    let siblings = &Siblings::alone(kinds.len());
    let fitter = Fitter { data, groups, siblings };
    let stats = statistics(fitter, &model.mixtures, &kinds, None, |_| None)?;
    update(&mut model.mixtures, &stats, prior_frames, DiagGmm::fully_adapted)?;
    let log_likelihood: f64 = fitter.diagonal_stats(&model.mixtures)?.iter().map(DiagStats::log_likelihood).sum();
    report.log_likelihood = log_likelihood / report.frames.max(1.0);

    match &mut model.refinement {
        None => Ok(()),
        Some(Refinement::Full(mixtures)) => {
            let diagonal = mixtures.iter().map(FullGmm::to_diag).collect::<Result<Vec<_>, _>>()?;
            let stats = statistics(fitter, &diagonal, &kinds, None, |pdf| Some(&mixtures[pdf]))?;
            update(mixtures, &stats, prior_frames, FullGmm::fully_adapted)
        }
        Some(Refinement::Classes { classes, class_of, mixtures }) => {
            groups.transform(&data.cancellation, |pdf| classes[class_of[pdf] as usize].transform.view())?;
            kinds.iter_mut().zip(&*class_of).for_each(|(kind, &class)| kind.class = class);
            let stats = statistics(Fitter { data, groups, siblings }, mixtures, &kinds, None, |_| None)?;
            update(mixtures, &stats, prior_frames, DiagGmm::fully_adapted)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use primitives::Matrix;

    fn gaussian(mean: f32, variance: f32) -> DiagGmm {
        let cell = |value| Matrix::from_fn(1, 1, |_, _| value);
        DiagGmm::new(&[1.0], cell(mean).view(), cell(variance).view()).unwrap()
    }

    /// The mean and the variance of each of four Gaussians, after the first and the silence, which is last, have each
    /// heard `frames` at 2 ± 2. The second is of the first's kind.
    fn adapted_to(frames: f64) -> Vec<[f32; 2]> {
        let mut mixtures = vec![gaussian(0.0, 1.0), gaussian(10.0, 4.0), gaussian(20.0, 1.0), gaussian(0.0, 1.0)];
        let kind = |family| Kind { family, is_silence: family == 2, ..Kind::default() };
        let mut stats: Vec<_> = mixtures.iter().map(DiagStats::new).collect();
        let mut moments = Moments::diagonal(1);
        moments.add(&[0.0], frames / 2.0);
        moments.add(&[4.0], frames / 2.0);
        stats[0].add_moments(0, &moments);
        stats[3].add_moments(0, &moments);
        balance(&mut stats, &mixtures, &[0, 0, 1, 2].map(kind));
        update(&mut mixtures, &stats, PRIOR_FRAMES, DiagGmm::fully_adapted).unwrap();
        mixtures.iter().map(|gmm| [gmm.means()[(0, 0)], gmm.variances()[(0, 0)]]).collect()
    }

    #[test]
    fn gaussians_move_halfway_at_most_take_their_kind_along_and_outpace_silence() {
        // Equal parts of 0 ± 1 and 2 ± 2 have the mean 1 and the variance 3.5. The second borrows 4 frames to its own 10.
        let offset = 2.0 * 4.0 / 14.0;
        let borrowed = [10.0 + offset, 4.0 * (10.0 + 4.0 * 8.0) / 14.0 - offset * offset];
        for (found, expected) in
            adapted_to(1e9).concat().iter().zip([[1.0, 3.5], borrowed, [20.0, 1.0], [1.0, 3.5]].concat())
        {
            assert!((found - expected).abs() < 1e-3, "{found} {expected}");
        }
        let little = adapted_to(4.0);
        assert!(little[3][0] < little[0][0] / 2.0, "{little:?}");
    }
}
