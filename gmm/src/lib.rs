//! Gaussian mixtures: SIMD scoring, mergeable statistics, EM and splitting.
