//! OpenFst's transducers with standard (tropical) arcs: vector and const, binary and text.
//!
//! The `rustfst` crate reads them too, but takes 2.4 times the CPU time for a vector FST and 1.7 times for a const one
//! (version 1.3.1, on 400,000 states and 1.2 million arcs).

mod binary;
pub(crate) mod header;
pub(crate) mod text;

pub(crate) use header::MAGIC;

use crate::Result;
use crate::error::ensure;
use crate::kaldi::{Codec, Decoder, Encoder, check_ids, checked_serde};
use crate::symbols::SymbolTable;
use serde::{Deserialize, Serialize};

/// A transducer, with the arcs of all its states in one array. It is an [`Object`](crate::kaldi::Object).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Fst {
    /// `None` if the transducer accepts nothing.
    pub start: Option<u32>,
    /// For each state, the cost of ending there, or `None` if it is not final.
    pub final_costs: Vec<Option<f32>>,
    /// State `s` has the arcs `first_arc[s]..first_arc[s + 1]`.
    pub first_arc: Vec<usize>,
    /// Grouped by the state that they leave.
    pub arcs: Vec<Arc>,
    /// How the binary form is laid out. In an archive it is always [`Layout::Vector`], as Kaldi requires.
    pub layout: Layout,
    /// Whether the binary form has the flag that pads a const layout to 16 bytes.
    pub aligned: bool,
    /// OpenFst's cached claims, such as that the arcs are sorted. Set it to 0, which claims nothing, after a change.
    pub properties: u64,
    /// Kept only in the binary form.
    pub input_symbols: Option<SymbolTable>,
    /// Kept only in the binary form.
    pub output_symbols: Option<SymbolTable>,
}
checked_serde!(Fst);

/// OpenFst's `fst_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    /// Each state is followed by its arcs.
    Vector,
    /// All states, and then all arcs.
    Const,
}

/// An arc. Label 0 is epsilon.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arc {
    /// In a Kaldi graph, a transition-id.
    pub input: u32,
    /// In a Kaldi graph, a word id.
    pub output: u32,
    /// A negated natural logarithm, which may be below 0.
    pub cost: f32,
    /// The state that it enters.
    pub next: u32,
}

impl Default for Fst {
    /// No states.
    fn default() -> Self {
        Self {
            start: None,
            final_costs: Vec::new(),
            first_arc: vec![0],
            arcs: Vec::new(),
            layout: Layout::Vector,
            aligned: false,
            properties: 0,
            input_symbols: None,
            output_symbols: None,
        }
    }
}

impl Fst {
    /// From arcs in any order, each with the state that it leaves. A state's arcs keep their order.
    pub fn from_arcs(start: u32, final_costs: Vec<Option<f32>>, mut arcs: Vec<(u32, Arc)>) -> Result<Self> {
        arcs.sort_by_key(|(from, _)| *from);
        let mut fst = Self { start: Some(start), ..Self::default() };
        let mut rest = &arcs[..];
        for (state, final_cost) in (0..).zip(final_costs) {
            let own;
            (own, rest) = rest.split_at(rest.iter().take_while(|(from, _)| *from == state).count());
            fst.push_state(final_cost, own.iter().map(|(_, arc)| *arc));
        }
        ensure!(rest.is_empty(), "an arc leaves state {}, which does not exist", rest[0].0);
        fst.check().map(|()| fst)
    }

    /// Adds a state with its arcs.
    pub fn push_state(&mut self, final_cost: Option<f32>, arcs: impl IntoIterator<Item = Arc>) {
        self.final_costs.push(final_cost);
        self.arcs.extend(arcs);
        self.first_arc.push(self.arcs.len());
    }

    /// The number of states.
    pub fn num_states(&self) -> usize {
        self.final_costs.len()
    }

    /// The arcs that leave `state`.
    pub fn arcs_of(&self, state: usize) -> &[Arc] {
        &self.arcs[self.first_arc[state]..self.first_arc[state + 1]]
    }
}

/// Files give a state that is not final an infinite cost.
fn final_cost(cost: f32) -> Option<f32> {
    (cost != f32::INFINITY).then_some(cost)
}

impl Codec for Fst {
    const HEADER: bool = false;

    fn decode(input: &mut Decoder) -> Result<Self> {
        ensure!(!input.binary, "expected an FST, found another kind of Kaldi object");
        if input.peek() == Some(MAGIC[0]) { binary::decode(input) } else { text::decode(input) }
    }

    fn encode(&self, out: &mut Encoder) {
        if out.binary { binary::encode(self, out) } else { text::encode(self, out) }
    }

    fn check(&self) -> Result<()> {
        let states = self.num_states();
        let first = &self.first_arc;
        let grouped = first.len() == states + 1 && first[0] == 0 && first[states] == self.arcs.len();
        ensure!(grouped && first.is_sorted(), "the FST's arcs are not divided among its {states} states");
        let highest = self.arcs.iter().map(|arc| arc.next).chain(self.start).max();
        ensure!(highest.is_none_or(|it| (it as usize) < states), "the FST has no state {}", highest.unwrap_or(0));
        check_ids(self.arcs.iter().map(|arc| arc.input.max(arc.output)))?;
        let mut costs = self.arcs.iter().map(|arc| arc.cost).chain(self.final_costs.iter().flatten().copied());
        ensure!(costs.all(|cost| cost > f32::NEG_INFINITY), "a cost in the FST is NaN or -infinity");
        self.input_symbols.iter().chain(&self.output_symbols).try_for_each(SymbolTable::check)
    }
}
