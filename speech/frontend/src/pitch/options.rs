//! The settings of the pitch tracker and of the features that are made from its track.

use crate::RATES;
use crate::error::{OptionsError, check_range};
use serde::{Deserialize, Serialize};

/// The options of Kaldi's `compute-kaldi-pitch-feats` and `process-kaldi-pitch-feats`, with their defaults in brackets.
/// [`Pitch::new`](crate::Pitch::new) checks them.
///
/// Set the fields that you need and end with `..Default::default()`, since later versions may add more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PitchOptions {
    /// The length of the window that is correlated with later ones, in milliseconds (25).
    pub frame_length_ms: f32,
    /// The time from frame to frame in milliseconds (10).
    pub frame_shift_ms: f32,
    /// Whether only whole windows count, as in [`MfccOptions`](crate::MfccOptions) (true).
    pub snip_edges: bool,
    /// The lowest pitch, in Hz (50).
    pub min_f0: f32,
    /// The highest pitch, in Hz (400).
    pub max_f0: f32,
    /// How strongly a low pitch is disfavoured: at this one, in Hz, correlation would count for nothing (10).
    pub soft_min_f0: f32,
    /// The cost of a change between frames, for each squared unit of log pitch (0.1).
    pub penalty_factor: f32,
    /// The relative step from one candidate pitch to the next (0.005).
    pub delta_pitch: f32,
    /// How little the correlation of quiet frames counts, so that the track passes smoothly through them (7000).
    pub nccf_ballast: f32,
    /// The signal is filtered at this frequency, in Hz (1000).
    pub lowpass_cutoff: f32,
    /// The zero crossings on each side of that filter (1).
    pub lowpass_filter_width: usize,
    /// The rate at which the filtered signal is correlated, in Hz (4000).
    pub resample_frequency: f32,
    /// The zero crossings on each side of the filter that interpolates between whole lags (5).
    pub upsample_filter_width: usize,

    /// Whether there is a column for voicing. It comes first (true).
    pub add_pov_feature: bool,
    /// Its factor (2).
    pub pov_scale: f32,
    /// What is then added to it (0).
    pub pov_offset: f32,
    /// Whether there is a column for the log pitch less its local mean. It comes next (true).
    pub add_normalized_log_pitch: bool,
    /// Its factor (2).
    pub pitch_scale: f32,
    /// The earlier frames in that mean (75).
    pub normalization_left_context: usize,
    /// The later frames in it (75).
    pub normalization_right_context: usize,
    /// Whether there is a column for the slope of the log pitch. It comes next (true).
    pub add_delta_pitch: bool,
    /// Its factor (10).
    pub delta_pitch_scale: f32,
    /// The frames on each side of its regression (2).
    pub delta_window: usize,
    /// The standard deviation of noise that hides the slope's steps, and is the same in every run (0.005).
    pub delta_pitch_noise_stddev: f32,
    /// Whether there is a column for the log pitch itself. It comes last (false).
    pub add_raw_log_pitch: bool,
}

impl Default for PitchOptions {
    fn default() -> Self {
        Self {
            frame_length_ms: 25.0,
            frame_shift_ms: 10.0,
            snip_edges: true,
            min_f0: 50.0,
            max_f0: 400.0,
            soft_min_f0: 10.0,
            penalty_factor: 0.1,
            delta_pitch: 0.005,
            nccf_ballast: 7000.0,
            lowpass_cutoff: 1000.0,
            lowpass_filter_width: 1,
            resample_frequency: 4000.0,
            upsample_filter_width: 5,
            add_pov_feature: true,
            pov_scale: 2.0,
            pov_offset: 0.0,
            add_normalized_log_pitch: true,
            pitch_scale: 2.0,
            normalization_left_context: 75,
            normalization_right_context: 75,
            add_delta_pitch: true,
            delta_pitch_scale: 10.0,
            delta_window: 2,
            delta_pitch_noise_stddev: 0.005,
            add_raw_log_pitch: false,
        }
    }
}

impl PitchOptions {
    /// The columns of the features.
    pub fn dim(&self) -> usize {
        let columns =
            [self.add_pov_feature, self.add_normalized_log_pitch, self.add_delta_pitch, self.add_raw_log_pitch];
        columns.into_iter().map(usize::from).sum()
    }

    /// Seconds from frame to frame. This is whole samples at `resample_frequency`.
    pub fn frame_shift(&self) -> f64 {
        self.shift_samples() as f64 / self.rate()
    }

    /// The rate of the filtered signal, in which all samples and lags here are counted.
    pub(super) fn rate(&self) -> f64 {
        f64::from(self.resample_frequency.trunc())
    }

    pub(super) fn window_samples(&self) -> usize {
        (self.rate() * f64::from(self.frame_length_ms) / 1000.0) as usize
    }

    pub(super) fn shift_samples(&self) -> usize {
        (self.rate() * f64::from(self.frame_shift_ms) / 1000.0) as usize
    }

    /// How many frames `samples` samples give.
    pub(super) fn num_frames(&self, samples: usize) -> usize {
        let shift = self.shift_samples();
        match samples.checked_sub(self.window_samples()) {
            None => 0,
            Some(spare) if self.snip_edges => spare / shift + 1,
            Some(_) => (samples + shift / 2) / shift,
        }
    }

    /// The limits leave room for any voice, and bound the time and memory that a frame takes.
    pub(super) fn check(&self, sample_rate: u32) -> Result<(), OptionsError> {
        let sample_rate = f64::from(sample_rate);
        check_range("sample-frequency", sample_rate, f64::from(*RATES.start()), f64::from(*RATES.end()))?;
        check_range("resample-frequency", self.resample_frequency.into(), 1000.0, 16_000.0)?;
        check_range("lowpass-cutoff", self.lowpass_cutoff.into(), 100.0, self.rate().min(sample_rate) / 2.0)?;
        check_range("lowpass-filter-width", self.lowpass_filter_width as f64, 1.0, 20.0)?;
        check_range("upsample-filter-width", self.upsample_filter_width as f64, 1.0, 20.0)?;
        check_range("frame-length", self.frame_length_ms.into(), 5.0, 200.0)?;
        check_range("frame-shift", self.frame_shift_ms.into(), 1.0, 100.0)?;
        check_range("max-f0", self.max_f0.into(), 20.0, self.rate() / 2.0)?;
        check_range("min-f0", self.min_f0.into(), 10.0, self.max_f0.into())?;
        check_range("soft-min-f0", self.soft_min_f0.into(), 0.0, self.min_f0.into())?;
        check_range("penalty-factor", self.penalty_factor.into(), 0.0, 1000.0)?;
        check_range("delta-pitch", self.delta_pitch.into(), 0.001, 0.5)?;
        check_range("nccf-ballast", self.nccf_ballast.into(), 0.0, 1e12)?;
        check_range("the number of pitch features", self.dim() as f64, 1.0, 4.0)?;
        check_range("pov-scale", self.pov_scale.into(), -1000.0, 1000.0)?;
        check_range("pov-offset", self.pov_offset.into(), -1000.0, 1000.0)?;
        check_range("pitch-scale", self.pitch_scale.into(), -1000.0, 1000.0)?;
        check_range("normalization-left-context", self.normalization_left_context as f64, 0.0, 1e6)?;
        check_range("normalization-right-context", self.normalization_right_context as f64, 0.0, 1e6)?;
        check_range("delta-pitch-scale", self.delta_pitch_scale.into(), -1000.0, 1000.0)?;
        check_range("delta-pitch-noise-stddev", self.delta_pitch_noise_stddev.into(), 0.0, 1.0)?;
        self.slope().check()
    }

    /// What puts the slope of a column beside it.
    pub(super) fn slope(&self) -> crate::Expansion {
        crate::Expansion::Deltas { order: 1, window: self.delta_window }
    }
}
