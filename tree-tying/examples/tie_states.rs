//! Ties the states of a toy language whose vowels are coloured by their neighbours, and prints the tree.
//! With `--graphviz` it prints DOT instead.

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use tree_tying::{ContextStats, GrowOptions, Merge, PhoneId, Root, TreeError, cluster_phones, grow};

/// Each phone's name, and how nasal and how noisy it sounds. Phone 0 is the edge of an utterance.
const PHONES: [(&str, [f32; 2]); 7] = [
    ("#", [0.0, 0.0]),
    ("a", [0.0, 0.0]),
    ("i", [0.2, 0.3]),
    ("m", [4.0, 0.0]),
    ("n", [4.2, 0.2]),
    ("s", [0.0, 4.0]),
    ("f", [0.1, 3.7]),
];

fn main() -> Result<(), TreeError> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let speech: Vec<_> = (0..5000).map(|_| PhoneId(rng.random_range(1..PHONES.len() as u32))).collect();
    let mut stats = ContextStats::new(3, 1, 2, false)?;
    for context in speech.windows(3) {
        // A vowel's first state leans toward its left neighbour, and its second toward its right.
        for (state, neighbour) in [(0, context[0]), (1, context[2])] {
            let lean = if context[1].0 <= 2 { 0.5 } else { 0.0 };
            let mean = |d: usize| PHONES[context[1].index()].1[d] + lean * PHONES[neighbour.index()].1[d];
            stats.add_frame(context, state, &[0, 1].map(|d| mean(d) + rng.random_range(-1.0..1.0)), 1.0)?;
        }
    }

    let sets: Vec<_> = (1..PHONES.len()).map(|phone| vec![PhoneId::from_index(phone)]).collect();
    let questions = cluster_phones(&stats, &sets, &[])?;
    let roots: Vec<_> = sets.into_iter().map(|phones| Root::new(phones, 2)).collect();
    let options = GrowOptions { min_gain: 30.0, merge: Merge::BelowSmallestSplit, ..GrowOptions::default() };
    let grown = grow(&stats, &roots, &questions, &options)?;

    let name = |phone: PhoneId| PHONES[phone.index()].0.to_owned();
    if std::env::args().any(|argument| argument == "--graphviz") {
        print!("{}", grown.tree.to_graphviz(name));
    } else {
        print!("{}\n\n{}", grown.summary(), grown.tree.to_text(name));
    }
    Ok(())
}
