//! Smaller forms of the large sections, for a model that is to be shipped.

use crate::error::{FileError, invalid};
use crate::file::envelope::{decode, encode};
use primitives::{Matrix, MatrixView};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{Read, Write};

/// Far above the lexicon of a million words, and low enough that a small file cannot take all memory.
const MOST_INFLATED_BYTES: u64 = 256 << 20;

/// Another record, compressed with DEFLATE.
#[derive(Serialize, Deserialize)]
pub struct Deflated(#[serde(with = "serde_bytes")] pub Vec<u8>);

impl Deflated {
    pub fn new(record: &impl Serialize) -> Self {
        let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::best());
        Self(encoder.write_all(&encode(record)).and_then(|()| encoder.finish()).expect("it writes to memory"))
    }

    pub fn build<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        let mut bytes = Vec::new();
        let mut decoder = flate2::bufread::DeflateDecoder::new(&self.0[..]).take(MOST_INFLATED_BYTES);
        decoder.read_to_end(&mut bytes).map_err(invalid)?;
        decode(&bytes).map_err(|read| FileError::Invalid(format!("a compressed value before byte {read}")))
    }
}

/// A matrix with a byte for each value. Code c of a column stands for its `least` plus c of its `steps`.
#[derive(Serialize, Deserialize)]
struct Codes {
    least: Vec<f32>,
    steps: Vec<f32>,
    #[serde(with = "serde_bytes")]
    codes: Vec<u8>,
}

impl Codes {
    fn new(values: &[f32], dim: usize) -> Self {
        let column = |d: usize| values.iter().skip(d).step_by(dim).copied();
        let least: Vec<_> = (0..dim).map(|d| column(d).fold(f32::INFINITY, f32::min)).collect();
        let step = |d: usize| (column(d).fold(least[d], f32::max) - least[d]) / f32::from(u8::MAX);
        let steps: Vec<_> = (0..dim).map(step).collect();
        let code = |(at, value): (usize, &f32)| ((value - least[at % dim]) / steps[at % dim]).round() as u8;
        Self { codes: values.iter().enumerate().map(code).collect(), least, steps }
    }

    /// The matrix of so many `rows`, with `map` applied to each value.
    fn build(&self, rows: usize, map: fn(f32) -> f32) -> Result<Matrix<f32>, FileError> {
        let table = |(least, step): (&f32, &f32)| std::array::from_fn(|code| map(least + step * code as f32));
        let tables: Vec<[f32; 256]> = self.least.iter().zip(&self.steps).map(table).collect();
        let mut values = Vec::with_capacity(self.codes.len());
        for row in self.codes.chunks(tables.len().max(1)) {
            values.extend(row.iter().zip(&tables).map(|(&code, table)| table[usize::from(code)]));
        }
        Matrix::new(rows, tables.len(), values).map_err(invalid)
    }
}

/// Diagonal mixtures, by pdf, in a quarter of the room. A mean moves by a few hundredths of a standard deviation.
#[derive(Serialize, Deserialize)]
pub struct CompactGmms {
    /// By mixture.
    weights: Vec<Vec<f32>>,
    /// A row for each Gaussian of each mixture.
    means: Codes,
    log_variances: Codes,
}

impl CompactGmms {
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
        let rows = self.weights.iter().map(Vec::len).sum();
        let means = self.means.build(rows, std::convert::identity)?;
        let variances = self.log_variances.build(rows, f32::exp)?;
        let mut end = 0;
        let mixture = |weights: &Vec<f32>| {
            end += weights.len();
            let own = end - weights.len()..end;
            gmm::DiagGmm::new(weights, means.view().slice_rows(own.clone()), variances.view().slice_rows(own))
        };
        self.weights.iter().map(mixture).collect::<Result<_, _>>().map_err(invalid)
    }
}
