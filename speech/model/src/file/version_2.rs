//! Format version 2: which sections there are, and what is in each.

use super::envelope::Framed;
use super::options::{self, Options, StoredSettings};
use super::records::{CompactGmms, Deflated, DiagGmms, Features, Hmms, Lexicon, Refinement, TrainingRecord};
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
const GUESSER: Kind = Kind { name: "guesser", essential: false };
const COMPACT_LEXICON: Kind = Kind { name: "compact lexicon", essential: true };
const COMPACT_MIXTURES: Kind = Kind { name: "compact mixtures", essential: true };
const COMPACT_UNADAPTED: Kind = Kind { name: "compact unadapted mixtures", essential: true };

const KNOWN: [Kind; 12] = [
    FEATURES,
    HMMS,
    LEXICON,
    MIXTURES,
    UNADAPTED,
    COVARIANCES,
    SETTINGS,
    HISTORY,
    GUESSER,
    COMPACT_LEXICON,
    COMPACT_MIXTURES,
    COMPACT_UNADAPTED,
];

/// Which of its two forms a large section has.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Exact,
    Compact,
}

fn read_lexicon(sections: &Sections<'_>) -> Result<speech_graph::Lexicon, FileError> {
    let record: Lexicon = match sections.optional::<Deflated>(COMPACT_LEXICON)? {
        Some(compact) => compact.build()?,
        None => sections.required(LEXICON)?,
    };
    record.build()
}

fn read_mixtures(sections: &Sections<'_>, exact: Kind, compact: Kind) -> Result<Option<Vec<gmm::DiagGmm>>, FileError> {
    match sections.optional::<CompactGmms>(compact)? {
        Some(compact) => compact.build().map(Some),
        None => sections.optional(exact)?.map(DiagGmms::build).transpose(),
    }
}

pub(super) fn write(model: &Model, form: Form) -> Sections<'_> {
    let mut sections = Sections::default();
    let history: Vec<_> = model.history().iter().map(TrainingRecord::new).collect();
    sections.put(HISTORY, &history);
    sections.put(SETTINGS, &StoredSettings::new(model.settings()));
    sections.put(FEATURES, &(Features::new(&model.front), options::of_front_end(&model.front)));
    sections.put(HMMS, &Hmms::new(model));
    match form {
        Form::Exact => sections.put(LEXICON, &Lexicon::new(&model.lexicon)),
        Form::Compact => sections.put(COMPACT_LEXICON, &Deflated::new(&Lexicon::new(&model.lexicon))),
    }
    for (mixtures, exact, compact) in
        [(Some(&model.mixtures), MIXTURES, COMPACT_MIXTURES), (model.unadapted.as_ref(), UNADAPTED, COMPACT_UNADAPTED)]
    {
        match (mixtures, form) {
            (Some(mixtures), Form::Exact) => sections.put(exact, &DiagGmms::new(mixtures)),
            (Some(mixtures), Form::Compact) => sections.put(compact, &CompactGmms::new(mixtures)),
            (None, _) => {}
        }
    }
    if let Some(guesser) = &model.guesser {
        sections.put(GUESSER, &Deflated(guesser.to_vec()));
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
    let mixtures = || read_mixtures(&sections, MIXTURES, COMPACT_MIXTURES);
    let unadapted = || read_mixtures(&sections, UNADAPTED, COMPACT_UNADAPTED);
    let (lexicon, (mixtures, unadapted)) = rayon::join(|| read_lexicon(&sections), || rayon::join(mixtures, unadapted));
    let parts = Parts {
        front,
        transition_model: hmms.transition_model.build()?,
        lexicon: lexicon?,
        scales: hmms.scales.build(),
        mixtures: mixtures?.ok_or_else(|| MIXTURES.missing())?,
        unadapted: unadapted?,
        refinement: sections.optional(COVARIANCES)?.map(Refinement::build).transpose()?,
    };
    let history: Vec<TrainingRecord> = sections.optional(HISTORY)?.unwrap_or_default();
    let mut model = Model::new(parts).and_then(|model| model.with_settings(settings)).map_err(invalid)?;
    model.other_sections = sections.other_than(&KNOWN).into();
    model.guesser = sections.optional::<Deflated>(GUESSER)?.map(|record| record.0.into());
    Ok(model.with_history(history.into_iter().map(TrainingRecord::build).collect()))
}
