//! The model, and the checks that its parts fit together.

use crate::error::{Error, Result};
use crate::front_end::FrontEnd;
use crate::history::TrainingRecord;
use crate::missing_phone::MissingPhone;
use crate::settings::Settings;
use gmm::{DiagGmm, FullGmm};
use primitives::Matrix;
use serde::{Deserialize, Serialize};
use speech_graph::{AsEntry, Entry, Lexicon, Scales, TransitionModel};
use std::path::Path;
use std::sync::Arc;

/// Far above any useful scale, and low enough that scaled scores stay finite.
const MAX_SCALE: f32 = 100.0;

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

/// The parts of a [`Model`]. Their serde form is for passing them between processes of one release, and is not that of
/// the model file.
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

/// A section of a model file, as it was read. It is not essential, or the file would have been refused.
#[derive(Debug)]
pub(crate) struct OtherSection {
    pub name: String,
    pub checksum: u32,
    pub content: Vec<u8>,
}

/// The content of the section that holds a guesser, in one of its two forms.
#[derive(Clone, Debug)]
pub(crate) enum StoredGuesser {
    Packed(Arc<[u8]>),
    Deflated(Arc<[u8]>),
}

/// A model whose [`Parts`], which it dereferences to, are known to fit together. Clones share the parts.
#[derive(Clone, Debug)]
pub struct Model {
    parts: Arc<Parts>,
    settings: Settings,
    history: Vec<TrainingRecord>,
    /// Those of its file that this release does not know. They are written again as they are.
    pub(crate) other_sections: Arc<[OtherSection]>,
    /// As its file holds it; see [`Model::guesser`].
    pub(crate) guesser: Option<StoredGuesser>,
}

impl std::ops::Deref for Model {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.parts
    }
}

impl Class {
    fn fits(&self, dim: usize) -> bool {
        let is_finite = self.log_det.is_finite() && self.transform.as_slice().iter().all(|value| value.is_finite());
        is_finite && self.transform.rows() == dim && self.transform.cols() == dim
    }
}

impl Parts {
    /// The diagonal mixtures for features that have no speaker's transform.
    pub fn first_pass_mixtures(&self) -> &[DiagGmm] {
        self.unadapted.as_ref().unwrap_or(&self.mixtures)
    }

    fn check(&self) -> Result<()> {
        self.front.check()?;
        self.lexicon.check(self.transition_model.phones())?;
        self.check_mixtures(&self.mixtures, DiagGmm::dim)?;
        if let Some(mixtures) = &self.unadapted {
            self.check_mixtures(mixtures, DiagGmm::dim)?;
        }
        match &self.refinement {
            None => {}
            Some(Refinement::Full(mixtures)) => self.check_mixtures(mixtures, FullGmm::dim)?,
            Some(Refinement::Classes { classes, class_of, mixtures }) => {
                self.check_mixtures(mixtures, DiagGmm::dim)?;
                let covers_pdfs =
                    class_of.len() == mixtures.len() && class_of.iter().all(|&class| (class as usize) < classes.len());
                if !covers_pdfs || !classes.iter().all(|class| class.fits(self.front.dim())) {
                    return Err(Error::Unusable("its covariance classes do not fit its mixtures".into()));
                }
            }
        }
        let Scales { acoustic, self_loop, transition } = self.scales;
        let are_in_range = [acoustic, self_loop, transition].iter().all(|scale| (0.0..=MAX_SCALE).contains(scale));
        if acoustic == 0.0 || !are_in_range {
            return Err(Error::Unusable("a scale is out of range".into()));
        }
        Ok(())
    }

    /// Checks that there is a mixture for each pdf, of the features' dimension.
    fn check_mixtures<T>(&self, mixtures: &[T], dim_of: fn(&T) -> usize) -> Result<()> {
        let dim = self.front.dim();
        if let Some(other) = mixtures.iter().map(dim_of).find(|&other| other != dim) {
            return Err(Error::Unusable(format!("its Gaussians have {other} dimensions, but its features have {dim}")));
        }
        let pdfs = self.transition_model.num_pdfs();
        if mixtures.len() != pdfs {
            return Err(Error::Unusable(format!("it has {} mixtures, but its tree has {pdfs} leaves", mixtures.len())));
        }
        Ok(())
    }
}

impl Model {
    /// Checks that the parts fit together. The model has Senone's own settings, and no history.
    pub fn new(parts: Parts) -> Result<Self> {
        parts.check()?;
        let other_sections = Arc::default();
        Ok(Self {
            parts: Arc::new(parts),
            settings: Settings::senone(),
            history: Vec::new(),
            other_sections,
            guesser: None,
        })
    }

    /// The model with other parts, and all else that its file holds. Checks that they fit together.
    pub fn with_parts(self, parts: Parts) -> Result<Self> {
        parts.check()?;
        Ok(Self { parts: Arc::new(parts), ..self })
    }

    /// How it is searched and adapted.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The same model with other settings. Fails if one is out of range.
    pub fn with_settings(self, settings: Settings) -> Result<Self> {
        settings.check()?;
        Ok(Self { settings, ..self })
    }

    /// The runs of training that made it, oldest first. Empty for a model from Kaldi, MFA or format version 1.
    pub fn history(&self) -> &[TrainingRecord] {
        &self.history
    }

    /// The same model with another history.
    pub fn with_history(self, history: Vec<TrainingRecord>) -> Self {
        Self { history, ..self }
    }

    /// Takes the model apart.
    pub fn into_parts(self) -> Parts {
        Arc::unwrap_or_clone(self.parts)
    }

    /// The model with `entries` in place of its own words. What it has learnt of a pronunciation stays, wherever the
    /// entries give no figure. Also returns the phones that the model lacks; entries with such a phone are left out.
    pub fn with_entries(mut self, entries: &[impl AsEntry]) -> Result<(Self, Vec<MissingPhone>)> {
        let phones = self.transition_model.phones();
        let (lexicon, left_out) = self.lexicon.with_entries(entries, phones)?;
        let mut missing = MissingPhone::of_entries(&left_out, phones);
        if left_out.len() > entries.len() / 2 {
            return Err(Error::OtherPhoneSet(missing.swap_remove(0)));
        }
        Arc::make_mut(&mut self.parts).lexicon = lexicon;
        self.guesser = None;
        Ok((self, missing))
    }

    /// The same with the entries of a lexicon file. Also returns a line about each thing that was left out.
    pub fn with_lexicon(self, path: &Path) -> Result<(Self, Vec<String>)> {
        io_formats::lexicon::read_with(path, |file| {
            let (model, missing) =
                self.with_entries(&file.entries).map_err(|error| Error::input(path, error.to_string()))?;
            let mut notes: Vec<_> = missing.iter().map(|phone| phone.note(path)).collect();
            notes.extend(file.notes(path.display()));
            Ok((model, notes))
        })?
    }

    /// The same, but its own words stay where the file lacks them.
    pub fn with_added_lexicon(self, path: &Path) -> Result<(Self, Vec<String>)> {
        let (model, notes) = self.clone().with_lexicon(path)?;
        Ok((model.with_words_of(self), notes))
    }

    /// The same with `entries`.
    pub fn with_added_entries(self, entries: &[Entry]) -> Result<(Self, Vec<MissingPhone>)> {
        let (model, missing) = self.clone().with_entries(entries)?;
        Ok((model.with_words_of(self), missing))
    }

    /// Takes back the words that it has lost of the model that it was made from, and the guesser learnt from them.
    fn with_words_of(mut self, earlier: Self) -> Self {
        let words = earlier.lexicon.iter().map(|(_, word)| word);
        let lacking: Vec<_> = words.filter(|word| self.lexicon.find(&word.spelling).is_none()).cloned().collect();
        Arc::make_mut(&mut self.parts).lexicon.extend(lacking);
        self.guesser = earlier.guesser;
        self
    }
}
