//! The rows and columns that may follow a name in a script.

use crate::error::ensure;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

/// As in Kaldi, the last row may be this much too high, since frame counts that are worked out from times often are.
const SPARE_ROWS: usize = 3;

/// A part of a matrix, written `[r0:r1]`, `[r0:r1,c0:c1]` or `[:,c0:c1]`. Both ends count, from 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Range {
    /// The rows, or `None` for all.
    pub rows: Option<RangeInclusive<u32>>,
    /// The columns, or `None` for all.
    pub cols: Option<RangeInclusive<u32>>,
}

impl Range {
    /// Splits a range off the end of a name. Brackets that hold no colon belong to the name.
    pub fn split(name: &str) -> Result<(&str, Option<Self>)> {
        let split = name.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
        let Some((name, inside)) = split.filter(|(_, inside)| inside.contains(':')) else { return Ok((name, None)) };
        let span = |part: &str| {
            let (first, last) = part.split_once(':').unwrap_or((part, "?"));
            match (first.trim().parse(), last.trim().parse()) {
                _ if part.trim() == ":" => Ok(None),
                (Ok(first), Ok(last)) if first <= last => Ok(Some(first..=last)),
                _ => Err(Error::malformed(format!("expected a range like [0:9] or [0:9,0:12], found [{inside}]"))),
            }
        };
        let (rows, cols) = inside.split_once(',').unwrap_or((inside, ":"));
        Ok((name, Some(Self { rows: span(rows)?, cols: span(cols)? })))
    }

    /// The rows and columns that this names in a matrix of the given shape.
    pub(crate) fn resolve(&self, rows: usize, cols: usize) -> Result<[std::ops::Range<usize>; 2]> {
        let resolve = |span: &Option<RangeInclusive<u32>>, size: usize, slack: usize, what: &str| {
            let Some(span) = span else { return Ok(0..size) };
            let first = *span.start() as usize;
            let last = *span.end() as usize;
            let fits = first <= last && first < size && last < size + slack;
            ensure!(fits, "the range asks for {what} {first} to {last}, counted from 0, and there are {size}");
            Ok(first..size.min(last + 1))
        };
        Ok([resolve(&self.rows, rows, SPARE_ROWS, "rows")?, resolve(&self.cols, cols, 0, "columns")?])
    }
}
