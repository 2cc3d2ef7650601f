//! Which of an MP4 file's decoded samples are the recording.
//!
//! An AAC encoder puts 1024 or 2112 samples before the first real one, and says so in the track's edit list
//! (ISO 14496-12, 8.6.6) or in Apple's `iTunSMPB` tag. Symphonia applies neither, which would make every time late.

use super::Input;
use super::trim::Trim;
use crate::AudioError;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

/// The most boxes looked at in one parent.
const MAX_BOXES: usize = 1000;
/// As much of a box as is looked at: enough for a header, or for two long entries of an edit list.
const PEEK_BYTES: usize = 48;

/// What a track plays, in seconds.
#[derive(Clone, Copy, Default)]
pub(super) struct Edit {
    /// How long after the movie's first track this one begins.
    wait: f64,
    /// Where in its samples it begins.
    start: f64,
    /// 0 if that is not known.
    duration: f64,
}

impl Edit {
    pub fn at(&self, rate: u32) -> Trim {
        let samples = |seconds: f64| (seconds * f64::from(rate)).round() as u64;
        let length = Some(samples(self.duration)).filter(|&length| length > 0);
        Trim { wait: samples(self.wait), delay: samples(self.start), length }
    }
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// The first bytes of `range`, padded with zeros.
fn peek(input: &mut Input, range: &Range<u64>) -> io::Result<[u8; PEEK_BYTES]> {
    let mut bytes = [0; PEEK_BYTES];
    input.seek(SeekFrom::Start(range.start))?;
    input.read_exact(&mut bytes[..(range.end - range.start).min(PEEK_BYTES as u64) as usize])?;
    Ok(bytes)
}

/// The bodies of the boxes called `name` directly inside `parent`; `None` if the samples or their index overrun it.
fn children(input: &mut Input, mut parent: Range<u64>, name: &[u8; 4]) -> Option<Vec<Range<u64>>> {
    let mut found = Vec::new();
    for _ in 0..MAX_BOXES {
        let Ok(header) = peek(input, &parent) else { break };
        let (skip, size) = match big_endian(&header[..4]) {
            0 => (8, parent.end - parent.start),
            1 => (16, big_endian(&header[8..16])),
            size => (8, size),
        };
        if size < skip || size > parent.end - parent.start {
            if size >= skip && matches!(&header[4..8], b"mdat" | b"moov") {
                return None;
            }
            break;
        }
        if &header[4..8] == name {
            found.push(parent.start + skip..parent.start + size);
        }
        parent.start += size;
    }
    Some(found)
}

fn find(input: &mut Input, parent: &Range<u64>, path: &[&[u8; 4]]) -> Option<[u8; PEEK_BYTES]> {
    let body =
        path.iter().try_fold(parent.clone(), |parent, name| children(input, parent, name)?.into_iter().next())?;
    peek(input, &body).ok()
}

/// The field that follows two times, which are twice as long in version 1: a time scale, or a track's id.
fn after_times(header: [u8; PEEK_BYTES]) -> u64 {
    big_endian(&header[if header[0] == 1 { 20 } else { 12 }..][..4])
}

/// A track's first edit that plays something (ISO 14496-12, 8.6.6).
fn edit(input: &mut Input, movie: &Range<u64>, track: &Range<u64>) -> Option<Edit> {
    let movie_scale = after_times(find(input, movie, &[b"mvhd"])?).max(1) as f64;
    let media_scale = after_times(find(input, track, &[b"mdia", b"mdhd"])?).max(1) as f64;
    let list = find(input, track, &[b"edts", b"elst"])?;
    let width = if list[0] == 1 { 8 } else { 4 };
    let count = big_endian(&list[4..8]) as usize;
    let mut wait = 0.0;
    // An entry is a duration, a start and a speed. A start of −1 is a wait before the track begins.
    for (index, entry) in list[8..].chunks_exact(2 * width + 4).take(count).enumerate() {
        let duration = big_endian(&entry[..width]) as f64 / movie_scale;
        let start = &entry[width..2 * width];
        if start[0] < 0x80 {
            let is_last = index + 1 == count;
            return Some(Edit {
                wait,
                start: big_endian(start) as f64 / media_scale,
                duration: if is_last { duration } else { 0.0 },
            });
        }
        wait += duration;
    }
    None
}

/// Each track's id and its edit.
pub(super) fn edits(input: &mut Input) -> Result<Vec<(u32, Edit)>, AudioError> {
    let whole = 0..input.byte_len().unwrap_or(0);
    let movie = children(input, whole, b"moov").and_then(|mut movies| movies.pop());
    let movie = movie.ok_or(AudioError::Truncated { seconds: 0.0 })?;
    let mut edits = Vec::new();
    for track in children(input, movie.clone(), b"trak").unwrap_or_default() {
        if let Some(header) = find(input, &track, &[b"tkhd"]) {
            edits.push((after_times(header) as u32, edit(input, &movie, &track).unwrap_or_default()));
        }
    }
    let least_wait = edits.iter().map(|(_, edit)| edit.wait).fold(f64::INFINITY, f64::min);
    for (_, edit) in &mut edits {
        edit.wait -= least_wait;
    }
    Ok(edits)
}
