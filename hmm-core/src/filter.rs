//! The forward recursion, one frame at a time, in `f64` logarithms.
//!
//! α_0(j) = π_j b_j(o_0) and α_t(j) = b_j(o_t) Σ_i α_t−1(i) a_ij. Divided by its sum, α_t is the distribution of
//! the state given the frames so far.

use crate::distribution::log_sum;
use crate::error::expect_size;
use crate::{Emission, Hmm, HmmError, Sequences};
use primitives::Matrix;

/// For each row of a matrix, its columns that are not zero and their logarithms.
pub(crate) struct LogRows(Vec<Vec<(usize, f64)>>);

impl LogRows {
    pub fn new(matrix: &Matrix<f64>) -> Self {
        let logs = |row: &[f64]| (0..row.len()).filter(|&col| row[col] > 0.0).map(|col| (col, row[col].ln())).collect();
        Self(matrix.iter_rows().map(logs).collect())
    }

    /// The product with a vector, all in logarithms.
    pub fn multiply(&self, vector: &[f64], out: &mut [f64]) {
        for (out, row) in out.iter_mut().zip(&self.0) {
            *out = log_sum(row.iter().map(|&(col, log)| log + vector[col]));
        }
    }
}

/// Follows a sequence as its frames arrive, in constant memory.
pub struct Filter<'a, E> {
    hmm: &'a Hmm<E>,
    into: LogRows,
    /// ln P(state at the last frame | frames so far).
    pub(crate) present: Vec<f64>,
    /// ln P(state at the next frame | frames so far).
    next: Vec<f64>,
    joint: Vec<f64>,
    frames: usize,
    log_likelihood: f64,
}

/// What is known at each frame from the frames up to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Filtered {
    /// P(state i at frame t | the sequence up to t), a row for each frame.
    pub states: Matrix<f64>,
    /// ln P(frame t | the sequence before t). A low one marks a surprise.
    pub log_likelihoods: Vec<f64>,
}

impl<E: Emission> Hmm<E> {
    /// Runs a [`filter`](Self::filter) through each sequence.
    pub fn filtered(&self, sequences: &Sequences<E::Value>) -> Result<Filtered, HmmError> {
        let frames = sequences.checked_frames()?;
        let mut states = Matrix::zeros(frames.rows(), self.num_states());
        let mut log_likelihoods = Vec::with_capacity(frames.rows());
        for sequence in 0..sequences.len() {
            let mut filter = self.filter();
            for row in sequences.range(sequence) {
                log_likelihoods.push(filter.push(frames.row(row)).map_err(|error| error.in_sequence(|_| sequence))?);
                states.row_mut(row).copy_from_slice(&filter.state());
            }
        }
        Ok(Filtered { states, log_likelihoods })
    }

    /// A filter that has seen no frame.
    pub fn filter(&self) -> Filter<'_, E> {
        let next: Vec<f64> = self.chain.start().iter().map(|start| start.ln()).collect();
        let into = LogRows::new(&self.chain.transitions().transposed());
        Filter { hmm: self, into, present: next.clone(), joint: next.clone(), next, frames: 0, log_likelihood: 0.0 }
    }

    /// Checks and scores frame number `frame` of a lone sequence.
    pub(crate) fn score_frame(&self, frame: usize, values: &[E::Value], out: &mut [f64]) -> Result<(), HmmError> {
        let refuse = |problem| HmmError::Frame { sequence: 0, frame, problem };
        expect_size("values in a frame", self.emission.dim(), values.len())?;
        self.emission.check(values).map_err(refuse)?;
        self.emission.log_likelihoods(values, out);
        match out.iter().position(|&score| score.is_nan() || score == f64::INFINITY) {
            Some(state) => Err(refuse(format!("its log-likelihood in state {state} is {}", out[state]))),
            None => Ok(()),
        }
    }
}

impl<E: Emission> Filter<'_, E> {
    /// Takes the next frame and returns ln P(frame | frames before it). After an error the filter is as it was.
    pub fn push(&mut self, frame: &[E::Value]) -> Result<f64, HmmError> {
        self.hmm.score_frame(self.frames, frame, &mut self.joint)?;
        for (joint, predicted) in self.joint.iter_mut().zip(&self.next) {
            *joint += predicted;
        }
        let total = log_sum(self.joint.iter().copied());
        if total == f64::NEG_INFINITY {
            return Err(HmmError::Impossible { sequence: 0, frame: self.frames });
        }
        for (present, joint) in self.present.iter_mut().zip(&self.joint) {
            *present = joint - total;
        }
        self.into.multiply(&self.present, &mut self.next);
        self.frames += 1;
        self.log_likelihood += total;
        Ok(total)
    }

    /// P(state at the last frame | frames so far). Before any frame it is π.
    pub fn state(&self) -> Vec<f64> {
        self.present.iter().map(|log| log.exp()).collect()
    }

    /// P(state at the next frame | frames so far). [`Chain::step`](crate::Chain::step) looks further ahead.
    pub fn predict(&self) -> Vec<f64> {
        self.next.iter().map(|log| log.exp()).collect()
    }

    /// ln P(frames so far).
    pub fn log_likelihood(&self) -> f64 {
        self.log_likelihood
    }

    /// The frames taken so far.
    pub fn num_frames(&self) -> usize {
        self.frames
    }
}
