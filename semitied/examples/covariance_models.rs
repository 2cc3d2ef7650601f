//! Draws frames from a semi-tied mixture of two classes, fits each kind of covariance to a few of them, and
//! prints the likelihood of the rest.

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use semitied::gmm::{CovarianceKind, FitOptions, Mixture};
use semitied::{Matrix, SemiTiedCovariances, SemiTiedMixture, Sharing, TransformError};

const DIM: usize = 12;
const COMPONENTS: usize = 8;

fn truth() -> Result<SemiTiedMixture, TransformError> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut random = |rows, size: f64| Matrix::from_fn(rows, DIM, |_, _| rng.random_range(-size..size));
    let near_identity = |noise: Matrix<f64>| Matrix::from_fn(DIM, DIM, |i, j| f64::from(i == j) + noise[(i, j)]);
    let transforms = vec![near_identity(random(DIM, 0.3)), near_identity(random(DIM, 0.3))];
    let classes = (0..COMPONENTS).map(|m| m % 2).collect();
    let covariances = SemiTiedCovariances::new(transforms, classes, random(COMPONENTS, 1.5).map(f64::exp))?;
    let weights = vec![1.0 / COMPONENTS as f64; COMPONENTS];
    SemiTiedMixture::new(weights, random(COMPONENTS, 10.0), covariances, Sharing::GivenClasses.into())
}

fn main() -> Result<(), TransformError> {
    let truth = truth()?;
    let (train, test) = (truth.mixture().sample(1500, 1).0, truth.mixture().sample(20_000, 2).0);
    let report = |name: &str, mixture: &Mixture, parameters: usize| {
        let per_frame = |total| total / test.rows() as f64;
        mixture.log_likelihood(&test).map(|total| println!("{name:<12} {parameters:>10} {:>9.3}", per_frame(total)))
    };
    println!("covariances  parameters  held out");
    let options = FitOptions { restarts: 3, ..FitOptions::default() };
    for covariance in [CovarianceKind::Diagonal, CovarianceKind::Full] {
        let model = Mixture::fit(&train, COMPONENTS, &FitOptions { covariance, ..options })?.model;
        report(&covariance.to_string(), &model, model.num_parameters())?;
    }
    for (name, sharing) in
        [("rotation", Sharing::Rotation), ("one class", Sharing::Classes(1)), ("two classes", Sharing::Classes(2))]
    {
        let model = SemiTiedMixture::fit(&train, COMPONENTS, &sharing.into(), &options)?.model;
        report(name, model.mixture(), model.num_parameters())?;
    }
    Ok(report("the truth", truth.mixture(), truth.num_parameters())?)
}
