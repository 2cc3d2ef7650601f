//! Growing a tree best split first, and merging its leaves.
//!
//! Best-first order looks serial, but a node's best split depends on nothing except its items. So nodes are
//! evaluated ahead, in parallel rounds, and after each round the order is replayed on the gains known so far.
//! When the replay needs no node that is still unevaluated, it is exactly the serial result.

use crate::agglomerate::agglomerate;
use crate::roots::Trunk;
use crate::split::{Candidate, Questions, Split, Splitter};
use crate::{ContextStats, Criterion, Key, Moments, Node, PdfId, PhoneId, Root, Tree, TreeError};
use primitives::NonExhaustive;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// Merging stops just under the least gain, or rounding would decide whether that very split is undone.
const JUST_UNDER: f64 = 1.0 - 1e-6;
/// Near the limit on leaves, a round evaluates one in this many of the waiting nodes, but enough to keep each thread
/// busy. Only speed depends on these.
const EVALUATED_ONE_IN: usize = 3;
const NODES_PER_THREAD: usize = 4;

/// Which leaves share a pdf once the tree has grown. Only leaves that grew from the same starting leaf are merged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Merge {
    /// Every leaf has its own pdf.
    #[default]
    Never,
    /// Merge while that loses less than the least useful split gained.
    BelowSmallestSplit,
    /// Merge while that loses less than this many nats.
    Below(f64),
}

/// When to stop growing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GrowOptions {
    /// Stop at this many leaves; the roots get theirs even if they are more. Default: no limit.
    pub max_leaves: usize,
    /// Make no split that gains fewer nats. Default 300, which suits speech features of about 40 dimensions.
    pub min_gain: f64,
    /// Make no split that leaves either side less weight. Default 20.
    pub min_occupancy: f64,
    /// A floor for each dimension, or one for all. Default: none given, which means 1% of the data's variance.
    pub variance_floor: Vec<f64>,
    /// Default: [`Merge::Never`].
    pub merge: Merge,
    /// About how many pdfs make a set of [siblings](Grown::siblings). Default 1.
    pub siblings: usize,
    #[doc(hidden)]
    #[serde(skip)]
    pub non_exhaustive: NonExhaustive,
}

impl Default for GrowOptions {
    fn default() -> Self {
        Self {
            max_leaves: usize::MAX,
            min_gain: 300.0,
            min_occupancy: 20.0,
            variance_floor: Vec::new(),
            merge: Merge::Never,
            siblings: 1,
            non_exhaustive: NonExhaustive::default(),
        }
    }
}

impl GrowOptions {
    fn check(&self) -> Result<(), TreeError> {
        let merge = if let Merge::Below(loss) = self.merge { loss } else { 0.0 };
        let limits = [("min_gain", self.min_gain), ("min_occupancy", self.min_occupancy), ("merge", merge)];
        match limits.into_iter().find(|(_, value)| value.is_nan() || *value < 0.0) {
            Some((name, _)) => Err(TreeError::Option { name, rule: "zero or more" }),
            None => Ok(()),
        }
    }
}

/// A grown tree and what it achieves.
#[derive(Clone, Debug, PartialEq)]
pub struct Grown {
    /// The tree. Its pdfs are numbered root by root.
    pub tree: Tree,
    /// The moments of each pdf; empty for a root without data.
    pub leaves: Vec<Moments>,
    /// The log-likelihood of the data with one Gaussian for each pdf.
    pub log_likelihood: f64,
    /// How much higher that is than before any split, in nats, after merging.
    pub gain: f64,
    /// The weight of all the data.
    pub occupancy: f64,
    /// The gain of each split, in the order in which they were made.
    pub split_gains: Vec<f64>,
    /// How many pdfs merging saved.
    pub merged: usize,
    /// The pdfs in sets of like ones, which a smaller tree would have tied. Their models can learn from each other. Each pdf
    /// is in one set, and a set grew from one starting leaf.
    pub siblings: Vec<Vec<PdfId>>,
}

impl Grown {
    /// Two lines of rounded figures.
    pub fn summary(&self) -> String {
        let per_frame = |total: f64| if self.occupancy > 0.0 { total / self.occupancy } else { 0.0 };
        format!(
            "{}\nframes {:.1}, log-likelihood per frame {:.3}, gain per frame {:.3}, pdfs without data {}",
            self.tree.summary(),
            self.occupancy,
            per_frame(self.log_likelihood),
            per_frame(self.gain),
            self.leaves.iter().filter(|leaf| leaf.count() <= 0.0).count(),
        )
    }
}

/// The first `budget` splits in best-first order, as far as the evaluated nodes show it.
fn replay(candidates: &[Candidate], stems: usize, budget: usize) -> Vec<(usize, Split)> {
    // Positive floats order like their bits. Ties go to the node that the replay met first, since the
    // positions of candidates depend on how many were evaluated at a time.
    let entry = |index: usize, met: usize| Some((candidates[index].split?.gain.to_bits(), Reverse(met), index));
    let mut queue: BinaryHeap<_> = (0..stems).filter_map(|stem| entry(stem, stem)).collect();
    let mut order = Vec::new();
    while let Some((_, _, index)) = queue.pop().filter(|_| order.len() < budget) {
        let met = stems + 2 * order.len();
        order.extend(candidates[index].split.map(|split| (index, split)));
        if let Some(yes) = candidates[index].children {
            queue.extend(entry(yes, met).into_iter().chain(entry(yes + 1, met + 1)));
        }
    }
    order
}

/// Evaluates nodes until the best `budget` splits are certain, and returns those.
fn search(splitter: &Splitter<'_>, candidates: &mut Vec<Candidate>, budget: usize) -> Vec<(usize, Split)> {
    let stems = candidates.len();
    loop {
        let order = replay(candidates, stems, budget);
        let mut wanted: Vec<_> = order.iter().filter(|(index, _)| candidates[*index].children.is_none()).collect();
        if wanted.is_empty() {
            return order;
        }
        // Children that are still unknown tend to push the weaker splits out of the budget, so those wait.
        if order.len() + 2 * wanted.len() > budget {
            wanted.truncate((wanted.len() / EVALUATED_ONE_IN).max(NODES_PER_THREAD * rayon::current_num_threads()));
        }
        let expand = |&&(index, split): &&(usize, Split)| splitter.children(&candidates[index], split);
        let children: Vec<_> = wanted.par_iter().with_max_len(1).map(expand).collect();
        for (&(index, _), pair) in wanted.into_iter().zip(children) {
            let first = candidates.len();
            candidates[index].adopt(first);
            candidates.extend(pair);
        }
    }
}

/// A leaf before merging: its node in the tree, and the candidate that has its sums.
#[derive(PartialEq)]
struct GrownLeaf {
    node: usize,
    candidate: usize,
}

/// The nodes and sets of a tree in the making.
struct Builder<'a> {
    splitter: &'a Splitter<'a>,
    candidates: &'a [Candidate],
    made: FxHashMap<usize, Split>,
    nodes: Vec<Node>,
    sets: Vec<Vec<u32>>,
    set_ids: FxHashMap<&'a [u32], u32>,
}

impl Builder<'_> {
    /// Writes out the splits below one stem. Returns its leaves.
    fn attach(&mut self, node: usize, stem: usize) -> Vec<GrownLeaf> {
        let mut leaves = Vec::new();
        let mut pending = vec![(node, stem)];
        while let Some((node, index)) = pending.pop() {
            let (Some(split), Some(child)) = (self.made.get(&index), self.candidates[index].children) else {
                leaves.push(GrownLeaf { node, candidate: index });
                continue;
            };
            let values = &self.splitter.questions(split.key).sets[split.question];
            let set = *self.set_ids.entry(values).or_insert_with(|| {
                self.sets.push(values.clone());
                self.sets.len() as u32 - 1
            });
            let is_class = split.key == self.splitter.stats.width();
            let key = if is_class { Key::PdfClass } else { Key::Position(split.key as u8) };
            let yes = self.nodes.len();
            self.nodes[node] = Node::Split { key, set, yes: yes as u32, no: yes as u32 + 1 };
            self.nodes.extend([Node::Absent, Node::Absent]);
            pending.extend([(yes + 1, child + 1), (yes, child)]);
        }
        leaves
    }
}

/// For each of one stem's leaves, the first leaf that shares its pdf.
fn merge_leaves(criterion: &Criterion, sums: Vec<Vec<f64>>, max_loss: f64) -> Vec<usize> {
    let mut firsts: Vec<usize> = (0..sums.len()).collect();
    if max_loss > 0.0 {
        for (kept, absorbed) in agglomerate(criterion, sums, max_loss).into_iter().rev() {
            firsts[absorbed] = firsts[kept];
        }
    }
    firsts
}

/// The pdfs of each stem in sets of about `size`. They are merged while that loses less than the last split gained in a
/// tree that is so many times smaller.
fn siblings(
    criterion: &Criterion,
    leaves: &[Moments],
    stems: &[Range<usize>],
    split_gains: &[f64],
    size: usize,
) -> Vec<Vec<PdfId>> {
    let mut gains = split_gains.to_vec();
    gains.sort_by(|a, b| b.total_cmp(a));
    let splits = (leaves.len() / size.max(1)).saturating_sub(stems.len());
    let max_loss = gains.get(splits).copied().filter(|_| size > 1).unwrap_or(0.0);
    let sets_of = |stem: &Range<usize>| {
        let sums = leaves[stem.clone()].iter().map(|leaf| leaf.values().to_vec()).collect();
        let mut sets = vec![Vec::new(); stem.len()];
        for (pdf, first) in stem.clone().zip(merge_leaves(criterion, sums, max_loss)) {
            sets[first].push(PdfId::from_index(pdf));
        }
        sets.into_iter().filter(|set| !set.is_empty())
    };
    stems.par_iter().flat_map_iter(sets_of).collect()
}

/// The items with data under each stem.
fn items_by_stem(stats: &ContextStats, roots: &[Root], trunk: &Trunk) -> Result<Vec<Vec<usize>>, TreeError> {
    let mut items = vec![Vec::new(); trunk.stems.len()];
    for item in (0..stats.len()).filter(|&item| stats.sums(item)[0] > 0.0) {
        let key = stats.key(item);
        items[trunk.stem(roots, key[stats.centre()], key[stats.width()].0)?].push(item);
    }
    Ok(items)
}

/// Grows a tree from `roots`, always making the split that gains most under the [`Criterion`].
///
/// Each of `questions` is a set of phones, and is asked of every position in the context, the centre too; it may
/// hold [`PhoneId::EDGE`]. Of questions that divide the seen phones alike, the first is used, and it decides
/// where unseen phones go. The pdf-class is asked "is it k or less?".
pub fn grow(
    stats: &ContextStats,
    roots: &[Root],
    questions: &[Vec<PhoneId>],
    options: &GrowOptions,
) -> Result<Grown, TreeError> {
    options.check()?;
    let trunk = Trunk::new(roots, stats.centre())?;
    let items = items_by_stem(stats, roots, &trunk)?;
    let criterion = Criterion::for_stats(stats, &options.variance_floor)?;
    let splitter = Splitter {
        stats,
        criterion: &criterion,
        phones: Questions::about_phones(questions)?,
        classes: Questions::about_classes(roots.iter().fold(0, |most, root| root.pdf_classes.max(most)))?,
        min_gain: options.min_gain,
        min_occupancy: options.min_occupancy,
    };
    let stems = items.into_par_iter().zip(&trunk.stems).with_max_len(1);
    let mut candidates: Vec<_> = stems.map(|(items, stem)| splitter.stem(items, roots[stem.root].split)).collect();
    let mut unsplit = 0.0;
    for (candidate, stem) in candidates.iter().zip(&trunk.stems) {
        unsplit += criterion.of(&candidate.sums);
        if !(unsplit.is_finite() && candidate.sums.iter().all(|sum| sum.is_finite())) {
            return Err(TreeError::Root { index: stem.root, problem: "has data whose sums are not finite".into() });
        }
    }
    let order = search(&splitter, &mut candidates, options.max_leaves.saturating_sub(trunk.stems.len()));
    let split_gains: Vec<f64> = order.iter().map(|(_, split)| split.gain).collect();
    let max_loss = match options.merge {
        Merge::Never => 0.0,
        Merge::BelowSmallestSplit => split_gains.iter().copied().fold(f64::INFINITY, f64::min) * JUST_UNDER,
        Merge::Below(loss) => loss,
    };

    let mut builder = Builder {
        splitter: &splitter,
        candidates: &candidates,
        made: order.into_iter().collect(),
        nodes: trunk.nodes,
        sets: Vec::new(),
        set_ids: FxHashMap::default(),
    };
    let grown_leaves: Vec<_> =
        trunk.stems.iter().enumerate().map(|(index, stem)| builder.attach(stem.node, index)).collect();
    let sums_of = |leaf: &GrownLeaf| candidates[leaf.candidate].sums.clone();
    let firsts: Vec<_> = grown_leaves
        .par_iter()
        .map(|grown_leaves| merge_leaves(&criterion, grown_leaves.iter().map(sums_of).collect(), max_loss))
        .collect();
    let mut leaves = Vec::<Moments>::new();
    let mut pdfs_of_stems = Vec::new();
    for (grown_leaves, firsts) in grown_leaves.iter().zip(firsts) {
        let first_pdf = leaves.len();
        for (leaf, first) in grown_leaves.iter().zip(firsts) {
            let moments = stats.moments(sums_of(leaf));
            let pdf = match builder.nodes[grown_leaves[first].node] {
                Node::Leaf(pdf) if grown_leaves[first] != *leaf => {
                    leaves[pdf.index()].merge(&moments);
                    pdf
                }
                _ => {
                    leaves.push(moments);
                    PdfId::from_index(leaves.len() - 1)
                }
            };
            builder.nodes[leaf.node] = Node::Leaf(pdf);
        }
        pdfs_of_stems.push(first_pdf..leaves.len());
    }
    let log_likelihood: f64 = leaves.iter().map(|leaf| criterion.of(leaf.values())).sum();
    Ok(Grown {
        tree: Tree::new(stats.width(), stats.centre(), builder.sets, builder.nodes)?,
        log_likelihood,
        gain: log_likelihood - unsplit,
        occupancy: leaves.iter().map(Moments::count).sum(),
        merged: trunk.stems.len() + split_gains.len() - leaves.len(),
        siblings: siblings(&criterion, &leaves, &pdfs_of_stems, &split_gains, options.siblings),
        split_gains,
        leaves,
    })
}
