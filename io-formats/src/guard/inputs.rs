//! The files that a run reads.

use crate::output::FileId;
use crate::script::{self, Range};
use crate::table::ReadSpecifier;
use crate::{Error, ErrorKind, Input, Result, text};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The files that a run reads, which none of its outputs may replace.
///
/// They are looked up only once an output is found to exist, so a first run pays nothing for a long list.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    paths: Vec<PathBuf>,
    ids: OnceLock<HashSet<FileId>>,
}

impl<P: Into<PathBuf>> Extend<P> for Inputs {
    fn extend<I: IntoIterator<Item = P>>(&mut self, paths: I) {
        self.paths.extend(paths.into_iter().map(P::into));
        self.ids.take();
    }
}

impl<P: Into<PathBuf>> FromIterator<P> for Inputs {
    fn from_iter<I: IntoIterator<Item = P>>(paths: I) -> Self {
        Self { paths: paths.into_iter().map(P::into).collect(), ids: OnceLock::new() }
    }
}

impl Inputs {
    /// Adds the file behind `input`. Standard input may be one; what a command reads cannot be known.
    pub fn add(&mut self, input: &Input) {
        self.extend(input.file());
    }

    /// Adds the files behind a name as a user types it: a path, one of Kaldi's input names, or a table, with all
    /// that its script points into.
    pub fn add_named(&mut self, name: &Path) {
        let Some(name) = name.to_str().filter(|_| !name.exists()) else { return self.extend([name]) };
        let Ok(table) = name.parse::<ReadSpecifier>() else {
            return self.add(&Input::parse(Range::split(name).map_or(name, |(name, _)| name)));
        };
        self.add(&table.input);
        // A script that cannot be parsed will stop the run by itself.
        if table.script && table.input.is_rereadable() {
            let entries = table.input.read().and_then(|bytes| script::parse(&text::decode(&bytes)?));
            for entry in entries.unwrap_or_default() {
                self.add(&entry.input);
            }
        }
    }

    /// Adds the files of a folder, but not those of its sub-folders, whose names are `wanted`.
    pub fn add_within(&mut self, folder: &Path, wanted: impl Fn(&str) -> bool) {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        self.extend(entries.filter(|entry| wanted(&entry.file_name().to_string_lossy())).map(|entry| entry.path()));
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.extend(&other.paths);
    }

    /// Whether `path` leads to one of them.
    pub fn contains(&self, path: &Path) -> bool {
        // A script names its archive on line after line.
        let all = || self.paths.chunk_by(PathBuf::eq).filter_map(|same| FileId::of(&same[0])).collect();
        FileId::of(path).is_some_and(|id| self.ids.get_or_init(all).contains(&id))
    }

    /// Fails with [`ErrorKind::OutputIsInput`] if writing `output` would replace one of them.
    pub(crate) fn spare(&self, output: &Path) -> Result<()> {
        if self.contains(output) {
            let message = "writing this would replace an input of the same run; choose another name";
            return Err(Error::new(ErrorKind::OutputIsInput, message).in_file(output.display()));
        }
        Ok(())
    }
}

impl Input {
    /// A pipe can be read only once.
    pub(crate) fn is_rereadable(&self) -> bool {
        matches!(self, Self::File { path, .. } if path.is_file())
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        match self {
            Self::File { path, .. } => Some(path),
            Self::Stdin => Some(Path::new("/dev/stdin")),
            Self::Command(_) => None,
        }
    }
}
