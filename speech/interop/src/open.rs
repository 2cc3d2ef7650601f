//! Opening a model of any kind.

use crate::{Error, OpenOptions, Result, kaldi, mfa};
use senone_model::{Model, Parts, Settings};
use std::path::Path;

/// The program in whose form a model was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A model file, or a model that was just made.
    Senone,
    /// A Kaldi model directory.
    Kaldi,
    /// An archive or folder of the Montreal Forced Aligner.
    Mfa,
}

impl Origin {
    /// The kind of model that `path` seems to be, if any.
    pub fn of(path: &Path) -> Option<Self> {
        if Model::is_file(path) {
            Some(Self::Senone)
        } else if mfa::holds_model(path) {
            Some(Self::Mfa)
        } else {
            kaldi::is_present(&path.join("final.mdl")).then_some(Self::Kaldi)
        }
    }
}

/// Opens a model file, a Kaldi model directory, or an MFA archive or folder. Also returns notes on what was left out
/// of its lexicon, as [`Model::with_lexicon`] does.
pub fn open(path: &Path, options: &OpenOptions) -> Result<(Model, Vec<String>)> {
    let origin = Origin::of(path);
    if origin.is_some_and(|it| it != Origin::Kaldi) && (options.lang.is_some() || options.mfcc_config.is_some()) {
        return Err(Error::input(path, "is not a Kaldi model directory, so it takes no --lang or --mfcc-config"));
    }
    let adopt = |parts: Result<Parts>, settings| {
        parts.and_then(|parts| Ok(Model::new(parts)?.with_settings(settings))).map_err(|error| error.within(path))
    };
    let mut notes = Vec::new();
    let model = match origin {
        Some(Origin::Kaldi) => adopt(kaldi::import(path, options), kaldi::search_settings(path, options))?,
        Some(Origin::Mfa) => adopt(mfa::import(path, options, &mut notes), Settings::mfa())?,
        None if path.is_dir() => {
            return Err(Error::input(path, "holds no final.mdl, so it is not a model of Kaldi's or MFA's"));
        }
        None if path.extension().is_some_and(|extension| extension == "mdl") => {
            return Err(Error::input(path, "is only part of a Kaldi model; name the directory that holds it"));
        }
        _ => Model::load(path)?,
    };
    match &options.lexicon {
        Some(lexicon) => Ok(model.with_lexicon(lexicon)?),
        None => Ok((model, notes)),
    }
}
