//! How features are made.

use super::matrix::Matrix;
use crate::error::FileError;
use crate::front_end::FrontEnd;
use frontend::MfccOptions;
use serde::{Deserialize, Serialize};

/// What gives the features their shape. The rest of a front end is stored as named options.
#[derive(Serialize, Deserialize)]
pub struct Features {
    pub mfcc: Option<Mfcc>,
    pub static_dim: usize,
    pub expansion: Expansion,
    pub projection: Option<Matrix>,
}

impl Features {
    pub fn new(front: &FrontEnd) -> Self {
        Self {
            mfcc: front.mfcc.as_ref().map(Mfcc::new),
            static_dim: front.static_dim,
            expansion: Expansion::new(front.expansion),
            projection: front.projection.as_ref().map(|matrix| Matrix::new(matrix.view())),
        }
    }

    pub fn build(self) -> Result<FrontEnd, FileError> {
        let plain = FrontEnd::plain(self.static_dim, self.mfcc.map(Mfcc::build));
        let projection = self.projection.map(Matrix::build).transpose()?;
        Ok(FrontEnd { expansion: self.expansion.build(), projection, ..plain })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Mfcc {
    sample_rate: u32,
    frame_length_ms: f32,
    frame_shift_ms: f32,
    snip_edges: bool,
    dither: f32,
    remove_dc_offset: bool,
    preemphasis: f32,
    window: Window,
    num_mel_bins: usize,
    low_freq: f32,
    high_freq: f32,
    num_ceps: usize,
    cepstral_lifter: f32,
    use_energy: bool,
    raw_energy: bool,
    energy_floor: f32,
}

impl Mfcc {
    fn new(options: &MfccOptions) -> Self {
        Self {
            sample_rate: options.sample_rate,
            frame_length_ms: options.frame_length_ms,
            frame_shift_ms: options.frame_shift_ms,
            snip_edges: options.snip_edges,
            dither: options.dither,
            remove_dc_offset: options.remove_dc_offset,
            preemphasis: options.preemphasis,
            window: Window::new(options.window),
            num_mel_bins: options.num_mel_bins,
            low_freq: options.low_freq,
            high_freq: options.high_freq,
            num_ceps: options.num_ceps,
            cepstral_lifter: options.cepstral_lifter,
            use_energy: options.use_energy,
            raw_energy: options.raw_energy,
            energy_floor: options.energy_floor,
        }
    }

    fn build(self) -> MfccOptions {
        MfccOptions {
            sample_rate: self.sample_rate,
            frame_length_ms: self.frame_length_ms,
            frame_shift_ms: self.frame_shift_ms,
            snip_edges: self.snip_edges,
            dither: self.dither,
            remove_dc_offset: self.remove_dc_offset,
            preemphasis: self.preemphasis,
            window: self.window.build(),
            num_mel_bins: self.num_mel_bins,
            low_freq: self.low_freq,
            high_freq: self.high_freq,
            num_ceps: self.num_ceps,
            cepstral_lifter: self.cepstral_lifter,
            use_energy: self.use_energy,
            raw_energy: self.raw_energy,
            energy_floor: self.energy_floor,
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Window {
    Povey,
    Hamming,
    Hanning,
    Sine,
    Blackman,
    Rectangular,
}

impl Window {
    fn new(window: frontend::Window) -> Self {
        match window {
            frontend::Window::Povey => Self::Povey,
            frontend::Window::Hamming => Self::Hamming,
            frontend::Window::Hanning => Self::Hanning,
            frontend::Window::Sine => Self::Sine,
            frontend::Window::Blackman => Self::Blackman,
            frontend::Window::Rectangular => Self::Rectangular,
        }
    }

    fn build(self) -> frontend::Window {
        match self {
            Self::Povey => frontend::Window::Povey,
            Self::Hamming => frontend::Window::Hamming,
            Self::Hanning => frontend::Window::Hanning,
            Self::Sine => frontend::Window::Sine,
            Self::Blackman => frontend::Window::Blackman,
            Self::Rectangular => frontend::Window::Rectangular,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Expansion {
    None,
    Deltas { order: usize, window: usize },
    Splice { left: usize, right: usize },
}

impl Expansion {
    fn new(expansion: frontend::Expansion) -> Self {
        match expansion {
            frontend::Expansion::None => Self::None,
            frontend::Expansion::Deltas { order, window } => Self::Deltas { order, window },
            frontend::Expansion::Splice { left, right } => Self::Splice { left, right },
        }
    }

    fn build(self) -> frontend::Expansion {
        match self {
            Self::None => frontend::Expansion::None,
            Self::Deltas { order, window } => frontend::Expansion::Deltas { order, window },
            Self::Splice { left, right } => frontend::Expansion::Splice { left, right },
        }
    }
}
