//! Choosing which components share a semi-tied transform.

use crate::covariances::{Covariances, check_components, dot_rows, pack_for_trace, unpack, variance_probes};
use crate::stc::{block_of, log_product, optimise_blocks};
use crate::{Stc, StcOptions, TransformError};
use primitives::{Matrix, Moments, linalg};
use rayon::prelude::*;
use std::ops::Range;

/// The most rounds of assigning and re-estimating, in either kind of clustering.
const ROUNDS: usize = 10;
/// Clustering compares inverses and determinants, so it wants more smoothing than estimating does.
const CLUSTER_FLOOR: f64 = 0.01;

/// The position of the first least value.
fn least(values: impl Iterator<Item = f64>) -> usize {
    values.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
}

fn members_of(labels: &[usize], class: usize) -> Vec<usize> {
    (0..labels.len()).filter(|&m| labels[m] == class).collect()
}

/// For each component and each shape Σ, ln|Σ| + D ln(tr Σ⁻¹W / D): the cost of the best multiple of Σ.
fn shape_costs(all: &Covariances, shapes: &[Vec<f64>]) -> Option<Matrix<f64>> {
    let (mut probes, mut log_dets, dim) = (Vec::new(), Vec::new(), all.dim);
    for shape in shapes.iter().map(|shape| unpack(dim, shape)) {
        let inverse = linalg::spd_inverse(&shape)?;
        probes.extend(pack_for_trace(dim, |i, j| inverse[(i, j)] / dim as f64));
        log_dets.push(linalg::log_abs_det(&shape));
    }
    let mut costs = dot_rows(all.rows.view(), Matrix::new(shapes.len(), all.rows.cols(), probes).ok()?.view());
    for row in costs.iter_rows_mut() {
        row.iter_mut().zip(&log_dets).for_each(|(cost, log_det)| *cost = log_det + dim as f64 * cost.ln());
    }
    Some(costs)
}

/// Lloyd's iteration on shapes. It stops short of emptying a class.
fn settle(all: &Covariances, labels: &mut Vec<usize>, classes: usize) {
    for _ in 0..ROUNDS {
        let shapes: Vec<_> = (0..classes).map(|class| all.pooled(members_of(labels, class).into_iter())).collect();
        let Some(costs) = shape_costs(all, &shapes) else { return };
        let next: Vec<usize> = costs.iter_rows().map(|row| least(row.iter().copied())).collect();
        if next == *labels || (0..classes).any(|class| !next.contains(&class)) {
            return;
        }
        *labels = next;
    }
}

/// A class that may be split in two.
struct Cluster {
    members: Vec<usize>,
    /// How much worse the members fit one shape than their own, and the best that each fits.
    loss: f64,
    worst: usize,
}

impl Cluster {
    fn new(all: &Covariances, own_costs: &[f64], members: Vec<usize>) -> Self {
        let costs = shape_costs(&all.select(&members), &[all.pooled(members.iter().copied())]);
        let costs = costs.iter().flat_map(|costs| costs.as_slice());
        let losses: Vec<f64> = costs.zip(&members).map(|(cost, &m)| all.counts[m] * (cost - own_costs[m])).collect();
        let loss = if members.len() > 1 { losses.iter().sum() } else { f64::NEG_INFINITY };
        Self { loss, worst: least(losses.iter().map(|loss| -loss)), members }
    }

    /// Starts from the half that is most like the worst-fitted member: that member alone would attract nobody.
    fn halves(&self, all: &Covariances) -> [Vec<usize>; 2] {
        let (own, size) = (all.select(&self.members), self.members.len());
        let mut order: Vec<usize> = (0..size).collect();
        if let Some(costs) = shape_costs(&own, &[own.rows.row(self.worst).to_vec(), own.pooled(0..size)]) {
            order.sort_by(|&a, &b| (costs[(a, 0)] - costs[(a, 1)]).total_cmp(&(costs[(b, 0)] - costs[(b, 1)])));
        }
        let mut labels = vec![0; size];
        order[size / 2..].iter().for_each(|&m| labels[m] = 1);
        settle(&own, &mut labels, 2);
        [0, 1].map(|half| members_of(&labels, half).into_iter().map(|m| self.members[m]).collect())
    }
}

/// Renumbers labels in order of first appearance, and returns the old label of each new one.
fn renumber(labels: &mut [usize]) -> Vec<usize> {
    let mut old = Vec::new();
    for label in labels {
        *label = old.iter().position(|old| old == label).unwrap_or_else(|| {
            old.push(*label);
            old.len() - 1
        });
    }
    old
}

/// Groups states (or components) into at most `classes` semi-tied classes by the shape of their covariances.
///
/// Means and overall scale are ignored. The class that fits its members worst is split until there are enough,
/// and then members move to the class that fits them best. Classes are numbered from 0 in order of first
/// appearance, each has data, and a state without data joins class 0. Nothing is random.
pub fn cluster_classes(states: &[&Moments], classes: usize) -> Result<Vec<u32>, TransformError> {
    if classes == 0 {
        return Err(TransformError::Option { name: "the number of classes", rule: "at least 1" });
    }
    let dim = check_components(states)?;
    let mut result = vec![0; states.len()];
    if classes == 1 {
        return Ok(result);
    }
    let seen: Vec<usize> = (0..states.len()).filter(|&s| states[s].count().is_normal()).collect();
    let all =
        Covariances::new(&seen.iter().map(|&s| states[s]).collect::<Vec<_>>(), 0..dim, CLUSTER_FLOOR, dim as f64)?;
    let own_cost = |m| linalg::log_abs_det(&unpack(dim, all.rows.row(m)));
    let own_costs: Vec<f64> = (0..seen.len()).into_par_iter().map(own_cost).collect();
    let mut clusters = vec![Cluster::new(&all, &own_costs, (0..seen.len()).collect())];
    while clusters.len() < classes.min(seen.len()) {
        let worst = clusters.remove(least(clusters.iter().map(|cluster| -cluster.loss)));
        clusters.extend(worst.halves(&all).map(|members| Cluster::new(&all, &own_costs, members)));
    }
    let mut labels = vec![0; seen.len()];
    for (class, cluster) in clusters.iter().enumerate() {
        cluster.members.iter().for_each(|&m| labels[m] = class);
    }
    settle(&all, &mut labels, clusters.len());
    renumber(&mut labels);
    seen.iter().zip(labels).for_each(|(&s, label)| result[s] = label as u32);
    Ok(result)
}

/// Semi-tied classes and their transforms.
#[derive(Clone, Debug, PartialEq)]
pub struct Classes {
    /// The class of each state.
    pub class_of: Vec<u32>,
    /// The transform of each class. Its gain and history are those of its last re-estimation.
    pub transforms: Vec<Stc>,
    /// The log-likelihood a frame after each round. It never falls.
    pub history: Vec<f64>,
}

/// The moments of a state's frames about the means of their own components.
pub(crate) fn within(components: &[Moments], dim: usize) -> Moments {
    let mut pooled = Moments::full(dim);
    for moments in components {
        pooled.merge(moments);
        pooled.add(&moments.mean(), -moments.count());
    }
    pooled.values_mut()[1..=dim].fill(0.0);
    pooled.values_mut()[0] = components.iter().map(Moments::count).sum();
    pooled
}

/// The components of some states, block by block.
pub(crate) struct Problem {
    blocks: Vec<(Range<usize>, Covariances)>,
    state_of: Vec<usize>,
    counts: Vec<f64>,
}

impl Problem {
    pub fn new(states: &[&[Moments]], options: &StcOptions) -> Result<Self, TransformError> {
        let components: Vec<&Moments> = states.iter().copied().flatten().collect();
        let ranges = options.ranges(check_components(&components)?)?.into_iter();
        let blocks: Vec<_> = ranges
            .map(|range| Ok((range.clone(), options.covariances(&components, range)?)))
            .collect::<Result<_, TransformError>>()?;
        let state_of = states.iter().enumerate().flat_map(|(s, state)| std::iter::repeat_n(s, state.len())).collect();
        Ok(Self { counts: blocks[0].1.counts.clone(), blocks, state_of })
    }

    /// Improves each class's transform; `None` for a class without data.
    pub fn refine(
        &self,
        labels: &[usize],
        starts: &[Matrix<f64>],
        options: &StcOptions,
    ) -> Result<Vec<Option<Stc>>, TransformError> {
        let refine = |(class, start): (usize, &Matrix<f64>)| {
            let is_member = |&m: &usize| labels[self.state_of[m]] == class && self.counts[m] > 0.0;
            let members: Vec<usize> = (0..self.counts.len()).filter(is_member).collect();
            let blocks: Vec<_> = self.blocks.iter().map(|(range, all)| (range.clone(), all.select(&members))).collect();
            (!members.is_empty()).then(|| optimise_blocks(&blocks, start, options)).transpose()
        };
        starts.par_iter().enumerate().map(refine).collect()
    }

    /// For each state, minus its log-likelihood under a transform with the best variances.
    fn costs(&self, states: usize, transform: &Matrix<f64>) -> Vec<f64> {
        let mut costs = vec![0.0; states];
        for (range, all) in &self.blocks {
            let block = block_of(transform, range);
            let constant = 0.5 * range.len() as f64 * (std::f64::consts::TAU.ln() + 1.0) - linalg::log_abs_det(&block);
            for (m, variances) in dot_rows(all.rows.view(), variance_probes(&block).view()).iter_rows().enumerate() {
                costs[self.state_of[m]] += self.counts[m] * (constant + 0.5 * log_product(variances));
            }
        }
        costs
    }

    /// Moves each state to the transform that suits it best, and returns the log-likelihood a frame.
    pub fn reassign(&self, labels: &mut [usize], transforms: &[Matrix<f64>]) -> f64 {
        let costs: Vec<_> = transforms.par_iter().map(|transform| self.costs(labels.len(), transform)).collect();
        let mut total = 0.0;
        for (s, label) in labels.iter_mut().enumerate() {
            let best = least(costs.iter().map(|costs| costs[s]));
            if costs[best][s] < costs[*label][s] {
                *label = best;
            }
            total -= costs[*label][s];
        }
        total / self.counts.iter().sum::<f64>()
    }
}

/// Finds at most `classes` semi-tied classes together with their transforms.
///
/// Each of `states` is the full moments of components that must stay in one class; it may be a single component.
/// From the classes of [`cluster_classes`], it alternates estimating the transforms with moving each state to the
/// transform under which it is most likely. Like k-means, that finds a local optimum.
pub fn estimate_classes(
    states: &[&[Moments]],
    classes: usize,
    options: &StcOptions,
) -> Result<Classes, TransformError> {
    let problem = Problem::new(states, options)?;
    let dim = problem.blocks.iter().map(|(range, _)| range.len()).sum();
    let pooled: Vec<Moments> = states.iter().map(|state| within(state, dim)).collect();
    let labels = cluster_classes(&pooled.iter().collect::<Vec<_>>(), classes)?;
    let mut labels: Vec<usize> = labels.into_iter().map(|label| label as usize).collect();
    let mut starts = vec![Matrix::identity(dim); renumber(&mut labels).len()];
    let mut history = Vec::new();
    loop {
        let results = problem.refine(&labels, &starts, options)?;
        starts = results.iter().flatten().map(|stc| stc.transform.clone()).collect();
        // A class that lost all its data is dropped, and its states without data join the first.
        let kept = |label: usize| results[label].as_ref().map_or(0, |_| results[..label].iter().flatten().count());
        labels.iter_mut().for_each(|label| *label = kept(*label));
        let before = labels.clone();
        history.push(problem.reassign(&mut labels, &starts));
        if labels == before || history.len() == ROUNDS {
            let results: Vec<Stc> = results.into_iter().flatten().collect();
            let transforms = renumber(&mut labels).into_iter().map(|old| results[old].clone()).collect();
            return Ok(Classes {
                class_of: labels.into_iter().map(|label| label as u32).collect(),
                transforms,
                history,
            });
        }
    }
}
