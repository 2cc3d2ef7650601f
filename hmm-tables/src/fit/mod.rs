//! Training an HMM of any family: from given parameters, or from the best of many starts.

mod partition;
mod starts;
mod trainable;

use crate::{
    AnyHmm, Covariance, Design, EmissionKind, Error, Family, Observations, Parameters, Recipe, Result, Topology,
};
use hmm_core::rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
use hmm_core::{Chain, Fit, FitOptions, Hmm, HmmError, START_FLOOR, Sequences, Watch};
use primitives::Matrix;
use rayon::prelude::*;
use semitied::{SemiTiedEmission, Sharing};
use starts::{NewEmission, Starts};
use std::cmp::Ordering;
use trainable::Trainable;

/// The starts that race each other. More than these are run in several heats.
const HEAT: usize = 48;
/// By default, there are as many starts as make this much [work](Hmm::work) in one pass of each.
const SEARCH_WORK: usize = 4_000_000;
/// By default, there is at most one start for so many iterations that are allowed: a caller who wants few is in a hurry.
const ITERATIONS_PER_START: usize = 4;
/// By default, a search whose winner has collapsed is made up to this often, if the data is small enough.
const TRIES_FOR_A_SOUND_FIT: usize = 4;

/// The order of the sequences by what they hold, which no shuffling of them changes.
fn canonical_order(sequences: &Sequences<f64>) -> Vec<usize> {
    let values = |sequence| sequences.frames().slice_rows(sequences.range(sequence)).as_slice();
    let mut order: Vec<usize> = (0..sequences.len()).collect();
    order.sort_by(|&a, &b| {
        let mut cells = values(a).iter().zip(values(b)).map(|(a, b)| a.total_cmp(b));
        values(b).len().cmp(&values(a).len()).then_with(|| cells.find(|order| order.is_ne()).unwrap_or(Ordering::Equal))
    });
    order
}

fn noting_collapse<E>(mut fit: Fit<Hmm<E>>) -> Fit<AnyHmm>
where
    AnyHmm: From<Hmm<E>>,
{
    if fit.has_collapsed() {
        fit.notes.push(format!(
            "{:.1} of the log-likelihood comes from a state that has shrunk onto a few or repeated values, which flatters \
             AIC and BIC; fewer states, or another kind of emission, may suit the data better.",
            fit.collapse
        ));
    }
    fit.map(AnyHmm::from)
}

/// One fit of a new model.
struct Search<'a, 'w> {
    starts: &'a Starts<'a>,
    design: &'a Design,
    recipe: &'a Recipe,
    options: FitOptions,
    /// Whether the given parameters leave only one start.
    has_one_start: bool,
    /// Whether nothing that was given depends on the order of the states.
    sorts_states: bool,
    watch: &'a mut Watch<'w>,
}

impl Search<'_, '_> {
    /// The starts to try, and the most to try while the best fit has collapsed.
    fn num_starts(&self, work: usize) -> (usize, usize) {
        match self.design.restarts {
            _ if self.has_one_start => (1, 1),
            Design::AUTOMATIC => {
                let affordable = (SEARCH_WORK / work).max(1);
                let count = affordable.min(self.options.max_iterations / ITERATIONS_PER_START).clamp(1, HEAT);
                (count, affordable.min(TRIES_FOR_A_SOUND_FIT * count))
            }
            restarts => (restarts, restarts),
        }
    }

    fn run<E: Trainable>(&mut self, frames: &Sequences<E::Value>, new: NewEmission<E>) -> Result<Fit<AnyHmm>>
    where
        AnyHmm: From<Hmm<E>>,
    {
        let Self { starts, recipe, .. } = *self;
        let start = |(index, mut rng): (usize, Xoshiro256PlusPlus)| {
            let emission = new(index, &mut rng)?.with_recipe(recipe)?;
            Ok(Hmm::new(starts.chain(index, &mut rng)?, emission)?)
        };
        let mut seeds = Xoshiro256PlusPlus::seed_from_u64(self.design.seed);
        let mut seeded = |index| (index, Xoshiro256PlusPlus::from_rng(&mut seeds));
        let mut heat = vec![start(seeded(0))?];
        let (count, most) = self.num_starts(heat[0].work(frames.frames().rows()));
        let mut best: Option<Fit<Hmm<E>>> = None;
        let size = count.min(HEAT);
        for first in (0..most).step_by(size) {
            if first >= count && best.as_ref().is_some_and(|best| !best.has_collapsed()) {
                break;
            }
            let others: Vec<_> = (first + heat.len()..most.min(first + size)).map(&mut seeded).collect();
            heat.extend(others.into_par_iter().map(start).collect::<Result<Vec<_>>>()?);
            let fit = Hmm::fit_best(&std::mem::take(&mut heat), frames, &self.options, self.watch)?;
            best = best.filter(|best| best.sound_log_likelihood() >= fit.sound_log_likelihood()).or(Some(fit));
        }
        let best = best.expect("there is always a heat");
        Ok(noting_collapse(if self.sorts_states { self.sorted(best, frames)? } else { best }))
    }

    /// The same fit with its states in order of level.
    fn sorted<E: Trainable>(&self, mut fit: Fit<Hmm<E>>, frames: &Sequences<E::Value>) -> Result<Fit<Hmm<E>>> {
        let levels = fit.model.emission().levels();
        let mut order: Vec<usize> = (0..levels.len()).collect();
        order.sort_by(|&a, &b| levels[a].total_cmp(&levels[b]));
        let old = fit.model.chain();
        let transitions =
            Matrix::from_fn(order.len(), order.len(), |from, to| old.transitions()[(order[from], order[to])]);
        let chain = Chain::new(order.iter().map(|&state| old.start()[state]).collect(), transitions)?;
        fit.model = Hmm::new(chain, fit.model.emission().reordered(&order)?.with_recipe(self.recipe)?)?;
        fit.occupancy = order.iter().map(|&state| fit.occupancy[state]).collect();
        fit.starved = (0..order.len()).filter(|&state| fit.starved.contains(&order[state])).collect();
        if !fit.notes.is_empty() {
            // The notes name states by their old numbers. One more update, which is not kept, gives them by the new.
            fit.notes = fit.model.fit(frames, &FitOptions { max_iterations: 1, ..self.options.clone() })?.notes;
        }
        Ok(fit)
    }
}

fn kinds_of(family: &Family, design: &Design, dim: usize) -> Result<Vec<EmissionKind>> {
    if *family != Family::Gaussian && (design.mixtures > 1 || design.covariance != Covariance::default()) {
        let problem = match family {
            Family::Discrete(_) => "numbers, and the data is symbols",
            _ => "models whose columns are all Gaussian",
        };
        return Err(Error::Options(format!("mixtures and forms of covariance are for {problem}")));
    }
    let kinds = match family {
        Family::Gaussian => vec![EmissionKind::Gaussian; dim],
        Family::Discrete(_) => vec![EmissionKind::Discrete],
        Family::Multinomial => vec![EmissionKind::Multinomial; dim],
        Family::Poisson => vec![EmissionKind::Poisson; dim],
        Family::Columns(kinds) => kinds.clone(),
    };
    if kinds.len() != dim || dim == 0 {
        return Err(HmmError::Shape { what: "values in a frame", expected: kinds.len().max(1), found: dim }.into());
    }
    Ok(kinds)
}

fn search(
    frames: &Sequences<f64>,
    family: &Family,
    design: &Design,
    given: &Parameters,
    recipe: &Recipe,
    watch: &mut Watch,
) -> Result<Fit<AnyHmm>> {
    let starts = &Starts::new(frames, kinds_of(family, design, frames.frames().cols())?, design, given)?;
    let mut options = recipe.options(design.states)?;
    options.independent = design.topology == Topology::Mixture;
    if given.start.is_none() {
        options.start_floor = options.start_floor.max(START_FLOOR);
    }
    let is_ordered = matches!(design.topology, Topology::LeftToRight(_));
    let sorts_states = !(is_ordered || given.names_states() || recipe.priors.name_states());
    let has_one_start = given.places_states() || (design.states, design.mixtures) == (1, 1);
    let mut search = Search { starts, design, recipe, options, has_one_start, sorts_states, watch };
    let sharing = match design.covariance {
        Covariance::Rotation => Some(Sharing::Rotation),
        Covariance::Semitied => Some(Sharing::Classes(design.classes)),
        _ => None,
    };
    match (family, sharing) {
        (Family::Gaussian, None) => search.run(frames, Box::new(|index, rng| starts.gaussians(index, rng))),
        (Family::Gaussian, Some(sharing)) => search.run(
            frames,
            Box::new(|index, rng| {
                Ok(SemiTiedEmission::from_gaussians(&starts.gaussians(index, rng)?, &sharing.into())?)
            }),
        ),
        (Family::Discrete(symbols), _) => {
            let frames = &*Observations::Numbers(frames).symbols()?;
            search.run(frames, starts.discrete(frames, *symbols)?)
        }
        (Family::Multinomial, _) => search.run(frames, starts.multinomial()?),
        (Family::Poisson | Family::Columns(_), _) => search.run(frames, starts.columns()?),
    }
}

fn refit<E: Trainable>(
    hmm: &Hmm<E>,
    frames: &Sequences<E::Value>,
    recipe: &Recipe,
    watch: &mut Watch,
) -> Result<Fit<AnyHmm>>
where
    AnyHmm: From<Hmm<E>>,
{
    let start = Hmm::new(hmm.chain().clone(), hmm.emission().clone().with_recipe(recipe)?)?;
    Ok(noting_collapse(Hmm::fit_best(&[start], frames, &recipe.options(hmm.num_states())?, watch)?))
}

impl AnyHmm {
    /// Trains a new model, from the `given` parameters and, for the rest, from the data.
    ///
    /// Given means, probabilities or rates make one run of EM. Otherwise [`Design::restarts`] varied starts are tried,
    /// and the order of the sequences does not matter. If nothing is given, the states come out in order of the mean of
    /// their first column. Unless the start probabilities are given, they keep the [`START_FLOOR`].
    pub fn fit<'a>(
        frames: impl Into<Observations<'a>>,
        family: &Family,
        design: &Design,
        given: &Parameters,
        recipe: &Recipe,
        watch: &mut Watch,
    ) -> Result<Fit<Self>> {
        let frames = &*frames.into().numbers();
        if frames.checked_frames()?.rows() == 0 {
            return Err(HmmError::NoFrames.into());
        }
        let order = if given.places_states() { Vec::new() } else { canonical_order(frames) };
        if order.is_sorted() {
            return search(frames, family, design, given, recipe, watch);
        }
        let sorted = Sequences::join(order.iter().map(|&sequence| frames.frames().slice_rows(frames.range(sequence))))?;
        search(&sorted, family, design, given, recipe, watch).map_err(|error| match error {
            Error::Hmm(error) => error.in_sequence(|sequence| order[sequence]).into(),
            other => other,
        })
    }

    /// Trains a copy of this model, in one run of EM.
    pub fn refit<'a>(
        &self,
        frames: impl Into<Observations<'a>>,
        recipe: &Recipe,
        watch: &mut Watch,
    ) -> Result<Fit<Self>> {
        let frames = frames.into();
        let fit = match self {
            Self::Discrete(hmm, _) => refit(hmm, &*frames.symbols()?, recipe, watch),
            Self::Gaussian(hmm) => refit::<gmm::GaussianEmission>(hmm, &frames.numbers(), recipe, watch),
            Self::SemiTied(hmm) => refit::<SemiTiedEmission>(hmm, &frames.numbers(), recipe, watch),
            Self::Columns(hmm, _) => refit::<crate::ColumnEmission>(hmm, &frames.numbers(), recipe, watch),
            Self::Multinomial(hmm) => refit::<crate::Multinomial>(hmm, &frames.numbers(), recipe, watch),
        };
        Ok(fit?.map(|hmm| hmm.with_alphabets(self.alphabets())))
    }
}
