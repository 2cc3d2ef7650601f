//! Counts the n-grams of graphones, by sorting the text's positions one graphone deeper at a time.

use super::graphones::Graphones;
use super::tables::{ORDER, ROOT, Tables};
use primitives::PackedInts;
use std::ops::Range;

const BOUNDARY: u32 = Graphones::BOUNDARY.start;

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    graphone: u32,
    count: u32,
    /// The same n-gram without its oldest graphone.
    shorter: u32,
    /// Its children end where those of the next node start.
    first_child: u32,
}

struct Trie {
    /// In breadth-first order, with one more at the end to close the last range of children.
    nodes: Vec<Node>,
    /// How many of them are short enough to have children.
    parents: usize,
}

/// The tables of the n-grams of some words, with the boundary before, between and after them. They list no graphones.
pub(super) fn count(text: &[u32]) -> Tables {
    let trie = Trie::new(text);
    let mut children = Vec::with_capacity(trie.parents);
    let mut ranks = Vec::with_capacity(trie.nodes.len());
    let mut repeats = Vec::with_capacity(trie.nodes.len());
    for parent in 0..trie.parents as u32 {
        let own = &trie.nodes[trie.children(parent)];
        let first = trie.nodes[trie.nodes[parent as usize].shorter as usize].first_child;
        children.push(own.len() as u32);
        ranks.extend(own.iter().map(|child| if parent == ROOT { child.graphone } else { child.shorter - first }));
        repeats.extend(own.iter().map(|child| child.count - 1));
    }
    Tables {
        graphones: Vec::new(),
        children: PackedInts::new(&children),
        ranks: PackedInts::new(&ranks),
        repeats: PackedInts::new(&repeats),
    }
}

impl Trie {
    /// From words with the boundary before, between and after them.
    fn new(text: &[u32]) -> Self {
        let mut trie = Self { nodes: vec![Node { count: text.len() as u32 - 1, ..Node::default() }], parents: 0 };
        // For each occurrence of each n-gram of one length, in the nodes' order: the graphone that follows it in the
        // high half, and that graphone's position in the low half.
        let occurrence = |position: usize| u64::from(text[position]) << 32 | position as u64;
        let mut occurrences: Vec<u64> = (0..text.len() - 1).map(occurrence).collect();
        let mut level = 0..1;
        for depth in 0..ORDER {
            let mut read = 0;
            let mut written = 0;
            for parent in level.clone() {
                let Node { graphone, count, shorter, .. } = trie.nodes[parent];
                trie.nodes[parent].first_child = trie.nodes.len() as u32;
                if graphone == BOUNDARY && depth > 1 {
                    continue;
                }
                let end = read + count as usize;
                occurrences[read..end].sort_unstable_by_key(|occurrence| occurrence >> 32);
                while read < end {
                    let graphone = (occurrences[read] >> 32) as u32;
                    let count =
                        occurrences[read..end].iter().take_while(|&next| (next >> 32) as u32 == graphone).count();
                    let shorter = if depth == 0 { ROOT } else { trie.child_from(shorter, graphone) };
                    trie.nodes.push(Node { graphone, count: count as u32, shorter, first_child: 0 });
                    if (graphone != BOUNDARY || depth == 0) && depth + 1 < ORDER {
                        for i in 0..count {
                            occurrences[written + i] = occurrence(occurrences[read + i] as u32 as usize + 1);
                        }
                        written += count;
                    }
                    read += count;
                }
            }
            level = level.end..trie.nodes.len();
        }
        trie.nodes.push(Node::default());
        let end = level.end as u32;
        for node in &mut trie.nodes[level.start..] {
            node.first_child = end;
        }
        trie.parents = level.start;
        trie.count_predecessors();
        trie
    }

    /// The first child of `parent` whose graphone is at least `graphone`.
    fn child_from(&self, parent: u32, graphone: u32) -> u32 {
        let children = self.children(parent);
        (children.start + self.nodes[children].partition_point(|child| child.graphone < graphone)) as u32
    }

    fn children(&self, parent: u32) -> Range<usize> {
        self.nodes[parent as usize].first_child as usize..self.nodes[parent as usize + 1].first_child as usize
    }

    fn count_predecessors(&mut self) {
        let mut predecessors = vec![0; self.parents];
        for node in &self.nodes[1..] {
            predecessors[node.shorter as usize] += 1;
        }
        for (node, count) in self.nodes.iter_mut().zip(predecessors).filter(|(_, count)| *count > 0) {
            node.count = count;
        }
    }
}
