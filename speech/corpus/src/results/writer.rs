//! One run's writing into an output folder, by all the processes of its cluster together.

use super::output::{CorpusFile, Output, PAGE, REPORT};
use super::to_json;
use crate::Result;
use crate::guard::{BESIDE, Changes, Folder, Guard};
use serde::Serialize;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A run's `report.json`, which also tells what became of the folder's other files.
pub(super) trait Report: Serialize {
    fn set_files(&mut self, path: PathBuf, changes: Changes);
}

pub(super) struct Writer<'a> {
    pub output: &'a Output<'a>,
    pub folder: Folder<'a>,
    /// Of the whole corpus's results. Without one, no earlier file of this job still holds.
    stamp: Option<u64>,
    /// The names of the files for the whole corpus that this process has written.
    written: Vec<String>,
}

impl<'a> Writer<'a> {
    pub fn new(output: &'a Output<'a>, guard: &'a Guard, stamp: Option<u64>) -> Self {
        Self { output, folder: guard.folder(output.folder), stamp, written: Vec::new() }
    }

    fn is_first(&self) -> bool {
        self.output.cluster.rank() == 0
    }

    /// Writes the `bytes` of all the processes, in order, as one file. The first process learns its path.
    pub fn write_table(&mut self, base: &'static str, bytes: Vec<u8>) -> Result<Option<PathBuf>> {
        let mut parts = self.output.cluster.share(bytes);
        if !self.is_first() {
            return Ok(None);
        }
        let bytes = if parts.len() == 1 { parts.remove(0) } else { parts.concat() };
        let name = self.output.file(base).name();
        let path = self.folder.write(name.as_ref(), BESIDE, self.stamp, &bytes)?;
        self.written.push(name);
        Ok(Some(path))
    }

    /// Writes the HTML report that `render` makes for a path. Each process has its own, since only it knows its
    /// utterances.
    pub fn write_page(&mut self, render: impl FnOnce(&Path) -> io_formats::Result<Vec<u8>>) -> Result<PathBuf> {
        let cluster = self.output.cluster;
        let process = (cluster.size() > 1).then(|| cluster.rank() + 1);
        let name = CorpusFile { process, ..self.output.file(PAGE) }.name();
        let place = self.folder.place(name.as_ref(), BESIDE, report::has_room_for_scripts);
        self.folder.put(&place, self.stamp, &render(place.path())?)?;
        self.written.push(name);
        Ok(place.path().into())
    }

    /// Retires the files for a whole corpus that no process has `written`, unless they are another shard's.
    fn retire_others(&self, written: &[String]) -> Result<()> {
        let earlier = self.folder.earlier_names().filter_map(CorpusFile::parse);
        let files = earlier.chain(self.output.files()).filter(|file| !self.output.is_of_other_shard(file));
        let names: BTreeSet<_> = files.map(|file| file.name()).collect();
        for name in names.iter().filter(|name| !written.contains(name)) {
            self.folder.retire(name.as_ref(), self.stamp)?;
        }
        Ok(())
    }

    /// Retires what is left of earlier runs, and writes the `report`, which is the same in every process.
    pub fn finish(self, report: &mut impl Report) -> Result<()> {
        let cluster = self.output.cluster;
        let name = self.output.file(REPORT).name();
        let mut written = cluster.share(self.written.clone()).concat();
        written.push(name.clone());
        if self.is_first() {
            self.retire_others(&written)?;
        }
        let place = self.folder.place(name.as_ref(), BESIDE, |_| true);
        let mut changes = Changes::default();
        for own in cluster.share(self.folder.changes()) {
            changes.merge(own);
        }
        report.set_files(place.path().into(), changes);
        if self.is_first() {
            // No stamp: a report is of one run.
            self.folder.put(&place, None, &to_json(report))?;
        }
        let removed = self.folder.finish()?.removed;
        for name in removed.iter().filter_map(|path| Path::new(path).file_name()) {
            let path = self.output.folder.join(name);
            if path.extension() == Path::new(PAGE).extension() {
                report::remove_scripts(&path)?;
            }
        }
        Ok(())
    }
}
