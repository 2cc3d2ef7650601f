//! Text without its audio, as a language model learns from it.

use crate::folder::{self, FileKind};
use crate::manifest::{Claim, Manifest};
use crate::names::to_text;
use crate::{Corpus, Error, ReadOptions, Result, Skipped};
use io_formats::data_dir::DataDir;
use io_formats::guard::Inputs;
use io_formats::{Input, TextBlocks, excerpt, text};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// So many lines show whether each starts with an id.
const SAMPLE_LINES: usize = 1_000;
/// Shorter words with digits, as `10th` and `mp3` are, are not taken for ids.
const SHORTEST_ID: usize = 5;

#[derive(Debug)]
enum Part {
    Held(Vec<String>),
    /// Plain text, which is read only when it is wanted. If it is a Kaldi table, each line surely starts with an id.
    File {
        input: Input,
        is_table: bool,
    },
}

/// The text of some files, folders and corpora.
#[derive(Debug, Default)]
pub struct TextSet {
    parts: Vec<Part>,
    /// Those that were added.
    pub paths: Vec<PathBuf>,
    /// Their files, which no output may replace.
    pub inputs: Inputs,
    /// What could not be used.
    pub skipped: Vec<Skipped>,
    /// What was taken for what, and what was not needed, a sentence each.
    pub notes: Vec<String>,
}

/// The first id of a text whose every line starts with another, as those of Kaldi's `text` do.
fn first_id(text: &str) -> Option<&str> {
    let is_id = |field: &str| {
        field.len() >= SHORTEST_ID
            && field.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
            && field.contains(|c: char| c.is_ascii_digit())
            && field.contains(|c: char| c.is_alphabetic() || c == '-' || c == '_')
    };
    let lines = text::lines(text).take(SAMPLE_LINES).map(|(_, line)| line.split_whitespace());
    let has_words = lines.clone().any(|mut fields| fields.nth(1).is_some());
    let firsts: Vec<_> = lines.filter_map(|mut fields| fields.next()).collect();
    let are_distinct = firsts.iter().collect::<HashSet<_>>().len() == firsts.len();
    (has_words && firsts.len() > 1 && are_distinct && firsts.iter().copied().all(is_id)).then(|| firsts[0])
}

impl TextSet {
    /// The text of each of `paths`, as [`add`](Self::add) finds it.
    pub fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut set = Self::default();
        paths.into_iter().try_for_each(|path| set.add(path.as_ref()))?;
        Ok(set)
    }

    /// Adds texts that a program holds.
    pub fn add_texts(&mut self, texts: impl IntoIterator<Item = impl Into<String>>) {
        self.parts.push(Part::Held(texts.into_iter().map(Into::into).collect()));
    }

    /// Adds a text file, plain or gzipped, or `-` for standard input; a transcript or a manifest of any format; the transcripts of a
    /// corpus; or all such files under a folder that is no corpus. No audio is decoded, and no command is run.
    pub fn add(&mut self, path: &Path) -> Result<()> {
        self.paths.push(path.into());
        if path == Path::new("-") {
            self.add_plain(Input::Stdin, false);
        } else if !path.metadata().map_err(Error::io(path))?.is_dir() {
            self.add_file(path)?;
        } else if DataDir::exists(path) {
            self.add_file(&path.join("text"))?;
        } else {
            match Corpus::read(path, &ReadOptions::default()) {
                Ok(corpus) if !corpus.utterances.is_empty() => self.add_corpus(corpus),
                _ => self.add_folder(path)?,
            }
        }
        Ok(())
    }

    fn add_plain(&mut self, input: Input, is_table: bool) {
        self.inputs.add(&input);
        self.parts.push(Part::File { input, is_table });
    }

    fn add_corpus(&mut self, corpus: Corpus) {
        self.inputs.merge(&corpus.inputs);
        self.skipped.extend(corpus.skipped);
        if let Some(Skipped { file, reason, .. }) = corpus.unused.first() {
            let count = corpus.unused.len();
            self.notes.push(format!("{count} of the corpus's files are not used, such as {file}: {reason}"));
        }
        self.add_texts(corpus.utterances.into_iter().map(|utterance| utterance.text));
    }

    fn add_folder(&mut self, root: &Path) -> Result<()> {
        let before = self.parts.len();
        for entry in folder::walk(root, usize::MAX) {
            let entry = entry.map_err(|error| Error::io(root)(error.into()))?;
            let path = entry.path();
            if entry.file_type().is_file()
                && !matches!(FileKind::of(path), FileKind::Media | FileKind::Other)
                && let Err(error) = self.add_file(path)
            {
                self.skip(path, error);
            }
        }
        if self.parts.len() == before {
            return Err(Error::input(
                root,
                "holds no text; give a corpus, a folder of .txt files, or the files themselves",
            ));
        }
        Ok(())
    }

    fn skip(&mut self, path: &Path, reason: impl ToString) {
        let id = to_text(path.file_name().unwrap_or_default());
        self.skipped.push(Skipped { id, file: to_text(path), reason: reason.to_string() });
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        self.inputs.extend([path]);
        match FileKind::of(path) {
            FileKind::Media => self.add_corpus(Corpus::read(path, &ReadOptions::default())?),
            FileKind::Table => self.add_manifest(path, Manifest::read(path, Claim::Possible)?),
            FileKind::Marked => match Manifest::read(path, Claim::Possible) {
                Ok(manifest) if folder::may_be_manifest(path) => self.add_manifest(path, manifest),
                _ => self.add_texts(folder::read_turns(path)?),
            },
            FileKind::Text | FileKind::Other => {
                self.add_plain(path.into(), path.ends_with("text") && DataDir::exists(io_formats::folder_of(path)))
            }
        }
        Ok(())
    }

    fn add_manifest(&mut self, path: &Path, manifest: Manifest) {
        let mut texts = Vec::new();
        for row in manifest.rows {
            match row {
                Ok(row) => texts.push(row.text),
                Err(error) => self.skip(path, error),
            }
        }
        self.add_texts(texts);
    }

    /// Gives `task` all the text in order, a few MiB at a time at most unless it was held, and keeps none of it.
    pub fn drain<E: From<Error>>(&mut self, mut task: impl FnMut(String) -> Result<(), E>) -> Result<(), E> {
        for part in std::mem::take(&mut self.parts) {
            let (input, is_table) = match part {
                Part::File { input, is_table } => (input, is_table),
                Part::Held(texts) => {
                    texts.into_iter().try_for_each(&mut task)?;
                    continue;
                }
            };
            let mut has_ids = is_table;
            for (index, block) in TextBlocks::open(&input).map_err(Error::from)?.enumerate() {
                let block = block.map_err(Error::from)?;
                if index == 0 && block.trim_start().starts_with("\\data\\") {
                    let fault = "is a language model already; give the text to make one from";
                    return Err(Error::input(Path::new(&input.to_string()), fault).into());
                }
                if let Some(id) = (index == 0 && !is_table).then(|| first_id(&block)).flatten() {
                    self.notes.push(format!(
                        "{input}: each line starts with an id, such as {}, which is left out",
                        excerpt(id)
                    ));
                    has_ids = true;
                }
                if has_ids {
                    let mut rows = text::lines(&block).filter_map(|(_, line)| line.split_once(char::is_whitespace));
                    rows.try_for_each(|(_, words)| task(words.into()))?;
                } else {
                    task(block)?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_told_from_words() {
        assert_eq!(first_id("19-198-0000 A B\n19-198-0001 C\n"), Some("19-198-0000"));
        assert_eq!(first_id("an251-fash-b\tYES\r\ncen1-fash-b\r\n"), Some("an251-fash-b"));
        for words in
            ["1st floor\n2nd floor", "10000 men\n20000 men", "COVID-19 is\nCOVID-19 was", "A-100\nA-200", "utt-1 a"]
        {
            assert_eq!(first_id(words), None, "{words}");
        }
    }
}
