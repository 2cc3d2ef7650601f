//! Semi-tied covariances as parameters of a model.

use crate::covariances::dot_rows;
use crate::error::check_shape;
use crate::{StcOptions, TransformError};
use gmm::{Covariances, Mixture};
use primitives::{Matrix, NonExhaustive, linalg, packed};
use serde::{Deserialize, Serialize};

/// Each M step goes on from the last one's transforms, so it need not converge.
const STEP_ITERATIONS: usize = 10;
pub(super) const STEP_TOLERANCE: f64 = 1e-5;

/// Which components share a transform, and how it is estimated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sharing {
    /// Each state has the [`rotation`](crate::rotation) that decorrelates its own frames. That is not a
    /// maximum-likelihood estimate, so a state keeps its rotation whenever the new one would fit worse.
    Rotation,
    /// At most this many maximum-likelihood transforms. Training chooses each component's class; 1 is MLLT.
    Classes(usize),
    /// A maximum-likelihood transform for each of the model's classes, whose members stay as they are.
    GivenClasses,
}

/// The form of semi-tied covariances that training estimates.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Structure {
    /// Default: one class.
    pub sharing: Sharing,
    /// The sizes of the blocks of block-diagonal transforms. Default: none, for full ones.
    pub blocks: Vec<usize>,
    #[doc(hidden)]
    #[serde(skip)]
    pub non_exhaustive: NonExhaustive,
}

impl Default for Structure {
    fn default() -> Self {
        Sharing::Classes(1).into()
    }
}

impl From<Sharing> for Structure {
    fn from(sharing: Sharing) -> Self {
        Self { sharing, blocks: Vec::new(), non_exhaustive: NonExhaustive::default() }
    }
}

impl Structure {
    /// The covariances that come in have been floored already.
    pub(super) fn options(&self) -> StcOptions {
        let blocks = self.blocks.clone();
        let max_iterations = STEP_ITERATIONS;
        let tolerance = STEP_TOLERANCE;
        StcOptions {
            blocks,
            variance_floor: 0.0,
            prior_frames: 0.0,
            max_iterations,
            tolerance,
            ..StcOptions::default()
        }
    }

    /// The block of each dimension.
    fn block_of(&self, dim: usize) -> Result<Vec<usize>, TransformError> {
        if self.sharing == Sharing::Classes(0) {
            return Err(TransformError::Option { name: "the number of classes", rule: "at least 1" });
        }
        let ranges = self.options().ranges(dim)?.into_iter().enumerate();
        Ok(ranges.flat_map(|(block, range)| range.map(move |_| block)).collect())
    }
}

/// The covariances Σₘ = A⁻¹ diag(σ²ₘ) A⁻ᵀ of some components, where A is the transform of component m's class.
///
/// The components of an HMM are listed state after state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct SemiTiedCovariances {
    transforms: Vec<Matrix<f64>>,
    class_of: Vec<usize>,
    variances: Matrix<f64>,
    #[serde(skip)]
    inverses: Vec<Matrix<f64>>,
}

#[derive(Deserialize)]
struct Unchecked {
    transforms: Vec<Matrix<f64>>,
    class_of: Vec<usize>,
    variances: Matrix<f64>,
}

impl TryFrom<Unchecked> for SemiTiedCovariances {
    type Error = TransformError;

    fn try_from(raw: Unchecked) -> Result<Self, TransformError> {
        Self::new(raw.transforms, raw.class_of, raw.variances)
    }
}

impl SemiTiedCovariances {
    /// Takes a square, invertible transform for each class, and for each component its class and a row of
    /// positive variances.
    pub fn new(
        transforms: Vec<Matrix<f64>>,
        class_of: Vec<usize>,
        variances: Matrix<f64>,
    ) -> Result<Self, TransformError> {
        check_shape("the number of rows of variances", class_of.len(), variances.rows())?;
        if variances.as_slice().is_empty() {
            return Err(TransformError::Option { name: "the variances", rule: "given for at least one component" });
        }
        for (index, (&class, row)) in class_of.iter().zip(variances.iter_rows()).enumerate() {
            let refuse = |problem| Err(TransformError::Item { what: "component", index, problem });
            if class >= transforms.len() {
                return refuse("is of a class that has no transform; classes count from 0");
            } else if !row.iter().all(|&variance| variance.is_normal() && variance > 0.0) {
                return refuse("has a variance that is not positive and finite");
            }
        }
        let invert = |(index, transform): (usize, &Matrix<f64>)| {
            check_shape("the number of rows of a transform", variances.cols(), transform.rows())?;
            check_shape("the number of columns of a transform", variances.cols(), transform.cols())?;
            let inverse = linalg::inverse(transform).filter(|_| linalg::log_abs_det(transform).is_finite());
            inverse.ok_or(TransformError::Item { what: "transform", index, problem: "is singular or not finite" })
        };
        let inverses = transforms.iter().enumerate().map(invert).collect::<Result<_, _>>()?;
        Ok(Self { transforms, class_of, variances, inverses })
    }

    /// A for each class: Ax has a diagonal covariance in each component of the class.
    pub fn transforms(&self) -> &[Matrix<f64>] {
        &self.transforms
    }

    /// The class of each component.
    pub fn class_of(&self) -> &[usize] {
        &self.class_of
    }

    /// The variances of Ax, a row for each component.
    pub fn variances(&self) -> &Matrix<f64> {
        &self.variances
    }

    /// The whole covariance of each component.
    pub fn to_full(&self) -> Vec<Matrix<f64>> {
        let full = |(&class, variances): (&usize, &[f64])| {
            let dim = variances.len();
            let deviations = variances.iter().map(|v| v.sqrt()).collect::<Vec<_>>();
            let factor = Matrix::from_fn(dim, dim, |i, j| self.inverses[class][(i, j)] * deviations[j]);
            dot_rows(factor.view(), factor.view())
        };
        self.class_of.iter().zip(self.variances.iter_rows()).map(full).collect()
    }

    /// Checks that training with `structure` can go on from here, for `states` states.
    fn check(&self, structure: &Structure, states: usize) -> Result<(), TransformError> {
        let dim = self.variances.cols();
        let size = self.class_of.len() / states;
        let block_of = structure.block_of(dim)?;
        let strays =
            |a: &Matrix<f64>| (0..dim).any(|i| (0..dim).any(|j| block_of[i] != block_of[j] && a[(i, j)] != 0.0));
        if let Some(index) = self.transforms.iter().position(strays) {
            return Err(TransformError::Item { what: "transform", index, problem: "is not zero outside the blocks" });
        }
        let by_state = self.transforms.len() == states && self.class_of.iter().enumerate().all(|(m, &c)| c == m / size);
        let rule = match structure.sharing {
            Sharing::Rotation if !by_state => "one for each state, in order, in a model of rotations",
            Sharing::Classes(classes) if self.transforms.len() > classes => "no more than the number of classes",
            _ => return Ok(()),
        };
        Err(TransformError::Option { name: "the transforms", rule })
    }

    /// How many fewer free parameters these are than full covariances. Scaling a row is not a parameter, and one
    /// component alone can fix only a rotation.
    pub(super) fn parameters_saved(&self, structure: &Structure) -> usize {
        let blocks = structure.options().ranges(self.variances.cols()).unwrap_or_default();
        let angles: usize = blocks.iter().map(|block| packed(block.len() - 1, 0)).sum();
        let most = if structure.sharing == Sharing::Rotation { 1 } else { 2 };
        let members = |class| self.class_of.iter().filter(|&&own| own == class).take(most).count();
        self.class_of.len() * packed(self.variances.cols() - 1, 0)
            - angles * (0..self.transforms.len()).map(members).sum::<usize>()
    }

    /// The transforms and variances as rounded text.
    pub fn summary(&self) -> String {
        let row =
            |values: &[f64]| values.iter().map(|value| format!(" {:8.3}", (value * 1e3).round() / 1e3 + 0.0)).collect();
        let mut lines = Vec::<String>::new();
        for (class, transform) in self.transforms.iter().enumerate() {
            lines.push(format!("transform {class}"));
            lines.extend(transform.iter_rows().map(row));
        }
        for (m, (class, variances)) in self.class_of.iter().zip(self.variances.iter_rows()).enumerate() {
            lines.push(format!("component {m}: class {class}, variances{}", row(variances)));
        }
        lines.join("\n") + "\n"
    }

    /// Each state's weights and means with these covariances, checked for training with `structure`.
    pub(super) fn mixtures(
        &self,
        states: Vec<(Vec<f64>, Matrix<f64>)>,
        structure: &Structure,
    ) -> Result<Vec<Mixture>, TransformError> {
        let components = states.iter().map(|(weights, _)| weights.len()).sum();
        check_shape("the number of rows of variances", components, self.class_of.len())?;
        for (weights, _) in &states {
            check_shape("the number of components of every state", states[0].0.len(), weights.len())?;
        }
        self.check(structure, states.len())?;
        let mut full = self.to_full().into_iter();
        let mixture = |(weights, means): (Vec<f64>, _)| {
            let covariances = Covariances::Full(full.by_ref().take(weights.len()).collect());
            Ok(Mixture::new(weights, means, covariances)?)
        };
        states.into_iter().map(mixture).collect()
    }
}

/// What [`SemiTiedCovariances::mixtures`] takes of a mixture.
pub(super) fn weights_and_means(mixture: &Mixture) -> (Vec<f64>, Matrix<f64>) {
    (mixture.weights().to_vec(), mixture.means().clone())
}
