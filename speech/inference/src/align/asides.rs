//! What becomes of notes and labels once the audio has been heard.
//!
//! If the words of an [`Aside`] were said, they are words like any others. If not, a note is one word of
//! spoken noise, and a label is none.

use super::timed::{Timed, Verdict};
use crate::{AlignedWord, Speech, TranscriptWord, activity};
use senone_model::FrontEnd;
use speech_graph::Aside;
use std::ops::Range;

/// So many words do not come out of a noise by chance, however many more the aside has.
const CONVINCING_WORDS: usize = 3;
/// Of fewer words of a note, one must have this confidence. `laughs` fits a hiss well enough to be heard in it, but with a
/// confidence under 0.06; hardly any word that was said has so little.
const LEAST_CONFIDENCE: f32 = 0.1;

/// Whether the `words` of an `aside` were said, going by their `results`. Asides inside it do not count.
fn was_said(aside: Aside, words: &[TranscriptWord<'_>], results: &[(AlignedWord, Verdict)]) -> bool {
    let (mut index, mut own, mut heard) = (0, 0, 0);
    let mut is_plain = !aside.is_noise;
    while let Some(word) = words.get(index) {
        if word.entry.aside().is_none() {
            own += 1;
            let (result, verdict) = &results[index];
            heard += usize::from(verdict.is_heard());
            is_plain |= result.confidence >= LEAST_CONFIDENCE;
        }
        index += 1 + word.entry.aside().map_or(0, |aside| aside.words);
    }
    heard >= CONVINCING_WORDS || (is_plain && heard > 0 && 2 * heard >= own)
}

/// Makes a note last for at least `seconds`, as one phone.
fn extend((note, verdict): &mut (AlignedWord, Verdict), seconds: Range<f64>) {
    let (start, end) = if verdict.has_times() { (note.start, note.end) } else { (seconds.start, seconds.end) };
    note.start = start.min(seconds.start);
    note.end = end.max(seconds.end);
    note.phones.truncate(1);
    (note.phones[0].start, note.phones[0].end) = (note.start, note.end);
    *verdict = Verdict::Heard;
}

/// Gives each of the `notes` among `words` the music or noise that lies between its neighbours, where a pause had stood.
fn cover_non_speech(words: &mut [(AlignedWord, Verdict)], notes: &[usize], speech: &Speech<'_>, front: &FrontEnd) {
    let seconds = speech.seconds();
    let time = |frame: usize| ((seconds.start + frame as f64 * front.frame_shift()) * 1e4).round() / 1e4;
    let frame = |time: f64| ((time - seconds.start) / front.frame_shift()) as usize;
    let placed: Vec<_> = (0..words.len()).filter(|&index| words[index].1.has_times()).collect();
    let mut covered = seconds.start;
    for &index in notes {
        let before = placed[..placed.partition_point(|&other| other < index)].last();
        let after = placed.get(placed.partition_point(|&other| other <= index));
        let start = before.map_or(covered, |&before| words[before].0.end.max(covered));
        let end = after.map_or(seconds.end, |&after| words[after].0.start);
        let stretches = activity::overlapping(&speech.activity().non_speech, &(frame(start)..frame(end)));
        for stretch in stretches.iter().filter(|stretch| !stretch.is_quiet) {
            let sound = time(stretch.frames.start).max(start)..time(stretch.frames.end).min(end);
            // The rough edge of a sound may reach into the gap on the other side of a word.
            if 2.0 * (sound.end - sound.start) > stretch.frames.len() as f64 * front.frame_shift() {
                extend(&mut words[index], sound);
                covered = words[index].0.end;
            }
        }
    }
}

impl Timed {
    /// Replaces the results of the asides among `words`, which are the whole transcript of `speech`.
    pub(super) fn settle_asides(&mut self, words: &[TranscriptWord<'_>], speech: &Speech<'_>, front: &FrontEnd) {
        let mut results = std::mem::take(&mut self.words).into_iter();
        let mut notes = Vec::new();
        while let Some(mut result) = results.next() {
            let (word, following) =
                words[words.len() - results.len() - 1..].split_first().expect("a result has a word");
            let Some(aside) = word.entry.aside() else {
                if result.1 == Verdict::Omitted && !word.entry.is_optional() {
                    result.1 = Verdict::Unplaced;
                }
                self.words.push(result);
                continue;
            };
            if was_said(aside, &following[..aside.words], results.as_slice()) {
                continue;
            }
            for (inner, _) in results.by_ref().take(aside.words).filter(|(_, verdict)| verdict.has_times()) {
                extend(&mut result, inner.start..inner.end);
            }
            if aside.is_noise {
                // A noise may last for any time, and is not mistaken for other speech.
                result.1 = if result.1.has_times() { Verdict::Heard } else { Verdict::Omitted };
                notes.push(self.words.len());
                self.words.push(result);
            }
        }
        if !notes.is_empty() {
            cover_non_speech(&mut self.words, &notes, speech, front);
        }
    }
}
