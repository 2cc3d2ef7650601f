//! What can be wrong with the parts of a model.

/// A phone set, topology, lexicon or tree that cannot be used, alone or with the others.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The phone set.
    #[error("unusable phone set: {0}")]
    Phones(String),
    /// The topology.
    #[error("unusable HMM topology: {0}")]
    Topology(String),
    /// The tree or the transitions.
    #[error("the tree, the topology and the transitions do not belong together: {0}")]
    TransitionModel(String),
    /// The lexicon.
    #[error("unusable lexicon: {0}")]
    Lexicon(String),
    /// The language model or the decoding graph.
    #[error("cannot decode with this: {0}")]
    Decoding(String),
}
