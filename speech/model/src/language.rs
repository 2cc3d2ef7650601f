//! What a model knows before it has heard anything: phones, the shapes of their HMMs, and words.

use crate::error::{Error, Result};
use speech_graph::{AsEntry, Lexicon, Pauses, PhoneSet, Topology, Units};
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
        io_formats::lexicon::read_with(path, |file| {
            let language = Self::from_entries(&file.entries).map_err(|error| Error::input(path, error.to_string()))?;
            Ok(Self { notes: file.notes(path.display()), ..language })
        })?
    }

    /// From the entries of a lexicon, with all the phones that they use.
    pub fn from_entries(entries: &[impl AsEntry]) -> Result<Self> {
        let phones = PhoneSet::for_bases(entries.iter().flat_map(AsEntry::phones))?;
        let (lexicon, _) = Lexicon::from_entries(entries, &phones, Pauses::default())?;
        Ok(Self::standard(phones, lexicon))
    }

    /// From pairs of a spelling and its phones, with spaces between those. A word may come more than once.
    pub fn from_pronunciations<'a>(pronunciations: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        let pronunciations: Vec<_> = pronunciations.into_iter().collect();
        let phones = PhoneSet::for_bases(pronunciations.iter().flat_map(|(_, bases)| bases.split_whitespace()))?;
        let lexicon = Lexicon::from_pronunciations(pronunciations, &phones)?;
        Ok(Self::standard(phones, lexicon))
    }

    /// From the transcripts alone.
    pub fn from_units<'a>(transcripts: impl IntoIterator<Item = &'a str>, units: Units) -> Result<Self> {
        let (phones, lexicon) = Lexicon::from_units(transcripts, units)?;
        Ok(Self::standard(phones, lexicon))
    }
}
