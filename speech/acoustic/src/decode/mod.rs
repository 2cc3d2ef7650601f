//! Recognising a whole corpus, and writing the results.

mod graph_files;

pub use graph_files::{check_graph_output, graph_inputs};
pub use senone_corpus::results::{
    Decoded, DecodedEntry as Entry, DecodingReport as Report, check_decoding_output as check_output,
};
pub use senone_inference::recognise::{Ending, Graph, Options, Recognised};

use crate::align::Aligned;
use crate::speakers::by_speaker;
use crate::{Corpus, Job, Recogniser, Result};
use senone_corpus::FeatureStore;

/// Recognises a corpus. An utterance that cannot be recognised does not stop the others.
pub fn decode<'a>(corpus: &'a Corpus, recogniser: &Recogniser, job: &Job<'_>) -> Result<Decoded<'a>> {
    let model = recogniser.model();
    let features =
        FeatureStore::compute(corpus, &model.front, model.settings().channel, &job.workspace(), job.progress)?;
    job.progress.begin("recognising", features.num_frames() as u64 * recogniser.units_per_frame());
    let found = by_speaker(corpus, &features, |_, speech| recogniser.recognise_speaker(&speech, None, job.progress))?;
    let endings = found.iter().map(|result| result.as_ref().map_or(Ending::default(), |it| it.ending)).collect();
    let utterances = found.into_iter().map(|result| result.map(|it| it.aligned)).collect();
    let aligned = Aligned {
        corpus,
        utterances,
        durations: features.durations().into(),
        unknown_words: Vec::new(),
        mixed_speakers: features.mixed_speakers(corpus),
    };
    Ok(Decoded { aligned, endings, missing_words: recogniser.graph().missing().to_vec() })
}
