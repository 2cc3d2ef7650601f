//! `senone features`.

use crate::outcome::{Result, Summary, usage};
use crate::speech::{self, Companions, CorpusArgs};
use crate::summary::{Account, count};
use acoustic::corpus::ReadOptions;
use acoustic::interop::OpenOptions;
use acoustic::{Corpus, Extraction, Features, Model};
use io_formats::table::WriteSpecifier;
use std::path::PathBuf;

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
    /// Add pitch and voicing after the MFCCs. With --mfcc-config, a pitch.conf beside that file is used
    #[arg(long, conflicts_with = "model")]
    pitch: bool,
    /// Write only the model's raw MFCCs, and any pitch
    #[arg(long, requires = "model")]
    raw: bool,
    /// Write the log-likelihood of each frame under each of the model's pdfs (those of the first pass, if it adapts)
    #[arg(long, requires = "model", conflicts_with = "raw")]
    likelihoods: bool,
    #[command(flatten)]
    companions: Companions,
}

impl Args {
    fn read(&self) -> Result<(Corpus, Option<Model>)> {
        let reading = ReadOptions { untranscribed: true, ..Default::default() };
        let Some(path) = &self.model else {
            if self.companions.lang.is_some() || self.companions.lexicon.is_some() {
                return Err(usage("--lang and --lexicon need --model"));
            }
            return Ok((self.corpus.read(reading, &self.companions)?, None));
        };
        let opening = OpenOptions { wordless: true, ..self.companions.options() };
        let (corpus, model) = self.corpus.read_for(reading, Some(path), &opening)?;
        Ok((corpus, Some(model)))
    }

    fn extraction<'a>(&'a self, model: Option<&'a Model>) -> Extraction<'a> {
        match (model, &self.companions.mfcc_config) {
            (Some(model), _) if self.raw => Extraction::Raw(model),
            (Some(model), _) if self.likelihoods => Extraction::LogLikelihoods(model),
            (Some(model), _) => Extraction::Frames(model),
            (None, conf) if self.pitch => Extraction::MfccAndPitch(conf.as_deref()),
            (None, Some(conf)) => Extraction::MfccConf(conf),
            (None, None) => Extraction::default(),
        }
    }
}

pub fn run(args: &Args) -> Result {
    let table = WriteSpecifier::named(&args.output)?;
    let (corpus, model) = args.read()?;
    Features::check_output(&corpus, &table)?;
    let extraction = args.extraction(model.as_ref());
    let features = speech::with_job(&acoustic::Alone, |job| Features::compute(&corpus, extraction, &job))?;
    let written = features.write(&table)?;

    let utterances = count(written.utterances, "utterance");
    let frames = count(written.frames, "frame");
    let text = format!("Wrote {utterances} ({frames} of {} values) to {}.\n", written.dim, args.output);
    let summary =
        Account::new(&corpus, features.channel(), &written.skipped).after(text, serde_json::to_value(&written)?);
    if table.uses_stdout() {
        eprint!("{}", summary.text);
        return Ok(Summary { text: String::new(), json: serde_json::Value::Null, ..summary });
    }
    Ok(summary)
}
