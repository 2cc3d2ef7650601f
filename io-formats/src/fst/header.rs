//! What opens every binary FST, whatever its arcs.

use super::Layout;
use crate::error::{ensure, excerpt};
use crate::kaldi::{Codec, Decoder, Encoder};
use crate::symbols::SymbolTable;
use crate::{Error, ErrorKind, Result, openfst};

pub(crate) const MAGIC: [u8; 4] = 2_125_659_606_u32.to_le_bytes();
const HAS_INPUT_SYMBOLS: u32 = 1;
const HAS_OUTPUT_SYMBOLS: u32 = 2;
const ALIGNED: u32 = 4;
/// The properties that follow from the layout alone.
const EXPANDED: u64 = 1;
const MUTABLE: u64 = 2;

/// OpenFst's `arc_type`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ArcType {
    Standard,
    Lattice,
    CompactLattice,
}

impl ArcType {
    fn name(self) -> &'static str {
        match self {
            Self::Standard => "standard",
            Self::Lattice => "lattice4",
            Self::CompactLattice => "compactlattice44",
        }
    }
}

pub(crate) struct Header {
    pub layout: Layout,
    pub arc_type: ArcType,
    pub aligned: bool,
    pub properties: u64,
    pub start: Option<u32>,
    pub states: Option<u32>,
    pub arcs: Option<u32>,
    pub input_symbols: Option<SymbolTable>,
    pub output_symbols: Option<SymbolTable>,
}

impl Header {
    pub fn decode(input: &mut Decoder) -> Result<Self> {
        ensure!(input.array()? == MAGIC, "expected an FST");
        let unsupported = |message| Err(Error::new(ErrorKind::Unsupported, message));
        let (layout, arcs) = (openfst::string(input)?, openfst::string(input)?);
        let known = [ArcType::Standard, ArcType::Lattice, ArcType::CompactLattice];
        let Some(arc_type) = known.into_iter().find(|known| known.name() == arcs) else {
            let arcs = excerpt(&arcs);
            return unsupported(format!("this FST has {arcs} arcs; only standard ones and lattices' can be read"));
        };
        let layout = match layout.as_str() {
            "vector" => Layout::Vector,
            "const" => Layout::Const,
            other => {
                return unsupported(format!("this FST is of type {}; use fstconvert --fst_type=const", excerpt(other)));
            }
        };
        let version = u32::from_le_bytes(input.array()?);
        let flags = u32::from_le_bytes(input.array()?);
        if !matches!((layout, version), (_, 2) | (Layout::Const, 1)) {
            return unsupported(format!("this FST has the unknown version {version}"));
        }
        let properties = u64::from_le_bytes(input.array()?) & !(EXPANDED | MUTABLE);
        let start = openfst::optional_size(input)?;
        let states = openfst::optional_size(input)?;
        let arcs = openfst::optional_size(input)?;
        let mut symbols = |flag: u32| (flags & flag != 0).then(|| SymbolTable::decode_binary(input)).transpose();
        let input_symbols = symbols(HAS_INPUT_SYMBOLS)?;
        let output_symbols = symbols(HAS_OUTPUT_SYMBOLS)?;
        let aligned = flags & ALIGNED != 0 || version == 1;
        Ok(Self { layout, arc_type, aligned, properties, start, states, arcs, input_symbols, output_symbols })
    }

    pub fn encode(&self, out: &mut Encoder) {
        let vector = self.layout == Layout::Vector;
        openfst::put_string(out.raw(&MAGIC), if vector { "vector" } else { "const" });
        openfst::put_string(out, self.arc_type.name());
        let flags = (HAS_INPUT_SYMBOLS * u32::from(self.input_symbols.is_some()))
            | (HAS_OUTPUT_SYMBOLS * u32::from(self.output_symbols.is_some()))
            | (ALIGNED * u32::from(self.aligned));
        openfst::put_record(out, [if self.aligned && !vector { 1 } else { 2 }, flags]);
        out.raw(&(self.properties | EXPANDED | if vector { MUTABLE } else { 0 }).to_le_bytes());
        for size in [self.start, self.states, self.arcs] {
            out.raw(&size.map_or(-1, i64::from).to_le_bytes());
        }
        for symbols in self.input_symbols.iter().chain(&self.output_symbols) {
            symbols.encode(out);
        }
    }
}

/// Whether a vector layout of so many `states`, or of all that there are, has another after those that were `read`.
pub(crate) fn has_more_states(input: &mut Decoder, states: Option<u32>, read: usize) -> bool {
    states.map_or_else(|| input.peek().is_some(), |states| read < states as usize)
}
