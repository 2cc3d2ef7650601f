//! The hidden Markov chain: where it starts and how it moves.
//!
//! With expected counts summed over all sequences, the M-step is π_i = Σ γ_0(i) / (number of sequences)
//! and a_ij = Σ ξ_t(i, j) / Σ_j Σ ξ_t(i, j).

use crate::error::expect_size;
use crate::{HmmError, MAX_STATES, distribution};
use primitives::Matrix;
use serde::{Deserialize, Serialize};

/// Start probabilities π and transition probabilities a_ij = P(next state j | state i).
///
/// Any pattern of zeros is allowed. They cost no time in the recursions, and training keeps them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Chain {
    start: Vec<f64>,
    transitions: Matrix<f64>,
}

#[derive(Deserialize)]
struct Unchecked {
    start: Vec<f64>,
    transitions: Matrix<f64>,
}

impl TryFrom<Unchecked> for Chain {
    type Error = HmmError;

    fn try_from(raw: Unchecked) -> Result<Self, HmmError> {
        Self::new(raw.start, raw.transitions)
    }
}

pub(crate) fn check_states(states: usize) -> Result<(), HmmError> {
    if (1..=MAX_STATES).contains(&states) { Ok(()) } else { Err(HmmError::States(states)) }
}

impl Chain {
    /// Checks that `start` and each row of `transitions` are distributions. Sums within 0.01 of 1 are renormalised.
    pub fn new(mut start: Vec<f64>, mut transitions: Matrix<f64>) -> Result<Self, HmmError> {
        check_states(start.len())?;
        expect_size("rows of the transition matrix", start.len(), transitions.rows())?;
        expect_size("columns of the transition matrix", start.len(), transitions.cols())?;
        distribution::validate(&mut start, || "the start probabilities".into())?;
        for (state, row) in transitions.iter_rows_mut().enumerate() {
            distribution::validate(row, || format!("the transitions from state {state}"))?;
        }
        Ok(Self { start, transitions })
    }

    /// A chain that starts anywhere, stays put half the time, and otherwise moves to any state, its own included.
    pub fn ergodic(states: usize) -> Result<Self, HmmError> {
        check_states(states)?;
        let share = 1.0 / states as f64;
        let cell = |from, to| 0.5 * share + if from == to { 0.5 } else { 0.0 };
        Self::new(vec![share; states], Matrix::from_fn(states, states, cell))
    }

    /// A chain that starts in state 0 and, with equal probability, stays or moves up to `max_jump` states on.
    pub fn left_to_right(states: usize, max_jump: usize) -> Result<Self, HmmError> {
        check_states(states)?;
        let cell = |from: usize, to| {
            let reach = max_jump.min(states - 1 - from);
            if (from..=from + reach).contains(&to) { 1.0 / (reach + 1) as f64 } else { 0.0 }
        };
        Self::new((0..states).map(|state| f64::from(state == 0)).collect(), Matrix::from_fn(states, states, cell))
    }

    /// The chain of a plain mixture, whose every state is drawn afresh with these weights.
    pub fn independent(weights: Vec<f64>) -> Result<Self, HmmError> {
        check_states(weights.len())?;
        let transitions = Matrix::from_fn(weights.len(), weights.len(), |_, to| weights[to]);
        Self::new(weights, transitions)
    }

    /// The same start, drawn from again at every frame.
    pub(crate) fn forgetful(&self) -> Self {
        Self::independent(self.start.clone()).expect("the start is a distribution")
    }

    /// The same chain with no start probability below `floor`, unless it was so `before`.
    pub(crate) fn with_start_floored(mut self, before: &[f64], floor: f64) -> Self {
        let floors: Vec<f64> = before.iter().map(|before| before.min(floor)).collect();
        distribution::raise_to_floors(&mut self.start, &floors);
        self
    }

    /// The same structure with each probability scaled at random: a start for one of several fits.
    pub fn perturbed(&self, rng: &mut dyn rand::Rng) -> Self {
        let mut chain = self.clone();
        distribution::perturb(&mut chain.start, rng);
        for row in chain.transitions.iter_rows_mut() {
            distribution::perturb(row, rng);
        }
        chain
    }

    /// The number of states.
    pub fn num_states(&self) -> usize {
        self.start.len()
    }

    /// π.
    pub fn start(&self) -> &[f64] {
        &self.start
    }

    /// a_ij, in row i and column j.
    pub fn transitions(&self) -> &Matrix<f64> {
        &self.transitions
    }

    /// The distribution of the next state, given that of the present one.
    ///
    /// # Panics
    /// If `present` does not have one value per state.
    pub fn step(&self, present: &[f64]) -> Vec<f64> {
        assert_eq!(present.len(), self.num_states());
        let mut next = vec![0.0; present.len()];
        for (weight, row) in present.iter().zip(self.transitions.iter_rows()) {
            for (sum, probability) in next.iter_mut().zip(row) {
                *sum += weight * probability;
            }
        }
        next
    }

    /// The share of a very long sequence that each state takes. If the chain can be trapped in several parts, each
    /// counts by the chance of ending there from the start.
    ///
    /// States are eliminated one by one, with no subtraction to lose precision in (Grassmann, Taksar and Heyman, 1985).
    /// That needs every state to lead to every other, so the chain is given a vanishing chance of starting again.
    pub fn stationary(&self) -> Vec<f64> {
        const RESTART: f64 = 1e-18;
        const ANYWHERE: f64 = 1e-60;
        let states = self.num_states();
        let cell = |from, to| self.transitions[(from, to)] + RESTART * self.start[to] + ANYWHERE;
        let mut flow = Matrix::from_fn(states, states, cell);
        for last in (1..states).rev() {
            let (others, own) = flow.as_mut_slice().split_at_mut(last * states);
            let exits = &own[..last];
            let leaving: f64 = exits.iter().sum();
            for row in others.chunks_exact_mut(states) {
                row[last] /= leaving;
                let visits = row[last];
                for (cell, exit) in row.iter_mut().zip(exits) {
                    *cell += visits * exit;
                }
            }
        }
        let mut shares = vec![1.0; states];
        for state in 1..states {
            shares[state] = (0..state).map(|from| shares[from] * flow[(from, state)]).sum();
        }
        let total: f64 = shares.iter().sum();
        shares.iter().map(|share| share / total).collect()
    }

    /// The mean length of a stay in each state, in frames: 1 / (1 − a_ii), which is infinite if it is never left.
    pub fn dwell_times(&self) -> Vec<f64> {
        (0..self.num_states()).map(|state| (1.0 - self.transitions[(state, state)]).recip()).collect()
    }

    /// The M-step. `pseudo_count` is added to the count of everything that is possible; a state that was
    /// never left keeps its row.
    ///
    /// # Panics
    /// If `counts` are of another number of states.
    pub fn reestimate(&self, counts: &Counts, fixed: Fixed, pseudo_count: f64) -> Self {
        assert_eq!(counts.start.len(), self.num_states());
        let mut chain = self.clone();
        if !fixed.start {
            distribution::reestimate(&mut chain.start, &counts.start, pseudo_count);
        }
        if !fixed.transitions {
            for (row, counts) in chain.transitions.iter_rows_mut().zip(counts.transitions.iter_rows()) {
                distribution::reestimate(row, counts, pseudo_count);
            }
        }
        chain
    }

    /// The parameters that training is free to choose.
    pub fn num_parameters(&self, fixed: Fixed) -> usize {
        let transitions: usize = self.transitions.iter_rows().map(distribution::free_parameters).sum();
        usize::from(!fixed.start) * distribution::free_parameters(&self.start)
            + usize::from(!fixed.transitions) * transitions
    }

    /// The probabilities to four decimals, with a dot for a zero.
    pub fn summary(&self) -> String {
        let mut text = format!("start      {}\n", distribution::rounded(&self.start));
        for (state, row) in self.transitions.iter_rows().enumerate() {
            text += &format!("from {state:<5} {}\n", distribution::rounded(row));
        }
        text
    }
}

/// The parts of a model that training leaves as they are. By default, none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fixed {
    /// The start probabilities.
    pub start: bool,
    /// The transition probabilities.
    pub transitions: bool,
    /// All of the emission model.
    pub emission: bool,
}

/// How often each start and each transition is expected to have been used.
#[derive(Clone, Debug, PartialEq)]
pub struct Counts {
    pub(crate) start: Vec<f64>,
    pub(crate) transitions: Matrix<f64>,
}

impl Counts {
    /// The counts of no data.
    pub fn new(states: usize) -> Self {
        Self { start: vec![0.0; states], transitions: Matrix::zeros(states, states) }
    }

    /// Counts a known path.
    ///
    /// # Panics
    /// If it names a state that does not exist.
    pub fn add_path(&mut self, path: &[u32]) {
        if let Some(&first) = path.first() {
            self.start[first as usize] += 1.0;
        }
        for pair in path.windows(2) {
            self.transitions[(pair[0] as usize, pair[1] as usize)] += 1.0;
        }
    }

    /// Adds the counts of other data.
    ///
    /// # Panics
    /// If they are of another number of states.
    pub fn merge(&mut self, other: &Self) {
        assert_eq!(self.start.len(), other.start.len());
        let mine = self.start.iter_mut().chain(self.transitions.as_mut_slice());
        for (sum, count) in mine.zip(other.start.iter().chain(other.transitions.as_slice())) {
            *sum += count;
        }
    }

    /// Σ γ_0(i) over sequences.
    pub fn start(&self) -> &[f64] {
        &self.start
    }

    /// Σ ξ_t(i, j) over frames and sequences.
    pub fn transitions(&self) -> &Matrix<f64> {
        &self.transitions
    }

    /// Σ γ_t(i): the frames spent in each state.
    pub fn occupancy(&self) -> Vec<f64> {
        let entered = |state: usize| self.transitions.iter_rows().map(|row| row[state]).sum::<f64>();
        self.start.iter().enumerate().map(|(state, started)| started + entered(state)).collect()
    }
}
