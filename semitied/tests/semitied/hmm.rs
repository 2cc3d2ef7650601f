//! Semi-tied and rotated HMMs.

use crate::data::{assert_close, assert_never_falls};
use crate::models::{assert_recovered, two_classes};
use gmm::{CovarianceKind, EmissionOptions, GaussianEmission};
use hmm_core::{Chain, Emission, Fit, FitOptions, Hmm, Sequences};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
use semitied::{Matrix, SemiTiedEmission, Sharing, Structure};

/// Ten states of one Gaussian: frames to train on, frames to test on, and each class's mixing.
fn data() -> (Matrix<f64>, Matrix<f64>, [Matrix<f64>; 2]) {
    let (covariances, means, mixings) = two_classes(1, 10);
    let states = (0..10).map(|s| (vec![1.0], means.view().slice_rows(s..s + 1).to_matrix())).collect();
    let emission = SemiTiedEmission::new(states, covariances, Sharing::GivenClasses.into()).unwrap();
    let chain = Chain::new(vec![0.1; 10], Matrix::from_fn(10, 10, |i, j| if i == j { 0.73 } else { 0.03 })).unwrap();
    let (truth, mut rng) = (Hmm::new(chain, emission).unwrap(), Xoshiro256PlusPlus::seed_from_u64(1));
    (truth.sample(20_000, &mut rng).frames, truth.sample(3000, &mut rng).frames, mixings)
}

fn start(frames: &Matrix<f64>, states: usize, components: usize, covariance: CovarianceKind) -> GaussianEmission {
    let options = EmissionOptions { components, covariance, ..EmissionOptions::default() };
    GaussianEmission::from_frames(frames.view(), states, &options).unwrap()
}

fn fit<E: Emission<Value = f64>>(frames: &Matrix<f64>, emission: E) -> Fit<Hmm<E>> {
    let model = Hmm::new(Chain::ergodic(emission.num_states()).unwrap(), emission).unwrap();
    let fit = model.fit(&Sequences::one(frames), &FitOptions { max_iterations: 12, ..FitOptions::default() }).unwrap();
    assert_never_falls(&fit.history);
    fit
}

fn tied(start: &GaussianEmission, structure: impl Into<Structure>) -> SemiTiedEmission {
    SemiTiedEmission::from_gaussians(start, &structure.into()).unwrap()
}

#[test]
fn from_a_diagonal_start_the_true_classes_are_found_and_rank_highest_on_held_out_frames() {
    let (train, test, mixings) = data();
    let (start, test) = (start(&train, 10, 1, CovarianceKind::Diagonal), Sequences::one(&test));
    let [one, two] = [1, 2].map(|classes| fit(&train, tied(&start, Sharing::Classes(classes))));
    assert_recovered(two.model.emission().covariances(), &mixings);
    let diagonal = fit(&train, start);
    assert_eq!([one.parameters, two.parameters], [diagonal.parameters + 12, diagonal.parameters + 24]);
    let [one, two] = [one, two].map(|fit| fit.model.log_likelihood(&test).unwrap());
    assert!(diagonal.model.log_likelihood(&test).unwrap() < one && one < two);
}

#[test]
fn with_one_gaussian_a_state_rotation_is_a_full_covariance() {
    let frames = data().1;
    let start = start(&frames, 4, 1, CovarianceKind::Full);
    let (rotated, full) = (fit(&frames, tied(&start, Sharing::Rotation)), fit(&frames, start));
    assert_close(&[rotated.log_likelihood], &[full.log_likelihood], 1e-5);
    assert_eq!(rotated.parameters, full.parameters);
}

#[test]
fn mixtures_with_missing_cells_train_and_survive_saving() {
    let mut frames = data().1;
    frames.as_mut_slice().iter_mut().step_by(23).for_each(|cell| *cell = f64::NAN);
    let start = start(&frames, 3, 3, CovarianceKind::Full);
    for sharing in [Sharing::Rotation, Sharing::Classes(2)] {
        for blocks in [vec![], vec![1, 3]] {
            let fit = fit(&frames, tied(&start, Structure { sharing, blocks, ..Structure::default() }));
            assert!(fit.log_likelihood > fit.history[0] && fit.notes.is_empty(), "{:?}", fit.notes);
            let emission = fit.model.emission();
            assert_eq!(&serde_json::from_value::<SemiTiedEmission>(serde_json::json!(emission)).unwrap(), emission);
        }
    }
}
