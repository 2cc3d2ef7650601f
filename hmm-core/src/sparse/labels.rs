//! The labels of a graph's arcs. Nine arcs in ten of a language model's graph have 0, which takes two bits here.

use serde::{Deserialize, Serialize};

const BLOCK: usize = u32::BITS as usize;

/// Of [`BLOCK`] arcs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Block {
    /// A bit for each whose label is not 0.
    mask: u32,
    /// How many such arcs come before the block.
    before: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Labels {
    blocks: Vec<Block>,
    /// Those that are not 0.
    values: Vec<u32>,
    len: usize,
}

impl Labels {
    #[inline]
    pub fn push(&mut self, label: u32) {
        let (block, bit) = (self.len / BLOCK, self.len % BLOCK);
        if bit == 0 {
            self.blocks.push(Block { mask: 0, before: self.values.len() as u32 });
        }
        if label != 0 {
            self.blocks[block].mask |= 1 << bit;
            self.values.push(label);
        }
        self.len += 1;
    }

    #[inline]
    pub fn get(&self, arc: usize) -> u32 {
        let Block { mask, before } = self.blocks[arc / BLOCK];
        let bit = 1 << (arc % BLOCK);
        if mask & bit == 0 { 0 } else { self.values[(before + (mask & (bit - 1)).count_ones()) as usize] }
    }

    /// Whether these are sound, and of so many arcs. Those that were deserialised may not be.
    pub fn are_of(&self, arcs: usize) -> bool {
        let add = |sum: usize, it: &Block| (sum == it.before as usize).then(|| sum + it.mask.count_ones() as usize);
        self.len == arcs
            && self.blocks.len() == arcs.div_ceil(BLOCK)
            && self.blocks.iter().try_fold(0, add) == Some(self.values.len())
    }
}

impl FromIterator<u32> for Labels {
    fn from_iter<I: IntoIterator<Item = u32>>(all: I) -> Self {
        let all = all.into_iter();
        let (len, _) = all.size_hint();
        let mut labels =
            Self { blocks: Vec::with_capacity(len.div_ceil(BLOCK)), values: Vec::with_capacity(len), len: 0 };
        all.for_each(|label| labels.push(label));
        labels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_come_back_however_many_are_zero() {
        for (len, every) in [(0, 1), (31, 1), (32, 2), (33, 1), (200, 7), (200, 90)] {
            let plain: Vec<u32> = (0..len).map(|arc| if arc % every == 0 { arc + 1 } else { 0 }).collect();
            let mut labels: Labels = plain.iter().copied().collect();
            assert_eq!((0..plain.len()).map(|arc| labels.get(arc)).collect::<Vec<_>>(), plain);
            assert!(labels.are_of(plain.len()) && !labels.are_of(plain.len() + 1));
            labels.values.push(1);
            assert!(!labels.are_of(plain.len()));
        }
    }
}
