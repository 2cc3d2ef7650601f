//! A model in the form for handing to others.

use crate::guard::Guard;
use crate::inference::Guesser;
use crate::{Model, Result};
use std::path::Path;

/// Writes `model` as a [compact](Model::to_compact_bytes) file, with its guesser of pronunciations already learnt. Only
/// an earlier model file is replaced.
pub fn export_compact(model: &Model, path: &Path, guard: &Guard) -> Result<()> {
    guard.check_successor(path, "model", Model::is_file)?;
    let bytes = Guesser::default().store_in(model.clone()).to_compact_bytes();
    Ok(io_formats::write_atomic(path, |out| out.write_all(&bytes))?)
}
