//! A model as a Kaldi model directory.

use super::{feature_options, lang_files, objects};
use crate::Result;
use io_formats::guard::Guard;
use senone_model::Model;
use std::path::Path;

/// What Kaldi would use together with the model, though not every export writes it.
const COMPANIONS: [&str; 15] = [
    "final.mat",
    "final.alimdl",
    "final.occs",
    "mfcc.conf",
    "pitch.conf",
    "pitch_postprocess.conf",
    "trans.1",
    "ali.1.gz",
    "graph/HCLG.fst",
    "lang/G.fst",
    "lang/G.carpa",
    "lang/tmp/LG.fst",
    "lang/phones/word_boundary.txt",
    "lang/phones/word_boundary.int",
    "meta.json",
];

/// Writes a model directory, with its lang directory as `lang/`, and returns the names of the files.
///
/// Only files that an earlier export wrote, and that have not changed since, are replaced or removed. If any other
/// file is in the way, or would give the new model another meaning, nothing is written.
pub fn export(model: &Model, path: &Path, guard: &Guard) -> Result<Vec<String>> {
    let objects = objects::files(model, "final.mat")?;
    let mut files = feature_options::files(model);
    for (name, bytes) in lang_files::files(model)? {
        // Kaldi's scripts compare this copy with the table of any lang directory that they are given.
        if name == "phones.txt" {
            files.push((name.clone(), bytes.clone()));
        }
        files.push((format!("lang/{name}"), bytes));
    }
    // These end with final.mdl, without which an interrupted export cannot be used.
    files.extend(objects);
    let folder = guard.folder(path);
    folder.write_set(&files, &COMPANIONS)?;
    folder.finish()?;
    Ok(files.into_iter().map(|(name, _)| name).collect())
}
