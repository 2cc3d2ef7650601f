//! The algorithms as they are taught, on one sequence, in `f64` logarithms and on one thread.
//!
//! With b_j(o) the emission density, and frames counted from 0 to T − 1:
//!
//! - P(O) = Σ over all Nᵀ paths I of π_I₀ b_I₀(o_0) Π_t a_{I_t−1 I_t} b_{I_t}(o_t);
//! - α_t(j) = P(o_0 … o_t, state j at t), and P(O) = Σ_j α_T−1(j);
//! - β_t(i) = P(o_t+1 … o_T−1 | state i at t) = Σ_j a_ij b_j(o_t+1) β_t+1(j), and P(O) = Σ_i π_i b_i(o_0) β_0(i);
//! - γ_t(i) = α_t(i) β_t(i) / P(O), and ξ_t(i, j) = α_t(i) a_ij b_j(o_t+1) β_t+1(j) / P(O).

use crate::distribution::log_sum;
use crate::filter::LogRows;
use crate::{Chain, Emission, Hmm, HmmError, Sequences};
use primitives::{IntoRows, Matrix, MatrixView, Widen};

/// The most paths that [`Hmm::enumerate`] will visit.
pub const MAX_PATHS: usize = 1 << 22;

/// The whole forward and backward tables of one sequence, a row for each frame.
#[derive(Clone, Debug)]
pub struct ForwardBackward<'a> {
    chain: &'a Chain,
    scores: Matrix<f64>,
    alpha: Matrix<f64>,
    beta: Matrix<f64>,
    log_likelihood: f64,
}

impl<E: Emission> Hmm<E> {
    fn score_frames(&self, frames: MatrixView<E::Value>) -> Result<Matrix<f64>, HmmError> {
        let mut scores = Matrix::zeros(frames.rows(), self.num_states());
        for (frame, out) in scores.iter_rows_mut().enumerate() {
            self.score_frame(frame, frames.row(frame), out)?;
        }
        Ok(scores)
    }

    /// ln P(frames) as the sum over every path; −∞ if none is possible. It refuses more than [`MAX_PATHS`].
    pub fn enumerate<'a>(&self, frames: impl IntoRows<'a, Value: Widen<E::Value>>) -> Result<f64, HmmError>
    where
        E::Value: 'a,
    {
        let sequence = Sequences::one(frames);
        let frames = sequence.checked_frames()?;
        let states = self.num_states();
        let len = frames.rows();
        let paths = states.checked_pow(u32::try_from(len).unwrap_or(u32::MAX)).filter(|&paths| paths <= MAX_PATHS);
        let paths = paths.ok_or(HmmError::TooManyPaths { states, frames: len })?;
        let scores = self.score_frames(frames)?;
        let start = self.chain.start();
        let transitions = self.chain.transitions().map(f64::ln);
        // The digits of a path's number, in base N, are its states.
        let log_probability = |mut digits: usize| {
            let mut sum = 0.0;
            let mut previous = None;
            for scores in scores.iter_rows() {
                let state = digits % states;
                sum += scores[state] + previous.map_or_else(|| start[state].ln(), |from| transitions[(from, state)]);
                previous = Some(state);
                digits /= states;
            }
            sum
        };
        Ok(log_sum((0..paths).map(log_probability)))
    }

    /// α and β for every frame, and from them the state and transition posteriors, in full precision.
    /// [`posteriors`](Self::posteriors) and [`expected_counts`](Self::expected_counts) are far quicker.
    pub fn forward_backward<'a>(
        &self,
        frames: impl IntoRows<'a, Value: Widen<E::Value>>,
    ) -> Result<ForwardBackward<'_>, HmmError>
    where
        E::Value: 'a,
    {
        let sequence = Sequences::one(frames);
        let frames = sequence.checked_frames()?;
        let scores = self.score_frames(frames)?;
        let mut filter = self.filter();
        let mut alpha = Matrix::zeros(frames.rows(), self.num_states());
        let mut beta = alpha.clone();
        for (frame, row) in frames.iter_rows().zip(alpha.iter_rows_mut()) {
            filter.push(frame)?;
            for (alpha, log) in row.iter_mut().zip(&filter.present) {
                *alpha = log + filter.log_likelihood();
            }
        }
        let from = LogRows::new(self.chain.transitions());
        for frame in (1..frames.rows()).rev() {
            let scored: Vec<f64> = scores.row(frame).iter().zip(beta.row(frame)).map(|(b, beta)| b + beta).collect();
            from.multiply(&scored, beta.row_mut(frame - 1));
        }
        Ok(ForwardBackward { chain: &self.chain, scores, alpha, beta, log_likelihood: filter.log_likelihood() })
    }
}

impl ForwardBackward<'_> {
    /// ln P(O).
    pub fn log_likelihood(&self) -> f64 {
        self.log_likelihood
    }

    /// ln α_t(j).
    pub fn log_alpha(&self) -> &Matrix<f64> {
        &self.alpha
    }

    /// ln β_t(i).
    pub fn log_beta(&self) -> &Matrix<f64> {
        &self.beta
    }

    /// γ_t(i) = P(state i at frame t | O).
    pub fn state_posteriors(&self) -> Matrix<f64> {
        let cell = |t, state| (self.alpha[(t, state)] + self.beta[(t, state)] - self.log_likelihood).exp();
        Matrix::from_fn(self.alpha.rows(), self.alpha.cols(), cell)
    }

    /// ξ_t(i, j) = P(state i at frame t, state j at frame t + 1 | O), or `None` if there is no frame t + 1.
    pub fn transition_posteriors(&self, t: usize) -> Option<Matrix<f64>> {
        let cell = |from, to| {
            let rest = self.scores[(t + 1, to)] + self.beta[(t + 1, to)] - self.log_likelihood;
            (self.alpha[(t, from)] + self.chain.transitions()[(from, to)].ln() + rest).exp()
        };
        (t < self.alpha.rows().saturating_sub(1)).then(|| Matrix::from_fn(self.alpha.cols(), self.alpha.cols(), cell))
    }
}
