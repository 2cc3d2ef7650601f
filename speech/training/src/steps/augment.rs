//! Brings the [copies](crate::copies) of the corpus into training.

use crate::data::Data;
use crate::state::Local;
use senone_model::FrontEnd;
use std::collections::BTreeMap;

/// Adds the copies of all segments after them. Each voice under each condition is a new speaker.
pub(crate) fn add_copies(data: &Data<'_>, front: &FrontEnd, local: &mut Local) {
    let originals = local.segments.len();
    for number in 0..data.options.augment {
        let mut by_speaker = BTreeMap::<_, Vec<_>>::new();
        for (index, original) in local.segments[..originals].iter().enumerate() {
            let speaker = (original.speaker, data.copies.sittings[original.utterance]);
            by_speaker.entry(speaker).or_default().extend(data.copies.segment(number, index, original));
        }
        for ((speaker, _), mut segments) in by_speaker {
            local.add_speaker(data, front, local.speakers[speaker].name.clone(), &mut segments);
            local.segments.append(&mut segments);
        }
    }
}
