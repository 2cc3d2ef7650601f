//! What a model knows before it has heard anything: phones, the shapes of their HMMs, and words.

use crate::{Error, Result};
use primitives::PhoneId;
use speech_graph::{Lexicon, Pauses, PhoneSet, Topology, Units};
use std::path::Path;
use tree_tying::Root;

/// The starting point of training.
#[derive(Clone, Debug)]
pub struct Language {
    /// The phones.
    pub phones: PhoneSet,
    /// Their HMMs.
    pub topology: Topology,
    /// The words.
    pub lexicon: Lexicon,
}

impl Language {
    fn standard(phones: PhoneSet, lexicon: Lexicon) -> Self {
        Self { topology: Topology::standard(&phones), phones, lexicon }
    }

    /// From a lexicon file in Kaldi's, CMUdict's or MFA's form.
    pub fn read(path: &Path) -> Result<Self> {
        let entries = io_formats::lexicon::read(path)?;
        let in_file = |error: speech_graph::Error| Error::input(path, error.to_string());
        let phones =
            PhoneSet::for_bases(entries.iter().flat_map(|entry| &entry.phones).map(String::as_str)).map_err(in_file)?;
        let (lexicon, _) = Lexicon::from_entries(&entries, &phones, Pauses::default()).map_err(in_file)?;
        Ok(Self::standard(phones, lexicon))
    }

    /// From the transcripts alone.
    pub fn from_units<'a>(transcripts: impl IntoIterator<Item = &'a str>, units: Units) -> Result<Self> {
        let (phones, lexicon) = Lexicon::from_units(transcripts, units)?;
        Ok(Self::standard(phones, lexicon))
    }
}

/// A root for each family of phones with one HMM. Silences are not split: they have no context to speak of.
pub fn tree_roots(phones: &PhoneSet, topology: &Topology) -> Vec<Root> {
    let shape = |phone: &PhoneId| topology.hmm_of_phone()[phone.index() - 1];
    let mut roots = Vec::new();
    for mut family in phones.by_family() {
        family.sort_by_key(shape);
        for alike in family.chunk_by(|a, b| shape(a) == shape(b)) {
            let split = !phones.is_silence(alike[0]);
            roots.push(Root { split, ..Root::new(alike.to_vec(), topology.pdf_classes(alike[0])) });
        }
    }
    roots
}
