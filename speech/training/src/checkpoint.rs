//! Checkpoints, so that a run that was stopped goes on to the same bytes as an unbroken one.
//!
//! A checkpoint holds a digest of everything that training depends on: the features themselves, the words,
//! the speakers, the options, the starting model and the program's version. One that does not match is ignored.

use crate::data::Data;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::state::{Local, Shared};
use rayon::prelude::*;
use senone_model::Envelope;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_128;

/// A round of this much [work](crate::schedule::Round::work) takes far longer than saving does.
pub(crate) const WORTH_SAVING: u64 = 4_000_000;

const ENVELOPE: Envelope = Envelope { magic: *b"\x89SENCKP\n", version: 3 };
const LOCK: &str = "senone.lock";
const SAVED: &str = "senone.checkpoint";
/// Written and then renamed. Under the lock one name will do, so a killed run leaves no litter of unique ones.
const PARTIAL: &str = "senone.checkpoint.partial";

pub(crate) struct Checkpoints<'a> {
    job: &'a Job<'a>,
    /// Held by the first process, which alone touches the folder.
    lock: Option<(PathBuf, File)>,
    digest: u128,
}

fn digest(data: &Data<'_>, start: &Shared) -> u128 {
    let of_features =
        |index| data.features.statics(index).map_or(0, |rows| xxh3_128(bytemuck::cast_slice(rows.as_slice())));
    let features: Vec<_> = (0..data.transcripts.len()).into_par_iter().map(of_features).collect();
    let utterances: Vec<_> =
        data.corpus.utterances.iter().map(|utterance| (&utterance.id, utterance.speaker)).collect();
    let input = (features, utterances, &data.transcripts, &data.given_alignments, data.is_adapting);
    let own = xxh3_128(&ENVELOPE.seal(&(env!("CARGO_PKG_VERSION"), data.options, start, input)));
    xxh3_128(&ENVELOPE.seal(&data.job.cluster.share(own)))
}

impl<'a> Checkpoints<'a> {
    /// Takes the folder for this run.
    pub fn open(job: &'a Job<'a>) -> Result<Self> {
        let Some(folder) = job.checkpoint_folder.as_ref().filter(|_| job.cluster.rank() == 0) else {
            return Ok(Self { job, lock: None, digest: 0 });
        };
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
        let file = File::options().append(true).create(true).open(folder.join(LOCK)).map_err(Error::io(folder))?;
        // Some cluster file systems have no locks. The digest and the checksum still keep a wrong checkpoint from being used.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::input(
                folder,
                "another run is training this model; wait for it, or choose another name",
            ));
        }
        Ok(Self { job, lock: Some((folder.clone(), file)), digest: 0 })
    }

    /// The state of an earlier run of the same job, which also began with `start`.
    pub fn resume(&mut self, data: &Data<'_>, start: &Shared) -> Option<(Shared, Local)> {
        self.job.checkpoint_folder.as_ref()?;
        self.digest = digest(data, start);
        let own = self.lock.as_ref().and_then(|(folder, _)| fs::read(folder.join(SAVED)).ok()).unwrap_or_default();
        let bytes = self.job.cluster.share(own).swap_remove(0);
        let (digest, shared, mut locals) = ENVELOPE.open::<(u128, Shared, Vec<Local>)>(&bytes).ok()?;
        (digest == self.digest).then(|| (shared, locals.swap_remove(self.job.cluster.rank())))
    }

    /// Removes the checkpoint, and the folder if nothing else is in it.
    pub fn discard(&self) {
        if let Some((folder, _)) = &self.lock {
            remove_own_files(folder);
        }
    }

    pub fn save(&self, shared: &Shared, local: &Local) -> Result<()> {
        if self.job.checkpoint_folder.is_none() {
            return Ok(());
        }
        let locals = self.job.cluster.share(local.clone());
        let Some((folder, _)) = &self.lock else { return Ok(()) };
        let written = fs::write(folder.join(PARTIAL), ENVELOPE.seal(&(self.digest, shared, locals)));
        written.and_then(|()| fs::rename(folder.join(PARTIAL), folder.join(SAVED))).map_err(|error| {
            let _ = fs::remove_file(folder.join(PARTIAL));
            Error::input(
                folder,
                format!("cannot save a checkpoint ({error}); make room, and the same command will resume"),
            )
        })
    }
}

impl Drop for Checkpoints<'_> {
    /// A run that saved nothing leaves nothing.
    fn drop(&mut self) {
        if let Some((folder, _)) = self.lock.as_ref().filter(|(folder, _)| !folder.join(SAVED).exists()) {
            remove_own_files(folder);
        }
    }
}

/// What cannot be removed does no harm, and a folder with anything else in it stays.
fn remove_own_files(folder: &Path) {
    for name in [SAVED, PARTIAL, LOCK] {
        let _ = fs::remove_file(folder.join(name));
    }
    let _ = fs::remove_dir(folder);
}

/// Removes the checkpoint of a run whose model has been stored. Nothing else in its folder is touched.
pub fn remove_checkpoint(job: &Job<'_>) {
    // Taking the lock again makes sure that the folder has not become another run's.
    if let Ok(checkpoints) = Checkpoints::open(job) {
        checkpoints.discard();
    }
}
