//! The parts of a transcript that are not plain speech: notes, speaker labels, time stamps and tags.
//!
//! What nobody would read aloud is passed over. The rest may be speech after all (`Warning:`, `(as I said)`, `10:30`), so it
//! is an [aside](crate::Aside), and the audio decides.

use crate::Said;
use crate::characters::{is_capitals, is_letter, is_pictograph};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::ops::Range;

const BRACKETS: [(char, char); 7] =
    [('(', ')'), ('（', '）'), ('[', ']'), ('{', '}'), ('<', '>'), ('［', '］'), ('【', '】')];
/// The first so many of those are round.
const ROUND: usize = 2;
/// HTML's tags of style, and the ends of a sentence as language models write them.
const TAGS: [&str; 10] = ["i", "b", "u", "s", "em", "strong", "font", "span", "br", "sup"];
/// A full stop after one of these ends no sentence.
pub(crate) const TITLES: [&str; 10] = ["mr.", "mrs.", "ms.", "dr.", "prof.", "sen.", "rep.", "gov.", "rev.", "st."];
/// A label has at most so many words, as `UNIDENTIFIED FEMALE SPEAKER 2` has,
const LABEL_WORDS: usize = 4;
/// and no label, time stamp or entry with brackets is longer than this. It keeps the time linear in a text without spaces.
const LONGEST_MARK: usize = 64;

/// A stretch of a transcript, in bytes.
#[derive(Debug)]
pub(crate) struct Mark {
    pub range: Range<usize>,
    pub meaning: Meaning,
}

#[derive(Debug)]
pub(crate) enum Meaning {
    /// It is passed over.
    Nothing,
    /// `words` are the bytes that may have been said.
    Aside { words: Range<usize>, is_noise: bool, said: Said },
}

impl Mark {
    fn nothing(range: Range<usize>) -> Self {
        Self { range, meaning: Meaning::Nothing }
    }

    fn label(range: Range<usize>, said: Said) -> Self {
        Self { range: range.clone(), meaning: Meaning::Aside { words: range, is_noise: false, said } }
    }
}

/// The marks of `text` by their starts, the longer first. One may lie inside another. `is_entry` says whether a spelling is
/// the vocabulary's, which then is no mark whatever it looks like.
pub(crate) fn marks(text: &str, is_entry: &dyn Fn(&str) -> bool) -> Vec<Mark> {
    let mut marks = Vec::new();
    // Most transcripts have nothing that a mark needs.
    if text.bytes().all(|byte| byte.is_ascii() && !b"([{<>:#".contains(&byte)) {
        return marks;
    }
    let text = Text { all: text, is_entry, has_lower_case: text.contains(char::is_lowercase) };
    text.add_notes(&mut marks);
    text.add_pictographs(&mut marks);
    text.add_labels_and_stamps(&mut marks);
    marks.sort_by_key(|mark| (mark.range.start, Reverse(mark.range.end)));
    marks
}

/// How likely `word` is to be a time stamp, if it has the form of one: `1:02`, `01:02:03` or `01:02:03,500`.
fn clock(word: &str) -> Option<Clock> {
    let (whole, fraction) = word.split_once(['.', ',']).map_or((word, None), |(whole, rest)| (whole, Some(rest)));
    let is_digits = |part: &str| (1..=3).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit());
    let (first, rest) = whole.split_once(':')?;
    let is_clock = is_digits(first) && rest.split(':').all(|part| part.len() == 2 && is_digits(part));
    if !is_clock || !fraction.is_none_or(is_digits) {
        return None;
    }
    let has_seconds = rest.contains(':') || fraction.is_some();
    Some(if has_seconds && first.len() == 2 && first.starts_with('0') { Clock::Stamp } else { Clock::Time })
}

#[derive(Clone, Copy, PartialEq)]
enum Clock {
    /// Only a machine writes this.
    Stamp,
    /// It may be a time of day, or a verse.
    Time,
}

/// Whether `text` is one or two time stamps, with nothing else but marks.
fn is_only_clocks(text: &str) -> bool {
    let mut words = text.split([' ', '-', '–', '>']).filter(|word| !word.is_empty());
    text.len() <= LONGEST_MARK && text.contains(':') && words.all(|word| clock(word).is_some())
}

/// `<i>`, `</i>`, `<font color=red>` or `{\an8}`.
fn is_tag(note: &str) -> bool {
    let name = note.strip_prefix('<').and_then(|rest| rest.split([' ', '>']).next());
    let is_style = |name: &str| TAGS.iter().any(|tag| tag.eq_ignore_ascii_case(name.trim_end_matches('/')));
    let is_bare = !note.contains(' ') || note.contains(['=', '/']);
    note.starts_with("</") || note.starts_with("{\\") || (name.is_some_and(is_style) && is_bare)
}

fn is_name(word: &str) -> bool {
    let is_title = || word.chars().count() == 2 || TITLES.iter().any(|title| title.eq_ignore_ascii_case(word));
    let ends_clause = word.ends_with([',', ';', ':', '?', '!', ']', ')', '"', '”', '…', '。']);
    let first = word.chars().find(|&c| is_letter(c));
    first.is_some_and(|c| !c.is_lowercase())
        && !ends_clause
        && (!word.ends_with('.') || is_title())
        && clock(word).is_none()
}

struct Text<'a> {
    all: &'a str,
    is_entry: &'a dyn Fn(&str) -> bool,
    has_lower_case: bool,
}

impl Text<'_> {
    fn range_of(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.all.as_ptr().addr();
        start..start + part.len()
    }

    /// Whether `range` is an entry, alone or with all that touches it, as `[noise]`, `th[e]-` and `a:` may be.
    fn is_in_entry(&self, range: &Range<usize>) -> bool {
        let touching = |chars: &mut dyn Iterator<Item = char>| -> usize {
            chars.take(LONGEST_MARK).take_while(|c| !c.is_whitespace()).map(char::len_utf8).sum()
        };
        let start = range.start - touching(&mut self.all[..range.start].chars().rev());
        let end = range.end + touching(&mut self.all[range.end..].chars());
        range.len() <= LONGEST_MARK && [range.clone(), start..end].into_iter().any(|it| (self.is_entry)(&self.all[it]))
    }

    /// Whether a bracket opens a note, as those of `friend(s)`, `a < b` and `p <0.05` do not.
    fn opens_note(&self, at: usize, bracket: char) -> bool {
        let (before, after) = (&self.all[..at], &self.all[at + bracket.len_utf8()..]);
        match bracket {
            '(' => !before.ends_with(|c: char| c.is_lowercase() || c.is_uppercase()),
            '<' => after.starts_with(|c: char| c.is_alphabetic() || c == '/') || after.starts_with("00:"),
            _ => true,
        }
    }

    fn add_notes(&self, marks: &mut Vec<Mark>) {
        let mut open: [Vec<usize>; BRACKETS.len()] = Default::default();
        let mut is_blank_line = true;
        for (at, c) in self.all.char_indices() {
            // A round bracket that its paragraph does not close is a slip.
            if c == '\n' && is_blank_line {
                open[..ROUND].iter_mut().for_each(Vec::clear);
            }
            is_blank_line = c == '\n' || (is_blank_line && c.is_whitespace());
            let Some(kind) = BRACKETS.iter().position(|&(opener, closer)| c == opener || c == closer) else { continue };
            let opener = BRACKETS[kind].0;
            if c == opener {
                open[kind].extend(self.opens_note(at, c).then_some(at));
            } else if let Some(start) = open[kind].pop() {
                let said = if kind < ROUND { Said::Often } else { Said::Seldom };
                marks.extend(self.note(start..at + c.len_utf8(), start + opener.len_utf8()..at, said));
            }
        }
    }

    fn note(&self, range: Range<usize>, words: Range<usize>, said: Said) -> Option<Mark> {
        let is_short = range.len() <= LONGEST_MARK;
        if self.is_in_entry(&range) {
            None
        } else if is_short && is_tag(&self.all[range.clone()]) {
            Some(Mark::nothing(range))
        } else if is_only_clocks(&self.all[words.clone()]) {
            Some(if said == Said::Often { Mark::label(range, Said::Seldom) } else { Mark::nothing(range) })
        } else {
            // `[SPEAKER_01]:` is a label.
            let is_noise = !(is_short && self.all[range.end..].starts_with(':') && said == Said::Seldom);
            Some(Mark { range, meaning: Meaning::Aside { words, is_noise, said } })
        }
    }

    fn add_pictographs(&self, marks: &mut Vec<Mark>) {
        for run in self.all.split(|c| !is_pictograph(c)).filter(|run| !run.is_empty()) {
            let range = self.range_of(run);
            let meaning = Meaning::Aside { words: range.end..range.end, is_noise: true, said: Said::Seldom };
            marks.extend((!(self.is_entry)(run)).then_some(Mark { range, meaning }));
        }
    }

    /// The name that `start` ends with, which is the start of a line.
    fn name_ending(&self, start: &str) -> Option<Range<usize>> {
        let recent = (start.len().saturating_sub(LONGEST_MARK)..=start.len()).find_map(|at| start.get(at..))?;
        // As in `ANN (laughing):` and `Ann [0:12]:`.
        let remark = recent.rfind(['(', '[']).filter(|_| recent.ends_with([')', ']']));
        let named = &recent[..remark.unwrap_or(recent.len())];
        let words: Vec<_> = named.split_whitespace().rev().collect();
        let names = words.iter().take_while(|word| is_name(word)).count();
        let starts_turn = |count: usize| match words.get(count) {
            Some(before) => !before.ends_with(is_letter) && !before.ends_with(',') || clock(before).is_some(),
            None => recent.len() == start.len(),
        };
        let count = if (1..=LABEL_WORDS).contains(&names) && starts_turn(names) {
            names
        } else if words.len() == 1 && starts_turn(1) && words[0].ends_with(is_letter) {
            1
        } else if self.has_lower_case {
            words.iter().take(names.min(LABEL_WORDS)).take_while(|word| word.len() > 1 && is_capitals(word)).count()
        } else {
            0
        };
        let first = words[..count].last()?.trim_start_matches(|c| !is_letter(c));
        Some(self.range_of(first).start..self.range_of(recent).end)
    }

    /// The labels of a line that end in a colon.
    fn labels(&self, line: &str) -> Vec<Range<usize>> {
        let label = |(at, colon): (usize, &str)| {
            let name = self.name_ending(&line[..at])?;
            let is_glued = colon == ":" && line[at + 1..].starts_with(|c| is_letter(c) || c == '/');
            let is_plain_label = name.len() > 1 && is_capitals(&self.all[name.clone()]) && self.has_lower_case;
            let is_number =
                line[..at].ends_with(char::is_numeric) && line[at + colon.len()..].starts_with(char::is_numeric);
            let with_colon = name.start..name.end + colon.len();
            ((!is_glued || is_plain_label) && !is_number && !self.is_in_entry(&with_colon)).then_some(name)
        };
        line.match_indices([':', '：']).filter_map(label).collect()
    }

    /// What may be the time stamp of a line: a clock at its start, or one at its end with no more than a name before it.
    fn stamp(&self, line: &str) -> Option<Range<usize>> {
        let mut words = line.split_whitespace();
        let first = words.next()?;
        if clock(first.trim_end_matches(':')).is_some() {
            return Some(self.range_of(first));
        }
        let last = words.next_back().filter(|last| clock(last).is_some())?;
        let is_named = words.clone().nth(LABEL_WORDS - 1).is_none() && is_name(first) && words.all(is_name);
        is_named.then(|| self.range_of(first).start..self.range_of(last).end)
    }

    fn add_labels_and_stamps(&self, marks: &mut Vec<Mark>) {
        let mut labels = Vec::new();
        let mut stamps = Vec::new();
        let mut previous = "";
        for line in self.all.split(['\n', '\r']).filter(|line| !line.is_empty()) {
            // The heading of a subtitle, with its number above it.
            if line.contains("-->") && is_only_clocks(line.trim()) {
                marks.push(Mark::nothing(self.range_of(line)));
                marks.extend(previous.trim().parse::<u32>().is_ok().then(|| Mark::nothing(self.range_of(previous))));
            }
            previous = line;
            // Markdown's headings and quotations, and a change of speaker in captions.
            let lead = line.split_whitespace().next().filter(|lead| lead.chars().all(|c| c == '#' || c == '>'));
            marks.extend(lead.filter(|lead| !(self.is_entry)(lead)).map(|lead| Mark::nothing(self.range_of(lead))));
            if line.contains([':', '：']) {
                let words = line.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_ascii_digit()));
                let certain = words.filter(|word| clock(word) == Some(Clock::Stamp));
                marks.extend(certain.map(|stamp| Mark::nothing(self.range_of(stamp))));
                labels.extend(self.labels(line));
                stamps.extend(self.stamp(line));
            }
        }

        let mut uses = FxHashMap::<&str, usize>::default();
        labels.iter().for_each(|label| *uses.entry(&self.all[label.clone()]).or_default() += 1);
        let said = |is_plain: bool| if is_plain { Said::Seldom } else { Said::Often };
        for label in labels {
            let name = &self.all[label.clone()];
            let is_plain = is_capitals(name) || uses[name] > 1 || name.to_ascii_lowercase().contains("speaker");
            marks.push(Mark::label(label, said(is_plain)));
        }
        let is_habit = stamps.len() > 1;
        for stamp in stamps {
            marks.push(Mark::label(stamp.clone(), said(is_habit || self.all[stamp].starts_with('0'))));
        }
    }
}
