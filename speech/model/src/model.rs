//! The model, and the checks that its parts fit together.

use crate::{Error, FrontEnd, Result, Settings};
use gmm::{DiagGmm, FullGmm};
use primitives::Matrix;
use serde::{Deserialize, Serialize};
use speech_graph::{Lexicon, Scales, TransitionModel};
use std::path::Path;
use std::sync::Arc;

/// The transform that the mixtures of one covariance class share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    /// A square matrix A. The class's mixtures score Ax.
    pub transform: Matrix<f32>,
    /// ln |det A|, which makes the scores of different classes comparable.
    pub log_det: f32,
}

/// Densities with richer covariances, which take the place of the diagonal ones in the last pass.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Refinement {
    /// Semi-tied covariances, or a rotation for each state.
    Classes {
        /// The transforms.
        classes: Vec<Class>,
        /// By pdf, an index into `classes`.
        class_of: Vec<u32>,
        /// By pdf, in its class's space.
        mixtures: Vec<DiagGmm>,
    },
    /// A full covariance for each Gaussian, by pdf.
    Full(Vec<FullGmm>),
}

/// The parts of a [`Model`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parts {
    /// How features are made.
    pub front: FrontEnd,
    /// The phones, the tree and the transitions.
    pub transition_model: TransitionModel,
    /// The words.
    pub lexicon: Lexicon,
    /// How a search weighs the parts.
    pub scales: Scales,
    /// By pdf. In a speaker-adapted model they expect adapted features, and speakers are adapted to them.
    pub mixtures: Vec<DiagGmm>,
    /// Only in a speaker-adapted model: the same Gaussians for unadapted features, for the first pass.
    pub unadapted: Option<Vec<DiagGmm>>,
    /// Only in a model whose covariances are not diagonal.
    pub refinement: Option<Refinement>,
}

/// A model whose [`Parts`], which it dereferences to, are known to fit together. Clones share the parts.
#[derive(Clone, Debug)]
pub struct Model {
    parts: Arc<Parts>,
    settings: Settings,
}

impl std::ops::Deref for Model {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.parts
    }
}

impl Parts {
    fn check(&self) -> Result<()> {
        self.front.check()?;
        self.lexicon.check(self.transition_model.phones())?;
        let (pdfs, dim) = (self.transition_model.num_pdfs(), self.front.dim());
        let fit = |dims: Vec<usize>| match dims.iter().find(|&&other| other != dim) {
            Some(other) => Err(format!("its Gaussians have {other} dimensions, but its features have {dim}")),
            None if dims.len() != pdfs => {
                Err(format!("it has {} mixtures, but its tree has {pdfs} leaves", dims.len()))
            }
            None => Ok(()),
        };
        let dims = |mixtures: &[DiagGmm]| mixtures.iter().map(DiagGmm::dim).collect();
        [&self.mixtures]
            .into_iter()
            .chain(&self.unadapted)
            .try_for_each(|mixtures| fit(dims(mixtures)))
            .map_err(Error::Unusable)?;
        match &self.refinement {
            None => {}
            Some(Refinement::Full(mixtures)) => {
                fit(mixtures.iter().map(FullGmm::dim).collect()).map_err(Error::Unusable)?
            }
            Some(Refinement::Classes { classes, class_of, mixtures }) => {
                fit(dims(mixtures)).map_err(Error::Unusable)?;
                let is_sound = |Class { transform, log_det }: &Class| {
                    (transform.rows(), transform.cols()) == (dim, dim)
                        && transform.as_slice().iter().chain([log_det]).all(|value| value.is_finite())
                };
                if !classes.iter().all(is_sound)
                    || class_of.len() != pdfs
                    || class_of.iter().any(|&class| class as usize >= classes.len())
                {
                    return Err(Error::Unusable("its covariance classes do not fit its mixtures".into()));
                }
            }
        }
        let Scales { acoustic, self_loop, transition } = self.scales;
        if !(acoustic > 0.0 && [acoustic, self_loop, transition].iter().all(|scale| (0.0..=100.0).contains(scale))) {
            return Err(Error::Unusable("a scale is out of range".into()));
        }
        Ok(())
    }
}

impl Model {
    /// Checks that the parts fit together.
    pub fn new(parts: Parts) -> Result<Self> {
        parts.check().map(|()| Self { parts: Arc::new(parts), settings: Settings::senone() })
    }

    /// How it is searched and adapted.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The same model with other settings.
    pub fn with_settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Takes the model apart.
    pub fn into_parts(self) -> Parts {
        Arc::unwrap_or_clone(self.parts)
    }

    /// The model with the words of a lexicon file in place of its own. Also returns a line about each
    /// phone of the file that the model lacks; pronunciations with such a phone are left out, as are
    /// entries that are not text.
    pub fn with_lexicon(self, path: &Path) -> Result<(Self, Vec<String>)> {
        let io_formats::lexicon::LexiconFile { entries, undecodable, .. } = io_formats::lexicon::read(path)?;
        let phones = self.transition_model.phones();
        let (lexicon, unusable) = self.lexicon.with_entries(&entries, phones)?;
        let mut lacking = std::collections::BTreeMap::new();
        for entry in &unusable {
            for base in
                entry.phones.iter().filter(|base| phones.at_position(base, speech_graph::Position::Internal).is_none())
            {
                lacking.entry(base).or_insert((entry.line, 0)).1 += 1;
            }
        }
        let describe = |(base, (line, uses))| format!("line {line}: the model has no phone {base:?} ({uses} uses)");
        let notes: Vec<_> = lacking.into_iter().map(describe).collect();
        if 2 * unusable.len() > entries.len() {
            let example = notes.first().map_or("", String::as_str);
            return Err(Error::input(
                path,
                format!(
                    "is for another phone set than the model's ({example}); use the lexicon that it was trained with"
                ),
            ));
        }
        let mut notes: Vec<_> =
            notes.iter().map(|note| format!("{}, {note}; those pronunciations are left out", path.display())).collect();
        notes.extend(undecodable.map(|lost| lost.note(path.display())));
        let settings = self.settings.clone();
        Ok((Self::new(Parts { lexicon, ..self.into_parts() })?.with_settings(settings), notes))
    }
}
