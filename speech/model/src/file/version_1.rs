//! The migration from format version 1, whose body is one struct with no settings and no history.

use super::envelope::Framed;
use super::records::{DiagGmms, Expansion, Features, Lexicon, Matrix, Mfcc, Refinement, Scales, TransitionModel};
use crate::error::{FileError, invalid};
use crate::front_end::{self, FrontEnd};
use crate::model::{Model, Parts};
use serde::Deserialize;

/// Frozen, as the records are.
#[derive(Deserialize)]
struct Body {
    mfcc: Option<Mfcc>,
    static_dim: usize,
    fill_digital_silence: bool,
    normalisation: Normalisation,
    expansion: Expansion,
    projection: Option<Matrix>,
    time_offset: f64,
    refine_boundaries: bool,
    transition_model: TransitionModel,
    lexicon: Lexicon,
    scales: Scales,
    mixtures: DiagGmms,
    unadapted: Option<DiagGmms>,
    refinement: Option<Refinement>,
}

#[derive(Deserialize)]
enum Normalisation {
    None,
    Mean,
    MeanAndVariance,
}

/// Every such file was searched with Senone's own settings, which is what a new model has.
pub(super) fn read(file: &Framed<'_>) -> Result<Model, FileError> {
    let body: Body = file.value()?;
    let features = Features {
        mfcc: body.mfcc,
        static_dim: body.static_dim,
        expansion: body.expansion,
        projection: body.projection,
    };
    let front = FrontEnd {
        spectral_floor: false,
        fill_digital_silence: body.fill_digital_silence,
        normalisation: match body.normalisation {
            Normalisation::None => front_end::Normalisation::None,
            Normalisation::Mean => front_end::Normalisation::Mean,
            Normalisation::MeanAndVariance => front_end::Normalisation::MeanAndVariance,
        },
        time_offset: body.time_offset,
        refine_boundaries: body.refine_boundaries,
        ..features.build()?
    };
    let parts = Parts {
        front,
        transition_model: body.transition_model.build()?,
        lexicon: body.lexicon.build()?,
        scales: body.scales.build(),
        mixtures: body.mixtures.build()?,
        unadapted: body.unadapted.map(DiagGmms::build).transpose()?,
        refinement: body.refinement.map(Refinement::build).transpose()?,
    };
    Model::new(parts).map_err(invalid)
}
