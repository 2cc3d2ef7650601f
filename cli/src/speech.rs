//! The flags that the commands which work on speech share: their corpus, their model and their output folder.

use crate::outcome::Result;
use crate::progress::Display;
use acoustic::align::Output;
use acoustic::corpus::{Channel, ReadOptions, Shard};
use acoustic::guard::Guard;
use acoustic::interop::OpenOptions;
use acoustic::{Cluster, Corpus, Job, Model};
use clap::builder::{PathBufValueParser, TypedValueParser};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct CorpusArgs {
    /// One audio or video file; a folder of them with transcripts beside them (a sub-folder is a speaker) or with
    /// manifests, as in LJSpeech, LibriSpeech and Common Voice; one manifest; or a Kaldi data directory
    pub corpus: PathBuf,
    /// The TextGrid or ELAN tiers that hold the transcripts, a speaker each [default: chosen by their names and content]
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    tiers: Vec<String>,
    /// The channel to take: a number from 0, left, right or mix [default: a TextGrid speaker's own; 0 for a Kaldi data
    /// directory and for Kaldi's and MFA's models; else mix]
    #[arg(long, value_name = "N")]
    channel: Option<Channel>,
    /// Run the commands ("… |") in a data directory's wav.scp
    #[arg(long)]
    pub allow_commands: bool,
    /// Take a data directory's feats.scp, and not its audio
    #[arg(long, conflicts_with = "channel")]
    features: bool,
}

pub fn print_notes(notes: &[String]) {
    notes.iter().for_each(|note| eprintln!("note: {note}"));
}

impl CorpusArgs {
    fn options(&self, others: ReadOptions) -> ReadOptions {
        ReadOptions {
            tiers: self.tiers.clone(),
            channel: self.channel,
            allow_commands: self.allow_commands,
            prefer_features: self.features,
            ..others
        }
    }

    /// The corpus, for a run without a model. Its inputs include the `companions`.
    pub fn read(&self, reading: ReadOptions, companions: &Companions) -> Result<Corpus> {
        let mut corpus = acoustic::read_corpus(&self.corpus, &self.options(reading))?;
        corpus.add_inputs(&companions.options().inputs(None));
        Ok(corpus)
    }

    /// The corpus, and the model at `path` or else the built-in one.
    pub fn read_for(
        &self,
        reading: ReadOptions,
        path: Option<&Path>,
        opening: &OpenOptions,
    ) -> Result<(Corpus, Model)> {
        let opened = acoustic::open(&self.corpus, &self.options(reading), path, opening)?;
        print_notes(&opened.notes);
        Ok((opened.corpus, opened.model))
    }
}

/// The files that go with a model.
#[derive(clap::Args)]
pub struct Companions {
    /// Words and their phones, in Kaldi's, CMUdict's or MFA's form. They take the place of a model's own, and add to the
    /// built-in model's
    #[arg(long, value_name = "FILE")]
    pub lexicon: Option<PathBuf>,
    /// A Kaldi lang directory [default for a Kaldi model: lang inside its directory]
    #[arg(long, value_name = "DIR", help_heading = "Kaldi")]
    pub lang: Option<PathBuf>,
    /// Kaldi's MFCC settings, with any pitch.conf beside them [default for a Kaldi model: mfcc.conf in its directory, or else feats.scp is used]
    #[arg(long, value_name = "FILE", help_heading = "Kaldi")]
    pub mfcc_config: Option<PathBuf>,
}

impl Companions {
    pub fn options(&self) -> OpenOptions {
        OpenOptions {
            lexicon: self.lexicon.clone(),
            lang: self.lang.clone(),
            mfcc_config: self.mfcc_config.clone(),
            ..OpenOptions::default()
        }
    }
}

/// A model, for a run without a corpus.
pub fn open_model(path: Option<&Path>, options: &OpenOptions) -> Result<Model> {
    let (model, notes) = acoustic::open_model(path, options)?;
    print_notes(&notes);
    Ok(model)
}

#[derive(clap::Args)]
pub struct ModelArgs {
    /// A file from `senone train`, a Kaldi model directory, or an MFA archive or folder [default: the built-in English model]
    #[arg(long, short)]
    pub model: Option<PathBuf>,
    #[command(flatten)]
    pub companions: Companions,
}

#[derive(clap::Args)]
pub struct GuardArgs {
    /// Also replace files that Senone did not write, or that were changed since. Inputs are never replaced
    #[arg(long)]
    overwrite: bool,
}

impl GuardArgs {
    pub fn guard(&self) -> Guard {
        Guard { overwrite: self.overwrite, ..Guard::default() }
    }
}

/// Any path but `-`, by which people mean standard output.
pub fn output_name() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| match path.as_os_str() == "-" {
        true => Err("standard output takes the summary, so give a name"),
        false => Ok(path),
    })
}

#[derive(clap::Args)]
pub struct OutputArgs {
    /// The folder for the results and report.json
    #[arg(long, short, value_name = "OUT", value_parser = output_name())]
    output: PathBuf,
    #[command(flatten)]
    guard: GuardArgs,
    /// Do only part I of N (from 1), for job arrays. Speakers stay whole, and the parts may share OUT
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

impl OutputArgs {
    pub fn output<'a>(&'a self, cluster: &'a dyn Cluster) -> Output<'a> {
        let mut output = Output::new(&self.output);
        output.shard = self.shard;
        output.cluster = cluster;
        output.guard = self.guard.guard();
        output
    }
}

/// Runs `work` with its progress shown.
pub fn with_job<T>(cluster: &dyn Cluster, work: impl FnOnce(Job<'_>) -> T) -> T {
    let progress = Display::new(cluster.rank() == 0);
    work(Job { progress: &progress, cluster, ..Job::default() })
}

/// The same, with the output folder for features that do not fit in memory.
pub fn with_job_for<T>(output: &Output<'_>, work: impl FnOnce(&Job<'_>) -> T) -> T {
    with_job(output.cluster, |job| work(&Job { spill_folder: output.folder.into(), ..job }))
}
