//! Lists of small numbers that are read where they lie, so that a large table is ready as soon as its file is.

use std::ops::Range;

/// Numbers that share a width. A block of w bits each then takes exactly 4w bytes.
const BLOCK: usize = 32;
const BYTES_PER_BIT: usize = BLOCK / 8;
/// Any number can be read with one load of this many bytes.
const WORD: usize = size_of::<u64>();

/// Numbers in blocks of 32, each block with as many bits a number as its largest needs, lowest bit first.
///
/// ```
/// let numbers = primitives::PackedInts::new(&[3, 0, 70_000]);
/// assert_eq!((numbers.len(), numbers.get(2)), (3, 70_000));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackedInts {
    len: usize,
    /// By block, the sum of the widths before it; and then that of all.
    widths_before: Vec<u32>,
    /// With a [`WORD`] of zeros after them.
    bytes: Vec<u8>,
}

impl PackedInts {
    /// Packs `numbers`.
    pub fn new(numbers: &[u32]) -> Self {
        let mut widths = Vec::new();
        let mut bytes = Vec::new();
        for block in numbers.chunks(BLOCK) {
            let width = u32::BITS - block.iter().fold(0, |all, number| all | number).leading_zeros();
            let mut pending = 0u64;
            let mut pending_bits = 0;
            for place in 0..BLOCK {
                pending |= u64::from(block.get(place).copied().unwrap_or(0)) << pending_bits;
                pending_bits += width;
                if pending_bits >= u32::BITS {
                    bytes.extend((pending as u32).to_le_bytes());
                    pending >>= u32::BITS;
                    pending_bits -= u32::BITS;
                }
            }
            widths.push(width as u8);
        }
        Self::from_parts(numbers.len(), &widths, &bytes).expect("the parts were made to fit")
    }

    /// The list of `len` numbers that has these [`widths`](Self::widths) and [`bytes`](Self::bytes), if one does.
    pub fn from_parts(len: usize, widths: &[u8], bytes: &[u8]) -> Option<Self> {
        let mut widths_before = Vec::with_capacity(widths.len() + 1);
        let mut sum = 0u32;
        widths_before.push(sum);
        for &width in widths {
            sum = sum.checked_add(width.into()).filter(|_| u32::from(width) <= u32::BITS)?;
            widths_before.push(sum);
        }
        let fits = widths.len() == len.div_ceil(BLOCK) && bytes.len() == sum as usize * BYTES_PER_BIT;
        fits.then(|| Self { len, widths_before, bytes: [bytes, &[0; WORD]].concat() })
    }

    /// The bits of a number in each block.
    pub fn widths(&self) -> Vec<u8> {
        self.widths_before.windows(2).map(|pair| (pair[1] - pair[0]) as u8).collect()
    }

    /// The blocks, end to end. The last is filled up with zeros.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.bytes.len() - WORD]
    }

    /// How many numbers there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A reader of the places of one block.
    #[inline]
    fn block(&self, block: usize) -> impl Fn(usize) -> u32 + Copy {
        let before = self.widths_before[block] as usize;
        let width = self.widths_before[block + 1] as usize - before;
        let bytes = &self.bytes[before * BYTES_PER_BIT..];
        let mask = (1u64 << width) - 1;
        move |place| {
            let bit = place * width;
            let word = bytes[bit / 8..].first_chunk().expect("zeros follow the last block");
            (u64::from_le_bytes(*word) >> (bit % 8) & mask) as u32
        }
    }

    /// One number.
    ///
    /// # Panics
    /// If there are not so many.
    #[inline]
    pub fn get(&self, index: usize) -> u32 {
        assert!(index < self.len);
        self.block(index / BLOCK)(index % BLOCK)
    }

    /// The numbers at `indices`.
    ///
    /// # Panics
    /// If there are not so many.
    #[inline]
    pub fn slice(&self, indices: Range<usize>) -> impl Iterator<Item = u32> + Clone {
        assert!(indices.end <= self.len);
        (indices.start / BLOCK..indices.end.div_ceil(BLOCK)).flat_map(move |block| {
            let first = block * BLOCK;
            (indices.start.saturating_sub(first)..BLOCK.min(indices.end - first)).map(self.block(block))
        })
    }

    /// All the numbers.
    pub fn iter(&self) -> impl Iterator<Item = u32> + Clone {
        self.slice(0..self.len)
    }
}

impl Default for PackedInts {
    fn default() -> Self {
        Self::new(&[])
    }
}

/// Ranges that follow one another from 0, kept as their lengths.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackedRanges {
    lengths: PackedInts,
    /// Where each block's first range starts.
    starts: Vec<u32>,
}

impl PackedRanges {
    /// `None` unless the `lengths` add up to `total`, and that fits 32 bits.
    pub fn new(lengths: PackedInts, total: usize) -> Option<Self> {
        let mut starts = Vec::with_capacity(lengths.len.div_ceil(BLOCK));
        let mut sum = 0u32;
        for first in (0..lengths.len).step_by(BLOCK) {
            starts.push(sum);
            let own: u64 = lengths.slice(first..lengths.len.min(first + BLOCK)).map(u64::from).sum();
            sum = sum.checked_add(own.try_into().ok()?)?;
        }
        (sum as usize == total).then_some(Self { lengths, starts })
    }

    /// The length of each.
    pub fn lengths(&self) -> &PackedInts {
        &self.lengths
    }

    /// One range.
    ///
    /// # Panics
    /// If there are not so many.
    #[inline]
    pub fn get(&self, index: usize) -> Range<usize> {
        let length = self.lengths.get(index);
        let start = self.starts[index / BLOCK] + (0..index % BLOCK).map(self.lengths.block(index / BLOCK)).sum::<u32>();
        start as usize..(start + length) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hash::scramble;

    fn numbers(len: usize, most_bits: usize) -> Vec<u32> {
        let width = |index: usize| (index / BLOCK + len) % (most_bits + 1);
        (0..len).map(|index| (scramble(index as u64) & ((1 << width(index)) - 1)) as u32).collect()
    }

    #[test]
    fn numbers_of_every_width_come_back() {
        for len in [0, 1, 31, 32, 33, 1100] {
            let numbers = numbers(len, 32);
            let packed = PackedInts::new(&numbers);
            assert_eq!((0..len).map(|index| packed.get(index)).collect::<Vec<_>>(), numbers);
            for indices in [0..len, len / 3..len / 2, len..len] {
                assert_eq!(packed.slice(indices.clone()).collect::<Vec<_>>(), numbers[indices]);
            }
            assert_eq!(PackedInts::from_parts(len, &packed.widths(), packed.bytes()), Some(packed));
        }
    }

    #[test]
    fn parts_that_do_not_fit_are_refused() {
        assert!(PackedInts::from_parts(32, &[1], &[0; 4]).is_some());
        assert!(PackedInts::from_parts(33, &[1], &[0; 4]).is_none());
        assert!(PackedInts::from_parts(32, &[2], &[0; 4]).is_none());
        assert!(PackedInts::from_parts(32, &[33], &[0; 132]).is_none());
        assert!(PackedRanges::new(PackedInts::new(&[1, 2]), 4).is_none());
        assert!(PackedRanges::new(PackedInts::new(&[u32::MAX, 2]), 1).is_none());
    }

    #[test]
    fn ranges_follow_one_another() {
        let lengths = numbers(200, 4);
        let ranges = PackedRanges::new(PackedInts::new(&lengths), lengths.iter().sum::<u32>() as usize).unwrap();
        let mut start = 0;
        for (index, &length) in lengths.iter().enumerate() {
            assert_eq!(ranges.get(index), start..start + length as usize);
            start += length as usize;
        }
    }
}
