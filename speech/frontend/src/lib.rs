//! Audio to features: decoding, resampling, MFCC, pitch, CMVN, deltas and splicing.
//!
//! Samples are `f32` at 16-bit integer scale (±32768), whatever the file held. Features are the rows of a
//! [`primitives::Matrix`], and agree with Kaldi's for the same options.
//!
//! ```
//! use frontend::{Cmvn, Expansion, Mfcc, MfccOptions};
//! use primitives::Moments;
//!
//! let mfcc = Mfcc::new(&MfccOptions::default())?;
//! // For a file: mfcc.of_audio(&AudioSource::path("speech.flac"), &[Span::WHOLE])
//! let second: Vec<f32> = (0..16_000).map(|i| 1000.0 * (i as f32 * 0.2).sin()).collect();
//! let mut statics = mfcc.compute(&second);
//!
//! let mut moments = Moments::diagonal(statics.cols());
//! statics.iter_rows().for_each(|frame| moments.add(frame, 1.0));
//! Cmvn::from_moments(&moments, false).apply(statics.as_mut_slice());
//!
//! let features = Expansion::Deltas { order: 2, window: 2 }.apply(statics.view());
//! assert_eq!((features.rows(), features.cols()), (100, 39));
//! # Ok::<(), frontend::OptionsError>(())
//! ```

mod audio;
pub mod augment;
mod cmvn;
mod error;
mod expansion;
mod kaldi_options;
mod mfcc;
mod noise;
mod pitch;
mod power;

pub use audio::{AudioInfo, AudioSource, Span, probe, read_samples, resample, stream_spans};
pub use cmvn::Cmvn;
pub use error::{AudioError, OptionsError};
pub use expansion::Expansion;
pub use kaldi_options::KaldiOption;
pub use mfcc::{AudioFeatures, Mfcc, MfccConf, MfccOptions, Window};
pub use pitch::{Pitch, PitchFrame, PitchOptions};
pub use primitives::blocks::Lane;
pub use primitives::simd::Level;
pub use primitives::{Matrix, MatrixView, Moments};

/// The sample rates that can be read or asked for, in Hz.
pub const RATES: std::ops::RangeInclusive<u32> = 1_000..=768_000;
