//! Smaller forms of the large sections, for a model that is to be shipped.

use crate::error::{FileError, invalid};
use crate::file::envelope::decode;
use primitives::{Matrix, MatrixView};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

/// Far above the lexicon of a million words, and low enough that a small file cannot take all memory.
const MOST_INFLATED_BYTES: u64 = 256 << 20;

/// Another record, compressed with DEFLATE. It is only read.
#[derive(Deserialize)]
pub struct Deflated<'a>(&'a [u8]);

impl Deflated<'_> {
    pub fn build<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        let mut bytes = Vec::new();
        let mut decoder = flate2::bufread::DeflateDecoder::new(self.0).take(MOST_INFLATED_BYTES);
        decoder.read_to_end(&mut bytes).map_err(invalid)?;
        decode(&bytes).map_err(|read| FileError::Invalid(format!("a compressed value before byte {read}")))
    }
}

/// A matrix with a byte for each value. Code c of a column stands for its `least` plus c of its `steps`.
#[derive(Serialize, Deserialize)]
struct Codes<'a> {
    least: Vec<f32>,
    steps: Vec<f32>,
    #[serde(borrow, with = "serde_bytes")]
    codes: Cow<'a, [u8]>,
}

impl Codes<'_> {
    fn new(values: &[f32], dim: usize) -> Self {
        let column = |d: usize| values.iter().skip(d).step_by(dim).copied();
        let least: Vec<_> = (0..dim).map(|d| column(d).fold(f32::INFINITY, f32::min)).collect();
        let step = |d: usize| (column(d).fold(least[d], f32::max) - least[d]) / f32::from(u8::MAX);
        let steps: Vec<_> = (0..dim).map(step).collect();
        let code = |(at, value): (usize, &f32)| ((value - least[at % dim]) / steps[at % dim]).round() as u8;
        Self { codes: values.iter().enumerate().map(code).collect(), least, steps }
    }

    /// By column, what each code stands for once `map` is applied.
    fn tables(&self, map: fn(f32) -> f32) -> Vec<Table> {
        let table = |(least, step): (&f32, &f32)| std::array::from_fn(|code| map(least + step * code as f32));
        self.least.iter().zip(&self.steps).map(table).collect()
    }

    /// Some `rows` of the matrix, which must have them.
    fn build(&self, rows: Range<usize>, tables: &[Table]) -> Result<Matrix<f32>, FileError> {
        let dim = tables.len();
        let mut values = Vec::with_capacity(rows.len() * dim);
        for row in self.codes[rows.start * dim..rows.end * dim].chunks(dim.max(1)) {
            values.extend(row.iter().zip(tables).map(|(&code, table)| table[usize::from(code)]));
        }
        Matrix::new(rows.len(), dim, values).map_err(invalid)
    }
}

type Table = [f32; 256];

/// Diagonal mixtures, by pdf, in a quarter of the room. A mean moves by a few hundredths of a standard deviation.
#[derive(Serialize, Deserialize)]
pub struct CompactGmms<'a> {
    /// By mixture.
    weights: Vec<Vec<f32>>,
    /// A row for each Gaussian of each mixture.
    #[serde(borrow)]
    means: Codes<'a>,
    log_variances: Codes<'a>,
}

impl CompactGmms<'_> {
    pub fn new(mixtures: &[gmm::DiagGmm]) -> Self {
        let dim = mixtures.first().map_or(1, gmm::DiagGmm::dim);
        let all = |of: fn(&gmm::DiagGmm) -> MatrixView<'_, f32>| {
            mixtures.iter().flat_map(move |gmm| of(gmm).as_slice().iter().copied())
        };
        Self {
            weights: mixtures.iter().map(|gmm| gmm.weights().to_vec()).collect(),
            means: Codes::new(&all(gmm::DiagGmm::means).collect::<Vec<_>>(), dim),
            log_variances: Codes::new(&all(gmm::DiagGmm::variances).map(f32::ln).collect::<Vec<_>>(), dim),
        }
    }

    pub fn build(self) -> Result<Vec<gmm::DiagGmm>, FileError> {
        let mean_tables = self.means.tables(std::convert::identity);
        let variance_tables = self.log_variances.tables(f32::exp);
        let mut firsts = Vec::with_capacity(self.weights.len());
        let mut rows = 0;
        for weights in &self.weights {
            firsts.push(rows);
            rows += weights.len();
        }
        let fits = |codes: &Codes<'_>, tables: &[Table]| rows.checked_mul(tables.len()) == Some(codes.codes.len());
        if !fits(&self.means, &mean_tables) || !fits(&self.log_variances, &variance_tables) {
            return Err(invalid("the numbers of weights, means and variances differ"));
        }
        let mixture = |(weights, first): (Vec<f32>, usize)| {
            let own = first..first + weights.len();
            let means = self.means.build(own.clone(), &mean_tables)?;
            let variances = self.log_variances.build(own, &variance_tables)?;
            gmm::DiagGmm::from_parts(weights, means, variances).map_err(invalid)
        };
        self.weights.into_par_iter().zip(firsts).map(mixture).collect()
    }
}
