//! The files of results.

use crate::{Folder, GRID_END, Label, tier};
use io_formats::textgrid::{TextGrid, Tier};
use senone_corpus::results::{Aligned, Format, Output};
use senone_corpus::{Corpus, Record, Source};
use senone_inference::{AlignedPhone, AlignedUtterance, AlignedWord, Flag, FlagKind, Status};

/// A word whose letters are its phones, and share its time.
fn word(&(start, end, text): &Label<'_>) -> AlignedWord {
    let edge = |at: usize| start + (end - start) * at as f64 / text.len() as f64;
    let phone = |(at, letter): (usize, char)| AlignedPhone {
        phone: letter.into(),
        start: edge(at),
        end: edge(at + 1),
        confidence: 1.0,
    };
    let phones = text.chars().enumerate().map(phone).collect();
    AlignedWord {
        word: text.into(),
        start,
        end,
        confidence: 1.0,
        status: Status::Known,
        span: Default::default(),
        phones,
    }
}

fn aligned<'a>(corpus: &'a Corpus, words: &[Label<'_>], flags: &[Flag]) -> Aligned<'a> {
    let words = words.iter().map(word).collect();
    let utterance = AlignedUtterance { end: GRID_END, words, flags: flags.into(), ..Default::default() };
    let utterances = vec![Ok(utterance); corpus.utterances.len()];
    Aligned {
        mixed_speakers: Vec::new(),
        corpus,
        utterances,
        durations: vec![GRID_END; corpus.recordings.len()],
        unknown_words: Vec::new(),
    }
}

fn corpus_of(ids: &[&str]) -> Corpus {
    Corpus::from_records(ids.iter().map(|&id| Record::new(id, Source::File("a.wav".into()), ""))).unwrap()
}

fn grid_of(aligned: &Aligned<'_>) -> TextGrid {
    let out = Folder::new();
    aligned.write(&Output::new(out.0.path()), &[Format::TextGrid]).unwrap();
    TextGrid::read(out.path("a.TextGrid")).unwrap()
}

fn labels(tier: &Tier) -> Vec<Label<'_>> {
    tier.intervals.iter().filter(|it| !it.text.is_empty()).map(|it| (it.start, it.end, it.text.as_str())).collect()
}

#[test]
fn every_word_and_phone_is_in_the_textgrid_however_short() {
    let words = [
        (0.0, 0.0, "at"),
        (0.0, 2.0, "the"),
        (2.0, 2.0, "no"),
        (2.0, 2.0000001, "time"),
        (5.0, 15.0, "and"),
        (15.0, 15.0, "end"),
    ];
    let grid = grid_of(&aligned(&corpus_of(&["a"]), &words, &[]));
    let [found, phones] = [0, 1].map(|index| labels(&grid.tiers[index]));
    assert_eq!((grid.tiers.len(), found.len()), (2, words.len()));
    for (found, expected) in found.iter().zip(words) {
        assert!(found.2 == expected.2 && found.0 < found.1, "{found:?}");
        assert!((found.0 - expected.0).abs() < 1e-3 && (found.1 - expected.1).abs() < 1e-3, "{found:?}");
        let within = phones.iter().filter(|phone| found.0 <= phone.0 && phone.1 <= found.1);
        assert_eq!(within.map(|phone| phone.2).collect::<String>(), found.2);
    }
}

#[test]
fn flags_have_a_tier_that_is_never_read_as_a_speaker() {
    let folder = Folder::new();
    folder.clip("a.wav");
    folder.grid("a.TextGrid", vec![tier("Ann", &[(1.0, 9.0, "one two")])]);
    let flags = [
        Flag { kind: FlagKind::Unheard, start: 2.0, end: 3.0, words: "two".into() },
        Flag { kind: FlagKind::Untranscribed, start: 2.5, end: 14.0, words: String::new() },
    ];
    let words = [(1.0, 2.0, "one"), (2.0, 3.0, "two")];
    let grid = grid_of(&aligned(&folder.read(), &words, &flags));
    let names = |grid: &TextGrid| grid.tiers.iter().map(|tier| tier.name.clone()).collect::<Vec<_>>();
    assert_eq!(names(&grid), ["words", "phones", "flags", "Ann"]);
    let expected =
        [(2.0, 2.5, "unheard: two"), (2.5, 3.0, "unheard: two; untranscribed"), (3.0, 14.0, "untranscribed")];
    assert_eq!(labels(&grid.tiers[2]), expected);

    folder.grid("a.TextGrid", grid.tiers);
    let again = folder.read();
    assert_eq!(Vec::from_iter(again.texts()), ["one two"]);
    let grid = grid_of(&aligned(&again, &words, &[]));
    assert_eq!(names(&grid), ["words", "phones", "words (2)", "phones (2)", "flags (2)", "Ann"]);
}

#[test]
fn no_result_takes_the_place_of_another() {
    let out = Folder::new();
    out.put("a.json", "somebody's");
    let corpus = corpus_of(&["a", "a.aligned", "report"]);
    let mut output = Output::new(out.0.path());
    for overwrite in [false, false, true] {
        output.guard.overwrite = overwrite;
        let report = aligned(&corpus, &[(1.0, 2.0, "one")], &[]).write(&output, &[Format::Json]).unwrap();
        let paths = out.0.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
        let results =
            paths.filter_map(|path| serde_json::from_slice::<serde_json::Value>(&std::fs::read(path).ok()?).ok());
        let mut ids: Vec<_> = results.filter_map(|it| Some(it["utterances"][0]["id"].as_str()?.to_owned())).collect();
        ids.sort();
        assert_eq!(
            (ids, report.path),
            (["a", "a.aligned", "report"].map(String::from).into(), out.path("report.json"))
        );
    }
}

#[test]
fn a_result_that_cannot_be_written_is_reported_and_the_rest_are() {
    let (folder, out) = (Folder::new(), Folder::new());
    for name in ["blocked/a", "free/b"] {
        folder.clip(format!("{name}.wav"));
        folder.put(format!("{name}.lab"), "one");
    }
    out.put("blocked", "a file where a folder would be");
    let corpus = folder.read();
    let report =
        aligned(&corpus, &[(1.0, 2.0, "one")], &[]).write(&Output::new(out.0.path()), &[Format::TextGrid]).unwrap();
    assert_eq!((report.aligned.len(), folder.files(&report.skipped)), (1, vec!["blocked/a.wav".to_owned()]));
    assert!(out.path("free/b.TextGrid").exists());
}
