//! The transition matrix in the forms that the kernels read.

use super::exponent::split;
use crate::Chain;
use primitives::Matrix;
use primitives::blocks::Lane;
use primitives::simd::*;
use std::sync::OnceLock;

/// Rows of a matrix that are multiplied together, so that each loaded value is used this many times.
pub const TILE: usize = 4;

/// Up to this many states, the kernels are compiled for their number, and take the matrix whole.
pub const FEW_STATES: usize = 6;

/// `dispatch!`, with the constant `$few` as the number of states if they are [few](FEW_STATES), and else 0.
macro_rules! dispatch_states {
    ($states:expr, $simd:ident, $few:ident => $body:expr) => {
        dispatch_states!($states, $simd, $few => $body; 2 3 4 5 6)
    };
    ($states:expr, $simd:ident, $few:ident => $body:expr; $($count:literal)+) => {
        match $states {
            $($count => {
                const $few: usize = $count;
                dispatch!(level(), $simd => $body)
            })+
            _ => {
                const $few: usize = 0;
                dispatch!(level(), $simd => $body)
            }
        }
    };
}
pub(super) use dispatch_states;

/// A column of a tile.
pub struct Column {
    pub index: u32,
    pub weights: [f32; TILE],
}

/// A matrix to multiply by.
pub struct Tiles {
    /// Of [`TILE`] rows, without the columns that a tile has only zeros in. One form thus serves dense, banded and
    /// scattered matrices.
    pub tiles: Vec<Vec<Column>>,
    /// The first rows and columns, which for few states are all.
    corner: [[f32; FEW_STATES]; FEW_STATES],
}

impl Tiles {
    /// Sets each row of `out` to `empty`, folded by `add(so_far, x, weight)` over `vector` and that row's weights.
    #[inline(always)]
    pub fn multiply<S: Simd, const FEW: usize>(
        &self,
        vector: &[Lane],
        out: &mut [Lane],
        empty: f32x16<S>,
        add: impl Fn(f32x16<S>, f32x16<S>, f32) -> f32x16<S>,
    ) {
        if FEW > 0 {
            let mut sums = [empty; FEW];
            for (column, x) in vector[..FEW].iter().enumerate() {
                for (sum, weights) in sums.iter_mut().zip(&self.corner) {
                    *sum = add(*sum, x.load(empty.simd), weights[column]);
                }
            }
            for (out, sum) in out[..FEW].iter_mut().zip(sums) {
                out.store(sum);
            }
            return;
        }
        for (tile, out) in self.tiles.iter().zip(out.chunks_mut(TILE)) {
            let mut sums = [empty; TILE];
            for column in tile {
                let x = vector[column.index as usize].load(empty.simd);
                for (sum, weight) in sums.iter_mut().zip(column.weights) {
                    *sum = add(*sum, x, weight);
                }
            }
            for (row, sum) in sums.into_iter().enumerate() {
                if let Some(out) = out.get_mut(row) {
                    out.store(sum);
                }
            }
        }
    }
}

/// A probability as mantissa · 2^exponent, with the state at the far end of its arc.
pub struct WideArc {
    pub state: u32,
    pub mantissa: f32,
    pub exponent: f32,
}

/// A form of the matrix by target (row j lists the arcs into j) and by source.
pub struct Both<T> {
    pub into: T,
    pub from: T,
}

/// What the best-path kernel needs.
pub struct Logs {
    pub into: Tiles,
    /// Row j is ln a_ij for every i. One more row, of zeros, stands for "nothing follows".
    pub columns: Vec<f32>,
}

/// Each form is made when it is first needed.
pub struct Arcs<'a> {
    pub chain: &'a Chain,
    scaled: OnceLock<Both<Tiles>>,
    wide: OnceLock<Both<Vec<Vec<WideArc>>>>,
    logs: OnceLock<Logs>,
}

/// A probability in `f32`, never subnormal.
pub fn narrow(probability: f64) -> f32 {
    if probability < f64::from(f32::MIN_POSITIVE) { 0.0 } else { probability as f32 }
}

/// Of a square matrix of weights, row after row, in which `none` is that of no arc.
fn tiles(weights: &[f32], size: usize, none: f32) -> Tiles {
    let tile = |first: usize| {
        let column = |index: usize| {
            let weights =
                std::array::from_fn(|r| if first + r < size { weights[(first + r) * size + index] } else { none });
            (weights != [none; TILE]).then_some(Column { index: index as u32, weights })
        };
        (0..size).filter_map(column).collect()
    };
    let mut corner = [[0.0; FEW_STATES]; FEW_STATES];
    for (corner, row) in corner.iter_mut().zip(weights.chunks_exact(size)) {
        corner.iter_mut().zip(row).for_each(|(cell, &weight)| *cell = weight);
    }
    Tiles { tiles: (0..size).step_by(TILE).map(tile).collect(), corner }
}

fn wide_rows(matrix: &Matrix<f64>) -> Vec<Vec<WideArc>> {
    let arc = |(state, probability): (usize, &f64)| {
        let (mantissa, exponent) = split(probability.ln());
        WideArc { state: state as u32, mantissa, exponent }
    };
    matrix.iter_rows().map(|row| row.iter().enumerate().filter(|(_, p)| **p > 0.0).map(arc).collect()).collect()
}

impl<'a> Arcs<'a> {
    pub fn new(chain: &'a Chain) -> Self {
        Self { chain, scaled: OnceLock::new(), wide: OnceLock::new(), logs: OnceLock::new() }
    }

    fn both<T>(&self, form: impl Fn(&Matrix<f64>) -> T) -> Both<T> {
        Both { into: form(&self.chain.transitions().transposed()), from: form(self.chain.transitions()) }
    }

    pub fn scaled(&self) -> &Both<Tiles> {
        self.scaled.get_or_init(|| self.both(|matrix| tiles(matrix.map(narrow).as_slice(), matrix.rows(), 0.0)))
    }

    pub fn wide(&self) -> &Both<Vec<Vec<WideArc>>> {
        self.wide.get_or_init(|| self.both(wide_rows))
    }

    pub fn logs(&self) -> &Logs {
        self.logs.get_or_init(|| {
            let states = self.chain.num_states();
            let mut columns = self.chain.transitions().transposed().map(|p| p.ln() as f32).into_vec();
            let into = tiles(&columns, states, f32::NEG_INFINITY);
            columns.resize((states + 1) * states, 0.0);
            Logs { into, columns }
        })
    }
}

/// The fewest steps from `origin` to each state.
fn distances(matrix: &Matrix<f64>, origin: usize) -> Vec<Option<usize>> {
    let mut distances = vec![None; matrix.rows()];
    let mut queue = std::collections::VecDeque::from([(origin, 0)]);
    distances[origin] = Some(0);
    while let Some((from, distance)) = queue.pop_front() {
        for (to, &probability) in matrix.row(from).iter().enumerate() {
            if probability > 0.0 && distances[to].is_none() {
                distances[to] = Some(distance + 1);
                queue.push_back((to, distance + 1));
            }
        }
    }
    distances
}

/// Whether the chain's structure lets it forget where it started: apart from states that nothing leads to,
/// all can reach each other. Only speed depends on the answer.
pub fn can_forget(chain: &Chain) -> bool {
    let from = chain.transitions();
    let into = chain.transitions().transposed();
    let entered: Vec<usize> = (0..from.rows()).filter(|&state| into.row(state).iter().any(|&p| p > 0.0)).collect();
    [from, &into].into_iter().all(|matrix| {
        let distances = distances(matrix, entered[0]);
        entered.iter().all(|&state| distances[state].is_some())
    })
}
