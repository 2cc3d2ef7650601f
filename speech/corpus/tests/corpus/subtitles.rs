//! Subtitles of made-up alignments.

use crate::Folder;
use io_formats::subtitles::Subtitles;
use senone_corpus::results::{Aligned, Format, Output};
use senone_inference::{AlignedUtterance, AlignedWord, Status, TextSpan};

const DURATION: f64 = 100.0;

/// The cues for a transcript whose words are said from 10 s on, at 0.25 s each, with a `pause` before some. A word that
/// starts with `x` is not heard.
fn cues(name: &str, transcript: &str, pause: impl Fn(&str) -> f64) -> Vec<(f64, f64, String)> {
    let folder = Folder::new();
    folder.clip("a.wav");
    folder.put(name, transcript);
    let corpus = folder.read();
    let text = &corpus.utterances[0].text;
    let mut words = Vec::new();
    let mut end = 10.0;
    let is_character = |letter: char| ('一'..='龥').contains(&letter);
    let runs = text.split(|letter: char| !letter.is_alphabetic() && !"[]".contains(letter));
    for word in runs.flat_map(|run| run.split_inclusive(is_character)).filter(|word| *word != "ANN") {
        let offset = word.as_ptr().addr() - text.as_ptr().addr();
        let is_heard = !word.starts_with(['x', '[']);
        let start = end + pause(word);
        end = start + if is_heard { 0.25 } else { 0.0 };
        let span = TextSpan { bytes: offset..offset + word.len(), ..Default::default() };
        let confidence = f32::from(is_heard);
        words.push(AlignedWord {
            word: word.into(),
            span,
            start,
            end,
            confidence,
            status: Status::Known,
            phones: Vec::new(),
        });
    }
    let aligned = Aligned {
        corpus: &corpus,
        utterances: vec![Ok(AlignedUtterance { end: DURATION, words, ..Default::default() })],
        durations: vec![DURATION],
        unknown_words: Vec::new(),
        mixed_speakers: Vec::new(),
    };
    aligned.write(&Output::new(&folder.path("out")), &[Format::Srt]).unwrap();
    let subtitles = Subtitles::parse(&std::fs::read_to_string(folder.path("out/a.srt")).unwrap()).unwrap();
    subtitles.cues.iter().map(|cue| (cue.start, cue.end, cue.text())).collect()
}

fn texts(transcript: &str, pause: impl Fn(&str) -> f64) -> Vec<String> {
    cues("a.txt", transcript, pause).into_iter().map(|(.., text)| text).collect()
}

#[test]
fn cues_move_to_their_speech_and_those_without_any_keep_their_place_between() {
    let old =
        [(32, 36, "[music]"), (40, 42, "xa one two three four"), (43, 44, "xb xc"), (46, 47, "Five!"), (50, 52, "♪")];
    let file: String =
        old.iter().map(|(start, end, text)| format!("00:00:{start},000 --> 00:00:{end},000\n{text}\n\n")).collect();
    let found = cues("a.srt", &file, |word| if word == "Five" { 8.0 } else { 0.0 });
    let times = [(2.0, 6.0), (10.0, 11.0), (13.0, 15.0), (19.0, 19.833), (22.25, 24.25)];
    let expected: Vec<_> =
        times.iter().zip(old).map(|(&(start, end), (.., text))| (start, end, text.to_owned())).collect();
    assert_eq!(found, expected);
}

#[test]
fn text_is_divided_at_sentences_turns_and_pauses_and_keeps_its_punctuation() {
    let text = "“Is Mr. Lee at home?” (he asked\nthe maid)... No. He has gone out.\n00:01 ANN: « Tant pis pour lui ! » Then\nnothing at all";
    let expected =
        ["“Is Mr. Lee at home?”\n(he asked the maid)...", "No. He has gone out.", "ANN: « Tant pis pour lui ! »"];
    let found = texts(text, |word| if word == "Then" { 2.0 } else { 0.0 });
    assert_eq!(found, [&expected[..], &["Then nothing at all"]].concat());
    let long = "When the long-awaited letter came at last from the city, nobody in the whole house dared to open it.";
    let expected =
        ["When the long-awaited letter\ncame at last from the city,", "nobody in the whole\nhouse dared to open it."];
    assert_eq!(texts(long, |_| 0.0), expected);
}

#[test]
fn cues_fit_the_screen_in_any_script_and_lose_nothing() {
    for (sentence, widest) in [("so it goes on and on without any stop ", 42), ("我们今天「去」学校看书", 21)]
    {
        let text = sentence.repeat(20);
        let found = cues("a.txt", &text, |word| if word == "on" { 0.4 } else { 0.0 });
        let shown: String = found.iter().flat_map(|(.., text)| text.split_whitespace()).collect();
        assert_eq!(shown, text.replace(' ', ""));
        assert!(found.is_sorted_by(|a, b| a.1 <= b.0));
        for (start, end, text) in found {
            assert!((1.0..=7.0).contains(&(end - start)) && text.lines().count() <= 2, "{text}");
            assert!(text.lines().all(|line| line.chars().count() <= widest && !line.ends_with('「')), "{text}");
        }
    }
}
