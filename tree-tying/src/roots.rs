//! Where growing starts: the fixed top of a tree, which sends each phone and pdf-class to a stem.

use crate::error::check_id;
use crate::tree::MAX_PDFS;
use crate::{Key, MAX_PDF_CLASSES, Node, PdfId, PhoneId, Tree, TreeError};
use serde::{Deserialize, Serialize};

/// Phones that may share pdfs with each other, and with no others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Root {
    /// One phone, its variants, or any group. Questions about the centre phone can tell them apart.
    pub phones: Vec<PhoneId>,
    /// The number of pdf-classes (emitting states) of each.
    pub pdf_classes: u32,
    /// Whether the pdf-classes start in one leaf, to be told apart by questions, rather than in one each.
    pub shared: bool,
    /// Whether the root may grow.
    pub split: bool,
}

impl Root {
    /// A root that may grow and starts with a leaf for each pdf-class.
    pub fn new(phones: Vec<PhoneId>, pdf_classes: u32) -> Self {
        Self { phones, pdf_classes, shared: false, split: true }
    }
}

/// The tables at the top of a tree.
pub(crate) struct Trunk {
    /// The tables, and a leaf for each stem, numbered in order.
    pub nodes: Vec<Node>,
    pub stems: Vec<Stem>,
    root_of_phone: Vec<Option<PlacedRoot>>,
}

/// A leaf of the tree before it has grown.
pub(crate) struct Stem {
    pub node: usize,
    pub root: usize,
}

/// A root, and where its stems start.
#[derive(Clone, Copy)]
struct PlacedRoot {
    root: usize,
    first_stem: usize,
}

impl Trunk {
    pub fn new(roots: &[Root], centre: usize) -> Result<Self, TreeError> {
        const ABSENT: u32 = 1;
        let mut trunk = Self { nodes: vec![Node::Absent; 2], stems: Vec::new(), root_of_phone: Vec::new() };
        let mut tops = Vec::new();
        for (index, root) in roots.iter().enumerate() {
            let refuse = |problem: String| Err(TreeError::Root { index, problem });
            if root.phones.is_empty() || !(1..=MAX_PDF_CLASSES).contains(&root.pdf_classes) {
                return refuse(format!("needs at least one phone, and from 1 to {MAX_PDF_CLASSES} pdf-classes"));
            }
            if trunk.stems.len() + root.pdf_classes as usize > MAX_PDFS {
                return refuse(format!("takes the tree past the limit of {MAX_PDFS} pdfs"));
            }
            let top = trunk.nodes.len() as u32;
            for &phone in &root.phones {
                check_id(phone.0)?;
                if phone == PhoneId::EDGE {
                    return refuse("has phone 0, which marks the edge of an utterance; count phones from 1".into());
                }
                if tops.len() <= phone.index() {
                    tops.resize(phone.index() + 1, ABSENT);
                    trunk.root_of_phone.resize(tops.len(), None);
                }
                let placed = PlacedRoot { root: index, first_stem: trunk.stems.len() };
                if let Some(PlacedRoot { root: other, .. }) = trunk.root_of_phone[phone.index()].replace(placed) {
                    return refuse(format!("has phone {phone}, which is already in root {other}"));
                }
                tops[phone.index()] = top;
            }
            if !root.shared {
                let children = (top + 1..=top + root.pdf_classes).collect();
                trunk.nodes.push(Node::Table { key: Key::PdfClass, children });
            }
            for _ in 0..if root.shared { 1 } else { root.pdf_classes } {
                let pdf = PdfId::from_index(trunk.stems.len());
                trunk.stems.push(Stem { node: trunk.nodes.len(), root: index });
                trunk.nodes.push(Node::Leaf(pdf));
            }
        }
        if roots.is_empty() {
            return Err(TreeError::Option { name: "the list of roots", rule: "non-empty" });
        }
        trunk.nodes[0] = Node::Table { key: Key::Position(centre as u8), children: tops };
        Ok(trunk)
    }

    /// The stem that takes a phone's pdf-class.
    pub fn stem(&self, roots: &[Root], phone: PhoneId, pdf_class: u32) -> Result<usize, TreeError> {
        match self.root_of_phone.get(phone.index()) {
            Some(&Some(PlacedRoot { root, first_stem })) if pdf_class < roots[root].pdf_classes => {
                Ok(if roots[root].shared { first_stem } else { first_stem + pdf_class as usize })
            }
            _ => Err(TreeError::NoRoot { phone, pdf_class }),
        }
    }
}

impl Tree {
    /// The tree of a model without context: each pdf-class of each root has a pdf, in order.
    /// [`Root::shared`] and [`Root::split`] only concern growing, so the same roots serve for both.
    pub fn monophone(roots: &[Root]) -> Result<Self, TreeError> {
        let unshared: Vec<_> = roots.iter().map(|root| Root::new(root.phones.clone(), root.pdf_classes)).collect();
        Self::new(1, 0, Vec::new(), Trunk::new(&unshared, 0)?.nodes)
    }
}
