//! Opening a model of any kind.

use super::{Model, Parts};
use crate::{Error, Result, kaldi, mfa};
use std::path::{Path, PathBuf};

/// The program in whose form a model was found. A model of Kaldi's or MFA's adapts to speakers as it would there.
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

/// What a model may need besides its own files.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// A lexicon file to use in place of the model's own words.
    pub lexicon: Option<PathBuf>,
    /// A Kaldi model's lang directory. Default: `lang` inside the model's.
    pub lang: Option<PathBuf>,
    /// A Kaldi model's MFCC settings. Default: `mfcc.conf` in its directory, and failing that it takes no audio.
    pub mfcc_config: Option<PathBuf>,
    /// Whether the model will get ready-made features, so that it does not matter if Senone cannot compute them.
    pub ready_features: bool,
    /// Whether a model without any words will do.
    pub wordless: bool,
}

impl Model {
    /// Opens a model file, a Kaldi model directory, or an MFA archive or folder. Also returns the notes of
    /// [`with_lexicon`](Self::with_lexicon).
    pub fn open(path: &Path, options: &OpenOptions) -> Result<(Self, Vec<String>)> {
        let origin = Origin::of(path);
        if origin.is_some_and(|it| it != Origin::Kaldi) && (options.lang.is_some() || options.mfcc_config.is_some()) {
            return Err(Error::input(path, "is not a Kaldi model directory, so it takes no --lang or --mfcc-config"));
        }
        let adopt = |parts: Result<Parts>, origin| {
            parts.and_then(Self::new).map(|model| Self(model.0, origin)).map_err(|error| error.within(path))
        };
        let model = match origin {
            Some(Origin::Kaldi) => adopt(kaldi::import(path, options), Origin::Kaldi)?,
            Some(Origin::Mfa) => adopt(mfa::import(path, options), Origin::Mfa)?,
            None if path.is_dir() => {
                return Err(Error::input(path, "holds no final.mdl, so it is not a model of Kaldi's or MFA's"));
            }
            None if path.extension().is_some_and(|extension| extension == "mdl") => {
                return Err(Error::input(path, "is only part of a Kaldi model; name the directory that holds it"));
            }
            _ => Self::load(path)?,
        };
        match &options.lexicon {
            Some(lexicon) => model.with_lexicon(lexicon),
            None => Ok((model, Vec::new())),
        }
    }

    /// Where it came from.
    pub fn origin(&self) -> Origin {
        self.1
    }
}
