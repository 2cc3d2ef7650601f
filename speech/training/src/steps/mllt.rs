//! The maximum-likelihood linear transform: one semi-tied transform for the whole model, folded into its features.

use super::classes::semi_tied;
use crate::data::Data;
use crate::error::Result;
use crate::groups::Groups;
use crate::mixtures::Fitter;
use crate::state::{Local, Shared};
use primitives::{Matrix, Moments, linalg};
use rayon::prelude::*;
use senone_model::compose;

/// The transform and its inverse, or why there is none.
fn solve(components: &[Moments]) -> Result<[Matrix<f32>; 2], String> {
    let transform = semi_tied(components)?;
    let inverse = linalg::inverse(&transform).ok_or("the transform is singular")?;
    Ok([transform, inverse].map(|matrix| matrix.map(|value| value as f32)))
}

/// Transforms the features, the mixtures and `groups` so that diagonal covariances fit best. If the statistics define
/// no transform, it only adds a note.
pub(crate) fn estimate(data: &Data<'_>, shared: &mut Shared, local: &mut Local, groups: &mut Groups) -> Result<()> {
    let stats = Fitter { data, groups, siblings: &shared.siblings }.full_stats(&shared.model.mixtures)?;
    let components: Vec<_> = stats.into_par_iter().flat_map_iter(|stats| stats.moments()).collect();
    let [transform, inverse] = match solve(&components) {
        Ok(solution) => solution,
        Err(reason) => {
            shared.note(format!("skipped MLLT: {reason}"));
            return Ok(());
        }
    };
    let model = &mut shared.model;
    model.mixtures =
        Fitter { data, groups, siblings: &shared.siblings }.retrain(&model.mixtures, None, |_| Some(&transform))?;
    let front = &mut model.front;
    front.projection = Some(match &front.projection {
        Some(projection) => compose(&transform, projection, front.expansion.output_dim(front.static_dim)),
        None => transform.clone(),
    });
    // A speaker's transform now has transformed features on both sides.
    let dim = transform.rows();
    local.speakers.par_iter_mut().filter_map(|speaker| speaker.fmllr.as_mut()).for_each(|fmllr| {
        *fmllr = compose(&transform, &compose(fmllr, &inverse, dim), dim);
    });
    groups.transform(&data.cancellation, |_| transform.view())
}
