//! The paths that a search kept, and forward-backward over them.
//!
//! A step weighs exp(−what it is behind the best step into its node), which changes all whole paths by the same factor.
//! With α(start) = β(end) = 1, one sweep each way gives α and β, and a step's posterior is α(from)·w·β(to)/α(end).

use super::{ArcId, Path};
use primitives::StateId;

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

/// A state at one time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub state: StateId,
    /// The frames consumed before it.
    pub frame: u32,
    /// Of the frame that it consumes, or 0.
    pub log_likelihood: f32,
    /// How much the best path through it is behind the best of all.
    pub slack: f32,
}

/// An arc taken at one time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub from: u32,
    pub to: u32,
    pub arc: ArcId,
    /// How much the best path that ends with this step is behind the best into `to`.
    pub behind: f32,
    /// Whether the search preferred another step into `to`, if only in a tie.
    pub is_rival: bool,
}

/// The paths through a graph that a search kept and that score nearly as well as its best, state by state.
#[derive(Clone, Debug)]
pub struct Lattice {
    pub(super) best: Path,
    pub(super) width: f32,
    /// Every step leads to a later node, and every path from the first to the last.
    pub(super) nodes: Vec<Node>,
    /// In the order of the nodes that they enter.
    pub(super) steps: Vec<Step>,
}

/// Paths that are this many nats behind the best add less than rounding does.
pub(super) const NEGLIGIBLE: f32 = 16.0;

/// The width to try where a lattice is too large. It comes to 0 in the end, which leaves only the best path.
pub(super) fn narrower(width: f32) -> f32 {
    if width > 1.0 { 0.8 * width.min(4.0 * NEGLIGIBLE) } else { 0.0 }
}

fn log_add(sum: &mut f64, term: f64) {
    let (high, gap) = (sum.max(term), (*sum - term).abs() as f32);
    *sum = if gap < NEGLIGIBLE { high + f64::from((-gap).exp().ln_1p()) } else { high };
}

impl Lattice {
    /// The best path.
    pub fn best(&self) -> &Path {
        &self.best
    }

    /// It has every path within the beam that is less than this behind the best, and all that their steps make up.
    pub fn width(&self) -> f32 {
        self.width
    }

    /// How much the best path that takes `step` is behind the best of all.
    pub(super) fn slack(&self, step: &Step) -> f32 {
        self.nodes[step.to as usize].slack + step.behind
    }

    /// The steps of the best path, and of those less than `width` behind it.
    pub(super) fn steps_within(&self, width: f32) -> Vec<Step> {
        let is_within = |step: &&Step| self.slack(step) < width || (!step.is_rival && self.slack(step) == 0.0);
        self.steps.iter().filter(is_within).copied().collect()
    }

    /// The greatest width, up to its own, at which it has at most so many `steps` from state to state.
    pub fn width_for(&self, steps: usize) -> f32 {
        let mut slacks: Vec<_> = self.steps.iter().map(|step| self.slack(step)).collect();
        if slacks.len() <= steps { self.width } else { *slacks.select_nth_unstable_by(steps, f32::total_cmp).1 }
    }

    /// Forward-backward over the paths within `width`, with their scores times `scale`.
    pub fn posteriors(&self, width: f32, scale: f32) -> Posteriors {
        let steps = self.steps_within(width);
        let log_weight = |step: &Step| f64::from(-scale * step.behind);
        let end = self.nodes.len() - 1;
        let mut forward = vec![f64::NEG_INFINITY; self.nodes.len()];
        let mut backward = forward.clone();
        forward[0] = 0.0;
        backward[end] = 0.0;
        for step in &steps {
            let arriving = forward[step.from as usize] + log_weight(step);
            log_add(&mut forward[step.to as usize], arriving);
        }
        let total = forward[end];
        let mut arcs = Vec::with_capacity(steps.len());
        for step in steps.iter().rev() {
            let onward = backward[step.to as usize] + log_weight(step);
            log_add(&mut backward[step.from as usize], onward);
            let probability = ((forward[step.from as usize] + onward - total) as f32).exp();
            arcs.push(ArcPosterior { frame: self.nodes[step.to as usize].frame, arc: step.arc, probability });
        }
        arcs.reverse();
        Posteriors { log_likelihood: f64::from(scale) * self.best.score + total, best: self.best.clone(), arcs }
    }
}
