//! Dense models, through the public API.

mod hard;
mod inference;
mod inputs;
mod models;
mod oracle;
mod training;
