//! The sparse search against the enumeration of all paths.

mod lattices;

use hmm_core::sparse::{ArcId, Beam, FrameScores, Graph, GraphBuilder, GraphError, Search, SearchError};
use primitives::{Matrix, PdfId, StateId};
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use std::collections::BTreeMap;

/// Skips, backward arcs, states without a loop, weights of both signs and, in most, non-emitting chains.
fn random_graph(rng: &mut SmallRng) -> Graph {
    let mut builder = GraphBuilder::default();
    let emitting: Vec<_> = (0..4).map(|_| builder.add_state(Some(PdfId(rng.random_range(0..3))))).collect();
    let mut silent = vec![Graph::START, Graph::END];
    for _ in 0..if rng.random_bool(0.7) { 2 } else { 0 } {
        silent.insert(1, builder.add_state(None));
    }
    for &from in emitting.iter().chain(&silent[..silent.len() - 1]) {
        let onward = silent.iter().position(|&state| state == from).map_or(1, |place| place + 1);
        for &to in emitting.iter().chain(&silent[onward..]) {
            if rng.random_bool(0.4) {
                builder.add_arc(from, to, rng.random_range(-2.0..1.0), 0);
            }
        }
    }
    builder.build().unwrap()
}

type Steps = Vec<(u32, ArcId)>;

fn all_paths(graph: &Graph, scores: &Matrix<f32>) -> Vec<(f64, Steps)> {
    let (mut open, mut complete) = (vec![(Graph::START, 0, 0.0, Vec::new())], Vec::new());
    while let Some((state, frame, score, steps)) = open.pop() {
        if state == Graph::END && frame == scores.rows() {
            complete.push((score, steps.clone()));
        }
        for (id, arc) in graph.arcs(state).filter(|(_, arc)| arc.pdf().is_none() || frame < scores.rows()) {
            let gain = arc.log_weight + arc.pdf().map_or(0.0, |pdf| scores[(frame, pdf.index())]);
            let steps = [steps.as_slice(), &[(frame as u32, id)]].concat();
            open.push((arc.to, frame + usize::from(arc.pdf().is_some()), score + f64::from(gain), steps));
        }
    }
    complete
}

#[test]
fn best_path_and_posteriors_match_enumeration() {
    let (mut rng, mut search, mut checked) = (SmallRng::seed_from_u64(1), Search::default(), 0);
    for case in 0..300 {
        let graph = random_graph(&mut rng);
        let scores = Matrix::from_fn(case % 6, 3, |_, _| rng.random_range(-3.0..0.0));
        let paths = all_paths(&graph, &scores);
        let found = search.posteriors(&graph, &mut scores.view(), Beam::default());
        let Some((best_score, best_steps)) = paths.iter().max_by(|a, b| a.0.total_cmp(&b.0)) else {
            assert!(found.is_err());
            continue;
        };
        let found = found.unwrap();
        assert!(graph.min_frames().unwrap() <= scores.rows());
        assert_eq!(found.best, search.best_path(&graph, &mut scores.view(), Beam::default()).unwrap());
        assert!((found.best.score - best_score).abs() < 1e-4);
        let ahead = search.posteriors(&graph, &mut scores.view(), Beam { look_ahead: 2.0, ..Beam::default() }).unwrap();
        assert!((ahead.best.score - best_score).abs() < 1e-4);
        assert!((ahead.log_likelihood - found.log_likelihood).abs() < 1e-4);
        let same = |(score, steps): &(f64, Steps)| {
            steps.iter().map(|step| step.1).eq(found.best.arcs.iter().copied()) && (score - best_score).abs() < 1e-4
        };
        assert!(paths.iter().any(same), "{best_steps:?}");
        let own = found
            .best
            .states(&graph)
            .enumerate()
            .map(|(frame, state)| scores[(frame, graph.pdf(state).unwrap().index())]);
        assert_eq!(found.best.log_likelihoods.len(), scores.rows());
        assert!(own.zip(&found.best.log_likelihoods).all(|(expected, found)| (expected - found).abs() < 1e-4));
        let total: f64 = paths.iter().map(|path| path.0.exp()).sum();
        assert!((found.log_likelihood - total.ln()).abs() < 1e-4);
        let mut errors = BTreeMap::new();
        for (score, steps) in &paths {
            steps.iter().for_each(|&step| *errors.entry(step).or_insert(0.0) += score.exp() / total);
        }
        for posterior in found.arcs {
            *errors.entry((posterior.frame, posterior.arc)).or_insert(0.0) -= f64::from(posterior.probability);
        }
        assert!(errors.values().all(|error| error.abs() < 1e-4), "{errors:?}");
        checked += 1;
    }
    assert!(checked > 150);
}

fn chain(states: u32) -> Graph {
    let (mut builder, mut last) = (GraphBuilder::default(), Graph::START);
    for index in 0..states {
        let state = builder.add_state(Some(PdfId(index % 7)));
        builder.add_arc(last, state, 0.0, 0);
        builder.add_arc(state, state, 0.0, 0);
        last = state;
    }
    builder.add_arc(last, Graph::END, 0.0, 0);
    builder.build().unwrap()
}

/// Each state of a chain fits five frames.
struct Staircase(usize);

impl FrameScores for Staircase {
    fn num_frames(&self) -> usize {
        self.0
    }

    fn log_likelihood(&mut self, frame: usize, pdf: PdfId) -> f32 {
        if frame / 5 % 7 == pdf.index() { -100.25 } else { -101.25 }
    }
}

#[test]
fn a_long_search_keeps_its_precision_in_little_memory() {
    let graph = chain(40_000);
    for (width, max_active) in [(20.0, usize::MAX), (f32::INFINITY, 10)] {
        let beam = Beam { width, max_active, max_bytes: 16 << 20, ..Beam::default() };
        let path = Search::default().best_path(&graph, &mut Staircase(200_000), beam).unwrap();
        assert_eq!(path.score, -100.25 * 200_000.0);
        assert!(path.states(&graph).enumerate().all(|(frame, state)| state.index() == 2 + frame / 5));
    }
}

#[test]
fn looking_ahead_keeps_a_path_that_starts_dearly_but_fits() {
    let mut builder = GraphBuilder::default();
    for (pdf, price) in [(0, 0.0), (1, -2.5)] {
        let state = builder.add_state(Some(PdfId(pdf)));
        for (from, to, log_weight) in [(Graph::START, state, price), (state, state, 0.0), (state, Graph::END, 0.0)] {
            builder.add_arc(from, to, log_weight, 0);
        }
    }
    let (graph, scores) = (builder.build().unwrap(), Matrix::from_fn(10, 2, |_, pdf| pdf as f32 - 2.0));
    let found = [0.0, 2.0].map(|look_ahead| {
        let beam = Beam { width: 1.0, look_ahead, ..Beam::default() };
        Search::default().best_path(&graph, &mut scores.view(), beam).unwrap()
    });
    assert_eq!([found[0].score, found[1].score], [-20.0, -12.5]);
    assert_eq!(found[1].log_likelihoods, [-1.0; 10]);
}

#[test]
fn failures_say_what_happened() {
    let (graph, mut search) = (chain(100), Search::default());
    assert_eq!(graph.min_frames(), Some(100));
    assert_eq!(search.best_path(&graph, &mut Staircase(99), Beam::default()), Err(SearchError::Unfinished));
    let partial =
        search.best_path(&graph, &mut Staircase(99), Beam { allow_partial: true, ..Beam::default() }).unwrap();
    assert!(!partial.complete && partial.arcs.len() == 99);
    let tight = Beam { max_bytes: 1000, ..Beam::default() };
    assert!(matches!(search.best_path(&graph, &mut Staircase(500), tight), Err(SearchError::OutOfMemory(_))));
    let scores = Matrix::from_fn(200, 7, |frame, _| if frame == 3 { f32::NEG_INFINITY } else { 0.0 });
    assert_eq!(search.best_path(&graph, &mut scores.view(), Beam::default()), Err(SearchError::DeadEnd(3)));
}

#[test]
fn bad_graphs_are_refused_when_built_and_when_loaded() {
    let mut builder = GraphBuilder::default();
    let state = builder.add_state(None);
    builder.add_arc(state, state, 0.0, 0);
    let mut ordered = hmm_core::sparse::OrderedBuilder::new([]);
    ordered.add_state(None, [(state, 0.0, 0)]);
    let load = |value| serde_json::from_value::<Graph>(value).unwrap_err().to_string();
    assert_eq!(load(serde_json::to_value(&ordered).unwrap()), GraphError::SilentCycle.to_string());
    for array in ["/first_arc", "/arcs", "/labels/blocks", "/entries"] {
        let mut cut = serde_json::to_value(chain(3)).unwrap();
        cut.pointer_mut(array).unwrap().as_array_mut().unwrap().pop();
        assert_eq!(load(cut), GraphError::Inconsistent.to_string());
    }
    assert_eq!(builder.clone().build(), Err(GraphError::SilentCycle));
    builder.add_arc(state, StateId(9), 0.0, 0);
    assert_eq!(builder.build(), Err(GraphError::BadArc(state, StateId(9))));
    assert_eq!(serde_json::from_value::<Graph>(serde_json::to_value(chain(3)).unwrap()).unwrap(), chain(3));
}

/// The best complete path's score by the textbook's beam search, in a graph whose only non-emitting states are its ends.
fn plain_beam_search(graph: &Graph, scores: &Matrix<f32>, beam: Beam) -> Option<f32> {
    let mut alive = vec![(Graph::START, 0.0, 0.0)];
    for row in scores.iter_rows() {
        let mut next = BTreeMap::new();
        for &(state, score, _) in &alive {
            for (arc, pdf) in graph.arcs(state).filter_map(|(_, arc)| Some((arc, arc.pdf()?))) {
                let (best, _) = next.entry(arc.to).or_insert((f32::MIN, row[pdf.index()]));
                *best = best.max(score + arc.log_weight + row[pdf.index()]);
            }
        }
        alive = next.into_iter().map(|(to, (score, gain))| (to, score, score + beam.look_ahead * gain)).collect();
        alive.sort_by(|a, b| b.2.total_cmp(&a.2));
        let best = alive.first()?.2;
        alive.retain(|(_, _, promise)| best - promise < beam.width);
        alive.truncate(beam.max_active);
    }
    let endings = alive.iter().flat_map(|&(state, score, _)| graph.arcs(state).map(move |(_, arc)| (arc, score)));
    endings.filter(|(arc, _)| arc.to == Graph::END).map(|(arc, score)| score + arc.log_weight).max_by(f32::total_cmp)
}

#[test]
fn pruning_keeps_what_a_plain_beam_search_keeps() {
    let mut rng = SmallRng::seed_from_u64(2);
    let mut search = Search::default();
    let mut pruned = 0;
    for case in 0..120 {
        let mut builder = GraphBuilder::default();
        let states: Vec<_> = (0..150).map(|pdf| builder.add_state(Some(PdfId(pdf % 40)))).collect();
        for &from in &states {
            builder.add_arc(Graph::START, from, rng.random_range(-3.0..0.0), 0);
            builder.add_arc(from, Graph::END, rng.random_range(-30.0..0.0), 0);
            for _ in 0..rng.random_range(0..12) {
                builder.add_arc(from, states[rng.random_range(0..states.len())], rng.random_range(-3.0..0.0), 0);
            }
        }
        let graph = builder.build().unwrap();
        // A search that has met its cap widens only slowly, so the cap is tried on one frame.
        let (frames, max_active) = if case % 2 == 0 { (12, usize::MAX) } else { (1, case / 2 + 1) };
        let scores = Matrix::from_fn(frames, 40, |_, _| rng.random_range(-3.0..0.0));
        let width = [2.0, 5.0, f32::INFINITY][case % 3];
        let beam = Beam { width, max_active, look_ahead: (case % 5) as f32 / 2.0, ..Beam::default() };
        let expected = plain_beam_search(&graph, &scores, beam);
        let found = search.best_path(&graph, &mut scores.view(), beam).ok().map(|path| path.score as f32);
        assert!(found.zip(expected).map_or(found == expected, |(a, b)| (a - b).abs() < 1e-3), "{case}");
        pruned += usize::from(expected != plain_beam_search(&graph, &scores, Beam::default()));
    }
    assert!(pruned > 30, "{pruned}");
}
