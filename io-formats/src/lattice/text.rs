//! The text form, which is laid out as an FST's.
//!
//! | | An arc | A final state |
//! | --- | --- | --- |
//! | compact | `from to word [graph,acoustic,id_id_id]` | `state [graph,acoustic,id_id_id]` |
//! | not | `from to id word [graph,acoustic]` | `state [graph,acoustic]` |

use super::{Arc, Lattice, State, Weight};
use crate::error::{ensure, excerpt};
use crate::fst::text::{decode_lines, encode_lines, put_line};
use crate::kaldi::{Decoder, Encoder};
use crate::{Error, Result, text};

/// A weight, and whether it is a compact lattice's.
fn weight(field: &str) -> Result<(Weight, bool)> {
    let mut parts = field.splitn(3, ',');
    let (Some(graph), Some(acoustic), ids) = (parts.next(), parts.next(), parts.next()) else {
        return Err(Error::malformed(format!("expected two costs with a comma between, found {}", excerpt(field))));
    };
    let each = ids.into_iter().flat_map(|ids| ids.split_terminator('_'));
    let weight = Weight {
        graph_cost: text::field(graph, "a cost")?,
        acoustic_cost: text::field(acoustic, "a cost")?,
        transition_ids: each.map(|id| text::field(id, "a transition-id")).collect::<Result<_>>()?,
    };
    Ok((weight, ids.is_some()))
}

/// What follows the state on an arc's line, and whether it is a compact lattice's.
fn arc(fields: &[&str]) -> Result<(Arc, bool)> {
    let (labels, weight) = match fields.split_last() {
        Some((last, labels)) if last.contains(',') => (labels, Some(weight(last)?)),
        _ => (fields, None),
    };
    let labels: Vec<u32> = labels.iter().map(|label| text::field(label, "an id")).collect::<Result<_>>()?;
    let (weight, compact) = weight.unwrap_or((Weight::default(), labels.len() == 2));
    match (&labels[..], compact) {
        (&[next, word], true) => Ok((Arc { word, weight, next }, true)),
        (&[next, label, word], false) => Ok((Arc { word, weight: weight.with_input_label(label), next }, false)),
        _ => Err(Error::malformed(
            "expected \"from to word [graph,acoustic,ids]\" or \"from to id word [graph,acoustic]\"",
        )),
    }
}

pub fn decode(input: &mut Decoder) -> Result<Lattice> {
    let mut arcs = Vec::new();
    let mut finals = Vec::new();
    let mut compact = None;
    let mut note_type = |is_compact: bool| {
        ensure!(
            *compact.get_or_insert(is_compact) == is_compact,
            "this line is of another type of lattice than the last"
        );
        Ok(())
    };
    let size = decode_lines(input, |from, fields| match fields {
        [] => {
            finals.push((from, Weight::default()));
            Ok(from)
        }
        [field] => {
            let (weight, is_compact) = weight(field)?;
            finals.push((from, weight));
            note_type(is_compact).map(|()| from)
        }
        _ => {
            let (arc, is_compact) = arc(fields)?;
            let next = arc.next;
            arcs.push((from, arc));
            note_type(is_compact).map(|()| next)
        }
    })?;
    let mut states = vec![State::default(); size.states];
    for (from, arc) in arcs {
        states[from as usize].arcs.push(arc);
    }
    for (state, weight) in finals {
        states[state as usize].final_weight = weight.into_final();
    }
    Ok(Lattice { compact: compact.unwrap_or(true), start: size.start, states, ..Lattice::default() })
}

fn line(out: &mut Encoder, fields: &[u32], weight: &Weight, compact: bool) {
    let ids = if compact { &weight.transition_ids[..] } else { &[] };
    if weight.graph_cost == 0.0 && weight.acoustic_cost == 0.0 && ids.is_empty() {
        return put_line(out, fields, &[], &[]);
    }
    let ids: Vec<_> = ids.iter().map(u32::to_string).collect();
    let tail = if compact { format!(",{}", ids.join("_")) } else { String::new() };
    put_line(out, fields, &[weight.graph_cost, weight.acoustic_cost], tail.as_bytes());
}

pub fn encode(lattice: &Lattice, out: &mut Encoder) {
    let compact = lattice.compact;
    encode_lines(out, lattice.start, lattice.states.len(), |out, from| {
        let State { arcs, final_weight } = &lattice.states[from as usize];
        for Arc { word, weight, next } in arcs {
            match compact {
                true => line(out, &[from, *next, *word], weight, compact),
                false => line(out, &[from, *next, weight.input_label(), *word], weight, compact),
            }
        }
        if final_weight.is_some() || arcs.is_empty() {
            line(out, &[from], final_weight.as_ref().unwrap_or(&Weight::NOT_FINAL), compact);
        }
    });
}
