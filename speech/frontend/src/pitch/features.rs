//! From a pitch track to features for recognition.

use super::options::PitchOptions;
use crate::noise;
use primitives::{Matrix, MatrixView};

/// What the tracker finds in one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PitchFrame {
    /// The normalised cross-correlation at the lag of `f0`: near 1 in voiced speech.
    pub nccf: f32,
    /// In Hz. The track passes smoothly through unvoiced frames, so they have one too.
    pub f0: f32,
}

impl PitchFrame {
    /// The probability that the frame is voiced, by the curve that the paper fitted to the Keele database.
    pub fn voicing_probability(self) -> f32 {
        let c = self.nccf.abs().min(1.0);
        let rises = 5.4 * (7.5 * (c - 1.0)).exp() + 4.2 * (20.0 * (c - 1.0)).exp();
        let log_odds = -5.2 + 4.8 * c + rises - 2.0 * (-10.0 * c).exp();
        1.0 / (1.0 + (-log_odds).exp())
    }

    /// The correlation, warped to be roughly Gaussian. It falls as voicing rises.
    fn voicing_feature(self) -> f32 {
        ((1.0001 - f64::from(self.nccf.clamp(-1.0, 1.0))) as f32).powf(0.15) - 1.0
    }
}

/// Each of `log_pitch` less the mean of those around it, in which a frame counts by its probability of voicing.
fn normalised(options: &PitchOptions, track: &[PitchFrame], log_pitch: &[f32]) -> impl Iterator<Item = f32> {
    let weights: Vec<_> = track.iter().map(|frame| frame.voicing_probability()).collect();
    let mut window = 0..0;
    let mut weight = 0.0;
    let mut sum = 0.0;
    log_pitch.iter().enumerate().map(move |(t, own)| {
        let start = t.saturating_sub(options.normalization_left_context);
        let end = log_pitch.len().min(t + options.normalization_right_context + 1);
        for (frames, sign) in [(window.end..end, 1.0), (window.start..start, -1.0)] {
            for frame in frames {
                weight += sign * f64::from(weights[frame]);
                sum += sign * f64::from(weights[frame]) * f64::from(log_pitch[frame]);
            }
        }
        window = start..end;
        own - (sum / weight) as f32
    })
}

/// A row for each frame of `track`, with the columns that the options ask for.
pub(super) fn from_track(options: &PitchOptions, track: &[PitchFrame]) -> Matrix<f32> {
    let dim = options.dim();
    let mut features = Matrix::zeros(track.len(), dim);
    let mut column = 0;
    let mut add_column = |values: &mut dyn Iterator<Item = f32>| {
        features.as_mut_slice().chunks_exact_mut(dim).zip(values).for_each(|(row, value)| row[column] = value);
        column += 1;
    };
    let log_pitch: Vec<_> = track.iter().map(|frame| frame.f0.ln()).collect();
    if options.add_pov_feature {
        add_column(&mut track.iter().map(|frame| options.pov_scale * frame.voicing_feature() + options.pov_offset));
    }
    if options.add_normalized_log_pitch {
        add_column(&mut normalised(options, track, &log_pitch).map(|value| options.pitch_scale * value));
    }
    if options.add_delta_pitch {
        let with_slopes = options.slope().apply(MatrixView::new(track.len(), 1, &log_pitch).expect("one column"));
        let noise = |t: usize| noise::sample(noise::frame_seed(t), options.delta_pitch_noise_stddev);
        add_column(&mut (0..track.len()).map(|t| options.delta_pitch_scale * (with_slopes[(t, 1)] + noise(t))));
    }
    if options.add_raw_log_pitch {
        add_column(&mut log_pitch.into_iter());
    }
    features
}
