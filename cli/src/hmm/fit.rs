//! `senone hmm fit`.

use super::data::DataArgs;
use super::values::{self, Emission};
use super::{check_output, summary};
use crate::outcome::{Result, usage};
use crate::progress::Display;
use acoustic::Progress;
use hmm_tables::{Design, Fit, FitOptions, Model, ReadOptions, Recipe, Start};
use serde_json::{Value, json};
use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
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
    /// No order at all: a plain mixture, which clusters the rows
    #[value(alias = "independent", alias = "none")]
    Mixture,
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
    /// Hidden states. A range such as 2..6 fits each number and keeps the best by BIC
    #[arg(long, value_name = "N", value_parser = values::states, required_unless_present = "init")]
    states: Option<RangeInclusive<usize>>,
    /// What the columns hold, as one KIND or as COLUMN=KIND,…: gaussian, discrete (symbols), poisson (counts), bernoulli (0 or 1), gamma (sizes, with zeros), von-mises (angles in radians), multinomial (a row of counts) [default: discrete for words, else gaussian]
    #[arg(long, value_name = "KIND", value_parser = values::emission, value_delimiter = ',')]
    emission: Vec<Emission>,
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
    /// Varied starts to try, keeping the best sound result [default: 48 on small data, down to 1 on large]
    #[arg(long, value_name = "N", help_heading = "Training")]
    restarts: Option<NonZeroUsize>,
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
    /// The least variance, as a share of the column's [default: what the data's resolution allows, and 1e-8 at least]
    #[arg(long, value_name = "X", value_parser = not_negative, help_heading = "Training")]
    variance_floor: Option<f64>,
}

fn criteria(fit: &Fit<Model>) -> Value {
    json!({
        "states": fit.occupancy.len(), "log_likelihood": fit.log_likelihood, "parameters": fit.parameters,
        "aic": fit.aic(), "bic": fit.bic(), "collapse": fit.collapse, "converged": fit.stop == hmm_tables::Stop::Converged,
    })
}

impl FitArgs {
    fn states(&self) -> RangeInclusive<usize> {
        self.states.clone().unwrap_or(1..=1)
    }

    fn read_options(&self) -> Result<ReadOptions> {
        let mut options = ReadOptions::default();
        let is_in_order = self.emission.len() > 1 && self.emission.len() == self.data.columns.len();
        for (index, Emission { column, kind }) in self.emission.iter().cloned().enumerate() {
            match column {
                Some(column) => options.kinds.push((column, kind)),
                None if is_in_order => options.kinds.push((self.data.columns[index].clone(), kind)),
                None if options.kind.is_none() => options.kind = Some(kind),
                None => {
                    return Err(usage(
                        "--emission takes one kind for all columns, one for each of --columns, or COLUMN=KIND",
                    ));
                }
            }
        }
        Ok(options)
    }

    fn design(&self) -> Result<Design> {
        if self.classes.is_some() && self.covariance != Covariance::Semitied {
            return Err(usage("--classes needs --covariance semitied"));
        }
        let or_one = |count: Option<NonZeroUsize>| count.map_or(1, usize::from);
        let topology = match (self.topology, self.max_jump) {
            (Topology::LeftToRight, jump) => hmm_tables::Topology::LeftToRight(or_one(jump)),
            (Topology::Ergodic, None) => hmm_tables::Topology::Ergodic,
            (Topology::Mixture, None) => hmm_tables::Topology::Mixture,
            (_, Some(_)) => return Err(usage("--max-jump needs --topology left-to-right")),
        };
        let covariance = match self.covariance {
            Covariance::Diagonal => hmm_tables::Covariance::Diagonal,
            Covariance::Full => hmm_tables::Covariance::Full,
            Covariance::Tied => hmm_tables::Covariance::Tied,
            Covariance::Spherical => hmm_tables::Covariance::Spherical,
            Covariance::Rotation => hmm_tables::Covariance::Rotation,
            Covariance::Semitied => hmm_tables::Covariance::Semitied,
        };
        let states = *self.states().start();
        let restarts = self.restarts.map_or(Design::AUTOMATIC, usize::from);
        let classes = or_one(self.classes);
        let mixtures = self.mixtures.get();
        Ok(Design { states, topology, mixtures, covariance, classes, restarts, seed: self.seed, ..Design::new(states) })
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
        if let Some(share) = self.variance_floor {
            gaussians.variance_floor = share;
            gaussians.resolution_floor = false;
        }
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
        let data = self.data.read(init.as_ref(), self.read_options()?)?;
        let mut text = format!("{}\n", data.describe());
        let mut candidates = Value::Null;
        let fit = {
            let progress = Display::new(true);
            progress.begin(
                "fitting",
                (self.iterations as u64).saturating_add(1).saturating_mul(self.states().count() as u64),
            );
            let tick = &mut || progress.advance(1);
            if self.states().count() > 1 {
                let mut selection = Model::select(&data, &design, self.states(), &self.recipe(), tick)?;
                text += &format!("\n{}\n", selection.summary());
                candidates = selection.fits.iter().map(criteria).collect();
                selection.fits.swap_remove(selection.best)
            } else {
                Model::fit(
                    &data,
                    &init.map_or(Start::New(design), |model| Start::From(model.into())),
                    &self.recipe(),
                    tick,
                )?
            }
        };
        fit.model.save(&self.output)?;
        if design.mixtures > 1 && self.states() == (1..=1) {
            eprintln!(
                "note: every row is in the one state; to cluster rows, use --states {} --topology mixture",
                design.mixtures
            );
        }
        let training = json!({
            "model": self.output.to_string_lossy(), "iterations": fit.iterations(), "stop": fit.stop, "history": fit.history,
            "occupancy": fit.occupancy, "starved": fit.starved, "warnings": fit.notes, "candidates": candidates,
        });
        let parts = [fit.model.summary_json(), criteria(&fit), training];
        let json = parts.iter().filter_map(Value::as_object).flat_map(|part| part.clone()).collect();
        let states = fit.model.summary(Some(&fit.occupancy));
        text += &format!("{}\n{}\n{states}\nwrote {}", fit.model.describe(), fit.summary(), self.output.display());
        Ok(summary(text, Value::Object(json), &data))
    }
}
