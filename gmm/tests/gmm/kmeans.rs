//! K-means against its definition.

use crate::textbook::*;
use gmm::{Frames, Init, KMeans, KMeansOptions, Matrix};

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}

#[test]
fn frames_go_to_the_nearest_centre_and_centres_are_weighted_means() {
    let noise = uniform(1, 300, 3, -1.0, 1.0);
    let frames = Matrix::from_fn(300, 3, |t, d| 1e6 + [1.0, 3.0, 0.2][d] * noise[(t, d)]);
    let weights = uniform(2, 1, 300, 0.0, 50.0).into_vec();
    for init in [Init::KMeansPlusPlus, Init::Split, Init::RandomFrames, Init::RandomPartition] {
        let options = KMeansOptions { init, ..KMeansOptions::default() };
        let found = KMeans::fit(Frames::weighted(&frames, &weights), 7, &options).unwrap();
        let mut distortion = 0.0;
        for (t, frame) in frames.iter_rows().enumerate() {
            let own = distance(frame, found.centres.row(found.labels[t]));
            assert!(found.centres.iter_rows().all(|centre| own <= distance(frame, centre) + 1e-5));
            distortion += weights[t] * own;
        }
        assert_close(&[found.distortion], &[distortion], 1e-5);
        for (k, centre) in found.centres.iter_rows().enumerate() {
            let own: Vec<_> = (0..300).map(|t| if found.labels[t] == k { weights[t] } else { 0.0 }).collect();
            let (count, mean, _) = moments(&frames, &own);
            assert_close(&[found.occupancies[k]], &[count], 1e-12);
            assert!(distance(centre, &mean) < 1e-10);
        }
    }
}

#[test]
fn given_centres_keep_their_order_and_one_without_frames_stays() {
    let start = Matrix::from([[9.0], [1000.0], [2.0]]);
    let found = KMeans::refine(&[0.0, 1.0, 10.0, 12.0], &start, &KMeansOptions::default()).unwrap();
    assert_eq!(found.labels, [2, 2, 0, 0]);
    assert_eq!(found.occupancies, [2.0, 0.0, 2.0]);
    assert_close(found.centres.as_slice(), &[11.0, 1000.0, 0.5], 1e-6);
}

#[test]
fn degenerate_input_gives_finite_centres_or_an_error() {
    let options = KMeansOptions::default();
    for init in [Init::KMeansPlusPlus, Init::Split] {
        let found = KMeans::fit(&[[3.0, 4.0]; 2], 5, &KMeansOptions { init, ..options }).unwrap();
        assert_eq!(found.centres, Matrix::from([[3.0, 4.0]; 5]));
        assert_eq!(found.occupancies.iter().sum::<f64>(), 2.0);
    }
    let unweighted_outlier = KMeans::fit(Frames::weighted(&[1e140, 1.0, 2.0], &[0.0, 1.0, 1.0]), 2, &options).unwrap();
    assert!(unweighted_outlier.distortion < 1e-12);
    assert!(KMeans::fit(&[1.0], 0, &options).is_err());
    assert!(KMeans::fit(&[f64::NAN], 1, &options).is_err());
    assert!(KMeans::fit(Frames::weighted(&[1.0], &[0.0]), 1, &options).is_err());
    assert!(KMeans::fit(&[1.0], 1, &KMeansOptions { max_iterations: 0, ..options }).is_err());
    assert!(KMeans::refine(&[1.0], &Matrix::zeros(0, 1), &options).is_err());
    assert!(KMeans::refine(&[1.0], &Matrix::zeros(1, 2), &options).is_err());
}
