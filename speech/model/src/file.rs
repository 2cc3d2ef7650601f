//! The model file: 8 bytes of magic, the format version, a CRC-32 of the rest, and the parts in postcard.
//!
//! Postcard does not describe its own layout. Any change to a type inside [`Parts`] is a new format
//! version, and needs a migration from each earlier one.

use crate::{Error, Model, Parts, Result};
use io_formats::Input;
use serde::{Serialize, de::DeserializeOwned};
use std::io::Read;
use std::path::Path;

/// The framing of one kind of file.
pub struct Envelope {
    /// Its first bytes.
    pub magic: [u8; 8],
    /// The format version that is written and read.
    pub version: u32,
}

impl Envelope {
    const HEADER: usize = 16;

    /// The content of a file that holds `value`.
    pub fn seal(&self, value: &impl Serialize) -> Vec<u8> {
        let header = [&self.magic[..], &self.version.to_le_bytes(), &[0; 4]].concat();
        let mut bytes = postcard::to_extend(value, header).expect("models are plain data");
        let checksum = crc32fast::hash(&bytes[Self::HEADER..]);
        bytes[12..Self::HEADER].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }

    /// The value in a file, or what is wrong with the file.
    pub fn open<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, String> {
        let (header, body) = bytes
            .split_at_checked(Self::HEADER)
            .filter(|_| bytes.starts_with(&self.magic))
            .ok_or("it is not a Senone model")?;
        let number = |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| header[at + byte]));
        if number(8) != self.version {
            return Err(format!(
                "it has format version {}, and this Senone reads {}; upgrade Senone",
                number(8),
                self.version
            ));
        }
        if number(12) != crc32fast::hash(body) {
            return Err(format!(
                "its {} bytes fail their checksum, so it is cut off or damaged; copy it again",
                bytes.len()
            ));
        }
        let mut reader = postcard::Deserializer::from_bytes(body);
        T::deserialize(&mut reader).map_err(|_| {
            let left = reader.finalize().map_or(0, <[u8]>::len);
            format!("it holds an invalid value before byte {}", bytes.len() - left)
        })
    }
}

const MODEL: Envelope = Envelope { magic: *b"\x89SENONE\n", version: Model::FORMAT_VERSION };

impl Model {
    /// The version of the files that this release writes.
    pub const FORMAT_VERSION: u32 = 1;

    /// Whether `path` is a file that starts as a model file does.
    pub fn is_file(path: &Path) -> bool {
        let mut magic = [0; 8];
        path.is_file()
            && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && magic == MODEL.magic
    }

    /// The content of the model's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        MODEL.seal(&**self)
    }

    /// Reads the content of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::new(MODEL.open::<Parts>(bytes).map_err(Error::Unusable)?)
    }

    /// Writes the file under a temporary name, and then renames it.
    pub fn save(&self, path: &Path) -> Result<()> {
        Ok(io_formats::write_atomic(path, |out| out.write_all(&self.to_bytes()))?)
    }

    /// Reads a model file.
    pub fn load(path: &Path) -> Result<Self> {
        Self::from_bytes(&Input::from(path).read()?).map_err(|error| Error::input(path, error.to_string()))
    }
}
