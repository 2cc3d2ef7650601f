//! One pass over a recording that hands each span its samples.

use super::channels::Downmix;
use super::resample::Resampler;
use super::{AudioInfo, AudioSource, Decoder, Span, check_shape, open};
use crate::AudioError;
use std::ops::Range;

/// Samples decoded at a time at first: few enough to stay in cache, and for the allocator to reuse the buffers.
const SMALL_BATCH: usize = 1 << 14;
/// After this many seconds the recording counts as long, and is worth several threads.
const LONG_SECONDS: u64 = 60;
/// Samples decoded at a time from then on, for each thread: enough for a task of each kind.
const LARGE_BATCH: usize = 1 << 19;
/// More threads than this get no larger batches, which bounds the memory.
const MOST_THREADS: usize = 16;

/// The next samples of one span.
pub(crate) struct Piece<'a> {
    pub span: usize,
    pub samples: &'a [f32],
    pub last: bool,
}

type Sink<'a> = dyn FnMut(Piece<'_>) + Send + 'a;

/// One channel, or the mix, and the spans that want it.
struct Track {
    downmix: Downmix,
    /// After a seek, how many samples are still to come before the resampler's entry point.
    lead_in: usize,
    resampler: Option<Resampler>,
    /// Where the next samples lie, at the wanted rate.
    position: u64,
    /// The unfinished spans by index.
    spans: Vec<(usize, Range<u64>)>,
}

impl Track {
    fn new(channel: Option<usize>, info: AudioInfo, rate: u32) -> Self {
        Self {
            downmix: Downmix::new(channel, info.channels, info.rate),
            lead_in: 0,
            resampler: (info.rate != rate).then(|| Resampler::new(info.rate, rate)),
            position: 0,
            spans: Vec::new(),
        }
    }

    fn feed(&mut self, interleaved: &[f32], ended: bool, sink: &mut Sink<'_>) {
        let mut samples = self.downmix.process(interleaved, ended);
        let dropped = self.lead_in.min(samples.len());
        self.lead_in -= dropped;
        samples = &samples[dropped..];
        if let Some(resampler) = &mut self.resampler {
            samples = resampler.process(samples, ended);
        }
        let from = self.position;
        let to = from + samples.len() as u64;
        let place = |sample: u64| (sample.clamp(from, to) - from) as usize;
        self.spans.retain(|(span, range)| {
            let samples = &samples[place(range.start)..place(range.end)];
            let last = ended || range.end <= to;
            if last || !samples.is_empty() {
                sink(Piece { span: *span, samples, last });
            }
            !last
        });
        self.position = to;
    }
}

fn tracks(spans: &[Span], info: AudioInfo, rate: u32) -> Result<Vec<Track>, AudioError> {
    let sample_at = |seconds: f64| (seconds * f64::from(rate)).round() as u64;
    let mut tracks: Vec<Track> = Vec::new();
    for (index, &Span { start, end, channel }) in spans.iter().enumerate() {
        if let Some(channel) = channel.filter(|&channel| channel >= info.channels) {
            return Err(AudioError::NoSuchChannel { channel, channels: info.channels });
        }
        let track = tracks.iter().position(|track| track.downmix.channel == channel).unwrap_or(tracks.len());
        if track == tracks.len() {
            tracks.push(Track::new(channel, info, rate));
        }
        let start = sample_at(start);
        let end = end.map_or(u64::MAX, sample_at).max(start);
        tracks[track].spans.push((index, start..end));
    }
    Ok(tracks)
}

/// Jumps as near to the first span as leaves every sample the same, if the decoder can. Returns how far it went.
fn seek(decoder: &mut dyn Decoder, tracks: &mut [Track]) -> Result<u64, AudioError> {
    let first = tracks.iter().flat_map(|track| &track.spans).map(|(_, range)| range.start).min().unwrap_or(0);
    let resampler = tracks.first().and_then(|track| track.resampler.as_ref());
    let (input_start, output_start) = resampler.map_or((first, first), |resampler| resampler.entry_point(first));
    let skipped = tracks.iter().map(|track| track.downmix.entry_point(input_start)).min().unwrap_or(0);
    if skipped == 0 || !decoder.skip(skipped)? {
        return Ok(0);
    }
    for track in tracks {
        track.lead_in = (input_start - skipped) as usize;
        track.position = output_start;
    }
    Ok(skipped)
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
    decoder.limit_to(rate);
    let mut tracks = tracks(spans, info, rate)?;
    let skipped = seek(&mut *decoder, &mut tracks)?;

    let large_batch = LARGE_BATCH * rayon::current_num_threads().min(MOST_THREADS);
    let mut batch = Vec::new();
    let mut next = Vec::new();
    let mut decoded = 0;
    let mut more = decoder.read(SMALL_BATCH.div_ceil(info.channels), &mut batch)?;
    if batch.is_empty() && !more {
        return Err(AudioError::Empty);
    }
    loop {
        decoded += (batch.len() / info.channels) as u64;
        tracks.retain(|track| !track.spans.is_empty());
        let stop = !more || (tracks.is_empty() && !to_the_end);
        let mut feed = || tracks.iter_mut().for_each(|track| track.feed(&batch, !more, sink));
        if stop {
            feed();
            return Ok((info, skipped + decoded));
        }
        next.clear();
        more = if decoded < LONG_SECONDS * u64::from(info.rate) {
            feed();
            decoder.read(SMALL_BATCH.div_ceil(info.channels), &mut next)?
        } else {
            let ((), more) = rayon::join(feed, || decoder.read(large_batch / info.channels, &mut next));
            more?
        };
        std::mem::swap(&mut batch, &mut next);
    }
}
