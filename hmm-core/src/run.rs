//! Baum-Welch and Viterbi training, from one start or as a race of many.
//!
//! Each iteration finds the posteriors under the present model (or its best paths, as posteriors of 0 and 1),
//! sums them over fixed shards of the data, merges the sums in a fixed order, and maximises. The objective,
//! ln P(O) or ln P(best path, O), cannot fall unless the emission model regularises or a pseudo-count is added.

use crate::adapters::{Accumulator, Frames, Packed, Scorer, as_sinks, pack_all};
use crate::engine::{Engine, Goal, Layout};
use crate::error::expect_size;
use crate::hmm::ALL_PATHS;
use crate::{Counts, Emission, Fit, FitOptions, Fixed, Hmm, HmmError, Method, Sequences, Stop};
use rayon::prelude::*;
use std::ops::ControlFlow;

/// A state with fewer frames than this is reported as starved: one, less the rounding of its posteriors.
const STARVED_BELOW: f64 = 1.0 - 1e-4;

/// An objective that falls by more nats a frame than this is being moved by a pseudo-count or a floor, and has not
/// settled.
const ROUNDING: f64 = 1e-5;

/// After so many passes, only this share of the starts goes on. On real tables the start that ends best is nearly always
/// in the leading third after ten passes, and among the first few after forty.
const CUTS: [(usize, f64); 3] = [(10, 0.375), (20, 0.18), (40, 0.09)];

/// No cut leaves fewer starts running than this.
const MIN_FINALISTS: usize = 3;

/// Runs that share out the frames among their states alike, but for this share of them, are bound for one optimum.
const TWIN_DISTANCE: f64 = 0.03;

/// The [work](Hmm::work) that each start does between two looks at the watcher: a few milliseconds.
const WORK_PER_TURN: usize = 1 << 22;

/// Is shown the [`history`](Fit::history) so far, on the calling thread, and may cancel training.
pub type Watch<'a> = dyn FnMut(&[f64]) -> ControlFlow<()> + 'a;

/// What all runs share.
struct Task<'a, E: Emission> {
    sequences: &'a Sequences<'a, E::Value>,
    options: &'a FitOptions,
    layout: &'a Layout,
    chunks: Packed<E>,
}

/// The result of an E step.
struct Expectation<S> {
    objective: f64,
    counts: Counts,
    /// Of the emission model, if they were asked for.
    stats: Option<S>,
}

/// Training from one start.
struct Run<'a, E> {
    model: Hmm<E>,
    engine: Engine<'a>,
    history: Vec<f64>,
    /// The last objective, less what it owes to collapse.
    standing: f64,
    notes: Vec<String>,
    occupancy: Vec<f64>,
    stop: Option<Stop>,
}

impl<'a, E: Emission> Run<'a, E> {
    fn new(model: Hmm<E>, layout: &'a Layout) -> Self {
        Self {
            model,
            engine: Engine::new(layout),
            history: Vec::new(),
            standing: f64::NEG_INFINITY,
            notes: Vec::new(),
            occupancy: Vec::new(),
            stop: None,
        }
    }

    fn expect(&mut self, task: &Task<E>, goal: Goal, accumulate: bool) -> Result<Expectation<E::Stats>, HmmError> {
        let emission = &self.model.emission;
        let scorer = Scorer { emission, frames: Frames::Packed(&task.chunks) };
        let accumulator = |_| Accumulator { emission, chunks: accumulate.then_some(&task.chunks), stats: None };
        let mut shards: Vec<_> = task.layout.shards.iter().map(accumulator).collect();
        let outcome = self.engine.run(&self.model.chain, &scorer, goal, &mut as_sinks(&mut shards));
        let outcome = outcome.map_err(|row| self.model.diagnose(task.sequences, row))?;
        let stats = shards.into_iter().filter_map(|shard| shard.stats).reduce(|mut sum, stats| {
            emission.merge(&mut sum, &stats);
            sum
        });
        Ok(Expectation { objective: outcome.totals.iter().sum(), counts: outcome.counts, stats })
    }

    /// An E step and, unless that shows that the run is over, an M step.
    fn pass(&mut self, task: &Task<E>) -> Result<(), HmmError> {
        let options = task.options;
        let is_last = self.history.len() == options.max_iterations;
        let goal = Goal { viterbi: options.method == Method::Viterbi, counts: true };
        let Expectation { objective, counts, stats } = self.expect(task, goal, !is_last && !options.fixed.emission)?;
        let frames = task.sequences.frames().rows() as f64;
        let gain = self.history.last().map_or(f64::INFINITY, |previous| (objective - previous) / frames);
        self.history.push(objective);
        self.standing = objective - self.model.emission.collapse();
        self.occupancy = counts.occupancy();
        if options.tolerance > 0.0 && (-options.tolerance.max(ROUNDING)..options.tolerance).contains(&gain) {
            self.stop = Some(Stop::Converged);
        } else if is_last {
            self.stop = Some(Stop::IterationLimit);
        } else {
            self.model.chain = options.reestimate(&self.model.chain, counts);
            if let Some(stats) = stats {
                self.notes.clear();
                self.model.emission = self.model.emission.reestimate(&stats, &mut self.notes);
            }
        }
        Ok(())
    }

    /// Goes on until it has made `passes` in all, then frees its working memory for the other runs.
    fn take_turn(&mut self, task: &Task<E>, passes: usize) -> Result<(), HmmError> {
        while self.stop.is_none() && self.history.len() < passes {
            self.pass(task)?;
        }
        self.engine.release();
        Ok(())
    }

    fn finish(mut self, task: &Task<E>) -> Result<Fit<Hmm<E>>, HmmError> {
        let log_likelihood = match task.options.method {
            Method::Viterbi => self.expect(task, ALL_PATHS, false)?.objective,
            Method::BaumWelch => self.history[self.history.len() - 1],
        };
        let Self { model, history, notes, occupancy, stop, .. } = self;
        Ok(Fit {
            log_likelihood,
            collapse: model.emission.collapse(),
            history,
            stop: stop.expect("every run that is left has ended"),
            starved: (0..occupancy.len()).filter(|&state| occupancy[state] < STARVED_BELOW).collect(),
            occupancy,
            notes,
            parameters: model.num_parameters(task.options.held()),
            frames: task.sequences.frames().rows(),
            model,
        })
    }
}

/// Whether two runs have all but the same occupancies, given in order of size since their states may be numbered apart.
fn are_twins(first: &[f64], second: &[f64]) -> bool {
    let moved = 0.5 * first.iter().zip(second).map(|(a, b)| (a - b).abs()).sum::<f64>();
    moved < TWIN_DISTANCE * first.iter().sum::<f64>()
}

/// The places of the runs that are dropped when only `kept` may go on. Each is given, best first, by its occupancies and
/// whether it has ended. The leaders are often one optimum found many times, so the twin of a better run goes first.
fn dropped(runs: &[(&[f64], bool)], kept: usize) -> Vec<usize> {
    let mut sizes: Vec<Vec<f64>> = runs.iter().map(|(occupancy, _)| occupancy.to_vec()).collect();
    sizes.iter_mut().for_each(|own| own.sort_by(f64::total_cmp));
    let mut running: Vec<usize> = (0..runs.len()).filter(|&place| !runs[place].1).collect();
    running.sort_by_cached_key(|&place| sizes[..place].iter().any(|better| are_twins(better, &sizes[place])));
    running.split_off(kept.min(running.len()))
}

/// Leaves `kept` of the runs that have not ended.
fn cut<E>(runs: &mut Vec<Run<E>>, kept: usize) {
    let standings: Vec<_> = runs.iter().map(|run| (&run.occupancy[..], run.stop.is_some())).collect();
    let dropped = dropped(&standings, kept);
    let mut places = 0..;
    runs.retain(|_| places.next().is_some_and(|place| !dropped.contains(&place)));
}

impl<E: Emission> Hmm<E> {
    /// The parameters that training is free to choose.
    pub fn num_parameters(&self, fixed: Fixed) -> usize {
        self.chain.num_parameters(fixed) + usize::from(!fixed.emission) * self.emission.num_parameters()
    }

    /// The rough cost of a pass over so many frames, in units of a nanosecond or less.
    pub fn work(&self, frames: usize) -> usize {
        frames.saturating_mul(self.num_states().pow(2) + self.emission.num_parameters())
    }

    /// Trains a copy of this model.
    pub fn fit(&self, sequences: &Sequences<E::Value>, options: &FitOptions) -> Result<Fit<Self>, HmmError> {
        self.fit_watched(sequences, options, &mut |_| {})
    }

    /// As [`fit`](Self::fit), calling `watch` with the [`history`](Fit::history) each time it grows.
    pub fn fit_watched(
        &self,
        sequences: &Sequences<E::Value>,
        options: &FitOptions,
        watch: &mut dyn FnMut(&[f64]),
    ) -> Result<Fit<Self>, HmmError> {
        Self::fit_best(std::slice::from_ref(self), sequences, options, &mut |history| {
            watch(history);
            ControlFlow::Continue(())
        })
    }

    /// Trains from all of `starts` side by side, drops those that fall behind, and returns the fit with the highest
    /// [sound log-likelihood](Fit::sound_log_likelihood). Thirty starts cost about as much as ten whole fits.
    ///
    /// The frames are packed once, by the first start, so all must be of one shape. `watch` is shown the leader's
    /// history after each pass or, if there are several starts and passes are quick, after every few.
    pub fn fit_best(
        starts: &[Self],
        sequences: &Sequences<E::Value>,
        options: &FitOptions,
        watch: &mut Watch,
    ) -> Result<Fit<Self>, HmmError> {
        let first = starts.first().ok_or(HmmError::Option("training needs a model to start from"))?;
        options.check(first.num_states())?;
        for start in starts {
            expect_size("states of each start", first.num_states(), start.num_states())?;
            expect_size("values in a frame of each start", first.emission.dim(), start.emission.dim())?;
        }
        let layout = &first.lay_out(sequences, options.method == Method::Viterbi)?;
        let frames = sequences.frames();
        if frames.rows() == 0 {
            return Err(HmmError::NoFrames);
        }
        let prepared = first.emission.prepare(frames);
        let task = &Task { sequences, options, layout, chunks: pack_all(&prepared, frames, layout) };
        let others: Vec<E> = starts[1..].iter().map(|start| start.emission.prepare_like(&prepared, frames)).collect();
        let begin = |(start, emission): (&Self, E)| {
            let chain = if options.independent { start.chain.forgetful() } else { start.chain.clone() };
            Run::new(Self { chain, emission }, layout)
        };
        let mut runs: Vec<_> = starts.iter().zip([prepared].into_iter().chain(others)).map(begin).collect();

        let turn = (WORK_PER_TURN / first.work(frames.rows())).max(1);
        let mut passes = 0;
        while runs.iter().any(|run| run.stop.is_none()) {
            if let [only] = &mut runs[..] {
                only.pass(task)?;
            } else {
                let next_cut = CUTS.into_iter().find(|&(due, _)| due > passes);
                passes = next_cut.map_or(usize::MAX, |(due, _)| due).min(passes + turn);
                let turns: Vec<_> =
                    runs.par_iter_mut().with_max_len(1).map(|run| run.take_turn(task, passes)).collect();
                turns.into_iter().collect::<Result<(), _>>()?;
                runs.sort_by(|a, b| b.standing.total_cmp(&a.standing));
                if let Some((_, share)) = next_cut.filter(|&(due, _)| due == passes) {
                    cut(&mut runs, MIN_FINALISTS.max((share * starts.len() as f64).ceil() as usize));
                }
            }
            if watch(&runs[0].history).is_break() {
                return Err(HmmError::Cancelled);
            }
        }
        runs.swap_remove(0).finish(task)
    }
}

#[cfg(test)]
mod tests {
    use super::dropped;

    #[test]
    fn the_twin_of_a_better_run_is_dropped_before_a_worse_run() {
        let (ended, its_twin, other, worst) = ([70.0, 30.0], [31.0, 69.0], [50.0, 50.0], [90.0, 10.0]);
        let runs = [(&ended[..], true), (&its_twin, false), (&other, false), (&worst, false)];
        assert_eq!([3, 2, 1].map(|kept| dropped(&runs, kept)), [vec![], vec![1], vec![3, 1]]);
    }
}
