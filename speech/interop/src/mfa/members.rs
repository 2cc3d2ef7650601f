//! The files of a model, whether in a zip or a folder. Nothing is unpacked to disk.

use crate::kaldi::is_present;
use crate::{Error, Result};
use io_formats::kaldi::Object;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use zip::ZipArchive;

/// The most that a whole archive may unpack to. MFA's largest are a tenth of this.
const ARCHIVE_BYTES: u128 = 2 << 30;
/// The most that one member may unpack to: some 800,000 Gaussians.
const MEMBER_BYTES: u64 = 256 << 20;

pub(super) fn open_zip(path: &Path) -> Result<ZipArchive<BufReader<File>>> {
    ZipArchive::new(BufReader::new(File::open(path).map_err(Error::io(path))?))
        .map_err(|error| Error::input(path, format!("is cut off or damaged ({error}); copy it again")))
}

fn is_model_folder(folder: &Path) -> bool {
    let has = |name| is_present(&folder.join(name));
    has("final.mdl") && !has("final.mat") && ["meta.json", "meta.yaml", "lda.mat"].into_iter().any(has)
}

/// The names in a folder and in the folders that it holds.
fn folder_names(folder: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(folder).min_depth(1).max_depth(2).follow_links(true).into_iter().flatten();
    entries.filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_str()?.replace('\\', "/"))).collect()
}

/// Whether `path` is a zip, or a folder with an MFA model at its top or one level down.
pub(crate) fn holds_model(path: &Path) -> bool {
    let mut magic = [0; 4];
    if path.is_file() {
        return File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"PK\x03\x04";
    }
    let inside = || path.read_dir().into_iter().flatten().flatten().any(|entry| is_model_folder(&entry.path()));
    is_model_folder(path) || (!is_present(&path.join("final.mdl")) && inside())
}

pub(super) struct Members {
    path: PathBuf,
    zip: Option<ZipArchive<BufReader<File>>>,
    names: Vec<String>,
    /// What stands before `final.mdl` in its name.
    prefix: String,
}

impl Members {
    pub fn open(path: &Path) -> Result<Self> {
        let mut zip = path.is_file().then(|| open_zip(path)).transpose()?;
        if let Some(zip) = &mut zip {
            let sizes = (0..zip.len()).filter_map(|index| zip.by_index_raw(index).ok().map(|it| u128::from(it.size())));
            let total: u128 = sizes.sum();
            if total > ARCHIVE_BYTES {
                let problem = format!("unpacks to {} GiB, and the limit is {} GiB", total >> 30, ARCHIVE_BYTES >> 30);
                return Err(Error::input(path, problem));
            }
        }
        let names = zip.as_ref().map_or_else(|| folder_names(path), |zip| zip.file_names().map(Into::into).collect());
        let prefixes = names.iter().filter_map(|name| name.strip_suffix("final.mdl"));
        let mut prefixes: Vec<_> = prefixes.filter(|prefix| prefix.is_empty() || prefix.ends_with('/')).collect();
        prefixes.sort_unstable();
        let prefix = match prefixes[..] {
            [] => return Err(Error::input(path, "holds no final.mdl, so it is not an MFA acoustic model")),
            [only] | [only @ "", ..] => only.to_owned(),
            [one, other, ..] => return Err(Error::input(path, format!("holds several models, in {one} and {other}"))),
        };
        Ok(Self { path: path.into(), zip, names, prefix })
    }

    /// The full name of the one dictionary that comes with the model, if there is just one.
    pub fn dictionary(&self) -> Option<String> {
        let is_dictionary = |name: &&String| name.ends_with(".dict") && !name.contains("/._");
        let mut all = self.names.iter().filter(is_dictionary);
        all.next().filter(|_| all.next().is_none()).cloned()
    }

    /// Parses the member with this full name.
    pub fn parse<T>(&mut self, name: &str, parse: impl FnOnce(&[u8]) -> io_formats::Result<T>) -> Result<T> {
        let path = self.path.join(name);
        let bytes = match &mut self.zip {
            None => io_formats::Input::from(path.as_path()).read()?,
            Some(zip) => {
                let member = zip.by_name(name).map_err(|error| Error::input(&path, error.to_string()))?;
                let (size, mut bytes) = (member.size(), Vec::new());
                if size > MEMBER_BYTES {
                    let problem = format!("unpacks to {} MiB, and the limit is {} MiB", size >> 20, MEMBER_BYTES >> 20);
                    return Err(Error::input(&path, problem));
                }
                if member.take(size + 1).read_to_end(&mut bytes).map_err(Error::io(&path))? as u64 != size {
                    return Err(Error::input(&path, format!("does not unpack to the {size} bytes that it declares")));
                }
                bytes.into()
            }
        };
        Ok(parse(&bytes).map_err(|error| error.in_file(path.display()))?)
    }

    /// Parses a file that is beside `final.mdl`, if it is there.
    pub fn optional<T>(&mut self, name: &str, parse: impl FnOnce(&[u8]) -> io_formats::Result<T>) -> Result<Option<T>> {
        let name = format!("{}{name}", self.prefix);
        self.names.contains(&name).then(|| self.parse(&name, parse)).transpose()
    }

    pub fn required<T: Object>(&mut self, name: &str) -> Result<T> {
        self.optional(name, T::from_bytes)?.ok_or_else(|| Error::input(&self.path, format!("lacks the file {name}")))
    }
}
