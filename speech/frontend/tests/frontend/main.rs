//! The front end through its public API.

mod augment;
mod features;
mod formats;
mod kaldi;
mod mfcc;
mod pitch;
mod signals;
mod streaming;
