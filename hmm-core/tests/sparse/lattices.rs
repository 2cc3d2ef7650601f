//! Lattices, their words and their N best against the enumeration of all paths.

use crate::*;
use hmm_core::sparse::{Sentence, WordLattice};

/// The same graph with words on some of its arcs.
fn with_words(graph: &Graph, rng: &mut SmallRng) -> Graph {
    let mut builder = GraphBuilder::default();
    for state in graph.states().skip(2) {
        builder.add_state(graph.pdf(state));
    }
    for state in graph.states() {
        for (_, arc) in graph.arcs(state) {
            let word = if rng.random_bool(0.4) { rng.random_range(1..4) } else { 0 };
            builder.add_arc(state, arc.to, arc.log_weight, word);
        }
    }
    builder.build().unwrap()
}

fn words_of(graph: &Graph, arcs: impl Iterator<Item = ArcId>) -> Vec<u32> {
    arcs.map(|arc| graph.label(arc)).filter(|&word| word != 0).collect()
}

fn score(sentence: &Sentence) -> f64 {
    sentence.log_weight + sentence.log_likelihood
}

/// Every path of a lattice, with the state of each frame.
fn all_sentences(lattice: &WordLattice) -> Vec<(Sentence, Vec<StateId>)> {
    let empty = Sentence { words: Vec::new(), log_weight: 0.0, log_likelihood: 0.0 };
    let (mut open, mut complete) = (vec![(0, empty, Vec::new(), None)], Vec::new());
    while let Some((state, sentence, states, next)) = open.pop() {
        if state == lattice.end() {
            complete.push((sentence.clone(), states.clone()));
        }
        for arc in lattice.arcs().iter().filter(|arc| arc.from == state) {
            assert!(arc.to > arc.from);
            assert!(next.is_none() || next == arc.visits.first().map(|visit| visit.state).or(arc.next));
            let (mut sentence, mut states) = (sentence.clone(), states.clone());
            sentence.words.extend((arc.word != 0).then_some(arc.word));
            sentence.log_weight += arc.log_weight;
            sentence.log_likelihood += arc.log_likelihood;
            states.extend(arc.visits.iter().flat_map(|visit| vec![visit.state; visit.frames as usize]));
            open.push((arc.to, sentence, states, arc.next));
        }
    }
    complete
}

#[test]
fn each_sequence_of_words_within_the_width_has_its_best_path_once() {
    let (mut rng, mut search, mut checked) = (SmallRng::seed_from_u64(2), Search::default(), 0);
    for case in 0..400 {
        let graph = with_words(&random_graph(&mut rng), &mut rng);
        let scores = Matrix::from_fn(case % 6, 3, |_, _| rng.random_range(-3.0..0.0));
        let width = [0.0, 1.5, 4.0, 100.0][case % 4];
        let Ok(lattice) = search.lattice(&graph, &mut scores.view(), Beam::default(), width) else { continue };
        let mut expected = BTreeMap::new();
        for (score, steps) in all_paths(&graph, &scores) {
            let best = expected.entry(words_of(&graph, steps.iter().map(|step| step.1))).or_insert(score);
            *best = score.max(*best);
        }
        let least = lattice.best().score - f64::from(width) + 0.01;

        let words = lattice.words(&graph, width);
        let mut found = BTreeMap::new();
        for (sentence, states) in all_sentences(&words) {
            assert_eq!(states.len(), scores.rows());
            let own = states.iter().enumerate().map(|(frame, &it)| scores[(frame, graph.pdf(it).unwrap().index())]);
            assert!((sentence.log_likelihood - f64::from(own.sum::<f32>())).abs() < 1e-4);
            assert!(score(&sentence) < expected[&sentence.words] + 1e-4);
            assert!(found.insert(sentence.words.clone(), score(&sentence)).is_none());
        }
        for (words, score) in expected.iter().filter(|(_, score)| **score > least) {
            assert!((found[words] - score).abs() < 0.01);
            checked += 1;
        }

        let ranked: Vec<_> = words.sentences().collect();
        assert_eq!(ranked.len(), found.len());
        assert_eq!(ranked[0].words, words_of(&graph, lattice.best().arcs.iter().copied()));
        assert!(ranked.iter().all(|sentence| (found[&sentence.words] - score(sentence)).abs() < 1e-9));
        assert!(ranked.is_sorted_by(|a, b| score(a) >= score(b) - 1e-9));
    }
    assert!(checked > 1000, "{checked}");
}

#[test]
fn scaled_posteriors_match_enumeration() {
    let mut rng = SmallRng::seed_from_u64(3);
    for _ in 0..50 {
        let graph = random_graph(&mut rng);
        let scores = Matrix::from_fn(4, 3, |_, _| rng.random_range(-3.0..0.0));
        let Ok(lattice) = Search::default().lattice(&graph, &mut scores.view(), Beam::default(), 100.0) else {
            continue;
        };
        let paths = all_paths(&graph, &scores);
        let total: f64 = paths.iter().map(|path| (0.5 * path.0).exp()).sum();
        for found in lattice.posteriors(100.0, 0.5).arcs {
            let own = paths.iter().filter(|path| path.1.contains(&(found.frame, found.arc)));
            let expected = own.map(|path| (0.5 * path.0).exp()).sum::<f64>() / total;
            assert!((f64::from(found.probability) - expected).abs() < 1e-4);
        }
    }
}

/// Any number of words, each a state with the pdf that `pdfs` gives it.
fn word_loop(pdfs: impl IntoIterator<Item = u32>) -> Graph {
    let mut builder = GraphBuilder::default();
    let between = builder.add_state(None);
    builder.add_arc(Graph::START, between, 0.0, 0);
    builder.add_arc(between, Graph::END, 0.0, 0);
    for (pdf, word) in pdfs.into_iter().zip(1..) {
        let state = builder.add_state(Some(PdfId(pdf)));
        builder.add_arc(between, state, -1.0, word);
        builder.add_arc(state, state, 0.0, 0);
        builder.add_arc(state, between, 0.0, 0);
    }
    builder.build().unwrap()
}

#[test]
fn a_homophone_never_overtakes_the_search_s_choice_and_joined_lattices_list_no_sentence_twice() {
    let graph = word_loop([0, 0, 1, 1]);
    let scores = Matrix::from_fn(4, 2, |frame, pdf| if frame / 2 == pdf { 0.0 } else { -9.0 });
    let lattice = Search::default().lattice(&graph, &mut scores.view(), Beam::default(), 1.5).unwrap();
    let mut words = lattice.words(&graph, 1.5);
    let ranked: Vec<_> = words.sentences().collect();
    assert_eq!(ranked[0].words, words_of(&graph, lattice.best().arcs.iter().copied()));
    assert!((5e-4..1e-2).contains(&(score(&ranked[0]) - score(&ranked[1]))));

    words.append(words.clone());
    let paths = all_sentences(&words);
    let distinct: std::collections::BTreeSet<_> = paths.iter().map(|path| &path.0.words).collect();
    assert_eq!(paths.len(), ranked.len() * ranked.len());
    assert_eq!(words.sentences().count(), distinct.len());
}

/// The frames make several collections. The oracle is the forward algorithm, which a word loop makes short.
#[test]
fn collecting_loses_no_path_and_a_lattice_narrows_rather_than_fail() {
    const WORDS: usize = 100;
    let mut rng = SmallRng::seed_from_u64(4);
    let graph = word_loop(0..WORDS as u32);
    let scores = Matrix::from_fn(16_000, WORDS, |_, _| rng.random_range(-200.0..0.0f32));
    let (mut forward, mut between) = (vec![f64::NEG_INFINITY; WORDS], 0.0);
    let log_add = |a: f64, b: f64| a.max(b) + (-(a - b).abs()).exp().ln_1p();
    for row in scores.iter_rows() {
        forward.iter_mut().zip(row).for_each(|(sum, &own)| *sum = log_add(*sum, between - 1.0) + f64::from(own));
        between = forward.iter().copied().reduce(log_add).unwrap();
    }
    let found = Search::default().posteriors(&graph, &mut scores.view(), Beam::default()).unwrap();
    assert!(between - found.best.score > 1000.0);
    assert!((found.log_likelihood - between).abs() < 0.1, "{} {between}", found.log_likelihood);

    let tight = Beam { max_bytes: 64 << 20, ..Beam::default() };
    let narrowed = Search::default().lattice(&graph, &mut scores.view(), tight, f32::INFINITY).unwrap();
    assert_eq!(*narrowed.best(), found.best);
    assert!((1.0..100.0).contains(&narrowed.width()));
}
