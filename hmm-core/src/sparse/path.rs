//! The result of a search.

use super::{ArcId, Graph};
use primitives::StateId;

/// A way through a graph.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    /// Its arcs, in order.
    pub arcs: Vec<ArcId>,
    /// For each frame, the log-likelihood that its state gave it, to within rounding.
    pub log_likelihoods: Vec<f32>,
    /// The sum of its log-weights and log-likelihoods.
    pub score: f64,
    /// Whether it reaches [`Graph::END`]; false only under [`allow_partial`](super::Beam::allow_partial).
    pub complete: bool,
}

impl Path {
    /// The state of each frame.
    pub fn states<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = StateId> + 'a {
        self.arcs.iter().map(|&id| graph.arc(id)).filter(|arc| arc.pdf().is_some()).map(|arc| arc.to)
    }
}

/// The last arc of a partial path, and where in the search's history the path before it is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Link {
    pub arc: u32,
    pub before: u32,
}

/// A partial path that has just entered a state.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Token {
    pub state: StateId,
    pub score: f32,
    pub link: Link,
}
