//! A recording's alignments as a TextGrid.

use super::AlignedUtterance;
use crate::corpus::{Recording, Utterance};
use io_formats::textgrid::{Interval, TextGrid, Tier, TierKind};

/// A `words` and a `phones` tier for each speaker, and then the tiers of the recording's own TextGrid.
pub(super) fn textgrid(
    recording: &Recording,
    duration: f64,
    utterances: &[(&Utterance, &AlignedUtterance)],
) -> TextGrid {
    let mut in_time: Vec<_> = utterances.iter().enumerate().collect();
    in_time.sort_by(|a, b| a.1.1.start.total_cmp(&b.1.1.start));
    // A tier cannot hold two words at once, so an utterance that overlaps its speaker's last gets another tier.
    let mut rows = Vec::<(usize, &str, Vec<&super::AlignedWord>)>::new();
    for (order, (utterance, aligned)) in in_time {
        let start = aligned.words.first().map_or(f64::INFINITY, |word| word.start);
        let has_room = |row: &&mut (_, &str, Vec<&super::AlignedWord>)| {
            row.1 == utterance.tier && row.2.last().is_none_or(|word| word.end <= start)
        };
        match rows.iter_mut().find(has_room) {
            Some(row) => row.2.extend(&aligned.words),
            None => rows.push((order, &utterance.tier, aligned.words.iter().collect())),
        }
    }
    rows.sort_by_key(|row| row.0);

    let mut tiers = Vec::<Tier>::new();
    let mut add = |mut tier: Tier| {
        let name = tier.name.clone();
        // Readers that look tiers up by name refuse a name that is there twice.
        for number in 2.. {
            if tiers.iter().all(|other| other.name != tier.name) {
                break;
            }
            tier.name = format!("{name} ({number})");
        }
        tiers.push(tier);
    };
    for (_, speaker, words) in &rows {
        let name = |kind: &str| if rows.len() == 1 { kind.into() } else { format!("{speaker} - {kind}") };
        let phones = words.iter().flat_map(|word| &word.phones);
        let interval = |start, end, text: &str| Interval { start, end, text: text.into() };
        add(Tier::covering(name("words"), 0.0, duration, words.iter().map(|it| interval(it.start, it.end, &it.word))));
        add(Tier::covering(name("phones"), 0.0, duration, phones.map(|it| interval(it.start, it.end, &it.phone))));
    }
    for tier in recording.grid.iter().flat_map(|grid| &grid.tiers).cloned() {
        add(match tier.kind {
            TierKind::Intervals => Tier::covering(tier.name, 0.0, duration, tier.intervals),
            TierKind::Points => Tier { start: 0.0, end: duration, ..tier },
        });
    }
    TextGrid { start: 0.0, end: duration, tiers }
}
