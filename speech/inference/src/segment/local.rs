//! Features that are normalised over the seconds around each frame, for when it is not yet known who speaks, or where.

use crate::{Speech, activity};
use primitives::{Matrix, Moments};
use senone_model::{Frames, FrontEnd};
use std::ops::Range;

/// Frames that share one normalisation.
const BLOCK: usize = 25;
/// It is taken from so many blocks on either side: enough to even out the phones, and little enough that music which
/// passed for speech spoils only the speech right next to it.
const REACH: usize = 6;

/// A pause of up to this many frames is normalised with the speech around it.
const LONGEST_PAUSE: usize = 200;

/// The parts of `frames` that are all speech or all non-speech.
fn uniform_parts(speech: &Speech<'_>, frames: Range<usize>) -> Vec<Range<usize>> {
    let apart = activity::overlapping(&speech.activity().non_speech, &frames)
        .iter()
        .filter(|stretch| !stretch.is_quiet || stretch.frames.len() > LONGEST_PAUSE);
    let mut edges = vec![frames.start];
    edges.extend(
        apart.flat_map(|stretch| [stretch.frames.start, stretch.frames.end]).filter(|edge| frames.contains(edge)),
    );
    edges.push(frames.end);
    edges.windows(2).map(|pair| pair[0]..pair[1]).filter(|part| !part.is_empty()).collect()
}

/// The model's frames for `range` of `speech`, with no transform for a speaker.
pub(super) fn frames(front: &FrontEnd, speech: &Speech<'_>, range: Range<usize>) -> Matrix<f32> {
    let seen = range.start.saturating_sub(REACH * BLOCK)..speech.num_frames().min(range.end + REACH * BLOCK);
    let mut statics = speech.statics().slice_rows(seen.clone()).to_matrix();
    let dim = statics.cols();
    for part in uniform_parts(speech, seen.clone()) {
        let values = &mut statics.as_mut_slice()[(part.start - seen.start) * dim..(part.end - seen.start) * dim];
        let moments = |block: &[f32]| {
            let mut moments = Moments::diagonal(dim);
            block.chunks_exact(dim).for_each(|frame| moments.add(frame, 1.0));
            moments
        };
        let blocks: Vec<_> = values.chunks(BLOCK * dim).map(moments).collect();
        for (index, block) in values.chunks_mut(BLOCK * dim).enumerate() {
            let mut around = Moments::diagonal(dim);
            blocks[index.saturating_sub(REACH)..blocks.len().min(index + REACH + 1)]
                .iter()
                .for_each(|it| around.merge(it));
            front.cmvn(&around).apply(block);
        }
    }
    let unchanged = front.cmvn(&Moments::diagonal(dim));
    let frames: Frames<'_> = front.frames(statics.view(), &unchanged, front.projection.as_ref());
    frames.slice(range.start - seen.start..range.end - seen.start).to_matrix()
}
