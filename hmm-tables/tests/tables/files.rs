//! Model files written by hand, and what is written about data.

use crate::*;

#[test]
fn a_model_written_by_hand_gives_the_answers_worked_by_hand() {
    let weather = model(WEATHER);
    let data = read_for(&weather, "walk\nshop\nclean\n").unwrap();
    assert!((weather.log_likelihoods(&data).unwrap()[0].exp() - 0.033612).abs() < 1e-7);
    let best = weather.viterbi(&data).unwrap();
    assert!((best.log_probabilities[0].exp() - 0.01344).abs() < 1e-7);
    let expected = "sequence,frame,state\n0,0,'=sunny\n0,1,rainy\n0,2,rainy\n";
    assert_eq!(text(Table::States(&best.states), &weather, &data), expected);
}

#[test]
fn a_mixture_needs_only_means_and_variances_and_a_missing_cell_is_marginalised() {
    let mixture = r#"[{"mixture": [{"mean": [0, 5], "variance": 1}, {"mean": [2, 9], "variance": [4, 7]}]}]"#;
    let mixture = model(&format!(r#"{{"start": [1], "transitions": [[1]], "states": {mixture}}}"#));
    let density = |x: f64, mean: f64, sigma: f64| {
        (-0.5 * ((x - mean) / sigma).powi(2)).exp() / sigma / std::f64::consts::TAU.sqrt()
    };
    let found = mixture.log_likelihoods(&read_for(&mixture, "a,b\n1,\n").unwrap()).unwrap()[0];
    assert!((found - (0.5 * density(1.0, 0.0, 1.0) + 0.5 * density(1.0, 2.0, 2.0)).ln()).abs() < 1e-5);
}

#[test]
fn model_files_are_laid_out_for_reading() {
    insta::assert_snapshot!(model(WEATHER).to_json() + &model(PLANE).to_json());
    let awkward = WEATHER.replace("walk", "[").replace("shop", "],").replace("rainy", "{[");
    assert_eq!(model(&model(&awkward).to_json()), model(&awkward));
}

#[test]
fn mistakes_in_a_model_file_are_named() {
    let mistakes = [
        (WEATHER, "\"transitions\"", "\"transition\""),
        (WEATHER, "[0.7, 0.3]", "[0.7, 0.2]"),
        (WEATHER, "[0.7, 0.3]", "[1]"),
        (WEATHER, "[0.6, 0.4]", "[0.6, 0.4,]"),
        (WEATHER, "\"shop\", ", ""),
        (WEATHER, "\"shop\"", "\"walk\""),
        (WEATHER, "=sunny", "rainy"),
        (WEATHER, "\"name\": \"rainy\"", "\"mean\": 1"),
        (WEATHER, "\"start\"", "\"format\": \"senone-hmm 2\", \"start\""),
        (PLANE, "[[2, -0.5], [-0.5, 0.5]]", "[[2, 5], [5, 1]]"),
        (PLANE, "\"mean\": [6, -3], ", ""),
        (PLANE, "[6, -3]", "[6]"),
        (PLANE, "[\"x\", \"y\"]", "[\"x\"]"),
        (PLANE, "\"start\"", "\"covariance\": \"tied\", \"start\""),
        (PLANE, "\"start\"", "\"covariance\": \"diagonal\", \"start\""),
    ];
    let errors = mistakes.map(|(json, from, to)| Model::from_json(&json.replace(from, to)).unwrap_err().to_string());
    insta::assert_snapshot!(errors.join("\n"));
}

#[test]
fn samples_are_read_back_from_every_format() {
    let (folder, numbered) =
        (tempfile::tempdir().unwrap(), WEATHER.replace(r#""walk", "shop", "clean", "=swim""#, "7, 8, 10, -1"));
    for (json, name) in [(PLANE, "a.csv"), (PLANE, "b.TSV"), (PLANE, "c.npy"), (WEATHER, "d.csv"), (&numbered, "e.npy")]
    {
        let (model, path) = (model(json), folder.path().join(name));
        let (drawn, _) = model.sample(3, 20, 1).unwrap();
        Table::Frames(None).write(&model, &drawn, Some(&path)).unwrap();
        let read = Dataset::read(&path, &model.read_options(ReadOptions::default())).unwrap();
        assert_eq!(Table::Frames(None).to_json(&read), Table::Frames(None).to_json(&drawn), "{name}");
    }
}
