//! The body of a model file: named, length-prefixed sections.
//!
//! Listing them touches only their headings, and a section's own checksum is verified when it is decoded. So of a
//! mapped file, only the sections that are asked for are ever read.

use super::envelope::{Envelope, Framed, decode, encode};
use crate::error::FileError;
use crate::model::OtherSection;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// A kind of section.
#[derive(Clone, Copy)]
pub(super) struct Kind {
    pub name: &'static str,
    /// Whether a release that does not know it must refuse the file, since results would be wrong without it.
    pub essential: bool,
}

impl Kind {
    pub fn missing(self) -> FileError {
        FileError::Invalid(format!("the section {:?} is missing", self.name))
    }
}

#[derive(Serialize, Deserialize)]
struct Heading<'a> {
    name: &'a str,
    essential: bool,
    /// The CRC-32 of the content.
    checksum: u32,
}

#[derive(Serialize, Deserialize)]
struct Section<'a> {
    #[serde(borrow)]
    heading: Heading<'a>,
    #[serde(borrow, with = "serde_bytes")]
    content: Cow<'a, [u8]>,
}

#[derive(Default)]
pub(super) struct Sections<'a> {
    all: Vec<Section<'a>>,
    /// The length of the file that they are from.
    file_bytes: usize,
}

impl<'a> Sections<'a> {
    /// Lists the sections of a file. Fails if an essential one is not among the `known`.
    pub fn read(file: &Framed<'a>, known: &[Kind]) -> Result<Self, FileError> {
        let sections = Self { all: decode(file.body).map_err(|_| file.damaged())?, file_bytes: file.len() };
        if sections.checksum() != file.checksum {
            return Err(file.damaged());
        }
        for Section { heading, .. } in &sections.all {
            if heading.essential && known.iter().all(|kind| kind.name != heading.name) {
                return Err(FileError::Newer(format!("a section {:?}", heading.name)));
            }
        }
        Ok(sections)
    }

    /// A copy of those that are not among the `known`.
    pub fn other_than(&self, known: &[Kind]) -> Vec<OtherSection> {
        let others = self.all.iter().filter(|section| known.iter().all(|kind| kind.name != section.heading.name));
        let copy = |Section { heading, content }: &Section<'_>| OtherSection {
            name: heading.name.into(),
            checksum: heading.checksum,
            content: content.to_vec(),
        };
        others.map(copy).collect()
    }

    /// Adds one of those.
    pub fn put_other(&mut self, OtherSection { name, checksum, content }: &'a OtherSection) {
        let heading = Heading { name, essential: false, checksum: *checksum };
        self.all.push(Section { heading, content: content.into() });
    }

    /// The CRC-32 of the headings.
    fn checksum(&self) -> u32 {
        let headings: Vec<_> = self.all.iter().map(|section| &section.heading).collect();
        crc32fast::hash(&encode(&headings))
    }

    /// The content of a section, once its checksum is verified.
    pub fn content(&self, kind: Kind) -> Result<Option<&[u8]>, FileError> {
        let Some(section) = self.all.iter().find(|section| section.heading.name == kind.name) else { return Ok(None) };
        if crc32fast::hash(&section.content) != section.heading.checksum {
            return Err(FileError::Damaged { bytes: self.file_bytes });
        }
        Ok(Some(&section.content))
    }

    pub fn optional<'s, T: Deserialize<'s>>(&'s self, kind: Kind) -> Result<Option<T>, FileError> {
        let invalid = |read| FileError::Invalid(format!("a value before byte {read} of the section {:?}", kind.name));
        self.content(kind)?.map(|content| decode(content).map_err(invalid)).transpose()
    }

    pub fn required<'s, T: Deserialize<'s>>(&'s self, kind: Kind) -> Result<T, FileError> {
        self.optional(kind)?.ok_or_else(|| kind.missing())
    }

    /// Adds a section, in place of any with its name.
    pub fn put(&mut self, kind: Kind, value: &impl Serialize) {
        self.put_content(kind, encode(value).into());
    }

    /// The same for a value that is already encoded.
    pub fn put_content(&mut self, Kind { name, essential }: Kind, content: Cow<'a, [u8]>) {
        let heading = Heading { name, essential, checksum: crc32fast::hash(&content) };
        self.all.retain(|section| section.heading.name != name);
        self.all.push(Section { heading, content });
    }

    pub fn to_bytes(&self, envelope: &Envelope) -> Vec<u8> {
        envelope.frame(&self.all, |_| self.checksum())
    }
}
