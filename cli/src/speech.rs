//! What the commands that work on speech share: their corpus, their model, their surroundings and their words.

use crate::outcome::Result;
use crate::progress::Display;
use acoustic::corpus::{ReadOptions, Skipped};
use acoustic::interop::{OpenOptions, Origin};
use acoustic::{Cluster, Corpus, Job, Model, UnknownWord};
use std::fmt::Write;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct CorpusArgs {
    /// A folder of audio files with .lab, .txt or .TextGrid transcripts beside them (a sub-folder is a speaker), a Kaldi
    /// data directory, or one audio file
    pub corpus: PathBuf,
    /// Run the commands ("… |") in a data directory's wav.scp
    #[arg(long)]
    pub allow_commands: bool,
    /// Take a data directory's feats.scp, and not its audio
    #[arg(long)]
    features: bool,
}

impl CorpusArgs {
    pub fn read(&self, options: ReadOptions) -> Result<Corpus> {
        let prefer_features = self.features || options.prefer_features;
        let options = ReadOptions { allow_commands: self.allow_commands, prefer_features, ..options };
        let corpus = Corpus::read(&self.corpus, &options)?;
        if self.features && corpus.has_audio() {
            return Err(format!("{}: has no feats.scp, which --features asks for", self.corpus.display()).into());
        }
        Ok(corpus)
    }

    /// The corpus and the model at `path`. A model that takes no audio gets the corpus's feats.scp.
    pub fn read_for(
        &self,
        path: &Path,
        companions: &Companions,
        options: ReadOptions,
        open: OpenOptions,
    ) -> Result<(Corpus, Model)> {
        let open = OpenOptions { ready_features: self.features, ..open };
        let (corpus, model) = rayon::join(|| self.read(options.clone()), || companions.open(path, open));
        let model = model?;
        if model.front.mfcc.is_some() || self.features {
            return Ok((corpus?, model));
        }
        let corpus = self.read(ReadOptions { prefer_features: true, ..options })?;
        if corpus.has_audio() {
            let remedy = match Origin::of(path) {
                Some(Origin::Kaldi) => {
                    "has no mfcc.conf; name the recipe's, often conf/mfcc.conf, with --mfcc-config, or"
                }
                _ => "was trained on ready-made features, and cannot take audio;",
            };
            return Err(format!("{}: {remedy} give a data directory with a feats.scp", path.display()).into());
        }
        Ok((corpus, model))
    }
}

/// The files that go with a model.
#[derive(clap::Args)]
pub struct Companions {
    /// Words and their phones, in Kaldi's, CMUdict's or MFA's form. They take the place of a model's own
    #[arg(long, value_name = "FILE")]
    pub lexicon: Option<PathBuf>,
    /// A Kaldi lang directory [default for a Kaldi model: lang inside its directory]
    #[arg(long, value_name = "DIR", help_heading = "Kaldi")]
    pub lang: Option<PathBuf>,
    /// Kaldi's MFCC settings [default for a Kaldi model: mfcc.conf in its directory, or else feats.scp is used]
    #[arg(long, value_name = "FILE", help_heading = "Kaldi")]
    pub mfcc_config: Option<PathBuf>,
}

impl Companions {
    pub fn open(&self, path: &Path, options: OpenOptions) -> Result<Model> {
        let (lexicon, lang, mfcc_config) = (self.lexicon.clone(), self.lang.clone(), self.mfcc_config.clone());
        let (model, notes) = acoustic::interop::open(path, &OpenOptions { lexicon, lang, mfcc_config, ..options })?;
        notes.iter().for_each(|note| eprintln!("note: {note}"));
        Ok(model)
    }
}

#[derive(clap::Args)]
pub struct ModelArgs {
    /// A file from `senone train`, a Kaldi model directory, or an MFA archive or folder
    #[arg(long, short)]
    model: PathBuf,
    #[command(flatten)]
    companions: Companions,
}

impl ModelArgs {
    /// The corpus, and the model to use on it.
    pub fn load(&self, corpus: &CorpusArgs, options: ReadOptions, open: OpenOptions) -> Result<(Corpus, Model)> {
        corpus.read_for(&self.model, &self.companions, options, open)
    }
}

/// One of the parts of a corpus that a job array works on, counted from 1.
#[derive(Clone, Copy)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let shard = text
            .split_once('/')
            .and_then(|(number, count)| Some(Self { number: number.parse().ok()?, count: count.parse().ok()? }));
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("expected I/N with I from 1 to N, such as 3/8")
    }
}

#[derive(clap::Args)]
pub struct OutputArgs {
    /// The folder for the results and report.json
    #[arg(long, short, value_name = "OUT")]
    pub output: PathBuf,
    /// Do only part I of N (from 1), for job arrays. Speakers stay whole, and the parts may share OUT
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

impl OutputArgs {
    /// This process's part of `corpus`, and the suffix of its files. Creates the folder, so that a wrong one fails before the work.
    pub fn prepare(&self, mut corpus: Corpus, cluster: &dyn Cluster) -> Result<(Corpus, String)> {
        std::fs::create_dir_all(&self.output)
            .map_err(|error| format!("{}: cannot make this folder: {error}", self.output.display()))?;
        let array = self.shard.map(|shard| (shard.number - 1, shard.count));
        for (index, count) in array.into_iter().chain([(cluster.rank(), cluster.size())]).filter(|part| part.1 > 1) {
            corpus = corpus.shard(index, count);
        }
        Ok((corpus, self.shard.map_or(String::new(), |shard| format!(".{}", shard.number))))
    }
}

/// Runs `work` with progress shown, and with `folder` for features that do not fit in memory.
pub fn with_job<T>(cluster: &dyn Cluster, folder: &Path, work: impl FnOnce(Job<'_>) -> T) -> T {
    let progress = Display::new(cluster.rank() == 0);
    work(Job { progress: &progress, cluster, spill_folder: folder.into(), ..Job::default() })
}

/// A length of time in the unit that suits it.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

/// A count and its noun.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Lines on the unknown words and on what was left out, with the first few of each.
pub fn problems(unknown: &[UnknownWord], skipped: &[Skipped], report: &Path) -> String {
    const SHOWN: usize = 5;
    let mut text = String::new();
    if !unknown.is_empty() {
        let examples: Vec<_> =
            unknown.iter().take(SHOWN).map(|word| format!("{} ({})", word.word, word.count)).collect();
        let guessed = unknown.iter().filter(|word| word.guess.is_some()).count();
        let _ = writeln!(
            text,
            "Not in the lexicon: {}, {guessed} of them guessed. Most often: {}.",
            count(unknown.len(), "word"),
            examples.join(", ")
        );
    }
    if !skipped.is_empty() {
        let _ = writeln!(text, "Left out: {}.", count(skipped.len(), "input"));
        text.extend(skipped.iter().take(SHOWN).map(|it| format!("  {} ({}): {}\n", it.id, it.file, it.reason)));
    }
    if !text.is_empty() {
        let _ = writeln!(text, "{} lists them all.", report.display());
    }
    text
}
