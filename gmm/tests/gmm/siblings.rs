//! Mixtures that are estimated together.

use crate::speech::{single, stats_of};
use crate::textbook::uniform;
use gmm::*;

const DIM: usize = 20;
const SIBLINGS: usize = 6;

/// Two components far apart, both moved a little for each sibling.
fn true_mean(sibling: usize, k: usize, d: usize) -> f64 {
    8.0 * k as f64 + 0.3 * ((sibling + d) % 3) as f64
}

fn truth(sibling: usize) -> DiagGmm {
    let means = single(&Matrix::from_fn(2, DIM, |k, d| true_mean(sibling, k, d)));
    DiagGmm::new(&[0.5, 0.5], means.view(), Matrix::from_fn(2, DIM, |_, _| 1.0).view()).unwrap()
}

/// The statistics of so many frames of each sibling, with a variance of 1.
fn sampled(frames: usize) -> Vec<DiagStats> {
    let sample = |sibling: usize| {
        let noise = uniform(sibling as u64, frames, DIM, -(3f64.sqrt()), 3f64.sqrt());
        stats_of(&truth(sibling), &Matrix::from_fn(frames, DIM, |t, d| true_mean(sibling, t % 2, d) + noise[(t, d)]))
    };
    (0..SIBLINGS).map(sample).collect()
}

/// The mean squared differences of the means, and of the variances.
fn distances(some: &[DiagGmm], others: &[DiagGmm]) -> [f32; 2] {
    let of = |part: fn(&DiagGmm) -> MatrixView<'_, f32>| {
        let pairs = some.iter().zip(others).flat_map(|(a, b)| part(a).as_slice().iter().zip(part(b).as_slice()));
        pairs.map(|(a, b)| (a - b).powi(2)).sum::<f32>() / (SIBLINGS * 2 * DIM) as f32
    };
    [of(DiagGmm::means), of(DiagGmm::variances)]
}

#[test]
fn with_few_frames_siblings_are_nearer_the_truth_and_with_many_they_are_the_maximum_likelihood() {
    let truths: Vec<_> = (0..SIBLINGS).map(truth).collect();
    let fitted = |frames| {
        let (stats, options) = (sampled(frames), MleOptions::default());
        let alone: Vec<_> = truths.iter().zip(&stats).map(|(old, own)| reestimate(old, own, &options).0).collect();
        let mut together = truths.clone();
        let report = reestimate_siblings(&mut together, &stats, &options, &SiblingPriors::default());
        assert!((report.occupancy - (SIBLINGS * frames) as f64).abs() < 0.1 && report.unchanged == 0);
        (alone, together)
    };
    let (alone, together) = fitted(12);
    let ([means_alone, variances_alone], [means, variances]) =
        (distances(&alone, &truths), distances(&together, &truths));
    assert!(means < 0.5 * means_alone && variances < 0.5 * variances_alone, "{means} {variances}");
    let (alone, together) = fitted(20_000);
    assert!(distances(&alone, &together).iter().all(|&distance| distance < 1e-7));
}

#[test]
fn a_sibling_without_frames_takes_after_the_others_and_without_any_nothing_changes() {
    let truths: Vec<_> = (0..SIBLINGS).map(truth).collect();
    let (options, priors) = (MleOptions::default(), SiblingPriors::default());
    let (mut mixtures, mut stats) = (truths.clone(), sampled(2_000));
    stats[0] = DiagStats::new(&truths[0]);
    reestimate_siblings(&mut mixtures, &stats, &options, &priors);
    for (k, d) in [(0, 0), (1, 7)] {
        let others = (1..SIBLINGS).map(|sibling| true_mean(sibling, k, d)).sum::<f64>() / (SIBLINGS - 1) as f64;
        assert!((f64::from(mixtures[0].means()[(k, d)]) - others).abs() < 0.05);
        assert!((mixtures[0].variances()[(k, d)] - 1.0).abs() < 0.1 && (mixtures[0].weights()[k] - 0.5).abs() < 0.01);
    }
    let (mut mixtures, empty): (_, Vec<_>) = (truths.clone(), truths.iter().map(DiagStats::new).collect());
    assert_eq!(reestimate_siblings(&mut mixtures, &empty, &options, &priors).unchanged, 2 * SIBLINGS);
    assert_eq!(distances(&mixtures, &truths), [0.0; 2]);
}

#[test]
fn siblings_split_the_component_that_is_heaviest_in_all_together() {
    let weighted = |weights: [f32; 2]| DiagGmm::new(&weights, truth(0).means(), truth(0).variances()).unwrap();
    let mut mixtures = [weighted([0.8, 0.2]), weighted([0.4, 0.6])];
    split_siblings(&mut mixtures, &[10.0, 100.0], 3);
    assert_eq!([mixtures[0].weights(), mixtures[1].weights()], [[0.8, 0.1, 0.1], [0.4, 0.3, 0.3]]);
}
