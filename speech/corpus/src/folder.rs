//! A corpus from audio files with transcripts beside them. A sub-folder is a speaker.

use crate::records::{Builder, ReadOptions, Recording, Source, Utterance};
use crate::{Error, Result};
use frontend::Span;
use io_formats::textgrid::{TextGrid, Tier, TierKind};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use unicode_normalization::UnicodeNormalization;

/// Goes before the extension of a result whose own name is taken by a file beside the audio.
pub const BESIDE_INPUT: &str = ".aligned";

/// Formats that cannot be decoded are here too, so that they are reported with a remedy and not passed over.
const AUDIO: [&str; 20] = [
    "wav", "wave", "flac", "ogg", "oga", "mp3", "aiff", "aif", "aifc", "m4a", "mp4", "aac", "sph", "nist", "opus",
    "wma", "webm", "amr", "au", "caf",
];

/// The files of one folder that differ only in extension, and perhaps in letter case.
#[derive(Default)]
struct Family {
    audio: Vec<PathBuf>,
    lab: Vec<PathBuf>,
    txt: Vec<PathBuf>,
    grid: Vec<PathBuf>,
}

/// One utterance's tier, time and text.
type Line = (String, Span, String);

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

fn key(path: &Path) -> (PathBuf, String) {
    (path.parent().unwrap_or(path).into(), stem(path).nfc().collect::<String>().to_lowercase())
}

fn families(root: &Path, depth: usize, builder: &mut Builder) -> Result<BTreeMap<(PathBuf, String), Family>> {
    let mut families = BTreeMap::<_, Family>::new();
    let walk = walkdir::WalkDir::new(root).follow_links(true).min_depth(1).max_depth(depth).sort_by_file_name();
    let is_hidden = |name: &[u8]| name.starts_with(b".") || name == b"__MACOSX";
    for entry in walk.into_iter().filter_entry(|entry| !is_hidden(entry.file_name().as_encoded_bytes())) {
        let path = match entry {
            Ok(entry) if entry.file_type().is_file() => entry.into_path(),
            Ok(_) => continue,
            Err(error) if error.depth() == 0 => return Err(Error::io(root)(error.into())),
            Err(error) => {
                if let Some(path) = error.path().filter(|_| depth > 1) {
                    builder.skip(&stem(path), path.display(), &error);
                }
                continue;
            }
        };
        let list: fn(&mut Family) -> &mut Vec<PathBuf> =
            match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
                "lab" => |family| &mut family.lab,
                "txt" => |family| &mut family.txt,
                "textgrid" if !stem(&path).ends_with(BESIDE_INPUT) => |family| &mut family.grid,
                extension if AUDIO.contains(&extension) => |family| &mut family.audio,
                _ => continue,
            };
        list(families.entry(key(&path)).or_default()).push(path);
    }
    Ok(families)
}

fn is_called(tier: &Tier, kind: &str) -> bool {
    let name = tier.name.to_lowercase();
    name == kind || name.strip_suffix(kind).is_some_and(|start| start.ends_with([' ', '-', '_']))
}

fn labelled(tier: &Tier) -> impl Iterator<Item = &io_formats::textgrid::Interval> {
    tier.intervals.iter().filter(|interval| tier.kind == TierKind::Intervals && !interval.text.trim().is_empty())
}

/// Each labelled interval of each speaker's tier. In a stereo file with several, the first half of them have the left channel.
fn grid_lines(grid: &TextGrid, audio: &Path) -> Vec<Line> {
    let is_speaker = |tier: &&Tier| {
        tier.kind == TierKind::Intervals
            && !["notes", "words", "phones", "flags"].iter().any(|kind| is_called(tier, kind))
    };
    let tiers: Vec<_> = grid.tiers.iter().filter(is_speaker).collect();
    let is_stereo = || frontend::probe(&frontend::AudioSource::path(audio)).is_ok_and(|info| info.channels == 2);
    let by_channel = tiers.len() > 1 && tiers.len() % 2 == 0 && is_stereo();
    let mut lines = Vec::new();
    for (index, tier) in tiers.iter().enumerate() {
        let channel = by_channel.then_some(2 * index / tiers.len());
        let span = |start: f64, end| Span { start: start.max(0.0), end: Some(end), channel };
        lines.extend(labelled(tier).map(|it| (tier.name.clone(), span(it.start, it.end), it.text.clone())));
    }
    lines
}

impl Family {
    /// The utterances of one audio file, and the grid that they came from, if they did.
    fn transcripts(&self, audio: &Path, options: &ReadOptions) -> Result<(Vec<Line>, Option<TextGrid>), String> {
        let whole = |text: String| Ok((vec![(String::new(), Span::WHOLE, text)], None));
        if let Some(text) = &options.text {
            return whole(text.clone());
        }
        let own = |files: &[PathBuf]| {
            let alike = files.first().filter(|_| self.audio.iter().all(|other| stem(other) == stem(audio)));
            files.iter().find(|file| stem(file) == stem(audio)).or(alike).cloned()
        };
        let plain = own(&self.lab).or_else(|| own(&self.txt));
        let grid = match own(&self.grid).map(TextGrid::read).transpose() {
            Err(error) if !options.untranscribed => return Err(error.to_string()),
            grid => grid.ok().flatten(),
        };
        let lines = grid.as_ref().map_or(Vec::new(), |grid| grid_lines(grid, audio));
        if !lines.is_empty() {
            return Ok((lines, grid));
        }
        if options.untranscribed {
            return whole(String::new());
        }
        if let Some(file) = plain {
            let text = io_formats::text::read(&file).map_err(|error| error.to_string())?;
            return if text.trim().is_empty() {
                Err(format!("its transcript {} is empty", file.display()))
            } else {
                whole(text)
            };
        }
        // An earlier alignment, with nothing else to go by: its words are the transcript.
        let words = grid.iter().flat_map(|grid| &grid.tiers).filter(|tier| is_called(tier, "words"));
        let lines = words.map(|tier| {
            let text: Vec<_> = labelled(tier).map(|interval| interval.text.as_str()).collect();
            (
                tier.name[..tier.name.len() - "words".len()].trim_end_matches([' ', '-', '_']).into(),
                Span::WHOLE,
                text.join(" "),
            )
        });
        match lines.filter(|line| !line.2.is_empty()).collect::<Vec<_>>() {
            lines if !lines.is_empty() => Ok((lines, grid)),
            _ if grid.is_some() => Err("its TextGrid has no text in any speaker's tier".into()),
            _ => Err(format!("no transcript; put {}.lab, .txt or .TextGrid beside it", stem(audio))),
        }
    }
}

pub(super) fn read(path: &Path, is_folder: bool, options: &ReadOptions, builder: &mut Builder) -> Result<()> {
    let root = if is_folder { path } else { path.parent().filter(|parent| *parent != "").unwrap_or(".".as_ref()) };
    let families: Vec<Family> = if is_folder {
        families(root, usize::MAX, builder)?.into_values().collect()
    } else {
        let path = root.join(path.file_name().unwrap_or_default());
        let beside = if options.text.is_some() { None } else { families(root, 1, builder)?.remove(&key(&path)) };
        vec![Family { audio: vec![path], ..beside.unwrap_or_default() }]
    };
    let files: Vec<_> =
        families.iter().flat_map(|family| family.audio.iter().map(move |audio| (family, audio))).collect();
    let transcripts: Vec<_> = files.par_iter().map(|(family, audio)| family.transcripts(audio, options)).collect();
    let mut stems = BTreeMap::<_, usize>::new();
    files.iter().for_each(|(_, audio)| *stems.entry(stem(audio)).or_default() += 1);

    for ((family, audio), transcript) in files.into_iter().zip(transcripts) {
        let relative = audio.strip_prefix(root).unwrap_or(audio);
        let name = if family.audio.len() == 1 { relative.with_extension("") } else { relative.into() };
        let wanted =
            if stems[&stem(audio)] == 1 { stem(audio) } else { name.to_string_lossy().replace(['/', '\\'], "-") };
        let id = builder.unique_id(&wanted);
        let (lines, grid) = match transcript {
            Ok(transcript) => transcript,
            Err(reason) => {
                builder.skip(&id, audio.display(), reason);
                continue;
            }
        };
        let (folder, count) = (relative.parent().unwrap_or(relative).to_string_lossy(), lines.len());
        let mut utterances = Vec::new();
        for ((tier, span, text), number) in lines.into_iter().zip(1..) {
            let id = if count == 1 { id.clone() } else { builder.unique_id(&format!("{id}-{number:04}")) };
            let speaker = if tier.is_empty() { folder.to_string() } else { format!("{folder}/{tier}") };
            utterances.push((speaker, Utterance::draft(id, &tier, span, text)));
        }
        builder.add(Recording { name, id, source: Source::File(audio.clone()), grid }, utterances);
    }
    // A lone .txt is more often a README or a lexicon than a transcript.
    let orphans = families.iter().filter(|family| family.audio.is_empty() && !options.untranscribed);
    for file in orphans.flat_map(|family| &family.lab) {
        builder.skip(&stem(file), file.display(), "a transcript with no audio file of the same name beside it");
    }
    Ok(())
}
