//! A model in a few rounded figures, for people and for snapshot tests.

use crate::{FrontEnd, Model, Refinement};
use frontend::Expansion;
use gmm::{DiagGmm, FullGmm};
use serde::Serialize;
use std::fmt;

/// What `senone info` prints of a model. Its text is stable, so it can be pinned in a test.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// `mono`, `tri`, `lda_mllt` or `sat`.
    pub stage: &'static str,
    /// `diagonal`, `semi-tied` (which takes in rotations) or `full`.
    pub covariance: &'static str,
    /// The number of covariance classes; 0 unless semi-tied.
    pub classes: usize,
    /// The sample rate in Hz; `None` for a model of ready-made features.
    pub sample_rate: Option<u32>,
    /// How features are made, in words.
    pub features: String,
    /// The dimension of the features.
    pub dim: usize,
    /// Base phones, silences included.
    pub phones: usize,
    /// Words in the lexicon.
    pub words: usize,
    /// Tied states.
    pub pdfs: usize,
    /// Gaussians.
    pub gaussians: usize,
    /// The free values of the densities that the last pass uses.
    pub parameters: usize,
    /// The mean, over Gaussians and dimensions, of the logarithm of the diagonal variances.
    pub mean_log_variance: f64,
}

fn num_gaussians(mixtures: &[DiagGmm]) -> usize {
    mixtures.iter().map(DiagGmm::len).sum()
}

fn stage(model: &Model) -> &'static str {
    if model.unadapted.is_some() {
        "sat"
    } else if model.front.projection.is_some() && matches!(model.front.expansion, Expansion::Splice { .. }) {
        "lda_mllt"
    } else if model.transition_model.tree().width() > 1 {
        "tri"
    } else {
        "mono"
    }
}

fn describe_features(front: &FrontEnd) -> String {
    let statics = match (&front.mfcc, &front.pitch) {
        (Some(mfcc), Some(pitch)) => format!("{} MFCCs and {} of pitch", mfcc.num_ceps, pitch.dim()),
        (Some(mfcc), None) => format!("{} MFCCs", mfcc.num_ceps),
        (None, _) => format!("{} given values", front.static_dim),
    };
    let expansion = match front.expansion {
        Expansion::None => String::new(),
        Expansion::Deltas { order, .. } => format!(", deltas of order {order}"),
        Expansion::Splice { left, right } => format!(", spliced -{left}..+{right}"),
    };
    let projection = if front.projection.is_some() { ", projected" } else { "" };
    format!("{statics}{expansion}{projection}")
}

fn mean_log_variance(mixtures: &[DiagGmm]) -> f64 {
    let variances = mixtures.iter().flat_map(|gmm| gmm.variances().as_slice());
    variances.clone().map(|variance| f64::from(variance.ln())).sum::<f64>() / variances.count() as f64
}

impl Model {
    /// Its size and kind.
    pub fn summary(&self) -> Summary {
        let dim = self.front.dim();
        let mut classes = 0;
        let mut covariance_values = dim;
        let (covariance, gaussians) = match &self.refinement {
            None => ("diagonal", num_gaussians(&self.mixtures)),
            Some(Refinement::Classes { classes: all, mixtures, .. }) => {
                classes = all.len();
                ("semi-tied", num_gaussians(mixtures))
            }
            Some(Refinement::Full(mixtures)) => {
                covariance_values = dim * (dim + 1) / 2;
                ("full", mixtures.iter().map(FullGmm::len).sum())
            }
        };
        Summary {
            stage: stage(self),
            covariance,
            classes,
            sample_rate: self.front.mfcc.as_ref().map(|options| options.sample_rate),
            features: describe_features(&self.front),
            dim,
            phones: self.transition_model.phones().by_base().len(),
            words: self.lexicon.num_words(),
            pdfs: self.transition_model.num_pdfs(),
            gaussians,
            // A weight, a mean and a covariance for each Gaussian, and a matrix for each class.
            parameters: gaussians * (1 + dim + covariance_values) + classes * dim * dim,
            mean_log_variance: mean_log_variance(&self.mixtures),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "stage       {}", self.stage)?;
        let rate = self.sample_rate.map_or(String::new(), |rate| format!(" at {rate} Hz"));
        writeln!(f, "features    {}: {} dimensions{rate}", self.features, self.dim)?;
        writeln!(f, "phones      {}", self.phones)?;
        writeln!(f, "words       {}", self.words)?;
        writeln!(f, "pdfs        {}", self.pdfs)?;
        let classes = if self.classes > 0 { format!(" in {} classes", self.classes) } else { String::new() };
        writeln!(f, "gaussians   {}, {}{classes}", self.gaussians, self.covariance)?;
        writeln!(f, "parameters  {}", self.parameters)?;
        write!(f, "variances   mean logarithm {:.1}", self.mean_log_variance)
    }
}
