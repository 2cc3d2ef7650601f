//! Forward-backward over the steps that a search took.
//!
//! The search lists its steps so that all steps into a node come before any step out of it. With
//! α(start) = β(end) = 1, one sweep each way gives α and β, and a step's posterior is α(from)·w·β(to)/α(end).

use super::{ArcId, Path};

/// The probability that a path takes an arc at a given time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ArcPosterior {
    /// The frames consumed before the arc: if it emits, the frame that it consumes.
    pub frame: u32,
    /// The arc.
    pub arc: ArcId,
    /// P(the path takes `arc` after `frame` frames | all the frames).
    pub probability: f32,
}

/// The result of pruned forward-backward.
#[derive(Clone, Debug, PartialEq)]
pub struct Posteriors {
    /// The best path.
    pub best: Path,
    /// The log of the summed probability of the paths within the beam.
    pub log_likelihood: f64,
    /// Every arc and time that is not negligible, in order of time.
    pub arcs: Vec<ArcPosterior>,
}

/// An arc taken at one time, between two (state, time) nodes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub from: u32,
    pub to: u32,
    pub arc: u32,
    pub frame: u32,
    /// The score of the best path that ends with this step; after [`Lattice::settle`], less that of the best into `to`.
    pub score: f32,
}

#[derive(Debug, Default)]
pub(super) struct Lattice {
    steps: Vec<Step>,
    settled: usize,
    forward: Vec<f64>,
    backward: Vec<f64>,
}

/// Steps whose best path is this many nats behind the best of all add less than rounding does.
const NEGLIGIBLE: f64 = 16.0;

fn log_add(sum: &mut f64, term: f64) {
    let (high, gap) = (sum.max(term), (*sum - term).abs());
    *sum = if gap < NEGLIGIBLE { high + f64::from((-gap as f32).exp().ln_1p()) } else { high };
}

fn refill(values: &mut Vec<f64>, len: usize, one_at: u32) {
    values.clear();
    values.resize(len, f64::NEG_INFINITY);
    values[one_at as usize] = 0.0;
}

impl Lattice {
    pub fn clear(&mut self) {
        self.steps.clear();
        self.settled = 0;
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    #[inline(always)]
    pub fn push(&mut self, step: Step) {
        self.steps.push(step);
    }

    /// Makes the newest steps' scores relative to their targets' best, so that the best path sums to 0.
    pub fn settle(&mut self, best_into: impl Fn(u32) -> f32) {
        self.steps[self.settled..].iter_mut().for_each(|step| step.score -= best_into(step.to));
        self.settled = self.steps.len();
    }

    /// Posteriors over the paths from node 0 to node `end`.
    pub fn posteriors(&mut self, nodes: usize, end: u32, best: Path) -> Posteriors {
        let Self { steps, forward, backward, .. } = self;
        // A max-plus sweep is cheap, and leaves few steps for the two that need exp and ln.
        refill(backward, nodes, end);
        let mut first_kept = steps.len();
        for at in (0..steps.len()).rev() {
            let step = steps[at];
            let behind = backward[step.to as usize] + f64::from(step.score);
            if behind > -NEGLIGIBLE {
                backward[step.from as usize] = backward[step.from as usize].max(behind);
                first_kept -= 1;
                steps[first_kept] = step;
            }
        }
        let steps = &steps[first_kept..];
        refill(forward, nodes, 0);
        for step in steps {
            let arriving = forward[step.from as usize] + f64::from(step.score);
            log_add(&mut forward[step.to as usize], arriving);
        }
        let total = forward[end as usize];
        refill(backward, nodes, end);
        let mut arcs = Vec::with_capacity(steps.len());
        for step in steps.iter().rev() {
            let onward = backward[step.to as usize] + f64::from(step.score);
            log_add(&mut backward[step.from as usize], onward);
            let probability = ((forward[step.from as usize] + onward - total) as f32).exp();
            arcs.push(ArcPosterior { frame: step.frame, arc: ArcId(step.arc), probability });
        }
        arcs.reverse();
        Posteriors { log_likelihood: best.score + total, best, arcs }
    }
}
