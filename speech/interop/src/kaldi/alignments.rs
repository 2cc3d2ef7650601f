//! Alignments to start training from.

use crate::{Error, Result};
use io_formats::guard::Inputs;
use io_formats::script::Commands;
use io_formats::table::{ReadSpecifier, TableReader};
use std::collections::BTreeMap;
use std::path::Path;

/// Transition-ids by utterance id.
pub type Alignments = BTreeMap<String, Vec<i32>>;

/// `ali.ark`, `ali.3.ark`, `ali.3.gz` and the like.
fn is_archive(name: &str) -> bool {
    name.starts_with("ali.") && (name.ends_with(".gz") || name.ends_with(".ark"))
}

/// The files that [`read_alignments`] reads.
pub fn alignment_inputs(source: &Path) -> Inputs {
    let mut inputs = Inputs::default();
    inputs.add_named(source);
    inputs.add_within(source, is_archive);
    inputs
}

/// Reads a table named by a Kaldi specifier, an archive, or all the `ali.*.gz` and `ali*.ark` of a folder.
///
/// A command in `source` itself runs; one inside a script runs only if `allow_commands`.
pub fn read_alignments(source: &Path, allow_commands: bool) -> Result<Alignments> {
    let tables = match source.to_str().filter(|name| ReadSpecifier::is_specifier(name)) {
        Some(name) => vec![ReadSpecifier { commands: Commands::allowed(allow_commands), ..name.parse()? }],
        None if source.is_dir() => {
            let entries = source.read_dir().and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
            let mut entries = entries.map_err(Error::io(source))?;
            entries.retain(|entry| entry.file_name().to_str().is_some_and(is_archive));
            entries.sort_by_key(std::fs::DirEntry::file_name);
            entries.iter().map(|entry| ReadSpecifier::archive(entry.path())).collect()
        }
        None => vec![ReadSpecifier::archive(source)],
    };
    let mut all = Alignments::new();
    for table in tables {
        for entry in TableReader::open(&table)?.into_values() {
            let (id, transitions) = entry?;
            if all.get(&id).is_some_and(|earlier| *earlier != transitions) {
                return Err(Error::input(source, format!("has two alignments of {id}; name only one run's archives")));
            }
            all.insert(id, transitions);
        }
    }
    if all.is_empty() {
        return Err(Error::input(source, "holds no alignments; expected ali.*.gz, ali.ark, or ark:FILE or scp:FILE"));
    }
    Ok(all)
}
