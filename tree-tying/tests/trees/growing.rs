//! The likelihood, the choice of splits, merging and questions.

use crate::oracle::{self, Frame, assert_close, frames, gather, options, phones, shared_root};
use std::collections::BTreeSet;
use tree_tying::{ContextStats, Criterion, GrowOptions, Grown, Merge, PhoneId, Root, cluster_phones, grow};

fn some_questions() -> Vec<Vec<PhoneId>> {
    [&[1, 2][..], &[3, 4, 5, 6], &[2, 4, 6], &[0], &[1], &[3], &[5, 6], &[9], &[]]
        .map(|ids| phones(ids.to_vec()))
        .into()
}

/// The tree gives the frames of each group one pdf, which has their weight and nothing else.
#[track_caller]
fn assert_same_groups(grown: &Grown, groups: &[Vec<&Frame>]) {
    assert_eq!(grown.tree.num_pdfs(), groups.len());
    for group in groups {
        let pdfs: BTreeSet<_> = group.iter().map(|f| grown.tree.lookup(&f.context, f.class).unwrap()).collect();
        assert_eq!(pdfs.len(), 1);
        assert_close(grown.leaves[pdfs.first().unwrap().index()].count(), oracle::weight(group));
    }
}

#[test]
fn the_closed_form_is_the_sum_over_frames_with_and_without_flooring() {
    for (dim, count, floor) in [(1, 50, 1e-3), (5, 50, 1e-3), (5, 50, 1.2), (9, 3, 0.01), (39, 99, 1e-12), (4, 1, 0.1)]
    {
        let frames = frames(1, count, 3, 4, dim);
        for full in [false, true] {
            let found = Criterion::new(&vec![floor; dim]).unwrap().log_likelihood(&gather(&frames, full).total());
            assert_close(found.unwrap(), oracle::log_likelihood(&frames.iter().collect::<Vec<_>>(), full, floor));
        }
    }
}

#[test]
fn every_split_is_the_best_of_all_under_each_stopping_rule() {
    let rules = [
        options(14),
        GrowOptions { min_gain: 25.0, ..options(99) },
        GrowOptions { min_occupancy: 22.0, ..options(99) },
    ];
    for (seed, (width, dim, full)) in (0..).zip([(3, 9, false), (3, 3, true), (1, 2, false), (5, 3, false)]) {
        let frames = frames(seed, 400, width, 6, dim);
        let (low, high) = frames.iter().partition::<Vec<_>, _>(|frame| frame.context[width / 2].0 <= 2);
        let roots = [shared_root(1..=2), shared_root(3..=6)];
        for options in &rules {
            let grown = grow(&gather(&frames, full), &roots, &some_questions(), options).unwrap();
            let (gains, leaves) =
                oracle::grow_greedily(vec![low.clone(), high.clone()], &some_questions(), full, options);
            assert_eq!(grown.split_gains.len(), gains.len());
            grown.split_gains.iter().zip(&gains).for_each(|(&found, &expected)| assert_close(found, expected));
            assert_close(grown.gain, gains.iter().sum());
            assert_same_groups(&grown, &leaves);
        }
    }
}

#[test]
fn more_phones_than_fit_in_one_word_split_as_well() {
    let frames = frames(3, 900, 3, 140, 2);
    let questions: Vec<_> = (2..9).map(|step| phones((0..=140).filter(|id| (id % step == 0) == (step < 5)))).collect();
    let grown = grow(&gather(&frames, false), &[shared_root(1..=140)], &questions, &options(7)).unwrap();
    assert_same_groups(&grown, &oracle::grow_greedily(vec![frames.iter().collect()], &questions, false, &options(7)).1);
}

#[test]
fn leaves_merge_closest_pair_first() {
    let frames = frames(4, 600, 3, 6, 2);
    let (gains, leaves) = oracle::grow_greedily(vec![frames.iter().collect()], &some_questions(), false, &options(24));
    let smallest = gains.iter().copied().fold(f64::INFINITY, f64::min);
    for (merge, max_loss) in [(Merge::Below(20.0), 20.0), (Merge::BelowSmallestSplit, smallest - 1e-4)] {
        let options = GrowOptions { merge, ..options(24) };
        let grown = grow(&gather(&frames, false), &[shared_root(1..=6)], &some_questions(), &options).unwrap();
        let mut groups = leaves.clone();
        assert_eq!(grown.merged, oracle::merge_greedily(&mut groups, max_loss).len());
        assert!(grown.merged > 0);
        assert_same_groups(&grown, &groups);
        assert_close(grown.log_likelihood, groups.iter().map(|group| oracle::log_likelihood(group, false, 0.01)).sum());
    }
}

#[test]
fn questions_are_the_clusters_of_each_state_and_the_sets_themselves() {
    let frames = frames(5, 900, 1, 12, 3);
    let sets: Vec<_> = (1..=14).map(|id| phones([id])).collect();
    let mut expected: BTreeSet<_> = sets.iter().cloned().collect();
    for class in 0..3 {
        let of = |id| frames.iter().filter(|frame| frame.context[0].0 == id && frame.class == class).collect();
        for group in oracle::merge_greedily(&mut (1..=12).map(of).collect(), f64::INFINITY) {
            expected.insert(phones(group.iter().map(|frame| frame.context[0].0).collect::<BTreeSet<_>>()));
        }
    }
    expected.remove(&phones(1..=12));
    for full in [false, true] {
        let questions = cluster_phones(&gather(&frames, full), &sets, &[0.01]).unwrap();
        assert_eq!(questions.len(), expected.len());
        assert_eq!(questions.into_iter().collect::<BTreeSet<_>>(), expected);
    }
}

#[test]
fn every_context_gets_a_leaf_and_reachable_lists_exactly_those() {
    let mut frames = frames(6, 500, 3, 5, 2);
    for frame in frames.iter_mut().filter(|frame| frame.context[1].0 == 1) {
        frame.context = vec![ContextStats::UNKNOWN, PhoneId(1), ContextStats::UNKNOWN];
    }
    let fixed = Root { split: false, ..shared_root([5]) };
    let roots = [shared_root([1]), Root::new(phones([2, 3, 4, 6]), 3), fixed, Root::new(phones([7]), 3)];
    let grown = grow(&gather(&frames, false), &roots, &some_questions(), &options(60)).unwrap();
    for (phone, class) in (1..=7).flat_map(|phone| (0..3).map(move |class| (phone, class))) {
        let lookup = |both: u32| grown.tree.lookup(&phones([both / 12, phone, both % 12]), class).unwrap();
        let pdfs: Vec<_> = (0..144).map(lookup).collect::<BTreeSet<_>>().into_iter().collect();
        assert_eq!(grown.tree.reachable(PhoneId(phone), class), pdfs);
        assert_eq!(pdfs.len() == 1, [1, 5, 7].contains(&phone));
        assert_eq!(grown.leaves[pdfs[0].index()].count() == 0.0, phone == 7);
    }
    assert_eq!(grown.tree.lookup(&phones([1, 8, 1]), 0), None);
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let stats = gather(&frames(7, 30_000, 3, 20, 2), false);
    let run = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let questions = cluster_phones(&stats, &(1..=20).map(|id| phones([id])).collect::<Vec<_>>(), &[]).unwrap();
            let options = GrowOptions { merge: Merge::BelowSmallestSplit, ..options(300) };
            grow(&stats, &[shared_root(1..=20)], &questions, &options).unwrap()
        })
    };
    let grown = run(1);
    assert_close(grown.occupancy, stats.total().count());
    assert_eq!(grown, run(7));
}

#[test]
fn default_floors_follow_the_scale_of_the_data_and_allow_a_constant_column() {
    let tree = |scale: f32| {
        let mut frames = frames(8, 400, 3, 6, 3);
        for frame in &mut frames {
            frame.values = frame.values.iter().chain(&[0.7, 0.0]).map(|value| value * scale).collect();
        }
        let options = GrowOptions { variance_floor: Vec::new(), ..options(12) };
        grow(&gather(&frames, false), &[shared_root(1..=6)], &some_questions(), &options).unwrap().tree
    };
    assert_eq!(tree(1.0).num_pdfs(), 12);
    assert_eq!(tree(1e-6), tree(1.0));
    assert_eq!(tree(1e6), tree(1.0));
}
