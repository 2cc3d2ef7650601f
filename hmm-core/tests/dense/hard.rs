//! Underflow, impossibility and size.

use crate::oracle::*;
use hmm_core::{Chain, Discrete, FitOptions, Hmm, HmmError, Matrix, Method, Sequences};

#[test]
fn a_frame_that_only_an_unreachable_state_likes_loses_nothing() {
    let never_third = matrix(&[[0.7, 0.3, 0.0], [0.4, 0.6, 0.0], [0.2, 0.2, 0.6]]);
    let chain = Chain::new(vec![0.5, 0.5, 0.0], never_third).unwrap();
    for (frames, outlier) in [(7, 0), (7, 3), (7, 6), (3000, 1500), (3000, 191), (3000, 192)] {
        let mut scores = random_scores(frames, 3, 4.0, &mut rng(4));
        scores.row_mut(outlier).copy_from_slice(&[-10_000.0, -10_001.5, 0.0]);
        check(&chain, &scores, &[frames], if frames < 10 { enumerated } else { recursed });
    }
}

#[test]
fn a_path_that_falls_far_behind_can_still_win() {
    // For 500 frames the first state loses 40 nats a frame; in the next 500 it wins them back, and one more.
    let cell = |t, state| if (t < 500) == (state == 0) { -40.0 - f64::from(t == 999) } else { 0.0 };
    let (scores, chain) = (Matrix::from_fn(1000, 2, cell), Chain::new(vec![0.5, 0.5], Matrix::identity(2)).unwrap());
    let (hmm, sequences) = (Hmm::over_scores(chain), Sequences::one(&scores));
    let (posteriors, expected) = (hmm.posteriors(&sequences).unwrap(), 1.0 / (1.0 + (-1.0f64).exp()));
    posteriors.states.iter_rows().for_each(|row| assert_close(&[row[0].into()], &[expected], 1e-4));
    assert_close(&posteriors.log_likelihoods, &[-20_000.0 + (0.5 / expected).ln()], 1e-8);
    assert_eq!(hmm.viterbi(&sequences).unwrap().states, [0; 1000]);
}

#[test]
fn frames_beside_the_cuts_cannot_hide_the_evidence_between_them() {
    let chain = Chain::new(vec![0.5, 0.5], matrix(&[[1.0, 1e-200], [1e-200, 1.0]])).unwrap();
    // 10,240 frames are cut every 160.
    let cell =
        |t: usize, state: usize| if (32..128).contains(&(t % 160)) { [0.0, -1.5][state] } else { [-2.0, 0.0][state] };
    check_cut(&chain, &Matrix::from_fn(10_240, 2, cell), &[10_240]);
}

#[test]
fn a_start_state_that_nothing_leads_to_may_be_the_only_one_that_fits() {
    let chain = Chain::new(vec![1.0, 0.0], matrix(&[[0.0, 1.0], [0.0, 1.0]])).unwrap();
    let scores = matrix(&[[-900.0, f64::NEG_INFINITY], [0.0, -900.0], [-1.0, f64::NEG_INFINITY]]);
    check(&chain, &scores, &[2, 1], enumerated);
}

#[test]
fn ten_million_frames_keep_their_precision() {
    // The symbols give the states away, so the answers have closed forms.
    let chain = Chain::new(vec![1.0, 0.0], matrix(&[[0.9, 0.1], [0.2, 0.8]])).unwrap();
    let hmm = Hmm::new(chain, Discrete::new(matrix(&[[0.25, 0.75, 0.0], [0.0, 0.0, 1.0]])).unwrap()).unwrap();
    let symbols: Vec<u32> = [0, 1, 1, 2, 2].into_iter().cycle().take(10_000_000).collect();
    let expected = 2e6 * (0.25 * 0.9 * 0.75 * 0.9 * 0.75 * 0.1 * 0.8 * 0.2f64).ln() - 0.2f64.ln();
    let sequences = Sequences::of_values(&symbols);
    let best = hmm.viterbi(&sequences).unwrap();
    assert_close(&[hmm.log_likelihood(&sequences).unwrap(), best.log_probabilities[0]], &[expected; 2], 2e-7);
    assert!(best.states.iter().zip(&symbols).all(|(&state, &symbol)| state == symbol / 2));
}

#[test]
fn an_impossible_sequence_names_its_first_dead_frame() {
    let emission = Discrete::new(matrix(&[[0.5, 0.5, 0.0, 0.0], [0.0, 0.5, 0.5, 0.0]])).unwrap();
    let hmm = Hmm::new(Chain::left_to_right(2, 1).unwrap(), emission).unwrap();
    // No state emits 3; after a 2, no reachable state emits 0; nor can the first state emit 2.
    for (changes, frame) in
        [(&[(700, 3)][..], 700), (&[(5, 2), (4000, 0), (4500, 3)], 4000), (&[(5, 2), (4000, 0)], 4000), (&[(0, 2)], 0)]
    {
        let mut symbols = Matrix::from_fn(5010, 1, |_, _| 1);
        changes.iter().for_each(|&(frame, symbol)| symbols[(10 + frame, 0)] = symbol);
        let (sequences, expected) =
            (Sequences::new(&symbols, &[10, 5000]).unwrap(), HmmError::Impossible { sequence: 1, frame });
        assert_eq!(hmm.log_likelihood(&sequences).unwrap_err(), expected);
        assert_eq!(hmm.viterbi(&sequences).unwrap_err(), expected);
        assert_eq!(hmm.fit(&sequences, &FitOptions::default()).unwrap_err(), expected);
    }
}

#[test]
fn a_score_that_is_not_a_number_is_an_error() {
    let hmm = Hmm::over_scores(Chain::ergodic(2).unwrap());
    for bad in [f64::NAN, f64::INFINITY] {
        let scores = Matrix::from_fn(300, 2, |t, state| if (t, state) == (250, 1) { bad } else { 0.0 });
        assert!(matches!(hmm.posteriors(&Sequences::one(&scores)), Err(HmmError::Frame { frame: 250, .. })));
        assert!(matches!(hmm.viterbi(&Sequences::one(&scores)), Err(HmmError::Frame { frame: 250, .. })));
    }
}

#[test]
fn enormous_penalties_leave_distributions() {
    for spread in [1e9, 1e25] {
        let (hmm, scores) =
            (Hmm::over_scores(Chain::left_to_right(4, 1).unwrap()), random_scores(200, 4, spread, &mut rng(5)));
        let posteriors = hmm.posteriors(&Sequences::one(&scores)).unwrap();
        posteriors.states.iter_rows().for_each(|row| assert!((row.iter().sum::<f32>() - 1.0).abs() < 1e-4));
        let exact = hmm.forward_backward(scores.view()).unwrap().log_likelihood();
        assert_close(&posteriors.log_likelihoods, &[exact], 1e-5);
    }
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let mut rng = rng(6);
    let emission = Discrete::random(5, &[1.0; 7], &mut rng).unwrap();
    for chain in [random_chain(5, 0.0, &mut rng), Chain::left_to_right(5, 1).unwrap()] {
        let hmm = Hmm::new(chain, emission.clone()).unwrap();
        let frames = hmm.sample(30_000, &mut rng).frames;
        let sequences = Sequences::new(&frames, &[20_000, 9000, 999, 1]).unwrap();
        let everything = |threads| {
            let fit = |method| hmm.fit(&sequences, &FitOptions { method, max_iterations: 3, ..Default::default() });
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| (fit(Method::BaumWelch), fit(Method::Viterbi), hmm.posteriors(&sequences)))
        };
        assert!(everything(1) == everything(5));
    }
}
