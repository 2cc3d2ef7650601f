//! A row of a table for each lane.

use primitives::MatrixView;
use primitives::blocks::{self, LANES, Lane};
use primitives::simd::{fearless::u32x16, *};

/// With up to this many rows, trying each on all lanes at once is quicker than going lane by lane.
pub const FEW_ROWS: usize = 16;

/// Sets `out[column].0[lane]` to `table[(rows[lane], column)]`.
#[inline(always)]
pub fn look_up<S: Simd>(simd: S, table: MatrixView<'_, f32>, rows: &[u32; LANES], out: &mut [Lane]) {
    if table.rows() > FEW_ROWS {
        let mut chosen: [&[f32]; LANES] = [&[]; LANES];
        for (chosen, &row) in chosen.iter_mut().zip(rows) {
            *chosen = table.row(row as usize);
        }
        return blocks::pack(&chosen, out);
    }
    let rows = u32x16::load_array_ref(simd, rows);
    for (column, out) in out.iter_mut().enumerate() {
        let mut values = f32x16::splat(simd, 0.0);
        for (row, cells) in (0u32..).zip(table.iter_rows()) {
            values = rows.simd_eq(row).select(f32x16::splat(simd, cells[column]), values);
        }
        out.store(values);
    }
}
