//! The moments of labelled frames.

use crate::TransformError;
use crate::error::{check_shape, is_amount};
use primitives::{MatrixView, Moments};
use rayon::prelude::*;

/// The full moments of each of `classes`, for [`estimate_transform`](crate::estimate_transform). Each frame has a class
/// among its `labels`, and a weight.
pub fn class_moments(
    frames: MatrixView<'_, f32>,
    labels: &[u32],
    weights: &[f32],
    classes: usize,
) -> Result<Vec<Moments>, TransformError> {
    check_shape("the number of class labels", frames.rows(), labels.len())?;
    check_shape("the number of weights", frames.rows(), weights.len())?;
    let mut members = vec![Vec::new(); classes];
    for (index, (&class, &weight)) in labels.iter().zip(weights).enumerate() {
        check_labelled(index, class, weight, classes)?;
        members[class as usize].push(index);
    }
    let sum = |members: Vec<usize>| {
        let mut moments = Moments::full(frames.cols());
        members.into_iter().for_each(|index| moments.add(frames.row(index), weights[index].into()));
        moments
    };
    Ok(members.into_par_iter().map(sum).collect())
}

/// Checks the class and the weight of the frame at `index`.
pub(crate) fn check_labelled(index: usize, class: u32, weight: f32, classes: usize) -> Result<(), TransformError> {
    let refuse = |problem| Err(TransformError::Item { what: "frame", index, problem });
    if !is_amount(weight.into()) {
        refuse("has a weight that is negative or not finite")
    } else if class as usize >= classes {
        refuse("has a class beyond the number of classes")
    } else {
        Ok(())
    }
}
