//! Files that list audio with its text: JSON lines, tables with a header, and the lists of LJSpeech and LibriSpeech.

use crate::json;
use frontend::Span;
use io_formats::{Error, Result, excerpt, text};
use serde_json::Value;
use std::collections::HashSet;
use std::path::Path;

// The names of fields and columns. The first that a row has is taken.
const AUDIO: &[&str] = &[
    "audio_filepath",
    "audio_path",
    "audio_file",
    "audio",
    "path",
    "file_name",
    "filename",
    "filepath",
    "file_path",
    "file",
    "wav_filename",
    "wav_path",
    "wav",
];
/// Failing those, the audio may be named after this.
const ID: &[&str] = &["id"];
const TEXT: &[&str] =
    &["normalized_text", "normalized_transcription", "text", "sentence", "transcript", "transcription", "txt"];
const SPEAKER: &[&str] = &["speaker", "speaker_id", "speaker_name", "client_id", "spk", "spk_id"];

const SEPARATORS: [u8; 4] = [b'|', b'\t', b';', b','];
/// A header is sought in this many lines, since a title may stand above it.
const HEADER_LINES: usize = 10;
const LAYOUT: &str = "a manifest has lines such as {\"audio_filepath\": \"a.wav\", \"text\": \"…\"} or a|text, or a \
                      header with the columns `path` and `text`";

/// One utterance.
pub(crate) struct Row {
    pub line: usize,
    /// A path, with or without its extension.
    pub audio: String,
    pub text: String,
    /// Empty if the row names nobody.
    pub speaker: String,
    pub span: Span,
}

/// The rows of a file. One that cannot be read does not stop the others.
pub(crate) struct Manifest {
    pub rows: Vec<Result<Row>>,
    /// Whether it is in LJSpeech's layout and names nobody, so that it is of one speaker.
    pub is_one_speaker: bool,
}

/// Whether a JSON value is a row.
pub(crate) fn names_audio(value: &Value) -> bool {
    AUDIO.iter().any(|name| value.get(name).is_some())
}

/// Whether a file is one of LibriSpeech's, such as `19-198.trans.txt`.
pub(crate) fn is_librispeech(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().to_ascii_lowercase().ends_with(b".trans.txt")
}

/// The row whose fields are found by their names.
fn named_row(line: usize, field: impl Fn(&str) -> Option<String>) -> Result<Row> {
    let first = |names: &[&str]| names.iter().find_map(|name| field(name).filter(|value| !value.trim().is_empty()));
    let fault = |message: String| Error::malformed(message).at_line(line);
    let seconds = |names: &[&str]| {
        let parse = |value: String| {
            let number = value.trim().replace(',', ".").parse::<f64>();
            number.map_err(|_| fault(format!("expected a time in seconds, found {}", excerpt(&value))))
        };
        first(names).map(parse).transpose()
    };
    let audio = first(AUDIO).or_else(|| first(ID)).ok_or_else(|| fault("it names no audio file".into()))?;
    // Without a start, a duration only says how long the file is.
    let span = match seconds(&["offset", "start", "start_time"])? {
        Some(start) => {
            let end = seconds(&["end", "end_time"])?.or(seconds(&["duration"])?.map(|length| start + length));
            Span { start, end, channel: None }
        }
        None => Span::WHOLE,
    };
    let speaker = first(SPEAKER).unwrap_or_default().trim().into();
    Ok(Row { line, audio: audio.trim().into(), text: first(TEXT).unwrap_or_default(), speaker, span })
}

fn json_row(line: usize, object: &Value) -> Result<Row> {
    named_row(line, |name| match object.get(name)? {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        // Hugging Face's audio.
        other => other["path"].as_str().map(String::from),
    })
}

fn json_rows(content: &str) -> Result<Vec<Result<Row>>> {
    if content.trim_start().starts_with('[') {
        let list = json::parse(content, 1)?;
        return Ok(list.as_array().into_iter().flatten().map(|object| json_row(1, object)).collect());
    }
    Ok(text::lines(content).map(|(line, text)| json_row(line, &json::parse(text, line)?)).collect())
}

/// The cells of a line of a table with tabs or bars. In those a quote is text, and may be alone, unless a spreadsheet
/// has put the cell in quotes and doubled those inside.
fn plain_cells(line: &str, separator: u8, is_all_quoted: bool) -> Vec<String> {
    let unquote = |cell: &str| match cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inside) if is_all_quoted || inside.contains("\"\"") => inside.replace("\"\"", "\""),
        _ => cell.into(),
    };
    line.split(char::from(separator)).map(str::trim).map(unquote).collect()
}

/// The rows of a table that are not empty, each with its line.
fn table(content: &str, separator: u8) -> Box<dyn Iterator<Item = (usize, Vec<String>)> + '_> {
    let has_text = |(_, cells): &(usize, Vec<String>)| cells.iter().any(|cell| !cell.trim().is_empty());
    if matches!(separator, b'\t' | b'|') {
        let cells = move |(line, text): (usize, &str)| (line, plain_cells(text, separator, text.starts_with('"')));
        // Trimming a line would take an empty first cell with it.
        let lines = content.lines().flat_map(|line| line.trim_end_matches('\r').split('\r'));
        return Box::new((1..).zip(lines).map(cells).filter(has_text));
    }
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.delimiter(separator).has_headers(false).flexible(true).from_reader(content.as_bytes());
    let cells = |record: csv::StringRecord| {
        (record.position().map_or(0, |position| position.line() as usize), record.iter().map(String::from).collect())
    };
    Box::new(reader.into_records().flatten().map(cells).filter(has_text))
}

/// `None` unless a header with this separator names the audio and, if it `needs_text`, the text.
fn rows_under_header(content: &str, separator: u8, needs_text: bool) -> Option<Vec<Result<Row>>> {
    let mut rows = table(content, separator);
    let as_header = |(_, cells): (usize, Vec<String>)| {
        let names: Vec<_> =
            cells.iter().map(|cell| cell.trim_matches([' ', '"']).to_lowercase().replace(' ', "_")).collect();
        let has = |wanted: &[&str]| names.iter().any(|name| wanted.contains(&name.as_str()));
        let is_header = if has(TEXT) { has(AUDIO) || has(ID) } else { has(AUDIO) && !needs_text };
        is_header.then_some(names)
    };
    let names = rows.by_ref().take(HEADER_LINES).find_map(as_header)?;
    let row = |(line, cells): (usize, Vec<String>)| {
        if cells.iter().skip(names.len()).any(|cell| !cell.trim().is_empty()) {
            let message = "it has more cells than the header; put its text in quotes";
            return Err(Error::malformed(message).at_line(line));
        }
        named_row(line, |wanted| cells.get(names.iter().position(|name| name == wanted)?).cloned())
    };
    Some(rows.map(row).collect())
}

/// LJSpeech has `id|text|normalised text`, and corpora after its pattern put a speaker before or after the text. So the
/// text is in the last of the long columns, and a short one whose values recur holds speakers.
fn without_header(content: &str, separator: u8) -> Manifest {
    let table: Vec<_> = table(content, separator).collect();
    let mut columns = Vec::<Vec<&str>>::new();
    for (_, cells) in &table {
        columns.resize(columns.len().max(cells.len()), Vec::new());
        for (column, cell) in columns.iter_mut().zip(cells).skip(1) {
            column.extend(Some(cell.as_str()).filter(|cell| !cell.is_empty()));
        }
    }
    let mean_length = |column: &Vec<&str>| column.iter().map(|cell| cell.len()).sum::<usize>() / column.len().max(1);
    let lengths: Vec<_> = columns.iter().map(mean_length).collect();
    let longest = lengths.iter().copied().max().unwrap_or(0);
    let is_text = |index: usize| 2 * lengths[index] > longest;
    let recurs = |column: &[&str]| column.iter().collect::<HashSet<_>>().len() < column.len();
    let is_length = |column: &[&str]| column.iter().any(|cell| cell.contains('.') && cell.parse::<f64>().is_ok());
    let speakers = (1..columns.len()).find(|&at| !is_text(at) && recurs(&columns[at]) && !is_length(&columns[at]));
    let row = |(line, cells): &(usize, Vec<String>)| {
        let text = (1..cells.len()).rfind(|&at| is_text(at) && !cells[at].is_empty()).map(|at| cells[at].clone());
        let speaker = speakers.and_then(|at| cells.get(at).cloned()).unwrap_or_default();
        Ok(Row { line: *line, audio: cells[0].clone(), text: text.unwrap_or_default(), speaker, span: Span::WHOLE })
    };
    Manifest { rows: table.iter().map(row).collect(), is_one_speaker: speakers.is_none() }
}

/// An id is the reader, the chapter and a number, with hyphens between.
fn librispeech_row((line, text): (usize, &str)) -> Result<Row> {
    let (id, text) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let reader = id.split('-').next().unwrap_or_default();
    Ok(Row { line, audio: id.into(), text: text.trim().into(), speaker: reader.into(), span: Span::WHOLE })
}

/// Whether `separator` divides the rows of a table that has no header. Any but the bar may also be in a text, and must
/// give every row as many cells.
fn divides(content: &str, separator: u8) -> bool {
    let widths = || table(content, separator).map(|(_, cells)| cells.len());
    if separator == b'|' {
        return is_most(widths().map(|width| width > 1));
    }
    let Some(first) = widths().next() else { return false };
    first > 1 && widths().all(|width| width == first) && rows_under_header(content, separator, false).is_none()
}

/// Whether most of the first few are true.
fn is_most(tests: impl Iterator<Item = bool>) -> bool {
    tests.take(HEADER_LINES).map(|holds| if holds { 1 } else { -1 }).sum::<i32>() > 0
}

/// How sure it is that a file is a manifest.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Claim {
    /// The user or its name says so. For recognition it need not have text.
    Declared { needs_text: bool },
    /// It is just a table in a corpus, and must have a header with audio and text, or LJSpeech's bars.
    Possible,
}

impl Claim {
    fn needs_text(self) -> bool {
        self != Self::Declared { needs_text: false }
    }
}

fn parse(path: &Path, content: &str, claim: Claim) -> Result<Manifest> {
    let is_json = content.trim_start().starts_with(['{', '['])
        || is_most(text::lines(content).map(|(_, line)| line.starts_with('{')));
    let headerless = if claim == Claim::Possible { &SEPARATORS[..1] } else { &SEPARATORS };
    let rows = if is_librispeech(path) {
        text::lines(content).map(librispeech_row).collect()
    } else if is_json {
        json_rows(content)?
    } else if let Some(rows) = SEPARATORS.iter().find_map(|&it| rows_under_header(content, it, claim.needs_text())) {
        rows
    } else if let Some(&separator) = headerless.iter().find(|&&it| divides(content, it)) {
        return Ok(without_header(content, separator));
    } else {
        Vec::new()
    };
    Ok(Manifest { rows, is_one_speaker: false })
}

impl Manifest {
    /// Fails unless some row names audio and, if that is needed, has text.
    pub fn read(path: &Path, claim: Claim) -> Result<Self> {
        let manifest = parse(path, &text::read(path)?, claim).map_err(|error| error.in_file(path.display()))?;
        if !manifest.rows.iter().flatten().any(|row| !claim.needs_text() || !row.text.is_empty()) {
            return Err(Error::unsuitable(path, format!("lists no audio with its text; {LAYOUT}")));
        }
        Ok(manifest)
    }
}
