//! A corpus from audio files with transcripts beside them, or in manifests. A sub-folder is a speaker.
//!
//! Every transcript and every media file ends up in an utterance, among the skipped, or among the unused.

mod channels;
mod document;
mod examine;
mod family;
mod listed;
mod tiers;
mod transcript;

use crate::builder::{Builder, Draft};
use crate::choices::list;
use crate::names::{Ids, to_text};
use crate::{Error, ReadOptions, Recording, Result, Source};
use document::Document;
use examine::{Examined, Leftover, consult_manifests, examine};
use family::{Found, Kind, stem};
use io_formats::folder_of;
use listed::Listed;
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use transcript::{Naming, Transcript};

pub(crate) use family::{FileKind, may_be_manifest, walk};
pub(crate) use tiers::PAUSE_LABELS;
pub use tiers::Unit;

/// Adds the families under one root to a corpus.
struct Reader<'a> {
    root: &'a Path,
    /// What stands for the root, for the audio that a manifest names outside it.
    outside: PathBuf,
    options: &'a ReadOptions,
    builder: &'a mut Builder,
    /// How many media files have each stem.
    stems: HashMap<OsString, usize>,
    ids: Ids,
    names: HashSet<PathBuf>,
}

impl Reader<'_> {
    fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.root).or_else(|_| path.strip_prefix(&self.outside)).unwrap_or(path)
    }

    fn add_family(&mut self, Examined { media, converted, leftovers, .. }: Examined) {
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
                (None, Some((audio, Ok(_)))) if !self.options.untranscribed => {
                    self.leave_unused(
                        &leftover.path,
                        format!("a manifest gives the transcript of {}", file_name(audio)),
                    );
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
        self.builder.leave_unused(&to_text(stem(path)), path, reason);
    }

    /// Accounts for a transcript that has no media.
    fn add_orphan(&mut self, orphan: &Leftover) {
        const NO_AUDIO: &str = "no audio file of the same name beside it";
        if orphan.is_alignment {
            return self.leave_unused(&orphan.path, format!("an alignment with {NO_AUDIO}"));
        }
        self.builder.corpus.absent_names.push(self.relative(&orphan.path).with_extension(""));
        // A lone .txt is more often a README or a lexicon than a transcript. Subtitles and ELAN files often lie
        // apart from their media, beside a corpus that was made from them.
        if !matches!(orphan.kind, Kind::Lab | Kind::TextGrid) || self.options.untranscribed {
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
        let Transcript { turns, naming, file, grid, elan, cues, speaker_tiers, other_tiers, .. } = match transcript {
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
            let speaker = match (naming, turn.speaker.as_str()) {
                (Naming::InFolder, "") => folder.clone(),
                (Naming::InFolder, name) => format!("{folder}/{name}"),
                (Naming::InCorpus, "") => id.clone(),
                (Naming::InCorpus, name) => name.into(),
            };
            let id = if is_whole { id.clone() } else { self.ids.take(&format!("{id}-{number:04}")) };
            drafts.push(Draft { id, speaker, tier: turn.speaker, span: turn.span, text: turn.text });
        }
        self.builder.add(Recording { grid, elan, cues, ..Recording::new(name, id, Source::File(audio)) }, drafts);
    }
}

fn file_name(path: &Path) -> String {
    to_text(path.file_name().unwrap_or_default())
}

/// Fails if a tier that the caller names is not among `names`, which are read only as far as is needed.
fn check_tiers(corpus: &Path, mut names: impl Iterator<Item = String>, wanted: &[String]) -> Result<()> {
    let mut missing: Vec<_> = wanted.iter().collect();
    let mut seen = BTreeSet::new();
    while let Some(first_missing) = missing.first() {
        let Some(name) = names.next() else {
            let others = if seen.is_empty() { String::new() } else { format!("; the tiers are {}", list(&seen)) };
            return Err(Error::input(
                corpus,
                format!("has no TextGrid or ELAN file with a tier {first_missing:?}{others}"),
            ));
        };
        missing.retain(|wanted| !tiers::is_called(&name, wanted));
        seen.insert(name);
    }
    Ok(())
}

fn examine_all(Found { families, written }: Found, options: &ReadOptions, corpus: &Path) -> Result<Vec<Examined>> {
    let files = families.values().flat_map(|family| &family.transcripts);
    let with_tiers = files.filter(|(kind, _)| matches!(kind, Kind::TextGrid | Kind::Eaf));
    let documents = with_tiers.flat_map(|(kind, path)| Document::read(path, Some(*kind)));
    check_tiers(corpus, documents.flat_map(|document| document.tier_names()), &options.tiers)?;
    Ok(families.into_par_iter().map(|(_, family)| examine(family, &written, options)).collect())
}

/// Adds the `families` under `root` to the corpus, and the other audio that is `listed`.
fn add_all(root: &Path, mut families: Vec<Examined>, listed: Listed, options: &ReadOptions, builder: &mut Builder) {
    let (entries, outside) = listed.into_entries(root);
    families.extend(entries.into_iter().map(|entry| Examined::of_one(entry.audio, Ok(entry.transcript))));
    let mut stems = HashMap::new();
    for (audio, _) in families.iter().flat_map(|family| &family.media) {
        *stems.entry(stem(audio).to_owned()).or_default() += 1;
    }
    let mut reader = Reader { root, outside, options, builder, stems, ids: Ids::default(), names: HashSet::new() };
    families.into_iter().for_each(|family| reader.add_family(family));
}

/// Reads all that is under a folder.
pub(crate) fn read_folder(root: &Path, options: &ReadOptions, builder: &mut Builder) -> Result<()> {
    let mut families = examine_all(family::find(root, true, builder)?, options, root)?;
    let listed = consult_manifests(&mut families, options, builder);
    add_all(root, families, listed, options, builder);
    Ok(())
}

/// The transcript of `audio` in the file that the caller names.
fn read_named(path: &Path, audio: &Path, options: &ReadOptions) -> Result<Transcript> {
    let document = Document::read(path, Kind::of(path))?;
    check_tiers(path, document.tier_names().into_iter(), &options.tiers)?;
    let transcript = Transcript::new(document, audio, options);
    if transcript.turns.is_empty() {
        return Err(Error::input(audio, transcript.explain_absence(path, options)));
    }
    Ok(transcript)
}

/// Reads one audio file, with the transcript that the options give or those beside it.
pub(crate) fn read_audio(path: &Path, options: &ReadOptions, builder: &mut Builder) -> Result<()> {
    let root = folder_of(path);
    let audio = root.join(path.file_name().unwrap_or_default());
    let families = if let Some(text) = &options.text {
        check_tiers(path, std::iter::empty(), &options.tiers)?;
        vec![Examined::of_one(audio, Ok(Transcript::whole(text.clone())))]
    } else if let Some(named) = &options.transcript {
        builder.corpus.inputs.extend([named]);
        vec![Examined::of_one(audio, Ok(read_named(named, path, options)?))]
    } else {
        let mut found = family::find(root, false, builder)?;
        let key = family::key(&audio);
        found.families.retain(|other, _| *other == key);
        found.families.entry(key).or_default().keep_only(audio);
        examine_all(found, options, path)?
    };
    add_all(root, families, Listed::default(), options, builder);
    Ok(())
}

/// What is said in a transcript file of any format, in each of its turns.
pub(crate) fn read_turns(path: &Path) -> Result<Vec<String>> {
    let document = document::Document::read(path, family::Kind::of(path))?;
    let transcript = Transcript::new(document, path, &ReadOptions::default());
    Ok(transcript.turns.into_iter().map(|turn| turn.text).collect())
}

/// Reads the audio that a manifest lists.
pub(crate) fn read_manifest(path: &Path, options: &ReadOptions, builder: &mut Builder) -> Result<()> {
    check_tiers(path, std::iter::empty(), &options.tiers)?;
    let listed = Listed::of_file(path, options, builder)?;
    add_all(folder_of(path), Vec::new(), listed, options, builder);
    Ok(())
}
