//! `senone decode`.

use crate::outcome::{Result, usage};
use crate::speech::{self, CorpusArgs, ModelArgs, OutputArgs};
use crate::summary::{Account, count, duration};
use acoustic::corpus::ReadOptions;
use acoustic::decode::{self, Graph, Options, Report};
use acoustic::interop::OpenOptions;
use acoustic::model::Settings;
use acoustic::{Cluster, Model, Recogniser};
use std::num::NonZeroUsize;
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
    #[arg(long, value_name = "X", allow_negative_numbers = true, help = with_defaults(
        "A cost for each word, in the language model's nats; more gives fewer words", |it| it.word_penalty))]
    word_penalty: Option<f32>,
    #[arg(long, value_name = "X", help = with_defaults(
        "Drop paths this far behind the best; wider is slower and misses less", |it| it.recognition.beam))]
    beam: Option<f32>,
    #[arg(long, value_name = "N", help = with_defaults(
        "Keep at most this many states at each frame", |it| it.recognition.max_active))]
    max_active: Option<usize>,
    /// Also write word lattices for Kaldi's programs: lat.ark and words.txt
    #[arg(long)]
    lattices: bool,
    /// Also list the N best sequences of words of each utterance, with their scores: nbest.txt
    #[arg(long, value_name = "N")]
    nbest: Option<NonZeroUsize>,
    /// Give words even for speech that is plainly not in the built-in model's language
    #[arg(long)]
    any_language: bool,
}

/// The help of a flag whose default is one of a model's settings.
fn with_defaults<T: PartialEq + std::fmt::Display>(help: &str, setting: impl Fn(&Settings) -> T) -> String {
    match (setting(&Settings::senone()), setting(&Settings::kaldi())) {
        (ours, theirs) if ours == theirs => format!("{help} [default: {ours}]"),
        (ours, theirs) => format!("{help} [default: {ours}; {theirs} for a model of Kaldi's or MFA's]"),
    }
}

impl Args {
    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.lm_weight = self.lm_weight;
        options.beam = self.beam;
        options.max_active = self.max_active;
        options.word_penalty = self.word_penalty;
        options.lattices = self.lattices;
        options.nbest = self.nbest.map_or(0, NonZeroUsize::get);
        options.any_language = self.any_language;
        options.check()?;
        Ok(options)
    }

    fn graph(&self, model: &Model) -> Result<Graph> {
        match (&self.lm, &self.graph) {
            (Some(arpa), _) => Ok(Graph::build(model, arpa)?),
            (None, Some(folder)) => Ok(Graph::load(model, folder)?),
            (None, None) => Err(usage("give --lm or --graph")),
        }
    }
}

fn describe(report: &Report) -> String {
    let mut text = format!(
        "Recognised {} in {} ({}) into {}.\n",
        count(report.num_words(), "word"),
        count(report.decoded.len(), "utterance"),
        duration(report.seconds()),
        report.text_path.display()
    );
    if !report.other_paths.is_empty() {
        let paths: Vec<_> = report.other_paths.iter().map(|path| path.display().to_string()).collect();
        text += &format!("Also wrote {}.\n", paths.join(", "));
    }
    if let Some(example) = report.missing_words.first() {
        let words = count(report.missing_words.len(), "word");
        text +=
            &format!("The lexicon lacks {words} of the language model, such as {example}; --lexicon can add them.\n");
    }
    text
}

pub fn run(args: &Args, cluster: &dyn Cluster) -> Result {
    let options = args.options()?;
    let reading = ReadOptions { untranscribed: true, ..Default::default() };
    let opening = OpenOptions { wordless: args.graph.is_some(), ..args.model.companions.options() };
    let (mut corpus, model) = args.corpus.read_for(reading, args.model.model.as_deref(), &opening)?;
    corpus.add_inputs(&args.lm.iter().collect());
    if let Some(path) = &args.graph {
        corpus.add_inputs(&decode::graph_inputs(path));
    }
    let output = args.output.output(cluster);
    let corpus = output.prepare(corpus)?;
    decode::check_output(&output, &corpus)?;
    let graph_folder = args.save_graph.as_ref().filter(|_| cluster.rank() == 0);
    if let Some(folder) = graph_folder {
        decode::check_graph_output(folder, &output.guard.and_sparing(&corpus.inputs))?;
    }

    let started = Instant::now();
    let graph = args.graph(&model)?;
    graph.notes().iter().for_each(|note| eprintln!("note: {note}"));
    if let Some(folder) = graph_folder {
        graph.save(folder)?;
    }
    let recogniser = Recogniser::new(&model, graph, &options)?;
    let graph_seconds = started.elapsed().as_secs_f64();
    let decoded = speech::with_job_for(&output, |job| decode::decode(&corpus, &recogniser, job))?;
    let report = decoded.write(&output)?;
    let search_seconds = started.elapsed().as_secs_f64() - graph_seconds;

    let graph = recogniser.graph().graph();
    let json = serde_json::json!({
        "decoded": report.decoded.len(),
        "seconds": report.seconds(),
        "words": report.num_words(),
        "text": report.text_path.display().to_string(),
        "missing_words": report.missing_words.len(),
        "graph_states": graph.num_states(),
        "graph_arcs": graph.num_arcs(),
        "graph_seconds": graph_seconds,
        "search_seconds": search_seconds,
    });
    let account = Account {
        mixed_speakers: &decoded.aligned.mixed_speakers,
        changes: report.changes.clone(),
        report: Some(&report.path),
        ..Account::new(&corpus, model.settings().channel, &report.skipped)
    };
    Ok(account.after(describe(&report), json))
}
