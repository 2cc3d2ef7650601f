//! What one round hands to the next, and so what a checkpoint holds.

use crate::data::{Data, HAS_FEATURES};
use crate::report::RoundReport;
use crate::segment::{Omission, Segment};
use crate::siblings::Siblings;
use frontend::{Cmvn, Expansion};
use gmm::DiagGmm;
use primitives::{Matrix, Moments};
use senone_model::{Densities, Frames, FrontEnd, Parts};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// What is the same in every process.
#[derive(Serialize, Deserialize)]
pub(crate) struct Shared {
    pub model: Parts,
    pub siblings: Siblings,
    /// The rounds that are done.
    pub rounds: Vec<RoundReport>,
    pub notes: Vec<String>,
}

/// What concerns this process's own utterances.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Local {
    /// Those of the corpus, and then the voices that were told apart in its long recordings.
    pub speakers: Vec<Speaker>,
    /// In the order of their utterances, and of time. Any copies come after all the originals.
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

impl Speaker {
    /// The diagonal mixtures that expect this speaker's features as they are now.
    pub fn mixtures<'a>(&self, model: &'a Parts) -> &'a [DiagGmm] {
        if self.fmllr.is_some() { &model.mixtures } else { model.first_pass_mixtures() }
    }

    /// The best densities that do.
    pub fn densities<'a>(&self, model: &'a Parts) -> Densities<'a> {
        match &model.unadapted {
            Some(first_pass) if self.fmllr.is_none() => Densities::diagonal(first_pass),
            _ => Densities::last_pass(model),
        }
    }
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
        let (segments, omissions) = data.whole_utterances();
        Self { speakers, segments, omissions }
    }

    /// The frames of each of a segment's parts, with their place in it: normalised for its speaker, expanded, and
    /// times `matrix`.
    pub fn frames<'a>(
        &'a self,
        data: &'a Data<'_>,
        segment: &'a Segment,
        expansion: Expansion,
        matrix: Option<&'a Matrix<f32>>,
    ) -> impl Iterator<Item = (Frames<'a>, Range<usize>)> {
        let cmvn = &self.speakers[segment.speaker].cmvn;
        let utterance = Frames::new(data.statics(segment), cmvn, expansion, matrix.map(Matrix::view));
        segment.placed_parts().map(move |(part, place)| (utterance.slice(part), place))
    }

    /// Fills `rows`, which has room for exactly those frames.
    pub fn write_rows(
        &self,
        data: &Data<'_>,
        segment: &Segment,
        expansion: Expansion,
        matrix: Option<&Matrix<f32>>,
        rows: &mut [f32],
    ) {
        for (frames, place) in self.frames(data, segment, expansion, matrix) {
            frames.write_rows(&mut rows[place.start * frames.dim()..place.end * frames.dim()]);
        }
    }

    /// A row for each frame of a segment: normalised for its speaker, and expanded.
    pub fn expanded(&self, data: &Data<'_>, segment: &Segment, expansion: Expansion) -> Matrix<f32> {
        let dim = expansion.output_dim(data.statics(segment).cols());
        let mut rows = Matrix::zeros(segment.num_frames(), dim);
        self.write_rows(data, segment, expansion, None, rows.as_mut_slice());
        rows
    }

    /// Makes `segments` those of a new speaker, who is normalised by them alone.
    pub fn add_speaker<'s>(
        &mut self,
        data: &Data<'_>,
        front: &FrontEnd,
        name: String,
        segments: impl IntoIterator<Item = &'s mut Segment>,
    ) {
        let mut moments = Moments::diagonal(front.static_dim);
        for segment in segments {
            segment.speaker = self.speakers.len();
            let speech = data.features_of(segment).get(segment.utterance).expect(HAS_FEATURES);
            for part in &segment.parts {
                moments.merge(&speech.moments(part.clone(), &speech.activity().non_speech));
            }
        }
        self.speakers.push(Speaker { name, cmvn: front.cmvn(&moments), fmllr: None });
    }
}
