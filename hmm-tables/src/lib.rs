//! Fits and applies a hidden Markov model, chosen by options, to a table of data.
