//! Measures how well wrong words fit a model, for its [settings](senone_model::Settings::lenience).

use crate::data::Data;
use crate::segment::{Segment, Selection};
use crate::state::Local;
use primitives::Matrix;
use rayon::prelude::*;
use senone_inference::search::{Background, Pass, StateAligner};
use senone_model::{Densities, Expansion, Frames, Parts};

/// The median of five minutes is good to a few tenths of a nat.
const SAMPLE_FRAMES: usize = 30_000;

/// The median over a sample of the `trained` segments, of all processes.
pub(crate) fn measure(data: &Data<'_>, model: &Parts, local: &Local, trained: &[&Segment]) -> f32 {
    let trained: Vec<_> = trained.iter().copied().cloned().collect();
    let sample = Selection::Random(SAMPLE_FRAMES).apply(&trained, data.job.cluster);
    let background = Background::new(&model.mixtures, &model.transition_model);
    let states = StateAligner::new(model, model.scales);
    let pass = Pass::new(model, &states, Densities::last_pass(model), &background);
    let of_segment = |segment: &Segment| {
        let matrix = model.front.matrix(local.speakers[segment.speaker].fmllr.as_ref());
        let mut frames = Matrix::zeros(segment.num_frames(), model.front.dim());
        local.write_rows(data, segment, model.front.expansion, matrix.as_deref(), frames.as_mut_slice());
        let statics = local.expanded(data, segment, Expansion::None);
        pass.lenience(Frames::ready(frames.view()), statics.view(), &model.lexicon.words(data.words(segment)))
    };
    let mut each = data.job.cluster.join(sample.par_iter().filter_map(of_segment).collect());
    each.sort_by(f32::total_cmp);
    each.get(each.len() / 2).map_or(0.0, |median| median.max(0.0))
}
