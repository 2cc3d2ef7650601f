//! What people read, what is saved, and what is refused.

use crate::data::{Random, moments, rounded};
use gmm::DiagGmm;
use semitied::{
    FmllrStats, LdaStats, Matrix, Moments, SemiTiedCovariances, SemiTiedMixture, Sharing, StcOptions, Structure,
    cluster_classes, estimate_transform, refine_transform,
};
use serde_json::{from_value, json};

#[test]
fn an_mllt_matrix() {
    let mut random = Random::new(7);
    let mixing = random.mixing(3, 0.3);
    let gaussians: Vec<_> = (0..6).map(|_| random.gaussian(&mixing, 1.0)).collect();
    let sums: Vec<_> = gaussians.iter().map(|gaussian| moments(&random.frames(gaussian, 200))).collect();
    let options = StcOptions { tolerance: 1e-12, ..StcOptions::default() };
    let stc = estimate_transform(&sums.iter().collect::<Vec<_>>(), &options).unwrap();
    insta::assert_snapshot!("mllt", format!("{}\n{}", stc.summary(), rounded(&stc.transform)));
}

#[test]
fn semitied_covariances() {
    insta::assert_snapshot!("covariances", crate::models::two_classes(1, 3).0.summary());
}

#[test]
fn statistics_survive_saving_with_their_buffered_frames() {
    let frames = Matrix::from_fn(5, 2, |t, d| (t * t + d) as f32);
    let (mut lda, mut fmllr) = (LdaStats::new(2, 2), FmllrStats::new(2));
    lda.add(frames.view(), &[0, 1, 0, 1, 0], &[1.0; 5]).unwrap();
    let gmm = DiagGmm::new(&[1.0], frames.view().slice_rows(0..1), frames.view().slice_rows(1..2)).unwrap();
    frames.iter_rows().for_each(|frame| fmllr.add(&gmm, frame, 1.0));
    assert_eq!(from_value::<LdaStats>(json!(lda)).unwrap(), lda);
    assert_eq!(from_value::<FmllrStats>(json!(fmllr)).unwrap().values(), fmllr.values_mut().to_vec());
}

#[test]
fn bad_input_is_explained() {
    let good = moments(&[vec![0.0, 1.0], vec![1.0, 0.0], vec![2.0, 2.0]]);
    let stc = |components: &[&Moments], options| estimate_transform(components, &options).unwrap_err();
    let (frame, default) = (Matrix::from_fn(1, 2, |_, _| f32::NAN), StcOptions::default);
    let lda = |class, weight| {
        let mut stats = LdaStats::new(2, 2);
        stats.add(frame.view(), &[class], &[weight]).and_then(|()| stats.estimate(1)).unwrap_err()
    };
    let tied = |transform, class, variance| {
        SemiTiedCovariances::new(vec![transform], vec![class], Matrix::from_fn(1, 2, |_, _| variance))
    };
    let mixture = |weights: &[f64], structure| {
        let covariances = tied(Matrix::from_fn(2, 2, |i, j| f64::from(i <= j)), 0, 1.0).unwrap();
        SemiTiedMixture::new(weights.to_vec(), Matrix::zeros(weights.len(), 2), covariances, structure).unwrap_err()
    };
    let errors = [
        stc(&[], default()),
        stc(&[&Moments::full(2)], default()),
        stc(&[&good, &Moments::diagonal(2)], default()),
        stc(&[&good, &Moments::full(3)], default()),
        stc(&[&good, &moments(&[vec![f64::NAN, 0.0]])], default()),
        stc(&[&good], StcOptions { blocks: vec![1, 2], ..default() }),
        stc(&[&good], StcOptions { tolerance: -1.0, ..default() }),
        stc(&[&moments(&[vec![0.0; 513]])], default()),
        refine_transform(&[&good], &Matrix::zeros(2, 2), &default()).unwrap_err(),
        cluster_classes(&[&good], 0).unwrap_err(),
        lda(2, 1.0),
        lda(0, -1.0),
        lda(0, 0.0),
        lda(0, 1.0),
        LdaStats::new(2, 2).estimate(3).unwrap_err(),
        tied(Matrix::zeros(2, 2), 0, 1.0).unwrap_err(),
        tied(Matrix::identity(3), 0, 1.0).unwrap_err(),
        tied(Matrix::identity(2), 1, 1.0).unwrap_err(),
        tied(Matrix::identity(2), 0, 0.0).unwrap_err(),
        mixture(&[0.5, 0.5], Structure::default()),
        mixture(&[1.0], Structure { blocks: vec![1, 1], ..Structure::default() }),
        mixture(&[1.0], Sharing::Classes(0).into()),
    ];
    let loads = [
        from_value::<LdaStats>(json!({"classes": 1, "dim": 1, "values": [1.0]})).unwrap_err(),
        from_value::<FmllrStats>(json!({"dim": 1000, "values": [1.0]})).unwrap_err(),
    ];
    let lines = errors.iter().map(ToString::to_string).chain(loads.iter().map(ToString::to_string));
    insta::assert_snapshot!("errors", lines.collect::<Vec<_>>().join("\n"));
}
