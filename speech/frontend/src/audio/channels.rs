//! From interleaved channels to one signal, and how loud each channel is.

use crate::power::Power;

/// Polarity is judged in blocks of this many seconds: long enough to hold several words, and short enough to follow
/// a recording that was edited together from several sources.
const BLOCK_SECONDS: usize = 2;
/// The most values in a block, which bounds the memory that hundreds of channels take.
const MAX_BLOCK_VALUES: usize = 1 << 22;
/// A channel is inverted if its correlation with the mix so far is below this. Adding it would then give under a third
/// of the power that subtracting it does. Spaced microphones and separate talkers stay near zero or above it.
const OPPOSED_CORRELATION: f64 = -0.5;
/// The correlation is estimated from one sample in this many, which still leaves thousands in a block.
const CORRELATION_STRIDE: usize = 7;

/// Whether the second signal of `pairs` would largely cancel the first.
fn are_opposed(pairs: impl Iterator<Item = (f32, f32)>) -> bool {
    let mut first = Power::default();
    let mut second = Power::default();
    let mut sum_of_products = 0.0;
    for (a, b) in pairs {
        first.add(a);
        second.add(b);
        sum_of_products += f64::from(a) * f64::from(b);
    }
    let covariance = sum_of_products / first.count - first.mean() * second.mean();
    let scale = first.level() * second.level();
    scale > 0.0 && covariance < OPPOSED_CORRELATION * scale
}

/// Appends the mean of a block's channels, with those inverted that would cancel the ones before them.
fn mix_block(block: &[f32], channels: usize, out: &mut Vec<f32>) {
    if channels == 2 {
        // A fixed width lets the compiler use SIMD registers for the usual case.
        let (frames, _) = block.as_chunks::<2>();
        let sampled = frames.iter().step_by(CORRELATION_STRIDE).map(|&[left, right]| (left, right));
        let sign = if are_opposed(sampled) { -1.0 } else { 1.0 };
        out.extend(frames.iter().map(|[left, right]| (left + sign * right) / 2.0));
        return;
    }
    let samples_of = |channel: usize| block.chunks_exact(channels).map(move |frame| frame[channel]);
    let start = out.len();
    out.extend(samples_of(0));
    let mix = &mut out[start..];
    for channel in 1..channels {
        let sampled = mix.iter().copied().zip(samples_of(channel)).step_by(CORRELATION_STRIDE);
        let sign = if are_opposed(sampled) { -1.0 } else { 1.0 };
        for (sum, sample) in mix.iter_mut().zip(samples_of(channel)) {
            *sum += sign * sample;
        }
    }
    for sum in mix {
        *sum /= channels as f32;
    }
}

/// Takes one channel, or mixes all. The result does not depend on the pieces in which the samples come.
///
/// A microphone's balanced cable in a stereo socket records the same sound twice, once inverted, and the plain mean
/// of that is silence. So the mix is made block by block, each channel with the sign that keeps the sound.
pub(super) struct Downmix {
    /// `None` is the mix.
    pub channel: Option<usize>,
    channels: usize,
    block_length: usize,
    /// Interleaved samples that do not yet fill a block.
    waiting: Vec<f32>,
    output: Vec<f32>,
}

impl Downmix {
    pub fn new(channel: Option<usize>, channels: usize, rate: u32) -> Self {
        let is_mix = channel.is_none() && channels > 1;
        let block_length = if is_mix { (BLOCK_SECONDS * rate as usize).min(MAX_BLOCK_VALUES / channels) } else { 1 };
        Self { channel, channels, block_length, waiting: Vec::new(), output: Vec::new() }
    }

    /// Where input may start, for the output from sample `first` on to be as if all had been read.
    pub fn entry_point(&self, first: u64) -> u64 {
        first - first % self.block_length as u64
    }

    /// The output that `interleaved` completes; all the rest if the signal has `ended`.
    pub fn process<'a>(&'a mut self, interleaved: &'a [f32], ended: bool) -> &'a [f32] {
        if self.channels == 1 {
            return interleaved;
        }
        self.output.clear();
        if let Some(channel) = self.channel {
            self.output.extend(interleaved.chunks_exact(self.channels).map(|frame| frame[channel]));
            return &self.output;
        }
        let block_values = self.block_length * self.channels;
        let mut rest = interleaved;
        while let Some(missing) = rest.split_off(..block_values - self.waiting.len()) {
            if self.waiting.is_empty() {
                mix_block(missing, self.channels, &mut self.output);
            } else {
                self.waiting.extend_from_slice(missing);
                mix_block(&self.waiting, self.channels, &mut self.output);
                self.waiting.clear();
            }
        }
        self.waiting.extend_from_slice(rest);
        if ended {
            mix_block(&self.waiting, self.channels, &mut self.output);
        }
        &self.output
    }
}
