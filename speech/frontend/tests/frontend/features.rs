//! CMVN, deltas and splicing against their definitions.

use crate::signals::{assert_close, noisy};
use frontend::{Cmvn, Expansion};
use primitives::blocks::{self, LANES, Lane};
use primitives::{Matrix, Moments};

pub fn moments(frames: &Matrix<f32>) -> Moments {
    let mut moments = Moments::diagonal(frames.cols());
    frames.iter_rows().for_each(|frame| moments.add(frame, 1.0));
    moments
}

fn frames(rows: usize, cols: usize) -> Matrix<f32> {
    Matrix::new(rows, cols, noisy(rows * cols)).unwrap().map(|value| value / 100.0)
}

/// Derivative `order` of a signal that is constant beyond its ends.
fn derivative(statics: &Matrix<f32>, t: isize, d: usize, order: usize, window: isize) -> f32 {
    if order == 0 {
        return statics[(t.clamp(0, statics.rows() as isize - 1) as usize, d)];
    }
    let slope: f32 = (-window..=window).map(|j| j as f32 * derivative(statics, t + j, d, order - 1, window)).sum();
    slope / (-window..=window).map(|j| j * j).sum::<isize>() as f32
}

#[test]
fn expansions_match_their_definitions_by_frame_and_by_block() {
    let deltas = [(2, 2), (0, 3), (1, 16), (4, 1)].map(|(order, window)| Expansion::Deltas { order, window });
    let splices = [(4, 4), (0, 3), (16, 16)].map(|(left, right)| Expansion::Splice { left, right });
    for expansion in deltas.into_iter().chain(splices).chain([Expansion::None]) {
        for (rows, dim) in [(0, 13), (1, 1), (3, 13), (16, 16), (37, 40)] {
            let (statics, width) = (frames(rows, dim), expansion.output_dim(dim));
            let expected = Matrix::from_fn(rows, width, |t, col| match expansion {
                Expansion::None => statics[(t, col)],
                Expansion::Deltas { window, .. } => {
                    derivative(&statics, t as isize, col % dim, col / dim, window as isize)
                }
                Expansion::Splice { left, .. } => {
                    derivative(&statics, (t + col / dim) as isize - left as isize, col % dim, 0, 0)
                }
            });
            let found = expansion.apply(statics.view());
            assert_close(&found, &expected, 1e-4, (expansion, rows));
            let (mut frame, mut block, mut packed) =
                (vec![0.0; width], vec![Lane::splat(1.0); width], vec![Lane::default(); width]);
            for t in 0..rows {
                expansion.frame(statics.view(), t, &mut frame);
                assert_eq!(frame, found.row(t));
                expansion.block(statics.view(), t, &mut block);
                blocks::pack_rows(found.view(), t, &mut packed);
                assert_eq!(block, packed, "{expansion:?}: frames {t} to {}", t + LANES);
            }
        }
    }
}

#[test]
fn a_stored_expansion_is_checked_when_it_is_loaded() {
    let load = serde_json::from_str::<Expansion>;
    let usual = Expansion::Splice { left: 4, right: 4 };
    assert_eq!(load(&serde_json::to_string(&usual).unwrap()).unwrap(), usual);
    assert!(serde_json::from_str::<Expansion>(r#"{"Splice":{"left":17,"right":0}}"#).is_err());
    assert!(serde_json::from_str::<Expansion>(r#"{"Deltas":{"order":2,"window":0}}"#).is_err());
}

#[test]
fn cmvn_centres_and_scales_and_spares_a_constant() {
    let mut original = frames(41, 3);
    original.iter_rows_mut().for_each(|frame| frame[2] = 5.0);
    for scaled in [false, true] {
        let mut normalised = original.clone();
        Cmvn::from_moments(&Moments::diagonal(3), scaled).apply(normalised.as_mut_slice());
        assert_eq!(normalised, original);
        Cmvn::from_moments(&moments(&original), scaled).apply(normalised.as_mut_slice());
        assert!(moments(&normalised).mean().iter().all(|mean| mean.abs() < 1e-5));
        let expected = if scaled { vec![1.0, 1.0, 0.0] } else { moments(&original).variance() };
        assert!(moments(&normalised).variance().iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3));
    }
}
