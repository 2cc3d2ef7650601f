//! The scorer against the textbook density, for each kind of covariance.

use super::*;
use crate::testing::{Covariance, DIM, KINDS_OF_COVARIANCE, determinant, random_matrix, random_model};
use crate::{Mixture, Refinement};
use gmm::DiagGmm;
use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};

/// Σ⁻¹v, by Cramer's rule.
fn solve(matrix: &Matrix<f64>, vector: &[f64]) -> Vec<f64> {
    let with_column = |col| Matrix::from_fn(DIM, DIM, |i, j| if j == col { vector[i] } else { matrix[(i, j)] });
    (0..DIM).map(|col| determinant(&with_column(col)) / determinant(matrix)).collect()
}

/// N(x; μ, Σ) = exp(−½ (x − μ)ᵀ Σ⁻¹ (x − μ)) / √((2π)ᴰ |Σ|)
fn gaussian(x: &[f32], mean: &[f64], covariance: &Matrix<f64>) -> f64 {
    let offset: Vec<_> = x.iter().zip(mean).map(|(&x, mean)| f64::from(x) - mean).collect();
    let distance: f64 = solve(covariance, &offset).iter().zip(&offset).map(|(a, b)| a * b).sum();
    (-0.5 * distance).exp() / (std::f64::consts::TAU.powi(DIM as i32) * determinant(covariance)).sqrt()
}

/// The density of x where Ax is drawn from `gmm`: its Gaussians have the means A⁻¹μ and the covariances A⁻¹ΣA⁻ᵀ.
fn semi_tied(x: &[f32], gmm: &DiagGmm, transform: &Matrix<f32>) -> f64 {
    let transform = transform.map(f64::from);
    let inverse_columns: Vec<_> =
        Matrix::<f64>::identity(DIM).iter_rows().map(|unit| solve(&transform, unit)).collect();
    let component = |k: usize| {
        let mean = solve(&transform, gmm.means().map(f64::from).row(k));
        let variances = gmm.variances().row(k).iter().map(|&variance| f64::from(variance));
        let cell =
            |i, j| inverse_columns.iter().zip(variances.clone()).map(|(c, v): (&Vec<f64>, _)| c[i] * v * c[j]).sum();
        f64::from(gmm.weights()[k]) * gaussian(x, &mean, &Matrix::from_fn(DIM, DIM, |i: usize, j: usize| cell(i, j)))
    };
    (0..gmm.len()).map(component).sum()
}

fn diagonal(x: &[f32], gmm: &DiagGmm) -> f64 {
    semi_tied(x, gmm, &Matrix::identity(DIM))
}

fn last_pass(x: &[f32], model: &Model, pdf: usize) -> f64 {
    match &model.refinement {
        None => diagonal(x, &model.mixtures[pdf]),
        Some(Refinement::Classes { classes, class_of, mixtures }) => {
            semi_tied(x, &mixtures[pdf], &classes[class_of[pdf] as usize].transform)
        }
        Some(Refinement::Full(mixtures)) => {
            let gmm = &mixtures[pdf];
            let means = gmm.means().map(f64::from);
            let density = |k: usize| gaussian(x, means.row(k), &gmm.covariances()[k].map(f64::from));
            (0..gmm.len()).map(|k| f64::from(gmm.weights()[k]) * density(k)).sum()
        }
    }
}

#[track_caller]
fn assert_is_log_of(found: f32, density: f64) {
    assert!((f64::from(found) - density.ln()).abs() < 1e-4 * density.ln().abs().max(1.0), "{found}, {}", density.ln());
}

#[test]
fn scores_are_the_textbook_densities_in_any_order_of_asking() {
    const SCALE: f32 = 0.25;
    let rng = &mut Rng::seed_from_u64(0);
    // One cache serves every model and length, as a worker's does.
    let mut cache = ScoreCache::default();
    for (len, covariance) in [50, 1, 16, 17, 33].into_iter().flat_map(|len| KINDS_OF_COVARIANCE.map(|kind| (len, kind)))
    {
        let model = random_model(covariance, rng.random());
        let background = &model.mixtures[2];
        let densities = Densities { background: Some(background), ..Densities::last_pass(&model) };
        let frames = random_matrix(len, -3.0..3.0, rng);
        let mut scorer = Scorer::new(densities, Frames::ready(frames.view()), SCALE, &mut cache);
        assert_eq!(scorer.num_frames(), len);
        for _ in 0..400 {
            let frame = rng.random_range(0..len);
            let pdf = PdfId::from_index(rng.random_range(0..=model.mixtures.len()));
            let x = frames.row(frame);
            let density =
                if pdf == scorer.background() { diagonal(x, background) } else { last_pass(x, &model, pdf.index()) };
            assert_is_log_of(scorer.log_likelihood(frame, pdf) / SCALE, density);
        }
    }
}

#[test]
fn many_scores_at_once_are_those_of_asking_for_each() {
    let rng = &mut Rng::seed_from_u64(4);
    for covariance in KINDS_OF_COVARIANCE {
        let model = random_model(covariance, rng.random());
        let densities = Densities::last_pass(&model);
        let frames = random_matrix(50, -3.0..3.0, rng);
        let mut caches = <[ScoreCache; 2]>::default();
        let [mut each, mut many] =
            caches.each_mut().map(|cache| Scorer::new(densities, Frames::ready(frames.view()), 0.5, cache));
        for frame in 0..frames.rows() {
            let pdfs: Vec<_> =
                (0..frame % 9).map(|_| PdfId::from_index(rng.random_range(0..=model.mixtures.len()))).collect();
            let mut found = vec![f32::NAN; pdfs.len()];
            many.log_likelihoods(frame, &pdfs, &mut found);
            assert_eq!(found, pdfs.iter().map(|&pdf| each.log_likelihood(frame, pdf)).collect::<Vec<_>>());
        }
    }
}

#[test]
fn each_pass_has_its_own_densities() {
    let frames = random_matrix(20, -3.0..3.0, &mut Rng::seed_from_u64(1));
    for covariance in KINDS_OF_COVARIANCE {
        let model = random_model(covariance, 2);
        let first = model.unadapted_log_likelihoods(frames.view()).unwrap();
        let last = model.log_likelihoods(frames.view()).unwrap();
        for (frame, x) in frames.iter_rows().enumerate() {
            for (pdf, unadapted) in model.unadapted.as_ref().unwrap().iter().enumerate() {
                assert_is_log_of(first[(frame, pdf)], diagonal(x, unadapted));
                assert_is_log_of(last[(frame, pdf)], last_pass(x, &model, pdf));
            }
        }
        let wide = Matrix::zeros(1, DIM + 1);
        assert!(matches!(model.log_likelihoods(wide.view()), Err(Error::Dimension { given: 4, expected: 3 })));
    }
}

#[test]
fn a_speakers_own_mixture_is_scored_in_its_class_and_an_absent_background_is_impossible() {
    let model = random_model(Covariance::SemiTied, 3);
    let own = &model.mixtures[4];
    let adapted = [None, Some(own as &dyn Mixture)];
    let densities = Densities { adapted: &adapted, ..Densities::last_pass(&model) };
    let frames = random_matrix(1, -3.0..3.0, &mut Rng::seed_from_u64(4));
    let mut cache = ScoreCache::default();
    let mut scorer = Scorer::new(densities, Frames::ready(frames.view()), 1.0, &mut cache);
    let transform = &densities.classes()[densities.class_of(1).unwrap()].transform;
    assert_is_log_of(scorer.log_likelihood(0, PdfId(0)), last_pass(frames.row(0), &model, 0));
    assert_is_log_of(scorer.log_likelihood(0, PdfId(1)), semi_tied(frames.row(0), own, transform));
    assert_eq!(scorer.log_likelihood(0, scorer.background()), f32::NEG_INFINITY);
}

#[test]
fn quantised_scores_are_near_the_exact_ones_and_exact_around_an_outlier() {
    const OUTLIER: usize = 70;
    let rng = &mut Rng::seed_from_u64(5);
    let mut cache = ScoreCache::default();
    for covariance in KINDS_OF_COVARIANCE {
        let model = random_model(covariance, rng.random());
        let quantisers = crate::Quantisers::new(&model);
        let mut frames = random_matrix(75, -2.0..2.0, rng);
        frames[(OUTLIER, 1)] = 1e4;
        for densities in [Densities::diagonal(model.first_pass_mixtures()), Densities::last_pass(&model)] {
            let exact = model.score(densities, frames.view()).unwrap();
            let scorer = Scorer::new(densities, Frames::ready(frames.view()), 1.0, &mut cache);
            let mut scorer = scorer.quantised(quantisers.of_pass(&model, &densities));
            let mut largest_error = 0f32;
            for _ in 0..400 {
                let (frame, pdf) = (rng.random_range(0..frames.rows()), rng.random_range(0..exact.cols()));
                let error = scorer.log_likelihood(frame, PdfId::from_index(pdf)) - exact[(frame, pdf)];
                assert!(error.abs() < 0.1 + 0.05 * exact[(frame, pdf)].abs(), "{error}");
                assert!(frame != OUTLIER || error == 0.0);
                largest_error = largest_error.max(error.abs());
            }
            assert_eq!(largest_error == 0.0, matches!(densities.refinement, Some(Refinement::Full(_))));
        }
    }
}
