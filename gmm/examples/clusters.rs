//! Chooses the number of components and the kind of covariance by BIC, then uses the model to spot outliers.

use gmm::{CovarianceKind, Covariances, FitOptions, GmmError, Matrix, Mixture};
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    // Made-up measurements of three kinds of part: length in millimetres, mass in kilograms.
    let means = Matrix::from_rows(&[[120.0, 0.30], [135.0, 0.34], [180.0, 0.32]])?;
    let covariance = Matrix::from_rows(&[[25.0, 0.04], [0.04, 0.0001]])?;
    let (parts, _) = Mixture::new(vec![0.5, 0.3, 0.2], means, Covariances::Tied(covariance))?.sample(5000, 1);

    let mut candidates = Vec::new();
    for covariance in [CovarianceKind::Diagonal, CovarianceKind::Tied, CovarianceKind::Full] {
        let fit = |components| {
            let fit = Mixture::fit(&parts, components, &FitOptions { covariance, ..FitOptions::default() })?;
            fit.notes.iter().for_each(|note| eprintln!("{note}"));
            Ok((fit.model.bic(&parts)?, fit.model))
        };
        let fits = (1..=5).map(fit).collect::<Result<Vec<_>, GmmError>>()?;
        println!("BIC, {covariance:<8} {:7.0?}", fits.iter().map(|(bic, _)| bic).collect::<Vec<_>>());
        candidates.extend(fits);
    }
    let (_, best) = candidates.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).ok_or("nothing was fitted")?;
    println!("\n{}", best.summary());

    let new = [[121.0, 0.301], [178.0, 0.315], [150.0, 0.25]];
    for ((part, label), density) in new.iter().zip(best.predict(&new)?).zip(best.log_densities(&new)?) {
        println!("{part:?}: component {label}, log-density {density:.1}");
    }
    Ok(())
}
