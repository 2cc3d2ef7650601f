//! The model, and inference over whole sequences.

use crate::adapters::{Frames, Scorer, Writer, as_sinks};
use crate::engine::{Engine, Goal, Layout, Outcome, Sink};
use crate::error::expect_size;
use crate::{Chain, Counts, Emission, HmmError, Sample, Sequences, distribution};
use primitives::Matrix;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// A hidden Markov model: a [`Chain`] of states, and an [`Emission`] model for what each state emits.
///
/// The methods that take [`Sequences`] use all the threads of the current rayon pool, on one long sequence as
/// on many short ones, and give the same bits on any number of threads. They work in `f32` with `f64` totals:
/// posteriors are good to about 1e-5, and log-likelihoods to about 1e-7 a frame beyond the rounding of the scores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<E>", bound(deserialize = "E: Emission + Deserialize<'de>"))]
pub struct Hmm<E> {
    pub(crate) chain: Chain,
    pub(crate) emission: E,
}

#[derive(Deserialize)]
struct Unchecked<E> {
    chain: Chain,
    emission: E,
}

impl<E: Emission> TryFrom<Unchecked<E>> for Hmm<E> {
    type Error = HmmError;

    fn try_from(raw: Unchecked<E>) -> Result<Self, HmmError> {
        Self::new(raw.chain, raw.emission)
    }
}

/// The likeliest path through each sequence.
#[derive(Clone, Debug, PartialEq)]
pub struct BestPaths {
    /// The state of every frame, in the order of the frames.
    pub states: Vec<u32>,
    /// ln P(path, frames) of each sequence.
    pub log_probabilities: Vec<f64>,
}

/// What is known about the states once whole sequences have been seen.
#[derive(Clone, Debug, PartialEq)]
pub struct Posteriors {
    /// γ_t(i) = P(state i at frame t | the frame's sequence), a row for each frame. Below 1e-12 it is 0.
    pub states: Matrix<f32>,
    /// ln P(frames) of each sequence.
    pub log_likelihoods: Vec<f64>,
}

/// A sequence drawn from a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Draw<T> {
    /// The hidden state of each frame.
    pub states: Vec<u32>,
    /// The frames.
    pub frames: Matrix<T>,
}

pub(crate) const ALL_PATHS: Goal = Goal { viterbi: false, counts: false };

impl<E> Hmm<E> {
    /// The start and transition probabilities.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// The emission model.
    pub fn emission(&self) -> &E {
        &self.emission
    }

    /// The number of states.
    pub fn num_states(&self) -> usize {
        self.chain.num_states()
    }

    /// Takes the model apart.
    pub fn into_parts(self) -> (Chain, E) {
        (self.chain, self.emission)
    }
}

impl<E: Emission> Hmm<E> {
    /// Checks that the two parts have the same number of states.
    pub fn new(chain: Chain, emission: E) -> Result<Self, HmmError> {
        expect_size("states of the emission model", chain.num_states(), emission.num_states())?;
        Ok(Self { chain, emission })
    }

    /// The chain and the emission model as rounded text, for people and for snapshot tests.
    pub fn summary(&self) -> String {
        self.chain.summary() + &self.emission.summary()
    }

    /// ln P(frames) of all the sequences together.
    pub fn log_likelihood(&self, sequences: &Sequences<E::Value>) -> Result<f64, HmmError> {
        Ok(self.log_likelihoods(sequences)?.iter().sum())
    }

    /// ln P(frames) of each sequence.
    pub fn log_likelihoods(&self, sequences: &Sequences<E::Value>) -> Result<Vec<f64>, HmmError> {
        Ok(self.infer_totals(sequences, ALL_PATHS)?.totals)
    }

    /// The state and transition posteriors summed over frames: the E-step of the chain.
    pub fn expected_counts(&self, sequences: &Sequences<E::Value>) -> Result<Counts, HmmError> {
        Ok(self.infer_totals(sequences, Goal { counts: true, ..ALL_PATHS })?.counts)
    }

    /// The state posteriors of every frame.
    pub fn posteriors(&self, sequences: &Sequences<E::Value>) -> Result<Posteriors, HmmError> {
        let (values, log_likelihoods) = self.infer_frames(sequences, ALL_PATHS, self.num_states())?;
        let states = Matrix::new(sequences.frames().rows(), self.num_states(), values).expect("a row for each frame");
        Ok(Posteriors { states, log_likelihoods })
    }

    /// The path that maximises P(path, frames), by the Viterbi algorithm.
    pub fn viterbi(&self, sequences: &Sequences<E::Value>) -> Result<BestPaths, HmmError> {
        let (states, log_probabilities) = self.infer_frames(sequences, Goal { viterbi: true, counts: false }, 1)?;
        Ok(BestPaths { states, log_probabilities })
    }

    /// The likeliest state of each frame on its own. That gets the most frames right on average, but the
    /// states need not form a possible path.
    pub fn posterior_decode(&self, sequences: &Sequences<E::Value>) -> Result<Vec<u32>, HmmError> {
        Ok(self.infer_frames(sequences, ALL_PATHS, 1)?.0)
    }

    fn infer_totals(&self, sequences: &Sequences<E::Value>, goal: Goal) -> Result<Outcome, HmmError> {
        let layout = self.lay_out(sequences, goal.viterbi)?;
        self.infer(sequences, &layout, goal, &mut as_sinks(&mut vec![(); layout.shards.len()]))
    }

    fn infer_frames<T: Copy + Default>(
        &self,
        sequences: &Sequences<E::Value>,
        goal: Goal,
        width: usize,
    ) -> Result<(Vec<T>, Vec<f64>), HmmError>
    where
        for<'a> Writer<'a, T>: Sink,
    {
        let layout = self.lay_out(sequences, goal.viterbi)?;
        let mut output = vec![T::default(); sequences.frames().rows() * width];
        let mut writers = Writer::for_shards(&layout, &mut output, width);
        let outcome = self.infer(sequences, &layout, goal, &mut as_sinks(&mut writers))?;
        Ok((output, outcome.totals))
    }

    fn infer(
        &self,
        sequences: &Sequences<E::Value>,
        layout: &Layout,
        goal: Goal,
        sinks: &mut [&mut dyn Sink],
    ) -> Result<Outcome, HmmError> {
        let scorer = Scorer { emission: &self.emission, frames: Frames::Plain(sequences.frames()) };
        Engine::new(layout).run(&self.chain, &scorer, goal, sinks).map_err(|row| self.diagnose(sequences, row))
    }

    /// Checks the frames, and assigns them to lanes and tasks.
    pub(crate) fn lay_out(&self, sequences: &Sequences<E::Value>, viterbi: bool) -> Result<Layout, HmmError> {
        /// Frames that one task checks: enough to be worth waking a thread for.
        const BATCH: usize = 4096;
        let frames = sequences.checked_frames()?;
        if frames.rows() > 0 {
            expect_size("values in a frame", self.emission.dim(), frames.cols())?;
        }
        let refused = (0..frames.rows().div_ceil(BATCH)).into_par_iter().find_map_first(|batch| {
            let mut rows = batch * BATCH..frames.rows().min((batch + 1) * BATCH);
            rows.find_map(|row| Some((row, self.emission.check(frames.row(row)).err()?)))
        });
        if let Some((row, problem)) = refused {
            let (sequence, frame) = sequences.locate(row);
            return Err(HmmError::Frame { sequence, frame, problem });
        }
        Ok(Layout::new(sequences.bounds(), &self.chain, self.emission.num_parameters(), viterbi))
    }

    /// Finds the first frame at fault in the sequence where the engine gave up.
    pub(crate) fn diagnose(&self, sequences: &Sequences<E::Value>, row: usize) -> HmmError {
        let (sequence, frame) = sequences.locate(row);
        let mut filter = self.filter();
        match sequences.range(sequence).find_map(|row| filter.push(sequences.frames().row(row)).err()) {
            Some(error) => error.in_sequence(|_| sequence),
            None => HmmError::Frame { sequence, frame, problem: "it is too far from every state to be scored".into() },
        }
    }
}

impl<E: Sample> Hmm<E> {
    /// Draws one sequence of `len` frames.
    pub fn sample(&self, len: usize, rng: &mut dyn rand::Rng) -> Draw<E::Value> {
        let mut states = Vec::with_capacity(len);
        let mut values = Vec::new();
        let mut next = self.chain.start();
        for _ in 0..len {
            let state = distribution::draw(next, rng);
            self.emission.sample(state, rng, &mut values);
            states.push(state as u32);
            next = self.chain.transitions().row(state);
        }
        let frames = Matrix::new(len, self.emission.dim(), values).expect("`Sample::sample` appends `dim` values");
        Draw { states, frames }
    }
}
