//! Telling which kind of corpus a path holds.

use crate::builder::Builder;
use crate::{Corpus, Error, ReadOptions, Result, data_dir, folder};
use io_formats::data_dir::DataDir;
use std::path::Path;

impl Corpus {
    /// Reads a folder of audio files with transcripts beside them, a Kaldi data directory, or one audio file.
    pub fn read(path: &Path, options: &ReadOptions) -> Result<Self> {
        let is_folder = path.metadata().map_err(Error::io(path))?.is_dir();
        if is_folder && options.text.is_some() {
            return Err(Error::input(path, "is a folder, but a transcript given as text is for one audio file"));
        }
        let mut builder = Builder::default();
        builder.corpus.path = path.into();
        builder.corpus.channel = options.channel;
        if DataDir::exists(path) {
            data_dir::read(path, options, &mut builder)?;
        } else if is_folder {
            folder::read_folder(path, options, &mut builder)?;
        } else {
            folder::read_file(path, options, &mut builder)?;
        }
        let corpus = builder.finish();
        if corpus.utterances.is_empty() && corpus.skipped.is_empty() {
            let expected = "audio files with a .lab, .txt or .TextGrid beside each, or a Kaldi wav.scp";
            return Err(Error::input(path, format!("holds no speech; a corpus is a folder of {expected}")));
        }
        Ok(corpus)
    }
}
