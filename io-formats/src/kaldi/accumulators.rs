//! The statistics that Kaldi's `acc` programs write and its `est` programs read.

use super::gmm::field;
use super::{Codec, Decoder, Encoder, Packed, checked_serde};
use crate::error::ensure;
use crate::{Matrix, Result};
use serde::{Deserialize, Serialize};

/// What `gmm-acc-stats-ali` writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct GmmAccs {
    /// Indexed by transition-id.
    pub transition_counts: Vec<f64>,
    /// Indexed by pdf.
    pub pdfs: Vec<PdfAccs>,
    /// The total log-likelihood and the count of frames, which old files lack.
    pub totals: Option<(f64, f64)>,
}

/// The uncentred sums of one diagonal mixture; alone, what `gmm-global-acc-stats` writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct PdfAccs {
    /// The length of a frame.
    pub dim: u32,
    /// What may be updated: the sum of 1 for means, 2 for variances, 4 for weights and 8 for transitions.
    pub flags: u16,
    /// Σγ of each component.
    pub occupancy: Vec<f32>,
    /// Σγx, a row for each component; empty without the flag for means.
    pub sums: Matrix<f32>,
    /// Σγx², a row for each component; empty without the flag for variances.
    pub squares: Matrix<f32>,
}

/// What `gmm-acc-mllt` writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct MlltAccs {
    /// Σγ.
    pub count: f64,
    /// For each dimension *i*, Σ (γ/σᵢ²)(x − μ)(x − μ)ᵀ.
    pub scatters: Vec<Packed<f64>>,
}

/// What `acc-lda` writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct LdaAccs {
    /// Σγ of each class.
    pub counts: Vec<f32>,
    /// Σγx, a row for each class.
    pub sums: Matrix<f32>,
    /// The scatter around the class means, so those of two files cannot simply be added.
    pub within_scatter: Packed<f32>,
}
checked_serde!(GmmAccs, PdfAccs, MlltAccs, LdaAccs);

fn size(input: &mut Decoder, token: &str) -> Result<u32> {
    input.expect(token)?;
    input.index()
}

impl Codec for GmmAccs {
    fn decode(input: &mut Decoder) -> Result<Self> {
        let transition_counts = Vec::decode(input)?;
        input.expect("<NUMPDFS>")?;
        let mut accs = Self { transition_counts, pdfs: input.counted(PdfAccs::decode)?, totals: None };
        if input.next_visible() == Some(b'<') {
            input.expect("<total_like>")?;
            let log_likelihood = input.real()?;
            input.expect("<total_frames>")?;
            accs.totals = Some((log_likelihood, input.real()?));
        }
        Ok(accs)
    }

    fn encode(&self, out: &mut Encoder) {
        out.object(&self.transition_counts).token("<NUMPDFS>").count(self.pdfs.len());
        for pdf in &self.pdfs {
            pdf.encode(out);
        }
        if let Some((log_likelihood, frames)) = self.totals {
            out.token("<total_like>").real(log_likelihood).token("<total_frames>").real(frames);
        }
    }

    fn check(&self) -> Result<()> {
        self.pdfs.iter().try_for_each(PdfAccs::check)
    }
}

impl Codec for PdfAccs {
    fn decode(input: &mut Decoder) -> Result<Self> {
        input.expect("<GMMACCS>")?;
        let dim = size(input, "<VECSIZE>")?;
        let components = size(input, "<NUMCOMPONENTS>")?;
        input.expect("<FLAGS>")?;
        let flags = input.u16()?;
        let occupancy: Vec<f32> = field(input, "<OCCUPANCY>")?;
        ensure!(occupancy.len() == components as usize, "{components} components have {} counts", occupancy.len());
        let sums = field(input, "<MEANACCS>")?;
        let squares = field(input, "<DIAGVARACCS>")?;
        input.expect("</GMMACCS>").map(|()| Self { dim, flags, occupancy, sums, squares })
    }

    fn encode(&self, out: &mut Encoder) {
        out.token("<GMMACCS>").token("<VECSIZE>").index(self.dim).token("<NUMCOMPONENTS>").count(self.occupancy.len());
        out.token("<FLAGS>").u16(self.flags).token("<OCCUPANCY>").object(&self.occupancy);
        out.token("<MEANACCS>").object(&self.sums).token("<DIAGVARACCS>").object(&self.squares).token("</GMMACCS>");
    }

    fn check(&self) -> Result<()> {
        let rows = self.occupancy.len();
        let cols = self.dim as usize;
        let fits = |sums: &Matrix<f32>| sums.as_slice().is_empty() || (sums.rows(), sums.cols()) == (rows, cols);
        ensure!(fits(&self.sums) && fits(&self.squares), "the sums of a mixture are not {rows} by {cols}");
        super::check_ids([self.dim])
    }
}

impl Codec for MlltAccs {
    fn decode(input: &mut Decoder) -> Result<Self> {
        input.expect("<MlltAccs>")?;
        let count = input.real()?;
        let dim = input.index()?;
        input.expect("<G>")?;
        let scatters = input.list(dim, Packed::decode)?;
        input.expect("</MlltAccs>").map(|()| Self { count, scatters })
    }

    fn encode(&self, out: &mut Encoder) {
        out.token("<MlltAccs>").newline().real(self.count).count(self.scatters.len()).token("<G>").newline();
        for scatter in &self.scatters {
            scatter.encode(out);
        }
        out.token("</MlltAccs>").newline();
    }

    fn check(&self) -> Result<()> {
        let dim = self.scatters.len();
        ensure!(self.scatters.iter().all(|it| it.size() == dim), "the MLLT statistics are not all {dim} by {dim}");
        Ok(())
    }
}

impl Codec for LdaAccs {
    fn decode(input: &mut Decoder) -> Result<Self> {
        input.expect("<LDAACCS>")?;
        let dim = size(input, "<VECSIZE>")? as usize;
        let classes = size(input, "<NUMCLASSES>")? as usize;
        let counts = field(input, "<ZERO_ACCS>")?;
        let sums: Matrix<f32> = field(input, "<FIRST_ACCS>")?;
        ensure!((sums.rows(), sums.cols()) == (classes, dim), "the LDA sums are not {classes} by {dim}");
        let within_scatter = field(input, "<SECOND_ACCS>")?;
        input.expect("</LDAACCS>").map(|()| Self { counts, sums, within_scatter })
    }

    fn encode(&self, out: &mut Encoder) {
        out.token("<LDAACCS>").token("<VECSIZE>").count(self.sums.cols()).token("<NUMCLASSES>").count(self.sums.rows());
        out.token("<ZERO_ACCS>").object(&self.counts).token("<FIRST_ACCS>").object(&self.sums);
        out.token("<SECOND_ACCS>").object(&self.within_scatter).token("</LDAACCS>");
    }

    fn check(&self) -> Result<()> {
        let fits = (self.counts.len(), self.within_scatter.size()) == (self.sums.rows(), self.sums.cols());
        ensure!(
            fits && !self.sums.as_slice().is_empty(),
            "the LDA counts, sums and scatter are empty or differ in shape"
        );
        Ok(())
    }
}
