//! Which phones each letter can stand for, and the cutting of entries into such pairs.
//!
//! P(phones | letter) is estimated by EM over every way of sharing out an entry's phones among its letters, in order.
//! There are few such parameters, so a sample of the lexicon is enough; only the final Viterbi cut sees all of it.

use super::Entry;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::ops::Range;

const ITERATIONS: usize = 6;
/// The sample has at least this many entries, and at most that many besides those taken for their rare letters.
const SAMPLE: (usize, usize) = (2500, 8000);
/// Entries are added to the sample until each letter is in it this often.
const LETTER_QUOTA: u32 = 12;
/// A graphone that is expected less often than this in the sample is dropped.
const MIN_COUNT: f64 = 0.3;

#[derive(Clone, Debug, Default)]
struct Graphone {
    phones: Vec<u32>,
    /// −ln P in thousandths. Whole numbers keep ties exact, so that a doubled letter is always cut the same way.
    cost: u32,
}

/// The inventory. The graphones of a letter have consecutive numbers, in the order of their phones.
#[derive(Clone, Debug)]
pub(super) struct Graphones {
    all: Vec<Graphone>,
    /// The first phone of each, plus one; 0 if it is silent.
    first_phones: Vec<u64>,
    letters: FxHashMap<char, Range<u32>>,
}

/// One letter taking some phones. A cell is a count of letters and of phones used up.
struct Arc {
    from: u16,
    to: u16,
    pair: u32,
}

/// Every cut of the sampled entries.
#[derive(Default)]
struct Lattices<'a> {
    pairs: Vec<(char, &'a [u32])>,
    arcs: Vec<Arc>,
    ends: Vec<usize>,
}

fn sample<'a>(entries: &[Entry<'a>]) -> Vec<Entry<'a>> {
    let size = (entries.len() / 16).clamp(SAMPLE.0, SAMPLE.1);
    let (mut taken, mut counts) = (Vec::new(), FxHashMap::<char, u32>::default());
    for entry in entries {
        if taken.len() < size || entry.0.chars().any(|letter| counts.get(&letter).is_none_or(|&n| n < LETTER_QUOTA)) {
            entry.0.chars().for_each(|letter| *counts.entry(letter).or_default() += 1);
            taken.push(*entry);
        }
    }
    taken
}

impl<'a> Lattices<'a> {
    fn new(entries: &[Entry<'a>]) -> Self {
        // Two phones to a letter serve an alphabet; a syllabary needs more.
        let letters: usize = entries.iter().map(|entry| entry.0.chars().count()).sum();
        let phones: usize = entries.iter().map(|entry| entry.1.len()).sum();
        let widest = (3 * phones).div_ceil(2 * letters.max(1)).clamp(2, 6);

        let (mut lattices, mut numbers) = (Self::default(), FxHashMap::default());
        for &(word, phones) in entries {
            let (length, width) = (word.chars().count(), phones.len() + 1);
            if phones.len() > widest * length {
                continue;
            }
            let fewest = |letters: usize| phones.len().saturating_sub(widest * (length - letters));
            for (i, letter) in word.chars().enumerate() {
                for start in fewest(i)..=phones.len().min(widest * i) {
                    for end in start.max(fewest(i + 1))..=phones.len().min(start + widest) {
                        let pair = *numbers.entry((letter, &phones[start..end])).or_insert_with(|| {
                            lattices.pairs.push((letter, &phones[start..end]));
                            lattices.pairs.len() as u32 - 1
                        });
                        lattices.arcs.push(Arc {
                            from: (i * width + start) as u16,
                            to: ((i + 1) * width + end) as u16,
                            pair,
                        });
                    }
                }
            }
            lattices.ends.push(lattices.arcs.len());
        }
        lattices
    }

    /// The expected count of each pair, by the forward-backward algorithm.
    fn expect(&self, weights: &[f64]) -> Vec<f64> {
        let (mut counts, mut forward, mut backward, mut start) = (vec![0.0; weights.len()], Vec::new(), Vec::new(), 0);
        for &end in &self.ends {
            let arcs = &self.arcs[std::mem::replace(&mut start, end)..end];
            let last = usize::from(self.arcs[end - 1].to);
            for cells in [&mut forward, &mut backward] {
                cells.clear();
                cells.resize(last + 1, 0.0);
            }
            forward[0] = 1.0;
            for arc in arcs {
                forward[usize::from(arc.to)] += forward[usize::from(arc.from)] * weights[arc.pair as usize];
            }
            if forward[last] < 1e-280 {
                continue;
            }
            backward[last] = forward[last].recip();
            for arc in arcs.iter().rev() {
                let onward = weights[arc.pair as usize] * backward[usize::from(arc.to)];
                backward[usize::from(arc.from)] += onward;
                counts[arc.pair as usize] += forward[usize::from(arc.from)] * onward;
            }
        }
        counts
    }

    /// Counts as shares of their letter's. The negligible become zero before they can become slow subnormals.
    fn normalise(&self, counts: &[f64]) -> Vec<f64> {
        let mut totals = FxHashMap::<char, f64>::default();
        self.pairs.iter().zip(counts).for_each(|(pair, count)| *totals.entry(pair.0).or_default() += count);
        self.pairs
            .iter()
            .zip(counts)
            .map(|(pair, &count)| if count > 1e-9 { count / totals[&pair.0] } else { 0.0 })
            .collect()
    }
}

impl Graphones {
    /// Number 0 stands between words, and has no letter and no phones.
    pub const BOUNDARY: Range<u32> = 0..1;

    /// From shuffled entries, none of them empty or longer than [`MAX_LETTERS`](super::MAX_LETTERS).
    pub fn learn(entries: &[Entry]) -> Self {
        let lattices = Lattices::new(&sample(entries));
        // EM starts from a liking for one phone to a letter.
        let liking = |pair: &(char, &[u32])| 0.1f64.powi(pair.1.len().abs_diff(1) as i32);
        let (mut weights, mut counts): (Vec<f64>, _) = (lattices.pairs.iter().map(liking).collect(), Vec::new());
        for _ in 0..ITERATIONS {
            counts = lattices.expect(&weights);
            weights = lattices.normalise(&counts);
        }

        let mut kept: Vec<usize> = (0..counts.len()).filter(|&pair| counts[pair] >= MIN_COUNT).collect();
        kept.sort_unstable_by_key(|&pair| lattices.pairs[pair]);
        let (mut all, mut letters) = (vec![Graphone::default()], FxHashMap::default());
        for pair in kept {
            let ((letter, phones), number) = (lattices.pairs[pair], all.len() as u32);
            letters.entry(letter).or_insert(number..number).end += 1;
            all.push(Graphone { phones: phones.to_vec(), cost: (-1000.0 * weights[pair].ln()) as u32 });
        }
        Self { first_phones: all.iter().map(|graphone| first_phone(&graphone.phones)).collect(), all, letters }
    }

    pub fn of_letter(&self, letter: char) -> Option<Range<u32>> {
        self.letters.get(&letter).cloned()
    }

    pub fn phones(&self, graphone: u32) -> &[u32] {
        &self.all[graphone as usize].phones
    }

    /// The graphones of each entry from last to first, with the boundary before, between and after them. Entries that
    /// have no cut, which are mostly abbreviations, are left out.
    pub fn cut_all(&self, entries: &[Entry]) -> Vec<u32> {
        let cut_some = |entries: &[Entry]| {
            let (mut text, mut cells) = (Vec::new(), Vec::new());
            entries.iter().for_each(|entry| _ = self.cut(entry, &mut cells, &mut text));
            text
        };
        let mut texts = vec![vec![Self::BOUNDARY.start]];
        texts.par_extend(entries.par_chunks(1024).map(cut_some));
        texts.concat()
    }

    /// Appends the likeliest cut. A cell holds the least cost of reaching it and the graphone that does.
    fn cut(&self, &(word, phones): &Entry, cells: &mut Vec<(u32, u32)>, text: &mut Vec<u32>) -> Option<()> {
        const UNREACHED: (u32, u32) = (u32::MAX, 0);
        let width = phones.len() + 1;
        cells.clear();
        cells.resize(width, UNREACHED);
        cells[0].0 = 0;
        for letter in word.chars() {
            let (range, row) = (self.of_letter(letter)?, cells.len());
            let firsts = &self.first_phones[range.start as usize..range.end as usize];
            cells.resize(row + width, UNREACHED);
            for used in 0..width {
                let (cost, rest) = (cells[row - width + used].0, &phones[used..]);
                if cost == UNREACHED.0 {
                    continue;
                }
                let wanted = first_phone(rest);
                let sounded = (firsts.partition_point(|&first| first < wanted)..firsts.len())
                    .take_while(|&i| firsts[i] == wanted);
                for number in (firsts[0] == 0).then_some(0).into_iter().chain(sounded).map(|i| range.start + i as u32) {
                    let graphone = &self.all[number as usize];
                    if graphone.phones.len() <= rest.len() && graphone.phones.iter().zip(rest).all(|(a, b)| a == b) {
                        let cell = &mut cells[row + used + graphone.phones.len()];
                        if cost + graphone.cost < cell.0 {
                            *cell = (cost + graphone.cost, number);
                        }
                    }
                }
            }
        }
        let mut cell = Some(cells.len() - 1).filter(|&last| cells[last] != UNREACHED)?;
        while cell > 0 {
            text.push(cells[cell].1);
            cell -= width + self.phones(cells[cell].1).len();
        }
        text.push(Self::BOUNDARY.start);
        Some(())
    }
}

fn first_phone(phones: &[u32]) -> u64 {
    phones.first().map_or(0, |&phone| u64::from(phone) + 1)
}
