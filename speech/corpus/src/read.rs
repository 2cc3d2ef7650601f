//! Telling which kind of corpus a path holds.

use crate::builder::Builder;
use crate::{Corpus, Error, ReadOptions, Result, data_dir, folder};
use io_formats::data_dir::DataDir;
use std::path::Path;

impl Corpus {
    /// Reads a folder of audio files with transcripts beside them or in manifests, a Kaldi data directory, one manifest, or one
    /// audio file.
    pub fn read(path: &Path, options: &ReadOptions) -> Result<Self> {
        let is_folder = path.metadata().map_err(Error::io(path))?.is_dir();
        let is_manifest = !is_folder && folder::may_be_manifest(path);
        if (is_folder || is_manifest) && (options.text.is_some() || options.transcript.is_some()) {
            let what = if is_folder { "a folder" } else { "not audio" };
            return Err(Error::input(path, format!("is {what}, but a transcript that is given is for one audio file")));
        }
        let mut builder = Builder::default();
        builder.corpus.path = path.into();
        builder.corpus.channel = options.channel;
        if DataDir::exists(path) {
            data_dir::read(path, options, &mut builder)?;
        } else if is_folder {
            folder::read_folder(path, options, &mut builder)?;
        } else if is_manifest {
            folder::read_manifest(path, options, &mut builder)?;
        } else {
            folder::read_audio(path, options, &mut builder)?;
        }
        let corpus = builder.finish();
        if corpus.utterances.is_empty() && corpus.skipped.is_empty() {
            let expected = "audio files with a transcript beside each or a manifest, or with a Kaldi wav.scp";
            return Err(Error::input(path, format!("holds no speech; a corpus is a folder of {expected}")));
        }
        Ok(corpus)
    }
}
