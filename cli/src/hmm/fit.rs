//! `senone hmm fit`.

use super::data::{DataArgs, Emission};
use super::{check_output, summary};
use crate::outcome::{Result, usage};
use crate::progress::Display;
use acoustic::Progress;
use hmm_tables::{Design, FitOptions, Model, Recipe, Start, UpdateOptions};
use serde_json::json;
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Covariance {
    /// A variance for each column
    #[value(alias = "diag")]
    Diagonal,
    /// A matrix for each Gaussian
    Full,
    /// One matrix for all states or, with mixtures, for each state
    Tied,
    /// One variance for all columns
    Spherical,
    /// Diagonal after a rotation of each state's own
    Rotation,
    /// Diagonal after one of --classes shared transforms
    #[value(alias = "semi-tied")]
    Semitied,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    /// Count all paths, each by its probability
    BaumWelch,
    /// Count the best path alone
    Viterbi,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Topology {
    /// Any state may follow any other
    Ergodic,
    /// Start in state 0 and never go back
    LeftToRight,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Start,
    Transitions,
    Emission,
    Weights,
    Means,
    Covariances,
}

fn not_negative(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number)).ok_or("give a number, 0 or more")
}

#[derive(clap::Args)]
pub struct FitArgs {
    #[command(flatten)]
    data: DataArgs,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL.json")]
    output: PathBuf,
    /// Hidden states
    #[arg(long, value_name = "N", required_unless_present = "init")]
    states: Option<NonZeroUsize>,
    /// What a frame is [default: discrete for one column of words, else gaussian]
    #[arg(long, value_enum, ignore_case = true)]
    emission: Option<Emission>,
    /// Gaussians in each state
    #[arg(long, value_name = "K", default_value = "1")]
    mixtures: NonZeroUsize,
    /// The form of the Gaussians
    #[arg(long, value_enum, ignore_case = true, default_value = "diagonal")]
    covariance: Covariance,
    /// The most transforms of --covariance semitied [default: 1]
    #[arg(long, value_name = "N")]
    classes: Option<NonZeroUsize>,
    /// Which transitions are possible; for any other pattern, write zeros in a model for --init
    #[arg(long, value_enum, ignore_case = true, default_value = "ergodic")]
    topology: Topology,
    /// The most states that a left-to-right model moves on at once [default: 1]
    #[arg(long, value_name = "N")]
    max_jump: Option<NonZeroUsize>,
    /// Start from this model, and keep its shape, its zeros and its names
    #[arg(long, value_name = "MODEL.json", help_heading = "Training",
        conflicts_with_all = ["states", "emission", "mixtures", "covariance", "classes", "topology", "max_jump", "restarts"])]
    init: Option<PathBuf>,
    /// What training counts
    #[arg(long, value_enum, ignore_case = true, default_value = "baum-welch", help_heading = "Training")]
    method: Method,
    /// The most updates
    #[arg(long, value_name = "N", default_value_t = FitOptions::default().max_iterations, help_heading = "Training")]
    iterations: usize,
    /// Stop when an update gains less, in nats a frame; 0 runs exactly --iterations
    #[arg(long, value_name = "X", value_parser = not_negative, default_value_t = FitOptions::default().tolerance, help_heading = "Training")]
    tolerance: f64,
    /// Starts to train, keeping the likeliest result
    #[arg(long, value_name = "N", default_value = "1", help_heading = "Training")]
    restarts: NonZeroUsize,
    /// The seed of the starts
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Training")]
    seed: u64,
    /// Parts to leave as they start
    #[arg(
        long,
        value_name = "PARTS",
        value_enum,
        value_delimiter = ',',
        ignore_case = true,
        help_heading = "Training"
    )]
    fix: Vec<Part>,
    /// Added to the count of each possible start, transition and symbol
    #[arg(long, value_name = "X", value_parser = not_negative, default_value_t = 0.0, help_heading = "Training")]
    pseudo_count: f64,
    /// The least variance, as a share of the column's
    #[arg(long, value_name = "X", value_parser = not_negative, default_value_t = UpdateOptions::default().variance_floor, help_heading = "Training")]
    variance_floor: f64,
}

impl FitArgs {
    fn design(&self) -> Result<Design> {
        if self.classes.is_some() && self.covariance != Covariance::Semitied {
            return Err(usage("--classes needs --covariance semitied"));
        }
        let or_one = |count: Option<NonZeroUsize>| count.map_or(1, usize::from);
        let topology = match (self.topology, self.max_jump) {
            (Topology::LeftToRight, jump) => hmm_tables::Topology::LeftToRight(or_one(jump)),
            (Topology::Ergodic, None) => hmm_tables::Topology::Ergodic,
            (Topology::Ergodic, Some(_)) => return Err(usage("--max-jump needs --topology left-to-right")),
        };
        let covariance = match self.covariance {
            Covariance::Diagonal => hmm_tables::Covariance::Diagonal,
            Covariance::Full => hmm_tables::Covariance::Full,
            Covariance::Tied => hmm_tables::Covariance::Tied,
            Covariance::Spherical => hmm_tables::Covariance::Spherical,
            Covariance::Rotation => hmm_tables::Covariance::Rotation,
            Covariance::Semitied => hmm_tables::Covariance::Semitied,
        };
        let states = or_one(self.states);
        let classes = or_one(self.classes);
        let mixtures = self.mixtures.get();
        Ok(Design { states, topology, mixtures, covariance, classes, restarts: self.restarts.get(), seed: self.seed })
    }

    fn recipe(&self) -> Recipe {
        let Recipe { mut training, mut gaussians, priors } = Recipe::default();
        training.method = match self.method {
            Method::BaumWelch => hmm_tables::Method::BaumWelch,
            Method::Viterbi => hmm_tables::Method::Viterbi,
        };
        training.max_iterations = self.iterations;
        training.tolerance = self.tolerance;
        training.pseudo_count = self.pseudo_count;
        gaussians.variance_floor = self.variance_floor;
        for part in &self.fix {
            let is_fixed = match part {
                Part::Start => &mut training.fixed.start,
                Part::Transitions => &mut training.fixed.transitions,
                Part::Emission => &mut training.fixed.emission,
                Part::Weights => &mut gaussians.fixed.weights,
                Part::Means => &mut gaussians.fixed.means,
                Part::Covariances => &mut gaussians.fixed.covariances,
            };
            *is_fixed = true;
        }
        Recipe { training, gaussians, priors }
    }

    pub fn run(&self) -> Result {
        let design = self.design()?;
        let inputs: Vec<_> = self.init.iter().chain([&self.data.data]).map(PathBuf::as_path).collect();
        check_output(Some(&self.output), &inputs)?;
        Model::check_name(&self.output).map_err(|error| usage(&error.to_string()))?;
        let init = self.init.as_deref().map(Model::load).transpose()?;
        let data = self.data.read(init.as_ref(), self.emission)?;
        let start = init.map_or(Start::New(design), |model| Start::From(model.into()));
        let fit = {
            let progress = Display::new(true);
            progress
                .begin("fitting", (self.iterations as u64).saturating_add(1).saturating_mul(design.restarts as u64));
            Model::fit(&data, &start, &self.recipe(), &mut || progress.advance(1))?
        };
        fit.model.save(&self.output)?;
        let json = json!({
            "model": self.output.to_string_lossy(), "states": fit.occupancy.len(), "columns": fit.model.columns(),
            "iterations": fit.iterations(), "stop": fit.stop, "converged": fit.stop == hmm_tables::Stop::Converged,
            "log_likelihood": fit.log_likelihood, "history": fit.history, "parameters": fit.parameters,
            "aic": fit.aic(), "bic": fit.bic(), "occupancy": fit.occupancy, "starved": fit.starved, "warnings": fit.notes,
        });
        let text =
            format!("{}\n{}\n{}wrote {}", data.describe(), fit.model.describe(), fit.summary(), self.output.display());
        Ok(summary(text, json, &data))
    }
}
