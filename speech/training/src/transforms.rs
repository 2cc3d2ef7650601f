//! The transforms of the features: LDA and MLLT for the model, and fMLLR for each speaker.

use crate::groups::Groups;
use crate::labels::Sample;
use crate::mixtures::Fitter;
use crate::{Data, Local, covariance};
use frontend::Expansion;
use primitives::{Matrix, MatrixView, linalg};
use rayon::prelude::*;
use semitied::LdaStats;
use senone_inference::fmllr::{Estimator, LabelledFrames};
use senone_inference::parallel::sum_runs;
use senone_model::Parts;
use senone_model::{AdaptationStyle, Frames, compose};

/// Replaces the model's features with the projection of spliced frames that best tells its pdfs apart.
/// Fails, and changes nothing, if the statistics do not define one.
pub(crate) fn lda(data: &Data<'_>, model: &mut Parts, sample: &Sample) -> Result<(), String> {
    /// The scatter matrices are as good from this many frames as from any more.
    const ENOUGH_FRAMES: f64 = 300_000.0;
    const DIM: usize = 40;
    // Three frames either way is what the Montreal Forced Aligner assumes of every model.
    let expansion = Expansion::Splice { left: 3, right: 3 };
    let wide = expansion.output_dim(model.front.static_dim);
    let mut frames = [sample.rows.all().rows() as f64];
    data.job.cluster.sum(&mut frames);
    let pairs = sample.segments.iter().zip(&sample.labels);
    let taken: Vec<_> = pairs.filter(|(segment, _)| segment.chance(1) * frames[0] < ENOUGH_FRAMES).collect();
    let accumulate = |taken: &[(&crate::Segment, &crate::labels::Label)]| {
        let mut stats = LdaStats::new(model.transition_model.num_pdfs(), wide);
        let (mut rows, mut classes) = (Vec::new(), Vec::new());
        for (segment, label) in taken {
            let spliced = data.frames(segment, expansion, None).slice(segment.frames.clone()).to_matrix();
            for (row, &transition) in spliced.iter_rows().zip(&label.alignment.transitions) {
                let state = model.transition_model.source(transition);
                if !model.transition_model.phones().is_silence(state.phone) {
                    rows.extend_from_slice(row);
                    classes.push(state.pdf.0);
                }
            }
            let spliced = MatrixView::new(classes.len(), wide, &rows).expect("a row was added for each class");
            stats
                .add(spliced, &classes, &vec![1.0; classes.len()])
                .expect("the features are finite, and the classes are pdfs");
            rows.clear();
            classes.clear();
        }
        stats
    };
    let mut stats = sum_runs(&taken, taken.len().div_ceil(16), &accumulate, &LdaStats::merge);
    data.job.cluster.sum(stats.values_mut());
    let projection = stats.estimate(wide.min(DIM)).map_err(|error| error.to_string())?;
    model.front.expansion = expansion;
    model.front.projection = Some(projection.map(|value| value as f32));
    Ok(())
}

/// Rotates the features, the mixtures and `groups` so that diagonal covariances fit best.
pub(crate) fn mllt(data: &Data<'_>, model: &mut Parts, local: &mut Local, groups: &mut Groups) -> Result<(), String> {
    let fitter = Fitter { groups, cluster: data.job.cluster };
    let moments: Vec<_> =
        fitter.full_stats(&model.mixtures).into_par_iter().flat_map_iter(|stats| stats.moments()).collect();
    let rotation = covariance::semi_tied(&moments)?;
    let inverse = linalg::inverse(&rotation).ok_or("the transform is singular")?;
    let (rotation, dim) = (rotation.map(|value| value as f32), rotation.rows());
    model.mixtures = fitter.transfer(&model.mixtures, None, |_| Some(&rotation));
    groups.transform(|_| rotation.view());
    let front = &mut model.front;
    front.projection = Some(match &front.projection {
        Some(projection) => compose(&rotation, projection, front.expansion.output_dim(front.static_dim)),
        None => rotation.clone(),
    });
    // A speaker's transform now has rotated features on both sides.
    let inverse = inverse.map(|value| value as f32);
    local
        .speakers
        .par_iter_mut()
        .flatten()
        .for_each(|speaker| *speaker = compose(&rotation, &compose(speaker, &inverse, dim), dim));
    Ok(())
}

/// Each speaker's transform, from the sample's alignments.
pub(crate) fn adapt(data: &Data<'_>, model: &Parts, sample: &Sample, max_frames: usize) -> Vec<Option<Matrix<f32>>> {
    let mut speakers = vec![Vec::new(); data.corpus.speakers.len()];
    for (index, segment) in sample.segments.iter().enumerate() {
        speakers[data.speaker(segment)].push(LabelledFrames {
            unadapted: data
                .frames(segment, model.front.expansion, model.front.projection.as_ref())
                .slice(segment.frames.clone()),
            adapted: Some(Frames::ready(sample.rows.get(index))),
            transitions: &sample.labels[index].alignment.transitions,
        });
    }
    let estimator = Estimator {
        transition_model: &model.transition_model,
        aligned_with: &model.mixtures,
        target: &model.mixtures,
        max_frames,
        style: AdaptationStyle::Incremental,
    };
    speakers.par_iter().with_max_len(1).map(|speech| (!speech.is_empty()).then(|| estimator.estimate(speech))).collect()
}
