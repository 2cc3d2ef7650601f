//! Learns from nine tenths of a lexicon's words and guesses the rest, without stress marks.
//!
//! `cargo run --release --example g2p -- cmudict.dict`
//!
//! A guess is scored against the closest of the word's pronunciations, and no guess counts as all wrong.

use primitives::Edits;
use senone_text::g2p::G2p;
use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: g2p LEXICON")?;
    let (mut words, mut ids) = (BTreeMap::<String, Vec<Vec<u32>>>::new(), HashMap::new());
    for entry in io_formats::lexicon::read(path)?.entries {
        let mut id = |phone: &String| {
            let next = ids.len() as u32;
            *ids.entry(phone.trim_end_matches(['0', '1', '2']).to_owned()).or_insert(next)
        };
        words.entry(entry.word.to_lowercase()).or_default().push(entry.phones.iter().map(&mut id).collect());
    }
    let (test, train): (Vec<_>, Vec<_>) = words.iter().enumerate().partition(|(index, _)| index % 10 == 5);
    let entries: Vec<(&str, &[u32])> =
        train.iter().flat_map(|(_, (word, variants))| variants.iter().map(|phones| (&word[..], &phones[..]))).collect();

    let start = Instant::now();
    let g2p = G2p::train(&entries);
    let training = start.elapsed();
    let (mut phones, mut errors, mut wrong) = (0, 0, 0);
    for (_, (word, variants)) in &test {
        let guess = g2p.guess(word).unwrap_or_default();
        let (least, length) =
            variants.iter().map(|truth| (Edits::between(truth, &guess).total(), truth.len())).min().unwrap_or_default();
        phones += length;
        errors += least;
        wrong += usize::from(least > 0);
    }
    let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole as f64;
    println!("learnt from {} entries in {training:.2?}; usable: {}", entries.len(), g2p.is_usable());
    println!("guessed {} words in {:.2?}", test.len(), start.elapsed() - training);
    println!("phone errors {:.2}%, word errors {:.2}%", percent(errors, phones), percent(wrong, test.len()));
    Ok(())
}
