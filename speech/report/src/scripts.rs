//! The folder of scripts beside a page. They are parts of the page, and come and go with it.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

pub(crate) fn folder_name(page: &Path) -> String {
    format!("{}_files", page.file_stem().unwrap_or_default().display())
}

pub(crate) fn folder(page: &Path) -> PathBuf {
    page.with_file_name(folder_name(page))
}

/// How the script `name` starts.
fn opening(name: &str) -> String {
    format!("deliver(\"{name}\",")
}

/// Writes `name.js`, a script that hands `json` to the page.
pub(crate) fn write_script(folder: &Path, name: &str, json: &str) -> io_formats::Result<()> {
    io_formats::write_atomic(folder.join(format!("{name}.js")), |out| writeln!(out, "{}{json});", opening(name)))
}

/// The name of the script that a report would write to `path`, if it is such a path.
fn script_name(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?.strip_suffix(".js")?;
    let parts: Vec<_> = name.split('-').collect();
    let has_numbers = parts[1..].iter().all(|number| number.parse::<usize>().is_ok());
    (matches!(parts[..], ["tiers", _] | ["sound", _, _]) && has_numbers).then_some(name)
}

/// The files beside `page` that have the names of its scripts.
fn present(page: &Path) -> Vec<PathBuf> {
    let paths = folder(page).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| script_name(path).is_some()).collect()
}

fn is_script(path: &Path) -> bool {
    let expected = opening(script_name(path).unwrap_or_default());
    let mut start = vec![0; expected.len()];
    let is_plain_file = path.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
    is_plain_file
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == expected.as_bytes()
}

/// Whether the scripts of a report at `page` would replace nothing but those of an earlier one.
pub fn has_room_for_scripts(page: &Path) -> bool {
    let folder = folder(page);
    (folder.is_dir() || folder.symlink_metadata().is_err()) && present(page).iter().all(|path| is_script(path))
}

/// Removes the scripts of the report at `page`, and their folder if nothing else is in it.
pub fn remove_scripts(page: &Path) -> io_formats::Result<()> {
    for path in present(page).iter().filter(|path| is_script(path)) {
        fs::remove_file(path).map_err(|error| io_formats::Error::from(error).in_file(path.display()))?;
    }
    let _ = fs::remove_dir(folder(page));
    Ok(())
}
