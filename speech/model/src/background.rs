//! The background: a small mixture of all the sounds that a model knows.

use gmm::{DiagGmm, DiagStats, MleOptions, Prior};
use primitives::blocks::{self, LANES, Lane};
use primitives::hash::scramble;
use primitives::{Matrix, MatrixView};
use speech_graph::TransitionModel;

/// A mixture of so many `components` for all that `mixtures` can emit, fitted to points spread around their Gaussians.
///
/// It is the yardstick for confidence, and scores speech that a transcript does not explain. It is derived,
/// not trained, so that other people's models have one too.
pub fn sample_mixture(mixtures: &[DiagGmm], transition_model: &TransitionModel, components: usize) -> DiagGmm {
    let count = 128 * components.max(16);
    let pauses: Vec<_> =
        transition_model.states().iter().filter(|state| state.phone == transition_model.phones().pause()).collect();
    let mut noise = 0u64;
    let mut next = || {
        noise += 1;
        scramble(noise)
    };
    let dim = mixtures[0].dim();
    let mut points = Matrix::zeros(count, dim);
    for (index, point) in points.iter_rows_mut().enumerate() {
        let pdf = if index % 16 == 0 {
            pauses[next() as usize % pauses.len()].pdf.index()
        } else {
            index * mixtures.len() / count
        };
        let gmm = &mixtures[pdf];
        let mut rest = gmm.weights().iter().sum::<f32>() * (next() % 1024) as f32 / 1024.0;
        let component =
            gmm.weights().iter().take(gmm.len() - 1).take_while(|&weight| (rest -= weight, rest >= 0.0).1).count();
        let signs = next();
        let gaussian = gmm.means().row(component).iter().zip(gmm.variances().row(component));
        for (d, (value, (mean, variance))) in point.iter_mut().zip(gaussian).enumerate() {
            let sign = 1.0 - 2.0 * f32::from((signs >> (d % 64) & 1) as u8);
            *value = mean + sign * variance.sqrt();
        }
    }
    let first = &mixtures[0];
    let start = DiagGmm::new(&[1.0], first.means().slice_rows(0..1), first.variances().slice_rows(0..1));
    fit_mixture(points.view(), start.unwrap_or(first.clone()), components, None)
}

/// A mixture of so many `components` for `points`, grown from the one Gaussian `start` by doubling.
pub fn fit_mixture(points: MatrixView<'_, f32>, start: DiagGmm, components: usize, prior: Option<Prior>) -> DiagGmm {
    /// Each Gaussian's variances are mixed with this many points' worth of the whole mixture's.
    const VARIANCE_SMOOTHING: f64 = 20.0;
    let is_point = |block: usize| Lane(std::array::from_fn(|lane| f32::from(block * LANES + lane < points.rows())));
    let weights: Vec<_> = (0..points.rows().div_ceil(LANES)).map(is_point).collect();
    let blocks = blocks::pack_all(points);
    let options = MleOptions { variance_smoothing: VARIANCE_SMOOTHING, prior, ..MleOptions::default() };
    let (mut gmm, mut scratch) = (start, gmm::Scratch::default());
    let doublings = (1..).map(|power| 1 << power).take_while(|&size| size < components).chain([components]);
    for size in [1].into_iter().chain(doublings.flat_map(|size| [size; 2])) {
        gmm = gmm.split(size);
        let mut stats = DiagStats::new(&gmm);
        stats.accumulate(&gmm, &blocks, &weights, &mut scratch);
        gmm = gmm::reestimate(&gmm, &stats, &options).0;
    }
    gmm
}
