//! Forced alignment of a subset with the present model.

use crate::data::Data;
use crate::error::Result;
use crate::labels::Labels;
use crate::options::Method;
use crate::state::Local;
use crate::subset::Subset;
use senone_inference::search::{StateAligner, widening};
use senone_model::{Frames, Parts};
use speech_graph::Scales;

/// Baum-Welch multiplies the model's scales by this. At a search's usual scale posteriors are spread over too many
/// frames, and at scale 1 they are nearly hard.
const POSTERIOR_SHARPNESS: f32 = 3.0;
/// Posteriors below this are dropped. They would double the frames to fit and change nothing.
const LEAST_POSTERIOR: f32 = 0.03;

/// Labels the subset. `beam` is at the model's acoustic scale, and is widened for a segment that needs that.
pub(crate) fn align(
    data: &Data<'_>,
    model: &Parts,
    local: &Local,
    subset: &mut Subset,
    method: Method,
    beam: f32,
) -> Result<()> {
    let sharpness = match method {
        Method::Viterbi => 1.0,
        Method::BaumWelch => POSTERIOR_SHARPNESS,
    };
    let Scales { acoustic, self_loop, transition } = model.scales;
    let scales = Scales { acoustic: acoustic * sharpness, self_loop: self_loop * sharpness, transition };
    let aligner = StateAligner::new(model, scales);
    let beams = widening(beam * sharpness);
    subset.label(data, |subset, index| {
        let segment = &subset.segments[index];
        let words = model.lexicon.words(data.words(segment));
        let densities = local.speakers[segment.speaker].densities(model);
        let labels = aligner.with_frames(model, densities, Frames::ready(subset.rows(index)), |scored| match method {
            Method::Viterbi => scored.align(&words, &beams).map(Labels::from),
            Method::BaumWelch => {
                let (alignment, mut posteriors) = scored.align_softly(&words, &beams)?;
                posteriors.retain(|posterior| posterior.probability >= LEAST_POSTERIOR);
                posteriors.shrink_to_fit();
                Ok(Labels { alignment, posteriors: Some(posteriors) })
            }
        });
        labels.map_err(|error| error.to_string())
    })
}
