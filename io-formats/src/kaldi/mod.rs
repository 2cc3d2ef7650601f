//! Kaldi's objects, in binary and text, as plain structs with Kaldi's own numbering.
//!
//! Each is an [`Object`]. A binary object that is read and then written gives the same bytes. Text is written with
//! as many digits as it takes to get the same bits back.
//!
//! | In Kaldi | Here |
//! | --- | --- |
//! | features, transforms (`final.mat`, fMLLR) | [`Matrix<f32>`](crate::Matrix), [`CompressedMatrix`] |
//! | CMVN statistics | [`Matrix<f64>`](crate::Matrix) |
//! | vectors, `final.occs`; symmetric matrices | `Vec<f32>`, `Vec<f64>`; [`Packed`] |
//! | alignments, word ids; phones with lengths | `Vec<i32>`; `Vec<(i32, i32)>` |
//! | posteriors; words; audio; single numbers | [`Posterior`]; `Vec<String>`; [`Wave`]; `i32`, `f32` |
//! | `topo`, `final.mdl` | [`Topology`], [`Model`], [`TransitionModel`] |
//! | UBMs | [`DiagGmm`], [`FullGmm`] |
//! | `tree`, `treeacc`, `questions.qst` | [`Tree`], [`TreeStats`], [`Questions`] |
//! | accumulators | [`GmmAccs`], [`MlltAccs`], [`LdaAccs`] |
//! | `L.fst`, `HCLG.fst`; `words.txt` | [`Fst`](crate::fst::Fst); [`SymbolTable`](crate::symbols::SymbolTable) |
//! | `lat.1.gz` | [`Lattice`](crate::lattice::Lattice) |
//!
//! A matrix or vector of any stored type can be read as either float type.

mod accumulators;
mod compressed;
mod encoder;
mod gmm;
pub(crate) mod matrix;
mod quantise;
mod sequences;
mod topology;
mod transitions;
mod tree;
mod tree_stats;
mod vector;
mod wave;

pub(crate) use crate::decoder::Decoder;
pub use crate::real::Real;
pub use accumulators::{GmmAccs, LdaAccs, MlltAccs, PdfAccs};
pub use compressed::{CompressedMatrix, Compression};
pub(crate) use encoder::Encoder;
pub use gmm::{DiagGmm, FullGmm, Model};
pub use quantise::Packing;
pub(crate) use sealed::Codec;
pub use sequences::Posterior;
pub(crate) use sequences::check_word;
pub use topology::{HmmState, Topology, TopologyEntry};
pub use transitions::{Transition, TransitionModel, TransitionState};
pub use tree::{Node, PDF_CLASS_KEY, Tree};
pub use tree_stats::{GaussianStats, KeyQuestions, Questions, TreeStats, TreeStatsItem};
pub use vector::Packed;
pub use wave::Wave;
pub(crate) use wave::WaveExtent;

use crate::feed::Feed;
use crate::range::Range;
use crate::{Error, Input, Result, write_atomic};
use std::path::Path;

/// The two forms of an object. Readers tell them apart by themselves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// Little-endian, after the bytes `\0B`.
    #[default]
    Binary,
    /// For people.
    Text,
}

mod sealed {
    use super::*;

    /// The layout of one kind of object, without the header that opens a file or a table value.
    pub trait Codec: Sized {
        /// Whether the binary form opens with `\0B`.
        const HEADER: bool = true;

        fn decode(input: &mut Decoder) -> Result<Self>;

        /// May assume that [`Codec::check`] has passed.
        fn encode(&self, out: &mut Encoder);

        fn check(&self) -> Result<()> {
            Ok(())
        }

        fn decode_range(_: &mut Decoder, _: &Range) -> Result<Self> {
            Err(Error::malformed("only a matrix or a vector can have a range"))
        }

        fn skip(input: &mut Decoder) -> Result<()> {
            Self::decode(input).map(drop)
        }
    }
}

/// Something that can be a file of its own or a value in a [table](crate::table).
///
/// Reading, writing and deserialising all [`validate`](Object::validate). As in Kaldi, reading ignores what follows
/// the object, so a [`TransitionModel`] can be read from a `.mdl` file.
pub trait Object: Codec {
    /// Reads a file, binary or text, plain or gzipped.
    fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_from(&path.as_ref().into())
    }

    /// Reads from standard input, a command or an offset in a file.
    fn read_from(input: &Input) -> Result<Self> {
        load_with(input, |input| decode(input, None))
    }

    /// Parses binary or text.
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut input = Decoder::new(bytes);
        decode(&mut input, None).map_err(|error| error.at_byte(input.mark as u64))
    }

    /// Writes a file as [`write_atomic`] does.
    fn write(&self, path: impl AsRef<Path>, format: Format) -> Result<()> {
        let bytes = self.to_bytes(format).map_err(|error| error.in_file(path.as_ref().display()))?;
        write_atomic(path, |out| out.write_all(&bytes))
    }

    /// The bytes of a file that holds only this.
    fn to_bytes(&self, format: Format) -> Result<Vec<u8>> {
        let mut out = Encoder::new(format);
        encode(self, &mut out).map(|()| out.bytes)
    }

    /// Checks that the fields fit each other: shapes, ids and signs.
    fn validate(&self) -> Result<()> {
        self.check()
    }
}

impl<T: Codec> Object for T {}

pub(crate) fn decode<T: Codec>(input: &mut Decoder, range: Option<&Range>) -> Result<T> {
    input.header()?;
    let value = match range {
        Some(range) => T::decode_range(input, range)?,
        None => T::decode(input)?,
    };
    value.check().map(|()| value)
}

pub(crate) fn encode<T: Codec>(value: &T, out: &mut Encoder) -> Result<()> {
    value.check()?;
    value.encode(if T::HEADER { out.header() } else { out });
    Ok(())
}

pub(crate) fn load_with<T>(input: &Input, decode: impl FnMut(&mut Decoder) -> Result<T>) -> Result<T> {
    let mut feed = Feed::open(input)?;
    feed.peek(decode).and_then(|value| feed.finish().map(|()| value)).map_err(|error| error.in_file(input))
}

/// Implements serde's traits, with a check on loading, for types that derive them with `remote = "Self"`.
macro_rules! checked_serde {
    ($($name:ty),+) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                <$name>::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                let value = <$name>::deserialize(deserializer)?;
                value.check().map(|()| value).map_err(serde::de::Error::custom)
            }
        }
    )+};
}
pub(crate) use checked_serde;

/// Fails if an id does not fit the signed 32 bits that the files give it.
pub(crate) fn check_ids(ids: impl IntoIterator<Item = u32>) -> Result<()> {
    let highest = ids.into_iter().max().unwrap_or(0);
    crate::error::ensure!(i32::try_from(highest).is_ok(), "the id {highest} needs more than 31 bits");
    Ok(())
}
