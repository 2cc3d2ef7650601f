//! Tables to models and back, through the public API.

mod delimited;
mod dialects;
mod files;
mod fitting;
mod reading;

use hmm_tables::{Dataset, Model, ReadOptions, Result, Table};

const WEATHER: &str = r#"{
  "start": [0.6, 0.4], "transitions": [[0.7, 0.3], [0.4, 0.6]], "symbols": ["walk", "shop", "clean", "=swim"],
  "states": [{"name": "rainy", "probabilities": [0.1, 0.4, 0.5, 0]}, {"name": "=sunny", "probabilities": [0.6, 0.3, 0.1, 0]}]
}"#;

const PLANE: &str = r#"{
  "columns": ["x", "y"], "start": [0.5, 0.5], "transitions": [[0.9, 0.1], [0.2, 0.8]],
  "states": [{"mean": [0, 0], "covariance": [[1, 0.8], [0.8, 1]]}, {"mean": [6, -3], "covariance": [[2, -0.5], [-0.5, 0.5]]}]
}"#;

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
