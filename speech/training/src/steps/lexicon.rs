//! The probabilities of pronunciations, and of the pauses around them.

use crate::data::Data;
use crate::subset::Subset;
use speech_graph::{Lexicon, PronunciationStats};

pub(crate) fn update(data: &Data<'_>, lexicon: &mut Lexicon, subset: &Subset) {
    let mut stats = PronunciationStats::new(lexicon);
    for (segment, labels) in subset.labelled() {
        stats.add(lexicon, data.words(segment), &labels.alignment);
    }
    data.job.cluster.sum(stats.values_mut());
    stats.apply(lexicon);
}
