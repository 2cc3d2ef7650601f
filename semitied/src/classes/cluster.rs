//! Clustering states by the shape of their covariances.

use super::labels::{MAX_ROUNDS, argmin, renumber};
use crate::TransformError;
use crate::covariances::{PackedCovariances, check_components, dot_rows, pack_for_trace, unpack};
use primitives::{Matrix, Moments, linalg};
use rayon::prelude::*;

/// Clustering compares inverses and determinants, so it wants more smoothing than estimating does.
const CLUSTER_FLOOR: f64 = 0.01;

fn members_of(labels: &[usize], class: usize) -> Vec<usize> {
    (0..labels.len()).filter(|&m| labels[m] == class).collect()
}

/// For each component and each shape Σ, ln|Σ| + D ln(tr Σ⁻¹W / D): the cost of the best multiple of Σ.
fn shape_costs(all: &PackedCovariances, shapes: &[Vec<f64>]) -> Option<Matrix<f64>> {
    let mut probes = Vec::new();
    let mut log_dets = Vec::new();
    let dim = all.dim;
    for shape in shapes.iter().map(|shape| unpack(dim, shape)) {
        let inverse = linalg::spd_inverse(&shape)?;
        probes.extend(pack_for_trace(dim, |i, j| inverse[(i, j)] / dim as f64));
        log_dets.push(linalg::log_abs_det(&shape));
    }
    let mut costs = dot_rows(all.rows.view(), Matrix::new(shapes.len(), all.rows.cols(), probes).ok()?.view());
    for row in costs.iter_rows_mut() {
        for (cost, log_det) in row.iter_mut().zip(&log_dets) {
            *cost = log_det + dim as f64 * cost.ln();
        }
    }
    Some(costs)
}

/// Lloyd's iteration on shapes. It stops short of emptying a class.
fn refine_labels(all: &PackedCovariances, labels: &mut Vec<usize>, classes: usize) {
    for _ in 0..MAX_ROUNDS {
        let shapes: Vec<_> = (0..classes).map(|class| all.pooled(members_of(labels, class).into_iter())).collect();
        let Some(costs) = shape_costs(all, &shapes) else { return };
        let next: Vec<usize> = costs.iter_rows().map(|row| argmin(row.iter().copied())).collect();
        if next == *labels || (0..classes).any(|class| !next.contains(&class)) {
            return;
        }
        *labels = next;
    }
}

/// A class that may be split in two.
struct Cluster {
    members: Vec<usize>,
    /// How much worse the members fit one shape than their own.
    loss: f64,
    /// The position among them of the one that loses most.
    worst: usize,
}

impl Cluster {
    fn new(all: &PackedCovariances, own_costs: &[f64], members: Vec<usize>) -> Self {
        let costs = shape_costs(&all.select(&members), &[all.pooled(members.iter().copied())]);
        let costs = costs.iter().flat_map(|costs| costs.as_slice());
        let losses: Vec<f64> = costs.zip(&members).map(|(cost, &m)| all.counts[m] * (cost - own_costs[m])).collect();
        let loss = if members.len() > 1 { losses.iter().sum() } else { f64::NEG_INFINITY };
        Self { loss, worst: argmin(losses.iter().map(|loss| -loss)), members }
    }

    /// Starts from the half that is most like the worst-fitted member: that member alone would attract nobody.
    fn halves(&self, all: &PackedCovariances) -> [Vec<usize>; 2] {
        let own = all.select(&self.members);
        let size = self.members.len();
        let mut order: Vec<usize> = (0..size).collect();
        if let Some(costs) = shape_costs(&own, &[own.rows.row(self.worst).to_vec(), own.pooled(0..size)]) {
            order.sort_by(|&a, &b| (costs[(a, 0)] - costs[(a, 1)]).total_cmp(&(costs[(b, 0)] - costs[(b, 1)])));
        }
        let mut labels = vec![0; size];
        for &m in order[size / 2..].iter() {
            labels[m] = 1;
        }
        refine_labels(&own, &mut labels, 2);
        [0, 1].map(|half| members_of(&labels, half).into_iter().map(|m| self.members[m]).collect())
    }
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
    let all = PackedCovariances::new(
        &seen.iter().map(|&s| states[s]).collect::<Vec<_>>(),
        0..dim,
        CLUSTER_FLOOR,
        dim as f64,
    )?;
    let own_cost = |m| linalg::log_abs_det(&unpack(dim, all.rows.row(m)));
    let own_costs: Vec<f64> = (0..seen.len()).into_par_iter().map(own_cost).collect();
    let mut clusters = vec![Cluster::new(&all, &own_costs, (0..seen.len()).collect())];
    while clusters.len() < classes.min(seen.len()) {
        let worst = clusters.remove(argmin(clusters.iter().map(|cluster| -cluster.loss)));
        clusters.extend(worst.halves(&all).map(|members| Cluster::new(&all, &own_costs, members)));
    }
    let mut labels = vec![0; seen.len()];
    for (class, cluster) in clusters.iter().enumerate() {
        for &m in cluster.members.iter() {
            labels[m] = class;
        }
    }
    refine_labels(&all, &mut labels, clusters.len());
    renumber(&mut labels);
    for (&s, label) in seen.iter().zip(labels) {
        result[s] = label as u32;
    }
    Ok(result)
}
