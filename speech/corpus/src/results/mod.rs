//! The results of a whole corpus, and their files.
//!
//! All are written through the [guard](crate::guard). A run also answers for the results that it does not write: each
//! file is stamped with a digest of the alignments in it, and an earlier file whose stamp is no longer right is removed.

mod aligned;
mod decoded;
mod elan;
mod format;
mod html;
mod output;
mod recordings;
mod single;
mod subtitles;
mod tables;
mod textgrid;
mod writer;

pub use aligned::{Aligned, AlignedEntry, AlignmentReport};
pub use decoded::{Decoded, DecodedEntry, DecodingReport, Lattices, check_decoding_output};
pub use format::Format;
pub use output::Output;
pub(crate) use output::{PHONES_CTM, WORDS_CTM};
pub(crate) use recordings::without_mark;
pub use single::Single;

use crate::{Corpus, Skipped, Utterance};
use senone_inference::{AlignedUtterance, FlagKind};
use serde::Serialize;

/// An utterance that has a result.
#[derive(Clone, Copy)]
struct Done<'a> {
    utterance: &'a Utterance,
    aligned: &'a AlignedUtterance,
}

impl<'a> Done<'a> {
    fn among(utterances: &'a [Utterance], results: &'a [Result<AlignedUtterance, Skipped>]) -> Vec<Self> {
        let pairs = utterances.iter().zip(results);
        pairs.filter_map(|(utterance, result)| Some(Self { utterance, aligned: result.as_ref().ok()? })).collect()
    }

    fn file(&self, corpus: &Corpus) -> String {
        corpus.recordings[self.utterance.recording].source.describe()
    }

    /// Its length, to a millisecond.
    fn seconds(&self) -> f64 {
        ((self.aligned.end - self.aligned.start) * 1e3).round() / 1e3
    }
}

/// The name of a kind of flag, as JSON has it.
fn flag_name(kind: FlagKind) -> String {
    serde_json::to_value(kind).ok().and_then(|name| name.as_str().map(String::from)).unwrap_or_default()
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(value).expect("results are plain data");
    bytes.push(b'\n');
    bytes
}

/// A digest of what a file is made from.
fn stamp_of(value: &impl Serialize) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&postcard::to_stdvec(value).expect("results are plain data"))
}
