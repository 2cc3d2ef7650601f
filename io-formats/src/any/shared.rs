//! Values that outlive their table without being copied, for callers that cannot borrow, such as other languages.

use super::Value;
use crate::Result;
use crate::kaldi::Decoder;
use crate::kaldi::matrix::{Cells, Stored};
use memmap2::Mmap;
use std::sync::Arc;

/// A value of a table.
#[derive(Debug)]
pub enum Shared {
    /// A whole binary matrix of floats in a plain archive.
    Mapped(MappedMatrix),
    /// Any other.
    Decoded(Value),
}

/// A matrix where it lies in its archive, which stays mapped as long as this exists.
#[derive(Clone, Debug)]
pub struct MappedMatrix {
    mapping: Arc<Mmap>,
    start: usize,
    rows: usize,
    cols: usize,
    cell_bytes: usize,
}

impl MappedMatrix {
    /// Takes the next value if it is a matrix that can stay where it is.
    pub(super) fn decode(input: &mut Decoder) -> Result<Option<Self>> {
        let Some(mapping) = input.mapping.filter(|_| matches!(input.ahead(5), b"\0BFM " | b"\0BDM ")) else {
            return Ok(None);
        };
        input.header()?;
        let Stored { rows, cols, cells, data } = Stored::decode(input)?;
        let Cells::Floats(cell_bytes) = cells else { unreachable!("the token is that of plain floats") };
        let start = if data.is_empty() { 0 } else { data.as_ptr().addr() - mapping.as_ptr().addr() };
        Ok(Some(Self { mapping: Arc::clone(mapping), start, rows, cols, cell_bytes }))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// 4 for single precision, and 8 for double.
    pub fn cell_bytes(&self) -> usize {
        self.cell_bytes
    }

    /// Little-endian floats, row by row. Kaldi aligns nothing, so they may start at any address.
    pub fn bytes(&self) -> &[u8] {
        &self.mapping[self.start..][..self.rows * self.cols * self.cell_bytes]
    }
}
