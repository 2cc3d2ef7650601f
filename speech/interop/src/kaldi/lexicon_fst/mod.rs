//! A lexicon as Kaldi's transducer from phones to words, and back.

mod compile;
mod read;
#[cfg(test)]
mod tests;

pub(super) use compile::Compiler;
pub(super) use read::read;

/// The label of an arc that has none.
const EPSILON: u32 = 0;

/// Symbols of `words.txt` that are not words. The first is id 0, and the rest follow the words.
const RESERVED: [&str; 4] = ["<eps>", "#0", "<s>", "</s>"];
