//! Telling whether two paths lead to one file.

use std::fs::File;
use std::path::Path;

/// A regular file, whichever path, symbolic link or hard link leads to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileId(#[cfg(unix)] [u64; 2], #[cfg(not(unix))] std::path::PathBuf);

#[cfg(unix)]
impl FileId {
    fn new(metadata: &std::fs::Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self([metadata.dev(), metadata.ino()])
    }

    pub fn of(path: &Path) -> Option<Self> {
        Some(Self::new(&path.metadata().ok().filter(|metadata| metadata.is_file())?))
    }

    pub fn is_of(&self, file: &File) -> bool {
        file.metadata().is_ok_and(|metadata| Self::new(&metadata) == *self)
    }
}

#[cfg(not(unix))]
impl FileId {
    pub fn of(path: &Path) -> Option<Self> {
        path.canonicalize().ok().filter(|path| path.is_file()).map(Self)
    }

    pub fn is_of(&self, _file: &File) -> bool {
        true
    }
}

/// The folder that holds `path`: `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

/// Whether both paths lead to one file, or would once it is written.
pub(crate) fn is_same_file(first: &Path, second: &Path) -> bool {
    let place = |path: &Path| Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
    match (FileId::of(first), FileId::of(second)) {
        (None, None) => first == second || place(first).is_some_and(|first| place(second) == Some(first)),
        (first, second) => first == second,
    }
}
