//! A corpus from audio files with transcripts beside them. A sub-folder is a speaker.
//!
//! Every transcript and every media file ends up in an utterance, among the skipped, or among the unused.

mod channels;
mod family;
mod tiers;
mod transcript;

use crate::builder::{Builder, Draft};
use crate::choices::list;
use crate::names::{Ids, to_text};
use crate::{Error, ReadOptions, Recording, Result, Skipped, Source};
use family::{Family, Kind, stem};
use io_formats::folder_of;
use io_formats::textgrid::TextGrid;
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use transcript::Transcript;

/// A transcript that no media file took.
struct Leftover {
    kind: Kind,
    path: PathBuf,
    /// Whether it is the result of an alignment, and so no input.
    is_alignment: bool,
}

/// A family whose files have been read.
struct Examined {
    /// Each media file, with its transcript or the reason why it has none.
    media: Vec<(PathBuf, Result<Transcript, String>)>,
    /// Each original that cannot be read, with its converted copy.
    converted: Vec<(PathBuf, PathBuf)>,
    leftovers: Vec<Leftover>,
}

fn examine(mut family: Family, options: &ReadOptions) -> Examined {
    family.find_media_by_content();
    let converted = family.remove_converted();
    let read = |audio: &PathBuf| (audio.clone(), transcript::read(&family, audio, options));
    let media: Vec<_> = family.media.iter().map(read).collect();
    let taken: Vec<_> = media.iter().filter_map(|(_, transcript)| transcript.as_ref().ok()?.file.as_ref()).collect();
    let leftover = |(kind, path): (Kind, PathBuf)| {
        let is_alignment = kind == Kind::TextGrid && TextGrid::read(&path).is_ok_and(|grid| tiers::is_alignment(&grid));
        Leftover { kind, path, is_alignment }
    };
    let leftovers = family.transcripts.into_iter().filter(|file| !taken.contains(&file)).map(leftover).collect();
    Examined { media, converted, leftovers }
}

/// Adds the families under one root to a corpus.
struct Reader<'a> {
    root: &'a Path,
    options: &'a ReadOptions,
    builder: &'a mut Builder,
    /// How many media files have each stem.
    stems: HashMap<OsString, usize>,
    ids: Ids,
    names: HashSet<PathBuf>,
}

impl Reader<'_> {
    fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.root).unwrap_or(path)
    }

    fn add_family(&mut self, Examined { media, converted, leftovers }: Examined) {
        for (original, copy) in converted {
            self.leave_unused(&original, format!("it cannot be read, and {} stands for it", file_name(&copy)));
            self.builder.corpus.inputs.extend([original]);
        }
        let taken = media.iter().find_map(|(_, transcript)| transcript.as_ref().ok()?.file.clone());
        if let Some((kind, _)) = taken.as_ref().filter(|_| !leftovers.is_empty()) {
            *self.builder.corpus.choices.transcripts.entry(kind.extension().into()).or_default() += 1;
        }
        for leftover in leftovers {
            match (&taken, media.first()) {
                (Some((_, taken)), _) => {
                    self.leave_unused(&leftover.path, format!("{} was taken as the transcript", file_name(taken)));
                }
                (None, Some((audio, _))) => {
                    self.leave_unused(&leftover.path, format!("it gives no transcript of {}", file_name(audio)));
                }
                (None, None) => self.add_orphan(&leftover),
            }
            if !leftover.is_alignment {
                self.builder.corpus.inputs.extend([leftover.path]);
            }
        }
        let is_alone = media.len() == 1;
        for (audio, transcript) in media {
            self.add_media(audio, is_alone, transcript);
        }
    }

    fn leave_unused(&mut self, path: &Path, reason: String) {
        self.builder.corpus.unused.push(Skipped { id: to_text(stem(path)), file: to_text(path), reason });
    }

    /// Accounts for a transcript that has no media.
    fn add_orphan(&mut self, orphan: &Leftover) {
        const NO_AUDIO: &str = "no audio file of the same name beside it";
        if orphan.is_alignment {
            return self.leave_unused(&orphan.path, format!("an alignment with {NO_AUDIO}"));
        }
        self.builder.corpus.absent_names.push(self.relative(&orphan.path).with_extension(""));
        // A lone .txt is more often a README or a lexicon than a transcript.
        if orphan.kind == Kind::Txt || self.options.untranscribed {
            self.leave_unused(&orphan.path, format!("a text with {NO_AUDIO}"));
        } else {
            self.builder.skip(
                &to_text(stem(&orphan.path)),
                to_text(&orphan.path),
                format!("a transcript with {NO_AUDIO}"),
            );
        }
    }

    /// The name of a recording's results. It keeps the extension if that is all that sets it apart.
    fn take_name(&mut self, audio: &Path, is_alone: bool) -> PathBuf {
        let relative = self.relative(audio);
        let mut name = if is_alone { relative.with_extension("") } else { relative.into() };
        if !is_alone {
            self.builder.corpus.absent_names.push(relative.with_extension(""));
        }
        while !self.names.insert(name.clone()) {
            name.as_mut_os_string().push("_");
        }
        name
    }

    fn add_media(&mut self, audio: PathBuf, is_alone: bool, transcript: Result<Transcript, String>) {
        let name = self.take_name(&audio, is_alone);
        let is_stem_unique = self.stems[stem(&audio)] == 1;
        let wanted_id = if is_stem_unique { to_text(stem(&audio)) } else { to_text(&name).replace(['/', '\\'], "-") };
        let id = self.ids.take(&wanted_id);
        self.builder.corpus.inputs.extend([&audio]);
        let Transcript { turns, file, grid, speaker_tiers, other_tiers } = match transcript {
            Ok(transcript) => transcript,
            Err(reason) => {
                self.builder.skip(&id, to_text(&audio), reason);
                return self.builder.corpus.absent_names.push(name);
            }
        };
        self.builder.corpus.inputs.extend(file.map(|(_, path)| path));
        if speaker_tiers.len() + other_tiers.len() > 1 {
            self.builder.corpus.choices.speaker_tiers.extend(speaker_tiers);
            self.builder.corpus.choices.other_tiers.extend(other_tiers);
        }

        let folder = to_text(self.relative(&audio).parent().unwrap_or(Path::new("")));
        let is_whole = turns.len() == 1;
        let mut drafts = Vec::new();
        for (turn, number) in turns.into_iter().zip(1..) {
            let id = if is_whole { id.clone() } else { self.ids.take(&format!("{id}-{number:04}")) };
            let speaker = if turn.speaker.is_empty() { folder.clone() } else { format!("{folder}/{}", turn.speaker) };
            drafts.push(Draft { id, speaker, tier: turn.speaker, span: turn.span, text: turn.text });
        }
        self.builder.add(Recording::new(name, id, Source::File(audio), grid), drafts);
    }
}

fn file_name(path: &Path) -> String {
    to_text(path.file_name().unwrap_or_default())
}

/// Fails if a tier that the caller names is in none of the TextGrids.
fn check_tiers(corpus: &Path, families: &[Family], wanted: &[String]) -> Result<()> {
    let mut missing: Vec<_> = wanted.iter().collect();
    let mut seen = BTreeSet::new();
    for (kind, path) in families.iter().flat_map(|family| &family.transcripts) {
        if *kind == Kind::TextGrid && !missing.is_empty() {
            for tier in TextGrid::read(path).unwrap_or_default().tiers {
                missing.retain(|wanted| !tiers::is_called(&tier.name, wanted));
                seen.insert(tier.name);
            }
        }
    }
    let Some(name) = missing.first() else { return Ok(()) };
    let others = if seen.is_empty() { String::new() } else { format!("; the tiers are {}", list(&seen)) };
    Err(Error::input(corpus, format!("has no TextGrid with a tier {name:?}{others}")))
}

fn read_families(root: &Path, families: Vec<Family>, options: &ReadOptions, builder: &mut Builder) -> Result<()> {
    check_tiers(&builder.corpus.path, &families, &options.tiers)?;
    let examined: Vec<_> = families.into_par_iter().map(|family| examine(family, options)).collect();
    let mut stems = HashMap::new();
    for (audio, _) in examined.iter().flat_map(|family| &family.media) {
        *stems.entry(stem(audio).to_owned()).or_default() += 1;
    }
    let mut reader = Reader { root, options, builder, stems, ids: Ids::default(), names: HashSet::new() };
    examined.into_iter().for_each(|family| reader.add_family(family));
    Ok(())
}

/// Reads all that is under a folder.
pub(crate) fn read_folder(root: &Path, options: &ReadOptions, builder: &mut Builder) -> Result<()> {
    let families = family::find(root, true, builder)?.into_values().collect();
    read_families(root, families, options, builder)
}

/// Reads one audio file, with the transcripts beside it.
pub(crate) fn read_file(path: &Path, options: &ReadOptions, builder: &mut Builder) -> Result<()> {
    let root = folder_of(path);
    let audio = root.join(path.file_name().unwrap_or_default());
    let mut family = match options.text {
        Some(_) => Family::default(),
        None => family::find(root, false, builder)?.remove(&family::key(&audio)).unwrap_or_default(),
    };
    family.keep_only(audio);
    read_families(root, vec![family], options, builder)
}
