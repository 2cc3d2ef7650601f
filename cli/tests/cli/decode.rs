//! `senone decode` and `senone wer`.

use crate::{Clip, MOST_WORD_ERRORS, Work, demo, number};
use io_formats::ctm;
use serde_json::Value;
use std::path::Path;
use std::process::Command;

#[track_caller]
fn summary_of(work: &Work, line: &str, code: i32) -> Value {
    work.run_with(line, &["--json"]).expect(code).json()
}

#[test]
fn new_speakers_are_recognised_from_a_language_model_or_its_saved_graph() {
    let work = Work::new();
    let summary = summary_of(&work, "decode @test -m MODEL --lm @lm.arpa --save-graph graph -o built", 0);
    assert_eq!(summary["decoded"], 12);
    for reference in ["@test", "@test.txt"] {
        let score = summary_of(&work, &format!("wer {reference} built"), 0);
        assert!(number(&score["wer"]) < MOST_WORD_ERRORS, "{score}");
    }

    let words = |ctm: &str| -> Vec<(String, f64)> {
        let rows = ctm.lines().map(|line| line.split(' ').collect::<Vec<_>>());
        rows.map(|row| (format!("{} {}", row[0], row[4].to_lowercase()), row[2].parse().unwrap())).collect()
    };
    let (found, truth) =
        (words(&work.read("built/words.ctm")), words(&std::fs::read_to_string(demo("words.ctm")).unwrap()));
    let on_time = found.iter().filter(|a| truth.iter().any(|b| a.0 == b.0 && (a.1 - b.1).abs() < 0.05)).count();
    assert!(summary["words"] == found.len() && 10 * on_time > 8 * found.len(), "{on_time} of {}", found.len());

    summary_of(&work, "decode @test -m MODEL --graph graph -o reused --threads 1", 0);
    for name in ["text", "words.ctm", "report.json"] {
        assert_eq!(work.read(&format!("built/{name}")), work.read(&format!("reused/{name}")));
    }
    for part in 1..=2 {
        summary_of(&work, &format!("decode @test -m MODEL --graph graph -o parts --shard {part}/2"), 0);
    }
    let sorted = |text: String| text.lines().map(String::from).collect::<std::collections::BTreeSet<_>>();
    assert_eq!(sorted(work.read("parts/text.1") + &work.read("parts/text.2")), sorted(work.read("built/text")));
    let fewer = summary_of(&work, "decode @test -m MODEL --graph graph -o fewer --word-penalty 40", 0);
    assert!(number(&fewer["words"]) < number(&summary["words"]));
    assert_eq!(summary_of(&work, "decode @test -m MODEL --graph graph -o narrow --beam 0.001", 0)["decoded"], 12);

    work.write("broken.wav", "not audio");
    let partial = summary_of(&work, "decode broken.wav -m MODEL --graph graph -o none", 3);
    assert_eq!(partial["skipped"][0]["id"], "broken");
    work.write(
        "small.txt",
        std::fs::read_to_string(demo("lexicon.txt")).unwrap().lines().skip(9).collect::<Vec<_>>().join("\n"),
    );
    let lacking = summary_of(&work, "decode @test -m MODEL --lexicon small.txt --lm @lm.arpa -o lacking", 0);
    assert!(number(&lacking["guessed_words"]) > number(&summary["guessed_words"]) && lacking["missing_words"] == 0);
    work.run("decode @test -m MODEL --lexicon small.txt --graph graph -o none").fails_with(1, "another lexicon");
    summary_of(&work, "train @test --lexicon @lexicon.txt --until mono -o other", 0);
    work.run("decode @test -m other --graph graph -o none").fails_with(1, "another model");
    work.run("decode @test -m MODEL --graph @lm.arpa -o none").fails_with(1, "not a saved graph");
    work.run("decode @test -m MODEL --lm @lexicon.txt -o none").fails_with(1, "not an ARPA model");
    work.run("decode @test -m MODEL --graph graph --lm-weight 0 -o none").fails_with(1, "weight");
}

#[test]
fn transcripts_are_never_replaced_by_what_was_recognised() {
    let work = Work::new();
    work.corpus("corpus", 1);
    work.write("data/wav.scp", format!("one {}\n", Clip::first().path.display()));
    work.write("data/text", "one precious\n");
    for (corpus, out) in [("data", "data"), ("corpus", "data"), ("corpus", "corpus/.")] {
        work.run(&format!("decode {corpus} -m MODEL --lm @lm.arpa -o {out}")).fails_with(1, "holds a corpus");
    }
    assert!(work.read("data/text") == "one precious\n" && !work.path("corpus/text").exists());
}

#[test]
fn a_model_in_kaldis_form_recognises_as_well() {
    let work = Work::new();
    work.run("export MODEL -o exp").expect(0);
    work.run("decode @test -m exp --lm @lm.arpa -o out").expect(0);
    let score = summary_of(&work, "wer @test out", 0);
    assert!(number(&score["wer"]) < MOST_WORD_ERRORS, "{score}");
}

#[test]
fn a_long_recording_is_recognised_in_pieces_on_one_clock() {
    let (work, mut samples, mut text, mut starts) = (Work::new(), Vec::new(), String::from("long"), Vec::new());
    for clip in Clip::all().take(16) {
        starts.extend(clip.true_words().iter().map(|word| word[0] + samples.len() as f64 / 16e3));
        samples.extend(clip.samples(16_000));
        text += &format!(" {}", clip.text());
    }
    assert!(samples.len() > 60 * 16_000);
    work.wav("long.wav", 16_000, &samples);
    work.write("said", text);
    work.run("decode long.wav -m MODEL --lm @lm.arpa -o out").expect(0);
    let score = summary_of(&work, "wer said out", 0);
    assert!(number(&score["wer"]) < MOST_WORD_ERRORS, "{score}");
    let found = work.read("out/words.ctm");
    work.run("decode long.wav -m MODEL --lm @lm.arpa -o alone --threads 1").expect(0);
    assert_eq!(work.read("alone/report.json"), work.read("out/report.json"));
    let rows = ctm::parse(&found).unwrap();
    assert!(rows.is_sorted_by_key(|row| row.start));
    let on_time = rows.iter().filter(|row| starts.iter().any(|start| (start - row.start).abs() < 0.03)).count();
    assert!(10 * on_time > 8 * rows.len(), "{on_time} of {}", rows.len());
}

#[test]
fn every_utterance_of_either_file_is_accounted_for() {
    let work = Work::new();
    work.write("said", "\u{feff}one\tA b, c.\r\n\r\ntwo d e\r\nthree\r\n");
    work.write("heard", "three uh\none a x c\nfour f\n");
    let score = summary_of(&work, "wer said heard", 3);
    assert_eq!(["words", "substitutions", "deletions", "insertions"].map(|key| score[key].clone()), [5, 1, 2, 1]);
    assert!(score["without_hypothesis"][0] == "two" && score["without_reference"][0] == "four");
    work.write("twice", "one a\none b\n");
    work.run("wer said twice").fails_with(1, "line 2");
    work.write("commas", "one,a\n");
    work.run("wer said commas").fails_with(1, "none of the ids");
}

#[test]
#[ignore = "needs Kaldi"]
fn errors_are_counted_as_kaldi_counts_them() {
    let (work, mut seed) = (Work::new(), 1u64);
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
        (seed >> 33) as usize % limit
    };
    for (name, utterances) in [("said", 300), ("heard", 290)] {
        let line = |id| {
            format!("u{id:03}{}\n", (0..below(9)).map(|_| [" a", " A", " b", " c."][below(4)]).collect::<String>())
        };
        work.write(name, (0..utterances).map(line).collect::<String>());
    }
    let kaldi = std::env::var("KALDI_BIN").expect("KALDI_BIN must name the folder of Kaldi's programs");
    let mut command = Command::new(Path::new(&kaldi).join("compute-wer"));
    let output = command.current_dir(&work.0).args(["--text", "--mode=all", "ark:said", "ark:heard"]).output();
    let (theirs, ours) =
        (String::from_utf8(output.unwrap().stdout).unwrap(), summary_of(&work, "wer said heard --exact", 3));
    let words = format!("%WER {:.2} [ {} / {},", ours["wer"].as_f64().unwrap(), ours["errors"], ours["words"]);
    let utterances = format!("[ {} / {} ]", ours["wrong_utterances"], ours["utterances"]);
    assert!(theirs.contains(&words) && theirs.contains(&utterances), "{theirs} against {ours}");
}
