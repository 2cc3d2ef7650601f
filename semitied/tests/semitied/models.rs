//! Semi-tied mixtures fitted from frames.

use crate::data::{Random, apply, assert_close, assert_never_falls, leak, log_normal, moments, on_threads};
use gmm::{CovarianceKind, FitOptions, Fixed, Mixture, UpdateOptions};
use primitives::linalg;
use semitied::{Matrix, SemiTiedCovariances, SemiTiedMixture, Sharing, Structure, rotation};

/// Covariances of `components` Gaussians that take two classes in turn, their means, and each class's mixing.
pub fn two_classes(seed: u64, components: usize) -> (SemiTiedCovariances, Matrix<f64>, [Matrix<f64>; 2]) {
    let mut random = Random::new(seed);
    let mixings = [(); 2].map(|()| random.mixing(4, 0.5));
    let gaussians: Vec<_> = (0..components).map(|m| random.gaussian(&mixings[m % 2], 20.0)).collect();
    let transforms = mixings.iter().map(|mixing| linalg::inverse(mixing).unwrap()).collect();
    let variances = Matrix::from_fn(components, 4, |m, d| gaussians[m].deviations[d].powi(2));
    let covariances = SemiTiedCovariances::new(transforms, (0..components).map(|m| m % 2).collect(), variances);
    (covariances.unwrap(), Matrix::from_fn(components, 4, |m, d| gaussians[m].mean[d]), mixings)
}

/// Each true mixing is undone by one of the transforms.
#[track_caller]
pub fn assert_recovered(found: &SemiTiedCovariances, mixings: &[Matrix<f64>]) {
    let least = |mixing| found.transforms().iter().map(|transform| leak(transform, mixing)).fold(1.0, f64::min);
    assert_close(&mixings.iter().map(least).collect::<Vec<_>>(), &vec![0.0; mixings.len()], 0.1);
}

pub fn truth(seed: u64) -> (SemiTiedMixture, [Matrix<f64>; 2]) {
    let (covariances, means, mixings) = two_classes(seed, 10);
    (SemiTiedMixture::new(vec![0.1; 10], means, covariances, Sharing::GivenClasses.into()).unwrap(), mixings)
}

fn options() -> FitOptions {
    FitOptions { restarts: 3, ..FitOptions::default() }
}

#[test]
fn the_density_is_that_of_the_transformed_frame_times_the_determinant() {
    let (model, _) = truth(1);
    let (frames, tied) = (model.mixture().sample(30, 1).0, model.covariances());
    let term = |x: &[f64], m: usize| {
        let a = &tied.transforms()[tied.class_of()[m]];
        let log_density = log_normal(&apply(a, x), &apply(a, model.mixture().means().row(m)), tied.variances().row(m));
        0.1 * (linalg::log_abs_det(a) + log_density).exp()
    };
    let expected: Vec<f64> = frames.iter_rows().map(|x| (0..10).map(|m| term(x, m)).sum::<f64>().ln()).collect();
    assert_close(&model.mixture().log_densities(&frames).unwrap(), &expected, 1e-4);
    assert_eq!(model.num_parameters(), 9 + 40 + 40 + 2 * 12);
}

#[test]
fn a_known_model_is_recovered_and_held_out_frames_rank_diagonal_then_one_class_then_two() {
    for seed in 0..4 {
        let (truth, mixings) = truth(seed);
        let (train, test) = (truth.mixture().sample(20_000, 1).0, truth.mixture().sample(4000, 2).0);
        let diagonal = FitOptions { covariance: CovarianceKind::Diagonal, ..options() };
        let diagonal = Mixture::fit(&train, 10, &diagonal).unwrap().model;
        let [one, two] =
            [1, 2].map(|n| SemiTiedMixture::fit(&train, 10, &Sharing::Classes(n).into(), &options()).unwrap());
        assert_recovered(two.model.covariances(), &mixings);
        let models = [&diagonal, one.model.mixture(), two.model.mixture(), truth.mixture()];
        let [diagonal, one, two, truth] = models.map(|model| model.log_likelihood(&test).unwrap() / 4000.0);
        assert!(diagonal < one && one < two && truth - two < 0.02, "{diagonal} {one} {two} {truth}");
    }
}

#[test]
fn em_never_lowers_the_likelihood_under_any_structure() {
    let mut random = Random::new(1);
    let frames = Matrix::from_fn(1500, 1, |_, _| random.normal());
    let frames = Matrix::from_fn(1500, 5, |t, d| (frames[(t, 0)] * (1.0 + d as f64)).sin() + 0.3 * random.normal());
    let options = FitOptions { max_iterations: 20, tolerance: 0.0, ..FitOptions::default() };
    for sharing in [Sharing::Rotation, Sharing::Classes(1), Sharing::Classes(3), Sharing::Classes(99)] {
        for blocks in [vec![], vec![2, 3]] {
            let structure = Structure { sharing, blocks, ..Structure::default() };
            let fit = SemiTiedMixture::fit(&frames, 6, &structure, &options).unwrap();
            assert_eq!(fit.history.len(), 20);
            assert_never_falls(&[&fit.history[..], &[fit.log_likelihood]].concat());
            assert!(fit.log_likelihood > fit.history[0] + 1.0);
            assert_eq!(serde_json::from_value::<SemiTiedMixture>(serde_json::json!(fit.model)).unwrap(), fit.model);
        }
    }
    let fit = || SemiTiedMixture::fit(&frames, 6, &Sharing::Classes(3).into(), &options).unwrap();
    assert_eq!(on_threads(1, fit), on_threads(4, fit));
}

#[test]
fn a_rotated_mixture_has_the_principal_axes_of_its_frames() {
    let frames = truth(2).0.mixture().sample(2000, 1).0;
    let fit = SemiTiedMixture::fit(&frames, 3, &Sharing::Rotation.into(), &options()).unwrap();
    let expected = rotation(&moments(&frames.iter_rows().map(<[f64]>::to_vec).collect::<Vec<_>>()));
    assert_close(fit.model.covariances().transforms()[0].as_slice(), expected.as_slice(), 1e-4);
}

#[test]
fn given_classes_and_fixed_covariances_stay() {
    let (model, frames) = (truth(1).0, truth(2).0.mixture().sample(2000, 1).0);
    let refined = model.refine(&frames, &options()).unwrap().model;
    assert_eq!(refined.covariances().class_of(), model.covariances().class_of());
    assert_ne!(refined.covariances(), model.covariances());
    let update = UpdateOptions { fixed: Fixed { covariances: true, ..Fixed::default() }, ..UpdateOptions::default() };
    let refined = model.refine(&frames, &FitOptions { update, ..options() }).unwrap().model;
    assert_eq!(refined.covariances(), model.covariances());
    assert_ne!(refined.mixture().means(), model.mixture().means());
}

#[test]
fn units_and_origin_change_nothing_and_degenerate_data_gives_a_finite_model_with_notes() {
    let frames = truth(3).0.mixture().sample(2000, 1).0;
    let fit =
        |frames: &Matrix<f64>, sharing: Sharing| SemiTiedMixture::fit(frames, 10, &sharing.into(), &options()).unwrap();
    let plain = fit(&frames, Sharing::Classes(2));
    for (scale, offset) in [(1e-6, 0.0), (1e6, 0.0), (1.0, 1e6)] {
        let moved = fit(&frames.map(|x| x * scale + offset), Sharing::Classes(2));
        assert_eq!(moved.model.covariances().class_of(), plain.model.covariances().class_of());
        assert_close(&[moved.log_likelihood + 8000.0 * f64::ln(scale)], &[plain.log_likelihood], 1e-4);
    }
    let uneven = Matrix::from_fn(2000, 4, |t, d| frames[(t, d)] * [1e-9, 1e9, 1e-3, 1e3][d]);
    assert_close(&[fit(&uneven, Sharing::Classes(2)).log_likelihood], &[plain.log_likelihood], 1e-3);
    assert!(fit(&uneven, Sharing::Rotation).log_likelihood.is_finite());
    let constant = Matrix::from_fn(500, 3, |t, d| if d == 1 { 7.0 } else { frames[(t, d)] });
    let collinear = Matrix::from_fn(500, 3, |t, d| frames[(t, d % 2)]);
    let few = frames.view().slice_rows(0..4).to_matrix();
    for frames in [constant, collinear, few, Matrix::from_fn(50, 2, |_, _| 1.0)] {
        for sharing in [Sharing::Rotation, Sharing::Classes(1), Sharing::Classes(3)] {
            let fit = fit(&frames, sharing);
            assert!(fit.log_likelihood.is_finite() && !fit.notes.is_empty());
        }
    }
}
