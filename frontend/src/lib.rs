//! Audio to features: decoding, resampling, MFCC, CMVN, deltas and splicing.
