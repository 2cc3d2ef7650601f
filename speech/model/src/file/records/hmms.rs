//! The phones, their HMMs and the tree.

use crate::error::{FileError, invalid};
use crate::model::Parts;
use primitives::{PdfId, PhoneId};
use serde::{Deserialize, Serialize};

/// All that a search graph takes from a model, apart from its words.
#[derive(Serialize, Deserialize)]
pub struct Hmms {
    pub transition_model: TransitionModel,
    pub scales: Scales,
}

impl Hmms {
    pub fn new(parts: &Parts) -> Self {
        let speech_graph::Scales { acoustic, self_loop, transition } = parts.scales;
        let scales = Scales { acoustic, self_loop, transition };
        Self { transition_model: TransitionModel::new(&parts.transition_model), scales }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Scales {
    acoustic: f32,
    self_loop: f32,
    transition: f32,
}

impl Scales {
    pub fn build(self) -> speech_graph::Scales {
        speech_graph::Scales { acoustic: self.acoustic, self_loop: self.self_loop, transition: self.transition }
    }
}

#[derive(Serialize, Deserialize)]
pub struct TransitionModel {
    phones: PhoneSet,
    topology: Topology,
    tree: Tree,
    states: Vec<TiedState>,
    /// By transition id.
    log_probs: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
struct TiedState {
    phone: u32,
    state: u32,
    pdf: u32,
}

impl TransitionModel {
    fn new(model: &speech_graph::TransitionModel) -> Self {
        let state =
            |tied: &speech_graph::TiedState| TiedState { phone: tied.phone.0, state: tied.state, pdf: tied.pdf.0 };
        Self {
            phones: PhoneSet::new(model.phones()),
            topology: Topology::new(model.topology()),
            tree: Tree::new(model.tree()),
            states: model.states().iter().map(state).collect(),
            log_probs: model.log_probs().to_vec(),
        }
    }

    pub fn build(self) -> Result<speech_graph::TransitionModel, FileError> {
        let state =
            |TiedState { phone, state, pdf }| speech_graph::TiedState { phone: PhoneId(phone), state, pdf: PdfId(pdf) };
        let states = self.states.into_iter().map(state).collect();
        let phones = self.phones.build()?;
        let topology = self.topology.build()?;
        speech_graph::TransitionModel::from_parts(phones, topology, self.tree.build()?, states, self.log_probs)
            .map_err(invalid)
    }
}

#[derive(Serialize, Deserialize)]
struct PhoneSet {
    /// Of phones 1, 2, ….
    symbols: Vec<String>,
    silences: Vec<u32>,
    pause: u32,
    unknown_base: String,
}

impl PhoneSet {
    fn new(phones: &speech_graph::PhoneSet) -> Self {
        Self {
            symbols: phones.iter().map(|phone| phones.symbol(phone).into()).collect(),
            silences: phones.silences().iter().map(|phone| phone.0).collect(),
            pause: phones.pause().0,
            unknown_base: phones.unknown_base().into(),
        }
    }

    fn build(self) -> Result<speech_graph::PhoneSet, FileError> {
        let silences = self.silences.into_iter().map(PhoneId).collect();
        speech_graph::PhoneSet::new(self.symbols, silences, PhoneId(self.pause), &self.unknown_base).map_err(invalid)
    }
}

#[derive(Serialize, Deserialize)]
struct Topology {
    hmms: Vec<Vec<State>>,
    hmm_of_phone: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
struct State {
    pdf_class: u32,
    /// Destinations and initial probabilities.
    arcs: Vec<(u32, f32)>,
}

impl Topology {
    fn new(topology: &speech_graph::Topology) -> Self {
        let state = |state: &speech_graph::State| State { pdf_class: state.pdf_class, arcs: state.arcs.clone() };
        let hmms = topology.hmms().iter().map(|hmm| hmm.iter().map(state).collect()).collect();
        Self { hmms, hmm_of_phone: topology.hmm_of_phone().to_vec() }
    }

    fn build(self) -> Result<speech_graph::Topology, FileError> {
        let state = |State { pdf_class, arcs }| speech_graph::State { pdf_class, arcs };
        let hmms = self.hmms.into_iter().map(|hmm| hmm.into_iter().map(state).collect()).collect();
        speech_graph::Topology::new(hmms, self.hmm_of_phone).map_err(invalid)
    }
}

#[derive(Serialize, Deserialize)]
struct Tree {
    width: usize,
    centre: usize,
    sets: Vec<Vec<u32>>,
    nodes: Vec<Node>,
}

impl Tree {
    fn new(tree: &tree_tying::Tree) -> Self {
        let nodes = tree.nodes().iter().map(Node::new).collect();
        Self { width: tree.width(), centre: tree.centre(), sets: tree.sets().to_vec(), nodes }
    }

    fn build(self) -> Result<tree_tying::Tree, FileError> {
        let nodes = self.nodes.into_iter().map(Node::build).collect();
        tree_tying::Tree::new(self.width, self.centre, self.sets, nodes).map_err(invalid)
    }
}

#[derive(Serialize, Deserialize)]
enum Node {
    Leaf { pdf: u32 },
    Absent,
    Split { key: Key, set: u32, yes: u32, no: u32 },
    Table { key: Key, children: Vec<u32> },
}

impl Node {
    fn new(node: &tree_tying::Node) -> Self {
        match *node {
            tree_tying::Node::Leaf(pdf) => Self::Leaf { pdf: pdf.0 },
            tree_tying::Node::Absent => Self::Absent,
            tree_tying::Node::Split { key, set, yes, no } => Self::Split { key: Key::new(key), set, yes, no },
            tree_tying::Node::Table { key, ref children } => {
                Self::Table { key: Key::new(key), children: children.clone() }
            }
        }
    }

    fn build(self) -> tree_tying::Node {
        match self {
            Self::Leaf { pdf } => tree_tying::Node::Leaf(PdfId(pdf)),
            Self::Absent => tree_tying::Node::Absent,
            Self::Split { key, set, yes, no } => tree_tying::Node::Split { key: key.build(), set, yes, no },
            Self::Table { key, children } => tree_tying::Node::Table { key: key.build(), children },
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Key {
    PdfClass,
    Position(u8),
}

impl Key {
    fn new(key: tree_tying::Key) -> Self {
        match key {
            tree_tying::Key::PdfClass => Self::PdfClass,
            tree_tying::Key::Position(position) => Self::Position(position),
        }
    }

    fn build(self) -> tree_tying::Key {
        match self {
            Self::PdfClass => tree_tying::Key::PdfClass,
            Self::Position(position) => tree_tying::Key::Position(position),
        }
    }
}
