//! Aligning a whole corpus, and writing the results.

pub use senone_corpus::BoundaryErrors;
pub use senone_corpus::results::{Aligned, AlignedEntry as Entry, AlignmentReport as Report, Format, Output};
pub use senone_inference::align::Options;
pub use senone_inference::{AlignedPhone, AlignedUtterance, AlignedWord, Flag, FlagKind, Hop, Status, TextSpan};

use crate::speakers::by_speaker;
use crate::{Aligner, Corpus, Job, Model, Result, Speech};
use senone_corpus::FeatureStore;

/// Aligns a corpus. An utterance that cannot be aligned does not stop the others.
pub fn align<'a>(corpus: &'a Corpus, model: &Model, options: &Options, job: &Job<'_>) -> Result<Aligned<'a>> {
    align_with(corpus, &Aligner::new(model).with_options(options.clone())?, job)
}

/// The same, with an aligner that is already built.
pub fn align_with<'a>(corpus: &'a Corpus, aligner: &Aligner, job: &Job<'_>) -> Result<Aligned<'a>> {
    let model = aligner.model();
    let texts: Vec<_> = corpus.utterances.iter().map(|utterance| utterance.text.as_str()).collect();
    let (features, transcripts) = rayon::join(
        || FeatureStore::compute(corpus, &model.front, model.settings().channel, &job.workspace(), job.progress),
        || aligner.transcripts(&texts),
    );
    let features = features?;
    job.progress.begin("aligning", features.num_frames() as u64);
    let utterances = by_speaker(corpus, &features, |indices, speech: Vec<Speech<'_>>| {
        let words = indices.iter().map(|&index| transcripts.each[index].as_slice());
        aligner.align_speaker(&speech.into_iter().zip(words).collect::<Vec<_>>(), None, job.progress)
    })?;
    Ok(Aligned {
        corpus,
        utterances,
        durations: features.durations().into(),
        unknown_words: transcripts.unknown,
        mixed_speakers: features.mixed_speakers(corpus),
    })
}
