//! Alignments as the `report` crate wants them.

use super::Done;
use super::aligned::Aligned;
use crate::{Skipped, Source};
use report::{Interval, Remark};
use senone_inference::{AlignedUtterance, AlignedWord, FlagKind, Status, UnknownWord};
use std::path::Path;

/// What the page calls a kind of flag.
fn caption(kind: FlagKind) -> String {
    let remark = match kind {
        FlagKind::Unheard => Remark::NotHeard,
        FlagKind::Untranscribed => Remark::Untranscribed,
        FlagKind::OddDuration => Remark::OddDuration,
    };
    remark.caption().into()
}

fn interval(label: &str, start: f64, end: f64, confidence: f32) -> Interval {
    Interval { start, end, label: label.into(), confidence: Some(confidence), flag: None }
}

/// The words, and between them the speech that the transcript lacks.
fn word_tier(aligned: &AlignedUtterance) -> Vec<Interval> {
    let (between_words, on_words): (Vec<_>, Vec<_>) =
        aligned.flags.iter().partition(|flag| flag.kind == FlagKind::Untranscribed);
    let remark = |word: &AlignedWord| {
        let middle = word.start.midpoint(word.end);
        let flag = on_words.iter().find(|flag| (flag.start..=flag.end).contains(&middle));
        match (flag, word.status) {
            (Some(flag), _) => Some(caption(flag.kind)),
            (None, Status::Known) => None,
            (None, Status::Guessed) => Some(Remark::Guessed.caption().into()),
            (None, Status::Unknown) => Some(Remark::Unknown.caption().into()),
        }
    };
    let mut tier = Vec::new();
    for word in &aligned.words {
        tier.push(Interval { flag: remark(word), ..interval(&word.word, word.start, word.end, word.confidence) });
    }
    for flag in between_words {
        tier.push(Interval { flag: Some(caption(flag.kind)), ..interval("", flag.start, flag.end, 0.0) });
    }
    tier.sort_by(|a, b| a.start.total_cmp(&b.start));
    tier
}

impl Aligned<'_> {
    pub(super) fn for_page(&self, Done { utterance, aligned }: Done<'_>) -> report::Utterance {
        let mut flags: Vec<_> = aligned.flags.iter().map(|flag| caption(flag.kind)).collect();
        flags.sort();
        flags.dedup();
        let phones = aligned.words.iter().flat_map(|word| &word.phones);
        report::Utterance {
            id: utterance.id.clone(),
            speaker: self.corpus.speakers[utterance.speaker].clone(),
            recording: utterance.recording,
            file: match &self.corpus.recordings[utterance.recording].source {
                Source::File(path) => Some(path.clone()),
                _ => None,
            },
            channel: self.corpus.span(utterance, None).channel,
            start: aligned.start,
            end: aligned.end,
            confidence: Some(aligned.confidence),
            flags,
            words: word_tier(aligned),
            phones: phones.map(|phone| interval(&phone.phone, phone.start, phone.end, phone.confidence)).collect(),
        }
    }

    /// Writes the scripts of the HTML report that is to be at `page`, and returns its content.
    pub(super) fn render_page(&self, page: &Path) -> io_formats::Result<Vec<u8>> {
        let unknown = |UnknownWord { word, count, guess }| report::UnknownWord { word, count, guess };
        let skipped = |Skipped { id, file, reason }: &Skipped| report::Skipped {
            name: id.clone(),
            reason: format!("{file}: {reason}"),
        };
        let corpus_path = self.corpus.path.canonicalize().unwrap_or_else(|_| self.corpus.path.clone());
        let report = report::Report {
            title: corpus_path.file_name().unwrap_or_default().display().to_string(),
            unknown_words: self.unknown_words.iter().cloned().map(unknown).collect(),
            skipped: self.skipped().map(skipped).collect(),
            ..Default::default()
        };
        let utterances = self.done().into_iter().map(|done| self.for_page(done));
        report.render(utterances, &|recording| self.corpus.recordings[recording].source.audio(), page)
    }
}
