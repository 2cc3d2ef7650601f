//! Cues as a transcript: each line once, in the order in which it is said.

use super::{Cue, Subtitles, markup};

/// Cues that sorting would move have wrong times if others are shown for this share of them. Where the times are right
/// it is next to nothing, and a cue that is put at random among dialogue is covered for about a third of its time.
const MOST_COVERED: f64 = 0.15;
/// Television's roll-up captions have up to four lines, and YouTube's two.
const MOST_ROLLED_LINES: usize = 4;

/// Whether cues that are out of the order of their times belong where those put them. If not, it is the times that are
/// wrong. `by_time` holds their indices, sorted.
fn are_times_credible(cues: &[Cue], by_time: &[usize]) -> bool {
    let numbers: Option<Vec<u64>> = by_time.iter().map(|&index| cues[index].id.parse().ok()).collect();
    if numbers.is_some_and(|numbers| numbers.is_sorted_by(|a, b| a < b)) {
        return true;
    }
    let mut covered = 0.0;
    let mut shown = 0.0;
    // Only neighbours in time that are not neighbours in the file tell.
    for pair in by_time.windows(2).filter(|pair| pair[1] != pair[0] + 1) {
        let [first, second] = [&cues[pair[0]], &cues[pair[1]]];
        covered += (first.end.min(second.end) - second.start).max(0.0);
        shown += (first.end - first.start).min(second.end - second.start).max(0.0);
    }
    covered < MOST_COVERED * shown
}

/// How many of the first of `lines` are the last of `previous`.
fn count_repeated(previous: &[String], lines: &[String]) -> usize {
    let most = lines.len().min(MOST_ROLLED_LINES);
    (1..=most).rev().find(|&count| previous.ends_with(&lines[..count])).unwrap_or(0)
}

/// In rolling captions, most cues start with lines that the one before has shown. This takes those out. A line that is
/// simply said twice stays.
fn unroll(cues: &mut [Cue]) {
    let lines: Vec<Vec<_>> = cues.iter().map(|cue| cue.markup.lines().map(markup::plain).collect()).collect();
    let repeated: Vec<_> = lines.windows(2).map(|pair| count_repeated(&pair[0], &pair[1])).collect();
    let repeating = repeated.iter().filter(|&&count| count > 0).count();
    let goes_on = |(&count, own): (&usize, &Vec<String>)| 0 < count && count < own.len();
    if 2 * repeating > repeated.len() && repeated.iter().zip(&lines[1..]).any(goes_on) {
        for (cue, count) in cues[1..].iter_mut().zip(repeated) {
            cue.markup = cue.markup.lines().skip(count).collect::<Vec<_>>().join("\n");
        }
    }
}

impl Subtitles {
    /// Leaves the cues that have text, in the order in which they are said, without the lines that rolling captions
    /// repeat.
    ///
    /// Cues are sorted by time if their numbers agree, or if there is room for them there. Else they keep their order.
    pub fn tidy(&mut self) {
        let has_text = |cue: &Cue| !cue.text().is_empty();
        self.cues.retain(has_text);
        let mut by_time: Vec<_> = (0..self.cues.len()).collect();
        by_time.sort_by(|&a, &b| self.cues[a].start.total_cmp(&self.cues[b].start));
        if are_times_credible(&self.cues, &by_time) {
            self.cues = by_time.into_iter().map(|index| std::mem::take(&mut self.cues[index])).collect();
        }
        unroll(&mut self.cues);
        self.cues.retain(has_text);
    }
}
