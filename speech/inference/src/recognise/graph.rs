//! A decoding graph that knows which model it is for, and its folder.

use super::vocabulary::{Phrases, Vocabulary};
use crate::search::contrast;
use crate::{Error, Result, TranscriptWord};
use hmm_core::sparse::GraphBuilder;
use io_formats::Input;
use io_formats::arpa::Arpa;
use io_formats::fst::Fst;
use io_formats::kaldi::Object;
use io_formats::symbols::SymbolTable;
use rayon::prelude::*;
use senone_model::{Envelope, FileError, Model, Parts, Pruning};
use speech_graph::{DecodingGraph, LatticeWords};
use std::path::{Path, PathBuf};

const ENVELOPE: Envelope = Envelope { magic: *b"\x89SEGRPH\n", version: 2 };

/// Among phrases the search is at least this wide. Only a whole phrase counts, so one that starts badly must not be lost.
const PHRASE_PRUNING: Pruning = Pruning { beam: 30.0, max_active: 3_000 };

/// How to recognise phrases.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PhraseOptions {
    /// Whether to take the likeliest phrase however badly it fits. By default, speech that is none of them has no words.
    pub forced_choice: bool,
}

/// A [`DecodingGraph`], which it dereferences to, for one model's HMMs and lexicon.
#[derive(Clone, Debug)]
pub struct Graph {
    inner: DecodingGraph,
    vocabulary: Vocabulary,
    /// The one that it was built or loaded for.
    model: Model,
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
fn open(bytes: &[u8]) -> Result<(Digests, DecodingGraph, Vocabulary), FileError> {
    match ENVELOPE.open(bytes) {
        Err(FileError::Obsolete { version }) => {
            let (digests, graph, words, missing) = Envelope { version, ..ENVELOPE }.open(bytes)?;
            let graph = GraphBuilder::build(graph).map_err(|_| FileError::Damaged { bytes: bytes.len() })?;
            Ok((digests, DecodingGraph::without_tied_states(graph, words, missing), Vocabulary::default()))
        }
        current => current,
    }
}

impl Graph {
    /// The name of the file that [`save`](Self::save) writes.
    pub const FILE: &str = "graph.senone";

    fn new(made: Result<DecodingGraph, speech_graph::Error>, model: &Model, source: &Path) -> Result<Self> {
        let inner = made.map_err(|error| Error::input(source, error))?;
        Ok(Self {
            inner,
            vocabulary: Vocabulary::default(),
            model: model.clone(),
            source: source.into(),
            notes: Vec::new(),
        })
    }

    fn of_ngrams(model: &Model, arpa: &Arpa, source: &Path) -> Result<Self> {
        let lexicon = &model.lexicon;
        let listed: Vec<_> = arpa.words.par_iter().map(|word| lexicon.find(word).map(|id| lexicon.word(id))).collect();
        let lacking = arpa.words.iter().zip(&listed).filter(|(_, entry)| entry.is_none());
        let vocabulary = Vocabulary::of_words(model, &lacking.map(|(word, _)| word.as_str()).collect::<Vec<_>>());
        let entries: Vec<_> =
            arpa.words.iter().zip(listed).map(|(word, entry)| entry.or_else(|| vocabulary.entry(word))).collect();
        let made = DecodingGraph::of_ngrams(&model.transition_model, lexicon.pauses(), &entries, arpa, model.scales);
        Ok(Self { vocabulary, ..Self::new(made, model, source)? })
    }

    /// The graph of a language model in memory. Words that the model's lexicon lacks are [guessed](Self::guessed).
    pub fn from_arpa(model: &Model, arpa: &Arpa) -> Result<Self> {
        Self::of_ngrams(model, arpa, "the language model".as_ref())
    }

    /// The same for an ARPA file, plain or gzipped.
    pub fn build(model: &Model, arpa: &Path) -> Result<Self> {
        let file = io_formats::arpa::read(arpa)?;
        let notes = file.undecodable.iter().map(|lost| lost.note(arpa.display())).collect();
        Ok(Self { notes, ..Self::of_ngrams(model, &file.model, arpa)? })
    }

    /// `lines` are phrases with their numbers.
    fn of_lines(model: &Model, lines: &[(usize, &str)], options: PhraseOptions, source: &Path) -> Result<Self> {
        let Phrases { vocabulary, spellings, phrases, notes } =
            Phrases::read(model, lines).map_err(|problem| Error::input(source, problem))?;
        let words: Vec<_> = spellings.iter().filter_map(|spelling| vocabulary.entry(spelling)).collect();
        let pauses = model.lexicon.pauses();
        let contrast = (!options.forced_choice).then(|| contrast(model.settings().lenience));
        let made = DecodingGraph::of_phrases(&model.transition_model, pauses, &words, &phrases, contrast, model.scales);
        let notes = notes.iter().map(|note| format!("{}, {note}", source.display())).collect();
        Ok(Self { vocabulary, notes, ..Self::new(made, model, source)? })
    }

    /// The graph in which an utterance is one of some `phrases`, as typed. The words of a result are what stands between that
    /// phrase's spaces, so its [text](super::Recognised::text) is the phrase. Fails if a word has no pronunciation and no guess.
    pub fn from_phrases(model: &Model, phrases: &[impl AsRef<str>], options: PhraseOptions) -> Result<Self> {
        let lines: Vec<_> = (1..).zip(phrases.iter().map(AsRef::as_ref)).collect();
        Self::of_lines(model, &lines, options, "the list of phrases".as_ref())
    }

    /// The same for a text file with a phrase on each line.
    pub fn read_phrases(model: &Model, path: &Path, options: PhraseOptions) -> Result<Self> {
        let bytes = Input::from(path).read()?;
        let text = io_formats::text::decode(&bytes).map_err(|error| error.in_file(path.display()))?;
        Self::of_lines(model, &io_formats::text::lines(&text).collect::<Vec<_>>(), options, path)
    }

    /// Whether it was made from a list of phrases.
    pub fn is_of_phrases(&self) -> bool {
        self.vocabulary.is_of_phrases
    }

    /// Its words that the lexicon lacks, and whose pronunciations were guessed from their spelling.
    pub fn guessed(&self) -> &[String] {
        &self.vocabulary.guessed
    }

    /// What was left out of the file that it was built from, a sentence each.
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
        let bytes = ENVELOPE.seal(&(digests(&self.model), &self.inner, &self.vocabulary));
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
        let (digests, inner, vocabulary) = open(&bytes).map_err(|problem| Error::input(&file, problem))?;
        let graph = Self { inner, vocabulary, model: model.clone(), source: file, notes: Vec::new() };
        graph.check_digests(digests, model)?;
        if !graph.fits(&model.transition_model) {
            return Err(Error::input(
                &graph.source,
                "has states or words that it does not list; build the graph again",
            ));
        }
        Ok(graph)
    }

    /// A word of the graph, with the pronunciations that it has there.
    pub(super) fn word<'a>(&'a self, model: &'a Model, text: &'a str) -> TranscriptWord<'a> {
        self.vocabulary.word(&model.lexicon, text)
    }

    /// How hard to prune, for a model that prunes a language model's graph as `usual`.
    pub(super) fn pruning(&self, usual: Pruning) -> Pruning {
        if !self.is_of_phrases() {
            return usual;
        }
        Pruning {
            beam: usual.beam.max(PHRASE_PRUNING.beam),
            max_active: usual.max_active.max(PHRASE_PRUNING.max_active),
        }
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

    /// Fails unless it suits `model`. The digest of a large lexicon takes longer than a short recording, so none is taken for
    /// the very model that the graph was made for.
    pub(super) fn check(&self, model: &Model) -> Result<()> {
        if std::ptr::eq::<Parts>(&*self.model, &**model) {
            return Ok(());
        }
        self.check_digests(digests(&self.model), model)
    }

    /// The same, for a graph that was made for a model with the digests `own`.
    fn check_digests(&self, own: Digests, model: &Model) -> Result<()> {
        let [transition_model, lexicon] = digests(model);
        let other = if own[0] != transition_model || self.graph().num_pdfs() > model.transition_model.num_pdfs() {
            "model"
        } else if own[1] != lexicon {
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
