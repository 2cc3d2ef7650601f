//! The schedule that moves a model toward a corpus. It changes nothing but the values of the Gaussians.

use super::{BEAM, FIRST_FMLLR_FRAMES, FMLLR_FRAMES, FRAMES_PER_GAUSSIAN, Round, Schedule, Step};
use crate::allocation::Budget;
use crate::options::{Method, Stage};
use crate::segment::Selection;

/// No mixture grows.
const BUDGET: Budget = Budget { gaussians: 0, gaussians_per_pdf: 0, frames_per_gaussian: FRAMES_PER_GAUSSIAN };

/// For a model of this `stage`.
pub(crate) fn adaptation(stage: Stage) -> Schedule {
    let select = Step::Select(Selection::All);
    let align = Step::Align { method: Method::Viterbi, beam: BEAM };
    let check = Step::CheckTranscripts { beam: BEAM };
    let group = Step::GroupFrames(BUDGET);
    let fmllr = |max_frames| Step::EstimateFmllr { max_frames };
    let rounds = if stage == Stage::Sat {
        vec![
            vec![Step::Resegment, select, align, check, fmllr(FIRST_FMLLR_FRAMES)],
            vec![select, align, fmllr(FMLLR_FRAMES), group, Step::AdaptFirstPassModel, Step::AdaptMixtures],
        ]
    } else {
        vec![vec![Step::Resegment, select, align, check, group, Step::AdaptMixtures]]
    };
    Schedule { rounds: rounds.into_iter().map(|steps| Round { stage, steps }).collect(), notes: Vec::new() }
}
