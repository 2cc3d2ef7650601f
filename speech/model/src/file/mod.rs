//! The model file. `docs/model-file.md` describes the format, and how to add to it.

mod envelope;
mod options;
mod records;
mod sections;
#[cfg(test)]
mod tests;
mod version_1;
mod version_2;

pub use envelope::Envelope;

use crate::error::{Error, FileError, Result};
use crate::model::{Model, StoredGuesser};
use io_formats::Input;
use primitives::PhoneId;
use senone_text::g2p::G2p;
use std::path::Path;
use version_2::Form;
use xxhash_rust::xxh3::xxh3_64;

const ENVELOPE: Envelope = Envelope { magic: *b"\x89SENONE\n", version: Model::FORMAT_VERSION };

fn read(bytes: &[u8]) -> Result<Model, FileError> {
    let file = ENVELOPE.unframe(bytes)?;
    if file.version == 1 { version_1::read(&file) } else { version_2::read(&file) }
}

impl Model {
    /// The version of the files that this release writes. It reads every earlier one too.
    pub const FORMAT_VERSION: u32 = 2;

    /// Whether `path` is a file that starts as a model file does, plain or gzipped.
    pub fn is_file(path: &Path) -> bool {
        path.is_file() && Input::from(path).starts_with(&ENVELOPE.magic)
    }

    /// The content of the model's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        version_2::write(self, Form::Exact).to_bytes(&ENVELOPE)
    }

    /// The content of a smaller file, in which means and variances are rounded to eight bits.
    pub fn to_compact_bytes(&self) -> Vec<u8> {
        version_2::write(self, Form::Compact).to_bytes(&ENVELOPE)
    }

    /// The same model, whose file will hold what has been `learnt` from its lexicon about guessing pronunciations.
    pub fn with_guesser(mut self, learnt: &G2p) -> Self {
        let content = envelope::encode(&records::PackedGuesser::new(&learnt.to_tables()));
        self.guesser = Some(StoredGuesser::Packed(content.into()));
        self
    }

    /// That, if its file held it, and it is sound.
    pub fn guesser(&self) -> Option<G2p> {
        let tables = match self.guesser.as_ref()? {
            StoredGuesser::Packed(content) => envelope::decode::<records::PackedGuesser<'_>>(content).ok()?.build()?,
            StoredGuesser::Deflated(content) => {
                envelope::decode::<records::Deflated<'_>>(content).ok()?.build::<records::Guesser>().ok()?.build()?
            }
        };
        let phones = self.transition_model.phones();
        let fits = tables.graphones.iter().flat_map(|(_, own, _)| own).all(|&phone| phones.contains(PhoneId(phone)));
        G2p::from_tables(tables).filter(|_| fits)
    }

    /// Reads the content of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        read(bytes).map_err(|fault| Error::File { path: None, fault })
    }

    /// Writes the file under a temporary name, and then renames it.
    pub fn save(&self, path: &Path) -> Result<()> {
        Ok(io_formats::write_atomic(path, |out| out.write_all(&self.to_bytes()))?)
    }

    /// Reads a model file, plain or gzipped.
    pub fn load(path: &Path) -> Result<Self> {
        read(&Input::from(path).read()?).map_err(|fault| Error::File { path: Some(path.into()), fault })
    }

    /// A hash of the phones, the tree, the transitions and the scales, which is the same in every release.
    /// A saved graph knows its model by it.
    pub fn hmm_digest(&self) -> u64 {
        xxh3_64(&envelope::encode(&records::Hmms::new(self)))
    }

    /// The same of the lexicon.
    pub fn lexicon_digest(&self) -> u64 {
        xxh3_64(&envelope::encode(&records::Lexicon::new(&self.lexicon)))
    }
}
