//! The quantiser step of each band.

use super::LINES;
use super::bands::Band;
use super::bits::Bits;
use super::side_info::{BlockType, Granule};

/// Thirteen bands in each of three windows.
const MOST_BANDS: usize = 39;
/// MPEG-1, by `scalefac_compress`: the bits of a factor in the lower bands, and in the upper (slen1 and slen2).
const LOWER_WIDTHS: [usize; 16] = [0, 0, 0, 0, 3, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4];
const UPPER_WIDTHS: [usize; 16] = [0, 1, 2, 3, 0, 1, 2, 3, 1, 2, 3, 1, 2, 3, 2, 3];
/// What `preflag` adds to the factors of the long bands (pretab).
const PRE_EMPHASIS: [u8; 22] = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 3, 2, 0];
/// The `global_gain` at which the step is 1.
const UNIT_GAIN: i32 = 210;

/// How the factors are coded, in four groups of bands.
pub struct Coding {
    /// The bits of each factor.
    widths: [usize; 4],
    /// The bands in a long block, in a short one and in a mixed one.
    counts: [[usize; 4]; 3],
    preflag: bool,
}

impl Coding {
    pub fn mpeg_1(granule: &Granule) -> Self {
        let [lower, upper] = [LOWER_WIDTHS, UPPER_WIDTHS].map(|widths| widths[granule.scalefac_compress]);
        let counts = [[6, 5, 5, 5], [9, 9, 9, 9], [8, 9, 9, 9]];
        Self { widths: [lower, lower, upper, upper], counts, preflag: granule.preflag }
    }

    pub fn mpeg_2(granule: &Granule) -> Self {
        let code = granule.scalefac_compress;
        let (widths, counts) = match code {
            0..400 => (digits(code, [5, 4, 4]), [[6, 5, 5, 5], [9, 9, 9, 9], [6, 9, 9, 9]]),
            400..500 => (digits(code - 400, [5, 4, 1]), [[6, 5, 7, 3], [9, 9, 12, 6], [6, 9, 12, 6]]),
            _ => (digits(code - 500, [3, 1, 1]), [[11, 10, 0, 0], [18, 18, 0, 0], [15, 18, 0, 0]]),
        };
        Self { widths, counts, preflag: code >= 500 }
    }

    /// For the right channel in intensity stereo, whose factors are also positions.
    pub fn mpeg_2_intensity(granule: &Granule) -> Self {
        let code = granule.scalefac_compress / 2;
        let (widths, counts) = match code {
            0..180 => (digits(code, [6, 6, 1]), [[7, 7, 7, 0], [12, 12, 12, 0], [6, 15, 12, 0]]),
            180..244 => (digits(code - 180, [4, 4, 1]), [[6, 6, 6, 3], [12, 9, 9, 6], [6, 12, 9, 6]]),
            _ => (digits(code - 244, [3, 1, 1]), [[8, 8, 5, 0], [15, 12, 9, 0], [6, 18, 9, 0]]),
        };
        Self { widths, counts, preflag: false }
    }
}

/// The four digits of `number`, of which the last three have these `bases`.
fn digits(number: usize, [b, c, d]: [usize; 3]) -> [usize; 4] {
    [number / (b * c * d), number / (c * d) % b, number / d % c, number % d]
}

/// 2 to the power of a quarter of `exponent`.
pub fn quarter_power(exponent: i32) -> f32 {
    const ROOTS: [f32; 4] = [1.0, 1.189_207_1, std::f32::consts::SQRT_2, 1.681_792_9];
    let power_of_two = f32::from_bits(((127 + (exponent >> 2)) as u32) << 23);
    ROOTS[(exponent & 3) as usize] * power_of_two
}

/// Those of one channel, by band. The highest band of each window has none.
pub struct ScaleFactors {
    pub values: [u8; MOST_BANDS],
    /// The bits in which each was coded.
    pub widths: [u8; MOST_BANDS],
    preflag: bool,
}

impl ScaleFactors {
    pub const NONE: Self = Self { values: [0; MOST_BANDS], widths: [0; MOST_BANDS], preflag: false };

    /// Replaces those of the granule before.
    pub fn read(&mut self, bits: &mut Bits<'_>, granule: &Granule, coding: &Coding) {
        let block = if granule.block_type == BlockType::Short { 1 + usize::from(granule.is_mixed) } else { 0 };
        let mut first = 0;
        for ((count, width), is_kept) in coding.counts[block].into_iter().zip(coding.widths).zip(granule.kept_groups) {
            if !is_kept {
                self.values[first..first + count].fill_with(|| bits.take(width) as u8);
                self.widths[first..first + count].fill(width as u8);
            }
            first += count;
        }
        self.values[first..].fill(0);
        self.preflag = coding.preflag;
    }

    /// Multiplies the first `count` of the `lines` by their bands' steps.
    pub fn apply(&self, granule: &Granule, bands: &[Band], lines: &mut [f32; LINES], count: usize) {
        let unit = if granule.scalefac_scale { 4 } else { 2 };
        for (index, band) in bands.iter().enumerate().take_while(|(_, band)| band.lines.start < count) {
            let lowering = match band.window {
                Some(window) => 8 * granule.subblock_gains[window],
                None if self.preflag => unit * i32::from(PRE_EMPHASIS[index]),
                None => 0,
            };
            let step = quarter_power(granule.global_gain - UNIT_GAIN - unit * i32::from(self.values[index]) - lowering);
            lines[band.lines.clone()].iter_mut().for_each(|line| *line *= step);
        }
    }
}
