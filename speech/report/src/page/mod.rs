//! The page and its data. Users' text reaches the page only as JSON, and the scripts only ever show it as text.

use crate::scripts::{self, write_script};
use crate::sound::{self, Clip};
use crate::{Audio, Interval, Remark, Report, Utterance};
use frontend::Span;
use io_formats::{Error, ErrorKind};
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::Path;

/// A script of tiers is closed when it has this many bytes.
const SHARD_BYTES: usize = 1 << 19;
/// The page's code, in the order in which it runs.
const CODE: [&str; 10] = [
    include_str!("data.js"),
    include_str!("search.js"),
    include_str!("address.js"),
    include_str!("draw.js"),
    include_str!("player.js"),
    include_str!("viewer.js"),
    include_str!("transcript.js"),
    include_str!("glance.js"),
    include_str!("lists.js"),
    include_str!("controls.js"),
];

/// What the list shows of an utterance, and where the rest is.
#[derive(Serialize)]
struct Row {
    number: usize,
    id: String,
    speaker: String,
    start: f64,
    end: f64,
    confidence: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<String>,
    /// The labels of its word tier, with tabs between them.
    text: String,
    /// By flag or note, the numbers of the words that have it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    notes: BTreeMap<String, Vec<usize>>,
    /// Which script holds its tiers, and at which place.
    tiers: (usize, usize),
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    /// How many scripts hold its sound.
    pieces: usize,
    /// Why its audio could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    unreadable: Option<String>,
    #[serde(skip)]
    recording: usize,
    #[serde(skip)]
    channel: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Index<'a> {
    title: &'a str,
    unknown_words: &'a [crate::UnknownWord],
    skipped: &'a [crate::Skipped],
    sound_hours: f64,
    files: &'a str,
    rate: u32,
    piece: usize,
    words: usize,
    /// Each remark's caption and meaning.
    meanings: &'a [[&'a str; 2]],
    rows: &'a [Row],
}

fn thousandths(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

fn rounded(confidence: Option<f32>) -> Option<f64> {
    confidence.filter(|value| !value.is_nan()).map(|value| thousandths(value.clamp(0.0, 1.0).into()))
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("strings, numbers and lists are always valid JSON")
}

fn tier(intervals: &[Interval]) -> Vec<impl Serialize> {
    let milliseconds = |seconds: f64| (seconds * 1000.0).round() as i64;
    intervals
        .iter()
        .map(|i| (milliseconds(i.start), milliseconds(i.end), &i.label, rounded(i.confidence), &i.flag))
        .collect()
}

impl Row {
    fn new(number: usize, tiers: (usize, usize), utterance: Utterance) -> Self {
        let Utterance { id, speaker, recording, file, channel, start, end, confidence, flags, words, .. } = utterance;
        let path = file.and_then(|file| std::path::absolute(file).ok()).map(|path| path.display().to_string());
        let start = thousandths(start.max(0.0));
        let labels: Vec<_> = words.iter().map(|word| word.label.replace('\t', " ")).collect();
        let mut notes = BTreeMap::<_, Vec<_>>::new();
        for (number, word) in words.into_iter().enumerate() {
            if let Some(flag) = word.flag {
                notes.entry(flag).or_default().push(number);
            }
        }
        Self {
            number,
            id,
            speaker,
            start,
            end: thousandths(end.max(start)),
            confidence: rounded(confidence),
            flags,
            text: labels.join("\t"),
            notes,
            tiers,
            path,
            pieces: 0,
            unreadable: None,
            recording,
            channel,
        }
    }
}

/// Writes the tiers, and returns the rows in the order given with the number of words.
fn write_tiers(utterances: &mut dyn Iterator<Item = Utterance>, files: &Path) -> io_formats::Result<(Vec<Row>, usize)> {
    let (mut rows, mut words, mut utterances) = (Vec::new(), 0, utterances.peekable());
    let (mut shard, mut shards, mut bytes) = (Vec::new(), 0, 0);
    while let Some(utterance) = utterances.next() {
        let json = to_json(&[tier(&utterance.words), tier(&utterance.phones)]);
        (bytes, words) =
            (bytes + json.len(), words + utterance.words.iter().filter(|word| !word.label.is_empty()).count());
        rows.push(Row::new(rows.len(), (shards, shard.len()), utterance));
        shard.push(json);
        if bytes >= SHARD_BYTES || utterances.peek().is_none() {
            write_script(files, &format!("tiers-{shards}"), &format!("[{}]", shard.join(",")))?;
            (shard, shards, bytes) = (Vec::new(), shards + 1, 0);
        }
    }
    Ok((rows, words))
}

/// The clips of the first rows, up to the one that reaches `hours`.
fn clips(rows: &[Row], hours: f64) -> Vec<Clip> {
    let mut left = hours * 3600.0;
    let clip = |row: &Row| {
        let span = Span { start: row.start, end: Some(row.end), channel: row.channel };
        let wanted = left > 0.0;
        left -= row.end - row.start;
        wanted.then_some(Clip { number: row.number, recording: row.recording, span })
    };
    rows.iter().map_while(clip).collect()
}

pub(crate) fn render(
    report: &Report,
    utterances: &mut dyn Iterator<Item = Utterance>,
    audio: &Audio<'_>,
    page: &Path,
) -> io_formats::Result<Vec<u8>> {
    let files_name = scripts::folder_name(page);
    let files = scripts::folder(page);
    if !scripts::has_room_for_scripts(page) {
        let message = "holds other files under the names of a report's scripts; give the page another name";
        return Err(Error::new(ErrorKind::Io(std::io::ErrorKind::AlreadyExists), message).in_file(files.display()));
    }
    // The speech of an earlier report must not travel with this one.
    scripts::remove_scripts(page)?;
    io_formats::guard::create_folder(&files)?;
    let (mut rows, words) = write_tiers(utterances, &files)?;
    let rank =
        |row: &Row| (row.flags.is_empty(), row.confidence.map(|confidence| (confidence * 1000.0).round() as u32));
    rows.sort_by_cached_key(rank);

    let mut outcomes: std::collections::HashMap<_, _> =
        sound::write(clips(&rows, report.sound_hours), audio, &files)?.into_iter().collect();
    for row in &mut rows {
        match outcomes.remove(&row.number) {
            Some(Ok(pieces)) => row.pieces = pieces,
            Some(Err(reason)) => row.unreadable = Some(reason),
            None => {}
        }
    }

    let Report { title, unknown_words, skipped, sound_hours } = report;
    let (sound_hours, rate, piece) = (*sound_hours, sound::RATE, sound::PIECE);
    let meanings = &Remark::ALL.map(|remark| [remark.caption(), remark.meaning()]);
    let index = Index {
        title,
        unknown_words,
        skipped,
        sound_hours,
        files: &files_name,
        rate,
        piece,
        words,
        meanings,
        rows: &rows,
    };
    // Without a `<`, nothing in the data can end its element or open a comment.
    let index = to_json(&index).replace('<', "\\u003c");
    let mut html = String::from(include_str!("page.html"));
    html += &format!("<style>\n{}</style>\n", include_str!("page.css"));
    html += &format!("<script id=\"index\" type=\"application/json\">{index}</script>\n");
    html += &format!("<script>\n\"use strict\";\n{}</script>\n", CODE.join("\n"));
    Ok(html.into_bytes())
}
