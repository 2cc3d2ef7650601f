//! Small random models for the tests.

use crate::{Class, FrontEnd, Language, Model, Normalisation, Parts, Refinement};
use gmm::{DiagGmm, FullGmm};
use primitives::Matrix;
use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};
use speech_graph::{Scales, TransitionModel};

pub const DIM: usize = 3;

#[derive(Clone, Copy, Debug)]
pub enum Covariance {
    Diagonal,
    SemiTied,
    Full,
}

pub const KINDS_OF_COVARIANCE: [Covariance; 3] = [Covariance::Diagonal, Covariance::SemiTied, Covariance::Full];

pub fn determinant(m: &Matrix<f64>) -> f64 {
    let term =
        |i: usize| m[(0, i)] * (m[(1, (i + 1) % 3)] * m[(2, (i + 2) % 3)] - m[(1, (i + 2) % 3)] * m[(2, (i + 1) % 3)]);
    (0..3).map(term).sum()
}

pub fn random_matrix(rows: usize, range: std::ops::Range<f32>, rng: &mut Rng) -> Matrix<f32> {
    Matrix::from_fn(rows, DIM, |_, _| rng.random_range(range.clone()))
}

/// Its diagonal dominates, so it is invertible and its symmetric part is a covariance matrix.
fn random_square(rng: &mut Rng) -> Matrix<f32> {
    Matrix::from_fn(DIM, DIM, |row, col| rng.random_range(if row == col { 1.0..2.0 } else { -0.45..0.45 }))
}

fn random_diag(pdf: usize, rng: &mut Rng) -> DiagGmm {
    let weights = [&[1.0][..], &[0.3, 0.7], &[0.5, 0.1, 0.4]][pdf % 3];
    let means = random_matrix(weights.len(), -2.0..2.0, rng);
    DiagGmm::new(weights, means.view(), random_matrix(weights.len(), 0.3..3.0, rng).view()).unwrap()
}

fn random_full(pdf: usize, rng: &mut Rng) -> FullGmm {
    let diagonal = random_diag(pdf, rng);
    let symmetric = |m: Matrix<f32>| Matrix::from_fn(DIM, DIM, |row, col| m[(row.min(col), row.max(col))]);
    let covariances = (0..diagonal.len()).map(|_| symmetric(random_square(rng))).collect();
    FullGmm::new(diagonal.weights(), diagonal.means(), covariances).unwrap()
}

fn random_class(rng: &mut Rng) -> Class {
    let transform = random_square(rng);
    Class { log_det: determinant(&transform.map(f64::from)).abs().ln() as f32, transform }
}

/// A speaker-adapted monophone model of ready-made features.
pub fn random_model(covariance: Covariance, seed: u64) -> Model {
    let rng = &mut Rng::seed_from_u64(seed);
    let Language { phones, topology, lexicon, .. } = Language::from_pronunciations([("a", "x"), ("b", "y x")]).unwrap();
    let transition_model = TransitionModel::monophone(phones, topology).unwrap();
    let pdfs = 0..transition_model.num_pdfs();
    let diagonal = |rng: &mut Rng| pdfs.clone().map(|pdf| random_diag(pdf, rng)).collect();
    let refinement = match covariance {
        Covariance::Diagonal => None,
        Covariance::SemiTied => Some(Refinement::Classes {
            classes: (0..4).map(|_| random_class(rng)).collect(),
            class_of: pdfs.clone().map(|_| rng.random_range(0..4)).collect(),
            mixtures: diagonal(rng),
        }),
        Covariance::Full => Some(Refinement::Full(pdfs.clone().map(|pdf| random_full(pdf, rng)).collect())),
    };
    let front = FrontEnd {
        spectral_floor: true,
        fill_digital_silence: true,
        normalisation: Normalisation::MeanAndVariance,
        projection: Some(random_square(rng)),
        time_offset: 0.0075,
        refine_boundaries: true,
        ..FrontEnd::plain(DIM, None)
    };
    let scales = Scales { acoustic: 0.2, self_loop: 0.3, transition: 0.4 };
    let unadapted = Some(diagonal(rng));
    Model::new(Parts { front, transition_model, lexicon, scales, mixtures: diagonal(rng), unadapted, refinement })
        .unwrap()
}
