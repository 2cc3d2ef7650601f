//! The kinds of file, and a value of any of them.

use crate::error::excerpt;
use crate::fst::Fst;
use crate::kaldi::{self, Codec, Decoder, Encoder, Format};
use crate::lattice::Lattice;
use crate::script::Range;
use crate::symbols::SymbolTable;
use crate::table::TableWriter;
use crate::{Error, ErrorKind, Matrix, Result};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

macro_rules! kinds {
    (
        objects { $($object:ident $object_name:literal $type:ty, $object_doc:literal;)+ }
        documents { $($document:ident $document_name:literal $document_doc:literal;)+ }
    ) => {
        /// What a file, or each value of a table, holds.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Kind {
            $(#[doc = $object_doc] $object,)+
            $(#[doc = $document_doc] $document,)+
        }

        /// Any [`Object`](crate::kaldi::Object). Its serde form is tagged with the [name](Kind::name) of its kind.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Value {
            $(#[doc = $object_doc] #[serde(rename = $object_name)] $object($type),)+
        }

        impl Kind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$object,)+ $(Self::$document,)+];

            /// The name that `FromStr` takes.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$object => $object_name,)+
                    $(Self::$document => $document_name,)+
                }
            }

            /// What it is, in a few words.
            pub fn about(self) -> &'static str {
                match self {
                    $(Self::$object => $object_doc,)+
                    $(Self::$document => $document_doc,)+
                }
            }

            pub(crate) fn decode(self, input: &mut Decoder, range: Option<&Range>) -> Result<Value> {
                match self {
                    $(Self::$object => kaldi::decode(input, range).map(Value::$object),)+
                    _ => Err(self.not_for_tables()),
                }
            }

            /// Steps over a value whose header has been read.
            pub(crate) fn skip(self, input: &mut Decoder) -> Result<()> {
                match self {
                    $(Self::$object => <$type>::skip(input),)+
                    _ => Err(self.not_for_tables()),
                }
            }

            fn not_for_tables(self) -> Error {
                Error::new(ErrorKind::Unsupported, format!("a table cannot hold values of kind {self}"))
            }
        }

        impl Value {
            /// Which kind this is.
            pub fn kind(&self) -> Kind {
                match self {
                    $(Self::$object(_) => Kind::$object,)+
                }
            }

            pub(crate) fn encode(&self, out: &mut Encoder) -> Result<()> {
                match self {
                    $(Self::$object(value) => kaldi::encode(value, out),)+
                }
            }
        }
    };
}

kinds! {
    objects {
        Matrix "matrix" Matrix<f32>, "Features or a transform, in single precision";
        DoubleMatrix "double-matrix" Matrix<f64>, "CMVN statistics or another matrix in double precision";
        CompressedMatrix "compressed-matrix" kaldi::CompressedMatrix, "Features at one or two bytes a value";
        Vector "vector" Vec<f32>, "A vector in single precision";
        DoubleVector "double-vector" Vec<f64>, "A vector in double precision";
        Packed "packed-matrix" kaldi::Packed<f32>, "A symmetric matrix in single precision";
        DoublePacked "double-packed-matrix" kaldi::Packed<f64>, "A symmetric matrix in double precision";
        Integers "integers" Vec<i32>, "An alignment, or word or phone ids";
        Pairs "integer-pairs" Vec<(i32, i32)>, "Phones with their lengths";
        Posterior "posterior" kaldi::Posterior, "Ids with weights, for each frame";
        Integer "integer" i32, "One integer";
        Float "float" f32, "One number";
        Words "words" Vec<String>, "A transcript, or other words";
        Wave "wave" kaldi::Wave, "A WAV file";
        Topology "topology" kaldi::Topology, "The shapes of the phones' HMMs";
        TransitionModel "transition-model" kaldi::TransitionModel, "A topology with trained transitions";
        Model "model" kaldi::Model, "A Kaldi GMM-HMM, such as final.mdl";
        DiagGmm "diag-gmm" kaldi::DiagGmm, "A mixture with diagonal covariances";
        FullGmm "full-gmm" kaldi::FullGmm, "A mixture with full covariances";
        Tree "tree" kaldi::Tree, "A decision tree";
        TreeStats "tree-stats" kaldi::TreeStats, "Statistics to grow a tree from";
        Questions "questions" kaldi::Questions, "Compiled questions for a tree";
        GmmAccs "gmm-accs" kaldi::GmmAccs, "The statistics of a model";
        PdfAccs "diag-gmm-accs" kaldi::PdfAccs, "The statistics of one mixture";
        MlltAccs "mllt-accs" kaldi::MlltAccs, "MLLT statistics";
        LdaAccs "lda-accs" kaldi::LdaAccs, "LDA statistics";
        Fst "fst" Fst, "An OpenFst transducer, vector or const";
        Symbols "symbols" SymbolTable, "A symbol table, such as words.txt";
        Lattice "lattice" Lattice, "A Kaldi lattice, compact or not";
    }
    documents {
        Lexicon "lexicon" "A pronunciation lexicon";
        Arpa "arpa" "An ARPA language model";
        TextGrid "textgrid" "A Praat TextGrid";
        Ctm "ctm" "Time-marked words or phones";
    }
}

impl Value {
    /// The bytes of a file that holds only this.
    pub fn to_bytes(&self, format: Format) -> Result<Vec<u8>> {
        let mut out = Encoder::new(format);
        self.encode(&mut out).map(|()| out.bytes)
    }

    /// Adds it to a table.
    pub fn write_to(&self, table: &mut TableWriter, key: &str) -> Result<()> {
        table.write_with(key, &|out| self.encode(out))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names: Vec<&str> = Self::ALL.iter().map(|kind| kind.name()).collect();
            Error::malformed(format!("{} is not a kind; those are {}", excerpt(name), names.join(", ")))
        })
    }
}
