//! The header of WAV and RF64 files.
//!
//! Symphonia reads WAV too, but by small packets that are each allocated and copied twice, and it believes the
//! lengths that a program writing to a pipe makes up. It still gets the compressed kinds.

use super::pcm::{Encoding, Layout, read_header};
use super::{AudioSource, Input};
use crate::AudioError;
use std::io::{BufReader, Seek};

const EXTENSIBLE: u16 = 0xfffe;
/// The most chunks that may come before the samples.
const MAX_CHUNKS: usize = 1000;

/// Whether a data size stands for "unknown": 0, 2³² − 1, or about 2³¹, which SoX rounds down to whole samples.
fn is_placeholder(size: u32) -> bool {
    size == 0 || size >= 0xffff_ff00 || (0x7fff_0000..=0x8000_0000).contains(&size)
}

/// `None` for ADPCM, which is Symphonia's to decode.
pub(super) fn layout(source: &AudioSource, input: &mut Input) -> Result<Option<Layout>, AudioError> {
    input.rewind()?;
    let (mut reader, mut riff) = (BufReader::with_capacity(256, input), [0; 12]);
    read_header(&mut reader, &mut riff)?;
    if &riff[8..] != b"WAVE" {
        return Err(AudioError::NotAudio);
    }
    let (mut offset, mut format, mut long_size) = (12, None, None);
    for _ in 0..MAX_CHUNKS {
        let (mut name, mut size, mut body) = ([0; 4], [0; 4], [0; 26]);
        read_header(&mut reader, &mut name)?;
        read_header(&mut reader, &mut size)?;
        let size = u32::from_le_bytes(size);
        offset += 8;
        if &name == b"data" {
            let format = format.ok_or_else(|| AudioError::bad_header("the samples come before their format"))?;
            let bytes = if is_placeholder(size) { long_size } else { Some(size.into()) };
            return describe(source, format, offset, bytes);
        }
        let (used, padded) = (body.len().min(size as usize), u64::from(size).next_multiple_of(2));
        read_header(&mut reader, &mut body[..used])?;
        match &name {
            b"fmt " => format = Some(body),
            b"ds64" => {
                long_size = body[8..].first_chunk().map(|&size| u64::from_le_bytes(size)).filter(|&size| size > 0)
            }
            _ => {}
        }
        reader.seek_relative(padded as i64 - used as i64)?;
        offset += padded;
    }
    Err(AudioError::bad_header(format!("no samples in the first {MAX_CHUNKS} chunks")))
}

fn describe(
    source: &AudioSource,
    format: [u8; 26],
    offset: u64,
    bytes: Option<u64>,
) -> Result<Option<Layout>, AudioError> {
    let word = |at: usize| u16::from_le_bytes([format[at], format[at + 1]]);
    let (channels, rate) = (usize::from(word(2)), u32::from(word(4)) | u32::from(word(6)) << 16);
    let tag = if word(0) == EXTENSIBLE { word(24) } else { word(0) };
    // Samples with fewer bits than their container fill its high end, so only the container's size matters.
    let width = usize::from(word(14).div_ceil(8)).max(usize::from(word(12)) / channels.max(1));
    let encoding = match (tag, width) {
        (1, 1) => Encoding::U8,
        (1, 2) => Encoding::I16,
        (1, 3) => Encoding::I24,
        (1, 4) => Encoding::I32,
        (3, 4) => Encoding::F32,
        (3, 8) => Encoding::F64,
        (6, 1) => Encoding::ALaw,
        (7, 1) => Encoding::MuLaw,
        (0 | 1 | 3 | 6 | 7, _) => {
            return Err(AudioError::bad_header(format!("format {tag} with {width}-byte samples")));
        }
        (0x02 | 0x11, _) => return Ok(None),
        (0x31, _) => return Err(source.unsupported("GSM 6.10")),
        (0x55, _) => return Err(source.unsupported("MP3-in-WAV")),
        _ => return Err(source.unsupported(format!("WAV format {tag:#06x}"))),
    };
    Ok(Some(Layout { rate, channels, encoding, big_endian: false, offset, bytes }))
}
