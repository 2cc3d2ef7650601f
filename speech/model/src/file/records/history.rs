//! How the model was trained.

use crate::history;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct TrainingRecord {
    release: String,
    hours: f64,
    utterances: usize,
    speakers: usize,
    log_likelihood: f64,
    options: Vec<(String, String)>,
}

impl TrainingRecord {
    pub fn new(record: &history::TrainingRecord) -> Self {
        let history::TrainingRecord { release, hours, utterances, speakers, log_likelihood, options } = record.clone();
        Self { release, hours, utterances, speakers, log_likelihood, options: options.into_iter().collect() }
    }

    pub fn build(self) -> history::TrainingRecord {
        let Self { release, hours, utterances, speakers, log_likelihood, options } = self;
        let options = options.into_iter().collect();
        history::TrainingRecord { release, hours, utterances, speakers, log_likelihood, options }
    }
}
