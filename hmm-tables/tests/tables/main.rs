//! Tables to models and back, through the public API.

mod delimited;
mod dialects;
mod emissions;
mod files;
mod fitting;
mod in_memory;
mod reading;
mod results;
mod starts;

use hmm_tables::{Dataset, Design, Fit, Model, ReadOptions, Recipe, Result, Start, Table};

const WEATHER: &str = r#"{
  "start": [0.6, 0.4], "transitions": [[0.7, 0.3], [0.4, 0.6]], "symbols": ["walk", "shop", "clean", "=swim"],
  "states": [{"name": "rainy", "probabilities": [0.1, 0.4, 0.5, 0]}, {"name": "=sunny", "probabilities": [0.6, 0.3, 0.1, 0]}]
}"#;

const PLANE: &str = r#"{
  "columns": ["x", "y"], "start": [0.5, 0.5], "transitions": [[0.9, 0.1], [0.2, 0.8]],
  "states": [{"mean": [0, 0], "covariance": [[1, 0.8], [0.8, 1]]}, {"mean": [6, -3], "covariance": [[2, -0.5], [-0.5, 0.5]]}]
}"#;

/// An animal that rests or travels, with a column of every kind.
const ANIMAL: &str = r#"{
  "columns": ["step", "turn", "calls", "seen", "cover", "heat"], "start": [0.6, 0.4], "transitions": [[0.9, 0.1], [0.2, 0.8]],
  "states": [
    {"name": "rest", "distributions": [
      {"kind": "gamma", "shape": 0.8, "scale": 0.5, "zero": 0.2}, {"kind": "von-mises", "mean": 3, "concentration": 0.7},
      {"kind": "poisson", "rate": 0.5}, {"kind": "bernoulli", "probability": 0.1},
      {"kind": "discrete", "symbols": ["wood", "field"], "probabilities": [0.9, 0.1]}, {"kind": "gaussian", "mean": 37, "variance": 0.25}]},
    {"name": "travel", "distributions": [
      {"kind": "gamma", "shape": 4, "scale": 1.5, "zero": 0.02}, {"kind": "von-mises", "mean": -0.2, "concentration": 6},
      {"kind": "poisson", "rate": 4}, {"kind": "bernoulli", "probability": 0.6},
      {"kind": "discrete", "probabilities": [0.3, 0.7]}, {"kind": "gaussian", "mean": 38, "variance": 1}]}]
}"#;

fn read(table: &str) -> Dataset {
    Dataset::from_bytes("data.csv", table.as_bytes(), &ReadOptions::default()).unwrap()
}

fn default_fit(data: &Dataset, design: Design) -> Fit<Model> {
    Model::fit(data, &Start::New(design), &Recipe::default(), &mut || ()).unwrap()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1.0);
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_close), "{found:?} is not {expected:?}");
}

fn model(json: &str) -> Model {
    Model::from_json(json).unwrap()
}

fn read_for(model: &Model, text: &str) -> Result<Dataset> {
    Dataset::from_bytes("data.csv", text.as_bytes(), &model.read_options(ReadOptions::default()))
}

fn text(table: Table, model: &Model, data: &Dataset) -> String {
    let mut out = Vec::new();
    table.write_text(model, data, b',', &mut out).unwrap();
    String::from_utf8(out).unwrap()
}
