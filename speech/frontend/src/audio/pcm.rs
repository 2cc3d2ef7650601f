//! Uncompressed samples, as WAV and SPHERE hold them.

use super::{AudioInfo, Decoder, FULL_SCALE, Input, check_samples, check_shape};
use crate::AudioError;
use primitives::simd::{dispatch, level};
use std::io::{Read, Seek, SeekFrom};

/// How one sample is stored: little-endian unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    U8,
    I8,
    I16,
    I24,
    I32,
    F32,
    F64,
    MuLaw,
    ALaw,
}

/// G.711: a sign, three bits of exponent and four of mantissa, all inverted.
fn from_mu_law(byte: u8) -> f32 {
    let code = i32::from(!byte);
    let size = ((((code & 15) << 3) + 132) << (code >> 4 & 7)) - 132;
    (if code & 128 == 0 { size } else { -size }) as f32
}

/// G.711: the same fields with every other bit inverted, and a linear first segment.
fn from_a_law(byte: u8) -> f32 {
    let code = i32::from(byte ^ 0x55);
    let exponent = code >> 4 & 7;
    let mantissa = ((code & 15) << 4) + 8;
    let size = if exponent == 0 { mantissa } else { (mantissa + 256) << (exponent - 1) };
    (if code & 128 == 0 { -size } else { size }) as f32
}

#[inline(always)]
fn convert<const N: usize>(bytes: &[u8], out: &mut Vec<f32>, sample: impl Fn([u8; N]) -> f32) {
    out.extend(bytes.as_chunks().0.iter().map(|&bytes| sample(bytes)));
}

impl Encoding {
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 | Self::MuLaw | Self::ALaw => 1,
            Self::I16 => 2,
            Self::I24 => 3,
            Self::I32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    fn decode(self, bytes: &[u8], out: &mut Vec<f32>) {
        match self {
            Self::U8 => convert(bytes, out, |[byte]| (f32::from(byte) - 128.0) * 256.0),
            Self::I8 => convert(bytes, out, |[byte]| f32::from(byte as i8) * 256.0),
            Self::I16 => dispatch!(level(), _ => convert(bytes, out, |bytes| i16::from_le_bytes(bytes).into())),
            Self::I24 => convert(bytes, out, |[a, b, c]| i32::from_le_bytes([0, a, b, c]) as f32 / 65536.0),
            Self::I32 => convert(bytes, out, |bytes| i32::from_le_bytes(bytes) as f32 / 65536.0),
            Self::F32 => convert(bytes, out, |bytes| f32::from_le_bytes(bytes) * FULL_SCALE),
            Self::F64 => convert(bytes, out, |bytes| f64::from_le_bytes(bytes) as f32 * FULL_SCALE),
            Self::MuLaw => convert(bytes, out, |[byte]| from_mu_law(byte)),
            Self::ALaw => convert(bytes, out, |[byte]| from_a_law(byte)),
        }
    }
}

/// Where a file's samples are, and how they are stored.
pub(super) struct Layout {
    pub rate: u32,
    pub channels: usize,
    pub encoding: Encoding,
    pub big_endian: bool,
    pub offset: u64,
    /// `None` if they run to the end of the file.
    pub bytes: Option<u64>,
}

struct Pcm {
    input: Input,
    layout: Layout,
    info: AudioInfo,
    position: u64,
    length: u64,
    buffer: Vec<u8>,
}

pub(super) fn open(mut input: Input, layout: Layout) -> Result<(AudioInfo, Box<dyn Decoder>), AudioError> {
    check_shape(layout.rate, layout.channels)?;
    let frame = (layout.channels * layout.encoding.bytes()) as u64;
    let present = input.seek(SeekFrom::End(0))?.saturating_sub(layout.offset) / frame;
    let length = layout.bytes.map_or(present, |bytes| bytes / frame);
    if length > present {
        return Err(AudioError::Truncated { seconds: present as f64 / f64::from(layout.rate) });
    }
    if length == 0 {
        return Err(AudioError::Empty);
    }
    input.seek(SeekFrom::Start(layout.offset))?;
    let info = AudioInfo { rate: layout.rate, channels: layout.channels, samples: Some(length) };
    Ok((info, Box::new(Pcm { input, layout, info, position: 0, length, buffer: Vec::new() })))
}

impl Decoder for Pcm {
    fn read(&mut self, wanted: usize, out: &mut Vec<f32>) -> Result<bool, AudioError> {
        let Layout { encoding, channels, .. } = self.layout;
        let count = (self.length - self.position).min(wanted as u64);
        let start = out.len();
        self.buffer.resize(count as usize * channels * encoding.bytes(), 0);
        self.input.read_exact(&mut self.buffer)?;
        if self.layout.big_endian {
            self.buffer.chunks_exact_mut(encoding.bytes()).for_each(<[u8]>::reverse);
        }
        encoding.decode(&self.buffer, out);
        if matches!(encoding, Encoding::F32 | Encoding::F64) {
            check_samples(&out[start..], self.position, self.info)?;
        }
        self.position += count;
        Ok(self.position < self.length)
    }

    fn skip(&mut self, samples: u64) -> Result<bool, AudioError> {
        if samples < self.length {
            let frame = (self.layout.channels * self.layout.encoding.bytes()) as u64;
            self.input.seek(SeekFrom::Start(self.layout.offset + samples * frame))?;
            self.position = samples;
        }
        Ok(samples < self.length)
    }
}

/// Fills `header`, taking the end of the file for truncation.
pub(super) fn read_header(input: &mut impl Read, header: &mut [u8]) -> Result<(), AudioError> {
    input.read_exact(header).map_err(|error| match error.kind() {
        std::io::ErrorKind::UnexpectedEof => AudioError::Truncated { seconds: 0.0 },
        _ => error.into(),
    })
}
