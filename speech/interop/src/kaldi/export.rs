//! A model as a Kaldi model directory.

use super::{folder, lang_files, objects};
use crate::Result;
use frontend::Expansion;
use senone_model::{Model, Normalisation};
use std::path::Path;

/// Writes a model directory, with its lang directory as `lang/`, and returns the names of the files.
///
/// Only files that an earlier export wrote, and that have not changed since, are replaced or removed. If any other
/// file is in the way, or would give the new model another meaning, nothing is written.
pub fn export(model: &Model, path: &Path) -> Result<Vec<String>> {
    let objects = objects::files(model, "final.mat")?;
    let normalisation = match model.front.normalisation {
        Normalisation::None => "--norm-means=false --norm-vars=false",
        Normalisation::Mean => "--norm-vars=false",
        Normalisation::MeanAndVariance => "--norm-vars=true",
    };
    let (splice, deltas) = match model.front.expansion {
        Expansion::Splice { left, right } => (format!("--left-context={left} --right-context={right}"), String::new()),
        Expansion::Deltas { order, window } => {
            (String::new(), format!("--delta-order={order} --delta-window={window}"))
        }
        Expansion::None => (String::new(), "--delta-order=0".into()),
    };
    let mut texts = vec![("cmvn_opts", normalisation.into()), ("splice_opts", splice), ("delta_opts", deltas)];
    if let Some(mfcc) = &model.front.mfcc {
        texts.push(("mfcc.conf", mfcc.to_conf() + "--allow-downsample=true\n--allow-upsample=true"));
    }
    let mut files: Vec<_> = texts.into_iter().map(|(name, text)| (name.to_owned(), (text + "\n").into())).collect();
    for (name, bytes) in lang_files::files(model)? {
        // Kaldi's scripts compare this copy with the table of any lang directory that they are given.
        files.extend((name == "phones.txt").then(|| (name.clone(), bytes.clone())));
        files.push((format!("lang/{name}"), bytes));
    }
    files.extend(objects);
    folder::write(path, &files)?;
    Ok(files.into_iter().map(|(name, _)| name).collect())
}
