//! A change of sample rate that moves nothing in time.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler as _, WindowFunction};
use std::cell::RefCell;

/// The least length of the filter at the lower rate. It then passes 97% of the band.
const MIN_CHUNK: usize = 512;
/// How many idle filters a thread keeps.
const KEPT: usize = 4;

struct Filter {
    /// From and to.
    rates: (u32, u32),
    fft: Fft<f32>,
}

thread_local! {
    /// Planning a filter costs as much as running it on seconds of audio, and a corpus has few rates.
    static IDLE: RefCell<Vec<Filter>> = const { RefCell::new(Vec::new()) };
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

fn plan(from: usize, to: usize) -> Fft<f32> {
    let divisor = greatest_common_divisor(from, to);
    // Rubato delays by half a chunk, rounded down on each side. Only even chunks make both the same time.
    let periods = MIN_CHUNK.div_ceil(from.min(to) / divisor).next_power_of_two().max(2);
    Fft::new_custom(from, to, periods * (from / divisor), 1, 1, WindowFunction::BlackmanHarris, FixedSync::Both)
        .expect("the rates and the chunk are not zero")
}

/// Resamples one channel, piece by piece. The result does not depend on the pieces.
pub(super) struct Resampler {
    /// Always there until dropped.
    filter: Option<Filter>,
    chunk_in: usize,
    chunk_out: usize,
    /// Input that does not yet fill a chunk.
    waiting: Vec<f32>,
    output: Vec<f32>,
    taken: u64,
    made: u64,
}

impl Resampler {
    pub fn new(from: u32, to: u32) -> Self {
        let idle = IDLE.with_borrow_mut(|idle| {
            let index = idle.iter().position(|kept| kept.rates == (from, to))?;
            Some(idle.remove(index))
        });
        let mut fft = idle.map_or_else(|| plan(from as usize, to as usize), |kept| kept.fft);
        fft.reset();
        let chunk_in = fft.fft_size_in();
        let chunk_out = fft.fft_size_out();
        let filter = Some(Filter { rates: (from, to), fft });
        Self { filter, chunk_in, chunk_out, waiting: Vec::new(), output: Vec::new(), taken: 0, made: 0 }
    }

    /// Where input and output may start, for the output from sample `first` on to be as if all had been read.
    pub fn entry_point(&self, first: u64) -> (u64, u64) {
        let chunks = (first / self.chunk_out as u64).saturating_sub(1);
        (chunks * self.chunk_in as u64, chunks * self.chunk_out as u64)
    }

    /// The output that `input` completes; all the rest if the signal has `ended`.
    pub fn process(&mut self, input: &[f32], ended: bool) -> &[f32] {
        let chunk_in = self.chunk_in;
        let chunk_out = self.chunk_out;
        self.waiting.extend_from_slice(input);
        self.taken += input.len() as u64;
        if ended {
            self.waiting.resize((self.waiting.len() + chunk_in / 2).next_multiple_of(chunk_in), 0.0);
        }
        let chunks = self.waiting.len() / chunk_in;
        self.output.resize(chunks * chunk_out, 0.0);
        let Filter { fft, .. } = self.filter.as_mut().expect("only drop takes the filter");
        for (input, output) in self.waiting.chunks_exact(chunk_in).zip(self.output.chunks_exact_mut(chunk_out)) {
            let input = InterleavedSlice::new(input, 1, chunk_in).expect("a whole chunk");
            let mut output = InterleavedSlice::new_mut(output, 1, chunk_out).expect("a whole chunk");
            fft.process_into_buffer(&input, &mut output, None).expect("the chunks have the filter's sizes");
        }
        self.waiting.drain(..chunks * chunk_in);

        let before = self.made;
        let delay = chunk_out as u64 / 2;
        self.made += self.output.len() as u64;
        let length = (self.taken * chunk_out as u64 + chunk_in as u64 / 2) / chunk_in as u64;
        let place = |sample: u64| (sample.clamp(before, self.made) - before) as usize;
        &self.output[place(delay)..place(delay + length)]
    }
}

impl Drop for Resampler {
    fn drop(&mut self) {
        IDLE.with_borrow_mut(|idle| {
            idle.extend(self.filter.take());
            idle.drain(..idle.len().saturating_sub(KEPT));
        });
    }
}
