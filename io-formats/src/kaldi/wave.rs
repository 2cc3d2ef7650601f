//! WAV files as values of a table. Only their extent is understood here, not their samples.

use super::decoder::unexpected;
use super::{Codec, Decoder, Encoder, checked_serde};
use crate::error::ensure;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};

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

impl Codec for Wave {
    const HEADER: bool = false;

    fn decode(input: &mut Decoder) -> Result<Self> {
        let start = input.position;
        if input.ahead(4) != b"RIFF" {
            return Err(unexpected("a WAV file", input.ahead(4)));
        }
        let [_, declared, _]: [[u8; 4]; 3] = bytemuck::cast(input.array::<12>()?);
        let samples = loop {
            let [name, size]: [[u8; 4]; 2] = bytemuck::cast(input.array::<8>()?);
            let size = u32::from_le_bytes(size);
            if &name == b"data" {
                break size;
            }
            input.take(u64::from(size).next_multiple_of(2))?;
        };
        let (header, declared) = (input.position - start, u64::from(u32::from_le_bytes(declared)) + 8);
        input.position = start;
        let truly_empty = samples == 0 && declared == header as u64;
        if truly_empty || !is_unknown(samples) {
            ensure!(declared >= header as u64, "a WAV file of {declared} bytes has no room for its header");
            return Ok(Self { bytes: input.take(declared)?.to_vec() });
        }
        let mut bytes = input.rest().to_vec();
        for end in [8, header] {
            let size = u32::try_from(bytes.len() - end).map_err(|_| Error::malformed("a WAV file is over 4 GiB"))?;
            bytes[end - 4..end].copy_from_slice(&size.to_le_bytes());
        }
        Ok(Self { bytes })
    }

    fn encode(&self, out: &mut Encoder) {
        out.raw(&self.bytes);
    }

    fn check(&self) -> Result<()> {
        let size = (self.bytes.len().saturating_sub(8) as u32).to_le_bytes();
        ensure!(self.bytes.starts_with(&[*b"RIFF", size, *b"WAVE"].concat()), "this is not a whole WAV file");
        Ok(())
    }
}
