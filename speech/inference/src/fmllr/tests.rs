//! Frames are drawn from a model and distorted by a known affine map, which the estimate must undo.

use super::*;
use primitives::hash::fraction;
use speech_graph::{PhoneSet, Topology};
use tree_tying::Tree;

const DIM: usize = 3;
/// A, then b.
const DISTORTION: [[f32; DIM + 1]; DIM] = [[1.2, 0.2, 0.0, 0.8], [-0.1, 0.9, 0.15, -0.5], [0.1, 0.0, 1.1, 0.3]];

fn affine(matrix: impl Fn(usize, usize) -> f32, x: &[f32]) -> [f32; DIM] {
    std::array::from_fn(|row| matrix(row, DIM) + (0..DIM).map(|col| matrix(row, col) * x[col]).sum::<f32>())
}

struct Case {
    transition_model: TransitionModel,
    mixtures: Vec<DiagGmm>,
    transitions: Vec<TransitionId>,
    clean: Matrix<f32>,
    /// Pauses are not distorted but replaced, so they would spoil a transform that took them in.
    distorted: Matrix<f32>,
}

impl Case {
    fn new(frames: usize) -> Self {
        let mut counter = 0;
        let mut uniform = || {
            counter += 1;
            fraction(counter) as f32
        };
        let phones = PhoneSet::for_bases(["a", "b", "c", "d"]).unwrap();
        let topology = Topology::standard(&phones);
        let tree = Tree::monophone(&speech_graph::tree_roots(&phones, &topology)).unwrap();
        let transition_model = TransitionModel::new(phones, topology, tree).unwrap();
        let mut mixtures = Vec::new();
        for _ in 0..transition_model.num_pdfs() {
            let means = Matrix::from_fn(2, DIM, |_, _| 20.0 * uniform() - 10.0);
            let variances = Matrix::from_fn(2, DIM, |_, _| 0.5 + uniform());
            mixtures.push(DiagGmm::new(&[0.5, 0.5], means.view(), variances.view()).unwrap());
        }
        let mut clean = Matrix::zeros(frames, DIM);
        let mut distorted = Matrix::zeros(frames, DIM);
        let mut transitions = Vec::new();
        for frame in 0..frames {
            let transition = TransitionId((uniform() * transition_model.log_probs().len() as f32) as u32);
            transitions.push(transition);
            let Some(pdf) = speech_pdf(&transition_model, transition) else {
                distorted.row_mut(frame).fill(50.0);
                continue;
            };
            let component = usize::from(uniform() < 0.5);
            for d in 0..DIM {
                let normal = (0..12).map(|_| uniform()).sum::<f32>() - 6.0;
                let deviation = mixtures[pdf].variances()[(component, d)].sqrt();
                clean[(frame, d)] = mixtures[pdf].means()[(component, d)] + deviation * normal;
            }
            distorted.row_mut(frame).copy_from_slice(&affine(|row, col| DISTORTION[row][col], clean.row(frame)));
        }
        Self { transition_model, mixtures, transitions, clean, distorted }
    }

    /// The frames are shared among the Gaussians as their clean forms would be.
    fn estimate(&self, style: AdaptationStyle, max_frames: usize) -> Option<Matrix<f32>> {
        let Self { transition_model, mixtures, transitions, .. } = self;
        let unadapted = Frames::ready(self.distorted.view());
        let speech = LabelledFrames { unadapted, adapted: Some(Frames::ready(self.clean.view())), transitions };
        Estimator { transition_model, aligned_with: mixtures, target: mixtures, max_frames, style, directions: None }
            .try_estimate(&[speech])
    }

    /// The root mean square of what `transform` leaves of the distortion.
    fn residual(&self, transform: &Matrix<f32>) -> f32 {
        let mut squares = Vec::new();
        for (frame, &transition) in self.transitions.iter().enumerate() {
            if speech_pdf(&self.transition_model, transition).is_some() {
                let restored = affine(|row, col| transform[(row, col)], self.distorted.row(frame));
                squares.extend(restored.iter().zip(self.clean.row(frame)).map(|(a, b)| (a - b).powi(2)));
            }
        }
        (squares.iter().sum::<f32>() / squares.len() as f32).sqrt()
    }
}

fn identity() -> Matrix<f32> {
    Matrix::from_fn(DIM, DIM + 1, |row, col| f32::from(row == col))
}

#[test]
fn a_known_distortion_is_undone() {
    let case = Case::new(100_000);
    assert!(case.residual(&identity()) > 1.0);
    for style in [AdaptationStyle::SinglePass, AdaptationStyle::Incremental] {
        let residual = case.residual(&case.estimate(style, usize::MAX).unwrap());
        assert!(residual < 0.05, "{style:?}: {residual}");
    }
    let from_a_sample = case.residual(&case.estimate(AdaptationStyle::SinglePass, 5_000).unwrap());
    assert!(from_a_sample < 0.1, "{from_a_sample}");
}

#[test]
fn little_speech_gives_a_mild_transform_and_none_gives_none() {
    let case = Case::new(100);
    let untouched = case.residual(&identity());
    let residual = case.residual(&case.estimate(AdaptationStyle::Incremental, usize::MAX).unwrap());
    assert!(0.5 * untouched < residual && residual < untouched, "{residual} {untouched}");
    let case = Case::new(400);
    assert_eq!(case.estimate(AdaptationStyle::SinglePass, usize::MAX), None);
    let silent = Case { transitions: vec![TransitionId::NONE; 400], ..case };
    assert_eq!(silent.estimate(AdaptationStyle::Incremental, usize::MAX), None);
}
