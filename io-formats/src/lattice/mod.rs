//! Kaldi's lattices, `CompactLattice` and `Lattice`, binary and text.
//!
//! ```
//! use io_formats::kaldi::Object;
//! use io_formats::lattice::Lattice;
//!
//! let lattice = Lattice::from_bytes(b"0 1 17 4.5,310.25,2_1_1\n1\n")?;
//! let arc = &lattice.states[0].arcs[0];
//! assert_eq!((arc.word, arc.weight.graph_cost, &arc.weight.transition_ids[..]), (17, 4.5, &[2, 1, 1][..]));
//! # Ok::<(), io_formats::Error>(())
//! ```

mod binary;
mod text;

use crate::Result;
use crate::error::ensure;
use crate::fst::MAGIC;
use crate::kaldi::{Codec, Decoder, Encoder, check_ids, checked_serde};
use crate::symbols::SymbolTable;
use serde::{Deserialize, Serialize};

/// A lattice of either of Kaldi's types. It is an [`Object`](crate::kaldi::Object).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Lattice {
    /// Whether it is a `CompactLattice`, as decoders write. In the other type an arc has at most one transition-id, and a
    /// final weight has none. Kaldi's programs take either.
    pub compact: bool,
    /// `None` if the lattice has no path.
    pub start: Option<u32>,
    /// By number.
    pub states: Vec<State>,
    /// As [an FST's](crate::fst::Fst::properties).
    pub properties: u64,
    /// Kept only in the binary form.
    pub input_symbols: Option<SymbolTable>,
    /// Kept only in the binary form.
    pub output_symbols: Option<SymbolTable>,
}
checked_serde!(Lattice);

/// A state of a lattice.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The arcs that leave it.
    pub arcs: Vec<Arc>,
    /// What a path that ends here takes last, or `None` if none may.
    pub final_weight: Option<Weight>,
}

/// An arc of a lattice.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arc {
    /// An id of `words.txt`, or 0.
    pub word: u32,
    /// Its costs and its frames, which need not be those of its word.
    pub weight: Weight,
    /// The state that it enters.
    pub next: u32,
}

/// Two costs, which are negated natural logarithms, and some frames.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Weight {
    /// That of the language model, the lexicon and the transitions.
    pub graph_cost: f32,
    /// That of the frames, by custom without the acoustic scale.
    pub acoustic_cost: f32,
    /// One for each frame.
    pub transition_ids: Vec<u32>,
}

impl Weight {
    /// What the files give a state that is not final.
    const NOT_FINAL: Self =
        Self { graph_cost: f32::INFINITY, acoustic_cost: f32::INFINITY, transition_ids: Vec::new() };

    fn into_final(self) -> Option<Self> {
        (self != Self::NOT_FINAL).then_some(self)
    }

    /// The input label of an arc that is not compact.
    fn input_label(&self) -> u32 {
        self.transition_ids.first().copied().unwrap_or(0)
    }

    fn with_input_label(self, label: u32) -> Self {
        Self { transition_ids: if label == 0 { Vec::new() } else { vec![label] }, ..self }
    }
}

impl Lattice {
    /// The arcs of all its states.
    pub fn arcs(&self) -> impl Iterator<Item = &Arc> + Clone {
        self.states.iter().flat_map(|state| &state.arcs)
    }

    /// Those of its final states.
    pub fn final_weights(&self) -> impl Iterator<Item = &Weight> + Clone {
        self.states.iter().flat_map(|state| &state.final_weight)
    }
}

impl Codec for Lattice {
    const HEADER: bool = false;

    fn decode(input: &mut Decoder) -> Result<Self> {
        ensure!(!input.binary, "expected a lattice, found another kind of Kaldi object");
        if input.peek() == Some(MAGIC[0]) { binary::decode(input) } else { text::decode(input) }
    }

    fn encode(&self, out: &mut Encoder) {
        if out.binary { binary::encode(self, out) } else { text::encode(self, out) }
    }

    fn check(&self) -> Result<()> {
        let highest = self.arcs().map(|arc| arc.next).chain(self.start).max();
        let exists = highest.is_none_or(|state| (state as usize) < self.states.len());
        ensure!(exists, "the lattice has no state {}", highest.unwrap_or(0));
        let mut weights = self.arcs().map(|arc| &arc.weight).chain(self.final_weights());
        check_ids(self.arcs().map(|arc| arc.word))?;
        check_ids(weights.clone().flat_map(|weight| &weight.transition_ids).copied())?;
        let is_valid = |it: &Weight| it.graph_cost > f32::NEG_INFINITY && it.acoustic_cost > f32::NEG_INFINITY;
        ensure!(weights.all(is_valid), "a cost in the lattice is NaN or -infinity");
        let has_labels = || {
            self.arcs().all(|arc| matches!(arc.weight.transition_ids[..], [] | [1..=u32::MAX]))
                && self.final_weights().all(|weight| weight.transition_ids.is_empty())
        };
        ensure!(self.compact || has_labels(), "only a compact lattice can have strings of transition-ids");
        self.input_symbols.iter().chain(&self.output_symbols).try_for_each(SymbolTable::check)
    }
}
