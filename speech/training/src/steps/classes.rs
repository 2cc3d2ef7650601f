//! The transforms of covariance classes, from the moments of the Gaussians.

use crate::options::Classes;
use crate::siblings::Siblings;
use gmm::FullStats;
use primitives::{Matrix, Moments, linalg};
use rayon::prelude::*;
use semitied::{StcOptions, TransformError, estimate_classes, estimate_given_classes};

/// A transform has dim² values, so a class needs this many frames for each dimension to have its own.
const CLASS_FRAMES_PER_DIM: usize = 50;
/// The same for a rotation, which needs only one covariance.
const ROTATION_FRAMES_PER_DIM: usize = 25;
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

/// A transform for each class, and the class of each set of siblings.
pub(crate) struct Transforms {
    pub transforms: Vec<Matrix<f64>>,
    pub class_of: Vec<u32>,
}

/// The classes that `estimate` finds for some `sets` of components. What falls short of them goes into `notes`.
fn estimated(
    sets: &[&Vec<Moments>],
    notes: &mut Vec<String>,
    estimate: impl FnOnce(&[&[Moments]]) -> Result<semitied::Classes, TransformError>,
) -> Transforms {
    let usable = |set: &&Vec<Moments>| set.iter().filter(|it| has_full_rank(it)).cloned().collect::<Vec<_>>();
    let components: Vec<_> = sets.par_iter().map(usable).collect();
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
            notes.push(format!("some covariances stayed diagonal, because {error}"));
            Transforms { transforms: vec![Matrix::identity(sets[0][0].dim())], class_of: vec![0; sets.len()] }
        }
    }
}

/// Semi-tied classes for `sets` of components, which belong to some `families` of phones.
pub(crate) fn semi_tied_classes(
    sets: &[Vec<Moments>],
    wanted: Classes,
    families: &[u32],
    notes: &mut Vec<String>,
) -> Transforms {
    let options = stc_options(CLASS_FRAMES_PER_DIM * sets[0][0].dim());
    estimated(&sets.iter().collect::<Vec<_>>(), notes, |sets| match wanted {
        Classes::ByPhone => estimate_given_classes(sets, families, &options),
        Classes::Clustered(count) => estimate_classes(sets, count, &options),
    })
}

/// For each of so many `classes`, the further transform that fits its `sets` of components, which are in its space.
pub(crate) fn improvements(sets: &[Vec<Moments>], class_of: &[u32], classes: usize) -> Vec<Matrix<f64>> {
    let dim = sets[0][0].dim();
    let improve = |class: usize| {
        let own = sets.iter().zip(class_of).filter(|(_, own)| **own as usize == class).flat_map(|(set, _)| set);
        let has_enough = own.clone().map(Moments::count).sum::<f64>() >= (CLASS_FRAMES_PER_DIM * dim) as f64;
        has_enough.then(|| semi_tied(own).ok()).flatten().unwrap_or_else(|| Matrix::identity(dim))
    };
    (0..classes).into_par_iter().with_max_len(1).map(improve).collect()
}

/// A rotation for each set of siblings that has enough frames, and one semi-tied transform for all the others.
/// `stats` are by pdf, and `sets` has the moments of each set's components.
pub(crate) fn rotations(
    siblings: &Siblings,
    stats: &[FullStats],
    sets: &[Vec<Moments>],
    notes: &mut Vec<String>,
) -> Transforms {
    let dim = stats[0].dim();
    let state = |stats: &FullStats| {
        let mut sum = Moments::full(dim);
        stats.moments().iter().for_each(|moments| sum.merge(moments));
        sum
    };
    let of_set =
        |set: &Vec<usize>| semitied::within(&set.iter().map(|&pdf| state(&stats[pdf])).collect::<Vec<_>>(), dim);
    let states: Vec<_> = siblings.sets().par_iter().map(of_set).collect();
    let min_frames = ROTATION_FRAMES_PER_DIM * dim;
    let (rotated, starved): (Vec<_>, Vec<_>) =
        (0..states.len()).partition(|&set| states[set].count() >= min_frames as f64);

    let whitening = whitening(&semitied::within(&states, dim));
    let rotate = |&set: &usize| whitened_rotation(&states[set], &whitening);
    let mut transforms: Vec<_> = rotated.par_iter().map(rotate).collect();
    let mut class_of = vec![rotated.len() as u32; states.len()];
    for (class, &set) in (0..).zip(&rotated) {
        class_of[set] = class;
    }
    if !starved.is_empty() {
        let pdfs: usize = starved.iter().map(|&set| siblings.sets()[set].len()).sum();
        notes.push(format!(
            "{pdfs} of {} states have too little data for a rotation, and share one transform",
            stats.len()
        ));
        let sets: Vec<_> = starved.iter().map(|&set| &sets[set]).collect();
        transforms
            .extend(estimated(&sets, notes, |sets| estimate_classes(sets, 1, &stc_options(min_frames))).transforms);
    }
    Transforms { transforms, class_of }
}

/// The transform after which frames with these moments have unit covariance, if there is one.
fn whitening(moments: &Moments) -> Matrix<f64> {
    let inverse = linalg::cholesky(&moments.covariance()).and_then(|root| linalg::inverse(&root));
    inverse.unwrap_or_else(|| Matrix::identity(moments.dim()))
}

/// `whitening`, and then the rotation onto a `state`'s axes. Without it the axes would depend on the features' units, and
/// be set by the few that vary most.
fn whitened_rotation(state: &Moments, whitening: &Matrix<f64>) -> Matrix<f64> {
    let whitened = linalg::product(&linalg::product(whitening, &state.covariance()), &whitening.transposed());
    linalg::symmetric_eigen(&whitened).map_or_else(|| whitening.clone(), |(_, axes)| linalg::product(&axes, whitening))
}
