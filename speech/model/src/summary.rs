//! A model in a few rounded figures, for people and for snapshot tests.

use crate::{Model, Refinement};
use frontend::Expansion;
use gmm::DiagGmm;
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

impl Model {
    /// Its size and kind.
    pub fn summary(&self) -> Summary {
        let (front, dim) = (&self.front, self.front.dim());
        let count = |mixtures: &[DiagGmm]| mixtures.iter().map(DiagGmm::len).sum::<usize>();
        let (covariance, classes, gaussians, spread) = match &self.refinement {
            None => ("diagonal", 0, count(&self.mixtures), dim),
            Some(Refinement::Classes { classes, mixtures, .. }) => ("semi-tied", classes.len(), count(mixtures), dim),
            Some(Refinement::Full(mixtures)) => {
                ("full", 0, mixtures.iter().map(|gmm| gmm.len()).sum(), dim * (dim + 1) / 2)
            }
        };
        let stage = match (&self.unadapted, &front.projection, self.transition_model.tree().width()) {
            (Some(_), ..) => "sat",
            (_, Some(_), _) => "lda_mllt",
            (.., 1) => "mono",
            _ => "tri",
        };
        let expansion = match front.expansion {
            Expansion::None => String::new(),
            Expansion::Deltas { order, .. } => format!(", deltas of order {order}"),
            Expansion::Splice { left, right } => format!(", spliced -{left}..+{right}"),
        };
        let source = if front.mfcc.is_some() { "MFCCs" } else { "given values" };
        let projection = if front.projection.is_some() { ", projected" } else { "" };
        let logs =
            self.mixtures.iter().flat_map(|gmm| gmm.variances().as_slice()).map(|variance| f64::from(variance.ln()));
        Summary {
            stage,
            covariance,
            classes,
            sample_rate: front.mfcc.as_ref().map(|options| options.sample_rate),
            features: format!("{} {source}{expansion}{projection}", front.static_dim),
            dim,
            phones: self.transition_model.phones().by_base().len(),
            words: self.lexicon.num_words(),
            pdfs: self.transition_model.num_pdfs(),
            gaussians,
            parameters: gaussians * (1 + dim + spread) + classes * dim * dim,
            mean_log_variance: logs.sum::<f64>() / (count(&self.mixtures) * dim) as f64,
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
