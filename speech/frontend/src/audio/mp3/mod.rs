//! MP3 frames, which Symphonia finds, to samples (ISO/IEC 11172-3 and 13818-3, Layer III).
//!
//! Decoding them takes longer than aligning them, and speech needs a third of what they hold. So this decoder, unlike the
//! libraries', reads only the subbands that will outlast resampling, and shares a stream's frames among threads.
//! The tests compare it with the `nanomp3-core` crate.

mod bands;
mod bits;
mod filter_bank;
mod huffman;
mod scale_factors;
mod side_info;
mod stereo;
mod tables;
#[cfg(test)]
mod tests;

use bands::Bands;
use bits::Bits;
use filter_bank::{ALIAS_REACH, FilterBank};
use rayon::prelude::*;
use scale_factors::{Coding, ScaleFactors};
use side_info::{BlockType, Granule, SideInfo, is_mpeg_1};
use std::ops::Range;

/// Frames that may be broken and become silence. Stream rips start with some, and trailing tags can pass for one.
pub const SPARE_FRAMES: usize = 10;

const SUBBANDS: usize = 32;
/// A subband's samples in a granule, and so its lines.
const SLOTS: usize = 18;
/// A granule's spectral lines, and so its samples.
const LINES: usize = SUBBANDS * SLOTS;
/// The farthest that a frame's main data may start before its own bytes.
const RESERVOIR_BYTES: usize = 511;
/// After this many frames a filter bank has forgotten all that came before, to the last bit.
const WARM_UP_FRAMES: usize = 2;
/// The frames of a parallel task: enough for warming up to cost little.
const TASK_FRAMES: usize = 128;

/// A frame that is not broken.
struct Frame {
    info: SideInfo,
    /// Its part of the main data.
    bytes: Range<usize>,
}

pub struct Mp3 {
    pub rate: u32,
    pub channels: usize,
    bands: Bands,
    /// How many are wanted, from the lowest.
    subbands: usize,
    /// That of the waiting frames, after the bit reservoir.
    main_data: Vec<u8>,
    /// How much of its end the next frame may take.
    unbroken_bytes: usize,
    /// `None` is silence.
    waiting: Vec<Option<Frame>>,
    /// By channel.
    filter_banks: Vec<FilterBank>,
    broken_frames: usize,
}

impl Mp3 {
    pub fn new(rate: u32, channels: usize) -> Self {
        Self {
            rate,
            channels,
            bands: Bands::new(rate),
            subbands: SUBBANDS,
            main_data: Vec::new(),
            unbroken_bytes: 0,
            waiting: Vec::new(),
            filter_banks: vec![FilterBank::SILENT; channels.min(2)],
            broken_frames: 0,
        }
    }

    /// Before any frame, says that only what a signal at `rate` can hold need be right.
    pub fn limit_to(&mut self, rate: u32) {
        // A subband's filter reaches half its width into its neighbours.
        let needed = SUBBANDS as f64 * f64::from(rate) / f64::from(self.rate) + 0.5;
        self.subbands = (needed.ceil() as usize).min(SUBBANDS);
    }

    /// The samples of each channel in a frame.
    fn frame_length(&self) -> usize {
        if is_mpeg_1(self.rate) { 2 * LINES } else { LINES }
    }

    /// The samples of each channel that [`decode`](Self::decode) would give.
    pub fn waiting(&self) -> usize {
        self.waiting.len() * self.frame_length()
    }

    /// Takes the next frame, and returns its samples in each channel or what is wrong with the stream.
    pub fn push(&mut self, frame: &[u8]) -> Result<usize, &'static str> {
        let fault = match SideInfo::read(frame) {
            Some((info, own)) if (info.rate, info.channels) == (self.rate, self.channels) => {
                // Without a start, its bits lie in earlier frames, which were cut off or broken.
                let start = (info.reach_back <= self.unbroken_bytes).then(|| self.main_data.len() - info.reach_back);
                self.unbroken_bytes = RESERVOIR_BYTES.min(self.unbroken_bytes + own.len());
                self.main_data.extend_from_slice(own);
                self.waiting.push(start.map(|start| Frame { info, bytes: start..self.main_data.len() }));
                return Ok(self.frame_length());
            }
            Some(_) => "the sample rate or the channels change",
            None => "too many MP3 frames are broken",
        };
        self.unbroken_bytes = 0;
        self.waiting.push(None);
        self.broken_frames += 1;
        if self.broken_frames > SPARE_FRAMES { Err(fault) } else { Ok(self.frame_length()) }
    }

    /// Makes `out` the interleaved samples of the waiting frames, at 16-bit scale.
    pub fn decode(&mut self, out: &mut Vec<f32>) {
        let frame_values = self.frame_length() * self.channels;
        out.resize(self.waiting.len() * frame_values, 0.0);
        let task = |(index, out): (usize, &mut [f32])| {
            let (before, own) = self.waiting.split_at(index * TASK_FRAMES);
            let mut banks = self.filter_banks.clone();
            for frame in &before[before.len().saturating_sub(WARM_UP_FRAMES)..] {
                self.decode_frame(frame.as_ref(), &mut banks, &mut out[..frame_values]);
            }
            for (frame, out) in own.iter().zip(out.chunks_exact_mut(frame_values)) {
                self.decode_frame(frame.as_ref(), &mut banks, out);
            }
            banks
        };
        let last = out.par_chunks_mut(TASK_FRAMES * frame_values).enumerate().map(task).reduce_with(|_, later| later);
        if let Some(banks) = last {
            self.filter_banks = banks;
        }
        self.waiting.clear();
        self.main_data.drain(..self.main_data.len().saturating_sub(RESERVOIR_BYTES));
    }

    fn decode_frame(&self, frame: Option<&Frame>, banks: &mut [FilterBank], out: &mut [f32]) {
        let mut bits = Bits::new(frame.map_or(&[], |frame| &self.main_data[frame.bytes.clone()]));
        let mut factors = [ScaleFactors::NONE; 2];
        for (index, out) in out.chunks_exact_mut(LINES * self.channels).enumerate() {
            let granules = frame.map_or_else(Default::default, |frame| frame.info.granules[index]);
            let mut spectra = [[0.0; LINES]; 2];
            if let Some(frame) = frame {
                self.read_spectra(&mut bits, &frame.info, &granules, &mut factors, &mut spectra);
            }
            let mut samples = [[0.0; LINES]; 2];
            for (((bank, granule), lines), samples) in
                banks.iter_mut().zip(&granules).zip(&mut spectra).zip(&mut samples)
            {
                if granule.block_type == BlockType::Short {
                    bands::reorder(self.bands.of(granule), lines);
                }
                let subbands = &mut lines.as_chunks_mut().0[..SUBBANDS.min(self.subbands + 1)];
                bank.synthesise(granule, self.bands.normal_subbands, subbands, samples);
            }
            let [left, right] = &samples;
            match self.channels {
                1 => out.copy_from_slice(left),
                2 => {
                    (out.as_chunks_mut().0.iter_mut().zip(left).zip(right)).for_each(|((pair, &l), &r)| *pair = [l, r])
                }
                _ => out.fill(0.0),
            }
        }
    }

    /// Reads one granule of each channel, and undoes joint stereo.
    fn read_spectra(
        &self,
        bits: &mut Bits<'_>,
        info: &SideInfo,
        granules: &[Granule; 2],
        factors: &mut [ScaleFactors; 2],
        spectra: &mut [[f32; LINES]; 2],
    ) {
        // Where intensity stereo starts shows only in the whole spectrum.
        let wanted = if info.intensity { LINES } else { LINES.min(self.subbands * SLOTS + ALIAS_REACH) };
        let mut extent = 0;
        for (channel, granule) in granules.iter().enumerate().take(info.channels) {
            let end = bits.position + granule.bits;
            let coding = match is_mpeg_1(info.rate) {
                true => Coding::mpeg_1(granule),
                false if info.intensity && channel == 1 => Coding::mpeg_2_intensity(granule),
                false => Coding::mpeg_2(granule),
            };
            factors[channel].read(bits, granule, &coding);
            let bands = self.bands.of(granule);
            let lines = &mut spectra[channel];
            let count = huffman::read(*bits, end, granule, bands, &mut lines[..bands::lines_to_read(bands, wanted)]);
            factors[channel].apply(granule, bands, lines, count);
            extent = extent.max(count);
            bits.position = end;
        }
        if info.intensity {
            stereo::intensity(info, &granules[1], self.bands.of(&granules[1]), &factors[1], spectra);
        } else if info.mid_side {
            let [mid, side] = spectra;
            stereo::mid_side(&mut mid[..extent], side);
        }
    }
}
