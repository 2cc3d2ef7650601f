//! The work of each [`Step`](crate::schedule::Step).

pub(crate) mod align;
pub(crate) mod augment;
pub(crate) mod bootstrap;
pub(crate) mod classes;
pub(crate) mod covariance;
pub(crate) mod cut;
pub(crate) mod flat_start;
pub(crate) mod fmllr;
pub(crate) mod given;
pub(crate) mod lda;
pub(crate) mod lexicon;
pub(crate) mod map;
pub(crate) mod mllt;
pub(crate) mod transcripts;
pub(crate) mod tree;
