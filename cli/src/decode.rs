//! `senone decode`.

use crate::outcome::{Result, Summary, usage};
use crate::speech::{self, CorpusArgs, ModelArgs, OutputArgs, count};
use acoustic::align::Output;
use acoustic::corpus::ReadOptions;
use acoustic::decode::{self, Graph, Options};
use acoustic::interop::OpenOptions;
use acoustic::{Cluster, Recogniser};
use std::path::PathBuf;
use std::time::Instant;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// An n-gram language model in the ARPA format, plain or gzipped
    #[arg(long, value_name = "ARPA", required_unless_present = "graph")]
    lm: Option<PathBuf>,
    /// A folder from --save-graph, or one with Kaldi's HCLG.fst and words.txt
    #[arg(long, value_name = "DIR", conflicts_with = "lm")]
    graph: Option<PathBuf>,
    /// Keep the graph in this folder, for --graph
    #[arg(long, value_name = "DIR")]
    save_graph: Option<PathBuf>,
    /// How many times as much the language model counts as the audio
    #[arg(long, value_name = "X", default_value_t = Options::default().lm_weight)]
    lm_weight: f32,
    /// A cost for each word, in the language model's nats; more gives fewer words [default: 0.3; 0 for a model of Kaldi's or MFA's]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    word_penalty: Option<f32>,
    /// Drop paths this far behind the best; wider is slower and misses less [default: 14]
    #[arg(long, value_name = "X")]
    beam: Option<f32>,
    /// Keep at most this many states at each frame [default: 1200; 7000 for a model of Kaldi's or MFA's]
    #[arg(long, value_name = "N")]
    max_active: Option<usize>,
}

pub fn run(args: &Args, cluster: &dyn Cluster) -> Result {
    let mut options = Options::default();
    options.lm_weight = args.lm_weight;
    options.beam = args.beam;
    options.max_active = args.max_active;
    options.word_penalty = args.word_penalty;
    options.check()?;
    let reading = ReadOptions { untranscribed: true, ..Default::default() };
    let opening = OpenOptions { wordless: args.graph.is_some(), ..Default::default() };
    let (corpus, model) = args.model.load(&args.corpus, reading, opening)?;
    let (corpus, suffix) = args.output.prepare(corpus, cluster)?;
    let output = Output { folder: &args.output.output, suffix: &suffix, cluster };
    decode::check_output(&output, &corpus)?;
    let started = Instant::now();
    let graph = match (&args.lm, &args.graph) {
        (Some(arpa), _) => Graph::build(&model, arpa)?,
        (None, Some(folder)) => Graph::load(&model, folder)?,
        (None, None) => return Err(usage("give --lm or --graph")),
    };
    if let Some(folder) = args.save_graph.as_ref().filter(|_| cluster.rank() == 0) {
        graph.save(folder)?;
    }
    let recogniser = Recogniser::new(&model, graph, &options)?;
    let graph = recogniser.graph();
    let graph_seconds = started.elapsed().as_secs_f64();
    let decoded = speech::with_job(cluster, output.folder, |job| decode::decode(&corpus, &recogniser, &job))?;
    let report = decoded.write(&output)?;
    let search_seconds = started.elapsed().as_secs_f64() - graph_seconds;

    let seconds: f64 = report.decoded.iter().map(|entry| entry.seconds).sum();
    let words = report.decoded.iter().map(|entry| entry.words).sum();
    let report_path = output.path("report.json");
    let mut text = format!(
        "Recognised {} in {} ({}) into {}.\n",
        count(words, "word"),
        count(report.decoded.len(), "utterance"),
        speech::duration(seconds.max(0.0)),
        output.path("text").display()
    );
    if let Some(example) = report.missing_words.first() {
        text += &format!(
            "The lexicon lacks {} of the language model, such as {example}; --lexicon can add them.\n",
            count(report.missing_words.len(), "word")
        );
    }
    text += &speech::problems(&[], &report.skipped, &report_path);
    let json = serde_json::json!({
        "decoded": report.decoded.len(),
        "seconds": seconds,
        "words": words,
        "missing_words": report.missing_words.len(),
        "graph_states": graph.graph().num_states(),
        "graph_arcs": graph.graph().num_arcs(),
        "graph_seconds": graph_seconds,
        "search_seconds": search_seconds,
        "skipped": report.skipped,
        "report": report_path.display().to_string(),
    });
    Ok(Summary { text, json, partial: !report.skipped.is_empty() })
}
