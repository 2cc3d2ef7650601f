//! `GaussianEmission`, driven through the emission trait as the training loops drive it.

use crate::textbook::{self, *};
use gmm::blocks::{LANES, Lane, pack_all};
use gmm::*;
use hmm_core::{Chain, Emission, Hmm, Sample, Sequences};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

fn random_emission(kind: CovarianceKind, states: u64, components: usize, dim: usize) -> GaussianEmission {
    GaussianEmission::new(&(0..states).map(|s| random_mixture(10 * s, kind, components, dim, 2.0)).collect::<Vec<_>>())
        .unwrap()
}

fn with_holes(frames: &Matrix<f64>, share: f64) -> Matrix<f64> {
    let luck = uniform(99, frames.rows(), frames.cols(), 0.0, 1.0);
    Matrix::from_fn(frames.rows(), frames.cols(), |t, d| if luck[(t, d)] < share { f64::NAN } else { frames[(t, d)] })
}

/// One E and M step with given state posteriors, over two chunks.
fn step(
    emission: &GaussianEmission,
    frames: &Matrix<f64>,
    posteriors: &Matrix<f64>,
) -> (GaussianEmission, Vec<String>) {
    let (emission, rows) = (emission.prepare(frames.view()), frames.iter_rows().collect::<Vec<_>>());
    let mut stats = [0..LANES, LANES..rows.len()].map(|part| {
        let (mut stats, lanes) = (emission.new_stats(), posteriors.view().slice_rows(part.clone()).map(|p| p as f32));
        emission.accumulate(&emission.pack(&rows[part]), &pack_all(lanes.view()), &mut stats);
        stats
    });
    let ([first, second], mut notes) = (&mut stats, Vec::new());
    emission.merge(first, second);
    (emission.reestimate(first, &mut notes), notes)
}

#[test]
fn both_ways_of_scoring_marginalise_missing_cells() {
    for (kind, (states, components, dim)) in
        KINDS.into_iter().flat_map(|k| [(5, 1, 1), (5, 1, 3), (2, 3, 3), (1, 1, 2)].map(|s| (k, s)))
    {
        let mut frames = with_holes(&uniform(1, 64, dim, -3.0, 30.0), 0.3);
        frames[(7, 0)] = 1e9;
        let emission = random_emission(kind, states, components, dim);
        let (mixtures, states) = (emission.states(), states as usize);
        for emission in [emission.prepare(frames.view().slice_rows(8..64)), emission] {
            let chunk = emission.pack(&frames.iter_rows().collect::<Vec<_>>());
            let (mut lanes, mut exact) = (vec![Lane::default(); 4 * states], vec![0.0; states]);
            emission.score(&chunk, &mut lanes);
            for (t, frame) in frames.iter_rows().enumerate() {
                let expected: Vec<_> = mixtures.iter().map(|mixture| textbook::posteriors(mixture, frame).0).collect();
                emission.log_likelihoods(frame, &mut exact);
                assert_close(&exact, &expected, 1e-12);
                let offset = emission.offset(&chunk, t / LANES)[t % LANES];
                let fast =
                    lanes[t / LANES * states..][..states].iter().map(|lane| f64::from(lane.0[t % LANES]) + offset);
                assert_close(&fast.collect::<Vec<_>>(), &expected, 1e-5);
            }
        }
    }
}

#[test]
fn each_state_takes_the_textbook_step_on_its_share_of_the_frames() {
    let (frames, luck) = (uniform(2, 160, 3, -3.0, 3.0), uniform(3, 160, 3, 0.0, 1.0));
    let posteriors = Matrix::from_fn(160, 3, |t, state| if t / LANES % 3 == state { 0.0 } else { luck[(t, state)] });
    let shares = posteriors.transposed();
    for (kind, components) in KINDS.into_iter().flat_map(|kind| [(kind, 1), (kind, 2)]) {
        let old = random_emission(kind, 3, components, 3);
        let mut expected: Vec<_> =
            old.states().iter().zip(shares.iter_rows()).map(|(m, w)| em_step(m, &frames, w)).collect();
        if (kind, components) == (CovarianceKind::Tied, 1) {
            let share = |state| shares.row(state).iter().sum::<f64>() / shares.as_slice().iter().sum::<f64>();
            let tied = Matrix::from_fn(3, 3, |i, j| (0..3).map(|s| share(s) * expected[s].covariance(0)[(i, j)]).sum());
            let tie =
                |mixture: &Mixture| Mixture::new(vec![1.0], mixture.means().clone(), Covariances::Tied(tied.clone()));
            expected = expected.iter().map(|mixture| tie(mixture).unwrap()).collect();
        }
        let (new, notes) = step(&old, &frames, &posteriors);
        new.states().iter().zip(&expected).for_each(|(found, expected)| assert_same(found, expected, 1e-5));
        assert!(notes.is_empty());
    }
}

#[test]
fn training_with_missing_cells_climbs_to_a_maximum_of_the_observed_likelihood() {
    for (kind, components) in [(CovarianceKind::Full, 1), (CovarianceKind::Full, 2), (CovarianceKind::Diagonal, 2)] {
        let truth = random_mixture(4, kind, components, 3, 5.0);
        let (frames, ones) = (with_holes(&truth.sample(160, 0).0, 0.25), Matrix::from_fn(160, 1, |_, _| 1.0));
        let likelihood = |model: &Mixture| frames.iter_rows().map(|x| textbook::posteriors(model, x).0).sum::<f64>();
        let options = EmissionOptions { components, covariance: kind, ..EmissionOptions::default() };
        let (mut emission, mut history) =
            (GaussianEmission::from_frames(frames.view(), 1, &options).unwrap(), Vec::new());
        for _ in 0..60 {
            history.push(likelihood(&emission.states()[0]));
            emission = step(&emission, &frames, &ones).0;
        }
        assert_never_falls(&history);
        let best = &emission.states()[0];
        assert!(likelihood(best) > likelihood(&truth));
        for (i, j, nudge) in (0..3).flat_map(|i| (0..3).flat_map(move |j| [(i, j, 0.01), (i, j, -0.01)])) {
            let mut means = best.means().clone();
            let mut covariances: Vec<_> = (0..components).map(|k| best.covariance(k)).collect();
            if j == i || (j < i && kind == CovarianceKind::Full) {
                covariances[0][(i, j)] += nudge;
                covariances[0][(j, i)] = covariances[0][(i, j)];
            } else {
                means[(0, j)] += nudge;
            }
            let nudged = Mixture::new(best.weights().to_vec(), means, Covariances::Full(covariances)).unwrap();
            assert!(likelihood(&nudged) < likelihood(best), "{kind} {i} {j}");
        }
    }
}

#[test]
fn starts_from_sampled_frames_find_the_states() {
    let state = |s: u64| random_mixture(s, CovarianceKind::Diagonal, 1, 2, 30.0);
    let truth = GaussianEmission::new(&[state(1), state(5), state(9)]).unwrap();
    let (mut rng, mut cells) = (Xoshiro256PlusPlus::seed_from_u64(0), Vec::new());
    let labels: Vec<_> = (0..9000).map(|t| t / 3000).collect();
    labels.iter().for_each(|&state| truth.sample(state, &mut rng, &mut cells));
    let frames = with_holes(&Matrix::new(9000, 2, cells).unwrap(), 0.1);
    let clustered = GaussianEmission::from_frames(frames.view(), 3, &EmissionOptions::default()).unwrap().states();
    let labelled =
        GaussianEmission::from_labels(frames.view(), &labels, 4, &EmissionOptions::default()).unwrap().states();
    for (truth, labelled) in truth.states().iter().zip(&labelled) {
        let fit = |state: &&Mixture| state.log_likelihood(truth.means()).unwrap();
        assert_same(clustered.iter().max_by(|a, b| fit(a).total_cmp(&fit(b))).unwrap(), truth, 0.15);
        assert_same(labelled, truth, 0.15);
    }
}

#[test]
fn a_state_without_frames_stays_and_is_named() {
    let old = random_emission(CovarianceKind::Diagonal, 2, 2, 1);
    let (new, notes) =
        step(&old, &uniform(5, 32, 1, -2.0, 2.0), &Matrix::from_fn(32, 2, |_, state| f64::from(state == 0)));
    assert_eq!(new.states()[1], old.states()[1]);
    assert_eq!(notes, ["No frames went to 2 components of state 1; a smaller model may do."]);
}

#[test]
fn emissions_count_their_parameters_and_check_their_input() {
    let count = |kind, components| random_emission(kind, 3, components, 2).num_parameters();
    assert_eq!((KINDS.map(|kind| count(kind, 1)), count(CovarianceKind::Tied, 2)), ([12, 15, 9, 9], 24));
    let update = UpdateOptions { fixed: Fixed { means: true, ..Fixed::default() }, ..UpdateOptions::default() };
    let emission = random_emission(CovarianceKind::Full, 2, 1, 2).with_update(update).unwrap();
    assert_eq!(emission.num_parameters(), 6);
    assert!(emission.check(&[f64::NAN, 1.0]).is_ok() && emission.check(&[0.0, f64::INFINITY]).is_err());
    crate::text::check_serde(&emission, &[("/states", serde_json::json!([])), ("/update/variance_floor", (-1).into())]);
    let unlike = [1, 2].map(|components| random_mixture(0, CovarianceKind::Full, components, 2, 1.0));
    assert_eq!(GaussianEmission::new(&unlike), Err(GmmError::UnlikeStates { state: 1 }));
    insta::assert_snapshot!(emission.summary());
}

#[test]
fn baum_welch_recovers_a_sampled_hmm_from_frames_with_holes() {
    for (covariance, components) in [(CovarianceKind::Full, 1), (CovarianceKind::Diagonal, 2)] {
        let state = |seed, shift: f64| {
            let mixture = random_mixture(seed, covariance, components, 3, 3.0);
            Mixture::new(mixture.weights().to_vec(), mixture.means().map(|x| x + shift), mixture.covariances()).unwrap()
        };
        let chain = Chain::new(vec![0.5, 0.5], Matrix::from_rows(&[[0.95, 0.05], [0.1, 0.9]]).unwrap()).unwrap();
        let truth = Hmm::new(chain, GaussianEmission::new(&[state(1, 1e6), state(2, 1e6 + 8.0)]).unwrap()).unwrap();
        let drawn = truth.sample(4000, &mut Xoshiro256PlusPlus::seed_from_u64(3));
        let frames = with_holes(&drawn.frames, 0.2);
        let options = EmissionOptions { components, covariance, ..EmissionOptions::default() };
        let start = GaussianEmission::from_frames(frames.view(), 2, &options).unwrap();
        let sequences = Sequences::one(&frames);
        let fit = Hmm::new(Chain::ergodic(2).unwrap(), start).unwrap().fit(&sequences, &Default::default()).unwrap();
        let gain = fit.log_likelihood - truth.log_likelihood(&sequences).unwrap();
        assert!((0.0..40.0).contains(&gain), "{gain}");
        let path = fit.model.viterbi(&sequences).unwrap().states;
        let same = path.iter().zip(&drawn.states).filter(|(found, truth)| found == truth).count();
        assert!(same.max(4000 - same) > 3960);
    }
}
