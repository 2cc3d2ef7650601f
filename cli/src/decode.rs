//! `senone decode`.

use crate::outcome::{Result, usage};
use crate::speech::{self, CorpusArgs, ModelArgs, OutputArgs};
use crate::summary::{Account, count, duration, first_few};
use acoustic::corpus::ReadOptions;
use acoustic::decode::{self, Graph, Options, PhraseOptions, Report};
use acoustic::interop::OpenOptions;
use acoustic::model::Settings;
use acoustic::{Cluster, Model, Recogniser};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

const NO_SOURCE: &str = "decode needs to know what may be said. Give one of\n  \
    --lm words.arpa     a language model; `senone lm text.txt -o words.arpa` makes one from any text or corpus\n  \
    --phrases list.txt  a phrase on each line\n  \
    --graph DIR         a graph that was saved, or Kaldi's";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// An n-gram language model in the ARPA format, plain or gzipped, such as `senone lm` makes from text
    #[arg(long, value_name = "ARPA")]
    lm: Option<PathBuf>,
    /// A text file with a phrase on each line. Each utterance is one of them, or has no words if it is none
    #[arg(long, value_name = "FILE", conflicts_with_all = ["lm", "graph"])]
    phrases: Option<PathBuf>,
    /// Take the likeliest of the phrases, however badly it fits
    #[arg(long, requires = "phrases", conflicts_with_all = ["lm", "graph"])]
    forced_choice: bool,
    /// A folder from --save-graph, or one with Kaldi's HCLG.fst and words.txt
    #[arg(long, value_name = "DIR", conflicts_with = "lm")]
    graph: Option<PathBuf>,
    /// Keep the graph in this folder, for --graph
    #[arg(long, value_name = "DIR")]
    save_graph: Option<PathBuf>,
    /// How many times as much the language model counts as the audio
    #[arg(long, value_name = "X", default_value_t = Options::default().lm_weight)]
    lm_weight: f32,
    #[arg(
        long,
        value_name = "X",
        allow_negative_numbers = true,
        help = "A cost for each word, in the language model's nats; more gives fewer words [default: the model's, from 0 to 1]"
    )]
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
        let mut options = PhraseOptions::default();
        options.forced_choice = self.forced_choice;
        Ok(match self.source()? {
            path if self.lm.is_some() => Graph::build(model, path)?,
            path if self.phrases.is_some() => Graph::read_phrases(model, path, options)?,
            path => Graph::load(model, path)?,
        })
    }

    /// The file or folder that says what may be said.
    fn source(&self) -> Result<&PathBuf> {
        self.lm.as_ref().or(self.phrases.as_ref()).or(self.graph.as_ref()).ok_or_else(|| usage(NO_SOURCE))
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
    text
}

/// What became of the words that the lexicon lacks, and of the utterances that are none of some phrases.
fn describe_words(report: &Report, graph: &Graph) -> String {
    let mut text = String::new();
    for (words, fate) in [(graph.guessed(), "Guessed how to say"), (graph.missing(), "Left out, with no guess,")] {
        if !words.is_empty() {
            let (number, some) = (count(words.len(), "word"), first_few(words.iter()));
            text += &format!("{fate} {number} that the lexicon lacks: {some}. --lexicon can add them.\n");
        }
    }
    let wordless: Vec<_> = report.decoded.iter().filter(|entry| entry.words == 0).map(|entry| &entry.id).collect();
    if graph.is_of_phrases() && !wordless.is_empty() {
        let (number, some) = (count(wordless.len(), "utterance"), first_few(wordless.iter()));
        text += &format!("None of the phrases was heard in {number}: {some}. --forced-choice takes the nearest.\n");
    }
    text
}

pub fn run(args: &Args, cluster: &dyn Cluster) -> Result {
    let source = args.source()?;
    let options = args.options()?;
    let reading = ReadOptions { untranscribed: true, ..Default::default() };
    let opening = OpenOptions { wordless: args.graph.is_some(), ..args.model.companions.options() };
    let (mut corpus, model) = args.corpus.read_for(reading, args.model.model.as_deref(), &opening)?;
    corpus.add_inputs(&[source].into_iter().collect());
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
        "guessed_words": report.guessed_words.len(),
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
    Ok(account.after(describe(&report) + &describe_words(&report, recogniser.graph()), json))
}
