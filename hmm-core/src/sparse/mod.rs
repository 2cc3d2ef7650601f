//! Beam search over large sparse graphs whose states share emission densities.
//!
//! A [`Graph`] has emitting states, each of which consumes one frame when it is entered, and
//! non-emitting ones. A path runs from [`Graph::START`] to [`Graph::END`], and its score is the sum of
//! its arcs' log-weights and its frames' log-likelihoods. Weights may be positive, and arcs may lead
//! anywhere. One [`Search`] finds the best path, and on request a [`Lattice`] of those that are nearly as good.
//! That gives the posterior of every arc, and a [`WordLattice`] of the paths' labels with its N best. The search
//! asks a [`FrameScores`] only for the densities that it needs.
//!
//! ```
//! use hmm_core::sparse::{Beam, Graph, GraphBuilder, Search};
//! use hmm_core::{Matrix, PdfId};
//!
//! let mut builder = GraphBuilder::default();
//! let [first, second] = [0, 1].map(|pdf| builder.add_state(Some(PdfId(pdf))));
//! for (from, to) in [(Graph::START, first), (first, first), (first, second), (second, second), (second, Graph::END)] {
//!     builder.add_arc(from, to, 0.5f32.ln(), 0);
//! }
//! let graph = builder.build()?;
//! let log_likelihoods = Matrix::from_rows(&[[-1.0, -9.0], [-1.0, -9.0], [-9.0, -1.0]])?;
//! let path = Search::default().best_path(&graph, &mut log_likelihoods.view(), Beam::default())?;
//! assert_eq!(path.states(&graph).collect::<Vec<_>>(), [first, first, second]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod beam;
mod determinise;
mod frame_scores;
mod frontier;
mod graph;
mod history;
mod labels;
mod lattice;
mod path;
mod recombination;
mod rivals;
mod search;
mod word_lattice;

pub use beam::Beam;
pub use frame_scores::FrameScores;
pub use graph::{Arc, ArcId, Graph, GraphBuilder, GraphError, OrderedBuilder};
pub use lattice::{ArcPosterior, Lattice, Posteriors};
pub use path::Path;
pub use search::{Search, SearchError};
pub use word_lattice::{Sentence, Visit, WordArc, WordLattice};
