//! Bottom-up clustering by least loss of likelihood, for both questions and leaves.

use crate::Criterion;
use crate::stats::add;
use primitives::simd::{dispatch, level};
use rayon::prelude::*;

/// Finding the neighbours of fewer clusters is not worth waking a thread for.
const CLUSTERS_PER_TASK: usize = 32;

struct Cluster {
    sums: Vec<f64>,
    log_likelihood: f64,
}

/// The least loss of merging cluster `index` with one before it, and that one. Ties go to the first.
fn nearest(criterion: &Criterion, clusters: &[Option<Cluster>], index: usize) -> (f64, usize) {
    let mut best = (f64::INFINITY, index);
    let Some(cluster) = &clusters[index] else { return best };
    let mut union = cluster.sums.clone();
    for (position, other) in clusters[..index].iter().enumerate() {
        let loss = other.as_ref().map_or(f64::INFINITY, |other| loss(criterion, cluster, other, &mut union));
        if loss < best.0 {
            best = (loss, position);
        }
    }
    best
}

fn loss(criterion: &Criterion, one: &Cluster, other: &Cluster, union: &mut [f64]) -> f64 {
    dispatch!(level(), simd => {
        union.iter_mut().zip(&one.sums).zip(&other.sums).for_each(|((union, one), other)| *union = one + other);
        one.log_likelihood + other.log_likelihood - criterion.of_with(simd, union)
    })
}

/// Merges the closest two clusters for as long as that loses less than `max_loss`.
/// Returns the merges in order, each as (kept, absorbed) with kept < absorbed.
pub(crate) fn agglomerate(criterion: &Criterion, sums: Vec<Vec<f64>>, max_loss: f64) -> Vec<(usize, usize)> {
    let mut union = sums.first().cloned().unwrap_or_default();
    let cluster = |sums: Vec<f64>| Some(Cluster { log_likelihood: criterion.of(&sums), sums });
    let mut clusters: Vec<_> = sums.into_iter().map(cluster).collect();
    let mut closest: Vec<_> = (0..clusters.len())
        .into_par_iter()
        .with_min_len(CLUSTERS_PER_TASK)
        .map(|i| nearest(criterion, &clusters, i))
        .collect();
    // A cluster whose neighbour changed keeps the old loss as a lower bound, and searches only if that comes first.
    let mut stale = vec![false; clusters.len()];
    let mut merges = Vec::new();
    while let Some(absorbed) = (0..closest.len()).min_by(|&a, &b| closest[a].0.total_cmp(&closest[b].0)) {
        let (least, kept) = closest[absorbed];
        if least >= max_loss {
            break;
        }
        if std::mem::take(&mut stale[absorbed]) {
            closest[absorbed] = nearest(criterion, &clusters, absorbed);
            continue;
        }
        let [mut sums, other] = [kept, absorbed].map(|i| clusters[i].take().expect("a live cluster").sums);
        add(&mut sums, &other);
        clusters[kept] = cluster(sums);
        merges.push((kept, absorbed));
        for i in [kept, absorbed] {
            closest[i] = nearest(criterion, &clusters, i);
            stale[i] = false;
        }
        for later in kept + 1..clusters.len() {
            let (Some(merged), Some(other)) = (&clusters[kept], &clusters[later]) else { continue };
            let loss = loss(criterion, other, merged, &mut union);
            if loss < closest[later].0 {
                closest[later] = (loss, kept);
                stale[later] = false;
            } else if [kept, absorbed].contains(&closest[later].1) {
                stale[later] = true;
            }
        }
    }
    merges
}
