//! The transcripts that manifests give, by the audio that they are of.

use super::transcript::{Naming, Transcript, Turn};
use crate::ReadOptions;
use crate::builder::Builder;
use crate::manifest::{self, Claim, Manifest, Row};
use crate::names::to_text;
use io_formats::{excerpt, folder_of};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

/// Where audio is sought, from the manifest's folder.
const AUDIO_FOLDERS: [&str; 6] = ["", "wavs", "clips", "wav", "audio", ".."];
/// Those that are tried where a row gives none, or the audio has been converted since.
const EXTENSIONS: [&str; 6] = ["wav", "flac", "mp3", "ogg", "opus", "m4a"];
/// Common Voice's lists of the clips that listeners rejected, or have not yet heard.
const UNVALIDATED: [&str; 3] = ["invalidated.tsv", "other.tsv", "reported.tsv"];
/// Its other lists. The clips that they lack are not meant to be used.
const VALIDATED: [&str; 4] = ["validated.tsv", "train.tsv", "dev.tsv", "test.tsv"];

fn lower_name(path: &Path) -> String {
    to_text(path.file_name().unwrap_or_default()).to_lowercase()
}

/// Whether a file's name says that it is a manifest, and not just a table.
fn is_named_as_manifest(path: &Path) -> bool {
    let name = lower_name(path);
    let is_known = ["metadata.csv", "metadata.jsonl", "validated.tsv"].contains(&name.as_str());
    is_known || name.contains("manifest") || manifest::is_librispeech(path)
}

/// One name for a file, by whichever folders it is reached. A link to a file is a name of its own.
pub(super) fn real(path: &Path) -> PathBuf {
    folder_of(path).canonicalize().unwrap_or_default().join(path.file_name().unwrap_or_default())
}

/// The file that a row names, in one of `folders`.
fn find_audio(folders: &[PathBuf], named: &str) -> Option<PathBuf> {
    let slashed = named.replace('\\', "/");
    let stem = EXTENSIONS.iter().find_map(|it| slashed.strip_suffix(it)?.strip_suffix('.')).unwrap_or(&slashed);
    let names =
        std::iter::once(slashed.clone()).chain(EXTENSIONS.iter().map(|extension| format!("{stem}.{extension}")));
    names.flat_map(|name| folders.iter().map(move |folder| folder.join(&name))).find(|path| path.is_file())
}

/// A manifest whose audio has been sought.
struct Located {
    path: PathBuf,
    manifest: Manifest,
    /// For each row, its audio as found and its [`real`] name.
    audio: Vec<Option<[PathBuf; 2]>>,
}

impl Located {
    fn read(path: &Path, claim: Claim) -> io_formats::Result<Self> {
        let manifest = Manifest::read(path, claim)?;
        let near = AUDIO_FOLDERS.iter().map(|inner| folder_of(path).join(inner)).filter(|folder| folder.is_dir());
        // The last resort is the working directory, as in NeMo.
        let folders: Vec<_> = near.chain([PathBuf::new()]).collect();
        let locate = |row: &io_formats::Result<Row>| {
            let found = find_audio(&folders, &row.as_ref().ok()?.audio)?;
            let real = real(&found);
            Some([found, real])
        };
        Ok(Self { path: path.into(), audio: manifest.rows.par_iter().map(locate).collect(), manifest })
    }
}

/// An audio file that manifests name.
pub(super) struct Entry {
    pub audio: PathBuf,
    pub transcript: Transcript,
}

/// What some manifests say. Of several that list the same stretch of audio, the first counts.
#[derive(Default)]
pub(super) struct Listed {
    /// By [`real`] name.
    pub entries: BTreeMap<PathBuf, Entry>,
    /// The folders that hold listed audio, each with its first manifest.
    manifests: HashMap<PathBuf, PathBuf>,
    /// For each stretch of a file, the manifest that lists it and its text.
    seen: HashMap<(PathBuf, [u64; 2]), (usize, String)>,
    missing: HashSet<PathBuf>,
}

impl Listed {
    /// Reads the manifest that the user named.
    pub fn of_file(path: &Path, options: &ReadOptions, builder: &mut Builder) -> io_formats::Result<Self> {
        let mut listed = Self::default();
        let claim = Claim::Declared { needs_text: !options.untranscribed };
        listed.add(0, Located::read(path, claim)?, options, builder);
        Ok(listed)
    }

    /// Reads those of a folder's tables that are manifests.
    pub fn among(mut tables: Vec<PathBuf>, options: &ReadOptions, builder: &mut Builder) -> Self {
        tables.retain(|path| !UNVALIDATED.contains(&lower_name(path).as_str()));
        tables.sort_by_key(|path| !is_named_as_manifest(path));
        let declared = Claim::Declared { needs_text: !options.untranscribed };
        let read =
            |path: &PathBuf| Located::read(path, if is_named_as_manifest(path) { declared } else { Claim::Possible });
        let all: Vec<_> = tables.par_iter().map(read).collect();
        let mut listed = Self::default();
        for (index, (path, located)) in tables.iter().zip(all).enumerate() {
            match located {
                Ok(located) if is_named_as_manifest(path) || located.audio.iter().any(Option::is_some) => {
                    listed.add(index, located, options, builder);
                }
                Err(error) if is_named_as_manifest(path) => {
                    builder.leave_unused(&lower_name(path), path, error.to_string())
                }
                _ => {}
            }
        }
        listed
    }

    fn add(
        &mut self,
        index: usize,
        Located { path, manifest, audio }: Located,
        options: &ReadOptions,
        builder: &mut Builder,
    ) {
        builder.corpus.inputs.extend([&path]);
        let naming = if manifest.is_one_speaker { Naming::InFolder } else { Naming::InCorpus };
        let mut are_all_repeated = true;
        for (row, audio) in manifest.rows.into_iter().zip(audio) {
            let Row { line, audio: named, text, speaker, span } = match row {
                Ok(row) => row,
                Err(error) => {
                    builder.skip(&lower_name(&path), to_text(&path), error);
                    continue;
                }
            };
            let id = to_text(Path::new(&named).file_stem().unwrap_or_default());
            let mut skip = |problem: &str| builder.skip(&id, to_text(&path), format!("line {line}: {problem}"));
            let Some([audio, real]) = audio else {
                if self.missing.insert(folder_of(&path).join(&named)) {
                    are_all_repeated = false;
                    skip(&format!("its audio {} is not there; correct the path, or remove the line", excerpt(&named)));
                }
                continue;
            };
            let stretch = (real.clone(), [span.start, span.end.unwrap_or(f64::INFINITY)].map(f64::to_bits));
            if let Some((first, first_text)) = self.seen.get(&stretch) {
                if *first == index && *first_text != text {
                    skip("an earlier line gives its audio another text; remove one of them");
                }
                continue;
            }
            are_all_repeated = false;
            self.seen.insert(stretch, (index, text.clone()));
            self.manifests.entry(folder_of(&real).into()).or_insert_with(|| path.clone());
            let transcript = Transcript { naming, ..Transcript::default() };
            let entry = self.entries.entry(real).or_insert(Entry { audio, transcript });
            if text.trim().is_empty() && !options.untranscribed {
                skip("it has no text");
            } else {
                entry.transcript.turns.push(Turn { speaker, span, text });
            }
        }
        if are_all_repeated {
            builder.leave_unused(&lower_name(&path), &path, "other manifests list all its audio".into());
        }
    }

    /// The manifest that lists other audio in the folder of the file with this [`real`] name, and whether it leaves
    /// some out on purpose.
    pub fn manifest_beside(&self, real: &Path) -> Option<(&Path, bool)> {
        let manifest = self.manifests.get(folder_of(real))?;
        Some((manifest, VALIDATED.contains(&lower_name(manifest).as_str())))
    }

    /// The entries, each with a path under `root` if it lies there and else with an absolute one, and the folder that
    /// holds all of the latter.
    pub fn into_entries(self, root: &Path) -> (Vec<Entry>, PathBuf) {
        let real_root = root.canonicalize().unwrap_or_else(|_| root.into());
        let is_plain = |path: &Path| path.components().all(|part| matches!(part, Component::Normal(_)));
        let mut outside = None::<PathBuf>;
        let mut entries = Vec::new();
        for (real, mut entry) in self.entries {
            let as_named = entry.audio.strip_prefix(root).ok().filter(|inner| is_plain(inner));
            if let Some(inner) = as_named.or(real.strip_prefix(&real_root).ok()) {
                entry.audio = root.join(inner);
            } else {
                let shared = outside.get_or_insert_with(|| folder_of(&real).into());
                while !real.starts_with(&shared) && shared.pop() {}
                entry.audio = real;
            }
            entries.push(entry);
        }
        (entries, outside.unwrap_or_default())
    }
}
