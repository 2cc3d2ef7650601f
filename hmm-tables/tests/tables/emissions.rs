//! Counts, sizes, angles and mixed rows, against scipy's numbers and against enumeration.

use crate::*;
use hmm_tables::Distribution::{self, *};
use hmm_tables::hmm_core::Emission;
use hmm_tables::{AnyHmm, Chain, ColumnEmission, EmissionKind, Hmm, Matrix, Multinomial, Sequences};

fn states(model: &Model) -> Vec<Vec<Distribution>> {
    let AnyHmm::Columns(hmm, _) = model.hmm() else { panic!("{model:?}") };
    hmm.emission().states().map(<[_]>::to_vec).collect()
}

fn read_as(table: &str, kinds: &[(&str, EmissionKind)]) -> Result<Dataset> {
    let kinds = kinds.iter().map(|&(name, kind)| (name.into(), kind)).collect();
    Dataset::from_bytes("data.csv", table.as_bytes(), &ReadOptions { kinds, ..ReadOptions::default() })
}

#[track_caller]
fn check_density(emission: impl Emission<Value = f64>, frame: &[f64], expected: f64) {
    let mut exact = [0.0];
    emission.log_likelihoods(frame, &mut exact);
    assert_close(&exact, &[expected], 1e-8);
    let hmm = Hmm::new(Chain::ergodic(1).unwrap(), emission).unwrap();
    assert_close(&hmm.log_likelihoods(&Sequences::one(&[frame])).unwrap(), &[expected], 1e-6);
}

/// The numbers are `logpmf` and `logpdf` of scipy.stats.
#[test]
fn densities_are_scipys() {
    let gamma = |shape, scale, zero| Gamma { shape, scale, zero };
    let angle = |mean, concentration| VonMises { mean, concentration };
    for (distribution, value, expected) in [
        (Poisson(2.5), 0.0, -2.5),
        (Poisson(0.0), 0.0, 0.0),
        (Poisson(2.5), 7.0, -4.611126237946329),
        (Poisson(1e6), 1000100.0, -7.831743728369474),
        (gamma(0.4, 2.0, 0.0), 0.003, 2.410049104262654),
        (gamma(3.2, 1.5, 0.25), 5.5, -2.099114036843166 + 0.75f64.ln()),
        (gamma(3.2, 1.5, 0.25), 0.0, 0.25f64.ln()),
        (gamma(40000.0, 0.0025, 0.0), 100.2, -0.30768493167771194),
        (angle(-3.0, 0.01), 3.0, -1.8283003633865935),
        (angle(0.5, 2.0), -1.0, -2.5203962045568957),
        (angle(0.5, 24.9), 0.6, 0.5589736930668081),
        (angle(0.0, 25.1), 6.2, 0.6006183442594868),
        (angle(0.5, 1e5), 0.501, 4.787522953440858),
        (angle(0.5, 2.0), f64::NAN, 0.0),
        (Bernoulli(0.2), 0.0, 0.8f64.ln()),
        (Gaussian { mean: -1.0, variance: 4.0 }, 1.5, -2.393335713764618),
    ] {
        check_density(ColumnEmission::new(vec![vec![distribution]]).unwrap(), &[value], expected);
    }
    let outcomes = hmm_tables::Discrete::new(Matrix::from([[0.2, 0.3, 0.5]])).unwrap();
    check_density(Multinomial::new(outcomes.clone(), 1), &[3.0, 0.0, 5.0], -4.268697949366876);
    check_density(Multinomial::new(outcomes, 1), &[3.0, f64::NAN, 5.0], 0.0);
}

/// The numbers are those of `gamma.fit(x, floc=0)` and `vonmises.fit(x, fscale=1)`.
#[test]
fn estimates_are_scipys() {
    let rows = [0.3, 1.7, 0.9, 4.2, 2.2, 0.05, 1.1, 2.9].map(|value| format!("{value},{value}\n")).concat();
    let table = format!("size,angle\n{rows}0,\n0,NA\n");
    let data = read_as(&table, &[("size", EmissionKind::Gamma), ("angle", EmissionKind::VonMises)]).unwrap();
    let fit = default_fit(&data, Design::new(1));
    let [Gamma { shape, scale, zero }, VonMises { mean, concentration }] = states(&fit.model)[0][..] else { panic!() };
    let expected = [1.0259590025323815, 1.626526981956407, 0.2, 1.3100094411491847, 0.9068945902877158];
    assert_close(&[shape, scale, zero, mean, concentration], &expected, 1e-6);
    assert_eq!(fit.parameters, 5);
}

#[test]
fn a_mixed_row_with_holes_scores_as_all_paths_do() {
    let model = model(ANIMAL);
    let table = "heat,step,turn,calls,seen,cover\n37,0,NA,0,0,wood\n38.5,4.1,0.3,,1,field\n,,,,,\n37.2,0.2,-3,2,0,\n";
    let mut options = model.read_options(ReadOptions::default());
    options.csv.keep_empty_rows = true;
    let data = Dataset::from_bytes("data.csv", table.as_bytes(), &options).unwrap();
    let hole = f64::NAN;
    let frames = [
        [0.0, hole, 0.0, 0.0, 0.0, 37.0],
        [4.1, 0.3, hole, 1.0, 1.0, 38.5],
        [hole; 6],
        [0.2, -3.0, 2.0, 0.0, hole, 37.2],
    ];
    let density = |state: usize, frame: &[f64; 6]| {
        let mut log = [0.0];
        let mut column = |(own, &value): (&Distribution, &f64)| {
            ColumnEmission::new(vec![vec![own.clone()]]).unwrap().log_likelihoods(&[value], &mut log);
            log[0].exp()
        };
        states(&model)[state].iter().zip(frame).map(&mut column).product::<f64>()
    };
    let chain = model.chain();
    let path = |bits: usize| {
        let state = |t: usize| bits >> t & 1;
        let moves: f64 = (1..4).map(|t| chain.transitions()[(state(t - 1), state(t))]).product();
        chain.start()[state(0)] * moves * (0..4).map(|t| density(state(t), &frames[t])).product::<f64>()
    };
    assert_close(&model.log_likelihoods(&data).unwrap(), &[(0..16).map(path).sum::<f64>().ln()], 1e-6);
}

#[test]
fn every_kind_is_learnt_back_from_its_sample_and_survives_its_file() {
    let truth = model(ANIMAL);
    let (sample, _) = truth.sample(4, 1500, 1).unwrap();
    let table = text(Table::Frames(None), &truth, &sample);
    let kinds: Vec<_> = truth.columns().iter().map(String::as_str).zip(truth.hmm().kinds()).collect();
    let data = read_as(&table, &kinds).unwrap();
    let fit = default_fit(&data, Design::new(2));
    assert!(fit.history.windows(2).all(|pair| pair[1] > pair[0] - 1e-2), "{:?}", fit.history);
    // Twice the gain is about χ² with as many degrees of freedom as there are parameters.
    let gain =
        fit.log_likelihood - truth.log_likelihoods(&read_for(&truth, &table).unwrap()).unwrap().iter().sum::<f64>();
    assert!(fit.parameters == 23 && (0.0..25.0).contains(&gain), "{gain}");
    assert_eq!(model(&fit.model.to_json()), fit.model);
    assert_eq!(model(&truth.to_json()), truth);
}

#[test]
fn multinomial_counts_are_learnt_back() {
    let truth = model(
        r#"{"start": [0.5, 0.5], "transitions": [[0.9, 0.1], [0.1, 0.9]], "columns": ["a", "b", "c"],
        "states": [{"probabilities": [0.1, 0.3, 0.6], "trials": 12}, {"probabilities": [0.5, 0.5, 0]}]}"#,
    );
    let data = truth.sample(1, 1000, 2).unwrap().0;
    let found = default_fit(&data, Design::new(2)).model;
    assert_close(&found.hmm().parameters().probabilities.unwrap(), &[0.1, 0.3, 0.6, 0.5, 0.5, 0.0], 0.02);
    assert!(found.to_json().contains("\"trials\": 12") && model(&found.to_json()) == found);
}

#[test]
fn what_training_never_saw_stays_possible() {
    let kinds = [("size", EmissionKind::Gamma), ("count", EmissionKind::Poisson), ("flag", EmissionKind::Bernoulli)];
    let data = read_as("size,count,flag\n1.5,0,1\n2.5,0,1\n0.7,0,1\n", &kinds).unwrap();
    let fit = default_fit(&data, Design::new(1));
    let new = read_for(&fit.model, "size,count,flag\n0,3,0\n").unwrap();
    assert!(fit.parameters == 4 && fit.model.log_likelihoods(&new).unwrap()[0].is_finite());
}

#[test]
fn values_that_a_kind_cannot_take_are_placed() {
    for (cells, kind, message) in [
        ("1\n2.5", EmissionKind::Poisson, "line 3: frame 1: 2.5 is not a count"),
        ("1\n-2", EmissionKind::Gamma, "line 3: frame 1: -2.0 is negative"),
        ("90\n1", EmissionKind::VonMises, "give angles in radians"),
        ("1\n2", EmissionKind::Bernoulli, "neither 0 nor 1"),
        ("yes\nno\nmaybe", EmissionKind::Bernoulli, "3 different words"),
    ] {
        let start = Start::states(2);
        let fit = read_as(&format!("x\n{cells}\n"), &[("x", kind)])
            .and_then(|data| Model::fit(&data, &start, &Recipe::default(), &mut || ()));
        let error = fit.unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
