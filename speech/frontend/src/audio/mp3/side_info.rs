//! A frame's header and side information: all that is needed to find and to read its main data.

use super::LINES;
use super::bits::Bits;

const SYNC: usize = 0x7ff;
const LAYER_III: usize = 1;
const JOINT_STEREO: usize = 1;
const MONO: usize = 3;
/// MPEG-2 halves these, and MPEG-2.5 halves them again.
const MPEG_1_RATES: [u32; 3] = [44_100, 48_000, 32_000];

/// Whether a stream is MPEG-1, whose frames have two granules. At lower rates they have one.
pub fn is_mpeg_1(rate: u32) -> bool {
    MPEG_1_RATES.contains(&rate)
}

/// The window of the MDCT.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BlockType {
    #[default]
    Normal,
    Start,
    /// Three windows of a third of the length.
    Short,
    Stop,
}

/// One channel of one granule.
#[derive(Clone, Copy, Default)]
pub struct Granule {
    /// Of its scale factors and Huffman codes.
    pub bits: usize,
    /// The lines that are coded in pairs.
    pub paired_lines: usize,
    pub global_gain: i32,
    pub scalefac_compress: usize,
    pub block_type: BlockType,
    /// Whether the lowest subbands have the normal window, whatever the others have.
    pub is_mixed: bool,
    /// By region of the pairs, its Huffman table.
    pub tables: [usize; 3],
    /// The bands in the first region, and in the second.
    pub region_bands: [usize; 2],
    /// By short window.
    pub subblock_gains: [i32; 3],
    pub preflag: bool,
    pub scalefac_scale: bool,
    pub quad_table: usize,
    /// Which four groups of bands keep the scale factors of the granule before (scfsi).
    pub kept_groups: [bool; 4],
}

impl Granule {
    fn read(bits: &mut Bits<'_>, is_mpeg_1: bool) -> Option<Self> {
        let mut granule = Self {
            bits: bits.take(12),
            paired_lines: 2 * bits.take(9),
            global_gain: bits.take(8) as i32,
            scalefac_compress: bits.take(if is_mpeg_1 { 4 } else { 9 }),
            ..Self::default()
        };
        let switches_window = bits.flag();
        if switches_window {
            granule.block_type =
                [None, Some(BlockType::Start), Some(BlockType::Short), Some(BlockType::Stop)][bits.take(2)]?;
            granule.is_mixed = bits.flag();
            granule.tables = [bits.take(5), bits.take(5), 0];
            granule.subblock_gains = std::array::from_fn(|_| bits.take(3) as i32);
            let is_all_short = granule.block_type == BlockType::Short && !granule.is_mixed;
            granule.region_bands = [if is_all_short { 9 } else { 8 }, LINES];
        } else {
            granule.tables = std::array::from_fn(|_| bits.take(5));
            granule.region_bands = [bits.take(4) + 1, bits.take(3) + 1];
        }
        granule.preflag = is_mpeg_1 && bits.flag();
        granule.scalefac_scale = bits.flag();
        granule.quad_table = bits.take(1);
        (granule.paired_lines <= LINES).then_some(granule)
    }
}

pub struct SideInfo {
    pub rate: u32,
    pub channels: usize,
    pub mid_side: bool,
    pub intensity: bool,
    /// How many bytes before the frame's own its main data starts, in the bit reservoir.
    pub reach_back: usize,
    /// By granule and channel.
    pub granules: [[Granule; 2]; 2],
}

impl SideInfo {
    /// That of a `frame`, and the bytes that follow it. `None` if it is broken.
    pub fn read(frame: &[u8]) -> Option<(Self, &[u8])> {
        let mut bits = Bits::new(frame);
        let [sync, version, layer, lacks_checksum, _bit_rate, rate, _padding, mode, mid_side, intensity, _notices] =
            [11, 2, 2, 1, 4, 2, 2, 2, 1, 1, 4].map(|width| bits.take(width));
        if sync != SYNC || layer != LAYER_III {
            return None;
        }
        let rate = MPEG_1_RATES.get(rate)? / [Some(4), None, Some(2), Some(1)][version]?;
        let channels = if mode == MONO { 1 } else { 2 };
        let is_mpeg_1 = is_mpeg_1(rate);
        bits.position += if lacks_checksum == 1 { 0 } else { 16 };

        let reach_back = bits.take(if is_mpeg_1 { 9 } else { 8 });
        let private_bits = if is_mpeg_1 { [5, 3] } else { [1, 2] };
        bits.position += private_bits[channels - 1];
        let mut kept_groups = [[false; 4]; 2];
        if is_mpeg_1 {
            kept_groups[..channels].as_flattened_mut().fill_with(|| bits.flag());
        }
        let mut granules = [[Granule::default(); 2]; 2];
        for pair in &mut granules[..if is_mpeg_1 { 2 } else { 1 }] {
            for granule in &mut pair[..channels] {
                *granule = Granule::read(&mut bits, is_mpeg_1)?;
            }
        }
        for (second, kept) in granules[1].iter_mut().zip(kept_groups) {
            second.kept_groups = kept.map(|is_kept| is_kept && second.block_type != BlockType::Short);
        }

        let rest = frame.get(bits.position / 8..)?;
        let needed: usize = granules.as_flattened().iter().map(|granule| granule.bits).sum();
        let [mid_side, intensity] = [mid_side, intensity].map(|flag| mode == JOINT_STEREO && flag == 1);
        let info = Self { rate, channels, mid_side, intensity, reach_back, granules };
        (needed <= 8 * (reach_back + rest.len())).then_some((info, rest))
    }
}
