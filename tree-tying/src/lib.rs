//! Decision-tree state tying by Gaussian likelihood.
