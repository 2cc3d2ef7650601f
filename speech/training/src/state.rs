//! What one round hands to the next, and so what a checkpoint holds.

use crate::data::Data;
use crate::report::RoundReport;
use crate::segment::{Omission, Segment};
use frontend::{Cmvn, Expansion};
use primitives::Matrix;
use senone_model::{Frames, FrontEnd, Parts};
use serde::{Deserialize, Serialize};

/// What is the same in every process.
#[derive(Serialize, Deserialize)]
pub(crate) struct Shared {
    pub model: Parts,
    /// The rounds that are done.
    pub rounds: Vec<RoundReport>,
    pub notes: Vec<String>,
}

/// What concerns this process's own utterances.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Local {
    pub speakers: Vec<Speaker>,
    /// In the order of their utterances, and of time.
    pub segments: Vec<Segment>,
    /// The frames that are in no segment.
    pub omissions: Vec<Omission>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Speaker {
    pub name: String,
    pub cmvn: Cmvn,
    pub fmllr: Option<Matrix<f32>>,
}

impl Shared {
    /// Tells the user something, once.
    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

impl Local {
    /// Whole utterances, and speakers without transforms.
    pub fn new(data: &Data<'_>, front: &FrontEnd) -> Self {
        let cmvns = data.features.cmvn_by_speaker(data.corpus, front);
        let speaker = |(name, cmvn): (&String, Cmvn)| Speaker { name: name.clone(), cmvn, fmllr: None };
        let speakers = data.corpus.speakers.iter().zip(cmvns).map(speaker).collect();
        Self { speakers, segments: data.whole_utterances(), omissions: Vec::new() }
    }

    /// A segment's frames: normalised for its speaker, expanded, and times `matrix`.
    pub fn frames<'a>(
        &'a self,
        data: &'a Data<'_>,
        segment: &Segment,
        expansion: Expansion,
        matrix: Option<&'a Matrix<f32>>,
    ) -> Frames<'a> {
        let cmvn = &self.speakers[segment.speaker].cmvn;
        let utterance = Frames::new(data.statics(segment.utterance), cmvn, expansion, matrix.map(Matrix::view));
        utterance.slice(segment.frames.clone())
    }
}
