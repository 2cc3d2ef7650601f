//! Format version 2: which sections there are, and what is in each.

use super::envelope::Framed;
use super::options::{self, Options, StoredSettings};
use super::records::{DiagGmms, Features, Hmms, Lexicon, Refinement, TrainingRecord};
use super::sections::{Kind, Sections};
use crate::error::{FileError, invalid};
use crate::model::{Model, Parts};

pub(super) const FEATURES: Kind = Kind { name: "features", essential: true };
const HMMS: Kind = Kind { name: "hmms", essential: true };
const LEXICON: Kind = Kind { name: "lexicon", essential: true };
const MIXTURES: Kind = Kind { name: "mixtures", essential: true };
const UNADAPTED: Kind = Kind { name: "unadapted mixtures", essential: true };
const COVARIANCES: Kind = Kind { name: "covariances", essential: true };
pub(super) const SETTINGS: Kind = Kind { name: "settings", essential: true };
const HISTORY: Kind = Kind { name: "history", essential: false };

const KNOWN: [Kind; 8] = [FEATURES, HMMS, LEXICON, MIXTURES, UNADAPTED, COVARIANCES, SETTINGS, HISTORY];

pub(super) fn write(model: &Model) -> Sections<'_> {
    let mut sections = Sections::default();
    let history: Vec<_> = model.history().iter().map(TrainingRecord::new).collect();
    sections.put(HISTORY, &history);
    sections.put(SETTINGS, &StoredSettings::new(model.settings()));
    sections.put(FEATURES, &(Features::new(&model.front), options::of_front_end(&model.front)));
    sections.put(HMMS, &Hmms::new(model));
    sections.put(LEXICON, &Lexicon::new(&model.lexicon));
    sections.put(MIXTURES, &DiagGmms::new(&model.mixtures));
    if let Some(mixtures) = &model.unadapted {
        sections.put(UNADAPTED, &DiagGmms::new(mixtures));
    }
    if let Some(refinement) = &model.refinement {
        sections.put(COVARIANCES, &Refinement::new(refinement));
    }
    model.other_sections.iter().for_each(|other| sections.put_other(other));
    sections
}

pub(super) fn read(file: &Framed<'_>) -> Result<Model, FileError> {
    let sections = Sections::read(file, &KNOWN)?;
    let settings = sections.required::<StoredSettings>(SETTINGS)?.build()?;
    let (features, front_end_options): (Features, Options) = sections.required(FEATURES)?;
    let mut front = features.build()?;
    options::set_front_end(&mut front, &front_end_options)?;
    let hmms: Hmms = sections.required(HMMS)?;
    let parts = Parts {
        front,
        transition_model: hmms.transition_model.build()?,
        lexicon: sections.required::<Lexicon>(LEXICON)?.build()?,
        scales: hmms.scales.build(),
        mixtures: sections.required::<DiagGmms>(MIXTURES)?.build()?,
        unadapted: sections.optional(UNADAPTED)?.map(DiagGmms::build).transpose()?,
        refinement: sections.optional(COVARIANCES)?.map(Refinement::build).transpose()?,
    };
    let history: Vec<TrainingRecord> = sections.optional(HISTORY)?.unwrap_or_default();
    let mut model = Model::new(parts).and_then(|model| model.with_settings(settings)).map_err(invalid)?;
    model.other_sections = sections.other_than(&KNOWN).into();
    Ok(model.with_history(history.into_iter().map(TrainingRecord::build).collect()))
}
