//! The header of WAV, RF64 and Wave64 files.
//!
//! On ten minutes of 16-bit mono, Symphonia 0.6 takes 1.2 times the CPU time of this module and `pcm`, and `hound` 3.5
//! takes 4.4 times. Symphonia also believes the lengths that a program writing to a pipe makes up. It still gets the
//! compressed kinds.

use super::pcm::{Encoding, Layout, read_header};
use super::{AudioSource, Input};
use crate::AudioError;
use std::io::{BufReader, Read, Seek};

/// The most chunks that may come before the samples.
const MAX_CHUNKS: usize = 1000;
/// Enough for a usual header in one read, and little to waste before the samples are read in large pieces.
const BUFFER_BYTES: usize = 256;
/// The part of a `fmt ` chunk that is used: up to the tag that opens an extensible one's subformat.
const FORMAT_BYTES: usize = 26;
/// Wave64 opens a chunk with a 16-byte name, whose first four bytes are WAV's, and a 64-bit size that counts these too.
const WAVE64_HEADER_BYTES: u64 = 24;

/// The tags by which a `fmt ` chunk names its codec (RFC 2361).
mod tag {
    pub const UNKNOWN: u16 = 0x00;
    pub const PCM: u16 = 0x01;
    pub const MS_ADPCM: u16 = 0x02;
    pub const FLOAT: u16 = 0x03;
    pub const A_LAW: u16 = 0x06;
    pub const MU_LAW: u16 = 0x07;
    pub const IMA_ADPCM: u16 = 0x11;
    pub const GSM: u16 = 0x31;
    pub const MP3: u16 = 0x55;
    pub const EXTENSIBLE: u16 = 0xfffe;
}

/// The two ways of opening a chunk.
#[derive(Clone, Copy, PartialEq)]
enum Framing {
    Riff,
    Wave64,
}

struct Chunk {
    name: [u8; 4],
    /// Of its body.
    size: u64,
}

fn read_array<const N: usize>(reader: &mut impl Read) -> Result<[u8; N], AudioError> {
    let mut bytes = [0; N];
    read_header(reader, &mut bytes).map(|()| bytes)
}

impl Framing {
    fn name(self, reader: &mut impl Read) -> Result<[u8; 4], AudioError> {
        let name = read_array(reader)?;
        if self == Self::Wave64 {
            read_array::<12>(reader)?;
        }
        Ok(name)
    }

    fn chunk(self, reader: &mut impl Read) -> Result<Chunk, AudioError> {
        let name = self.name(reader)?;
        let size = match self {
            Self::Riff => u32::from_le_bytes(read_array(reader)?).into(),
            Self::Wave64 => u64::from_le_bytes(read_array(reader)?).saturating_sub(WAVE64_HEADER_BYTES),
        };
        Ok(Chunk { name, size })
    }

    fn alignment(self) -> u64 {
        if self == Self::Riff { 2 } else { 8 }
    }

    /// Whether a data size stands for "unknown": 0, or about the largest signed or unsigned number that would fit.
    /// SoX rounds its own down to whole samples.
    fn is_placeholder(self, size: u64) -> bool {
        match self {
            Self::Riff => matches!(size, 0 | 0x7fff_0000..=0x8000_0000 | 0xffff_ff00..),
            Self::Wave64 => matches!(size, 0 | 0x7fff_ffff_ffff_0000..),
        }
    }
}

/// `None` for ADPCM, which is Symphonia's to decode.
pub(super) fn layout(source: &AudioSource, input: &mut Input, head: &[u8]) -> Result<Option<Layout>, AudioError> {
    let framing = if head.starts_with(b"riff") { Framing::Wave64 } else { Framing::Riff };
    input.rewind()?;
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, input);
    framing.chunk(&mut reader)?;
    if !framing.name(&mut reader)?.eq_ignore_ascii_case(b"WAVE") {
        return Err(AudioError::NotAudio);
    }
    let mut format = None;
    let mut rf64_size = None;
    for _ in 0..MAX_CHUNKS {
        let Chunk { name, size } = framing.chunk(&mut reader)?;
        if &name == b"data" {
            let format = format.ok_or_else(|| AudioError::bad_header("the samples come before their format"))?;
            let bytes = if framing.is_placeholder(size) { rf64_size } else { Some(size) };
            return match describe(source, format, reader.stream_position()?, bytes)? {
                None if framing == Framing::Wave64 => Err(source.unsupported("ADPCM-in-Wave64")),
                layout => Ok(layout),
            };
        }
        let size =
            u32::try_from(size).map_err(|_| AudioError::bad_header("a chunk of over 4 GiB before the samples"))?;
        let mut body = [0; FORMAT_BYTES];
        let used = body.len().min(size as usize);
        read_header(&mut reader, &mut body[..used])?;
        match &name {
            b"fmt " => format = Some(body),
            b"ds64" => {
                rf64_size = body[8..].first_chunk().map(|&size| u64::from_le_bytes(size)).filter(|&size| size > 0)
            }
            _ => {}
        }
        let padded = u64::from(size).next_multiple_of(framing.alignment());
        reader.seek_relative(padded as i64 - used as i64)?;
    }
    Err(AudioError::bad_header(format!("no samples in the first {MAX_CHUNKS} chunks")))
}

fn describe(
    source: &AudioSource,
    format: [u8; FORMAT_BYTES],
    offset: u64,
    bytes: Option<u64>,
) -> Result<Option<Layout>, AudioError> {
    let word = |at: usize| u16::from_le_bytes([format[at], format[at + 1]]);
    let codec = if word(0) == tag::EXTENSIBLE { word(24) } else { word(0) };
    let channels = usize::from(word(2));
    let rate = u32::from(word(4)) | u32::from(word(6)) << 16;
    let block_bytes = usize::from(word(12));
    let bits = usize::from(word(14));
    // Samples with fewer bits than their container fill its high end, so only the container's size matters.
    let width = bits.div_ceil(8).max(block_bytes / channels.max(1));
    let encoding = match (codec, width) {
        (tag::PCM, 1) => Encoding::U8,
        (tag::PCM, 2) => Encoding::I16,
        (tag::PCM, 3) => Encoding::I24,
        (tag::PCM, 4) => Encoding::I32,
        (tag::FLOAT, 4) => Encoding::F32,
        (tag::FLOAT, 8) => Encoding::F64,
        (tag::A_LAW, 1) => Encoding::ALaw,
        (tag::MU_LAW, 1) => Encoding::MuLaw,
        (tag::UNKNOWN | tag::PCM | tag::FLOAT | tag::A_LAW | tag::MU_LAW, _) => {
            return Err(AudioError::bad_header(format!("format {codec} with {width}-byte samples")));
        }
        (tag::MS_ADPCM | tag::IMA_ADPCM, _) => return Ok(None),
        (tag::GSM, _) => return Err(source.unsupported("GSM 6.10")),
        (tag::MP3, _) => return Err(source.unsupported("MP3-in-WAV")),
        _ => return Err(source.unsupported(format!("WAV format {codec:#06x}"))),
    };
    Ok(Some(Layout { rate, channels, encoding, big_endian: false, offset, bytes }))
}
