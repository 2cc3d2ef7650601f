use super::*;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use std::collections::BTreeSet;

type Lexicon = Vec<(String, Vec<u32>)>;

/// Rules in which context, silent letters and double phones all matter.
fn pronounce(word: &str) -> Vec<u32> {
    let letters: Vec<char> = word.chars().collect();
    let sound = |(i, &letter): (usize, &char)| match (letters[..i].last(), letter, letters.get(i + 1)) {
        (_, 'c', Some('e' | 'i')) => vec!['s'],
        (_, 'c', _) => vec!['k'],
        (_, 'x', _) => vec!['k', 's'],
        (_, 's', Some('h')) => vec!['ʃ'],
        (Some('s'), 'h', _) | (_, 'e', None) => vec![],
        _ => vec![letter],
    };
    letters.iter().enumerate().flat_map(sound).map(u32::from).collect()
}

fn words(count: usize, seed: u64) -> Vec<String> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let (onsets, vowels) = (["c", "x", "s", "sh", "h", "t", "m", "k", "st", "ñ"], ["a", "e", "i", "o", "ü"]);
    let mut syllable = move || [onsets[rng.random_range(0..10)], vowels[rng.random_range(0..5)]].concat();
    (0..count).map(|index| (0..2 + index % 3).map(|_| syllable()).collect()).collect()
}

fn lexicon(count: usize) -> Lexicon {
    words(count, 1).into_iter().map(|word| (word.clone(), pronounce(&word))).collect()
}

fn train(lexicon: &[(String, Vec<u32>)]) -> G2p {
    G2p::train(&lexicon.iter().map(|(word, phones)| (&word[..], &phones[..])).collect::<Vec<_>>())
}

#[test]
fn it_learns_the_rules_of_a_regular_spelling() {
    let g2p = train(&lexicon(1500));
    for word in words(300, 2).into_iter().chain(["cexa".repeat(2000)]) {
        assert_eq!(g2p.guess(&word), Some(pronounce(&word)), "{word}");
    }
    assert_eq!([g2p.guess(""), g2p.guess("taza")], [None, None]);
    assert_eq!(g2p.guess("e"), Some(vec!['e'.into()]), "a word is never silent");
}

#[test]
fn it_learns_a_script_with_a_syllable_to_a_letter() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    let sound = |sign: u32| [sign % 11, 20 + sign % 7, 30 + sign % 5, 40].into_iter().take(2 + sign as usize % 3);
    let mut entry = |index: usize| {
        let signs: Vec<u32> = (0..2 + index % 2).map(|_| rng.random_range(0xac00..0xac00 + 200)).collect();
        (signs.iter().filter_map(|&sign| char::from_u32(sign)).collect(), signs.into_iter().flat_map(sound).collect())
    };
    let lexicon: Lexicon = (0..2100).map(&mut entry).collect();
    let g2p = train(&lexicon[100..]);
    assert!(lexicon[..100].iter().all(|(word, phones)| g2p.guess(word).as_ref() == Some(phones)));
}

#[test]
fn it_never_guesses_from_code_names_or_a_handful_of_words() {
    let code = |n: usize| [n / 676, n / 26 % 26, n % 26].iter().map(|&digit| char::from(b'a' + digit as u8)).collect();
    // Each has two variants, so a trial that let one in would know the other.
    let coded: Lexicon = (0..2000)
        .map(|n| code(n / 2))
        .zip(words(1000, 1).iter().flat_map(|w| [pronounce(w), pronounce(&format!("{w}t"))]))
        .collect();
    let hopeless =
        vec![("".into(), vec![1]), ("a".into(), vec![]), ("b".into(), vec![u32::MAX; 999]), ("c".repeat(999), vec![1])];
    for lexicon in [coded, lexicon(20), hopeless, vec![]] {
        let g2p = train(&lexicon);
        assert!(!g2p.is_usable() && g2p.guess("aba").is_none());
    }
}

#[test]
fn neither_the_order_of_entries_nor_the_threads_matter() {
    let mut lexicon = lexicon(3000);
    let mut model = |threads| {
        lexicon.reverse();
        format!(
            "{:?}",
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| train(&lexicon))
        )
    };
    assert!(model(1) == model(3));
}

/// Kneser-Ney from its definition, by scanning `words`, each of which has the boundary at both ends.
fn kneser_ney(words: &[Vec<u32>], history: &[u32], next: u32) -> f32 {
    let count = |next: u32| {
        let gram = [history, &[next]].concat();
        if gram.len() == tables::ORDER || history.first() == Some(&0) {
            return words.iter().flat_map(|word| word.windows(gram.len())).filter(|found| *found == gram).count();
        }
        let longer = words.iter().flat_map(|word| word.windows(gram.len() + 1));
        longer.filter(|found| found[1..] == gram).collect::<BTreeSet<_>>().len()
    };
    let (counts, discount) =
        ([0, 1, 2, 3].map(count), |n: usize| if n == 0 { 0.0 } else { ngram::DISCOUNTS[n.min(3) - 1] });
    let (total, own) = (counts.iter().sum::<usize>() as f32, counts[next as usize]);
    match history {
        [] => own as f32 / total,
        [_, shorter @ ..] if total == 0.0 => kneser_ney(words, shorter, next),
        [_, shorter @ ..] => {
            let freed: f32 = counts.map(discount).iter().sum();
            (own as f32 - discount(own) + freed * kneser_ney(words, shorter, next)) / total
        }
    }
}

#[test]
fn the_trie_gives_kneser_ney_probabilities() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(4);
    let mut word = |length| [vec![0], (0..length).map(|_| rng.random_range(1..4)).collect(), vec![0]].concat();
    let words: Vec<Vec<u32>> = (0..70).map(|index| word(1 + index % 12)).collect();
    let text: Vec<u32> = [0].into_iter().chain(words[..60].iter().flat_map(|word| word[1..].to_vec())).collect();
    let (ngram, mut out) = (Ngram::count(&text), Vec::new());
    for word in &words[50..] {
        let mut context = ngram.start().unwrap();
        for end in 1..word.len() {
            ngram.predict(context, 0..4, &mut out);
            for (next, (found, _)) in (0..).zip(&out) {
                let expected = kneser_ney(&words[..60], &word[end.saturating_sub(tables::ORDER - 1)..end], next);
                assert!((found - expected).abs() < 1e-5, "{word:?} at {end}: {found} is not {expected}");
            }
            context = out[word[end] as usize].1;
        }
    }
}

#[test]
fn its_tables_give_the_same_guesses_and_damaged_ones_never_a_panic() {
    let g2p = train(&lexicon(300));
    let tables = g2p.to_tables();
    let back = G2p::from_tables(tables.clone()).unwrap();
    assert_eq!(back.to_tables(), tables);
    let unseen = words(20, 5);
    assert!(unseen.iter().all(|word| back.guess(word).is_some() && back.guess(word) == g2p.guess(word)));

    let mut rng = Xoshiro256PlusPlus::seed_from_u64(6);
    for _ in 0..300 {
        let mut damaged = tables.clone();
        let column = [&mut damaged.children, &mut damaged.ranks, &mut damaged.repeats]
            .into_iter()
            .nth(rng.random_range(0..3))
            .unwrap();
        let mut numbers: Vec<_> = column.iter().collect();
        let at = rng.random_range(0..numbers.len()) >> rng.random_range(0..10);
        numbers[at] = [0, 1, 2, 40, u32::MAX][rng.random_range(0..5)];
        *column = primitives::PackedInts::new(&numbers);
        let fits = damaged.children == tables.children;
        let model = G2p::from_tables(damaged);
        assert_eq!(model.is_some(), fits);
        model.iter().for_each(|model| unseen.iter().for_each(|word| drop(model.guess(word))));
    }
}
