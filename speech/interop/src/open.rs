//! Opening a model of any kind.

use crate::{Error, OpenOptions, Result, kaldi, mfa};
use senone_model::Model;
use std::path::Path;

/// The program in whose form a model lies on disk. A model that has been opened does not know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A model file, plain or gzipped.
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

/// Opens a model file, a Kaldi model directory, or an MFA archive or folder. Also returns a line about each thing that
/// was left out of its lexicon.
pub fn open(path: &Path, options: &OpenOptions) -> Result<(Model, Vec<String>)> {
    let origin = Origin::of(path);
    let has_kaldi_options = options.lang.is_some() || options.mfcc_config.is_some();
    if has_kaldi_options && matches!(origin, Some(Origin::Senone | Origin::Mfa)) {
        return Err(Error::NotKaldi { path: path.into() });
    }
    let (model, notes) = match origin {
        Some(Origin::Kaldi) => (kaldi::import(path, options)?, Vec::new()),
        Some(Origin::Mfa) => mfa::import(path, options)?,
        None if path.is_dir() => {
            return Err(Error::input(path, "holds no final.mdl, so it is not a model of Kaldi's or MFA's"));
        }
        None if path.extension().is_some_and(|extension| extension == "mdl") => {
            return Err(Error::input(path, "is only part of a Kaldi model; name the directory that holds it"));
        }
        // A pipe may yet hold a model file, and for anything else the loader has the best message.
        Some(Origin::Senone) | None => (Model::load(path)?, Vec::new()),
    };
    match &options.lexicon {
        Some(lexicon) if options.keep_words => Ok(model.with_added_lexicon(lexicon)?),
        Some(lexicon) => Ok(model.with_lexicon(lexicon)?),
        None => Ok((model, notes)),
    }
}
