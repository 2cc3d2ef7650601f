//! Where results go, and the names of the files that are for a whole corpus.

use crate::guard::{self, Guard};
use crate::{Alone, Cluster, Corpus, Result, Shard};
use std::path::Path;

pub(super) const REPORT: &str = "report.json";
pub(super) const PAGE: &str = "report.html";
pub(crate) const WORDS_CTM: &str = "words.ctm";
pub(crate) const PHONES_CTM: &str = "phones.ctm";
pub(super) const ALI: &str = "ali.ark";
pub(super) const DURATIONS: &str = "durations.tsv";
pub(super) const TEXT: &str = "text";
pub(super) const NBEST: &str = "nbest.txt";
pub(super) const LATTICES: &str = "lat.ark";
pub(super) const LATTICE_WORDS: &str = "words.txt";
const CORPUS_FILES: [&str; 10] =
    [REPORT, PAGE, WORDS_CTM, PHONES_CTM, ALI, DURATIONS, TEXT, NBEST, LATTICES, LATTICE_WORDS];

/// Where results go.
#[derive(Clone)]
#[non_exhaustive]
pub struct Output<'a> {
    /// Created if need be.
    pub folder: &'a Path,
    /// The part of the corpus that this job has. Its number goes into the name of each file that is for a whole corpus,
    /// so that shards can share a folder.
    pub shard: Option<Shard>,
    /// Each process writes its own recordings' files, and the first writes those for the whole corpus.
    pub cluster: &'a dyn Cluster,
    /// What may be replaced. The corpus's own files are spared in any case.
    pub guard: Guard,
}

/// The name of a file for a whole corpus, such as `words.3.ctm` or `report-2.3.html`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CorpusFile {
    /// One of [`CORPUS_FILES`].
    pub base: &'static str,
    /// From 1, if each process has its own.
    pub process: Option<usize>,
    pub shard: Option<usize>,
}

fn split_extension(name: &str) -> (&str, &str) {
    name.split_at(name.find('.').unwrap_or(name.len()))
}

impl CorpusFile {
    pub fn name(&self) -> String {
        let (stem, extension) = split_extension(self.base);
        let process = self.process.map_or(String::new(), |number| format!("-{number}"));
        let shard = self.shard.map_or(String::new(), |number| format!(".{number}"));
        format!("{stem}{process}{shard}{extension}")
    }

    pub fn parse(name: &str) -> Option<Self> {
        let parse_as = |base: &'static str| {
            let (stem, extension) = split_extension(base);
            let numbers = name.strip_prefix(stem)?.strip_suffix(extension)?;
            let (process, shard) = split_extension(numbers);
            let number = |text: &str| text.get(1..)?.parse().ok();
            let file = Self { base, process: number(process).filter(|_| base == PAGE), shard: number(shard) };
            (file.name() == name).then_some(file)
        };
        CORPUS_FILES.into_iter().find_map(parse_as)
    }
}

impl<'a> Output<'a> {
    /// A folder for one process alone.
    pub fn new(folder: &'a Path) -> Self {
        Self { folder, shard: None, cluster: &Alone, guard: Guard::default() }
    }

    /// This process's part of `corpus`. Also creates the folder, so that a wrong one fails before the work.
    pub fn prepare(&self, mut corpus: Corpus) -> Result<Corpus> {
        guard::create_folder(self.folder)?;
        if let Some(shard) = self.shard.filter(|shard| shard.count() > 1) {
            corpus = corpus.shard(shard.number() - 1, shard.count());
        }
        if self.cluster.size() > 1 {
            corpus = corpus.shard(self.cluster.rank(), self.cluster.size());
        }
        Ok(corpus)
    }

    pub(super) fn guard_for(&self, corpus: &Corpus) -> Guard {
        self.guard.and_sparing(&corpus.inputs)
    }

    /// This job's file of one kind.
    pub(super) fn file(&self, base: &'static str) -> CorpusFile {
        CorpusFile { base, process: None, shard: self.shard.map(Shard::number) }
    }

    /// This job's files of every kind that could pass for a result. A table of words cannot, and many folders have one.
    pub(super) fn files(&self) -> impl Iterator<Item = CorpusFile> {
        CORPUS_FILES.into_iter().filter(|&base| base != LATTICE_WORDS).map(|base| self.file(base))
    }

    /// Whether a file is that of another job of the same array.
    pub(super) fn is_of_other_shard(&self, file: &CorpusFile) -> bool {
        self.shard.zip(file.shard).is_some_and(|(own, number)| number != own.number() && number <= own.count())
    }
}
