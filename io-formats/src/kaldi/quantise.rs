//! The cells of Kaldi's lossy matrices, decoded to the same bits as Kaldi and encoded to the same bytes.
//!
//! Every form has one scale for the whole matrix, on which a code *v* of at most *m* means min + *v* · range / *m*.
//! `CM2` and `CM3` store such codes row by row. `CM` stores each column's 0th, 25th, 75th and 100th percentile as
//! 16-bit codes, and then, column by column, a byte for each cell: bytes 0, 64, 192 and 255 mean those four knots,
//! and the others lie evenly between them.
//!
//! The format is the work of the Kaldi project (<https://github.com/kaldi-asr/kaldi>, Apache License 2.0), and its only
//! definition is `CompressedMatrix` in `src/matrix/compressed-matrix.cc`. Giving the same bits means rounding as that
//! class does, so the constants here, the order of the operations and the precision of each follow it.

use crate::MatrixView;
use crate::real::Real;
use primitives::simd::{dispatch, level};
use serde::{Deserialize, Serialize};
use std::hint::select_unpredictable;
use std::ops::Range;

/// The byte that stands for each knot of a column.
const KNOT_BYTES: [u8; 4] = [0, 64, 192, 255];
/// The size of a column's four 16-bit knots.
const COLUMN_HEADER_BYTES: usize = 8;
/// What Kaldi adds before it truncates to a code: a little under a half.
const ROUNDING: f64 = 0.499;
/// The rows of a column that are decoded at a time. That many rows of the output stay in the first-level cache.
const TILE_ROWS: usize = 128;
/// The size of a cache line on x86 and most ARM processors.
const CACHE_LINE_BYTES: usize = 64;

/// How the cells of a compressed matrix are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Packing {
    /// `CM`: a byte, on a scale fitted to its column.
    Percentiles,
    /// `CM2`: two bytes.
    TwoBytes,
    /// `CM3`: one byte.
    OneByte,
}

impl Packing {
    /// The token that opens the matrix.
    pub fn token(self) -> &'static str {
        match self {
            Self::Percentiles => "CM",
            Self::TwoBytes => "CM2",
            Self::OneByte => "CM3",
        }
    }

    pub(crate) fn of_token(token: &[u8]) -> Option<Self> {
        [Self::Percentiles, Self::TwoBytes, Self::OneByte].into_iter().find(|it| it.token().as_bytes() == token)
    }

    pub(super) fn data_length(self, rows: u64, cols: u64) -> u64 {
        cols.saturating_mul(match self {
            Self::Percentiles => rows + COLUMN_HEADER_BYTES as u64,
            Self::TwoBytes => 2 * rows,
            Self::OneByte => rows,
        })
    }
}

/// The values that the least and the greatest code stand for are `min` and `min + range`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scale {
    pub min: f32,
    pub range: f32,
}

impl Scale {
    fn code(self, value: f32, top_code: u16) -> u16 {
        let fraction = ((value - self.min) / self.range).clamp(0.0, 1.0);
        (f64::from(fraction * f32::from(top_code)) + ROUNDING) as u16
    }

    fn step(self, top_code: u16) -> f32 {
        (f64::from(self.range) * (1.0 / f64::from(top_code))) as f32
    }

    fn knots(self, codes: [u16; 4]) -> [f32; 4] {
        let step = self.range * (1.0 / f32::from(u16::MAX));
        codes.map(|code| self.min + step * f32::from(code))
    }
}

/// The bytes that follow a compressed matrix's header.
pub(super) fn pack(matrix: MatrixView<f32>, packing: Packing, scale: Scale) -> Vec<u8> {
    let values = matrix.as_slice().iter();
    match packing {
        Packing::Percentiles => pack_columns(matrix, scale),
        Packing::TwoBytes => values.flat_map(|&value| scale.code(value, u16::MAX).to_le_bytes()).collect(),
        Packing::OneByte => values.map(|&value| scale.code(value, u8::MAX.into()) as u8).collect(),
    }
}

/// The codes of a column's percentiles, moved apart where they would be equal. Reorders the column.
fn knot_codes(column: &mut [f32], scale: Scale) -> [u16; 4] {
    let rows = column.len();
    let quarter = rows / 4;
    let ranks = if rows <= KNOT_BYTES.len() { [0, 1, 2, 3] } else { [0, quarter, 3 * quarter, rows - 1] };
    let mut codes = [0; 4];
    let mut least = 0;
    let mut sorted_up_to = 0;
    for (knot, rank) in ranks.into_iter().enumerate() {
        let mut code = 0;
        if rank < rows {
            let (_, value, _) = column[sorted_up_to..].select_nth_unstable_by(rank - sorted_up_to, f32::total_cmp);
            code = scale.code(*value, u16::MAX);
            sorted_up_to = rank;
        }
        let knots_above = (codes.len() - 1 - knot) as u16;
        codes[knot] = code.clamp(least, u16::MAX - knots_above);
        least = codes[knot].saturating_add(1);
    }
    codes
}

fn pack_columns(matrix: MatrixView<f32>, scale: Scale) -> Vec<u8> {
    let mut data = vec![0; COLUMN_HEADER_BYTES * matrix.cols()];
    let mut column = Vec::new();
    for col in 0..matrix.cols() {
        let values = matrix.iter_rows().map(|row| row[col]);
        column.clear();
        column.extend(values.clone());
        let codes = knot_codes(&mut column, scale);
        let header = &mut data[COLUMN_HEADER_BYTES * col..][..COLUMN_HEADER_BYTES];
        header.copy_from_slice(codes.map(u16::to_le_bytes).as_flattened());
        let knots = scale.knots(codes);
        data.extend(values.map(|value| {
            let segment = usize::from(value >= knots[1]) + usize::from(value >= knots[2]);
            let steps = KNOT_BYTES[segment + 1] - KNOT_BYTES[segment];
            let fraction = (value - knots[segment]) / (knots[segment + 1] - knots[segment]);
            let nearest_step = (f64::from(fraction * f32::from(steps)) + 0.5) as u8;
            KNOT_BYTES[segment] + nearest_step.min(steps)
        }));
    }
    data
}

/// The straight line from one knot of a column to the next.
#[derive(Clone, Copy)]
struct Segment {
    first_byte: f32,
    first_value: f32,
    rise: f32,
    /// One over the number of bytes from knot to knot.
    share_of_step: f64,
}

impl Segment {
    #[inline(always)]
    fn from_knot(knots: [f32; 4], knot: usize) -> Self {
        Self {
            first_byte: KNOT_BYTES[knot].into(),
            first_value: knots[knot],
            rise: knots[knot + 1] - knots[knot],
            share_of_step: 1.0 / f64::from(KNOT_BYTES[knot + 1] - KNOT_BYTES[knot]),
        }
    }

    /// The height of the line at `byte`, with the last two operations in double precision as the format has them.
    #[inline(always)]
    fn at(self, byte: f32) -> f32 {
        let climbed = self.rise * (byte - self.first_byte);
        (f64::from(self.first_value) + f64::from(climbed) * self.share_of_step) as f32
    }

    /// The same for a segment whose steps number a power of two, where single precision loses nothing.
    #[inline(always)]
    fn at_in_single_precision(self, byte: f32) -> f32 {
        let climbed = self.rise * (byte - self.first_byte);
        self.first_value + climbed * self.share_of_step as f32
    }
}

/// The value of a byte: the height of the broken line through a column's knots. A knot belongs to the segment below it.
///
/// Every segment is evaluated and one is then chosen, since SIMD lanes cannot branch.
#[inline(always)]
fn interpolate([bottom, middle, top]: [Segment; 3], byte: f32) -> f32 {
    let is_in_bottom = byte <= middle.first_byte;
    let below_top =
        select_unpredictable(is_in_bottom, bottom.at_in_single_precision(byte), middle.at_in_single_precision(byte));
    select_unpredictable(byte <= top.first_byte, below_top, top.at(byte))
}

/// A compressed matrix whose data has the length that its shape calls for.
pub(super) struct Quantised<'a> {
    pub packing: Packing,
    pub scale: Scale,
    pub rows: usize,
    pub cols: usize,
    pub data: &'a [u8],
}

impl Quantised<'_> {
    /// Replaces `out` with some rows and columns.
    pub fn unpack<T: Real>(&self, rows: Range<usize>, cols: Range<usize>, out: &mut Vec<T>) {
        if self.packing == Packing::Percentiles {
            out.resize(rows.len() * cols.len(), T::default());
            return dispatch!(level(), _simd => self.unpack_columns(rows, cols, out));
        }
        out.clear();
        let has_two_bytes = self.packing == Packing::TwoBytes;
        let step = self.scale.step(if has_two_bytes { u16::MAX } else { u8::MAX.into() });
        let min = self.scale.min;
        let value = |code: u16| T::from_f32(min + f32::from(code) * step);
        for row in rows {
            let cells = row * self.cols + cols.start..row * self.cols + cols.end;
            if has_two_bytes {
                let (codes, _) = self.data.as_chunks();
                out.extend(codes[cells].iter().map(|&code| value(u16::from_le_bytes(code))));
            } else {
                out.extend(self.data[cells].iter().map(|&code| value(code.into())));
            }
        }
    }

    /// Decodes a tile of each column in SIMD lanes and spreads it over rows that stay in the cache.
    #[inline(always)]
    fn unpack_columns<T: Real>(&self, rows: Range<usize>, cols: Range<usize>, out: &mut [T]) {
        let (headers, bytes) = self.data.split_at(COLUMN_HEADER_BYTES * self.cols);
        let (headers, _) = headers.as_chunks::<COLUMN_HEADER_BYTES>();
        // Tiles hop between columns, which defeats the prefetcher, so one quick pass in order fills the cache first.
        let lines =
            cols.clone().flat_map(|col| bytes[col * self.rows..][rows.clone()].iter().step_by(CACHE_LINE_BYTES));
        std::hint::black_box(lines.fold(0, |seen, byte| seen | byte));
        let mut tile = [0.0; TILE_ROWS];
        for (first, out) in rows.step_by(TILE_ROWS).zip(out.chunks_mut((TILE_ROWS * cols.len()).max(1))) {
            let count = out.len() / cols.len();
            for (place, col) in cols.clone().enumerate() {
                let codes: [[u8; 2]; 4] = bytemuck::cast(headers[col]);
                let knots = self.scale.knots(codes.map(u16::from_le_bytes));
                let segments =
                    [Segment::from_knot(knots, 0), Segment::from_knot(knots, 1), Segment::from_knot(knots, 2)];
                for (value, &byte) in tile.iter_mut().zip(&bytes[col * self.rows + first..][..count]) {
                    *value = interpolate(segments, f32::from(byte));
                }
                for (row, &value) in out.chunks_exact_mut(cols.len()).zip(&tile) {
                    row[place] = T::from_f32(value);
                }
            }
        }
    }
}
