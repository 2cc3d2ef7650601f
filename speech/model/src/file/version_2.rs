//! Format version 2: which sections there are, and what is in each.

use super::envelope::Framed;
use super::options::{self, Options, StoredSettings};
use super::records::{
    CompactGmms, Deflated, DiagGmms, Features, Hmms, Lexicon, PackedLexicon, Refinement, TrainingRecord,
};
use super::sections::{Kind, Sections};
use crate::error::{FileError, invalid};
use crate::model::{Model, Parts, StoredGuesser};

pub(super) const FEATURES: Kind = Kind { name: "features", essential: true };
const HMMS: Kind = Kind { name: "hmms", essential: true };
const LEXICON: Kind = Kind { name: "lexicon", essential: true };
const MIXTURES: Kind = Kind { name: "mixtures", essential: true };
const UNADAPTED: Kind = Kind { name: "unadapted mixtures", essential: true };
const COVARIANCES: Kind = Kind { name: "covariances", essential: true };
pub(super) const SETTINGS: Kind = Kind { name: "settings", essential: true };
const HISTORY: Kind = Kind { name: "history", essential: false };
const GUESSER: Kind = Kind { name: "guesser", essential: false };
const PACKED_GUESSER: Kind = Kind { name: "packed guesser", essential: false };
const PACKED_LEXICON: Kind = Kind { name: "packed lexicon", essential: true };
const COMPACT_LEXICON: Kind = Kind { name: "compact lexicon", essential: true };
const COMPACT_MIXTURES: Kind = Kind { name: "compact mixtures", essential: true };
const COMPACT_UNADAPTED: Kind = Kind { name: "compact unadapted mixtures", essential: true };

const KNOWN: [Kind; 14] = [
    FEATURES,
    HMMS,
    LEXICON,
    MIXTURES,
    UNADAPTED,
    COVARIANCES,
    SETTINGS,
    HISTORY,
    GUESSER,
    PACKED_GUESSER,
    PACKED_LEXICON,
    COMPACT_LEXICON,
    COMPACT_MIXTURES,
    COMPACT_UNADAPTED,
];

/// Which of its two forms a section of mixtures has.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Exact,
    Compact,
}

fn read_lexicon(sections: &Sections<'_>) -> Result<speech_graph::Lexicon, FileError> {
    if let Some(packed) = sections.optional::<PackedLexicon<'_>>(PACKED_LEXICON)? {
        return packed.build();
    }
    let record: Lexicon = match sections.optional::<Deflated<'_>>(COMPACT_LEXICON)? {
        Some(compact) => compact.build()?,
        None => sections.required(LEXICON)?,
    };
    record.build()
}

fn read_mixtures(sections: &Sections<'_>, exact: Kind, compact: Kind) -> Result<Option<Vec<gmm::DiagGmm>>, FileError> {
    match sections.optional::<CompactGmms<'_>>(compact)? {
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
    sections.put(PACKED_LEXICON, &PackedLexicon::new(&model.lexicon, &model.lexicon.to_columns()));
    for (mixtures, exact, compact) in
        [(Some(&model.mixtures), MIXTURES, COMPACT_MIXTURES), (model.unadapted.as_ref(), UNADAPTED, COMPACT_UNADAPTED)]
    {
        match (mixtures, form) {
            (Some(mixtures), Form::Exact) => sections.put(exact, &DiagGmms::new(mixtures)),
            (Some(mixtures), Form::Compact) => sections.put(compact, &CompactGmms::new(mixtures)),
            (None, _) => {}
        }
    }
    match &model.guesser {
        Some(StoredGuesser::Packed(content)) => sections.put_content(PACKED_GUESSER, content[..].into()),
        Some(StoredGuesser::Deflated(content)) => sections.put_content(GUESSER, content[..].into()),
        None => {}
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
    let hmms = || {
        let hmms: Hmms = sections.required(HMMS)?;
        Ok::<_, FileError>((hmms.transition_model.build()?, hmms.scales.build()))
    };
    let mixtures = || read_mixtures(&sections, MIXTURES, COMPACT_MIXTURES);
    let unadapted = || read_mixtures(&sections, UNADAPTED, COMPACT_UNADAPTED);
    let ((lexicon, hmms), (mixtures, unadapted)) =
        rayon::join(|| rayon::join(|| read_lexicon(&sections), hmms), || rayon::join(mixtures, unadapted));
    let (transition_model, scales) = hmms?;
    let parts = Parts {
        front,
        transition_model,
        lexicon: lexicon?,
        scales,
        mixtures: mixtures?.ok_or_else(|| MIXTURES.missing())?,
        unadapted: unadapted?,
        refinement: sections.optional(COVARIANCES)?.map(Refinement::build).transpose()?,
    };
    let history: Vec<TrainingRecord> = sections.optional(HISTORY)?.unwrap_or_default();
    let mut model = Model::new(parts).and_then(|model| model.with_settings(settings)).map_err(invalid)?;
    model.other_sections = sections.other_than(&KNOWN).into();
    let deflated = sections.content(GUESSER)?.map(|content| StoredGuesser::Deflated(content.into()));
    model.guesser = sections.content(PACKED_GUESSER)?.map(|content| StoredGuesser::Packed(content.into())).or(deflated);
    Ok(model.with_history(history.into_iter().map(TrainingRecord::build).collect()))
}
