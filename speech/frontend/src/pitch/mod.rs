//! Pitch and voicing, by the method of Ghahremani, BabaAli, Povey, Riedhammer, Trmal and Khudanpur, "A pitch extraction
//! algorithm tuned for automatic speech recognition" (ICASSP 2014).

mod candidates;
mod conf;
mod features;
mod lowpass;
mod nccf;
mod options;
mod streaming;
mod viterbi;

pub use features::PitchFrame;
pub use options::PitchOptions;
pub(crate) use streaming::Tracking;

use crate::OptionsError;
use candidates::Candidates;
use lowpass::Lowpass;
use nccf::Correlator;
use primitives::Matrix;
use primitives::blocks::{LANES, Lane};
use primitives::simd::{Level, dispatch, level};
use std::cell::RefCell;
use std::ops::Range;
use viterbi::Viterbi;

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

#[derive(Default)]
struct Scratch {
    /// The samples of one block of frames.
    samples: Vec<f32>,
    /// By frame and whole lag, for all the frames that are searched.
    plain: Vec<f32>,
    /// The same for one block.
    ballasted: Vec<f32>,
    /// By frame and candidate, the cost of the best path that ends there.
    totals: Vec<Lane>,
    nccf: nccf::Scratch,
    viterbi: viterbi::Scratch,
}

/// The latest samples of the filtered signal.
#[derive(Clone, Copy)]
struct Signal<'a> {
    /// How many came before.
    skipped: usize,
    samples: &'a [f32],
    /// What gives them a variance of 1, or 0 if they have none.
    scale: f32,
}

impl Signal<'_> {
    /// Fills `out` with scaled samples from `start` on, and with zeros beyond either end of the signal.
    fn read(self, start: isize, out: &mut [f32]) {
        out.fill(0.0);
        let samples = self.samples.get(start.max(0) as usize - self.skipped..).unwrap_or_default();
        for (out, sample) in out[start.min(0).unsigned_abs()..].iter_mut().zip(samples) {
            *out = sample * self.scale;
        }
    }
}

/// Tracks pitch and makes features of it, as Kaldi does. Threads can share one.
///
/// The signal is low-pass filtered, resampled, and scaled to a variance of 1. With v(l) for the n samples that start l
/// after a frame's first, less the mean of those at lag 0, the frame's normalised cross-correlation is
///
/// φ(l) = v(0)·v(l) / √(|v(0)|² |v(l)|² + n² b).
///
/// The ballast b takes it toward 0 in quiet frames. It is interpolated at lags L(i) that are evenly spaced in log pitch,
/// and the track is the sequence s that minimises
///
/// Σₜ −φₜ(L(sₜ)) · (1 − `soft_min_f0` · L(sₜ)) + `penalty_factor` · ln²(L(sₜ)/L(sₜ₋₁)).
///
/// No frame is called unvoiced. Voicing is told by φ at the track's lag, without the ballast.
///
/// Kaldi holds a whole signal and searches it at once. Here one of over a minute is searched in overlapping sections, in
/// parallel, and is scaled every eleven minutes by its variance so far. So memory does not grow with it.
#[derive(Clone, Debug)]
pub struct Pitch {
    options: PitchOptions,
    lowpass: Lowpass,
    correlator: Correlator,
    candidates: Candidates,
    viterbi: Viterbi,
    level: Level,
}

impl Pitch {
    /// Checks the options and builds the tables, for samples at `sample_rate`.
    pub fn new(options: &PitchOptions, sample_rate: u32) -> Result<Self, OptionsError> {
        options.check(sample_rate)?;
        let correlator = Correlator::new(options);
        Ok(Self {
            options: options.clone(),
            lowpass: Lowpass::new(options, sample_rate)?,
            candidates: Candidates::new(options, correlator.lags.clone()),
            correlator,
            viterbi: Viterbi { penalty: options.penalty_factor * options.delta_pitch.ln_1p().powi(2) },
            level: level(),
        })
    }

    /// Uses another of [`primitives::simd::levels`], to compare them.
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// The options that it was made with.
    pub fn options(&self) -> &PitchOptions {
        &self.options
    }

    /// The pitch of each frame, as from `compute-kaldi-pitch-feats`. The samples are finite, and at any scale.
    pub fn track(&self, samples: &[f32]) -> Vec<PitchFrame> {
        let mut tracking = Tracking::default();
        self.advance(&mut tracking, samples);
        self.finish(tracking)
    }

    /// The features of a track, as from `process-kaldi-pitch-feats`: a row for each frame.
    pub fn features(&self, track: &[PitchFrame]) -> Matrix<f32> {
        features::from_track(&self.options, track)
    }

    /// Where frame `t` starts in the filtered signal. Unless edges are snipped, it is centred with its longest lag.
    fn first_sample(&self, t: usize) -> isize {
        let shift = self.options.shift_samples() as isize;
        let centring = shift / 2 - self.correlator.frame_samples() as isize / 2;
        t as isize * shift + if self.options.snip_edges { 0 } else { centring }
    }

    /// Searches `frames`, and fills `track` with the best path from `first_kept` on.
    fn search(&self, signal: Signal<'_>, frames: Range<usize>, first_kept: usize, track: &mut [PitchFrame]) {
        SCRATCH.with_borrow_mut(|scratch| {
            self.forward(signal, frames.clone(), scratch);
            let totals = scratch.totals.chunks_exact(self.candidates.num_groups());
            let correlations = scratch.plain.chunks_exact(self.correlator.lags.len());
            let searched = totals.zip(correlations).take(frames.len()).skip(first_kept - frames.start);
            let mut next = None;
            dispatch!(self.level, simd => {
                for (t, (totals, correlations)) in searched.enumerate().rev() {
                    let state = self.viterbi.best_state(simd, totals, next);
                    next = Some(state);
                    if let Some(frame) = track.get_mut(t) {
                        frame.nccf = self.candidates.correlation(simd, correlations, state);
                        frame.f0 = self.candidates.pitches[state];
                    }
                }
            });
        });
    }

    /// Leaves the correlations and the totals of `frames` at the start of the scratch's.
    fn forward(&self, signal: Signal<'_>, frames: Range<usize>, scratch: &mut Scratch) {
        let lags = self.correlator.lags.len();
        let groups = self.candidates.num_groups();
        // These never shrink, which spares clearing megabytes for each utterance.
        scratch.plain.resize(scratch.plain.len().max(frames.len() * lags), 0.0);
        scratch.totals.resize(scratch.totals.len().max(frames.len() * groups), Lane::default());
        scratch.samples.resize(self.correlator.block_samples(), 0.0);
        let blocks = scratch.plain[..frames.len() * lags].chunks_mut(LANES * lags);
        for (plain, first) in blocks.zip((0..).step_by(LANES)) {
            signal.read(self.first_sample(frames.start + first), &mut scratch.samples);
            scratch.ballasted.resize(plain.len(), 0.0);
            self.correlator.correlate(self.level, &scratch.samples, &mut scratch.nccf, plain, &mut scratch.ballasted);
            dispatch!(self.level, simd => {
                for (correlations, t) in scratch.ballasted.chunks_exact(lags).zip(first..) {
                    let (earlier, costs) = scratch.totals[..(t + 1) * groups].split_at_mut(t * groups);
                    self.candidates.costs(simd, correlations, costs);
                    if let Some(previous) = earlier.rchunks_exact(groups).next() {
                        self.viterbi.step(simd, previous, costs, &mut scratch.viterbi);
                    }
                }
            });
        }
    }
}
