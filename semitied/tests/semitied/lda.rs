//! Linear discriminant analysis.

use crate::data::{Random, assert_close, moments, narrow, rounded, sandwich};
use semitied::{LdaStats, Matrix, Moments};

struct Labelled {
    frames: Matrix<f32>,
    classes: Vec<u32>,
    weights: Vec<f32>,
}

fn labelled(dim: usize) -> Labelled {
    let mut random = Random::new(1);
    let mixing = random.mixing(dim, 0.1);
    let gaussians: Vec<_> = (0..5).map(|_| random.gaussian(&mixing, 2.0)).collect();
    let rows: Vec<_> = (0..700).map(|t| narrow(&random.frames(&gaussians[t % 5], 1)[0])).collect();
    let (classes, weights) = (0..700).map(|t| (t % 5, (t % 7) as f32 / 3.0)).unzip();
    Labelled { frames: Matrix::from_rows(&rows).unwrap(), classes, weights }
}

fn gather(data: &Labelled) -> LdaStats {
    let mut halves = [0..333, 333..700].map(|range| {
        let mut stats = LdaStats::new(6, data.frames.cols());
        let frames = data.frames.view().slice_rows(range.clone());
        stats.add(frames, &data.classes[range.clone()], &data.weights[range]).unwrap();
        stats
    });
    let [first, second] = &mut halves;
    first.merge(second);
    first.clone()
}

#[test]
fn the_within_covariance_becomes_the_identity_and_the_between_one_diagonal() {
    for dim in [1, 6, 16, 47] {
        let data = labelled(dim);
        let (mut total, mut by_class) = (Moments::full(dim), vec![Moments::full(dim); 5]);
        for (t, frame) in data.frames.iter_rows().enumerate() {
            total.add(frame, data.weights[t].into());
            by_class[data.classes[t] as usize].add(frame, data.weights[t].into());
        }
        let shares: Vec<_> = by_class.iter().map(|class| (class.count() / total.count(), class.covariance())).collect();
        let within = Matrix::from_fn(dim, dim, |i, j| shares.iter().map(|(share, own)| share * own[(i, j)]).sum());
        let lda = gather(&data).analyse().unwrap();
        assert_close(sandwich(&lda.transform, &within).as_slice(), Matrix::identity(dim).as_slice(), 1e-3);
        let expected = Matrix::from_fn(dim, dim, |i, j| f64::from(i == j) * (1.0 + lda.separations[i]));
        assert_close(sandwich(&lda.transform, &total.covariance()).as_slice(), expected.as_slice(), 1e-3);
        assert!(lda.separations.is_sorted_by(|a, b| a >= b) && !lda.regularised);
        assert_eq!(lda.separations.iter().filter(|&&value| value > 1e-6).count(), dim.min(4));
        assert_eq!(gather(&data).estimate(1).unwrap().as_slice(), lda.transform.row(0));
    }
}

#[test]
fn an_offset_and_columns_without_information_change_no_separation() {
    let mut data = labelled(4);
    let plain = gather(&data).analyse().unwrap();
    let frames = data.frames.clone();
    data.frames = frames.map(|x| x + 1000.0);
    assert_close(&gather(&data).analyse().unwrap().separations, &plain.separations, 1e-3);
    let widen = |x: &[f32]| [x, &[0.7, 0.0, x[1]]].concat();
    data.frames = Matrix::from_rows(&frames.iter_rows().map(widen).collect::<Vec<_>>()).unwrap();
    let lda = gather(&data).analyse().unwrap();
    assert!(lda.regularised);
    assert_close(&lda.separations, &[&plain.separations[..], &[0.0; 3]].concat(), 1e-3);
    let projected = |x: &[f32]| crate::data::apply(&lda.transform, &x.iter().map(|&x| x.into()).collect::<Vec<f64>>());
    assert!(
        moments(&data.frames.iter_rows().map(projected).collect::<Vec<_>>()).variance()[4..].iter().all(|&v| v < 1e-3)
    );
}

#[test]
fn an_lda_matrix() {
    let lda = gather(&labelled(4)).analyse().unwrap();
    insta::assert_snapshot!("lda", format!("separations {:.2?}\n{}", lda.separations, rounded(&lda.transform)));
}
