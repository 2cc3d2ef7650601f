//! Recognising a whole corpus, and writing the results.

mod output;

pub use output::{Entry, Report, check_output};
pub use senone_inference::recognise::{Ending, Graph, Options, Recognised};

use crate::align::Aligned;
use crate::speakers::by_speaker;
use crate::{Corpus, Job, Recogniser, Result};
use senone_corpus::FeatureStore;

/// What was recognised in a corpus.
#[derive(Debug)]
pub struct Decoded<'a> {
    /// The words of each utterance, with their times.
    pub aligned: Aligned<'a>,
    /// For each utterance.
    pub endings: Vec<Ending>,
    /// Words of the language model that the lexicon lacks, and that cannot be recognised.
    pub missing_words: Vec<String>,
}

/// Recognises a corpus. An utterance that cannot be recognised does not stop the others.
pub fn decode<'a>(corpus: &'a Corpus, recogniser: &Recogniser, job: &Job<'_>) -> Result<Decoded<'a>> {
    let features = FeatureStore::compute(corpus, &recogniser.model().front, &job.workspace(), job.progress)?;
    job.progress.begin("recognising", features.num_frames() as u64 * recogniser.units_per_frame());
    let found = by_speaker(corpus, &features, |_, speech| recogniser.recognise_speaker(&speech, None, job.progress))?;
    let endings = found.iter().map(|result| result.as_ref().map_or(Ending::default(), |it| it.ending)).collect();
    let utterances = found.into_iter().map(|result| result.map(|it| it.aligned)).collect();
    let aligned = Aligned { corpus, utterances, durations: features.durations().into(), unknown_words: Vec::new() };
    Ok(Decoded { aligned, endings, missing_words: recogniser.graph().missing().to_vec() })
}
