//! What a default fit promises: a good optimum, no collapse, an order of states, and a start that rules nothing out.

use crate::*;
use hmm_tables::hmm_core::rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use hmm_tables::{Covariance, Topology, UpdateOptions};

fn column(values: impl IntoIterator<Item = f64>) -> Dataset {
    read(&values.into_iter().fold("x\n".to_owned(), |table, value| format!("{table}{value}\n")))
}

/// Roughly Gaussian, with variance 1.
fn noise(seed: u64) -> impl FnMut() -> f64 {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    move || (0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0
}

fn deviations(fit: &Fit<Model>) -> Vec<f64> {
    fit.model.hmm().parameters().covariances.unwrap().iter().map(|variance| variance.sqrt()).collect()
}

#[test]
fn varied_starts_find_states_that_clusters_of_values_miss() {
    // Two states share a mean and differ in spread, while k-means would rather halve the wide, far one.
    let truth = model(
        r#"{"start": [0.4, 0.3, 0.3], "transitions": [[0.96, 0.02, 0.02], [0.02, 0.96, 0.02], [0.02, 0.02, 0.96]],
        "states": [{"mean": 0, "variance": 0.04}, {"mean": 0.1, "variance": 1}, {"mean": 60, "variance": 100}]}"#,
    );
    for seed in 0..4 {
        let data = truth.sample(1, 600, seed).unwrap().0;
        let real = truth.log_likelihoods(&data).unwrap()[0];
        assert!(default_fit(&data, Design { restarts: 1, ..Design::new(3) }).log_likelihood < real - 20.0);
        assert!(default_fit(&data, Design::new(3)).log_likelihood > real);
    }
}

#[test]
fn the_order_of_the_sequences_changes_no_bit() {
    for truth in [model(PLANE), model(WEATHER), model(ANIMAL)] {
        let table = text(Table::Frames(None), &truth, &truth.sample(5, 40, 3).unwrap().0);
        let (header, rows) = table.split_once('\n').unwrap();
        let rows: Vec<&str> = rows.lines().collect();
        let [first, second] = [[0, 1, 2, 3, 4], [3, 0, 4, 2, 1]].map(|order| {
            let rows = order.map(|sequence| rows[sequence * 40..][..40].join("\n")).join("\n");
            default_fit(&read_for(&truth, &format!("{header}\n{rows}\n")).unwrap(), Design::new(3)).model
        });
        assert_eq!(first, second);
    }
}

#[test]
fn a_state_cannot_shrink_onto_a_value_that_was_rounded_more_than_the_rest() {
    let mut noise = noise(1);
    let mut draw = |t: usize| {
        let value = if t.is_multiple_of(3) { 2.0 + 0.3 * noise() } else { 4.2 + 0.5 * noise() };
        if t % 4 == 1 { value.round() } else { (value * 60.0).round() / 60.0 }
    };
    let data = column((0..400).map(&mut draw));
    let fit = default_fit(&data, Design::new(4));
    let means = fit.model.hmm().parameters().means.unwrap();
    let is_spike = |(mean, deviation): (&f64, f64)| (mean - 4.0).abs() < 0.05 && deviation < 0.05;
    assert!(!means.iter().zip(deviations(&fit)).any(is_spike), "{}", fit.model.summary(None));

    let gaussians = UpdateOptions { resolution_floor: false, ..UpdateOptions::default() };
    let spike = model(
        r#"{"start": [0.5, 0.5], "transitions": [[0.5, 0.5], [0.5, 0.5]], "states": [{"mean": 4, "variance": 1e-6}, {"mean": 3, "variance": 1}]}"#,
    );
    let bare =
        Model::fit(&data, &Start::From(spike.into()), &Recipe { gaussians, ..Recipe::default() }, &mut || ()).unwrap();
    let sound = default_fit(&data, Design::new(2));
    assert!(bare.has_collapsed() && bare.log_likelihood > sound.log_likelihood, "{}", bare.summary());
    assert!(bare.sound_log_likelihood() < sound.sound_log_likelihood(), "{}", bare.collapse);
    assert!(bare.notes.iter().any(|note| note.contains("shrunk")), "{:?}", bare.notes);
}

#[test]
fn a_state_that_really_is_one_value_is_found_and_is_as_narrow_as_the_steps_allow() {
    for off in [0.0, 50.0] {
        let mut noise = noise(2);
        let mut draw = |t: usize| [off, 3.0 + 0.5 * noise(), 100.0 + 5.0 * noise()][t / 30 % 3];
        let fit = default_fit(&column((0..900).map(|t| (draw(t) * 10.0).round() / 10.0)), Design::new(3));
        let mut found = deviations(&fit);
        found.sort_by(f64::total_cmp);
        assert_close(&[found[0] * 12f64.sqrt() / 0.1, found[1] / 0.5, found[2] / 5.0], &[1.0; 3], 0.15);
    }
}

#[test]
fn a_start_learnt_from_one_sequence_does_not_decide_the_next() {
    let mut noise = noise(3);
    let data = column((0..70).map(|year| if year < 28 { 1100.0 } else { 850.0 } + 125.0 * noise()).collect::<Vec<_>>());
    let fit = default_fit(&data, Design::new(2));
    let again = Model::fit(&data, &Start::From(fit.model.clone().into()), &Recipe::default(), &mut || ()).unwrap();
    for model in [&fit.model, &again.model] {
        assert_eq!(model.viterbi(&column([700.0])).unwrap().states, [0]);
        assert_eq!(model.viterbi(&data).unwrap().states[0], 1);
    }
    assert!(fit.history.windows(2).all(|pair| pair[1] > pair[0] - 1e-4), "{:?}", fit.history);
}

#[test]
fn states_are_in_order_of_level_and_the_report_follows_them() {
    let mut noise = noise(4);
    let rows = (0..360).map(|t| format!("{},{}\n", [9.0, 9.0, 9.0, -5.0, -5.0, 2.0][t / 10 % 6] + noise(), noise()));
    let data = read(&rows.collect::<String>());
    for covariance in [Covariance::Diagonal, Covariance::Tied, Covariance::Rotation, Covariance::Semitied] {
        let fit = default_fit(&data, Design { covariance, classes: 2, restarts: 4, ..Design::new(3) });
        assert_close(&fit.occupancy, &[120.0, 60.0, 180.0], 0.02);
        assert_close(&fit.model.log_likelihoods(&data).unwrap(), &[fit.log_likelihood], 1e-5);
    }
}

#[test]
fn bic_finds_the_number_of_states() {
    let data = model(PLANE).sample(2, 200, 5).unwrap().0;
    let design = Design { covariance: Covariance::Full, ..Design::new(1) };
    let selection = Model::select(&data, &design, 1..=4, &Recipe::default(), &mut || ()).unwrap();
    assert_eq!(selection.best, 1, "{}", selection.summary());
}

#[test]
fn a_plain_mixture_reaches_the_optimum_of_gmm_and_ignores_its_neighbours() {
    let mut noise = noise(5);
    let values: Vec<f64> = (0..500).map(|t| if t < 150 { 0.0 } else { 3.0 } + noise()).collect();
    let fit = default_fit(&column(values.clone()), Design { topology: Topology::Mixture, ..Design::new(2) });
    let options = hmm_tables::gmm::FitOptions { tolerance: 1e-7, ..Default::default() };
    let plain = hmm_tables::gmm::Mixture::fit(&values, 2, &options).unwrap();
    assert_close(&[fit.log_likelihood, fit.bic()], &[plain.log_likelihood, plain.model.bic(&values).unwrap()], 1e-4);
    let loaded = model(&fit.model.to_json());
    assert_eq!(loaded, fit.model);
    assert_eq!(loaded.viterbi(&column([4.0, 4.1, 0.5, 4.0])).unwrap().states, [1, 1, 0, 1]);
}
