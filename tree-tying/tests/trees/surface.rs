//! What people read, what is saved, and what is refused.

use crate::oracle::{assert_close, frames, gather, options, phones, shared_root};
use serde_json::{Value, json};
use tree_tying::{
    ContextStats, GrowOptions, Grown, Key, Moments, Node, PdfId, PhoneId, Root, Tree, TreeError, cluster_phones, grow,
};

fn small() -> Grown {
    let roots = [shared_root(1..=3), Root::new(phones([4]), 3)];
    let questions = [phones([1, 2]), phones([2, 4]), phones([0, 3])];
    grow(&gather(&frames(11, 500, 3, 4, 2), false), &roots, &questions, &options(10)).unwrap()
}

#[test]
fn a_tree_as_text_and_as_graphviz() {
    let (grown, name) = (small(), |phone: PhoneId| ["#", "a", "\"e", "i\\", "&lt;"][phone.index()].to_owned());
    insta::assert_snapshot!("text", format!("{}\n\n{}", grown.summary(), grown.tree.to_text(name)));
    insta::assert_snapshot!("graphviz", grown.tree.to_graphviz(name));
}

#[test]
fn siblings_hold_each_pdf_once_and_never_two_roots() {
    let roots = [shared_root(1..=2), shared_root(3..=4)];
    let questions = [phones([1, 2]), phones([2, 4]), phones([0, 3])];
    let stats = gather(&frames(11, 5_000, 3, 4, 2), false);
    for size in [1, 4, 1_000] {
        let grown = grow(&stats, &roots, &questions, &GrowOptions { siblings: size, ..options(40) }).unwrap();
        let mut all = grown.siblings.concat();
        all.sort();
        assert!(all.iter().map(|pdf| pdf.index()).eq(0..40));
        let is_first =
            |pdf| [1, 2].iter().any(|&phone| (0..3).any(|c| grown.tree.reachable(PhoneId(phone), c).contains(pdf)));
        assert!(grown.siblings.iter().all(|set| set.iter().all(|pdf| is_first(pdf) == is_first(&set[0]))));
        let wanted = (40 / size).max(roots.len());
        assert!(grown.siblings.len().abs_diff(wanted) <= wanted / 2, "{size}: {:?}", grown.siblings);
    }
}

#[test]
fn a_monophone_tree_numbers_the_classes_of_each_root_in_order() {
    let tree = Tree::monophone(&[shared_root([4, 2]), Root::new(phones([1]), 2)]).unwrap();
    let pdfs = |phone| (0..4).map(|class| tree.lookup(&[PhoneId(phone)], class).map(|pdf| pdf.0)).collect::<Vec<_>>();
    assert_eq!([pdfs(2), pdfs(4)], [[Some(0), Some(1), Some(2), None]; 2]);
    assert_eq!(pdfs(1), [Some(3), Some(4), None, None]);
    assert_eq!([pdfs(0), pdfs(3), pdfs(5)], [[None; 4]; 3]);
    assert_eq!(tree.lookup(&phones([1, 1]), 0), None);
}

#[test]
fn no_data_gives_the_roots_and_no_clusters() {
    let (stats, sets) = (ContextStats::new(3, 1, 2, true).unwrap(), [phones([1]), phones([2])]);
    assert_eq!(cluster_phones(&stats, &sets, &[]).unwrap(), sets);
    let grown = grow(&stats, &[Root::new(phones([1, 2]), 3)], &sets, &options(1)).unwrap();
    assert_eq!((grown.leaves, grown.gain), (vec![Moments::full(2); 3], 0.0));
}

#[test]
fn merged_shards_are_one_pass_and_everything_survives_saving() {
    let frames = frames(12, 300, 3, 3, 2);
    let (whole, mut merged) = (gather(&frames, true), gather(&frames[..100], true));
    merged.merge(&gather(&frames[100..], true)).unwrap();
    assert_eq!(merged.len(), whole.len());
    merged.values().iter().zip(whole.values()).for_each(|(&found, &expected)| assert_close(found, expected));
    assert_eq!(serde_json::from_value::<ContextStats>(json!(whole)).unwrap(), whole);
    assert_eq!(serde_json::from_value::<Tree>(json!(small().tree)).unwrap(), small().tree);
}

#[test]
fn a_very_deep_tree_needs_no_stack() {
    let split = |level: u32| Node::Split { key: Key::Position(0), set: 0, yes: 2 * level + 1, no: 2 * level + 2 };
    let nodes = (0..100_000).flat_map(|level| [split(level), Node::Leaf(PdfId(0))]).chain([Node::Leaf(PdfId(1))]);
    let tree = Tree::new(2, 1, vec![vec![1]], nodes.collect()).unwrap();
    assert_eq!(tree.lookup(&phones([2, 1]), 0), Some(PdfId(1)));
    assert_eq!(tree.reachable(PhoneId(1), 0), [PdfId(0), PdfId(1)]);
    assert_eq!(tree.to_text(|phone| phone.to_string()).lines().count(), 200_001);
}

#[test]
fn bad_input_is_explained() {
    let stats = gather(&frames(13, 50, 3, 2, 2), false);
    let with_roots = |roots: &[Root]| grow(&stats, roots, &[], &options(9)).unwrap_err();
    let with_options = |options| grow(&stats, &[shared_root(1..=2)], &[], &options).unwrap_err();
    let add = |context: &[u32], frame: &[f32], weight| {
        stats.clone().add_frame(&phones(context.to_vec()), 0, frame, weight).unwrap_err()
    };
    let mut spoiled = stats.clone();
    spoiled.values_mut()[1] = f64::NAN;
    let errors: [TreeError; 16] = [
        ContextStats::new(3, 3, 1, false).unwrap_err(),
        ContextStats::new(3, 1, 0, false).unwrap_err(),
        add(&[1, 1], &[0.0, 0.0], 1.0),
        add(&[1, 1, 1], &[0.0], 1.0),
        add(&[1, 1, 70_000], &[0.0, 0.0], 1.0),
        add(&[1, 2, 1], &[0.0, f32::NAN], 1.0),
        stats.clone().insert(&phones([1, 1, 1]), 0, Moments::full(2)).unwrap_err(),
        with_roots(&[]),
        with_roots(&[shared_root([1])]),
        with_roots(&[shared_root([1, 2]), shared_root([2])]),
        with_roots(&[shared_root([0])]),
        with_roots(&[Root::new(phones([1]), 0)]),
        with_options(GrowOptions { min_gain: f64::NAN, ..options(9) }),
        with_options(GrowOptions { variance_floor: vec![0.0], ..options(9) }),
        with_options(GrowOptions { variance_floor: vec![1.0; 3], ..options(9) }),
        grow(&spoiled, &[shared_root(1..=2)], &[], &options(9)).unwrap_err(),
    ];
    let load = |nodes: Value| {
        serde_json::from_value::<Tree>(json!({"width": 1, "centre": 0, "sets": [[1]], "nodes": nodes})).unwrap_err()
    };
    let split = |at, set, yes, no| json!(Node::Split { key: Key::Position(at), set, yes, no });
    let loads = [
        load(json!([])),
        load(json!(["Absent", "Absent"])),
        load(json!([{"Leaf": 4_000_000_000u32}])),
        load(json!([split(0, 0, 0, 1), "Absent"])),
        load(json!([split(0, 1, 1, 2), "Absent", "Absent"])),
        load(json!([split(1, 0, 1, 2), "Absent", "Absent"])),
        load(json!([split(0, 0, 1, 2), split(0, 0, 2, 3), "Absent", "Absent"])),
        serde_json::from_value::<ContextStats>(
            json!({"width": 1, "centre": 0, "dim": 1, "full": false, "keys": [1, 0], "values": [1.0]}),
        )
        .unwrap_err(),
    ];
    let messages: Vec<_> =
        errors.iter().map(ToString::to_string).chain(loads.iter().map(ToString::to_string)).collect();
    insta::assert_snapshot!("errors", messages.join("\n"));
}
