//! α and β where sequences were cut: guessing them, checking the guesses, and relaying them exactly.

use super::layout::{Bundle, Piece};
use super::trellis::{Edges, Halt, Trellis};
use super::{Hint, Pass, Run, in_order};
use primitives::Matrix;
use rayon::prelude::*;

/// Logarithms that differ by less are the same: this is a little above the rounding of the recursions.
const TOLERANCE: f64 = 1e-5;

/// A cut, and the logarithms that a piece beside it computed there.
type End = (usize, Vec<f64>);

#[derive(Default)]
pub struct Ends {
    pub alphas: Vec<End>,
    pub betas: Vec<End>,
}

pub fn last_alphas(trellis: &Trellis, bundle: Bundle) -> Vec<End> {
    let lanes = bundle.pieces.iter().enumerate();
    lanes.filter_map(|(lane, piece)| Some((piece.after?, trellis.last_alpha(lane)))).collect()
}

pub fn first_betas(trellis: &Trellis, bundle: Bundle) -> Vec<End> {
    let lanes = bundle.pieces.iter().enumerate();
    lanes.filter_map(|(lane, piece)| Some((piece.before?, trellis.first_beta(lane)))).collect()
}

/// The rows of `vectors` at one side of each of the bundle's pieces.
pub fn edges<'a>(bundle: Bundle, vectors: &'a Matrix<f64>, side: fn(&Piece) -> Option<usize>) -> Edges<'a> {
    std::array::from_fn(|lane| bundle.pieces.get(lane).and_then(side).map(|cut| vectors.row(cut)))
}

/// Takes `end` in place of the row of its cut, and says so, if they differ.
fn update(run: &Run, vectors: &mut Matrix<f64>, (cut, logs): &End) -> bool {
    // Best-path scores are themselves `f32` logarithms, so their rounding grows with their size.
    let relative = if run.goal.best { 4.0 * f64::from(f32::EPSILON) } else { 0.0 };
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
    /// Uniform, which rules no state out. A piece that is impossible from here is impossible from anywhere.
    pub fn new(cuts: usize, states: usize) -> Self {
        Self { alphas: Matrix::zeros(cuts, states), betas: Matrix::zeros(cuts, states) }
    }

    /// Runs each recursion over the last few frames on its way to each cut.
    pub fn guess(&mut self, run: &Run, hints: &[Hint]) -> Result<(), Halt> {
        let uniform = vec![0.0; self.alphas.cols()];
        let guessed = beside_cuts(run, hints, |piece| piece.after, &|trellis, bundle, hint| {
            let first = bundle.num_chunks().saturating_sub(hint.window);
            trellis.load(run.source, bundle, first..bundle.num_chunks(), run.arithmetic(hint))?;
            let from_start = edges(bundle, &self.alphas, |piece| piece.before);
            trellis.forward(&run.arcs, &if first == 0 { from_start } else { [Some(&uniform[..]); _] })?;
            Ok(last_alphas(trellis, bundle))
        })?;
        guessed.iter().for_each(|(cut, logs)| self.alphas.row_mut(*cut).copy_from_slice(logs));
        let guessed = beside_cuts(run, hints, |piece| piece.before, &|trellis, bundle, hint| {
            trellis.load(run.source, bundle, 0..bundle.num_chunks().min(hint.window), run.arithmetic(hint))?;
            if run.goal.best {
                trellis.forward(&run.arcs, &edges(bundle, &self.alphas, |piece| piece.before))?;
            }
            trellis.backward(&run.arcs, &[None; _], None)?;
            Ok(first_betas(trellis, bundle))
        })?;
        guessed.iter().for_each(|(cut, logs)| self.betas.row_mut(*cut).copy_from_slice(logs));
        Ok(())
    }

    /// Takes what the passes computed wherever it differs from what they were given, and says which shards
    /// were misled. The shards that guessed wrongly will look further next time.
    pub fn correct(&mut self, run: &Run, passes: &[Pass], hints: &mut [Hint]) -> Vec<bool> {
        let (mut new_alpha, mut new_beta) = (vec![false; run.layout.cuts], vec![false; run.layout.cuts]);
        for (pass, hint) in passes.iter().zip(hints) {
            let (mut wrong, Ends { alphas, betas }) = (false, &pass.ends);
            for (ends, vectors, new) in
                [(alphas, &mut self.alphas, &mut new_alpha), (betas, &mut self.betas, &mut new_beta)]
            {
                for end in ends {
                    new[end.0] = update(run, vectors, end);
                    wrong |= new[end.0];
                }
            }
            hint.window *= if wrong && hint.window < 64 { 4 } else { 1 };
        }
        let misled = |piece: &Piece| {
            piece.before.is_some_and(|cut| new_alpha[cut]) || piece.after.is_some_and(|cut| new_beta[cut])
        };
        (0..passes.len()).map(|shard| run.layout.pieces(shard).iter().any(misled)).collect()
    }

    /// Computes both exactly, visiting the bundles in order.
    pub fn relay(&mut self, run: &Run, hints: &[Hint]) -> Result<(), Halt> {
        let (alphas, betas) = (&mut self.alphas, &mut self.betas);
        if run.goal.best {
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
fn beside_cuts(run: &Run, hints: &[Hint], side: fn(&Piece) -> Option<usize>, work: &Work) -> Result<Vec<End>, Halt> {
    let bundles = cut_bundles(run, hints, side);
    let ends = bundles.par_iter().map(|&(bundle, hint)| run.with_trellis(|trellis| work(trellis, bundle, hint)));
    Ok(in_order(ends)?.into_iter().flatten().collect())
}

fn cut_bundles<'a>(run: &Run<'a>, hints: &[Hint], side: fn(&Piece) -> Option<usize>) -> Vec<(Bundle<'a>, Hint)> {
    let all = hints.iter().enumerate().flat_map(|(shard, &hint)| run.layout.bundles(shard).map(move |b| (b, hint)));
    all.filter(|(bundle, _)| bundle.pieces.iter().any(|piece| side(piece).is_some())).collect()
}

#[derive(Clone, Copy)]
enum Direction<'a> {
    Forward,
    /// With the finished α, if the backward recursion needs it.
    Backward(Option<&'a Matrix<f64>>),
}

fn relay(run: &Run, hints: &[Hint], vectors: &mut Matrix<f64>, direction: Direction) -> Result<(), Halt> {
    type Side = fn(&Piece) -> Option<usize>;
    let (before, after): (Side, Side) = (|piece| piece.before, |piece| piece.after);
    let (taken, given) = if let Direction::Forward = direction { (before, after) } else { (after, before) };
    let mut bundles = cut_bundles(run, hints, given);
    if let Direction::Backward(_) = direction {
        bundles.reverse();
    }
    run.with_trellis(|trellis| {
        for (bundle, hint) in bundles {
            trellis.load(run.source, bundle, 0..bundle.num_chunks(), run.arithmetic(hint))?;
            if let Direction::Backward(Some(alphas)) = direction {
                trellis.forward(&run.arcs, &edges(bundle, alphas, before))?;
            }
            // Where lanes feed each other, each round makes at least one more of them right.
            for _ in bundle.pieces {
                let ends = if let Direction::Forward = direction {
                    trellis.forward(&run.arcs, &edges(bundle, vectors, taken))?;
                    last_alphas(trellis, bundle)
                } else {
                    trellis.backward(&run.arcs, &edges(bundle, vectors, taken), None)?;
                    first_betas(trellis, bundle)
                };
                let feeds_a_lane = |cut| bundle.pieces.iter().any(|piece| taken(piece) == Some(cut));
                if ends.iter().filter(|end| update(run, vectors, end) && feeds_a_lane(end.0)).count() == 0 {
                    break;
                }
            }
        }
        Ok(())
    })
}
