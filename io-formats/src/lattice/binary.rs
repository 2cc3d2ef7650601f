//! The binary form: OpenFst's vector layout, with a weight of two costs and, if it is compact, a counted list of ids.

use super::{Arc, Lattice, State, Weight};
use crate::error::ensure;
use crate::fst::Layout;
use crate::fst::header::{ArcType, Header, has_more_states};
use crate::kaldi::{Decoder, Encoder};
use crate::{Result, openfst};

fn field(input: &mut Decoder) -> Result<u32> {
    input.array().map(u32::from_le_bytes)
}

fn weight(input: &mut Decoder, compact: bool) -> Result<Weight> {
    let graph_cost = f32::from_bits(field(input)?);
    let acoustic_cost = f32::from_bits(field(input)?);
    let count = if compact { field(input)? } else { 0 };
    let transition_ids = openfst::records(input.take(4 * u64::from(count))?).map(|[id]| id).collect();
    Ok(Weight { graph_cost, acoustic_cost, transition_ids })
}

fn arc(input: &mut Decoder, compact: bool) -> Result<Arc> {
    let label = field(input)?;
    let word = field(input)?;
    ensure!(!compact || label == word, "an arc of a compact lattice has two labels, {label} and {word}");
    let weight = weight(input, compact)?;
    let weight = if compact { weight } else { weight.with_input_label(label) };
    Ok(Arc { word, weight, next: field(input)? })
}

pub fn decode(input: &mut Decoder) -> Result<Lattice> {
    let Header { layout, arc_type, properties, start, states: count, input_symbols, output_symbols, .. } =
        Header::decode(input)?;
    ensure!(arc_type != ArcType::Standard, "expected a lattice, found an FST with standard arcs");
    ensure!(layout == Layout::Vector, "a lattice must be a vector FST");
    let compact = arc_type == ArcType::CompactLattice;
    let mut states = Vec::new();
    while has_more_states(input, count, states.len()) {
        let final_weight = weight(input, compact)?.into_final();
        let arcs = openfst::size(input)?;
        states.push(State { arcs: input.list(arcs, |input| arc(input, compact))?, final_weight });
    }
    Ok(Lattice { compact, start, states, properties, input_symbols, output_symbols })
}

fn put_weight(out: &mut Encoder, weight: &Weight, compact: bool) {
    openfst::put_record(out, [weight.graph_cost.to_bits(), weight.acoustic_cost.to_bits()]);
    if compact {
        openfst::put_record(out, [weight.transition_ids.len() as u32]);
        out.bytes.extend(weight.transition_ids.iter().flat_map(|id| id.to_le_bytes()));
    }
}

pub fn encode(lattice: &Lattice, out: &mut Encoder) {
    let compact = lattice.compact;
    let header = Header {
        layout: Layout::Vector,
        arc_type: if compact { ArcType::CompactLattice } else { ArcType::Lattice },
        aligned: false,
        properties: lattice.properties,
        start: lattice.start,
        states: Some(lattice.states.len() as u32),
        arcs: Some(0),
        input_symbols: lattice.input_symbols.clone(),
        output_symbols: lattice.output_symbols.clone(),
    };
    header.encode(out);
    for state in &lattice.states {
        put_weight(out, state.final_weight.as_ref().unwrap_or(&Weight::NOT_FINAL), compact);
        out.raw(&(state.arcs.len() as u64).to_le_bytes());
        for arc in &state.arcs {
            openfst::put_record(out, [if compact { arc.word } else { arc.weight.input_label() }, arc.word]);
            put_weight(out, &arc.weight, compact);
            openfst::put_record(out, [arc.next]);
        }
    }
}
