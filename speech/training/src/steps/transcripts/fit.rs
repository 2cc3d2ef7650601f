//! How much a segment's frames resemble the states that an alignment gives them.
//!
//! For each visit to a state of speech, take the cosine between the mean of its frames and the mean of the state, both
//! measured from the mean of all speech, in standard deviations within a state. The fit is the mean of those cosines.
//!
//! - The states' means are taken without the segment itself, so it does not matter how well the model has memorised it.
//!   A model that is being adapted has not heard the corpus, so its own means count too, and serve a small corpus.
//! - Every visit counts alike, since a wrong alignment hurries through the states that do not fit.
//! - A cosine does not change when noise or a microphone draws all sounds toward the mean, as a likelihood would.
//! - A transcript that is too short leaves speech to the pauses. That speech counts as visits whose cosine is 0.

use crate::data::Data;
use crate::error::Result;
use crate::subset::{SUMMING_TASKS, Subset};
use gmm::DiagGmm;
use primitives::{MatrixView, Moments};
use rustc_hash::FxHashMap;
use senone_inference::parallel::sum_runs;
use senone_inference::search::mean_and_variance;
use senone_model::Parts;
use serde::{Deserialize, Serialize};
use speech_graph::{Alignment, PhoneSpan, TransitionModel};
use std::ops::Range;

/// Keeps a constant feature, and a state that only this segment has, from dividing by zero.
const TINY: f64 = 1e-9;
/// So many frames of speech in a pause count as one visit. A real visit has about three, but breaths and clicks pass
/// for speech too.
const FRAMES_PER_MISSED_VISIT: usize = 10;
/// The mean of a state in a model that is being adapted counts as so many frames: a few visits.
const MODEL_FRAMES: f64 = 10.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Fit {
    /// From −1 to 1.
    pub cosine: f64,
    /// The visits that it is the mean of.
    pub states: usize,
}

impl Fit {
    /// The median of each field. There must be some fits.
    pub fn median(fits: &[Self]) -> Self {
        let mut sorted = fits.to_vec();
        let middle = fits.len() / 2;
        let cosine = sorted.select_nth_unstable_by(middle, |a, b| a.cosine.total_cmp(&b.cosine)).1.cosine;
        let states = sorted.select_nth_unstable_by_key(middle, |fit| fit.states).1.states;
        Self { cosine, states }
    }
}

/// Each visit to a state of speech: its pdf and its frames.
fn visits<'a>(
    transition_model: &'a TransitionModel,
    alignment: &'a Alignment,
) -> impl Iterator<Item = (usize, Range<usize>)> + 'a {
    let runs =
        alignment.transitions.chunk_by(|&a, &b| a == b || transition_model.source(a) == transition_model.source(b));
    let mut end = 0;
    runs.filter_map(move |run| {
        end += run.len();
        let state = transition_model.source(run[0]);
        let is_speech = !transition_model.phones().is_silence(state.phone);
        is_speech.then(|| (state.pdf.index(), end - run.len()..end))
    })
}

/// The frames of each pause.
fn pauses(transition_model: &TransitionModel, alignment: &Alignment) -> impl Iterator<Item = Range<usize>> {
    alignment.phones.iter().filter(|span| span.phone == transition_model.phones().pause()).map(PhoneSpan::range)
}

fn add_rows(moments: &mut Moments, rows: MatrixView<'_, f32>) {
    for row in rows.iter_rows() {
        moments.add(row, 1.0);
    }
}

/// Adds frames at each mixture's mean, moved by what sets the corpus as a whole apart from the model.
fn add_model_means(by_pdf: &mut [Moments], all: &Moments, mixtures: &[DiagGmm]) {
    let means: Vec<_> = mixtures.iter().map(|gmm| mean_and_variance(gmm).0).collect();
    let mut expected = Moments::diagonal(all.dim());
    for (mean, moments) in means.iter().zip(&*by_pdf) {
        expected.add(mean, moments.count());
    }
    let shift: Vec<_> = all.mean().iter().zip(expected.mean()).map(|(heard, expected)| heard - expected).collect();
    for (mean, moments) in means.iter().zip(by_pdf) {
        let moved: Vec<_> = mean.iter().zip(&shift).map(|(mean, &shift)| mean + shift as f32).collect();
        moments.add(&moved, MODEL_FRAMES);
    }
}

/// The frames of each state of speech, over all processes.
pub(super) struct StateMeans<'a> {
    transition_model: &'a TransitionModel,
    by_pdf: Vec<Moments>,
    /// The mean of all speech.
    centre: Vec<f64>,
    /// The mean of the pauses.
    pause: Vec<f64>,
    /// The inverse of the variance within a state.
    precision: Vec<f64>,
}

impl<'a> StateMeans<'a> {
    pub fn new(data: &Data<'_>, model: &'a Parts, subset: &Subset) -> Result<Self> {
        let transition_model = &model.transition_model;
        let dim = subset.features().all().cols();
        let accumulate = |indices: &[usize]| {
            // One more entry takes the pauses.
            let mut by_pdf = vec![Moments::diagonal(dim); transition_model.num_pdfs() + 1];
            for &index in indices.iter().take_while(|_| !data.cancellation.is_requested()) {
                for (pdf, frames) in visits(transition_model, &subset.labels[index].alignment) {
                    add_rows(&mut by_pdf[pdf], subset.rows(index).slice_rows(frames));
                }
                for frames in pauses(transition_model, &subset.labels[index].alignment) {
                    add_rows(&mut by_pdf[transition_model.num_pdfs()], subset.rows(index).slice_rows(frames));
                }
            }
            by_pdf
        };
        let merge = |sums: &mut Vec<Moments>, more: &Vec<Moments>| {
            for (sum, moments) in sums.iter_mut().zip(more) {
                sum.merge(moments);
            }
        };
        let indices: Vec<_> = (0..subset.segments.len()).collect();
        let mut by_pdf = sum_runs(&indices, indices.len().div_ceil(SUMMING_TASKS), &accumulate, &merge);
        data.cancellation.check()?;
        data.job.cluster.sum_all(by_pdf.iter_mut().map(Moments::values_mut));
        let pause = by_pdf.swap_remove(transition_model.num_pdfs()).mean();

        let mut all = Moments::diagonal(dim);
        let mut scatter = vec![TINY; dim];
        for moments in by_pdf.iter().filter(|moments| moments.count() > 0.0) {
            all.merge(moments);
            for (sum, variance) in scatter.iter_mut().zip(moments.variance()) {
                *sum += moments.count() * variance.max(0.0);
            }
        }
        let precision = scatter.iter().map(|scatter| all.count() / scatter).collect();
        if data.is_adapting {
            add_model_means(&mut by_pdf, &all, model.first_pass_mixtures());
        }
        Ok(Self { transition_model, by_pdf, centre: all.mean(), pause, precision })
    }

    /// The means without one segment, whose `rows` went into them under its `own` alignment.
    pub fn held_out<'s>(&'s self, rows: MatrixView<'s, f32>, own: &Alignment) -> HeldOut<'s> {
        let mut own_sums = FxHashMap::default();
        for (pdf, frames) in visits(self.transition_model, own) {
            let sum = own_sums.entry(pdf).or_insert_with(|| vec![0.0; rows.cols()]);
            self.add_offsets(rows.slice_rows(frames), sum);
        }
        HeldOut { means: self, rows, own_sums }
    }

    /// Whether a frame is nearer to the mean of all speech than to that of the pauses.
    fn is_like_speech(&self, row: &[f32]) -> bool {
        let lead = |d: usize| {
            let value = f64::from(row[d]);
            self.precision[d] * ((value - self.pause[d]).powi(2) - (value - self.centre[d]).powi(2))
        };
        (0..row.len()).map(lead).sum::<f64>() > 0.0
    }

    /// Adds to `sum` how far each of `rows` lies from the centre.
    fn add_offsets(&self, rows: MatrixView<'_, f32>, sum: &mut [f64]) {
        for row in rows.iter_rows() {
            for ((sum, &value), centre) in sum.iter_mut().zip(row).zip(&self.centre) {
                *sum += f64::from(value) - centre;
            }
        }
    }
}

/// One segment, and what the rest of the corpus says of the states.
pub(super) struct HeldOut<'a> {
    means: &'a StateMeans<'a>,
    rows: MatrixView<'a, f32>,
    /// By pdf, the offsets of the segment's own frames in it.
    own_sums: FxHashMap<usize, Vec<f64>>,
}

impl HeldOut<'_> {
    /// The fit of an alignment of the segment, over the visits whose middle frame `counts`. States that no other
    /// segment has say nothing, and without any others there is no fit.
    pub fn fit(&self, alignment: &Alignment, counts: impl Fn(usize) -> bool) -> Option<Fit> {
        let StateMeans { transition_model, by_pdf, centre, precision, .. } = self.means;
        let mut heard = vec![0.0; centre.len()];
        let mut cosines = 0.0;
        let mut states = 0;
        for (pdf, frames) in visits(transition_model, alignment) {
            if !counts(frames.start.midpoint(frames.end)) {
                continue;
            }
            // A cosine needs only directions, so sums serve for means.
            heard.fill(0.0);
            self.means.add_offsets(self.rows.slice_rows(frames), &mut heard);
            let own = self.own_sums.get(&pdf);
            let (count, sum) = (by_pdf[pdf].count(), by_pdf[pdf].sum());
            let [mut product, mut heard_square, mut expected_square] = [0.0; 3];
            for d in 0..centre.len() {
                let expected = sum[d] - count * centre[d] - own.map_or(0.0, |own| own[d]);
                product += precision[d] * heard[d] * expected;
                heard_square += precision[d] * heard[d] * heard[d];
                expected_square += precision[d] * expected * expected;
            }
            if heard_square.min(expected_square) > TINY {
                cosines += product / (heard_square * expected_square).sqrt();
                states += 1;
            }
        }
        if states == 0 {
            return None;
        }
        let paused = pauses(transition_model, alignment).flatten();
        let missed = paused.filter(|&frame| self.means.is_like_speech(self.rows.row(frame))).count();
        states += missed / FRAMES_PER_MISSED_VISIT;
        Some(Fit { cosine: cosines / states as f64, states })
    }
}
