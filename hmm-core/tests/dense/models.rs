//! Validation, serde, and the text that people read.

use crate::oracle::*;
use hmm_core::*;

fn weather() -> Hmm<Discrete> {
    let chain = Chain::new(vec![0.6, 0.4], matrix(&[[0.7, 0.3], [0.4, 0.6]])).unwrap();
    Hmm::new(chain, Discrete::new(matrix(&[[0.1, 0.4, 0.5], [0.7, 0.3, 0.0]])).unwrap()).unwrap()
}

#[test]
fn a_trained_model_survives_serde_bit_for_bit() {
    let symbols = weather().sample(300, &mut rng(1)).frames;
    let model = weather().fit(&Sequences::one(&symbols), &FitOptions::default()).unwrap().model;
    assert_eq!(serde_json::from_str::<Hmm<Discrete>>(&serde_json::to_string(&model).unwrap()).unwrap(), model);
}

#[test]
fn loading_validates() {
    let json = serde_json::to_string(&weather()).unwrap();
    for (from, to) in
        [("0.6,0.4", "0.6,0.6"), ("0.7,0.3,0.4", "1.3,-0.3,0.4"), ("0.1,0.4", "0.2,0.4"), ("count\":0", "count\":-1")]
    {
        assert!(serde_json::from_str::<Hmm<Discrete>>(&json.replace(from, to)).is_err(), "{to}");
    }
    let mismatched = serde_json::json!({ "chain": Chain::ergodic(3).unwrap(), "emission": weather().emission() });
    assert!(serde_json::from_value::<Hmm<Discrete>>(mismatched).is_err());
}

#[test]
fn probabilities_rounded_by_hand_are_renormalised() {
    let chain = Chain::new(vec![0.33; 3], Matrix::identity(3)).unwrap();
    assert_close(chain.start(), &[1.0 / 3.0; 3], 1e-15);
}

#[test]
fn error_messages() {
    let (hmm, symbols) = (weather(), [0; 40]);
    let errors = [
        Chain::ergodic(0).unwrap_err(),
        Chain::left_to_right(usize::MAX, 1).unwrap_err(),
        Chain::new(vec![1.0], Matrix::identity(2)).unwrap_err(),
        Chain::new(vec![1.0, 0.0], matrix(&[[1.0, 0.0], [0.5, 0.4]])).unwrap_err(),
        Chain::new(vec![f64::NAN], Matrix::identity(1)).unwrap_err(),
        Discrete::new(Matrix::zeros(2, 0)).unwrap_err(),
        Sequences::new(&matrix(&[[0.0]]), &[1, 1]).unwrap_err(),
        hmm.viterbi(&Sequences::of_values(&[0, 3])).unwrap_err(),
        hmm.viterbi(&Sequences::one(&Matrix::<u32>::zeros(2, 2))).unwrap_err(),
        hmm.enumerate(Sequences::of_values(&symbols).frames()).unwrap_err(),
        hmm.fit(&Sequences::of_values(&[0; 0]), &FitOptions::default()).unwrap_err(),
        hmm.fit(&Sequences::of_values(&[0]), &FitOptions { tolerance: -1.0, ..Default::default() }).unwrap_err(),
        HmmError::Impossible { sequence: 2, frame: 7 },
    ];
    insta::assert_snapshot!(errors.map(|error| error.to_string()).join("\n"));
}

#[test]
fn summaries() {
    let start = Hmm::new(Chain::left_to_right(2, 1).unwrap(), weather().emission().clone()).unwrap();
    let options = FitOptions { max_iterations: 2, ..Default::default() };
    let fit = start.fit(&Sequences::of_values(&[2, 1, 2, 2, 0, 1, 0, 0, 1]), &options).unwrap();
    insta::assert_snapshot!(fit.summary() + &fit.model.summary());
}
