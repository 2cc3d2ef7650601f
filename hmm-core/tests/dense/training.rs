//! Training: each update against enumeration, and what a fit promises.

use crate::oracle::*;
use hmm_core::*;

fn steps(max_iterations: usize) -> FitOptions {
    FitOptions { max_iterations, tolerance: 0.0, ..Default::default() }
}

fn normalised(mut counts: Matrix<f64>) -> Vec<f64> {
    for row in counts.iter_rows_mut() {
        let sum: f64 = row.iter().sum();
        row.iter_mut().for_each(|count| *count /= sum);
    }
    counts.into_vec()
}

fn random_model(states: usize, zeros: f64, rng: &mut Rng) -> Hmm<Discrete> {
    Hmm::new(random_chain(states, zeros, rng), Discrete::random(states, &[1.0; 4], rng).unwrap()).unwrap()
}

#[test]
fn one_baum_welch_step_is_the_ratio_of_enumerated_counts() {
    let mut rng = rng(1);
    let hmm = random_model(3, 0.2, &mut rng);
    let mut symbols = hmm.sample(100, &mut rng).frames;
    symbols[(7, 0)] = Discrete::MISSING;
    let (mut start, mut moves, mut emitted) = (Matrix::zeros(1, 3), Matrix::zeros(3, 3), Matrix::zeros(3, 4));
    for sequence in symbols.as_slice().chunks(5) {
        let score = |t: usize, state| {
            hmm.emission().probabilities().row(state).get(sequence[t] as usize).map_or(0.0, |p| p.ln())
        };
        let truth = enumerated(hmm.chain(), Matrix::from_fn(5, 3, score).view());
        for state in 0..3 {
            start[(0, state)] += truth.states[(0, state)];
            (0..3).for_each(|to| moves[(state, to)] += truth.transitions[(state, to)]);
            (0..5)
                .filter(|&t| sequence[t] < 4)
                .for_each(|t| emitted[(state, sequence[t] as usize)] += truth.states[(t, state)]);
        }
    }
    let model = hmm.fit(&Sequences::new(&symbols, &[5; 20]).unwrap(), &steps(1)).unwrap().model;
    assert_close(model.chain().start(), &normalised(start), 1e-6);
    assert_close(model.chain().transitions().as_slice(), &normalised(moves), 1e-6);
    assert_close(model.emission().probabilities().as_slice(), &normalised(emitted), 1e-6);
}

#[test]
fn one_viterbi_step_counts_the_best_paths() {
    let mut rng = rng(2);
    let emission = Discrete::new(matrix(&[[0.8, 0.13, 0.07], [0.09, 0.7, 0.21], [0.17, 0.06, 0.77]])).unwrap();
    let hmm = Hmm::new(random_chain(3, 0.0, &mut rng), emission).unwrap();
    let symbols = hmm.sample(3000, &mut rng).frames;
    let sequences = Sequences::new(&symbols, &[2000, 1, 999]).unwrap();
    let (best, mut counts, mut emitted) = (hmm.viterbi(&sequences).unwrap(), Counts::new(3), Matrix::zeros(3, 3));
    (0..3).for_each(|sequence| counts.add_path(&best.states[sequences.range(sequence)]));
    best.states.iter().zip(symbols.as_slice()).for_each(|(&s, &k)| emitted[(s as usize, k as usize)] += 1.0);
    let fit = hmm.fit(&sequences, &FitOptions { method: Method::Viterbi, ..steps(1) }).unwrap();
    assert_close(fit.model.chain().start(), &counts.start().iter().map(|count| count / 3.0).collect::<Vec<_>>(), 1e-12);
    assert_close(fit.model.chain().transitions().as_slice(), &normalised(counts.transitions().clone()), 1e-12);
    assert_close(fit.model.emission().probabilities().as_slice(), &normalised(emitted), 1e-12);
    assert_close(&[fit.log_likelihood], &[fit.model.log_likelihood(&sequences).unwrap()], 1e-6);
}

#[test]
fn the_objective_never_falls_and_zeros_are_kept_exactly() {
    for seed in 0..12 {
        let mut rng = rng(seed);
        let (symbols, start) =
            (random_model(3, 0.0, &mut rng).sample(1500, &mut rng).frames, random_model(5, 0.5, &mut rng));
        let method = [Method::BaumWelch, Method::Viterbi][seed as usize % 2];
        let options = FitOptions { method, ..steps(20) };
        let fit = start.fit(&Sequences::new(&symbols, &[1000, 300, 200]).unwrap(), &options).unwrap();
        assert_eq!((fit.iterations(), fit.stop), (20, Stop::IterationLimit));
        assert!(fit.history.windows(2).all(|pair| pair[1] > pair[0] - 1e-3), "{:?}", fit.history);
        let zeros = |chain: &Chain| {
            chain.start().iter().chain(chain.transitions().as_slice()).map(|&p| p == 0.0).collect::<Vec<_>>()
        };
        assert_eq!(zeros(fit.model.chain()), zeros(start.chain()));
        assert_close(&[fit.occupancy.iter().sum()], &[1500.0], 1e-5);
    }
}

#[test]
fn fixed_parts_stay_and_do_not_count_as_parameters() {
    let mut rng = rng(3);
    let (start, symbols) =
        (random_model(3, 0.0, &mut rng), random_model(3, 0.0, &mut rng).sample(400, &mut rng).frames);
    for bits in 0..8 {
        let fixed = Fixed { start: bits & 1 > 0, transitions: bits & 2 > 0, emission: bits & 4 > 0 };
        let fit = start.fit(&Sequences::one(&symbols), &FitOptions { fixed, ..steps(2) }).unwrap();
        assert_eq!(fit.model.chain().start() == start.chain().start(), fixed.start);
        assert_eq!(fit.model.chain().transitions() == start.chain().transitions(), fixed.transitions);
        assert_eq!(fit.model.emission() == start.emission(), fixed.emission);
        let free = [(fixed.start, 2.0), (fixed.transitions, 6.0), (fixed.emission, 9.0)];
        let (k, deviance): (f64, _) =
            (free.iter().filter(|part| !part.0).map(|part| part.1).sum(), -2.0 * fit.log_likelihood);
        assert_close(&[fit.aic(), fit.bic()], &[2.0 * k + deviance, k * 400f64.ln() + deviance], 1e-12);
    }
}

#[test]
fn pseudo_counts_are_added_to_what_is_possible() {
    let emission = Discrete::new(matrix(&[[0.5, 0.5, 0.0], [0.0, 0.0, 1.0]])).unwrap().with_pseudo_count(1.0).unwrap();
    let start = Hmm::new(Chain::left_to_right(2, 1).unwrap(), emission).unwrap();
    let model =
        start.fit(&Sequences::of_values(&[0, 0, 0, 2]), &FitOptions { pseudo_count: 0.5, ..steps(1) }).unwrap().model;
    assert_close(model.chain().transitions().as_slice(), &[2.5 / 4.0, 1.5 / 4.0, 0.0, 1.0], 1e-6);
    assert_close(model.emission().probabilities().as_slice(), &[0.8, 0.2, 0.0, 0.0, 0.0, 1.0], 1e-6);
}

#[test]
fn a_starved_state_is_reported_and_keeps_its_parameters() {
    let emission = Discrete::new(matrix(&[[0.6, 0.4], [0.3, 0.7], [0.5, 0.5], [0.1, 0.9]])).unwrap();
    let start = Hmm::new(Chain::left_to_right(4, 1).unwrap(), emission).unwrap();
    let symbols = Matrix::new(6, 1, vec![0, 1, 0, 1, 0, 1]).unwrap();
    let fit = start.fit(&Sequences::new(&symbols, &[2; 3]).unwrap(), &FitOptions::default()).unwrap();
    assert_eq!((fit.stop, &fit.starved[..]), (Stop::Converged, &[2, 3][..]));
    assert_eq!(fit.model.emission().probabilities().row(3), [0.1, 0.9]);
    assert_eq!(fit.model.chain().transitions().row(2), start.chain().transitions().row(2));
}

#[test]
fn restarts_are_seeded_and_keep_the_best() {
    let mut rng = rng(4);
    let symbols = random_model(3, 0.4, &mut rng).sample(600, &mut rng).frames;
    let run = |seed| {
        let mut seen = Vec::new();
        let best = best_of(4, seed, |rng| {
            let start = Hmm::new(Chain::ergodic(3)?.perturbed(rng), Discrete::random(3, &[1.0; 4], rng)?)?;
            start.fit(&Sequences::one(&symbols), &steps(5)).inspect(|fit| seen.push(fit.log_likelihood))
        });
        assert_eq!((seen.len(), best.unwrap().log_likelihood), (4, seen.iter().copied().fold(f64::MIN, f64::max)));
        seen
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}

/// A coin: the same model as a [`Discrete`] of two symbols.
#[derive(Clone)]
struct Coin(f64);

impl Density for Coin {
    type Value = u32;

    fn num_parameters(&self) -> usize {
        1
    }

    fn is_missing(frame: &[u32]) -> bool {
        frame[0] > 1
    }

    fn log_density(&self, frame: &[u32]) -> f64 {
        [1.0 - self.0, self.0][frame[0] as usize].ln()
    }

    fn add(&self, frame: &[u32], weight: f64, sums: &mut [f64]) {
        sums[0] += weight * f64::from(frame[0]);
    }

    fn reestimate(&self, weight: f64, sums: &[f64]) -> Self {
        Self(sums[0] / weight)
    }
}

#[test]
fn a_callers_density_trains_like_the_built_in_one() {
    let chain = Chain::ergodic(2).unwrap();
    let table = Hmm::new(chain.clone(), Discrete::new(matrix(&[[0.8, 0.2], [0.3, 0.7]])).unwrap()).unwrap();
    let coins = Hmm::new(chain, PerState(vec![Coin(0.2), Coin(0.7)])).unwrap();
    let mut symbols = table.sample(1000, &mut rng(5)).frames;
    symbols.as_mut_slice()[100..120].fill(Discrete::MISSING);
    let sequences = Sequences::one(&symbols);
    let (table, coins) = (table.fit(&sequences, &steps(8)).unwrap(), coins.fit(&sequences, &steps(8)).unwrap());
    assert_close(&coins.history, &table.history, 1e-6);
    assert_close(&[coins.model.emission().0[1].0], &[table.model.emission().probabilities()[(1, 1)]], 1e-5);
}
