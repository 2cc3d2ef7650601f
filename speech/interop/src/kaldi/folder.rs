//! Replacing an earlier export, and nothing else.
//!
//! A list in the folder has the checksum of each file that an export wrote. While files are being replaced it has
//! both the old and the new, and `final.mdl` is absent, so an interrupted export is unusable and can be repeated.

use super::is_present;
use super::objects::File;
use crate::{Error, Result};
use io_formats::{Input, write_atomic};
use std::collections::BTreeSet;
use std::path::Path;

const LIST: &str = ".senone-export";

/// What Kaldi would use together with the model, though not every export writes it.
const COMPANIONS: [&str; 13] = [
    "final.mat",
    "final.alimdl",
    "final.occs",
    "mfcc.conf",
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

fn line(name: &str, bytes: &[u8]) -> String {
    format!("{:016x} {name}\n", xxhash_rust::xxh3::xxh3_64(bytes))
}

/// Puts `files`, of which the last is the model itself, into `folder`.
pub(super) fn write(folder: &Path, files: &[File]) -> Result<()> {
    let list = folder.join(LIST);
    let old = if is_present(&list) { io_formats::text::read(&list)? } else { String::new() };
    let new: String = files.iter().map(|(name, bytes)| line(name, bytes)).collect();
    let written: BTreeSet<_> = files.iter().map(|(name, _)| name.as_str()).collect();
    let is_ours = |name: &str| {
        let path = folder.join(name);
        let read = || Input::from(path.as_path()).read();
        path.is_file() && !path.is_symlink() && read().is_ok_and(|bytes| old.contains(&line(name, &bytes)))
    };
    let present = written.iter().copied().chain(COMPANIONS).filter(|name| is_present(&folder.join(name)));
    let (ours, others): (BTreeSet<_>, BTreeSet<_>) = present.partition(|name| is_ours(name));
    // What Kaldi has made from an export still fits if the model is the same.
    let in_the_way: Vec<_> = others.into_iter().filter(|name| written.contains(name) || old != new).collect();
    if let Some(name) = in_the_way.first() {
        let more = if in_the_way.len() > 1 { format!(" and {} more", in_the_way.len() - 1) } else { String::new() };
        return Err(Error::input(
            folder,
            format!(
                "holds {name}{more}, which no export wrote or which has changed since; it would be lost, or be taken \
                 for part of the new model, so export to a new folder"
            ),
        ));
    }
    let inner = folder.join("lang/phones");
    std::fs::create_dir_all(&inner).map_err(Error::io(&inner))?;
    write_atomic(&list, |out| write!(out, "{old}{new}"))?;
    let last = files.last().map(|(name, _)| name.as_str());
    for path in ours.into_iter().filter(|&name| Some(name) == last || !written.contains(name)).map(|it| folder.join(it))
    {
        std::fs::remove_file(&path).map_err(Error::io(&path))?;
    }
    files.iter().try_for_each(|(name, bytes)| write_atomic(folder.join(name), |out| out.write_all(bytes)))?;
    Ok(write_atomic(&list, |out| out.write_all(new.as_bytes()))?)
}
