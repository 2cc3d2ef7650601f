//! `Mixture` on well-behaved data.

use crate::textbook::{self, *};
use gmm::*;

#[test]
fn densities_posteriors_and_criteria_are_the_textbook_ones() {
    for (kind, parameters) in KINDS.into_iter().zip([34, 49, 25, 24]) {
        let mixture = random_mixture(1, kind, 5, 3, 2.0);
        let frames = mixture.sample(1100, 0).0;
        let (densities, shares): (Vec<_>, Vec<_>) =
            frames.iter_rows().map(|x| textbook::posteriors(&mixture, x)).unzip();
        assert_close(&mixture.log_densities(&frames).unwrap(), &densities, 1e-6);
        assert_close(&mixture.log_densities(&frames.map(|x| x as f32)).unwrap(), &densities, 2e-6);
        assert_close(mixture.posteriors(&frames).unwrap().as_slice(), &shares.concat(), 1e-5);
        for (label, shares) in mixture.predict(&frames).unwrap().into_iter().zip(&shares) {
            assert!(shares.iter().all(|share| *share <= shares[label] + 1e-5));
        }
        let (deviance, p) = (-2.0 * densities.iter().sum::<f64>(), f64::from(parameters));
        let criteria = [mixture.aic(&frames).unwrap(), mixture.bic(&frames).unwrap()];
        assert_close(&criteria, &[deviance + 2.0 * p, deviance + p * 1100f64.ln()], 1e-6);
    }
}

#[test]
fn weighted_em_steps_are_the_textbook_ones() {
    for kind in KINDS {
        let frames = random_mixture(2, CovarianceKind::Full, 3, 5, 2.0).sample(1200, 0).0;
        let (start, weights) = (random_mixture(3, kind, 4, 5, 1.0), uniform(4, 1, 1200, 0.0, 3.0).into_vec());
        let weighted = Frames::weighted(&frames, &weights);
        let fit = start.refine(weighted, &steps(5)).unwrap();
        assert_same(&fit.model, &(0..5).fold(start, |model, _| em_step(&model, &frames, &weights)), 2e-5);
        assert_close(&[fit.log_likelihood], &[fit.model.log_likelihood(weighted).unwrap()], 1e-6);
        assert_never_falls(&fit.history);
        assert_eq!((fit.history.len(), fit.converged, fit.notes), (5, false, vec![]));
    }
}

#[test]
fn both_starts_recover_the_mixture_that_was_sampled() {
    for (kind, init) in KINDS.into_iter().flat_map(|kind| [(kind, Init::KMeansPlusPlus), (kind, Init::Split)]) {
        let truth = random_mixture(5, kind, 6, 4, 12.0);
        let (frames, labels) = truth.sample(12_000, 1);
        let fit = Mixture::fit(&frames, 6, &FitOptions { init, ..options(kind) }).unwrap();
        assert!(fit.converged && fit.notes.is_empty());
        let found = fit.model.predict(truth.means()).unwrap();
        for (k, &own) in found.iter().enumerate() {
            assert_close(&[fit.model.weights()[own]], &[truth.weights()[k]], 0.015);
            assert_close(fit.model.means().row(own), truth.means().row(k), 0.1);
            assert_close(fit.model.covariance(own).as_slice(), truth.covariance(k).as_slice(), 0.12);
        }
        let right = fit.model.predict(&frames).unwrap().into_iter().zip(labels).filter(|&(own, k)| own == found[k]);
        assert!(right.count() > 11_900);
    }
}

#[test]
fn clusters_are_found_whichever_column_has_the_large_unit() {
    let (noise, group) = (uniform(6, 2000, 12, -1.0, 1.0), |t: usize| t % 3);
    for noise_unit in [1.0, 1e4] {
        let cell = |t, d| if d < 2 { noise[(t, d)] + 8.0 * f64::from(group(t) == d) } else { noise[(t, d)] };
        let frames = Matrix::from_fn(2000, if noise_unit > 1.0 { 3 } else { 12 }, |t, d| {
            cell(t, d) * if d < 2 { 1.0 } else { noise_unit }
        });
        let labels =
            Mixture::fit(&frames, 3, &options(CovarianceKind::Diagonal)).unwrap().model.predict(&frames).unwrap();
        assert!((0..2000).all(|t| labels[t] == labels[group(t)]), "{noise_unit}");
        assert!(labels[0] != labels[1] && labels[1] != labels[2] && labels[0] != labels[2]);
    }
}

#[test]
fn bic_picks_the_true_number_of_components() {
    let frames = random_mixture(7, CovarianceKind::Full, 3, 2, 10.0).sample(1500, 0).0;
    let bic = |k| Mixture::fit(&frames, k, &FitOptions::default()).unwrap().model.bic(&frames).unwrap();
    assert_eq!((1..6).min_by(|&a, &b| bic(a).total_cmp(&bic(b))), Some(3));
}

#[test]
fn restarts_keep_the_best_start() {
    let frames = random_mixture(8, CovarianceKind::Diagonal, 12, 2, 10.0).sample(800, 0).0;
    let fit =
        |seed, restarts| Mixture::fit(&frames, 7, &FitOptions { seed, restarts, ..FitOptions::default() }).unwrap();
    let alone: Vec<_> = (0..6).map(|seed| fit(seed, 1).log_likelihood).collect();
    let best = alone.iter().copied().fold(f64::MIN, f64::max);
    assert!(alone.iter().any(|&found| found < best - 1.0));
    assert_close(&[fit(0, 6).log_likelihood], &[best], 1e-5);
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let frames = random_mixture(9, CovarianceKind::Full, 8, 12, 1.0).sample(20_000, 0).0;
    for covariance in KINDS {
        let fit = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| Mixture::fit(&frames, 8, &FitOptions { covariance, ..steps(3) }).unwrap())
        };
        assert_eq!(fit(1), fit(5));
    }
}

#[test]
fn streamed_saved_and_merged_batches_make_the_same_step_as_one_pass() {
    for kind in KINDS {
        let start = random_mixture(10, kind, 3, 4, 2.0);
        let (frames, weights) = (start.sample(700, 0).0, uniform(1, 1, 700, 0.0, 5.0).into_vec());
        let batch =
            |rows: std::ops::Range<usize>| Frames::weighted(frames.view().slice_rows(rows.clone()), &weights[rows]);
        let (mut here, mut there) = (MixtureStats::new(&start), MixtureStats::new(&start));
        [0..0, 0..3, 3..400].into_iter().for_each(|rows| here.add(batch(rows)).unwrap());
        there.add(batch(400..700)).unwrap();
        here.merge(&serde_json::from_str(&serde_json::to_string(&there).unwrap()).unwrap()).unwrap();
        let (model, notes) = here.reestimate(&UpdateOptions::default()).unwrap();
        assert_same(&model, &em_step(&start, &frames, &weights), 1e-5);
        let expected = [weights.iter().sum(), start.log_likelihood(batch(0..700)).unwrap()];
        assert_close(&[here.occupancy(), here.log_likelihood()], &expected, 1e-6);
        assert_eq!((notes, here.merge(&MixtureStats::new(&model))), (vec![], Err(GmmError::OtherModel)));
    }
}

#[test]
fn fixed_parameters_stay_and_covariances_are_taken_about_fixed_means() {
    let start = random_mixture(11, CovarianceKind::Full, 2, 2, 1.0);
    let frames = uniform(0, 300, 2, -2.0, 3.0);
    let step = |fixed| {
        let update = UpdateOptions { fixed, ..UpdateOptions::default() };
        start.refine(&frames, &FitOptions { update, ..steps(1) }).unwrap().model
    };
    let (free, held) = (step(Fixed::default()), step(Fixed { weights: true, means: true, covariances: false }));
    assert_eq!((held.weights(), held.means()), (start.weights(), start.means()));
    for k in 0..2 {
        let gap = |d| free.means()[(k, d)] - start.means()[(k, d)];
        let expected = Matrix::from_fn(2, 2, |i, j| free.covariance(k)[(i, j)] + gap(i) * gap(j));
        assert_close(held.covariance(k).as_slice(), expected.as_slice(), 1e-9);
    }
    let held = step(Fixed { covariances: true, ..Fixed::default() });
    assert_eq!((held.covariances(), held.means()), (start.covariances(), free.means()));
}

#[test]
fn a_constraint_that_drops_correlations_gives_diagonal_em() {
    let (start, frames) = (random_mixture(12, CovarianceKind::Diagonal, 2, 3, 1.0), uniform(0, 300, 3, -2.0, 3.0));
    let as_full = |mixture: &Mixture| {
        let covariances = Covariances::Full(vec![mixture.covariance(0), mixture.covariance(1)]);
        Mixture::new(mixture.weights().to_vec(), mixture.means().clone(), covariances).unwrap()
    };
    let mut drop_correlations = |occupancies: &[f64], covariances: &mut [Matrix<f64>]| {
        assert_close(&[occupancies[0] + occupancies[1]], &[300.0], 1e-6);
        for covariance in covariances {
            *covariance = Matrix::from_fn(3, 3, |i, j| if i == j { covariance[(i, i)] } else { 0.0 });
        }
    };
    let fit = as_full(&start).refine_with(&frames, &steps(3), &mut drop_correlations).unwrap();
    assert_same(&fit.model, &as_full(&(0..3).fold(start, |model, _| em_step(&model, &frames, &[1.0; 300]))), 1e-5);
    let broken = fit.model.refine_with(&frames, &steps(1), &mut |_, covariances| covariances[1][(0, 1)] = 9.0);
    assert_eq!(broken, Err(GmmError::Covariance { component: 1 }));
}
