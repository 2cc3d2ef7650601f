//! An output folder, in which a run replaces only what was written through a guard and has not changed since.

use super::names::{marked, marks};
use super::record::{Entries, Entry, Journal, Record, checksum_of, key};
use super::{Guard, refusal};
use crate::output::{Pending, remove_abandoned};
use crate::{Error, ErrorKind, Result, folder_of};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use xxhash_rust::xxh3::xxh3_64;

/// What a run did in a folder besides writing results under their own names. The paths are for display.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes {
    /// Results that went under another name, because theirs was taken or too long.
    pub renamed: BTreeSet<String>,
    /// Results of earlier runs that were out of date and unchanged, and were removed.
    pub removed: BTreeSet<String>,
    /// Files that have the names of results but are not this run's, and were not its to remove.
    pub kept: BTreeSet<String>,
}

impl Changes {
    /// Adds those of another process.
    pub fn merge(&mut self, other: Self) {
        self.renamed.extend(other.renamed);
        self.removed.extend(other.removed);
        self.kept.extend(other.kept);
    }
}

/// Where a result will go.
#[derive(Clone, Debug)]
pub struct Place {
    name: PathBuf,
    mark: String,
    path: PathBuf,
}

impl Place {
    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// What has a result's name.
#[derive(Clone, Copy, PartialEq)]
enum Occupant {
    Nothing,
    /// An earlier result, unchanged and not made read-only.
    Own,
    /// Any other file or link.
    Foreign,
    /// An input, a folder, a device, or another result of this run.
    Untouchable,
}

#[derive(Default)]
struct Progress {
    /// All that is still to be recorded of each result that the run has written or retired.
    updates: Entries,
    /// The places that results of this run have been given.
    taken: HashSet<PathBuf>,
    journal: Journal,
    changes: Changes,
}

/// An output folder. Many threads may write through it, and other processes into the same folder.
///
/// A result's *name* is its path within the folder. Its *stamp* is any digest of what it was made from, by which
/// [`retire`](Self::retire) tells whether it still holds.
#[must_use = "the folder's record is merged by `finish`"]
pub struct Folder<'a> {
    guard: &'a Guard,
    path: PathBuf,
    record: Record,
    progress: Mutex<Progress>,
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    let is_as_long = path.metadata().is_ok_and(|it| it.is_file() && it.len() == bytes.len() as u64);
    is_as_long && checksum_of(path) == Some(xxh3_64(bytes))
}

/// Puts a new file under the name. A link there is replaced, and not followed.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if !folder_of(path).is_dir() {
        fs::create_dir_all(folder_of(path))?;
    }
    let mut pending = Pending::create(path.into())?;
    if let Some(old) = path.symlink_metadata().ok().filter(|old| old.is_file() && !old.permissions().readonly()) {
        pending.file.set_permissions(old.permissions())?;
    }
    pending.file.write_all(bytes)?;
    pending.commit()
}

/// Says whether it was this call that removed the file, and not another process.
fn remove(path: &Path) -> Result<bool> {
    match fs::remove_file(path) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(Error::from(error).in_file(path.display())),
    }
}

impl<'a> Folder<'a> {
    pub(super) fn open(guard: &'a Guard, path: &Path) -> Self {
        Self { guard, path: path.into(), record: Record::read(path), progress: Mutex::default() }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn at(&self, name: &Path, mark: &str) -> Place {
        Place { name: name.into(), mark: mark.into(), path: self.path.join(marked(name, mark)) }
    }

    fn occupant(&self, place: &Place) -> Occupant {
        let Ok(metadata) = place.path.symlink_metadata() else { return Occupant::Nothing };
        if !(metadata.is_file() || metadata.is_symlink()) || self.guard.inputs.contains(&place.path) {
            return Occupant::Untouchable;
        }
        let entries = self.record.of(&place.name).filter(|entry| entry.mark == place.mark);
        let checksums: Vec<_> = entries.map(|entry| entry.checksum).collect();
        let may_be_own = metadata.is_file() && !metadata.permissions().readonly() && !checksums.is_empty();
        if may_be_own && checksum_of(&place.path).is_some_and(|checksum| checksums.contains(&checksum)) {
            return Occupant::Own;
        }
        // Another process may have removed or replaced it while it was being read.
        if place.path.symlink_metadata().is_ok() { Occupant::Foreign } else { Occupant::Nothing }
    }

    fn is_free(&self, place: &Place) -> bool {
        match self.occupant(place) {
            Occupant::Nothing | Occupant::Own => true,
            Occupant::Foreign => self.guard.overwrite,
            Occupant::Untouchable => false,
        }
    }

    fn first_place(&self, name: &Path, beside: &str, mut will_do: impl FnMut(&Place) -> bool) -> Place {
        let take = |place: &Place| will_do(place) && self.progress().taken.insert(place.path.clone());
        let place = marks(beside).map(|mark| self.at(name, &mark)).find(take).expect("the marks are endless");
        if place.path.file_name() != name.file_name() {
            self.progress().changes.renamed.insert(place.path.display().to_string());
        }
        place
    }

    /// Writes a result, and returns its path. If its name is taken, the mark `beside` goes before the extension.
    ///
    /// Somebody else's file that has the same bytes stands for the result, and stays theirs.
    pub fn write(&self, name: &Path, beside: &str, stamp: Option<u64>, bytes: &[u8]) -> Result<PathBuf> {
        let mut is_free = false;
        let place = self.first_place(name, beside, |place| {
            is_free = self.is_free(place);
            is_free || holds(&place.path, bytes)
        });
        if is_free {
            self.put(&place, stamp, bytes)?;
        } else {
            self.supersede(&place, None)?;
        }
        Ok(place.path)
    }

    /// Chooses the place of a result that must know it, among those whose paths `suit` it. Follow with
    /// [`put`](Self::put).
    pub fn place(&self, name: &Path, beside: &str, suit: impl Fn(&Path) -> bool) -> Place {
        self.first_place(name, beside, |place| self.is_free(place) && suit(&place.path))
    }

    /// Writes a result in its place.
    pub fn put(&self, place: &Place, stamp: Option<u64>, bytes: &[u8]) -> Result<()> {
        let entry = Entry { mark: place.mark.clone(), checksum: xxh3_64(bytes), stamp };
        // The journal matters only if the run is interrupted, and `finish` reports a record that cannot be written.
        let _ = self.progress().journal.add(&self.path, &key(&place.name), &entry);
        replace(&place.path, bytes).map_err(|error| Error::from(error).in_file(place.path.display()))?;
        self.supersede(place, Some(entry))
    }

    /// Makes `place` the only one of its result.
    fn supersede(&self, place: &Place, entry: Option<Entry>) -> Result<()> {
        for earlier in self.record.of(&place.name).filter(|earlier| earlier.mark != place.mark) {
            self.remove_if_own(&self.at(&place.name, &earlier.mark))?;
        }
        self.progress().updates.insert(key(&place.name), entry.into_iter().collect());
        Ok(())
    }

    fn remove_if_own(&self, place: &Place) -> Result<Occupant> {
        if self.progress().taken.contains(&place.path) {
            return Ok(Occupant::Untouchable);
        }
        remove_abandoned(&place.path);
        let occupant = self.occupant(place);
        if occupant == Occupant::Own && remove(&place.path)? {
            self.progress().changes.removed.insert(place.path.display().to_string());
        }
        Ok(occupant)
    }

    /// The names of the results of earlier runs, with what is not printable text escaped.
    pub fn earlier_names(&self) -> impl Iterator<Item = &str> {
        self.record.entries.keys().map(String::as_str)
    }

    /// Whether an earlier run wrote this result.
    pub fn was_written(&self, name: &Path) -> bool {
        self.record.of(name).next().is_some()
    }

    /// Deals with a result that this run does not write, so that an old one cannot pass for it. One with this `stamp`
    /// still holds, and stays. Any other is removed if it is unchanged, and else reported as [kept](Changes::kept).
    pub fn retire(&self, name: &Path, stamp: Option<u64>) -> Result<()> {
        let still_holds = |entry: &&Entry| stamp.is_some() && entry.stamp == stamp;
        let valid: BTreeSet<_> = self.record.of(name).filter(still_holds).cloned().collect();
        let mut stale: BTreeSet<_> = self.record.of(name).map(|entry| entry.mark.as_str()).chain([""]).collect();
        for entry in &valid {
            stale.remove(entry.mark.as_str());
        }
        for place in stale.into_iter().map(|mark| self.at(name, mark)) {
            if self.remove_if_own(&place)? == Occupant::Foreign {
                self.progress().changes.kept.insert(place.path.display().to_string());
            }
        }
        if self.was_written(name) {
            self.progress().updates.insert(key(name), valid);
        }
        Ok(())
    }

    /// Reports as [kept](Changes::kept) the earlier results that this run has neither written nor retired, if their
    /// names are `of_interest`.
    pub fn report_untouched(&self, of_interest: impl Fn(&str) -> bool) {
        let progress = &mut *self.progress();
        for (name, entries) in &self.record.entries {
            if of_interest(name) && !progress.updates.contains_key(name) {
                let paths = entries.iter().map(|entry| self.at(name.as_ref(), &entry.mark).path);
                progress.changes.kept.extend(paths.filter(|path| path.exists()).map(|path| path.display().to_string()));
            }
        }
    }

    /// Writes files that are of use only together and under their own names, or else none of them.
    ///
    /// The last is absent while the others change, so an interrupted set cannot be used. `companions` name files that
    /// would be taken for part of the set. Unless the set stays as it was, they are retired, and somebody else's are an
    /// error.
    pub fn write_set(&self, files: &[(impl AsRef<Path>, impl AsRef<[u8]>)], companions: &[&str]) -> Result<()> {
        let mut is_unchanged = true;
        let mut to_write = Vec::new();
        for (name, bytes) in files {
            let place = self.at(name.as_ref(), "");
            self.guard.inputs.spare(&place.path)?;
            let is_there = holds(&place.path, bytes.as_ref());
            is_unchanged &= is_there;
            if self.is_free(&place) {
                to_write.push((place, bytes.as_ref()));
            } else if !is_there {
                let message = "would be lost, since Senone did not write it or it has changed; choose another folder";
                return Err(Error::new(ErrorKind::InTheWay, message).in_file(place.path.display()));
            }
        }

        let is_in_set = |companion: &Path| files.iter().any(|(name, _)| name.as_ref() == companion);
        let outside = companions.iter().map(Path::new).filter(|name| !is_unchanged && !is_in_set(name));
        let outside: Vec<_> = outside.map(|name| self.at(name, "")).collect();
        if let Some(place) = outside.iter().find(|it| !matches!(self.occupant(it), Occupant::Nothing | Occupant::Own)) {
            let message = "would be taken for part of what is to be written; move it, or choose another folder";
            return Err(refusal(io::ErrorKind::AlreadyExists, &place.path, message));
        }

        if let Some((last, _)) = to_write.last().filter(|_| !is_unchanged) {
            remove(&last.path)?;
        }
        for place in &outside {
            self.retire(&place.name, None)?;
        }
        to_write.iter().try_for_each(|(place, bytes)| self.put(place, None, bytes))
    }

    /// What has been done so far.
    pub fn changes(&self) -> Changes {
        self.progress().changes.clone()
    }

    /// Brings the folder's record up to date.
    pub fn finish(self) -> Result<Changes> {
        let Progress { updates, journal, changes, .. } =
            self.progress.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.record.merge(&self.path, updates, journal)?;
        Ok(changes)
    }
}
