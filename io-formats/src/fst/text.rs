//! The text form of `fstprint`, with numbers for labels: `from to input output [cost]` and `state [cost]`.
//!
//! The first line names the start state. In an archive, the lines come after a line break and before an empty line.

use super::{Arc, Fst, final_cost};
use crate::error::ensure;
use crate::kaldi::{Decoder, Encoder};
use crate::{Error, ErrorKind, Result, limits, text};

/// No line has more after its state.
const MOST_FIELDS: usize = 4;

/// What the lines of a text say of its states.
pub(crate) struct Size {
    pub start: Option<u32>,
    pub states: usize,
}

/// Gives `read` the state and the other fields of each line. It returns the state that the line leads to.
pub(crate) fn decode_lines(input: &mut Decoder, mut read: impl FnMut(u32, &[&str]) -> Result<u32>) -> Result<Size> {
    let mut start = None;
    let mut highest = 0;
    let mut lines = 0;
    let mut fields = Vec::new();
    let in_archive = input.in_archive;
    ensure!(!in_archive || input.line_ends(), "expected an FST or a lattice, which starts on the line after its key");
    loop {
        if !in_archive && input.next_visible().is_none() {
            break;
        }
        input.need(1)?;
        if input.line_ends() {
            break;
        }
        let from = input.index()?;
        let after_state = input.position;
        // A compact lattice's weight may be far longer than any token.
        let rest = input.line(usize::MAX)?;
        input.mark = after_state;
        fields.clear();
        fields
            .extend(str::from_utf8(rest).map_err(|_| text::not_text())?.split_ascii_whitespace().take(MOST_FIELDS + 1));
        highest = highest.max(from).max(read(from, &fields)?);
        start.get_or_insert(from);
        lines += 1;
    }
    if highest as usize > 2 * lines + limits::UNLISTED_STATES {
        let message = format!("state {highest} is far past the size of this FST; renumber it with fstcompile");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok(Size { start, states: start.map_or(0, |_| highest as usize + 1) })
}

pub fn decode(input: &mut Decoder) -> Result<Fst> {
    let mut arcs = Vec::new();
    let mut finals = Vec::new();
    let id = |field: &str| text::field::<u32>(field, "an id");
    let cost = |field: &[&str]| field.first().map_or(Ok(0.0), |cost| text::field::<f32>(cost, "a cost"));
    let size = decode_lines(input, |from, fields| match fields {
        [] | [_] => {
            finals.push((from, cost(fields)?));
            Ok(from)
        }
        [next, input, output, rest @ ..] if rest.len() <= 1 => {
            let arc = Arc { next: id(next)?, input: id(input)?, output: id(output)?, cost: cost(rest)? };
            arcs.push((from, arc));
            Ok(arc.next)
        }
        _ => Err(Error::malformed("expected \"from to input output [cost]\" or \"state [cost]\"")),
    })?;
    let Some(start) = size.start else { return Ok(Fst::default()) };
    let mut final_costs = vec![None; size.states];
    for (state, cost) in finals {
        final_costs[state as usize] = final_cost(cost);
    }
    Fst::from_arcs(start, final_costs, arcs)
}

/// Has `write` give the lines of each of so many `states`, those of the `start` first.
pub(crate) fn encode_lines(out: &mut Encoder, start: Option<u32>, states: usize, write: impl Fn(&mut Encoder, u32)) {
    let frame = if out.in_archive { "\n" } else { "" };
    out.layout(frame);
    if let Some(start) = start {
        for state in std::iter::once(start).chain((0..states as u32).filter(|&state| state != start)) {
            write(out, state);
        }
    }
    out.layout(frame);
}

/// A line of `fields` and then, if there are any `costs`, a weight of those and its `tail`.
pub(crate) fn put_line(out: &mut Encoder, fields: &[u32], costs: &[f32], tail: &[u8]) {
    for &field in fields {
        out.index(field).bytes.pop();
        out.raw(b"\t");
    }
    for &cost in costs {
        if cost == f32::INFINITY { out.token("Infinity") } else { out.real(cost) }.bytes.pop();
        out.raw(b",");
    }
    out.bytes.pop();
    out.raw(tail).newline();
}

pub fn encode(fst: &Fst, out: &mut Encoder) {
    let line = |out: &mut Encoder, fields: &[u32], cost: f32| {
        put_line(out, fields, Some(cost).filter(|&cost| cost != 0.0).as_slice(), &[]);
    };
    encode_lines(out, fst.start, fst.num_states(), |out, state| {
        let arcs = fst.arcs_of(state as usize);
        let cost = fst.final_costs[state as usize];
        for arc in arcs {
            line(out, &[state, arc.next, arc.input, arc.output], arc.cost);
        }
        if cost.is_some() || arcs.is_empty() {
            line(out, &[state], cost.unwrap_or(f32::INFINITY));
        }
    });
}
