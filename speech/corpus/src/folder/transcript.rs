//! Choosing the transcript of one audio file, and dividing it into utterances.
//!
//! The first of these that has text is taken: the tiers that the caller names; a `.lab`, as MFA does; a TextGrid's
//! utterances; a `.txt`; a TextGrid's words.

use super::channels::Envelope;
use super::family::{Family, Kind, stem};
use super::tiers::{self, Labelled};
use crate::ReadOptions;
use crate::choices::list;
use crate::names::to_text;
use frontend::Span;
use io_formats::textgrid::{Interval, TextGrid};
use std::cell::LazyCell;
use std::path::{Path, PathBuf};

/// What one tier, or a plain transcript, says in one stretch.
pub(super) struct Turn {
    /// Empty if the transcript names nobody.
    pub speaker: String,
    pub span: Span,
    pub text: String,
}

/// All that is said in an audio file.
#[derive(Default)]
pub(super) struct Transcript {
    pub turns: Vec<Turn>,
    /// Where they came from, if from a file.
    pub file: Option<(Kind, PathBuf)>,
    pub grid: Option<TextGrid>,
    /// The names of the tiers that were read as speakers.
    pub speaker_tiers: Vec<String>,
    /// Those of the other tiers that have text.
    pub other_tiers: Vec<String>,
}

impl Transcript {
    fn whole(text: String, file: Option<(Kind, PathBuf)>) -> Self {
        Self { turns: vec![Turn { speaker: String::new(), span: Span::WHOLE, text }], file, ..Self::default() }
    }

    fn num_words(&self) -> usize {
        self.turns.iter().map(|turn| turn.text.split_whitespace().count()).sum()
    }
}

/// What a TextGrid has to offer.
struct FromGrid {
    transcript: Transcript,
    /// Whether it was joined from words, which are most often an earlier alignment of another transcript.
    is_joined: bool,
}

/// `Ok(None)` if there is no such file, or it has no text.
fn read_plain(family: &Family, audio: &Path, kind: Kind) -> Result<Option<Transcript>, String> {
    let Some(path) = family.transcript_of(audio, kind) else { return Ok(None) };
    let text = io_formats::text::read(path).map_err(|error| error.to_string())?;
    Ok((!text.trim().is_empty()).then(|| Transcript::whole(text, Some((kind, path.into())))))
}

fn read_grid(path: &Path, audio: &Path, options: &ReadOptions) -> Result<FromGrid, String> {
    let grid = TextGrid::read(path).map_err(|error| error.to_string())?;
    let labelled = Labelled::all(&grid);
    let envelope = LazyCell::new(|| Envelope::measure(audio, labelled.iter().map(|tier| tier.labels.as_slice())));
    let speakers = if options.tiers.is_empty() {
        tiers::speakers(&labelled, |labels| envelope.as_ref().is_some_and(|it| it.has_several_voices(labels)))
    } else {
        labelled.iter().filter(|tier| options.tiers.iter().any(|wanted| tiers::is_called(tier.name, wanted))).collect()
    };
    let labels: Vec<_> = speakers.iter().map(|tier| tier.labels.as_slice()).collect();
    let wants_channels = options.channel.is_none() && !speakers.is_empty();
    let channels = wants_channels.then(|| envelope.as_ref().map(|it| it.channels_of(&labels))).flatten();

    let mut transcript = Transcript { file: Some((Kind::TextGrid, path.into())), ..Transcript::default() };
    for (index, tier) in speakers.iter().enumerate() {
        let channel = channels.as_ref().and_then(|channels| channels[index]);
        for Interval { start, end, text } in tier.utterances(grid.end) {
            let span = Span { start: start.max(0.0), end: Some(end), channel };
            transcript.turns.push(Turn { speaker: tier.speaker().into(), span, text });
        }
    }
    for tier in &labelled {
        let is_speaker = speakers.iter().any(|speaker| std::ptr::eq(*speaker, tier));
        let names = if is_speaker { &mut transcript.speaker_tiers } else { &mut transcript.other_tiers };
        names.push(tier.name.into());
    }
    let is_joined = !speakers.iter().any(|tier| tier.holds_utterances());
    transcript.grid = Some(grid.clone());
    Ok(FromGrid { transcript, is_joined })
}

/// Why none of the files beside `audio` gives a transcript.
fn explain_absence(family: &Family, audio: &Path, grid: Option<&FromGrid>, options: &ReadOptions) -> String {
    let empty = family.transcript_of(audio, Kind::Lab).or(family.transcript_of(audio, Kind::Txt));
    match (grid.map(|grid| &grid.transcript.other_tiers), empty) {
        (Some(others), _) if !others.is_empty() => {
            let why = if options.tiers.is_empty() { "taken for no speaker's" } else { "not asked for" };
            format!("its TextGrid has text only in tiers that are {why} ({}); name those to read", list(others))
        }
        (_, Some(path)) => format!("its transcript {} is empty", to_text(path)),
        (Some(_), None) => "its TextGrid has no text in any interval tier".into(),
        (None, None) => format!("no transcript; put {}.lab, .txt or .TextGrid beside it", to_text(stem(audio))),
    }
}

fn choose(family: &Family, audio: &Path, options: &ReadOptions) -> Result<Transcript, String> {
    let lab = read_plain(family, audio, Kind::Lab);
    let grid_path = family.transcript_of(audio, Kind::TextGrid);
    let are_tiers_named = !options.tiers.is_empty();
    let is_lab_first = !(are_tiers_named && grid_path.is_some());
    let lab = match lab {
        Ok(Some(lab)) if is_lab_first => return Ok(lab),
        Err(reason) if is_lab_first => return Err(reason),
        lab => lab,
    };

    let txt = read_plain(family, audio, Kind::Txt);
    let grid = match grid_path.map(|path| read_grid(path, audio, options)).transpose()? {
        Some(grid) if !grid.transcript.turns.is_empty() => {
            // Beside a TextGrid of utterances, a .txt is as often notes as the transcript that a few labels annotate.
            let txt_words = txt.as_ref().ok().and_then(Option::as_ref).map_or(0, Transcript::num_words);
            let is_secondary = grid.is_joined || 2 * grid.transcript.num_words() < txt_words;
            if are_tiers_named || !is_secondary {
                return Ok(grid.transcript);
            }
            return Ok(txt?.unwrap_or(grid.transcript));
        }
        without_speakers => without_speakers,
    };
    match lab? {
        Some(lab) => Ok(lab),
        None => txt?.ok_or_else(|| explain_absence(family, audio, grid.as_ref(), options)),
    }
}

/// The transcript of one of a family's media, or why it has none.
///
/// Recognition makes the same choice as alignment, so that their utterances have the same ids.
pub(super) fn read(family: &Family, audio: &Path, options: &ReadOptions) -> Result<Transcript, String> {
    if let Some(text) = &options.text {
        return Ok(Transcript::whole(text.clone(), None));
    }
    match choose(family, audio, options) {
        Err(_) if options.untranscribed => Ok(Transcript::whole(String::new(), None)),
        chosen => chosen,
    }
}
