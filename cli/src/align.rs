//! `senone align`.

use crate::outcome::{Result, Summary, usage};
use crate::speech::{self, CorpusArgs, ModelArgs, OutputArgs, count};
use acoustic::Cluster;
use acoustic::align::{self, Hop, Options, Output};
use acoustic::corpus::ReadOptions;
use std::num::NonZeroU32;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A TextGrid for each recording, with tiers `words` and `phones`
    Textgrid,
    /// words.ctm and phones.ctm, with confidences
    Ctm,
    /// A JSON file for each recording, with confidences and flagged spans
    Json,
    /// ali.ark: Kaldi's transition-ids
    Ali,
    /// durations.tsv: whole frames for each phone, for speech synthesis; needs --hop and --rate
    Durations,
    /// report.html: spectrograms, tiers and sound in a browser, worst utterance first
    Html,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// The transcript of the one audio file
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// What to write; several may be given, with commas between them
    #[arg(long, value_enum, value_delimiter = ',', ignore_case = true, default_value = "textgrid")]
    format: Vec<Format>,
    /// For durations: the synthesiser's samples per frame
    #[arg(long, value_name = "N", requires = "rate")]
    hop: Option<NonZeroU32>,
    /// For durations: the synthesiser's sample rate
    #[arg(long, value_name = "R", requires = "hop")]
    rate: Option<NonZeroU32>,
    /// The first beam; a search that fails is tried again with wider ones [default: 5, or 10 for a Kaldi or MFA model]
    #[arg(long, value_name = "X")]
    beam: Option<f32>,
}

pub fn run(args: &Args, cluster: &dyn Cluster) -> Result {
    let hop = args.hop.zip(args.rate).map(|(samples, rate)| Hop { samples, rate });
    let format = |format: &Format| match format {
        Format::Textgrid => Ok(align::Format::TextGrid),
        Format::Ctm => Ok(align::Format::Ctm),
        Format::Json => Ok(align::Format::Json),
        Format::Html => Ok(align::Format::Html),
        Format::Ali => Ok(align::Format::Ali),
        Format::Durations => {
            hop.map(align::Format::Durations).ok_or_else(|| usage("--format durations needs --hop and --rate"))
        }
    };
    let formats: Vec<_> = args.format.iter().map(format).collect::<Result<_>>()?;
    let mut options = Options::default();
    options.beam = args.beam;
    options.transition_ids = args.format.contains(&Format::Ali);
    let reading = ReadOptions { text: args.text.clone(), ..Default::default() };
    let (corpus, model) = args.model.load(&args.corpus, reading, Default::default())?;
    let (corpus, suffix) = args.output.prepare(corpus, cluster)?;
    let output = Output { folder: &args.output.output, suffix: &suffix, cluster };
    let aligned = speech::with_job(cluster, output.folder, |job| align::align(&corpus, &model, &options, &job))?;
    let report = aligned.write(&output, &formats)?;

    let seconds: f64 = report.aligned.iter().map(|entry| entry.seconds).sum();
    let flagged = report.aligned.iter().filter(|entry| !entry.flags.is_empty()).count();
    let report_path = output.path("report.json");
    let mut text = format!(
        "Aligned {} ({}) into {}.\n",
        count(report.aligned.len(), "utterance"),
        speech::duration(seconds.max(0.0)),
        output.folder.display()
    );
    if args.format.contains(&Format::Html) {
        text += &format!("Open {} in a browser to see and hear them.\n", output.page().display());
    }
    if flagged > 0 {
        text += &format!(
            "Audio and transcript disagree somewhere in {flagged} of them; {} has the times.\n",
            report_path.display()
        );
    }
    if let Some(example) = report.renamed.first() {
        text += &format!(
            "To spare files beside the audio, {} went under other names, such as {example}.\n",
            count(report.renamed.len(), "result")
        );
    }
    text += &speech::problems(&report.unknown_words, &report.skipped, &report_path);
    let json = serde_json::json!({
        "aligned": report.aligned.len(),
        "seconds": seconds,
        "flagged": flagged,
        "skipped": report.skipped,
        "unknown_words": report.unknown_words,
        "report": report_path.display().to_string(),
    });
    Ok(Summary { text, json, partial: !report.skipped.is_empty() })
}
