//! Cuts a long utterance where it is quietest.
//!
//! Pieces are searched apart. That bounds a search's memory, lets one recording use every core, and gives the
//! language model the ends of sentences that it expects.

use crate::search::LONG;
use primitives::MatrixView;
use std::ops::Range;

/// The frames on either side of a cut whose loudness counts.
const REACH: usize = 20;

/// The fewest frames that a cut leaves in a piece.
const SHORTEST: usize = LONG / 3;

/// Ranges of at most [`LONG`] frames that cover `statics`, whose first column is taken for loudness.
pub(super) fn cut(statics: MatrixView<'_, f32>) -> Vec<Range<usize>> {
    let loudness = |at: usize| (at - REACH..at + REACH).map(|frame| statics[(frame, 0)]).sum::<f32>();
    let (mut pieces, mut start, end) = (Vec::new(), 0, statics.rows());
    while end - start > LONG {
        let places = (start + SHORTEST..=(start + LONG).min(end - SHORTEST)).map(|at| (loudness(at), at));
        let cut = places.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(start + LONG, |(_, at)| at);
        pieces.push(start..cut);
        start = cut;
    }
    pieces.push(start..end);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;
    use primitives::Matrix;

    #[test]
    fn cuts_fall_in_the_middle_of_pauses() {
        let is_pause =
            |frame: usize| [100, 3000, 7000].iter().any(|&middle| (middle - REACH..middle + REACH).contains(&frame));
        let statics = Matrix::from_fn(9000, 2, |frame, _| if is_pause(frame) { -5.0 } else { 1.0 });
        assert_eq!(cut(statics.view()), [0..3000, 3000..7000, 7000..9000]);
        assert_eq!(cut(statics.view().slice_rows(0..LONG)).len(), 1);
    }
}
