//! The tree as flat nodes, and look-up.

use crate::error::{check_id, check_window};
use crate::{PdfId, PhoneId, TreeError};
use serde::{Deserialize, Serialize};

/// The most 64-bit words that the sets of a tree may take as bits: 128 MiB.
const MAX_WORDS: usize = 1 << 24;
/// The most pdfs that a tree may have.
pub(crate) const MAX_PDFS: usize = 1 << 24;

/// What a node asks about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Key {
    /// The pdf-class.
    PdfClass,
    /// The phone at this position of the context, counted from 0 on the left.
    Position(u8),
}

/// A node of a [`Tree`]. Children are positions in its list of nodes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Node {
    /// An answer. Several leaves may give the same one.
    Leaf(PdfId),
    /// No answer.
    Absent,
    /// A yes-or-no question.
    Split {
        /// What is asked about.
        key: Key,
        /// A position in the tree's list of sets.
        set: u32,
        /// The child for values in the set.
        yes: u32,
        /// The child for all others.
        no: u32,
    },
    /// A child for each value from 0; larger values have no answer.
    Table {
        /// What is asked about.
        key: Key,
        /// Several values may have the same child.
        children: Vec<u32>,
    },
}

impl Node {
    pub(crate) fn children(&self) -> impl Iterator<Item = usize> {
        let (pair, table) = match self {
            Self::Split { yes, no, .. } => (Some([*yes, *no]), &[][..]),
            Self::Table { children, .. } => (None, &children[..]),
            Self::Leaf(_) | Self::Absent => (None, &[][..]),
        };
        pair.into_iter().flatten().chain(table.iter().copied()).map(|child| child as usize)
    }
}

/// A map from a context and a pdf-class to a pdf.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Tree {
    width: usize,
    centre: usize,
    sets: Vec<Vec<u32>>,
    nodes: Vec<Node>,
    #[serde(skip)]
    num_pdfs: usize,
    /// The sets as bits, `words` words each.
    #[serde(skip)]
    bits: Vec<u64>,
    #[serde(skip)]
    words: usize,
}

#[derive(Deserialize)]
struct Unchecked {
    width: usize,
    centre: usize,
    sets: Vec<Vec<u32>>,
    nodes: Vec<Node>,
}

impl TryFrom<Unchecked> for Tree {
    type Error = TreeError;

    fn try_from(raw: Unchecked) -> Result<Self, TreeError> {
        Self::new(raw.width, raw.centre, raw.sets, raw.nodes)
    }
}

/// Checks that the nodes make a tree, and counts its pdfs.
fn count_pdfs(width: usize, sets: usize, nodes: &[Node]) -> Result<usize, TreeError> {
    if nodes.is_empty() {
        return Err(TreeError::Node { index: 0, problem: "is missing" });
    }
    let mut parents = vec![None; nodes.len()];
    let mut num_pdfs = 0;
    for (index, node) in nodes.iter().enumerate() {
        let refuse = |problem| Err(TreeError::Node { index, problem });
        match *node {
            _ if index > 0 && parents[index].is_none() => return refuse("has no parent"),
            Node::Leaf(pdf) if pdf.index() >= MAX_PDFS => return refuse("has a pdf beyond the limit of 16,777,216"),
            Node::Leaf(pdf) => num_pdfs = num_pdfs.max(pdf.index() + 1),
            Node::Split { set, .. } if set as usize >= sets => return refuse("asks about a set that is missing"),
            Node::Split { yes, no, .. } if yes == no => return refuse("has the same child for yes and no"),
            Node::Split { key: Key::Position(at), .. } | Node::Table { key: Key::Position(at), .. }
                if usize::from(at) >= width =>
            {
                return refuse("asks about a position outside the context");
            }
            _ => {}
        }
        for child in node.children() {
            if child <= index || child >= nodes.len() {
                return refuse("has a child that is missing or does not come after it");
            }
            if parents[child].replace(index).is_some_and(|parent| parent != index) {
                return refuse("shares a child with another node");
            }
        }
    }
    Ok(num_pdfs)
}

impl Tree {
    /// Takes sets of phones or pdf-classes, and nodes that ask about them. The first node is the top;
    /// every other has one parent, which comes before it.
    pub fn new(width: usize, centre: usize, mut sets: Vec<Vec<u32>>, nodes: Vec<Node>) -> Result<Self, TreeError> {
        check_window(width, centre)?;
        let num_pdfs = count_pdfs(width, sets.len(), &nodes)?;
        let largest = sets.iter().flatten().copied().max().unwrap_or(0);
        check_id(largest)?;
        let words = largest as usize / 64 + 1;
        if sets.len() > MAX_WORDS / words {
            return Err(TreeError::Option { name: "the number of sets times their largest id", rule: "under 2^30" });
        }
        let mut bits = vec![0; sets.len() * words];
        for (set, bits) in sets.iter_mut().zip(bits.chunks_exact_mut(words)) {
            set.sort_unstable();
            set.dedup();
            for &value in set.iter() {
                bits[value as usize / 64] |= 1 << (value % 64);
            }
        }
        Ok(Self { width, centre, sets, nodes, num_pdfs, bits, words })
    }

    /// Phones in a context.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The position of the modelled phone in a context.
    pub fn centre(&self) -> usize {
        self.centre
    }

    /// One more than the largest pdf.
    pub fn num_pdfs(&self) -> usize {
        self.num_pdfs
    }

    /// The nodes, top first.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The sets that splits ask about, each sorted.
    pub fn sets(&self) -> &[Vec<u32>] {
        &self.sets
    }

    /// Where a question or a table sends `value`.
    #[inline(always)]
    fn child(&self, node: &Node, value: u32) -> Option<usize> {
        match node {
            Node::Split { set, yes, no, .. } => {
                let word = value as usize / 64;
                let is_in = word < self.words && self.bits[*set as usize * self.words + word] >> (value % 64) & 1 == 1;
                Some(std::hint::select_unpredictable(is_in, *yes, *no) as usize)
            }
            Node::Table { children, .. } => children.get(value as usize).map(|&child| child as usize),
            Node::Leaf(_) | Node::Absent => None,
        }
    }

    /// The pdf of a context, with [`PhoneId::EDGE`] beyond the ends of an utterance.
    ///
    /// A grown tree answers for every phone and pdf-class of its roots, whatever the neighbours.
    /// `None` means that the tree has no answer or that `context` has another width.
    #[inline]
    pub fn lookup(&self, context: &[PhoneId], pdf_class: u32) -> Option<PdfId> {
        self.lookup_from(0, context, pdf_class)
    }

    /// The first node on the way of a phone's pdf-class that asks about a neighbour, or else the last on that way.
    pub fn subtree(&self, phone: PhoneId, pdf_class: u32) -> usize {
        let next = |&index: &usize| match self.nodes[index] {
            ref node @ (Node::Split { key, .. } | Node::Table { key, .. }) => match key {
                Key::PdfClass => self.child(node, pdf_class),
                Key::Position(at) if usize::from(at) == self.centre => self.child(node, phone.0),
                Key::Position(_) => None,
            },
            Node::Leaf(_) | Node::Absent => None,
        };
        std::iter::successors(Some(0), next).last().unwrap_or(0)
    }

    /// As [`lookup`](Self::lookup), but starting at the [`subtree`](Self::subtree) of the context's phone and the pdf-class.
    ///
    /// # Panics
    /// If there is no such node.
    #[inline]
    pub fn lookup_from(&self, subtree: usize, context: &[PhoneId], pdf_class: u32) -> Option<PdfId> {
        if context.len() != self.width {
            return None;
        }
        let mut node = &self.nodes[subtree];
        loop {
            let value = match *node {
                Node::Leaf(pdf) => return Some(pdf),
                Node::Absent => return None,
                Node::Split { key, .. } | Node::Table { key, .. } => match key {
                    Key::PdfClass => pdf_class,
                    Key::Position(at) => context[usize::from(at)].0,
                },
            };
            node = &self.nodes[self.child(node, value)?];
        }
    }

    /// The pdfs, sorted, that a phone's pdf-class reaches when every question about a neighbour may go either way.
    /// In a grown tree those are exactly the pdfs that some context gives.
    pub fn reachable(&self, phone: PhoneId, pdf_class: u32) -> Vec<PdfId> {
        let mut pdfs = Vec::new();
        let mut pending = vec![0];
        while let Some(index) = pending.pop() {
            let node = &self.nodes[index];
            match *node {
                Node::Leaf(pdf) => pdfs.push(pdf),
                Node::Absent => {}
                Node::Split { key, .. } | Node::Table { key, .. } => match key {
                    Key::PdfClass => pending.extend(self.child(node, pdf_class)),
                    Key::Position(at) if usize::from(at) == self.centre => pending.extend(self.child(node, phone.0)),
                    Key::Position(_) => {
                        let mut children: Vec<_> = node.children().collect();
                        children.sort_unstable();
                        children.dedup();
                        pending.extend(children);
                    }
                },
            }
        }
        pdfs.sort_unstable();
        pdfs.dedup();
        pdfs
    }
}
