//! The settings of the MFCC front end, and where its frames lie.

use crate::error::{OptionsError, check_range};
use crate::{PitchOptions, RATES};
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;

/// The taper of a frame. With a = 2πi/(L − 1):
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Window {
    /// (½ − ½ cos a)^0.85
    Povey,
    /// 0.54 − 0.46 cos a
    Hamming,
    /// ½ − ½ cos a
    Hanning,
    /// sin(a/2)
    Sine,
    /// 0.42 − ½ cos a + 0.08 cos 2a
    Blackman,
    /// 1
    Rectangular,
}

impl Window {
    pub(super) const NAMES: [(Self, &str); 6] = [
        (Self::Povey, "povey"),
        (Self::Hamming, "hamming"),
        (Self::Hanning, "hanning"),
        (Self::Sine, "sine"),
        (Self::Blackman, "blackman"),
        (Self::Rectangular, "rectangular"),
    ];

    pub(super) fn weights(self, length: usize) -> Vec<f32> {
        let weight = |a: f64| match self {
            Self::Povey => (0.5 - 0.5 * a.cos()).powf(0.85),
            Self::Hamming => 0.54 - 0.46 * a.cos(),
            Self::Hanning => 0.5 - 0.5 * a.cos(),
            Self::Sine => (0.5 * a).sin(),
            Self::Blackman => 0.42 - 0.5 * a.cos() + 0.08 * (2.0 * a).cos(),
            Self::Rectangular => 1.0,
        };
        (0..length).map(|i| weight(TAU * i as f64 / (length - 1) as f64) as f32).collect()
    }
}

/// The options of Kaldi's `compute-mfcc-feats`. [`Mfcc::new`](crate::Mfcc::new) checks them.
///
/// The defaults, in brackets, are Kaldi's but for `dither`, `use_energy` and `snip_edges`; see [`Self::kaldi`]. Set
/// the fields that you need and end with `..Default::default()`, since later versions may add more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MfccOptions {
    /// In Hz; audio at another rate is resampled (16000).
    pub sample_rate: u32,
    /// The window's length in milliseconds (25).
    pub frame_length_ms: f32,
    /// The time from frame to frame in milliseconds (10).
    pub frame_shift_ms: f32,
    /// Whether only whole windows count. If not, frame t is centred on (t + ½)·shift and the edges are mirrored (false).
    pub snip_edges: bool,
    /// The standard deviation of added noise, which is the same in every run (0).
    pub dither: f32,
    /// Whether each frame's mean is subtracted (true).
    pub remove_dc_offset: bool,
    /// The share of the previous sample that is subtracted (0.97).
    pub preemphasis: f32,
    /// The taper (Povey).
    pub window: Window,
    /// Triangular filters (23).
    pub num_mel_bins: usize,
    /// Where the first filter starts, in Hz (20).
    pub low_freq: f32,
    /// Where the last filter ends, in Hz; 0 or less counts from the Nyquist frequency (0).
    pub high_freq: f32,
    /// Coefficients kept, c0 included (13).
    pub num_ceps: usize,
    /// Q in the lifter 1 + ½Q·sin(πk/Q); 0 is none (22).
    pub cepstral_lifter: f32,
    /// Whether the log energy replaces c0 (false).
    pub use_energy: bool,
    /// Whether that energy is taken before pre-emphasis and tapering (true).
    pub raw_energy: bool,
    /// The least value of that energy, before the logarithm (0).
    pub energy_floor: f32,
}

impl Default for MfccOptions {
    fn default() -> Self {
        Self { dither: 0.0, use_energy: false, snip_edges: false, ..Self::kaldi() }
    }
}

impl MfccOptions {
    /// What `compute-mfcc-feats` does with no options.
    pub fn kaldi() -> Self {
        Self {
            sample_rate: 16_000,
            frame_length_ms: 25.0,
            frame_shift_ms: 10.0,
            snip_edges: true,
            dither: 1.0,
            remove_dc_offset: true,
            preemphasis: 0.97,
            window: Window::Povey,
            num_mel_bins: 23,
            low_freq: 20.0,
            high_freq: 0.0,
            num_ceps: 13,
            cepstral_lifter: 22.0,
            use_energy: true,
            raw_energy: true,
            energy_floor: 0.0,
        }
    }

    /// Kaldi's usual pitch features, on frames that match these.
    pub fn pitch_options(&self) -> PitchOptions {
        let Self { frame_length_ms, frame_shift_ms, snip_edges, .. } = *self;
        PitchOptions { frame_length_ms, frame_shift_ms, snip_edges, ..PitchOptions::default() }
    }

    fn whole_samples(&self, milliseconds: f32) -> usize {
        (f64::from(self.sample_rate) * 0.001 * f64::from(milliseconds)) as usize
    }

    /// Samples in a window.
    pub fn window_samples(&self) -> usize {
        self.whole_samples(self.frame_length_ms)
    }

    /// Samples from frame to frame.
    pub fn shift_samples(&self) -> usize {
        self.whole_samples(self.frame_shift_ms)
    }

    /// Seconds from frame to frame. This is whole samples, so at 22.05 kHz it is not quite `frame_shift_ms`.
    pub fn frame_shift(&self) -> f64 {
        self.shift_samples() as f64 / f64::from(self.sample_rate)
    }

    /// The middle of frame `t`'s window, in seconds from the start of its samples.
    pub fn frame_centre(&self, t: usize) -> f64 {
        (self.first_sample(t) as f64 + self.window_samples() as f64 / 2.0) / f64::from(self.sample_rate)
    }

    /// How many frames `samples` samples give.
    pub fn num_frames(&self, samples: usize) -> usize {
        let shift = self.shift_samples().max(1);
        if self.snip_edges { self.frames_within(samples) } else { (samples + shift / 2) / shift }
    }

    /// How many windows end within the first `samples` samples.
    pub(super) fn frames_within(&self, samples: usize) -> usize {
        let first_end = (self.first_sample(0) + self.window_samples() as isize) as usize;
        samples.checked_sub(first_end).map_or(0, |spare| spare / self.shift_samples().max(1) + 1)
    }

    pub(super) fn first_sample(&self, t: usize) -> isize {
        let length = self.window_samples() as isize;
        let shift = self.shift_samples() as isize;
        t as isize * shift + if self.snip_edges { 0 } else { shift / 2 - length / 2 }
    }

    pub(super) fn top_freq(&self) -> f64 {
        f64::from(self.high_freq) + if self.high_freq > 0.0 { 0.0 } else { f64::from(self.sample_rate) / 2.0 }
    }

    pub(super) fn check(&self) -> Result<(), OptionsError> {
        let rate = f64::from(self.sample_rate);
        check_range("sample-frequency", rate, f64::from(*RATES.start()), f64::from(*RATES.end()))?;
        check_range("frame-length", self.frame_length_ms.into(), (8000.0 / rate).ceil(), 1000.0)?;
        check_range("frame-shift", self.frame_shift_ms.into(), (1001.0 / rate).max(0.5), 1000.0)?;
        check_range("dither", self.dither.into(), 0.0, 32768.0)?;
        check_range("preemphasis-coefficient", self.preemphasis.into(), 0.0, 1.0)?;
        check_range("num-mel-bins", self.num_mel_bins as f64, 3.0, 512.0)?;
        check_range("num-ceps", self.num_ceps as f64, 1.0, self.num_mel_bins as f64)?;
        check_range("high-freq", self.high_freq.into(), -rate / 2.0, rate / 2.0)?;
        check_range("low-freq", self.low_freq.into(), 0.0, self.top_freq() - 1.0)?;
        check_range("cepstral-lifter", self.cepstral_lifter.into(), 0.0, 1000.0)?;
        check_range("energy-floor", self.energy_floor.into(), 0.0, 1e12)
    }
}
