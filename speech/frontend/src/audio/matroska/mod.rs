//! Matroska and WebM, cut down to what Symphonia needs for the sound.
//!
//! Symphonia refuses a whole file for chapters as FFmpeg writes them, and takes the end of a browser's recording, whose
//! size was never filled in, for a file that is cut off. So it is given the header, the tracks and the clusters alone,
//! with a true size. The layout is that of RFC 8794 and RFC 9559: an element is an id, a size and a body.

mod clock;

pub(super) use clock::Clock;

use super::Input;
use super::pcm::read_header;
use crate::AudioError;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use symphonia::core::io::MediaSource;

/// The id of the header, which opens the file.
pub(super) const MAGIC: [u8; 4] = [0x1a, 0x45, 0xdf, 0xa3];
const SEGMENT: u32 = 0x1853_8067;
const INFO: u32 = 0x1549_a966;
const TRACKS: u32 = 0x1654_ae6b;
const CLUSTER: u32 = 0x1f43_b675;
/// An empty index. It ends a last cluster that has no size.
const EMPTY_CUES: &[u8] = &[0x1c, 0x53, 0xbb, 0x6b, 0x80];
/// The most bytes of the header, the segment's information or the tracks. Each is some kilobytes at most.
const MAX_ELEMENT_BYTES: u64 = 16 << 20;

struct Element {
    id: u64,
    start: u64,
    /// `None` if its size was never filled in.
    end: Option<u64>,
}

/// A number whose leading zeros count its further bytes, with the one that ends them, and how many bits follow that.
fn variable_number(reader: &mut impl Read) -> Result<(u64, u32), AudioError> {
    let mut bytes = [0; 8];
    read_header(reader, &mut bytes[..1])?;
    let length = bytes[0].leading_zeros() + 1;
    read_header(
        reader,
        bytes.get_mut(1..length as usize).ok_or_else(|| AudioError::bad_header("an element of no length"))?,
    )?;
    Ok((u64::from_be_bytes(bytes) >> (64 - 8 * length), 7 * length))
}

impl Element {
    /// Reads an element's id and size, and leaves `reader` at its body.
    fn read(reader: &mut (impl Read + Seek)) -> Result<Self, AudioError> {
        let start = reader.stream_position()?;
        let (id, _) = variable_number(reader)?;
        let (marked_size, bits) = variable_number(reader)?;
        let all_ones = (1 << bits) - 1;
        let size = marked_size & all_ones;
        let body = reader.stream_position()?;
        Ok(Self { id, start, end: (size != all_ones).then_some(body + size) })
    }

    fn is(&self, id: u32) -> bool {
        self.id == u64::from(id)
    }

    /// The whole element. Leaves `reader` at its end.
    fn bytes(&self, reader: &mut (impl Read + Seek)) -> Result<Vec<u8>, AudioError> {
        let length = self.end.map(|end| end - self.start).filter(|&length| length <= MAX_ELEMENT_BYTES);
        let mut bytes = vec![0; length.ok_or_else(|| AudioError::bad_header("a header of impossible size"))? as usize];
        reader.seek(SeekFrom::Start(self.start))?;
        read_header(reader, &mut bytes).map(|()| bytes)
    }
}

/// Bytes that are read once. Only by their length does Symphonia tell their end from a cut.
struct Stream<R> {
    reader: R,
    length: u64,
}

impl<R: Read> Read for Stream<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer)
    }
}

impl<R> Seek for Stream<R> {
    fn seek(&mut self, _: SeekFrom) -> io::Result<u64> {
        Err(io::ErrorKind::NotSeekable.into())
    }
}

impl<R: Read + Send + Sync> MediaSource for Stream<R> {
    fn is_seekable(&self) -> bool {
        false
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.length)
    }
}

/// The file without its chapters, tags, attachments and indexes, as a stream.
pub(super) fn sound_only(mut input: Input) -> Result<Input, AudioError> {
    let file_end = input.seek(SeekFrom::End(0))?;
    input.rewind()?;
    let mut reader = BufReader::new(input);
    let header = Element::read(&mut reader)?.bytes(&mut reader)?;
    let segment = Element::read(&mut reader)?;
    if !segment.is(SEGMENT) {
        return Err(AudioError::bad_header("no segment follows the header"));
    }
    let end = segment.end.unwrap_or(file_end);
    if end > file_end {
        return Err(AudioError::Truncated { seconds: 0.0 });
    }

    let mut info = None;
    let mut tracks = None;
    let mut first_cluster = None;
    let (info, tracks, first_cluster) = loop {
        let element = Element::read(&mut reader)?;
        if element.is(INFO) {
            info = Some(element.bytes(&mut reader)?);
        } else if element.is(TRACKS) {
            tracks = Some(element.bytes(&mut reader)?);
        } else if element.is(CLUSTER) {
            first_cluster.get_or_insert(element.start);
        }
        if let (Some(info), Some(tracks), Some(first_cluster)) = (&info, &tracks, first_cluster) {
            break (info, tracks, first_cluster);
        }
        let next =
            element.end.filter(|&next| next < end).ok_or_else(|| AudioError::bad_header("no tracks or no samples"))?;
        let ahead = next - reader.stream_position()?;
        reader.seek_relative(ahead as i64)?;
    };

    let cluster_bytes = end.saturating_sub(first_cluster);
    let size = (info.len() + tracks.len() + EMPTY_CUES.len()) as u64 + cluster_bytes;
    let marked_size = 1 << 56 | size;
    let head = [&header[..], &SEGMENT.to_be_bytes(), &marked_size.to_be_bytes(), info, tracks].concat();
    let mut input = reader.into_inner();
    input.seek(SeekFrom::Start(first_cluster))?;
    let length = (head.len() + EMPTY_CUES.len()) as u64 + cluster_bytes;
    let reader = Cursor::new(head).chain(input.take(cluster_bytes)).chain(EMPTY_CUES);
    Ok(Box::new(Stream { reader, length }))
}
