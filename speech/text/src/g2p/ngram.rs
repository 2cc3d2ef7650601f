//! An interpolated Kneser-Ney model of graphones.
//!
//! P(g | h) = (c(hg) − D(c(hg))) / Σₓ c(hx) + γ(h)·P(g | h′), where h′ is h without its oldest graphone and γ(h) is the
//! share that the discounts D set free. c counts occurrences for the longest n-grams and those that start a word, and
//! distinct predecessors for the others.
//!
//! The n-grams form a trie in breadth-first order, made by sorting the text's positions one graphone deeper at a time.
//! No probability is worked out until a search asks for it.

use super::graphones::Graphones;
use super::tables::Tables;
use std::ops::Range;

/// Graphones in the longest n-grams: about a word.
pub(super) const ORDER: usize = 7;
/// D for counts of 1, 2 and more.
pub(super) const DISCOUNTS: [f32; 3] = [0.85, 1.4, 1.8];
const BOUNDARY: u32 = Graphones::BOUNDARY.start;
const ROOT: u32 = 0;

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    graphone: u32,
    count: u32,
    /// The same n-gram without its oldest graphone.
    shorter: u32,
    /// Its children end where those of the next node start.
    first_child: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Ngram {
    /// With one more at the end, to close the last range of children.
    nodes: Vec<Node>,
    /// For each node that can have children, 1/Σₓ c(hx) and γ(h).
    shares: Vec<(f32, f32)>,
}

fn discount(count: u32) -> f32 {
    DISCOUNTS[count.min(3) as usize - 1]
}

impl Ngram {
    /// From words with the boundary before, between and after them.
    pub fn count(text: &[u32]) -> Self {
        let mut ngram =
            Self { nodes: vec![Node { count: text.len() as u32 - 1, ..Node::default() }], shares: Vec::new() };
        // For each occurrence of each n-gram of one length, in the nodes' order: the graphone that follows it in the
        // high half, and that graphone's position in the low half.
        let occurrence = |position: usize| u64::from(text[position]) << 32 | position as u64;
        let mut occurrences: Vec<u64> = (0..text.len() - 1).map(occurrence).collect();
        let mut level = 0..1;
        for depth in 0..ORDER {
            let mut read = 0;
            let mut written = 0;
            for parent in level.clone() {
                let Node { graphone, count, shorter, .. } = ngram.nodes[parent];
                ngram.nodes[parent].first_child = ngram.nodes.len() as u32;
                if graphone == BOUNDARY && depth > 1 {
                    continue;
                }
                let end = read + count as usize;
                occurrences[read..end].sort_unstable_by_key(|occurrence| occurrence >> 32);
                while read < end {
                    let graphone = (occurrences[read] >> 32) as u32;
                    let count =
                        occurrences[read..end].iter().take_while(|&next| (next >> 32) as u32 == graphone).count();
                    let shorter = if depth == 0 { ROOT } else { ngram.child_from(shorter, graphone) };
                    ngram.nodes.push(Node { graphone, count: count as u32, shorter, first_child: 0 });
                    if (graphone != BOUNDARY || depth == 0) && depth + 1 < ORDER {
                        for i in 0..count {
                            occurrences[written + i] = occurrence(occurrences[read + i] as u32 as usize + 1);
                        }
                        written += count;
                    }
                    read += count;
                }
            }
            level = level.end..ngram.nodes.len();
        }
        ngram.nodes.push(Node::default());
        let end = level.end as u32;
        for node in &mut ngram.nodes[level.start..] {
            node.first_child = end;
        }
        ngram.count_predecessors(level.start);
        ngram.smooth(level.start);
        ngram
    }

    /// The part of the tables that is its own.
    pub fn to_tables(&self) -> Tables {
        let mut tables = Tables::default();
        for parent in 0..self.shares.len() {
            let children = &self.nodes[self.children(parent as u32)];
            let first = self.nodes[self.nodes[parent].shorter as usize].first_child;
            tables.children.push(children.len() as u32);
            tables.ranks.extend(children.iter().map(|it| if parent == 0 { it.graphone } else { it.shorter - first }));
            tables.counts.extend(children.iter().map(|child| child.count));
        }
        tables
    }

    /// `None` unless the tables are those of a trie in which every search stays in bounds.
    pub fn from_tables(Tables { graphones, children, ranks, counts }: &Tables) -> Option<Self> {
        let parents = children.len();
        let mut nodes = Vec::with_capacity(ranks.len() + 2);
        nodes.push(Node::default());
        let mut stored = ranks.iter().zip(counts);
        for (parent, &len) in children.iter().enumerate() {
            let first_child = nodes.len() as u32;
            nodes.get_mut(parent)?.first_child = first_child;
            let back = nodes[parent].shorter as usize;
            let mut least = 0;
            for _ in 0..len {
                let (&rank, &count) = stored.next()?;
                let choices = if parent == 0 { graphones.len() as u32 + 1 } else { children[back] };
                if !(least..choices).contains(&rank) || count == 0 {
                    return None;
                }
                least = rank + 1;
                let shorter = if parent == 0 { ROOT } else { nodes[back].first_child + rank };
                let graphone = if parent == 0 { rank } else { nodes[shorter as usize].graphone };
                nodes.push(Node { graphone, count, shorter, first_child: 0 });
            }
        }
        let end = nodes.len() as u32;
        nodes.push(Node::default());
        nodes[parents..].iter_mut().for_each(|node| node.first_child = end);
        let mut ngram = Self { nodes, shares: Vec::new() };
        ngram.smooth(parents);
        ngram.nodes.iter().all(|node| (node.shorter as usize) < parents).then_some(ngram)
    }

    /// The first child of `parent` whose graphone is at least `graphone`.
    fn child_from(&self, parent: u32, graphone: u32) -> u32 {
        let children = self.children(parent);
        (children.start + self.nodes[children].partition_point(|child| child.graphone < graphone)) as u32
    }

    fn children(&self, parent: u32) -> Range<usize> {
        self.nodes[parent as usize].first_child as usize..self.nodes[parent as usize + 1].first_child as usize
    }

    fn count_predecessors(&mut self, parents: usize) {
        let mut predecessors = vec![0; parents];
        for node in &self.nodes[1..] {
            predecessors[node.shorter as usize] += 1;
        }
        for (node, count) in self.nodes.iter_mut().zip(predecessors).filter(|(_, count)| *count > 0) {
            node.count = count;
        }
    }

    fn smooth(&mut self, parents: usize) {
        let share = |parent: usize| {
            let counts = self.nodes[self.children(parent as u32)].iter().map(|child| child.count);
            let total: u64 = counts.clone().map(u64::from).sum();
            let freed: f32 = counts.map(discount).sum();
            if total == 0 { (0.0, 1.0) } else { (1.0 / total as f32, freed / total as f32) }
        };
        self.shares = (0..parents).map(share).collect();
    }

    /// The context at the edge of a word; `None` if there were no words.
    pub fn start(&self) -> Option<u32> {
        self.children(ROOT).next().map(|boundary| boundary as u32)
    }

    /// For each of `graphones`, its probability after `context` and the context that it leads to.
    pub fn predict(&self, mut context: u32, graphones: Range<u32>, out: &mut Vec<(f32, u32)>) {
        out.clear();
        out.resize(graphones.len(), (0.0, ROOT));
        let mut weight = 1.0;
        loop {
            let (scale, freed) = self.shares[context as usize];
            let children = self.child_from(context, graphones.start) as usize..self.children(context).end;
            for (index, child) in children.clone().zip(&self.nodes[children]) {
                let Some((probability, next)) = out.get_mut((child.graphone - graphones.start) as usize) else { break };
                let kept = child.count as f32 - if context == ROOT { 0.0 } else { discount(child.count) };
                *probability += weight * scale * kept;
                if *next == ROOT {
                    *next = if index < self.shares.len() { index as u32 } else { child.shorter };
                }
            }
            if context == ROOT {
                return;
            }
            context = self.nodes[context as usize].shorter;
            weight *= freed;
        }
    }
}
