//! Audio files to samples. The format is told from the content, never from the name.

mod channels;
mod compressed;
mod matroska;
mod mp3;
mod mp4;
mod opus;
mod panics;
mod pcm;
mod resample;
mod sphere;
mod stream;
mod trim;
mod wav;

pub(crate) use stream::{Piece, stream};

use crate::{AudioError, RATES};
use primitives::simd::{dispatch, level};
use std::io::{Cursor, Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;
use symphonia::core::io::MediaSource;

/// The most channels that a file may have.
const MAX_CHANNELS: usize = 256;
/// What a floating-point sample of 1 becomes: that of a 16-bit integer.
const FULL_SCALE: f32 = 32768.0;
/// The largest sample that is read. Some programs store floats at 16-bit scale, which is 2³⁰ here and works well enough.
const MAX_SAMPLE: f32 = 4e9;

/// How much of a file tells its format: enough for the key that opens a Kaldi archive.
const HEAD_BYTES: usize = 512;

/// Where an audio file's bytes are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AudioSource {
    /// On disk.
    Path(PathBuf),
    /// In memory.
    Bytes(Arc<[u8]>),
}

impl AudioSource {
    /// A file on disk.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self::Path(path.into())
    }

    /// A file's content.
    pub fn bytes(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self::Bytes(bytes.into())
    }

    /// The error for a codec that we lack, with a command that a shell can take as it stands.
    fn unsupported(&self, codec: impl Into<String>) -> AudioError {
        let quote = |path: PathBuf| format!("'{}'", path.display().to_string().replace('\'', r"'\''"));
        let path = match self {
            // Anchored, so that no name is taken for an option or a protocol.
            Self::Path(path) => PathBuf::from(".").join(path),
            Self::Bytes(_) => PathBuf::from("INPUT"),
        };
        let is_wav = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wav"));
        let target = path.with_extension(if is_wav { "flac" } else { "wav" });
        AudioError::Unsupported { codec: codec.into(), command: format!("ffmpeg -i {} {}", quote(path), quote(target)) }
    }
}

/// What a file's header says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AudioInfo {
    /// Samples a second.
    pub rate: u32,
    /// 1 for mono, 2 for stereo.
    pub channels: usize,
    /// Samples in each channel, if that is known without decoding.
    pub samples: Option<u64>,
}

/// A stretch of a recording. Times are rounded to the nearest sample, and what lies outside the recording is left out.
///
/// Set the fields that you need and end with `..Span::WHOLE`, since later versions may add more.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span {
    /// In seconds.
    pub start: f64,
    /// In seconds; `None` is the end of the recording.
    pub end: Option<f64>,
    /// Counted from 0; `None` is the mean of all, with any channel inverted that would cancel the others.
    pub channel: Option<usize>,
}

impl Span {
    /// The whole recording, mixed down.
    pub const WHOLE: Self = Self { start: 0.0, end: None, channel: None };
}

type Input = Box<dyn MediaSource>;

/// A source of interleaved samples at 16-bit scale.
trait Decoder: Send {
    /// Appends about `wanted` samples of each channel, and says whether there may be more.
    fn read(&mut self, wanted: usize, out: &mut Vec<f32>) -> Result<bool, AudioError>;

    /// Before any `read`, says that the samples will be resampled to `rate`. What lies above its band may then be wrong.
    fn limit_to(&mut self, _rate: u32) {}

    /// Before any `read`, jumps over `samples` samples of each channel if that is cheap, and says whether it did.
    fn skip(&mut self, _samples: u64) -> Result<bool, AudioError> {
        Ok(false)
    }
}

/// Formats that we can name but not read: an offset, the bytes that stand there, and the name.
const FOREIGN: [(usize, &[u8], &str); 14] = [
    (0, b"ajkg", "Shorten"),
    (0, b"wvpk", "WavPack"),
    (0, b"MAC ", "Monkey's Audio"),
    (0, b"#!AMR", "AMR"),
    (0, b".snd", "Sun AU"),
    (0, b"caff", "Core Audio (CAF)"),
    (0, b"RIFX", "Big-endian WAV"),
    (0, b"FLV\x01", "Flash video"),
    (0, b"\x30\x26\xb2\x75", "Windows Media"),
    (0, b"\x0b\x77", "AC-3"),
    (4, b"moov", "Old QuickTime"),
    (4, b"wide", "Old QuickTime"),
    (8, b"AVI ", "AVI"),
    (28, b"Speex", "Speex"),
];

fn open(source: &AudioSource) -> Result<(AudioInfo, Box<dyn Decoder>), AudioError> {
    let mut input: Input = match source {
        AudioSource::Path(path) => Box::new(std::fs::File::open(path)?),
        AudioSource::Bytes(bytes) => Box::new(Cursor::new(Arc::clone(bytes))),
    };
    let mut head = Vec::with_capacity(HEAD_BYTES);
    input.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    // Symphonia would pass over the key, and take the archive's first recording for the one that was meant.
    let key_length = head.iter().take_while(|&&byte| byte > b' ').count();
    if head[key_length..].starts_with(b" RIFF") {
        return Err(AudioError::Archive);
    }
    if let Some((.., name)) =
        FOREIGN.iter().find(|(offset, magic, _)| head.get(*offset..).is_some_and(|rest| rest.starts_with(magic)))
    {
        return Err(source.unsupported(*name));
    }
    let layout = match head.as_slice() {
        [] => return Err(AudioError::Empty),
        [b'R', b'I', b'F', b'F', ..] | [b'R', b'F', b'6', b'4', ..] | [b'r', b'i', b'f', b'f', ..] => {
            wav::layout(source, &mut input, &head)?
        }
        [b'N', b'I', b'S', b'T', ..] => Some(sphere::layout(source, &mut input)?),
        _ => None,
    };
    match layout {
        Some(layout) => pcm::open(input, layout),
        None => {
            input.rewind()?;
            compressed::open(source, input, &head)
        }
    }
}

fn check_shape(rate: u32, channels: usize) -> Result<(), AudioError> {
    if !(1..=MAX_CHANNELS).contains(&channels) {
        return Err(AudioError::bad_header(format!("{channels} channels, where 1 to {MAX_CHANNELS} can be read")));
    }
    if RATES.contains(&rate) { Ok(()) } else { Err(AudioError::Rate(rate)) }
}

/// Refuses floating-point samples whose squares could overflow. `first` is the place of `samples` in each channel.
fn check_samples(samples: &[f32], first: u64, info: AudioInfo) -> Result<(), AudioError> {
    let sound = |sample: &f32| sample.abs() <= MAX_SAMPLE;
    if dispatch!(level(), _ => samples.iter().fold(true, |all, sample| all & sound(sample))) {
        return Ok(());
    }
    let place = samples.iter().take_while(|sample| sound(sample)).count() / info.channels;
    Err(AudioError::BadSample { seconds: (first + place as u64) as f64 / f64::from(info.rate) })
}

/// `samples` at the rate `from`, as they would be read at the rate `to`.
pub fn resample(samples: &[f32], from: u32, to: u32) -> Result<Vec<f32>, AudioError> {
    check_shape(from, 1)?;
    check_shape(to, 1)?;
    check_samples(samples, 0, AudioInfo { rate: from, channels: 1, samples: None })?;
    Ok(if from == to { samples.to_vec() } else { resample::Resampler::new(from, to).process(samples, true).to_vec() })
}

/// Reads only the header.
pub fn probe(source: &AudioSource) -> Result<AudioInfo, AudioError> {
    open(source).map(|(info, _)| info)
}

/// The samples of one span at `rate`, at 16-bit scale.
///
/// A compressed file is decoded from its start, so use [`stream_spans`] for many spans of one recording.
pub fn read_samples(source: &AudioSource, span: Span, rate: u32) -> Result<Vec<f32>, AudioError> {
    let mut all = Vec::new();
    stream_spans(source, &[span], rate, &mut |_, samples, _| all.extend_from_slice(samples))?;
    Ok(all)
}

/// Decodes `source` once, and calls `sink` with a span's index, its next samples at `rate`, and whether they are its
/// last. Every span gets exactly one last call, perhaps with no samples.
pub fn stream_spans(
    source: &AudioSource,
    spans: &[Span],
    rate: u32,
    sink: &mut (dyn FnMut(usize, &[f32], bool) + Send),
) -> Result<(), AudioError> {
    stream(source, spans, rate, false, &mut |piece| sink(piece.span, piece.samples, piece.last)).map(|_| ())
}
