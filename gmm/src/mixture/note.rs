//! What a fit has to say about its data.

use serde::{Deserialize, Serialize};
use std::fmt;

/// Something about the data that made an estimate other than the plain one. Its text is a sentence for the user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Note {
    /// These columns never vary.
    ConstantColumns(Vec<usize>),
    /// These components had a variance raised to the floor, other than that of a constant column.
    Floored(Vec<usize>),
    /// These components got no frames, and kept their means and covariances.
    Starved(Vec<usize>),
    /// There are more components than frames.
    TooFewFrames {
        /// The number of components.
        components: usize,
        /// The number of frames that have weight.
        frames: usize,
    },
}

/// "column 3", "columns 1, 2, 5", or the first few and how many more.
pub(crate) fn list(noun: &str, indices: &[usize]) -> String {
    const SHOWN: usize = 8;
    let shown: Vec<_> = indices.iter().take(SHOWN).map(usize::to_string).collect();
    let more = if indices.len() > SHOWN { format!(" and {} more", indices.len() - SHOWN) } else { String::new() };
    format!("{noun}{} {}{more}", if indices.len() == 1 { "" } else { "s" }, shown.join(", "))
}

impl Note {
    /// The sentence, with `name` saying which components are meant.
    pub(crate) fn describe(&self, name: impl Fn(&[usize]) -> String) -> String {
        match self {
            Self::ConstantColumns(columns) => {
                format!(
                    "There is only one value in {} (of those modelled, counting from 0); consider dropping it.",
                    list("column", columns)
                )
            }
            Self::Floored(components) => format!(
                "The variance floor holds up {}: too few or repeated points, or collinear columns.",
                name(components)
            ),
            Self::Starved(components) => format!("No frames went to {}; a smaller model may do.", name(components)),
            Self::TooFewFrames { components, frames } => {
                format!("There are more components ({components}) than frames ({frames}); use fewer.")
            }
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(|components| list("component", components)))
    }
}
