//! The front end through its public API.

mod features;
mod formats;
mod kaldi;
mod mfcc;
mod signals;
mod streaming;
