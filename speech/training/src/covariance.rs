//! Richer covariances for a trained model: semi-tied classes, a rotation for each state, or full matrices.

use crate::groups::Groups;
use crate::mixtures::{Fitter, update_options};
use crate::{Classes, Covariance, Data};
use gmm::{FullGmm, FullStats, MleOptions};
use primitives::{Matrix, Moments, linalg};
use rayon::prelude::*;
use semitied::StcOptions;
use senone_model::{Class, Parts, Refinement};
use std::collections::BTreeMap;

/// EM passes with the new covariances.
const PASSES: usize = 3;

/// The transform under which diagonal covariances best fit Gaussians with these full moments.
pub(crate) fn semi_tied<'a>(components: impl IntoIterator<Item = &'a Moments>) -> Result<Matrix<f64>, String> {
    // One with fewer frames than dimensions has a direction of no variance, which the transform would turn to.
    let usable: Vec<_> = components.into_iter().filter(|moments| moments.count() > moments.dim() as f64).collect();
    if usable.is_empty() {
        return Err("no Gaussian has more frames than dimensions".into());
    }
    let options = StcOptions { max_iterations: 20, ..StcOptions::default() };
    semitied::estimate_transform(&usable, &options).map(|found| found.transform).map_err(|error| error.to_string())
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
    let mut class_of: Vec<u32> = match covariance {
        Covariance::Diagonal | Covariance::Full => {
            return Some(full(Fitter { groups, cluster }, model, stats, &merged(dim, &states)));
        }
        Covariance::Rotation => (0..states.len() as u32).collect(),
        Covariance::SemiTied(Classes::ByPhone) => families(model),
        Covariance::SemiTied(Classes::Clustered(count)) => {
            semitied::cluster_classes(&states.iter().collect::<Vec<_>>(), count)
                .unwrap_or_else(|_| vec![0; states.len()])
        }
    };

    // A transform has dim² values. Classes with too few frames for so many share one.
    let least = if covariance == Covariance::Rotation { 10.0 } else { 50.0 } * dim as f64;
    let mut members = BTreeMap::<_, Vec<_>>::new();
    class_of.iter().enumerate().for_each(|(pdf, &class)| members.entry(class).or_default().push(pdf));
    let has_enough = |pdfs: &Vec<usize>| pdfs.iter().map(|&pdf| states[pdf].count()).sum::<f64>() >= least;
    let (mut members, starved): (Vec<_>, Vec<_>) = members.into_values().partition(has_enough);
    let own = members.len();
    if !starved.is_empty() {
        notes.push(format!(
            "{} of {} covariance classes have too little data, and share one transform",
            starved.len(),
            own + starved.len()
        ));
        members.push(starved.concat());
    }
    let estimate = |(class, pdfs): (usize, &Vec<usize>)| {
        let transform = match covariance {
            Covariance::Rotation if class < own => Some(semitied::rotation(&states[pdfs[0]])),
            _ if has_enough(pdfs) => {
                semi_tied(&pdfs.iter().flat_map(|&pdf| stats[pdf].moments()).collect::<Vec<_>>()).ok()
            }
            _ => None,
        };
        let transform = transform.unwrap_or_else(|| Matrix::identity(dim));
        Class { log_det: linalg::log_abs_det(&transform) as f32, transform: transform.map(|value| value as f32) }
    };
    let classes: Vec<_> = members.par_iter().enumerate().with_max_len(1).map(estimate).collect();
    members.iter().zip(0..).for_each(|(pdfs, class)| pdfs.iter().for_each(|&pdf| class_of[pdf] = class));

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
