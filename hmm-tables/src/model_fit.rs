//! Training a model of a table, and choosing its number of states.

use crate::dataset::Values;
use crate::notes::Setting;
use crate::{AnyHmm, Dataset, Design, EmissionKind, Error, Family, Model, Parameters, Recipe, Result, Topology};
use gmm::UpdateOptions;
use hmm_core::{Fit, START_FLOOR};
use std::ops::{ControlFlow, RangeInclusive};

/// Where training starts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Start {
    /// From the data, as [`AnyHmm::fit`] does.
    New(Design),
    /// From a model, whose structure and names are kept.
    From(Box<Model>),
}

impl Start {
    /// A new model of the default design.
    pub fn states(states: usize) -> Self {
        Self::New(Design::new(states))
    }
}

/// Fits of several numbers of states.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Selection {
    /// From the fewest states to the most.
    pub fits: Vec<Fit<Model>>,
    /// The fit with the lowest [sound BIC](Fit::sound_bic).
    pub best: usize,
}

/// A new model needs something to go by in every column.
fn check_observed(data: &Dataset) -> Result<()> {
    let empty = match &data.values {
        Values::Numbers(frames) => {
            (0..frames.cols()).find(|&column| frames.iter_rows().all(|row| row[column].is_nan()))
        }
        Values::Symbols(words) => words.distinct.is_empty().then_some(0),
    };
    let Some(column) = empty else { return Ok(()) };
    let name = data.columns.get(column).map_or_else(|| (column + 1).to_string(), |name| format!("{name:?}"));
    Err(data.fault(format!("column {name} has no values; choose the others")).settled_by(Setting::Columns))
}

fn family(data: &Dataset) -> Family {
    let all_are = |kind| data.kinds.iter().all(|own| *own == kind);
    match &data.values {
        Values::Symbols(words) => Family::Discrete(Some(words.distinct.len())),
        Values::Numbers(_) if all_are(EmissionKind::Gaussian) => Family::Gaussian,
        Values::Numbers(_) if all_are(EmissionKind::Multinomial) => Family::Multinomial,
        Values::Numbers(_) => Family::Columns(data.kinds.clone()),
    }
}

impl Model {
    /// Trains a model. `tick` is called after each pass over the data or, while many starts race, after every few.
    ///
    /// The start probabilities keep the [`START_FLOOR`], except when a given model is trained with a tolerance of 0,
    /// which asks for exactly so many steps of plain EM.
    pub fn fit(data: &Dataset, start: &Start, recipe: &Recipe, tick: &mut dyn FnMut()) -> Result<Fit<Self>> {
        if matches!(data.values, Values::Symbols(_)) && recipe.gaussians != UpdateOptions::default() {
            let problem =
                "variance floors, and fixed means, covariances or weights, are for numbers, and the data is symbols";
            return Err(Error::Options(problem.into()));
        }
        let watch = &mut |_: &[f64]| {
            tick();
            ControlFlow::Continue(())
        };
        let (columns, sequence_column) = match start {
            Start::From(model) if data.columns.is_empty() => (model.columns.clone(), model.sequence_column.clone()),
            _ => (data.columns.clone(), data.sequence_column.clone()),
        };
        let (fit, names, is_mixture) = match start {
            Start::From(model) => {
                let mut recipe = recipe.clone();
                recipe.training.independent |= model.is_mixture;
                if recipe.training.tolerance > 0.0 {
                    recipe.training.start_floor = recipe.training.start_floor.max(START_FLOOR);
                }
                let fit = model.apply(data, |frames| model.hmm.refit(frames, &recipe, watch))?;
                (fit, model.names.clone(), recipe.training.independent)
            }
            Start::New(design) => {
                check_observed(data)?;
                let given = Parameters::default();
                let fit = data.observe(|frames| AnyHmm::fit(frames, &family(data), design, &given, recipe, watch))?;
                let fit = fit.map(|hmm| hmm.with_alphabets(data.alphabets()));
                (fit, vec![None; design.states], design.topology == Topology::Mixture)
            }
        };
        Ok(fit.map(|hmm| Self { hmm, columns, sequence_column, names, is_mixture }))
    }

    /// Trains a model of `design` with each number of `states`, and says which is best by BIC.
    pub fn select(
        data: &Dataset,
        design: &Design,
        states: RangeInclusive<usize>,
        recipe: &Recipe,
        tick: &mut dyn FnMut(),
    ) -> Result<Selection> {
        crate::parameters::new_chain(&Design { states: *states.end(), ..*design })?;
        let fit = |states| Self::fit(data, &Start::New(Design { states, ..*design }), recipe, tick);
        let fits = states.map(fit).collect::<Result<Vec<_>>>()?;
        let best = (0..fits.len()).min_by(|&a, &b| fits[a].sound_bic().total_cmp(&fits[b].sound_bic()));
        let best =
            best.ok_or_else(|| Error::Options("the range of states is empty; give the smaller number first".into()))?;
        Ok(Selection { fits, best })
    }
}
