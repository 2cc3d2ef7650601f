//! Inference against enumeration, and long sequences against the plain recursions.

use crate::oracle::*;
use hmm_core::{Chain, Discrete, Hmm, HmmError, Matrix, Sequences};
use rand::RngExt;

#[test]
fn quick_methods_match_enumeration() {
    for seed in 0..120 {
        let (mut rng, states) = (rng(seed), 1 + seed as usize % 6);
        let chain = random_chain(states, [0.0, 0.4, 0.8][seed as usize / 6 % 3], &mut rng);
        let lengths: Vec<usize> = (0..rng.random_range(1..40)).map(|_| rng.random_range(0..5)).collect();
        let spread = [3.0, 60.0, 2000.0][seed as usize / 18 % 3];
        check(&chain, &random_scores(lengths.iter().sum(), states, spread, &mut rng), &lengths, enumerated);
    }
}

#[test]
fn textbook_methods_match_enumeration() {
    for seed in 0..40 {
        let (mut rng, states, frames) = (rng(seed), 1 + seed as usize % 4, 1 + seed as usize % 7);
        let (chain, scores) = (random_chain(states, 0.3, &mut rng), random_scores(frames, states, 5.0, &mut rng));
        let (truth, found) = (enumerated(&chain, scores.view()), recursed(&chain, scores.view()));
        assert_close(&[found.log_likelihood, found.best], &[truth.log_likelihood, truth.best], 1e-12);
        assert_close(found.states.as_slice(), truth.states.as_slice(), 1e-12);
        assert_close(found.transitions.as_slice(), truth.transitions.as_slice(), 1e-12);

        let hmm = Hmm::over_scores(chain.clone());
        let tables = hmm.forward_backward(scores.view()).unwrap();
        let backward: f64 =
            (0..states).map(|i| chain.start()[i] * (scores[(0, i)] + tables.log_beta()[(0, i)]).exp()).sum();
        let forward: f64 = tables.log_alpha().row(frames - 1).iter().map(|alpha| alpha.exp()).sum();
        assert_close(
            &[hmm.enumerate(scores.view()).unwrap(), forward.ln(), backward.ln()],
            &[truth.log_likelihood; 3],
            1e-12,
        );
    }
}

#[test]
fn the_filter_gives_the_posterior_of_each_prefix_and_predicts_the_next_state() {
    let mut rng = rng(1);
    let (chain, scores) = (random_chain(3, 0.3, &mut rng), random_scores(6, 3, 4.0, &mut rng));
    let hmm = Hmm::over_scores(chain.clone());
    let mut filter = hmm.filter();
    assert_close(&filter.predict(), chain.start(), 1e-12);
    for t in 0..6 {
        assert_eq!(filter.push(&[f64::NEG_INFINITY; 3]), Err(HmmError::Impossible { sequence: 0, frame: t }));
        filter.push(scores.row(t)).unwrap();
        let then_unseen = Matrix::from_fn(t + 2, 3, |row, state| if row <= t { scores[(row, state)] } else { 0.0 });
        let truth = enumerated(&chain, then_unseen.view());
        assert_close(&filter.state(), truth.states.row(t), 1e-12);
        assert_close(&filter.predict(), truth.states.row(t + 1), 1e-12);
        assert_close(&chain.step(&filter.state()), truth.states.row(t + 1), 1e-12);
        assert_close(&[filter.log_likelihood()], &[truth.log_likelihood], 1e-12);
    }
}

#[test]
fn sequences_that_are_cut_match_the_plain_recursions() {
    for seed in 0..27 {
        let (mut rng, states) = (rng(seed), [2, 5, 13][seed as usize % 3]);
        let chain = random_chain(states, [0.0, 0.5, 0.85][seed as usize / 3 % 3], &mut rng);
        let lengths = [2500, 0, 64, 65, 1, 128, rng.random_range(200..900)];
        let spread = [0.5, 8.0, 300.0][seed as usize / 9];
        check_cut(&chain, &random_scores(lengths.iter().sum(), states, spread, &mut rng), &lengths);
    }
}

#[test]
fn chains_that_forget_slowly_or_never_are_still_exact() {
    let sticky = |leave: f64| matrix(&[[1.0 - leave, leave], [leave, 1.0 - leave]]);
    let cycle = matrix(&[[0.0, 1.0], [1.0, 0.0]]);
    for (seed, transitions) in (0..).zip([sticky(0.05), sticky(0.01), sticky(1e-4), sticky(1e-25), sticky(0.0), cycle])
    {
        let chain = Chain::new(vec![0.3, 0.7], transitions).unwrap();
        for spread in [0.05, 2.0] {
            check_cut(&chain, &random_scores(5000, 2, spread, &mut rng(seed)), &[3000, 2000]);
        }
    }
    for spread in [1.0, 30.0] {
        let chain = Chain::left_to_right(9, 2).unwrap();
        check_cut(&chain, &random_scores(4000, 9, spread, &mut rng(7)), &[4000]);
        check(&chain, &random_scores(4000, 9, spread, &mut rng(8)), &[100; 40], recursed);
    }
}

#[test]
fn short_data_that_is_spread_over_the_lanes_matches_the_plain_recursions() {
    for seed in 0..90 {
        let (mut rng, states) = (rng(seed), 1 + seed as usize % 10);
        let chain = random_chain(states, [0.0, 0.5, 0.85][seed as usize / 10 % 3], &mut rng);
        let lengths: Vec<usize> = (0..rng.random_range(1..17)).map(|_| rng.random_range(0..60)).collect();
        let spread = [0.5, 8.0, 40.0][seed as usize / 30];
        check(&chain, &random_scores(lengths.iter().sum(), states, spread, &mut rng), &lengths, recursed);
    }
}

#[test]
fn a_long_left_to_right_sequence_matches_the_plain_recursions() {
    let mut scores = random_scores(20_000, 3, 2.0, &mut rng(9));
    (0..20_000).for_each(|t| scores[(t, t * 3 / 20_000)] += 2.0);
    check(&Chain::left_to_right(3, 1).unwrap(), &scores, &[20_000], recursed);
}

#[test]
fn a_missing_symbol_is_summed_over() {
    let mut rng = rng(2);
    let hmm = Hmm::new(random_chain(3, 0.0, &mut rng), Discrete::random(3, &[1.0; 4], &mut rng).unwrap()).unwrap();
    let likelihood = |middle| hmm.log_likelihood(&Sequences::of_values(&[2, middle, 0])).unwrap().exp();
    assert!((likelihood(Discrete::MISSING) / (0..4).map(likelihood).sum::<f64>() - 1.0).abs() < 1e-5);
    let enumerated = hmm.enumerate(Sequences::of_values(&[2, Discrete::MISSING, 0]).frames()).unwrap();
    assert_close(&[likelihood(Discrete::MISSING).ln()], &[enumerated], 1e-6);
}

#[test]
fn samples_have_the_models_frequencies() {
    let mut rng = rng(3);
    let hmm =
        Hmm::new(random_chain(3, 0.3, &mut rng), Discrete::random(3, &[1.0, 0.0, 1.0], &mut rng).unwrap()).unwrap();
    let (mut counts, mut emitted) = (hmm_core::Counts::new(3), Matrix::<f64>::zeros(3, 3));
    for _ in 0..20_000 {
        let drawn = hmm.sample(10, &mut rng);
        counts.add_path(&drawn.states);
        drawn.states.iter().zip(drawn.frames.as_slice()).for_each(|(&s, &k)| emitted[(s as usize, k as usize)] += 1.0);
    }
    let counted = Chain::ergodic(3).unwrap().reestimate(&counts, Default::default(), 0.0);
    assert_close(counted.start(), hmm.chain().start(), 0.015);
    for (state, frames) in counts.occupancy().into_iter().enumerate().filter(|(_, frames)| *frames > 0.0) {
        assert_close(counted.transitions().row(state), hmm.chain().transitions().row(state), 0.015);
        assert_close(emitted.map(|count| count / frames).row(state), hmm.emission().probabilities().row(state), 0.015);
        assert_eq!(emitted[(state, 1)], 0.0);
    }
}
