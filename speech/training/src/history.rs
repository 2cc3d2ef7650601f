//! What a run adds to its model's history.

use crate::options::{Classes, Covariance, Method, Options};
use crate::report::Report;
use crate::start::Start;
use senone_model::{Model, TrainingRecord};

/// The earlier runs of the model that training starts from, and what was asked of this one.
pub(crate) struct History {
    earlier: Vec<TrainingRecord>,
    asked: TrainingRecord,
}

impl History {
    pub fn begin(start: &Start, options: &Options) -> Self {
        let (earlier, start) = match start {
            Start::Flat(_) => (&[][..], "flat"),
            Start::Model { model, alignments: None } => (model.history(), "model"),
            Start::Model { model, alignments: Some(_) } => (model.history(), "alignments"),
        };
        let method = match options.method {
            Method::Viterbi => "viterbi",
            Method::BaumWelch => "baum-welch",
        };
        let (covariance, classes) = match options.covariance {
            Covariance::Diagonal => ("diagonal", None),
            Covariance::Rotation => ("rotation", None),
            Covariance::SemiTied(Classes::ByPhone) => ("semitied", None),
            Covariance::SemiTied(Classes::Clustered(classes)) => ("semitied", Some(classes)),
            Covariance::Full => ("full", None),
        };
        let mut asked = TrainingRecord::default()
            .with_option("start", start)
            .with_option("until", options.until.name())
            .with_option("method", method)
            .with_option("covariance", covariance);
        let copies = Some(options.augment).filter(|&copies| copies > 0);
        for (name, limit) in
            [("leaves", options.leaves), ("gaussians", options.gaussians), ("classes", classes), ("augment", copies)]
        {
            if let Some(limit) = limit {
                asked = asked.with_option(name, limit);
            }
        }
        if options.pitch {
            asked = asked.with_option("pitch", true);
        }
        Self { earlier: earlier.to_vec(), asked }
    }

    pub fn begin_adaptation(model: &Model) -> Self {
        Self { earlier: model.history().to_vec(), asked: TrainingRecord::of_adaptation() }
    }

    pub fn finish(self, report: &Report) -> Vec<TrainingRecord> {
        let Report { hours, utterances, speakers, log_likelihood, .. } = *report;
        let mut records = self.earlier;
        records.push(TrainingRecord { hours, utterances, speakers, log_likelihood, ..self.asked });
        records
    }
}
