//! What can go wrong.

use crate::sparse::{GraphError, SearchError};
use primitives::ShapeError;

/// Why a model could not be built or applied. Sequences, frames and states count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum HmmError {
    /// Two sizes that must agree do not.
    #[error("{what}: expected {expected}, found {found}")]
    Shape {
        /// What was counted.
        what: &'static str,
        /// The number that would fit.
        expected: usize,
        /// The number given.
        found: usize,
    },
    /// No states, or more than [`MAX_STATES`](crate::MAX_STATES).
    #[error("a model needs 1 to {most} states, not {0}", most = crate::MAX_STATES)]
    States(usize),
    /// Some numbers that should be a probability distribution are not.
    #[error("{what} {problem}")]
    Distribution {
        /// Which distribution.
        what: String,
        /// What is wrong with it.
        problem: String,
    },
    /// An option is out of range.
    #[error("{0}")]
    Option(&'static str),
    /// Training was given nothing to train on.
    #[error("there are no frames to train on")]
    NoFrames,
    /// The caller stopped training.
    #[error("training was cancelled")]
    Cancelled,
    /// The emission model refuses a frame, or scores it NaN or +∞.
    #[error("frame {frame} of sequence {sequence}: {problem}")]
    Frame {
        /// The sequence.
        sequence: usize,
        /// The frame, within the sequence.
        frame: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// A sequence has probability zero.
    #[error("sequence {sequence} is impossible: no state that can be reached at frame {frame} can emit that frame")]
    Impossible {
        /// The sequence.
        sequence: usize,
        /// The first frame that no path survives, within the sequence.
        frame: usize,
    },
    /// Enumeration was asked for more than [`MAX_PATHS`](crate::MAX_PATHS) paths.
    #[error("{states} states over {frames} frames make too many paths to enumerate; use the forward algorithm")]
    TooManyPaths {
        /// The model's states.
        states: usize,
        /// The sequence's frames.
        frames: usize,
    },
    /// Some values do not make a matrix.
    #[error(transparent)]
    Matrix(#[from] ShapeError),
    /// An emission model of another crate could not be made, for this reason.
    #[error("{0}")]
    Emission(String),
    /// A sparse graph could not be built.
    #[error(transparent)]
    Graph(#[from] GraphError),
    /// A search through a sparse graph found nothing.
    #[error(transparent)]
    Search(#[from] SearchError),
}

impl HmmError {
    /// The same error with its sequence, if it names one, numbered anew.
    pub fn in_sequence(mut self, renumber: impl FnOnce(usize) -> usize) -> Self {
        if let Self::Frame { sequence, .. } | Self::Impossible { sequence, .. } = &mut self {
            *sequence = renumber(*sequence);
        }
        self
    }
}

pub(crate) fn expect_size(what: &'static str, expected: usize, found: usize) -> Result<(), HmmError> {
    if expected == found { Ok(()) } else { Err(HmmError::Shape { what, expected, found }) }
}
