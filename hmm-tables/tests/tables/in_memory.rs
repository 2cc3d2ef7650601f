//! `AnyHmm` on frames in memory: given parameters, priors and cancelling.

use crate::assert_close;
use hmm_tables::*;
use std::ops::ControlFlow;

const VALUES: [[f64; 2]; 5] = [[1.0, 4.0], [2.0, 0.0], [6.0, 3.0], [3.0, 1.0], [8.0, 7.0]];

fn fit(frames: &Sequences<f64>, family: Family, design: Design, given: &Parameters, priors: Priors) -> Fit<AnyHmm> {
    let recipe = Recipe { priors, ..Recipe::default() };
    AnyHmm::fit(frames, &family, &design, given, &recipe, &mut |_| ControlFlow::Continue(())).unwrap()
}

#[test]
fn parameters_come_back_as_they_were_counted_and_given() {
    let frames = Matrix::from_fn(200, 2, |t, d| ((t * (d + 2)) as f64).sin() + (t / 20 % 2 * 5) as f64);
    let frames = Sequences::one(&frames);
    use Covariance::*;
    for (covariance, mixtures) in
        [Diagonal, Spherical, Full, Tied, Rotation, Semitied].into_iter().flat_map(|c| [(c, 1), (c, 2)])
    {
        let design = Design { covariance, mixtures, restarts: 1, ..Design::new(2) };
        let fit = fit(&frames, Family::Gaussian, design, &Parameters::default(), Priors::default());
        assert_eq!(fit.parameters, count_parameters(&Family::Gaussian, &design, 2), "{covariance:?}");
        let copy = AnyHmm::new(&Family::Gaussian, &design, &fit.model.parameters()).unwrap();
        assert_eq!(copy.parameters(), fit.model.parameters());
        assert_close(&copy.log_likelihoods(&frames).unwrap(), &[fit.log_likelihood], 1e-5);
    }
}

#[test]
fn given_means_keep_their_states() {
    let frames = Sequences::of_values(&[0.1, -0.2, 0.3, 9.9, 10.4, 10.0, 0.0]);
    let given = Parameters { means: Some(vec![8.0, 1.0]), ..Parameters::default() };
    let fit = fit(&frames, Family::Gaussian, Design::new(2), &given, Priors::default());
    assert_close(&fit.model.parameters().means.unwrap(), &[10.1, 0.05], 1e-4);
}

#[test]
fn priors_give_the_textbook_modes() {
    let frames = Sequences::one(&VALUES);
    let none = Parameters::default();
    let priors = Priors {
        means: vec![1.0],
        mean_frames: vec![3.0],
        scatter: vec![2.0],
        scatter_frames: vec![4.0],
        ..Priors::default()
    };
    let mean = [(20.0 + 3.0) / 8.0, (15.0 + 3.0) / 8.0];
    let cell = |i: usize, j: usize| {
        let product = |row: [f64; 2]| (row[i] - mean[i]) * (row[j] - mean[j]);
        (VALUES.map(product).iter().sum::<f64>() + 3.0 * product([1.0; 2]) + 2.0) / 9.0
    };
    for (covariance, expected) in [
        (Covariance::Full, vec![cell(0, 0), cell(0, 1), cell(1, 0), cell(1, 1)]),
        (Covariance::Diagonal, vec![cell(0, 0), cell(1, 1)]),
        (Covariance::Spherical, vec![(cell(0, 0) + cell(1, 1)) / 2.0]),
    ] {
        let found = fit(&frames, Family::Gaussian, Design { covariance, ..Design::new(1) }, &none, priors.clone());
        assert_close(&found.model.parameters().means.unwrap(), &mean, 1e-5);
        assert_close(&found.model.parameters().covariances.unwrap(), &expected, 1e-5);
    }
    let priors = Priors { events: vec![1.0, 5.0], exposure: vec![2.0], ..Priors::default() };
    let rates = fit(&frames, Family::Poisson, Design::new(1), &none, priors).model.parameters().rates;
    assert_close(&rates.unwrap(), &[21.0 / 7.0, 20.0 / 7.0], 1e-6);

    // Each state has a symbol of its own, so the path is known.
    let given =
        Parameters { start: Some(vec![0.5, 0.5]), probabilities: Some(vec![0.5, 0.5, 0.0, 0.0, 0.0, 1.0]), ..none };
    let priors = Priors {
        start: vec![1.0],
        transitions: vec![0.0, 2.0, 1.0, -0.5],
        probabilities: vec![1.0],
        ..Priors::default()
    };
    let symbols = Sequences::of_values(&[0.0, 0.0, 2.0, 2.0, 0.0]);
    let found = fit(&symbols, Family::Discrete(None), Design::new(2), &given, priors).model.parameters();
    assert_close(&found.start.unwrap(), &[2.0 / 3.0, 1.0 / 3.0], 1e-5);
    assert_close(&found.transitions.unwrap(), &[0.25, 0.75, 0.8, 0.2], 1e-5);
    assert_close(&found.probabilities.unwrap(), &[0.8, 0.2, 0.0, 0.0, 0.0, 1.0], 1e-5);
}

#[test]
fn a_fit_can_be_cancelled_and_faults_name_the_callers_sequence() {
    let attempt = |frames: &Sequences<f64>, family| {
        let stop = &mut |_: &[f64]| ControlFlow::Break(());
        AnyHmm::fit(frames, &family, &Design::new(2), &Parameters::default(), &Recipe::default(), stop).unwrap_err()
    };
    assert!(matches!(attempt(&Sequences::one(&VALUES), Family::Gaussian), Error::Hmm(HmmError::Cancelled)));
    let frames = Sequences::new(&[0.5, 1.0, 2.0, 3.0], &[1, 3]).unwrap();
    for family in [Family::Poisson, Family::Discrete(None), Family::Multinomial] {
        assert!(attempt(&frames, family).to_string().starts_with("frame 0 of sequence 0: 0.5 is not a"));
    }
}

#[test]
fn stationary_shares_are_those_of_the_long_run() {
    let chain = |start: [f64; 3], rows: [[f64; 3]; 3]| Chain::new(start.into(), rows.into()).unwrap();
    let mixing = chain([1.0, 0.0, 0.0], [[0.9, 0.1, 0.0], [0.2, 0.5, 0.3], [0.4, 0.0, 0.6]]);
    assert_close(&mixing.stationary(), &(0..500).fold(mixing.start().to_vec(), |p, _| mixing.step(&p)), 1e-12);
    assert_close(&mixing.dwell_times(), &[10.0, 2.0, 2.5], 1e-12);
    let cycle = chain([1.0, 0.0, 0.0], [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]);
    assert_close(&cycle.stationary(), &[1.0 / 3.0; 3], 1e-12);
    let traps = chain([0.0, 1.0, 0.0], [[1.0, 0.0, 0.0], [0.1, 0.6, 0.3], [0.0, 0.0, 1.0]]);
    assert_close(&traps.stationary(), &[0.25, 0.0, 0.75], 1e-12);
}
