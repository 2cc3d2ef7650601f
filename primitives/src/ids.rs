//! One type per kind of id, so that they cannot be mixed up.

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u32);

        impl $name {
            /// The id of the item at `index` of a table.
            ///
            /// # Panics
            /// If `index` needs more than 32 bits.
            #[inline]
            pub fn from_index(index: usize) -> Self {
                Self(u32::try_from(index).expect("ids have 32 bits"))
            }

            /// The id as an index into a table.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id! {
    /// A phone, counted from 1. As a context, 0 ([`PhoneId::EDGE`]) lies beyond either end of an utterance.
    PhoneId
}
id! {
    /// An emission density, counted from 0: a leaf of a tying tree.
    PdfId
}
id! {
    /// A state of an HMM or of a search graph, counted from 0.
    StateId
}
id! {
    /// A word of a vocabulary, counted from 1; 0 is "no word".
    WordId
}

impl PhoneId {
    /// The context beyond either end of an utterance.
    pub const EDGE: Self = Self(0);
}
