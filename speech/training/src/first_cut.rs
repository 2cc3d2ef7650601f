//! Cuts long recordings into segments before there is a model, so that a corpus of nothing else can have a flat start.
//!
//! Equal shares of a long recording are off by many words. But at its edge the place in the transcript is known, and
//! Baum-Welch finds its way from there if the model is too small to fit a wrong alignment: steps of three frames,
//! normalised over the seconds around them, one mean for each phone, and one variance for all. The phones start alike,
//! at the recording's mean pace, and the likelihoods are sharpened pass by pass.
//!
//! Whether that has locked on shows in the *gain*: the right transcript, in step with the audio, predicts it better
//! than the same phones in any order do, and a transcript out of step predicts it worse. If the gain is low, another
//! length is tried, or the other edge.

use crate::chain::{Chain, PAUSE, Pace, Pass};
use crate::data::Data;
use crate::error::{Error, Result};
use crate::segment::{Segment, Selection};
use crate::state::Local;
use crate::steps::flat_start::loud_rows;
use primitives::{Matrix, MatrixView, Moments};
use rayon::prelude::*;
use senone_inference::search::LONG;
use senone_model::Parts;

/// The frames in a step.
const STEP: usize = 3;
/// The steps of each recording by which an attempt is judged, and the steps that are cut at most.
const JUDGED: usize = 6_000;
const CUT: usize = 24_000;
/// Recordings are taken until they have so many steps to judge by.
const SAMPLE: usize = 24_000;
/// The steps that each attempt starts with, and whether from the end.
const ATTEMPTS: [(usize, bool); 6] =
    [(6_000, false), (2_000, false), (6_000, true), (2_000, true), (1_000, false), (1_000, true)];
/// Gains per step: one that ends the attempts, and the least that is of use.
const CLEAR_GAIN: f64 = 0.15;
const LEAST_GAIN: f64 = 0.04;
/// The gain in all that each phone's mean wins by fitting noise.
const GAIN_BY_CHANCE: f64 = 2.5;
/// The powers of the likelihoods in the first pass and from the last of `SHARPENING` passes on.
const SHARPNESS: [f64; 2] = [0.15, 0.4];
const SHARPENING: usize = 14;

/// The short segments as they are, and pieces from one edge of some of the long ones.
pub(crate) fn segments(data: &Data<'_>, model: &Parts, local: &Local) -> Result<Vec<Segment>> {
    let (mut long, mut short): (Vec<_>, Vec<_>) = local.segments.iter().cloned().partition(Segment::is_long);
    long.retain(|whole| !whole.words.is_empty());
    long.iter_mut().for_each(|whole| whole.frames.end = whole.frames.end.min(STEP * JUDGED));
    let sample = Selection::Random(STEP * SAMPLE).apply(&long, data.job.cluster);

    let families = model.transition_model.phones().by_family();
    let mut sound_of = vec![PAUSE; families.iter().flatten().map(|phone| phone.index() + 1).max().unwrap_or(0)];
    for (phones, sound) in families.iter().zip(1..) {
        phones.iter().for_each(|phone| sound_of[phone.index()] = sound);
    }
    let mut best = None::<(f64, Vec<Edge>, Vec<Moments>)>;
    for (steps, from_end) in ATTEMPTS {
        let edges: Vec<_> =
            sample.par_iter().map(|it| Edge::new(data, model, local, &sound_of, it, from_end)).collect();
        data.cancellation.check()?;
        let (gain, sounds) = attempt(data, &edges, families.len() + 1, steps);
        if gain > best.as_ref().map_or(LEAST_GAIN, |best| best.0) {
            best = Some((gain, edges, sounds));
        }
        if gain >= CLEAR_GAIN {
            break;
        }
    }
    if let Some((_, edges, sounds)) = best {
        let sounds = reestimate(data, &edges, &sounds, CUT, SHARPNESS[1]).0;
        let cut = |edge: &Edge| edge.cut(&edge.pass(&sounds, CUT, SHARPNESS[1]));
        short.par_extend(edges.par_iter().flat_map_iter(cut));
        short.sort_by_key(|segment| (segment.utterance, segment.frames.start));
    }
    let mut frames = [short.iter().map(|segment| segment.frames.len() as f64).sum::<f64>()];
    data.job.cluster.sum(&mut frames);
    if frames[0] < (LONG / 3) as f64 {
        return Err(Error::input(
            &data.corpus.path,
            "training could not match the long recordings to their transcripts, and has too few short ones to start \
             from; check that each transcript begins and ends where its audio does, or add a few minutes of \
             utterances shorter than 45 s",
        ));
    }
    Ok(short)
}

/// Trains from nothing on the first `steps`, and then on ever more. Returns the gain per step, and each sound's sums.
fn attempt(data: &Data<'_>, edges: &[Edge], count: usize, mut steps: usize) -> (f64, Vec<Moments>) {
    let dim = data.job.cluster.share(edges.first().map_or(0, |edge| edge.rows.cols())).into_iter().max().unwrap_or(0);
    let mut sounds = vec![Moments::diagonal(dim); count];
    for edge in edges {
        for (row, &is_loud) in edge.rows.iter_rows().zip(&edge.is_loud).take(steps) {
            match is_loud {
                true => sounds[PAUSE + 1..].iter_mut().for_each(|sound| sound.add(row, 1.0 / (count - 1) as f64)),
                false => sounds[PAUSE].add(row, 1.0),
            }
        }
    }
    data.job.cluster.sum_all(sounds.iter_mut().map(Moments::values_mut));
    let mut gain = 0.0;
    for pass in 0..SHARPENING + 6 {
        let progress = (pass as f64 / SHARPENING as f64).min(1.0);
        (sounds, gain) =
            reestimate(data, edges, &sounds, steps, SHARPNESS[0] + progress * (SHARPNESS[1] - SHARPNESS[0]));
        if pass >= SHARPENING {
            steps = (steps * 3 / 2).min(JUDGED);
        }
    }
    let heard = sounds.iter().filter(|sound| sound.count() >= 1.0).count();
    ((gain - GAIN_BY_CHANCE * heard as f64) / sounds.iter().map(Moments::count).sum::<f64>().max(1.0), sounds)
}

/// One pass of Baum-Welch over all processes: new sums for the sounds, and the gain in all.
fn reestimate(data: &Data<'_>, edges: &[Edge], old: &[Moments], steps: usize, sharpness: f64) -> (Vec<Moments>, f64) {
    let empty = || vec![Moments::diagonal(old[PAUSE].dim()); old.len()];
    let sums = |edge: &Edge| {
        let (pass, mut sounds) = (edge.pass(old, steps, sharpness), empty());
        for (row, posteriors) in edge.rows.iter_rows().zip(pass.posteriors.iter_rows()) {
            let likely = sounds.iter_mut().zip(posteriors).filter(|(_, posterior)| **posterior > 1e-4);
            likely.for_each(|(sound, &posterior)| sound.add(row, posterior));
        }
        (sounds, pass.gains.iter().sum::<f64>())
    };
    let (mut sounds, mut gain) = (empty(), [0.0]);
    for (more, more_gain) in edges.par_iter().map(sums).collect::<Vec<_>>() {
        sounds.iter_mut().zip(&more).for_each(|(sound, more)| sound.merge(more));
        gain[0] += more_gain;
    }
    data.job.cluster.sum_all(sounds.iter_mut().map(Moments::values_mut).chain([&mut gain[..]]));
    (sounds, gain[0])
}

/// A long recording and its transcript, read from the start or backwards from the end.
struct Edge {
    whole: Segment,
    from_end: bool,
    /// By step.
    rows: Matrix<f32>,
    is_loud: Vec<bool>,
    chain: Chain,
}

impl Edge {
    fn new(
        data: &Data<'_>,
        model: &Parts,
        local: &Local,
        sound_of: &[usize],
        segment: &Segment,
        from_end: bool,
    ) -> Self {
        let whole = Segment { frames: 0..data.statics(segment.utterance).rows(), ..segment.clone() };
        let statics = local.frames(data, &whole, frontend::Expansion::None, None).statics();
        let mut sounds = vec![PAUSE];
        for &word in &data.transcripts[segment.utterance] {
            sounds
                .extend(model.lexicon.word(word).pronunciations[0].phones.iter().map(|phone| sound_of[phone.index()]));
            sounds.push(PAUSE);
        }
        if from_end {
            sounds.reverse();
        }
        let steps = normalised_steps(statics.view(), from_end);
        let is_loud = loud_rows(steps.view(), STEP);
        let loud = is_loud.iter().filter(|&&loud| loud).count();
        let pauses = 1 + is_loud.chunk_by(|a, b| a == b).count() / 2;
        let share = |part: usize, whole: usize| (part as f64 / whole.max(1) as f64).min(0.9);
        let pace = Pace {
            leave_phone: share(sounds.len() - segment.words.len() - 1, loud),
            leave_pause: share(pauses, is_loud.len() - loud),
            pause_after_word: share(pauses, segment.words.len()),
        };
        let (last, dim) = (steps.rows() - 1, steps.cols());
        let rows = Matrix::from_fn(steps.rows().min(CUT), 2 * dim, |step, column| match column.checked_sub(dim) {
            None => steps.row(step)[column],
            Some(column) => steps.row(last.min(step + 1))[column] - steps.row(step.saturating_sub(1))[column],
        });
        Self { whole, from_end, rows, is_loud, chain: Chain::new(sounds, pace) }
    }

    fn pass(&self, sounds: &[Moments], steps: usize, sharpness: f64) -> Pass {
        /// Each mean is drawn toward zero as if by so many steps.
        const PRIOR: f64 = 10.0;
        /// No step rules a sound out.
        const LEAST_LIKELIHOOD: f64 = 1e-4;
        let dim = self.rows.cols();
        let means = Matrix::from_fn(dim, sounds.len(), |d, at| sounds[at].sum()[d] / (sounds[at].count() + PRIOR));
        let count: f64 = sounds.iter().map(Moments::count).sum();
        // With one variance for all, the log-likelihoods differ by a linear function of the step.
        let (mut slopes, mut offsets) = (means.clone(), vec![0.0; sounds.len()]);
        for (d, slopes) in slopes.iter_rows_mut().enumerate() {
            let scatter = sounds.iter().zip(means.row(d)).map(|(it, mean)| it.second()[d] - it.count() * mean * mean);
            let precision = sharpness / (scatter.sum::<f64>() / count).max(0.05);
            for (slope, offset) in slopes.iter_mut().zip(&mut offsets) {
                *offset -= 0.5 * precision * *slope * *slope;
                *slope *= precision;
            }
        }
        let mut likelihoods = Matrix::from_fn(self.rows.rows().min(steps), sounds.len(), |_, sound| offsets[sound]);
        for (scores, row) in likelihoods.iter_rows_mut().zip(self.rows.iter_rows()) {
            for (slopes, &value) in slopes.iter_rows().zip(row) {
                scores.iter_mut().zip(slopes).for_each(|(score, slope)| *score += slope * f64::from(value));
            }
            let best = scores.iter().copied().fold(f64::MIN, f64::max);
            scores.iter_mut().for_each(|score| *score = (*score - best).exp() + LEAST_LIKELIHOOD);
        }
        self.chain.pass(&likelihoods)
    }

    /// Cuts in pauses or, where there are none for long, between words. Pieces without gain are dropped.
    fn cut(&self, pass: &Pass) -> Vec<Segment> {
        const ENOUGH_STEPS: usize = 100;
        const LEAST_PAUSE: usize = 4;
        let sounds = &self.chain.sounds;
        let pauses: Vec<_> = (0..sounds.len()).filter(|&state| sounds[state] == PAUSE).collect();
        let (mut pieces, mut from, mut start) = (Vec::new(), (0, 0), 0);
        for run in pass.states.chunk_by(|a, b| a == b) {
            let word = pauses.partition_point(|&pause| pause <= run[0]) - 1;
            let is_pause = pauses[word] == run[0];
            let step = if is_pause { start + run.len() / 2 } else { start };
            start += run.len();
            let enough = if is_pause && run.len() >= LEAST_PAUSE { ENOUGH_STEPS } else { 3 * ENOUGH_STEPS };
            if run[0] > pauses[word] + 1 || word <= from.1 || step < from.0 + enough {
                continue;
            }
            let mut piece = self.whole.clone();
            for (range, (a, b)) in
                [(&mut piece.frames, (STEP * from.0, STEP * step)), (&mut piece.words, (from.1, word))]
            {
                *range = if self.from_end { range.end - b..range.end - a } else { a..b };
            }
            if !piece.is_long() && pass.gains[from.0..step].iter().sum::<f64>() > 0.0 {
                pieces.push(piece);
            }
            from = (step, word);
        }
        pieces
    }
}

/// The sum of each step's frames, with zero mean and unit variance over the steps around it, whoever is speaking.
fn normalised_steps(statics: MatrixView<'_, f32>, from_end: bool) -> Matrix<f32> {
    const REACH: usize = 150;
    let frame = |at: usize| statics.row(if from_end { statics.rows() - 1 - at } else { at });
    let sum = |step: usize, column: usize| (0..STEP).map(|at| frame(STEP * step + at)[column]).sum::<f32>();
    let sums = Matrix::from_fn(statics.rows() / STEP, statics.cols(), sum);
    let (mut steps, mut around) = (sums.clone(), Moments::diagonal(sums.cols()));
    sums.iter_rows().take(REACH).for_each(|row| around.add(row, 1.0));
    for (step, row) in steps.iter_rows_mut().enumerate() {
        for ((value, mean), variance) in row.iter_mut().zip(around.mean()).zip(around.variance()) {
            *value = ((f64::from(*value) - mean) / variance.max(1e-4).sqrt()) as f32;
        }
        if step + REACH < sums.rows() {
            around.add(sums.row(step + REACH), 1.0);
        }
        if step >= REACH {
            around.add(sums.row(step - REACH), -1.0);
        }
    }
    steps
}
