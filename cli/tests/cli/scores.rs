//! The error of scores in eight bits, under the built-in model, on speech and on what recordings have besides.

use crate::Clip;
use acoustic::model::{Densities, Frames, Quantisers, ScoreCache, Scorer};
use acoustic::{Aligner, Model, english};
use hmm_core::sparse::FrameScores;
use primitives::hash::fraction;
use primitives::{Matrix, PdfId};

const RATE: u32 = 16_000;
const FULL_SCALE: f32 = 32_767.0;
/// In nats. A pdf that is further behind a frame's best decides nothing.
const CONTENDING: f32 = 30.0;

fn frames(model: &Model, samples: &[f32]) -> Matrix<f32> {
    let samples: Vec<_> = samples.iter().map(|&sample| sample as i16).collect();
    let speech = Aligner::new(model).speech(&samples, RATE).unwrap();
    let cmvn = model.front.cmvn(&speech.moments(0..speech.num_frames(), &[]));
    model.front.frames(speech.statics(), &cmvn, model.front.projection.as_ref()).to_matrix()
}

/// The root mean square and the largest of the errors of the contending pdfs, and the largest share of how far any other
/// is behind by which it is off.
fn errors(model: &Model, frames: &Matrix<f32>) -> [f32; 3] {
    let exact = model.unadapted_log_likelihoods(frames.view()).unwrap();
    let quantisers = Quantisers::new(model);
    let densities = Densities::diagonal(model.first_pass_mixtures());
    let mut cache = ScoreCache::default();
    let mut scorer = Scorer::new(densities, Frames::ready(frames.view()), 1.0, &mut cache)
        .quantised(quantisers.of_pass(model, &densities));
    let mut contending = Vec::new();
    let mut largest_share = 0f32;
    for (frame, exact) in exact.iter_rows().enumerate() {
        let best = exact.iter().copied().fold(f32::MIN, f32::max);
        for (pdf, exact) in exact.iter().enumerate() {
            let error = (scorer.log_likelihood(frame, PdfId::from_index(pdf)) - exact).abs();
            assert!(error.is_finite());
            match best - exact {
                ..CONTENDING => contending.push(error),
                behind => largest_share = largest_share.max(error / behind),
            }
        }
    }
    let mean_square = contending.iter().map(|error| error * error).sum::<f32>() / contending.len() as f32;
    [mean_square.sqrt(), contending.into_iter().fold(0.0, f32::max), largest_share]
}

#[test]
fn scores_in_eight_bits_keep_to_their_stated_bounds_on_any_sound() {
    let model = english::model();
    let speech = Clip::first().samples(RATE);
    let followed_by = |sound: fn(usize) -> f32| speech.iter().copied().chain((0..RATE as usize).map(sound)).collect();
    let sounds: [(&str, Vec<f32>); 6] = [
        ("speech", speech.clone()),
        ("clipping", speech.iter().map(|sample| 50.0 * sample).collect()),
        ("digital silence", followed_by(|_| 0.0)),
        ("noise", followed_by(|at| FULL_SCALE * (2.0 * fraction(at as u64) as f32 - 1.0))),
        ("a tone", followed_by(|at| FULL_SCALE * (0.4 * at as f32).sin())),
        ("clicks", followed_by(|at| if at % 3_000 == 0 { FULL_SCALE } else { 0.0 })),
    ];
    for (name, samples) in sounds {
        let found @ [usual, largest, share] = errors(&model, &frames(&model, &samples));
        assert!(usual > 0.0 && usual < 0.4 && largest < 10.0 && share < 0.3, "{name}: {found:?}");
    }
}
