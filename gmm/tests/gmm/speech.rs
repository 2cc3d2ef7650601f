//! `DiagGmm` and `FullGmm`, their statistics and their updates.

use crate::textbook::*;
use gmm::blocks::{Lane, pack_all};
use gmm::*;

pub fn single(matrix: &Matrix<f64>) -> Matrix<f32> {
    matrix.map(|cell| cell as f32)
}

pub fn full_of(mixture: &Mixture) -> FullGmm {
    let weights: Vec<_> = mixture.weights().iter().map(|&weight| weight as f32).collect();
    let covariances = (0..mixture.len()).map(|k| single(&mixture.covariance(k))).collect();
    FullGmm::new(&weights, single(mixture.means()).view(), covariances).unwrap()
}

fn pack(frames: &Matrix<f64>) -> (Vec<Lane>, Vec<Lane>) {
    (pack_all(single(frames).view()), pack_all(Matrix::from_fn(frames.rows(), 1, |_, _| 1.0).view()))
}

pub fn stats_of(gmm: &DiagGmm, frames: &Matrix<f64>) -> DiagStats {
    let (mut stats, (blocks, weights)) = (DiagStats::new(gmm), pack(frames));
    stats.accumulate(gmm, &blocks, &weights, &mut Scratch::default());
    stats
}

#[test]
fn updates_follow_their_formula_with_and_without_smoothing_and_a_prior() {
    let prior = Prior { mean: vec![1.0, -1.0, 0.5], variance: vec![2.0, 3.0, 4.0], count: 50.0 };
    for (kind, tau, prior) in [
        (CovarianceKind::Diagonal, 0.0, None),
        (CovarianceKind::Full, 0.0, None),
        (CovarianceKind::Diagonal, 30.0, Some(&prior)),
        (CovarianceKind::Full, 30.0, Some(&prior)),
    ] {
        let (start, frames) = (random_mixture(1, kind, 3, 3, 1.0), uniform(2, 200, 3, -2.0, 2.0));
        let mut parts = component_moments(&start, &frames, &[1.0; 200]);
        for ((_, mean, covariance), prior) in parts.iter_mut().zip(prior.into_iter().cycle()) {
            let raw = |i: usize, j: usize| {
                let imagined = prior.mean[i] * prior.mean[j] + if i == j { prior.variance[i] } else { 0.0 };
                0.8 * (covariance[(i, j)] + mean[i] * mean[j]) + 0.2 * imagined
            };
            let pulled: Vec<_> = (0..3).map(|d| 0.8 * mean[d] + 0.2 * prior.mean[d]).collect();
            (*covariance, *mean) = (Matrix::from_fn(3, 3, |i, j| raw(i, j) - pulled[i] * pulled[j]), pulled);
        }

        let options = MleOptions { variance_smoothing: tau, prior: prior.cloned(), ..MleOptions::default() };
        let (old, (blocks, weights)) = (full_of(&start), pack(&frames));
        let (new, report) = if kind == CovarianceKind::Full {
            let mut stats = FullStats::around(old.means());
            stats.accumulate(&old, &blocks, &weights, &mut Scratch::default());
            reestimate_full(&old, &stats, &options)
        } else {
            let old = old.to_diag().unwrap();
            let (new, report) = reestimate(&old, &stats_of(&old, &frames), &options);
            (FullGmm::from_diag(&new), report)
        };
        assert_close(
            &[report.occupancy, report.log_likelihood],
            &[200.0, start.log_likelihood(&frames).unwrap()],
            1e-6,
        );
        for (k, (count, mean, covariance)) in parts.iter().enumerate() {
            let pooled = |d| parts.iter().map(|part| part.0 / 200.0 * part.2[(d, d)]).sum::<f64>();
            let expected = Matrix::from_fn(3, 3, |i, j| match (i == j, kind) {
                (true, _) => (count * covariance[(i, i)] + tau * pooled(i)) / (count + tau),
                (false, CovarianceKind::Full) => count * covariance[(i, j)] / (count + tau),
                (false, _) => 0.0,
            });
            assert_close(&new.weights()[k..=k], &[count / 200.0], 1e-6);
            assert_close(new.means().row(k), mean, 1e-5);
            assert_close(new.covariances()[k].as_slice(), expected.as_slice(), 1e-5);
        }
    }
}

#[test]
fn statistics_of_other_features_merge_across_centres_into_the_plain_moments() {
    let start = random_mixture(3, CovarianceKind::Diagonal, 2, 4, 1.0);
    let (gmm, frames, other) = (full_of(&start).to_diag().unwrap(), start.sample(90, 0).0, uniform(4, 90, 3, 0.0, 2.0));
    let (mut shares, (blocks, weights), scratch) = (Vec::new(), pack(&frames), &mut Scratch::default());
    gmm.component_posteriors(&blocks, &weights, &mut shares);
    let (mut first, mut second) = (FullStats::new(2, 3), FullStats::around(single(&uniform(5, 2, 3, 0.0, 2.0)).view()));
    let blocks = pack(&other).0;
    first.add(&blocks[..6], &shares[..4], scratch);
    second.add(&blocks[6..], &shares[4..], scratch);
    second.merge(&first);
    for (k, found) in second.moments().iter().enumerate() {
        let shares: Vec<_> = frames.iter_rows().map(|x| posteriors(&start, x).1[k]).collect();
        let (count, mean, covariance) = moments(&other, &shares);
        assert_close(&[found.count()], &[count], 1e-6);
        assert_close(&found.mean(), &mean, 1e-6);
        assert_close(found.covariance().as_slice(), covariance.as_slice(), 1e-6);
    }
}

#[test]
fn starved_components_are_kept_or_dropped_and_variances_floored() {
    let means = Matrix::from_rows(&[[0.0, 0.0], [100.0, 100.0]]).unwrap();
    let old = DiagGmm::new(&[0.5, 0.5], means.view(), means.map(|_| 1.0).view()).unwrap();
    let stats = stats_of(&old, &Matrix::from_rows(&[[1.0, 2.0], [-1.0, 2.0]]).unwrap());
    let floor = MleOptions { variance_floor: vec![0.25; 2], ..MleOptions::default() };

    let (new, report) = reestimate(&old, &stats, &floor);
    assert_close(new.variances().as_slice(), &[1.0, 0.25, 1.0, 1.0], 1e-6);
    assert_eq!((new.means().row(1), report.floored, report.unchanged, report.dropped), (means.row(1), 1, 1, 0));
    let (new, report) = reestimate(&old, &stats, &MleOptions { min_occupancy: 10.0, ..floor.clone() });
    assert_eq!((new.weights(), new.means().as_slice(), report.dropped), (&[1.0][..], &[0.0, 2.0][..], 1));

    for unusable in [DiagStats::new(&old), stats_of(&old, &Matrix::from_rows(&[[f64::NAN, 0.0]]).unwrap())] {
        assert_eq!(
            reestimate(&old, &unusable, &floor),
            (old.clone(), MleReport { unchanged: 2, ..MleReport::default() })
        );
    }
}

#[test]
fn splitting_keeps_the_moments_and_the_halves_soon_separate() {
    let one = full_of(&random_mixture(6, CovarianceKind::Diagonal, 1, 39, 1.0)).to_diag().unwrap();
    let (many, full) = (one.split(7), FullGmm::from_diag(&one).split(7));
    assert_eq!((many.len(), full.weights(), many.split(3).len()), (7, many.weights(), 7));
    for d in 0..39 {
        let average = |f: &dyn Fn(usize) -> f32| (0..7).map(|k| many.weights()[k] * f(k)).sum::<f32>();
        let (mean, variance) = (one.means()[(0, d)], one.variances()[(0, d)]);
        let spread = average(&|k| many.variances()[(k, d)] + (many.means()[(k, d)] - mean).powi(2));
        let found = [average(&|k| many.means()[(k, d)]), average(&|k| full.means()[(k, d)]), spread];
        assert_close(&found, &[mean, mean, variance].map(f64::from), 1e-5);
    }

    let truth = random_mixture(7, CovarianceKind::Diagonal, 2, 39, 1.0);
    let frames = truth.sample(1000, 0).0;
    let step = |gmm: DiagGmm| reestimate(&gmm, &stats_of(&gmm, &frames), &MleOptions::default()).0;
    let pair = step(step(step(step(one).split(2))));
    assert!(stats_of(&pair, &frames).log_likelihood() > truth.log_likelihood(&frames).unwrap());
}

#[test]
fn components_are_shared_by_a_power_of_occupancy_within_the_least_count() {
    assert_eq!(allocate(&[1600.0, 100.0, 0.0, 400.0], 15, 0.5, 0.0), [8, 2, 1, 4]);
    assert_eq!(allocate_from(vec![1, 5, 1, 1], &[1600.0, 100.0, 0.0, 400.0], 15, 0.5, 0.0), [6, 5, 1, 3]);
    assert_eq!(allocate(&[1000.0, 61.0, 60.0], 1000, 0.2, 20.0), [49, 3, 2]);
    assert_eq!(allocate(&[5.0, f64::NAN, 5.0], 2, 1.0, 0.0), [1, 1, 1]);
}

#[test]
fn adapted_mixtures_follow_their_formula_and_score_as_new_ones_do() {
    let (start, frames) = (random_mixture(3, CovarianceKind::Full, 5, 6, 1.0), uniform(4, 40, 6, -2.0, 2.0));
    let (old, (blocks, weights)) = (full_of(&start), pack(&frames));
    let mut posteriors = Vec::new();
    old.component_posteriors(&blocks, &weights, &mut posteriors);
    let mut stats = DiagStats::around(Matrix::zeros(5, 6).view());
    stats.add(&blocks, &posteriors, &mut Scratch::default());
    let options = MapOptions { mean_prior: 4.0, weight_prior: 8.0 };
    let full = old.adapted(&stats, options).unwrap();
    let diag = old.to_diag().unwrap().adapted(&stats, options).unwrap();
    assert_eq!((full.weights(), full.means(), full.covariances()), (diag.weights(), diag.means(), old.covariances()));

    let double = |values: &[f32]| values.iter().copied().map(f64::from).collect::<Vec<_>>();
    for (k, (count, mean, _)) in component_moments(&start, &frames, &[1.0; 40]).into_iter().enumerate() {
        let moved = mean.iter().zip(start.means().row(k)).map(|(new, old)| (count * new + 4.0 * old) / (count + 4.0));
        assert_close(full.means().row(k), &moved.collect::<Vec<_>>(), 1e-4);
        assert_close(&[full.weights()[k]], &[(count + 8.0 * start.weights()[k]) / 48.0], 1e-4);
    }
    let moments = component_moments(&start, &frames, &[1.0; 40]);
    let counts: Vec<_> = moments.iter().map(|(count, ..)| *count as f32).collect();
    let offsets = Matrix::from_fn(5, 6, |k, d| (moments[k].0 * (moments[k].1[d] - start.means()[(k, d)])) as f32);
    let moved = old.moved(&counts, offsets.clone(), options).unwrap();
    assert_close(moved.means().as_slice(), &double(full.means().as_slice()), 1e-4);
    assert!(old.moved(&counts[1..], offsets, options).is_err());
    let widened = old.fully_adapted(&stats, options).unwrap();
    let widened_diag = old.to_diag().unwrap().fully_adapted(&stats, options).unwrap();
    assert_eq!((widened.weights(), widened.means()), (full.weights(), full.means()));
    for (k, (count, mean, covariance)) in component_moments(&start, &frames, &[1.0; 40]).into_iter().enumerate() {
        let before = start.covariance(k);
        // The variance of a mixture of the old Gaussian and the new frames.
        let share = count / (count + 4.0);
        let between = |d: usize| share * (1.0 - share) * (mean[d] - start.means()[(k, d)]).powi(2);
        let variance = |d: usize| share * covariance[(d, d)] + (1.0 - share) * before[(d, d)] + between(d);
        assert_close(widened_diag.variances().row(k), &(0..6).map(variance).collect::<Vec<_>>(), 1e-3);
        let cell = |i, j| before[(i, j)] * (variance(i) * variance(j) / before[(i, i)] / before[(j, j)]).sqrt();
        assert_close(widened.covariances()[k].as_slice(), Matrix::from_fn(6, 6, cell).as_slice(), 1e-3);
    }
    let anew = FullGmm::new(full.weights(), full.means(), old.covariances().to_vec()).unwrap();
    let block = &blocks[..6];
    assert_close(&full.score_block(block).0, &double(&anew.score_block(block).0), 1e-4);
    assert_close(&diag.score_block(block).0, &double(&anew.to_diag().unwrap().score_block(block).0), 1e-4);
    assert!(old.adapted(&DiagStats::around(Matrix::zeros(4, 6).view()), options).is_err());
}
