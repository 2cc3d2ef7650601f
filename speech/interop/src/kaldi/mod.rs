//! Models as Kaldi keeps them: a model directory and a lang directory.
//!
//! Phones, pdfs and transitions have the same numbers here as there, so alignments carry over unchanged.
//! [`export`] writes both directories. [`open`](crate::open) reads them.

mod alignments;
mod export;
mod feature_options;
mod import;
mod lang;
mod lang_files;
mod lexicon_fst;
pub(crate) mod objects;

pub use alignments::{Alignments, alignment_inputs, read_alignments};
pub use export::export;
pub(crate) use feature_options::Confs;
pub use feature_options::read_pitch_beside;
pub(crate) use import::import;
pub use lang::read_lang;

use std::path::Path;

/// Whether there is anything under this name. A broken link counts, so that it is reported and not passed over.
pub(crate) fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
