//! Richer covariances for a trained model: semi-tied classes, a rotation for each state, or full matrices.

use crate::groups::Groups;
use crate::mixtures::{Fitter, update_options};
use crate::{Classes, Covariance, Data};
use gmm::{FullGmm, FullStats, MleOptions};
use primitives::{Matrix, Moments, linalg};
use rayon::prelude::*;
use semitied::{StcOptions, TransformError, estimate_classes, estimate_given_classes};
use senone_model::{Class, Parts, Refinement};

/// EM passes with the new covariances.
const PASSES: usize = 3;
/// A transform has dim² values, so a class needs this many frames for each dimension to have its own.
const CLASS_FRAMES_PER_DIM: usize = 50;
/// The same for a rotation, which needs only one covariance.
const ROTATION_FRAMES_PER_DIM: usize = 10;
/// The mixtures are trained again afterwards, so a transform need not have converged.
const STC_ITERATIONS: usize = 20;

/// A Gaussian with fewer frames than dimensions has a direction of no variance, which a transform would turn to.
fn has_full_rank(moments: &Moments) -> bool {
    moments.count() > moments.dim() as f64
}

fn stc_options(min_class_frames: usize) -> StcOptions {
    StcOptions { max_iterations: STC_ITERATIONS, min_class_frames: min_class_frames as f64, ..StcOptions::default() }
}

/// The transform under which diagonal covariances best fit Gaussians with these full moments.
pub(crate) fn semi_tied<'a>(components: impl IntoIterator<Item = &'a Moments>) -> Result<Matrix<f64>, String> {
    let usable: Vec<_> = components.into_iter().filter(|moments| has_full_rank(moments)).collect();
    if usable.is_empty() {
        return Err("no Gaussian has more frames than dimensions".into());
    }
    semitied::estimate_transform(&usable, &stc_options(0))
        .map(|found| found.transform)
        .map_err(|error| error.to_string())
}

/// A transform for each class, and the class of each pdf.
struct Transforms {
    transforms: Vec<Matrix<f64>>,
    class_of: Vec<u32>,
}

/// Semi-tied classes of some pdfs, found by `estimate`. What falls short of them goes into `notes`.
fn semi_tied_classes(
    stats: &[&FullStats],
    notes: &mut Vec<String>,
    estimate: impl FnOnce(&[&[Moments]]) -> Result<semitied::Classes, TransformError>,
) -> Transforms {
    let usable = |stats: &&FullStats| stats.moments().into_iter().filter(has_full_rank).collect::<Vec<_>>();
    let components: Vec<_> = stats.par_iter().map(usable).collect();
    match estimate(&components.iter().map(Vec::as_slice).collect::<Vec<_>>()) {
        Ok(found) => {
            if found.starved > 0 {
                notes.push(format!(
                    "{} covariance classes have too little data, and share one transform",
                    found.starved
                ));
            }
            let unestimated = found.unestimated().count();
            if unestimated > 0 {
                notes.push(format!(
                    "{unestimated} of the covariance transforms had too little data, and stayed diagonal"
                ));
            }
            let transforms = found.transforms.into_iter().map(|stc| stc.transform).collect();
            Transforms { transforms, class_of: found.class_of }
        }
        Err(error) => {
            notes.push(format!("the covariances of {} states stayed diagonal, because {error}", stats.len()));
            Transforms { transforms: vec![Matrix::identity(stats[0].dim())], class_of: vec![0; stats.len()] }
        }
    }
}

/// A rotation for each state that has enough frames, and one semi-tied transform for all the others.
fn rotations(stats: &[FullStats], states: &[Moments], notes: &mut Vec<String>) -> Transforms {
    let min_frames = ROTATION_FRAMES_PER_DIM * states[0].dim();
    let (rotated, starved): (Vec<_>, Vec<_>) =
        (0..states.len()).partition(|&pdf| states[pdf].count() >= min_frames as f64);
    let mut transforms: Vec<_> = rotated.par_iter().map(|&pdf| semitied::rotation(&states[pdf])).collect();
    let mut class_of = vec![rotated.len() as u32; states.len()];
    for (class, &pdf) in (0..).zip(&rotated) {
        class_of[pdf] = class;
    }
    if !starved.is_empty() {
        notes.push(format!(
            "{} of {} states have too little data for a rotation, and share one transform",
            starved.len(),
            states.len()
        ));
        let stats: Vec<_> = starved.iter().map(|&pdf| &stats[pdf]).collect();
        let shared = semi_tied_classes(&stats, notes, |pdfs| estimate_classes(pdfs, 1, &stc_options(min_frames)));
        transforms.extend(shared.transforms);
    }
    Transforms { transforms, class_of }
}

fn merged(dim: usize, parts: &[Moments]) -> Moments {
    let mut sum = Moments::full(dim);
    parts.iter().for_each(|moments| sum.merge(moments));
    sum
}

/// By pdf, the family of phones that it serves.
fn families(model: &Parts) -> Vec<u32> {
    let mut family_of = vec![0; model.transition_model.phones().num_phones() + 1];
    for (family, number) in model.transition_model.phones().by_family().iter().zip(0..) {
        family.iter().for_each(|phone| family_of[phone.index()] = number);
    }
    let mut class_of = vec![0; model.transition_model.num_pdfs()];
    model
        .transition_model
        .states()
        .iter()
        .for_each(|state| class_of[state.pdf.index()] = family_of[state.phone.index()]);
    class_of
}

/// The refinement that the options ask for, if any, and the mean log-likelihood of a frame under it.
/// Leaves `groups` unfit for further use.
pub(crate) fn refine(
    data: &Data<'_>,
    model: &Parts,
    groups: &mut Groups,
    notes: &mut Vec<String>,
) -> Option<(Refinement, f64)> {
    let (covariance, cluster, dim) = (data.options.covariance, data.job.cluster, model.front.dim());
    if covariance == Covariance::Diagonal {
        return None;
    }
    let stats = Fitter { groups, cluster }.full_stats(&model.mixtures);
    let states: Vec<_> = stats.par_iter().map(|stats| merged(dim, &stats.moments())).collect();
    let Transforms { transforms, class_of } = match covariance {
        Covariance::Diagonal | Covariance::Full => {
            return Some(full(Fitter { groups, cluster }, model, stats, &merged(dim, &states)));
        }
        Covariance::Rotation => rotations(&stats, &states, notes),
        Covariance::SemiTied(classes) => {
            let options = stc_options(CLASS_FRAMES_PER_DIM * dim);
            semi_tied_classes(&stats.iter().collect::<Vec<_>>(), notes, |pdfs| match classes {
                Classes::ByPhone => estimate_given_classes(pdfs, &families(model), &options),
                Classes::Clustered(count) => estimate_classes(pdfs, count, &options),
            })
        }
    };
    let class = |transform: &Matrix<f64>| Class {
        log_det: linalg::log_abs_det(transform) as f32,
        transform: transform.map(|value| value as f32),
    };
    let classes: Vec<_> = transforms.par_iter().map(class).collect();

    let transform = |pdf: usize| &classes[class_of[pdf] as usize].transform;
    let mut mixtures = Fitter { groups, cluster }.transfer(&model.mixtures, None, |pdf| Some(transform(pdf)));
    groups.transform(|pdf| transform(pdf).view());
    let fit = Fitter { groups, cluster }.grow(&mut mixtures, &[], (0, 1), PASSES);
    let log_dets =
        class_of.iter().zip(&states).map(|(&class, state)| state.count() * f64::from(classes[class as usize].log_det));
    let log_det = log_dets.sum::<f64>() / states.iter().map(Moments::count).sum::<f64>().max(1.0);
    Some((Refinement::Classes { classes, class_of, mixtures }, fit + log_det))
}

fn full(fitter: Fitter<'_>, model: &Parts, mut stats: Vec<FullStats>, all: &Moments) -> (Refinement, f64) {
    let options = MleOptions { variance_smoothing: 100.0, ..update_options(all) };
    let mut mixtures: Vec<_> = model.mixtures.par_iter().map(FullGmm::from_diag).collect();
    let mut fit = 0.0;
    for pass in 0..PASSES {
        if pass > 0 {
            stats = fitter.accumulate(&mixtures, FullGmm::means, None, |stats: &mut FullStats, pdf, group, scratch| {
                stats.accumulate(&mixtures[pdf], group.blocks, group.weights, &mut scratch.kernels);
            });
        }
        fit = stats.iter().map(FullStats::log_likelihood).sum::<f64>() / all.count().max(1.0);
        let used = std::mem::take(&mut stats);
        mixtures.par_iter_mut().zip(used).for_each(|(gmm, stats)| *gmm = gmm::reestimate_full(gmm, &stats, &options).0);
    }
    (Refinement::Full(mixtures), fit)
}
