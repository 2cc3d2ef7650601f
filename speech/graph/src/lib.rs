//! Words to state graphs.
//!
//! A [`Lexicon`] turns text into words and words into phones of a [`PhoneSet`]. [`TransitionModel`] joins a
//! [`Topology`] and a tying tree, and so gives each phone in context its states, pdfs and transitions.
//! [`TranscriptGraph`] expands one transcript into a graph for `hmm_core::sparse` to search, and reads the
//! path back as an [`Alignment`]. [`DecodingGraph`] does the like for a language model.
//! Nothing here knows of Gaussians or audio.

mod alignment;
mod decoding;
mod error;
pub mod g2p;
mod lexicon;
mod phone_lattice;
mod phones;
mod topology;
mod transcript_graph;
mod transition_model;

pub use alignment::{Alignment, PhoneSpan, Role, Stretch};
pub use decoding::DecodingGraph;
pub use error::Error;
pub use lexicon::{Lexicon, Pauses, Pronunciation, Token, UNKNOWN_WORD, Units, Usage, Word, fold};
pub use phone_lattice::Mismatch;
pub use phones::{PhoneSet, Position};
pub use topology::{PhoneHmm, State, Topology};
pub use transcript_graph::{GraphCompiler, TranscriptGraph};
pub use transition_model::{Scales, TiedState, TransitionId, TransitionModel};
