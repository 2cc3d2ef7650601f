//! An output folder's record of the files that were written into it.
//!
//! A line `CHECKSUM[:STAMP:MARK] NAME` says that the result NAME was once written, with MARK before its extension and
//! with bytes of that XXH3 checksum. Lines have no order and never become false, so runs that share a folder need no
//! lock, which cluster file systems may lack: the record is all the files in [`FOLDER`] together. A run adds each
//! line to a journal of its own before the result takes its name. At its end it merges what it read and wrote into
//! one file. If a line is lost, its result counts as somebody else's and is kept.

use super::names::marked;
use crate::{Error, Result, write_atomic};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

const FOLDER: &str = ".senone-written";
/// The record of a model that release 0.1 exported.
const EXPORT_LIST: &str = ".senone-export";
/// How often to look again when another run has merged the files that were about to be read.
const ATTEMPTS: usize = 20;

/// One file that was written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub mark: String,
    pub checksum: u64,
    pub stamp: Option<u64>,
}

/// By the [`key`] of the result's name.
pub(super) type Entries = BTreeMap<String, BTreeSet<Entry>>;

/// A name as one line of text. Only control characters, backslashes and bytes that are not UTF-8 are escaped.
pub(super) fn key(name: &Path) -> String {
    let mut key = String::new();
    for part in name {
        if !key.is_empty() {
            key.push('/');
        }
        for chunk in part.as_encoded_bytes().utf8_chunks() {
            for letter in chunk.valid().chars() {
                if letter.is_control() || letter == '\\' {
                    key.extend(letter.escape_default())
                } else {
                    key.push(letter)
                }
            }
            key += &chunk.invalid().escape_ascii().to_string();
        }
    }
    key
}

pub(super) fn checksum_of(path: &Path) -> Option<u64> {
    let mut file = File::open(path).ok()?;
    let mut hasher = Xxh3::new();
    let mut buffer = [0; 1 << 15];
    loop {
        match file.read(&mut buffer).ok()? {
            0 => return Some(hasher.digest()),
            length => hasher.update(&buffer[..length]),
        }
    }
}

fn line(key: &str, entry: &Entry) -> String {
    let stamp = entry.stamp.map_or(String::new(), |stamp| format!("{stamp:016x}"));
    format!("{:016x}:{stamp}:{} {key}\n", entry.checksum, entry.mark)
}

fn parse_line(line: &str) -> Option<(&str, Entry)> {
    let (fields, key) = line.split_once(' ')?;
    let mut fields = fields.split(':');
    let mut number = || u64::from_str_radix(fields.next()?, 16).ok();
    let checksum = number()?;
    let stamp = number();
    let mark = fields.next().unwrap_or_default();
    let is_mark = mark.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
    is_mark.then(|| (key, Entry { mark: mark.into(), checksum, stamp }))
}

/// The record as a run found it.
#[derive(Default)]
pub(super) struct Record {
    pub entries: Entries,
    files: Vec<PathBuf>,
}

impl Record {
    pub fn read(folder: &Path) -> Self {
        let mut record = Self::default();
        record.add_file(folder.join(EXPORT_LIST));
        for _ in 0..ATTEMPTS {
            let mut is_complete = true;
            for file in folder.join(FOLDER).read_dir().into_iter().flatten().flatten() {
                is_complete &= !is_record_name(&file.file_name().to_string_lossy()) || record.add_file(file.path());
            }
            if is_complete {
                break;
            }
        }
        record
    }

    /// Says whether the file could be read.
    fn add_file(&mut self, path: PathBuf) -> bool {
        let Ok(text) = fs::read_to_string(&path) else { return false };
        for (key, entry) in text.lines().filter_map(parse_line) {
            self.entries.entry(key.into()).or_default().insert(entry);
        }
        self.files.push(path);
        true
    }

    pub fn of(&self, name: &Path) -> impl Iterator<Item = &Entry> + use<'_> {
        self.entries.get(&key(name)).into_iter().flatten()
    }

    /// Replaces the files that were read, and the run's `journal`, with one in which `updates` are made.
    pub fn merge(mut self, folder: &Path, updates: Entries, journal: Journal) -> Result<()> {
        if updates.is_empty() {
            return Ok(());
        }
        self.entries.extend(updates);
        let lines = self.entries.iter().flat_map(|(key, entries)| entries.iter().map(move |entry| line(key, entry)));
        let text: String = lines.collect();
        let own_folder = folder.join(FOLDER);
        // Named by its content, so that equal runs leave equal folders.
        let merged = own_folder.join(format!("{:016x}", xxh3_64(text.as_bytes())));
        fs::create_dir_all(&own_folder).map_err(|error| Error::from(error).in_file(own_folder.display()))?;
        write_atomic(&merged, |out| out.write_all(text.as_bytes()))?;
        self.files.extend(journal.0.map(|(_, path)| path));
        for file in self.files.iter().filter(|file| **file != merged) {
            // Another run may have merged it too.
            let _ = fs::remove_file(file);
        }
        Ok(())
    }
}

const JOURNAL_PREFIX: &str = "journal-";

fn is_record_name(name: &str) -> bool {
    name.starts_with(JOURNAL_PREFIX) || u64::from_str_radix(name, 16).is_ok()
}

/// What a run has written so far, for the next one to know if this one is interrupted.
#[derive(Default)]
pub(super) struct Journal(Option<(File, PathBuf)>);

impl Journal {
    pub fn add(&mut self, folder: &Path, key: &str, entry: &Entry) -> io::Result<()> {
        let (file, _) = match &mut self.0 {
            Some(opened) => opened,
            unopened => {
                let own_folder = folder.join(FOLDER);
                fs::create_dir_all(&own_folder)?;
                // Opened here, it gets the permissions of any new file, and not those of a private one.
                let file =
                    tempfile::Builder::new().prefix(JOURNAL_PREFIX).make_in(own_folder, |it| File::create_new(it));
                unopened.insert(file?.keep()?)
            }
        };
        file.write_all(line(key, entry).as_bytes())
    }
}

/// The results that were written into some folders, for a run that comes upon them among its inputs.
#[derive(Debug, Default)]
pub struct Written {
    checksums: BTreeSet<u64>,
}

impl Written {
    /// Adds those of `folder`, if it is an output folder.
    pub fn add_folder(&mut self, folder: &Path) {
        self.checksums.extend(Record::read(folder).entries.values().flatten().map(|entry| entry.checksum));
    }

    /// Whether a file is one of them, and unchanged.
    pub fn contains(&self, path: &Path) -> bool {
        !self.checksums.is_empty() && checksum_of(path).is_some_and(|checksum| self.checksums.contains(&checksum))
    }
}

/// Where the last run put the result `name` in `folder`: under that name, unless it had to go beside another file.
pub fn latest(folder: &Path, name: &str) -> PathBuf {
    let record = Record::read(folder);
    let written = record.of(name.as_ref()).map(|entry| (folder.join(marked(name.as_ref(), &entry.mark)), entry));
    let present = written.filter(|(path, _)| path.is_file());
    let unchanged = present.max_by_key(|(path, entry)| checksum_of(path) == Some(entry.checksum));
    unchanged.map_or_else(|| folder.join(name), |(path, _)| path)
}
