//! Which phones each letter can stand for, and the segmentation of entries into such pairs.
//!
//! P(phones | letter) is estimated by EM over every way of sharing out an entry's phones among its letters, in order.
//! There are few such parameters, so a sample of the lexicon is enough; only the final Viterbi pass sees all of it.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::ops::{Range, RangeInclusive};

/// Entries with more letters than this are not learnt from. It keeps the cells of a lattice within 16 bits.
pub(super) const MAX_LETTERS: usize = 40;
/// The most phones that one letter may take lies in this range. Two serve an alphabet; a syllabary needs more.
const MAX_PHONES_PER_LETTER: RangeInclusive<usize> = 2..=6;
const EM_ITERATIONS: usize = 6;
/// EM starts from a liking for one phone to a letter: each phone more or fewer multiplies the weight by this.
const INITIAL_PENALTY: f64 = 0.1;
/// The sample is one entry in this many,
const SAMPLE_ONE_IN: usize = 16;
/// within these bounds, besides those that are taken for their rare letters.
const SAMPLE_SIZE: RangeInclusive<usize> = 2500..=8000;
/// Entries are added to the sample until each letter is in it this often.
const LETTER_QUOTA: u32 = 12;
/// A graphone that is expected less often than this in the sample is dropped.
const MIN_COUNT: f64 = 0.3;
/// Smaller counts become zero before they can become slow subnormals.
const NEGLIGIBLE_COUNT: f64 = 1e-9;
/// An entry that is less likely than this is passed over, since the reciprocal could overflow.
const MIN_LIKELIHOOD: f64 = 1e-280;
/// Costs are whole numbers, which keeps ties exact, so that a doubled letter is always segmented the same way.
const COST_PER_NAT: f64 = 1000.0;
/// Enough work to be worth a task of its own.
const ENTRIES_PER_TASK: usize = 1024;

/// A spelling and its phones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry<'a> {
    pub word: &'a str,
    pub phones: &'a [u32],
}

impl Entry<'_> {
    pub fn num_letters(&self) -> usize {
        self.word.chars().count()
    }
}

#[derive(Clone, Debug, Default)]
struct Graphone {
    phones: Vec<u32>,
    /// −ln P(phones | letter), times [`COST_PER_NAT`].
    cost: u32,
}

/// The inventory. The graphones of a letter have consecutive numbers, in the order of their phones.
#[derive(Clone, Debug)]
pub(super) struct Graphones {
    all: Vec<Graphone>,
    /// The first phone of each, unless it is silent.
    first_phones: Vec<Option<u32>>,
    letters: FxHashMap<char, Range<u32>>,
}

/// One letter taking some phones. A cell is a count of letters and of phones used up.
struct Arc {
    from: u16,
    to: u16,
    pair: u32,
}

/// Every segmentation of the sampled entries.
#[derive(Default)]
struct Lattices<'a> {
    pairs: Vec<(char, &'a [u32])>,
    arcs: Vec<Arc>,
    /// By entry, its arcs.
    entries: Vec<Range<usize>>,
}

/// A cell of the Viterbi pass: the least cost of reaching it, and the graphone that does.
#[derive(Clone, Copy, PartialEq)]
struct Cell {
    cost: u32,
    graphone: u32,
}

const UNREACHED: Cell = Cell { cost: u32::MAX, graphone: 0 };

fn sample<'a>(entries: &[Entry<'a>]) -> Vec<Entry<'a>> {
    let size = (entries.len() / SAMPLE_ONE_IN).clamp(*SAMPLE_SIZE.start(), *SAMPLE_SIZE.end());
    let mut taken = Vec::new();
    let mut counts = FxHashMap::<char, u32>::default();
    for entry in entries {
        let is_rare = |letter| counts.get(&letter).is_none_or(|&count| count < LETTER_QUOTA);
        if taken.len() < size || entry.word.chars().any(is_rare) {
            for letter in entry.word.chars() {
                *counts.entry(letter).or_default() += 1;
            }
            taken.push(*entry);
        }
    }
    taken
}

/// The most phones that one letter may take: half as many again as the average.
fn max_phones_per_letter(entries: &[Entry]) -> usize {
    let letters: usize = entries.iter().map(Entry::num_letters).sum();
    let phones: usize = entries.iter().map(|entry| entry.phones.len()).sum();
    (3 * phones).div_ceil(2 * letters.max(1)).clamp(*MAX_PHONES_PER_LETTER.start(), *MAX_PHONES_PER_LETTER.end())
}

impl<'a> Lattices<'a> {
    fn new(entries: &[Entry<'a>]) -> Self {
        let widest = max_phones_per_letter(entries);
        let mut lattices = Self::default();
        let mut numbers = FxHashMap::default();
        for entry @ &Entry { word, phones } in entries {
            let length = entry.num_letters();
            if phones.len() > widest * length {
                continue;
            }
            let cell = |letters: usize, used: usize| (letters * (phones.len() + 1) + used) as u16;
            // The phones that so many letters must have used, for the others to manage the rest.
            let fewest = |letters: usize| phones.len().saturating_sub(widest * (length - letters));
            let first_arc = lattices.arcs.len();
            for (index, letter) in word.chars().enumerate() {
                for start in fewest(index)..=phones.len().min(widest * index) {
                    for end in start.max(fewest(index + 1))..=phones.len().min(start + widest) {
                        let pair = *numbers.entry((letter, &phones[start..end])).or_insert_with(|| {
                            lattices.pairs.push((letter, &phones[start..end]));
                            lattices.pairs.len() as u32 - 1
                        });
                        lattices.arcs.push(Arc { from: cell(index, start), to: cell(index + 1, end), pair });
                    }
                }
            }
            lattices.entries.push(first_arc..lattices.arcs.len());
        }
        lattices
    }

    /// The expected count of each pair, by the forward-backward algorithm.
    fn expect(&self, weights: &[f64]) -> Vec<f64> {
        let mut counts = vec![0.0; weights.len()];
        let mut forward = Vec::new();
        let mut backward = Vec::new();
        for entry in &self.entries {
            let arcs = &self.arcs[entry.clone()];
            let last = usize::from(arcs[arcs.len() - 1].to);
            for cells in [&mut forward, &mut backward] {
                cells.clear();
                cells.resize(last + 1, 0.0);
            }
            forward[0] = 1.0;
            for arc in arcs {
                forward[usize::from(arc.to)] += forward[usize::from(arc.from)] * weights[arc.pair as usize];
            }
            if forward[last] < MIN_LIKELIHOOD {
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

    /// Counts as shares of their letter's.
    fn normalise(&self, counts: &[f64]) -> Vec<f64> {
        let letters = self.pairs.iter().map(|&(letter, _)| letter);
        let mut totals = FxHashMap::<char, f64>::default();
        for (letter, count) in letters.clone().zip(counts) {
            *totals.entry(letter).or_default() += count;
        }
        let share =
            |(letter, &count): (char, &f64)| if count > NEGLIGIBLE_COUNT { count / totals[&letter] } else { 0.0 };
        letters.zip(counts).map(share).collect()
    }
}

impl Graphones {
    /// Number 0 stands between words, and has no letter and no phones.
    pub const BOUNDARY: Range<u32> = 0..1;

    /// From shuffled entries, none of them empty or longer than [`MAX_LETTERS`].
    pub fn learn(entries: &[Entry]) -> Self {
        let lattices = Lattices::new(&sample(entries));
        let initial_weight = |(_, phones): &(char, &[u32])| INITIAL_PENALTY.powi(phones.len().abs_diff(1) as i32);
        let mut weights: Vec<f64> = lattices.pairs.iter().map(initial_weight).collect();
        let mut counts = Vec::new();
        for _ in 0..EM_ITERATIONS {
            counts = lattices.expect(&weights);
            weights = lattices.normalise(&counts);
        }

        let mut kept: Vec<usize> = (0..counts.len()).filter(|&pair| counts[pair] >= MIN_COUNT).collect();
        kept.sort_unstable_by_key(|&pair| lattices.pairs[pair]);
        Self::from_list(kept.into_iter().map(|pair| {
            let (letter, phones) = lattices.pairs[pair];
            (letter, phones.to_vec(), (-COST_PER_NAT * weights[pair].ln()) as u32)
        }))
    }

    /// Each one's letter, phones and cost, in order.
    pub fn to_list(&self) -> Vec<(char, Vec<u32>, u32)> {
        let mut letters: Vec<_> = self.letters.iter().collect();
        letters.sort_unstable_by_key(|(letter, _)| **letter);
        let each = letters.into_iter().flat_map(|(&letter, own)| own.clone().map(move |_| letter)).zip(&self.all[1..]);
        each.map(|(letter, graphone)| (letter, graphone.phones.clone(), graphone.cost)).collect()
    }

    /// The inventory that has such a list.
    pub fn from_list(list: impl Iterator<Item = (char, Vec<u32>, u32)>) -> Self {
        let mut all = vec![Graphone::default()];
        let mut letters = FxHashMap::default();
        for (letter, phones, cost) in list {
            let number = all.len() as u32;
            letters.entry(letter).or_insert(number..number).end += 1;
            all.push(Graphone { phones, cost });
        }
        let first_phones = all.iter().map(|graphone| graphone.phones.first().copied()).collect();
        Self { all, first_phones, letters }
    }

    pub fn of_letter(&self, letter: char) -> Option<Range<u32>> {
        self.letters.get(&letter).cloned()
    }

    pub fn phones(&self, graphone: u32) -> &[u32] {
        &self.all[graphone as usize].phones
    }

    /// The graphones of each entry from last to first, with the boundary before, between and after them. Entries that
    /// have no segmentation, which are mostly abbreviations, are left out.
    pub fn segment_all(&self, entries: &[Entry]) -> Vec<u32> {
        let segment_some = |entries: &[Entry]| {
            let mut text = Vec::new();
            let mut cells = Vec::new();
            for entry in entries {
                self.segment(entry, &mut cells, &mut text);
            }
            text
        };
        let mut texts = vec![vec![Self::BOUNDARY.start]];
        texts.par_extend(entries.par_chunks(ENTRIES_PER_TASK).map(segment_some));
        texts.concat()
    }

    /// Those among the graphones of one letter whose phones start `phones`.
    fn matching(&self, of_letter: Range<u32>, phones: &[u32]) -> impl Iterator<Item = u32> {
        let first_phones = &self.first_phones[of_letter.start as usize..of_letter.end as usize];
        let wanted = phones.first().copied();
        let silent = first_phones[0].is_none().then_some(0);
        let from = first_phones.partition_point(|&first| first < wanted);
        let sounded = (from..first_phones.len()).take_while(move |&index| first_phones[index] == wanted);
        let numbers = silent.into_iter().chain(sounded).map(move |index| of_letter.start + index as u32);
        numbers.filter(move |&number| {
            let own = self.phones(number);
            own.len() <= phones.len() && own.iter().zip(phones).all(|(a, b)| a == b)
        })
    }

    /// Appends the likeliest segmentation, if there is any.
    fn segment(&self, &Entry { word, phones }: &Entry, cells: &mut Vec<Cell>, text: &mut Vec<u32>) {
        let width = phones.len() + 1;
        cells.clear();
        cells.resize(width, UNREACHED);
        cells[0].cost = 0;
        for letter in word.chars() {
            let Some(of_letter) = self.of_letter(letter) else { return };
            let row = cells.len();
            cells.resize(row + width, UNREACHED);
            for used in 0..width {
                let before = cells[row - width + used];
                if before == UNREACHED {
                    continue;
                }
                for graphone in self.matching(of_letter.clone(), &phones[used..]) {
                    let cost = before.cost + self.all[graphone as usize].cost;
                    let cell = &mut cells[row + used + self.phones(graphone).len()];
                    if cost < cell.cost {
                        *cell = Cell { cost, graphone };
                    }
                }
            }
        }
        let mut cell = cells.len() - 1;
        if cells[cell] == UNREACHED {
            return;
        }
        while cell > 0 {
            let graphone = cells[cell].graphone;
            text.push(graphone);
            cell -= width + self.phones(graphone).len();
        }
        text.push(Self::BOUNDARY.start);
    }
}
