//! A decoding graph that knows which model it is for, and its folder.

use crate::{Error, Result};
use io_formats::Input;
use io_formats::fst::Fst;
use io_formats::kaldi::Object;
use io_formats::symbols::SymbolTable;
use senone_model::{Envelope, FileError, Model};
use speech_graph::{DecodingGraph, LatticeWords};
use std::path::{Path, PathBuf};

const ENVELOPE: Envelope = Envelope { magic: *b"\x89SEGRPH\n", version: 2 };

/// A [`DecodingGraph`], which it dereferences to, for one model's HMMs and lexicon.
#[derive(Clone, Debug)]
pub struct Graph {
    inner: DecodingGraph,
    digests: Digests,
    source: PathBuf,
    notes: Vec<String>,
}

impl std::ops::Deref for Graph {
    type Target = DecodingGraph;

    fn deref(&self) -> &DecodingGraph {
        &self.inner
    }
}

/// Stand for all that a graph takes from a model: its HMMs, and its lexicon.
type Digests = [u64; 2];

fn digests(model: &Model) -> Digests {
    [model.hmm_digest(), model.lexicon_digest()]
}

/// The content of a saved graph of either version.
fn open(bytes: &[u8]) -> Result<(Digests, DecodingGraph), FileError> {
    match ENVELOPE.open(bytes) {
        Err(FileError::Obsolete { version }) => {
            let (digests, graph, words, missing) = Envelope { version, ..ENVELOPE }.open(bytes)?;
            Ok((digests, DecodingGraph::without_tied_states(graph, words, missing)))
        }
        current => current,
    }
}

impl Graph {
    /// The name of the file that [`save`](Self::save) writes.
    pub const FILE: &str = "graph.senone";

    fn new(made: Result<DecodingGraph, speech_graph::Error>, model: &Model, source: &Path) -> Result<Self> {
        let inner = made.map_err(|error| Error::input(source, error))?;
        Ok(Self { inner, digests: digests(model), source: source.into(), notes: Vec::new() })
    }

    /// The graph of a language model in memory, with the words of the model's lexicon.
    pub fn from_arpa(model: &Model, arpa: &io_formats::arpa::Arpa) -> Result<Self> {
        let made = DecodingGraph::new(&model.transition_model, &model.lexicon, arpa, model.scales);
        Self::new(made, model, "the language model".as_ref())
    }

    /// Builds the graph of an ARPA language model, plain or gzipped, with the words of the model's lexicon.
    pub fn build(model: &Model, arpa: &Path) -> Result<Self> {
        let file = io_formats::arpa::read(arpa)?;
        let notes = file.undecodable.iter().map(|lost| lost.note(arpa.display())).collect();
        let made = DecodingGraph::new(&model.transition_model, &model.lexicon, &file.model, model.scales);
        Ok(Self { notes, ..Self::new(made, model, arpa)? })
    }

    /// What [`build`](Self::build) left out of its file, a sentence each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Whether `path` is a file that starts as a saved graph does.
    pub fn is_file(path: &Path) -> bool {
        path.is_file() && Input::from(path).read().is_ok_and(|bytes| bytes.starts_with(&ENVELOPE.magic))
    }

    /// Writes the graph into a folder, which is created if need be.
    pub fn save(&self, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder).map_err(|error| Error::input(folder, error))?;
        let bytes = ENVELOPE.seal(&(self.digests, &self.inner));
        Ok(io_formats::write_atomic(folder.join(Self::FILE), |out| out.write_all(&bytes))?)
    }

    /// Reads a folder that [`save`](Self::save) wrote, or one with Kaldi's `HCLG.fst` and `words.txt`. The path
    /// of the graph's own file will do too. Fails if the graph is not for `model`.
    pub fn load(model: &Model, path: &Path) -> Result<Self> {
        let file = if path.metadata().map_err(|error| Error::input(path, error))?.is_dir() {
            let found = [Self::FILE, "HCLG.fst"].map(|name| path.join(name)).into_iter().find(|file| file.exists());
            found.ok_or_else(|| Error::input(path, format!("has neither {} nor Kaldi's HCLG.fst", Self::FILE)))?
        } else {
            path.into()
        };
        if file.extension().is_some_and(|extension| extension == "fst") {
            let symbols = SymbolTable::read(file.with_file_name("words.txt"))?;
            return Self::new(
                DecodingGraph::from_kaldi(&Fst::read(&file)?, &symbols, &model.transition_model),
                model,
                &file,
            );
        }
        let bytes = Input::from(file.as_path()).read()?;
        if !bytes.starts_with(&ENVELOPE.magic) {
            return Err(Error::input(&file, "is not a saved graph; a language model has to be built into one first"));
        }
        let (digests, inner) = open(&bytes).map_err(|problem| Error::input(&file, problem))?;
        let graph = Self { inner, digests, source: file, notes: Vec::new() };
        graph.check(model)?;
        if !graph.fits(&model.transition_model) {
            return Err(Error::input(
                &graph.source,
                "has states or words that it does not list; build the graph again",
            ));
        }
        Ok(graph)
    }

    /// The graph with `penalty`, in its own nats, taken off a path's score for each word.
    pub(super) fn with_word_penalty(mut self, penalty: f32) -> Self {
        if penalty != 0.0 {
            self.inner.penalise_words(penalty);
        }
        self
    }

    /// The ids of its words in lattices. Fails for a graph that was saved in version 1.
    pub(super) fn words_of_lattices(&self) -> Result<LatticeWords> {
        let fault = "was saved by an earlier release, without the transitions that lattices need; build it again";
        self.lattice_words().ok_or_else(|| Error::input(&self.source, fault))
    }

    pub(super) fn check(&self, model: &Model) -> Result<()> {
        let [transition_model, lexicon] = digests(model);
        let other =
            if self.digests[0] != transition_model || self.graph().num_pdfs() > model.transition_model.num_pdfs() {
                "model"
            } else if self.digests[1] != lexicon {
                "lexicon"
            } else {
                return Ok(());
            };
        Err(Error::input(
            &self.source,
            format!("was built for another {other}; use that one, or build the graph again"),
        ))
    }
}
