//! `senone hmm`: hidden Markov models of any table.

mod data;
mod fit;
mod flags;
mod values;

use crate::outcome::{Result, Summary, usage};
use data::DataArgs;
use fit::FitArgs;
use hmm_tables::{Dataset, Keep, Model, ReadOptions, Table};
use io_formats::guard::Guard;
use serde_json::{Value, json};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

pub const EXAMPLES: &str = "Examples:
  senone hmm fit walks.csv --columns speed,turn --sequence animal --states 3 -o model.json
  senone hmm fit elk.csv --emission step=gamma,angle=von-mises --sequence ID --states 2..5 -o model.json
  senone hmm fit flowers.csv --topology mixture --states 3 -o clusters.json
  senone hmm decode walks.csv --model model.json --with-input -o states.csv
  senone hmm decode walks.csv --model model.json -o states.svg
  senone hmm filter walks.csv --model model.json --forecast 10
  senone hmm sample --model model.json --length 500";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Train a model and write it as JSON
    Fit(Box<FitArgs>),
    /// Show a model's states: their parameters, transitions, dwell times and stationary shares
    Info {
        /// A model from `senone hmm fit`, or one written by hand
        #[arg(value_name = "MODEL.json", required_unless_present = "model")]
        file: Option<PathBuf>,
        /// The same, as the other commands take it
        #[arg(long, value_name = "MODEL.json", conflicts_with = "file")]
        model: Option<PathBuf>,
    },
    /// Give the log-likelihood of the data; with -o, of each sequence
    Score(ApplyArgs),
    /// Give the state of each frame
    Decode {
        #[command(flatten)]
        apply: FrameArgs,
        /// What makes a state the best
        #[arg(long, value_enum, ignore_case = true, default_value = "viterbi")]
        method: Decoding,
    },
    /// Give the probability of each state at each frame
    Posteriors(FrameArgs),
    /// Give the probability of each state at each frame from no later frame, and forecast what follows
    Filter {
        #[command(flatten)]
        apply: FrameArgs,
        /// Give the N frames after the end of each sequence instead
        #[arg(long, value_name = "N", visible_alias = "ahead", conflicts_with_all = ["with_input", "keep"])]
        forecast: Option<NonZeroUsize>,
    },
    /// Draw sequences from a model
    Sample(SampleArgs),
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Decoding {
    /// The likeliest path
    Viterbi,
    /// The likeliest state of each frame on its own
    Posterior,
}

#[derive(clap::Args)]
pub struct ModelArgs {
    /// A model from `senone hmm fit`, or one written by hand
    #[arg(long, value_name = "MODEL.json")]
    model: PathBuf,
    /// Write the table here: CSV, or .tsv, .npy, .json or a picture in .svg by the name's ending
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ApplyArgs {
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    files: ModelArgs,
}

/// The flags of a command that gives a result for each frame.
#[derive(clap::Args)]
pub struct FrameArgs {
    #[command(flatten)]
    apply: ApplyArgs,
    /// Put each result beside its whole row of the input
    #[arg(long, conflicts_with = "keep")]
    with_input: bool,
    /// Copy these columns of the input into the results
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    keep: Vec<String>,
}

#[derive(clap::Args)]
pub struct SampleArgs {
    #[command(flatten)]
    files: ModelArgs,
    /// Frames in each sequence
    #[arg(long, value_name = "T", default_value = "100")]
    length: NonZeroUsize,
    /// Sequences to draw
    #[arg(long, value_name = "N", default_value = "1")]
    sequences: NonZeroUsize,
    /// The same seed draws the same frames
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Add a column with each frame's hidden state
    #[arg(long)]
    with_states: bool,
}

/// Refuses, before any work is done, an output that would replace an input or cannot be made.
fn check_output(output: Option<&Path>, inputs: &[&Path]) -> Result<()> {
    let Some(output) = output else { return Ok(()) };
    Ok(Guard::sparing(inputs).check_file(output)?)
}

fn summary(text: String, mut json: Value, data: &Dataset) -> Summary {
    json["frames"] = data.num_frames().into();
    json["sequences"] = data.ids().len().into();
    json["notes"] = flags::notes(data).into();
    json["left_out"] = data.notes().iter().filter_map(|note| note.left_out.clone()).collect();
    Summary { text, json, partial: false }
}

impl ModelArgs {
    fn check_output(&self, inputs: &[&Path]) -> Result<()> {
        if let Some(path) = &self.output {
            Table::check_name(path).map_err(|error| usage(&error.to_string()))?;
        }
        check_output(self.output.as_deref(), inputs)
    }

    /// Sends a table to the file, or else into the JSON summary, or else to standard output.
    fn deliver(&self, table: Table, model: &Model, data: &Dataset, mut json: Value, as_json: bool) -> Result {
        json["state_names"] = model.state_names().into();
        let mut text = String::new();
        match &self.output {
            None if as_json => json["results"] = table.to_json(data),
            None => table.write(model, data, None)?,
            Some(path) => {
                table.write(model, data, Some(path))?;
                text = format!("wrote {}", path.display());
                json["output"] = path.to_string_lossy().into();
            }
        }
        Ok(summary(text, json, data))
    }
}

impl ApplyArgs {
    fn load(&self, keep: Keep) -> Result<(Model, Dataset)> {
        self.files.check_output(&[&self.data.data, &self.files.model])?;
        let model = Model::load(&self.files.model)?;
        let read_times = self.files.output.as_deref().is_some_and(Table::is_picture);
        let data = self.data.read(Some(&model), ReadOptions { keep, read_times, ..ReadOptions::default() })?;
        Ok((model, data))
    }

    /// Delivers a table and, unless that takes standard output, says what was read.
    fn deliver(&self, table: Table, model: &Model, data: &Dataset, json: Value, as_json: bool) -> Result {
        let mut summary = self.files.deliver(table, model, data, json, as_json)?;
        if self.files.output.is_some() {
            summary.text = format!("{}\n{}", data.describe(), summary.text);
        }
        Ok(summary)
    }

    fn score(&self) -> Result {
        let (model, data) = self.load(Keep::Nothing)?;
        let scores = model.log_likelihoods(&data)?;
        let total = scores.iter().sum::<f64>();
        let frames = data.num_frames();
        let json = json!({ "log_likelihood": total, "per_frame": total / frames as f64 });
        let summary = self.deliver(Table::Scores(&scores), &model, &data, json, true)?;
        let line = format!("log-likelihood {total:.6} ({:.6} a frame, {frames} frames)", total / frames as f64);
        Ok(Summary { text: format!("{line}\n{}", summary.text), ..summary })
    }
}

impl FrameArgs {
    fn load(&self) -> Result<(Model, Dataset)> {
        self.apply.load(match &self.keep[..] {
            [] if self.with_input => Keep::All,
            [] => Keep::Nothing,
            names => Keep::Columns(names.to_vec()),
        })
    }

    fn filter(&self, forecast: Option<NonZeroUsize>, as_json: bool) -> Result {
        let (model, data) = self.load()?;
        let table = match forecast {
            Some(steps) => Table::Forecast(&model.forecast(&data, steps.get())?),
            None => Table::Filtered(&model.filter(&data)?),
        };
        self.apply.deliver(table, &model, &data, json!({}), as_json)
    }

    fn decode(&self, method: Decoding, as_json: bool) -> Result {
        let (model, data) = self.load()?;
        let (states, json) = match method {
            Decoding::Posterior => (model.posterior_decode(&data)?, json!({})),
            Decoding::Viterbi => {
                let paths = model.viterbi(&data)?;
                (paths.states, json!({ "log_probability": paths.log_probabilities.iter().sum::<f64>() }))
            }
        };
        self.apply.deliver(Table::States(&states), &model, &data, json, as_json)
    }

    fn posteriors(&self, as_json: bool) -> Result {
        let (model, data) = self.load()?;
        let posteriors = model.posteriors(&data)?;
        let json = json!({ "log_likelihood": posteriors.log_likelihoods.iter().sum::<f64>() });
        self.apply.deliver(Table::Posteriors(&posteriors.states), &model, &data, json, as_json)
    }
}

impl SampleArgs {
    fn run(&self, as_json: bool) -> Result {
        self.files.check_output(&[&self.files.model])?;
        let model = Model::load(&self.files.model)?;
        let (data, states) = model.sample(self.sequences.get(), self.length.get(), self.seed)?;
        let with_states = self.with_states || self.files.output.as_deref().is_some_and(Table::is_picture);
        self.files.deliver(Table::Frames(with_states.then_some(&states)), &model, &data, json!({}), as_json)
    }
}

/// What `info` says of a model file.
pub fn info(path: &Path) -> Result {
    let model = Model::load(path)?;
    let mut json = model.summary_json();
    json["kind"] = "HMM of a table".into();
    Ok(Summary { text: format!("{}\n\n{}", model.describe(), model.summary(None).trim_end()), json, partial: false })
}

pub fn run(command: &Command, as_json: bool) -> Result {
    let result = match command {
        Command::Fit(args) => args.run(),
        Command::Info { file, model } => info(file.as_ref().or(model.as_ref()).expect("clap requires one of the two")),
        Command::Filter { apply, forecast } => apply.filter(*forecast, as_json),
        Command::Score(args) => args.score(),
        Command::Decode { apply, method } => apply.decode(*method, as_json),
        Command::Posteriors(args) => args.posteriors(as_json),
        Command::Sample(args) => args.run(as_json),
    };
    result.map_err(|error| match error.downcast_ref::<hmm_tables::Error>() {
        Some(error) => flags::with_flag(error, error.setting()).into(),
        None => error,
    })
}
