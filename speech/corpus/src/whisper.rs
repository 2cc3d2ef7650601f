//! What Whisper recognised, in the JSON of its many programs.
//!
//! | Program | List | Times |
//! | --- | --- | --- |
//! | openai-whisper, WhisperX, the API's `verbose_json` | `segments`, or only `words` | `start`, `end` |
//! | whisper.cpp | `transcription` | `offsets`, in milliseconds |
//! | Transformers | `chunks` | `timestamp` |
//! | The API's `json` | none, only a `text` | |

use crate::{json, manifest};
use io_formats::subtitles::{Cue, Subtitles};
use io_formats::{Result, text};
use serde_json::Value;

const LISTS: [&str; 4] = ["segments", "transcription", "chunks", "words"];
/// In seconds. Longer pieces without spaces are sentences of a script that has none.
const LONGEST_MEAN_WORD: f64 = 1.0;

/// What a file holds.
pub(crate) enum Recognised {
    Cues(Subtitles),
    Text(String),
}

/// A segment, a word or a part of one.
struct Piece<'a> {
    text: &'a str,
    speaker: &'a str,
    start: Option<f64>,
    end: Option<f64>,
}

fn piece(item: &Value) -> Option<Piece<'_>> {
    let time = |name: &str, offset: &str, index: usize| {
        let from_offset = item["offsets"][offset].as_f64().map(|milliseconds| milliseconds / 1e3);
        item[name].as_f64().or(from_offset).or(item["timestamp"][index].as_f64())
    };
    Some(Piece {
        text: item["text"].as_str().or(item["word"].as_str())?,
        speaker: item["speaker"].as_str().unwrap_or_default(),
        start: time("start", "from", 0),
        end: time("end", "to", 1),
    })
}

fn are_words(pieces: &[Piece<'_>]) -> bool {
    let seconds: f64 = pieces.iter().filter_map(|piece| Some(piece.end? - piece.start?)).sum();
    let has_phrases = pieces.iter().any(|piece| piece.text.trim().contains(' '));
    !has_phrases && seconds < LONGEST_MEAN_WORD * pieces.len() as f64
}

/// Where Whisper's own spaces are kept, a piece without one continues a word.
fn join(words: &[Piece<'_>]) -> String {
    let texts: Vec<_> = words.iter().map(|word| word.text).collect();
    texts.join(if texts.iter().any(|text| text.starts_with(' ')) { "" } else { " " })
}

fn cues(segments: &[Piece<'_>]) -> Subtitles {
    let mut cues = Vec::<Cue>::new();
    for segment in segments {
        let start = segment.start.or(cues.last().map(|last| last.end)).unwrap_or(0.0);
        cues.push(Cue::new(start, segment.end.unwrap_or(start), segment.speaker, segment.text));
    }
    cues.retain(|cue| !cue.text().is_empty());
    Subtitles { cues, ..Subtitles::default() }
}

/// `None` if the JSON holds something else.
pub(crate) fn parse(bytes: &[u8]) -> Result<Option<Recognised>> {
    // The tokens of whisper.cpp may be parts of a character. They are not read.
    let root = json::parse(&text::decode_with_replacement(bytes)?, 1)?;
    let whole = root["text"].as_str().filter(|_| !manifest::names_audio(&root));
    let lists = LISTS.iter().map(|&name| &root[name]).chain([&root]).filter_map(Value::as_array);
    let mut candidates = lists.filter(|list| !list.first().is_some_and(manifest::names_audio));
    let pieces = candidates.find_map(|list| list.iter().map(piece).collect::<Option<Vec<_>>>());
    if pieces.iter().flatten().map(|piece| piece.text).chain(whole).any(|it| it.contains(char::REPLACEMENT_CHARACTER)) {
        text::decode(bytes)?;
    }
    Ok(match pieces {
        Some(segments) if !segments.is_empty() && !are_words(&segments) => Some(Recognised::Cues(cues(&segments))),
        // The API's words have no punctuation, and its text has.
        words => whole.map(String::from).or(words.map(|words| join(&words))).map(Recognised::Text),
    })
}
