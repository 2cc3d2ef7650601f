//! Speech: models, aligning, recognising, training and features.
//!
//! Results and reports cross as the JSON that the command writes, whose numbers are rounded for people.

pub mod align;
pub mod features;
mod input;
pub mod lm;
pub mod model;
pub mod recognise;
pub mod result;
pub mod train;
