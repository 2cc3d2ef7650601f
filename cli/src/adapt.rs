//! `senone adapt`.

use crate::outcome::Result;
use crate::speech::{CorpusArgs, GuardArgs, ModelArgs};
use crate::trained::Destination;
use acoustic::interop::OpenOptions;
use acoustic::{Cluster, train};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(mut_arg("lexicon", |arg| arg.help(
    "Words and their phones, in Kaldi's, CMUdict's or MFA's form. They are added to the model's own"
)))]
pub struct Args {
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    model: ModelArgs,
    /// The model file to write
    #[arg(long, short, value_name = "MODEL", value_parser = crate::speech::output_name())]
    output: PathBuf,
    #[command(flatten)]
    guard: GuardArgs,
}

pub fn run(args: &Args, cluster: &dyn Cluster) -> Result {
    let opening = OpenOptions { keep_words: true, ..args.model.companions.options() };
    let (corpus, model) = args.corpus.read_for(Default::default(), args.model.model.as_deref(), &opening)?;
    let destination = Destination { path: &args.output, guard: &args.guard, cluster };
    destination.make("Adapted", &corpus, model.settings().channel, |job| train::adapt(&corpus, &model, job))
}
