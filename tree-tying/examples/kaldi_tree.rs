//! Grows a triphone tree from Kaldi's statistics, and compares it with one that Kaldi grew from them.
//!
//! Arguments: `treeacc`, `lang/phones/roots.int`, `questions.qst` and Kaldi's `tree`. The new trees get as many
//! pdfs as Kaldi's, without merging, first from Kaldi's questions and then from questions found here.

use io_formats::kaldi::{self as files, Object};
use std::{error::Error, time::Instant};
use tree_tying::{ContextStats, Criterion, GrowOptions, Moments, PhoneId, Root, Tree, cluster_phones, grow, kaldi};

/// Kaldi's floor.
const FLOOR: f64 = 0.01;

fn read_roots(path: &str, stats: &ContextStats) -> Result<Vec<Root>, Box<dyn Error>> {
    let pdf_classes = stats.iter().map(|(_, class, _)| class + 1).max().unwrap_or(1);
    let mut roots = Vec::new();
    for line in std::fs::read_to_string(path)?.lines() {
        let [shared, split, phones @ ..] = &line.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        let phones = phones.iter().map(|id| id.parse().map(PhoneId)).collect::<Result<_, _>>()?;
        roots.push(Root { phones, pdf_classes, shared: *shared == "shared", split: *split == "split" });
    }
    Ok(roots)
}

fn log_likelihood(tree: &Tree, stats: &ContextStats) -> Result<f64, Box<dyn Error>> {
    let mut leaves = vec![Moments::diagonal(stats.dim()); tree.num_pdfs()];
    for (context, pdf_class, moments) in stats.iter() {
        leaves[tree.lookup(context, pdf_class).ok_or("the tree is not of these statistics")?.index()].merge(&moments);
    }
    let criterion = Criterion::new(&vec![FLOOR; stats.dim()])?;
    Ok(leaves.iter().map(|leaf| criterion.log_likelihood(leaf)).sum::<Result<_, _>>()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, stats, roots, questions, tree] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: kaldi_tree TREEACC ROOTS.INT QUESTIONS.QST TREE".into());
    };
    let (tree, start) = (Tree::try_from(&files::Tree::read(tree)?)?, Instant::now());
    let stats = kaldi::stats_from(&files::TreeStats::read(stats)?, tree.width(), tree.centre())?;
    println!("read {} items in {:.3?}", stats.len(), start.elapsed());
    let (roots, given) = (read_roots(roots, &stats)?, kaldi::questions_from(&files::Questions::read(questions)?));

    let start = Instant::now();
    let sets: Vec<_> = roots.iter().map(|root| root.phones.clone()).collect();
    let mut found = cluster_phones(&stats, &sets, &[FLOOR])?;
    println!("found {} questions in {:.3?}", found.len(), start.elapsed());
    // Questions that cut across the sets, such as those about the place in a word, do not come from clustering.
    let cuts = |question: &[PhoneId], set: &[PhoneId]| {
        (1..set.len()).contains(&set.iter().filter(|p| question.contains(p)).count())
    };
    found.extend(given.iter().filter(|question| sets.iter().any(|set| cuts(question, set))).cloned());

    let options = GrowOptions {
        max_leaves: tree.num_pdfs(),
        min_gain: 0.0,
        min_occupancy: 0.0,
        variance_floor: vec![FLOOR],
        ..GrowOptions::default()
    };
    let theirs = log_likelihood(&tree, &stats)?;
    for (name, questions) in [("Kaldi's questions", given), ("questions found here", found)] {
        let start = Instant::now();
        let grown = grow(&stats, &roots, &questions, &options)?;
        let [gain, their_gain] = [grown.gain, theirs - grown.log_likelihood + grown.gain].map(|g| g / grown.occupancy);
        println!(
            "{name}: {:.3?}, {} pdfs, gain a frame {gain:.4}, Kaldi's {their_gain:.4}",
            start.elapsed(),
            grown.leaves.len()
        );
    }
    Ok(())
}
