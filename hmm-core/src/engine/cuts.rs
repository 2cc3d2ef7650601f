//! α and β where sequences were cut: guessing them, checking the guesses, and relaying them exactly.

use super::layout::{Bundle, Segment};
use super::trellis::{Edges, Halt, Trellis};
use super::{Hint, Pass, Run, in_order};
use primitives::Matrix;
use rayon::prelude::*;

/// Logarithms that differ by less are the same: this is a little above the rounding of the recursions.
const TOLERANCE: f64 = 1e-5;
/// Best-path scores are themselves `f32` logarithms, so a few of their last bits may differ too.
const VITERBI_TOLERANCE: f64 = 4.0 * f32::EPSILON as f64;
/// After a wrong guess the next looks this many times further.
const WINDOW_GROWTH: usize = 4;
/// In chunks: more than the longest segment of a chain that forgets.
const MAX_WINDOW: usize = 64;

/// A cut, and the logarithms that a segment beside it computed there.
type End = (usize, Vec<f64>);

#[derive(Default)]
pub struct Ends {
    pub alphas: Vec<End>,
    pub betas: Vec<End>,
}

pub fn last_alphas(trellis: &Trellis, bundle: Bundle) -> Vec<End> {
    let lanes = bundle.segments.iter().enumerate();
    lanes.filter_map(|(lane, segment)| Some((segment.after?, trellis.last_alpha(lane)))).collect()
}

pub fn first_betas(trellis: &Trellis, bundle: Bundle) -> Vec<End> {
    let lanes = bundle.segments.iter().enumerate();
    lanes.filter_map(|(lane, segment)| Some((segment.before?, trellis.first_beta(lane)))).collect()
}

/// The rows of `vectors` at one side of each of the bundle's segments.
pub fn edges<'a>(bundle: Bundle, vectors: &'a Matrix<f64>, side: fn(&Segment) -> Option<usize>) -> Edges<'a> {
    std::array::from_fn(|lane| bundle.segments.get(lane).and_then(side).map(|cut| vectors.row(cut)))
}

/// Takes `end` in place of the row of its cut, and says so, if they differ.
fn update(run: &Run, vectors: &mut Matrix<f64>, (cut, logs): &End) -> bool {
    let relative = if run.goal.viterbi { VITERBI_TOLERANCE } else { 0.0 };
    let same = |(a, b): (&f64, &f64)| a == b || (a - b).abs() < TOLERANCE + relative * a.abs().min(b.abs());
    let changed = !vectors.row(*cut).iter().zip(logs).all(same);
    if changed {
        vectors.row_mut(*cut).copy_from_slice(logs);
    }
    changed
}

/// ln α and ln β at the frame before each cut, a row for each.
pub struct Vectors {
    pub alphas: Matrix<f64>,
    pub betas: Matrix<f64>,
}

impl Vectors {
    /// Uniform, which rules no state out. A segment that is impossible from here is impossible from anywhere.
    pub fn new(cuts: usize, states: usize) -> Self {
        Self { alphas: Matrix::zeros(cuts, states), betas: Matrix::zeros(cuts, states) }
    }

    /// Runs each recursion over the last few frames on its way to each cut.
    pub fn guess(&mut self, run: &Run, hints: &[Hint]) -> Result<(), Halt> {
        let uniform = vec![0.0; self.alphas.cols()];
        let guessed = beside_cuts(run, hints, |segment| segment.after, &|trellis, bundle, hint| {
            let first = bundle.num_chunks().saturating_sub(hint.window);
            trellis.load(run.source, bundle, first..bundle.num_chunks(), run.arithmetic(hint))?;
            let from_start = edges(bundle, &self.alphas, |segment| segment.before);
            trellis.set_alpha(&if first == 0 { from_start } else { [Some(&uniform[..]); _] });
            trellis.forward(&run.arcs)?;
            Ok(last_alphas(trellis, bundle))
        })?;
        for (cut, logs) in guessed.iter() {
            self.alphas.row_mut(*cut).copy_from_slice(logs);
        }
        let guessed = beside_cuts(run, hints, |segment| segment.before, &|trellis, bundle, hint| {
            trellis.load(run.source, bundle, 0..bundle.num_chunks().min(hint.window), run.arithmetic(hint))?;
            if run.goal.viterbi {
                trellis.set_alpha(&edges(bundle, &self.alphas, |segment| segment.before));
                trellis.forward(&run.arcs)?;
            }
            trellis.set_beta(&[None; _]);
            trellis.backward(&run.arcs, None)?;
            Ok(first_betas(trellis, bundle))
        })?;
        for (cut, logs) in guessed.iter() {
            self.betas.row_mut(*cut).copy_from_slice(logs);
        }
        Ok(())
    }

    /// Takes what the passes computed wherever it differs from what they were given, and says which shards
    /// were misled. The shards that guessed wrongly will look further next time.
    pub fn correct(&mut self, run: &Run, passes: &[Pass], hints: &mut [Hint]) -> Vec<bool> {
        let mut new_alpha = vec![false; run.layout.cuts];
        let mut new_beta = vec![false; run.layout.cuts];
        for (pass, hint) in passes.iter().zip(hints) {
            let mut wrong = false;
            let Ends { alphas, betas } = &pass.ends;
            for (ends, vectors, new) in
                [(alphas, &mut self.alphas, &mut new_alpha), (betas, &mut self.betas, &mut new_beta)]
            {
                for end in ends {
                    new[end.0] = update(run, vectors, end);
                    wrong |= new[end.0];
                }
            }
            if wrong && hint.window < MAX_WINDOW {
                hint.window *= WINDOW_GROWTH;
            }
        }
        let misled = |segment: &Segment| {
            segment.before.is_some_and(|cut| new_alpha[cut]) || segment.after.is_some_and(|cut| new_beta[cut])
        };
        (0..passes.len()).map(|shard| run.layout.segments(shard).iter().any(misled)).collect()
    }

    /// Computes both exactly, visiting the bundles in order.
    pub fn relay(&mut self, run: &Run, hints: &[Hint]) -> Result<(), Halt> {
        let alphas = &mut self.alphas;
        let betas = &mut self.betas;
        if run.goal.viterbi {
            relay(run, hints, alphas, Direction::Forward)?;
            return relay(run, hints, betas, Direction::Backward(Some(alphas)));
        }
        let (forward, backward) = rayon::join(
            || relay(run, hints, alphas, Direction::Forward),
            || relay(run, hints, betas, Direction::Backward(None)),
        );
        forward.and(backward)
    }
}

type Work<'a> = dyn Fn(&mut Trellis, Bundle, Hint) -> Result<Vec<End>, Halt> + Sync + 'a;

/// Does some work, in parallel, on each bundle that has a cut at the given side.
fn beside_cuts(run: &Run, hints: &[Hint], side: fn(&Segment) -> Option<usize>, work: &Work) -> Result<Vec<End>, Halt> {
    let bundles = cut_bundles(run, hints, side);
    let ends = bundles.par_iter().map(|&(bundle, hint)| run.with_trellis(|trellis| work(trellis, bundle, hint)));
    Ok(in_order(ends)?.into_iter().flatten().collect())
}

fn cut_bundles<'a>(run: &Run<'a>, hints: &[Hint], side: fn(&Segment) -> Option<usize>) -> Vec<(Bundle<'a>, Hint)> {
    let all = hints.iter().enumerate().flat_map(|(shard, &hint)| run.layout.bundles(shard).map(move |b| (b, hint)));
    all.filter(|(bundle, _)| bundle.segments.iter().any(|segment| side(segment).is_some())).collect()
}

#[derive(Clone, Copy)]
enum Direction<'a> {
    Forward,
    /// With the finished α, if the backward recursion needs it.
    Backward(Option<&'a Matrix<f64>>),
}

fn relay(run: &Run, hints: &[Hint], vectors: &mut Matrix<f64>, direction: Direction) -> Result<(), Halt> {
    type Side = fn(&Segment) -> Option<usize>;
    let (before, after): (Side, Side) = (|segment| segment.before, |segment| segment.after);
    let (taken, given) = if let Direction::Forward = direction { (before, after) } else { (after, before) };
    let mut bundles = cut_bundles(run, hints, given);
    if let Direction::Backward(_) = direction {
        bundles.reverse();
    }
    run.with_trellis(|trellis| {
        for (bundle, hint) in bundles {
            trellis.load(run.source, bundle, 0..bundle.num_chunks(), run.arithmetic(hint))?;
            if let Direction::Backward(Some(alphas)) = direction {
                trellis.set_alpha(&edges(bundle, alphas, before));
                trellis.forward(&run.arcs)?;
            }
            // Where lanes feed each other, each round makes at least one more of them right.
            for _ in bundle.segments {
                let ends = if let Direction::Forward = direction {
                    trellis.set_alpha(&edges(bundle, vectors, taken));
                    trellis.forward(&run.arcs)?;
                    last_alphas(trellis, bundle)
                } else {
                    trellis.set_beta(&edges(bundle, vectors, taken));
                    trellis.backward(&run.arcs, None)?;
                    first_betas(trellis, bundle)
                };
                let feeds_a_lane = |cut| bundle.segments.iter().any(|segment| taken(segment) == Some(cut));
                let mut settled = true;
                for end in &ends {
                    let changed = update(run, vectors, end);
                    settled &= !(changed && feeds_a_lane(end.0));
                }
                if settled {
                    break;
                }
            }
        }
        Ok(())
    })
}
