//! The binary layouts.

use super::{Arc, Fst, Layout, final_cost};
use crate::error::{ensure, excerpt};
use crate::kaldi::{Codec, Decoder, Encoder};
use crate::openfst;
use crate::symbols::SymbolTable;
use crate::{Error, ErrorKind, Result};

pub(crate) const MAGIC: [u8; 4] = 2_125_659_606_u32.to_le_bytes();
const HAS_INPUT_SYMBOLS: u32 = 1;
const HAS_OUTPUT_SYMBOLS: u32 = 2;
const ALIGNED: u32 = 4;
const ALIGNMENT: usize = 16;
/// Two labels, a cost and the next state.
const ARC_BYTES: u64 = 16;
/// A final cost and a 64-bit count of arcs.
const VECTOR_STATE_BYTES: u64 = 12;
/// A final cost, the first arc, and three counts: of all arcs, and of those with an epsilon on each side.
const CONST_STATE_BYTES: u64 = 20;
/// The properties that follow from the layout alone.
const EXPANDED: u64 = 1;
const MUTABLE: u64 = 2;

pub fn decode(input: &mut Decoder) -> Result<Fst> {
    let origin = input.position;
    ensure!(input.array()? == MAGIC, "expected an FST");
    let unsupported = |message| Err(Error::new(ErrorKind::Unsupported, message));
    let layout = match (openfst::string(input)?.as_str(), openfst::string(input)?.as_str()) {
        ("vector", "standard") => Layout::Vector,
        ("const", "standard") => Layout::Const,
        (other, "standard") => {
            return unsupported(format!("this FST is of type {}; use fstconvert --fst_type=const", excerpt(other)));
        }
        (_, arcs) if arcs.contains("lattice") => return unsupported("this is a lattice, which cannot be read".into()),
        (_, arcs) => {
            return unsupported(format!("this FST has {} arcs; only standard ones can be read", excerpt(arcs)));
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
    let mut fst = Fst { start, layout, aligned, properties, input_symbols, output_symbols, ..Fst::default() };

    if layout == Layout::Vector {
        input.need(VECTOR_STATE_BYTES * u64::from(states.unwrap_or(0)))?;
        while states.map_or_else(|| input.peek().is_some(), |states| fst.num_states() < states as usize) {
            let cost = f32::from_le_bytes(input.array()?);
            let count = openfst::size(input)?;
            fst.push_state(final_cost(cost), arcs_in(input.take(ARC_BYTES * u64::from(count))?));
        }
        return Ok(fst);
    }
    let mut section = |count: Option<u32>, width: u64| {
        let count = count.ok_or_else(|| Error::malformed("a const FST must give its size"))?;
        input.take(padding(aligned, input.position - origin) as u64)?;
        input.take(width * u64::from(count))
    };
    let states = section(states, CONST_STATE_BYTES)?;
    let arcs = section(arcs, ARC_BYTES)?;
    let mut end = 0;
    for [cost, first, count, _, _] in openfst::records(states) {
        ensure!(first as usize == end, "the arcs of state {} do not follow those before", fst.num_states());
        end += count as usize;
        fst.final_costs.push(final_cost(f32::from_bits(cost)));
        fst.first_arc.push(end);
    }
    fst.arcs.extend(arcs_in(arcs));
    Ok(fst)
}

fn arcs_in(bytes: &[u8]) -> impl Iterator<Item = Arc> {
    openfst::records(bytes).map(|[input, output, cost, next]| Arc { input, output, cost: f32::from_bits(cost), next })
}

fn padding(aligned: bool, length: usize) -> usize {
    if aligned { length.next_multiple_of(ALIGNMENT) - length } else { 0 }
}

pub fn encode(fst: &Fst, out: &mut Encoder) {
    let origin = out.bytes.len();
    let vector = fst.layout == Layout::Vector || out.in_archive;
    openfst::put_string(out.raw(&MAGIC), if vector { "vector" } else { "const" });
    openfst::put_string(out, "standard");
    let flags = (HAS_INPUT_SYMBOLS * u32::from(fst.input_symbols.is_some()))
        | (HAS_OUTPUT_SYMBOLS * u32::from(fst.output_symbols.is_some()))
        | (ALIGNED * u32::from(fst.aligned));
    openfst::put_record(out, [if fst.aligned && !vector { 1 } else { 2 }, flags]);
    out.raw(&(fst.properties | EXPANDED | if vector { MUTABLE } else { 0 }).to_le_bytes());
    for size in
        [fst.start.map_or(-1, i64::from), fst.num_states() as i64, if vector { 0 } else { fst.arcs.len() as i64 }]
    {
        out.raw(&size.to_le_bytes());
    }
    for symbols in fst.input_symbols.iter().chain(&fst.output_symbols) {
        symbols.encode(out);
    }

    let put_arcs = |out: &mut Encoder, arcs: &[Arc]| {
        for arc in arcs {
            openfst::put_record(out, [arc.input, arc.output, arc.cost.to_bits(), arc.next]);
        }
    };
    let pad = |out: &mut Encoder| {
        let count = padding(fst.aligned && !vector, out.bytes.len() - origin);
        out.raw(&[0; ALIGNMENT][..count]);
    };
    pad(out);
    for (state, cost) in fst.final_costs.iter().enumerate() {
        let cost = cost.unwrap_or(f32::INFINITY).to_bits();
        let arcs = fst.arcs_of(state);
        if vector {
            put_arcs(out.raw(&cost.to_le_bytes()).raw(&(arcs.len() as u64).to_le_bytes()), arcs);
        } else {
            let epsilons = |label: fn(&Arc) -> u32| arcs.iter().filter(|arc| label(arc) == 0).count() as u32;
            let first = fst.first_arc[state] as u32;
            let count = arcs.len() as u32;
            openfst::put_record(out, [cost, first, count, epsilons(|arc| arc.input), epsilons(|arc| arc.output)]);
        }
    }
    if !vector {
        pad(out);
        put_arcs(out, &fst.arcs);
    }
}
