//! What a copy may replace of what it reads: the source itself, and only when the copy holds all of it.

use super::{Content, Options};
use crate::guard::Inputs;
use crate::output::is_same_file;
use crate::script::{Entry, Range};
use crate::table::{Destination, ReadSpecifier, WriteSpecifier};
use crate::{Input, Output, Result};
use std::collections::BTreeSet;
use std::path::Path;

/// What a copy reads.
pub(super) struct Source<'a> {
    /// The file, archive or script.
    input: Input,
    /// Whether nothing is left out by a range, or may be as unreadable.
    is_whole: bool,
    /// The lines of a script.
    script: Option<&'a [Entry]>,
}

/// Whether `input` is all of the file at `path`.
fn is_all_of(input: &Input, path: &Path) -> bool {
    !matches!(input, Input::File { offset: 1.., .. }) && input.file().is_some_and(|file| is_same_file(file, path))
}

/// Whether `entries` take every value of the archive at `path`.
fn covers(entries: &[Entry], path: &Path) -> bool {
    let archive = Inputs::from_iter([path]);
    let mut offsets = BTreeSet::new();
    for entry in entries.iter().filter(|entry| entry.range.is_none()) {
        if let Input::File { path, offset } = &entry.input
            && archive.contains(path)
        {
            offsets.insert(offset);
        }
    }
    let Ok(Content::Table(mut table)) = Content::open(&path.to_string_lossy(), Options::default()) else {
        return false;
    };
    let mut values = 0;
    loop {
        match table.next_value() {
            Ok(Some(_)) => values += 1,
            Ok(None) => return values == offsets.len(),
            Err(_) => return false,
        }
    }
}

impl<'a> Source<'a> {
    /// `name` is understood as by [`Content::open`], which made `content` of it.
    pub fn new(name: &str, content: &'a Content) -> Result<Self> {
        let script = if let Content::Table(table) = content { table.script_entries() } else { None };
        let (input, is_whole) = if Path::new(name).exists() {
            (Path::new(name).into(), true)
        } else if let Ok(table) = name.parse::<ReadSpecifier>() {
            (table.input, !table.permissive)
        } else {
            let (name, range) = Range::split(name)?;
            (Input::parse(name), range.is_none())
        };
        Ok(Self { input, is_whole, script })
    }

    fn inputs(&self) -> Inputs {
        let values = self.script.unwrap_or_default().iter().map(|entry| &entry.input);
        values.chain([&self.input]).filter_map(Input::file).collect()
    }

    fn is_itself(&self, path: &Path) -> bool {
        self.is_whole && is_all_of(&self.input, path)
    }

    /// Checks the destination of one object, or of an archive without a script.
    pub fn check(&self, output: &Output) -> Result<()> {
        match output.file() {
            Some(path) if self.script.is_some() || !self.is_itself(path) => self.inputs().spare(path),
            _ => Ok(()),
        }
    }

    /// Checks the destination of a table.
    pub fn check_table(&self, specifier: &WriteSpecifier) -> Result<()> {
        match &specifier.destination {
            Destination::Archive(output) => self.check(output),
            Destination::Indexed(archive, script) => {
                specifier.check_distinct()?;
                let in_place = self.script.filter(|_| script.file().is_some_and(|path| self.is_itself(path)));
                if let Some(path) = script.file().filter(|_| in_place.is_none()) {
                    self.inputs().spare(path)?;
                }
                match self.check(&Output::File(archive.clone())) {
                    Err(_) if in_place.is_some_and(|entries| covers(entries, archive)) => Ok(()),
                    checked => checked,
                }
            }
            Destination::Script(script) if !script.is_rereadable() => Ok(()),
            Destination::Script(script) => {
                let mut inputs = self.inputs();
                inputs.add(script);
                let mut outputs = specifier.listed_outputs()?;
                for entry in self.script.unwrap_or_default().iter().filter(|entry| entry.range.is_none()) {
                    let output = outputs.get(&entry.key).and_then(Output::file);
                    if output.is_some_and(|path| is_all_of(&entry.input, path)) {
                        outputs.remove(&entry.key);
                    }
                }
                outputs.values().filter_map(Output::file).try_for_each(|path| inputs.spare(path))
            }
        }
    }
}
