//! Slow and plain answers, and random problems to ask them about.

use hmm_core::{Chain, Hmm, LANES, Matrix, MatrixView, Scores, Sequences};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

pub type Rng = Xoshiro256PlusPlus;

pub fn rng(seed: u64) -> Rng {
    Rng::seed_from_u64(seed)
}

pub fn matrix<const COLS: usize>(rows: &[[f64; COLS]]) -> Matrix<f64> {
    Matrix::from_rows(rows).unwrap()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (index, (a, b)) in found.iter().zip(expected).enumerate() {
        assert!((a - b).abs() <= tolerance * b.abs().max(1.0), "at {index}: found {a}, expected {b}");
    }
}

/// A chain in which about `zeros` of the probabilities are 0.
pub fn random_chain(states: usize, zeros: f64, rng: &mut Rng) -> Chain {
    let mut row = || {
        let kept = rng.random_range(0..states);
        let weight = |state| if state != kept && rng.random_bool(zeros) { 0.0 } else { rng.random_range(0.05..1.0) };
        let weights: Vec<f64> = (0..states).map(weight).collect();
        weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect::<Vec<_>>()
    };
    Chain::new(row(), Matrix::from_rows(&(0..states).map(|_| row()).collect::<Vec<_>>()).unwrap()).unwrap()
}

/// Log-likelihoods down to `-spread` whose differences `f32` holds exactly, so that only the recursions round.
pub fn random_scores(frames: usize, states: usize, spread: f64, rng: &mut Rng) -> Matrix<f64> {
    let step = (spread.log2().ceil() - 20.0).exp2();
    Matrix::from_fn(frames, states, |_, _| -(rng.random_range(0.0..spread) / step).round() * step)
}

pub fn path_log_probability(chain: &Chain, scores: MatrixView<f64>, path: &[u32]) -> f64 {
    let step = |t: usize| match t {
        0 => chain.start()[path[0] as usize],
        _ => chain.transitions()[(path[t - 1] as usize, path[t] as usize)],
    };
    (0..path.len()).map(|t| step(t).ln() + scores[(t, path[t] as usize)]).sum()
}

/// All that can be asked about one sequence.
pub struct Truth {
    pub log_likelihood: f64,
    pub best: f64,
    pub states: Matrix<f64>,
    pub transitions: Matrix<f64>,
}

/// By visiting every path.
pub fn enumerated(chain: &Chain, scores: MatrixView<f64>) -> Truth {
    let (frames, n) = (scores.rows(), scores.cols());
    let mut paths = vec![vec![]];
    for _ in 0..frames {
        paths =
            paths.iter().flat_map(|path: &Vec<u32>| (0..n as u32).map(move |s| [&path[..], &[s]].concat())).collect();
    }
    let logs: Vec<f64> = paths.iter().map(|path| path_log_probability(chain, scores, path)).collect();
    let best = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let log_likelihood = best + logs.iter().map(|log| (log - best).exp()).sum::<f64>().ln();
    let (mut states, mut transitions) = (Matrix::zeros(frames, n), Matrix::zeros(n, n));
    for (path, log) in paths.iter().zip(logs) {
        let weight = (log - log_likelihood).exp();
        path.iter().enumerate().for_each(|(t, &state)| states[(t, state as usize)] += weight);
        path.windows(2).for_each(|pair| transitions[(pair[0] as usize, pair[1] as usize)] += weight);
    }
    Truth { log_likelihood, best, states, transitions }
}

/// By the library's `f64` recursions, which are themselves held to [`enumerated`].
pub fn recursed(chain: &Chain, scores: MatrixView<f64>) -> Truth {
    let (hmm, n) = (Hmm::over_scores(chain.clone()), scores.cols());
    let tables = hmm.forward_backward(scores).unwrap();
    let mut transitions = Matrix::zeros(n, n);
    for xi in (0..).map_while(|t| tables.transition_posteriors(t)) {
        transitions.as_mut_slice().iter_mut().zip(xi.as_slice()).for_each(|(sum, xi)| *sum += xi);
    }
    let (mut next, mut best): (Vec<f64>, _) = (chain.start().iter().map(|p| p.ln()).collect(), 0.0);
    let (logs, top) = (chain.transitions().map(f64::ln), f64::NEG_INFINITY);
    for row in scores.iter_rows() {
        best = (0..n).map(|i| next[i] + row[i]).fold(top, f64::max);
        next = (0..n).map(|j| (0..n).map(|i| next[i] + row[i] + logs[(i, j)]).fold(top, f64::max)).collect();
    }
    Truth { log_likelihood: tables.log_likelihood(), best, states: tables.state_posteriors(), transitions }
}

/// Holds every quick method to the oracle.
#[track_caller]
pub fn check(chain: &Chain, scores: &Matrix<f64>, lengths: &[usize], oracle: fn(&Chain, MatrixView<f64>) -> Truth) {
    let (hmm, n): (Hmm<Scores>, _) = (Hmm::over_scores(chain.clone()), chain.num_states());
    let sequences = Sequences::new(scores, lengths).unwrap();
    let (posteriors, paths) = (hmm.posteriors(&sequences).unwrap(), hmm.viterbi(&sequences).unwrap());
    let (counts, likeliest) = (hmm.expected_counts(&sequences).unwrap(), hmm.posterior_decode(&sequences).unwrap());
    assert_eq!(hmm.log_likelihoods(&sequences).unwrap(), posteriors.log_likelihoods);
    let (mut start, mut transitions) = (vec![0.0; n], vec![0.0; n * n]);
    for sequence in 0..sequences.len() {
        let rows = sequences.range(sequence);
        let own = scores.view().slice_rows(rows.clone());
        let truth = oracle(chain, own);
        assert_close(&[posteriors.log_likelihoods[sequence]], &[truth.log_likelihood], 2e-6);
        let found = posteriors.states.view().slice_rows(rows.clone()).map(f64::from);
        assert_close(found.as_slice(), truth.states.as_slice(), 3e-5);
        assert!(found.as_slice().iter().zip(truth.states.as_slice()).all(|(&a, &b)| b > 0.0 || a == 0.0));
        let path_score = path_log_probability(chain, own, &paths.states[rows.clone()]);
        assert_close(&[paths.log_probabilities[sequence]], &[truth.best], 2e-6);
        assert!(truth.best - path_score < 1e-3, "the path scores {path_score}, the best {}", truth.best);
        for (row, &state) in truth.states.iter_rows().zip(&likeliest[rows]) {
            assert!(row.iter().all(|posterior| posterior - row[state as usize] < 1e-4));
        }
        start.iter_mut().zip(truth.states.as_slice()).for_each(|(sum, posterior)| *sum += posterior);
        transitions.iter_mut().zip(truth.transitions.as_slice()).for_each(|(sum, count)| *sum += count);
    }
    assert_close(counts.start(), &start, 3e-5);
    assert_close(counts.transitions().as_slice(), &transitions, 3e-5);
}

/// Checks long sequences alone, when their cuts may be bridged, and among too many others for that.
pub fn check_cut(chain: &Chain, scores: &Matrix<f64>, lengths: &[usize]) {
    check(chain, scores, lengths, recursed);
    let more = Matrix::from_fn(scores.rows() + LANES, scores.cols(), |t, state| scores[(t % scores.rows(), state)]);
    check(chain, &more, &[lengths, &[1; LANES]].concat(), recursed);
}
