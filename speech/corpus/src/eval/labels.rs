//! Words and phones with their times, from CTM files and TextGrids.

use crate::folder::{self, Unit};
use crate::names::to_text;
use crate::results::{PHONES_CTM, WORDS_CTM, without_mark};
use crate::{Error, Result, guard};
use io_formats::textgrid::TextGrid;
use io_formats::{ctm, text};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

/// What Kaldi adds to a phone for its place in the word.
const POSITIONS: [&str; 4] = ["_B", "_E", "_I", "_S"];
/// What TIMIT has for pauses, besides those of aligners.
const TIMIT_PAUSES: [&str; 2] = ["h#", "pau"];

/// A word or a phone. Its times are in seconds.
pub(super) struct Label {
    /// In the form in which it is compared.
    pub text: String,
    pub start: f64,
    pub end: f64,
}

/// The labels of each utterance, in order of time and without pauses.
pub(super) type Utterances = BTreeMap<String, Vec<Label>>;

/// The labels of one kind.
pub(super) struct Layer {
    /// `None` for a CTM file whose name does not say.
    pub unit: Option<Unit>,
    pub utterances: Utterances,
}

/// Letter case, punctuation, a phone's stress and its place in the word are set aside. `None` for a pause.
fn label(text: &str, start: f64, end: f64) -> Option<Label> {
    let text = text.trim();
    let text = POSITIONS.iter().find_map(|position| text.strip_suffix(position)).unwrap_or(text);
    let bare = text.trim_matches(['.', ',', ';', '!', '?', '"', '“', '”']);
    let unstressed = bare.strip_suffix(['0', '1', '2']).filter(|rest| rest.ends_with(char::is_alphabetic));
    let text = senone_text::fold(unstressed.unwrap_or(if bare.is_empty() { text } else { bare }));
    let is_pause = text.is_empty() || folder::PAUSE_LABELS.contains(&&*text) || TIMIT_PAUSES.contains(&&*text);
    (!is_pause).then_some(Label { text, start, end })
}

fn sort(labels: &mut [Label]) {
    labels.sort_by(|a, b| a.start.total_cmp(&b.start));
}

pub(super) fn read_ctm(path: &Path) -> Result<Utterances> {
    let mut utterances = Utterances::new();
    for row in ctm::parse(&text::read(path)?).map_err(|error| error.in_file(path.display()))? {
        if let Some(label) = label(row.token, row.start, row.start + row.duration) {
            utterances.entry(row.key.into()).or_default().push(label);
        }
    }
    utterances.values_mut().for_each(|labels| sort(labels));
    Ok(utterances)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// Which of `a.TextGrid` and `a.aligned.TextGrid` counts, where a folder has both.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    /// The first, which somebody made or corrected.
    Reference,
    /// The last that was written.
    Result,
}

/// The files of a reference or a result.
#[derive(Default)]
pub(super) struct Files {
    tables: Vec<PathBuf>,
    /// By the name of their recording, which is a relative path.
    grids: BTreeMap<PathBuf, PathBuf>,
}

impl Files {
    pub fn find(path: &Path, side: Side) -> Result<Self> {
        let mut files = Self::default();
        if !path.metadata().map_err(Error::io(path))?.is_dir() {
            if has_extension(path, "TextGrid") {
                files.add_grid(path, Path::new(path.file_name().unwrap_or_default()), side);
            } else {
                files.tables.push(path.into());
            }
            return Ok(files);
        }
        let named = |name: &str| if side == Side::Result { guard::latest(path, name) } else { path.join(name) };
        files.tables.extend([WORDS_CTM, PHONES_CTM].map(named).into_iter().filter(|table| table.is_file()));
        let has_named_tables = !files.tables.is_empty();
        for entry in folder::walk(path, usize::MAX) {
            let file = entry.map_err(|error| Error::io(path)(error.into()))?.into_path();
            if has_extension(&file, "TextGrid") {
                files.add_grid(&file, file.strip_prefix(path).unwrap_or(&file), side);
            } else if has_extension(&file, "ctm") && !has_named_tables {
                files.tables.push(file);
            }
        }
        if files.tables.is_empty() && files.grids.is_empty() {
            return Err(Error::input(path, "holds no TextGrid or CTM file"));
        }
        Ok(files)
    }

    fn add_grid(&mut self, file: &Path, relative: &Path, side: Side) {
        let name = without_mark(&relative.with_extension(""));
        // A mark makes a name longer, and a later mark comes later.
        let rank = |path: &Path| (path.as_os_str().len(), path.to_owned());
        let chosen = self.grids.entry(name).or_insert_with(|| file.into());
        if (rank(file) > rank(chosen)) == (side == Side::Result) {
            *chosen = file.into();
        }
    }

    /// The file names that several of its recordings have.
    pub fn shared_names(&self) -> HashSet<PathBuf> {
        let mut seen = HashSet::new();
        let names = self.grids.keys().filter_map(|name| name.file_name());
        names.filter(|name| !seen.insert(*name)).map(PathBuf::from).collect()
    }

    /// A TextGrid's key is that of its recording in a corpus: its name, with its folders if that is one of `shared`.
    pub fn read(&self, shared: &HashSet<PathBuf>) -> Result<Vec<Layer>> {
        let mut layers = Vec::<Layer>::new();
        for path in &self.tables {
            let unit = Unit::named_in(&to_text(path.file_name().unwrap_or_default()));
            let utterances = read_ctm(path)?;
            // Shards, or a file for each recording.
            let continues = |layer: &&mut Layer| {
                layer.unit == unit && !utterances.keys().any(|key| layer.utterances.contains_key(key))
            };
            match layers.iter_mut().find(continues) {
                Some(layer) => layer.utterances.extend(utterances),
                None => layers.push(Layer { unit, utterances }),
            }
        }
        let read_grid = |(name, path): (&PathBuf, &PathBuf)| {
            let own = Path::new(name.file_name().unwrap_or_default());
            let key = to_text(if shared.contains(own) { name } else { own });
            let grid = TextGrid::read(path)?;
            let labels = Unit::ALL.map(|unit| {
                let intervals = unit.intervals(&grid).into_iter();
                let mut labels: Vec<_> = intervals.filter_map(|it| label(&it.text, it.start, it.end)).collect();
                sort(&mut labels);
                labels
            });
            Ok((key.replace(['/', '\\'], "-").replace(char::is_whitespace, "_"), labels))
        };
        let grids: Vec<Result<_>> = self.grids.par_iter().map(read_grid).collect();
        let mut of_grids = Unit::ALL.map(|unit| Layer { unit: Some(unit), utterances: Utterances::new() });
        for grid in grids {
            let (key, labels) = grid?;
            for (layer, labels) in of_grids.iter_mut().zip(labels).filter(|(_, labels)| !labels.is_empty()) {
                layer.utterances.insert(key.clone(), labels);
            }
        }
        layers.extend(of_grids);
        layers.retain(|layer| !layer.utterances.is_empty());
        Ok(layers)
    }
}
