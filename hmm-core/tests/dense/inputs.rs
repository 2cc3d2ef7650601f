//! The forms that frames come in.

use crate::oracle::*;
use hmm_core::{Chain, FitOptions, Hmm, HmmError, Matrix, Sequences, ShapeError};

#[test]
fn joined_nested_and_narrow_frames_score_as_one_matrix_does() {
    let hmm = Hmm::over_scores(random_chain(2, 0.0, &mut rng(1)));
    let narrow = random_scores(7, 2, 3.0, &mut rng(2)).map(|score| score as f32);
    let matrix = narrow.map(f64::from);
    let expected = hmm.posteriors(&Sequences::new(&matrix, &[0, 3, 0, 4]).unwrap());
    assert_eq!(hmm.posteriors(&Sequences::new(&narrow, &[0, 3, 0, 4]).unwrap()), expected);
    let rows = Vec::from(narrow);
    let apart = vec![Vec::new(), rows[..3].to_vec(), Vec::new(), rows[3..].to_vec()];
    assert_eq!(hmm.posteriors(&Sequences::join(&apart).unwrap()), expected);
    assert_eq!(hmm.enumerate(&rows), hmm.enumerate(&matrix));
}

#[test]
fn a_matrix_of_the_models_type_is_not_copied() {
    let matrix = Matrix::<f64>::zeros(5, 2);
    assert!(std::ptr::eq(Sequences::one(&matrix).frames().as_slice(), matrix.as_slice()));
}

#[test]
fn every_method_names_a_ragged_row() {
    let hmm = Hmm::over_scores(Chain::ergodic(2).unwrap());
    let rows = vec![vec![0.0, 0.0], vec![0.0], vec![0.0, 0.0, 0.0]];
    let sequences = Sequences::one(&rows);
    let errors = [
        Sequences::<f64>::new(&rows, &[3]).unwrap_err(),
        hmm.log_likelihood(&sequences).unwrap_err(),
        hmm.viterbi(&sequences).unwrap_err(),
        hmm.fit(&sequences, &FitOptions::default()).unwrap_err(),
        hmm.enumerate(&rows).unwrap_err(),
        hmm.forward_backward(&rows).unwrap_err(),
    ];
    let expected = HmmError::from(ShapeError::Ragged { row: 1, expected: 2, found: 1 });
    assert!(errors.iter().all(|error| *error == expected), "{errors:?}");

    let join = |second| Sequences::<f64>::join([&rows[..1], second]).unwrap_err().to_string();
    assert_eq!(join(&rows), "frame 1 of sequence 1: it has length 1, where 2 was expected");
    assert_eq!(join(&rows[2..]), "frame 0 of sequence 1: it has length 3, where 2 was expected");
}
