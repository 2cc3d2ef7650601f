//! The sample of the corpus that a round works on: its features, and the state of each frame.

use crate::Result;
use crate::plan::{Labels, Round};
use crate::segments::Segment;
use crate::{Data, Local, Method, flat_start};
use frontend::Expansion;
use primitives::PdfId;
use rayon::prelude::*;
use senone_corpus::store::Stack;
use senone_inference::parallel::sum_runs;
use senone_inference::search::{Posterior, StateAligner, widening};
use senone_model::Densities;
use senone_model::Frames;
use senone_model::Parts;
use speech_graph::{Alignment, Scales, TransitionModel};

/// One segment's labels. They are empty if it could not be aligned.
#[derive(Default)]
pub(crate) struct Label {
    pub alignment: Alignment,
    /// Posteriors, which take the alignment's place in estimating mixtures and transitions.
    pub shares: Option<Vec<Posterior>>,
}

/// Consecutive frames that one pdf has some weight in.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Run {
    pub first: u32,
    pub len: u32,
    pub weight: f32,
}

impl Label {
    /// Calls `visit` with each pdf's runs, whose frames count from the start of the segment.
    pub fn runs(&self, transition_model: &TransitionModel, mut visit: impl FnMut(PdfId, Run)) {
        let pdf = |transition| transition_model.source(transition).pdf;
        let Some(shares) = &self.shares else {
            let mut first = 0;
            for run in self.alignment.transitions.chunk_by(|&a, &b| a == b || pdf(a) == pdf(b)) {
                visit(pdf(run[0]), Run { first, len: run.len() as u32, weight: 1.0 });
                first += run.len() as u32;
            }
            return;
        };
        let mut weights = Vec::<(PdfId, f32)>::new();
        for shares in shares.chunk_by(|a, b| a.frame == b.frame) {
            for share in shares {
                match weights.iter_mut().find(|(other, _)| *other == pdf(share.transition)) {
                    Some((_, weight)) => *weight += share.probability,
                    None => weights.push((pdf(share.transition), share.probability)),
                }
            }
            weights.drain(..).for_each(|(pdf, weight)| visit(pdf, Run { first: shares[0].frame, len: 1, weight }));
        }
    }
}

pub(crate) struct Sample {
    pub segments: Vec<Segment>,
    /// By segment, the frames that the model scores.
    pub rows: Stack,
    /// By segment.
    pub labels: Vec<Label>,
}

/// Runs `task` on a segment's frames as `model` wants them, with the speaker's transform if `local` is given.
pub(crate) fn with_frames<R>(
    data: &Data<'_>,
    model: &Parts,
    local: Option<&Local>,
    segment: &Segment,
    task: impl FnOnce(Frames<'_>) -> R,
) -> R {
    let speaker = local.and_then(|local| local.speakers[data.speaker(segment)].as_ref());
    let matrix = model.front.matrix(speaker);
    task(data.frames(segment, model.front.expansion, matrix.as_deref()).slice(segment.frames.clone()))
}

/// The features of `segments`, in the room of `old` if that is large enough.
pub(crate) fn project(
    data: &Data<'_>,
    model: &Parts,
    local: Option<&Local>,
    segments: &[Segment],
    old: Option<Stack>,
) -> Result<Stack> {
    let mut rows =
        Stack::new(&data.workspace, model.front.dim(), segments.iter().map(|segment| segment.frames.len()), old)?;
    let work = rows.each_mut().into_par_iter().zip(segments).with_max_len(8);
    work.for_each(|(rows, segment)| with_frames(data, model, local, segment, |frames| frames.write_rows(rows)));
    Ok(rows)
}

/// Posteriors below this are dropped. They would double the frames to fit and change nothing.
const LEAST_SHARE: f32 = 0.03;

/// Labels each segment, or says why it cannot be. `given` alignments, by utterance, take the place of a search.
pub(crate) fn label(
    data: &Data<'_>,
    model: &Parts,
    round: &Round,
    given: Option<&[Option<Vec<i32>>]>,
    segments: &[Segment],
    rows: &Stack,
) -> Vec<Result<Label, String>> {
    let soft = round.soft || data.options.method == Method::BaumWelch;
    // At a search's usual scale posteriors are spread over too many frames, and at scale 1 they are nearly hard.
    let sharpness = if soft { 3.0 } else { 1.0 };
    let Scales { acoustic, self_loop, transition } = model.scales;
    let scales = Scales { acoustic: acoustic * sharpness, self_loop: self_loop * sharpness, transition };
    let aligner = StateAligner::new(model, scales);
    let densities = Densities::diagonal(&model.mixtures);
    let one = |index: usize, segment: &Segment| {
        let words = &data.words[segment.utterance][segment.words.clone()];
        let hard = |alignment| Label { alignment, shares: None };
        if let Some(given) = given {
            let ids = given[segment.utterance].as_ref().ok_or("there is no alignment for it")?;
            let alignment =
                Alignment::from_kaldi(ids, &model.transition_model).filter(|_| ids.len() == segment.frames.len());
            return Ok(hard(alignment.ok_or("its alignment does not fit the model or its features")?));
        }
        let Labels::Search(width) = round.labels else {
            let statics = data.frames(segment, Expansion::None, None).slice(segment.frames.clone()).statics();
            return Ok(hard(flat_start::labels(model, words, statics.view())));
        };
        let beams = widening(width * sharpness);
        let words = &model.lexicon.words(words);
        let found = aligner.with_frames(model, densities, Frames::ready(rows.get(index)), |scored| {
            if !soft {
                return scored.align(words, &beams).map(hard);
            }
            let (alignment, mut shares) = scored.align_softly(words, &beams)?;
            shares.retain(|share| share.probability >= LEAST_SHARE);
            shares.shrink_to_fit();
            Ok(Label { alignment, shares: Some(shares) })
        });
        found.map_err(|failure| failure.to_string())
    };
    let counted = |(index, segment): (usize, &Segment)| {
        let label = one(index, segment);
        data.job.progress.advance(segment.frames.len() as u64);
        label
    };
    segments.par_iter().enumerate().with_max_len(2).map(counted).collect()
}

impl Sample {
    /// How often each transition is taken, over all processes.
    pub fn transition_counts(&self, data: &Data<'_>, transition_model: &TransitionModel) -> Vec<f64> {
        let count = |labels: &[Label]| {
            let mut counts = vec![0.0; transition_model.log_probs().len()];
            for label in labels {
                match &label.shares {
                    Some(shares) => {
                        shares.iter().for_each(|share| counts[share.transition.index()] += f64::from(share.probability))
                    }
                    None => label.alignment.transitions.iter().for_each(|id| counts[id.index()] += 1.0),
                }
            }
            counts
        };
        let add =
            |sums: &mut Vec<f64>, more: &Vec<f64>| sums.iter_mut().zip(more).for_each(|(sum, count)| *sum += count);
        let mut counts = sum_runs(&self.labels, self.labels.len().div_ceil(16), &count, &add);
        data.job.cluster.sum(&mut counts);
        counts
    }

    /// The segments in consecutive *parts*, each small enough for its features to stay in memory while they are gathered.
    pub fn parts(&self) -> Vec<std::ops::Range<usize>> {
        const PART_FRAMES: usize = 2 << 20;
        let indices: Vec<_> = (0..self.segments.len()).collect();
        let parts =
            indices.chunk_by(|&a, &b| self.rows.first_row(a) / PART_FRAMES == self.rows.first_row(b) / PART_FRAMES);
        parts.map(|part| part[0]..part[part.len() - 1] + 1).collect()
    }
}
