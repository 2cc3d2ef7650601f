//! From the results of an utterance's segments to its own: room for the words that were not heard, flags, and the
//! verdict on the transcript as a whole.

use super::timed::{Timed, Verdict};
use crate::result::mean_confidence;
use crate::{AlignedUtterance, AlignedWord, Error, Flag, FlagKind, Result, Speech};
use senone_model::FrontEnd;
use std::ops::Range;

/// A phone of a word that was not said gets this many seconds, if the gap has them.
const UNSAID_PHONE: f64 = 0.01;
/// If it does not, all the words together take up to this much from each neighbour.
const MOST_BORROWED: f64 = 0.005;
/// Another recording's transcript does not have this many words in a row that are heard.
const CONVINCING_RUN: usize = 8;
/// Fewer words than this may just have been slurred.
const LEAST_WORDS: usize = 3;
/// The audio is poor if this share of it is.
const POOR_SHARE: f64 = 0.25;

/// Spreads `words` over `seconds`, with as much for each phone.
fn spread(words: &mut [(AlignedWord, Verdict)], seconds: Range<f64>) {
    let phones: usize = words.iter().map(|(word, _)| word.phones.len()).sum();
    let time = |phone: usize| seconds.start + (seconds.end - seconds.start) * (phone as f64 / phones as f64);
    let mut done = 0;
    for (word, _) in words {
        word.start = time(done);
        for phone in &mut word.phones {
            done += 1;
            (phone.start, phone.end) = (time(done - 1), time(done).min(seconds.end));
        }
        word.end = time(done).min(seconds.end);
    }
}

/// Gives times to the run of unplaced words at `run`, in an utterance that lasts for `seconds`.
fn make_room(words: &mut [(AlignedWord, Verdict)], run: Range<usize>, seconds: &Range<f64>) {
    let (before, rest) = words.split_at_mut(run.start);
    let (own, after) = rest.split_at_mut(run.len());
    let (before, after) = (before.last_mut().map(|it| &mut it.0), after.first_mut().map(|it| &mut it.0));
    let mut gap =
        before.as_ref().map_or(seconds.start, |word| word.end)..after.as_ref().map_or(seconds.end, |word| word.start);
    let wanted = UNSAID_PHONE * own.iter().map(|(word, _)| word.phones.len()).sum::<usize>() as f64;
    // Words that open an utterance stay next to those that follow them.
    if before.is_none() && after.is_some() {
        gap.start = gap.start.max(gap.end - wanted);
    }
    gap.end = gap.end.min(gap.start + wanted);
    if gap.end - gap.start < MOST_BORROWED {
        if let Some(word) = before
            && let Some(phone) = word.phones.last_mut()
        {
            gap.start -= MOST_BORROWED.min((phone.end - phone.start) / 3.0);
            (word.end, phone.end) = (gap.start, gap.start);
        }
        if let Some(word) = after
            && let Some(phone) = word.phones.first_mut()
        {
            gap.end += MOST_BORROWED.min((phone.end - phone.start) / 3.0);
            (word.start, phone.start) = (gap.end, gap.end);
        }
    }
    spread(own, gap);
}

fn flag_kind(verdict: Verdict) -> Option<FlagKind> {
    match verdict {
        Verdict::Heard | Verdict::Omitted => None,
        Verdict::OddDuration => Some(FlagKind::OddDuration),
        Verdict::Replaced | Verdict::Unplaced => Some(FlagKind::Unheard),
    }
}

/// A flag for each run of `words` with one verdict, and for each run of `untranscribed` stretches with no heard word in it.
fn flags(words: &[(AlignedWord, Verdict)], untranscribed: Vec<Range<f64>>) -> Vec<Flag> {
    /// Stretches with a longer pause between them, in seconds, get a flag each.
    const LONGEST_PAUSE: f64 = 3.0;
    let heard: Vec<_> = words.iter().filter(|it| it.1.is_heard()).map(|(word, _)| word.start).collect();
    let heard_before = |time: f64| heard.partition_point(|&start| start < time);
    let mut flags = Vec::<Flag>::new();
    for Range { start, end } in untranscribed {
        match flags.last_mut() {
            Some(last) if start - last.end < LONGEST_PAUSE && heard_before(last.start) == heard_before(start) => {
                last.end = end.max(last.end)
            }
            _ => flags.push(Flag { kind: FlagKind::Untranscribed, start, end, words: String::new() }),
        }
    }
    let mut end = 0;
    for run in words.chunk_by(|a, b| flag_kind(a.1) == flag_kind(b.1)) {
        end += run.len();
        let Some(kind) = flag_kind(run[0].1) else { continue };
        let text: Vec<_> = run.iter().map(|(word, _)| word.word.as_str()).collect();
        let mut seconds = run[0].0.start..run[run.len() - 1].0.end;
        // Words that were not said have no one place, so their flag takes in the pause after them.
        if let Some((next, _)) = words.get(end).filter(|_| kind == FlagKind::Unheard) {
            seconds.end = next.start.min(seconds.end + LONGEST_PAUSE);
        }
        flags.push(Flag { kind, start: seconds.start, end: seconds.end, words: text.join(" ") });
    }
    flags.sort_by(|a, b| a.start.total_cmp(&b.start));
    flags
}

impl Timed {
    /// The consecutive `segments` as one.
    pub fn concatenated(segments: Vec<Self>) -> Self {
        let mut whole = Self::default();
        for segment in segments {
            whole.words.extend(segment.words);
            whole.untranscribed.extend(segment.untranscribed);
            whole.frames += segment.frames;
            whole.poor_frames += segment.poor_frames;
            whole.transition_ids.extend(segment.transition_ids);
        }
        whole
    }

    /// Fails if the words are another recording's: most were not heard, and no long run of them was.
    pub fn check_transcript(&self) -> Result<()> {
        let verdicts: Vec<_> = self.words.iter().map(|it| it.1).filter(|&it| it != Verdict::Omitted).collect();
        let runs = verdicts.split(|verdict| !verdict.is_heard()).map(<[_]>::len);
        let (heard, words) = (runs.clone().sum(), verdicts.len());
        let is_other = words >= LEAST_WORDS && 2 * heard < words && runs.max() < Some(CONVINCING_RUN);
        if is_other { Err(Error::Mismatch { heard, words }) } else { Ok(()) }
    }

    /// The result for the whole of `speech`.
    pub fn finish(mut self, speech: &Speech<'_>, front: &FrontEnd) -> AlignedUtterance {
        let seconds = speech.seconds();
        let mut start = 0;
        while let Some(passed) = self.words[start..].iter().position(|(_, verdict)| !verdict.has_times()) {
            start += passed;
            let len = self.words[start..].iter().take_while(|(_, verdict)| !verdict.has_times()).count();
            make_room(&mut self.words, start..start + len, &seconds);
            start += len;
        }
        let flags = flags(&self.words, self.untranscribed);
        let confidence = mean_confidence(self.words.iter().filter(|it| it.1 != Verdict::Omitted).map(|it| &it.0));
        let words: Vec<_> = self.words.into_iter().map(|(word, _)| word).collect();
        let mut whole = AlignedUtterance {
            start: seconds.start,
            end: seconds.end,
            confidence: confidence.unwrap_or(f32::from(flags.is_empty())),
            words,
            flags,
            poor_audio: self.poor_frames as f64 > POOR_SHARE * self.frames as f64,
            transition_ids: self.transition_ids,
        };
        let time = |frame: usize| seconds.start + frame as f64 * front.frame_shift();
        for zeros in &speech.activity().digital_silence {
            whole.snap_to(time(zeros.start)..time(zeros.end));
        }
        whole
    }
}
