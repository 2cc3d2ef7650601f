//! Lloyd's iteration and its two starts, in `f32` on the scoring kernel.

use crate::kernel::{Kernel, diag::DiagKernel};
use crate::sampler::WeightedSampler;
use crate::{Init, rows_of};
use primitives::Matrix;
use primitives::blocks::{LANES, Lane, pack_all};
use primitives::simd::level;
use rand::Rng;

/// Iterations between two rounds of splitting. The clusters need only be rough, since they are refined again.
const SPLIT_ITERATIONS: usize = 6;
/// How far the halves of a split cluster move, in standard deviations: √(2/π), the mean of half a Gaussian.
const SPLIT_OFFSET: f32 = 0.8;
/// Up to this many clusters, one bad seed spoils much of the result, and another attempt is cheap.
const FEW_CLUSTERS: usize = 32;
const ATTEMPTS_WITH_FEW_CLUSTERS: usize = 3;
/// A rival must be better by this share, which keeps rounding from deciding between choices that are as good.
const MARGIN: f64 = 1e-4;
/// The same for whole attempts, whose distortions carry the rounding of every iteration.
const ATTEMPT_MARGIN: f64 = 1e-3;

/// Centres, and the cluster of each point.
pub(crate) struct Clustering {
    pub(crate) centres: Matrix<f32>,
    pub(crate) labels: Vec<usize>,
}

/// At least one point, with weights.
pub(crate) struct Points<'a> {
    rows: Matrix<f32>,
    blocks: Vec<Lane>,
    weights: &'a [f64],
}

impl<'a> Points<'a> {
    pub(crate) fn new(rows: Matrix<f32>, weights: &'a [f64]) -> Self {
        Self { blocks: pack_all(rows.view()), rows, weights }
    }

    /// Calls `visit` for each block with minus the squared distances to the centres.
    fn visit(&self, centres: &Matrix<f32>, mut visit: impl FnMut(usize, &[Lane])) {
        let kernel = DiagKernel::distances(centres.view());
        let mut scores = vec![Lane::default(); centres.rows()];
        for (index, block) in self.blocks.chunks_exact(centres.cols()).enumerate() {
            kernel.log_joint(level(), block, &mut scores);
            visit(index, &scores);
        }
    }

    /// The first of the nearest centres to each point.
    fn assign(&self, centres: &Matrix<f32>) -> Vec<usize> {
        let mut labels = Vec::with_capacity(self.rows.rows() + LANES);
        self.visit(centres, |_, scores| {
            let mut best = scores[0].0;
            let mut nearest = [0u32; LANES];
            for (k, score) in (0..).zip(scores) {
                nearest = std::array::from_fn(|i| if score.0[i] > best[i] { k } else { nearest[i] });
                best = std::array::from_fn(|i| if score.0[i] > best[i] { score.0[i] } else { best[i] });
            }
            labels.extend(nearest.map(|k| k as usize));
        });
        labels.truncate(self.rows.rows());
        labels
    }

    /// For each of `clusters` clusters, its weight, and the weighted sum of `term(cluster, dimension, value)`.
    fn sums(
        &self,
        clusters: usize,
        labels: &[usize],
        term: impl Fn(usize, usize, f32) -> f32,
    ) -> (Vec<f64>, Matrix<f64>) {
        let mut counts = vec![0.0; clusters];
        let mut sums = Matrix::<f64>::zeros(clusters, self.rows.cols());
        for ((row, &k), weight) in self.rows.iter_rows().zip(labels).zip(self.weights) {
            counts[k] += weight;
            for (d, (sum, &x)) in sums.row_mut(k).iter_mut().zip(row).enumerate() {
                *sum += weight * f64::from(term(k, d, x));
            }
        }
        (counts, sums)
    }

    /// For each cluster, its weight, and its weighted squared error in each dimension.
    pub(crate) fn errors(&self, Clustering { centres, labels }: &Clustering) -> (Vec<f64>, Matrix<f64>) {
        self.sums(centres.rows(), labels, |k, d, x| (x - centres[(k, d)]).powi(2))
    }

    /// At least one of Lloyd's iterations. Each centre ends as the mean of its points, or stays if it has none.
    pub(crate) fn refine(&self, mut centres: Matrix<f32>, iterations: usize) -> Clustering {
        let mut labels = Vec::new();
        for _ in 0..iterations {
            let nearest = self.assign(&centres);
            if nearest == labels {
                break;
            }
            labels = nearest;
            let (counts, sums) = self.sums(centres.rows(), &labels, |_, _, x| x);
            for (k, count) in counts.into_iter().enumerate().filter(|&(_, count)| count > 0.0) {
                for (centre, sum) in centres.row_mut(k).iter_mut().zip(sums.row(k)) {
                    *centre = (sum / count) as f32;
                }
            }
        }
        Clustering { centres, labels }
    }

    /// Each new centre is the best of 2 + ln k points, drawn in proportion to their squared distance from the others.
    fn plus_plus(&self, clusters: usize, rng: &mut dyn Rng) -> Matrix<f32> {
        let dim = self.rows.cols();
        let trials = 2 + (clusters as f64).ln() as usize;
        let weights = pack_all(rows_of(1, self.weights.iter().map(|&weight| weight as f32).collect()).view());
        let mut centres = Vec::new();
        let mut sampler = WeightedSampler::new(self.weights.iter().copied());
        let mut costs = vec![Lane::splat(f32::INFINITY); weights.len()];
        let mut tried = Matrix::<Lane>::zeros(trials, weights.len());
        for _ in 0..clusters {
            let drawn = (0..trials).flat_map(|_| self.rows.row(sampler.draw(rng))).copied();
            let candidates = rows_of(dim, drawn.collect());
            let mut totals = vec![Lane::default(); trials];
            self.visit(&candidates, |block, scores| {
                for (trial, (score, total)) in scores.iter().zip(&mut totals).enumerate() {
                    let cost = Lane(std::array::from_fn(|i| costs[block].0[i].min(-score.0[i] * weights[block].0[i])));
                    tried[(trial, block)] = cost;
                    *total = Lane(std::array::from_fn(|i| total.0[i] + cost.0[i]));
                }
            });
            let total = |trial: usize| f64::from(totals[trial].0.iter().sum::<f32>());
            let mut best = 0;
            for trial in 1..trials {
                if total(trial) < (1.0 - MARGIN) * total(best) {
                    best = trial;
                }
            }
            costs.copy_from_slice(tried.row(best));
            sampler = WeightedSampler::new((0..self.rows.rows()).map(|t| costs[t / LANES].0[t % LANES].into()));
            centres.extend(candidates.row(best));
        }
        rows_of(dim, centres)
    }

    /// Splits the most distorted quarter of the clusters across their widest dimension, until there are enough.
    fn split(&self, clusters: usize) -> Matrix<f32> {
        let dim = self.rows.cols();
        let mut centres = Matrix::zeros(1, dim);
        while centres.rows() < clusters {
            let count = centres.rows();
            let clustering = self.refine(centres, SPLIT_ITERATIONS);
            let (weights, errors) = self.errors(&clustering);
            let distortions: Vec<f64> = errors.iter_rows().map(|errors| errors.iter().sum()).collect();
            let mut worst: Vec<_> = (0..count).collect();
            worst.sort_by(|&a, &b| distortions[b].total_cmp(&distortions[a]));
            worst.truncate(count.div_ceil(4).min(clusters - count));
            let mut values = clustering.centres.into_vec();
            for k in worst {
                let mut widest = 0;
                for d in 1..dim {
                    if errors[(k, d)] > (1.0 + MARGIN) * errors[(k, widest)] {
                        widest = d;
                    }
                }
                let deviation = (errors[(k, widest)] / weights[k].max(f64::MIN_POSITIVE)).sqrt() as f32;
                let twin = values.len();
                values.extend_from_within(k * dim..(k + 1) * dim);
                values[k * dim + widest] -= SPLIT_OFFSET * deviation;
                values[twin + widest] += SPLIT_OFFSET * deviation;
            }
            centres = rows_of(dim, values);
        }
        centres
    }

    /// With too few distinct points, some clusters are empty.
    pub(crate) fn cluster(&self, clusters: usize, init: Init, iterations: usize, rng: &mut dyn Rng) -> Clustering {
        if init == Init::Split || clusters == 1 {
            return self.refine(self.split(clusters), iterations);
        }
        let mut attempt = || {
            let clustering = self.refine(self.plus_plus(clusters, rng), iterations);
            let (_, errors) = self.errors(&clustering);
            (clustering, errors.as_slice().iter().sum::<f64>())
        };
        let attempts = if clusters <= FEW_CLUSTERS { ATTEMPTS_WITH_FEW_CLUSTERS } else { 1 };
        let (mut best, mut least) = attempt();
        for _ in 1..attempts {
            let (clustering, distortion) = attempt();
            if distortion < (1.0 - ATTEMPT_MARGIN) * least {
                best = clustering;
                least = distortion;
            }
        }
        best
    }
}
