//! Opening a corpus and a model together, so that the corpus gives what the model takes.

use crate::corpus::ReadOptions;
use crate::interop::{self, OpenOptions, Origin};
use crate::{Corpus, Error, Model, Result};
use std::path::Path;

/// A corpus and the model to use on it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Opened {
    /// Its [inputs](Corpus::inputs) include the model's files, so that no result replaces them.
    pub corpus: Corpus,
    /// Of any kind.
    pub model: Model,
    /// What [`open_model`] has to say.
    pub notes: Vec<String>,
}

/// As [`Corpus::read`], but fails if ready-made features are preferred and the corpus has none.
pub fn read_corpus(path: &Path, options: &ReadOptions) -> Result<Corpus> {
    let corpus = Corpus::read(path, options)?;
    if options.prefer_features && corpus.has_audio() {
        return Err(Error::NoFeatures { corpus: path.into() });
    }
    Ok(corpus)
}

/// As [`interop::open`], but with no `path` it takes the [built-in model](crate::english), and has a note that says so.
/// A lexicon then adds to that model's words.
pub fn open_model(path: Option<&Path>, options: &OpenOptions) -> Result<(Model, Vec<String>)> {
    if let Some(path) = path {
        return Ok(interop::open(path, options)?);
    }
    if options.lang.is_some() || options.mfcc_config.is_some() {
        return Err(Error::NoKaldiModel);
    }
    let model = crate::english::model();
    let (model, notes) = match &options.lexicon {
        Some(lexicon) => model.with_added_lexicon(lexicon)?,
        None => (model, Vec::new()),
    };
    Ok((model, [vec!["using the built-in English model".into()], notes].concat()))
}

/// Opens both at once. A model that takes no audio gets the corpus's `feats.scp`.
pub fn open(
    corpus_path: &Path,
    reading: &ReadOptions,
    model_path: Option<&Path>,
    opening: &OpenOptions,
) -> Result<Opened> {
    let opening = OpenOptions { ready_features: reading.prefer_features, ..opening.clone() };
    let (corpus, opened) = rayon::join(|| read_corpus(corpus_path, reading), || open_model(model_path, &opening));
    let (model, notes) = opened?;
    let mut corpus = if model.front.mfcc.is_some() || reading.prefer_features {
        corpus?
    } else {
        Corpus::read(corpus_path, &ReadOptions { prefer_features: true, ..reading.clone() })?
    };
    if let Some(model_path) = model_path.filter(|_| model.front.mfcc.is_none() && corpus.has_audio()) {
        let model = model_path.into();
        return Err(match Origin::of(model_path) {
            Some(Origin::Kaldi) => Error::NoMfccConf { model },
            _ => Error::TakesNoAudio { model },
        });
    }
    corpus.add_inputs(&opening.inputs(model_path));
    Ok(Opened { corpus, model, notes })
}
