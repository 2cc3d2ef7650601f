//! Choosing which components share a semi-tied transform, and estimating the transforms.

mod cluster;
mod components;
mod labels;

pub use cluster::cluster_classes;
pub(crate) use components::Components;

use crate::error::check_shape;
use crate::{Stc, StcOptions, TransformError};
use labels::{MAX_ROUNDS, renumber};
use primitives::{Matrix, Moments};

/// Semi-tied classes and their transforms.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Classes {
    /// The class of each state. Classes are numbered from 0 in order of first appearance.
    pub class_of: Vec<u32>,
    /// The transform of each class. Its gain and history are those of its last re-estimation.
    pub transforms: Vec<Stc>,
    /// The log-likelihood a frame after each round. It never falls.
    pub history: Vec<f64>,
    /// How many of the first classes had under [`StcOptions::min_class_frames`], and were pooled into one.
    pub starved: usize,
}

impl Classes {
    /// The classes whose transform only scales each dimension, because they had too few frames to estimate one.
    pub fn unestimated(&self) -> impl Iterator<Item = usize> {
        (0..self.transforms.len()).filter(|&class| self.transforms[class].history.len() == 1)
    }
}

/// The full moments of the frames of some `components`, each about the mean of its own component.
///
/// # Panics
/// If one is not full, or has not `dim` dimensions.
pub fn within<'a>(components: impl IntoIterator<Item = &'a Moments>, dim: usize) -> Moments {
    let (mut pooled, mut count) = (Moments::full(dim), 0.0);
    for moments in components {
        pooled.merge(moments);
        pooled.add(&moments.mean(), -moments.count());
        count += moments.count();
    }
    pooled.values_mut()[1..=dim].fill(0.0);
    pooled.values_mut()[0] = count;
    pooled
}

/// Finds at most `classes` semi-tied classes together with their transforms.
///
/// Each of `states` is the full moments of components that must stay in one class; it may be a single component.
/// From the classes of [`cluster_classes`], it alternates estimating the transforms with moving each state to the
/// transform under which it is most likely. Like k-means, that finds a local optimum.
pub fn estimate_classes(
    states: &[&[Moments]],
    classes: usize,
    options: &StcOptions,
) -> Result<Classes, TransformError> {
    let components = Components::new(states, options)?;
    let pooled: Vec<Moments> = states.iter().map(|state| within(*state, components.dim())).collect();
    let class_of = cluster_classes(&pooled.iter().collect::<Vec<_>>(), classes)?;
    estimate(&components, &class_of, options, Membership::Free)
}

/// As [`estimate_classes`], for states that stay together as `class_of` says, such as those of one phone.
/// A class without any data joins the first that has some.
pub fn estimate_given_classes(
    states: &[&[Moments]],
    class_of: &[u32],
    options: &StcOptions,
) -> Result<Classes, TransformError> {
    check_shape("the number of class labels", states.len(), class_of.len())?;
    estimate(&Components::new(states, options)?, class_of, options, Membership::Fixed)
}

/// Whether states may change class.
#[derive(Clone, Copy)]
enum Membership {
    Free,
    Fixed,
}

/// Gives all the classes with too few frames one label, and returns how many they were.
fn pool_starved(components: &Components<'_>, labels: &mut [usize], min_frames: f64) -> usize {
    let classes = renumber(labels).len();
    let counts = components.class_counts(labels, classes);
    for label in labels {
        if counts[*label] < min_frames {
            *label = classes;
        }
    }
    counts.iter().filter(|&&count| count < min_frames).count()
}

/// Drops the classes that have no data. Their states join the first class that is left.
fn drop_empty(results: Vec<Option<Stc>>, labels: &mut [usize]) -> Vec<Stc> {
    let mut kept = Vec::new();
    let mut new_labels = Vec::new();
    for result in results {
        new_labels.push(if result.is_some() { kept.len() } else { 0 });
        kept.extend(result);
    }
    for label in labels {
        *label = new_labels[*label];
    }
    kept
}

fn estimate(
    components: &Components<'_>,
    class_of: &[u32],
    options: &StcOptions,
    membership: Membership,
) -> Result<Classes, TransformError> {
    let mut labels: Vec<usize> = class_of.iter().map(|&class| class as usize).collect();
    let starved = pool_starved(components, &mut labels, options.min_class_frames);
    let mut transforms = vec![Matrix::identity(components.dim()); renumber(&mut labels).len()];
    let mut history = Vec::new();
    loop {
        let results = drop_empty(components.refine(&labels, &transforms)?, &mut labels);
        transforms = results.iter().map(|stc| stc.transform.clone()).collect();
        let before = labels.clone();
        history.push(match membership {
            Membership::Free => components.reassign(&mut labels, &transforms),
            Membership::Fixed => mean_log_likelihood(&results, &components.class_counts(&labels, results.len())),
        });
        if labels == before || history.len() == MAX_ROUNDS {
            let transforms = renumber(&mut labels).into_iter().map(|old| results[old].clone()).collect();
            let class_of = labels.into_iter().map(|label| label as u32).collect();
            return Ok(Classes { class_of, transforms, history, starved });
        }
    }
}

fn mean_log_likelihood(classes: &[Stc], counts: &[f64]) -> f64 {
    let total: f64 = classes.iter().zip(counts).map(|(stc, count)| count * stc.history[stc.history.len() - 1]).sum();
    total / counts.iter().sum::<f64>()
}
