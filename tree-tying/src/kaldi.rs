//! Conversions to and from Kaldi's `tree`, `treeacc` and `questions.qst`, as [`io_formats::kaldi`] holds them.
//!
//! Trees convert with `Tree::try_from(&kaldi_tree)` and `kaldi::Tree::from(&tree)`, and give the same answers,
//! `None` included. Phones and pdfs keep their numbers.

use crate::render::table_groups;
use crate::{ContextStats, Key, Moments, Node, PdfId, PhoneId, Tree, TreeError};
use io_formats::kaldi::{self, GaussianStats, KeyQuestions, PDF_CLASS_KEY, TreeStatsItem};
use primitives::packed;
use rustc_hash::{FxHashMap, FxHashSet};

fn key_from(key: i32) -> Result<Key, TreeError> {
    match u8::try_from(key) {
        Ok(position) => Ok(Key::Position(position)),
        Err(_) if key == PDF_CLASS_KEY => Ok(Key::PdfClass),
        Err(_) => Err(TreeError::Conversion(format!("key {key}, which is neither the pdf-class nor a position"))),
    }
}

fn key_to(key: Key) -> i32 {
    match key {
        Key::PdfClass => PDF_CLASS_KEY,
        Key::Position(position) => position.into(),
    }
}

impl TryFrom<&kaldi::Tree> for Tree {
    type Error = TreeError;

    fn try_from(tree: &kaldi::Tree) -> Result<Self, TreeError> {
        // Breadth first: `sources[i]` is the node of Kaldi's tree that becomes node i.
        let mut sources = vec![0];
        let mut nodes = Vec::new();
        let mut used = vec![false; tree.nodes.len()];
        let mut sets = Vec::new();
        let mut set_ids = FxHashMap::default();
        while let Some(&index) = sources.get(nodes.len()) {
            let node = tree.nodes.get(index).ok_or(TreeError::Node { index, problem: "is missing" })?;
            let has_children = matches!(node, kaldi::Node::Table { .. } | kaldi::Node::Split { .. });
            if std::mem::replace(&mut used[index], true) && has_children {
                return Err(TreeError::Node { index, problem: "has two parents" });
            }
            let mut adopt = |&child: &u32| {
                sources.push(child as usize);
                sources.len() as u32 - 1
            };
            nodes.push(match node {
                kaldi::Node::Absent => Node::Absent,
                kaldi::Node::Leaf(pdf) => Node::Leaf(PdfId(*pdf)),
                kaldi::Node::Table { key, children } => {
                    Node::Table { key: key_from(*key)?, children: children.iter().map(adopt).collect() }
                }
                kaldi::Node::Split { key, set, yes, no } => {
                    let set = *set_ids.entry(set).or_insert_with(|| {
                        sets.push(set.clone());
                        sets.len() as u32 - 1
                    });
                    Node::Split { key: key_from(*key)?, set, yes: adopt(yes), no: adopt(no) }
                }
            });
        }
        Self::new(tree.width as usize, tree.centre as usize, sets, nodes)
    }
}

/// What a node of the exported tree stands for.
enum Source {
    Node(usize),
    /// Some children of a table, each with the values that lead to it.
    Groups(Key, Vec<(usize, Vec<u32>)>),
    /// No answer. Kaldi takes `NULL` only in a table, so this is a table of nothing else.
    Refusal,
}

impl Source {
    fn of_branch(tree: &Tree, child: u32) -> Self {
        if tree.nodes()[child as usize] == Node::Absent { Self::Refusal } else { Self::Node(child as usize) }
    }

    fn of_groups(key: Key, groups: &[(usize, Vec<u32>)]) -> Self {
        if let [(child, _)] = groups { Self::Node(*child) } else { Self::Groups(key, groups.to_vec()) }
    }
}

impl From<&Tree> for kaldi::Tree {
    /// Kaldi's tables cannot share a subtree, so one that does becomes a balanced tree of questions.
    fn from(tree: &Tree) -> Self {
        let mut sources = std::collections::VecDeque::from([Source::of_branch(tree, 0)]);
        let mut nodes = Vec::new();
        while let Some(source) = sources.pop_front() {
            let mut adopt = |child: Source| {
                sources.push_back(child);
                (nodes.len() + sources.len()) as u32
            };
            let mut split = |key: Key, set: Vec<u32>, [yes, no]: [Source; 2]| kaldi::Node::Split {
                key: key_to(key),
                set,
                yes: adopt(yes),
                no: adopt(no),
            };
            let values = |groups: &[(usize, Vec<u32>)]| {
                let mut values: Vec<u32> = groups.iter().flat_map(|(_, values)| values).copied().collect();
                values.sort_unstable();
                values
            };
            let node = match source {
                Source::Refusal => kaldi::Node::Table { key: PDF_CLASS_KEY, children: Vec::new() },
                Source::Groups(key, groups) => {
                    let (yes, no) = groups.split_at(groups.len() / 2);
                    split(key, values(yes), [yes, no].map(|half| Source::of_groups(key, half)))
                }
                Source::Node(index) => match &tree.nodes()[index] {
                    Node::Absent => kaldi::Node::Absent,
                    Node::Leaf(pdf) => kaldi::Node::Leaf(pdf.0),
                    &Node::Split { key, set, yes, no } => {
                        split(key, tree.sets()[set as usize].clone(), [yes, no].map(|to| Source::of_branch(tree, to)))
                    }
                    Node::Table { key, children } => {
                        let groups = table_groups(tree, children);
                        let is_leaf = |child: usize| matches!(tree.nodes()[child], Node::Leaf(_));
                        if groups.iter().all(|(child, values)| values.len() == 1 || is_leaf(*child)) {
                            let children = children.iter().map(|&child| adopt(Source::Node(child as usize))).collect();
                            kaldi::Node::Table { key: key_to(*key), children }
                        } else {
                            split(*key, values(&groups), [Source::of_groups(*key, &groups), Source::Refusal])
                        }
                    }
                },
            };
            nodes.push(node);
        }
        Self { width: tree.width() as u32, centre: tree.centre() as u32, nodes }
    }
}

/// Takes the statistics of `acc-tree-stats`, which do not record their own window. A position that an item lacks
/// becomes [`ContextStats::UNKNOWN`].
pub fn stats_from(stats: &kaldi::TreeStats, width: usize, centre: usize) -> Result<ContextStats, TreeError> {
    let dim = stats.items.iter().find_map(|item| Some(item.stats.as_ref()?.sums.len()));
    let dim = dim.ok_or_else(|| TreeError::Conversion("tree statistics that are empty".into()))?;
    let mut out = ContextStats::new(width, centre, dim, false)?;
    let mut context = Vec::new();
    for (index, item) in stats.items.iter().enumerate() {
        let Some(GaussianStats { count, sums, squares, .. }) = &item.stats else { continue };
        let refuse = |problem: &str| TreeError::Conversion(format!("item {index} of the statistics, which {problem}"));
        let value = |wanted: i32| item.event.iter().find(|(key, _)| *key == wanted).map(|&(_, value)| value);
        if item.event.iter().any(|&(key, _)| !(PDF_CLASS_KEY..width as i32).contains(&key)) {
            return Err(refuse(&format!("has a wider context than {width}")));
        }
        let pdf_class = value(centre as i32).and(value(PDF_CLASS_KEY));
        let pdf_class = pdf_class.ok_or_else(|| refuse(&format!("lacks the pdf-class or the phone at {centre}")))?;
        context.clear();
        context.extend((0..width as i32).map(|key| value(key).map_or(ContextStats::UNKNOWN, PhoneId)));
        let moments = Moments::from_values(dim, false, [&[*count][..], sums, squares].concat());
        out.insert(&context, pdf_class, moments.map_err(|_| refuse("has another dimension"))?)?;
    }
    Ok(out)
}

/// Gives statistics for `build-tree` and `gmm-init-model`, in Kaldi's order. Of full ones only the diagonal is kept.
/// Kaldi stores the variance floor with them; its default is 0.01.
pub fn stats_to(stats: &ContextStats, variance_floor: f64) -> kaldi::TreeStats {
    let item = |(context, pdf_class, moments): (&[PhoneId], u32, Moments)| {
        let known = (0..).zip(context).filter(|(_, phone)| **phone != ContextStats::UNKNOWN);
        let square = |d: usize| moments.second()[if moments.is_full() { packed(d, d) } else { d }];
        let squares = (0..moments.dim()).map(square).collect();
        TreeStatsItem {
            event: [(PDF_CLASS_KEY, pdf_class)].into_iter().chain(known.map(|(key, phone)| (key, phone.0))).collect(),
            stats: Some(GaussianStats {
                count: moments.count(),
                variance_floor,
                sums: moments.sum().to_vec(),
                squares,
            }),
        }
    };
    let mut items: Vec<_> = stats.iter().map(item).collect();
    items.sort_unstable_by(|a, b| a.event.cmp(&b.event));
    kaldi::TreeStats { items }
}

/// The distinct questions about phones, whatever position they were listed for.
pub fn questions_from(questions: &kaldi::Questions) -> Vec<Vec<PhoneId>> {
    let mut seen = FxHashSet::default();
    let sets = questions.keys.iter().filter(|key| key.key != PDF_CLASS_KEY).flat_map(|key| &key.sets);
    sets.filter(|&set| seen.insert(set)).map(|set| set.iter().copied().map(PhoneId).collect()).collect()
}

/// What `compile-questions` makes: the questions for each of `width` positions, and "is it k or less?" for phones
/// of up to `pdf_classes` classes.
pub fn questions_to(questions: &[Vec<PhoneId>], width: u8, pdf_classes: u16) -> kaldi::Questions {
    let sorted = |set: &Vec<PhoneId>| set.iter().map(|phone| phone.0).collect::<std::collections::BTreeSet<_>>();
    let phones: Vec<Vec<u32>> = questions.iter().map(|set| sorted(set).into_iter().collect()).collect();
    let classes: Vec<Vec<u32>> = (1..pdf_classes).map(|count| (0..count.into()).collect()).collect();
    let for_key = |key| {
        let sets = if key == PDF_CLASS_KEY { &classes } else { &phones };
        KeyQuestions { key, sets: sets.clone(), refine_iterations: 0, refine_top_n: 2 }
    };
    kaldi::Questions { keys: (PDF_CLASS_KEY..width.into()).map(for_key).collect() }
}
