//! The M step of semi-tied covariances.

use super::parameters::STEP_TOLERANCE;
use super::{SemiTiedCovariances, Sharing, Structure};
use crate::classes::Components;
use crate::covariances::triangle;
use crate::rows::quadratic_form;
use crate::{TransformError, estimate_classes, rotation};
use gmm::Mixture;
use primitives::{Matrix, Moments, linalg, packed};

/// The frames that a state of a given model counts as: so many that no smoothing by frames has any effect.
const MODEL_FRAMES: f64 = 1e6;

/// What the M step knows of some components: state after state, each state with as many.
pub(super) struct ComponentStats {
    pub states: usize,
    pub counts: Vec<f64>,
    /// Only rotations need them, and stay as they are without them.
    pub means: Option<Vec<Vec<f64>>>,
    pub covariances: Vec<Matrix<f64>>,
}

impl ComponentStats {
    /// Takes the components of `states` for frames, as if each state had drawn plenty.
    pub fn of_model(states: &[Mixture]) -> Self {
        let all = || states.iter().flat_map(|state| (0..state.len()).map(move |k| (state, k)));
        Self {
            states: states.len(),
            counts: all().map(|(state, k)| MODEL_FRAMES * state.weights()[k]).collect(),
            means: Some(all().map(|(state, k)| state.means().row(k).to_vec()).collect()),
            covariances: all().map(|(state, k)| state.covariance(k)).collect(),
        }
    }

    fn dim(&self) -> usize {
        self.covariances[0].rows()
    }

    fn of_state(&self, state: usize) -> std::ops::Range<usize> {
        let size = self.counts.len() / self.states;
        state * size..(state + 1) * size
    }

    /// A component's moments about its own mean.
    fn moments(&self, m: usize) -> Moments {
        let mut moments = Moments::full(self.dim());
        let dim = self.dim();
        moments.values_mut()[0] = self.counts[m];
        let products = moments.values_mut()[1 + dim..].iter_mut().zip(triangle(0..dim));
        for (product, at) in products {
            *product = self.counts[m] * self.covariances[m][at];
        }
        moments
    }

    fn variances(&self, m: usize, transform: &Matrix<f64>) -> impl Iterator<Item = f64> {
        transform.iter_rows().map(move |row| quadratic_form(&self.covariances[m], row))
    }

    /// The log-likelihood of some components under a transform and its best variances, up to a constant.
    fn score(&self, components: impl Iterator<Item = usize>, transform: &Matrix<f64>) -> f64 {
        let log_det = linalg::log_abs_det(transform);
        components
            .map(|m| self.counts[m] * (log_det - 0.5 * self.variances(m, transform).map(f64::ln).sum::<f64>()))
            .sum()
    }

    /// The rotation of each block of one state's frames.
    fn rotation(&self, state: usize, structure: &Structure) -> Result<Matrix<f64>, TransformError> {
        let dim = self.dim();
        let components = self.of_state(state);
        let means = self.means.as_ref().ok_or(TransformError::NoData)?;
        let mut all = Moments::full(dim);
        let origin = &means[components.start];
        for m in components {
            all.add(&means[m].iter().zip(origin).map(|(x, origin)| x - origin).collect::<Vec<_>>(), self.counts[m]);
            for (sum, own) in all.values_mut()[1 + dim..].iter_mut().zip(self.moments(m).second()) {
                *sum += own;
            }
        }
        let mut transform = Matrix::zeros(dim, dim);
        for range in structure.options().ranges(dim)? {
            let products = triangle(range.clone()).map(|(i, j)| all.second()[packed(i, j)]);
            let values = [all.count()].iter().chain(&all.sum()[range.clone()]).copied().chain(products).collect();
            let block = Moments::from_values(range.len(), true, values).expect("the sums of a block");
            for (i, row) in range.clone().zip(rotation(&block).iter_rows()) {
                transform.row_mut(i)[range.clone()].copy_from_slice(row);
            }
        }
        Ok(transform)
    }
}

impl SemiTiedCovariances {
    fn with_best_variances(
        transforms: Vec<Matrix<f64>>,
        class_of: Vec<usize>,
        stats: &ComponentStats,
    ) -> Result<Self, TransformError> {
        let variances = class_of.iter().enumerate().flat_map(|(m, &class)| stats.variances(m, &transforms[class]));
        let variances = Matrix::new(class_of.len(), stats.dim(), variances.collect()).expect("a row each");
        Self::new(transforms, class_of, variances)
    }

    fn score(&self, stats: &ComponentStats) -> f64 {
        let members = |class| (0..self.class_of().len()).filter(move |&m| self.class_of()[m] == class);
        self.transforms().iter().enumerate().map(|(class, transform)| stats.score(members(class), transform)).sum()
    }

    /// The covariances of a structure that best fit the statistics, found afresh.
    pub(super) fn start(stats: &ComponentStats, structure: &Structure) -> Result<Self, TransformError> {
        let components = stats.counts.len();
        let (transforms, class_of) = match structure.sharing {
            Sharing::Rotation => (
                (0..stats.states).map(|state| stats.rotation(state, structure)).collect::<Result<_, _>>()?,
                (0..components).map(|m| m / (components / stats.states)).collect(),
            ),
            Sharing::Classes(classes) => {
                let moments: Vec<_> = (0..components).map(|m| stats.moments(m)).collect();
                let found = estimate_classes(&moments.chunks(1).collect::<Vec<_>>(), classes, &structure.options())?;
                let transforms = found.transforms.into_iter().map(|stc| stc.transform).collect();
                (transforms, found.class_of.into_iter().map(|class| class as usize).collect())
            }
            Sharing::GivenClasses => {
                return Err(TransformError::Option { name: "given classes", rule: "part of a model made with `new`" });
            }
        };
        Self::with_best_variances(transforms, class_of, stats)
    }

    /// The M step, which never fits worse than these covariances. `step` counts from 0.
    pub(super) fn update(
        &self,
        stats: &ComponentStats,
        structure: &Structure,
        step: usize,
    ) -> Result<Self, TransformError> {
        let mut transforms = self.transforms().to_vec();
        let mut class_of = self.class_of().to_vec();
        if structure.sharing == Sharing::Rotation {
            for (state, old) in transforms.iter_mut().enumerate().filter(|_| stats.means.is_some()) {
                let new = stats.rotation(state, structure)?;
                if stats.score(stats.of_state(state), &new) > stats.score(stats.of_state(state), old) {
                    *old = new;
                }
            }
            return Self::with_best_variances(transforms, class_of, stats);
        }
        let moments: Vec<_> = (0..class_of.len()).map(|m| stats.moments(m)).collect();
        let options = structure.options();
        let components = Components::new(&moments.chunks(1).collect::<Vec<_>>(), &options)?;
        let classes = if let Sharing::Classes(classes) = structure.sharing { classes } else { 1 };
        if classes > 1 {
            components.reassign(&mut class_of, &transforms);
        }
        for (stc, transform) in components.refine(&class_of, self.transforms())?.into_iter().zip(&mut transforms) {
            if let Some(stc) = stc {
                *transform = stc.transform;
            }
        }
        let refined = Self::with_best_variances(transforms, class_of, stats)?;
        // Classes chosen while the posteriors were poor tend to stick, so now and then they are chosen again.
        if classes > 1 && (step + 1).is_power_of_two() {
            let fresh = Self::start(stats, structure)?;
            if fresh.score(stats) > refined.score(stats) + STEP_TOLERANCE * stats.counts.iter().sum::<f64>() {
                return Ok(fresh);
            }
        }
        Ok(refined)
    }
}
