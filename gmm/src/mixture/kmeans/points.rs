//! Lloyd's iteration and its starts, in `f32` on the kernels of EM.

use crate::kernel::{Kernel, diag::DiagKernel, lanes};
use crate::sampler::WeightedSampler;
use crate::{DiagStats, Init, Scratch, rows_of};
use primitives::blocks::{LANES, Lane, pack_all};
use primitives::simd::{fearless::u32x16, *};
use primitives::{Matrix, MatrixView};
use rand::{Rng, RngExt, seq::index};
use std::ops::Range;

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
/// Lanes of scores or memberships that are worked on at a time: 32 KiB, to stay in the first-level cache.
const PASS_LANES: usize = 512;

/// Centres, and the cluster of each point.
pub(crate) struct Clustering {
    pub(crate) centres: Matrix<f32>,
    pub(crate) labels: Vec<u32>,
}

/// Lays out, as posteriors of `clusters`, the weight of each point in the cluster of its label and 0 in the others.
pub(crate) fn memberships(labels: &[u32], weights: &[Lane], clusters: Range<usize>, out: &mut Vec<Lane>) {
    out.resize(weights.len() * clusters.len(), Lane::default());
    dispatch!(level(), simd => {
        for ((labels, weights), out) in labels.chunks(LANES).zip(weights).zip(out.chunks_exact_mut(clusters.len())) {
            let labels = match labels.first_chunk() {
                Some(whole) => u32x16::load_array_ref(simd, whole),
                None => u32x16::from_fn(simd, |lane| labels.get(lane).copied().unwrap_or(0)),
            };
            for (k, out) in clusters.clone().zip(out) {
                out.store(labels.simd_eq(k as u32).select(weights.load(simd), f32x16::splat(simd, 0.0)));
            }
        }
    });
}

/// At least one point, with weights.
pub(crate) struct Points {
    rows: Matrix<f32>,
    blocks: Vec<Lane>,
    weights: Vec<Lane>,
}

impl Points {
    pub(crate) fn new(rows: Matrix<f32>, weights: &[f32]) -> Self {
        Self { blocks: pack_all(rows.view()), rows, weights: pack_all(MatrixView::column(weights)) }
    }

    /// Runs of blocks, by their indices, for work on so many clusters.
    fn passes(&self, clusters: usize) -> impl Iterator<Item = Range<usize>> {
        let pass = PASS_LANES.div_ceil(clusters);
        (0..self.weights.len()).step_by(pass).map(move |first| first..self.weights.len().min(first + pass))
    }

    fn blocks(&self, pass: &Range<usize>) -> &[Lane] {
        &self.blocks[pass.start * self.rows.cols()..pass.end * self.rows.cols()]
    }

    /// Calls `visit` for each run of blocks with minus their squared distances to the centres, block after block.
    fn visit(&self, centres: &Matrix<f32>, mut visit: impl FnMut(Range<usize>, &[Lane])) {
        let kernel = DiagKernel::distances(centres.view());
        let mut scores = Vec::new();
        for pass in self.passes(centres.rows()) {
            let scores = lanes(&mut scores, pass.len() * centres.rows());
            kernel.log_joint(level(), self.blocks(&pass), scores);
            visit(pass, scores);
        }
    }

    /// The first of the nearest centres to each point.
    fn assign(&self, centres: &Matrix<f32>) -> Vec<u32> {
        let mut labels = Vec::with_capacity(self.weights.len() * LANES);
        self.visit(centres, |_, scores| {
            dispatch!(level(), simd => for scores in scores.chunks_exact(centres.rows()) {
                let mut best = scores[0].load(simd);
                let mut nearest = u32x16::splat(simd, 0);
                for (k, score) in (0..).zip(scores) {
                    nearest = score.load(simd).simd_gt(best).select(u32x16::splat(simd, k), nearest);
                    best = best.max(score.load(simd));
                }
                labels.extend_from_slice(nearest.as_slice());
            });
        });
        labels.truncate(self.rows.rows());
        labels
    }

    /// The sums of each cluster's points about its centre.
    fn sums(&self, centres: &Matrix<f32>, labels: &[u32], scratch: &mut Scratch) -> DiagStats {
        let mut sums = DiagStats::around(centres.view());
        let mut members = std::mem::take(&mut scratch.posteriors);
        for pass in self.passes(centres.rows()) {
            memberships(&labels[pass.start * LANES..], &self.weights[pass.clone()], 0..centres.rows(), &mut members);
            sums.add(self.blocks(&pass), &members, scratch);
        }
        scratch.posteriors = members;
        sums
    }

    /// For each cluster, its weight, and its weighted squared error in each dimension.
    pub(crate) fn errors(&self, Clustering { centres, labels }: &Clustering) -> (Vec<f64>, Matrix<f64>) {
        let sums = self.sums(centres, labels, &mut Scratch::default());
        let errors = Matrix::from_fn(sums.len(), sums.dim(), |k, d| sums.component(k).1[1 + sums.dim() + d]);
        (sums.occupancies().collect(), errors)
    }

    /// Moves each centre to the mean of its points, if it has any.
    fn recentre(&self, centres: &mut Matrix<f32>, labels: &[u32], scratch: &mut Scratch) {
        let sums = self.sums(centres, labels, scratch);
        for (k, count) in sums.occupancies().enumerate().filter(|&(_, count)| count > 0.0) {
            for (centre, sum) in centres.row_mut(k).iter_mut().zip(&sums.component(k).1[1..]) {
                *centre = (f64::from(*centre) + sum / count) as f32;
            }
        }
    }

    /// At least one of Lloyd's iterations. Each centre ends as the mean of its points, or stays if it has none.
    pub(crate) fn refine(&self, mut centres: Matrix<f32>, iterations: usize) -> Clustering {
        let mut labels = Vec::new();
        let mut scratch = Scratch::default();
        for _ in 0..iterations {
            let nearest = self.assign(&centres);
            if nearest == labels {
                break;
            }
            labels = nearest;
            self.recentre(&mut centres, &labels, &mut scratch);
        }
        Clustering { centres, labels }
    }

    /// Points drawn evenly, and no two the same one while there are others.
    fn random_points(&self, clusters: usize, rng: &mut dyn Rng) -> Matrix<f32> {
        let chosen = index::sample(rng, self.rows.rows(), clusters.min(self.rows.rows())).into_vec();
        Matrix::from_fn(clusters, self.rows.cols(), |k, d| self.rows[(chosen[k % chosen.len()], d)])
    }

    /// The means of clusters that the points are dealt to at random.
    fn random_partition(&self, clusters: usize, rng: &mut dyn Rng) -> Matrix<f32> {
        let labels: Vec<u32> = (0..self.rows.rows()).map(|_| rng.random_range(0..clusters as u32)).collect();
        let mut centres = self.random_points(clusters, rng);
        self.recentre(&mut centres, &labels, &mut Scratch::default());
        centres
    }

    /// Some points, each drawn in proportion to its share: first a block, and then a lane.
    fn draw(&self, count: usize, shares: &[Lane], rng: &mut dyn Rng) -> Matrix<f32> {
        let blocks = WeightedSampler::new(shares.iter().map(|lane| lane.0.iter().sum::<f32>().into()));
        let mut drawn = Vec::with_capacity(count * self.rows.cols());
        for _ in 0..count {
            let block = blocks.draw(rng);
            let lane = WeightedSampler::new(shares[block].0.into_iter().map(f64::from)).draw(rng);
            drawn.extend(self.rows.row(block * LANES + lane));
        }
        rows_of(self.rows.cols(), drawn)
    }

    /// Each new centre is the best of 2 + ln k points, drawn in proportion to their squared distance from the others.
    fn plus_plus(&self, clusters: usize, rng: &mut dyn Rng) -> Matrix<f32> {
        let trials = 2 + (clusters as f64).ln() as usize;
        let mut centres = Vec::new();
        let mut costs = vec![Lane::splat(f32::INFINITY); self.weights.len()];
        let mut tried = Matrix::<Lane>::zeros(trials, self.weights.len());
        for cluster in 0..clusters {
            let candidates = self.draw(trials, if cluster == 0 { &self.weights } else { &costs }, rng);
            let mut totals = vec![Lane::default(); trials];
            self.visit(&candidates, |pass, scores| {
                dispatch!(level(), simd => for (block, scores) in pass.zip(scores.chunks_exact(trials)) {
                    for (trial, (score, total)) in scores.iter().zip(&mut totals).enumerate() {
                        let cost = costs[block].load(simd).min(-score.load(simd) * self.weights[block].load(simd));
                        tried[(trial, block)].store(cost);
                        total.store(total.load(simd) + cost);
                    }
                });
            });
            let total = |trial: usize| f64::from(totals[trial].0.iter().sum::<f32>());
            let mut best = 0;
            for trial in 1..trials {
                if total(trial) < (1.0 - MARGIN) * total(best) {
                    best = trial;
                }
            }
            costs.copy_from_slice(tried.row(best));
            centres.extend(candidates.row(best));
        }
        rows_of(self.rows.cols(), centres)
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
        match init {
            _ if clusters == 1 || init == Init::Split => return self.refine(self.split(clusters), iterations),
            Init::RandomFrames => return self.refine(self.random_points(clusters, rng), iterations),
            Init::RandomPartition => return self.refine(self.random_partition(clusters, rng), iterations),
            _ => {}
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
