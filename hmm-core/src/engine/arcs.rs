//! The transition matrix in the forms that the kernels read.

use super::exponent::split;
use crate::Chain;
use primitives::Matrix;
use std::sync::OnceLock;

/// Rows of a matrix that are multiplied together, so that each loaded value is used this many times.
pub const TILE: usize = 4;

/// A column of a tile.
pub struct Column {
    pub index: u32,
    pub weights: [f32; TILE],
}

/// A matrix as tiles of [`TILE`] rows, without the columns that a tile has only zeros in. One form thus
/// serves dense, banded and scattered matrices.
pub type Tiles = Vec<Vec<Column>>;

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
    pub columns: Matrix<f32>,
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

fn tiles(matrix: &Matrix<f64>, convert: fn(f64) -> f32) -> Tiles {
    let size = matrix.rows();
    let tile = |first: usize| {
        let column = |index: usize| {
            let values: [f64; TILE] =
                std::array::from_fn(|r| if first + r < size { matrix[(first + r, index)] } else { 0.0 });
            (values != [0.0; TILE]).then(|| Column { index: index as u32, weights: values.map(convert) })
        };
        (0..size).filter_map(column).collect()
    };
    (0..size).step_by(TILE).map(tile).collect()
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
        self.scaled.get_or_init(|| self.both(|matrix| tiles(matrix, narrow)))
    }

    pub fn wide(&self) -> &Both<Vec<Vec<WideArc>>> {
        self.wide.get_or_init(|| self.both(wide_rows))
    }

    pub fn logs(&self) -> &Logs {
        self.logs.get_or_init(|| {
            let into = self.chain.transitions().transposed();
            let states = self.chain.num_states();
            let cell = |to, from| if to < states { into[(to, from)].ln() as f32 } else { 0.0 };
            Logs { into: tiles(&into, |p| p.ln() as f32), columns: Matrix::from_fn(states + 1, states, cell) }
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
