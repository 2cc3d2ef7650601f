//! What a model knows before it has heard anything: phones, the shapes of their HMMs, and words.

use crate::{Error, Result};
use io_formats::lexicon::LexiconFile;
use speech_graph::{Lexicon, Pauses, PhoneSet, Topology, Units};
use std::path::Path;

/// The starting point of training.
#[derive(Clone, Debug)]
pub struct Language {
    /// The phones.
    pub phones: PhoneSet,
    /// Their HMMs.
    pub topology: Topology,
    /// The words.
    pub lexicon: Lexicon,
    /// What reading left out, a sentence each.
    pub notes: Vec<String>,
}

impl Language {
    fn standard(phones: PhoneSet, lexicon: Lexicon) -> Self {
        Self { topology: Topology::standard(&phones), phones, lexicon, notes: Vec::new() }
    }

    /// From a lexicon file in Kaldi's, CMUdict's or MFA's form.
    pub fn read(path: &Path) -> Result<Self> {
        let LexiconFile { entries, undecodable, .. } = io_formats::lexicon::read(path)?;
        let in_file = |error: speech_graph::Error| Error::input(path, error.to_string());
        let phones =
            PhoneSet::for_bases(entries.iter().flat_map(|entry| &entry.phones).map(String::as_str)).map_err(in_file)?;
        let (lexicon, _) = Lexicon::from_entries(&entries, &phones, Pauses::default()).map_err(in_file)?;
        let notes = undecodable.iter().map(|lost| lost.note(path.display())).collect();
        Ok(Self { notes, ..Self::standard(phones, lexicon) })
    }

    /// From the transcripts alone.
    pub fn from_units<'a>(transcripts: impl IntoIterator<Item = &'a str>, units: Units) -> Result<Self> {
        let (phones, lexicon) = Lexicon::from_units(transcripts, units)?;
        Ok(Self::standard(phones, lexicon))
    }
}
