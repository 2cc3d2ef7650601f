//! Joint stereo: from the two coded channels to left and right.

use super::LINES;
use super::bands::Band;
use super::scale_factors::{ScaleFactors, quarter_power};
use super::side_info::{Granule, SideInfo, is_mpeg_1};
use std::f32::consts::{FRAC_1_SQRT_2, PI};

/// MPEG-1's positions run from all right to all left. Any higher one says that the band has none.
const LEFTMOST: u8 = 6;

pub fn mid_side(mid: &mut [f32], side: &mut [f32]) {
    for (mid, side) in mid.iter_mut().zip(side) {
        (*mid, *side) = ((*mid + *side) * FRAC_1_SQRT_2, (*mid - *side) * FRAC_1_SQRT_2);
    }
}

/// The gains of left and right at a `position` that was coded in `width` bits, unless it is the one that says "none".
fn panning(rate: u32, right: &Granule, position: u8, width: u8) -> Option<[f32; 2]> {
    if is_mpeg_1(rate) {
        let (sin, cos) = (f32::from(position) * PI / 12.0).sin_cos();
        return (position <= LEFTMOST).then(|| [sin / (sin + cos), cos / (sin + cos)]);
    }
    let softer = quarter_power(-i32::from(position.div_ceil(2)) << (right.scalefac_compress % 2));
    let is_none = width > 0 && position == (1 << width) - 1;
    (!is_none).then_some(if position % 2 == 1 { [softer, 1.0] } else { [1.0, softer] })
}

/// Above its last value the right channel's scale `factors` are positions, which share out the left channel.
pub fn intensity(
    info: &SideInfo,
    right_granule: &Granule,
    bands: &[Band],
    factors: &ScaleFactors,
    [left, right]: &mut [[f32; LINES]; 2],
) {
    let windows = if bands[bands.len() - 1].window.is_some() { 3 } else { 1 };
    let mut is_empty_above = [true; 3];
    for (index, band) in bands.iter().enumerate().rev() {
        let is_empty = |band: &Band| right[band.lines.clone()].iter().all(|&value| value == 0.0);
        let own = &mut is_empty_above[band.window.map_or(0..3, |window| window..window + 1)];
        let is_shared = own.iter().all(|&is_empty| is_empty) && is_empty(band);
        own.fill(is_shared);
        // The highest band takes the position of the one below it, or lies in the middle if that has none.
        let coded = if index + windows < bands.len() { index } else { index - windows };
        let middle = if is_mpeg_1(info.rate) { LEFTMOST / 2 } else { 0 };
        let position = if is_empty(&bands[coded]) { factors.values[coded] } else { middle };
        let (left, right) = (&mut left[band.lines.clone()], &mut right[band.lines.clone()]);
        match panning(info.rate, right_granule, position, factors.widths[coded]).filter(|_| is_shared) {
            Some([to_left, to_right]) => {
                for (left, right) in left.iter_mut().zip(right) {
                    (*left, *right) = (*left * to_left, *left * to_right);
                }
            }
            None if info.mid_side => mid_side(left, right),
            None => {}
        }
    }
}
