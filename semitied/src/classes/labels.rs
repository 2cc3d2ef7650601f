//! What the two kinds of class search share.

/// The most rounds of assigning and re-estimating, in either kind of clustering.
pub(super) const MAX_ROUNDS: usize = 10;

/// The position of the first least value.
pub(super) fn argmin(values: impl Iterator<Item = f64>) -> usize {
    values.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
}

/// Renumbers labels in order of first appearance, and returns the old label of each new one.
pub(super) fn renumber(labels: &mut [usize]) -> Vec<usize> {
    let mut old = Vec::new();
    for label in labels {
        let new = old.iter().position(|old| old == label).unwrap_or(old.len());
        if new == old.len() {
            old.push(*label);
        }
        *label = new;
    }
    old
}
