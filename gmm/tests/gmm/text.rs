//! What people read, and what files hold.

use crate::speech::full_of;
use crate::textbook::*;
use gmm::*;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

/// The value comes back from JSON exactly, and is refused with each of the faults.
#[track_caller]
pub fn check_serde<T: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug>(
    value: &T,
    faults: &[(&str, serde_json::Value)],
) {
    assert_eq!(&serde_json::from_str::<T>(&serde_json::to_string(value).unwrap()).unwrap(), value);
    for (place, fault) in faults {
        let mut tree = serde_json::to_value(value).unwrap();
        *tree.pointer_mut(place).unwrap() = fault.clone();
        assert!(serde_json::from_value::<T>(tree).is_err(), "{place}");
    }
}

#[test]
fn models_and_statistics_round_trip_and_are_checked_on_loading() {
    let common = [("/weights/0", json!(-1.0)), ("/weights", json!([1.0])), ("/means/cols", json!(2))];
    for kind in KINDS {
        let mixture = random_mixture(1, kind, 2, 3, 1.0);
        check_serde(&mixture, &common);
        check_serde(&MixtureStats::new(&mixture), &[("/columns", json!([])), ("/model/means/data/0", json!(9.0))]);
    }
    let mixture = random_mixture(1, CovarianceKind::Full, 2, 3, 1.0);
    check_serde(&mixture, &[("/weights/0", json!(0.9)), ("/covariances/full/1/data/1", json!(0.001))]);
    let (full, diag) = (full_of(&mixture), full_of(&mixture).to_diag().unwrap());
    check_serde(&full, &[common.as_slice(), &[("/covariances/0/data/0", json!(-1.0))]].concat());
    check_serde(&diag, &[common.as_slice(), &[("/variances/data/0", json!(0.0))]].concat());
    check_serde(&DiagStats::new(&diag), &[("/values", json!([0.0])), ("/values/1", json!(-1.0))]);
}

#[test]
fn summaries() {
    let frames =
        Matrix::from_fn(60, 2, |t, d| ((t * t * (3 + 4 * d) + t) % 23) as f64 / 7.0 + 10.0 * (t % 3 / 2) as f64);
    let fit = |kind| Mixture::fit(&frames, 2, &FitOptions { init: Init::Split, ..options(kind) }).unwrap().model;
    let full = full_of(&fit(CovarianceKind::Full));
    let speech = [full.summary(), full.to_diag().unwrap().split(3).summary()];
    let text = [KINDS.map(|kind| fit(kind).summary()).join("\n"), speech.join("\n")].join("\n");
    insta::assert_snapshot!(text);
}

#[test]
fn errors_and_notes() {
    let (frames, defaults) = ([[0.0, 1.0], [2.0, 1.0]], FitOptions::default());
    let (means, model) = (|| Matrix::from_rows(&frames).unwrap(), random_mixture(1, CovarianceKind::Full, 2, 3, 1.0));
    let new = |weights: [f64; 2], covariances| Mixture::new(weights.to_vec(), means(), covariances).unwrap_err();
    let errors = [
        Mixture::fit(&frames[..0], 1, &defaults).unwrap_err(),
        Mixture::fit(&Matrix::<f32>::zeros(3, 0), 1, &defaults).unwrap_err(),
        Mixture::fit(&frames, 0, &defaults).unwrap_err(),
        Mixture::fit(&frames, 1_000_000, &defaults).unwrap_err(),
        Mixture::fit(&Matrix::<f32>::zeros(2, 20_000), 1, &defaults).unwrap_err(),
        Mixture::fit(&[[0.0, 1.0], [f32::NAN, 1.0]], 1, &defaults).unwrap_err(),
        Mixture::fit(&[[0.0, 1e200]], 1, &defaults).unwrap_err(),
        Mixture::fit(Frames::weighted(&frames, &[1.0]), 1, &defaults).unwrap_err(),
        Mixture::fit(Frames::weighted(&frames, &[1.0, -1.0]), 1, &defaults).unwrap_err(),
        Mixture::fit(Frames::weighted(&frames, &[0.0, 0.0]), 1, &defaults).unwrap_err(),
        Mixture::fit(&frames, 1, &FitOptions { tolerance: f64::NAN, ..defaults }).unwrap_err(),
        Mixture::fit(&frames, 1, &FitOptions { restarts: 0, ..defaults }).unwrap_err(),
        model.predict(&frames).unwrap_err(),
        MixtureStats::new(&model).reestimate(&defaults.update).unwrap_err(),
        new([0.5, 0.6], Covariances::Spherical(vec![1.0; 2])),
        new([0.5, 0.5], Covariances::Spherical(vec![1.0])),
        new([0.5, 0.5], Covariances::Spherical(vec![1.0, 0.0])),
        new([0.5, 0.5], Covariances::Tied(Matrix::from_rows(&[[1.0, 2.0], [2.0, 1.0]]).unwrap())),
    ];
    let notes = Mixture::fit(&frames, 12, &FitOptions { init: Init::Split, ..defaults }).unwrap().notes;
    let lines: Vec<_> = errors.iter().map(GmmError::to_string).chain(notes.iter().map(Note::to_string)).collect();
    insta::assert_snapshot!(lines.join("\n"));
}
