//! Alignments as the `report` crate wants them.

use super::{Aligned, AlignedUtterance, FlagKind, Output, Status};
use crate::corpus::{Skipped, Source, Utterance};
use crate::{Result, UnknownWord};
use report::Interval;
use std::path::PathBuf;

impl Output<'_> {
    /// The path of the HTML report. Each process of a cluster has its own, since only it knows its utterances.
    pub fn page(&self) -> PathBuf {
        match self.cluster.size() {
            1 => self.path("report.html"),
            _ => self.path(&format!("report-{}.html", self.cluster.rank() + 1)),
        }
    }
}

fn name(kind: FlagKind) -> &'static str {
    match kind {
        FlagKind::Unheard => "not heard",
        FlagKind::Untranscribed => "untranscribed",
    }
}

fn interval(label: &str, start: f64, end: f64, confidence: f32, flag: Option<&str>) -> Interval {
    Interval { start, end, label: label.into(), confidence: Some(confidence), flag: flag.map(String::from) }
}

/// The words, and between them the speech that the transcript lacks.
fn word_tier(aligned: &AlignedUtterance) -> Vec<Interval> {
    let (unheard, extra): (Vec<_>, Vec<_>) = aligned.flags.iter().partition(|flag| flag.kind == FlagKind::Unheard);
    let words = aligned.words.iter().map(|word| {
        let middle = (word.start + word.end) / 2.0;
        let flag = match word.status {
            _ if unheard.iter().any(|flag| (flag.start..=flag.end).contains(&middle)) => Some(name(FlagKind::Unheard)),
            Status::Known => None,
            Status::Guessed => Some("pronunciation guessed"),
            Status::Unknown => Some("not in the lexicon"),
        };
        interval(&word.word, word.start, word.end, word.confidence, flag)
    });
    let extra = extra.iter().map(|flag| interval("", flag.start, flag.end, 0.0, Some(name(flag.kind))));
    let mut tier: Vec<_> = words.chain(extra).collect();
    tier.sort_by(|a, b| a.start.total_cmp(&b.start));
    tier
}

impl Aligned<'_> {
    fn for_report(&self, utterance: &Utterance, aligned: &AlignedUtterance) -> report::Utterance {
        let found = |&kind: &FlagKind| aligned.flags.iter().any(|flag| flag.kind == kind);
        let phones = aligned.words.iter().flat_map(|word| &word.phones);
        report::Utterance {
            id: utterance.id.clone(),
            speaker: self.corpus.speakers[utterance.speaker].clone(),
            recording: utterance.recording,
            file: match &self.corpus.recordings[utterance.recording].source {
                Source::File(path) => Some(path.clone()),
                _ => None,
            },
            channel: utterance.span.channel,
            start: aligned.start,
            end: aligned.end,
            confidence: Some(aligned.confidence),
            flags: [FlagKind::Unheard, FlagKind::Untranscribed]
                .into_iter()
                .filter(found)
                .map(|kind| name(kind).into())
                .collect(),
            words: word_tier(aligned),
            phones: phones
                .map(|phone| interval(&phone.phone, phone.start, phone.end, phone.confidence, None))
                .collect(),
        }
    }

    pub(super) fn write_html(&self, output: &Output<'_>) -> Result<()> {
        let unknown = |UnknownWord { word, count, guess }| report::UnknownWord { word, count, guess };
        let skipped = |Skipped { id, file, reason }: &Skipped| report::Skipped {
            name: id.clone(),
            reason: format!("{file}: {reason}"),
        };
        let failed = self.utterances.iter().filter_map(|result| result.as_ref().err());
        let path = self.corpus.path.canonicalize().unwrap_or_else(|_| self.corpus.path.clone());
        let report = report::Report {
            title: path.file_name().unwrap_or_default().display().to_string(),
            unknown_words: self.unknown_words.iter().cloned().map(unknown).collect(),
            skipped: self.corpus.skipped.iter().chain(failed).map(skipped).collect(),
            ..Default::default()
        };
        let pairs = self.corpus.utterances.iter().zip(&self.utterances);
        let utterances =
            pairs.filter_map(|(utterance, aligned)| Some(self.for_report(utterance, aligned.as_ref().ok()?)));
        let audio = |recording: usize| self.corpus.recordings[recording].source.audio();
        Ok(report.write(utterances, &audio, &output.page())?)
    }
}
