//! Which tiers of a TextGrid are speakers, and what they say.
//!
//! Most tiers of a real TextGrid are not speech but about speech: its words, its phones, a translation, notes. A tier's
//! [`Level`] is told from its name and its labels. Of tiers that cut the same time at the same places, the first is the
//! transcript.

use io_formats::elan;
use io_formats::textgrid::{Interval, TextGrid, Tier, TierKind};
use std::collections::HashSet;
use std::ops::Range;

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
pub(crate) const PAUSE_LABELS: &[&str] = &["sil", "sp", "<eps>", "<p:>", "<sil>"];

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

    /// The indices of the labels that reach into `start..end`.
    fn within(&self, start: f64, end: f64) -> Range<usize> {
        let first = self.labels.partition_point(|label| label.end <= start);
        first..self.labels.partition_point(|label| label.start < end).max(first)
    }

    /// The indices of the labels that make up `whole`, if any do: they start and end with it, and fill half of it.
    fn parts_of(&self, whole: &Interval) -> Range<usize> {
        let indices = self.within(whole.start + SAME_TIME, whole.end - SAME_TIME);
        let parts = &self.labels[indices.clone()];
        let has_its_edges = parts.first().is_some_and(|first| is_same_time(first.start, whole.start))
            && parts.last().is_some_and(|last| is_same_time(last.end, whole.end));
        let is_whole = has_its_edges && parts.iter().copied().map(length).sum::<f64>() >= length(whole) / 2.0;
        if is_whole { indices } else { 0..0 }
    }

    /// For each of its labels, whether it says again what `original` says there: as a translation, in longer or shorter
    /// turns, or word by word. Empty if none can.
    fn repeated_labels(&self, original: &Self) -> Vec<bool> {
        let is_within_original = |label: &&Interval| {
            let middle = label.start.midpoint(label.end);
            !original.within(middle, middle.next_up()).is_empty()
        };
        let are_named = [self, original].iter().all(|it| it.is_named(Level::Words) && !it.speaker().is_empty());
        let labels = self.labels.iter();
        match (self.level, original.level) {
            _ if original.is_named(Level::Subwords) => Vec::new(),
            (Level::Words, Level::Words) if are_named && self.speaker() != original.speaker() => Vec::new(),
            (Level::Words, _) => labels.map(is_within_original).collect(),
            (_, Level::Words) => labels.map(|label| original.parts_of(label).len() == 1).collect(),
            _ => {
                let mut repeated: Vec<_> = labels.map(|label| !original.parts_of(label).is_empty()).collect();
                for whole in &original.labels {
                    repeated[self.parts_of(whole)].fill(true);
                }
                repeated
            }
        }
    }

    /// Whether most of it says again what one or another of `originals` says.
    fn repeats(&self, originals: &[&Self]) -> bool {
        let mut repeated = vec![false; self.labels.len()];
        for original in originals {
            for (flag, is_repeated) in repeated.iter_mut().zip(self.repeated_labels(original)) {
                *flag |= is_repeated;
            }
        }
        let labels = self.labels.iter().zip(repeated).filter(|(_, is_repeated)| *is_repeated);
        let seconds: f64 = labels.map(|(label, _)| length(label)).sum();
        seconds > 0.0 && seconds >= MOST * self.seconds()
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
    let without_repetitions = |in_order: &mut dyn Iterator<Item = &'t Labelled<'a>>| {
        let mut kept = Vec::new();
        for tier in in_order {
            if !tier.repeats(&kept) || (tier.holds_utterances() && speak_at_once(&tier.labels)) {
                kept.push(tier);
            }
        }
        kept
    };
    // An earlier tier has the first claim. Then a later one may turn out to hold all that an earlier one does.
    let mut speech = tiers.iter().filter(|tier| matches!(tier.level, Level::Utterances | Level::Words));
    let downward = without_repetitions(&mut speech);
    let mut speakers = without_repetitions(&mut downward.into_iter().rev());
    speakers.reverse();
    speakers
}

/// The tiers of an ELAN file that only number the sentences which depend on them, as `story.001` does.
pub(super) fn numbering(document: &elan::Document) -> Vec<&str> {
    let is_id = |label: &Interval| {
        let text = label.text.trim();
        text.is_empty() || (text.ends_with(|last: char| last.is_ascii_digit()) && text.split_whitespace().count() <= 2)
    };
    let parents: HashSet<_> = document.tiers().iter().filter_map(|tier| tier.parent.as_ref()).collect();
    let numbering = document.tiers().iter().filter(|it| parents.contains(&it.name) && it.annotations.iter().all(is_id));
    numbering.map(|tier| tier.name.as_str()).collect()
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

/// What an alignment's labels are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Unit {
    Words,
    Phones,
}

impl Unit {
    pub(crate) const ALL: [Self; 2] = [Self::Words, Self::Phones];

    /// What to call the labels of a `unit` that may not be known.
    pub fn name(unit: Option<Self>) -> &'static str {
        match unit {
            Some(Self::Words) => "words",
            Some(Self::Phones) => "phones",
            None => "labels",
        }
    }

    /// The unit that the last such word in a name speaks of, as in `Ann - words` and `phones.3.ctm`.
    pub(crate) fn named_in(name: &str) -> Option<Self> {
        name.to_lowercase().rsplit(|c: char| !c.is_alphabetic()).find_map(|word| match word.trim_end_matches('s') {
            "word" | "wrd" => Some(Self::Words),
            "phone" | "phoneme" | "phn" => Some(Self::Phones),
            _ => None,
        })
    }

    /// Those of all the speakers of a grid. Of a speaker's several tiers the first counts, since an aligner puts its own
    /// above those of its input. If no tier is named after the unit, the first whose labels are like it is taken.
    pub(crate) fn intervals(self, grid: &TextGrid) -> Vec<&Interval> {
        let all = Labelled::all(grid);
        let (named, others): (Vec<_>, Vec<_>) = all.iter().partition(|tier| Self::named_in(tier.name).is_some());
        let mut names = HashSet::new();
        let is_wanted = |tier: &&Labelled<'_>| Self::named_in(tier.name) == Some(self) && tier.level != Level::Remarks;
        let mut tiers: Vec<_> = named.into_iter().filter(is_wanted).collect();
        tiers.retain(|tier| names.insert(without_numbers(tier.name)));
        if tiers.is_empty() {
            let level = if self == Self::Words { Level::Words } else { Level::Subwords };
            tiers.extend(others.into_iter().find(|tier| tier.named.is_none() && tier.level == level));
        }
        tiers.into_iter().flat_map(|tier| tier.labels.iter().copied()).collect()
    }
}
