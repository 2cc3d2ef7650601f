//! Every form of frames gives the same result, to mixtures and to HMMs alike.

use crate::textbook::*;
use gmm::primitives::{Widen, faer};
use gmm::*;

/// What a mixture and a Gaussian HMM make of the frames.
fn results<'a>(frames: impl IntoRows<'a, Value: Float + Widen<f64>> + Copy) -> Vec<Result<String, GmmError>> {
    let mixture = || {
        let model = Mixture::fit(frames, 2, &steps(3))?.model;
        Ok(format!("{:?}", (model.means(), model.log_densities(frames)?)))
    };
    #[cfg(feature = "hmm")]
    let hmm = || {
        use gmm::hmm_core::{Chain, FitOptions, Hmm, Sequences};
        let start = Hmm::new(Chain::ergodic(2)?, GaussianEmission::from_frames(frames, 2, &Default::default())?)?;
        let fit = start.fit(&Sequences::one(frames), &FitOptions { max_iterations: 3, ..Default::default() })?;
        Ok(format!("{:?}{}", fit.history, fit.model.summary()))
    };
    vec![
        mixture(),
        #[cfg(feature = "hmm")]
        hmm(),
    ]
}

#[test]
fn every_form_of_frames_gives_the_same_bits() {
    // More than one chunk, of values that `f32` holds exactly.
    let narrow = uniform(1, 5000, 2, -1.0, 1.0).map(|value| value as f32);
    let matrix = narrow.map(f64::from);
    let expected = results(&matrix);
    assert!(expected.iter().all(Result::is_ok));
    assert_eq!(results(&narrow), expected);
    assert_eq!(results(&Vec::from(matrix.clone())), expected);
    assert_eq!(results(&Vec::from(narrow.clone())[..]), expected);
    assert_eq!(results(&matrix.iter_rows().collect::<Vec<_>>()), expected);
    assert_eq!(results(matrix.as_slice().as_chunks::<2>().0), expected);
    assert_eq!(results(faer::Mat::from_fn(5000, 2, |t, d| matrix[(t, d)]).as_ref()), expected);
    assert_eq!(results(matrix.as_slice()), results(MatrixView::column(matrix.as_slice())));
}

#[test]
fn a_ragged_row_is_named_before_anything_else() {
    let model = random_mixture(1, CovarianceKind::Full, 2, 2, 1.0);
    for row in 0..3 {
        let mut frames = vec![vec![1.0, 2.0]; 3];
        frames[row].clear();
        let expected = GmmError::Matrix(ShapeError::Ragged { row, expected: 2, found: 0 });
        assert!(results(&frames).iter().all(|result| result.as_ref() == Err(&expected)));
        assert_eq!(model.predict(&frames), Err(expected.clone()));
        assert_eq!(KMeans::fit(&frames, 1, &KMeansOptions::default()), Err(expected));
    }
}

#[test]
fn an_empty_list_has_no_results_and_a_bad_cell_is_placed() {
    let model = random_mixture(1, CovarianceKind::Full, 2, 2, 1.0);
    let mut frames = Vec::<Vec<f64>>::new();
    assert_eq!(model.predict(&frames), Ok(Vec::new()));
    assert_eq!(MixtureStats::new(&model).add(&frames), Ok(()));
    assert!(results(&frames).iter().all(|result| *result == Err(GmmError::Empty("frames"))));
    frames.resize(9000, vec![0.0; 2]);
    frames[8500][1] = f64::INFINITY;
    assert_eq!(model.predict(&frames), Err(GmmError::Cell { frame: 8500, column: 1, value: f64::INFINITY }));
}
