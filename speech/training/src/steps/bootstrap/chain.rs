//! Forward-backward along a transcript, with one state for each phone and an optional pause around each word.
//!
//! Before there is a model, thousands of states are plausible at once and only sums by phone are wanted. So this keeps
//! one interval of states for each step, in plain probabilities, where the general search keeps every arc.

use primitives::Matrix;
use std::ops::Range;

/// The sound of a pause. Phones are the sounds from 1 up.
pub(super) const PAUSE: usize = 0;

/// States with less of the forward probability are dropped from either end of the interval.
const LEAST_FORWARD: f32 = 1e-11;
/// The same for posteriors, which later steps cannot revise.
const LEAST_JOINT: f32 = 1e-7;
/// Between the ends, probabilities are held above this, so that no product is subnormal, which is slow.
const FLOOR: f32 = 1e-15;

/// The probabilities that set the pace.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub leave_phone: f32,
    pub leave_pause: f32,
    pub pause_after_word: f32,
}

impl Pace {
    fn leave(self, sound: usize) -> f32 {
        if sound == PAUSE { self.leave_pause } else { self.leave_phone }
    }
}

/// By state, in separate arrays so that the loops over them vectorise.
pub(super) struct Chain {
    /// The first and the last are pauses.
    sounds: Vec<u32>,
    /// The probabilities of moving on by none, one and two states.
    moves: [Vec<f32>; 3],
    pace: Pace,
    /// By sound, its share of all that are said.
    frequencies: Vec<f32>,
}

/// A value for each of some consecutive states.
#[derive(Clone)]
pub(super) struct Interval {
    pub first: usize,
    pub values: Vec<f32>,
}

impl Interval {
    fn states(&self) -> Range<usize> {
        self.first..self.first + self.values.len()
    }

    /// Scales the values to sum to 1, drops those under `least` from the ends, and returns what the sum was.
    fn normalise(&mut self, least: f32) -> f32 {
        let total = sum(&self.values);
        let is_likely = |&value: &f32| value >= least * total;
        let end = self.values.iter().rposition(is_likely).map_or(1, |last| last + 1);
        let start = self.values.iter().position(is_likely).unwrap_or(0);
        let scale = total.recip();
        self.values = self.values[start..end].iter().map(|value| (value * scale).max(FLOOR)).collect();
        self.first += start;
        total
    }
}

/// In independent lanes, which a plain sum may not use.
fn sum(values: &[f32]) -> f32 {
    let (blocks, rest) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for block in blocks {
        lanes = std::array::from_fn(|lane| lanes[lane] + block[lane]);
    }
    lanes.iter().chain(rest).sum()
}

/// What a pass found, by step.
pub(super) struct Pass {
    /// The posterior of each sound.
    pub posteriors: Matrix<f32>,
    /// The likeliest state.
    pub states: Vec<usize>,
    /// By how many nats the transcript predicts the step better than its sounds in any order do.
    pub gains: Vec<f32>,
}

impl Chain {
    /// For a transcript of `sounds`, which are less than `num_sounds`.
    pub fn new(sounds: &[usize], num_sounds: usize, pace: Pace) -> Self {
        let [mut stay, mut next, mut skip] = [const { Vec::new() }; 3];
        let mut counts = vec![0.0; num_sounds];
        for (state, &sound) in sounds.iter().enumerate() {
            let leave = pace.leave(sound);
            let skips_pause = if sounds.get(state + 1) == Some(&PAUSE) { 1.0 - pace.pause_after_word } else { 0.0 };
            stay.push(1.0 - leave);
            next.push(leave * (1.0 - skips_pause));
            skip.push(leave * skips_pause);
            counts[sound] += if sound == PAUSE { pace.pause_after_word } else { 1.0 };
        }
        let total = sum(&counts);
        let frequencies = counts.iter().map(|count| count / total).collect();
        Self {
            sounds: sounds.iter().map(|&sound| sound as u32).collect(),
            moves: [stay, next, skip],
            pace,
            frequencies,
        }
    }

    pub fn len(&self) -> usize {
        self.sounds.len()
    }

    /// Multiplies the value of each state by the likelihood of its sound.
    fn emit(&self, interval: &mut Interval, likelihoods: &[f32]) {
        for (value, &sound) in interval.values.iter_mut().zip(&self.sounds[interval.first..]) {
            *value *= likelihoods[sound as usize];
        }
    }

    /// The forward probabilities one step after `before`, not normalised.
    fn forward(&self, before: &Interval, likelihoods: &[f32]) -> Interval {
        let mut values = vec![0.0; before.values.len() + 2];
        for (distance, moves) in self.moves.iter().enumerate() {
            for ((value, from), probability) in
                values[distance..].iter_mut().zip(&before.values).zip(&moves[before.first..])
            {
                *value += from * probability;
            }
        }
        values.truncate(self.len() - before.first);
        let mut after = Interval { first: before.first, values };
        self.emit(&mut after, likelihoods);
        after
    }

    /// The backward probabilities of `states`, from those of the step `after` times its likelihoods.
    fn backward(&self, states: Range<usize>, after: &Interval) -> Interval {
        let mut values = vec![0.0; states.len()];
        for (distance, moves) in self.moves.iter().enumerate() {
            // The first state whose move by this distance lands in `after`.
            let first = states.start.max(after.first.saturating_sub(distance)).min(states.end);
            let targets = after.values.iter().skip((first + distance).saturating_sub(after.first));
            for ((value, to), probability) in
                values[first - states.start..].iter_mut().zip(targets).zip(&moves[first..])
            {
                *value += to * probability;
            }
        }
        Interval { first: states.start, values }
    }

    /// Sums over the paths that start as `start` says, one step before the first, and end anywhere. `likelihoods`, by
    /// step and sound, are positive.
    pub fn pass(&self, start: &Interval, likelihoods: &Matrix<f32>) -> Pass {
        let mut gains = self.surprises_in_any_order(likelihoods);
        let mut forward = Vec::<Interval>::new();
        for (likelihoods, gain) in likelihoods.iter_rows().zip(&mut gains) {
            let mut next = self.forward(forward.last().unwrap_or(start), likelihoods);
            *gain += next.normalise(LEAST_FORWARD).ln();
            forward.push(next);
        }

        let mut posteriors = Matrix::<f32>::zeros(forward.len(), likelihoods.cols());
        let mut states = vec![0; forward.len()];
        let mut after = None::<Interval>;
        for (step, forward) in forward.into_iter().enumerate().rev() {
            let backward = match &after {
                Some(after) => self.backward(forward.states(), after),
                None => Interval { first: forward.first, values: vec![1.0; forward.values.len()] },
            };
            let mut joint = forward;
            for (value, backward) in joint.values.iter_mut().zip(&backward.values) {
                *value *= backward;
            }
            // Few states outlast this, so the rest of the step is quick.
            let total = joint.normalise(LEAST_JOINT);
            let by_sound = posteriors.row_mut(step);
            let mut best = 0.0;
            for (state, &posterior) in joint.states().zip(&joint.values) {
                by_sound[self.sounds[state] as usize] += posterior;
                if posterior > best {
                    best = posterior;
                    states[step] = state;
                }
            }
            let kept = &backward.values[joint.first - backward.first..][..joint.values.len()];
            let scale = |value: &f32| (value / total).max(FLOOR);
            let mut emitted = Interval { first: joint.first, values: kept.iter().map(scale).collect() };
            self.emit(&mut emitted, likelihoods.row(step));
            after = Some(emitted);
        }
        Pass { posteriors, states, gains }
    }

    /// Each step's negative log-likelihood if any sound may follow any other, as often as the transcript has it.
    fn surprises_in_any_order(&self, likelihoods: &Matrix<f32>) -> Vec<f32> {
        let mut forward = self.frequencies.clone();
        let mut surprises = Vec::new();
        for likelihoods in likelihoods.iter_rows() {
            let leaving: f32 = forward.iter().enumerate().map(|(sound, value)| value * self.pace.leave(sound)).sum();
            for (sound, value) in forward.iter_mut().enumerate() {
                let staying = *value * (1.0 - self.pace.leave(sound));
                *value = (staying + leaving * self.frequencies[sound]) * likelihoods[sound];
            }
            let total = sum(&forward);
            for value in &mut forward {
                *value /= total;
            }
            surprises.push(-total.ln());
        }
        surprises
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn posteriors_are_those_of_all_paths_enumerated() {
        let pace = Pace { leave_phone: 0.4, leave_pause: 0.2, pause_after_word: 0.3 };
        let sounds = [PAUSE, 1, 2, PAUSE, 2, 1, 2, PAUSE, 1, 2, 1, PAUSE];
        let chain = Chain::new(&sounds, 3, pace);
        let likelihoods = Matrix::from_fn(6, 3, |step, sound| 1.1 + ((3 * step + sound) as f32).sin());
        let start = Interval { first: 2, values: vec![0.5, 0.2, 0.3] };
        let mut paths: Vec<_> =
            start.states().zip(&start.values).map(|(state, &weight)| (vec![state], weight)).collect();
        for step in 0..6 {
            let mut longer = Vec::new();
            for (states, weight) in &paths {
                let from = states[step];
                for (to, moves) in (from..sounds.len()).zip(&chain.moves) {
                    let weight = weight * moves[from] * likelihoods[(step, sounds[to])];
                    longer.push(([&states[..], &[to]].concat(), weight));
                }
            }
            paths = longer;
        }
        let total: f32 = paths.iter().map(|path| path.1).sum();
        for (step, posteriors) in chain.pass(&start, &likelihoods).posteriors.iter_rows().enumerate() {
            for (sound, posterior) in posteriors.iter().enumerate() {
                let through = paths.iter().filter(|path| sounds[path.0[step + 1]] == sound);
                assert!((through.map(|path| path.1).sum::<f32>() / total - posterior).abs() < 1e-4);
            }
        }
    }
}
