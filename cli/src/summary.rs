//! The words of the speech commands' summaries.

use crate::outcome::Summary;
use acoustic::corpus::{Choices, Skipped};
use acoustic::guard::Changes;
use acoustic::{Corpus, UnknownWord};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

/// How many of a list a summary shows.
const SHOWN: usize = 5;

/// A length of time in the unit that suits it.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

/// A count and its noun.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn first_few(items: impl ExactSizeIterator<Item = impl AsRef<str>>) -> String {
    let more = items.len().saturating_sub(SHOWN);
    let shown: Vec<_> = items.take(SHOWN).map(|item| item.as_ref().to_owned()).collect();
    if more == 0 { shown.join(", ") } else { format!("{} and {more} more", shown.join(", ")) }
}

/// What every run on a corpus has to account for.
pub struct Account<'a> {
    pub choices: Choices,
    pub unknown_words: &'a [UnknownWord],
    pub mixed_speakers: &'a [String],
    pub skipped: &'a [Skipped],
    pub unused: &'a [Skipped],
    pub changes: Changes,
    /// The file that lists everything, if there is one.
    pub report: Option<&'a Path>,
}

impl<'a> Account<'a> {
    /// Of a run on `corpus` with a model that asks for `channel`.
    pub fn new(corpus: &'a Corpus, channel: Option<usize>, skipped: &'a [Skipped]) -> Self {
        let choices = corpus.choices(channel);
        Self {
            choices,
            unknown_words: &[],
            mixed_speakers: &[],
            skipped,
            unused: &corpus.unused,
            changes: Changes::default(),
            report: None,
        }
    }

    /// Where to find all that a summary only samples.
    pub fn full_list(&self) -> &Path {
        self.report.unwrap_or(Path::new("--json"))
    }

    fn describe_choices(&self, text: &mut String) {
        let flags = match (self.choices.channels.is_empty(), self.choices.concerns_transcripts()) {
            (true, false) => return,
            (true, true) if self.choices.speaker_tiers.is_empty() => "--tiers, or align's --transcript, overrules",
            (true, true) => "--tiers overrules",
            (false, false) => "--channel overrules",
            (false, true) => "--tiers and --channel overrule",
        };
        let _ = writeln!(text, "Took {}. {flags} this.", self.choices);
    }

    fn describe_changes(&self, text: &mut String) {
        let mut line = |files: &BTreeSet<String>, noun: &str, what: &str| {
            if !files.is_empty() {
                let _ = writeln!(text, "{} {what}: {}.", count(files.len(), noun), first_few(files.iter()));
            }
        };
        let Changes { renamed, removed, kept } = &self.changes;
        line(renamed, "result", "written under another name, to keep a file or to shorten the name");
        line(removed, "earlier result", "removed, as out of date");
        line(kept, "file", "kept, though not a result of this run");
        if !renamed.is_empty() {
            text.push_str("Only Senone's own unchanged results are replaced; --overwrite replaces all but inputs.\n");
        }
    }

    fn describe_inputs(&self, text: &mut String) {
        if !self.mixed_speakers.is_empty() {
            let _ = writeln!(
                text,
                "Several voices seem to have been taken for one speaker in {}. Results are better with a sub-folder, or a \
                 name in utt2spk, for each person.",
                first_few(self.mixed_speakers.iter().map(|name| format!("{name:?}")))
            );
        }
        let length_before = text.len();
        if !self.unknown_words.is_empty() {
            let words = count(self.unknown_words.len(), "word");
            let guessed = self.unknown_words.iter().filter(|word| word.guess.is_some()).count();
            let commonest = self.unknown_words.iter().take(SHOWN).map(|it| format!("{} ({})", it.word, it.count));
            let commonest = first_few(commonest);
            let _ = writeln!(text, "Not in the lexicon: {words}, {guessed} of them guessed. Most often: {commonest}.");
        }
        if let Some(first) = self.unused.first() {
            let _ = writeln!(
                text,
                "Not used: {}, such as {} ({}).",
                count(self.unused.len(), "file"),
                first.file,
                first.reason
            );
        }
        if !self.skipped.is_empty() {
            let _ = writeln!(text, "Left out: {}.", count(self.skipped.len(), "input"));
            for Skipped { id, file, reason } in self.skipped.iter().take(SHOWN) {
                let _ = writeln!(text, "  {id} ({file}): {reason}");
            }
        }
        if text.len() > length_before {
            let _ = writeln!(text, "{} lists them all.", self.full_list().display());
        }
    }

    /// A summary that starts with the command's own `text` and `json`.
    pub fn after(&self, mut text: String, mut json: Value) -> Summary {
        self.describe_choices(&mut text);
        self.describe_changes(&mut text);
        self.describe_inputs(&mut text);
        json["choices"] = json!(self.choices);
        json["skipped"] = json!(self.skipped);
        json["unused"] = json!(self.unused);
        json["renamed"] = json!(self.changes.renamed);
        json["removed"] = json!(self.changes.removed);
        json["kept"] = json!(self.changes.kept);
        if let Some(report) = self.report {
            json["report"] = report.display().to_string().into();
        }
        Summary { text, json, partial: !self.skipped.is_empty() }
    }
}
