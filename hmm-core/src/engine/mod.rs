//! Forward-backward and Viterbi over many frames, on all lanes of all cores.
//!
//! Each SIMD lane follows its own *segment* of a sequence, so a step of the recursion is a small matrix product
//! with no shuffles whatever the number of states, and frames reach the emission model sixteen at a time.
//!
//! A long sequence is *cut* into segments. A segment needs α from before its start and β at its end, which its
//! neighbours have yet to compute. Most chains forget quickly, so both are guessed from a few frames beside the
//! cut. Afterwards each guess is compared, state by state and in relative terms, with what the neighbour did
//! compute, and the segments that were misled are done again. If that does not settle, or the chain cannot
//! forget, α and β are relayed from segment to segment in order. So forgetting buys speed but is never relied on.
//!
//! Data that is small enough for one bundle is cut to fill its lanes, and with few states needs no guess: see [`bridge`].

mod arcs;
mod bridge;
mod cuts;
mod exponent;
mod layout;
mod recursions;
mod scaled;
mod trellis;
mod viterbi;
mod wide;

use crate::{Chain, Counts};
use arcs::Arcs;
use cuts::{Ends, edges};
use layout::Crossing;
pub use layout::{Bundle, Layout};
use primitives::blocks::{LANES, Lane};
use rayon::prelude::*;
use recursions::Outputs;
use std::sync::Mutex;
pub use trellis::Totals;
use trellis::{Arithmetic, Halt, Trellis};

/// Training changes the model, so what was learnt about it is dropped after this many runs.
const HINT_LIFE: usize = 8;

/// The emission model and the frames.
pub trait Source: Sync {
    fn num_states(&self) -> usize;
    /// Writes a chunk's scores, and adds what it leaves out of each lane's frames to `offsets`.
    fn score(&self, bundle: Bundle, chunk: usize, out: &mut [Lane], offsets: &mut Totals);
}

/// Takes the results of one shard, a chunk at a time.
pub trait Sink: Send {
    /// The shard is about to be done again.
    fn restart(&mut self) {}
    /// γ. The best path comes this way too if transitions are counted.
    fn posteriors(&mut self, _bundle: Bundle, _chunk: usize, _posteriors: &[Lane]) {}
    fn path(&mut self, _bundle: Bundle, _chunk: usize, _states: &[[u32; LANES]]) {}
}

impl Sink for () {}

/// What a run is to find.
#[derive(Clone, Copy)]
pub struct Goal {
    /// The best path, not the sum over all.
    pub viterbi: bool,
    /// Whether to count starts and transitions.
    pub counts: bool,
}

pub struct Outcome {
    /// For each sequence, the log-likelihood or the log-probability of the best path.
    pub totals: Vec<f64>,
    /// Zeros unless they were asked for.
    pub counts: Counts,
}

/// What a shard needed last time.
#[derive(Clone, Copy)]
struct Hint {
    wide: bool,
    /// Chunks beside a cut to guess from.
    window: usize,
}

const NO_HINT: Hint = Hint { wide: false, window: 1 };

/// How α and β at the cuts are obtained for a pass.
#[derive(Clone, Copy, PartialEq)]
enum Plan {
    Guess,
    /// From the pass before.
    Repair,
    Relay,
    /// A relay in an arithmetic that never gives up, so that nothing is left to check.
    FinalRelay,
}

const PLANS: [Plan; 6] = [Plan::Guess, Plan::Repair, Plan::Repair, Plan::Relay, Plan::Repair, Plan::FinalRelay];

/// The result of one pass over one shard.
#[derive(Default)]
struct Pass {
    /// One for each segment.
    totals: Vec<f64>,
    counts: Option<Counts>,
    ends: Ends,
}

/// What stays the same throughout a run.
struct Run<'a> {
    layout: &'a Layout,
    arcs: Arcs<'a>,
    source: &'a dyn Source,
    goal: Goal,
    spare: &'a Mutex<Vec<Trellis>>,
}

impl Run<'_> {
    fn with_trellis<T>(&self, work: impl FnOnce(&mut Trellis) -> T) -> T {
        let spare = || self.spare.lock().expect("nothing panics under this lock");
        let mut trellis = spare().pop().unwrap_or_default();
        let result = work(&mut trellis);
        spare().push(trellis);
        result
    }

    fn arithmetic(&self, hint: Hint) -> Arithmetic {
        match (self.goal.viterbi, hint.wide) {
            (true, _) => Arithmetic::Viterbi,
            (false, true) => Arithmetic::Wide,
            (false, false) => Arithmetic::Scaled,
        }
    }

    /// Without vectors `at_cuts`, the cuts are bridged.
    fn pass(
        &self,
        shard: usize,
        hint: Hint,
        at_cuts: Option<&cuts::Vectors>,
        sink: &mut dyn Sink,
    ) -> Result<Pass, Halt> {
        let counts = self.goal.counts.then(|| Counts::new(self.source.num_states()));
        let mut pass = Pass { counts, ..Pass::default() };
        sink.restart();
        self.with_trellis(|trellis| {
            for bundle in self.layout.bundles(shard) {
                trellis.load(self.source, bundle, 0..bundle.num_chunks(), self.arithmetic(hint))?;
                match at_cuts {
                    Some(at_cuts) => {
                        trellis.set_alpha(&edges(bundle, &at_cuts.alphas, |segment| segment.before));
                        trellis.set_beta(&edges(bundle, &at_cuts.betas, |segment| segment.after));
                    }
                    None => trellis.bridge(&self.arcs, bundle),
                }
                pass.totals.extend(&trellis.forward(&self.arcs)?[..bundle.segments.len()]);
                trellis.backward(&self.arcs, Some(Outputs { bundle, sink, counts: pass.counts.as_mut() }))?;
                if at_cuts.is_some() {
                    pass.ends.alphas.extend(cuts::last_alphas(trellis, bundle));
                    pass.ends.betas.extend(cuts::first_betas(trellis, bundle));
                }
            }
            Ok(pass)
        })
    }
}

/// Runs the recursions over one set of sequences, any number of times.
pub struct Engine<'a> {
    layout: &'a Layout,
    hints: Vec<Hint>,
    first_plan: usize,
    runs: usize,
    spare: Mutex<Vec<Trellis>>,
}

impl<'a> Engine<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self { layout, hints: Vec::new(), first_plan: 0, runs: 0, spare: Mutex::default() }
    }

    /// Frees the working memory, which the next run will take again.
    pub fn release(&mut self) {
        self.spare = Mutex::default();
    }

    /// Feeds one sink for each shard. The error is a row at or near which its sequence cannot go on.
    pub fn run(
        &mut self,
        chain: &Chain,
        source: &dyn Source,
        goal: Goal,
        sinks: &mut [&mut dyn Sink],
    ) -> Result<Outcome, usize> {
        let layout = self.layout;
        if self.runs.is_multiple_of(HINT_LIFE) {
            self.hints = vec![NO_HINT; layout.shards.len()];
            self.first_plan = if layout.crossing == Crossing::Guess || layout.cuts == 0 { 0 } else { PLANS.len() - 1 };
        }
        self.runs += 1;
        for trellis in self.spare.get_mut().expect("nothing panics under this lock") {
            trellis.loaded = None;
        }
        let passes = self.settle(chain, source, goal, sinks).map_err(|halt| match halt {
            Halt::Row(row) => row,
            Halt::Range => unreachable!("a shard that runs out of range is done again in wide arithmetic"),
        })?;
        let mut outcome = Outcome { totals: vec![0.0; layout.sequences], counts: Counts::new(chain.num_states()) };
        for (shard, pass) in passes.iter().enumerate() {
            for (segment, total) in layout.segments(shard).iter().zip(&pass.totals) {
                outcome.totals[segment.sequence] += total;
            }
            if let Some(counts) = &pass.counts {
                outcome.counts.merge(counts);
            }
        }
        Ok(outcome)
    }

    /// Makes passes until the segments agree at every cut.
    fn settle(
        &mut self,
        chain: &Chain,
        source: &dyn Source,
        goal: Goal,
        sinks: &mut [&mut dyn Sink],
    ) -> Result<Vec<Pass>, Halt> {
        let run = Run { layout: self.layout, arcs: Arcs::new(chain), source, goal, spare: &self.spare };
        if run.layout.crossing == Crossing::Bridge && run.layout.cuts > 0 && !self.hints[0].wide {
            match run.pass(0, NO_HINT, None, sinks[0]) {
                // The relay below does it again, in wide arithmetic.
                Err(Halt::Range) => {}
                pass => return Ok(vec![pass?]),
            }
        }
        let mut at_cuts = cuts::Vectors::new(run.layout.cuts, chain.num_states());
        let mut passes: Vec<Pass> = self.hints.iter().map(|_| Pass::default()).collect();
        let mut stale = vec![true; passes.len()];
        for (index, &plan) in PLANS.iter().enumerate().skip(self.first_plan) {
            match plan {
                Plan::Guess => at_cuts.guess(&run, &self.hints)?,
                Plan::Repair => {}
                Plan::Relay | Plan::FinalRelay => {
                    for hint in self.hints.iter_mut() {
                        hint.wide |= plan == Plan::FinalRelay && !goal.viterbi;
                    }
                    at_cuts.relay(&run, &self.hints)?;
                    stale.fill(true);
                    self.first_plan = index;
                }
            }
            let tasks = (&mut passes, &mut self.hints, &mut *sinks, &stale).into_par_iter().enumerate();
            let results = tasks.with_max_len(1).map(|(shard, (pass, hint, sink, &stale))| {
                if stale {
                    *pass = run.pass(shard, *hint, Some(&at_cuts), *sink).or_else(|halt| {
                        let Halt::Range = halt else { return Err(halt) };
                        hint.wide = true;
                        run.pass(shard, *hint, Some(&at_cuts), *sink)
                    })?;
                }
                Ok(())
            });
            in_order(results)?;
            stale = at_cuts.correct(&run, &passes, &mut self.hints);
            if !stale.contains(&true) {
                break;
            }
        }
        Ok(passes)
    }
}

/// Collects results so that the error does not depend on which thread got there first.
fn in_order<T: Send>(results: impl IndexedParallelIterator<Item = Result<T, Halt>>) -> Result<Vec<T>, Halt> {
    results.collect::<Vec<_>>().into_iter().collect()
}
