//! Choosing the transcript of one audio file, and dividing it into utterances.
//!
//! The first of these that has text is taken: the tiers that the caller names; a `.lab`, as MFA does; a TextGrid's
//! utterances; a `.txt`; an ELAN file; subtitles; Whisper's JSON; a TextGrid's words.

use super::channels::Envelope;
use super::document::Document;
use super::family::{Family, Kind, stem};
use super::tiers::{self, Labelled};
use crate::ReadOptions;
use crate::choices::list;
use crate::cues::Cues;
use crate::names::to_text;
use frontend::Span;
use io_formats::elan;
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

/// How far the names of speakers reach.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Naming {
    /// Through one folder, which is also the speaker of those without a name.
    #[default]
    InFolder,
    /// Through the corpus. A recording without one is a speaker of its own.
    InCorpus,
}

/// All that is said in an audio file.
#[derive(Default)]
pub(super) struct Transcript {
    pub turns: Vec<Turn>,
    pub naming: Naming,
    /// Where they came from, if from a file of their own.
    pub file: Option<(Kind, PathBuf)>,
    /// Whether it is likely an earlier alignment of another transcript: it is a result, or was joined from words.
    pub is_derived: bool,
    pub grid: Option<TextGrid>,
    pub elan: Option<elan::Document>,
    pub cues: Option<Cues>,
    /// The names of the tiers that were read as speakers.
    pub speaker_tiers: Vec<String>,
    /// Those of the other tiers that have text.
    pub other_tiers: Vec<String>,
}

impl Transcript {
    pub fn whole(text: String) -> Self {
        Self { turns: vec![Turn { speaker: String::new(), span: Span::WHOLE, text }], ..Self::default() }
    }

    /// What `document` says of `audio`.
    pub fn new(document: Document, audio: &Path, options: &ReadOptions) -> Self {
        let mut transcript = match document {
            Document::Text(text) => Self::whole(text),
            Document::Cues(subtitles) => {
                let (cues, text) = Cues::new(subtitles);
                Self { cues: Some(cues), ..Self::whole(text) }
            }
            Document::Grid(grid) => Self::of_tiers(grid, &[], audio, options),
            Document::Elan(document) => {
                let grid = document.to_textgrid(&to_text(audio.file_name().unwrap_or_default()));
                let transcript = Self::of_tiers(grid, &tiers::numbering(&document), audio, options);
                Self { elan: Some(document), ..transcript }
            }
        };
        transcript.turns.retain(|turn| !turn.text.trim().is_empty());
        transcript
    }

    /// The tiers named in `not_speech` are speakers only if the options ask for them.
    fn of_tiers(grid: TextGrid, not_speech: &[&str], audio: &Path, options: &ReadOptions) -> Self {
        let mut transcript = Self::default();
        let mut labelled = Labelled::all(&grid);
        if options.tiers.is_empty() {
            let set_aside = labelled.extract_if(.., |tier| not_speech.contains(&tier.name));
            transcript.other_tiers.extend(set_aside.map(|tier| tier.name.into()));
        }
        let envelope = LazyCell::new(|| Envelope::measure(audio, labelled.iter().map(|tier| tier.labels.as_slice())));
        let speakers = if options.tiers.is_empty() {
            tiers::speakers(&labelled, |labels| envelope.as_ref().is_some_and(|it| it.has_several_voices(labels)))
        } else {
            labelled
                .iter()
                .filter(|tier| options.tiers.iter().any(|wanted| tiers::is_called(tier.name, wanted)))
                .collect()
        };
        let labels: Vec<_> = speakers.iter().map(|tier| tier.labels.as_slice()).collect();
        let wants_channels = options.channel.is_none() && !speakers.is_empty();
        let channels = wants_channels.then(|| envelope.as_ref().map(|it| it.channels_of(&labels))).flatten();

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
        transcript.is_derived = !speakers.iter().any(|tier| tier.holds_utterances());
        transcript.grid = Some(grid.clone());
        transcript
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.turns.iter().flat_map(|turn| turn.text.split_whitespace())
    }

    /// Why the file at `path`, which it was read from, gives no turns.
    pub fn explain_absence(&self, path: &Path, options: &ReadOptions) -> String {
        let format = if self.elan.is_some() { "ELAN file" } else { "TextGrid" };
        if !self.other_tiers.is_empty() {
            let why = if options.tiers.is_empty() { "taken for no speaker's" } else { "not asked for" };
            format!(
                "its {format} has text only in tiers that are {why} ({}); name those to read",
                list(&self.other_tiers)
            )
        } else if self.grid.is_some() {
            format!("its {format} has no text in any interval tier")
        } else {
            format!("its transcript {} is empty", to_text(path))
        }
    }
}

/// Goes through the transcripts beside one audio file.
struct Chooser<'a> {
    family: &'a Family,
    audio: &'a Path,
    options: &'a ReadOptions,
    /// Why those that were tried have no text. Tiers that were passed over say most.
    absence: Option<String>,
}

impl Chooser<'_> {
    /// The first of these kinds that has text.
    fn first(&mut self, kinds: &[Kind]) -> Result<Option<Transcript>, String> {
        for &kind in kinds {
            let Some(path) = self.family.transcript_of(self.audio, kind)? else { continue };
            let document = Document::read(path, Some(kind)).map_err(|error| error.to_string())?;
            let mut transcript = Transcript::new(document, self.audio, self.options);
            if !transcript.turns.is_empty() {
                transcript.file = Some((kind, path.into()));
                return Ok(Some(transcript));
            }
            if self.absence.is_none() || !transcript.other_tiers.is_empty() {
                self.absence = Some(transcript.explain_absence(path, self.options));
            }
        }
        Ok(None)
    }

    /// Whisper writes the same words in every format, and then those with cues have more to offer.
    fn text_or_cues(&mut self) -> Result<Option<Transcript>, String> {
        const WITH_CUES: [Kind; 3] = [Kind::Srt, Kind::Vtt, Kind::Json];
        let Some(text) = self.first(&[Kind::Txt, Kind::Eaf])? else { return self.first(&WITH_CUES) };
        let has_same_words = |cues: &Transcript| text.grid.is_none() && cues.words().eq(text.words());
        Ok(self.first(&WITH_CUES).ok().flatten().filter(has_same_words).or(Some(text)))
    }

    fn choose(mut self) -> Result<Transcript, String> {
        if !self.options.tiers.is_empty()
            && let Some(named) = self.first(&[Kind::TextGrid, Kind::Eaf])?
        {
            return Ok(named);
        }
        if let Some(lab) = self.first(&[Kind::Lab])? {
            return Ok(lab);
        }
        let grid = self.first(&[Kind::TextGrid])?;
        let other = self.text_or_cues();
        // Beside a TextGrid of utterances, a .txt is as often notes as the transcript that a few labels annotate.
        let other_words = other.iter().flatten().flat_map(Transcript::words).count();
        let chosen = match grid {
            Some(grid) if !grid.is_derived && 2 * grid.words().count() >= other_words => Some(grid),
            grid => other?.or(grid),
        };
        let name = to_text(stem(self.audio));
        let advice = format!("no transcript; put {name}.txt, .lab, .srt, .vtt, .TextGrid or .eaf beside it");
        chosen.ok_or(self.absence.unwrap_or(advice))
    }
}

/// The transcript of one of a family's media, or why it has none.
///
/// Recognition makes the same choice as alignment, so that their utterances have the same ids.
pub(super) fn read(family: &Family, audio: &Path, options: &ReadOptions) -> Result<Transcript, String> {
    match (Chooser { family, audio, options, absence: None }).choose() {
        Err(_) if options.untranscribed => Ok(Transcript::whole(String::new())),
        chosen => chosen,
    }
}
