//! Half a minute of a long recording, and the search for its place in the transcript.

use super::chain::{Chain, Interval, PAUSE, Pace, Pass};
use super::sounds::Sounds;
use crate::data::Data;
use crate::segment::Segment;
use crate::state::Local;
use frontend::Expansion;
use primitives::{Matrix, Moments};
use std::ops::Range;

/// The frames in a step, which is about as long as the shortest phones.
pub(super) const STEP: usize = 3;
/// Long enough to have only one place in a transcript, and short enough to be mostly one voice reading it.
pub(super) const WINDOW_FRAMES: usize = 3_000;

/// In read speech a pause lasts about 0.3 s, follows one word in six, and pauses take a sixth of the time.
const LEAVE_PAUSE: f32 = 0.1;
const PAUSE_AFTER_WORD: f32 = 0.17;
const SPEAKING_SHARE: f32 = 0.83;
/// Phones last from 60 to 150 ms on average. A recording that seems to say otherwise has more text than audio, or less.
const LEAVE_PHONE: [f32; 2] = [0.2, 0.5];

/// A window is expected within so many states of its proportional place, and this share of its distance from an end.
const LEAST_DOUBT: f32 = 10.0;
const DOUBT_PER_STATE: f32 = 0.1;

/// A window's first steps are spent in finding its place, and its last have no future to confirm them.
const UNSURE_STEPS: usize = 30;
/// A seed ends at the first pause of this many steps once it has `ENOUGH_STEPS`, or at any word after three times that.
const LEAST_PAUSE_STEPS: usize = 4;
const ENOUGH_STEPS: usize = 100;

/// A long recording's transcript, as a chain of states.
pub(super) struct Recording<'a> {
    pub whole: &'a Segment,
    chain: Chain,
    /// By word, the state of the pause before it; one more entry follows the last.
    pauses: Vec<usize>,
}

impl<'a> Recording<'a> {
    /// `sounds` has a pause before and after each word.
    pub fn new(whole: &'a Segment, sounds: &[usize], num_sounds: usize) -> Self {
        let pauses: Vec<_> = (0..sounds.len()).filter(|&state| sounds[state] == PAUSE).collect();
        let speaking_steps = SPEAKING_SHARE * (whole.num_frames() / STEP) as f32;
        let leave_phone = ((sounds.len() - pauses.len()) as f32 / speaking_steps).clamp(LEAVE_PHONE[0], LEAVE_PHONE[1]);
        let pace = Pace { leave_phone, leave_pause: LEAVE_PAUSE, pause_after_word: PAUSE_AFTER_WORD };
        Self { whole, chain: Chain::new(sounds, num_sounds, pace), pauses }
    }
}

pub(super) struct Window<'a> {
    recording: &'a Recording<'a>,
    /// Among the recording's own frames.
    frames: Range<usize>,
    /// By step, normalised over the window and with deltas.
    pub steps: Matrix<f32>,
}

impl<'a> Window<'a> {
    pub fn new(data: &Data<'_>, local: &Local, recording: &'a Recording<'a>, frames: Range<usize>) -> Self {
        /// Keeps a constant feature at zero.
        const LEAST_VARIANCE: f64 = 1e-4;
        let statics = local.expanded(data, &recording.whole.slice(frames.clone(), 0..0), Expansion::None);
        let dim = statics.cols();
        let sum = |step: usize, d: usize| (0..STEP).map(|frame| statics[(STEP * step + frame, d)]).sum::<f32>();
        let sums = Matrix::from_fn(statics.rows() / STEP, dim, sum);
        let mut moments = Moments::diagonal(dim);
        for row in sums.iter_rows() {
            moments.add(row, 1.0);
        }
        let mean = moments.mean();
        let deviation: Vec<_> = moments.variance().iter().map(|variance| variance.max(LEAST_VARIANCE).sqrt()).collect();
        let normalised = |step: usize, d: usize| ((f64::from(sums[(step, d)]) - mean[d]) / deviation[d]) as f32;
        let last = sums.rows() - 1;
        let steps = Matrix::from_fn(sums.rows(), 2 * dim, |step, column| match column.checked_sub(dim) {
            None => normalised(step, column),
            Some(d) => normalised(last.min(step + 1), d) - normalised(step.saturating_sub(1), d),
        });
        Self { recording, frames, steps }
    }

    /// Where the window may start: within `reach` states of its proportional place. The tails are heavy, since an
    /// announcement or an unread passage may move it far.
    fn prior(&self, reach: usize) -> Interval {
        let states = self.recording.chain.len();
        let expected = (states as f64 * self.frames.start as f64 / self.recording.whole.num_frames() as f64) as usize;
        let doubt = LEAST_DOUBT + DOUBT_PER_STATE * expected.min(states - expected) as f32;
        let range = expected.saturating_sub(reach)..states.min(expected + reach);
        let weights: Vec<_> = range.clone().map(|state| (doubt + state.abs_diff(expected) as f32).powi(-2)).collect();
        let total: f32 = weights.iter().sum();
        Interval { first: range.start, values: weights.iter().map(|weight| weight / total).collect() }
    }

    pub fn pass(&self, sounds: &Sounds, reach: usize) -> Pass {
        self.recording.chain.pass(&self.prior(reach), &sounds.likelihoods(&self.steps))
    }

    /// Cuts the window in pauses or, where there are none for long, between words. Pieces without gain are dropped.
    pub fn seeds(&self, pass: &Pass) -> Vec<Segment> {
        /// A step, and the word that follows it.
        #[derive(Clone, Copy)]
        struct Cut {
            step: usize,
            word: usize,
        }
        let Recording { whole, pauses, .. } = self.recording;
        let mut seeds = Vec::new();
        let mut last = None::<Cut>;
        let mut end = 0;
        for run in pass.states.chunk_by(|a, b| a == b) {
            let start = end;
            end += run.len();
            let word = pauses.partition_point(|&pause| pause <= run[0]) - 1;
            let is_pause = run[0] == pauses[word];
            let is_between_words = is_pause || run[0] == pauses[word] + 1;
            let cut = Cut { step: if is_pause { start.midpoint(end) } else { start }, word };
            if !is_between_words || !(UNSURE_STEPS..pass.states.len() - UNSURE_STEPS).contains(&cut.step) {
                continue;
            }
            let Some(from) = last else {
                last = Some(cut);
                continue;
            };
            let enough = if is_pause && run.len() >= LEAST_PAUSE_STEPS { ENOUGH_STEPS } else { 3 * ENOUGH_STEPS };
            if cut.word > from.word && cut.step >= from.step + enough {
                if pass.gains[from.step..cut.step].iter().sum::<f32>() > 0.0 {
                    let frame = |cut: Cut| self.frames.start + STEP * cut.step;
                    seeds.push(whole.slice(frame(from)..frame(cut), from.word..cut.word));
                }
                last = Some(cut);
            }
        }
        seeds
    }
}
