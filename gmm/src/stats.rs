//! The sufficient statistics of a mixture.

use crate::error::{GmmError, check_components, check_count};
use crate::kernel::sums::{self, Batch, SumBuffers};
use crate::kernel::{Kernel, Scratch, lanes, products::add_full, squares::add_diagonal};
use primitives::blocks::Lane;
use primitives::simd::level;
use primitives::{Matrix, MatrixView, Moments, packed};
use serde::{Deserialize, Serialize};

/// Blocks that full statistics take at a time. Each component packs its own frames, so a pass must offer it plenty.
const FULL_PASS_BLOCKS: usize = 128;

/// For each component Σγ, Σγz and the second-order sums of z, in `f64`, where z is a frame less the component's
/// centre. Use it as [`DiagStats`] or [`FullStats`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Stats<const FULL: bool> {
    centres: Matrix<f32>,
    /// The log-likelihood, then each component's sums as [`Moments`] lays them out.
    values: Vec<f64>,
}

/// Statistics that keep the squares of each dimension.
pub type DiagStats = Stats<false>;

/// Statistics that keep the products of all pairs of dimensions.
pub type FullStats = Stats<true>;

#[derive(Deserialize)]
struct Unchecked {
    centres: Matrix<f32>,
    values: Vec<f64>,
}

impl<const FULL: bool> TryFrom<Unchecked> for Stats<FULL> {
    type Error = GmmError;

    fn try_from(Unchecked { centres, values }: Unchecked) -> Result<Self, GmmError> {
        let each = Moments::len_for(centres.cols(), FULL);
        check_count("sums", each.saturating_mul(centres.rows()).saturating_add(1), values.len())?;
        let occupancies: Vec<_> = values[1..].iter().step_by(each).map(|&occupancy| occupancy as f32).collect();
        Ok(Self { values, ..Self::checked_around(centres, &occupancies)? })
    }
}

/// Turns sums of z, laid out as in [`Moments`], into sums of z + `shift`.
fn shift_sums(sums: &mut [f64], full: bool, shift: &[f64]) {
    let count = sums[0];
    let (first, second) = sums[1..].split_at_mut(shift.len());
    let pairs = (0..shift.len()).flat_map(|i| (if full { 0 } else { i }..=i).map(move |j| (i, j)));
    for (product, (i, j)) in second.iter_mut().zip(pairs) {
        *product += first[i] * shift[j] + first[j] * shift[i] + count * shift[i] * shift[j];
    }
    for (sum, shift) in first.iter_mut().zip(shift) {
        *sum += count * shift;
    }
}

#[expect(clippy::len_without_is_empty, reason = "there is always a component")]
impl<const FULL: bool> Stats<FULL> {
    /// Empty statistics with a component for each row of `centres`. The closer the centres are to the components'
    /// means, the less is lost to rounding.
    ///
    /// # Panics
    /// If `centres` has no rows or no columns.
    pub fn around(centres: MatrixView<'_, f32>) -> Self {
        assert!(!centres.as_slice().is_empty());
        let values = vec![0.0; 1 + centres.rows() * Moments::len_for(centres.cols(), FULL)];
        Self { centres: centres.to_matrix(), values }
    }

    /// Empty statistics, if the centres and the occupancies that are to be added are usable.
    pub(crate) fn checked_around(centres: Matrix<f32>, occupancies: &[f32]) -> Result<Self, GmmError> {
        match check_components(occupancies, centres.view()) {
            Ok(()) | Err(GmmError::WeightSum(_)) => Ok(Self::around(centres.view())),
            Err(error) => Err(error),
        }
    }

    /// The number of components.
    pub fn len(&self) -> usize {
        self.centres.rows()
    }

    /// The length of a frame.
    pub fn dim(&self) -> usize {
        self.centres.cols()
    }

    fn stride(&self) -> usize {
        Moments::len_for(self.dim(), FULL)
    }

    /// The weight of all frames.
    pub fn occupancy(&self) -> f64 {
        self.occupancies().sum()
    }

    /// The weight that each component got.
    pub fn occupancies(&self) -> impl ExactSizeIterator<Item = f64> + Clone {
        self.values[1..].iter().step_by(self.stride()).copied()
    }

    /// The weighted log-likelihood of the frames given to `accumulate`.
    pub fn log_likelihood(&self) -> f64 {
        self.values[0]
    }

    /// All sums. Statistics that began alike can be merged by adding these, as in an MPI reduction.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// As [`values`](Self::values), to change.
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    pub(crate) fn centres(&self) -> &Matrix<f32> {
        &self.centres
    }

    /// A component's centre, and its sums about that.
    pub(crate) fn component(&self, k: usize) -> (&[f32], &[f64]) {
        (self.centres.row(k), &self.values[1 + k * self.stride()..][..self.stride()])
    }

    /// Adds sums that were taken about component `k`'s own centre.
    pub(crate) fn add_centred(&mut self, k: usize, sums: &[f64]) {
        for (mine, theirs) in self.values[1 + k * sums.len()..].iter_mut().zip(sums) {
            *mine += theirs;
        }
    }

    /// Adds frames with posteriors from elsewhere, laid out as by
    /// [`DiagGmm::component_posteriors`](crate::DiagGmm::component_posteriors).
    ///
    /// # Panics
    /// If there is not a lane of posteriors for each block and component.
    pub fn add(&mut self, blocks: &[Lane], posteriors: &[Lane], scratch: &mut Scratch) {
        self.add_with(blocks, posteriors, &mut scratch.work);
    }

    fn add_with(&mut self, blocks: &[Lane], posteriors: &[Lane], work: &mut SumBuffers) {
        assert_eq!(blocks.len() * self.len(), posteriors.len() * self.dim());
        let add = if FULL { add_full } else { add_diagonal };
        add(level(), Batch { blocks, posteriors, centres: self.centres.view() }, &mut self.values[1..], work);
    }

    pub(crate) fn accumulate_with(
        &mut self,
        model: &dyn Kernel,
        blocks: &[Lane],
        weights: &[Lane],
        scratch: &mut Scratch,
    ) {
        assert_eq!((model.shape(), blocks.len()), ((self.len(), self.dim()), weights.len() * self.dim()));
        let most = if FULL { FULL_PASS_BLOCKS } else { sums::diagonal_pass(self.dim(), self.len()) };
        let pass = sums::even_pass(weights.len(), most);
        for (blocks, weights) in blocks.chunks(pass * self.dim()).zip(weights.chunks(pass)) {
            let posteriors = lanes(&mut scratch.posteriors, weights.len() * self.len());
            self.values[0] += model.posteriors(level(), blocks, weights, posteriors);
            self.add_with(blocks, posteriors, &mut scratch.work);
        }
    }

    /// Adds the frames that `other` has seen. Its centres may differ.
    ///
    /// # Panics
    /// If the shapes differ.
    pub fn merge(&mut self, other: &Self) {
        assert_eq!((self.len(), self.dim()), (other.len(), other.dim()));
        if self.centres == other.centres {
            return self.values.iter_mut().zip(&other.values).for_each(|(mine, theirs)| *mine += theirs);
        }
        self.values[0] += other.values[0];
        for k in 0..self.len() {
            self.add_sums(k, other.component(k).1, |d| other.centres[(k, d)].into());
        }
    }

    /// Adds sums that were taken about another centre to component `k`.
    fn add_sums(&mut self, k: usize, sums: &[f64], centre: impl Fn(usize) -> f64) {
        let shift: Vec<_> =
            self.centres.row(k).iter().enumerate().map(|(d, &mine)| centre(d) - f64::from(mine)).collect();
        let mut sums = sums.to_vec();
        shift_sums(&mut sums, FULL, &shift);
        self.add_centred(k, &sums);
    }

    /// Adds sums about zero to one component.
    ///
    /// # Panics
    /// If there is no such component, or the moments have another shape.
    pub fn add_moments(&mut self, component: usize, moments: &Moments) {
        assert_eq!((moments.dim(), moments.is_full()), (self.dim(), FULL));
        self.add_sums(component, moments.values(), |_| 0.0);
    }

    /// Each component's sums about zero.
    pub fn moments(&self) -> Vec<Moments> {
        let about_zero = |k| {
            let (centre, sums) = self.component(k);
            let mut sums = sums.to_vec();
            let centre = centre.iter().map(|&c| f64::from(c)).collect::<Vec<_>>();
            shift_sums(&mut sums, FULL, &centre);
            Moments::from_values(self.dim(), FULL, sums).expect("the layouts are the same")
        };
        (0..self.len()).map(about_zero).collect()
    }
}

impl FullStats {
    /// The same statistics without the products of different dimensions.
    pub fn diagonal(&self) -> DiagStats {
        let mut values = vec![self.log_likelihood()];
        for k in 0..self.len() {
            let (first, second) = self.component(k).1.split_at(1 + self.dim());
            values.extend(first);
            values.extend((0..self.dim()).map(|d| second[packed(d, d)]));
        }
        Stats { centres: self.centres.clone(), values }
    }
}
