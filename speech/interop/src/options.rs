//! The files that go with a model.

use std::path::PathBuf;

/// What a model may need besides its own files.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// A lexicon file to use in place of the model's own words.
    pub lexicon: Option<PathBuf>,
    /// Whether the model's own words stay where that file lacks them.
    pub keep_words: bool,
    /// A Kaldi model's lang directory. Default: `lang` inside the model's.
    pub lang: Option<PathBuf>,
    /// A Kaldi model's MFCC settings. Default: `mfcc.conf` in its directory or in `conf` there, and failing that it
    /// takes no audio. If it was trained with pitch, `pitch.conf` lies beside them.
    pub mfcc_config: Option<PathBuf>,
    /// Whether the model will get ready-made features, so that it does not matter if Senone cannot compute them.
    pub ready_features: bool,
    /// Whether a model without any words will do.
    pub wordless: bool,
}
