//! `senone hmm`, as a person runs it.

use serde_json::Value;
use std::path::Path;
use std::process::{Command, Output};

const MODEL: &str = r#"{"columns": ["level"], "start": [0.5, 0.5], "transitions": [[0.9, 0.1], [0.1, 0.9]],
    "states": [{"name": "low", "mean": 0, "variance": 1}, {"name": "high", "mean": 20, "variance": 1}]}"#;

fn run(folder: &Path, words: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_senone")).current_dir(folder).arg("hmm").args(words.split(' ')).output().unwrap()
}

#[track_caller]
fn stdout(folder: &Path, words: &str) -> String {
    let output = run(folder, words);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("true.json"), MODEL).unwrap();
    stdout(folder.path(), "sample --model true.json --length 400 --sequences 3 --with-states -o data.csv");
    folder
}

#[test]
fn a_sample_is_decoded_scored_and_learnt_back() {
    let folder = folder();
    let (path, json) = (folder.path(), |words| serde_json::from_str::<Value>(&stdout(folder.path(), words)).unwrap());
    let last_cells =
        |table: String| table.lines().map(|row| row.rsplit(',').next().unwrap().to_owned()).collect::<Vec<_>>();
    let truth = last_cells(std::fs::read_to_string(path.join("data.csv")).unwrap());
    assert_eq!(last_cells(stdout(path, "decode data.csv --model true.json")), truth);
    assert_eq!(last_cells(stdout(path, "decode data.csv --model true.json --method posterior")), truth);
    let high = last_cells(stdout(path, "posteriors data.csv --model true.json"));
    assert!(high.iter().zip(&truth).skip(1).all(|(p, state)| (p.parse::<f64>().unwrap() > 0.99) == (state == "high")));

    let fit = json("fit data.csv --columns level --states 2 --iterations 12 --tolerance 0 -o fit.json --json");
    assert_eq!([&fit["iterations"], &fit["sequences"], &fit["frames"]], [12, 3, 1200]);
    let score = |words| json(words)["log_likelihood"].as_f64().unwrap();
    let (fitted, real) =
        (score("score data.csv --model fit.json --json"), score("score data.csv --model true.json --json"));
    assert!((fitted - fit["log_likelihood"].as_f64().unwrap()).abs() < 0.01 && (0.0..15.0).contains(&(fitted - real)));

    stdout(path, "fit data.csv --columns level --states 2 --iterations 12 --tolerance 0 -o one.json --threads 1");
    assert_eq!(std::fs::read(path.join("one.json")).unwrap(), std::fs::read(path.join("fit.json")).unwrap());
}

#[test]
fn mistakes_have_their_exit_codes_and_replace_nothing() {
    let folder = folder();
    let data = std::fs::read(folder.path().join("data.csv")).unwrap();
    for (words, code, message) in [
        ("fit data.csv --states 2 -o new.json", 1, "data.csv, line 2: column 3 (\"state\")"),
        ("fit data.csv --states 2 -o absent/new.json", 1, "no such folder"),
        ("fit data.csv --states 2 --classes 2 -o new.json", 2, "--covariance semitied"),
        ("fit data.csv --states 2 --init true.json -o new.json", 2, "--init"),
        ("decode data.csv --model true.json -o ./data.csv", 2, "would replace an input"),
        ("fit data.csv --states 2 -o new.json", 1, "choose the columns to use (see --columns)"),
        ("fit data.csv --columns level --states 2 -o new.xlsx", 2, "a model is JSON"),
        ("decode data.csv --model true.json -o new.png", 2, ".png cannot be written"),
        ("score data.csv --model data.csv", 1, "data.csv: not a valid model"),
    ] {
        let output = run(folder.path(), words);
        assert_eq!(output.status.code(), Some(code), "{words}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(message), "{output:?}");
    }
    assert_eq!(std::fs::read(folder.path().join("data.csv")).unwrap(), data);
    assert!(["new.json", "new.xlsx", "new.png"].iter().all(|name| !folder.path().join(name).exists()));
}

#[test]
fn the_summary_says_what_was_left_out() {
    let folder = tempfile::tempdir().unwrap();
    let rows: String =
        (0..30).map(|row| format!("{row},{},{}\n", 1871 + row, row * 7 % 5 + row / 5 % 2 * 50)).collect();
    std::fs::write(folder.path().join("flow.csv"), format!(",year,flow\n{rows}Total,,810\n")).unwrap();
    let summary = stdout(folder.path(), "fit flow.csv --states 2 -o model.json");
    let read = "flow.csv: 30 frames; left out: what follows line 31, column 1, column 2 (\"year\")\n";
    assert!(summary.starts_with(read) && summary.contains("1 column (flow)"), "{summary}");

    let states = stdout(folder.path(), "decode flow.csv --model model.json");
    let states: Vec<&str> = states.lines().skip(1).map(|row| row.rsplit(',').next().unwrap()).collect();
    assert!((0..30).all(|row| (states[row] == states[0]) == (row % 10 < 5)), "{states:?}");
}

#[test]
fn states_are_chosen_shown_filtered_and_drawn() {
    let folder = folder();
    let path = folder.path();
    let fit = stdout(path, "fit data.csv --emission level=gaussian,state=bernoulli --states 1..3 -o fit.json");
    assert!(fit.lines().any(|line| line.starts_with("2 ") && line.ends_with("best")), "{fit}");
    let info = stdout(path, "info fit.json");
    assert!(
        ["state = high", "dwell time", "stationary share", "from 1"].iter().all(|label| info.contains(label)),
        "{info}"
    );
    let general = Command::new(env!("CARGO_BIN_EXE_senone")).arg("info").arg(path.join("fit.json")).output().unwrap();
    assert_eq!(String::from_utf8(general.stdout).unwrap(), info);

    let filtered = stdout(path, "filter data.csv --model true.json --with-input");
    assert!(
        filtered.starts_with("sequence,level,state,hmm_state,p_low,p_high,log_likelihood,next_level,next_level_sd\n")
    );
    assert!(filtered.lines().skip(1).all(|row| row.contains(",low,low,") || row.contains(",high,high,")));
    assert_eq!(stdout(path, "filter data.csv --model fit.json --forecast 5").lines().count(), 1 + 3 * 5);
    stdout(path, "posteriors data.csv --model fit.json -o states.svg");
    assert!(std::fs::read_to_string(path.join("states.svg")).unwrap().starts_with("<svg"));
}
