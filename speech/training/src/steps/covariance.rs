//! Richer covariances for a trained model: semi-tied classes, a rotation for each state, or full matrices.

use crate::data::Data;
use crate::error::Result;
use crate::groups::Groups;
use crate::mixtures::{Fitter, MixUp, update_all, update_options};
use crate::options::{Classes, Covariance};
use crate::report::RoundReport;
use crate::state::Shared;
use gmm::{FullGmm, FullStats, MleOptions};
use primitives::{Matrix, Moments, linalg};
use rayon::prelude::*;
use semitied::{StcOptions, TransformError, estimate_classes, estimate_given_classes};
use senone_model::{Class, Parts, Refinement};
use speech_graph::TransitionModel;

/// EM passes with the new covariances.
const PASSES: usize = 3;
/// A transform has dim² values, so a class needs this many frames for each dimension to have its own.
const CLASS_FRAMES_PER_DIM: usize = 50;
/// The same for a rotation, which needs only one covariance.
const ROTATION_FRAMES_PER_DIM: usize = 10;
/// The mixtures are trained again afterwards, so a transform need not have converged.
const STC_ITERATIONS: usize = 20;
/// A full covariance has far more values than a diagonal one, so it is smoothed with twice as many frames.
const FULL_SMOOTHING_FRAMES: f64 = 100.0;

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
    for moments in parts {
        sum.merge(moments);
    }
    sum
}

/// By pdf, the family of phones that it serves.
pub(crate) fn families(transition_model: &TransitionModel) -> Vec<u32> {
    let mut family_of = vec![0; transition_model.phones().num_phones() + 1];
    for (number, family) in (0..).zip(transition_model.phones().by_family()) {
        for phone in family {
            family_of[phone.index()] = number;
        }
    }
    let mut class_of = vec![0; transition_model.num_pdfs()];
    for state in transition_model.states() {
        class_of[state.pdf.index()] = family_of[state.phone.index()];
    }
    class_of
}

/// Gives the model the refinement that the options ask for. Leaves `groups` unfit for further use.
pub(crate) fn train(data: &Data<'_>, shared: &mut Shared, groups: &mut Groups, report: &mut RoundReport) -> Result<()> {
    let Shared { model, notes, .. } = shared;
    let dim = model.front.dim();
    let stats = Fitter { data, groups }.full_stats(&model.mixtures)?;
    let states: Vec<_> = stats.par_iter().map(|stats| merged(dim, &stats.moments())).collect();
    let transforms = match data.options.covariance {
        Covariance::Diagonal => return Ok(()),
        Covariance::Full => {
            model.refinement = Some(train_full(Fitter { data, groups }, model, stats, &merged(dim, &states), report)?);
            return Ok(());
        }
        Covariance::Rotation => rotations(&stats, &states, notes),
        Covariance::SemiTied(classes) => {
            let options = stc_options(CLASS_FRAMES_PER_DIM * dim);
            semi_tied_classes(&stats.iter().collect::<Vec<_>>(), notes, |pdfs| match classes {
                Classes::ByPhone => estimate_given_classes(pdfs, &families(&model.transition_model), &options),
                Classes::Clustered(count) => estimate_classes(pdfs, count, &options),
            })
        }
    };
    model.refinement = Some(train_classes(data, model, groups, transforms, &states, report)?);
    Ok(())
}

/// Trains each mixture in its class's space. `states` has the moments of each pdf.
fn train_classes(
    data: &Data<'_>,
    model: &Parts,
    groups: &mut Groups,
    Transforms { transforms, class_of }: Transforms,
    states: &[Moments],
    report: &mut RoundReport,
) -> Result<Refinement> {
    let class = |transform: &Matrix<f64>| Class {
        log_det: linalg::log_abs_det(transform) as f32,
        transform: transform.map(|value| value as f32),
    };
    let classes: Vec<_> = transforms.par_iter().map(class).collect();
    let class = |pdf: usize| &classes[class_of[pdf] as usize];
    let mut mixtures = Fitter { data, groups }.retrain(&model.mixtures, None, |pdf| Some(&class(pdf).transform))?;
    groups.transform(&data.cancellation, |pdf| class(pdf).transform.view())?;
    Fitter { data, groups }.train(&mut mixtures, &[], MixUp::none(PASSES), report)?;

    let frames: f64 = states.iter().map(Moments::count).sum();
    let log_dets = states.iter().enumerate().map(|(pdf, state)| state.count() * f64::from(class(pdf).log_det));
    report.log_likelihood += log_dets.sum::<f64>() / frames.max(1.0);
    Ok(Refinement::Classes { classes, class_of, mixtures })
}

/// `first_stats` were taken under the diagonal mixtures, and `all` has the moments of all the frames.
fn train_full(
    fitter: Fitter<'_>,
    model: &Parts,
    first_stats: Vec<FullStats>,
    all: &Moments,
    report: &mut RoundReport,
) -> Result<Refinement> {
    let options = MleOptions { variance_smoothing: FULL_SMOOTHING_FRAMES, ..update_options(all) };
    let update = |gmm: &FullGmm, stats: &FullStats| gmm::reestimate_full(gmm, stats, &options);
    let mut mixtures: Vec<_> = model.mixtures.par_iter().map(FullGmm::from_diag).collect();
    report.record(&update_all(&mut mixtures, first_stats, update));
    for _ in 1..PASSES {
        let stats =
            fitter.accumulate(&mixtures, FullGmm::means, None, |stats: &mut FullStats, pdf, group, scratch| {
                stats.accumulate(&mixtures[pdf], group.blocks, group.weights, &mut scratch.kernels);
            })?;
        report.record(&update_all(&mut mixtures, stats, update));
    }
    Ok(Refinement::Full(mixtures))
}
