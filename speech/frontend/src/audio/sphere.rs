//! The header of NIST SPHERE files: `NIST_1A`, the header's size, then lines of `name -type value`.

use super::pcm::{Encoding, Layout, read_header};
use super::{AudioSource, Input};
use crate::AudioError;
use std::io::Seek;

/// The header is 1024 bytes in nearly every file, and a few times that in the rest.
const MAX_HEADER: usize = 1 << 20;

pub(super) fn layout(source: &AudioSource, input: &mut Input) -> Result<Layout, AudioError> {
    input.rewind()?;
    let mut start = [0; 16];
    read_header(input, &mut start)?;
    let size = String::from_utf8_lossy(&start[8..]).trim().parse().ok().filter(|size| (16..=MAX_HEADER).contains(size));
    let size = size.ok_or(AudioError::NotAudio)?;
    let mut header = vec![0; size - start.len()];
    read_header(input, &mut header)?;
    let header = String::from_utf8_lossy(&header);
    let field = |name: &str| {
        let mut lines = header.lines().take_while(|line| line.trim() != "end_head").map(str::split_whitespace);
        lines.find_map(|mut words| if words.next()? == name { words.nth(1) } else { None })
    };
    let number = |name: &str| field(name)?.parse::<f64>().ok();

    let coding = field("sample_coding").unwrap_or("pcm");
    let encoding = match (coding, number("sample_n_bytes").unwrap_or(2.0) as usize) {
        ("ulaw" | "mu-law", _) => Encoding::MuLaw,
        ("alaw", _) => Encoding::ALaw,
        ("pcm", 1) => Encoding::I8,
        ("pcm", 2) => Encoding::I16,
        ("pcm", 3) => Encoding::I24,
        ("pcm", 4) => Encoding::I32,
        ("pcm", width) => return Err(AudioError::bad_header(format!("{width}-byte samples"))),
        _ if coding.contains("shorten") => return Err(source.unsupported("Shorten-compressed SPHERE")),
        _ => return Err(source.unsupported(format!("SPHERE {coding:?}"))),
    };
    let rate = number("sample_rate").ok_or_else(|| AudioError::bad_header("the header has no sample_rate"))?;
    let channels = number("channel_count").unwrap_or(1.0);
    let count = number("sample_count").filter(|&count| count > 0.0);
    Ok(Layout {
        rate: rate.round() as u32,
        channels: channels as usize,
        encoding,
        big_endian: field("sample_byte_format").is_some_and(|order| order.ends_with("10")),
        offset: size as u64,
        bytes: count.map(|count| (count * channels * encoding.bytes() as f64) as u64),
    })
}
