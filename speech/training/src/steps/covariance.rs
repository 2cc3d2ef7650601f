//! Richer covariances for a trained model: semi-tied classes, rotations, or full matrices.
//!
//! [Siblings](crate::siblings) share their variances in large part, and so they share their correlations too.

use super::classes::{self, Transforms};
use crate::allocation::Allocation;
use crate::data::Data;
use crate::error::Result;
use crate::groups::Groups;
use crate::mixtures::{Fitter, MixUp, keeping_all};
use crate::options::Covariance;
use crate::report::RoundReport;
use crate::siblings::Siblings;
use crate::state::Shared;
use gmm::{DiagGmm, FullGmm, FullStats};
use primitives::{Matrix, Moments, linalg};
use rayon::prelude::*;
use senone_model::{Class, Refinement};

/// EM passes after each change of the covariances.
const PASSES: usize = 2;
/// Correlations are smoothed with this many frames that have none.
const UNCORRELATED_FRAMES: f64 = 200.0;

/// For each set of siblings and each component, the moments of its frames about their own Gaussians' means.
fn shared_moments(siblings: &Siblings, stats: &[FullStats]) -> Vec<Vec<Moments>> {
    let of_set = |set: &Vec<usize>| {
        let each: Vec<_> = set.iter().map(|&pdf| stats[pdf].moments()).collect();
        (0..each[0].len()).map(|k| semitied::within(each.iter().map(|own| &own[k]), stats[0].dim())).collect()
    };
    siblings.sets().par_iter().map(of_set).collect()
}

/// Gives the model the refinement that the options ask for, or trains the one that it has further. Leaves `groups` unfit
/// for further use.
pub(crate) fn train(
    data: &Data<'_>,
    shared: &mut Shared,
    groups: &mut Groups,
    allocation: &Allocation,
    report: &mut RoundReport,
) -> Result<()> {
    let Shared { model, siblings, notes, .. } = shared;
    if data.options.covariance == Covariance::Full {
        let mixtures = match model.refinement.take() {
            Some(Refinement::Full(mixtures)) => mixtures,
            _ => model.mixtures.par_iter().map(FullGmm::from_diag).collect(),
        };
        model.refinement = Some(train_full(Fitter { data, groups, siblings }, &model.mixtures, mixtures, report)?);
        return Ok(());
    }
    let mut spaces = match model.refinement.take() {
        Some(Refinement::Classes { classes, class_of, mixtures }) => {
            let spaces = Spaces { classes, class_of, mixtures };
            groups.transform(&data.cancellation, |pdf| spaces.class(pdf).transform.view())?;
            spaces
        }
        _ => {
            let stats = Fitter { data, groups, siblings }.full_stats(&model.mixtures)?;
            let transforms = match data.options.covariance {
                Covariance::SemiTied(wanted) => {
                    let families = model.transition_model.families_of_pdfs();
                    let families: Vec<_> = siblings.sets().iter().map(|set| families[set[0]]).collect();
                    classes::semi_tied_classes(&shared_moments(siblings, &stats), wanted, &families, notes)
                }
                _ => classes::rotations(siblings, &stats, &shared_moments(siblings, &stats), notes),
            };
            drop(stats);
            let mut spaces = Spaces::new(siblings, &transforms, model.mixtures.clone());
            spaces.transform(data, groups, siblings, &transforms.transforms)?;
            spaces
        }
    };
    if data.options.covariance != Covariance::Rotation {
        let stats = Fitter { data, groups, siblings }.full_stats(&spaces.mixtures)?;
        let class_of: Vec<_> = siblings.sets().iter().map(|set| spaces.class_of[set[0]]).collect();
        let changes = classes::improvements(&shared_moments(siblings, &stats), &class_of, spaces.classes.len());
        spaces.transform(data, groups, siblings, &changes)?;
    }
    Fitter { data, groups, siblings }.train(&mut spaces.mixtures, allocation, MixUp::none(PASSES), report)?;

    let occupancies = allocation.occupancies.iter();
    let log_dets = occupancies.clone().enumerate().map(|(pdf, frames)| frames * f64::from(spaces.class(pdf).log_det));
    report.log_likelihood += log_dets.sum::<f64>() / occupancies.sum::<f64>().max(1.0);
    let Spaces { classes, class_of, mixtures } = spaces;
    model.refinement = Some(Refinement::Classes { classes, class_of, mixtures });
    Ok(())
}

/// Mixtures, each in the space of its class.
struct Spaces {
    classes: Vec<Class>,
    /// By pdf.
    class_of: Vec<u32>,
    mixtures: Vec<DiagGmm>,
}

impl Spaces {
    /// The classes of `transforms`, all still in the space of `mixtures`.
    fn new(siblings: &Siblings, transforms: &Transforms, mixtures: Vec<DiagGmm>) -> Self {
        let identity = Class { transform: Matrix::identity(mixtures[0].dim()), log_det: 0.0 };
        let class_of = siblings.spread(transforms.class_of.iter().copied());
        Self { classes: vec![identity; transforms.transforms.len()], class_of, mixtures }
    }

    fn class(&self, pdf: usize) -> &Class {
        &self.classes[self.class_of[pdf] as usize]
    }

    /// Applies one of `changes` to each class: to its transform, its mixtures and its frames.
    fn transform(
        &mut self,
        data: &Data<'_>,
        groups: &mut Groups,
        siblings: &Siblings,
        changes: &[Matrix<f64>],
    ) -> Result<()> {
        self.classes.par_iter_mut().zip(changes).for_each(|(class, change)| {
            let transform = linalg::product(change, &class.transform.map(f64::from));
            class.log_det = linalg::log_abs_det(&transform) as f32;
            class.transform = transform.map(|value| value as f32);
        });
        let changes: Vec<_> = changes.iter().map(|change| change.map(|value| value as f32)).collect();
        let change = |pdf: usize| &changes[self.class_of[pdf] as usize];
        self.mixtures = Fitter { data, groups, siblings }.retrain(&self.mixtures, None, |pdf| Some(change(pdf)))?;
        groups.transform(&data.cancellation, |pdf| change(pdf).view())
    }
}

/// `diagonal`, with the correlations that each of its components has in `moments`.
fn correlated(diagonal: &DiagGmm, moments: &[Moments]) -> FullGmm {
    let covariance = |(variances, moments): (&[f32], &Moments)| {
        let seen = moments.covariance();
        let trust = moments.count() / (moments.count() + UNCORRELATED_FRAMES);
        let stretch =
            |(d, &variance)| if seen[(d, d)] > 0.0 { (f64::from(variance) / seen[(d, d)]).sqrt() } else { 0.0 };
        let stretch: Vec<_> = variances.iter().enumerate().map(stretch).collect();
        Matrix::from_fn(variances.len(), variances.len(), |i, j| match i == j {
            true => variances[i],
            false => (trust * seen[(i, j)] * (stretch[i] * stretch[j])) as f32,
        })
    };
    let covariances = diagonal.variances().iter_rows().zip(moments).map(covariance).collect();
    FullGmm::new(diagonal.weights(), diagonal.means(), covariances).unwrap_or_else(|_| FullGmm::from_diag(diagonal))
}

/// EM for `mixtures`, which have the components of the `diagonal` ones.
fn train_full(
    fitter: Fitter<'_>,
    diagonal: &[DiagGmm],
    mut mixtures: Vec<FullGmm>,
    report: &mut RoundReport,
) -> Result<Refinement> {
    let mut diagonal = diagonal.to_vec();
    for _ in 0..PASSES {
        let stats =
            fitter.accumulate(&mixtures, FullGmm::means, None, |stats: &mut FullStats, pdf, group, scratch| {
                stats.accumulate(&mixtures[pdf], group.blocks, group.weights, &mut scratch.kernels);
            })?;
        let squares: Vec<_> = stats.par_iter().map(FullStats::diagonal).collect();
        let options = keeping_all(&squares);
        report.record(&fitter.update(&mut diagonal, squares, &options));
        let moments = shared_moments(fitter.siblings, &stats);
        mixtures = diagonal.par_iter().zip(fitter.siblings.spread(&moments)).map(|(a, b)| correlated(a, b)).collect();
    }
    Ok(Refinement::Full(mixtures))
}
