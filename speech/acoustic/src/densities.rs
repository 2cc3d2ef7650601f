//! Which mixture scores each pdf in a pass, and the mixture of any sound at all.

use crate::model::{Class, Parts, Refinement};
use gmm::{DiagGmm, DiagStats, FullGmm, MapOptions, MleOptions};
use primitives::blocks::{self, LANES, Lane};
use primitives::{Matrix, MatrixView};
use speech_graph::TransitionModel;

/// What [`DiagGmm`] and [`FullGmm`] have in common.
pub(crate) trait Mixture: Send + Sync {
    fn means(&self) -> MatrixView<'_, f32>;
    fn score_block(&self, block: &[Lane]) -> Lane;
    fn component_posteriors(&self, blocks: &[Lane], weights: &[Lane], out: &mut Vec<Lane>) -> f64;
    fn adapted(&self, stats: &DiagStats, options: MapOptions) -> Option<Box<dyn Mixture>>;
}

macro_rules! impl_mixture {
    ($($gmm:ty),*) => {$(
        impl Mixture for $gmm {
            fn means(&self) -> MatrixView<'_, f32> {
                self.means()
            }

            fn score_block(&self, block: &[Lane]) -> Lane {
                self.score_block(block)
            }

            fn component_posteriors(&self, blocks: &[Lane], weights: &[Lane], out: &mut Vec<Lane>) -> f64 {
                self.component_posteriors(blocks, weights, out)
            }

            fn adapted(&self, stats: &DiagStats, options: MapOptions) -> Option<Box<dyn Mixture>> {
                Some(Box::new(self.adapted(stats, options).ok()?))
            }
        }
    )*};
}

impl_mixture!(DiagGmm, FullGmm);

/// The densities of one pass.
#[derive(Clone, Copy)]
pub(crate) struct Densities<'a> {
    pub mixtures: &'a [DiagGmm],
    pub refinement: Option<&'a Refinement>,
    /// By pdf, a speaker's own mixture, where that takes the place of the model's. It may be empty.
    pub adapted: &'a [Option<&'a dyn Mixture>],
    /// The pdf one past the last: any sound at all. Without it, that pdf cannot occur.
    pub background: Option<&'a DiagGmm>,
}

impl<'a> Densities<'a> {
    pub fn diagonal(mixtures: &'a [DiagGmm]) -> Self {
        Self { mixtures, refinement: None, adapted: &[], background: None }
    }

    /// The best that a model has, for features that are adapted if it expects that.
    pub fn last_pass(model: &'a Parts) -> Self {
        Self { refinement: model.refinement.as_ref(), ..Self::diagonal(&model.mixtures) }
    }

    pub fn classes(&self) -> &'a [Class] {
        if let Some(Refinement::Classes { classes, .. }) = self.refinement { classes } else { &[] }
    }

    /// The one of the [`classes`](Self::classes) whose space a pdf's mixture is in, if it is in any.
    pub fn class_of(&self, pdf: usize) -> Option<usize> {
        let Some(Refinement::Classes { class_of, .. }) = self.refinement else { return None };
        class_of.get(pdf).map(|&class| class as usize)
    }

    pub fn mixture(&self, pdf: usize) -> Option<&'a dyn Mixture> {
        Some(match (self.adapted.get(pdf), self.refinement) {
            (Some(&Some(adapted)), _) => adapted,
            _ if pdf == self.mixtures.len() => self.background?,
            (_, None) => &self.mixtures[pdf],
            (_, Some(Refinement::Classes { mixtures, .. })) => &mixtures[pdf],
            (_, Some(Refinement::Full(mixtures))) => &mixtures[pdf],
        })
    }
}

/// A small mixture of all that `mixtures` can emit, fitted to points spread around their components.
///
/// It is the yardstick for confidence, and scores speech that a transcript does not explain. It is derived,
/// not trained, so that other people's models have one too.
pub(crate) fn background(mixtures: &[DiagGmm], transition_model: &TransitionModel) -> DiagGmm {
    any_sound(mixtures, transition_model, 24)
}

/// As [`background`], with a given number of components.
pub(crate) fn any_sound(mixtures: &[DiagGmm], transition_model: &TransitionModel, components: usize) -> DiagGmm {
    let count = 128 * components.max(16);
    let pauses: Vec<_> =
        transition_model.states().iter().filter(|state| state.phone == transition_model.phones().pause()).collect();
    let mut noise = 0u64;
    let mut next = || {
        noise += 1;
        crate::parallel::scramble(noise)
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
        for (d, value) in point.iter_mut().enumerate() {
            let sign = if signs >> (d % 64) & 1 == 0 { 1.0 } else { -1.0 };
            *value = gmm.means()[(component, d)] + sign * gmm.variances()[(component, d)].sqrt();
        }
    }
    let (points, weights) = (blocks::pack_all(points.view()), vec![Lane::splat(1.0); count / LANES]);
    let first = &mixtures[0];
    let mut gmm = DiagGmm::new(&[1.0], first.means().slice_rows(0..1), first.variances().slice_rows(0..1))
        .unwrap_or(first.clone());
    let (mut scratch, options) =
        (gmm::Scratch::default(), MleOptions { variance_smoothing: 20.0, ..MleOptions::default() });
    let doublings = (1..).map(|power| 1 << power).take_while(|&size| size < components).chain([components]);
    for size in [1].into_iter().chain(doublings.flat_map(|size| [size; 2])) {
        gmm = gmm.split(size);
        let mut stats = DiagStats::new(&gmm);
        stats.accumulate(&gmm, &points, &weights, &mut scratch);
        gmm = gmm::reestimate(&gmm, &stats, &options).0;
    }
    gmm
}
