//! Dense models, through the public API.

mod hard;
mod inference;
mod models;
mod oracle;
mod training;
