//! What was taken for transcripts, speakers and channels, where a corpus left a choice.

use crate::options::Channel;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// What was taken where a corpus left a choice. `Display` says it in a line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Choices {
    /// By extension, how many transcripts were preferred to another one of the same recording.
    pub transcripts: BTreeMap<String, usize>,
    /// The tiers that were read as speakers, of TextGrids with text in several.
    pub speaker_tiers: BTreeSet<String>,
    /// The other tiers with text of those TextGrids.
    pub other_tiers: BTreeSet<String>,
    /// Who was given which channel, in recordings that have several. A speaker without a name is an empty string.
    pub channels: BTreeMap<Channel, BTreeSet<String>>,
}

impl Choices {
    /// Whether there was a choice of transcripts or of tiers.
    pub fn concerns_transcripts(&self) -> bool {
        !(self.transcripts.is_empty() && self.speaker_tiers.is_empty())
    }
}

/// The first few of `names`, in quotes.
pub(crate) fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    const SHOWN: usize = 6;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(SHOWN).map(|name| format!("{name:?}")).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

impl fmt::Display for Choices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        for (extension, &count) in &self.transcripts {
            let recordings = if count == 1 { "recording that has" } else { "recordings that have" };
            parts.push(format!("the .{extension} as the transcript of {count} {recordings} several"));
        }
        if !self.speaker_tiers.is_empty() {
            let (tiers, speakers) =
                if self.speaker_tiers.len() == 1 { ("tier", "the speaker") } else { ("tiers", "speakers") };
            let mut part = format!("the {tiers} {} as {speakers}", list(&self.speaker_tiers));
            if !self.other_tiers.is_empty() {
                part += &format!(", and not {}", list(&self.other_tiers));
            }
            parts.push(part);
        }
        for (channel, speakers) in &self.channels {
            let mut part = match channel {
                Channel::Number(number) => format!("channel {number}"),
                Channel::Mix => "the mix of the channels".into(),
            };
            if self.channels.len() > 1 && !speakers.contains("") {
                part += &format!(" for {}", list(speakers));
            }
            parts.push(part);
        }
        f.write_str(&parts.join("; "))
    }
}
