//! The public API against slow oracles that work on frames, not on moments.

mod growing;
mod oracle;
mod surface;
