//! Dividing text into cues, and cues into lines.
//!
//! A cue has up to two lines. The division is the one of least cost, found as Knuth and Plass (1981) break paragraphs:
//! a cue costs more the emptier it is, and a break costs less at punctuation and in a pause.

use super::timing::{LONGEST_CUE, SHORTEST_CUE};
use senone_inference::AlignedWord;
use std::ops::Range;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// In columns, of which a Chinese character takes two. It is the usual limit of broadcasters.
const LINE_WIDTH: usize = 42;
/// In seconds. No cue stays through a longer pause.
const LONGEST_PAUSE: f64 = 1.5;
/// A pause of this many seconds makes as good a break as any longer one.
const CLEAR_PAUSE: f64 = 0.5;
/// After `Mr.` or an initial there is less of a pause than this, in seconds.
const SLIGHT_PAUSE: f64 = 0.1;
/// `Prof` has this many letters.
const LONGEST_TITLE: usize = 4;

// Costs, in units of that of an empty cue. They are ordered so that a sentence gets a cue of its own unless that would
// only flash by, and so that a clause or a pause divides only what does not fit.
const FLASH_COST: f64 = 4.0;
const SENTENCE_END_COST: f64 = -2.0;
const CLAUSE_END_COST: f64 = 0.6;
const WORD_END_COST: f64 = 1.6;
const TITLE_END_COST: f64 = 4.0;
const CLEAR_PAUSE_GAIN: f64 = 1.2;
/// That of two lines of which one is longer by a whole line.
const UNEVEN_LINES_COST: f64 = 2.5;

const SENTENCE_ENDS: &[char] = &['.', '?', '!', '…', '。', '？', '！', '؟', '।'];
const CLAUSE_ENDS: &[char] = &[',', ';', ':', '–', '—', '，', '、', '；', '：', '،'];
const CLOSERS: &[char] = &[')', ']', '}', '»', '”', '’', '」', '』', '）', '》'];
const OPENERS: &[char] = &['(', '[', '{', '«', '“', '‘', '「', '『', '（', '《'];

/// The text of a cue, and the words in it.
pub(super) struct Draft<'a> {
    pub lines: String,
    pub words: &'a [AlignedWord],
}

/// Text that is never divided: a word with its punctuation, or words that hyphens join.
#[derive(Default)]
struct Piece {
    text: String,
    words: Range<usize>,
    /// Whether white space comes before it.
    is_spaced: bool,
    /// Whether it starts a paragraph or a speaker's turn, or follows a long pause.
    starts_cue: bool,
    /// Of a break before it.
    cost: f64,
}

/// Where the `gap` between two words may be divided, so that each has its own punctuation.
fn break_in(gap: &str, before: &str, after: &str) -> Option<usize> {
    let is_closing = |mark: char| [SENTENCE_ENDS, CLAUSE_ENDS, CLOSERS].iter().any(|marks| marks.contains(&mark));
    let Some(first_space) = gap.find(char::is_whitespace) else {
        // Chinese, Japanese, Thai and Lao have no spaces.
        let is_unspaced = |letter: char| letter.width() == Some(2) || ('\u{e00}'..='\u{eff}').contains(&letter);
        let may_break = before.ends_with(is_unspaced) || after.starts_with(is_unspaced) || gap.contains('—');
        return may_break.then(|| gap.find(OPENERS).unwrap_or(gap.len()));
    };
    // French puts a space before some marks.
    let rest = gap[first_space..].trim_start_matches(|mark: char| is_closing(mark) || mark.is_whitespace());
    let last_space = gap[..gap.len() - rest.len()].rfind(char::is_whitespace).unwrap_or(first_space);
    Some(gap.find(['\n', '\r']).unwrap_or(last_space))
}

/// `text` with single spaces, and without the time stamps that are not among its words.
fn tidy_gap(gap: &str) -> String {
    let is_time = |part: &str| {
        let has_clock = |it: &[u8]| it[0].is_ascii_digit() && it[1] == b':' && it[2].is_ascii_digit();
        part.as_bytes().windows(3).any(has_clock)
    };
    let mut tidy = String::new();
    for part in gap.split_inclusive(char::is_whitespace).filter(|part| !is_time(part)) {
        tidy += part.trim_end();
        if part.ends_with(char::is_whitespace) && !tidy.ends_with(' ') {
            tidy.push(' ');
        }
    }
    tidy
}

/// The cost of a break between two words, which have `gap` between them.
fn break_cost(before: &AlignedWord, gap: &str, after: &AlignedWord) -> f64 {
    let pause = after.start - before.end;
    let is_short_name = before.word.starts_with(char::is_uppercase) && before.word.chars().count() <= LONGEST_TITLE;
    let has_full_stop = gap.starts_with('.') || before.word.ends_with('.');
    let cost = if has_full_stop && is_short_name && pause < SLIGHT_PAUSE {
        TITLE_END_COST
    } else if (has_full_stop || gap.contains(SENTENCE_ENDS)) && !after.word.starts_with(char::is_lowercase) {
        SENTENCE_END_COST
    } else if gap.contains(CLAUSE_ENDS) || gap.contains(SENTENCE_ENDS) {
        CLAUSE_END_COST
    } else {
        WORD_END_COST
    };
    cost - CLEAR_PAUSE_GAIN * (pause / CLEAR_PAUSE).clamp(0.0, 1.0)
}

fn pieces(text: &str, words: &[AlignedWord]) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut piece = Piece::default();
    let mut gap_start = 0;
    for (at, word) in words.iter().enumerate() {
        let mut gap = text.get(gap_start..word.span.bytes.start).unwrap_or(" ");
        if let Some(before) = at.checked_sub(1).map(|previous| &words[previous])
            && let Some(cut) = break_in(gap, &before.word, &word.word)
        {
            let (closing, opening) = gap.split_at(cut);
            piece.text += &tidy_gap(closing);
            let has_label = tidy_gap(opening).contains(char::is_alphabetic) || opening.contains(">>");
            let has_blank_line = gap.matches('\n').nth(1).is_some();
            let next = Piece {
                words: at..at,
                is_spaced: gap.contains(char::is_whitespace),
                starts_cue: has_label || has_blank_line || word.start - before.end > LONGEST_PAUSE,
                cost: break_cost(before, closing, word),
                text: String::new(),
            };
            pieces.push(std::mem::replace(&mut piece, next));
            gap = opening;
        }
        piece.text += &tidy_gap(gap);
        piece.text += &word.word.replace(char::is_whitespace, " ");
        piece.words.end = at + 1;
        gap_start = word.span.bytes.end;
    }
    piece.text += &tidy_gap(text.get(gap_start..).unwrap_or_default());
    pieces.push(piece);
    pieces.iter_mut().for_each(|piece| piece.text = piece.text.trim().into());
    pieces
}

fn line(pieces: &[Piece]) -> String {
    let spaced: String =
        pieces.iter().flat_map(|piece| [if piece.is_spaced { " " } else { "" }, &piece.text]).collect();
    spaced.trim_start().into()
}

/// The pieces of a text, with what it takes to measure any run of them at once.
struct Measured<'a> {
    pieces: Vec<Piece>,
    words: &'a [AlignedWord],
    /// The width of all that comes before each piece, and of the whole.
    columns: Vec<usize>,
}

impl<'a> Measured<'a> {
    fn new(text: &str, words: &'a [AlignedWord]) -> Self {
        let pieces = pieces(text, words);
        let mut columns = vec![0];
        for (at, piece) in pieces.iter().enumerate() {
            columns.push(columns[at] + usize::from(piece.is_spaced) + piece.text.width().max(1));
        }
        Self { pieces, words, columns }
    }

    fn width(&self, run: Range<usize>) -> usize {
        self.columns[run.end] - self.columns[run.start] - usize::from(self.pieces[run.start].is_spaced)
    }

    fn words(&self, run: Range<usize>) -> &'a [AlignedWord] {
        &self.words[self.pieces[run.start].words.start..self.pieces[run.end - 1].words.end]
    }

    /// Where the second line of a cue starts, which is its end if one line will do. `None` if two will not.
    fn wrap(&self, run: Range<usize>) -> Option<usize> {
        if run.len() == 1 || self.width(run.clone()) <= LINE_WIDTH {
            return Some(run.end);
        }
        let widths = |at: usize| [self.width(run.start..at), self.width(at..run.end)];
        let cost = |&at: &usize| {
            let [first, second] = widths(at);
            self.pieces[at].cost + UNEVEN_LINES_COST * first.abs_diff(second) as f64 / LINE_WIDTH as f64
        };
        let fitting = (run.start + 1..run.end).filter(|&at| widths(at).iter().all(|&width| width <= LINE_WIDTH));
        fitting.min_by(|a, b| cost(a).total_cmp(&cost(b)))
    }

    /// The cost of a cue. `None` if it is too long.
    fn cost(&self, run: Range<usize>) -> Option<f64> {
        let words = self.words(run.clone());
        let start = words[0].start;
        if run.len() > 1 && words[words.len() - 1].end - start > LONGEST_CUE {
            return None;
        }
        self.wrap(run.clone())?;
        let next_start = self.pieces.get(run.end).map_or(f64::INFINITY, |next| self.words[next.words.start].start);
        let flash = if next_start - start < SHORTEST_CUE { FLASH_COST } else { 0.0 };
        let emptiness = (1.0 - self.width(run.clone()) as f64 / (2 * LINE_WIDTH) as f64).max(0.0);
        Some(self.pieces[run.start].cost + flash + emptiness * emptiness)
    }

    /// For each count of pieces, the first piece of the last cue in their best division.
    fn best_starts(&self) -> Vec<usize> {
        let mut least_costs = vec![0.0];
        let mut starts = vec![0];
        for end in 1..=self.pieces.len() {
            let mut least = f64::INFINITY;
            let mut best_start = end - 1;
            for start in (0..end).rev() {
                let Some(cost) = self.cost(start..end) else { break };
                if least_costs[start] + cost < least {
                    least = least_costs[start] + cost;
                    best_start = start;
                }
                if self.pieces[start].starts_cue {
                    break;
                }
            }
            least_costs.push(least);
            starts.push(best_start);
        }
        starts
    }
}

/// The cues of one utterance, whose `words` have their places in `text`.
pub(super) fn divide<'a>(text: &str, words: &'a [AlignedWord]) -> Vec<Draft<'a>> {
    if words.is_empty() {
        return Vec::new();
    }
    let measured = Measured::new(text, words);
    let starts = measured.best_starts();
    let mut drafts = Vec::new();
    let mut end = measured.pieces.len();
    while end > 0 {
        let start = starts[end];
        let second = measured.wrap(start..end).unwrap_or(end);
        let lines = [start..second, second..end].map(|run| line(&measured.pieces[run])).join("\n");
        drafts.push(Draft { lines, words: measured.words(start..end) });
        end = start;
    }
    drafts.reverse();
    drafts
}
