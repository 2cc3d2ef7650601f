//! An interpolated Kneser-Ney model of graphones.
//!
//! P(g | h) = (c(hg) − D(c(hg))) / Σₓ c(hx) + γ(h)·P(g | h′), where h′ is h without its oldest graphone and γ(h) is the
//! share that the discounts D set free. c counts occurrences for the longest n-grams and those that start a word, and
//! distinct predecessors for the others.
//!
//! The n-grams stay packed as their [`Tables`] have them, and no probability is worked out until a search asks for it.
//! So a stored model is ready at once.

use super::graphones::Graphones;
use super::tables::{ORDER, ROOT, Tables};
use primitives::{PackedInts, PackedRanges};
use std::ops::Range;

/// D for counts of 1, 2 and more.
pub(super) const DISCOUNTS: [f32; 3] = [0.85, 1.4, 1.8];

/// The latest graphones, as far back as the model knows them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Context {
    /// The nodes of the last none, the last one, the last two and so on. Past `depth` they are the root.
    nodes: [u32; ORDER],
    depth: usize,
}

/// What a history h makes of the probabilities after it.
#[derive(Clone, Copy, Debug)]
struct Shares {
    /// 1/Σₓ c(hx).
    per_count: f32,
    /// γ(h).
    freed: f32,
}

#[derive(Clone, Debug)]
pub(super) struct Ngram {
    children: PackedRanges,
    ranks: PackedInts,
    repeats: PackedInts,
    /// Those of the root and the unigrams, which have too many children to sum at every step.
    first_shares: Vec<Shares>,
}

fn discount(repeats: u32) -> f32 {
    DISCOUNTS[repeats.min(2) as usize]
}

impl Ngram {
    /// From words with the boundary before, between and after them.
    pub fn count(text: &[u32]) -> Self {
        Self::from_tables(super::counting::count(text)).expect("the tables were made to fit")
    }

    /// The part of the tables that is its own.
    pub fn to_tables(&self) -> Tables {
        Tables {
            graphones: Vec::new(),
            children: self.children.lengths().clone(),
            ranks: self.ranks.clone(),
            repeats: self.repeats.clone(),
        }
    }

    /// `None` unless the tables' lengths fit together. Then every search stays in bounds, whatever they hold.
    pub fn from_tables(Tables { children, ranks, repeats, .. }: Tables) -> Option<Self> {
        let children = PackedRanges::new(children, ranks.len()).filter(|_| repeats.len() == ranks.len())?;
        let mut ngram = Self { children, ranks, repeats, first_shares: Vec::new() };
        let unigrams = ngram.children(ROOT).len() as u32;
        ngram.first_shares = (ROOT..=unigrams).map(|node| ngram.shares(ngram.children(node))).collect();
        Some(ngram)
    }

    /// Their places in the tables.
    fn children(&self, node: u32) -> Range<usize> {
        let is_parent = (node as usize) < self.children.lengths().len();
        if is_parent { self.children.get(node as usize) } else { 0..0 }
    }

    fn shares(&self, children: Range<usize>) -> Shares {
        let mut total = 0;
        let mut freed = 0.0;
        self.repeats.slice(children).for_each(|repeats| {
            total += u64::from(repeats) + 1;
            freed += discount(repeats);
        });
        match total {
            0 => Shares { per_count: 0.0, freed: 1.0 },
            _ => Shares { per_count: 1.0 / total as f32, freed: freed / total as f32 },
        }
    }

    /// The first of some `children` whose rank is at least `rank`, or else their end.
    fn first_from(&self, Range { mut start, mut end }: Range<usize>, rank: u32) -> usize {
        // Graphones are asked for in order, so it is often the very next.
        let mut middle = start;
        while start < end {
            if self.ranks.get(middle) < rank {
                start = middle + 1;
            } else {
                end = middle;
            }
            middle = start.midpoint(end);
        }
        start
    }

    /// The context at the edge of a word; `None` if there were no words.
    pub fn start(&self) -> Option<Context> {
        let mut predictions = Vec::new();
        self.predict(Context::default(), Graphones::BOUNDARY, &mut predictions);
        predictions.pop().map(|(_, context)| context).filter(|context| context.depth > 0)
    }

    /// For each of `graphones`, its probability after `context` and the context that it leads to.
    pub fn predict(&self, context: Context, graphones: Range<u32>, out: &mut Vec<(f32, Context)>) {
        out.clear();
        out.resize(graphones.len(), (0.0, Context::default()));
        // The first child of the history that is one graphone shorter. Ranks count from it.
        let mut first_shorter = ROOT;
        for (depth, &history) in context.nodes[..=context.depth].iter().enumerate() {
            let children = self.children(history);
            let shares = self.first_shares.get(history as usize).copied();
            let Shares { per_count, freed } = shares.unwrap_or_else(|| self.shares(children.clone()));
            let mut place = children.start;
            for (graphone, (probability, next)) in graphones.clone().zip(out.iter_mut()) {
                *probability *= freed;
                // An n-gram is known only if its shorter form is.
                if next.depth < depth {
                    continue;
                }
                let rank = if depth == 0 { graphone } else { next.nodes[depth] - first_shorter };
                place = self.first_from(place..children.end, rank);
                if place == children.end || self.ranks.get(place) != rank {
                    continue;
                }
                let repeats = self.repeats.get(place);
                let kept = repeats as f32 + 1.0 - if depth == 0 { 0.0 } else { discount(repeats) };
                *probability += per_count * kept;
                if depth + 1 < ORDER {
                    next.depth = depth + 1;
                    next.nodes[depth + 1] = place as u32 + 1;
                }
            }
            first_shorter = children.start as u32 + 1;
        }
    }
}
