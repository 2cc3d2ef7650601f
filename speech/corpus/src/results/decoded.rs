//! What was recognised in a corpus, and the report that accounts for every input.

use super::Done;
use super::aligned::Aligned;
use super::output::{LATTICE_WORDS, LATTICES, NBEST, Output, TEXT, WORDS_CTM};
use super::tables;
use super::writer::{Report, Writer};
use crate::folder::Unit;
use crate::guard::Changes;
use crate::{Corpus, Error, Result, Skipped};
use io_formats::data_dir::DataDir;
use io_formats::kaldi::{Format, Object};
use senone_inference::recognise::{Alternative, Ending, Lattice, SymbolTable};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What was recognised in a corpus.
#[derive(Debug)]
pub struct Decoded<'a> {
    /// The words of each utterance, with their times.
    pub aligned: Aligned<'a>,
    /// For each utterance.
    pub endings: Vec<Ending>,
    /// Words of the language model that the lexicon lacks, and that cannot be recognised.
    pub missing_words: Vec<String>,
    /// Those that it lacks whose pronunciations were guessed.
    pub guessed_words: Vec<String>,
    /// For each utterance, if the recogniser lists any.
    pub alternatives: Option<Vec<Vec<Alternative>>>,
    /// If the recogniser keeps them.
    pub lattices: Option<Lattices>,
}

/// The lattices of a corpus.
#[derive(Debug)]
pub struct Lattices {
    /// For each utterance that was recognised.
    pub each: Vec<Option<Lattice>>,
    /// The ids of their words.
    pub words: SymbolTable,
}

/// The report's line for an utterance that was recognised.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DecodedEntry {
    /// The utterance.
    pub id: String,
    /// Its audio.
    pub file: String,
    /// Its length.
    pub seconds: f64,
    /// How many words were found.
    pub words: usize,
    /// The mean of their confidences.
    pub confidence: f32,
    /// See [`Ending::score`].
    pub score: f64,
    /// Whether it seems to stop in the middle of a word or sentence.
    pub cut_off: bool,
}

/// What became of every input: the content of `report.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DecodingReport {
    /// Inputs that were left out, with the reason.
    pub skipped: Vec<Skipped>,
    /// See [`Corpus::unused`].
    pub unused: Vec<Skipped>,
    /// What was renamed, removed or kept in the output folder.
    #[serde(flatten)]
    pub changes: Changes,
    /// Utterances that were recognised.
    pub decoded: Vec<DecodedEntry>,
    /// Words of the language model that the lexicon lacks, and that cannot be recognised.
    pub missing_words: Vec<String>,
    /// Those that it lacks whose pronunciations were guessed.
    pub guessed_words: Vec<String>,
    /// Where this report was written.
    #[serde(skip)]
    pub path: PathBuf,
    /// Where the recognised text was written. Of a cluster, only the first process knows.
    #[serde(skip)]
    pub text_path: PathBuf,
    /// The same for the alternatives, the lattices and their words, as far as there are any.
    #[serde(skip)]
    pub other_paths: Vec<PathBuf>,
}

impl Report for DecodingReport {
    fn set_files(&mut self, path: PathBuf, changes: Changes) {
        self.path = path;
        self.changes = changes;
    }
}

impl DecodingReport {
    /// The length of all that was recognised.
    pub fn seconds(&self) -> f64 {
        self.decoded.iter().fold(0.0, |sum, entry| sum + entry.seconds)
    }

    /// How many words were found.
    pub fn num_words(&self) -> usize {
        self.decoded.iter().map(|entry| entry.words).sum()
    }
}

/// Fails if the `text` of a recognition of `corpus` would be taken for transcripts there.
pub fn check_decoding_output(output: &Output<'_>, corpus: &Corpus) -> Result<()> {
    let real_folder = output.folder.canonicalize().ok();
    let is_corpus = real_folder.is_some() && real_folder == corpus.path.canonicalize().ok();
    if is_corpus || DataDir::exists(output.folder) {
        let problem =
            "holds a corpus, where the recognised text would take the place of transcripts; choose another folder";
        return Err(Error::input(output.folder, problem));
    }
    Ok(())
}

impl Decoded<'_> {
    fn entries(&self) -> Vec<DecodedEntry> {
        let corpus = self.aligned.corpus;
        let mut entries = Vec::new();
        for ((utterance, result), ending) in corpus.utterances.iter().zip(&self.aligned.utterances).zip(&self.endings) {
            let Ok(aligned) = result else { continue };
            let done = Done { utterance, aligned };
            entries.push(DecodedEntry {
                id: utterance.id.clone(),
                file: done.file(corpus),
                seconds: done.seconds(),
                words: aligned.words.len(),
                confidence: aligned.confidence,
                score: (ending.score * 100.0).round() / 100.0,
                cut_off: ending.cut_off,
            });
        }
        entries
    }

    /// Writes the alternatives and the lattices, and returns where.
    fn write_others(&self, writer: &mut Writer<'_>) -> Result<Vec<PathBuf>> {
        let ids = || self.aligned.corpus.utterances.iter().map(|utterance| utterance.id.as_str());
        let mut paths = Vec::new();
        if let Some(each) = &self.alternatives {
            paths.extend(writer.write_table(NBEST, tables::alternatives(&ids().zip(each).collect::<Vec<_>>()))?);
        }
        if let Some(Lattices { each, words }) = &self.lattices {
            let found: Vec<_> = ids().zip(each).filter_map(|(id, lattice)| Some((id, lattice.as_ref()?))).collect();
            paths.extend(writer.write_table(LATTICES, tables::lattices(&found))?);
            // Every process has the same words.
            let words = if writer.output.cluster.rank() == 0 { words.to_bytes(Format::Text)? } else { Vec::new() };
            paths.extend(writer.write_table(LATTICE_WORDS, words)?);
        }
        Ok(paths)
    }

    /// Writes `text`, `words.ctm`, `report.json` and, as far as they were asked for, `nbest.txt`, `lat.ark` and
    /// `words.txt`. It spares other files as [`Aligned::write`] does.
    pub fn write(&self, output: &Output<'_>) -> Result<DecodingReport> {
        let corpus = self.aligned.corpus;
        check_decoding_output(output, corpus)?;
        let guard = output.guard_for(corpus);
        let mut writer = Writer::new(output, &guard, None);
        let done = self.aligned.done();
        let text_path = writer.write_table(TEXT, tables::text(&done))?.unwrap_or_default();
        writer.write_table(WORDS_CTM, tables::ctm(corpus, &done, Unit::Words))?;
        let other_paths = self.write_others(&mut writer)?;

        let mut skipped = output.cluster.join(self.aligned.skipped().cloned().collect());
        skipped.sort();
        let mut report = DecodingReport {
            skipped,
            unused: output.cluster.join(corpus.unused.clone()),
            decoded: output.cluster.join(self.entries()),
            missing_words: self.missing_words.clone(),
            guessed_words: self.guessed_words.clone(),
            text_path,
            other_paths,
            ..DecodingReport::default()
        };
        writer.finish(&mut report)?;
        Ok(report)
    }
}
