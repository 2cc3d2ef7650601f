//! Words to state graphs.
//!
//! A [`Lexicon`] turns text into words and words into phones of a [`PhoneSet`]. [`TransitionModel`] joins a
//! [`Topology`] and a tying tree, and so gives each phone in context its states, pdfs and transitions.
//! [`TranscriptGraph`] expands one transcript into a graph for `hmm_core::sparse` to search, and reads the
//! path back as an [`Alignment`]. [`DecodingGraph`] does the like for a language model.
//! Nothing here knows of Gaussians or audio, and nothing needs a file:
//!
//! ```
//! use speech_graph::{Arpa, DecodingGraph, Lexicon, NGrams, PhoneSet, Scales, Topology, TransitionModel};
//!
//! let phones = PhoneSet::for_bases(["eh", "n", "ow", "s", "y"])?;
//! let lexicon = Lexicon::from_pronunciations([("yes", "y eh s"), ("no", "n ow")], &phones)?;
//! let topology = Topology::standard(&phones);
//! let transition_model = TransitionModel::monophone(phones, topology)?;
//!
//! let unigrams = NGrams { words: vec![0, 1, 2], log10_probs: vec![-0.5; 3], log10_backoffs: vec![0.0; 3] };
//! let language_model = Arpa { words: vec!["yes".into(), "no".into(), "maybe".into()], orders: vec![unigrams] };
//! let graph = DecodingGraph::new(&transition_model, &lexicon, &language_model, Scales::default())?;
//! assert_eq!(graph.vocabulary(), ["yes", "no"]);
//! assert_eq!(graph.missing(), ["maybe"]);
//! # Ok::<(), speech_graph::Error>(())
//! ```

mod alignment;
mod decoding;
mod error;
mod lexicon;
mod memo;
mod phone_lattice;
mod phones;
mod topology;
mod transcript_graph;
mod transition_model;

pub use alignment::{Alignment, PhoneSpan, Role};
pub use decoding::{DecodingGraph, LatticeWords};
pub use error::Error;
pub use lexicon::{Form, Lexicon, Pauses, Pronunciation, PronunciationStats, UNKNOWN_WORD, Word, WordColumns};
pub use phone_lattice::Departures;
pub use phones::{PhoneSet, Position};
pub use topology::{PhoneHmm, State, Topology, tree_roots};
pub use transcript_graph::{GraphCompiler, TranscriptGraph};
pub use transition_model::{Scales, TiedState, TransitionId, TransitionModel};

pub use hmm_core::sparse::{Graph, Path};
pub use io_formats::arpa::{Arpa, NGrams};
pub use io_formats::fst::Fst;
pub use io_formats::lexicon::{AsEntry, Entry};
pub use io_formats::symbols::SymbolTable;
pub use primitives::{PdfId, PhoneId, WordId};
pub use senone_text::{Aside, Readings, Said, Token, Units};
pub use tree_tying::{Root, Tree};
