//! The text form of `fstprint`, with numbers for labels: `from to input output [cost]` and `state [cost]`.
//!
//! The first line names the start state. In an archive, the lines come after a line break and before an empty line.

use super::{Arc, Fst, final_cost};
use crate::error::ensure;
use crate::kaldi::{Decoder, Encoder};
use crate::{Error, ErrorKind, Result, limits};

pub fn decode(input: &mut Decoder) -> Result<Fst> {
    let mut arcs = Vec::new();
    let mut finals = Vec::new();
    let mut start = None;
    let mut highest = 0;
    let in_archive = input.in_archive;
    ensure!(!in_archive || input.line_ends(), "expected an FST, which starts on the line after its key");
    loop {
        if !in_archive && input.next_visible().is_none() {
            break;
        }
        input.need(1)?;
        if input.line_ends() {
            break;
        }
        let from = input.index()?;
        start.get_or_insert(from);
        highest = highest.max(from);
        let after_state = input.position;
        let mut fields = 1;
        while fields < 6 && !input.line_ends() {
            input.word("a number")?;
            fields += 1;
        }
        input.position = after_state;
        ensure!(matches!(fields, 1 | 2 | 4 | 5), "expected \"from to input output [cost]\" or \"state [cost]\"");
        if fields <= 2 {
            finals.push((from, if fields == 2 { input.real()? } else { 0.0 }));
        } else {
            let next = input.index()?;
            let label = input.index()?;
            let output = input.index()?;
            arcs.push((from, Arc { input: label, output, cost: if fields == 5 { input.real()? } else { 0.0 }, next }));
            highest = highest.max(next);
        }
        ensure!(input.line_ends(), "expected the end of the line");
    }
    let Some(start) = start else { return Ok(Fst::default()) };
    let lines = arcs.len() + finals.len();
    if highest as usize > 2 * lines + limits::UNLISTED_STATES {
        let message = format!("state {highest} is far past the size of this FST; renumber it with fstcompile");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    let mut final_costs = vec![None; highest as usize + 1];
    for (state, cost) in finals {
        final_costs[state as usize] = final_cost(cost);
    }
    Fst::from_arcs(start, final_costs, arcs)
}

pub fn encode(fst: &Fst, out: &mut Encoder) {
    let frame = if out.in_archive { "\n" } else { "" };
    out.layout(frame);
    if let Some(start) = fst.start {
        for state in std::iter::once(start).chain((0..fst.num_states() as u32).filter(|&state| state != start)) {
            let arcs = fst.arcs_of(state as usize);
            let cost = fst.final_costs[state as usize];
            for arc in arcs {
                line(&[state, arc.next, arc.input, arc.output], arc.cost, out);
            }
            if cost.is_some() || arcs.is_empty() {
                line(&[state], cost.unwrap_or(f32::INFINITY), out);
            }
        }
    }
    out.layout(frame);
}

fn line(fields: &[u32], cost: f32, out: &mut Encoder) {
    let start = out.bytes.len();
    for &field in fields {
        out.index(field);
    }
    if cost == f32::INFINITY {
        out.token("Infinity");
    } else if cost != 0.0 {
        out.real(cost);
    }
    out.bytes.pop();
    for byte in out.bytes[start..].iter_mut().filter(|byte| **byte == b' ') {
        *byte = b'\t';
    }
    out.newline();
}
