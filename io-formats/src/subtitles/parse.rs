//! From lines to cues. A cue is known by its line of times, since numbers and blank lines are often missing or extra.

use super::{Cue, Dialect, Subtitles};
use crate::error::{ensure, excerpt};
use crate::{Error, Result, text};

/// How a WebVTT file starts.
pub(super) const SIGNATURE: &str = "WEBVTT";
/// The first words of WebVTT's blocks that are not cues.
const BLOCKS: [&str; 4] = [SIGNATURE, "NOTE", "REGION", "STYLE"];
/// With this in its header, a player shifts all the times of a file.
const TIME_MAP: &str = "X-TIMESTAMP-MAP";
const EXAMPLE: &str = "00:01:02,500 --> 00:01:04,000";

/// A line that is not blank.
#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    text: &'a str,
    follows_blank: bool,
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut previous = None;
    text::lines(text).map(move |(number, text)| {
        let follows_blank = previous.replace(number) != Some(number - 1);
        // Files that were joined have a byte-order mark at each seam.
        Line { number, text: text.trim_start_matches('\u{feff}'), follows_blank }
    })
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Parses `1:02:03,500`, `02:03.5`, `1:02:03` or `1:02:03:500`. Shifting a file may have made it negative.
pub(super) fn seconds(clock: &str) -> Option<f64> {
    let clock = clock.trim();
    let unsigned = clock.strip_prefix('-').unwrap_or(clock);
    let mut fields: Vec<_> = unsigned.split([':', ',', '.']).map(str::trim).collect();
    if !clock.contains(':') || !(3..=4).contains(&fields.len()) || !fields.iter().copied().all(is_number) {
        return None;
    }
    let fraction = if fields.len() == 4 || clock.contains([',', '.']) { fields.pop()? } else { "0" };
    let whole = fields.iter().try_fold(0.0, |sum, field| Some(60.0 * sum + f64::from(field.parse::<u32>().ok()?)))?;
    let size = whole + format!("0.{fraction}").parse::<f64>().ok()?;
    Some(if unsigned.len() < clock.len() { -size } else { size })
}

/// The cue that a line of times starts. Word processors and translators change its arrow and add spaces.
fn cue_at(line: &str) -> Option<Cue> {
    let (before, after) = line.split_once(['>', '→'])?;
    let start = seconds(before.trim_end_matches(['-', '–', '—', ' ']))?;
    let (end, rest) = after.split_at(after.find(char::is_alphabetic).unwrap_or(after.len()));
    // Some exports have the text on this line too.
    let are_settings = rest.split_whitespace().all(|setting| setting.contains(':'));
    let (settings, markup) = if are_settings { (rest, "") } else { ("", rest) };
    Some(Cue { start, end: seconds(end)?, settings: settings.into(), markup: markup.into(), ..Cue::default() })
}

/// Whether a line that starts no cue was meant to.
fn is_like_times(line: &str) -> bool {
    let colons = line.matches(':').count();
    let has_two_clocks = colons >= 4 && !line.contains(char::is_alphabetic);
    line.starts_with(|first: char| first.is_ascii_digit()) && (has_two_clocks || (colons > 0 && line.contains("-->")))
}

/// Whether `line`, the last before the line of `times`, names that cue and is not the text of the `previous` one.
fn is_id(line: Line<'_>, times: Line<'_>, previous: Option<&Cue>) -> bool {
    if !times.follows_blank {
        return is_number(line.text) || (line.follows_blank && !line.text.starts_with(SIGNATURE));
    }
    let number = |text: &str| text.parse::<u32>().ok().map(u64::from);
    let expected = previous.map_or(Some(1), |cue| Some(number(&cue.id)? + 1));
    line.follows_blank && expected.is_some() && number(line.text) == expected
}

impl Subtitles {
    /// Whether `text` starts as subtitles do.
    pub fn is_start(text: &str) -> bool {
        text.trim_start().starts_with(SIGNATURE) || lines(text).take(2).any(|line| cue_at(line.text).is_some())
    }

    /// Parses either dialect. Text that does not start with `WEBVTT` is SubRip.
    pub fn parse(text: &str) -> Result<Self> {
        let is_web = text.trim_start().starts_with(SIGNATURE);
        let dialect = if is_web { Dialect::WebVtt } else { Dialect::SubRip };
        let mut subtitles = Self { dialect, ..Self::default() };
        let mut pending = Vec::<Line<'_>>::new();
        for line in lines(text) {
            if let Some(mut cue) = cue_at(line.text) {
                if let Some(id) = pending.pop_if(|last| is_id(*last, line, subtitles.cues.last())) {
                    cue.id = id.text.into();
                }
                subtitles.add_lines(&std::mem::take(&mut pending));
                subtitles.cues.push(cue);
                continue;
            }
            let may_be_times = line.follows_blank || pending.last().is_some_and(|last| is_number(last.text));
            if may_be_times && is_like_times(line.text) {
                let message = format!("expected times such as {EXAMPLE}, found {}", excerpt(line.text));
                return Err(Error::malformed(message).at_line(line.number));
            }
            pending.push(line);
        }
        let is_subtitles = is_web || pending.is_empty() || !subtitles.cues.is_empty();
        ensure!(is_subtitles, "these are not subtitles, since no line has times such as {EXAMPLE}");
        subtitles.add_lines(&pending);
        Ok(subtitles)
    }

    /// Adds the `lines` that follow the last cue's times, or that come before the first cue.
    fn add_lines(&mut self, lines: &[Line<'_>]) {
        let is_web = self.dialect == Dialect::WebVtt;
        let join = |block: &[Line<'_>]| {
            let kept = block.iter().map(|line| line.text).filter(|line| !line.starts_with(TIME_MAP));
            kept.collect::<Vec<_>>().join("\n")
        };
        let is_text = |block: &&[Line<'_>]| {
            let first_word = block[0].text.split_whitespace().next().unwrap_or_default();
            !(is_web && block[0].follows_blank && BLOCKS.contains(&first_word))
        };
        let blocks = lines.chunk_by(|_, next| !next.follows_blank);
        match self.cues.last_mut() {
            Some(cue) => {
                let beside_times = Some(std::mem::take(&mut cue.markup)).filter(|text| !text.is_empty());
                let all: Vec<_> = beside_times.into_iter().chain(blocks.filter(is_text).map(join)).collect();
                cue.markup = all.join("\n");
            }
            None if is_web => self.header = blocks.map(join).collect::<Vec<_>>().join("\n\n"),
            None => {}
        }
    }
}
