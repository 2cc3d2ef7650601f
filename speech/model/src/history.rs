//! What a model was trained on, and how.

use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;

/// The option that tells a run of adaptation from one of training, and its value.
const ADAPTATION: (&str, &str) = ("method", "map");

/// One run of training or of adaptation. It holds no time or path, so that the same input always gives the same file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TrainingRecord {
    /// The release of Senone that ran. Default: this one.
    pub release: String,
    /// The length of the audio that was trained on.
    pub hours: f64,
    /// Its utterances.
    pub utterances: usize,
    /// Their speakers.
    pub speakers: usize,
    /// The mean log-likelihood of a frame in the last pass.
    pub log_likelihood: f64,
    /// What was asked for, and anything else worth knowing, by name.
    pub options: BTreeMap<String, String>,
}

impl Default for TrainingRecord {
    fn default() -> Self {
        Self {
            release: env!("CARGO_PKG_VERSION").into(),
            hours: 0.0,
            utterances: 0,
            speakers: 0,
            log_likelihood: 0.0,
            options: BTreeMap::new(),
        }
    }
}

impl TrainingRecord {
    /// The record of a run that only moved a model's Gaussians toward a corpus.
    pub fn of_adaptation() -> Self {
        Self::default().with_option(ADAPTATION.0, ADAPTATION.1)
    }

    /// The record with one more option.
    pub fn with_option(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.options.insert(name.into(), value.to_string());
        self
    }
}

/// Lines that continue those of a [`Summary`](crate::Summary).
impl fmt::Display for TrainingRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { release, hours, utterances, speakers, log_likelihood, options } = self;
        let plural = |count: &usize| if *count == 1 { "" } else { "s" };
        let length = if *hours < 1.0 { format!("{:.1} min", 60.0 * hours) } else { format!("{hours:.1} h") };
        let is_adaptation = options.get(ADAPTATION.0).is_some_and(|method| method == ADAPTATION.1);
        let done = if is_adaptation { "adapted" } else { "trained" };
        write!(f, "{done}     by Senone {release} on {length} ")?;
        write!(f, "({utterances} utterance{}, {speakers} speaker{}), ", plural(utterances), plural(speakers))?;
        write!(f, "to a log-likelihood of {log_likelihood:.1} a frame")?;
        let options: Vec<_> = options.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        if !options.is_empty() {
            write!(f, "\n            {}", options.join("; "))?;
        }
        Ok(())
    }
}
