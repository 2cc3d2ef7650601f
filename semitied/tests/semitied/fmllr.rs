//! fMLLR against sums over frames and a known distortion.

use crate::data::{Random, apply, assert_close, log_normal, narrow, rounded};
use gmm::DiagGmm;
use primitives::linalg;
use semitied::{Directions, FmllrOptions, FmllrStats, Matrix};

fn exact() -> FmllrOptions {
    FmllrOptions { prior_frames: 0.0, max_iterations: 2000, tolerance: 1e-12, ..FmllrOptions::default() }
}

/// Mixtures of two components, and frames of theirs that y = `truth` (x, 1) would restore.
pub struct Speaker {
    pub mixtures: Vec<DiagGmm>,
    pub frames: Vec<Vec<f32>>,
    pub truth: Matrix<f64>,
}

fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

impl Speaker {
    pub fn new(dim: usize, count: usize) -> Self {
        Self::through(Random::new(0).mixing(dim, 0.1 / (dim as f64).sqrt()), count)
    }

    fn through(linear: Matrix<f64>, count: usize) -> Self {
        let dim = linear.rows();
        let mut random = Random::new(dim as u64);
        let gaussians: Vec<_> = (0..24).map(|_| random.gaussian(&Matrix::identity(dim), 3.0)).collect();
        let mixture = |pair: &[crate::data::Gaussian]| {
            let means = Matrix::from_fn(2, dim, |m, d| pair[m].mean[d] as f32);
            let variances = Matrix::from_fn(2, dim, |m, d| pair[m].deviations[d].powi(2) as f32);
            DiagGmm::new(&[0.5, 0.5], means.view(), variances.view()).unwrap()
        };
        let truth = Matrix::from_fn(dim, dim + 1, |i, j| if j < dim { linear[(i, j)] } else { 0.3 });
        let inverse = linalg::inverse(&linear).unwrap();
        let frame = |t: usize| {
            let y = random.frames(&gaussians[2 * (t % 12) + t / 12 % 2], 1).remove(0);
            narrow(&apply(&inverse, &y.iter().map(|y| y - 0.3).collect::<Vec<_>>()))
        };
        Self { frames: (0..count).map(frame).collect(), mixtures: gaussians.chunks(2).map(mixture).collect(), truth }
    }

    fn weight(t: usize) -> f32 {
        [1.0, 0.5, 0.0, 2.0, 1.0][t % 5]
    }

    fn stats(&self, range: std::ops::Range<usize>) -> FmllrStats {
        let mut stats = FmllrStats::new(self.truth.rows());
        range.for_each(|t| stats.add(&self.mixtures[t % 12], &self.frames[t], Self::weight(t)));
        stats
    }

    /// For each frame and component: the frame, the weighted posterior, the mean and the variances.
    fn terms(&self) -> impl Iterator<Item = (Vec<f64>, f64, Vec<f64>, Vec<f64>)> {
        self.frames.iter().enumerate().flat_map(|(t, frame)| {
            let (gmm, x) = (&self.mixtures[t % 12], widen(frame));
            let parts = [0, 1].map(|m| (widen(gmm.means().row(m)), widen(gmm.variances().row(m))));
            let scores = parts.each_ref().map(|(mean, variances)| log_normal(&x, mean, variances));
            let posterior = move |m: usize| f64::from(Self::weight(t)) / (1.0 + (scores[1 - m] - scores[m]).exp());
            parts.into_iter().enumerate().map(move |(m, (mean, variances))| (x.clone(), posterior(m), mean, variances))
        })
    }

    fn objective(&self, transform: &Matrix<f64>) -> f64 {
        let dim = transform.rows();
        let score: f64 = self.terms().map(|(x, w, mean, var)| w * log_normal(&apply(transform, &x), &mean, &var)).sum();
        score / self.terms().map(|term| term.1).sum::<f64>()
            + linalg::log_abs_det(&Matrix::from_fn(dim, dim, |i, j| transform[(i, j)]))
    }
}

fn identity(dim: usize) -> Matrix<f64> {
    Matrix::from_fn(dim, dim + 1, |i, j| f64::from(i == j))
}

#[test]
fn the_statistics_are_the_plain_sums_however_they_are_sharded() {
    for dim in [1, 2, 13, 40] {
        let speaker = Speaker::new(dim, 400);
        let mut stats = speaker.stats(0..170);
        stats.merge(&speaker.stats(170..400));
        let mut expected = vec![0.0; stats.values().len()];
        for (mut x, weight, mean, variances) in speaker.terms() {
            x.push(1.0);
            let (x, mean, variances) = (&x, &mean, &variances);
            let r = (0..=dim).flat_map(|j| (0..dim).map(move |i| x[j] * (mean[i] - x[i]) / variances[i]));
            let g = (0..=dim).flat_map(|j| (0..=j).flat_map(move |l| variances.iter().map(move |v| x[j] * x[l] / v)));
            expected.iter_mut().zip([1.0].into_iter().chain(r).chain(g)).for_each(|(sum, term)| *sum += weight * term);
        }
        let per_frame = |values: &[f64]| values.iter().map(|value| value / 400.0).collect::<Vec<_>>();
        assert_close(&per_frame(&stats.values()), &per_frame(&expected), 1e-4);
        assert_eq!(stats.values().into_owned(), stats.values_mut());
    }
}

#[test]
fn the_transform_is_a_maximum_and_its_gain_is_that_of_the_frames() {
    let speaker = Speaker::new(3, 200);
    let fmllr = speaker.stats(0..200).estimate(&exact());
    let best = speaker.objective(&fmllr.transform);
    assert_close(&[fmllr.gain], &[best - speaker.objective(&identity(3))], 1e-4);
    for cell in 0..24 {
        let mut changed = fmllr.transform.clone();
        changed.as_mut_slice()[cell / 2] += [-1e-3, 1e-3][cell % 2];
        assert!(speaker.objective(&changed) < best);
    }
    let gain_after = |max_iterations| speaker.stats(0..200).estimate(&FmllrOptions { max_iterations, ..exact() }).gain;
    crate::data::assert_never_falls(&(0..12).map(gain_after).collect::<Vec<_>>());
}

#[test]
fn a_known_distortion_is_undone() {
    for dim in [9, 40] {
        let speaker = Speaker::new(dim, 30_000);
        let fmllr = speaker.stats(0..30_000).estimate(&FmllrOptions { prior_frames: 0.0, ..FmllrOptions::default() });
        assert_close(fmllr.transform.as_slice(), speaker.truth.as_slice(), 0.09);
        assert!(fmllr.iterations < 50);
    }
}

#[test]
fn a_prior_beats_both_the_identity_and_maximum_likelihood_on_little_data() {
    let speaker = Speaker::new(20, 1500);
    let stats = speaker.stats(0..60);
    let with = |prior_frames| stats.estimate(&FmllrOptions { prior_frames, ..FmllrOptions::default() }).transform;
    let map = speaker.objective(&with(200.0));
    assert!(map > speaker.objective(&identity(20)) && map > speaker.objective(&with(0.0)));
    assert_close(with(1e12).as_slice(), identity(20).as_slice(), 1e-6);
}

#[test]
fn directions_find_a_change_of_all_spliced_frames_from_less_speech() {
    let (cepstra, dim) = (6, 18);
    let directions = Directions::of_spliced(Matrix::identity(dim).view(), cepstra).unwrap();
    let warp = |i: usize, j: usize| match (i / cepstra == j / cepstra, j as isize - i as isize) {
        (true, 0) => 1.0,
        (true, step @ (-1 | 1)) => 0.06 * step as f64,
        _ => 0.0,
    };
    let speaker = Speaker::through(Matrix::from_fn(dim, dim, warp), 150);
    let error = |directions, options: &FmllrOptions| {
        let found = speaker.stats(0..150).estimate_along(directions, options).transform;
        Matrix::from_fn(dim, dim, |i, j| (found[(i, j)] - warp(i, j)).powi(2)).as_slice().iter().sum::<f64>()
    };
    // A firm prior leaves only the step along the directions. The default lets the noise of every other cell in too.
    let firm = FmllrOptions { prior_frames: 10_000.0, ..FmllrOptions::default() };
    let [along, free] = [Some(&directions), None].map(|it| [&firm, &FmllrOptions::default()].map(|how| error(it, how)));
    assert!(along[0] < 0.6 * free[0].min(free[1]) && along[1] < free[1], "{along:?} {free:?}");
    assert!(Directions::of_spliced(Matrix::identity(dim).view(), 5).is_none());
}

#[test]
fn unusable_statistics_give_the_identity() {
    let speaker = Speaker::new(9, 400);
    let mut broken = speaker.stats(0..400);
    broken.add_posteriors(&speaker.mixtures[0], &[0.5, 0.5], &[f32::NAN; 9], 1.0);
    let mut cleared = broken.clone();
    cleared.clear();
    for stats in [speaker.stats(0..0), speaker.stats(0..1), speaker.stats(0..11), broken, cleared] {
        let fmllr = stats.estimate(&exact());
        assert_eq!((fmllr.transform, fmllr.gain, fmllr.iterations), (identity(9), 0.0, 0));
    }
    assert_close(
        speaker.stats(0..1).estimate(&FmllrOptions::default()).transform.as_slice(),
        identity(9).as_slice(),
        0.5,
    );
}

#[test]
fn an_fmllr_matrix_with_and_without_the_prior() {
    let stats = Speaker::new(4, 600).stats(0..600);
    let describe = |options: &FmllrOptions| {
        let fmllr = stats.estimate(options);
        format!("log-determinant {:.3}, gain {:.3}\n{}", fmllr.log_det, fmllr.gain, rounded(&fmllr.transform))
    };
    insta::assert_snapshot!("fmllr", format!("{}\n{}", describe(&exact()), describe(&FmllrOptions::default())));
}
