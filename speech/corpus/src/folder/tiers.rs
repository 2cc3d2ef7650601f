//! Which tiers of a TextGrid are speakers, and what they say.
//!
//! Most tiers of a real TextGrid are not speech but about speech: its words, its phones, a translation, notes. A tier's
//! [`Level`] is told from its name and its labels. Of tiers that cut the same time at the same places, the first is the
//! transcript.

use io_formats::textgrid::{Interval, TextGrid, Tier, TierKind};

const REMARK_NAMES: &[&str] = &[
    "comment",
    "comments",
    "flags",
    "gloss",
    "glosses",
    "note",
    "notes",
    "remark",
    "remarks",
    "silences",
    "translation",
    "translations",
];
const WORD_NAMES: &[&str] = &["word", "words"];
const SUBWORD_NAMES: &[&str] = &[
    "consonant",
    "consonants",
    "phone",
    "phoneme",
    "phonemes",
    "phones",
    "syllable",
    "syllables",
    "tone",
    "tones",
    "vowel",
    "vowels",
];
/// What other aligners write for a pause in a tier of words.
const PAUSE_LABELS: &[&str] = &["sil", "sp", "<eps>", "<p:>", "<sil>"];

/// A tier is like another if this share of it is, since people's tiers are never quite regular.
const MOST: f64 = 0.8;
/// Two boundaries this many seconds apart were meant to be the same.
const SAME_TIME: f64 = 0.05;
/// In seconds. The median phone lasts under 0.1 s, and the median word of running speech over 0.2 s.
const LONGEST_MEDIAN_PHONE: f64 = 0.15;
/// In seconds. Longer labels without spaces are sentences of a script that has none.
const LONGEST_MEDIAN_WORD: f64 = 1.0;
/// Words are joined into utterances, which reach this many seconds past them so that their edges are free to move.
const WORD_MARGIN: f64 = 1.0;

/// What a tier's labels are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    Utterances,
    Words,
    /// Phones, syllables and the like.
    Subwords,
    Remarks,
}

/// A tier's name without the numbers that keep names unique, as in `words (2)`.
fn without_numbers(mut name: &str) -> &str {
    while let Some((start, number)) = name.trim_end().strip_suffix(')').and_then(|rest| rest.rsplit_once('('))
        && number.parse::<u32>().is_ok()
    {
        name = start;
    }
    name.trim()
}

/// The level that a tier's name gives it, and the speaker before that, as in `Ann - words`.
fn named_level(name: &str) -> Option<(Level, &str)> {
    let is_separator = |c: char| !c.is_alphanumeric();
    let is_among = |word: &str, names: &[&str]| names.iter().any(|name| word.eq_ignore_ascii_case(name));
    let name = without_numbers(name);
    let last_word = name.rsplit(is_separator).next().unwrap_or_default();
    let speaker = name[..name.len() - last_word.len()].trim_end_matches(is_separator);
    if name.split(is_separator).any(|word| is_among(word, REMARK_NAMES)) {
        Some((Level::Remarks, speaker))
    } else if is_among(last_word, WORD_NAMES) {
        Some((Level::Words, speaker))
    } else {
        is_among(last_word, SUBWORD_NAMES).then_some((Level::Subwords, speaker))
    }
}

fn length(interval: &Interval) -> f64 {
    interval.end - interval.start
}

fn is_same_time(first: f64, second: f64) -> bool {
    (first - second).abs() <= SAME_TIME
}

/// An interval tier that has text.
pub(super) struct Labelled<'a> {
    pub name: &'a str,
    /// In order of time.
    pub labels: Vec<&'a Interval>,
    named: Option<(Level, &'a str)>,
    level: Level,
}

impl<'a> Labelled<'a> {
    /// Those of a grid.
    pub fn all(grid: &'a TextGrid) -> Vec<Self> {
        grid.tiers.iter().filter(|tier| tier.kind == TierKind::Intervals).filter_map(Self::new).collect()
    }

    fn new(tier: &'a Tier) -> Option<Self> {
        let mut labels: Vec<_> = tier.intervals.iter().filter(|interval| !interval.text.trim().is_empty()).collect();
        if labels.is_empty() {
            return None;
        }
        labels.sort_by(|a, b| a.start.total_cmp(&b.start));
        let mut tier = Self { name: &tier.name, labels, named: named_level(&tier.name), level: Level::Utterances };
        tier.level = tier.find_level();
        if tier.level == Level::Words {
            tier.labels.retain(|label| !PAUSE_LABELS.contains(&label.text.trim()));
        }
        (!tier.labels.is_empty()).then_some(tier)
    }

    fn seconds(&self) -> f64 {
        self.labels.iter().copied().map(length).sum()
    }

    fn find_level(&self) -> Level {
        let phrases = self.labels.iter().filter(|label| label.text.split_whitespace().nth(1).is_some());
        let holds_phrases = phrases.copied().map(length).sum::<f64>() > self.seconds() / 2.0;
        match self.named {
            Some((Level::Remarks, _)) => return Level::Remarks,
            _ if holds_phrases => return Level::Utterances,
            Some((level, _)) => return level,
            None => {}
        }
        let mut lengths: Vec<_> = self.labels.iter().copied().map(length).collect();
        lengths.sort_by(f64::total_cmp);
        let median = lengths[lengths.len() / 2];
        let touching = self.labels.windows(2).filter(|pair| is_same_time(pair[0].end, pair[1].start)).count();
        if median < LONGEST_MEDIAN_PHONE {
            Level::Subwords
        } else if median < LONGEST_MEDIAN_WORD && 2 * touching >= self.labels.len() {
            Level::Words
        } else {
            Level::Utterances
        }
    }

    fn is_named(&self, level: Level) -> bool {
        self.named.is_some_and(|(own, _)| own == level)
    }

    /// Who speaks. Empty for a tier that is just `words`.
    pub fn speaker(&self) -> &'a str {
        match self.named {
            Some((Level::Words | Level::Subwords, speaker)) if self.level != Level::Utterances => speaker,
            _ => self.name,
        }
    }

    /// The labels that reach into `start..end`.
    fn labels_within(&self, start: f64, end: f64) -> impl Iterator<Item = &Interval> {
        let first = self.labels.partition_point(|label| label.end <= start);
        self.labels[first..].iter().copied().take_while(move |label| label.start < end)
    }

    /// Whether most of the time of its labels is labelled in `other` too.
    fn lies_within(&self, other: &Self) -> bool {
        let mut shared = 0.0;
        for label in &self.labels {
            for theirs in other.labels_within(label.start, label.end) {
                shared += label.end.min(theirs.end) - label.start.max(theirs.start);
            }
        }
        shared >= MOST * self.seconds()
    }

    /// Whether most of its labels start and end with a run of at most `longest_run` labels of `other`.
    fn has_boundaries_of(&self, other: &Self, longest_run: usize) -> bool {
        let is_a_run = |label: &&&Interval| {
            let run: Vec<_> = other.labels_within(label.start + SAME_TIME, label.end - SAME_TIME).collect();
            (1..=longest_run).contains(&run.len())
                && is_same_time(run[0].start, label.start)
                && is_same_time(run[run.len() - 1].end, label.end)
        };
        self.labels.iter().filter(is_a_run).count() as f64 >= MOST * self.labels.len() as f64
    }

    /// Whether it says again what `original` says: a translation, say, or the same speech in longer or shorter turns.
    fn repeats(&self, original: &Self) -> bool {
        if original.is_named(Level::Subwords) || !self.lies_within(original) {
            return false;
        }
        match (self.level, original.level) {
            (Level::Utterances, Level::Utterances) => {
                self.has_boundaries_of(original, usize::MAX) || original.has_boundaries_of(self, usize::MAX)
            }
            (Level::Utterances, Level::Words) => self.has_boundaries_of(original, 1),
            (Level::Words, Level::Utterances) => true,
            (Level::Words, Level::Words) => {
                let are_named = [self, original].iter().all(|it| it.is_named(Level::Words) && !it.speaker().is_empty());
                !are_named || self.speaker() == original.speaker()
            }
            _ => false,
        }
    }

    /// Whether its labels are utterances as they stand, and need not be joined.
    pub fn holds_utterances(&self) -> bool {
        matches!(self.level, Level::Utterances | Level::Remarks)
    }

    /// Its utterances, in a grid that ends at `grid_end`.
    pub fn utterances(&self, grid_end: f64) -> Vec<Interval> {
        if self.holds_utterances() {
            return self.labels.iter().copied().cloned().collect();
        }
        let join = |words: &[&Interval]| {
            let last_end = words[words.len() - 1].end;
            let texts: Vec<_> = words.iter().map(|word| word.text.trim()).collect();
            let end = (last_end + WORD_MARGIN).min(grid_end.max(last_end));
            Interval { start: (words[0].start - WORD_MARGIN).max(0.0), end, text: texts.join(" ") }
        };
        self.labels.chunk_by(|a, b| b.start - a.end < 2.0 * WORD_MARGIN).map(join).collect()
    }
}

/// The speakers among `tiers`. Tiers with the same intervals are speakers if `speak_at_once` says that the audio has
/// several voices in them.
pub(super) fn speakers<'t, 'a>(
    tiers: &'t [Labelled<'a>],
    speak_at_once: impl Fn(&[&Interval]) -> bool,
) -> Vec<&'t Labelled<'a>> {
    let is_repetition = |index: usize| {
        let tier = &tiers[index];
        let is_original = |(other_index, other): (usize, &Labelled<'_>)| {
            other_index != index && tier.repeats(other) && (other_index < index || !other.repeats(tier))
        };
        tiers.iter().enumerate().any(is_original) && !(tier.holds_utterances() && speak_at_once(&tier.labels))
    };
    let is_speech = |&index: &usize| matches!(tiers[index].level, Level::Utterances | Level::Words);
    (0..tiers.len()).filter(is_speech).filter(|&index| !is_repetition(index)).map(|index| &tiers[index]).collect()
}

/// Whether a tier is the one that the user calls `wanted`.
pub(super) fn is_called(name: &str, wanted: &str) -> bool {
    senone_text::fold(name.trim()) == senone_text::fold(wanted.trim())
}

/// Whether a grid is an aligner's result: it has a tier of words and one of phones.
pub(super) fn is_alignment(grid: &TextGrid) -> bool {
    let has = |wanted| grid.tiers.iter().any(|tier| named_level(&tier.name).is_some_and(|(level, _)| level == wanted));
    has(Level::Words) && has(Level::Subwords)
}
