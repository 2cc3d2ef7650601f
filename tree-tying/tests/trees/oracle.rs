//! Seeded frames, and the textbook procedures on them.

use primitives::{Matrix, linalg};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use tree_tying::{ContextStats, GrowOptions, PhoneId, Root};

#[derive(Clone, Debug)]
pub struct Frame {
    pub context: Vec<PhoneId>,
    pub class: u32,
    pub values: Vec<f32>,
    pub weight: f64,
}

pub fn phones(ids: impl IntoIterator<Item = u32>) -> Vec<PhoneId> {
    ids.into_iter().map(PhoneId).collect()
}

/// Correlated frames with soft counts, whose mean depends on every phone of the context and on the class.
pub fn frames(seed: u64, count: usize, width: usize, num_phones: u32, dim: usize) -> Vec<Frame> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let effects = Matrix::from_fn((width + 1) * (num_phones as usize + 3), dim, |_, _| rng.random_range(-1.0..1.0f32));
    let frame = |_| {
        let context = phones((0..width).map(|at| rng.random_range(u32::from(at == width / 2)..=num_phones)));
        let (class, common) = (rng.random_range(0..3), rng.random_range(-1.0..1.0f32));
        let keys: Vec<_> = context.iter().map(|phone| phone.index()).chain([class as usize]).collect();
        let mean = |d| keys.iter().enumerate().map(|(at, key)| effects[(key * (width + 1) + at, d)]).sum::<f32>();
        let values = (0..dim).map(|d| mean(d) + common + rng.random_range(-0.5..0.5)).collect();
        Frame { context, class, values, weight: rng.random_range(0.1..1.0) }
    };
    (0..count).map(frame).collect()
}

pub fn gather(frames: &[Frame], full: bool) -> ContextStats {
    let width = frames[0].context.len();
    let mut stats = ContextStats::new(width, width / 2, frames[0].values.len(), full).unwrap();
    frames.iter().for_each(|f| stats.add_frame(&f.context, f.class, &f.values, f.weight).unwrap());
    stats
}

pub fn shared_root(ids: impl IntoIterator<Item = u32>) -> Root {
    Root { shared: true, ..Root::new(phones(ids), 3) }
}

pub fn options(max_leaves: usize) -> GrowOptions {
    GrowOptions { max_leaves, min_gain: 0.0, min_occupancy: 0.0, variance_floor: vec![0.01], ..GrowOptions::default() }
}

pub fn weight(frames: &[&Frame]) -> f64 {
    frames.iter().map(|frame| frame.weight).sum()
}

/// Fits a Gaussian in two passes, floors it, and adds up its log-density at each frame.
pub fn log_likelihood(frames: &[&Frame], full: bool, floor: f64) -> f64 {
    let (dim, total) = (frames[0].values.len(), weight(frames));
    let average = |value: &dyn Fn(&Frame) -> f64| frames.iter().map(|f| f.weight * value(f)).sum::<f64>() / total;
    let mean: Vec<f64> = (0..dim).map(|d| average(&|frame| frame.values[d].into())).collect();
    let offset = |frame: &Frame, d: usize| f64::from(frame.values[d]) - mean[d];
    let covariance = |i, j| average(&|frame| offset(frame, i) * offset(frame, j));
    let (variances, axes) = if full {
        linalg::symmetric_eigen(&Matrix::from_fn(dim, dim, covariance)).unwrap()
    } else {
        ((0..dim).map(|d| covariance(d, d)).collect(), Matrix::identity(dim))
    };
    let along = |frame: &Frame, axis: usize| {
        let x: f64 = (0..dim).map(|d| axes[(axis, d)] * offset(frame, d)).sum();
        let variance = variances[axis].max(floor);
        -0.5 * ((std::f64::consts::TAU * variance).ln() + x * x / variance)
    };
    total * average(&|frame| (0..dim).map(|axis| along(frame, axis)).sum())
}

/// Tries every question on every leaf at every step. Returns the gains and the leaves.
pub fn grow_greedily<'a>(
    mut leaves: Vec<Vec<&'a Frame>>,
    questions: &[Vec<PhoneId>],
    full: bool,
    options: &GrowOptions,
) -> (Vec<f64>, Vec<Vec<&'a Frame>>) {
    let score = |frames: &[&Frame]| log_likelihood(frames, full, options.variance_floor[0]);
    let mut gains = Vec::new();
    while leaves.len() < options.max_leaves {
        let mut splits: Vec<(f64, usize, Vec<&Frame>, Vec<&Frame>)> = Vec::new();
        for (index, leaf) in leaves.iter().enumerate() {
            let mut ask = |is_yes: &dyn Fn(&Frame) -> bool| {
                let (yes, no): (Vec<&Frame>, Vec<&Frame>) = leaf.iter().partition(|frame| is_yes(frame));
                if weight(&yes).min(weight(&no)) >= options.min_occupancy.max(1e-9) {
                    splits.push((score(&yes) + score(&no) - score(leaf), index, yes, no));
                }
            };
            (0..3).for_each(|class| ask(&|frame| frame.class <= class));
            for at in 0..leaf[0].context.len() {
                questions.iter().for_each(|set| ask(&|frame| set.contains(&frame.context[at])));
            }
        }
        let best = splits.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((gain, index, yes, no)) = best.filter(|best| best.0 >= options.min_gain) else { break };
        gains.push(gain);
        leaves[index] = yes;
        leaves.push(no);
    }
    (gains, leaves)
}

/// Merges the closest pair of groups for as long as that loses less than `max_loss`. Returns each group that is made.
pub fn merge_greedily<'a>(groups: &mut Vec<Vec<&'a Frame>>, max_loss: f64) -> Vec<Vec<&'a Frame>> {
    let score = |frames: &[&Frame]| log_likelihood(frames, false, 0.01);
    let mut made = Vec::new();
    loop {
        let pairs = (0..groups.len()).flat_map(|j| (0..j).map(move |i| (i, j)));
        let loss = |i: usize, j: usize| {
            score(&groups[i]) + score(&groups[j]) - score(&[&groups[i][..], &groups[j][..]].concat())
        };
        let best = pairs.map(|(i, j)| (loss(i, j), i, j)).min_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, i, j)) = best.filter(|best| best.0 < max_loss) else { return made };
        let absorbed = groups.remove(j);
        groups[i].extend(absorbed);
        made.push(groups[i].clone());
    }
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-7 * expected.abs().max(1.0), "{found} is not {expected}");
}
