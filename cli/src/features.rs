//! `senone features`.

use crate::outcome::{Result, Summary, usage};
use crate::speech::{self, Companions, CorpusArgs, count};
use acoustic::corpus::ReadOptions;
use acoustic::interop::OpenOptions;
use acoustic::{Features, FrontEnd};
use io_formats::Output;
use io_formats::table::{Destination, ReadSpecifier, WriteSpecifier};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    corpus: CorpusArgs,
    /// An archive's name, or a Kaldi specifier such as ark,t:- or ark,scp:feats.ark,feats.scp
    #[arg(long, short, value_name = "TABLE")]
    output: String,
    /// Write the frames as this model sees them: normalised, with deltas or projected, but not adapted to the
    /// speaker [default: raw MFCCs]
    #[arg(long, short)]
    model: Option<PathBuf>,
    /// Write only the model's raw MFCCs
    #[arg(long, requires = "model")]
    raw: bool,
    /// Write the log-likelihood of each frame under each of the model's pdfs (those of the first pass, if it adapts)
    #[arg(long, requires = "model", conflicts_with = "raw")]
    likelihoods: bool,
    #[command(flatten)]
    companions: Companions,
}

pub fn run(args: &Args) -> Result {
    let is_specifier = ReadSpecifier::is_specifier(&args.output);
    let plain = || WriteSpecifier::new(Destination::Archive(Output::parse(&args.output)));
    let table = if is_specifier { args.output.parse()? } else { plain() };
    let options = ReadOptions { untranscribed: true, ..Default::default() };
    let (corpus, model) = match &args.model {
        Some(path) => {
            let wordless = OpenOptions { wordless: true, ..Default::default() };
            let (corpus, model) = args.corpus.read_for(path, &args.companions, options, wordless)?;
            (corpus, Some(model))
        }
        None if args.companions.lang.is_some() || args.companions.lexicon.is_some() => {
            return Err(usage("--lang and --lexicon need --model"));
        }
        None => (args.corpus.read(options)?, None),
    };
    let front = match (&model, &args.companions.mfcc_config) {
        (Some(model), _) if !args.raw => model.front.clone(),
        (Some(model), _) => model.front.clone().raw(),
        (None, Some(conf)) => FrontEnd::from_conf(conf)?,
        (None, None) => acoustic::train::front_end_for(&corpus).raw(),
    };
    let features =
        speech::with_job(&acoustic::Alone, &std::env::temp_dir(), |job| Features::compute(&corpus, &front, &job))?;
    let written = features.write(&table, model.as_ref().filter(|_| args.likelihoods))?;

    let (partial, frames) = (!written.skipped.is_empty(), count(written.frames, "frame"));
    let utterances = count(written.utterances, "utterance");
    let mut text = format!("Wrote {utterances} ({frames} of {} values) to {}.\n", written.dim, args.output);
    text += &speech::problems(&[], &written.skipped, Path::new("--json"));
    if matches!(table.destination, Destination::Archive(Output::Stdout) | Destination::Indexed(_, Output::Stdout)) {
        eprint!("{text}");
        return Ok(Summary { text: String::new(), json: serde_json::Value::Null, partial });
    }
    Ok(Summary { text, json: serde_json::to_value(&written)?, partial })
}
