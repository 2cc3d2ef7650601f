//! Where a recording's content is.

use crate::names::to_text;
use frontend::AudioSource;
use io_formats::script::{Commands, Entry};
use senone_inference::Sample;
use std::path::PathBuf;
use std::sync::Arc;

/// Where a recording's content is.
#[derive(Clone, Debug)]
pub enum Source {
    /// An audio file.
    File(PathBuf),
    /// The bytes of an audio file.
    Memory(Arc<[u8]>),
    /// Audio at an offset of an archive, or from a command that may be run: a line of `wav.scp`.
    Script(Entry),
    /// Ready-made features: a line of `feats.scp`, which may be run.
    Features(Entry),
}

impl Source {
    /// One channel of samples in memory: `i16`, or floats from −1 to 1.
    pub fn samples(samples: &[impl Sample], rate: u32) -> Self {
        Self::interleaved(samples, 1, rate)
    }

    /// The same for several `channels`, with a sample of each in turn.
    pub fn interleaved(samples: &[impl Sample], channels: u16, rate: u32) -> Self {
        const IEEE_FLOAT: u16 = 3;
        const SAMPLE_BYTES: u16 = 4;
        const FORMAT_BYTES: u32 = 16;
        /// The size of a chunk that lasts to the end of the file.
        const STREAMED: u32 = u32::MAX;
        let block_bytes = SAMPLE_BYTES.saturating_mul(channels);
        let header: [&[u8]; 12] = [
            b"RIFF",
            &STREAMED.to_le_bytes(),
            b"WAVEfmt ",
            &FORMAT_BYTES.to_le_bytes(),
            &IEEE_FLOAT.to_le_bytes(),
            &channels.to_le_bytes(),
            &rate.to_le_bytes(),
            &rate.saturating_mul(block_bytes.into()).to_le_bytes(),
            &block_bytes.to_le_bytes(),
            &(8 * SAMPLE_BYTES).to_le_bytes(),
            b"data",
            &STREAMED.to_le_bytes(),
        ];
        let full_scale = 1.0f32.scaled();
        let mut wav = header.concat();
        wav.extend(samples.iter().flat_map(|sample| (sample.scaled() / full_scale).to_le_bytes()));
        Self::Memory(wav.into())
    }

    /// Its content, if that is audio.
    pub fn audio(&self) -> Result<AudioSource, String> {
        match self {
            Self::File(path) => Ok(AudioSource::path(path)),
            Self::Memory(bytes) => Ok(AudioSource::bytes(Arc::clone(bytes))),
            Self::Script(entry) => {
                Ok(AudioSource::bytes(&*entry.read(Commands::Allow).map_err(|error| error.to_string())?))
            }
            Self::Features(_) => Err("it has features but no audio".into()),
        }
    }

    /// The file or command, for messages.
    pub fn describe(&self) -> String {
        match self {
            Self::File(path) => to_text(path),
            Self::Memory(_) => "audio in memory".into(),
            Self::Script(entry) | Self::Features(entry) => entry.input.to_string(),
        }
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(own), Self::File(other)) => own == other,
            // The utterances of a long recording share its bytes, which need not be compared for each.
            (Self::Memory(own), Self::Memory(other)) => Arc::ptr_eq(own, other) || own == other,
            (Self::Script(own), Self::Script(other)) | (Self::Features(own), Self::Features(other)) => own == other,
            _ => false,
        }
    }
}
