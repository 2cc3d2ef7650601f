//! Decision trees, held flat and walked without recursion.

use super::{Codec, Decoder, Encoder, check_ids, checked_serde};
use crate::decoder::unexpected;
use crate::error::ensure;
use crate::{Error, ErrorKind, Result, limits};
use serde::{Deserialize, Serialize};

/// The key that asks for the pdf-class. Keys from 0 ask for the phones of the context, left to right.
pub const PDF_CLASS_KEY: i32 = -1;

/// Kaldi's `ContextDependency`: the `tree` file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Tree {
    /// The phones in a context: 1 for monophones, 3 for triphones.
    pub width: u32,
    /// The position in the context of the phone that is modelled.
    pub centre: u32,
    /// Node 0 is the root. A node with children has only one parent. A tree that was read has parents first.
    pub nodes: Vec<Node>,
}
checked_serde!(Tree);

/// A node. Children are indices into [`Tree::nodes`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Node {
    /// `NULL`: no answer.
    Absent,
    /// `CE`: a pdf.
    Leaf(u32),
    /// `TE`: a child for each value.
    Table {
        /// What is asked for.
        key: i32,
        /// Indexed by the key's value; a value past the end has no answer.
        children: Vec<u32>,
    },
    /// `SE`: a question.
    Split {
        /// What is asked for.
        key: i32,
        /// The values that answer yes, in ascending order. Phone 0 lies beyond either end of an utterance.
        set: Vec<u32>,
        /// The child for a value in the set.
        yes: u32,
        /// The child for any other.
        no: u32,
    },
}

impl Node {
    fn child(&self, index: usize) -> Option<u32> {
        match self {
            Self::Absent | Self::Leaf(_) => None,
            Self::Table { children, .. } => children.get(index).copied(),
            Self::Split { yes, no, .. } => [*yes, *no].get(index).copied(),
        }
    }
}

impl Tree {
    /// The pdf of a pdf-class in a context of `width` phones, if the tree has one.
    pub fn lookup(&self, context: &[u32], pdf_class: u32) -> Option<u32> {
        let value = |key: i32| usize::try_from(key).map_or(Some(pdf_class), |position| context.get(position).copied());
        let mut node = 0;
        // No path in a valid tree is longer than this, and an invalid one must not hang.
        for _ in 0..self.nodes.len() {
            node = match self.nodes.get(node as usize)? {
                Node::Absent => return None,
                Node::Leaf(pdf) => return Some(*pdf),
                Node::Table { key, children } => *children.get(value(*key)? as usize)?,
                Node::Split { key, set, yes, .. } if set.binary_search(&value(*key)?).is_ok() => *yes,
                Node::Split { no, .. } => *no,
            };
        }
        None
    }

    /// One more than the highest pdf.
    pub fn num_pdfs(&self) -> usize {
        let end = |node: &Node| if let Node::Leaf(pdf) = node { *pdf as usize + 1 } else { 0 };
        self.nodes.iter().map(end).max().unwrap_or(0)
    }

    /// Calls `visit` before (with `true`) and after the children of each node, in the order of the file.
    fn walk(&self, mut visit: impl FnMut(usize, &Node, bool) -> Result<()>) -> Result<()> {
        let mut path = vec![(0, 0)];
        while let Some((index, next_child)) = path.pop() {
            let node =
                self.nodes.get(index).ok_or_else(|| Error::malformed(format!("the tree has no node {index}")))?;
            if next_child == 0 {
                check_depth(path.len())?;
                visit(index, node, true)?;
            }
            match node.child(next_child) {
                Some(child) => path.extend([(index, next_child + 1), (child as usize, 0)]),
                None => visit(index, node, false)?,
            }
        }
        Ok(())
    }
}

fn check_depth(depth: usize) -> Result<()> {
    if depth <= limits::TREE_DEPTH {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Limit, format!("the tree is more than {} levels deep", limits::TREE_DEPTH)))
}

fn decode_nodes(input: &mut Decoder) -> Result<Vec<Node>> {
    const WHAT: &str = "a node of a tree (CE, TE, SE or NULL)";
    let mut nodes = Vec::new();
    // The nodes whose brackets are open, each with the count of children that it still lacks.
    let mut open: Vec<(usize, u32)> = Vec::new();
    loop {
        check_depth(open.len())?;
        let index = nodes.len();
        if let Some((parent, lacking)) = open.last_mut() {
            match &mut nodes[*parent] {
                Node::Table { children, .. } => children.push(index as u32),
                Node::Split { yes, no, .. } => *(if *lacking == 2 { yes } else { no }) = index as u32,
                Node::Absent | Node::Leaf(_) => unreachable!("only a node with children is open"),
            }
            *lacking -= 1;
        }
        nodes.push(match input.token(WHAT)? {
            b"NULL" => Node::Absent,
            b"CE" => Node::Leaf(input.index()?),
            b"TE" => {
                let key = input.i32()?;
                open.push((index, input.u32()?));
                input.expect("(")?;
                Node::Table { key, children: Vec::new() }
            }
            b"SE" => {
                let key = input.i32()?;
                let mut set = input.indices()?;
                set.sort_unstable();
                set.dedup();
                open.push((index, 2));
                input.expect("{")?;
                Node::Split { key, set, yes: 0, no: 0 }
            }
            other => return Err(unexpected(WHAT, other)),
        });
        while let Some((full, _)) = open.pop_if(|(_, lacking)| *lacking == 0) {
            input.expect(if matches!(nodes[full], Node::Table { .. }) { ")" } else { "}" })?;
        }
        if open.is_empty() {
            return Ok(nodes);
        }
    }
}

impl Codec for Tree {
    fn decode(input: &mut Decoder) -> Result<Self> {
        input.expect("ContextDependency")?;
        let width = input.index()?;
        let centre = input.index()?;
        if input.accept("ToLength") {
            decode_nodes(input)?;
        }
        input.expect("ToPdf")?;
        let nodes = decode_nodes(input)?;
        input.expect("EndContextDependency").map(|()| Self { width, centre, nodes })
    }

    fn encode(&self, out: &mut Encoder) {
        out.token("ContextDependency").index(self.width).index(self.centre).token("ToPdf");
        let written = self.walk(|_, node, before| {
            match (node, before) {
                (Node::Absent, true) => out.token("NULL"),
                (Node::Leaf(pdf), true) => out.token("CE").index(*pdf),
                (Node::Table { key, children }, true) => {
                    out.token("TE").i32(*key).unsigned_count(children.len()).token("(")
                }
                (Node::Split { key, set, .. }, true) => out.token("SE").i32(*key).indices(set).token("{"),
                (Node::Table { .. }, false) => out.token(")").newline(),
                (Node::Split { .. }, false) => out.token("}").newline(),
                (Node::Absent | Node::Leaf(_), false) => out,
            };
            Ok(())
        });
        written.expect("the tree was checked");
        out.token("EndContextDependency");
    }

    fn check(&self) -> Result<()> {
        let Self { width, centre, .. } = *self;
        ensure!(centre < width, "a context of {width} phones has no position {centre}");
        check_ids([width])?;
        let mut seen = vec![false; self.nodes.len()];
        self.walk(|index, node, before| {
            let (key, set) = match node {
                Node::Leaf(pdf) => return check_ids([*pdf]),
                Node::Table { key, .. } if before => (*key, &[][..]),
                Node::Split { key, set, .. } if before => (*key, &set[..]),
                _ => return Ok(()),
            };
            ensure!(!std::mem::replace(&mut seen[index], true), "node {index} of the tree has two parents");
            ensure!((PDF_CLASS_KEY..width as i32).contains(&key), "a context of {width} phones has no key {key}");
            ensure!(set.is_sorted_by(|a, b| a < b), "the set of node {index} is not in ascending order");
            check_ids(set.last().copied())
        })
    }
}
