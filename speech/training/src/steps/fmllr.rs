//! Speaker-adaptive training: an fMLLR transform for each speaker, from the subset's alignments.

use crate::data::Data;
use crate::error::Result;
use crate::state::{Local, Speaker};
use crate::subset::Subset;
use rayon::prelude::*;
use senone_inference::fmllr::{Estimator, LabelledFrames};
use senone_model::{AdaptationStyle, Frames, Parts};

/// Estimates each speaker's transform from about `max_frames`.
pub(crate) fn estimate(
    data: &Data<'_>,
    model: &Parts,
    local: &mut Local,
    subset: &Subset,
    max_frames: usize,
) -> Result<()> {
    let mut by_speaker = vec![Vec::new(); local.speakers.len()];
    for (index, segment) in subset.segments.iter().enumerate() {
        if subset.labels[index].is_empty() {
            continue;
        }
        for (unadapted, place) in local.frames(data, segment, model.front.expansion, model.front.projection.as_ref()) {
            by_speaker[segment.speaker].push(LabelledFrames {
                unadapted,
                adapted: Some(Frames::ready(subset.rows(index).slice_rows(place.clone()))),
                transitions: &subset.labels[index].alignment.transitions[place],
            });
        }
    }
    let estimate_one = |(speech, speaker): (&Vec<LabelledFrames<'_>>, &Speaker)| {
        let estimator = Estimator {
            transition_model: &model.transition_model,
            aligned_with: speaker.mixtures(model),
            target: &model.mixtures,
            max_frames,
            style: AdaptationStyle::Incremental,
            directions: None,
        };
        if speech.is_empty() || data.cancellation.is_requested() { None } else { estimator.try_estimate(speech) }
    };
    let transforms: Vec<_> = by_speaker.par_iter().zip(&local.speakers).with_max_len(1).map(estimate_one).collect();
    for (speaker, transform) in local.speakers.iter_mut().zip(transforms) {
        speaker.fmllr = transform;
    }
    data.cancellation.check()
}

/// The names of those who have labelled frames in the subset but no transform, over all processes.
pub(crate) fn unadapted_speakers(data: &Data<'_>, local: &Local, subset: &Subset) -> Vec<String> {
    let speakers = subset.labelled().map(|(segment, _)| &local.speakers[segment.speaker]);
    let own: Vec<_> = speakers.filter(|speaker| speaker.fmllr.is_none()).map(|speaker| speaker.name.clone()).collect();
    let mut names = data.job.cluster.share(own).concat();
    names.sort();
    names.dedup();
    names
}
