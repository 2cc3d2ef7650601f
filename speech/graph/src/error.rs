//! What can be wrong with the parts of a model.

/// A phone set, topology, lexicon or tree that cannot be used, alone or with the others.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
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
    /// A pronunciation has a phone that the phone set lacks.
    #[error("{word:?} has the phone {phone:?}, which the phone set lacks")]
    UnknownPhone {
        /// The word's spelling.
        word: String,
        /// The base phone.
        phone: String,
    },
    /// No word of a language model has a pronunciation.
    #[error("cannot decode with this: none of its words is in the lexicon; give a lexicon that has them")]
    NoKnownWords,
    /// A transducer's inputs are not the transitions of this model. The text says how that shows.
    #[error("cannot decode with this: it was made for another model ({0})")]
    OtherModel(String),
    /// Anything else about the language model or the decoding graph.
    #[error("cannot decode with this: {0}")]
    Decoding(String),
}
