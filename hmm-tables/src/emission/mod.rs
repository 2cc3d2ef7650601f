//! Emission models of counts, sizes, angles, and rows that mix them with numbers and symbols.

mod columns;
mod distribution;
mod groups;
mod multinomial;
mod special;

pub use columns::ColumnEmission;
pub(crate) use columns::RatePrior;
pub use distribution::Distribution;
pub use multinomial::Multinomial;
