//! Linear discriminant analysis: the projection of spliced frames that best tells the pdfs of speech apart.

use crate::data::Data;
use crate::labels::Labels;
use crate::segment::{Draw, Segment};
use crate::state::{Local, Shared};
use crate::subset::{SUMMING_TASKS, Subset};
use frontend::Expansion;
use primitives::MatrixView;
use semitied::LdaStats;
use senone_inference::parallel::sum_runs;
use senone_model::Parts;

/// The scatter matrices are as good from this many frames as from any more.
const ENOUGH_FRAMES: f64 = 300_000.0;
/// The dimension of the projection, as in Kaldi's recipes.
const DIM: usize = 40;
/// Three frames either way is what the Montreal Forced Aligner assumes of every model.
const SPLICE: Expansion = Expansion::Splice { left: 3, right: 3 };

fn accumulate(data: &Data<'_>, model: &Parts, local: &Local, segments: &[(&Segment, &Labels)]) -> LdaStats {
    let transition_model = &model.transition_model;
    let spliced_dim = SPLICE.output_dim(model.front.static_dim);
    let mut stats = LdaStats::new(transition_model.num_pdfs(), spliced_dim);
    let mut values = Vec::new();
    let mut classes = Vec::new();
    for (segment, labels) in segments {
        values.clear();
        classes.clear();
        let spliced = local.expanded(data, segment, SPLICE);
        for (row, &transition) in spliced.iter_rows().zip(&labels.alignment.transitions) {
            let state = transition_model.source(transition);
            if !transition_model.phones().is_silence(state.phone) {
                values.extend_from_slice(row);
                classes.push(state.pdf.0);
            }
        }
        let rows = MatrixView::new(classes.len(), spliced_dim, &values).expect("a row was added for each class");
        let weights = vec![1.0; classes.len()];
        stats.add(rows, &classes, &weights).expect("the features are finite, and the classes are pdfs");
    }
    stats
}

/// Replaces the model's features with the projection. If the statistics define none, it only adds a note.
pub(crate) fn estimate(data: &Data<'_>, shared: &mut Shared, local: &Local, subset: &Subset) {
    let frames = data.job.cluster.total(subset.num_frames()) as f64;
    let mut taken: Vec<_> = subset.segments.iter().zip(&subset.labels).collect();
    taken.retain(|(segment, _)| segment.draw(Draw::Lda) * frames < ENOUGH_FRAMES);
    let accumulate = |some: &[_]| accumulate(data, &shared.model, local, some);
    let mut stats = sum_runs(&taken, taken.len().div_ceil(SUMMING_TASKS), &accumulate, &LdaStats::merge);
    data.job.cluster.sum(stats.values_mut());
    let front = &mut shared.model.front;
    match stats.estimate(SPLICE.output_dim(front.static_dim).min(DIM)) {
        Ok(projection) => {
            front.expansion = SPLICE;
            front.projection = Some(projection.map(|value| value as f32));
        }
        Err(error) => shared.note(format!("skipped LDA: {error}")),
    }
}
