//! Writing a text table whose words stay words in a spreadsheet.

use super::cell::guard;
use rayon::prelude::*;
use std::fmt::{Debug, Write as _};
use std::io::{self, Write};

/// Cells that one task formats.
const BLOCK_CELLS: usize = 1 << 14;
/// Blocks that are formatted before any is written.
const BLOCKS_AT_ONCE: usize = 64;

/// Takes the cells of one row.
#[derive(Debug, Default)]
pub struct Row {
    record: csv::ByteRecord,
    digits: String,
}

impl Row {
    /// Adds text. If a spreadsheet would take it for a formula it gets a leading apostrophe, which
    /// [`Csv`](super::Csv) removes again.
    pub fn text(&mut self, text: &str) {
        self.record.push_field(guard(text).as_bytes());
    }

    /// Adds a whole number or a float, with the fewest digits that give it back.
    pub fn number(&mut self, number: impl Into<f64> + Debug) {
        self.digits.clear();
        write!(self.digits, "{number:?}").expect("a string takes any text");
        self.record.push_field(self.digits.as_bytes());
    }
}

/// Writes a header and `rows` rows, each filled by `fill(index, row)` with a cell for each name. It uses all cores.
pub fn write_csv(
    out: &mut dyn Write,
    separator: u8,
    header: &[String],
    rows: usize,
    fill: &(dyn Fn(usize, &mut Row) + Sync),
) -> io::Result<()> {
    let block_rows = BLOCK_CELLS.div_ceil(header.len().max(1));
    // Line 0 is the header.
    let format = |&first: &usize| -> io::Result<Vec<u8>> {
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(vec![]);
        let mut row = Row::default();
        for line in first..(first + block_rows).min(rows + 1) {
            row.record.clear();
            match line.checked_sub(1) {
                Some(index) => fill(index, &mut row),
                None => header.iter().for_each(|name| row.text(name)),
            }
            writer.write_byte_record(&row.record)?;
        }
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    };
    for firsts in (0..=rows).step_by(block_rows).collect::<Vec<_>>().chunks(BLOCKS_AT_ONCE) {
        let blocks = firsts.par_iter().map(format).collect::<io::Result<Vec<_>>>()?;
        blocks.iter().try_for_each(|block| out.write_all(block))?;
    }
    Ok(())
}
