//! ELAN's annotation files (`.eaf`).
//!
//! A [`Document`] keeps the text that it was read from. Tiers are added to that, so that all else stays as it is: the
//! hierarchy of tiers, their types, vocabularies and linked files.

mod parse;
mod write;

use crate::textgrid::{Interval, TextGrid, TierKind};
pub use write::Link;

/// An annotation file.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    source: String,
    tiers: Vec<Tier>,
    media: Vec<Media>,
    /// The highest number in the id of an annotation or a time slot.
    last_id: u64,
}

/// One row of annotations.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tier {
    /// Unique in its document.
    pub name: String,
    /// The tier that it depends on, if any.
    pub parent: Option<String>,
    /// In the file's order, and in seconds. Those without times of their own share their parent's equally.
    pub annotations: Vec<Interval>,
}

/// A linked recording.
#[derive(Clone, Debug, PartialEq)]
struct Media {
    url: String,
    /// The time in the recording at which the annotations' clock starts, in seconds.
    origin: f64,
}

/// The name of the file at `url`, without its extension, which converting the file changes.
fn stem(url: &str) -> &str {
    let name = url.rsplit(['/', '\\']).next().unwrap_or(url);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

impl Document {
    /// From top to bottom.
    pub fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    /// When the annotations' clock starts in the recording of this file name: the linked one that is so named, or else
    /// the first.
    fn origin(&self, recording: &str) -> f64 {
        let exact = self.media.iter().find(|media| media.url.rsplit('/').next() == Some(recording));
        let converted = self.media.iter().find(|media| stem(&media.url) == stem(recording));
        exact.or(converted).or(self.media.first()).map_or(0.0, |media| media.origin)
    }

    /// Its tiers, on the clock of the recording that has this file name. Their gaps are not filled.
    pub fn to_textgrid(&self, recording: &str) -> TextGrid {
        let origin = self.origin(recording);
        let annotations = self.tiers.iter().flat_map(|tier| &tier.annotations);
        let end = origin + annotations.map(|annotation| annotation.end).fold(0.0, f64::max);
        let convert = |tier: &Tier| {
            let shift =
                |it: &Interval| Interval { start: origin + it.start, end: origin + it.end, text: it.text.clone() };
            let mut intervals: Vec<_> = tier.annotations.iter().map(shift).collect();
            intervals.sort_by(|a, b| a.start.total_cmp(&b.start));
            crate::textgrid::Tier { name: tier.name.clone(), kind: TierKind::Intervals, start: 0.0, end, intervals }
        };
        TextGrid { start: 0.0, end, tiers: self.tiers.iter().map(convert).collect() }
    }
}
