//! `Mixture` on data in awkward units, and on data that do not determine it.

use crate::textbook::{self, *};
use gmm::*;

/// Fits, and checks that the model is usable.
#[track_caller]
fn fit(frames: &Matrix<f64>, components: usize, options: &FitOptions) -> Fit {
    let fit = Mixture::fit(frames, components, options).unwrap();
    assert!(fit.converged);
    let densities: Vec<_> = frames.iter_rows().map(|x| textbook::posteriors(&fit.model, x).0).collect();
    assert_close(&fit.model.log_densities(frames).unwrap(), &densities, 2e-3);
    assert_close(&[fit.log_likelihood], &[densities.iter().sum()], 1e-3);
    fit
}

fn is_floored(fit: &Fit) -> bool {
    fit.notes.iter().any(|note| matches!(note, Note::Floored(_)))
}

#[test]
fn units_and_origin_change_no_decision() {
    let clusters = random_mixture(1, CovarianceKind::Full, 3, 2, 6.0).sample(600, 0).0;
    // A constant column and a heap of repeated points bring the floors into play.
    let frames = Matrix::from_fn(700, 3, |t, d| {
        if d == 2 {
            0.3
        } else if t < 600 {
            clusters[(t, d)]
        } else {
            20.0
        }
    });
    for (kind, init) in KINDS.into_iter().flat_map(|kind| [(kind, Init::KMeansPlusPlus), (kind, Init::Split)]) {
        let options = FitOptions { init, restarts: 2, ..options(kind) };
        let plain = fit(&frames, 4, &options);
        assert_eq!(is_floored(&plain), kind != CovarianceKind::Tied);
        for (scale, shift) in [(1e-6, 0.0), (1e6, 0.0), (1.0, 1e6), (1e-100, 0.0), (1e100, 0.0)] {
            let moved = frames.map(|x| x * scale + shift);
            let other = Mixture::fit(&moved, 4, &options).unwrap();
            assert_eq!((&other.notes, other.history.len()), (&plain.notes, plain.history.len()));
            assert_eq!(other.model.predict(&moved), plain.model.predict(&frames));
            assert_close(
                other.model.means().map(|x| (x - shift) / scale).as_slice(),
                plain.model.means().as_slice(),
                1e-5,
            );
            assert_close(&[other.log_likelihood + 2100.0 * f64::ln(scale)], &[plain.log_likelihood], 1e-4);
        }
    }
}

#[test]
fn the_scale_of_the_weights_changes_nothing_and_weightless_frames_do_not_count() {
    let mut frames = random_mixture(2, CovarianceKind::Full, 2, 2, 6.0).sample(301, 0).0;
    frames.row_mut(300).fill(1e140);
    let plain = Mixture::fit(frames.view().slice_rows(0..300), 2, &FitOptions::default()).unwrap();
    for scale in [1e-60, 1.0, 1e60] {
        let weights: Vec<_> = (0..301).map(|t| if t < 300 { scale } else { 0.0 }).collect();
        let weighted = Mixture::fit(Frames::weighted(&frames, &weights), 2, &FitOptions::default()).unwrap();
        assert_same(&weighted.model, &plain.model, 1e-6);
        assert_close(&[weighted.log_likelihood / scale], &[plain.log_likelihood], 1e-6);
    }
}

#[test]
fn a_constant_column_is_named_and_leaves_the_others_alone() {
    let frames = random_mixture(3, CovarianceKind::Full, 2, 2, 6.0).sample(400, 0).0;
    let wider = Matrix::from_fn(400, 3, |t, d| if d == 2 { 0.1 } else { frames[(t, d)] });
    for kind in KINDS {
        let (plain, wide) = (fit(&frames, 2, &options(kind)), fit(&wider, 2, &options(kind)));
        assert_eq!(wide.notes, [Note::ConstantColumns(vec![2])]);
        assert_eq!(wide.model.predict(&wider), plain.model.predict(&frames));
        assert_eq!(wide.model.means()[(0, 2)], 0.1);
    }
}

#[test]
fn collinear_columns_are_floored_and_reported() {
    let frames = random_mixture(4, CovarianceKind::Full, 2, 2, 6.0).sample(400, 0).0;
    let wider =
        Matrix::from_fn(400, 3, |t, d| if d == 2 { 3.0 * frames[(t, 0)] - frames[(t, 1)] } else { frames[(t, d)] });
    for kind in [CovarianceKind::Full, CovarianceKind::Tied] {
        let wide = fit(&wider, 2, &options(kind));
        assert_eq!(wide.notes, [Note::Floored(vec![0, 1])]);
        let (labels, plain) =
            (wide.model.predict(&wider).unwrap(), fit(&frames, 2, &options(kind)).model.predict(&frames).unwrap());
        assert!((0..400).filter(|&t| (labels[t] == labels[0]) != (plain[t] == plain[0])).count() <= 2);
    }
}

#[test]
fn too_few_distinct_points_give_a_finite_model_that_says_so() {
    let three = Matrix::from_rows(&[[0.0, 1.0], [5.0, 2.0], [-3.0, 7.0]]).unwrap();
    for (kind, init) in KINDS.into_iter().flat_map(|kind| [(kind, Init::KMeansPlusPlus), (kind, Init::Split)]) {
        let options = FitOptions { init, ..options(kind) };
        let few = fit(&three, 5, &options);
        assert!(is_floored(&few) && few.notes.contains(&Note::TooFewFrames { components: 5, frames: 3 }));
        let repeated = fit(&Matrix::from_fn(5000, 2, |t, d| three[(t % 3, d)]), 4, &options);
        assert!(is_floored(&repeated) && repeated.notes.iter().any(|note| matches!(note, Note::Starved(_))));
        for rows in [1, 40] {
            let one = fit(&Matrix::from_fn(rows, 2, |_, _| 7.0), 2, &options);
            assert_eq!(
                (&one.notes[0], one.model.means().as_slice()),
                (&Note::ConstantColumns(vec![0, 1]), &[7.0; 4][..])
            );
        }
    }
}

#[test]
fn narrow_clusters_far_apart_keep_their_variances() {
    let noise = uniform(5, 4000, 2, -1.0, 1.0);
    let frames = Matrix::from_fn(4000, 2, |t, d| noise[(t, d)] + 3000.0 * (t % 2) as f64);
    for kind in [CovarianceKind::Diagonal, CovarianceKind::Full] {
        let fit = fit(&frames, 2, &options(kind));
        assert_same(&fit.model, &em_step(&fit.model, &frames, &[1.0; 4000]), 1e-3);
        assert_eq!(fit.notes, []);
    }
}

#[test]
fn what_f32_cannot_resolve_is_scored_in_f64() {
    let means = Matrix::from_rows(&[[0.0], [1e12], [1e12 + 1.0]]).unwrap();
    let mixture = Mixture::new(vec![0.5, 0.25, 0.25], means, Covariances::Spherical(vec![1.0; 3])).unwrap();
    let ordinary = random_mixture(6, CovarianceKind::Full, 3, 1, 2.0);
    for (mixture, frames) in [(mixture, [[0.5], [1e12 + 0.25]]), (ordinary, [[1e9], [-1e100]])] {
        let (densities, shares): (Vec<_>, Vec<_>) = frames.iter().map(|x| textbook::posteriors(&mixture, x)).unzip();
        assert_close(&mixture.log_densities(&frames).unwrap(), &densities, 1e-12);
        assert_close(mixture.posteriors(&frames).unwrap().as_slice(), &shares.concat(), 1e-12);
    }
}

#[test]
fn a_start_far_from_the_data_still_reaches_them() {
    // The first step's sums are mostly rounding error, which differs from start to start and from CPU to CPU.
    let frames = uniform(7, 500, 2, 0.0, 1e-3).map(|x| x + 1e4);
    let (_, mean, covariance) = moments(&frames, &[1.0; 500]);
    for (seed, kind) in (0..40).flat_map(|seed| [(seed, CovarianceKind::Diagonal), (seed, CovarianceKind::Full)]) {
        let model = random_mixture(seed, kind, 1, 2, 1.0).refine(&frames, &FitOptions::default()).unwrap().model;
        assert_close(model.means().row(0), &mean, 1e-12);
        assert_close(&[model.covariance(0)[(1, 1)] / covariance[(1, 1)]], &[1.0], 1e-5);
    }
}

#[test]
fn a_density_on_a_heap_gains_what_it_would_lose_if_the_heap_were_spread_out() {
    // Each hundredth from -3 to 3, and a hundred more zeros, which stand for -0.5 to 0.5.
    let values: Vec<f64> = (-300..=300).map(|step| f64::from(step) / 100.0).chain([0.0; 100]).collect();
    let resolution = gmm::Resolution::of(gmm::MatrixView::column(&values), 0);
    let density = |frames, variance| gmm::ColumnDensity { frames, mean: 0.0, variance };
    let lost: f64 = (-50..=50).map(|step| 0.5 * (f64::from(step) / 100.0).powi(2) / 1e-6).sum();
    let gain = resolution.gain_on_heaps([density(101.0, 1e-6), density(600.0, 3.0)].into_iter());
    assert!((gain / lost - 1.0).abs() < 0.03, "{gain} against {lost}");
    assert_eq!(resolution.gain_on_heaps([density(350.0, 1.0), density(351.0, 3.0)].into_iter()), 0.0);
}
