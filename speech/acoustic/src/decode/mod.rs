//! Recognising a whole corpus, and writing the results.

mod graph_files;

pub use graph_files::{check_graph_output, graph_inputs};
pub use senone_corpus::results::{
    Decoded, DecodedEntry as Entry, DecodingReport as Report, Lattices, check_decoding_output as check_output,
};
pub use senone_inference::recognise::{
    Alternative, Ending, Graph, Lattice, Options, PhraseOptions, Recognised, SymbolTable,
};

use crate::align::Aligned;
use crate::speakers::by_speaker;
use crate::{Corpus, Job, Recogniser, Result};
use senone_corpus::FeatureStore;

/// Takes one `part` out of each result. An utterance that has none gets the default.
fn take_each<T: Default, E>(found: &mut [Result<Recognised, E>], part: fn(&mut Recognised) -> &mut T) -> Vec<T> {
    found.iter_mut().map(|result| result.as_mut().map(part).map(std::mem::take).unwrap_or_default()).collect()
}

/// Recognises a corpus. An utterance that cannot be recognised does not stop the others.
pub fn decode<'a>(corpus: &'a Corpus, recogniser: &Recogniser, job: &Job<'_>) -> Result<Decoded<'a>> {
    let model = recogniser.model();
    let features =
        FeatureStore::compute(corpus, &model.front, model.settings().channel, &job.workspace(), job.progress)?;
    job.progress.begin("recognising", features.num_frames() as u64 * recogniser.units_per_frame());
    let mut found =
        by_speaker(corpus, &features, |_, speech| recogniser.recognise_speaker(&speech, None, job.progress))?;
    let endings = found.iter().map(|result| result.as_ref().map_or(Ending::default(), |it| it.ending)).collect();
    let alternatives = (recogniser.nbest() > 0).then(|| take_each(&mut found, |it| &mut it.alternatives));
    let lattices = recogniser
        .lattice_words()
        .map(|words| Lattices { each: take_each(&mut found, |it| &mut it.lattice), words: words.clone() });
    let utterances = found.into_iter().map(|result| result.map(|it| it.aligned)).collect();
    let aligned = Aligned {
        corpus,
        utterances,
        durations: features.durations().into(),
        unknown_words: Vec::new(),
        mixed_speakers: features.mixed_speakers(corpus),
    };
    let graph = recogniser.graph();
    Ok(Decoded {
        aligned,
        endings,
        missing_words: graph.missing().to_vec(),
        guessed_words: graph.guessed().to_vec(),
        alternatives,
        lattices,
    })
}
