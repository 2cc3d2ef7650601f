//! Weighted k-means.

mod points;

pub(crate) use points::{Clustering, Points, memberships};

use crate::error::{GmmError, check_components, check_setting};
use crate::mixture::standardise::ColumnMoments;
use crate::mixture::{MAX_GAUSSIANS, MAX_STANDARDISED};
use crate::{Frames, Init, rows_of};
use primitives::{Matrix, NonExhaustive};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

/// Settings of [`KMeans`]. Each field's text ends with its default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KMeansOptions {
    /// How to start: k-means++.
    pub init: Init,
    /// The seed of the start: 0.
    pub seed: u64,
    /// The most iterations, if frames keep changing cluster; at least 1: 100.
    pub max_iterations: usize,
    #[doc(hidden)]
    pub non_exhaustive: NonExhaustive,
}

impl Default for KMeansOptions {
    fn default() -> Self {
        Self { init: Init::default(), seed: 0, max_iterations: 100, non_exhaustive: NonExhaustive::default() }
    }
}

/// Clusters that locally minimise the weighted sum of squared Euclidean distances to their centres, by Lloyd's
/// iteration on the calling thread. Columns are not rescaled, and centres are good to 1e-7 of the data's spread.
///
/// ```
/// use gmm::{Frames, KMeans, KMeansOptions};
///
/// let frames = Frames::weighted(&[0.0, 4.0, 100.0], &[3.0, 1.0, 1.0]);
/// let found = KMeans::fit(frames, 2, &KMeansOptions::default())?;
/// let low = found.labels[0];
/// assert_eq!(found.labels, [low, low, 1 - low]);
/// assert!((found.centres[(low, 0)] - 1.0).abs() < 1e-4);
/// # Ok::<(), gmm::GmmError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KMeans {
    /// A row for each cluster: the weighted mean of its frames, if they have any weight.
    pub centres: Matrix<f64>,
    /// The cluster of each frame.
    pub labels: Vec<usize>,
    /// The weight of each cluster's frames. With too few distinct frames, some clusters have none.
    pub occupancies: Vec<f64>,
    /// The weighted sum of squared distances from the frames to their centres.
    #[doc(alias = "inertia")]
    pub distortion: f64,
}

impl KMeans {
    /// Finds `clusters` clusters, from 1 to 65,536.
    pub fn fit<'a>(frames: impl Into<Frames<'a>>, clusters: usize, options: &KMeansOptions) -> Result<Self, GmmError> {
        let is_in_range = (1..=MAX_GAUSSIANS).contains(&clusters);
        check_setting("the number of clusters", clusters as f64, is_in_range, "from 1 to 65536")?;
        Self::run(frames.into(), options, &|points, _| {
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(options.seed);
            points.cluster(clusters, options.init, options.max_iterations, &mut rng)
        })
    }

    /// Iterates from the given centres, a row for each cluster. The options that choose a start play no part.
    pub fn refine<'a>(
        frames: impl Into<Frames<'a>>,
        centres: &Matrix<f64>,
        options: &KMeansOptions,
    ) -> Result<Self, GmmError> {
        let frames = frames.into();
        check_components(&vec![1.0; centres.rows()], centres.view())?;
        frames.check_for(centres.cols())?;
        Self::run(frames, options, &|points, scaling| {
            let start = scaling.apply(centres.into());
            points.refine(start, options.max_iterations)
        })
    }

    fn run(
        frames: Frames<'_>,
        options: &KMeansOptions,
        cluster: &dyn Fn(&Points, &Scaling) -> Clustering,
    ) -> Result<Self, GmmError> {
        check_setting("max_iterations", options.max_iterations as f64, options.max_iterations > 0, "at least 1")?;
        frames.check()?;
        frames.check_weight()?;
        let scaling = Scaling::of(frames);
        let max_weight = frames.max_weight();
        let weights: Vec<_> = (0..frames.len()).map(|frame| (frames.weight(frame) / max_weight) as f32).collect();
        let points = Points::new(scaling.apply(frames), &weights);

        let clustering = cluster(&points, &scaling);
        let (_, errors) = points.errors(&clustering);
        let labels: Vec<usize> = clustering.labels.iter().map(|&k| k as usize).collect();
        let mut occupancies = vec![0.0; errors.rows()];
        for (frame, &k) in labels.iter().enumerate() {
            occupancies[k] += frames.weight(frame);
        }
        let centre = |k, d| scaling.origin[d] + scaling.unit * f64::from(clustering.centres[(k, d)]);
        Ok(Self {
            centres: Matrix::from_fn(errors.rows(), frames.dim(), centre),
            labels,
            occupancies,
            distortion: errors.as_slice().iter().sum::<f64>() * scaling.unit * scaling.unit * max_weight,
        })
    }
}

/// A shift, and one scale for all columns, which bring frames into the range of `f32` and keep their geometry.
struct Scaling {
    origin: Vec<f64>,
    unit: f64,
}

impl Scaling {
    fn of(frames: Frames<'_>) -> Self {
        let columns = ColumnMoments::of(frames);
        let widest = columns.iter().map(|column| column.variance).fold(0.0, f64::max);
        let unit = if widest.is_normal() { widest.sqrt() } else { 1.0 };
        Self { origin: columns.iter().map(|column| column.mean).collect(), unit }
    }

    fn apply(&self, frames: Frames<'_>) -> Matrix<f32> {
        let scale = self.unit.recip();
        let mut scaled = Vec::with_capacity(frames.len() * frames.dim());
        let mut origins = Vec::new();
        for (_, cells) in frames.batches() {
            origins.extend(self.origin.repeat(cells.len().saturating_sub(origins.len()) / frames.dim()));
            let pairs = cells.iter().zip(&origins);
            scaled.extend(
                pairs.map(|(x, origin)| ((x - origin) * scale).clamp(-MAX_STANDARDISED, MAX_STANDARDISED) as f32),
            );
        }
        rows_of(frames.dim(), scaled)
    }
}
