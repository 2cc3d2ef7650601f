//! Growing mixtures: how many components each gets, and where the halves of a split one go.

use primitives::hash::scramble;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// How far each half of a split component moves, in standard deviations, so that it takes its own side of the data in
/// the next EM step. Coincident halves are a saddle point, which EM takes many steps to leave.
const SPLIT_DISTANCE: f32 = 1.25;
/// The most in one dimension: √(2/π), the mean of half a Gaussian. At 1 no variance would be left.
const MAX_STEP: f32 = 0.8;

/// Shares `total` components among mixtures in proportion to occupancy to the `power`.
///
/// Every mixture gets one, even if that exceeds `total`. None gets another unless each of its components would have
/// more than `min_count` frames, so the result can also sum to less.
pub fn allocate(occupancies: &[f64], total: usize, power: f64, min_count: f64) -> Vec<usize> {
    allocate_from(vec![1; occupancies.len()], occupancies, total, power, min_count)
}

/// As [`allocate`], for mixtures that have `counts` components already and keep them. Those that are past their share
/// leave less for the others.
///
/// # Panics
/// If there is not a count for each occupancy.
pub fn allocate_from(
    mut counts: Vec<usize>,
    occupancies: &[f64],
    total: usize,
    power: f64,
    min_count: f64,
) -> Vec<usize> {
    assert_eq!(counts.len(), occupancies.len());
    let shares: Vec<_> = occupancies.iter().map(|occupancy| occupancy.powf(power)).collect();
    // Floats that are not negative sort as their bits do.
    let claim = |index: usize, count: usize| {
        let has_room = occupancies[index] > (count + 1) as f64 * min_count.max(0.0);
        has_room.then(|| ((shares[index] / count as f64).to_bits(), Reverse(index)))
    };
    let mut claims: BinaryHeap<_> = (0..counts.len()).filter_map(|index| claim(index, counts[index])).collect();
    for _ in counts.iter().sum()..total {
        let Some((_, Reverse(index))) = claims.pop() else { break };
        counts[index] += 1;
        claims.extend(claim(index, counts[index]));
    }
    counts
}

/// Gives half of the first of the heaviest weights to a new last one, and returns which it was.
pub(crate) fn halve_heaviest(weights: &mut Vec<f32>) -> usize {
    let heaviest = (0..weights.len()).fold(0, |best, k| if weights[k] > weights[best] { k } else { best });
    weights[heaviest] /= 2.0;
    weights.push(weights[heaviest]);
    heaviest
}

/// How many standard deviations the new component `index` moves in each dimension; its twin moves the other way.
///
/// The signs differ from one split to the next, so that a mixture does not grow along one line.
pub(crate) fn steps(dim: usize, index: usize) -> impl Iterator<Item = f32> {
    let size = (SPLIT_DISTANCE / (dim as f32).sqrt()).min(MAX_STEP);
    let seed = (index as u64) << 32;
    (0..dim as u64).map(move |d| if scramble(seed | d).is_multiple_of(2) { size } else { -size })
}
