//! Models against the textbook's formula, and against what must hold of any model.

use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};
use senone_ngram::{Arpa, Error, Options, Perplexity, Reader, Text, estimate};
use std::collections::{BTreeMap, BTreeSet};

/// Sentences in which some words are far commoner than others, and each depends on the one before.
fn random_text(seed: u64, sentences: usize, words: usize) -> Text {
    let mut rng = Rng::seed_from_u64(seed);
    let mut sentence = || {
        let mut last = 0;
        let length = rng.random_range(1..9);
        let word = |_| {
            let rank = (words as f64).powf(rng.random::<f64>().powi(2)) as usize;
            last = if rng.random() { rank } else { (7 * last + rank) % words };
            format!("w{last}")
        };
        (0..length).map(word).collect::<Vec<_>>()
    };
    Text::from_sentences((0..sentences).map(|_| sentence())).unwrap()
}

fn options(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    change(&mut options);
    options
}

/// A model as any reader of its file sees it.
struct Lookup(BTreeMap<Vec<String>, (f64, f64)>);

impl Lookup {
    fn new(model: &Arpa) -> Self {
        let mut written = Vec::new();
        model.write(&mut written).unwrap();
        let model = io_formats::arpa::parse(std::str::from_utf8(&written).unwrap()).unwrap();
        let ngrams = (1..=model.orders.len()).flat_map(|order| model.ngrams(order)).map(|ngram| {
            let words = ngram.words.iter().map(|&word| model.words[word as usize].clone()).collect();
            (words, (10f64.powf(ngram.log10_prob.into()), 10f64.powf(ngram.log10_backoff.into())))
        });
        Self(ngrams.collect())
    }

    fn probability(&self, ngram: &[String]) -> f64 {
        let backoff = || self.0.get(&ngram[..ngram.len() - 1]).map_or(1.0, |history| history.1);
        self.0.get(ngram).map_or_else(|| backoff() * self.probability(&ngram[1..]), |own| own.0)
    }
}

/// The formula, with nothing shared or sorted.
struct Textbook {
    adjusted: BTreeMap<Vec<String>, f64>,
    discounts: Vec<[f64; 4]>,
    vocabulary: usize,
}

fn marked(text: &Text) -> Vec<Vec<String>> {
    text.sentences()
        .map(|words| [&["<s>"], &words[..], &["</s>"]].concat().into_iter().map(String::from).collect())
        .collect()
}

impl Textbook {
    fn new(text: &Text, order: usize) -> Self {
        let sentences = marked(text);
        let windows = |length: usize| sentences.iter().flat_map(move |sentence| sentence.windows(length));
        let mut adjusted = BTreeMap::<Vec<String>, f64>::new();
        for length in 1..=order {
            let counted = windows(length).filter(|ngram| (length == order || ngram[0] == "<s>") && **ngram != ["<s>"]);
            let longer: BTreeSet<_> = windows(length + 1).filter(|_| length < order).collect();
            for ngram in counted.chain(longer.into_iter().map(|ngram| &ngram[1..])) {
                *adjusted.entry(ngram.to_vec()).or_default() += 1.0;
            }
        }
        let discounts = (1..=order).map(|length| {
            let n =
                |k: f64| adjusted.iter().filter(|&(ngram, &count)| ngram.len() == length && count == k).count() as f64;
            let y = n(1.0) / (n(1.0) + 2.0 * n(2.0));
            let estimated = [
                0.0,
                1.0 - 2.0 * y * n(2.0) / n(1.0),
                2.0 - 3.0 * y * n(3.0) / n(2.0),
                3.0 - 4.0 * y * n(4.0) / n(3.0),
            ];
            let is_sound = (1..4).all(|k| estimated[k] > 0.0 && estimated[k] < k as f64);
            if is_sound { estimated } else { [0.0, 0.5, 1.0, 1.5] }
        });
        // `<unk>` is predicted, and `<s>` is not.
        Self { discounts: discounts.collect(), vocabulary: windows(1).collect::<BTreeSet<_>>().len(), adjusted }
    }

    fn probability(&self, ngram: &[String]) -> f64 {
        let Some((_, history)) = ngram.split_last() else { return 1.0 / self.vocabulary as f64 };
        let discount = |count: f64| self.discounts[history.len()][count.min(3.0) as usize];
        let following = self.adjusted.range(history.to_vec()..).take_while(|(other, _)| other.starts_with(history));
        let counts: Vec<_> =
            following.filter(|(other, _)| other.len() == ngram.len()).map(|(_, &count)| count).collect();
        let (total, freed) = (counts.iter().sum::<f64>(), counts.iter().copied().map(discount).sum::<f64>());
        let own = self.adjusted.get(ngram).copied().unwrap_or(0.0);
        let shorter = self.probability(&ngram[1..]);
        if counts.is_empty() { shorter } else { (own - discount(own) + freed * shorter) / total }
    }
}

#[test]
fn probabilities_and_perplexity_are_the_textbooks() {
    let (text, test) = (random_text(1, 1500, 1500), random_text(2, 40, 1500));
    for order in 1..=4 {
        let model = estimate(&text, &options(|it| it.order = order)).unwrap();
        let (lookup, textbook) = (Lookup::new(&model), Textbook::new(&text, order));
        let mut logs = Vec::new();
        for mut sentence in marked(&test) {
            sentence.iter_mut().filter(|word| !model.words.contains(word)).for_each(|word| *word = "<unk>".into());
            for last in 1..sentence.len() {
                let ngram = &sentence[(last + 1).saturating_sub(order)..=last];
                let expected = textbook.probability(ngram);
                assert!((lookup.probability(ngram) / expected - 1.0).abs() < 1e-5, "{ngram:?}");
                logs.extend((sentence[last] != "<unk>").then(|| expected.ln()));
            }
        }
        let found = Perplexity::of(&model, &test).unwrap();
        assert!(found.unknown_words > 0 && found.words + found.sentences - found.unknown_words == logs.len());
        assert!((found.perplexity.ln() + logs.iter().sum::<f64>() / logs.len() as f64).abs() < 1e-5);
    }
}

#[test]
fn every_history_sums_to_one_and_has_its_parts_however_little_text_there_is() {
    let digits = "zero one two three four five six seven eight nine".split(' ').map(|digit| [digit]);
    let mut texts = vec![Text::from_sentences(digits).unwrap(), Text::from_sentences([["a"; 9]; 9]).unwrap()];
    texts.extend([1, 2, 5, 20, 120].map(|sentences| random_text(3, sentences, 25)));
    for (text, order) in texts.iter().flat_map(|text| [1, 2, 3, 5].map(|order| (text, order))) {
        let prunings: [fn(&mut Options); 5] = [
            |_| {},
            |it| it.prune = Some(1e-3),
            |it| it.max_ngrams = Some(40),
            |it| it.min_count = Some(2),
            |it| it.max_words = Some(4),
        ];
        for pruning in prunings {
            let mut options = options(pruning);
            options.order = order;
            let model = estimate(text, &options).unwrap();
            let lookup = Lookup::new(&model);
            assert!(lookup.0.len() <= options.max_ngrams.unwrap_or(usize::MAX));
            assert!(model.words.len() - 3 <= options.max_words.unwrap_or(usize::MAX));
            for history in lookup.0.keys().map(Vec::as_slice).chain([&[][..]]) {
                let following =
                    model.words.iter().map(|word| lookup.probability(&[history, std::slice::from_ref(word)].concat()));
                assert!((following.sum::<f64>() - 1.0).abs() < 1e-5, "{options:?}, {history:?}");
                let mut parts = history.windows(history.len().max(2) - 1);
                assert!(parts.all(|part| lookup.0.contains_key(part)), "{options:?}, {history:?}");
            }
        }
    }
}

#[test]
fn pruning_keeps_the_ngrams_that_matter() {
    let (text, test) = (random_text(4, 5000, 200), random_text(5, 1000, 200));
    let measure = |options: Options| {
        let model = estimate(&text, &options).unwrap();
        (Lookup::new(&model).0.len(), Perplexity::of(&model, &test).unwrap().perplexity)
    };
    let (common, by_count) = measure(options(|it| it.min_count = Some(10)));
    let (kept, by_entropy) = measure(options(|it| it.max_ngrams = Some(common)));
    assert!(kept > common * 9 / 10 && by_entropy < by_count, "{kept} of {common}: {by_entropy}, {by_count}");
    // With nothing left but the words, their counts are the plain ones again.
    assert_eq!(estimate(&text, &options(|it| it.prune = Some(0.9))), estimate(&text, &options(|it| it.order = 1)));
    assert!(matches!(estimate(&text, &options(|it| it.max_ngrams = Some(9))), Err(Error::Options(_))));
}

#[test]
fn a_word_is_spelled_as_the_text_usually_has_it() {
    let read = |typed: &str| {
        let mut reader = Reader::new(&["<unk>", "don't"][..], None);
        reader.add(typed)?;
        Ok(reader.finish()?.sentences().map(|words| words.join(" ")).collect::<Vec<_>>().join("|"))
    };
    let typed = "The cat left London. London, THE city, is the end!\nDon’t go; I don't. NATO paid 12%.";
    assert_eq!(read(typed).unwrap(), "the cat left London|London the city is the end|don't go I don't|NATO paid 12%");
    assert_eq!(read("HELLO <UNK> THERE\nHELLO").unwrap(), "HELLO <UNK> THERE|HELLO");
    assert_eq!(read(&format!("a {} b", "x".repeat(5000))).unwrap(), "a <unk> b");
    assert_eq!(read("gate #0").unwrap(), "gate <unk>");
    assert_eq!(read("[music] … --\n\n"), Err(Error::NoWords));
}
