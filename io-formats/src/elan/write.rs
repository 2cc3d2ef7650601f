//! Adding tiers to a document.

use super::parse::{ROOT, attribute};
use super::{Document, Media};
use crate::textgrid::{Interval, Tier};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use std::collections::HashSet;
use std::fmt::Write;

/// The schema requires a date. It is a fixed one, so that the same result has the same bytes.
const BLANK: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="" DATE="1970-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
    <HEADER MEDIA_FILE="" TIME_UNITS="milliseconds">
        <PROPERTY NAME="lastUsedAnnotationId">0</PROPERTY>
    </HEADER>
    <TIME_ORDER>
    </TIME_ORDER>
</ANNOTATION_DOCUMENT>
"#;
/// The linguistic type of the tiers that are added.
const TYPE: &str = "senone-alignment";
/// Labels too short for a millisecond each push the next by at most this many. Then they share an annotation.
const MOST_PUSHED: i64 = 10;

/// How a document finds its recording.
#[derive(Clone, Debug, Default)]
pub struct Link {
    /// The recording's absolute path, with `/` between folders. Empty if it is not a file.
    pub absolute: String,
    /// Its path from the document's folder.
    pub relative: String,
}

impl Link {
    fn file_name(&self) -> &str {
        self.absolute.rsplit('/').next().unwrap_or_default()
    }

    /// ELAN does not percent-encode its addresses.
    fn descriptor(&self, origin: f64) -> String {
        let extension = self.absolute.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        let mime_type = match extension.as_str() {
            "wav" => "audio/x-wav",
            "mp4" | "m4v" => "video/mp4",
            "mov" => "video/quicktime",
            "mkv" | "webm" => "video/*",
            _ => "audio/*",
        };
        let absolute = escape(self.absolute.trim_start_matches('/'));
        let here = if self.relative.starts_with("../") { "" } else { "./" };
        let relative = escape(&self.relative);
        let origin = if origin == 0.0 { String::new() } else { format!(r#" TIME_ORIGIN="{}""#, milliseconds(origin)) };
        format!(
            r#"<MEDIA_DESCRIPTOR MEDIA_URL="file:///{absolute}" MIME_TYPE="{mime_type}" RELATIVE_MEDIA_URL="{here}{relative}"{origin}/>"#
        )
    }
}

/// What XML cannot hold in any way becomes a space.
fn escape(text: &str) -> String {
    let is_forbidden = |letter| matches!(letter, '\0'..='\u{8}' | '\u{b}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}');
    quick_xml::escape::escape(text.replace(is_forbidden, " ")).into_owned()
}

fn milliseconds(seconds: f64) -> i64 {
    (seconds * 1e3).round() as i64
}

struct Annotation {
    start: i64,
    end: i64,
    text: String,
}

/// The labels of a tier, on a clock of whole milliseconds that starts at `origin`.
fn annotations(tier: &Tier, origin: f64) -> Vec<Annotation> {
    let mut all = Vec::<Annotation>::new();
    for Interval { start, end, text } in tier.intervals.iter().filter(|interval| !interval.text.is_empty()) {
        let wanted = milliseconds(start - origin).max(0);
        let start = all.last().map_or(wanted, |last| last.end.max(wanted));
        let end = milliseconds(end - origin);
        match all.last_mut() {
            Some(last) if end <= start && start - wanted >= MOST_PUSHED => last.text.extend([" ", text]),
            _ => all.push(Annotation { start, end: end.max(start + 1), text: text.clone() }),
        }
    }
    all
}

/// The XML of the tiers that are added.
#[derive(Default)]
struct Additions {
    slots: String,
    tiers: String,
    last_id: u64,
}

impl Additions {
    fn add(&mut self, name: &str, annotations: &[Annotation]) {
        let _ = writeln!(self.tiers, r#"    <TIER LINGUISTIC_TYPE_REF="{TYPE}" TIER_ID="{}">"#, escape(name));
        for Annotation { start, end, text } in annotations {
            let [first, last] = [start, end].map(|time| {
                self.last_id += 1;
                let _ = write!(
                    self.slots,
                    "    <TIME_SLOT TIME_SLOT_ID=\"ts{}\" TIME_VALUE=\"{time}\"/>\n    ",
                    self.last_id
                );
                self.last_id
            });
            let text = escape(text);
            let _ = writeln!(
                self.tiers,
                r#"        <ANNOTATION>
            <ALIGNABLE_ANNOTATION ANNOTATION_ID="a{first}" TIME_SLOT_REF1="ts{first}" TIME_SLOT_REF2="ts{last}">
                <ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>
            </ALIGNABLE_ANNOTATION>
        </ANNOTATION>"#
            );
        }
        self.tiers += "    </TIER>\n";
    }
}

fn has(element: &BytesStart<'_>, name: &str, test: impl Fn(&str) -> bool) -> bool {
    attribute(element, name).is_ok_and(|value| value.is_some_and(|value| test(&value)))
}

impl Default for Document {
    /// One without tiers or recordings.
    fn default() -> Self {
        Self { source: BLANK.into(), tiers: Vec::new(), media: Vec::new(), last_id: 0 }
    }
}

impl Document {
    fn additions(&self, tiers: &[Tier], origin: f64) -> Additions {
        let mut additions = Additions { last_id: self.last_id, ..Additions::default() };
        let mut names: HashSet<_> = self.tiers.iter().map(|tier| tier.name.clone()).collect();
        for tier in tiers {
            let numbered = (2..).map(|number| format!("{} ({number})", tier.name));
            let name = std::iter::once(tier.name.clone()).chain(numbered).find(|name| names.insert(name.clone()));
            additions.add(&name.expect("the numbers are endless"), &annotations(tier, origin));
        }
        additions
    }

    /// The text of the document with more `tiers`, which are on the clock of the recording at `link`. One whose name is
    /// taken gets a number after it.
    pub fn with_tiers(&self, tiers: &[Tier], link: &Link) -> String {
        let origin = self.origin(link.file_name());
        let additions = self.additions(tiers, origin);
        let is_recording = |url: &str| !link.absolute.is_empty() && url.rsplit('/').next() == Some(link.file_name());
        let needs_link = !link.absolute.is_empty() && !self.media.iter().any(|Media { url, .. }| is_recording(url));
        let mut has_type = false;

        let mut out = String::with_capacity(self.source.len() + additions.slots.len() + additions.tiers.len());
        let mut reader = Reader::from_str(&self.source);
        // The schema wants the tiers together, and their types after them.
        let mut tiers_end = 0;
        loop {
            let start = reader.buffer_position() as usize;
            let event = reader.read_event().unwrap_or(Event::Eof);
            let own = &self.source[start..reader.buffer_position() as usize];
            match event {
                Event::Decl(_) => out += BLANK.lines().next().unwrap_or_default(),
                Event::Start(it) if it.name().0 == "HEADER" && needs_link => {
                    let _ = write!(out, "{own}\n        {}", link.descriptor(origin));
                }
                Event::Empty(it) if it.name().0 == "MEDIA_DESCRIPTOR" && has(&it, "MEDIA_URL", is_recording) => {
                    out += &link.descriptor(origin);
                }
                Event::Start(it)
                    if it.name().0 == "PROPERTY" && has(&it, "NAME", |it| it == "lastUsedAnnotationId") =>
                {
                    let _ = reader.read_to_end(it.name());
                    let _ = write!(out, "{own}{}</PROPERTY>", additions.last_id);
                }
                Event::End(it) if it.name().0 == "TIME_ORDER" => {
                    out.extend([&additions.slots, own]);
                    tiers_end = out.len();
                }
                Event::End(it) if it.name().0 == ROOT => break,
                Event::Eof => break,
                other => {
                    out += own;
                    match other {
                        Event::End(it) if it.name().0 == "TIER" => tiers_end = out.len(),
                        Event::Empty(it) if it.name().0 == "TIER" => tiers_end = out.len(),
                        Event::Start(it) | Event::Empty(it) => {
                            has_type |= has(&it, "LINGUISTIC_TYPE_ID", |id| id == TYPE)
                        }
                        _ => {}
                    }
                }
            }
        }
        let mut added = format!("\n{}", additions.tiers);
        if !has_type {
            let _ = write!(
                added,
                r#"    <LINGUISTIC_TYPE GRAPHIC_REFERENCES="false" LINGUISTIC_TYPE_ID="{TYPE}" TIME_ALIGNABLE="true"/>"#
            );
        }
        out.insert_str(tiers_end, added.trim_end());
        out + "</" + ROOT + ">\n"
    }
}
