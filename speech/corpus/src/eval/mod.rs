//! How far the times of words and phones lie from a reference's.
//!
//! Two measures are in use, and both are given. One takes the start and the end of each label that has an equal in the
//! result, so a boundary between two labels counts twice. The other is [`BoundaryErrors`].

mod boundaries;
mod labels;
mod matching;

pub use crate::folder::Unit;
pub use boundaries::BoundaryErrors;

use crate::{Error, Result};
use labels::{Files, Label, Layer, Side, Utterances};
use rayon::prelude::*;
use serde::Serialize;
use std::path::Path;

/// In milliseconds. An error that is a tolerance but for rounding is within it.
const ROUNDING: f64 = 1e-6;

/// How far some times are off.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Deviations {
    /// The mean absolute error.
    pub mean_ms: f64,
    /// The mean error; positive is late.
    pub signed_ms: f64,
    /// The percentage that are off by 10 ms or less.
    pub within_10ms: f64,
    /// By 25 ms or less.
    pub within_25ms: f64,
    /// By 50 ms or less.
    pub within_50ms: f64,
}

impl Deviations {
    /// `None` if there are no `errors`, which are in seconds.
    fn of(errors: &[f64]) -> Option<Self> {
        let mean =
            |of: &dyn Fn(f64) -> f64| errors.iter().map(|error| of(1e3 * error)).sum::<f64>() / errors.len() as f64;
        let within = |tolerance: f64| mean(&|error| if error.abs() <= tolerance + ROUNDING { 100.0 } else { 0.0 });
        (!errors.is_empty()).then(|| Self {
            mean_ms: mean(&f64::abs),
            signed_ms: mean(&|error| error),
            within_10ms: within(10.0),
            within_25ms: within(25.0),
            within_50ms: within(50.0),
        })
    }
}

/// The errors of the words, or of the phones.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Score {
    /// `None` for two CTM files whose names do not say.
    #[serde(skip)]
    pub unit: Option<Unit>,
    /// The labels of the reference.
    pub labels: usize,
    /// The percentage of them that have an equal in the result. A result that gives up has fewer to be wrong about.
    pub matched: f64,
    /// Of the starts and ends of those. `None` if there are none, as between two phone sets.
    #[serde(flatten)]
    pub edges: Option<Deviations>,
    /// Of the reference's boundaries, whatever the labels.
    pub boundaries: BoundaryErrors,
    /// The utterances of the reference that the result lacks.
    pub without_result: Vec<String>,
}

fn texts(labels: &[Label]) -> Vec<&str> {
    labels.iter().map(|label| label.text.as_str()).collect()
}

impl Score {
    /// `None` if they have no utterance in common.
    fn between(unit: Option<Unit>, references: &Utterances, results: &Utterances) -> Option<Self> {
        let boundaries = BoundaryErrors::between(references, results)?;
        let errors_of = |(key, truth): (&String, &Vec<Label>)| {
            let found = results.get(key).map_or(&[][..], Vec::as_slice);
            let pairs = matching::matches(&texts(truth), &texts(found)).into_iter();
            let errors = pairs
                .flat_map(|[own, other]| [found[other].start - truth[own].start, found[other].end - truth[own].end]);
            errors.collect::<Vec<_>>()
        };
        let errors: Vec<_> = references.par_iter().flat_map_iter(errors_of).collect();
        let labels = references.values().map(Vec::len).sum();
        Some(Self {
            unit,
            labels,
            matched: 100.0 * (errors.len() / 2) as f64 / labels as f64,
            edges: Deviations::of(&errors),
            boundaries,
            without_result: references.keys().filter(|key| !results.contains_key(*key)).cloned().collect(),
        })
    }

    /// Which of two pairings of layers is the right one: that in which more labels match, or else fewer are left over.
    fn fits_better(&self, other: &Self) -> bool {
        let rank = |score: &Self| (score.matched, std::cmp::Reverse(score.boundaries.unpaired_phones));
        rank(self) > rank(other)
    }
}

/// Two files of one utterance each are of the same one, whatever they call it.
fn share_key(references: &[Layer], results: &mut [Layer]) {
    if references.iter().chain(&*results).all(|layer| layer.utterances.len() == 1) {
        for (layer, key) in results.iter_mut().zip(references[0].utterances.keys().cycle()) {
            layer.utterances =
                layer.utterances.pop_first().map(|(_, labels)| (key.clone(), labels)).into_iter().collect();
        }
    }
}

fn describe(layer: &Layer) -> String {
    let key = layer.utterances.keys().next().map_or("", String::as_str);
    format!("the {} of utterances such as {key:?}", Unit::name(layer.unit))
}

/// Scores the words and then the phones, of those that both have.
///
/// Each path is a CTM file, a TextGrid, or a folder of either. Utterances are paired by their keys, or by the names of
/// their TextGrids.
pub fn evaluate(reference: &Path, result: &Path) -> Result<Vec<Score>> {
    let files = [Files::find(reference, Side::Reference)?, Files::find(result, Side::Result)?];
    let shared = files.iter().flat_map(Files::shared_names).collect();
    let references = files[0].read(&shared)?;
    let mut results = files[1].read(&shared)?;
    for (layers, path) in [(&references, reference), (&results, result)] {
        if layers.is_empty() {
            return Err(Error::input(
                path,
                "has no words or phones; a TextGrid has them in tiers `words` and `phones`",
            ));
        }
    }
    if !reference.is_dir() && !result.is_dir() {
        share_key(&references, &mut results);
    }

    let mut scores = Vec::<Score>::new();
    let is_unnamed = |layers: &[Layer]| matches!(layers, [Layer { unit: None, .. }]);
    // One file of unknown content holds words or phones, and not both.
    let is_one_score = is_unnamed(&references) || is_unnamed(&results);
    for truth in &references {
        for found in results.iter().filter(|found| truth.unit.zip(found.unit).is_none_or(|(own, other)| own == other)) {
            let Some(score) = Score::between(truth.unit.or(found.unit), &truth.utterances, &found.utterances) else {
                continue;
            };
            match scores.iter_mut().find(|rival| is_one_score || rival.unit == score.unit) {
                Some(rival) if score.fits_better(rival) => *rival = score,
                Some(_) => {}
                None => scores.push(score),
            }
        }
    }
    if scores.is_empty() {
        let [own, wanted] = [&results[0], &references[0]].map(describe);
        return Err(Error::input(
            result,
            format!("has {own}, but {} has {wanted}; give the same", reference.display()),
        ));
    }
    scores.sort_by_key(|score| score.unit);
    Ok(scores)
}
