//! The quantised lines of a granule: pairs of large values in three regions, then fours of −1, 0 or 1, then zeros.

use super::LINES;
use super::bands::Band;
use super::bits::{Bits, highest};
use super::side_info::Granule;
use super::tables::{PAIR_CODES, PAIR_TABLES, QUAD_CODES};
use std::sync::LazyLock;

/// A code of up to this many bits is found by one look-up. About one in a hundred is longer.
const LOOKUP_BITS: usize = 11;
/// A value of a pair that further bits (linbits) are added to.
const ESCAPE: usize = 15;
const LARGEST_VALUE: usize = ESCAPE + (1 << 13) - 1;

#[derive(Clone, Copy, Default)]
struct Entry {
    /// The bits of the code and of its values' signs. In a look-up table, 0 stands for a longer code.
    length: u8,
    /// Two values of four bits, or four of one.
    values: u8,
}

struct Codebook {
    lookup: [Entry; 1 << LOOKUP_BITS],
    /// The longer codes, each at the top of its word, in order.
    longer: Vec<(u64, Entry)>,
}

impl Codebook {
    /// `describe` gives the values of the code at an index, and how many of them have signs.
    fn new(codes: &[u32], describe: impl Fn(usize) -> (usize, u32)) -> Self {
        let mut book = Self { lookup: [Entry::default(); _], longer: Vec::new() };
        for (index, &code) in codes.iter().enumerate() {
            let length = code.ilog2();
            let word = u64::from(code) << (u64::BITS - length);
            let (values, signs) = describe(index);
            let entry = Entry { length: (length + signs) as u8, values: values as u8 };
            match LOOKUP_BITS.checked_sub(length as usize) {
                Some(spare) => book.lookup[highest(word, LOOKUP_BITS)..][..1 << spare].fill(entry),
                None => book.longer.push((word, entry)),
            }
        }
        book.longer.sort_unstable_by_key(|(word, _)| *word);
        book
    }

    /// The entry of the code that starts `word`, whose first bits `head` has too.
    #[inline]
    fn find(&self, head: u64, word: u64) -> Entry {
        let entry = self.lookup[highest(head, LOOKUP_BITS)];
        if entry.length > 0 { entry } else { self.find_longer(word) }
    }

    #[cold]
    fn find_longer(&self, word: u64) -> Entry {
        self.longer[self.longer.partition_point(|&(code, _)| code <= word) - 1].1
    }
}

struct Tables {
    pairs: Vec<Codebook>,
    quads: Vec<Codebook>,
    /// Each value to the power 4/3.
    powers: Vec<f32>,
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let of_pairs = |codes: &&[u32]| {
        let side = codes.len().isqrt();
        let describe = |index: usize| {
            let [x, y] = [index / side, index % side];
            (x << 4 | y, u32::from(x > 0) + u32::from(y > 0))
        };
        Codebook::new(codes, describe)
    };
    Tables {
        pairs: PAIR_CODES.iter().map(of_pairs).collect(),
        quads: QUAD_CODES.iter().map(|codes| Codebook::new(codes, |index| (index, index.count_ones()))).collect(),
        powers: (0..=LARGEST_VALUE).map(|value| (value as f64 * (value as f64).cbrt()) as f32).collect(),
    }
});

/// `magnitude`, with the sign that starts `word`.
#[inline]
fn signed(magnitude: f32, word: u64) -> f32 {
    f32::from_bits(magnitude.to_bits() | (word >> 63 << 31) as u32)
}

/// No branch depends on the values, since none could be predicted.
#[inline(always)]
fn read_pairs(bits: &mut Bits<'_>, book: &Codebook, linbits: usize, powers: &[f32], lines: &mut [f32]) {
    // What is left of one word names the next code, so the look-up need not wait for the next word to be loaded.
    let mut head = bits.peek();
    for pair in lines.as_chunks_mut::<2>().0 {
        let word = bits.peek();
        let entry = book.find(head, word);
        let values = [entry.values >> 4, entry.values & 15].map(usize::from);
        let signs = values.map(|value| usize::from(value > 0));
        let escapes = values.map(|value| usize::from(value == ESCAPE) * linbits);
        let mut rest = word << (usize::from(entry.length) - signs[0] - signs[1]);
        for at in 0..2 {
            let value = values[at] + highest(rest, escapes[at]);
            rest <<= escapes[at];
            pair[at] = signed(powers[value], rest);
            rest <<= signs[at];
        }
        let length = usize::from(entry.length) + escapes[0] + escapes[1];
        head = word << length;
        bits.position += length;
    }
}

/// Returns how many `lines` lie before the bit `end`.
fn read_quads(mut bits: Bits<'_>, end: usize, book: &Codebook, lines: &mut [f32]) -> usize {
    let mut head = bits.peek();
    for (index, quad) in lines.chunks_mut(4).enumerate() {
        let word = bits.peek();
        let entry = book.find(head, word);
        let code_length = usize::from(entry.length) - entry.values.count_ones() as usize;
        if bits.position + code_length > end {
            return 4 * index;
        }
        bits.position += usize::from(entry.length);
        let mut rest = word << code_length;
        for (line, place) in quad.iter_mut().zip([3, 2, 1, 0]) {
            let value = entry.values >> place & 1;
            *line = signed(value.into(), rest);
            rest <<= value;
        }
        head = rest;
    }
    lines.len()
}

/// Reads the first `lines` of a `granule`, whose codes stop at the bit `end`, as signed values to the power 4/3. The lines
/// must be zero and an even number. Returns how many may have changed.
pub fn read(mut bits: Bits<'_>, end: usize, granule: &Granule, bands: &[Band], lines: &mut [f32]) -> usize {
    let tables = &*TABLES;
    let paired = granule.paired_lines.min(lines.len());
    let start_of = |band: usize| bands.get(band).map_or(LINES, |band| band.lines.start).min(paired);
    let [first, second] = granule.region_bands;
    let edges = [0, start_of(first), start_of(first + second), paired];
    for (region, table) in edges.windows(2).zip(granule.tables) {
        let lines = &mut lines[region[0]..region[1]];
        match PAIR_TABLES[table] {
            None => {}
            Some((book, 0)) => read_pairs(&mut bits, &tables.pairs[book], 0, &tables.powers, lines),
            Some((book, linbits)) => read_pairs(&mut bits, &tables.pairs[book], linbits, &tables.powers, lines),
        }
    }
    paired + read_quads(bits, end, &tables.quads[granule.quad_table], &mut lines[paired..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bits_start_with_exactly_one_code() {
        for codes in PAIR_CODES.into_iter().chain(QUAD_CODES) {
            let span = |code: &u32| {
                let length = code.ilog2();
                let start = (code - (1 << length)) << (24 - length);
                (start, start + (1 << (24 - length)))
            };
            let mut spans: Vec<_> = codes.iter().map(span).collect();
            spans.sort_unstable();
            let end = spans.iter().try_fold(0, |reached, &(start, end)| (start == reached).then_some(end));
            assert_eq!(end, Some(1 << 24));
        }
    }
}
