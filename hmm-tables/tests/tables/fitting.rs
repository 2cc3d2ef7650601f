//! Fitting every kind of model.

use crate::*;
use hmm_tables::{Covariance, Design, Fit, FitOptions, Recipe, Start, Topology};

fn fit(data: &Dataset, design: Design) -> Fit<Model> {
    let training = FitOptions { max_iterations: 30, ..FitOptions::default() };
    Model::fit(data, &Start::New(design), &Recipe { training, ..Recipe::default() }, &mut || ()).unwrap()
}

#[test]
fn every_covariance_finds_the_states_and_survives_its_file() {
    use Covariance::*;
    let (data, truth) = model(PLANE).sample(4, 500, 1).unwrap();
    for mixtures in [1, 2] {
        let [diagonal, full, _, spherical, rotation, semitied] = [Diagonal, Full, Tied, Spherical, Rotation, Semitied]
            .map(|covariance| {
                let fit = fit(&data, Design { mixtures, covariance, classes: 2, ..Design::new(2) });
                let loaded = model(&fit.model.to_json());
                assert_eq!(loaded.to_json(), fit.model.to_json(), "{covariance:?}");
                let score: f64 = loaded.log_likelihoods(&data).unwrap().iter().sum();
                assert!((score / fit.log_likelihood - 1.0).abs() < 1e-6, "{covariance:?}");
                let same = loaded.viterbi(&data).unwrap().states.iter().zip(&truth).filter(|(a, b)| a == b).count();
                assert!(same.max(2000 - same) > 1980, "{covariance:?}: {same}");
                score
            });
        assert!(spherical < diagonal && diagonal + 100.0 < full.min(rotation).min(semitied));
    }
}

#[test]
fn an_offset_of_a_million_changes_no_decision() {
    let table = |offset: f64| {
        (0..300).map(|t| format!("{}\n", offset + f64::from(t / 30 % 2) + 0.3 * f64::from(t).sin())).collect::<String>()
    };
    let [near, far] = [0.0, 1e6].map(|offset| {
        let data = read(&table(offset));
        let fit = fit(&data, Design::new(2));
        (fit.log_likelihood, fit.model.viterbi(&data).unwrap().states)
    });
    assert!((near.0 - far.0).abs() < 1e-3 && near.1 == far.1);
}

#[test]
fn words_make_a_discrete_model_and_a_left_to_right_one_keeps_their_order() {
    let rows = (0..20)
        .flat_map(|id| ["one", "two", "three"].map(|word| format!("{id},{word}\n").repeat(1 + (id + word.len()) % 4)));
    let data = read(&rows.fold("sequence,word\n".to_owned(), |table, rows| table + &rows));
    let fit = fit(&data, Design { topology: Topology::LeftToRight(1), ..Design::new(3) });
    assert_eq!(fit.model.describe(), "3 states, 3 symbols (word)");
    let new = read_for(&fit.model, "word\none\none\ntwo\nthree\n").unwrap();
    assert_eq!(fit.model.viterbi(&new).unwrap().states, [0, 0, 1, 2]);
}

#[test]
fn training_from_a_model_keeps_its_names_and_runs_the_iterations_asked_for() {
    let (data, _) = model(WEATHER).sample(1, 200, 2).unwrap();
    let training = FitOptions { max_iterations: 7, tolerance: 0.0, ..FitOptions::default() };
    let (start, mut passes) = (Start::From(model(WEATHER).into()), 0);
    let fit = Model::fit(&data, &start, &Recipe { training, ..Recipe::default() }, &mut || passes += 1).unwrap();
    assert_eq!((fit.iterations(), passes, fit.model.state_names()), (7, 8, model(WEATHER).state_names()));
}

#[test]
fn degenerate_tables_give_a_usable_model_or_a_reason() {
    for covariance in [Covariance::Diagonal, Covariance::Full, Covariance::Rotation, Covariance::Semitied] {
        for table in ["1.5,2\n", "1.5,2\n1.5,2\n1.5,2\n", "1.5,3\n2,4\n3,6\n,8\n"] {
            let fit = fit(&read(table), Design { covariance, mixtures: 2, ..Design::new(3) });
            assert!(model(&fit.model.to_json()).log_likelihoods(&read(table)).unwrap()[0].is_finite());
            assert!(!fit.notes.is_empty() || !fit.starved.is_empty(), "{covariance:?} {table}");
        }
    }
    let refusal = |table, design| {
        Model::fit(&read(table), &Start::New(design), &Recipe::default(), &mut || ()).unwrap_err().to_string()
    };
    insta::assert_snapshot!(
        [
            refusal("x,y\n1,\n2,\n", Design::new(2)),
            refusal("x\n1\n1e200\n", Design::new(2)),
            refusal("x\n1\n", Design::new(5000)),
            refusal("x\n1\n", Design { mixtures: 1 << 30, ..Design::new(2) }),
            refusal("a\nb\na\n", Design { mixtures: 2, ..Design::new(2) }),
        ]
        .join("\n")
    );
}

fn refit(start: Model, data: &Dataset, training: FitOptions) -> Fit<Model> {
    Model::fit(data, &Start::From(start.into()), &Recipe { training, ..Recipe::default() }, &mut || ()).unwrap()
}

#[test]
fn a_likelihood_that_a_pseudo_count_lowers_has_not_converged() {
    let data = model(WEATHER).sample(1, 200, 1).unwrap().0;
    let start = refit(model(WEATHER), &data, FitOptions::default()).model;
    let history = refit(start, &data, FitOptions { pseudo_count: 5.0, ..FitOptions::default() }).history;
    let [.., before, last] = history[..] else { panic!("{history:?}") };
    assert!(history[1] < history[0] - 0.1 && (last - before).abs() < 200.0 * 1e-5, "{history:?}");
}

#[test]
fn one_huge_value_does_not_blind_a_given_model_to_the_others() {
    let rows: String = (0..400).map(|t| ["0,0\n", "6,-3\n"][t / 100 % 2]).collect();
    let data = read(&format!("x,y\n{rows}1e12,0\n"));
    let fixed = hmm_core::Fixed { emission: true, ..Default::default() };
    let fit = refit(model(PLANE), &data, FitOptions { fixed, max_iterations: 1, ..FitOptions::default() });
    assert!(fit.occupancy.iter().all(|frames| (frames - 200.0).abs() < 1.5), "{:?}", fit.occupancy);
}
