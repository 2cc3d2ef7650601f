//! Hidden Markov model inference and training over any source of log-likelihoods.
