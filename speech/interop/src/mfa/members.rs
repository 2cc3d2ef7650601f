//! The files of a model, whether in a zip or a folder. Nothing is unpacked to disk.

use crate::kaldi::is_present;
use crate::{Error, Result};
use io_formats::kaldi::Object;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;
use zip::ZipArchive;

/// The most that a whole archive may unpack to. MFA's largest are a tenth of this.
const ARCHIVE_BYTES: u128 = 2 << 30;
/// The most that one member may unpack to: some 800,000 Gaussians.
const MEMBER_BYTES: u64 = 256 << 20;

const ZIP_MAGIC: [u8; 4] = *b"PK\x03\x04";

type Zip = ZipArchive<BufReader<File>>;

pub(super) fn open_zip(path: &Path) -> Result<Zip> {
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
    entries.filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_str()?.to_owned())).collect()
}

/// Whether `path` is a zip, or a folder with an MFA model at its top or one level down.
pub(crate) fn holds_model(path: &Path) -> bool {
    if path.is_file() {
        let mut magic = [0; 4];
        return File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == ZIP_MAGIC;
    }
    let inside = || path.read_dir().into_iter().flatten().flatten().any(|entry| is_model_folder(&entry.path()));
    is_model_folder(path) || (!is_present(&path.join("final.mdl")) && inside())
}

/// A member's folder, with the separator after it, and its own name. Zips from Windows may have backslashes.
fn split_name(name: &str) -> (&str, &str) {
    name.split_at(name.rfind(['/', '\\']).map_or(0, |separator| separator + 1))
}

fn check_total_size(zip: &mut Zip, path: &Path) -> Result<()> {
    let sizes = (0..zip.len()).filter_map(|index| zip.by_index_raw(index).ok().map(|member| u128::from(member.size())));
    let total: u128 = sizes.sum();
    if total > ARCHIVE_BYTES {
        return Err(Error::input(
            path,
            format!("unpacks to {} GiB, and the limit is {} GiB", total >> 30, ARCHIVE_BYTES >> 30),
        ));
    }
    Ok(())
}

/// `path` names the member in errors.
fn unpack(zip: &mut Zip, name: &str, path: &Path) -> Result<Vec<u8>> {
    let member = zip.by_name(name).map_err(Error::within(path))?;
    let size = member.size();
    if size > MEMBER_BYTES {
        return Err(Error::input(
            path,
            format!("unpacks to {} MiB, and the limit is {} MiB", size >> 20, MEMBER_BYTES >> 20),
        ));
    }
    let mut bytes = Vec::new();
    member.take(size + 1).read_to_end(&mut bytes).map_err(Error::io(path))?;
    if bytes.len() as u64 != size {
        return Err(Error::input(path, format!("does not unpack to the {size} bytes that it declares")));
    }
    Ok(bytes)
}

pub(super) struct Members<'a> {
    pub path: &'a Path,
    zip: Option<Zip>,
    names: Vec<String>,
    /// What stands before `final.mdl` in its name.
    folder: String,
}

impl<'a> Members<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let mut zip = path.is_file().then(|| open_zip(path)).transpose()?;
        let names = match &mut zip {
            Some(zip) => {
                check_total_size(zip, path)?;
                zip.file_names().map(String::from).collect()
            }
            None => folder_names(path),
        };
        let models = names.iter().map(|name| split_name(name)).filter(|&(_, name)| name == "final.mdl");
        let mut folders: Vec<_> = models.map(|(folder, _)| folder).collect();
        folders.sort_unstable();
        let folder = match folders[..] {
            [] => return Err(Error::input(path, "holds no final.mdl, so it is not an MFA acoustic model")),
            [only] | [only @ "", ..] => only.to_owned(),
            [one, other, ..] => return Err(Error::input(path, format!("holds several models, in {one} and {other}"))),
        };
        Ok(Self { path, zip, names, folder })
    }

    /// The full name of the one dictionary that comes with the model, if there is just one.
    pub fn dictionary(&self) -> Option<String> {
        // macOS puts a hidden `._NAME` beside each file that it packs.
        let is_dictionary = |name: &str| name.to_ascii_lowercase().ends_with(".dict") && !name.starts_with('.');
        let dictionaries: Vec<_> = self.names.iter().filter(|name| is_dictionary(split_name(name).1)).collect();
        if let [only] = dictionaries[..] { Some(only.clone()) } else { None }
    }

    /// Parses the member with this full name.
    pub fn parse<T>(&mut self, name: &str, parse: impl FnOnce(&[u8]) -> io_formats::Result<T>) -> Result<T> {
        let path = self.path.join(name);
        let bytes = match &mut self.zip {
            None => io_formats::Input::from(path.as_path()).read()?,
            Some(zip) => unpack(zip, name, &path)?.into(),
        };
        Ok(parse(&bytes).map_err(|error| error.in_file(path.display()))?)
    }

    /// Parses a file that is beside `final.mdl`, if it is there.
    pub fn optional<T>(&mut self, name: &str, parse: impl FnOnce(&[u8]) -> io_formats::Result<T>) -> Result<Option<T>> {
        let name = format!("{}{name}", self.folder);
        self.names.contains(&name).then(|| self.parse(&name, parse)).transpose()
    }

    pub fn required<T: Object>(&mut self, name: &str) -> Result<T> {
        self.optional(name, T::from_bytes)?.ok_or_else(|| Error::input(self.path, format!("lacks the file {name}")))
    }
}
