//! One pass over a recording that hands each span its samples.

use super::resample::Resampler;
use super::{AudioInfo, AudioSource, Span, check_shape, open};
use crate::AudioError;
use std::ops::Range;

/// Samples decoded at a time at first: few enough to stay in cache, and for the allocator to reuse the buffers.
const SMALL_BATCH: usize = 1 << 14;
/// After this many seconds the recording counts as long, and is worth several threads.
const LONG: u64 = 60;
/// Samples decoded at a time from then on.
const LARGE_BATCH: usize = 1 << 20;

/// The next samples of one span.
pub(crate) struct Piece<'a> {
    pub span: usize,
    pub samples: &'a [f32],
    pub last: bool,
}

type Sink<'a> = dyn FnMut(Piece<'_>) + Send + 'a;

/// One channel, or the mix, and the spans that want it.
struct Track {
    channel: Option<usize>,
    resampler: Option<Resampler>,
    /// Where the next samples lie, at the wanted rate.
    position: u64,
    /// The unfinished spans by index.
    spans: Vec<(usize, Range<u64>)>,
    mono: Vec<f32>,
}

impl Track {
    fn feed(&mut self, interleaved: &[f32], channels: usize, ended: bool, sink: &mut Sink<'_>) {
        let mut samples = interleaved;
        if channels > 1 {
            self.mono.clear();
            let frames = interleaved.chunks_exact(channels);
            match self.channel {
                Some(channel) => self.mono.extend(frames.map(|frame| frame[channel])),
                None if channels == 2 => self.mono.extend(interleaved.as_chunks().0.iter().map(|[a, b]| (a + b) / 2.0)),
                None => self.mono.extend(frames.map(|frame| frame.iter().sum::<f32>() / channels as f32)),
            }
            samples = &self.mono;
        }
        if let Some(resampler) = &mut self.resampler {
            samples = resampler.process(samples, ended);
        }
        let (from, to) = (self.position, self.position + samples.len() as u64);
        self.spans.retain(|(span, range)| {
            let place = |sample: u64| (sample.clamp(from, to) - from) as usize;
            let (samples, last) = (&samples[place(range.start)..place(range.end)], ended || range.end <= to);
            if last || !samples.is_empty() {
                sink(Piece { span: *span, samples, last });
            }
            !last
        });
        self.position = to;
    }
}

fn tracks(spans: &[Span], info: AudioInfo, rate: u32) -> Result<Vec<Track>, AudioError> {
    let mut tracks: Vec<Track> = Vec::new();
    for (index, &Span { start, end, channel }) in spans.iter().enumerate() {
        if let Some(channel) = channel.filter(|&channel| channel >= info.channels) {
            return Err(AudioError::NoSuchChannel { channel, channels: info.channels });
        }
        let track = tracks.iter().position(|track| track.channel == channel).unwrap_or_else(|| {
            let resampler = (info.rate != rate).then(|| Resampler::new(info.rate, rate));
            tracks.push(Track { channel, resampler, position: 0, spans: Vec::new(), mono: Vec::new() });
            tracks.len() - 1
        });
        let sample = |seconds: f64| (seconds * f64::from(rate)).round() as u64;
        tracks[track].spans.push((index, sample(start)..end.map_or(u64::MAX, sample).max(sample(start))));
    }
    Ok(tracks)
}

/// Returns the header and where decoding stopped, which is the length of the recording if `to_the_end` is set.
pub(crate) fn stream(
    source: &AudioSource,
    spans: &[Span],
    rate: u32,
    to_the_end: bool,
    sink: &mut Sink<'_>,
) -> Result<(AudioInfo, u64), AudioError> {
    check_shape(rate, 1)?;
    let (info, mut decoder) = open(source)?;
    let mut tracks = tracks(spans, info, rate)?;

    let first = tracks.iter().flat_map(|track| &track.spans).map(|(_, range)| range.start).min().unwrap_or(0);
    let resampler = tracks.first().and_then(|track| track.resampler.as_ref());
    let (mut skipped, position) = resampler.map_or((first, first), |resampler| resampler.entry_point(first));
    if skipped > 0 && decoder.skip(skipped)? {
        tracks.iter_mut().for_each(|track| track.position = position);
    } else {
        skipped = 0;
    }

    let (mut batch, mut next, mut decoded) = (Vec::new(), Vec::new(), 0);
    let mut more = decoder.read(SMALL_BATCH.div_ceil(info.channels), &mut batch)?;
    if batch.is_empty() && !more {
        return Err(AudioError::Empty);
    }
    loop {
        decoded += (batch.len() / info.channels) as u64;
        tracks.retain(|track| !track.spans.is_empty());
        let stop = !more || (tracks.is_empty() && !to_the_end);
        let mut feed = || tracks.iter_mut().for_each(|track| track.feed(&batch, info.channels, !more, sink));
        if stop {
            feed();
            return Ok((info, skipped + decoded));
        }
        next.clear();
        more = if decoded < LONG * u64::from(info.rate) {
            feed();
            decoder.read(SMALL_BATCH.div_ceil(info.channels), &mut next)?
        } else {
            rayon::join(feed, || decoder.read(LARGE_BATCH / info.channels, &mut next)).1?
        };
        std::mem::swap(&mut batch, &mut next);
    }
}
