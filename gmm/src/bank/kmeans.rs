//! Weighted k-means, on the scoring kernel.

use crate::kernel::{Densities, diag::DiagKernel};
use crate::{Init, rows_of};
use primitives::Matrix;
use primitives::blocks::{LANES, Lane, pack_all};
use primitives::simd::level;
use rand::{Rng, RngExt};

/// EM carries on from where k-means stops, so it need not converge.
const STEPS: usize = 12;

/// Draws indices in proportion to weights.
pub(super) struct Lottery {
    cumulative: Vec<f64>,
}

impl Lottery {
    pub(super) fn new(weights: impl Iterator<Item = f64>) -> Self {
        let mut total = 0.0;
        let add = |weight| {
            total += weight;
            total
        };
        Self { cumulative: weights.map(add).collect() }
    }

    /// 0 if the weights are all zero.
    pub(super) fn draw(&self, rng: &mut dyn Rng) -> usize {
        let ticket = (1.0 - rng.random::<f64>()) * self.cumulative[self.cumulative.len() - 1];
        self.cumulative.partition_point(|&passed| passed < ticket)
    }
}

/// At least one point, with weights.
pub(super) struct Points<'a> {
    rows: Matrix<f32>,
    blocks: Vec<Lane>,
    weights: &'a [f64],
}

impl<'a> Points<'a> {
    pub(super) fn new(rows: Matrix<f32>, weights: &'a [f64]) -> Self {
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
            let (mut best, mut nearest) = (scores[0].0, [0u32; LANES]);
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
        let (mut counts, mut sums) = (vec![0.0; clusters], Matrix::<f64>::zeros(clusters, self.rows.cols()));
        for ((row, &k), weight) in self.rows.iter_rows().zip(labels).zip(self.weights) {
            counts[k] += weight;
            for (d, (sum, &x)) in sums.row_mut(k).iter_mut().zip(row).enumerate() {
                *sum += weight * f64::from(term(k, d, x));
            }
        }
        (counts, sums)
    }

    /// Lloyd's iteration. Returns the labels, of which the centres are then the means.
    fn refine(&self, centres: &mut Matrix<f32>, steps: usize) -> Vec<usize> {
        let mut labels = Vec::new();
        for _ in 0..steps {
            if std::mem::replace(&mut labels, self.assign(centres)) == labels {
                break;
            }
            let (counts, sums) = self.sums(centres.rows(), &labels, |_, _, x| x);
            for (k, count) in counts.into_iter().enumerate().filter(|&(_, count)| count > 0.0) {
                centres.row_mut(k).iter_mut().zip(sums.row(k)).for_each(|(centre, sum)| *centre = (sum / count) as f32);
            }
        }
        labels
    }

    /// Each new centre is the best of a few points drawn in proportion to their squared distance from the others.
    fn plus_plus(&self, clusters: usize, rng: &mut dyn Rng) -> Matrix<f32> {
        let (dim, trials) = (self.rows.cols(), 2 + (clusters as f64).ln() as usize);
        let weights = pack_all(rows_of(1, self.weights.iter().map(|&weight| weight as f32).collect()).view());
        let (mut centres, mut odds) = (Vec::new(), Lottery::new(self.weights.iter().copied()));
        let mut costs = vec![Lane::splat(f32::INFINITY); weights.len()];
        let mut tried = Matrix::<Lane>::zeros(trials, weights.len());
        for _ in 0..clusters {
            let drawn = (0..trials).flat_map(|_| self.rows.row(odds.draw(rng))).copied();
            let (candidates, mut totals) = (rows_of(dim, drawn.collect()), vec![Lane::default(); trials]);
            self.visit(&candidates, |block, scores| {
                for (trial, (score, total)) in scores.iter().zip(&mut totals).enumerate() {
                    let cost = Lane(std::array::from_fn(|i| costs[block].0[i].min(-score.0[i] * weights[block].0[i])));
                    (tried[(trial, block)], *total) = (cost, Lane(std::array::from_fn(|i| total.0[i] + cost.0[i])));
                }
            });
            let total = |trial: usize| totals[trial].0.iter().sum::<f32>();
            // The margin keeps rounding from deciding between candidates that are as good.
            let best =
                (0..trials).fold(0, |best, trial| if total(trial) < 0.9999 * total(best) { trial } else { best });
            costs.copy_from_slice(tried.row(best));
            odds = Lottery::new((0..self.rows.rows()).map(|t| costs[t / LANES].0[t % LANES].into()));
            centres.extend(candidates.row(best));
        }
        rows_of(dim, centres)
    }

    /// Splits the most distorted quarter of the clusters across their widest dimension, until there are enough.
    fn split(&self, clusters: usize) -> Matrix<f32> {
        let (dim, mut centres) = (self.rows.cols(), Matrix::zeros(1, self.rows.cols()));
        while centres.rows() < clusters {
            let labels = self.refine(&mut centres, STEPS / 2);
            let (counts, errors) = self.sums(centres.rows(), &labels, |k, d, x| (x - centres[(k, d)]).powi(2));
            let distortions: Vec<f64> = errors.iter_rows().map(|errors| errors.iter().sum()).collect();
            let mut order: Vec<_> = (0..centres.rows()).collect();
            order.sort_by(|&a, &b| distortions[b].total_cmp(&distortions[a]));
            order.truncate(centres.rows().div_ceil(4).min(clusters - centres.rows()));
            let mut values = centres.into_vec();
            for k in order {
                // Standardised columns are all equally wide at first; the margin keeps rounding from choosing.
                let widest =
                    (0..dim).fold(0, |best, d| if errors[(k, d)] > 1.0001 * errors[(k, best)] { d } else { best });
                let (step, new) =
                    ((errors[(k, widest)] / counts[k].max(f64::MIN_POSITIVE)).sqrt() as f32, values.len());
                values.extend_from_within(k * dim..(k + 1) * dim);
                values[k * dim + widest] -= 0.8 * step;
                values[new + widest] += 0.8 * step;
            }
            centres = rows_of(dim, values);
        }
        centres
    }

    /// The centres, and each point's cluster. With too few distinct points, some clusters are empty.
    pub(super) fn cluster(&self, clusters: usize, init: Init, rng: &mut dyn Rng) -> (Matrix<f32>, Vec<usize>) {
        let seeded = init == Init::KMeansPlusPlus && clusters > 1;
        let mut attempt = || {
            let mut centres = if seeded { self.plus_plus(clusters, rng) } else { self.split(clusters) };
            let labels = self.refine(&mut centres, STEPS);
            let (_, errors) = self.sums(clusters, &labels, |k, d, x| (x - centres[(k, d)]).powi(2));
            (errors.as_slice().iter().sum::<f64>(), (centres, labels))
        };
        // With few clusters, one bad seed spoils much of the model, and another attempt is cheap.
        let (first, more) = (attempt(), if seeded && clusters <= 32 { 2 } else { 0 });
        (0..more).map(|_| attempt()).fold(first, |best, next| if next.0 < 0.999 * best.0 { next } else { best }).1
    }
}
