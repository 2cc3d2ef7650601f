//! Forward-backward along a transcript, with one state for each phone and an optional pause around each word.
//!
//! Before there is a model, hundreds of states are plausible at once and only sums by phone are wanted. So this keeps
//! one interval of states for each step, in plain probabilities, where the general search keeps every arc.

use primitives::Matrix;

/// The sound of a pause. Phones are the sounds from 1 up.
pub(crate) const PAUSE: usize = 0;

/// States with less of the forward probability are dropped from either end of the interval.
const LEAST_SHARE: f64 = 1e-35;
/// The widest interval, which bounds time and memory.
const MOST_STATES: usize = 1_000;

/// The probabilities that set the pace.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    pub leave_phone: f64,
    pub leave_pause: f64,
    pub pause_after_word: f64,
}

impl Pace {
    fn leave(self, sound: usize) -> f64 {
        if sound == PAUSE { self.leave_pause } else { self.leave_phone }
    }
}

pub(crate) struct Chain {
    /// By state. The first and the last are pauses.
    pub sounds: Vec<usize>,
    /// By state, the probabilities of moving on by none, one and two states.
    moves: Vec<[f64; 3]>,
    pace: Pace,
}

/// What a pass found, by step.
pub(crate) struct Pass {
    /// The posterior of each sound.
    pub posteriors: Matrix<f64>,
    /// The likeliest state.
    pub states: Vec<usize>,
    /// By how many nats the transcript predicts the step better than its sounds in any order do.
    pub gains: Vec<f64>,
}

impl Chain {
    pub fn new(sounds: Vec<usize>, pace: Pace) -> Self {
        let moves = (0..sounds.len()).map(|state| {
            let leave = pace.leave(sounds[state]);
            let skip = if sounds.get(state + 1) == Some(&PAUSE) { 1.0 - pace.pause_after_word } else { 0.0 };
            [1.0 - leave, leave * (1.0 - skip), leave * skip]
        });
        Self { moves: moves.collect(), sounds, pace }
    }

    /// Sums over the paths that start in the first state and end anywhere. `likelihoods`, by step and sound, are positive.
    pub fn pass(&self, likelihoods: &Matrix<f64>) -> Pass {
        let (steps, len) = (likelihoods.rows(), self.sounds.len());
        let (mut forward, mut gains) = (Vec::<(usize, Vec<f32>)>::new(), self.surprises_in_any_order(likelihoods));
        let (mut values, start) = (Vec::<f64>::new(), (0, vec![1.0]));
        for (likelihoods, gain) in likelihoods.iter_rows().zip(&mut gains) {
            let (first, before) = forward.last().unwrap_or(&start);
            values.clear();
            let mut carried = [0.0; 2];
            for (&value, moves) in before.iter().zip(&self.moves[*first..]) {
                let [stay, next, skip] = moves.map(|probability| probability * f64::from(value));
                values.push(stay + carried[0]);
                carried = [next + carried[1], skip];
            }
            values.extend(carried);
            values.truncate(len - first);
            values.iter_mut().zip(&self.sounds[*first..]).for_each(|(value, &sound)| *value *= likelihoods[sound]);
            let total: f64 = values.iter().sum();
            *gain += total.ln();
            let (mut low, mut high) = (0, values.len() - 1);
            while values[low].min(values[high]) < LEAST_SHARE * total || high - low >= MOST_STATES {
                if values[low] < values[high] { low += 1 } else { high -= 1 }
            }
            let kept = (first + low, values[low..=high].iter().map(|value| (value / total) as f32).collect());
            forward.push(kept);
        }

        let (mut posteriors, mut states) = (Matrix::<f64>::zeros(steps, likelihoods.cols()), vec![0; steps]);
        // The backward values of the step after, times its likelihoods. They are zero outside its interval.
        let (mut after, mut interval) = (vec![1.0; len + 2], 0..len + 2);
        for (step, (first, forward)) in forward.iter().enumerate().rev() {
            let (posteriors, likelihoods) = (posteriors.row_mut(step), likelihoods.row(step));
            let mut best = 0.0;
            values.clear();
            for (state, &forward) in (*first..).zip(forward) {
                let [stay, next, skip] = self.moves[state];
                let backward = stay * after[state] + next * after[state + 1] + skip * after[state + 2];
                let posterior = f64::from(forward) * backward;
                posteriors[self.sounds[state]] += posterior;
                if posterior > best {
                    (best, states[step]) = (posterior, state);
                }
                values.push(backward * likelihoods[self.sounds[state]]);
            }
            let scale = posteriors.iter().sum::<f64>().max(f64::MIN_POSITIVE).recip();
            posteriors.iter_mut().for_each(|posterior| *posterior *= scale);
            after[interval].fill(0.0);
            interval = *first..first + values.len();
            after[interval.clone()].iter_mut().zip(&values).for_each(|(after, value)| *after = value * scale);
        }
        Pass { posteriors, states, gains }
    }

    /// Each step's negative log-likelihood if any sound may follow any other, as often as the transcript has it.
    fn surprises_in_any_order(&self, likelihoods: &Matrix<f64>) -> Vec<f64> {
        let mut counts = vec![0.0; likelihoods.cols()];
        self.sounds.iter().for_each(|&sound| counts[sound] += 1.0);
        counts[PAUSE] *= self.pace.pause_after_word;
        let all: f64 = counts.iter().sum();
        let mut forward = vec![0.0; counts.len()];
        forward[PAUSE] = 1.0;
        let surprise = |likelihoods: &[f64]| {
            let leaving: f64 = forward.iter().enumerate().map(|(sound, value)| value * self.pace.leave(sound)).sum();
            for (sound, value) in forward.iter_mut().enumerate() {
                *value = (*value * (1.0 - self.pace.leave(sound)) + leaving * counts[sound] / all) * likelihoods[sound];
            }
            let total: f64 = forward.iter().sum();
            forward.iter_mut().for_each(|value| *value /= total);
            -total.ln()
        };
        likelihoods.iter_rows().map(surprise).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn posteriors_are_those_of_all_paths_enumerated() {
        let pace = Pace { leave_phone: 0.4, leave_pause: 0.2, pause_after_word: 0.3 };
        let chain = Chain::new(vec![PAUSE, 1, 2, PAUSE, 2, 1, 2, PAUSE, 1, 2, 1, PAUSE], pace);
        let likelihoods = Matrix::from_fn(6, 3, |step, sound| 1.1 + ((3 * step + sound) as f64).sin());
        let mut paths = vec![(vec![0usize], 1.0f64)];
        for step in 0..6 {
            let mut longer = Vec::new();
            for (states, weight) in &paths {
                for (to, probability) in (states[step]..).zip(chain.moves[states[step]]).filter(|it| it.1 > 0.0) {
                    let weight = weight * probability * likelihoods.row(step)[chain.sounds[to]];
                    longer.push(([&states[..], &[to]].concat(), weight));
                }
            }
            paths = longer;
        }
        let total: f64 = paths.iter().map(|path| path.1).sum();
        for (step, posteriors) in chain.pass(&likelihoods).posteriors.iter_rows().enumerate() {
            for (sound, posterior) in posteriors.iter().enumerate() {
                let through = paths.iter().filter(|path| chain.sounds[path.0[step + 1]] == sound);
                assert!((through.map(|path| path.1).sum::<f64>() / total - posterior).abs() < 1e-5);
            }
        }
    }
}
