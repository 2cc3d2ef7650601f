//! Semi-tied covariances, MLLT, LDA and fMLLR from Gaussian statistics.
