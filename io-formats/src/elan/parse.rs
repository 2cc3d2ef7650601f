//! Reading the XML, and finding the time of every annotation.

use super::{Document, Media, Tier};
use crate::error::{ensure, excerpt};
use crate::textgrid::Interval;
use crate::{Error, ErrorKind, Result, text};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use std::collections::HashMap;
use std::ops::Range;

pub(super) const ROOT: &str = "ANNOTATION_DOCUMENT";
/// Interlinear text, with words, morphemes and their glosses, has tiers about five deep.
const DEEPEST_TIER: usize = 64;

/// What gives an annotation its times.
enum Anchor {
    Slots([String; 2]),
    /// Another annotation.
    Parent(String),
}

struct Annotation {
    id: String,
    tier: usize,
    anchor: Anchor,
    text: String,
    /// Where it is in the file, in bytes.
    offset: usize,
}

#[derive(Default)]
struct Parser {
    tiers: Vec<Tier>,
    media: Vec<Media>,
    last_id: u64,
    /// In seconds.
    slots: HashMap<String, Option<f64>>,
    annotations: Vec<Annotation>,
    is_in_value: bool,
}

fn malformed(error: impl std::fmt::Display) -> Error {
    Error::malformed(format!("its XML is damaged ({error}); save it again from ELAN"))
}

pub(super) fn attribute(element: &BytesStart<'_>, name: &str) -> Result<Option<String>> {
    let Some(found) = element.try_get_attribute(name).map_err(malformed)? else { return Ok(None) };
    Ok(Some(found.normalized_value(XmlVersion::Explicit1_0).map_err(malformed)?.into_owned()))
}

fn required(element: &BytesStart<'_>, name: &str) -> Result<String> {
    attribute(element, name)?.ok_or_else(|| malformed(format!("a {} has no {name}", element.name().0)))
}

fn seconds(element: &BytesStart<'_>, name: &str) -> Result<Option<f64>> {
    attribute(element, name)?.map(|value| Ok(text::decimal(&value, "a time in milliseconds")? / 1e3)).transpose()
}

impl Parser {
    fn id(&mut self, element: &BytesStart<'_>, name: &str) -> Result<String> {
        let id = required(element, name)?;
        let number = id.trim_start_matches(char::is_alphabetic).parse::<u32>().unwrap_or(0);
        self.last_id = self.last_id.max(number.into());
        Ok(id)
    }

    fn open(&mut self, element: &BytesStart<'_>, offset: usize) -> Result<()> {
        let anchor = match element.name().0 {
            "ALIGNABLE_ANNOTATION" => {
                Anchor::Slots([required(element, "TIME_SLOT_REF1")?, required(element, "TIME_SLOT_REF2")?])
            }
            "REF_ANNOTATION" => Anchor::Parent(required(element, "ANNOTATION_REF")?),
            _ => return self.open_other(element),
        };
        let id = self.id(element, "ANNOTATION_ID")?;
        let tier = self.tiers.len().checked_sub(1).ok_or_else(|| malformed("an annotation is in no tier"))?;
        self.annotations.push(Annotation { id, tier, anchor, text: String::new(), offset });
        Ok(())
    }

    fn open_other(&mut self, element: &BytesStart<'_>) -> Result<()> {
        match element.name().0 {
            "MEDIA_DESCRIPTOR" => {
                let url = attribute(element, "MEDIA_URL")?.unwrap_or_default();
                self.media.push(Media { url, origin: seconds(element, "TIME_ORIGIN")?.unwrap_or(0.0) });
            }
            "TIME_SLOT" => {
                let id = self.id(element, "TIME_SLOT_ID")?;
                self.slots.insert(id, seconds(element, "TIME_VALUE")?);
            }
            "TIER" => {
                let parent = attribute(element, "PARENT_REF")?;
                self.tiers.push(Tier { name: required(element, "TIER_ID")?, parent, ..Tier::default() });
            }
            _ => {}
        }
        Ok(())
    }

    fn add_text(&mut self, text: &str) {
        if let Some(annotation) = self.annotations.last_mut().filter(|_| self.is_in_value) {
            annotation.text += text;
        }
    }

    fn read(&mut self, reader: &mut Reader<&[u8]>) -> Result<()> {
        let mut has_begun = false;
        loop {
            let offset = reader.buffer_position() as usize;
            match reader.read_event().map_err(malformed)? {
                Event::Start(element) => {
                    ensure!(has_begun || element.name().0 == ROOT, "this is XML, but not an annotation file of ELAN's");
                    has_begun = true;
                    self.is_in_value = element.name().0 == "ANNOTATION_VALUE";
                    self.open(&element, offset)?;
                }
                Event::Empty(element) => self.open(&element, offset)?,
                Event::End(element) if element.name().0 == ROOT => return Ok(()),
                Event::End(_) => self.is_in_value = false,
                Event::Text(text) => self.add_text(&text.xml10_content()),
                Event::CData(text) => self.add_text(&text.xml10_content()),
                Event::GeneralRef(name) => {
                    self.add_text(&quick_xml::escape::unescape(&format!("&{};", &*name)).map_err(malformed)?);
                }
                Event::Eof => {
                    ensure!(has_begun, "this is not an annotation file of ELAN's");
                    return Err(Error::new(ErrorKind::Truncated, "the file is cut off; save or copy it again"));
                }
                _ => {}
            }
        }
    }

    /// A slot may have no time where it divides an annotation. Such slots are spaced equally between those that have.
    fn interpolate_slots(&mut self) {
        let mut waiting = Vec::new();
        let mut known = None;
        for annotation in &self.annotations {
            let Anchor::Slots([first, last]) = &annotation.anchor else { continue };
            let time = |slot: &String| self.slots.get(slot).copied().flatten();
            if let Some(start) = time(first) {
                known = Some(start);
                waiting.clear();
            }
            match (known, time(last)) {
                (Some(start), Some(end)) => {
                    let step = (end - start) / (waiting.len() + 1) as f64;
                    for (slot, count) in waiting.drain(..).zip(1..) {
                        self.slots.insert(String::clone(slot), Some(start + step * f64::from(count)));
                    }
                }
                _ if self.slots.contains_key(last) => waiting.push(last),
                _ => {}
            }
        }
    }

    /// The times of each annotation that has any, by its id.
    fn times(&self) -> HashMap<&str, Range<f64>> {
        let mut times = HashMap::new();
        let are_siblings = |a: &Annotation, b: &Annotation| match (&a.anchor, &b.anchor) {
            (Anchor::Parent(first), Anchor::Parent(second)) => a.tier == b.tier && first == second,
            _ => false,
        };
        let mut waiting: Vec<_> = self.annotations.chunk_by(are_siblings).collect();
        // A tier may come before its parent.
        for _ in 0..DEEPEST_TIER {
            waiting.retain(|siblings| {
                let whole = match &siblings[0].anchor {
                    Anchor::Parent(parent) => times.get(parent.as_str()).cloned(),
                    Anchor::Slots(slots) => {
                        let [start, end] = slots.each_ref().map(|slot| self.slots.get(slot).copied().flatten());
                        start.zip(end).map(|(start, end)| start..end)
                    }
                };
                let Some(Range { start, end }) = whole else { return true };
                let edge = |at: usize| start + (end - start) * at as f64 / siblings.len() as f64;
                for (at, sibling) in siblings.iter().enumerate() {
                    times.insert(sibling.id.as_str(), edge(at)..edge(at + 1));
                }
                false
            });
        }
        times
    }
}

impl Document {
    /// Parses the text of a file. An annotation with text whose time cannot be found is an error.
    pub fn parse(source: &str) -> Result<Self> {
        let line_at = |offset: usize| {
            let boundary = (0..=offset).rfind(|&at| source.is_char_boundary(at));
            text::line_at(source, boundary.unwrap_or(0))
        };
        let mut parser = Parser::default();
        let mut reader = Reader::from_str(source);
        parser.read(&mut reader).map_err(|error| error.at_line(line_at(reader.buffer_position() as usize)))?;
        parser.interpolate_slots();
        let mut tiers = std::mem::take(&mut parser.tiers);
        let times = parser.times();
        for Annotation { id, tier, text, offset, .. } in &parser.annotations {
            if let Some(&Range { start, end }) = times.get(id.as_str()) {
                tiers[*tier].annotations.push(Interval { start, end, text: text.clone() });
            } else if !text.trim().is_empty() {
                let message = format!("the annotation {} has no time; give it one in ELAN", excerpt(text));
                return Err(Error::malformed(message).at_line(line_at(*offset)));
            }
        }
        Ok(Self { source: source.into(), tiers, media: parser.media, last_id: parser.last_id })
    }
}
