//! When cues are shown.

use io_formats::subtitles::Cue;
use senone_inference::AlignedWord;
use std::ops::Range;

/// In seconds: what broadcasters allow a cue, so that it can be read and is not read twice.
pub(super) const SHORTEST_CUE: f64 = 5.0 / 6.0;
pub(super) const LONGEST_CUE: f64 = 7.0;
/// The formats count in milliseconds, and players drop a cue that has none.
const TICK: f64 = 1e-3;
/// The aligner gives a word that it cannot find 10 ms a phone at most.
const UNSAID_PHONE: f64 = 0.0101;

/// Whether a word's times are those of speech. A note such as `[music]` has at best those of some noise near it.
fn is_said(word: &&AlignedWord) -> bool {
    let is_note = word.word.starts_with(['[', '(', '{', '<', '♪', '♫']);
    let is_squeezed_in = word.confidence == 0.0 && word.end - word.start <= UNSAID_PHONE * word.phones.len() as f64;
    !is_note && !is_squeezed_in
}

fn heard(words: &[AlignedWord]) -> Option<Range<f64>> {
    Some(words.iter().find(is_said)?.start..words.iter().rfind(is_said)?.end)
}

fn length(span: &Range<f64>) -> f64 {
    (span.end - span.start).max(0.0)
}

/// Puts cues of which nothing was heard into `room`, as they stood in the `old` room between their neighbours.
/// If they had no times that can be used, they share it equally.
fn fill(cues: &mut [Cue], old: Range<f64>, room: Range<f64>) {
    let are_in_turn = cues.iter().all(|cue| cue.start < cue.end) && cues.is_sorted_by(|a, b| a.end <= b.start);
    if let (true, Some(first), Some(last)) = (are_in_turn, cues.first(), cues.last()) {
        let old = old.start.min(first.start)..old.end.max(last.end);
        let moved = |time: f64| room.start + (time - old.start) * length(&room) / length(&old);
        for cue in cues {
            cue.start = moved(cue.start);
            cue.end = moved(cue.end);
        }
        return;
    }
    let share = length(&room) / cues.len() as f64;
    for (at, cue) in cues.iter_mut().enumerate() {
        cue.start = room.start + share * at as f64;
        cue.end = cue.start + share.min(LONGEST_CUE);
    }
}

/// Moves each cue to where its `words` are said, in an utterance that lasts for `seconds`.
pub(super) fn place(cues: &mut [Cue], words: &[&[AlignedWord]], seconds: Range<f64>) {
    let mut first_unheard = 0;
    let mut room_start = seconds.start;
    let mut old_start = None;
    for (at, own) in words.iter().enumerate() {
        let Some(Range { start, end }) = heard(own) else { continue };
        let room = room_start..start;
        let old_end = cues[at].start;
        fill(&mut cues[first_unheard..at], old_start.unwrap_or(old_end - length(&room))..old_end, room);
        old_start = Some(cues[at].end);
        cues[at].start = start;
        cues[at].end = end;
        first_unheard = at + 1;
        room_start = end;
    }
    let room = room_start..seconds.end;
    let old_start = old_start.unwrap_or(room_start);
    fill(&mut cues[first_unheard..], old_start..old_start + length(&room), room);
}

/// Lets the cues that are too short to read stay into the pause after them, and gives every cue a length.
pub(super) fn linger(cues: &mut [Cue], duration: f64) {
    let mut next_start = (duration / TICK).floor() * TICK;
    for cue in cues.iter_mut().rev() {
        let start = (cue.start / TICK).round() * TICK;
        cue.end = cue.end.max(next_start.min(start + SHORTEST_CUE)).max(start + TICK);
        cue.start = start;
        next_start = start;
    }
}
