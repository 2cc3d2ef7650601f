//! WAV files as values of a table. Only their extent is understood here, not their samples.

use super::{Codec, Decoder, Encoder, checked_serde};
use crate::decoder::unexpected;
use crate::error::ensure;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};

/// A name and a size open each chunk, and the file itself.
const CHUNK_HEADER_BYTES: usize = 8;

/// The bytes of a RIFF WAVE file. One that was streamed without its length has the length filled in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Wave {
    /// From `RIFF` on.
    pub bytes: Vec<u8>,
}
checked_serde!(Wave);

/// Whether this is what programs that write to a pipe give as the size of the samples. SoX rounds its own to whole ones.
fn is_unknown(size: u32) -> bool {
    matches!(size, 0 | 0x7FFF_0000..=0x7FFF_FFFF | u32::MAX)
}

/// Where a WAV file's parts end, in bytes from its start.
pub(crate) struct WaveExtent {
    header: usize,
    /// `None` if it was streamed without its length, and so takes all that follows.
    pub length: Option<u64>,
}

impl WaveExtent {
    /// Reads the header at `input`, and leaves it in place.
    pub fn of(input: &mut Decoder) -> Result<Self> {
        let start = input.position;
        if input.ahead(4) != b"RIFF" {
            return Err(unexpected("a WAV file", input.ahead(4)));
        }
        let [_, size, _]: [[u8; 4]; 3] = bytemuck::cast(input.array::<12>()?);
        let declared = u64::from(u32::from_le_bytes(size)) + CHUNK_HEADER_BYTES as u64;
        let sample_bytes = loop {
            let [name, size]: [[u8; 4]; 2] = bytemuck::cast(input.array::<CHUNK_HEADER_BYTES>()?);
            let size = u32::from_le_bytes(size);
            if &name == b"data" {
                break size;
            }
            input.take(u64::from(size).next_multiple_of(2))?;
        };
        let header = input.position - start;
        input.position = start;
        let is_truly_empty = sample_bytes == 0 && declared == header as u64;
        if is_unknown(sample_bytes) && !is_truly_empty {
            return Ok(Self { header, length: None });
        }
        ensure!(declared >= header as u64, "a WAV file of {declared} bytes has no room for its header");
        Ok(Self { header, length: Some(declared) })
    }
}

impl Codec for Wave {
    const HEADER: bool = false;

    fn decode(input: &mut Decoder) -> Result<Self> {
        let extent = WaveExtent::of(input)?;
        if let Some(length) = extent.length {
            return Ok(Self { bytes: input.take(length)?.to_vec() });
        }
        let mut bytes = input.rest().to_vec();
        for end in [CHUNK_HEADER_BYTES, extent.header] {
            let size = u32::try_from(bytes.len() - end).map_err(|_| Error::malformed("a WAV file is over 4 GiB"))?;
            bytes[end - 4..end].copy_from_slice(&size.to_le_bytes());
        }
        Ok(Self { bytes })
    }

    fn encode(&self, out: &mut Encoder) {
        out.raw(&self.bytes);
    }

    fn check(&self) -> Result<()> {
        let size = (self.bytes.len().saturating_sub(CHUNK_HEADER_BYTES) as u32).to_le_bytes();
        ensure!(self.bytes.starts_with(&[*b"RIFF", size, *b"WAVE"].concat()), "this is not a whole WAV file");
        Ok(())
    }
}
