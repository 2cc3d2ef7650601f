//! A file that is being written, and takes its name only when it is complete.
//!
//! On Linux's local file systems it has no name until then, so nothing is left of it however the process ends.
//! Elsewhere it has a hidden name that follows from the final one, and the next writer of that file clears it away.

use super::identity::{FileId, folder_of};
use std::fs::{self, File, TryLockError};
use std::hash::Hasher;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// How many processes may write one file at the same time.
const MAX_WRITERS: usize = 4096;

pub(crate) struct Pending {
    pub file: File,
    path: PathBuf,
    /// The hidden name, once the file has one. The file is locked for as long.
    partial: Option<PathBuf>,
}

/// The hidden names for `path`. They are short, so that any name that is legal can be written.
fn partial_names(path: &Path) -> impl Iterator<Item = PathBuf> {
    let mut hasher = rustc_hash::FxHasher::default();
    hasher.write(path.file_name().unwrap_or_default().as_encoded_bytes());
    let hash = hasher.finish();
    (0..MAX_WRITERS).map(move |writer| path.with_file_name(format!(".senone-{hash:016x}-{writer}.partial")))
}

/// Removes a partial file unless its writer still holds the lock.
fn remove_if_abandoned(partial: &Path) -> io::Result<()> {
    // NFS gives an exclusive lock only to a writer.
    let file = File::options().append(true).open(partial)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(()),
        _ if is_name_of(partial, &file) => fs::remove_file(partial),
        _ => Ok(()),
    }
}

fn is_name_of(path: &Path, file: &File) -> bool {
    FileId::of(path).is_some_and(|id| id.is_of(file))
}

/// Removes what processes that were killed while they wrote `path` have left beside it.
pub(crate) fn remove_abandoned(path: &Path) {
    for partial in partial_names(path) {
        if remove_if_abandoned(&partial).is_err() {
            break;
        }
    }
}

/// Calls `create` on the first hidden name for `path` that no living writer has.
fn with_free_name<T>(path: &Path, create: impl Fn(&Path) -> io::Result<T>) -> io::Result<(T, PathBuf)> {
    let is_taken = |result: &io::Result<T>| result.as_ref().is_err_and(|it| it.kind() == ErrorKind::AlreadyExists);
    for partial in partial_names(path) {
        let mut created = create(&partial);
        if is_taken(&created) && remove_if_abandoned(&partial).is_ok() {
            created = create(&partial);
        }
        if !is_taken(&created) {
            return Ok((created?, partial));
        }
    }
    Err(io::Error::other("too many processes are writing this file"))
}

impl Pending {
    pub fn create(path: PathBuf) -> io::Result<Self> {
        match unnamed::create(folder_of(&path)) {
            Some(file) => Ok(Self { file, path, partial: None }),
            None => Self::create_named(path),
        }
    }

    fn create_named(path: PathBuf) -> io::Result<Self> {
        let create = |partial: &Path| {
            let file = File::create_new(partial)?;
            // Until it is locked, another writer may take it for abandoned.
            let is_lost = matches!(file.try_lock(), Err(TryLockError::WouldBlock)) || !is_name_of(partial, &file);
            if is_lost { Err(ErrorKind::AlreadyExists.into()) } else { Ok(file) }
        };
        let (file, partial) = with_free_name(&path, create)?;
        Ok(Self { file, path, partial: Some(partial) })
    }

    /// Gives the file its name, in place of any file that has it.
    pub fn commit(mut self) -> io::Result<()> {
        let partial = match self.partial.clone() {
            Some(partial) if is_name_of(&partial, &self.file) => {
                // Closing a descriptor makes NFS send the data, which must arrive before the name does.
                drop(self.file.try_clone()?);
                partial
            }
            // Only a file system without locks lets this happen.
            Some(_) => return Err(io::Error::other("another process is writing this file")),
            None => match unnamed::link(&self.file, &self.path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => self.take_hidden_name()?,
                linked => return linked,
            },
        };
        fs::rename(partial, &self.path)?;
        self.partial = None;
        Ok(())
    }

    /// A link cannot replace a file, and a rename needs a name to start from.
    fn take_hidden_name(&mut self) -> io::Result<PathBuf> {
        let _ = self.file.try_lock();
        let ((), partial) = with_free_name(&self.path, |partial| unnamed::link(&self.file, partial))?;
        Ok(self.partial.insert(partial).clone())
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some(partial) = self.partial.as_ref().filter(|partial| is_name_of(partial, &self.file)) {
            let _ = fs::remove_file(partial);
        }
    }
}

/// See `O_TMPFILE` in open(2).
#[cfg(target_os = "linux")]
mod unnamed {
    use rustix::fs::{AtFlags, CWD, Mode, OFlags};
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::path::Path;
    use std::sync::LazyLock;

    const OPEN_FILES: &str = "/proc/self/fd";

    pub fn create(folder: &Path) -> Option<File> {
        static CAN_LINK: LazyLock<bool> = LazyLock::new(|| Path::new(OPEN_FILES).is_dir());
        if !*CAN_LINK {
            return None;
        }
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok().map(File::from)
    }

    pub fn link(file: &File, path: &Path) -> std::io::Result<()> {
        let own = format!("{OPEN_FILES}/{}", file.as_raw_fd());
        Ok(rustix::fs::linkat(CWD, own, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::File;
    use std::path::Path;

    pub fn create(_folder: &Path) -> Option<File> {
        None
    }

    pub fn link(_file: &File, _path: &Path) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    fn count(folder: &Path) -> usize {
        folder.read_dir().unwrap().count()
    }

    #[test]
    fn what_a_killed_writer_left_is_cleared_by_the_next() {
        for create in [Pending::create, Pending::create_named] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("result");
            fs::write(&path, "old").unwrap();
            fs::write(partial_names(&path).next().unwrap(), "half").unwrap();
            let mut pending = create(path.clone()).unwrap();
            pending.file.write_all(b"new").unwrap();
            pending.commit().unwrap();
            assert_eq!(fs::read(&path).unwrap(), b"new");
            assert_eq!(count(folder.path()), 1);
        }
    }

    #[test]
    fn living_writers_of_one_file_leave_each_other_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("result");
        let [mut first, mut second, dropped] = [(); 3].map(|()| Pending::create_named(path.clone()).unwrap());
        first.file.write_all(b"first").unwrap();
        second.file.write_all(b"second").unwrap();
        remove_abandoned(&path);
        assert_eq!(count(folder.path()), 3);
        drop(dropped);
        first.commit().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"first");
        second.commit().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"second");
        assert_eq!(count(folder.path()), 1);
    }
}
