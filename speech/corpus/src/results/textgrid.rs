//! A recording's alignments as a TextGrid.

use super::{Done, flag_name};
use io_formats::subtitles::Subtitles;
use io_formats::textgrid::{Interval, TextGrid, Tier, TierKind};
use senone_inference::{AlignedWord, Flag};
use std::collections::{BTreeMap, HashSet};

/// The fewest seconds that a label gets, since Praat has no interval without a length. Times have four decimals, so
/// this moves only those that have none, and their neighbours.
const SHORTEST: f64 = 2e-5;

/// Utterances of one speaker that follow each other, and so can share tiers.
struct Track<'a> {
    /// The place of its first utterance in the corpus.
    order: usize,
    speaker: &'a str,
    words: Vec<&'a AlignedWord>,
    flags: Vec<&'a Flag>,
}

/// A tier cannot hold two words at once, so an utterance that overlaps its speaker's last gets another track.
fn tracks<'a>(utterances: &[Done<'a>]) -> Vec<Track<'a>> {
    let mut in_time: Vec<_> = utterances.iter().enumerate().collect();
    in_time.sort_by(|(_, a), (_, b)| a.aligned.start.total_cmp(&b.aligned.start));
    let mut tracks = Vec::<Track<'a>>::new();
    for (order, &Done { utterance, aligned }) in in_time {
        let start = aligned.words.first().map_or(f64::INFINITY, |word| word.start);
        let has_room = |track: &Track<'_>| {
            track.speaker == utterance.tier && track.words.last().is_none_or(|word| word.end <= start)
        };
        let index = tracks.iter().position(has_room).unwrap_or(tracks.len());
        if index == tracks.len() {
            tracks.push(Track { order, speaker: &utterance.tier, words: Vec::new(), flags: Vec::new() });
        }
        tracks[index].words.extend(&aligned.words);
        tracks[index].flags.extend(&aligned.flags);
    }
    tracks.sort_by_key(|track| track.order);
    tracks
}

/// Moves `intervals` as little as makes each have a length and follow the last, within `0..duration`.
fn make_room(intervals: &mut [Interval], duration: f64) {
    let mut earliest = 0.0;
    for interval in intervals.iter_mut() {
        interval.start = interval.start.max(earliest);
        interval.end = interval.end.max(interval.start + SHORTEST);
        earliest = interval.end;
    }
    let mut latest = duration;
    for interval in intervals.iter_mut().rev() {
        interval.end = interval.end.min(latest);
        interval.start = interval.start.min(interval.end - SHORTEST);
        latest = interval.start;
    }
}

impl Track<'_> {
    /// The labels of its words, and those of its phones.
    fn words_and_phones(&self, duration: f64) -> [Vec<Interval>; 2] {
        let mut phones = Vec::new();
        let mut ranges = Vec::new();
        for word in &self.words {
            let first = phones.len();
            phones.extend(word.phones.iter().map(|it| Interval {
                start: it.start,
                end: it.end,
                text: it.phone.clone(),
            }));
            if word.phones.is_empty() {
                phones.push(Interval { start: word.start, end: word.end, text: String::new() });
            }
            ranges.push(first..phones.len());
        }
        make_room(&mut phones, duration);
        let words = self.words.iter().zip(ranges).map(|(word, range)| Interval {
            start: phones[range.start].start,
            end: phones[range.end - 1].end,
            text: word.word.clone(),
        });
        [words.collect(), phones]
    }

    /// The labels of its flags. Where several overlap, a label has them all.
    fn flag_labels(&self, duration: f64) -> Vec<Interval> {
        let mut flags: Vec<_> = self.flags.iter().map(|flag| flag_label(flag)).collect();
        flags.sort_by(|a, b| a.start.total_cmp(&b.start));
        let mut edges: Vec<_> = flags.iter().flat_map(|flag| [flag.start, flag.end]).collect();
        edges.sort_by(f64::total_cmp);
        edges.dedup();

        let mut waiting = flags.iter().peekable();
        let mut open = Vec::<&Interval>::new();
        let mut labels = Vec::new();
        for pair in edges.windows(2) {
            open.retain(|flag| flag.end > pair[0]);
            open.extend(std::iter::from_fn(|| waiting.next_if(|flag| flag.start <= pair[0])));
            if !open.is_empty() {
                let texts: Vec<_> = open.iter().map(|flag| flag.text.as_str()).collect();
                labels.push(Interval { start: pair[0], end: pair[1], text: texts.join("; ") });
            }
        }
        make_room(&mut labels, duration);
        labels
    }
}

fn flag_label(flag: &Flag) -> Interval {
    let name = flag_name(flag.kind);
    let text = if flag.words.is_empty() { name } else { format!("{name}: {}", flag.words) };
    Interval { start: flag.start, end: flag.end.max(flag.start + SHORTEST), text }
}

/// Readers that look tiers up by name refuse a name that is there twice.
#[derive(Default)]
struct TierNames(HashSet<String>);

impl TierNames {
    fn take(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        let mut number = 1;
        while !self.0.insert(name.clone()) {
            number += 1;
            name = format!("{wanted} ({number})");
        }
        name
    }
}

/// A tier for each voice that `subtitles` name, with its cues.
pub(super) fn voice_tiers(subtitles: &Subtitles) -> TextGrid {
    let mut by_voice = BTreeMap::<_, Vec<_>>::new();
    for cue in &subtitles.cues {
        if let Some(voice) = cue.voice() {
            let text = cue.text().replace('\n', " ");
            by_voice.entry(voice).or_default().push(Interval { start: cue.start, end: cue.end, text });
        }
    }
    let end = subtitles.cues.last().map_or(0.0, |cue| cue.end);
    let tiers = by_voice.into_iter().map(|(voice, cues)| Tier::covering(voice, 0.0, end, cues));
    TextGrid { start: 0.0, end, tiers: tiers.collect() }
}

/// A `words` and a `phones` tier for each speaker, a `flags` tier for each who has any, and then the tiers of the
/// recording's `input` TextGrid.
pub(super) fn textgrid(input: Option<&TextGrid>, duration: f64, utterances: &[Done<'_>]) -> TextGrid {
    let tracks = tracks(utterances);
    let mut names = TierNames::default();
    let mut tiers = Vec::new();
    let mut flag_tiers = Vec::new();
    for track in &tracks {
        let is_unnamed = tracks.len() == 1 || track.speaker.is_empty();
        let mut tier = |kind: &str, labels: Vec<Interval>| {
            let wanted = if is_unnamed { kind.into() } else { format!("{} - {kind}", track.speaker) };
            Tier::covering(names.take(&wanted), 0.0, duration, labels)
        };
        let [words, phones] = track.words_and_phones(duration);
        tiers.push(tier("words", words));
        tiers.push(tier("phones", phones));
        // The name is taken even without flags, so that those of an earlier alignment cannot pass for this one's.
        let flags = tier("flags", track.flag_labels(duration));
        if !track.flags.is_empty() {
            flag_tiers.push(flags);
        }
    }
    tiers.extend(flag_tiers);
    for tier in input.iter().flat_map(|grid| &grid.tiers).cloned() {
        let name = names.take(&tier.name);
        tiers.push(match tier.kind {
            TierKind::Intervals => Tier::covering(name, 0.0, duration, tier.intervals),
            TierKind::Points => Tier { name, start: 0.0, end: duration, ..tier },
        });
    }
    TextGrid { start: 0.0, end: duration, tiers }
}
