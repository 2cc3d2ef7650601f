//! Trees as people read them: a summary, an indented listing and Graphviz.

use crate::{Key, Node, PhoneId, Tree};
use std::collections::BTreeMap;
use std::fmt::Write;

/// Indentation stops growing here, so that the listing of a chain stays linear in its length.
const MAX_INDENT: usize = 64;

/// The values that lead to each child of a table, in the order of the children.
pub(crate) fn table_groups(tree: &Tree, children: &[u32]) -> Vec<(usize, Vec<u32>)> {
    let mut groups = BTreeMap::<usize, Vec<u32>>::new();
    for (value, &child) in (0..).zip(children) {
        if tree.nodes()[child as usize] != Node::Absent {
            groups.entry(child as usize).or_default().push(value);
        }
    }
    groups.into_iter().collect()
}

struct Labels<'a> {
    tree: &'a Tree,
    name: &'a dyn Fn(PhoneId) -> String,
}

impl Labels<'_> {
    fn key(&self, key: Key) -> String {
        let Key::Position(at) = key else { return "class".into() };
        match i32::from(at) - self.tree.centre() as i32 {
            0 => "phone".into(),
            offset => format!("phone[{offset:+}]"),
        }
    }

    fn values(&self, key: Key, values: &[u32]) -> String {
        let name = |&value: &u32| if key == Key::PdfClass { value.to_string() } else { (self.name)(PhoneId(value)) };
        values.iter().map(name).collect::<Vec<_>>().join(" ")
    }

    /// A node's own label, and each child with the answer that leads to it.
    fn node(&self, index: usize) -> (String, Vec<(usize, String)>) {
        match &self.tree.nodes()[index] {
            Node::Leaf(pdf) => (format!("pdf {pdf}"), Vec::new()),
            Node::Absent => ("no pdf".into(), Vec::new()),
            &Node::Split { key, set, yes, no } => (
                format!("{} in {{{}}}?", self.key(key), self.values(key, &self.tree.sets()[set as usize])),
                vec![(yes as usize, "yes".into()), (no as usize, "no".into())],
            ),
            Node::Table { key, children } => {
                let groups = table_groups(self.tree, children).into_iter();
                (format!("{}?", self.key(*key)), groups.map(|(child, set)| (child, self.values(*key, &set))).collect())
            }
        }
    }
}

/// A Graphviz string that shows `text` as it is.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n"))
}

impl Tree {
    /// One line with the context window and the numbers of pdfs, leaves and questions asked, and the depth.
    pub fn summary(&self) -> String {
        let count = |wanted: fn(&Node) -> bool| self.nodes().iter().filter(|node| wanted(node)).count();
        let mut depths = vec![0usize; self.nodes().len()];
        for (index, node) in self.nodes().iter().enumerate() {
            for child in node.children() {
                depths[child] = depths[index] + 1;
            }
        }
        format!(
            "context width {}, centre {}, pdfs {}, leaves {}, splits {}, depth {}",
            self.width(),
            self.centre(),
            self.num_pdfs(),
            count(|node| matches!(node, Node::Leaf(_))),
            count(|node| matches!(node, Node::Split { .. })),
            depths.into_iter().max().unwrap_or(0),
        )
    }

    /// The whole tree, a node to a line. `name` spells a phone; `phone[-1]` is the left neighbour.
    pub fn to_text(&self, name: impl Fn(PhoneId) -> String) -> String {
        let labels = Labels { tree: self, name: &name };
        let mut text = String::new();
        let mut pending = vec![(0, 0, String::new())];
        while let Some((index, depth, answer)) = pending.pop() {
            let (label, children) = labels.node(index);
            let _ = writeln!(text, "{:1$}{answer}{label}", "", 2 * MAX_INDENT.min(depth));
            pending.extend(children.into_iter().rev().map(|(child, answer)| (child, depth + 1, answer + ": ")));
        }
        text
    }

    /// The whole tree in Graphviz's DOT language. `name` spells a phone.
    pub fn to_graphviz(&self, name: impl Fn(PhoneId) -> String) -> String {
        let labels = Labels { tree: self, name: &name };
        let mut text = String::from("digraph tree {\n");
        let mut pending = vec![0];
        while let Some(index) = pending.pop() {
            let (label, children) = labels.node(index);
            let shape = if children.is_empty() { "ellipse" } else { "box" };
            let _ = writeln!(text, "  n{index} [label={}, shape={shape}];", quoted(&label));
            for (child, answer) in &children {
                let _ = writeln!(text, "  n{index} -> n{child} [label={}];", quoted(answer));
            }
            pending.extend(children.iter().rev().map(|(child, _)| child));
        }
        text + "}\n"
    }
}
