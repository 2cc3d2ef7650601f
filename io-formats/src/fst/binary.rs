//! The binary layouts.

use super::header::{ArcType, Header, has_more_states};
use super::{Arc, Fst, Layout, final_cost};
use crate::error::ensure;
use crate::kaldi::{Decoder, Encoder};
use crate::{Error, Result, openfst};

const ALIGNMENT: usize = 16;
/// Two labels, a cost and the next state.
const ARC_BYTES: u64 = 16;
/// A final cost and a 64-bit count of arcs.
const VECTOR_STATE_BYTES: u64 = 12;
/// A final cost, the first arc, and three counts: of all arcs, and of those with an epsilon on each side.
const CONST_STATE_BYTES: u64 = 20;

pub fn decode(input: &mut Decoder) -> Result<Fst> {
    let origin = input.position;
    let Header { layout, arc_type, aligned, properties, start, states, arcs, input_symbols, output_symbols } =
        Header::decode(input)?;
    ensure!(arc_type == ArcType::Standard, "expected an FST with standard arcs, found a lattice");
    let mut fst = Fst { start, layout, aligned, properties, input_symbols, output_symbols, ..Fst::default() };

    if layout == Layout::Vector {
        input.need(VECTOR_STATE_BYTES * u64::from(states.unwrap_or(0)))?;
        while has_more_states(input, states, fst.num_states()) {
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
    let header = Header {
        layout: if vector { Layout::Vector } else { Layout::Const },
        arc_type: ArcType::Standard,
        aligned: fst.aligned,
        properties: fst.properties,
        start: fst.start,
        states: Some(fst.num_states() as u32),
        arcs: Some(if vector { 0 } else { fst.arcs.len() as u32 }),
        input_symbols: fst.input_symbols.clone(),
        output_symbols: fst.output_symbols.clone(),
    };
    header.encode(out);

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
