//! The subset of the corpus that a round works on: its segments, their features and their labels.

use crate::copies;
use crate::data::Data;
use crate::error::Result;
use crate::labels::Labels;
use crate::segment::{Omission, Segment};
use crate::state::Local;
use primitives::MatrixView;
use rayon::prelude::*;
use senone_corpus::store::Stack;
use senone_inference::parallel::sum_runs;
use senone_model::{Expansion, FrontEnd, Parts};
use speech_graph::{TransitionId, TransitionModel};
use std::ops::Range;

/// Sums over segments are cut into about this many tasks. The number is fixed, so that the sums round alike with any
/// number of threads.
pub(crate) const SUMMING_TASKS: usize = 16;
/// Frames are gathered by pdf from this many at a time, about 320 MB, which then stay in memory.
const CHUNK_FRAMES: usize = 2 << 20;

/// Which features a subset holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Space {
    /// Those that the model's mixtures score: after each speaker's transform, where there is one.
    Adapted,
    /// Before the speakers' transforms.
    Unadapted,
}

#[derive(Default)]
pub(crate) struct Subset {
    pub segments: Vec<Segment>,
    /// By segment.
    pub labels: Vec<Labels>,
    /// The segments that could not be labelled, and their frames.
    pub num_failed: usize,
    pub failures: Vec<Omission>,
    /// By segment. The buffer is reused from round to round, to spare its page faults.
    features: Option<Stack>,
    /// `None` if the features are out of date.
    space: Option<Space>,
}

impl Subset {
    /// Makes it a subset of `segments`, without labels.
    pub fn select(&mut self, segments: Vec<Segment>) {
        if segments != self.segments {
            self.segments = segments;
            self.outdate_features();
        }
        self.labels.clear();
        self.num_failed = 0;
        self.failures.clear();
    }

    /// To call when a transform has changed.
    pub fn outdate_features(&mut self) {
        self.space = None;
    }

    /// Computes the features, unless they are up to date.
    pub fn compute_features(&mut self, data: &Data<'_>, front: &FrontEnd, local: &Local, space: Space) -> Result<()> {
        if self.space != Some(space) {
            let lengths = self.segments.iter().map(|segment| segment.num_frames());
            let mut features = Stack::new(&data.workspace, front.dim(), lengths, self.features.take())?;
            features.each_mut().into_par_iter().zip(&self.segments).with_max_len(8).for_each(|(rows, segment)| {
                if !data.cancellation.is_requested() {
                    let fmllr = local.speakers[segment.speaker].fmllr.as_ref().filter(|_| space == Space::Adapted);
                    let matrix = front.matrix(fmllr);
                    local.write_rows(data, segment, front.expansion, matrix.as_deref(), rows);
                }
            });
            self.features = Some(features);
            self.space = Some(space);
        }
        data.cancellation.check()
    }

    /// The features, by segment.
    pub fn features(&self) -> &Stack {
        self.features.as_ref().filter(|_| self.space.is_some()).expect("a step computes the features that it reads")
    }

    /// The features of one segment.
    pub fn rows(&self, index: usize) -> MatrixView<'_, f32> {
        self.features().get(index)
    }

    /// Its segments that are not copies. They come first.
    pub fn originals(&self) -> &[Segment] {
        &self.segments[..self.segments.partition_point(|segment| segment.copy_of.is_none())]
    }

    pub fn num_frames(&self) -> usize {
        self.segments.iter().map(|segment| segment.num_frames()).sum()
    }

    /// Gives each segment but the copies the labels that `label` finds for its index, or notes why there are none.
    pub fn label(
        &mut self,
        data: &Data<'_>,
        label: impl Fn(&Self, usize) -> Result<Labels, String> + Sync,
    ) -> Result<()> {
        let label_one = |(index, segment): (usize, &Segment)| {
            if data.cancellation.is_requested() {
                return Ok(Labels::default());
            }
            let labels = label(self, index);
            data.job.progress.advance(segment.num_frames() as u64);
            labels
        };
        let results: Vec<_> = self.originals().par_iter().enumerate().with_max_len(2).map(label_one).collect();
        for (segment, result) in self.segments.iter().zip(results) {
            if let Err(reason) = &result {
                self.num_failed += 1;
                self.failures.extend(Omission::of(segment, reason));
            }
            self.labels.push(result.unwrap_or_default());
        }
        data.cancellation.check()
    }

    /// Gives each copy the labels of its original. A subset that has copies has all segments, so their indices hold.
    pub fn label_copies(&mut self, data: &Data<'_>, model: &Parts, local: &Local) {
        if self.labels.len() == self.segments.len() {
            return;
        }
        self.labels.par_iter_mut().zip(&self.segments).filter(|(labels, _)| !labels.is_empty()).for_each(
            |(labels, segment)| {
                let statics = local.expanded(data, segment, Expansion::None);
                *labels = copies::with_refined_pauses(std::mem::take(labels), statics.view(), model);
            },
        );
        let label = |segment: &Segment| {
            let original = &self.labels[segment.copy_of?.segment];
            Some(copies::labels(original, segment.num_frames(), &model.transition_model))
        };
        let labels: Vec<_> = self.segments.par_iter().filter_map(label).collect();
        self.labels.extend(labels);
    }

    /// The originals that have labels.
    pub fn labelled(&self) -> impl Iterator<Item = (&Segment, &Labels)> {
        self.originals().iter().zip(&self.labels).filter(|(_, labels)| !labels.is_empty())
    }

    /// How often each transition is taken, over all processes.
    pub fn transition_counts(&self, data: &Data<'_>, transition_model: &TransitionModel) -> Vec<f64> {
        let count = |some: &[Labels]| {
            let mut counts = vec![0.0; transition_model.log_probs().len()];
            for labels in some {
                labels.count_transitions(&mut counts);
            }
            counts
        };
        let merge = |sums: &mut Vec<f64>, more: &Vec<f64>| {
            for (sum, count) in sums.iter_mut().zip(more) {
                *sum += count;
            }
        };
        let mut counts = sum_runs(&self.labels, self.labels.len().div_ceil(SUMMING_TASKS), &count, &merge);
        data.job.cluster.sum(&mut counts);
        counts
    }

    /// The frames of each pdf, over all processes.
    pub fn occupancies(&self, data: &Data<'_>, transition_model: &TransitionModel) -> Vec<f64> {
        let mut occupancies = vec![0.0; transition_model.num_pdfs()];
        // Transitions count from 1.
        for (id, count) in self.transition_counts(data, transition_model).into_iter().enumerate().skip(1) {
            occupancies[transition_model.source(TransitionId(id as u32)).pdf.index()] += count;
        }
        occupancies
    }

    /// The indices of the segments, in chunks of about [`CHUNK_FRAMES`].
    pub fn chunks(&self) -> Vec<Range<usize>> {
        let chunk_of = |index: usize| self.features().first_row(index) / CHUNK_FRAMES;
        let indices: Vec<_> = (0..self.segments.len()).collect();
        indices.chunk_by(|&a, &b| chunk_of(a) == chunk_of(b)).map(|chunk| chunk[0]..chunk[0] + chunk.len()).collect()
    }
}
