//! A decoding graph that knows which model it is for.

use crate::{Error, Model, Result};
use speech_graph::DecodingGraph;
use std::path::{Path, PathBuf};

/// A [`DecodingGraph`], which it dereferences to, for one model's HMMs.
#[derive(Clone, Debug)]
pub struct Graph {
    inner: DecodingGraph,
    digest: u64,
    source: PathBuf,
}

impl std::ops::Deref for Graph {
    type Target = DecodingGraph;

    fn deref(&self) -> &DecodingGraph {
        &self.inner
    }
}

/// Stands for all that a graph takes from a model, but the lexicon.
fn digest(model: &Model) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&postcard::to_stdvec(&(&model.hmms, model.scales)).expect("HMMs are plain data"))
}

impl Graph {
    /// Builds the graph of an ARPA language model, plain or gzipped, with the words of the model's lexicon.
    pub fn build(model: &Model, arpa: &Path) -> Result<Self> {
        let inner = DecodingGraph::new(&model.hmms, &model.lexicon, &io_formats::arpa::read(arpa)?, model.scales);
        let inner = inner.map_err(|error| Error::input(arpa, error.to_string()))?;
        Ok(Self { inner, digest: digest(model), source: arpa.into() })
    }

    /// The graph with `penalty`, in its own nats, taken off a path's score for each word.
    pub fn with_word_penalty(mut self, penalty: f32) -> Result<Self> {
        if !(-100.0..=100.0).contains(&penalty) {
            return Err(Error::Options("the word penalty must be from -100 to 100".into()));
        }
        if penalty != 0.0 {
            self.inner.penalise_words(penalty);
        }
        Ok(self)
    }

    pub(super) fn check(&self, model: &Model) -> Result<()> {
        if self.digest == digest(model) && self.graph().num_pdfs() <= model.hmms.num_pdfs() {
            return Ok(());
        }
        Err(Error::input(
            &self.source,
            "this graph was built for another model; build it again from the language model",
        ))
    }
}
