//! Text as it is typed: numbers, notes and labels, strings of phones, and guesses.

use crate::{Clip, Work, number, share_within, word_times};
use serde_json::Value;

/// "Her brother fixed the broken chair with glue and two screws. The train to the coast leaves every morning at half past seven."
fn clip() -> Clip {
    Clip::all().find(|clip| clip.id == "slt1_02").unwrap()
}

/// The JSON of one recording that is aligned to `text`.
fn align(work: &Work, audio: &str, text: &str, flags: &str) -> Value {
    work.run_with(&format!("align {audio} --model MODEL -o out --format json{flags} --text"), &[text]).expect(0);
    work.json(&format!("out/{}.json", audio.trim_end_matches(".wav")))
}

fn words(recording: &Value) -> &[Value] {
    recording["utterances"][0]["words"].as_array().unwrap()
}

fn spellings(recording: &Value) -> String {
    words(recording).iter().map(|word| word["word"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn phones(words: &[Value]) -> Vec<&str> {
    words.iter().flat_map(|word| word["phones"].as_array().unwrap()).map(|it| it["phone"].as_str().unwrap()).collect()
}

#[test]
fn a_token_is_one_word_with_the_times_and_phones_of_what_was_said() {
    let work = Work::new();
    work.wav("a.wav", 16_000, &clip().samples(16_000));
    let spelled = align(&work, "a.wav", &clip().text(), "");
    let text = "“Hér” brother fixed the broken chair with glue & 2 screws… The train to the coast leaves every morning at 7:30.";
    let typed = align(&work, "a.wav", text, "");
    assert_eq!(phones(words(&typed)), phones(words(&spelled)));
    let mut expected = word_times(&spelled);
    let time = expected.split_off(expected.len() - 3);
    expected.push([time[0][0], time[2][1]]);
    assert_eq!(share_within(0.02, &word_times(&typed), &expected), 1.0);

    let characters: Vec<_> = text.chars().collect();
    for word in words(&typed) {
        let range =
            |unit: &str| number(&word["span"][unit]["start"]) as usize..number(&word["span"][unit]["end"]) as usize;
        assert_eq!(word["word"], characters[range("chars")].iter().collect::<String>());
        assert_eq!(word["word"], text[range("bytes")]);
    }
}

#[test]
fn notes_and_labels_move_no_word_and_what_was_said_in_brackets_is_words() {
    let work = Work::new();
    work.wav("a.wav", 16_000, &clip().samples(16_000));
    let spelled = align(&work, "a.wav", &clip().text(), "");
    let long = format!("{{{}}}", "a door shuts far away and ".repeat(20).trim());
    let text = format!(
        "[00:00:01] ANN: Her brother (laughs) fixed the broken chair [with glue] and two screws. {long}\n\
         0:04 Bob: The train (to the coast) leaves every ♪ morning at half past seven."
    );
    let typed = align(&work, "a.wav", &text, "");
    let expected = format!(
        "Her brother (laughs) fixed the broken chair with glue and two screws {long} The train to the coast leaves every ♪ \
         morning at half past seven"
    );
    assert_eq!(spellings(&typed), expected);
    assert_eq!(typed["utterances"][0]["flags"], serde_json::json!([]));
    let spoken = word_times(&typed).into_iter().zip(words(&typed)).filter(|(_, word)| word["status"] == "known");
    assert_eq!(share_within(0.05, &spoken.map(|(times, _)| times).collect::<Vec<_>>(), &word_times(&spelled)), 1.0);
}

#[test]
fn a_note_takes_the_noise_that_it_names() {
    let (work, first, second) = (Work::new(), Clip::first(), clip());
    let mut samples = first.samples(16_000);
    let start = samples.len() as f64 / 16_000.0;
    samples.extend(
        (0..48_000).map(|at| [0.11, 0.17, 0.29].iter().map(|step| 2_000.0 * (step * at as f32).sin()).sum::<f32>()),
    );
    samples.extend(second.samples(16_000));
    work.wav("a.wav", 16_000, &samples);
    let typed = align(&work, "a.wav", &format!("{} [a chord] {}", first.text(), second.text()), "");
    let note = words(&typed).iter().find(|word| word["word"] == "[a chord]").unwrap();
    assert!((number(&note["start"]) - start).abs() < 0.4 && (number(&note["end"]) - start - 3.0).abs() < 0.4, "{note}");
}

#[test]
fn a_long_interview_keeps_its_place() {
    let work = Work::new();
    let (mut samples, mut text, mut expected) = (Vec::new(), String::new(), Vec::new());
    for (index, clip) in Clip::all().take(24).enumerate() {
        let start = samples.len() as f64 / 16_000.0;
        expected.extend(clip.true_words().into_iter().map(|times| times.map(|time| start + time)));
        samples.extend(clip.samples(16_000));
        let line =
            clip.text().replace("nine ", "9 ").replace("five ", "5 ").replace("Seven ", "7 ").replace(" and ", " & ");
        let line = if index % 5 == 0 { format!("({line})") } else { line };
        text += &format!(
            "{}:{:02} {}: {line} [coughs twice]\n",
            start as u32 / 60,
            start as u32 % 60,
            ["ANN", "Bob"][index % 2]
        );
    }
    work.wav("a.wav", 16_000, &samples);
    let typed = align(&work, "a.wav", &text, "");
    let spoken = word_times(&typed).into_iter().zip(words(&typed)).filter(|(_, word)| word["word"] != "[coughs twice]");
    assert!(share_within(0.1, &spoken.map(|(times, _)| times).collect::<Vec<_>>(), &expected) > 0.97);
}

#[test]
fn training_reads_text_as_aligning_does() {
    let work = Work::new();
    work.corpus("corpus", 48);
    for clip in Clip::all().take(48) {
        let text = clip.text().replace(" and ", " & ").replace(" two ", " 2 ").replace(". ", ". [noise] ");
        work.write(&format!("corpus/{}/{}.lab", clip.speaker, clip.id), format!("[00:00:00] ANN: {text}"));
    }
    let summary = work.run("train corpus --lexicon @lexicon.txt --until tri -o model --json").expect(0).json();
    assert!(summary["unknown_words"].as_array().unwrap().iter().all(|it| it["word"] == "[noise]"), "{summary}");
    let clip = Clip::first();
    work.run_with("align --model model -o out --format json", &[&clip.path]).expect(0);
    assert!(share_within(0.05, &word_times(&work.json(&format!("out/{}.json", clip.id))), &clip.true_words()) > 0.85);
}

#[test]
fn a_string_of_phones_is_aligned_as_its_words_are() {
    let work = Work::new();
    work.wav("a.wav", 16_000, &clip().samples(16_000));
    let spelled = align(&work, "a.wav", &clip().text(), "");
    let of_word = |word| format!("{{{}}}", phones(std::slice::from_ref(word)).join(" ").to_uppercase());
    let text = words(&spelled).iter().map(of_word).collect::<Vec<_>>().join(" | ");
    let typed = align(&work, "a.wav", &text, " --units phones");
    assert_eq!(phones(words(&typed)), phones(words(&spelled)));
    let spans = words(&spelled).iter().flat_map(|word| word["phones"].as_array().unwrap());
    let expected: Vec<_> = spans.map(|phone| [number(&phone["start"]), number(&phone["end"])]).collect();
    assert!(share_within(0.02, &word_times(&typed), &expected) > 0.9);

    let refused = work.run_with("align a.wav --model MODEL -o other --units phones --text", &["hh ɚ b"]);
    assert!(refused.code != 0 && (refused.stdout + &refused.stderr).contains("no phone \"ɚ\""));
}

#[test]
fn guesses_are_lines_of_a_lexicon() {
    let work = Work::new();
    work.write("words.txt", "\u{feff}blinter\r\n“Blinter,” blinter\r\n\r\nred-hot 12\n");
    let lines = work.run("g2p words.txt --lexicon @lexicon.txt").expect(0).stdout;
    let entries = io_formats::lexicon::parse(&lines).unwrap();
    assert_eq!(Vec::from_iter(entries.iter().map(|entry| &*entry.word)), ["blinter", "Blinter", "red-hot", "12"]);
    assert!(lines.starts_with("blinter\tb l ih n t") && lines.contains("12\tt w eh l v\n"), "{lines}");
    assert_eq!(work.run("g2p words.txt --model MODEL").expect(0).stdout, lines);

    let partial = work.run("g2p red слово --lexicon @lexicon.txt");
    assert_eq!(partial.stdout, "red\tr eh d\n");
    partial.fails_with(3, "слово");
    work.run("g2p wrods.txt --lexicon @lexicon.txt").fails_with(1, "wrods.txt");
}

#[test]
fn character_errors_ignore_where_words_are_divided() {
    let work = Work::new();
    work.write("said", "u 今天天气很好。\n");
    work.write("heard", "u 今天 天汽 很 好\n");
    let score = work.run("wer said heard --characters --json").expect(0).json();
    assert_eq!([&score["errors"], &score["characters"]], [1, 6]);
    assert!(work.run("wer said heard --characters").stdout.starts_with("CER 16.67%: 1 error in 6 characters"));
}
