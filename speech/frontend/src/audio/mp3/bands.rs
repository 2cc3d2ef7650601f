//! Scale-factor bands: the runs of a granule's lines that share a quantiser step.

use super::side_info::{BlockType, Granule, is_mpeg_1};
use super::tables::band_widths;
use super::{LINES, SLOTS};
use std::ops::Range;

/// A mixed block's short windows start at this band.
const FIRST_MIXED_SHORT_BAND: usize = 3;

#[derive(Clone)]
pub struct Band {
    pub lines: Range<usize>,
    /// Which of the three, in a short block.
    pub window: Option<usize>,
}

/// The bands of one sample rate, in the order in which they are coded.
pub struct Bands {
    long: Vec<Band>,
    short: Vec<Band>,
    mixed: Vec<Band>,
    /// How many subbands of a mixed block have the normal window.
    pub normal_subbands: usize,
}

fn laid_out(long_widths: &[u8], short_widths: &[u8]) -> Vec<Band> {
    let long = long_widths.iter().map(|&width| (width, None));
    let short = short_widths.iter().flat_map(|&width| (0..3).map(move |window| (width, Some(window))));
    let mut end = 0;
    let band = |(width, window): (u8, _)| {
        let start = end;
        end += usize::from(width);
        Band { lines: start..end, window }
    };
    long.chain(short).map(band).collect()
}

impl Bands {
    pub fn new(rate: u32) -> Self {
        let (long, short) = band_widths(rate);
        let long_in_mixed = if is_mpeg_1(rate) { 8 } else { 6 };
        let mixed = laid_out(&long[..long_in_mixed], &short[FIRST_MIXED_SHORT_BAND..]);
        let normal_subbands = mixed[long_in_mixed].lines.start / SLOTS;
        Self { long: laid_out(&long, &[]), short: laid_out(&[], &short), mixed, normal_subbands }
    }

    pub fn of(&self, granule: &Granule) -> &[Band] {
        match granule.block_type {
            BlockType::Short if granule.is_mixed => &self.mixed,
            BlockType::Short => &self.short,
            _ => &self.long,
        }
    }
}

/// How many lines must be read, in the order of `bands`, to have the `lowest` in frequency.
pub fn lines_to_read(bands: &[Band], lowest: usize) -> usize {
    let closing = bands.iter().find(|band| band.lines.end >= lowest && band.window.is_none_or(|window| window == 2));
    closing.map_or(LINES, |band| if band.window.is_some() { band.lines.end } else { lowest })
}

/// Puts the lines of short windows in the order of frequency, the three windows taking turns.
pub fn reorder(bands: &[Band], lines: &mut [f32; LINES]) {
    let coded = *lines;
    for Band { lines: own, window } in bands {
        if let Some(window) = *window {
            let first = own.start - window * own.len() + window;
            for (line, &value) in lines[first..].iter_mut().step_by(3).zip(&coded[own.clone()]) {
                *line = value;
            }
        }
    }
}
