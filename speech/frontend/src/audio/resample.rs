//! A change of sample rate that moves nothing in time.
//!
//! A block of the signal is transformed, filtered, cut or padded to the new band, and transformed back at the new length.
//! The margins at its ends, where the filter wraps around, are dropped (overlap-save). The filter is real and even, so
//! one complex transform serves two blocks: one as its real part and the next as its imaginary part.

use rayon::prelude::*;
use rustfft::num_complex::Complex32;
use rustfft::{Fft, FftPlanner};
use std::cell::RefCell;
use std::f64::consts::PI;
use std::sync::Arc;

/// The least that the filter reaches to each side, in samples at the lower rate. It then passes 97% of the band.
const MIN_MARGIN: usize = 256;
/// The weights of the cosines in the Blackman-Harris window, whose side lobes lie 92 dB down.
const WINDOW: [f64; 4] = [0.35875, 0.48829, 0.14128, 0.01168];
/// A block is this many margins long, so three quarters of it are kept. Longer ones would leave the cache.
const MARGINS_IN_BLOCK: usize = 8;
/// Rates with hardly a common divisor have margins longer than this, and get blocks of half as many, to save memory.
const LONG_MARGIN: usize = 4096;
/// How many filters a thread keeps.
const KEPT: usize = 4;
/// The steps of a parallel task: some seconds of audio.
const TASK_STEPS: usize = 16;

/// The transform at one of the two rates. Its margin lasts exactly as long as the other's.
struct Side {
    fft: Arc<dyn Fft<f32>>,
    margin: usize,
}

impl Side {
    /// The samples of a block between its margins.
    fn hop(&self) -> usize {
        self.fft.len() - 2 * self.margin
    }

    /// The samples that one transform takes or gives.
    fn step(&self) -> usize {
        2 * self.hop()
    }
}

struct Filter {
    /// From and to.
    rates: (u32, u32),
    input: Side,
    output: Side,
    /// By bin, up to the lower rate's Nyquist frequency. They also undo the factor that the transforms bring.
    gains: Vec<f32>,
}

thread_local! {
    /// Planning a filter costs as much as running it on seconds of audio, and a corpus has few rates.
    static PLANNED: RefCell<Vec<Arc<Filter>>> = const { RefCell::new(Vec::new()) };
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// The first `bins` gains of a windowed sinc that spans the margins of `input`. Its stop band starts at the Nyquist
/// frequency of the rate at which a margin has `least_margin` samples.
fn gains(input: &Side, least_margin: usize, bins: usize) -> Vec<f32> {
    // The window's main lobe reaches as many zero crossings past the cutoff as it has terms.
    let zero_crossings = (least_margin - WINDOW.len()) as f64;
    let length = input.fft.len();
    let mut taps = vec![Complex32::ZERO; length];
    taps[0].re = 1.0;
    for tap in 1..input.margin {
        let angle = PI * tap as f64 / input.margin as f64;
        let window: f64 = WINDOW.iter().zip(0..).map(|(weight, term)| weight * (f64::from(term) * angle).cos()).sum();
        taps[tap].re = (window * (zero_crossings * angle).sin() / (zero_crossings * angle)) as f32;
        taps[length - tap] = taps[tap];
    }
    input.fft.process(&mut taps);
    taps[..bins].iter().map(|gain| gain.re / taps[0].re / length as f32).collect()
}

impl Filter {
    fn plan(rates: (u32, u32)) -> Self {
        let divisor = greatest_common_divisor(rates.0 as usize, rates.1 as usize);
        let [from, to] = [rates.0, rates.1].map(|rate| rate as usize / divisor);
        let periods = MIN_MARGIN.div_ceil(from.min(to)).next_power_of_two();
        let margins = if periods * from.max(to) > LONG_MARGIN { MARGINS_IN_BLOCK / 2 } else { MARGINS_IN_BLOCK };
        let mut planner = FftPlanner::new();
        let input = Side { fft: planner.plan_fft_forward(margins * periods * from), margin: periods * from };
        let output = Side { fft: planner.plan_fft_inverse(margins * periods * to), margin: periods * to };
        let least_margin = periods * from.min(to);
        Self { rates, gains: gains(&input, least_margin, margins * least_margin / 2), input, output }
    }

    fn cached(rates: (u32, u32)) -> Arc<Self> {
        PLANNED.with_borrow_mut(|planned| {
            if let Some(filter) = planned.iter().find(|filter| filter.rates == rates) {
                return Arc::clone(filter);
            }
            planned.truncate(KEPT - 1);
            planned.insert(0, Arc::new(Self::plan(rates)));
            Arc::clone(&planned[0])
        })
    }

    /// Writes the output for one step of `samples`, which have a margin before it and after it.
    fn apply(&self, samples: &[f32], Scratch { before, after, fft }: &mut Scratch, out: &mut [f32]) {
        let blocks = samples.iter().zip(&samples[self.input.hop()..]);
        before.clear();
        before.extend(blocks.map(|(&first, &second)| Complex32::new(first, second)));
        fft.resize(
            self.input.fft.get_inplace_scratch_len().max(self.output.fft.get_inplace_scratch_len()),
            Complex32::ZERO,
        );
        self.input.fft.process_with_scratch(before, fft);

        let negative = self.gains.len() - 1;
        after.clear();
        after.extend(before.iter().zip(&self.gains).map(|(bin, gain)| bin * gain));
        after.resize(self.output.fft.len() - negative, Complex32::ZERO);
        after.extend(
            before[before.len() - negative..].iter().zip(self.gains[1..].iter().rev()).map(|(bin, gain)| bin * gain),
        );
        self.output.fft.process_with_scratch(after, fft);

        let kept = &after[self.output.margin..][..self.output.hop()];
        let (first, second) = out.split_at_mut(kept.len());
        for ((first, second), pair) in first.iter_mut().zip(second).zip(kept) {
            (*first, *second) = (pair.re, pair.im);
        }
    }
}

#[derive(Default)]
struct Scratch {
    /// A pair of blocks at the old rate.
    before: Vec<Complex32>,
    /// The same at the new rate.
    after: Vec<Complex32>,
    fft: Vec<Complex32>,
}

/// Resamples one channel, piece by piece. The result does not depend on the pieces.
pub(super) struct Resampler {
    filter: Arc<Filter>,
    /// Input from the margin before the next step.
    waiting: Vec<f32>,
    output: Vec<f32>,
    taken: u64,
    made: u64,
}

impl Resampler {
    pub fn new(from: u32, to: u32) -> Self {
        let filter = Filter::cached((from, to));
        let waiting = vec![0.0; filter.input.margin];
        Self { filter, waiting, output: Vec::new(), taken: 0, made: 0 }
    }

    /// Where input and output may start, for the output from sample `first` on to be as if all had been read.
    pub fn entry_point(&self, first: u64) -> (u64, u64) {
        let steps = (first / self.filter.output.step() as u64).saturating_sub(1);
        (steps * self.filter.input.step() as u64, steps * self.filter.output.step() as u64)
    }

    /// The output that `input` completes; all the rest if the signal has `ended`.
    pub fn process(&mut self, input: &[f32], ended: bool) -> &[f32] {
        let step = self.filter.input.step();
        let margin = self.filter.input.margin;
        self.waiting.extend_from_slice(input);
        self.taken += input.len() as u64;
        if ended {
            self.waiting.resize((self.waiting.len() - margin).next_multiple_of(step) + 2 * margin, 0.0);
        }
        self.run_steps();
        if ended {
            let length = (self.taken * self.filter.output.step() as u64 + step as u64 / 2) / step as u64;
            self.output.truncate((length - self.made) as usize);
        }
        self.made += self.output.len() as u64;
        &self.output
    }

    /// Makes `output` that of all the steps that are waiting.
    fn run_steps(&mut self) {
        let Self { filter, waiting, output, .. } = self;
        let step = filter.input.step();
        let margins = 2 * filter.input.margin;
        let steps = waiting.len().saturating_sub(margins) / step;
        output.resize(steps * filter.output.step(), 0.0);
        let tasks = output.par_chunks_exact_mut(filter.output.step()).enumerate().with_min_len(TASK_STEPS);
        tasks.for_each(|(index, out)| {
            SCRATCH.with_borrow_mut(|scratch| filter.apply(&waiting[index * step..][..step + margins], scratch, out));
        });
        waiting.drain(..steps * step);
    }
}
