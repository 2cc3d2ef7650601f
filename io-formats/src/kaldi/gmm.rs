//! Gaussian mixtures as Kaldi stores them, and whole acoustic models.

use super::{Codec, Decoder, Encoder, Packed, TransitionModel, checked_serde};
use crate::error::ensure;
use crate::{Error, ErrorKind, Matrix, MatrixView, Result};
use serde::{Deserialize, Serialize};

/// A mixture with diagonal covariances. The matrices have a row for each component.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct DiagGmm {
    /// ln *w* − ½ Σ (ln 2πσ² + μ²/σ²) of each component. May be empty: Kaldi works them out again on loading.
    pub gconsts: Vec<f32>,
    /// At least one.
    pub weights: Vec<f32>,
    /// μ/σ².
    pub means_invvars: Matrix<f32>,
    /// 1/σ².
    pub inv_vars: Matrix<f32>,
}

/// A mixture with full covariances.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct FullGmm {
    /// As in [`DiagGmm`]; may be empty.
    pub gconsts: Vec<f32>,
    /// At least one.
    pub weights: Vec<f32>,
    /// Σ⁻¹μ, a row for each component.
    pub means_invcovars: Matrix<f32>,
    /// Σ⁻¹ of each component.
    pub inv_covars: Vec<Packed<f32>>,
}

/// A `.mdl` or `.alimdl` file. Neural and subspace models are refused by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Model {
    /// The HMMs.
    pub transitions: TransitionModel,
    /// One for each pdf, all of one dimension.
    pub gmms: Vec<DiagGmm>,
}
checked_serde!(DiagGmm, FullGmm, Model);

impl DiagGmm {
    /// From means and variances, a row for each component.
    pub fn new(weights: &[f32], means: MatrixView<f32>, variances: MatrixView<f32>) -> Result<Self> {
        let rows = means.rows();
        let cols = means.cols();
        let fits = weights.len() == rows && (variances.rows(), variances.cols()) == (rows, cols);
        ensure!(fits, "the weights, means and variances differ in shape");
        let gconst = |row: usize| {
            let terms = means.row(row).iter().zip(variances.row(row)).map(|(&mean, &variance)| {
                (std::f64::consts::TAU * f64::from(variance)).ln() + f64::from(mean).powi(2) / f64::from(variance)
            });
            (f64::from(weights[row]).ln() - 0.5 * terms.sum::<f64>()) as f32
        };
        let gmm = Self {
            gconsts: (0..rows).map(gconst).collect(),
            weights: weights.to_vec(),
            means_invvars: Matrix::from_fn(rows, cols, |row, col| means[(row, col)] / variances[(row, col)]),
            inv_vars: variances.map(f32::recip),
        };
        gmm.check().map(|()| gmm)
    }

    /// The length of a frame.
    pub fn dim(&self) -> usize {
        self.inv_vars.cols()
    }

    /// μ, a row for each component.
    pub fn means(&self) -> Matrix<f32> {
        let mean = |row, col| self.means_invvars[(row, col)] / self.inv_vars[(row, col)];
        Matrix::from_fn(self.inv_vars.rows(), self.dim(), mean)
    }

    /// σ², a row for each component.
    pub fn variances(&self) -> Matrix<f32> {
        self.inv_vars.map(f32::recip)
    }
}

impl Model {
    /// The length of a frame.
    pub fn dim(&self) -> usize {
        self.gmms.first().map_or(0, DiagGmm::dim)
    }
}

/// The fields that both kinds of mixture start with: constants, weights and scaled means.
fn decode_start(input: &mut Decoder, name: &str, means: &str) -> Result<(Vec<f32>, Vec<f32>, Matrix<f32>)> {
    if !input.accept(&format!("<{name}Begin>")) {
        input.expect(&format!("<{name}>"))?;
    }
    let gconsts = if input.accept("<GCONSTS>") { Vec::decode(input)? } else { Vec::new() };
    Ok((gconsts, field(input, "<WEIGHTS>")?, field(input, means)?))
}

fn decode_end(input: &mut Decoder, name: &str) -> Result<()> {
    if input.accept(&format!("<{name}End>")) { Ok(()) } else { input.expect(&format!("</{name}>")) }
}

/// A token and the value that it names.
pub(super) fn field<T: Codec>(input: &mut Decoder, token: &str) -> Result<T> {
    input.expect(token)?;
    T::decode(input)
}

fn encode_start(gconsts: &Vec<f32>, weights: &Vec<f32>, out: &mut Encoder) {
    if !gconsts.is_empty() {
        out.token("<GCONSTS>").object(gconsts);
    }
    out.token("<WEIGHTS>").object(weights);
}

fn check_start(gconsts: &[f32], weights: &[f32], means: &Matrix<f32>) -> Result<()> {
    let count = weights.len();
    ensure!(count > 0 && means.cols() > 0, "a mixture has no components or no dimensions");
    let fits = means.rows() == count && (gconsts.is_empty() || gconsts.len() == count);
    ensure!(fits, "a mixture has {count} weights, {} means and {} constants", means.rows(), gconsts.len());
    ensure!(weights.iter().all(|weight| (0.0..f32::INFINITY).contains(weight)), "a weight is negative or not finite");
    ensure!(means.as_slice().iter().all(|mean| mean.is_finite()), "a mean is not finite");
    Ok(())
}

fn check_precisions(mut precisions: impl Iterator<Item = f32>) -> Result<()> {
    ensure!(precisions.all(|value| value > 0.0 && value.is_finite()), "a variance is not positive and finite");
    Ok(())
}

impl Codec for DiagGmm {
    fn decode(input: &mut Decoder) -> Result<Self> {
        let (gconsts, weights, means_invvars) = decode_start(input, "DiagGMM", "<MEANS_INVVARS>")?;
        let inv_vars = field(input, "<INV_VARS>")?;
        decode_end(input, "DiagGMM").map(|()| Self { gconsts, weights, means_invvars, inv_vars })
    }

    fn encode(&self, out: &mut Encoder) {
        encode_start(&self.gconsts, &self.weights, out.token("<DiagGMM>").newline());
        out.token("<MEANS_INVVARS>").object(&self.means_invvars).token("<INV_VARS>").object(&self.inv_vars);
        out.token("</DiagGMM>").newline();
    }

    fn check(&self) -> Result<()> {
        check_start(&self.gconsts, &self.weights, &self.means_invvars)?;
        let fits = (self.inv_vars.rows(), self.dim()) == (self.weights.len(), self.means_invvars.cols());
        ensure!(fits, "a mixture's means and variances differ in shape");
        check_precisions(self.inv_vars.as_slice().iter().copied())
    }
}

impl Codec for FullGmm {
    fn decode(input: &mut Decoder) -> Result<Self> {
        let (gconsts, weights, means_invcovars) = decode_start(input, "FullGMM", "<MEANS_INVCOVARS>")?;
        input.expect("<INV_COVARS>")?;
        let inv_covars = input.list(weights.len() as u32, Packed::decode)?;
        decode_end(input, "FullGMM").map(|()| Self { gconsts, weights, means_invcovars, inv_covars })
    }

    fn encode(&self, out: &mut Encoder) {
        encode_start(&self.gconsts, &self.weights, out.token("<FullGMM>").newline());
        out.token("<MEANS_INVCOVARS>").object(&self.means_invcovars).token("<INV_COVARS>");
        for matrix in &self.inv_covars {
            matrix.encode(out);
        }
        out.token("</FullGMM>").newline();
    }

    fn check(&self) -> Result<()> {
        check_start(&self.gconsts, &self.weights, &self.means_invcovars)?;
        let dim = self.means_invcovars.cols();
        let fits = self.inv_covars.len() == self.weights.len() && self.inv_covars.iter().all(|it| it.size() == dim);
        ensure!(fits, "a mixture's means and covariances differ in shape");
        ensure!(self.inv_covars.iter().flat_map(Packed::values).all(|it| it.is_finite()), "a covariance is not finite");
        check_precisions(self.inv_covars.iter().flat_map(|matrix| (0..dim).map(|index| matrix.get(index, index))))
    }
}

/// The tokens that open Kaldi's other acoustic models.
const OTHER_MODELS: [(&str, &str); 4] = [
    ("<Nnet3>", "a neural network (nnet3 or chain)"),
    ("<Nnet>", "a neural network (nnet1 or nnet2)"),
    ("<SGMM2>", "a subspace GMM (SGMM2)"),
    ("<SGMM>", "a subspace GMM (SGMM)"),
];

fn refuse_other_models(input: &mut Decoder) -> Result<()> {
    OTHER_MODELS.iter().find(|(token, _)| input.accept(token)).map_or(Ok(()), |(_, name)| {
        Err(Error::new(ErrorKind::Unsupported, format!("this model is {name}; only GMM models can be read")))
    })
}

impl Codec for Model {
    fn decode(input: &mut Decoder) -> Result<Self> {
        refuse_other_models(input)?;
        let transitions = TransitionModel::decode(input)?;
        refuse_other_models(input)?;
        input.expect("<DIMENSION>")?;
        let dim = input.index()? as usize;
        input.expect("<NUMPDFS>")?;
        let model = Self { transitions, gmms: input.counted(DiagGmm::decode)? };
        ensure!(model.dim() == dim, "the model has dimension {dim}, and its first mixture {}", model.dim());
        Ok(model)
    }

    fn encode(&self, out: &mut Encoder) {
        out.object(&self.transitions).token("<DIMENSION>").count(self.dim()).token("<NUMPDFS>").count(self.gmms.len());
        for gmm in &self.gmms {
            gmm.encode(out);
        }
    }

    fn check(&self) -> Result<()> {
        self.transitions.check()?;
        let pdfs = self.transitions.num_pdfs();
        let gmms = self.gmms.len();
        ensure!(pdfs <= gmms && gmms > 0, "the transitions use {pdfs} pdfs, and there are {gmms} mixtures");
        for (pdf, gmm) in self.gmms.iter().enumerate() {
            gmm.check().map_err(|error| Error::malformed(format!("pdf {pdf}: {error}")))?;
            ensure!(gmm.dim() == self.dim(), "pdf {pdf} has dimension {}, and pdf 0 has {}", gmm.dim(), self.dim());
        }
        Ok(())
    }
}
