//! Which tiers of a TextGrid are speakers, and on which channel.

use crate::{Folder, GRID_END, Label, RATE, noise, tier};
use io_formats::textgrid::Tier;
use senone_corpus::{Channel, Corpus, ReadOptions};

const ANN: &[Label<'_>] = &[(1.0, 3.0, "good morning Bo"), (8.0, 10.0, "see you")];
const BO: &[Label<'_>] = &[(3.0, 6.0, "good morning Ann")];
const WORDS: &[Label<'_>] =
    &[(1.1, 1.5, "good"), (1.5, 2.4, "morning"), (2.4, 2.9, "Bo"), (8.1, 9.0, "see"), (9.0, 9.8, "you")];
const PHONES: &[Label<'_>] = &[(1.1, 1.2, "g"), (1.2, 1.3, "U"), (1.3, 1.5, "d"), (1.5, 1.6, "m"), (1.6, 1.7, "O")];
const TRANSLATION: &[Label<'_>] = &[(1.0, 3.0, "guten Morgen Bo"), (8.01, 10.0, "bis dann")];

fn read(tiers: Vec<Tier>, channels: &[Vec<i16>], options: &ReadOptions) -> Corpus {
    let folder = Folder::new();
    folder.wav("a.wav", channels);
    folder.grid("a.TextGrid", tiers);
    folder.read_with(options)
}

/// Each utterance of a mono file with these tiers.
fn utterances(tiers: &[(&str, &[Label<'_>])]) -> Vec<String> {
    let tiers = tiers.iter().map(|(name, labels)| tier(name, labels)).collect();
    let corpus = read(tiers, &[noise(0, 0.1)], &ReadOptions::default());
    let describe = |it: &senone_corpus::Utterance| {
        format!("{} {:.1}-{:.1} {}", it.tier, it.span.start, it.span.end.unwrap(), it.text)
    };
    corpus.utterances.iter().map(describe).collect()
}

#[test]
fn tiers_about_speech_are_not_speakers() {
    let expected = ["Ann 1.0-3.0 good morning Bo", "Ann 8.0-10.0 see you", "Bo 3.0-6.0 good morning Ann"];
    let others: &[(&str, &[Label<'_>])] = &[
        ("word", WORDS),
        ("Ann - words (2)", WORDS),
        ("Wörter", WORDS),
        ("phone", PHONES),
        ("phones (2) (2)", PHONES),
        ("MAU", PHONES),
        ("Vowels", &[(1.2, 1.5, "U"), (9.2, 9.8, "u")]),
        ("phones", &[(1.0, 3.0, "g U d m O n I N b o"), (8.0, 10.0, "s i j u")]),
        ("flags", &[(12.0, 14.0, "unheard: many words")]),
        ("Ann - flags", &[(12.0, 14.0, "untranscribed")]),
        ("Free translation (de)", TRANSLATION),
        ("partly German", &TRANSLATION[..1]),
        ("spare", &[]),
    ];
    for &other in others {
        assert_eq!(utterances(&[("Ann", ANN), ("Bo", BO), other]), expected, "{}", other.0);
        assert_eq!(utterances(&[other, ("Ann", ANN), ("Bo", BO)]), expected, "{} first", other.0);
    }
    let clauses: &[Label<'_>] = &[(1.0, 2.4, "good morning"), (2.4, 3.0, "Bo"), (8.0, 10.0, "see you")];
    let both_translated = [&TRANSLATION[..1], &[(3.0, 6.0, "guten Morgen Ann")], &TRANSLATION[1..]].concat();
    let words_of_both =
        [&WORDS[..3], &[(3.1, 4.0, "good"), (4.0, 5.0, "morning"), (5.0, 5.9, "Ann")], &WORDS[3..]].concat();
    for last in [("German", &both_translated[..]), ("words", &words_of_both)] {
        assert_eq!(utterances(&[("Ann", ANN), ("Bo", BO), last]), expected, "{}", last.0);
    }
    for later in [("German", TRANSLATION), ("clauses", clauses)] {
        assert_eq!(utterances(&[("Ann", ANN), later, ("Bo", BO)]), expected, "{}", later.0);
    }
}

#[test]
fn speakers_who_say_little_or_write_no_spaces_are_speakers() {
    let listener: &[Label<'_>] = &[(1.5, 1.9, "mhm"), (8.5, 8.8, "yeah")];
    assert_eq!(utterances(&[("Ann", ANN), ("Bo", listener)])[2..], ["Bo 1.5-1.9 mhm", "Bo 8.5-8.8 yeah"]);
    let chinese: &[Label<'_>] = &[(1.0, 3.0, "早上好"), (3.0, 5.0, "再见")];
    assert_eq!(utterances(&[("Li", chinese)]), ["Li 1.0-3.0 早上好", "Li 3.0-5.0 再见"]);
    assert_eq!(utterances(&[("Ann", ANN), ("phone", BO)])[2], "phone 3.0-6.0 good morning Ann");
}

#[test]
fn a_tier_of_words_keeps_its_times() {
    assert_eq!(utterances(&[("words", &[(4.8, 10.1, "a whole sentence")])]), ["words 4.8-10.1 a whole sentence"]);
    let joined = [" 0.1-3.9 good morning Bo", " 7.1-10.8 see you"];
    assert_eq!(utterances(&[("words", WORDS), ("phones", PHONES), ("words (2)", WORDS)]), joined);
    let answer: &[Label<'_>] = &[(1.2, 2.0, "hello"), (2.0, 2.1, "sp"), (2.1, 2.8, "Ann")];
    assert_eq!(utterances(&[("Ann - words", WORDS), ("Bo - words", answer)])[2], "Bo 0.2-3.8 hello Ann");
}

/// Noise during `labels`, at `level` times the usual.
fn voice(seed: u64, labels: &[Label<'_>], level: f32) -> Vec<i16> {
    let is_labelled =
        |at: usize| labels.iter().any(|label| (label.0..label.1).contains(&(at as f64 / f64::from(RATE))));
    let samples = noise(seed, GRID_END).into_iter().enumerate();
    samples.map(|(at, sample)| if is_labelled(at) { (f32::from(sample) * level) as i16 } else { 0 }).collect()
}

fn mix(first: &[i16], second: &[i16]) -> Vec<i16> {
    first.iter().zip(second).map(|(a, b)| a + b).collect()
}

/// Each speaker, and their channel.
fn channels(tiers: &[(&str, &[Label<'_>])], sound: [Vec<i16>; 2]) -> Vec<(String, Option<usize>)> {
    let corpus = read(tiers.iter().map(|(name, labels)| tier(name, labels)).collect(), &sound, &ReadOptions::default());
    let mut found: Vec<_> = corpus.utterances.iter().map(|it| (it.tier.clone(), it.span.channel)).collect();
    found.dedup();
    found
}

#[test]
fn a_speaker_gets_the_channel_that_has_their_voice() {
    let (ann, bo) = (voice(1, ANN, 1.0), voice(2, BO, 1.0));
    let both = mix(&ann, &bo);
    let offset = vec![3000; ann.len()];
    let expect = |ann, bo| [("Ann".to_owned(), ann), ("Bo".to_owned(), bo)];
    let tiers = [("spare", &[][..]), ("Ann", ANN), ("Bo", BO), ("German", TRANSLATION)];
    assert_eq!(channels(&tiers, [ann.clone(), bo.clone()]), expect(Some(0), Some(1)));
    let leaking = [mix(&bo, &voice(1, ANN, 0.3)), mix(&ann, &voice(2, BO, 0.3))];
    assert_eq!(channels(&tiers, leaking), expect(Some(1), Some(0)));
    assert_eq!(channels(&tiers, [both.clone(), offset]), expect(Some(0), Some(0)));
    assert_eq!(channels(&tiers, [both.clone(), both]), expect(None, None));
    assert_eq!(channels(&tiers[..2], [ann.clone(), bo.clone()]), [("Ann".to_owned(), Some(0))]);

    let whole_call: [(&str, &[Label<'_>]); 2] =
        [("Ann", &[(0.0, 15.0, "her side")]), ("Bo", &[(0.0, 15.0, "his side")])];
    assert_eq!(channels(&whole_call, [ann, bo]), expect(Some(0), Some(1)));
}

#[test]
fn the_caller_overrules_tiers_and_channels() {
    let tiers = vec![tier("Ann", ANN), tier("notes", BO)];
    let options = ReadOptions { tiers: vec!["notes".into()], channel: Some(Channel::Mix), ..Default::default() };
    let corpus = read(tiers, &[voice(1, ANN, 1.0), voice(2, BO, 1.0)], &options);
    assert_eq!(Vec::from_iter(corpus.texts()), ["good morning Ann"]);
    assert_eq!(corpus.span(&corpus.utterances[0], Some(0)).channel, None);
}
